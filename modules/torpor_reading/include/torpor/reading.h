/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_reading Readings
 * @ingroup     torpor
 * @brief       Exact decimal numbers, booleans, text and bytes as signed SenML, alone or in batches
 *
 * doc/spec/readings.md specifies the forms. Sensor and broker both build the signed form with
 * @ref torpor_reading_begin, which is why they agree on every byte.
 *
 * All members are public. Nothing here keeps state, so any thread may call.
 * @{
 *
 * @file
 */

#include "torpor/cbor.h"
#include "torpor/sign/cose.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_NAME_MAX     48  /**< characters in the name of a topic or field */
#define TORPOR_UNIT_MAX     16  /**< bytes in a unit */
#define TORPOR_FIELDS_MAX   16  /**< values in a reading */
#define TORPOR_TOPICS_MAX   32  /**< topics of a sensor */
#define TORPOR_EXPONENT_MAX 32  /**< largest power of ten, up or down */
#define TORPOR_OBJECT_MAX   896 /**< bytes in a signed object */
#define TORPOR_IDENTITY_HEX (2 * TORPOR_IDENTITY_SIZE) /**< characters in an identity */
#define TORPOR_CONTENT_MAX  64 /**< bytes in a text or in a string of bytes */

#if !defined(RIOT_VERSION) || defined(MODULE_TORPOR_READING_TYPED) || defined(DOXYGEN)
#  define TORPOR_HAS_TYPES       1 /**< whether values other than numbers are built in */
#  define TORPOR_VALUE_TEXT_SIZE (2 * TORPOR_CONTENT_MAX + 4) /**< room for any value as text */
#  define TORPOR_UNIT_BOOLEAN    "\4"  /**< in place of a unit: the field holds booleans */
#  define TORPOR_UNIT_TEXT       "\3"  /**< in place of a unit: the field holds text */
#  define TORPOR_UNIT_BYTES      "\10" /**< in place of a unit: the field holds bytes */
#else
#  define TORPOR_HAS_TYPES       0
#  define TORPOR_VALUE_TEXT_SIZE 56
#  define TORPOR_UNIT_BOOLEAN    this_needs_the_module_torpor_reading_typed
#  define TORPOR_UNIT_TEXT       this_needs_the_module_torpor_reading_typed
#  define TORPOR_UNIT_BYTES      this_needs_the_module_torpor_reading_typed
#endif

/** The interval of a topic that has its sensor's */
#define TORPOR_INTERVAL_INHERITED UINT32_MAX

/** What a value is. The numbers are SenML's labels in CBOR (RFC 8428, 6). */
typedef enum {
    TORPOR_VALUE_NUMBER = 2,  /**< `v` */
    TORPOR_VALUE_TEXT = 3,    /**< `vs` */
    TORPOR_VALUE_BOOLEAN = 4, /**< `vb` */
    TORPOR_VALUE_BYTES = 8,   /**< `vd` */
} torpor_value_type_t;

/** One of a topic's values */
typedef struct {
    const char *name; /**< letters, digits and `:._-`, starting with a letter or digit */
    const char *unit; /**< a SenML unit such as `Cel`, a `TORPOR_UNIT_` type, or NULL */
} torpor_field_t;

/** A topic, as its sensor describes it */
typedef struct {
    const char *name;             /**< of the same form as a field's */
    const torpor_field_t *fields; /**< what a reading holds */
    uint8_t field_count;          /**< entries in fields */
} torpor_topic_t;

/**
 * @brief   The number mantissa × 10^exponent, or a value of another type
 *
 * The other types are marked by exponents that no number has. Make and read them only with the
 * functions below.
 */
typedef struct {
    int64_t mantissa; /**< the digits */
    int8_t exponent;  /**< the power of ten */
    bool missing;     /**< the value could not be read */
} torpor_value_t;

/** A parsed template */
typedef struct {
    torpor_bytes_t encoded; /**< all of it */
    torpor_bytes_t topic;   /**< the topic's name */
    torpor_bytes_t fields;  /**< a name and a unit for each field, as a CBOR sequence */
    uint8_t field_count;    /**< number of fields */
    uint32_t interval;      /**< seconds, 0 if irregular, or @ref TORPOR_INTERVAL_INHERITED */
} torpor_template_t;

/** One value of a verified reading or batch */
typedef struct {
    uint64_t counter;     /**< the reading's own counter */
    uint64_t time;        /**< the reading's own time, or 0 */
    torpor_bytes_t name;  /**< the field's name; passes @ref torpor_name_valid */
    torpor_bytes_t unit;  /**< its unit, perhaps empty; passes @ref torpor_unit_valid */
    torpor_value_t value; /**< never missing */
} torpor_record_t;

/** Receives each value in turn */
typedef void (*torpor_record_visit_t)(void *context, const torpor_record_t *record);

/** A boolean as a value */
torpor_value_t torpor_value_of_boolean(bool truth);

/** @p text as a value, which points to it: UTF-8 without control characters */
torpor_value_t torpor_value_of_text(torpor_bytes_t text);

/** The @p len bytes at @p data as a value, which points to them */
torpor_value_t torpor_value_of_bytes(const void *data, size_t len);

/** The type of a @p value that is not missing. A boolean's `mantissa` is 1 or 0. */
torpor_value_type_t torpor_value_type(const torpor_value_t *value);

/** What a text or a string of bytes holds; empty for other values */
torpor_bytes_t torpor_value_content(const torpor_value_t *value);

/** The type of the values that @p field takes */
torpor_value_type_t torpor_field_type(const torpor_field_t *field);

/** Whether @p values, one for each field of @p topic, are valid, of its types, and not all missing */
bool torpor_values_fit(const torpor_topic_t *topic, const torpor_value_t *values);

/** Whether @p name can name a topic or a field */
bool torpor_name_valid(torpor_bytes_t name);

/** Whether @p unit can be a unit */
bool torpor_unit_valid(torpor_bytes_t unit);

/** Write the template of @p topic */
void torpor_template_put(torpor_cbor_writer_t *writer, const torpor_topic_t *topic);

/** Write it as a registration does, with the topic's own @p interval unless that is inherited */
void torpor_template_put_timed(torpor_cbor_writer_t *writer, const torpor_topic_t *topic,
                               uint32_t interval);

/** Read and check a template; a bad one fails @p reader */
void torpor_template_get(torpor_cbor_reader_t *reader, torpor_template_t *form);

/** Read one value, which may point into the input; a bad one fails @p reader */
void torpor_value_get(torpor_cbor_reader_t *reader, torpor_value_t *value);

/** Write @p count values, then @p time unless it is 0: the middle of a compact reading */
void torpor_values_put(torpor_cbor_writer_t *writer, const torpor_value_t *values, size_t count,
                       uint64_t time);

/**
 * @brief   Write all of a reading but its signature into an empty @p writer
 *
 * Finish with @ref torpor_cose_sign or @ref torpor_cose_attach.
 *
 * @param[out] writer   receives the reading
 * @param[in]  curve    of the sensor's key
 * @param[in]  identity the sensor's
 * @param[in]  form     the topic's template
 * @param[in]  values   what @ref torpor_values_put wrote
 * @param[in,out] header gives the counter; receives the type, the topic and the time
 *
 * @return  where the payload starts
 * @retval  -EBADMSG    the values do not fit the template, or all are missing
 */
int torpor_reading_begin(torpor_cbor_writer_t *writer, torpor_curve_t curve,
                         const uint8_t identity[TORPOR_IDENTITY_SIZE],
                         const torpor_template_t *form, torpor_bytes_t values,
                         torpor_cose_header_t *header);

/**
 * @brief   Write the same reading as SenML JSON, the payload of a JWS
 *
 * @retval  0           written, unless @p writer has failed
 * @retval  -EBADMSG    as for @ref torpor_reading_begin
 */
int torpor_reading_json(torpor_cbor_writer_t *writer, const uint8_t identity[TORPOR_IDENTITY_SIZE],
                        const torpor_template_t *form, torpor_bytes_t values,
                        torpor_cose_header_t *header);

/**
 * @brief   Check the payload of a COSE reading or batch, then pass each value to @p visit
 *
 * @p visit may be NULL, and is not called unless the whole payload is well formed.
 *
 * @retval  0           done
 * @retval  -EBADMSG    another type of message, or a malformed payload
 */
int torpor_reading_visit(const torpor_cose_t *cose, torpor_record_visit_t visit, void *context);

/** Write @p value as `21.50`, `true`, `"text"` or `h'00ff'`, with a closing NUL; returns the length */
size_t torpor_value_text(char text[TORPOR_VALUE_TEXT_SIZE], const torpor_value_t *value);

/**
 * @brief   Read a number such as `-21.50` or `3e-4`, exactly
 *
 * @retval  0           read
 * @retval  -EINVAL     it is no number
 * @retval  -ERANGE     too many digits, or too large an exponent
 */
int torpor_value_parse(torpor_value_t *value, const char *text);

/**
 * @brief   Read a value of any type from the start of @p text, as @ref torpor_value_text writes it
 *
 * Text has JSON's escapes. Text and bytes are decoded in place, and @p value points to them.
 *
 * @return  the number of characters read, which end before a blank or the NUL
 * @retval  -EINVAL     it is no value
 * @retval  -ERANGE     a number is out of range, or text or bytes are too long
 */
int torpor_value_scan(torpor_value_t *value, char *text);

/** Write @p identity in lower-case hex with a closing NUL */
void torpor_identity_text(char text[TORPOR_IDENTITY_HEX + 1],
                          const uint8_t identity[TORPOR_IDENTITY_SIZE]);

/** Write @p start, @p identity in hex and, unless @p end is empty, a slash and @p end; then a NUL */
void torpor_identity_path(char *path, const char *start, const uint8_t *identity,
                          torpor_bytes_t end);

/** Read 32 hex digits of either case; returns whether @p text was exactly that */
bool torpor_identity_parse(uint8_t identity[TORPOR_IDENTITY_SIZE], torpor_bytes_t text);

#ifdef __cplusplus
}
#endif

/** @} */

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_reading_private Private readings
 * @ingroup     torpor_reading
 * @brief       Readings whose values are encrypted and then signed, and the keys that open them
 *
 * doc/spec/private.md specifies the forms. Applications select `torpor_sensor_private`,
 * `torpor_broker_private` or `torpor_subscriber_private` instead.
 *
 * All members are public. Nothing here keeps state, so any thread may call.
 * @{
 *
 * @file
 */

#include "torpor/reading/batch.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Whether private readings are built in */
#define TORPOR_HAS_PRIVATE TORPOR_HAS(MODULE_TORPOR_READING_PRIVATE)

#define TORPOR_TOPIC_KEY_SIZE    16  /**< bytes in a topic's key */
#define TORPOR_KEY_ID_SIZE       18  /**< bytes in its identifier: the epoch, then its check */
#define TORPOR_FINGERPRINT_SIZE  16  /**< bytes in the fingerprint of a reader's public key */
#define TORPOR_READER_CHECK_SIZE 4   /**< bytes that end a reader's public half, and catch slips */
#define TORPOR_GRANT_KEYS_MAX    16  /**< keys in one part of a grant */
#define TORPOR_GRANT_SIZE_MAX    448 /**< bytes in one part of a grant */
#define TORPOR_GRANTS_MAX        128 /**< parts of grants that a sensor has, for all its readers */

/** A topic's key in one epoch */
typedef struct {
    uint8_t secret[TORPOR_TOPIC_KEY_SIZE]; /**< wipe it after use */
    uint8_t id[TORPOR_KEY_ID_SIZE];        /**< is signed with each reading */
} torpor_topic_key_t;

/** What anyone can tell of a private reading or batch. It points into the object. */
typedef struct {
    const torpor_cose_header_t *header; /**< the object's */
    const uint8_t *identity;            /**< the sensor's */
    const uint8_t *key_id;              /**< names the key */
    torpor_template_t form;             /**< the topic's template */
    torpor_bytes_t entries;             /**< a batch's, as a CBOR sequence */
    size_t count;                       /**< readings in it */
    uint64_t newest;                    /**< the counter of the last of them, or 0 */
    torpor_bytes_t ciphertext;          /**< all their values */
} torpor_private_t;

/** One part of a grant. It points into the object. */
typedef struct {
    const uint8_t *identity;  /**< the sensor's */
    const uint8_t *reader;    /**< the fingerprint of the reader's X25519 key */
    const uint8_t *ephemeral; /**< an X25519 key */
    uint8_t part;             /**< its number */
    torpor_bytes_t wrapped;   /**< the encrypted keys and their tag; empty to delete the part */
} torpor_grant_t;

/** Whether @p type is that of a private reading or batch */
static inline bool torpor_type_is_private(uint8_t type)
{
    return type == TORPOR_TYPE_PRIVATE_READING || type == TORPOR_TYPE_PRIVATE_BATCH;
}

/** Write the first @p size bytes of the SHA-256 of @p data: a fingerprint, or a check */
void torpor_fingerprint(uint8_t *out, size_t size, const void *data, size_t len);

/** Derive the key of @p topic, a valid name, from the @p link of the chain at @p epoch */
void torpor_topic_key_derive(torpor_topic_key_t *key, const uint8_t link[TORPOR_SECRET_SIZE],
                             uint16_t epoch, const uint8_t identity[TORPOR_IDENTITY_SIZE],
                             torpor_bytes_t topic);

/** Whether @p secret is the key that @p reading names */
bool torpor_topic_key_opens(const uint8_t secret[TORPOR_TOPIC_KEY_SIZE],
                            const torpor_private_t *reading);

/** Append @p key_id to the template that @p writer has held since its length was @p start */
void torpor_template_add_key_id(torpor_cbor_writer_t *writer, size_t start,
                                const uint8_t key_id[TORPOR_KEY_ID_SIZE]);

/** The key identifier in a registered template, or NULL if its topic is not private */
const uint8_t *torpor_template_key_id(const torpor_template_t *form);

/**
 * @brief   Turn what @ref torpor_values_put wrote into the middle of a compact private reading
 *
 * @warning One @p key must never be used twice with one @p counter.
 *
 * @retval  0           written
 * @retval  -EBADMSG    the values do not fit the template, or all are missing
 * @retval  -ENOBUFS    @p writer is too small
 */
int torpor_private_encrypt(torpor_cbor_writer_t *writer, const torpor_template_t *form,
                           torpor_bytes_t values, const torpor_topic_key_t *key, uint64_t counter);

/** As @ref torpor_reading_begin, for the @p encrypted values that @ref torpor_private_encrypt wrote */
int torpor_private_begin(torpor_cbor_writer_t *writer, torpor_curve_t curve,
                         const uint8_t identity[TORPOR_IDENTITY_SIZE],
                         const torpor_template_t *form, const uint8_t key_id[TORPOR_KEY_ID_SIZE],
                         torpor_bytes_t encrypted, torpor_cose_header_t *header);

/** As @ref torpor_batch_begin, for a private batch of the sensor with this @p identity */
void torpor_private_batch_begin(torpor_batch_t *batch, void *buf, size_t size, torpor_curve_t curve,
                                const uint8_t identity[TORPOR_IDENTITY_SIZE],
                                const torpor_template_t *form, uint64_t counter);

/** As @ref torpor_batch_add, for a private batch */
int torpor_private_batch_add(torpor_batch_t *batch, uint64_t counter, torpor_bytes_t values);

/** Encrypt with @p topic_key, then as @ref torpor_batch_sign */
int torpor_private_batch_sign(torpor_batch_t *batch, const torpor_skipped_t *skipped, size_t count,
                              const torpor_topic_key_t *topic_key, const torpor_key_t *key);

/**
 * @brief   Check the payload of a private reading or batch as far as that needs no key
 *
 * @retval  0           done
 * @retval  -EBADMSG    another type of message, or a malformed payload
 */
int torpor_private_parse(torpor_private_t *reading, const torpor_cose_t *cose);

/**
 * @brief   Decrypt a @p reading whose signature is good, then as @ref torpor_reading_visit
 *
 * @retval  0           done
 * @retval  -EACCES     @p secret is not its key
 * @retval  -EBADMSG    the decrypted values are malformed
 */
int torpor_private_visit(const torpor_private_t *reading,
                         const uint8_t secret[TORPOR_TOPIC_KEY_SIZE], torpor_record_visit_t visit,
                         void *context);

/**
 * @brief   Read the payload of a grant
 *
 * @retval  0           done
 * @retval  -EBADMSG    another type of message, or a malformed payload
 */
int torpor_grant_parse(torpor_grant_t *grant, const torpor_cose_t *cose);

/**
 * @brief   Find the key of @p reading in a @p grant for the reader with this X25519 secret
 *
 * @retval  0           @p secret is set
 * @retval  -ENOENT     the grant does not hold it, or is not for this reader
 */
int torpor_grant_find(uint8_t secret[TORPOR_TOPIC_KEY_SIZE], const torpor_grant_t *grant,
                      const uint8_t reader_secret[TORPOR_SECRET_SIZE],
                      const torpor_private_t *reading);

#ifdef __cplusplus
}
#endif

/** @} */

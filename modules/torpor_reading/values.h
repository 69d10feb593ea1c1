/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/reading/private.h"

/* SenML's labels in CBOR (RFC 8428, 6) */
enum {
    SENML_BASE_NAME = -2,
    SENML_NAME = 0,
    SENML_UNIT = 1,
};

#define TAG_DECIMAL 4

/* A macro, so that even an unoptimised build leaves out the code for types that it lacks. */
#define TYPE_OF(value) (TORPOR_HAS_TYPES ? torpor_value_type(value) : TORPOR_VALUE_NUMBER)

/* Whether a value that is not missing is within the limits of its type. */
bool torpor_value_valid(const torpor_value_t *value);

/* Writes a value that is no number as one item. */
void torpor_typed_put(torpor_cbor_writer_t *writer, const torpor_value_t *value);

/* Reads a field of a template into `record`, and returns its type. */
torpor_value_type_t torpor_field_get(torpor_cbor_reader_t *fields, torpor_record_t *record);

/* Returns how many values are present, or 0 unless there is one for each of `fields`, and a time. */
size_t torpor_values_check(torpor_bytes_t values, torpor_bytes_t fields, uint64_t *time);

/* Whether a template ends with its fields, as it must outside a registration. */
static inline bool torpor_template_is_bare(const torpor_template_t *form)
{
    return form->interval == TORPOR_INTERVAL_INHERITED &&
           !(TORPOR_HAS_PRIVATE && torpor_template_key_id(form));
}

/* Checks the skipped ranges of the batch with this `header`. */
static inline void torpor_skipped_check(torpor_cbor_reader_t *reader,
                                        const torpor_cose_header_t *header)
{
    size_t left = (size_t)torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY);

    reader->failed |= left % 2 != 0;
    for (; left > 0 && !reader->failed; left -= 2) {
        uint64_t back = torpor_cbor_get_uint(reader, header->counter - 1);
        uint64_t count = torpor_cbor_get_uint(reader, back);
        reader->failed |= count == 0;
    }
}

/* Pairs the next field of `fields` with the next of `values`; false if that value is missing. */
bool torpor_record_next(torpor_record_t *record, torpor_cbor_reader_t *fields,
                        torpor_cbor_reader_t *values);

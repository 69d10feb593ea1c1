/*
 * SPDX-License-Identifier: MIT
 */

#include "values.h"

bool torpor_value_valid(const torpor_value_t *value)
{
    if (TYPE_OF(value) == TORPOR_VALUE_NUMBER) {
        return value->exponent >= -TORPOR_EXPONENT_MAX && value->exponent <= TORPOR_EXPONENT_MAX;
    }
    return TYPE_OF(value) != TORPOR_VALUE_TEXT ||
           torpor_text_printable(torpor_value_content(value));
}

bool torpor_values_fit(const torpor_topic_t *topic, const torpor_value_t *values)
{
    bool any = false;

    for (unsigned i = 0; i < topic->field_count; i++) {
        if (values[i].missing) {
            continue;
        }
        /* The type comes first, so that a stray exponent never makes a number an address. */
        if ((TORPOR_HAS_TYPES && TYPE_OF(&values[i]) != torpor_field_type(&topic->fields[i])) ||
            !torpor_value_valid(&values[i])) {
            return false;
        }
        any = true;
    }
    return any;
}

void torpor_values_put(torpor_cbor_writer_t *writer, const torpor_value_t *values, size_t count,
                       uint64_t time)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i].missing) {
            torpor_cbor_put_head(writer, TORPOR_CBOR_SIMPLE, TORPOR_CBOR_NULL);
        }
        else if (TYPE_OF(&values[i]) != TORPOR_VALUE_NUMBER) {
            torpor_typed_put(writer, &values[i]);
        }
        else {
            torpor_cbor_put_int(writer, values[i].exponent);
            torpor_cbor_put_int(writer, values[i].mantissa);
        }
    }
    if (time > 0) {
        torpor_cbor_put_head(writer, TORPOR_CBOR_UINT, time);
    }
}

void torpor_value_get(torpor_cbor_reader_t *reader, torpor_value_t *value)
{
    torpor_cbor_type_t item = torpor_cbor_peek(reader);

    value->missing = item == TORPOR_CBOR_SIMPLE;
    if (value->missing) {
        uint64_t simple = torpor_cbor_get_head(reader, TORPOR_CBOR_SIMPLE);
        if (TORPOR_HAS_TYPES && (simple == TORPOR_CBOR_TRUE || simple == TORPOR_CBOR_FALSE)) {
            *value = torpor_value_of_boolean(simple == TORPOR_CBOR_TRUE);
        }
        reader->failed |= value->missing && simple != TORPOR_CBOR_NULL;
        return;
    }
    if (TORPOR_HAS_TYPES && (item == TORPOR_CBOR_TEXT || item == TORPOR_CBOR_BYTES)) {
        bool text = item == TORPOR_CBOR_TEXT;
        torpor_bytes_t content =
            text ? torpor_cbor_get_text(reader) : torpor_cbor_get_bytes(reader);
        *value =
            text ? torpor_value_of_text(content) : torpor_value_of_bytes(content.data, content.len);
        reader->failed |= !torpor_value_valid(value);
        return;
    }
    int64_t exponent = torpor_cbor_get_int(reader);
    reader->failed |= exponent < -TORPOR_EXPONENT_MAX || exponent > TORPOR_EXPONENT_MAX;
    value->exponent = (int8_t)(TORPOR_HAS_TYPES && reader->failed ? 0 : exponent);
    value->mantissa = torpor_cbor_get_int(reader);
}

size_t torpor_values_check(torpor_bytes_t values, torpor_bytes_t fields, uint64_t *time)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(values.data, values.len);
    torpor_cbor_reader_t names = torpor_cbor_reader(fields.data, fields.len);
    size_t present = 0;

    while (names.left > 0 && !names.failed) {
        torpor_record_t record;
        present += torpor_record_next(&record, &names, &reader);
    }
    *time = 0;
    if (reader.left > 0) {
        *time = torpor_cbor_get_head(&reader, TORPOR_CBOR_UINT);
        reader.failed |= *time == 0;
    }
    return torpor_cbor_done(&reader) ? present : 0;
}

bool torpor_record_next(torpor_record_t *record, torpor_cbor_reader_t *fields,
                        torpor_cbor_reader_t *values)
{
    torpor_value_type_t type = torpor_field_get(fields, record);

    torpor_value_get(values, &record->value);
    values->failed |= TORPOR_HAS_TYPES && !record->value.missing && TYPE_OF(&record->value) != type;
    return !record->value.missing;
}

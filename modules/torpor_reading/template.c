/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "values.h"

static bool _alphanumeric(uint8_t c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

bool torpor_name_valid(torpor_bytes_t name)
{
    for (size_t i = 0; i < name.len; i++) {
        uint8_t c = name.data[i];
        if (!_alphanumeric(c) && (i == 0 || (c != ':' && c != '.' && c != '_' && c != '-'))) {
            return false;
        }
    }
    return name.len > 0 && name.len <= TORPOR_NAME_MAX;
}

bool torpor_unit_valid(torpor_bytes_t unit)
{
    for (size_t i = 0; i < unit.len; i++) {
        unsigned c = unit.data[i];
        if (c >= 0xc2 && c < 0xe0 && i + 1 < unit.len && (unit.data[i + 1] & 0xc0) == 0x80) {
            /* Two bytes of UTF-8, as in °C or µg; up to U+00A0 they are controls and a space. */
            if (unit.data[++i] <= 0xa0 && c == 0xc2) {
                return false;
            }
        }
        else if (c <= ' ' || c > '~' || c == '"' || c == '\\') {
            return false;
        }
    }
    return unit.len <= TORPOR_UNIT_MAX;
}

static void _put_string(torpor_cbor_writer_t *writer, const char *text)
{
    torpor_cbor_put_text(writer, text, text ? strlen(text) : 0);
}

static void _put_names(torpor_cbor_writer_t *writer, const torpor_topic_t *topic, bool timed)
{
    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, 1U + 2 * topic->field_count + timed);
    _put_string(writer, topic->name);
    for (unsigned i = 0; i < topic->field_count; i++) {
        const torpor_field_t *field = &topic->fields[i];
        _put_string(writer, field->name);
        if (TORPOR_HAS_TYPES && torpor_field_type(field) != TORPOR_VALUE_NUMBER) {
            torpor_cbor_put_int(writer, torpor_field_type(field));
        }
        else {
            _put_string(writer, field->unit);
        }
    }
}

void torpor_template_put(torpor_cbor_writer_t *writer, const torpor_topic_t *topic)
{
    _put_names(writer, topic, false);
}

void torpor_template_put_timed(torpor_cbor_writer_t *writer, const torpor_topic_t *topic,
                               uint32_t interval)
{
    _put_names(writer, topic, interval != TORPOR_INTERVAL_INHERITED);
    if (interval != TORPOR_INTERVAL_INHERITED) {
        torpor_cbor_put_int(writer, interval);
    }
}

torpor_value_type_t torpor_field_get(torpor_cbor_reader_t *fields, torpor_record_t *record)
{
    record->name = torpor_cbor_get_text(fields);
    if (!TORPOR_HAS_TYPES || torpor_cbor_peek(fields) != TORPOR_CBOR_UINT) {
        record->unit = torpor_cbor_get_text(fields);
        return TORPOR_VALUE_NUMBER;
    }
    char mark = (char)torpor_cbor_get_uint(fields, TORPOR_VALUE_BYTES);
    torpor_value_type_t type = torpor_field_type(&(torpor_field_t){ .unit = &mark });

    record->unit = torpor_text("");
    fields->failed |= type == TORPOR_VALUE_NUMBER;
    return type;
}

/* Whether the last of the `items` that follow is a byte string, as only a key identifier is. */
static bool _ends_in_bytes(torpor_cbor_reader_t reader, size_t items)
{
    for (; items > 1 && !reader.failed; items--) {
        torpor_cbor_skip(&reader);
    }
    return items == 1 && torpor_cbor_peek(&reader) == TORPOR_CBOR_BYTES;
}

void torpor_template_get(torpor_cbor_reader_t *reader, torpor_template_t *form)
{
    form->encoded.data = reader->next;
    size_t items = (size_t)torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY);
    bool keyed = TORPOR_HAS_PRIVATE && _ends_in_bytes(*reader, items);
    bool timed = TORPOR_HAS_TYPES && (items - keyed) % 2 == 0;

    items -= keyed + timed;
    bool good = items % 2 == 1 && items > 1 && items / 2 <= TORPOR_FIELDS_MAX;
    form->field_count = good ? (uint8_t)(items / 2) : 0;
    form->topic = torpor_cbor_get_text(reader);
    form->fields.data = reader->next;
    for (unsigned i = 0; i < form->field_count; i++) {
        torpor_record_t field;
        torpor_field_get(reader, &field);
        good &= torpor_name_valid(field.name) && torpor_unit_valid(field.unit);
    }
    reader->failed |= !good || !torpor_name_valid(form->topic);
    form->fields.len = (size_t)(reader->next - form->fields.data);
    form->interval = timed ? (uint32_t)torpor_cbor_get_uint(reader, TORPOR_INTERVAL_INHERITED - 1) :
                             TORPOR_INTERVAL_INHERITED;
    if (keyed) {
        size_t len = torpor_cbor_get_bytes(reader).len;
        reader->failed |= len != TORPOR_KEY_ID_SIZE;
    }
    form->encoded.len = (size_t)(reader->next - form->encoded.data);
}

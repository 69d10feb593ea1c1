/*
 * SPDX-License-Identifier: MIT
 */

/* The SenML JSON inside a JWS reading. Numbers stay exact. */

#include <string.h>

#include "internal.h"
#include "torpor/sign/base64url.h"
#include "torpor/sign/json.h"

#define LABEL_MAX 8

static torpor_bytes_t _get_string(torpor_cbor_reader_t *reader, uint8_t *buf, size_t size)
{
    torpor_cbor_writer_t writer = torpor_cbor_writer(buf, size);

    torpor_json_get_string(reader, &writer);
    reader->failed |= writer.failed;
    return (torpor_bytes_t){ buf, writer.len };
}

static const struct {
    const char *label;
    torpor_value_type_t type;
} _types[] = {
    { "v", TORPOR_VALUE_NUMBER },
    { "vb", TORPOR_VALUE_BOOLEAN },
    { "vs", TORPOR_VALUE_TEXT },
    { "vd", TORPOR_VALUE_BYTES },
};

/* The value may point into `text`. */
static void _get_value(torpor_cbor_reader_t *reader, torpor_value_type_t type,
                       torpor_value_t *value, char text[TORPOR_VALUE_TEXT_SIZE])
{
    if (type == TORPOR_VALUE_BYTES) {
        uint8_t encoded[TORPOR_BASE64URL_LEN(TORPOR_CONTENT_MAX)];
        torpor_cbor_writer_t bytes = torpor_cbor_writer(text, TORPOR_CONTENT_MAX);
        bool good = torpor_base64url_decode(&bytes, _get_string(reader, encoded, sizeof(encoded)));
        reader->failed |= !good || bytes.failed;
        *value = torpor_value_of_bytes(text, bytes.len);
        return;
    }
    /* No value starts with a colon; this passes over white space. */
    reader->failed |= torpor_json_take(reader, ':');
    torpor_cbor_reader_t start = *reader;
    torpor_json_skip(reader);
    memset(text, 0, TORPOR_VALUE_TEXT_SIZE);
    if (!reader->failed && start.left - reader->left < TORPOR_VALUE_TEXT_SIZE) {
        memcpy(text, start.next, start.left - reader->left);
    }
    reader->failed |= torpor_value_scan(value, text) < 0 || torpor_value_type(value) != type;
}

/* Returns whether `label` is that of a value, which is then read. */
static bool _take_value(torpor_cbor_reader_t *reader, torpor_bytes_t label, torpor_value_t *value,
                        char text[TORPOR_VALUE_TEXT_SIZE])
{
    for (size_t i = 0; i < TORPOR_COUNT(_types); i++) {
        if (torpor_bytes_are(label, _types[i].label)) {
            _get_value(reader, _types[i].type, value, text);
            return true;
        }
    }
    return false;
}

static void _walk_record(torpor_cbor_reader_t *reader, const torpor_cose_header_t *header,
                         torpor_record_visit_t visit, void *context)
{
    uint8_t label_buf[LABEL_MAX];
    uint8_t name[TORPOR_NAME_MAX];
    uint8_t unit[TORPOR_UNIT_MAX];
    char text[TORPOR_VALUE_TEXT_SIZE];
    bool has_value = false;
    torpor_record_t record = {
        .counter = header->counter,
        .time = header->time,
        .name = { name, 0 },
        .unit = { unit, 0 },
    };

    torpor_json_expect(reader, '{');
    do {
        torpor_bytes_t label = _get_string(reader, label_buf, sizeof(label_buf));
        torpor_json_expect(reader, ':');
        if (torpor_bytes_equal(label, "n", 1)) {
            record.name = _get_string(reader, name, sizeof(name));
        }
        else if (torpor_bytes_equal(label, "u", 1)) {
            record.unit = _get_string(reader, unit, sizeof(unit));
        }
        else if (_take_value(reader, label, &record.value, text)) {
            reader->failed |= has_value;
            has_value = true;
        }
        else {
            /* Any member but the base name would change what the value means. */
            reader->failed |= !torpor_bytes_equal(label, "bn", 2);
            torpor_json_skip(reader);
        }
    } while (!reader->failed && torpor_json_take(reader, ','));
    torpor_json_expect(reader, '}');

    reader->failed |=
        !has_value || !torpor_name_valid(record.name) || !torpor_unit_valid(record.unit);
    if (visit && !reader->failed) {
        visit(context, &record);
    }
}

bool torpor_subscriber_visit_json(torpor_bytes_t payload, const torpor_cose_header_t *header,
                                  torpor_record_visit_t visit, void *context)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(payload.data, payload.len);

    torpor_json_expect(&reader, '[');
    do {
        _walk_record(&reader, header, visit, context);
    } while (!reader.failed && torpor_json_take(&reader, ','));
    torpor_json_expect(&reader, ']');
    return header->type == TORPOR_TYPE_READING && header->counter > 0 && torpor_json_done(&reader);
}

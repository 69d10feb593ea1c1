/*
 * SPDX-License-Identifier: MIT
 */

/* The values of a private reading: their fixed widths, and their cipher. */

#include <string.h>

#include "private.h"
#include "torpor/crypto.h"

#define HALF sizeof(uint32_t)

static size_t _width(torpor_value_type_t type, size_t content_len)
{
    return type == TORPOR_VALUE_NUMBER  ? NUMBER_WIDTH :
           type == TORPOR_VALUE_BOOLEAN ? 1 :
                                          (content_len / CONTENT_STEP + 1) * CONTENT_STEP;
}

void torpor_private_put_64(uint8_t *bytes, uint64_t value)
{
    torpor_be_put(bytes, HALF, (uint32_t)(value >> 32));
    torpor_be_put(bytes + HALF, HALF, (uint32_t)value);
}

void torpor_stream_start(stream_t *stream, const uint8_t *secret, uint64_t counter)
{
    memset(stream, 0, sizeof(*stream));
    torpor_aes_init(&stream->aes, secret);
    torpor_private_put_64(stream->counter, counter);
}

void torpor_stream_apply(stream_t *stream, uint8_t *out, const uint8_t *in, size_t len)
{
    for (size_t i = 0; i < len; i++, stream->used++) {
        if (stream->used % TORPOR_AES_BLOCK_SIZE == 0) {
            torpor_be_put(stream->counter + sizeof(stream->counter) - HALF, HALF,
                          (uint32_t)(stream->used / TORPOR_AES_BLOCK_SIZE));
            torpor_aes_encrypt(&stream->aes, stream->block, stream->counter);
        }
        out[i] = in[i] ^ stream->block[stream->used % TORPOR_AES_BLOCK_SIZE];
    }
}

void torpor_private_hide(torpor_cbor_writer_t *writer, size_t start, const uint8_t *secret,
                         uint64_t counter)
{
    stream_t stream;

    torpor_stream_start(&stream, secret, counter);
    torpor_stream_apply(&stream, writer->buf + start, writer->buf + start, writer->len - start);
    torpor_wipe(&stream, sizeof(stream));
}

static void _put(torpor_cbor_writer_t *writer, torpor_value_type_t type,
                 const torpor_value_t *value)
{
    uint8_t plain[TORPOR_HAS_TYPES ? CONTENT_WIDTH_MAX : NUMBER_WIDTH] = { MISSING_MARK };
    size_t content_len = 0;

    if (!value->missing && (!TORPOR_HAS_TYPES || type == TORPOR_VALUE_NUMBER)) {
        plain[0] = (uint8_t)value->exponent;
        torpor_private_put_64(plain + 1, (uint64_t)value->mantissa);
    }
    else if (!value->missing && type == TORPOR_VALUE_BOOLEAN) {
        plain[0] = value->mantissa != 0;
    }
    else if (!value->missing) {
        content_len = torpor_value_content(value).len;
        plain[0] = (uint8_t)content_len;
        memcpy(plain + 1, torpor_value_content(value).data, content_len);
    }
    torpor_cbor_put_raw(writer, plain, TORPOR_HAS_TYPES ? _width(type, content_len) : NUMBER_WIDTH);
}

torpor_bytes_t torpor_private_widen(torpor_cbor_writer_t *writer, torpor_bytes_t fields,
                                    torpor_bytes_t values)
{
    torpor_cbor_reader_t names = torpor_cbor_reader(fields.data, fields.len);
    torpor_cbor_reader_t reader = torpor_cbor_reader(values.data, values.len);

    while (names.left > 0 && !names.failed) {
        torpor_record_t record;
        torpor_value_type_t type = torpor_field_get(&names, &record);
        torpor_value_get(&reader, &record.value);
        _put(writer, type, &record.value);
    }
    return (torpor_bytes_t){ reader.next, reader.left };
}

/* Returns how many of its bytes are no padding. */
static size_t _get(torpor_value_t *value, torpor_value_type_t type, const uint8_t *plain)
{
    *value = (torpor_value_t){ .missing = plain[0] == MISSING_MARK };
    if (value->missing) {
        return 1;
    }
    if (type == TORPOR_VALUE_NUMBER) {
        value->exponent = (int8_t)plain[0];
        value->mantissa = (int64_t)((uint64_t)torpor_be_get(plain + 1, HALF) << 32 |
                                    torpor_be_get(plain + 1 + HALF, HALF));
        return NUMBER_WIDTH;
    }
    if (type == TORPOR_VALUE_BOOLEAN) {
        *value = torpor_value_of_boolean(plain[0]);
        return 1;
    }
    *value = type == TORPOR_VALUE_TEXT ?
                 torpor_value_of_text((torpor_bytes_t){ plain + 1, plain[0] }) :
                 torpor_value_of_bytes(plain + 1, plain[0]);
    return 1U + plain[0];
}

bool torpor_private_take(stream_t *stream, torpor_bytes_t *rest, torpor_value_type_t type,
                         uint8_t plain[CONTENT_WIDTH_MAX], torpor_value_t *value)
{
    if (rest->len == 0) {
        return false;
    }
    torpor_stream_apply(stream, plain, rest->data, 1);
    bool missing = plain[0] == MISSING_MARK;
    size_t width = _width(type, missing ? 0 : plain[0]);
    if (width > rest->len || (!missing && type != TORPOR_VALUE_NUMBER &&
                              plain[0] > (type == TORPOR_VALUE_BOOLEAN ? 1 : TORPOR_CONTENT_MAX))) {
        return false;
    }
    torpor_stream_apply(stream, plain + 1, rest->data + 1, width - 1);
    *rest = (torpor_bytes_t){ rest->data + width, rest->len - width };

    for (size_t i = _get(value, type, plain); i < width; i++) {
        if (plain[i] != 0) {
            return false;
        }
    }
    /* The type comes first, so that a stray exponent never makes a number an address. */
    return missing || (TYPE_OF(value) == type && torpor_value_valid(value));
}

size_t torpor_private_span(torpor_bytes_t fields, size_t count, size_t len)
{
    torpor_cbor_reader_t names = torpor_cbor_reader(fields.data, fields.len);
    size_t least = 0;
    size_t most = 0;

    while (names.left > 0 && !names.failed) {
        torpor_record_t record;
        torpor_value_type_t type = torpor_field_get(&names, &record);
        least += _width(type, 0);
        most += _width(type, TORPOR_CONTENT_MAX);
    }
    if (count > len / (least > 0 ? least : 1)) {
        return SIZE_MAX;
    }
    size_t longer = (len - count * least) / CONTENT_STEP * CONTENT_STEP;
    return count * least + (longer < count * (most - least) ? longer : count * (most - least));
}

/*
 * SPDX-License-Identifier: MIT
 */

/* CoAP datagrams in place: reading them, and moving options between them. */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define VERSION_1    0x40
#define VERSION_MASK 0xc0
#define ONE_BYTE     13 /* the nibble that announces it, and the least value that it holds */
#define TWO_BYTES    269
#define HOP_LIMIT    16
#define PROXY_SCHEME 39

static bool _extend(torpor_bytes_t *rest, uint32_t *value)
{
    if (*value < ONE_BYTE) {
        return true;
    }
    size_t width = *value - (ONE_BYTE - 1);
    if (width > 2 || width > rest->len) {
        return false;
    }
    *value = torpor_be_get(rest->data, width) + (width == 1 ? ONE_BYTE : TWO_BYTES);
    rest->data += width;
    rest->len -= width;
    return true;
}

bool torpor_oscore_next(torpor_oscore_cursor_t *cursor)
{
    if (cursor->rest.len == 0) {
        return false;
    }
    torpor_bytes_t rest = { cursor->rest.data + 1, cursor->rest.len - 1 };
    uint32_t delta = *cursor->rest.data >> 4;
    uint32_t len = *cursor->rest.data & 0xf;

    if (!_extend(&rest, &delta) || !_extend(&rest, &len) || len > rest.len ||
        cursor->number + delta > UINT16_MAX) {
        return false;
    }
    cursor->number += delta;
    cursor->value = (torpor_bytes_t){ rest.data, len };
    cursor->rest = (torpor_bytes_t){ rest.data + len, rest.len - len };
    return true;
}

bool torpor_oscore_parse_head(message_t *message, const uint8_t *datagram, size_t len)
{
    memset(message, 0, sizeof(*message));
    if (len < HEADER_SIZE || (datagram[0] & VERSION_MASK) != VERSION_1) {
        return false;
    }
    message->type = datagram[0] >> 4 & 3;
    message->code = datagram[1];
    message->id = (uint16_t)torpor_be_get(datagram + 2, 2);
    message->token = (torpor_bytes_t){ datagram + HEADER_SIZE, datagram[0] & 0xf };
    return message->token.len <= TORPOR_OSCORE_TOKEN_MAX && message->token.len <= len - HEADER_SIZE;
}

bool torpor_oscore_parse_body(message_t *message, const uint8_t *body, size_t len)
{
    torpor_oscore_cursor_t cursor = { .rest = { body, len } };

    while (torpor_oscore_next(&cursor)) {
    }
    size_t left = cursor.rest.len;
    size_t marker = left > 0;
    message->options = (torpor_bytes_t){ body, len - left };
    message->payload = (torpor_bytes_t){ cursor.rest.data + marker, left - marker };
    /* A marker with nothing behind it passes, since nanocoap sends such. */
    return !marker || *cursor.rest.data == TORPOR_OSCORE_PAYLOAD_MARKER;
}

bool torpor_oscore_parse(message_t *message, const uint8_t *datagram, size_t len)
{
    if (!torpor_oscore_parse_head(message, datagram, len)) {
        return false;
    }
    size_t head = HEADER_SIZE + message->token.len;
    if (len >= TAG_SIZE) {
        memcpy(message->tail, datagram + len - TAG_SIZE, TAG_SIZE);
    }
    return torpor_oscore_parse_body(message, datagram + head, len - head);
}

torpor_bytes_t torpor_oscore_option(const message_t *message, unsigned number)
{
    torpor_oscore_cursor_t cursor = { .rest = message->options };

    while (torpor_oscore_next(&cursor)) {
        if (cursor.number == number) {
            return cursor.value;
        }
    }
    return (torpor_bytes_t){ NULL, 0 };
}

bool torpor_oscore_has(const message_t *message, unsigned number)
{
    return torpor_oscore_option(message, number).data;
}

void torpor_oscore_put_byte(torpor_cbor_writer_t *writer, unsigned byte)
{
    torpor_cbor_put_raw(writer, &(uint8_t){ (uint8_t)byte }, 1);
}

/* Appends what the nibble cannot hold of `value`, and gives the nibble. */
static unsigned _put_extension(uint8_t **end, size_t value)
{
    size_t width = (size_t)(value >= ONE_BYTE) + (value >= TWO_BYTES);

    torpor_be_put(*end, width, (uint32_t)value - (width == 1 ? ONE_BYTE : TWO_BYTES));
    *end += width;
    return (unsigned)(width ? ONE_BYTE - 1 + width : value);
}

void torpor_oscore_put_option(torpor_cbor_writer_t *writer, unsigned delta, const void *value,
                              size_t len)
{
    uint8_t head[5];
    uint8_t *end = head + 1;
    unsigned high = _put_extension(&end, delta);

    head[0] = (uint8_t)(high << 4 | _put_extension(&end, len));
    torpor_cbor_put_raw(writer, head, (size_t)(end - head));
    torpor_cbor_put_raw(writer, value, len);
}

static unsigned _class(uint32_t number)
{
    if (number == TORPOR_COAP_URI_HOST || number == TORPOR_COAP_URI_PORT || number == HOP_LIMIT ||
        number == PROXY_SCHEME) {
        return TORPOR_OSCORE_OUTER;
    }
    return number == TORPOR_COAP_OBSERVE ? TORPOR_OSCORE_BOTH : TORPOR_OSCORE_INNER;
}

static void _advance(torpor_oscore_cursor_t *cursor)
{
    if (!torpor_oscore_next(cursor)) {
        cursor->number = UINT32_MAX;
    }
}

void torpor_oscore_merge(torpor_cbor_writer_t *writer, const torpor_bytes_t *options,
                         unsigned classes, const torpor_bytes_t *others)
{
    torpor_oscore_cursor_t own = { .rest = *options };
    torpor_oscore_cursor_t other = { .rest = *others };
    uint32_t previous = 0;

    _advance(&own);
    _advance(&other);
    for (;;) {
        torpor_oscore_cursor_t *first = own.number <= other.number ? &own : &other;
        if (first->number == UINT32_MAX) {
            return;
        }
        if (first == &other || (own.number != other.number && (_class(own.number) & classes))) {
            torpor_oscore_put_option(writer, first->number - previous, first->value.data,
                                     first->value.len);
            previous = first->number;
        }
        _advance(first);
    }
}

void torpor_oscore_begin(torpor_oscore_t *oscore, torpor_cbor_writer_t *writer,
                         const message_t *head)
{
    uint8_t *work = oscore->work;

    work[0] = (uint8_t)(VERSION_1 | head->type << 4 | head->token.len);
    work[1] = head->code;
    torpor_be_put(work + 2, 2, head->id);
    *writer = (torpor_cbor_writer_t){ work, sizeof(oscore->work), HEADER_SIZE, false };
    torpor_cbor_put_raw(writer, head->token.data, head->token.len);
}

void torpor_oscore_begin_reply(torpor_oscore_t *oscore, torpor_cbor_writer_t *writer,
                               const message_t *request, uint8_t code)
{
    message_t head = *request;

    head.type = request->type == TORPOR_COAP_CON ? TORPOR_COAP_ACK : TORPOR_COAP_NON;
    head.code = code;
    torpor_oscore_begin(oscore, writer, &head);
}

int torpor_oscore_send(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                       const torpor_cbor_writer_t *writer)
{
    return writer->failed ? -ENOBUFS : oscore->config.send(path, writer->buf, writer->len);
}

/* The payload stays where it is until the end, so the work space limits only the options. */
size_t torpor_oscore_rewrite(torpor_oscore_t *oscore, uint8_t *datagram, const message_t *message,
                             const torpor_bytes_t *outer, unsigned classes)
{
    torpor_cbor_writer_t writer;

    torpor_oscore_begin(oscore, &writer, message);
    torpor_oscore_merge(&writer, outer, classes, &message->options);
    if (message->payload.len > 0) {
        torpor_oscore_put_byte(&writer, TORPOR_OSCORE_PAYLOAD_MARKER);
    }
    if (writer.failed) {
        return 0;
    }
    memmove(datagram + writer.len, message->payload.data, message->payload.len);
    memcpy(datagram, writer.buf, writer.len);
    return writer.len + message->payload.len;
}

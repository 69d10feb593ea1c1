/*
 * SPDX-License-Identifier: MIT
 */

/* EDHOC's CBOR: identifiers, external authorization data and message_1. */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define METHOD_STATIC_DH 3
/* These labels are not registered, and not critical. */
#define EAD_VOUCHER        65392
#define EAD_VOUCHER_WANTED 65393

/* RFC 9528, 3.3.2: a byte that is the encoding of an integer stands for itself. */
static bool _is_integer(const uint8_t *id, size_t len)
{
    return len == 1 && (id[0] & ~0x20) < 24;
}

void torpor_edhoc_put_id(torpor_cbor_writer_t *writer, const uint8_t *id, size_t len)
{
    (_is_integer(id, len) ? torpor_cbor_put_raw : torpor_cbor_put_bytes)(writer, id, len);
}

/* Unlike torpor_cbor's reader, this refuses a head that is longer than it need be. */
static uint32_t _get_head(torpor_cbor_reader_t *reader, torpor_cbor_type_t type)
{
    if (torpor_cbor_peek(reader) == type) {
        uint32_t value = *reader->next & 0x1f;
        size_t width = value < 24 ? 0 : value - 23;
        if (width <= 2 && width < reader->left) {
            value = width ? torpor_be_get(reader->next + 1, width) : value;
            reader->next += 1 + width;
            reader->left -= 1 + width;
            if (width == (size_t)(value >= 24) + (value > UINT8_MAX) &&
                (type <= TORPOR_CBOR_NINT || value <= reader->left)) {
                return value;
            }
        }
    }
    reader->failed = true;
    return 0;
}

static int32_t _get_int(torpor_cbor_reader_t *reader)
{
    return torpor_cbor_peek(reader) == TORPOR_CBOR_NINT ?
               -1 - (int32_t)_get_head(reader, TORPOR_CBOR_NINT) :
               (int32_t)_get_head(reader, TORPOR_CBOR_UINT);
}

torpor_bytes_t torpor_edhoc_get_bytes(torpor_cbor_reader_t *reader)
{
    size_t len = _get_head(reader, TORPOR_CBOR_BYTES);

    reader->next += len;
    reader->left -= len;
    return (torpor_bytes_t){ reader->next - len, len };
}

torpor_bytes_t torpor_edhoc_get_id(torpor_cbor_reader_t *reader)
{
    if (reader->left > 0 && _is_integer(reader->next, 1)) {
        reader->left--;
        return (torpor_bytes_t){ reader->next++, 1 };
    }
    torpor_bytes_t id = torpor_edhoc_get_bytes(reader);
    reader->failed |= _is_integer(id.data, id.len);
    return id;
}

void torpor_edhoc_get_connection(torpor_cbor_reader_t *reader, torpor_oscore_id_t *id)
{
    torpor_bytes_t bytes = torpor_edhoc_get_id(reader);

    memset(id, 0, sizeof(*id));
    reader->failed |= bytes.len > sizeof(id->bytes);
    if (!reader->failed) {
        id->len = (uint8_t)bytes.len;
        memcpy(id->bytes, bytes.data, bytes.len);
    }
}

void torpor_edhoc_put_voucher(torpor_cbor_writer_t *writer, torpor_bytes_t voucher)
{
    torpor_cbor_put_head(writer, TORPOR_CBOR_UINT, EAD_VOUCHER);
    torpor_cbor_put_bytes(writer, voucher.data, voucher.len);
}

void torpor_edhoc_ask_for_voucher(torpor_cbor_writer_t *writer)
{
    torpor_cbor_put_head(writer, TORPOR_CBOR_UINT, EAD_VOUCHER_WANTED);
}

torpor_bytes_t torpor_edhoc_get_ead(torpor_cbor_reader_t *reader, bool *asks)
{
    torpor_bytes_t voucher = { NULL, 0 };

    *asks = false;
    /* A critical item has a negative label, and none is known here. */
    while (torpor_cbor_peek(reader) != TORPOR_CBOR_END) {
        uint32_t label = _get_head(reader, TORPOR_CBOR_UINT);
        *asks |= WITH_VOUCHERS && label == EAD_VOUCHER_WANTED;
        if (torpor_cbor_peek(reader) == TORPOR_CBOR_BYTES) {
            torpor_bytes_t value = torpor_edhoc_get_bytes(reader);
            voucher = label == EAD_VOUCHER ? value : voucher;
        }
    }
    return voucher;
}

void torpor_edhoc_put_offer(torpor_cbor_writer_t *writer, int suite, const offer_t *offer)
{
    const uint8_t start[] = { METHOD_STATIC_DH, (uint8_t)suite };

    torpor_cbor_put_raw(writer, start, sizeof(start));
    torpor_cbor_put_bytes(writer, offer->x, X_SIZE);
    torpor_edhoc_put_id(writer, offer->id.bytes, offer->id.len);
    if (WITH_VOUCHERS && offer->asks) {
        torpor_edhoc_ask_for_voucher(writer);
    }
}

/* The last suite is the selected one, and no earlier one may be supported (6.3.1). */
static bool _selects(torpor_cbor_reader_t *reader, int suite)
{
    uint32_t count = 1;
    bool passed_over = false;

    if (torpor_cbor_peek(reader) == TORPOR_CBOR_ARRAY) {
        count = _get_head(reader, TORPOR_CBOR_ARRAY);
        reader->failed |= count < 2;
    }
    for (; count > 1; count--) {
        passed_over |= _get_int(reader) == suite;
    }
    return _get_int(reader) == suite && !passed_over;
}

int torpor_edhoc_parse_offer(offer_t *offer, torpor_bytes_t message, int suite)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(message.data, message.len);
    int32_t method = _get_int(&reader);
    bool selected = _selects(&reader, suite);
    torpor_bytes_t x = torpor_edhoc_get_bytes(&reader);

    torpor_edhoc_get_connection(&reader, &offer->id);
    torpor_edhoc_get_ead(&reader, &offer->asks);
    offer->encoded = message;
    offer->x = x.data;
    if (reader.failed || (selected && x.len != X_SIZE)) {
        return -EBADMSG;
    }
    return !selected ? -EPROTONOSUPPORT : method != METHOD_STATIC_DH ? -ENOTSUP : 0;
}

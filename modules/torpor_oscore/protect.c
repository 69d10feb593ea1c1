/*
 * SPDX-License-Identifier: MIT
 */

/* One message's protection: the OSCORE option, the nonce, the AAD and the cipher. */

#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"
#include "torpor/crypto/aes.h"

#define FLAG_PIV_LEN     0x07
#define FLAG_KID         0x08
#define FLAG_KID_CONTEXT 0x10
#define FLAGS_RESERVED   0xe0
#define CBOR_BYTES       0x40 /* plus a length below 24 */

#define HEADER_MAX (1 + PIV_SIZE + 1 + TORPOR_OSCORE_ID_CONTEXT_MAX + TORPOR_OSCORE_ID_MAX)

/* ["Encrypt0", h'', << [1, [10], kid, piv, h''] >>], as far as the kid */
static const uint8_t _aad_start[] = { 0x83, 0x68, 'E',  'n',  'c',  'r',  'y',  'p',
                                      't',  '0',  0x40, 0x40, 0x85, 0x01, 0x81, 0x0a };
#define AAD_EXTERNAL 12 /* where the inner array starts */

bool torpor_oscore_header(torpor_oscore_header_t *header, const message_t *message)
{
    torpor_bytes_t value = torpor_oscore_option(message, TORPOR_OSCORE_OPTION);

    memset(header, 0, sizeof(*header));
    if (value.len == 0) {
        return value.data;
    }
    unsigned flags = value.data[0];
    size_t piv_len = flags & FLAG_PIV_LEN;
    size_t used = 1 + piv_len;
    if (flags == 0 || (flags & FLAGS_RESERVED) || piv_len > PIV_SIZE || used > value.len) {
        return false;
    }
    header->has_piv = piv_len > 0;
    memcpy(header->piv + PIV_SIZE - piv_len, value.data + 1, piv_len);
    if (flags & FLAG_KID_CONTEXT) {
        if (used == value.len || value.data[used] >= value.len - used) {
            return false;
        }
        header->kid_context = (torpor_bytes_t){ value.data + used + 1, value.data[used] };
        used += 1 + header->kid_context.len;
    }
    if (flags & FLAG_KID) {
        header->kid = (torpor_bytes_t){ value.data + used, value.len - used };
    }
    return (flags & FLAG_KID) || used == value.len;
}

/* Writes `head` plus `len`, and then the bytes. */
static void _put_short(torpor_cbor_writer_t *writer, unsigned head, const uint8_t *data, size_t len)
{
    torpor_oscore_put_byte(writer, head + (unsigned)len);
    torpor_cbor_put_raw(writer, data, len);
}

static void _put_piv(torpor_cbor_writer_t *writer, unsigned head, const uint8_t *piv)
{
    size_t len = PIV_SIZE;

    for (; len > 1 && *piv == 0; len--) {
        piv++;
    }
    _put_short(writer, head, piv, len);
}

bool torpor_oscore_crypt(const protection_t *protection, bool request, bool sealing, uint8_t *text,
                         size_t len)
{
    const torpor_oscore_record_t *record = protection->record;
    const torpor_oscore_id_t *client = request == sealing ? &record->sender : &record->recipient;
    const torpor_oscore_id_t *author = sealing ? &record->sender : &record->recipient;
    const torpor_oscore_id_t *id = protection->piv ? author : client;
    uint8_t nonce[TORPOR_OSCORE_NONCE_SIZE] = { id->len };
    uint8_t aad[sizeof(_aad_start) + 1 + TORPOR_OSCORE_ID_MAX + 1 + PIV_SIZE + 1];
    torpor_cbor_writer_t writer = torpor_cbor_writer(aad, sizeof(aad));
    torpor_aes_t aes;

    memcpy(nonce + 1 + TORPOR_OSCORE_ID_MAX - id->len, id->bytes, id->len);
    memcpy(nonce + 1 + TORPOR_OSCORE_ID_MAX,
           protection->piv ? protection->piv : protection->request_piv, PIV_SIZE);
    for (size_t i = 0; i < sizeof(nonce); i++) {
        nonce[i] ^= record->common_iv[i];
    }
    torpor_cbor_put_raw(&writer, _aad_start, sizeof(_aad_start));
    _put_short(&writer, CBOR_BYTES, client->bytes, client->len);
    _put_piv(&writer, CBOR_BYTES, protection->request_piv);
    torpor_oscore_put_byte(&writer, CBOR_BYTES);
    aad[AAD_EXTERNAL - 1] += (uint8_t)(writer.len - AAD_EXTERNAL);

    const torpor_ccm_t ccm = { nonce, sizeof(nonce), aad, writer.len, TAG_SIZE };
    torpor_aes_init(&aes, sealing ? record->sender_key : record->recipient_key);
    int result = sealing ? torpor_ccm_seal(&aes, &ccm, text, text, len, text + len) :
                           torpor_ccm_open(&aes, &ccm, text, text, len, text + len);
    torpor_wipe(&aes, sizeof(aes));
    return result == 0;
}

static void _put_outer_options(torpor_cbor_writer_t *writer, const message_t *message,
                               const protection_t *protection)
{
    const torpor_oscore_record_t *record = protection->record;
    uint8_t value[HEADER_MAX] = { 0 };
    uint8_t encoded[2 + HEADER_MAX + 1];
    torpor_cbor_writer_t header = torpor_cbor_writer(value, sizeof(value));
    torpor_cbor_writer_t added = torpor_cbor_writer(encoded, sizeof(encoded));

    if (protection->piv) {
        _put_piv(&header, 0, protection->piv);
    }
    if (is_request(message->code)) {
        value[0] |= FLAG_KID;
        if (record->id_context_len > 0) {
            value[0] |= FLAG_KID_CONTEXT;
            _put_short(&header, 0, record->id_context, record->id_context_len);
        }
        torpor_cbor_put_raw(&header, record->sender.bytes, record->sender.len);
    }
    torpor_oscore_put_option(&added, TORPOR_OSCORE_OPTION, value, header.len);
    if (TORPOR_HAS(MODULE_TORPOR_EDHOC) && protection->message_3) {
        torpor_oscore_put_option(&added, TORPOR_OSCORE_OPTION_EDHOC - TORPOR_OSCORE_OPTION, NULL,
                                 0);
    }
    torpor_oscore_merge(writer, &message->options, TORPOR_OSCORE_OUTER | TORPOR_OSCORE_BOTH,
                        &(torpor_bytes_t){ encoded, added.len });
}

void torpor_oscore_seal(torpor_oscore_t *oscore, torpor_cbor_writer_t *writer,
                        const message_t *message, const protection_t *protection)
{
    static const uint8_t outer_codes[2][2] = { { TORPOR_COAP_CHANGED, TORPOR_COAP_CONTENT },
                                               { TORPOR_COAP_POST, TORPOR_COAP_FETCH } };
    bool request = is_request(message->code);

    torpor_oscore_begin(oscore, writer, message);
    writer->buf[1] = outer_codes[request][protection->fetch];
    _put_outer_options(writer, message, protection);
    torpor_oscore_put_byte(writer, TORPOR_OSCORE_PAYLOAD_MARKER);
    if (TORPOR_HAS(MODULE_TORPOR_EDHOC) && protection->message_3) {
        torpor_cbor_put_raw(writer, protection->message_3->data, protection->message_3->len);
    }

    size_t start = writer->len;
    torpor_oscore_put_byte(writer, message->code);
    torpor_oscore_merge(writer, &message->options, TORPOR_OSCORE_INNER | TORPOR_OSCORE_BOTH,
                        &protection->added);
    if (message->payload.len > 0) {
        torpor_oscore_put_byte(writer, TORPOR_OSCORE_PAYLOAD_MARKER);
        torpor_cbor_put_raw(writer, message->payload.data, message->payload.len);
    }
    writer->failed =
        writer->failed || writer->size - writer->len < TAG_SIZE ||
        !torpor_oscore_crypt(protection, request, true, writer->buf + start, writer->len - start);
    writer->len += writer->failed ? 0 : TAG_SIZE;
}

bool torpor_oscore_unseal(message_t *message, const protection_t *protection)
{
    /* It lies in the datagram that the caller of torpor_oscore_input gave to be changed. */
    uint8_t *text = (uint8_t *)message->payload.data;
    size_t len = message->payload.len - TAG_SIZE;
    bool request = is_request(message->code);

    if (message->payload.len <= TAG_SIZE ||
        !torpor_oscore_crypt(protection, request, false, text, len)) {
        return false;
    }
    message->code = text[0];
    return (request ? is_request(text[0]) : text[0] >= TORPOR_COAP_CODE(2, 0)) &&
           torpor_oscore_parse_body(message, text + 1, len - 1);
}

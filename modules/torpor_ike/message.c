/*
 * SPDX-License-Identifier: MIT
 */

#include <assert.h>
#include <string.h>

#include "message.h"
#include "torpor/ipsec/cbc.h"

enum {
    HEADER_NEXT = 16,
    HEADER_VERSION,
    HEADER_EXCHANGE,
    HEADER_FLAGS,
    HEADER_ID,
    HEADER_LENGTH = 24
};
enum {
    PAYLOAD_FLAGS = 1,
    PAYLOAD_LENGTH = 2,
    PAYLOAD_HEADER_SIZE = 4
};
enum {
    NOTIFY_SPI_SIZE = 1,
    NOTIFY_TYPE = 2,
    NOTIFY_HEADER_SIZE = 4
};

#define VERSION            0x20
#define MAJOR_VERSION_MASK 0xf0
#define FLAG_INITIATOR     0x08
#define FLAG_RESPONSE      0x20
#define FLAG_CRITICAL      0x80
#define CCM_IV_SIZE        8
#define CCM_TAG_SIZE       8
#define CBC_TAG_SIZE       16
#define BLOCK              TORPOR_AES_BLOCK_SIZE
#define SALT_SIZE          (TORPOR_IPSEC_CCM_KEY_SIZE - TORPOR_AES_KEY_SIZE)
#define IV_AT              (IKE_HEADER_SIZE + PAYLOAD_HEADER_SIZE)

static const uint8_t _zeros[BLOCK];

/* Returns the type of the payload passed, or 0 at the end or a fault. */
static uint8_t _step(ike_chain_t *chain, torpor_bytes_t *body)
{
    const uint8_t *payload = chain->rest.data;
    uint8_t type = chain->type;

    if (!type || chain->rest.len < PAYLOAD_HEADER_SIZE) {
        return 0;
    }
    size_t len = torpor_be_get(payload + PAYLOAD_LENGTH, 2);
    bool known = type >= PAYLOAD_SA && type <= PAYLOAD_EAP;
    if (len < PAYLOAD_HEADER_SIZE || len > chain->rest.len ||
        (!known && payload[PAYLOAD_FLAGS] & FLAG_CRITICAL)) {
        return 0;
    }
    *body = (torpor_bytes_t){ payload + PAYLOAD_HEADER_SIZE, len - PAYLOAD_HEADER_SIZE };
    chain->rest = (torpor_bytes_t){ payload + len, chain->rest.len - len };
    chain->type = type == PAYLOAD_ENCRYPTED ? 0 : payload[0];
    return type;
}

static bool _is_well_formed(ike_chain_t chain)
{
    torpor_bytes_t body;
    while (_step(&chain, &body)) {
    }
    return chain.type == 0 && chain.rest.len == 0;
}

bool torpor_ike_parse(ike_message_t *message, uint8_t *data, size_t len)
{
    /* Our own messages, reflected, carry the initiator's flag. */
    if (len < IKE_HEADER_SIZE || torpor_be_get(data + HEADER_LENGTH, 4) != len ||
        (data[HEADER_VERSION] & MAJOR_VERSION_MASK) != VERSION ||
        data[HEADER_FLAGS] & FLAG_INITIATOR) {
        return false;
    }
    *message = (ike_message_t){
        .data = data,
        .len = len,
        .exchange = data[HEADER_EXCHANGE],
        .is_response = data[HEADER_FLAGS] & FLAG_RESPONSE,
        .id = torpor_be_get(data + HEADER_ID, 4),
        .payloads = { { data + IKE_HEADER_SIZE, len - IKE_HEADER_SIZE }, data[HEADER_NEXT] },
    };
    return _is_well_formed(message->payloads);
}

static size_t _text_at(const torpor_ike_session_t *session)
{
    return IV_AT + (session->cbc ? BLOCK : CCM_IV_SIZE);
}

static size_t _tag_size(const torpor_ike_session_t *session)
{
    return session->cbc ? CBC_TAG_SIZE : CCM_TAG_SIZE;
}

static bool _ccm(const torpor_aes_t *aes, const uint8_t salt[SALT_SIZE], uint8_t *header,
                 size_t len, bool seal)
{
    uint8_t nonce[SALT_SIZE + CCM_IV_SIZE];
    torpor_ccm_t ccm = { .nonce = nonce,
                         .nonce_len = sizeof(nonce),
                         .aad = header,
                         .aad_len = IV_AT,
                         .tag_len = CCM_TAG_SIZE };
    uint8_t *text = header + IV_AT + CCM_IV_SIZE;

    memcpy(nonce, salt, SALT_SIZE);
    memcpy(nonce + SALT_SIZE, header + IV_AT, CCM_IV_SIZE);
    return (seal ? torpor_ccm_seal(aes, &ccm, text, text, len, text + len) :
                   torpor_ccm_open(aes, &ccm, text, text, len, text + len)) == 0;
}

static bool _cbc(const torpor_aes_t *aes, const uint8_t mac_key[TORPOR_SHA256_SIZE],
                 uint8_t *header, size_t len, bool seal)
{
    uint8_t *text = header + IV_AT + BLOCK;
    uint8_t mac[TORPOR_SHA256_SIZE];

    if (seal) {
        /* CBC needs an IV that nobody can predict; an encrypted nonce is one (NIST SP 800-38A). */
        torpor_aes_encrypt(aes, header + IV_AT, header + IV_AT);
        torpor_cbc_encrypt(aes, text, len);
    }
    torpor_hmac_sha256(mac, mac_key, TORPOR_SHA256_SIZE, header, IV_AT + BLOCK + len);
    if (seal) {
        memcpy(text + len, mac, CBC_TAG_SIZE);
    }
    bool authentic = len % BLOCK == 0 && torpor_equal(mac, text + len, CBC_TAG_SIZE);
    if (authentic && !seal) {
        torpor_cbc_decrypt(aes, text, len);
    }
    torpor_wipe(mac, sizeof(mac));
    return authentic;
}

static bool _crypt(const torpor_ike_session_t *session, uint8_t *header, size_t text_len, bool seal)
{
    const uint8_t *key = seal ? session->key_out : session->key_in;
    torpor_aes_t aes;

    torpor_aes_init(&aes, key);
    bool done =
        (session->cbc ? _cbc : _ccm)(&aes, key + TORPOR_AES_KEY_SIZE, header, text_len, seal);
    torpor_wipe(&aes, sizeof(aes));
    return done;
}

bool torpor_ike_decrypt(ike_message_t *message, const torpor_ike_session_t *session)
{
    size_t overhead = _text_at(session) + _tag_size(session);

    if (message->payloads.type != PAYLOAD_ENCRYPTED || message->len <= overhead) {
        return false;
    }
    const uint8_t *text = message->data + _text_at(session);
    size_t len = message->len - overhead;
    if (!_crypt(session, message->data, len, false) || text[len - 1] >= len) {
        return false;
    }
    message->payloads =
        (ike_chain_t){ { text, len - 1 - text[len - 1] }, message->data[IKE_HEADER_SIZE] };
    return _is_well_formed(message->payloads);
}

torpor_bytes_t torpor_ike_next(ike_chain_t *chain, uint8_t type)
{
    torpor_bytes_t body;
    uint8_t found;

    while ((found = _step(chain, &body))) {
        if (found == type) {
            return body;
        }
    }
    return (torpor_bytes_t){ NULL, 0 };
}

torpor_bytes_t torpor_ike_find(const ike_message_t *message, uint8_t type)
{
    ike_chain_t chain = message->payloads;
    return torpor_ike_next(&chain, type);
}

uint16_t torpor_ike_next_notify(ike_chain_t *chain, torpor_bytes_t *data)
{
    torpor_bytes_t body;

    while ((body = torpor_ike_next(chain, PAYLOAD_NOTIFY)).data) {
        if (body.len < NOTIFY_HEADER_SIZE) {
            continue;
        }
        size_t lead = NOTIFY_HEADER_SIZE + body.data[NOTIFY_SPI_SIZE];
        uint16_t type = torpor_be_get(body.data + NOTIFY_TYPE, 2);
        if (type && lead <= body.len) {
            *data = (torpor_bytes_t){ body.data + lead, body.len - lead };
            return type;
        }
    }
    return 0;
}

void torpor_ike_put_bytes(ike_writer_t *out, const void *data, size_t len)
{
    assert(len <= (size_t)(out->end - out->at));
    if (len) {
        memcpy(out->at, data, len);
        out->at += len;
    }
    if (out->payload) {
        torpor_be_put(out->payload + PAYLOAD_LENGTH, 2, out->at - out->payload);
    }
}

void torpor_ike_put_number(ike_writer_t *out, size_t width, uint32_t value)
{
    uint8_t bytes[sizeof(value)];
    torpor_be_put(bytes, width, value);
    torpor_ike_put_bytes(out, bytes, width);
}

void torpor_ike_put_payload(ike_writer_t *out, uint8_t type)
{
    *out->next_type = type;
    out->next_type = out->payload = out->at;
    torpor_ike_put_number(out, PAYLOAD_HEADER_SIZE, 0);
}

void torpor_ike_put_notify(ike_writer_t *out, uint16_t type, const void *data, size_t len)
{
    torpor_ike_put_payload(out, PAYLOAD_NOTIFY);
    torpor_ike_put_number(out, NOTIFY_HEADER_SIZE, type);
    torpor_ike_put_bytes(out, data, len);
}

void torpor_ike_begin(ike_writer_t *out, uint8_t *buffer, size_t size,
                      const torpor_ike_session_t *session, uint8_t exchange, bool is_response,
                      uint32_t id)
{
    const uint8_t kind[] = { 0, VERSION, exchange,
                             FLAG_INITIATOR | (is_response ? FLAG_RESPONSE : 0) };

    *out = (ike_writer_t){ .start = buffer, .at = buffer, .end = buffer + size };
    torpor_ike_put_number(out, session->encapsulated ? IKE_MARKER_SIZE : 0, 0);
    out->header = out->at;
    out->next_type = out->header + HEADER_NEXT;
    torpor_ike_put_bytes(out, session->spis, IKE_SPIS_SIZE);
    torpor_ike_put_bytes(out, kind, sizeof(kind));
    torpor_ike_put_number(out, 4, id);
    torpor_ike_put_number(out, 4, 0);
    if (exchange != IKE_SA_INIT) {
        /* Exchange, direction and ID decide a message's contents, so as the IV they never
         * repeat over different text, and a response made again is the same bytes. */
        torpor_ike_put_payload(out, PAYLOAD_ENCRYPTED);
        torpor_ike_put_bytes(out, kind, sizeof(kind));
        torpor_ike_put_number(out, 4, id);
        torpor_ike_put_bytes(out, _zeros, _text_at(session) - IV_AT - CCM_IV_SIZE);
    }
}

size_t torpor_ike_end(ike_writer_t *out, const torpor_ike_session_t *session)
{
    bool encrypted = out->header[HEADER_EXCHANGE] != IKE_SA_INIT;

    if (encrypted) {
        size_t text_len = out->at - out->header - _text_at(session) + 1;
        size_t padding = session->cbc ? -text_len % BLOCK : 0;
        out->payload = out->header + IKE_HEADER_SIZE;
        torpor_ike_put_bytes(out, _zeros, padding);
        torpor_ike_put_number(out, 1, padding);
        torpor_ike_put_bytes(out, _zeros, _tag_size(session));
    }
    size_t len = out->at - out->header;
    torpor_be_put(out->header + HEADER_LENGTH, 4, len);
    if (encrypted) {
        _crypt(session, out->header, len - _text_at(session) - _tag_size(session), true);
    }
    return out->at - out->start;
}

/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "torpor/crypto/aes.h"
#include "torpor/dtls_access/link.h"

#define LINK_REQUEST  0xe0
#define LINK_ANSWER   0xe1
#define MS_PER_SECOND UINT64_C(1000)
#define RETRY_MS      (2 * MS_PER_SECOND)

/* Both directions authenticate the request's header. Each has a key of its own. */
static int _protect(const uint8_t *link_key, const torpor_dtls_link_header_t *request,
                    torpor_dtls_link_message_t *message, bool open)
{
    static const char salt[] = "torpor-dtls-link";
    const torpor_ccm_t ccm = { .nonce = message->header.nonce,
                               .nonce_len = sizeof(message->header.nonce),
                               .aad = request,
                               .aad_len = sizeof(*request),
                               .tag_len = sizeof(message->tag) };
    torpor_dtls_link_body_t *body = &message->body;
    uint8_t key[TORPOR_AES_KEY_SIZE];
    torpor_aes_t aes;

    torpor_hkdf_sha256(key, sizeof(key), salt, strlen(salt), link_key, TORPOR_DTLS_LINK_KEY_SIZE,
                       &message->header, offsetof(torpor_dtls_link_header_t, nonce));
    torpor_aes_init(&aes, key);
    int result = open ? torpor_ccm_open(&aes, &ccm, body, body, sizeof(*body), message->tag) :
                        torpor_ccm_seal(&aes, &ccm, body, body, sizeof(*body), message->tag);
    torpor_wipe(key, sizeof(key));
    torpor_wipe(&aes, sizeof(aes));
    return result;
}

int torpor_dtls_fetch_request(torpor_dtls_fetch_t *fetch, uint64_t now_ms, torpor_rng_t *rng,
                              torpor_dtls_link_message_t *request)
{
    fetch->ask_at = now_ms + RETRY_MS;
    memset(request, 0, sizeof(*request));
    request->header.type = LINK_REQUEST;
    memcpy(request->header.gateway, fetch->credential.gateway, sizeof(request->header.gateway));
    torpor_be_put(request->body.offset, 4, (uint32_t)fetch->offset);

    int result = torpor_rng_read(rng, request->header.nonce, sizeof(request->header.nonce));
    if (result < 0) {
        return result;
    }
    fetch->asked = request->header;
    fetch->asking = true;
    return _protect(fetch->credential.key, &fetch->asked, request, false);
}

static int _take_piece(torpor_dtls_fetch_t *fetch, const torpor_dtls_link_body_t *body)
{
    size_t total = torpor_be_get(body->total, 4);
    size_t offset = fetch->offset;

    fetch->offset = 0;
    if (memcmp(body->digest, fetch->held, sizeof(fetch->held)) == 0) {
        return 0;
    }
    if (total == 0 || total > fetch->size || total > INT_MAX) {
        return -EFBIG;
    }
    if (offset >= total ||
        (offset > 0 && memcmp(body->digest, fetch->coming, sizeof(fetch->coming)) != 0)) {
        /* The database changed between two pieces. */
        return -EAGAIN;
    }

    size_t len = total - offset < sizeof(body->piece) ? total - offset : sizeof(body->piece);
    memcpy(fetch->coming, body->digest, sizeof(fetch->coming));
    memcpy(fetch->buf + offset, body->piece, len);
    if (offset + len < total) {
        fetch->offset = offset + len;
        return -EAGAIN;
    }
    memcpy(fetch->held, fetch->coming, sizeof(fetch->held));
    return (int)total;
}

int torpor_dtls_fetch_receive(torpor_dtls_fetch_t *fetch, uint64_t now_ms,
                              torpor_dtls_link_message_t *answer)
{
    if (!fetch->asking || answer->header.type != LINK_ANSWER ||
        _protect(fetch->credential.key, &fetch->asked, answer, true) != 0) {
        return -EBADMSG;
    }
    fetch->asking = false;

    int result = _take_piece(fetch, &answer->body);
    torpor_wipe(answer, sizeof(*answer));
    fetch->ask_at = now_ms + (result == -EAGAIN ? 0 : fetch->refresh_sec * MS_PER_SECOND);
    if (result >= 0) {
        fetch->lapses_at = now_ms + fetch->lease_sec * MS_PER_SECOND;
    }
    return result;
}

bool torpor_dtls_fetch_lapsed(torpor_dtls_fetch_t *fetch, uint64_t now_ms)
{
    if (fetch->lapses_at == 0 || now_ms < fetch->lapses_at) {
        return false;
    }
    fetch->lapses_at = 0;
    memset(fetch->held, 0, sizeof(fetch->held));
    return true;
}

static const uint8_t *_key_of(const torpor_dtls_policy_t *database,
                              const torpor_dtls_link_header_t *header)
{
    torpor_bytes_t name;
    torpor_dtls_list_t sensors;

    return torpor_dtls_find_gateway(database, torpor_be_get(header->gateway, 4), &name, &sensors);
}

int torpor_dtls_link_accept(const torpor_dtls_policy_t *database,
                            torpor_dtls_link_message_t *request)
{
    if (request->header.type != LINK_REQUEST) {
        return -EBADMSG;
    }
    const uint8_t *key = _key_of(database, &request->header);
    return key ? _protect(key, &request->header, request, true) : -ENOENT;
}

int torpor_dtls_link_answer(const torpor_dtls_policy_t *database, torpor_rng_t *rng,
                            torpor_dtls_link_message_t *message, torpor_bytes_t grant,
                            const uint8_t digest[TORPOR_SHA256_SIZE])
{
    const torpor_dtls_link_header_t request = message->header;
    torpor_dtls_link_body_t *body = &message->body;
    size_t offset = torpor_be_get(body->offset, 4);

    int result = torpor_rng_read(rng, message->header.nonce, sizeof(message->header.nonce));
    if (result < 0) {
        return result;
    }
    message->header.type = LINK_ANSWER;
    torpor_be_put(body->total, 4, (uint32_t)grant.len);
    memcpy(body->digest, digest, sizeof(body->digest));
    memset(body->piece, 0, sizeof(body->piece));
    if (offset < grant.len) {
        size_t left = grant.len - offset;
        memcpy(body->piece, grant.data + offset,
               left < sizeof(body->piece) ? left : sizeof(body->piece));
    }
    return _protect(_key_of(database, &request), &request, message, false);
}

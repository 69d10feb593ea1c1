/*
 * SPDX-License-Identifier: MIT
 */

/* The key schedule and the transcript (RFC 9528, 4). */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto/aes.h"
#include "torpor/crypto/backend.h"

enum {
    LABEL_MASTER_SECRET = 0,
    LABEL_MASTER_SALT = 1,
    LABEL_PRK_OUT = 7,
    LABEL_PRK_EXPORTER = 10
};

#define MASTER_SALT_SIZE 8
#define HASH_HEAD        0x58, HASH_SIZE

/* Labels and lengths are below 65,536. */
static void _absorb_head(torpor_hmac_sha256_t *mac, torpor_cbor_type_t type, size_t value)
{
    uint8_t head[3];
    torpor_cbor_writer_t writer = torpor_cbor_writer(head, sizeof(head));

    torpor_cbor_put_head(&writer, type, (uint16_t)value);
    torpor_hmac_sha256_update(mac, head, writer.len);
}

/* HKDF-Expand. Its info holds whole credentials, and so is never put together. */
void torpor_edhoc_mask(uint8_t *out, size_t len, const uint8_t *prk, unsigned label,
                       const torpor_bytes_t *context, size_t count)
{
    torpor_hmac_sha256_t mac;
    uint8_t block[HASH_SIZE] = { 0 };
    size_t context_len = 0;

    for (size_t i = 0; i < count; i++) {
        context_len += context[i].len;
    }
    for (size_t done = 0; done < len; done++) {
        if (done % HASH_SIZE == 0) {
            torpor_hmac_sha256_init(&mac, prk, HASH_SIZE);
            torpor_hmac_sha256_update(&mac, block, done ? HASH_SIZE : 0);
            _absorb_head(&mac, TORPOR_CBOR_UINT, label);
            _absorb_head(&mac, TORPOR_CBOR_BYTES, context_len);
            for (size_t i = 0; i < count; i++) {
                torpor_hmac_sha256_update(&mac, context[i].data, context[i].len);
            }
            _absorb_head(&mac, TORPOR_CBOR_UINT, len);
            torpor_hmac_sha256_update(&mac, &(uint8_t){ (uint8_t)(done / HASH_SIZE + 1) }, 1);
            torpor_hmac_sha256_final(&mac, block);
        }
        out[done] ^= block[done % HASH_SIZE];
    }
    torpor_wipe(block, sizeof(block));
}

void torpor_edhoc_mask_by_hash(uint8_t *out, size_t len, const session_t *session, unsigned label)
{
    torpor_edhoc_mask(out, len, session->prk, label, &(torpor_bytes_t){ session->hash, HASH_SIZE },
                      1);
}

int torpor_edhoc_extract(session_t *session, const uint8_t *salt, torpor_curve_t curve,
                         const uint8_t *secret, const uint8_t *x)
{
    uint8_t point[TORPOR_PUBLIC_SIZE_MAX];
    uint8_t shared[TORPOR_SECRET_SIZE] = { 0 };

    memcpy(point, x, X_SIZE);
    if (TORPOR_HAS_P256 && curve == TORPOR_CURVE_P256) {
        torpor_p256_complete(point);
    }
    int result = torpor_ecdh(curve, shared, secret, point);
    torpor_hmac_sha256(session->prk, salt, HASH_SIZE, shared, sizeof(shared));
    torpor_wipe(shared, sizeof(shared));
    return result < 0 ? -EBADMSG : 0;
}

void torpor_edhoc_transcribe(session_t *session, const uint8_t *first, torpor_bytes_t second,
                             torpor_bytes_t third)
{
    static const uint8_t head[] = { HASH_HEAD };
    torpor_sha256_t hash;

    torpor_sha256_init(&hash);
    torpor_sha256_update(&hash, head, sizeof(head));
    torpor_sha256_update(&hash, first, HASH_SIZE);
    torpor_sha256_update(&hash, second.data, second.len);
    torpor_sha256_update(&hash, third.data, third.len);
    torpor_sha256_final(&hash, session->hash);
}

bool torpor_edhoc_crypt(const session_t *session, unsigned label, bool sealing, uint8_t *text,
                        size_t len)
{
    static const uint8_t start[] = { 0x83, 0x68, 'E', 'n', 'c',  'r',
                                     'y',  'p',  't', '0', 0x40, HASH_HEAD };
    struct {
        torpor_aes_t aes;
        uint8_t key[TORPOR_OSCORE_KEY_SIZE];
        uint8_t nonce[TORPOR_OSCORE_NONCE_SIZE];
    } secrets = { 0 };
    uint8_t aad[sizeof(start) + HASH_SIZE];
    const torpor_ccm_t ccm = { secrets.nonce, sizeof(secrets.nonce), aad, sizeof(aad),
                               TORPOR_OSCORE_TAG_SIZE };

    memcpy(aad, start, sizeof(start));
    memcpy(aad + sizeof(start), session->hash, HASH_SIZE);
    torpor_edhoc_mask_by_hash(secrets.key, sizeof(secrets.key), session, label);
    torpor_edhoc_mask_by_hash(secrets.nonce, sizeof(secrets.nonce), session, label + 1);
    torpor_aes_init(&secrets.aes, secrets.key);
    int result = sealing ? torpor_ccm_seal(&secrets.aes, &ccm, text, text, len, text + len) :
                           torpor_ccm_open(&secrets.aes, &ccm, text, text, len, text + len);
    torpor_wipe(&secrets, sizeof(secrets));
    return result == 0;
}

int torpor_edhoc_export(const session_t *session, const torpor_oscore_peer_t *peer,
                        torpor_oscore_record_t *record)
{
    struct {
        uint8_t out[HASH_SIZE];
        uint8_t exporter[HASH_SIZE];
        uint8_t secret[TORPOR_OSCORE_KEY_SIZE];
        uint8_t salt[MASTER_SALT_SIZE];
    } keys = { 0 };
    const torpor_oscore_master_t master = { .secret = { keys.secret, sizeof(keys.secret) },
                                            .salt = { keys.salt, sizeof(keys.salt) },
                                            .sender = { session->other.bytes, session->other.len },
                                            .recipient = { session->own.bytes, session->own.len } };

    torpor_edhoc_mask_by_hash(keys.out, HASH_SIZE, session, LABEL_PRK_OUT);
    torpor_edhoc_mask(keys.exporter, HASH_SIZE, keys.out, LABEL_PRK_EXPORTER, NULL, 0);
    torpor_edhoc_mask(keys.secret, sizeof(keys.secret), keys.exporter, LABEL_MASTER_SECRET, NULL,
                      0);
    torpor_edhoc_mask(keys.salt, sizeof(keys.salt), keys.exporter, LABEL_MASTER_SALT, NULL, 0);
    int result = torpor_oscore_derive(record, peer, &master);
    torpor_wipe(&keys, sizeof(keys));
    return result;
}

/*
 * SPDX-License-Identifier: MIT
 */

/* Topics' keys: how they are derived, recognised and granted. */

#include <errno.h>
#include <string.h>

#include "private.h"
#include "torpor/crypto.h"

#define LABEL_SIZE  13 /* of both "torpor topic " and "torpor check " */
#define EPOCH_SIZE  2
#define CHECK_SIZE  (TORPOR_KEY_ID_SIZE - EPOCH_SIZE)
#define GRANT_ITEMS 5
#define TAG_SIZE    8
#define NONCE_SIZE  13

void torpor_fingerprint(uint8_t *out, size_t size, const void *data, size_t len)
{
    uint8_t hash[TORPOR_SHA256_SIZE];

    torpor_sha256(hash, data, len);
    memcpy(out, hash, size);
}

static void _derive(uint8_t out[TORPOR_TOPIC_KEY_SIZE], torpor_bytes_t secret, torpor_bytes_t salt,
                    const char *label, torpor_bytes_t topic)
{
    uint8_t info[LABEL_SIZE + TORPOR_NAME_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(info, sizeof(info));

    torpor_cbor_put_raw(&writer, label, LABEL_SIZE);
    torpor_cbor_put_raw(&writer, topic.data, topic.len);
    torpor_hkdf_sha256(out, TORPOR_TOPIC_KEY_SIZE, salt.data, salt.len, secret.data, secret.len,
                       info, writer.len);
}

static void _check(uint8_t check[CHECK_SIZE], const uint8_t *secret, const uint8_t *identity,
                   torpor_bytes_t topic)
{
    _derive(check, (torpor_bytes_t){ secret, TORPOR_TOPIC_KEY_SIZE },
            (torpor_bytes_t){ identity, TORPOR_IDENTITY_SIZE }, "torpor check ", topic);
}

void torpor_topic_key_derive(torpor_topic_key_t *key, const uint8_t link[TORPOR_SECRET_SIZE],
                             uint16_t epoch, const uint8_t identity[TORPOR_IDENTITY_SIZE],
                             torpor_bytes_t topic)
{
    _derive(key->secret, (torpor_bytes_t){ link, TORPOR_SECRET_SIZE }, torpor_text(""),
            "torpor topic ", topic);
    torpor_be_put(key->id, EPOCH_SIZE, epoch);
    _check(key->id + EPOCH_SIZE, key->secret, identity, topic);
}

bool torpor_topic_key_opens(const uint8_t secret[TORPOR_TOPIC_KEY_SIZE],
                            const torpor_private_t *reading)
{
    uint8_t check[CHECK_SIZE];

    _check(check, secret, reading->identity, reading->form.topic);
    return torpor_equal(check, reading->key_id + EPOCH_SIZE, sizeof(check));
}

static const uint8_t *_get_sized(torpor_cbor_reader_t *reader, size_t size)
{
    torpor_bytes_t bytes = torpor_cbor_get_bytes(reader);

    reader->failed |= bytes.len != size;
    return bytes.data;
}

int torpor_grant_parse(torpor_grant_t *grant, const torpor_cose_t *cose)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(cose->payload.data, cose->payload.len);
    bool good = cose->header.type == TORPOR_TYPE_GRANT &&
                torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY) == GRANT_ITEMS;

    grant->identity = _get_sized(&reader, TORPOR_IDENTITY_SIZE);
    grant->reader = _get_sized(&reader, TORPOR_FINGERPRINT_SIZE);
    grant->part = (uint8_t)torpor_cbor_get_uint(&reader, TORPOR_GRANTS_MAX - 1);
    grant->ephemeral = _get_sized(&reader, TORPOR_COORDINATE_SIZE);
    grant->wrapped = torpor_cbor_get_bytes(&reader);

    size_t len = grant->wrapped.len;
    good &= len == 0 || (len % TORPOR_TOPIC_KEY_SIZE == TAG_SIZE &&
                         len / TORPOR_TOPIC_KEY_SIZE <= TORPOR_GRANT_KEYS_MAX);
    return good && torpor_cbor_done(&reader) ? 0 : -EBADMSG;
}

static int _unwrap(uint8_t *keys, size_t len, const torpor_grant_t *grant,
                   const uint8_t *reader_secret)
{
    static const char info[] = "torpor grant 1";
    static const uint8_t nonce[NONCE_SIZE];
    const torpor_ccm_t ccm = { .nonce = nonce, .nonce_len = sizeof(nonce), .tag_len = TAG_SIZE };
    uint8_t salt[TORPOR_IDENTITY_SIZE + TORPOR_FINGERPRINT_SIZE + TORPOR_COORDINATE_SIZE];
    torpor_cbor_writer_t writer = torpor_cbor_writer(salt, sizeof(salt));
    uint8_t secret[TORPOR_SECRET_SIZE];
    torpor_aes_t aes;

    int result = torpor_ecdh(TORPOR_CURVE_25519, secret, reader_secret, grant->ephemeral);
    if (result < 0) {
        return result;
    }
    torpor_cbor_put_raw(&writer, grant->identity, TORPOR_IDENTITY_SIZE);
    torpor_cbor_put_raw(&writer, grant->reader, TORPOR_FINGERPRINT_SIZE);
    torpor_cbor_put_raw(&writer, grant->ephemeral, TORPOR_COORDINATE_SIZE);
    torpor_hkdf_sha256(secret, TORPOR_AES_KEY_SIZE, salt, sizeof(salt), secret, sizeof(secret),
                       info, sizeof(info) - 1);
    torpor_aes_init(&aes, secret);
    result = torpor_ccm_open(&aes, &ccm, keys, grant->wrapped.data, len, grant->wrapped.data + len);
    torpor_wipe(secret, sizeof(secret));
    torpor_wipe(&aes, sizeof(aes));
    return result;
}

int torpor_grant_find(uint8_t secret[TORPOR_TOPIC_KEY_SIZE], const torpor_grant_t *grant,
                      const uint8_t reader_secret[TORPOR_SECRET_SIZE],
                      const torpor_private_t *reading)
{
    uint8_t keys[TORPOR_GRANT_KEYS_MAX * TORPOR_TOPIC_KEY_SIZE];
    size_t len = grant->wrapped.len - grant->wrapped.len % TORPOR_TOPIC_KEY_SIZE;
    int result = -ENOENT;

    if (len == 0 || len > sizeof(keys) || _unwrap(keys, len, grant, reader_secret) < 0) {
        return -ENOENT;
    }
    for (size_t at = 0; at < len && result < 0; at += TORPOR_TOPIC_KEY_SIZE) {
        if (torpor_topic_key_opens(keys + at, reading)) {
            memcpy(secret, keys + at, TORPOR_TOPIC_KEY_SIZE);
            result = 0;
        }
    }
    torpor_wipe(keys, sizeof(keys));
    return result;
}

/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "torpor/crypto/backend.h"
#include "torpor/sign.h"

#define SAVED_VERSION 1
#define CHECKSUM_SIZE 8

/* Where the fields of a saved key start */
enum {
    AT_VERSION,
    AT_CURVE,
    AT_SECRET,
    AT_PUBLIC = AT_SECRET + TORPOR_SECRET_SIZE,
    AT_CHECKSUM = AT_PUBLIC + TORPOR_PUBLIC_SIZE_MAX,
};

_Static_assert(AT_CHECKSUM + CHECKSUM_SIZE == TORPOR_KEY_SAVED_SIZE, "the fields fill the record");

static int sign_es256(const torpor_key_t *key, uint8_t *signature, const void *message, size_t len)
{
    uint8_t digest[TORPOR_SHA256_SIZE];
    torpor_sha256(digest, message, len);
    return torpor_p256_sign(signature, key->held.secret, digest) ? 0 : -EIO;
}

#ifdef MODULE_TORPOR_SIGN_ED25519_FAST

static int sign_ed25519(const torpor_key_t *key, uint8_t *signature, const void *message,
                        size_t len)
{
    torpor_ed25519_fast_sign(signature, &key->expanded, key->public_key.bytes, message, len);
    return 0;
}

static void prepare_ed25519(torpor_key_t *key)
{
    torpor_ed25519_fast_expand(&key->expanded, key->held.secret);
}

static void derive_ed25519(torpor_key_t *key)
{
    prepare_ed25519(key);
    torpor_ed25519_fast_public(key->public_key.bytes, &key->expanded);
}

#else

static int sign_ed25519(const torpor_key_t *key, uint8_t *signature, const void *message,
                        size_t len)
{
    torpor_ed25519_sign(signature, key->held.secret, key->public_key.bytes, message, len);
    return 0;
}

static void prepare_ed25519(torpor_key_t *key)
{
    (void)key;
}

static void derive_ed25519(torpor_key_t *key)
{
    torpor_ed25519_public(key->public_key.bytes, key->held.secret);
}

#endif

/* The signer of keys that are held here, or NULL if the algorithm is not built in */
static torpor_signer_t own_signer(torpor_curve_t curve)
{
    if (TORPOR_HAS_ED25519 && curve == TORPOR_CURVE_25519) {
        return sign_ed25519;
    }
    return TORPOR_HAS_ES256 && curve == TORPOR_CURVE_P256 ? sign_es256 : NULL;
}

/* Completes a handle that holds nothing but its secret. */
static int derive_public(torpor_key_t *key, torpor_curve_t curve)
{
    int result = -ENOTSUP;
    if (TORPOR_HAS_ED25519 && curve == TORPOR_CURVE_25519) {
        derive_ed25519(key);
        result = 0;
    }
    else if (TORPOR_HAS_ES256 && curve == TORPOR_CURVE_P256) {
        result = torpor_ecdh_public(curve, key->public_key.bytes, key->held.secret);
    }
    key->public_key.curve = curve;
    key->signer = own_signer(curve);
    if (result < 0) {
        torpor_key_wipe(key);
    }
    return result;
}

int torpor_key_generate(torpor_key_t *key, torpor_curve_t curve, torpor_rng_t *rng)
{
    torpor_key_wipe(key);
    int result = torpor_secret_generate(curve, key->held.secret, rng);
    return result < 0 ? result : derive_public(key, curve);
}

int torpor_key_import(torpor_key_t *key, torpor_curve_t curve,
                      const uint8_t secret[TORPOR_SECRET_SIZE])
{
    torpor_key_wipe(key);
    memcpy(key->held.secret, secret, TORPOR_SECRET_SIZE);
    return derive_public(key, curve);
}

void torpor_key_attach(torpor_key_t *key, const torpor_public_key_t *public_key,
                       torpor_signer_t signer, uint32_t id)
{
    key->public_key = *public_key;
    key->signer = signer;
    torpor_wipe(&key->held, sizeof(*key) - offsetof(torpor_key_t, held));
    key->held.id = id;
}

int torpor_key_export(const torpor_key_t *key, uint8_t secret[TORPOR_SECRET_SIZE])
{
    if (!key->signer || key->signer != own_signer(key->public_key.curve)) {
        return -EPERM;
    }
    memcpy(secret, key->held.secret, TORPOR_SECRET_SIZE);
    return 0;
}

int torpor_key_save(const torpor_key_t *key, uint8_t saved[TORPOR_KEY_SAVED_SIZE])
{
    int result = torpor_key_export(key, saved + AT_SECRET);
    if (result < 0) {
        return result;
    }
    uint8_t checksum[TORPOR_SHA256_SIZE];
    saved[AT_VERSION] = SAVED_VERSION;
    saved[AT_CURVE] = key->public_key.curve;
    memcpy(saved + AT_PUBLIC, key->public_key.bytes, TORPOR_PUBLIC_SIZE_MAX);
    torpor_sha256(checksum, saved, AT_CHECKSUM);
    memcpy(saved + AT_CHECKSUM, checksum, CHECKSUM_SIZE);
    return 0;
}

int torpor_key_load(torpor_key_t *key, const uint8_t saved[TORPOR_KEY_SAVED_SIZE])
{
    uint8_t checksum[TORPOR_SHA256_SIZE];
    torpor_key_wipe(key);
    torpor_sha256(checksum, saved, AT_CHECKSUM);
    if (saved[AT_VERSION] != SAVED_VERSION ||
        !torpor_equal(checksum, saved + AT_CHECKSUM, CHECKSUM_SIZE)) {
        return -EINVAL;
    }
    key->signer = own_signer(saved[AT_CURVE]);
    if (!key->signer) {
        return -ENOTSUP;
    }
    key->public_key.curve = saved[AT_CURVE];
    memcpy(key->public_key.bytes, saved + AT_PUBLIC, TORPOR_PUBLIC_SIZE_MAX);
    memcpy(key->held.secret, saved + AT_SECRET, TORPOR_SECRET_SIZE);
    if (key->public_key.curve == TORPOR_CURVE_25519) {
        prepare_ed25519(key);
    }
    return 0;
}

void torpor_key_wipe(torpor_key_t *key)
{
    torpor_wipe(key, sizeof(*key));
}

int torpor_sign(const torpor_key_t *key, uint8_t signature[TORPOR_SIGNATURE_SIZE],
                const void *message, size_t len)
{
    return key->signer ? key->signer(key, signature, message, len) : -EINVAL;
}

/*
 * SPDX-License-Identifier: MIT
 */

/* Hashes and AES on Mbed TLS. Its software versions of these calls cannot fail. */

#include <assert.h>
#include <string.h>

#include <mbedtls/aes.h>
#include <mbedtls/sha1.h>
#include <mbedtls/sha256.h>
#include <mbedtls/version.h>

#include "torpor/crypto.h"
#include "torpor/crypto/aes.h"

/* Version 3 gave the names of the deprecated hash calls to their successors. */
#if MBEDTLS_VERSION_MAJOR < 3
#  define CURRENT(call) call##_ret
#else
#  define CURRENT(call) call
#endif

#define AES_KEY_BITS (8 * TORPOR_AES_KEY_SIZE)

static_assert(sizeof(mbedtls_sha256_context) <= sizeof(torpor_sha256_t), "context too small");
static_assert(sizeof(mbedtls_sha1_context) <= sizeof(torpor_sha1_t), "context too small");
static_assert(_Alignof(mbedtls_sha256_context) <= _Alignof(torpor_sha256_t), "context misaligned");
static_assert(_Alignof(mbedtls_sha1_context) <= _Alignof(torpor_sha1_t), "context misaligned");

void torpor_sha256_init(torpor_sha256_t *hash)
{
    mbedtls_sha256_init((void *)hash);
    CURRENT(mbedtls_sha256_starts)((void *)hash, false);
}

void torpor_sha256_update(torpor_sha256_t *hash, const void *data, size_t len)
{
    CURRENT(mbedtls_sha256_update)((void *)hash, data, len);
}

void torpor_sha256_final(torpor_sha256_t *hash, uint8_t out[TORPOR_SHA256_SIZE])
{
    CURRENT(mbedtls_sha256_finish)((void *)hash, out);
    mbedtls_sha256_free((void *)hash);
}

void torpor_sha1_init(torpor_sha1_t *hash)
{
    mbedtls_sha1_init((void *)hash);
    CURRENT(mbedtls_sha1_starts)((void *)hash);
}

void torpor_sha1_update(torpor_sha1_t *hash, const void *data, size_t len)
{
    CURRENT(mbedtls_sha1_update)((void *)hash, data, len);
}

void torpor_sha1_final(torpor_sha1_t *hash, uint8_t out[TORPOR_SHA1_SIZE])
{
    CURRENT(mbedtls_sha1_finish)((void *)hash, out);
    mbedtls_sha1_free((void *)hash);
}

/* Mbed TLS 2's AES context points into itself and so cannot be copied. Only the key is kept, and
 * expanded for each block, which is cheap on a host. */
void torpor_aes_init(torpor_aes_t *aes, const uint8_t key[TORPOR_AES_KEY_SIZE])
{
    *aes = (torpor_aes_t){ 0 };
    memcpy(aes->schedule, key, TORPOR_AES_KEY_SIZE);
}

static void crypt_block(const torpor_aes_t *aes, int direction, uint8_t *out, const uint8_t *in)
{
    const uint8_t *key = (const uint8_t *)aes->schedule;
    mbedtls_aes_context context;
    mbedtls_aes_init(&context);
    if (direction == MBEDTLS_AES_ENCRYPT) {
        mbedtls_aes_setkey_enc(&context, key, AES_KEY_BITS);
    }
    else {
        mbedtls_aes_setkey_dec(&context, key, AES_KEY_BITS);
    }
    mbedtls_aes_crypt_ecb(&context, direction, in, out);
    mbedtls_aes_free(&context);
}

void torpor_aes_encrypt(const torpor_aes_t *aes, uint8_t out[TORPOR_AES_BLOCK_SIZE],
                        const uint8_t in[TORPOR_AES_BLOCK_SIZE])
{
    crypt_block(aes, MBEDTLS_AES_ENCRYPT, out, in);
}

void torpor_aes_decrypt(const torpor_aes_t *aes, uint8_t out[TORPOR_AES_BLOCK_SIZE],
                        const uint8_t in[TORPOR_AES_BLOCK_SIZE])
{
    crypt_block(aes, MBEDTLS_AES_DECRYPT, out, in);
}

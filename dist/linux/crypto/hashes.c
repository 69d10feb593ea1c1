/*
 * SPDX-License-Identifier: MIT
 */

/* Hashes on Mbed TLS. Its software versions of these calls cannot fail. */

#include <assert.h>

#include <mbedtls/sha1.h>
#include <mbedtls/sha256.h>
#include <mbedtls/version.h>

#include "torpor/crypto.h"

/* Version 3 gave the names of the deprecated hash calls to their successors. */
#if MBEDTLS_VERSION_MAJOR < 3
#  define CURRENT(call) call##_ret
#else
#  define CURRENT(call) call
#endif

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

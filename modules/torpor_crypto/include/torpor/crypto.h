/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_crypto Cryptographic primitives
 * @ingroup     torpor
 * @brief       Hashes, MACs, AES, key agreement and the random generator
 *
 * Each platform supplies the primitives at link time, so a firmware holds only those it calls.
 * Contexts may be copied: a keyed HMAC context can serve many messages that way. Every `_final`
 * call wipes its context. Input pointers may be NULL when their length is zero.
 *
 * The members of contexts are private. Any thread or interrupt may call, with a context of its own.
 * @{
 *
 * @file
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_SHA256_SIZE 32 /**< bytes in a SHA-256 digest */
#define TORPOR_SHA1_SIZE   20 /**< bytes in a SHA-1 digest */

/** A SHA-256 computation */
typedef union {
    uint8_t opaque[108]; /**< the back end's context */
    uint32_t align;      /**< its alignment */
} torpor_sha256_t;

/** A SHA-1 computation */
typedef union {
    uint8_t opaque[176]; /**< the back end's context */
    uint32_t align;      /**< its alignment */
} torpor_sha1_t;

/** An HMAC-SHA-256 computation */
typedef struct {
    torpor_sha256_t inner; /**< hashes the message */
    torpor_sha256_t outer; /**< hashes the inner digest */
} torpor_hmac_sha256_t;

/** An HMAC-SHA-1 computation */
typedef struct {
    torpor_sha1_t inner; /**< hashes the message */
    torpor_sha1_t outer; /**< hashes the inner digest */
} torpor_hmac_sha1_t;

/** Zero a secret in a way that the compiler keeps */
void torpor_wipe(void *secret, size_t len);

/** Compare in a time that depends on @p len alone */
bool torpor_equal(const void *a, const void *b, size_t len);

/** SHA-256 of @p data */
void torpor_sha256(uint8_t out[TORPOR_SHA256_SIZE], const void *data, size_t len);
/** Start a SHA-256 */
void torpor_sha256_init(torpor_sha256_t *hash);
/** Add @p data */
void torpor_sha256_update(torpor_sha256_t *hash, const void *data, size_t len);
/** Write the digest */
void torpor_sha256_final(torpor_sha256_t *hash, uint8_t out[TORPOR_SHA256_SIZE]);

/** SHA-1 of @p data, for protocols that prescribe it; it is not collision resistant */
void torpor_sha1(uint8_t out[TORPOR_SHA1_SIZE], const void *data, size_t len);
/** Start a SHA-1 */
void torpor_sha1_init(torpor_sha1_t *hash);
/** Add @p data */
void torpor_sha1_update(torpor_sha1_t *hash, const void *data, size_t len);
/** Write the digest */
void torpor_sha1_final(torpor_sha1_t *hash, uint8_t out[TORPOR_SHA1_SIZE]);

/** HMAC-SHA-256 of @p data; @p out may overlap the inputs */
void torpor_hmac_sha256(uint8_t out[TORPOR_SHA256_SIZE], const void *key, size_t key_len,
                        const void *data, size_t len);
/** Start an HMAC-SHA-256 */
void torpor_hmac_sha256_init(torpor_hmac_sha256_t *mac, const void *key, size_t key_len);
/** Add @p data */
void torpor_hmac_sha256_update(torpor_hmac_sha256_t *mac, const void *data, size_t len);
/** Write the MAC */
void torpor_hmac_sha256_final(torpor_hmac_sha256_t *mac, uint8_t out[TORPOR_SHA256_SIZE]);

/** HMAC-SHA-1 of @p data; @p out may overlap the inputs */
void torpor_hmac_sha1(uint8_t out[TORPOR_SHA1_SIZE], const void *key, size_t key_len,
                      const void *data, size_t len);
/** Start an HMAC-SHA-1 */
void torpor_hmac_sha1_init(torpor_hmac_sha1_t *mac, const void *key, size_t key_len);
/** Add @p data */
void torpor_hmac_sha1_update(torpor_hmac_sha1_t *mac, const void *data, size_t len);
/** Write the MAC */
void torpor_hmac_sha1_final(torpor_hmac_sha1_t *mac, uint8_t out[TORPOR_SHA1_SIZE]);

/**
 * @brief   HKDF-SHA-256 (RFC 5869)
 *
 * @p out may overlap @p salt and @p secret, but not @p info.
 *
 * @pre     @p out_len is at most 8,160
 */
void torpor_hkdf_sha256(void *out, size_t out_len, const void *salt, size_t salt_len,
                        const void *secret, size_t secret_len, const void *info, size_t info_len);

#ifdef __cplusplus
}
#endif

/** @} */

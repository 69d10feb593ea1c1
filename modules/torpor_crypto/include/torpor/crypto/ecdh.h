/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_crypto
 * @{
 *
 * @file
 * @brief       Key agreement with X25519 and P-256
 *
 * Linux has both curves. On RIOT, select `torpor_crypto_25519`, `torpor_crypto_p256` or both; each
 * signature algorithm selects its own. Any thread may call, but no interrupt.
 */

#include "torpor/base.h"
#include "torpor/crypto/rng.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_HAS_25519                                                                           \
    TORPOR_HAS(MODULE_TORPOR_CRYPTO_25519)                    /**< whether Curve25519 is built in */
#define TORPOR_HAS_P256 TORPOR_HAS(MODULE_TORPOR_CRYPTO_P256) /**< whether P-256 is built in */

#define TORPOR_SECRET_SIZE     32 /**< bytes in a private key or a shared secret */
#define TORPOR_COORDINATE_SIZE 32 /**< bytes in one coordinate of a point */
#define TORPOR_PUBLIC_SIZE_MAX 64 /**< bytes in the longest public key */

/** Curves. The numbers are stored, and so are fixed. */
typedef enum {
    TORPOR_CURVE_25519 = 0, /**< X25519, or Ed25519 when signing */
    TORPOR_CURVE_P256 = 1,  /**< NIST P-256; a public key is x then y, big-endian */
} torpor_curve_t;

/** Bytes in a public key */
static inline size_t torpor_curve_public_size(torpor_curve_t curve)
{
    return curve == TORPOR_CURVE_P256 ? 2 * TORPOR_COORDINATE_SIZE : TORPOR_COORDINATE_SIZE;
}

/**
 * @brief   Make a key pair
 *
 * @retval  0           done
 * @retval  -ENOTSUP    the curve is not built in
 * @retval  <0          as @ref torpor_rng_read
 */
int torpor_ecdh_generate(torpor_curve_t curve, uint8_t secret[TORPOR_SECRET_SIZE],
                         uint8_t *public_key, torpor_rng_t *rng);

/**
 * @brief   Compute the public key of @p secret
 *
 * @retval  0           done
 * @retval  -EINVAL     a P-256 secret is not within 2 to n - 3
 * @retval  -ENOTSUP    the curve is not built in
 */
int torpor_ecdh_public(torpor_curve_t curve, uint8_t *public_key,
                       const uint8_t secret[TORPOR_SECRET_SIZE]);

/**
 * @brief   Compute the shared secret. Pass it through @ref torpor_hkdf_sha256 before use.
 *
 * @retval  0           done
 * @retval  -EINVAL     the peer's key is off the curve or of small order, or @p secret is out of
 *                      range; @p shared is zeroed
 * @retval  -ENOTSUP    the curve is not built in
 */
int torpor_ecdh(torpor_curve_t curve, uint8_t shared[TORPOR_SECRET_SIZE],
                const uint8_t secret[TORPOR_SECRET_SIZE], const uint8_t *peer_public);

#ifdef __cplusplus
}
#endif

/** @} */

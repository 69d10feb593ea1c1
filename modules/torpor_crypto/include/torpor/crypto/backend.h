/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_crypto
 * @{
 *
 * @file
 * @brief       The curve operations that each platform supplies
 *
 * Applications call torpor/crypto/ecdh.h and torpor/sign.h instead. Those refuse the inputs on
 * which libraries disagree before a back end sees them. Any thread may call, but no interrupt.
 */

#include "torpor/crypto/ecdh.h"

#ifdef __cplusplus
extern "C" {
#endif

/** X25519 of RFC 7748; a point of small order gives zero */
void torpor_x25519(uint8_t out[32], const uint8_t secret[32], const uint8_t point[32]);

/** The Ed25519 public key of @p seed */
void torpor_ed25519_public(uint8_t public_key[32], const uint8_t seed[32]);
/** Sign as RFC 8032 does; @p public_key must be that of @p seed */
void torpor_ed25519_sign(uint8_t signature[64], const uint8_t seed[32],
                         const uint8_t public_key[32], const void *message, size_t len);
/** Whether @p point decodes to a point of the curve */
bool torpor_ed25519_on_curve(const uint8_t point[32]);
/** Whether @p signature is good */
bool torpor_ed25519_verify(const uint8_t signature[64], const uint8_t public_key[32],
                           const void *message, size_t len);

/** Compute the public key of a valid @p secret; false on failure */
bool torpor_p256_public(uint8_t public_key[64], const uint8_t secret[32]);
/** Whether both coordinates are below p and satisfy the curve's equation */
bool torpor_p256_on_curve(const uint8_t point[64]);
/** Give @p point, whose x is set, one of its two y. For a wrong x it ends up off the curve. */
void torpor_p256_complete(uint8_t point[64]);
/** The x of a valid @p secret times a valid @p point; false on failure */
bool torpor_p256_shared(uint8_t shared[32], const uint8_t secret[32], const uint8_t point[64]);
/** Sign with the nonce of RFC 6979; false on failure */
bool torpor_p256_sign(uint8_t signature[64], const uint8_t secret[32], const uint8_t digest[32]);
/** Whether @p signature is good */
bool torpor_p256_verify(const uint8_t signature[64], const uint8_t public_key[64],
                        const uint8_t digest[32]);

/**
 * @name    Supplied by the core, to back ends and to torpor_sign
 * @{
 */
/** Whether @p secret is within 2 to n - 3; micro-ecc's ladder fails on 1, n - 2 and n - 1 */
bool torpor_p256_secret_valid(const uint8_t secret[32]);
/** Whether @p point is on the curve and its x is not zero, on which micro-ecc's ladder fails */
bool torpor_p256_point_valid(const uint8_t point[64]);
/** The nonce of RFC 6979, section 3.2 */
void torpor_p256_nonce(uint8_t nonce[32], const uint8_t secret[32], const uint8_t digest[32]);
/** Draw a private key for @p curve; errors as @ref torpor_rng_read */
int torpor_secret_generate(torpor_curve_t curve, uint8_t secret[32], torpor_rng_t *rng);
/** @} */

#ifdef __cplusplus
}
#endif

/** @} */

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sign_ed25519_fast Fast Ed25519 signing
 * @ingroup     torpor_sign
 * @brief       A back end for making Ed25519 keys and signatures, with assembly for Cortex-M
 *
 * Select the module and use @ref torpor_sign as before. Only `torpor_sign` calls the functions
 * here, since it keeps the two halves of a key together: a signature under the wrong public key
 * gives the secret away.
 * Any thread may call. The members of a key are private.
 * @{
 *
 * @file
 */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Combs in the table: 1, 2 or 4. Each takes 1,536 bytes of flash, and more are faster. */
#ifndef CONFIG_TORPOR_SIGN_FAST_COMBS
#  define CONFIG_TORPOR_SIGN_FAST_COMBS 4
#endif

/** What RFC 8032 derives from a seed. It is as secret as the seed. */
typedef struct {
    uint8_t scalar[32]; /**< multiplies the base point */
    uint8_t prefix[32]; /**< is hashed with a message to give its nonce */
} torpor_ed25519_expanded_t;

/** Derive @p key from @p seed */
void torpor_ed25519_fast_expand(torpor_ed25519_expanded_t *key, const uint8_t seed[32]);

/** Compute the public half of @p key */
void torpor_ed25519_fast_public(uint8_t public_key[32], const torpor_ed25519_expanded_t *key);

/** Sign @p message, which @p signature may overlap */
void torpor_ed25519_fast_sign(uint8_t signature[64], const torpor_ed25519_expanded_t *key,
                              const uint8_t public_key[32], const void *message, size_t len);

#ifdef __cplusplus
}
#endif

/** @} */

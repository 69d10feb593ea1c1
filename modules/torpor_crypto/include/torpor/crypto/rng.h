/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_crypto
 * @{
 *
 * @file
 * @brief       The random generator: HMAC_DRBG with SHA-256 (NIST SP 800-90A)
 *
 * Any thread may read the system's generator, but no interrupt. A generator of your own has no lock.
 * Of a generator's members only `read` is public; the others are secret.
 */

#include "torpor/crypto.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A generator. One that is all zero is unseeded. Only `read` is public, for a source of your own. */
typedef struct torpor_rng {
    int (*read)(struct torpor_rng *rng, void *out, size_t len); /**< NULL while unseeded */
    uint8_t key[TORPOR_SHA256_SIZE];                            /**< the DRBG's K */
    uint8_t value[TORPOR_SHA256_SIZE];                          /**< the DRBG's V */
} torpor_rng_t;

/**
 * @brief   The platform's one generator, which any thread may read
 *
 * It is never NULL, but reading fails on a board without a source of entropy.
 */
torpor_rng_t *torpor_rng_system(void);

/**
 * On RIOT, seeds that generator where no hardware can; returns 0 or a negative errno. The default
 * fails, and `torpor_crypto_seed` replaces it at link time.
 */
int torpor_rng_fallback(torpor_rng_t *rng);

/** Start a generator of your own. The same seed gives the same bytes. */
void torpor_rng_init(torpor_rng_t *rng, const void *seed, size_t len);

/**
 * @brief   Fill @p out with random bytes
 *
 * @retval  0           done
 * @retval  -ENODEV     the generator has no seed
 * @retval  <0          the store's error, if the boot counter could not be advanced
 */
int torpor_rng_read(torpor_rng_t *rng, void *out, size_t len);

#ifdef __cplusplus
}
#endif

/** @} */

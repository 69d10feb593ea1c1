/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_crypto_seed Provisioned seed
 * @ingroup     torpor_crypto
 * @brief       Randomness for boards without a hardware source
 *
 * With this module, @ref torpor_rng_system falls back to a secret and a boot counter in
 * @ref torpor_store_system. Each call here reads and then writes that one record, so no two may
 * run at once on a store; the generator's first read counts as one.
 *
 * Any thread may call, but no interrupt handler.
 * @{
 *
 * @file
 */

#include "torpor/crypto/rng.h"
#include "torpor/store.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_SEED_SIZE 32 /**< bytes to provision */

/**
 * @brief   Put a random secret into the store
 *
 * It is mixed with any that is there, so a weak or repeated one takes nothing away. Never give the
 * same secret to two devices, or again to one whose store was erased.
 *
 * @retval  0           done
 * @retval  -EINVAL     all its bytes are equal, as blank memory's are
 * @retval  -EILSEQ     the stored record has an unknown format
 * @retval  <0          the store's error
 */
int torpor_seed_provision(torpor_store_t *store, const uint8_t secret[TORPOR_SEED_SIZE]);

/**
 * @brief   Replace the secret by its hash and purge the store
 *
 * What the generator gave before cannot then be derived from the device. Call it again if power
 * failed in it.
 *
 * @retval  0           done, or there is no secret
 * @retval  -EILSEQ     the stored record has an unknown format
 * @retval  <0          the store's error
 */
int torpor_seed_ratchet(torpor_store_t *store);

/**
 * @brief   Advance the boot counter and, once it is in flash, seed @p rng
 *
 * @retval  0           done
 * @retval  -ENODEV     no secret was provisioned
 * @retval  -EILSEQ     the stored record has an unknown format
 * @retval  <0          the store's error
 */
int torpor_seed_start(torpor_store_t *store, torpor_rng_t *rng);

#ifdef __cplusplus
}
#endif

/** @} */

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_ipsec
 * @{
 *
 * @file
 * @brief       AES-XCBC-MAC (RFC 3566)
 *
 * A MAC's members are private. One thread at a time may use it.
 */

#include "torpor/crypto/aes.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A computation */
typedef struct {
    torpor_aes_t aes;                        /**< K1 */
    uint8_t masks[2][TORPOR_AES_BLOCK_SIZE]; /**< K2 and K3 */
    uint8_t state[TORPOR_AES_BLOCK_SIZE];    /**< the chain, with the open block added */
    uint8_t filled;                          /**< bytes in the open block */
} torpor_xcbc_t;

/** Start a MAC */
void torpor_xcbc_init(torpor_xcbc_t *mac, const uint8_t key[TORPOR_AES_KEY_SIZE]);

/** Add @p data */
void torpor_xcbc_update(torpor_xcbc_t *mac, const uint8_t *data, size_t len);

/** Write the whole MAC and wipe @p mac */
void torpor_xcbc_final(torpor_xcbc_t *mac, uint8_t out[TORPOR_AES_BLOCK_SIZE]);

#ifdef __cplusplus
}
#endif

/** @} */

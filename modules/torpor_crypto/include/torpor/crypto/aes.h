/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_crypto
 * @{
 *
 * @file
 * @brief       AES-128 with a cached key schedule, and CCM (RFC 3610)
 *
 * An output may be the same buffer as its input, but may not overlap it otherwise. Any thread or
 * interrupt may call, and they may share a prepared key. Its members are private.
 */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_AES_KEY_SIZE   16 /**< bytes in a key */
#define TORPOR_AES_BLOCK_SIZE 16 /**< bytes in a block */

/** A key, ready for both directions. It may be copied; end it with @ref torpor_wipe. */
typedef struct {
    uint32_t schedule[44]; /**< the back end's round keys */
} torpor_aes_t;

/** What CCM takes besides the key and the text */
typedef struct {
    const uint8_t *nonce; /**< never used twice with one key */
    size_t nonce_len;     /**< 7 to 13 */
    const void *aad;      /**< data that is authenticated but not encrypted */
    size_t aad_len;       /**< below 65,280 */
    size_t tag_len;       /**< 4, 6, 8, 10, 12, 14 or 16 */
} torpor_ccm_t;

/** Prepare @p key */
void torpor_aes_init(torpor_aes_t *aes, const uint8_t key[TORPOR_AES_KEY_SIZE]);

/** Encrypt one block */
void torpor_aes_encrypt(const torpor_aes_t *aes, uint8_t out[TORPOR_AES_BLOCK_SIZE],
                        const uint8_t in[TORPOR_AES_BLOCK_SIZE]);

/** Decrypt one block */
void torpor_aes_decrypt(const torpor_aes_t *aes, uint8_t out[TORPOR_AES_BLOCK_SIZE],
                        const uint8_t in[TORPOR_AES_BLOCK_SIZE]);

/**
 * @brief   Encrypt @p len bytes and write their tag, which is often at `out + len`
 *
 * @retval  0           done
 * @retval  -EINVAL     a length is outside CCM's limits
 */
int torpor_ccm_seal(const torpor_aes_t *aes, const torpor_ccm_t *ccm, void *out, const void *in,
                    size_t len, uint8_t *tag);

/**
 * @brief   Decrypt @p len bytes and check their tag
 *
 * @retval  0           authentic
 * @retval  -EBADMSG    not authentic; @p out is zeroed
 * @retval  -EINVAL     a length is outside CCM's limits
 */
int torpor_ccm_open(const torpor_aes_t *aes, const torpor_ccm_t *ccm, void *out, const void *in,
                    size_t len, const uint8_t *tag);

#ifdef __cplusplus
}
#endif

/** @} */

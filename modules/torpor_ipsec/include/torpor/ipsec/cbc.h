/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_ipsec
 * @{
 *
 * @file
 * @brief       AES-CBC in place (RFC 3602), for ESP and IKE
 *
 * The block before the text holds the IV, and the length is a multiple of the block size. Nothing
 * here keeps state, so any thread or interrupt may call.
 */

#include "torpor/crypto/aes.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Encrypt the @p len bytes at @p text */
void torpor_cbc_encrypt(const torpor_aes_t *aes, uint8_t *text, size_t len);

/** Decrypt the @p len bytes at @p text */
void torpor_cbc_decrypt(const torpor_aes_t *aes, uint8_t *text, size_t len);

#ifdef __cplusplus
}
#endif

/** @} */

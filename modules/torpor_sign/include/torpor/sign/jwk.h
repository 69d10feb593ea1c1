/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_sign
 * @{
 *
 * @file
 * @brief       Public keys as JWK (RFC 7517, RFC 8037)
 *
 * Any thread may call.
 */

#include "torpor/sign.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_JWK_SIZE 127 /**< room for any JWK and its terminating zero */

/**
 * @brief   Write @p key as a string, in the form that RFC 7638 hashes
 *
 * @return  its length, without the terminating zero
 * @retval  -ENOBUFS    it did not fit
 */
int torpor_jwk_write(char *out, size_t size, const torpor_public_key_t *key);

#ifdef __cplusplus
}
#endif

/** @} */

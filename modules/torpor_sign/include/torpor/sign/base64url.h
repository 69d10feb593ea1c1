/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_sign
 * @{
 *
 * @file
 * @brief       base64url without padding, as JOSE uses it; not for secrets
 *
 * Any thread may call.
 */

#include "torpor/cbor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Characters that @p len bytes take */
#define TORPOR_BASE64URL_LEN(len) ((len) / 3 * 4 + ((len) % 3 * 4 + 2) / 3)

/** Replace all that was written since `writer->len` was @p start by its encoding */
void torpor_base64url_wrap(torpor_cbor_writer_t *writer, size_t start);

/**
 * @brief   Append the bytes that @p text encodes
 *
 * @return  false for padding, a foreign character or spare bits that are not zero, so that bytes
 *          have one encoding only
 */
bool torpor_base64url_decode(torpor_cbor_writer_t *writer, torpor_bytes_t text);

#ifdef __cplusplus
}
#endif

/** @} */

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sign_jws JWS
 * @ingroup     torpor_sign
 * @brief       Signed text (RFC 7515, compact serialisation) with Torpor's protected header
 *
 * It is built in place, as a @ref torpor_sign_cose object is, and has no terminating zero:
 *
 * @code
 * torpor_cbor_writer_t writer = torpor_cbor_writer(buf, sizeof(buf));
 * size_t payload = torpor_jws_begin(&writer, key.public_key.curve, &header);
 * torpor_cbor_put_raw(&writer, "hello", 5);
 * int len = torpor_jws_sign(&writer, payload, &key);
 * @endcode
 *
 * All members are public. Any thread may call.
 * @{
 *
 * @file
 */

#include "torpor/sign/cose.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A parsed JWS. Nothing in it can be trusted before @ref torpor_jws_verify. */
typedef struct {
    torpor_cose_header_t header;              /**< "tpt", "tpc", "tpi", "tpn"; zero where absent */
    torpor_bytes_t payload;                   /**< the payload, decoded */
    torpor_bytes_t signed_text;               /**< the text before the second dot */
    uint8_t signature[TORPOR_SIGNATURE_SIZE]; /**< the signature, decoded */
    torpor_curve_t curve;                     /**< the curve that "alg" implies */
} torpor_jws_t;

/** Start a JWS in an empty @p writer; returns where the payload starts, to be written next */
size_t torpor_jws_begin(torpor_cbor_writer_t *writer, torpor_curve_t curve,
                        const torpor_cose_header_t *header);

/**
 * @brief   Encode the payload, sign, and leave the JWS in @p writer
 *
 * @return  its length
 * @retval  -ENOBUFS    it does not fit
 * @retval  <0          what @ref torpor_sign returned
 */
int torpor_jws_sign(torpor_cbor_writer_t *writer, size_t payload_start, const torpor_key_t *key);

/**
 * @brief   Read a JWS. Keys and key locations in its header are ignored.
 *
 * @param[out] jws      points into @p text and @p scratch
 * @param[in]  text     one JWS and nothing else
 * @param[out] scratch  takes the topic and the payload; three quarters of the text always suffice
 * @param[in]  size     room in @p scratch
 *
 * @retval  0           parsed
 * @retval  -EBADMSG    malformed, or "alg" is missing, or a member that Torpor reads is repeated
 * @retval  -ENOTSUP    "alg" is not EdDSA, Ed25519, ES256 or ESP256, or there is a "crit"
 * @retval  -ENOBUFS    @p scratch is too small
 */
int torpor_jws_parse(torpor_jws_t *jws, torpor_bytes_t text, void *scratch, size_t size);

/**
 * @brief   Check the signature. @p key decides the algorithm; the header must agree.
 *
 * @retval  0           it is good
 * @retval  -EACCES     wrong signature or algorithm
 */
int torpor_jws_verify(const torpor_jws_t *jws, const torpor_public_key_t *key);

#ifdef __cplusplus
}
#endif

/** @} */

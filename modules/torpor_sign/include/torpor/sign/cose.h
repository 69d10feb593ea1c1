/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sign_cose COSE_Sign1
 * @ingroup     torpor_sign
 * @brief       Signed objects (RFC 9052) with Torpor's protected header
 *
 * An object is built in place, in one buffer:
 *
 * @code
 * torpor_cbor_writer_t writer = torpor_cbor_writer(buf, sizeof(buf));
 * size_t payload = torpor_cose_begin(&writer, key.public_key.curve, &header);
 * torpor_cbor_put_raw(&writer, "hello", 5);
 * int len = torpor_cose_sign(&writer, payload, &key);
 * @endcode
 *
 * All members are public. Any thread may call.
 * @{
 *
 * @file
 */

#include "torpor/cbor.h"
#include "torpor/sign.h"

#ifdef __cplusplus
extern "C" {
#endif

/** COSE's numbers for the algorithms */
enum {
    TORPOR_ALG_ES256 = -7,    /**< written for P-256 */
    TORPOR_ALG_EDDSA = -8,    /**< written for Ed25519 */
    TORPOR_ALG_ESP256 = -9,   /**< also read as P-256 */
    TORPOR_ALG_ED25519 = -19, /**< also read as Ed25519 */
};

/** Kinds of signed message; the type is signed, so that none passes as another */
enum {
    TORPOR_TYPE_NONE,            /**< not a Torpor message: the header holds only the algorithm */
    TORPOR_TYPE_READING,         /**< SenML */
    TORPOR_TYPE_BATCH,           /**< several readings */
    TORPOR_TYPE_REGISTRATION,    /**< a sensor's request to a broker */
    TORPOR_TYPE_SUCCESSION,      /**< a key names its successor */
    TORPOR_TYPE_COMMAND,         /**< a controller's order */
    TORPOR_TYPE_RECEIPT,         /**< what became of a command */
    TORPOR_TYPE_ACCEPTANCE,      /**< a key agrees to succeed another */
    TORPOR_TYPE_ENVELOPE,        /**< lets a sensor's owner work out its keys */
    TORPOR_TYPE_GRANT,           /**< gives topics' keys to a reader */
    TORPOR_TYPE_PRIVATE_READING, /**< a reading whose values are encrypted */
    TORPOR_TYPE_PRIVATE_BATCH,   /**< several of them */
    TORPOR_TYPE_VOUCHER = 16,    /**< a key vouches for an EDHOC credential */
};

/** Torpor's members of the protected header */
typedef struct {
    uint64_t counter;     /**< the signer's counter */
    uint64_t time;        /**< seconds since 1970, or 0 for none */
    torpor_bytes_t topic; /**< the topic's name, or empty */
    uint8_t type;         /**< a `TORPOR_TYPE_` value */
} torpor_cose_header_t;

/** A parsed object. Nothing in it can be trusted before @ref torpor_cose_verify. */
typedef struct {
    torpor_cose_header_t header;    /**< Torpor's members, zero where absent */
    torpor_bytes_t protected_bytes; /**< the protected header as it was signed */
    torpor_bytes_t payload;         /**< the payload */
    const uint8_t *signature;       /**< @ref TORPOR_SIGNATURE_SIZE bytes */
    torpor_curve_t curve;           /**< the curve that the header's algorithm implies */
} torpor_cose_t;

/** Start an object in an empty @p writer; returns where the payload starts, to be written next */
size_t torpor_cose_begin(torpor_cbor_writer_t *writer, torpor_curve_t curve,
                         const torpor_cose_header_t *header);

/**
 * @brief   Sign, and leave the tagged COSE_Sign1 in @p writer; the signature is its last bytes
 *
 * @return  the object's length
 * @retval  -ENOBUFS    it does not fit
 * @retval  <0          what @ref torpor_sign returned
 */
int torpor_cose_sign(torpor_cbor_writer_t *writer, size_t payload_start, const torpor_key_t *key);

/**
 * @brief   Like @ref torpor_cose_sign, with a signature that someone else made and that must verify
 *
 * @return  the object's length
 * @retval  -ENOBUFS    it does not fit
 * @retval  -EACCES     the signature is wrong
 */
int torpor_cose_attach(torpor_cbor_writer_t *writer, size_t payload_start,
                       const torpor_public_key_t *key,
                       const uint8_t signature[TORPOR_SIGNATURE_SIZE]);

/**
 * @brief   Read one COSE_Sign1, tagged or not, from @p reader
 *
 * @retval  0           parsed
 * @retval  -EBADMSG    malformed, or a header member is repeated
 * @retval  -ENOTSUP    the algorithm is not -8, -19, -7 or -9, or a critical member is unknown
 */
int torpor_cose_get(torpor_cbor_reader_t *reader, torpor_cose_t *cose);

/** Like @ref torpor_cose_get, for bytes that hold one object and nothing else */
int torpor_cose_parse(torpor_cose_t *cose, torpor_bytes_t object);

/**
 * @brief   Check the signature, with empty external data
 *
 * @param[in]  cose     the parsed object
 * @param[in]  key      decides the algorithm; the header must agree
 * @param[out] scratch  apart from the object and at least a byte longer. On success it holds the
 *                      object again: tagged, and without any unprotected header.
 * @param[in]  size     room in @p scratch
 *
 * @return  the length in @p scratch
 * @retval  -EACCES     wrong signature or algorithm
 * @retval  -ENOBUFS    @p scratch is too small
 */
int torpor_cose_verify(const torpor_cose_t *cose, const torpor_public_key_t *key, void *scratch,
                       size_t size);

#ifdef __cplusplus
}
#endif

/** @} */

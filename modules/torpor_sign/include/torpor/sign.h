/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sign Signing
 * @ingroup     torpor
 * @brief       Ed25519 and ES256 keys, signatures and identities
 *
 * Linux has both algorithms. On RIOT, select `torpor_sign_ed25519`, `torpor_sign_es256` or both.
 * The key decides the algorithm. Both are deterministic (RFC 8032, RFC 6979), so signing needs no
 * entropy, no store and no network.
 *
 * Public keys are plain data. The members of a private key belong to whoever made it. Any thread
 * may call, and several may share a key unless its signer forbids that.
 * @{
 *
 * @file
 */

#include "torpor/cbor.h"
#include "torpor/crypto/ecdh.h"
#include "torpor/sign/ed25519_fast.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_HAS_ED25519                                                                         \
    TORPOR_HAS(MODULE_TORPOR_SIGN_ED25519) /**< whether Ed25519 is built in */

#define TORPOR_HAS_ES256 TORPOR_HAS(MODULE_TORPOR_SIGN_ES256) /**< whether ES256 is built in */

/** The curve of the algorithm that is built in; Ed25519's if both are */
#define TORPOR_SIGN_CURVE (TORPOR_HAS_ED25519 ? TORPOR_CURVE_25519 : TORPOR_CURVE_P256)

#define TORPOR_SIGNATURE_SIZE 64 /**< bytes in a signature: R and S, or r and s */
#define TORPOR_IDENTITY_SIZE  16 /**< bytes in an identity */
#define TORPOR_COSE_KEY_MAX   75 /**< most bytes that @ref torpor_public_key_put writes */

/** Bytes that @ref torpor_key_save writes */
#define TORPOR_KEY_SAVED_SIZE 106

/** A public key */
typedef struct {
    torpor_curve_t curve;                  /**< decides the algorithm */
    uint8_t bytes[TORPOR_PUBLIC_SIZE_MAX]; /**< the point, padded with zeros */
} torpor_public_key_t;

/** A handle to a private key */
typedef struct torpor_key torpor_key_t;

/** Signs with @p key; returns as @ref torpor_sign does */
typedef int (*torpor_signer_t)(const torpor_key_t *key, uint8_t signature[TORPOR_SIGNATURE_SIZE],
                               const void *message, size_t len);

/** A handle to a private key. It may be copied. One that is all zero holds no key. */
struct torpor_key {
    /** May be read. Never change it: Ed25519 signatures under a wrong one give the secret away. */
    torpor_public_key_t public_key;
    torpor_signer_t signer; /**< whoever holds the private key */
    union {
        uint8_t secret[TORPOR_SECRET_SIZE]; /**< a key that is held here */
        uint32_t id;                        /**< the name of a key that is held elsewhere */
    } held;                                 /**< for the signer alone */
#if defined(MODULE_TORPOR_SIGN_ED25519_FAST) || defined(DOXYGEN)
    torpor_ed25519_expanded_t expanded; /**< private; it spares each signature a hash */
#endif
};

/**
 * @brief   Make a key
 *
 * @retval  0           done
 * @retval  -ENOTSUP    the algorithm is not built in
 * @retval  <0          as @ref torpor_rng_read
 */
int torpor_key_generate(torpor_key_t *key, torpor_curve_t curve, torpor_rng_t *rng);

/**
 * @brief   Take an Ed25519 seed or a big-endian P-256 scalar. This costs as much as a signature.
 *
 * @retval  0           done
 * @retval  -EINVAL     a P-256 scalar is not within 2 to n - 3
 * @retval  -ENOTSUP    the algorithm is not built in
 */
int torpor_key_import(torpor_key_t *key, torpor_curve_t curve,
                      const uint8_t secret[TORPOR_SECRET_SIZE]);

/** Name a key that @p signer holds as @p id, such as a `psa_key_id_t` in a secure element */
void torpor_key_attach(torpor_key_t *key, const torpor_public_key_t *public_key,
                       torpor_signer_t signer, uint32_t id);

/**
 * @brief   Give the secret as @ref torpor_key_import takes it
 *
 * @retval  0           done
 * @retval  -EPERM      the handle is empty, or the key is held elsewhere
 */
int torpor_key_export(const torpor_key_t *key, uint8_t secret[TORPOR_SECRET_SIZE]);

/**
 * @brief   Write both halves of the key, with a version and a checksum. Wipe @p saved after use.
 *
 * @retval  0           done
 * @retval  -EPERM      the handle is empty, or the key is held elsewhere
 */
int torpor_key_save(const torpor_key_t *key, uint8_t saved[TORPOR_KEY_SAVED_SIZE]);

/**
 * @brief   Take what @ref torpor_key_save wrote. Unlike an import, this costs only hashing.
 *
 * @retval  0           done
 * @retval  -EINVAL     it is damaged or of another version
 * @retval  -ENOTSUP    the algorithm is not built in
 */
int torpor_key_load(torpor_key_t *key, const uint8_t saved[TORPOR_KEY_SAVED_SIZE]);

/** Empty the handle */
void torpor_key_wipe(torpor_key_t *key);

/**
 * @brief   Sign @p message, which @p signature may overlap
 *
 * @retval  0           done
 * @retval  -EINVAL     the handle is empty
 * @retval  -EIO        the back end failed
 */
int torpor_sign(const torpor_key_t *key, uint8_t signature[TORPOR_SIGNATURE_SIZE],
                const void *message, size_t len);

/**
 * @brief   Check a signature
 *
 * @retval  0           it is good
 * @retval  -EBADMSG    it is not, or the key is invalid
 * @retval  -ENOTSUP    the algorithm is not built in
 */
int torpor_verify(const torpor_public_key_t *key, const uint8_t signature[TORPOR_SIGNATURE_SIZE],
                  const void *message, size_t len);

/**
 * @brief   Check a public key
 *
 * @retval  0           it is valid
 * @retval  -EINVAL     it is off the curve, of small order or not canonically encoded
 * @retval  -ENOTSUP    the algorithm is not built in
 */
int torpor_public_key_check(const torpor_public_key_t *key);

/** Whether two public keys are the same */
bool torpor_public_key_equal(const torpor_public_key_t *a, const torpor_public_key_t *b);

/** Write a COSE_Key with the members that RFC 9679 requires, deterministically encoded */
void torpor_public_key_put(torpor_cbor_writer_t *writer, const torpor_public_key_t *key);

/**
 * @brief   Read a COSE_Key and check it. Unknown members are skipped. An error fails @p reader.
 *
 * @retval  0           done
 * @retval  -EINVAL     it is malformed, names another key type's algorithm, or is invalid
 * @retval  -ENOTSUP    its type or curve is not built in
 */
int torpor_public_key_get(torpor_cbor_reader_t *reader, torpor_public_key_t *key);

/** The first 16 bytes of the key's SHA-256 COSE thumbprint (RFC 9679) */
void torpor_identity(uint8_t identity[TORPOR_IDENTITY_SIZE], const torpor_public_key_t *key);

#ifdef __cplusplus
}
#endif

/** @} */

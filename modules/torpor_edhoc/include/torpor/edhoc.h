/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_edhoc EDHOC
 * @ingroup     torpor_oscore
 * @brief       EDHOC (RFC 9528) with static Diffie-Hellman keys, which makes OSCORE's contexts
 *
 * Once opened on a filter, it answers at `/.well-known/edhoc`, and makes a handshake before a
 * request to a peer that has no context yet. A credential is a CWT Claims Set with a raw public
 * key. This end's key decides the cipher suite: 0 for X25519, 2 for P-256.
 *
 * Members are private unless they say otherwise. Only the thread that uses the filter may call.
 * Functions that use the store also return its errors.
 * @{
 *
 * @file
 */

#include "torpor/crypto/ecdh.h"
#include "torpor/oscore.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Handshakes that the responder holds open at once; so many later ones end each */
#ifndef CONFIG_TORPOR_EDHOC_SESSIONS
#  define CONFIG_TORPOR_EDHOC_SESSIONS 2
#endif

/** Handshakes that the responder begins without a pause */
#ifndef CONFIG_TORPOR_EDHOC_BURST
#  define CONFIG_TORPOR_EDHOC_BURST 8
#endif

/** Seconds after which it begins one more */
#ifndef CONFIG_TORPOR_EDHOC_PAUSE
#  define CONFIG_TORPOR_EDHOC_PAUSE 10
#endif

#define TORPOR_EDHOC_CREDENTIAL_MAX 160 /**< bytes in a credential */
#define TORPOR_EDHOC_KID_MAX        16 /**< bytes in the name by which a credential is referred to */
#define TORPOR_EDHOC_IDENTITY_SIZE  16 /**< bytes in the thumbprint of a signing key */
#define TORPOR_EDHOC_PEERS_MAX      64 /**< peers that the store takes */

/** Bytes in a voucher, which is a signing key and its signature */
#define TORPOR_EDHOC_VOUCHER_MAX (TORPOR_HAS(MODULE_TORPOR_EDHOC_VOUCHER) ? 141 : 0)

struct torpor_key;

/** A credential, with the places of what a handshake needs from it */
typedef struct {
    uint8_t len;                                /**< public: bytes in use */
    uint8_t curve;                              /**< of its key */
    uint8_t x_at;                               /**< where that key's x is */
    uint8_t kid_at;                             /**< where its kid is; 0 if it has none */
    uint8_t kid_len;                            /**< bytes in that */
    uint8_t bytes[TORPOR_EDHOC_CREDENTIAL_MAX]; /**< public: the CWT Claims Set */
} torpor_edhoc_credential_t;

/** A peer and what proves it; all members are public */
typedef struct {
    torpor_oscore_peer_t peer; /**< its name, and its address if it is a server */
    /** Its credential, or in its place the identity of a signing key that vouches for one */
    torpor_edhoc_credential_t trusted;
} torpor_edhoc_peer_t;

/** One end of a handshake */
typedef struct {
    torpor_oscore_id_t own;   /**< connection identifier; empty if there is no session */
    torpor_oscore_id_t other; /**< the other end's */
    uint8_t ephemeral[TORPOR_SECRET_SIZE]; /**< private key */
    uint8_t prk[TORPOR_SHA256_SIZE];       /**< the latest pseudorandom key */
    uint8_t hash[TORPOR_SHA256_SIZE];      /**< the latest transcript hash */
    bool asked;                            /**< the other end wants a voucher */
    const torpor_oscore_context_t *rival;  /**< what another session has made meanwhile, or NULL */
} torpor_edhoc_session_t;

/** Initiator and responder */
typedef struct {
    torpor_oscore_t *oscore; /**< may be read: the filter */
    torpor_rng_t *rng;       /**< for ephemeral keys */
    /**
     * May be read: 0, or why the last handshake failed. `-ENODATA`: this end has no key. `-ENOENT`:
     * the other named an unknown credential, or with `-EPERM` sent one. `-EACCES`: it did not prove to have the key.
     * `-EPROTONOSUPPORT`: it has another suite. `-ECONNREFUSED`: it sent an error.
     * `-EINPROGRESS`: it has not answered, or has not accepted this end.
     */
    int error;
    uint32_t debt;                      /**< of the responder's rate limit, in milliseconds */
    uint32_t debt_time;                 /**< when that was reckoned */
    uint32_t begun;                     /**< when the initiator began */
    uint16_t flight_len;                /**< bytes in flight */
    uint8_t oldest;                     /**< among the responder's sessions */
    torpor_oscore_exchange_t *exchange; /**< whose request the initiator works for */
    torpor_oscore_context_t pending;    /**< its context, until the responder has confirmed it */
    torpor_edhoc_session_t initiator;   /**< its session */
    torpor_edhoc_session_t responders[CONFIG_TORPOR_EDHOC_SESSIONS]; /**< waiting for message_3 */
    /** The initiator's message_1 or message_3 */
    uint8_t flight[TORPOR_EDHOC_CREDENTIAL_MAX + TORPOR_EDHOC_VOUCHER_MAX + 26];
} torpor_edhoc_t;

/** Attach @p edhoc to the open filter @p oscore. This writes nothing. */
void torpor_edhoc_open(torpor_edhoc_t *edhoc, torpor_oscore_t *oscore, torpor_rng_t *rng);

/**
 * @brief   Make this end's key unless it has one, and give its credential the name @p kid
 *
 * A changed credential must be given to the peers again, and loses its voucher.
 *
 * @param[in] edhoc     an open one
 * @param[in] curve     of a new key
 * @param[in] kid       if empty, the name stays; a new key then gets one byte, taken from itself
 * @param[in] by_value  send the whole credential in each handshake, not its name
 *
 * @retval  0           on success
 * @retval  -ERANGE     @p kid is longer than @ref TORPOR_EDHOC_KID_MAX
 * @retval  <0          as @ref torpor_ecdh_generate
 */
int torpor_edhoc_make_key(torpor_edhoc_t *edhoc, torpor_curve_t curve, torpor_bytes_t kid,
                          bool by_value);

/**
 * @brief   Take a key and a @p credential that were made elsewhere, in place of this end's
 *
 * @retval  0           on success
 * @retval  -EINVAL     the credential is malformed, or not that of @p secret
 * @retval  -ERANGE     it is longer than @ref TORPOR_EDHOC_CREDENTIAL_MAX
 * @retval  -ENOTSUP    its curve is not built in
 */
int torpor_edhoc_import_key(torpor_edhoc_t *edhoc, const uint8_t secret[TORPOR_SECRET_SIZE],
                            torpor_bytes_t credential, bool by_value);

/**
 * @brief   Read this end's credential
 *
 * @retval  0           on success
 * @retval  -ENODATA     there is no key
 */
int torpor_edhoc_credential(torpor_edhoc_t *edhoc, torpor_edhoc_credential_t *credential);

/**
 * @brief   Have @p signer vouch for this end's credential. Needs `torpor_edhoc_voucher`.
 *
 * A peer then needs only the identity of @p signer, and is sent the credential and the voucher when
 * it asks for them. A call that changes nothing costs no signature and no write.
 *
 * @retval  0           on success
 * @retval  -ENODATA     this end has no key
 * @retval  <0          as `torpor_sign`
 */
int torpor_edhoc_vouch(torpor_edhoc_t *edhoc, const struct torpor_key *signer);

/**
 * @brief   Store @p peer in place of one with its name. If that changes anything, its contexts go.
 *
 * @retval  0           on success
 * @retval  -EINVAL     the name is empty, or `trusted` is neither a credential nor an identity
 * @retval  -ERANGE     the credential or its kid is too long
 * @retval  -ENOTSUP    the credential's curve is not built in, or an identity needs vouchers
 * @retval  -EEXIST     a peer of another name has that credential, identity or address
 * @retval  -ENOMEM     there are @ref TORPOR_EDHOC_PEERS_MAX already
 */
int torpor_edhoc_add_peer(torpor_edhoc_t *edhoc, torpor_edhoc_peer_t *peer);

/**
 * @brief   Delete the peer @p name and its contexts
 *
 * @retval  0           on success
 * @retval  -ENOENT     there is none
 */
int torpor_edhoc_remove_peer(torpor_edhoc_t *edhoc, const char *name);

/**
 * @brief   Read the first peer whose place is at least @p from
 *
 * @return  its place
 * @retval  -ENOENT     there is none
 */
int torpor_edhoc_next_peer(torpor_edhoc_t *edhoc, unsigned from, torpor_edhoc_peer_t *peer);

#ifdef __cplusplus
}
#endif

/** @} */

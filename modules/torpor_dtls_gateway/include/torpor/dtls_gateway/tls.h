/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_dtls_gateway
 * @{
 *
 * @file
 * @brief       What the gateway's core needs of a TLS library
 *
 * The module's `mbedtls` folder implements it for Linux and RIOT alike. These objects live on the
 * heap, as Mbed TLS's own do. Every function that frees one accepts NULL.
 *
 * Only the thread that uses the gateway calls these.
 * All members may be read.
 */

#include "torpor/crypto/rng.h"
#include "torpor/dtls_access.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Largest datagram that fits IPv6's minimum MTU */
#define TORPOR_DTLS_DATAGRAM_MAX 1232

typedef struct torpor_dtls_trust torpor_dtls_trust_t; /**< authorities, CRLs and the cookie key */
typedef struct torpor_dtls_tls torpor_dtls_tls_t;     /**< one handshake */
typedef struct torpor_dtls_chain torpor_dtls_chain_t; /**< the certificates that a peer showed */

/** The two ends of a session */
typedef struct {
    torpor_dtls_endpoint_t sensor; /**< inside */
    torpor_dtls_endpoint_t peer;   /**< outside */
} torpor_dtls_route_t;

/** How to run a handshake. Only @p trust, @p route and @p context must outlive its start. */
typedef struct {
    torpor_dtls_trust_t *trust;        /**< checks the peer */
    const torpor_dtls_entry_t *sensor; /**< whose certificate to present */
    const torpor_dtls_route_t *route;  /**< binds the cookie */
    const char *server_name;           /**< the name to expect as a client; NULL as a server */
    /** Sends a datagram to the peer */
    void (*send)(void *context, const uint8_t *data, size_t len);
    void *context; /**< passed to send */
} torpor_dtls_tls_params_t;

/** Where a handshake stands */
typedef enum {
    TORPOR_DTLS_TLS_WAITING, /**< for a datagram or its deadline */
    TORPOR_DTLS_TLS_DONE,    /**< the peer is authenticated */
    TORPOR_DTLS_TLS_FAILED,  /**< see @ref torpor_dtls_tls_failure */
} torpor_dtls_progress_t;

/** Load the authorities and lists of a grant that outlasts them; on NULL, @p cause says why */
torpor_dtls_trust_t *torpor_dtls_trust_new(const torpor_dtls_policy_t *grant, torpor_rng_t *rng,
                                           const char **cause);

/** What had to be left out, at the cost of its issuer's peers; NULL if nothing */
const char *torpor_dtls_trust_caveat(const torpor_dtls_trust_t *trust);

/** Free what no handshake uses any more */
void torpor_dtls_trust_free(torpor_dtls_trust_t *trust);

/**
 * @brief   Whether a ClientHello bears a valid cookie; keeps no state and does no curve arithmetic
 *
 * If it does not, it is answered with a HelloVerifyRequest, or @p cause says why it was not.
 */
bool torpor_dtls_tls_check_cookie(const torpor_dtls_tls_params_t *params, const uint8_t *hello,
                                  size_t len, const char **cause);

/** Prepare a handshake; on NULL, @p cause says why */
torpor_dtls_tls_t *torpor_dtls_tls_new(const torpor_dtls_tls_params_t *params, const char **cause);

/** Advance with a datagram, or with none to start a client or to meet the deadline */
torpor_dtls_progress_t torpor_dtls_tls_step(torpor_dtls_tls_t *tls, uint64_t now_ms,
                                            const uint8_t *data, size_t len);

/** When the handshake next retransmits, or UINT64_MAX */
uint64_t torpor_dtls_tls_deadline(const torpor_dtls_tls_t *tls);

/** Why the handshake failed; the text lasts until it is freed */
const char *torpor_dtls_tls_failure(torpor_dtls_tls_t *tls);

/** The DNS names of the peer's certificate, or without any its common name; false past the last */
bool torpor_dtls_tls_peer_name(const torpor_dtls_tls_t *tls, size_t index, torpor_bytes_t *name);

/** Once done: fill the key block and tag size, and copy the peer's chain; NULL without memory */
torpor_dtls_chain_t *torpor_dtls_tls_export(const torpor_dtls_tls_t *tls,
                                            torpor_dtls_session_t *session);

/** Wipe and free a handshake; it sends nothing more */
void torpor_dtls_tls_free(torpor_dtls_tls_t *tls);

/** Why @p trust does not accept a chain now, or NULL if it does */
const char *torpor_dtls_chain_check(torpor_dtls_trust_t *trust, const torpor_dtls_chain_t *chain);

/** Free a chain */
void torpor_dtls_chain_free(torpor_dtls_chain_t *chain);

#ifdef __cplusplus
}
#endif

/** @} */

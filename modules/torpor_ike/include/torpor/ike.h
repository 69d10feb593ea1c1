/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_ike Minimal IKEv2
 * @ingroup     torpor
 * @brief       An initiator with a pre-shared key (RFC 7815) that keys one IPsec peer
 *
 * It serves the peer that has @ref TORPOR_IPSEC_IKE set, and asks for the traffic that the rules
 * send to that peer. IKE's own messages use AES-CCM-8, or AES-CBC with HMAC-SHA-256-128 if the peer
 * does not take that. Nothing negotiated is stored, so every boot starts with new keys.
 *
 * Call @ref torpor_ike_poll at the start, when the delay it returned has passed, and after
 * anything else happened: a message, protected traffic, a change of settings or policy.
 * Times are milliseconds and may wrap.
 *
 * Of an initiator, `settings`, `peer_rekey_s` and `handshakes` may be read, and the other members
 * are private. One thread at a time may use it.
 * @{
 *
 * @file
 */

#include "torpor/crypto/ecdh.h"
#include "torpor/ipsec.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TORPOR_IKE_NAME_MAX       63     /**< bytes in an identity */
#define TORPOR_IKE_SECRET_MIN     16     /**< fewest bytes in a pre-shared key */
#define TORPOR_IKE_SECRET_MAX     48     /**< most bytes in a pre-shared key */
#define TORPOR_IKE_LIFETIME_MAX   864000 /**< ten days, in seconds */
#define TORPOR_IKE_RETRANSMIT_MAX 60000  /**< longest first wait for a response, in milliseconds */
#define TORPOR_IKE_PACKETS_MAX    4000000000u /**< leaves room to renew before numbers run out */
#define TORPOR_IKE_TRANSMISSIONS  5           /**< times that a request is sent */
#define TORPOR_IKE_NEVER          UINT32_MAX  /**< the delay when nothing is due */
#define TORPOR_IKE_REQUEST_MAX    340         /**< bytes in our longest message */
#define TORPOR_IKE_NONCE_SIZE     16          /**< bytes in our nonce */
#define TORPOR_IKE_SPI_SIZE       8           /**< bytes in each side's SPI */

/** What the operator chooses; start from @ref torpor_ike_defaults. Stored as it is. */
typedef struct {
    uint32_t lifetime_s; /**< renew at this age; keys end at twice the age */
    uint32_t packets;    /**< renew after this many in either direction */
    uint32_t liveness_s; /**< ask whether the peer lives when traffic is unanswered for so long */
    uint16_t retransmit_ms;                  /**< first wait for a response; it doubles */
    uint8_t curve;                           /**< a @ref torpor_curve_t */
    uint8_t secret_len;                      /**< bytes in the pre-shared key; 0 for none */
    uint8_t secret[TORPOR_IKE_SECRET_MAX];   /**< the pre-shared key */
    char name[TORPOR_IKE_NAME_MAX + 1];      /**< our identity; empty for our address */
    char peer_name[TORPOR_IKE_NAME_MAX + 1]; /**< the peer's; empty for its address */
} torpor_ike_settings_t;

/** What the initiator reports */
typedef enum {
    TORPOR_IKE_ESTABLISHED,     /**< new keys are in use */
    TORPOR_IKE_NO_ANSWER,       /**< a handshake timed out */
    TORPOR_IKE_NO_PROPOSAL,     /**< the peer does not take our algorithms or mode */
    TORPOR_IKE_AUTH_REFUSED,    /**< the peer refused our key or identity */
    TORPOR_IKE_AUTH_WRONG,      /**< the peer's key or identity is not the one expected */
    TORPOR_IKE_TRAFFIC_REFUSED, /**< the peer refused our traffic selectors */
    TORPOR_IKE_BAD_RESPONSE,    /**< another error, or a response that breaks the protocol */
    TORPOR_IKE_NO_ENTROPY,      /**< the generator has no seed */
    TORPOR_IKE_PEER_DEAD,       /**< the peer stopped answering */
    TORPOR_IKE_DELETED,         /**< the peer ended the association */
    TORPOR_IKE_EXPIRED,         /**< the keys reached twice their lifetime */
} torpor_ike_event_t;

/** The two ends of an exchange */
typedef struct {
    uint8_t local[TORPOR_ADDRESS_SIZE];  /**< our address */
    uint8_t remote[TORPOR_ADDRESS_SIZE]; /**< the peer's */
} torpor_ike_path_t;

/** What the platform supplies */
typedef struct {
    /** Send a datagram from and to @p port */
    void (*send)(void *context, const torpor_ike_path_t *path, uint16_t port,
                 const uint8_t *message, size_t len);
    /** Fill in our address, if there is one yet; may be NULL if the peer's settings give it */
    bool (*find_local)(void *context, torpor_ike_path_t *path);
    /** Learn of an event */
    void (*report)(void *context, torpor_ike_event_t event);
    /** Take or release the IPsec state; may be NULL. It is never held during key agreement. */
    void (*lock)(void *context, bool take);
    void *context; /**< passed to each of these */
} torpor_ike_host_t;

/** What is being keyed; private */
typedef struct {
    torpor_ike_path_t path;           /**< addresses */
    torpor_ipsec_selector_t selector; /**< covers every rule of the peer */
    uint8_t peer;                     /**< its number */
    uint8_t suite;                    /**< its suite */
    uint16_t flags;                   /**< its flags; 0 while there is nothing to key */
} torpor_ike_target_t;

/** An IKE association; private */
typedef struct {
    uint8_t spis[2 * TORPOR_IKE_SPI_SIZE]; /**< ours, then the peer's */
    uint8_t key_out[TORPOR_IPSEC_KEY_MAX]; /**< SK_ei, then SK_ai */
    uint8_t key_in[TORPOR_IPSEC_KEY_MAX];  /**< SK_er, then SK_ar */
    bool cbc;                              /**< AES-CBC, not CCM */
    bool encapsulated;                     /**< on port 4500 */
    bool authentic;                        /**< the peer has proved itself */
    uint32_t requests;                     /**< our next message ID */
    uint32_t peer_requests;                /**< the peer's next message ID */
} torpor_ike_session_t;

/** Secrets of a handshake under way; private */
typedef struct {
    uint8_t secret[TORPOR_SECRET_SIZE];         /**< ephemeral private key */
    uint8_t public_key[TORPOR_PUBLIC_SIZE_MAX]; /**< its public key */
    uint8_t nonce[TORPOR_IKE_NONCE_SIZE];       /**< Ni */
    uint8_t peer_auth[TORPOR_SHA256_SIZE];      /**< the AUTH that the right peer will send */
    torpor_ipsec_keys_t child;                  /**< the keys for IPsec */
    uint8_t cookies;                            /**< cookies answered so far */
} torpor_ike_handshake_t;

/** An initiator; only `settings`, `peer_rekey_s` and `handshakes` are for the caller to read */
typedef struct {
    torpor_ipsec_t *ipsec;                   /**< receives the keys */
    const torpor_ike_host_t *host;           /**< the platform */
    torpor_ike_settings_t settings;          /**< in effect */
    uint32_t peer_rekey_s;                   /**< see @ref torpor_ike_set_peer_rekey */
    uint32_t handshakes;                     /**< completed since boot */
    torpor_ike_target_t target;              /**< what the sessions are for */
    torpor_ike_session_t live;               /**< the one whose keys are in use */
    torpor_ike_session_t other;              /**< one being made or deleted */
    torpor_ike_handshake_t handshake;        /**< while one is being made */
    uint8_t request[TORPOR_IKE_REQUEST_MAX]; /**< kept for retransmission */
    uint16_t request_len;                    /**< its length */
    uint8_t waiting_for;                     /**< which exchange it belongs to */
    uint8_t transmissions;                   /**< of that request */
    bool offers_cbc;                         /**< CCM alone was not enough for the peer */
    bool unheard;                            /**< the last handshake got no answer */
    bool dormant;                            /**< the peer may have dropped the live session */
    bool packet_waits;                       /**< a packet found no keys */
    bool renewal_asked;                      /**< the peer wants new keys */
    bool unanswered;                         /**< we sent traffic and have heard nothing since */
    uint32_t pause_ms;                       /**< after the last failure; 0 if there was none */
    uint32_t sent_at;                        /**< last transmission */
    uint32_t failed_at;                      /**< last failure */
    uint32_t established_at;                 /**< birth of the live session */
    uint32_t unanswered_at;                  /**< first unanswered packet */
    uint32_t sent;                           /**< the peer's count of packets at the last poll */
    uint32_t received;                       /**< likewise */
    uint32_t unsent;                         /**< likewise */
} torpor_ike_t;

/** Settings with no key yet */
torpor_ike_settings_t torpor_ike_defaults(void);

/**
 * @brief   Start with the settings in the store of @p ipsec, or idle if it has none
 *
 * @retval  0           done
 * @retval  <0          the settings cannot be read; the initiator stays idle
 */
int torpor_ike_open(torpor_ike_t *ike, torpor_ipsec_t *ipsec, const torpor_ike_host_t *host);

/**
 * @brief   Store new settings and start afresh with them
 *
 * @retval  0           done
 * @retval  -EINVAL     a value is out of range
 * @retval  -ENOTSUP    the curve is not built in
 * @retval  <0          the store's error
 */
int torpor_ike_configure(torpor_ike_t *ike, const torpor_ike_settings_t *settings);

/**
 * @brief   Store the age at which the peer renews keys by itself: 3,600 seconds until set, 0 for never
 *
 * A peer drops the keys when a sleeping node misses its request. So a packet sent from 80% of that
 * age on starts a renewal, and from 90% on it also waits for the new keys.
 *
 * @retval  0           done
 * @retval  -EINVAL     it is above @ref TORPOR_IKE_LIFETIME_MAX
 * @retval  <0          the store's error
 */
int torpor_ike_set_peer_rekey(torpor_ike_t *ike, uint32_t seconds);

/** Whether there are keys to send with and no handshake is under way; if not, keep the radio on */
bool torpor_ike_is_ready(const torpor_ike_t *ike);

/** Do what is due; returns the delay until the next call, which may be 0 or @ref TORPOR_IKE_NEVER */
uint32_t torpor_ike_poll(torpor_ike_t *ike, uint32_t now);

/** Take a datagram that came to @p port from @p source; it is decrypted in place */
void torpor_ike_receive(torpor_ike_t *ike, uint32_t now, const uint8_t source[TORPOR_ADDRESS_SIZE],
                        uint16_t port, uint8_t *message, size_t len);

/** One line on what the initiator is doing */
const char *torpor_ike_status(const torpor_ike_t *ike);

/** One line on an event */
const char *torpor_ike_event_text(torpor_ike_event_t event);

#ifdef __cplusplus
}
#endif

/** @} */

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_oscore OSCORE
 * @ingroup     torpor
 * @brief       OSCORE (RFC 8613) for client and server, as a filter between CoAP and UDP
 *
 * The CoAP library above it sends and receives plain datagrams, and keeps its own retransmission,
 * Observe and block-wise transfer. RIOT applications need only torpor/oscore/riot.h.
 * doc/spec/oscore.md specifies the behaviour and the records.
 *
 * Members are private unless they say otherwise. One thread at a time may use a filter. Functions
 * that use the store also return its errors.
 * @{
 *
 * @file
 */

#include "torpor/base.h"
#include "torpor/fresh/peer.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Security contexts. A peer takes one, and a second while it changes keys if there is room. */
#ifndef CONFIG_TORPOR_OSCORE_CONTEXTS
#  define CONFIG_TORPOR_OSCORE_CONTEXTS 4
#endif

/** Requests that are remembered at once, in both roles. All but two can be observations. */
#ifndef CONFIG_TORPOR_OSCORE_EXCHANGES
#  define CONFIG_TORPOR_OSCORE_EXCHANGES 4
#endif

/** Longest protected datagram that is sent */
#ifndef CONFIG_TORPOR_OSCORE_MESSAGE_MAX
#  if TORPOR_HAS(MODULE_TORPOR_EDHOC_VOUCHER)
#    define CONFIG_TORPOR_OSCORE_MESSAGE_MAX 400
#  else
#    define CONFIG_TORPOR_OSCORE_MESSAGE_MAX 288
#  endif
#endif

/** Further requests that one flash write covers. After a reboot those need an Echo; 0 needs none. */
#ifndef CONFIG_TORPOR_OSCORE_RESERVE
#  define CONFIG_TORPOR_OSCORE_RESERVE 32
#endif

#define TORPOR_OSCORE_ID_MAX         7  /**< bytes in a Sender ID or Recipient ID */
#define TORPOR_OSCORE_ID_CONTEXT_MAX 16 /**< bytes in an ID Context */
#define TORPOR_OSCORE_NAME_MAX       16 /**< bytes in a peer's name */
#define TORPOR_OSCORE_SECRET_MIN     16 /**< bytes in the shortest Master Secret */
#define TORPOR_OSCORE_KEY_SIZE       16 /**< bytes in a key of AES-CCM-16-64-128 */
#define TORPOR_OSCORE_NONCE_SIZE     13 /**< bytes in its nonce */
#define TORPOR_OSCORE_TAG_SIZE       8  /**< bytes in its tag */
#define TORPOR_OSCORE_PIV_SIZE       5  /**< bytes in a Partial IV with its leading zeros */
#define TORPOR_OSCORE_TOKEN_MAX      8  /**< bytes in a CoAP token */
#define TORPOR_OSCORE_HEAD_MAX       12 /**< bytes in a CoAP header with its token */

/** What @ref torpor_oscore_output returns for a datagram that may leave as it is */
#define TORPOR_OSCORE_PLAIN 1

/** A Sender ID or Recipient ID; all members are public */
typedef struct {
    uint8_t len;                         /**< bytes in use */
    uint8_t bytes[TORPOR_OSCORE_ID_MAX]; /**< the ID */
} torpor_oscore_id_t;

/** Who is at the other end; all members are public */
typedef struct {
    torpor_endpoint_t server;              /**< requests to it are protected; port 0 if none */
    char name[TORPOR_OSCORE_NAME_MAX + 2]; /**< what a resource is told; padded with NULs */
} torpor_oscore_peer_t;

/** The inputs of a security context (RFC 8613, 3.2); all members are public */
typedef struct {
    torpor_bytes_t secret;     /**< Master Secret */
    torpor_bytes_t salt;       /**< Master Salt, or empty */
    torpor_bytes_t sender;     /**< this end's ID */
    torpor_bytes_t recipient;  /**< the other end's ID */
    torpor_bytes_t id_context; /**< ID Context, or empty for none */
} torpor_oscore_master_t;

/** What the store keeps of a context. All but the keys may be read. */
typedef struct {
    uint32_t generation;                              /**< higher for newer ones; 0 if unused */
    torpor_oscore_peer_t peer;                        /**< whose it is */
    uint8_t version;                                  /**< of this record */
    uint8_t id_context_len;                           /**< bytes in id_context */
    torpor_oscore_id_t sender;                        /**< Sender ID */
    torpor_oscore_id_t recipient;                     /**< Recipient ID */
    uint8_t id_context[TORPOR_OSCORE_ID_CONTEXT_MAX]; /**< ID Context */
    uint8_t sender_key[TORPOR_OSCORE_KEY_SIZE];       /**< Sender Key */
    uint8_t recipient_key[TORPOR_OSCORE_KEY_SIZE];    /**< Recipient Key */
    uint8_t common_iv[TORPOR_OSCORE_NONCE_SIZE + 3];  /**< Common IV, and zeros */
} torpor_oscore_record_t;

/** A security context */
typedef struct {
    bool exact;                    /**< the window has been right since the last boot */
    bool stale;                    /**< the next request makes a handshake, if it can */
    torpor_oscore_record_t record; /**< may be read */
    torpor_fresh_peer_t window;    /**< of sequence numbers plus one */
} torpor_oscore_context_t;

/** A datagram's way; all members are public. An adapter may make it the start of a larger struct. */
typedef struct {
    torpor_endpoint_t remote; /**< the other end; its zone is ignored */
    void *link;               /**< tells this end's sockets apart */
} torpor_oscore_path_t;

/** A request that was sent or received */
typedef struct {
    uint8_t role;                           /**< 0 if unused */
    bool observing;                         /**< several responses may come */
    bool answered;                          /**< one has */
    bool in_handshake;                      /**< the request waits for its context, or carries it */
    uint8_t echo_len;                       /**< bytes of an Echo option, behind the request */
    uint8_t token_len;                      /**< bytes in token */
    uint16_t id;                            /**< the request's Message ID on the wire */
    uint16_t notified_id;                   /**< that of the latest response */
    uint16_t len;                           /**< bytes in message */
    uint8_t piv[TORPOR_OSCORE_PIV_SIZE];    /**< the request's Partial IV */
    uint8_t alias[5];                       /**< the token that the server above knows */
    uint8_t token[TORPOR_OSCORE_TOKEN_MAX]; /**< the token on the wire */
    uint8_t tail[TORPOR_OSCORE_TAG_SIZE];   /**< a received request's last bytes */
    uint8_t latest[TORPOR_OSCORE_PIV_SIZE + 1]; /**< 1 and the highest Partial IV of a response */
    uint32_t used;                              /**< when it last was, in exchanges */
    uint32_t target;                            /**< a hash of what a received request asks for */
    torpor_oscore_context_t *context;           /**< protects it */
    torpor_oscore_path_t path;                  /**< where it came from or went */
    uint8_t
        message[CONFIG_TORPOR_OSCORE_MESSAGE_MAX]; /**< the plain request, or the response sent */
} torpor_oscore_exchange_t;

/** What a filter needs; all members are public */
typedef struct {
    torpor_store_t *store; /**< holds the contexts */
    /** Send a datagram; returns 0 or a negative errno */
    int (*send)(const torpor_oscore_path_t *path, const void *datagram, size_t len);
    uint16_t reserve;     /**< see @ref CONFIG_TORPOR_OSCORE_RESERVE */
    bool optional;        /**< let plain requests in, and out to those who are no peer */
    bool plain_observers; /**< plain requests keep their Observe option */
} torpor_oscore_config_t;

/** A filter */
typedef struct {
    torpor_oscore_config_t config;             /**< may be read */
    const struct torpor_oscore_keying *keying; /**< a key exchange, or NULL */
    void *keying_state;                        /**< passed to it */
    uint32_t clock;                            /**< counts uses of exchanges */
    bool challenged;                           /**< challenge is set */
    uint8_t challenge[TORPOR_OSCORE_PIV_SIZE]; /**< this boot's Echo value */
    torpor_peer_policy_t policy;               /**< of all windows */
    torpor_counter_t counter;                  /**< sequence numbers plus one, for all contexts */
    torpor_oscore_context_t contexts[CONFIG_TORPOR_OSCORE_CONTEXTS];    /**< may be read */
    torpor_oscore_exchange_t exchanges[CONFIG_TORPOR_OSCORE_EXCHANGES]; /**< in no order */
    uint8_t work[CONFIG_TORPOR_OSCORE_MESSAGE_MAX]; /**< a datagram in the making */
} torpor_oscore_t;

/**
 * @brief   Load the contexts. This writes nothing. After an error, do not use @p oscore.
 *
 * @retval  0           on success
 * @retval  -EBADMSG    a record is damaged or of another version
 */
int torpor_oscore_open(torpor_oscore_t *oscore, const torpor_oscore_config_t *config);

/**
 * @brief   Store a pre-shared context for @p peer, in place of any that it has
 *
 * @warning Never give a secret again once it was removed or replaced: its replay window is gone.
 *
 * @retval  0           on success
 * @retval  -EINVAL     the name is empty, the secret too short, or the two IDs are equal
 * @retval  -ERANGE     an ID or the ID Context is too long
 * @retval  -EEXIST     another peer has that Recipient ID
 * @retval  -ENOMEM     all contexts are taken
 */
int torpor_oscore_add(torpor_oscore_t *oscore, const torpor_oscore_peer_t *peer,
                      const torpor_oscore_master_t *master);

/**
 * @brief   Delete the contexts of the peer @p name. See also @ref torpor_store_purge.
 *
 * @retval  0           on success
 * @retval  -ENOENT     it has none
 */
int torpor_oscore_remove(torpor_oscore_t *oscore, const char *name);

/**
 * @brief   Have the next request to the peer @p name make new keys, if EDHOC knows its address
 *
 * @retval  0           on success
 * @retval  -ENOENT     it has no context
 */
int torpor_oscore_rekey(torpor_oscore_t *oscore, const char *name);

/**
 * @brief   Protect and send a @p datagram of the CoAP library
 *
 * Of one that is longer than @ref CONFIG_TORPOR_OSCORE_MESSAGE_MAX, only the first
 * @ref TORPOR_OSCORE_HEAD_MAX bytes are read. A response that does not fit is sent as 5.00.
 *
 * @retval  0                       it was dealt with
 * @retval  TORPOR_OSCORE_PLAIN     the caller is to send it as it is
 * @retval  -EACCES     no peer has that address
 * @retval  -ENOENT     the request that it answers is forgotten, or may get no more responses
 * @retval  -EBADMSG    it is malformed
 * @retval  -ENOTSUP    it has a Proxy-Uri or OSCORE option
 * @retval  -ENOBUFS    it is too long
 * @retval  -EOVERFLOW  the sequence numbers are used up
 * @retval  -EAGAIN     it needs a handshake, and another is under way
 */
int torpor_oscore_output(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                         const uint8_t *datagram, size_t len, uint32_t now);

/**
 * @brief   Verify and decrypt a received @p datagram in place, and answer it if it is refused
 *
 * @return  the length of what the CoAP library is to get, which is at most @p len; 0 for nothing
 */
size_t torpor_oscore_input(torpor_oscore_t *oscore, const torpor_oscore_path_t *path,
                           uint8_t *datagram, size_t len, uint32_t now);

/** The peer whose request reached the CoAP library with @p token, or NULL if it was plain */
const torpor_oscore_peer_t *torpor_oscore_requester(torpor_oscore_t *oscore, torpor_bytes_t token);

#ifdef __cplusplus
}
#endif

/** @} */

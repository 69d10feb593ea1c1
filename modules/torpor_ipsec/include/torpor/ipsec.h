/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_ipsec IPsec
 * @ingroup     torpor
 * @brief       AH and ESP with a policy table, compressed for 6LoWPAN
 *
 * A rule picks traffic and protects, bypasses or discards it. The first rule that matches decides,
 * and a packet of our own that matches none is dropped. Protected traffic goes to a peer: an
 * address, a suite, and one association in each direction, keyed by hand or by @ref torpor_ike.
 *
 * Rules, peers, static keys and their counters live in the store. Functions that change them also
 * return the store's errors.
 *
 * Rules, peers and counts may be read, but only these functions change them. One thread at a time
 * may use a @ref torpor_ipsec_t.
 * @{
 *
 * @file
 */

#include "torpor/crypto/aes.h"
#include "torpor/crypto/rng.h"
#include "torpor/fresh/peer.h"
#include "torpor/sixlowpan_sec.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Longest packet sent, measured in standard form, so that it still fits once expanded */
#ifndef CONFIG_TORPOR_IPSEC_MTU
#  define CONFIG_TORPOR_IPSEC_MTU 1280
#endif

/**
 * @brief   Inbound packets under a static key that need no flash write after one that did
 *
 * After a reboot, up to so many good packets are dropped as replays.
 */
#ifndef CONFIG_TORPOR_IPSEC_RESERVE
#  define CONFIG_TORPOR_IPSEC_RESERVE 0
#endif

#define TORPOR_IPSEC_PEERS_MAX    32  /**< peers that the store has keys for */
#define TORPOR_IPSEC_RULES_MAX    64  /**< rules that the store has keys for */
#define TORPOR_IPSEC_SPI_MIN      256 /**< lower SPIs are reserved */
#define TORPOR_IPSEC_CCM_KEY_SIZE 19  /**< an AES key, then CCM's salt */
#define TORPOR_IPSEC_KEY_MAX      48  /**< an AES key, then an HMAC-SHA-256 key */
#define TORPOR_IPSEC_GROWTH_MAX   105 /**< most bytes that protection adds to a packet */

/** Algorithms. The numbers are stored, and so are fixed. */
typedef enum {
    TORPOR_IPSEC_NO_SUITE,   /**< the peer is unused */
    TORPOR_IPSEC_CCM_8,      /**< ESP, AES-CCM with an 8-byte tag */
    TORPOR_IPSEC_CCM_12,     /**< ESP, AES-CCM with a 12-byte tag */
    TORPOR_IPSEC_CCM_16,     /**< ESP, AES-CCM with a 16-byte tag */
    TORPOR_IPSEC_CBC_SHA1,   /**< ESP, AES-CBC and HMAC-SHA1-96 */
    TORPOR_IPSEC_CBC_XCBC,   /**< ESP, AES-CBC and AES-XCBC-MAC-96 */
    TORPOR_IPSEC_CBC_SHA256, /**< ESP, AES-CBC and HMAC-SHA-256-128 */
    TORPOR_IPSEC_AH_SHA1,    /**< AH, HMAC-SHA1-96 */
    TORPOR_IPSEC_AH_XCBC,    /**< AH, AES-XCBC-MAC-96 */
    TORPOR_IPSEC_AH_SHA256,  /**< AH, HMAC-SHA-256-128 */
    TORPOR_IPSEC_SUITES,     /**< one more than the last */
} torpor_ipsec_suite_t;

/** A peer's flags */
enum {
    TORPOR_IPSEC_TUNNEL = 0x01,      /**< tunnel mode, not transport mode */
    TORPOR_IPSEC_UDP = 0x02,         /**< ESP goes in UDP even without a NAT */
    TORPOR_IPSEC_ESN = 0x04,         /**< 64-bit sequence numbers */
    TORPOR_IPSEC_STANDARD = 0x08,    /**< send uncompressed: no router on the way would expand */
    TORPOR_IPSEC_IKE = 0x10,         /**< IKE makes the keys */
    TORPOR_IPSEC_TORPOR_ONLY = 0x20, /**< the peer runs Torpor, which allows static CCM keys */
    /** Accept any sequence number, and so replays too: for a host with static keys that counts
     *  from 1 after a reboot (RFC 4303, section 3.3.3). Not with CCM, IKE or ESN. */
    TORPOR_IPSEC_NO_REPLAY_CHECK = 0x40,
};

/** What the operator says of a peer. Stored as it is. */
typedef struct {
    uint8_t address[TORPOR_ADDRESS_SIZE]; /**< the host, or the far end of the tunnel */
    uint8_t local[TORPOR_ADDRESS_SIZE];   /**< our end; zero for each packet's own source */
    uint8_t suite;                        /**< a @ref torpor_ipsec_suite_t */
    uint8_t flags;                        /**< any of the above */
} torpor_ipsec_settings_t;

/** A range of addresses */
typedef struct {
    uint8_t address[TORPOR_ADDRESS_SIZE]; /**< any one of them */
    uint8_t length;                       /**< leading bits that count */
} torpor_ipsec_prefix_t;

/** Traffic in both directions. Zero stands for any protocol or port. */
typedef struct {
    torpor_ipsec_prefix_t local;  /**< this side, if `has_local` is set */
    torpor_ipsec_prefix_t remote; /**< the other side */
    uint16_t local_port;          /**< needs TCP or UDP */
    uint16_t remote_port;         /**< needs TCP or UDP */
    uint8_t protocol;             /**< of the transport */
    bool has_local; /**< if not, this side is the node itself and forwarded packets never match */
} torpor_ipsec_selector_t;

/** What a rule does. The numbers are stored, and so are fixed. */
typedef enum {
    TORPOR_IPSEC_NO_ACTION, /**< the rule is unused */
    TORPOR_IPSEC_PROTECT,   /**< only under the peer's keys */
    TORPOR_IPSEC_BYPASS,    /**< in clear */
    TORPOR_IPSEC_DISCARD,   /**< not at all */
} torpor_ipsec_action_t;

/** A rule. Stored as it is. */
typedef struct {
    torpor_ipsec_selector_t selector; /**< what it matches */
    uint8_t action;                   /**< a @ref torpor_ipsec_action_t */
    uint8_t peer;                     /**< whose keys protect it */
} torpor_ipsec_rule_t;

/** What became of a packet. Above @ref TORPOR_IPSEC_OPENED it must be dropped. */
typedef enum {
    TORPOR_IPSEC_BYPASSED,     /**< passes unchanged */
    TORPOR_IPSEC_SEALED,       /**< now protected */
    TORPOR_IPSEC_OPENED,       /**< authentic, fresh, allowed and now in clear */
    TORPOR_IPSEC_NO_RULE,      /**< no rule matches */
    TORPOR_IPSEC_DISCARDED,    /**< a rule discards it */
    TORPOR_IPSEC_UNPROTECTED,  /**< came in clear, but a rule protects it */
    TORPOR_IPSEC_NO_KEYS,      /**< the peer has no outbound association */
    TORPOR_IPSEC_EXHAUSTED,    /**< the association has no sequence number left */
    TORPOR_IPSEC_UNKNOWN_SPI,  /**< no such association with its sender */
    TORPOR_IPSEC_REPLAYED,     /**< seen before, or behind the window */
    TORPOR_IPSEC_FORGED,       /**< fails the integrity check */
    TORPOR_IPSEC_MISMATCH,     /**< not what this peer may send or receive */
    TORPOR_IPSEC_FRAGMENT,     /**< an IPv6 fragment that might belong to protected traffic */
    TORPOR_IPSEC_MALFORMED,    /**< cannot be parsed */
    TORPOR_IPSEC_DUMMY,        /**< authentic but empty (RFC 4303, section 2.6) */
    TORPOR_IPSEC_TOO_BIG,      /**< would exceed the MTU or its buffer */
    TORPOR_IPSEC_STORE_FAILED, /**< flash could not record its number */
    TORPOR_IPSEC_NO_ENTROPY,   /**< CBC needs the generator, which has no seed */
    TORPOR_IPSEC_NO_MEMORY,    /**< counted by adapters that lack a buffer */
    TORPOR_IPSEC_OUTCOMES,     /**< number of outcomes */
} torpor_ipsec_outcome_t;

/** An association; only `spi` and `sequence` are for the caller to read */
typedef struct {
    uint64_t sequence; /**< last sent, or highest received */
    union {
        torpor_counter_t counter;                              /**< outbound, with a static key */
        torpor_fresh_peer_t window;                            /**< inbound */
    } fresh;                                                   /**< its numbers */
    uint32_t spi;                                              /**< 0 while there is none */
    torpor_aes_t aes;                                          /**< ESP's key */
    uint8_t extra[TORPOR_IPSEC_KEY_MAX - TORPOR_AES_KEY_SIZE]; /**< CCM's salt or the MAC's key */
} torpor_ipsec_sa_t;

/** A peer */
typedef struct {
    torpor_ipsec_settings_t settings; /**< as set */
    bool encapsulated;                /**< ESP goes in UDP */
    uint8_t behind;                   /**< private: whether it sends old numbers */
    uint32_t sent;                    /**< packets since boot */
    uint32_t received;                /**< authentic packets since boot */
    torpor_ipsec_sa_t out;            /**< outbound */
    torpor_ipsec_sa_t in;             /**< inbound */
#if TORPOR_HAS(MODULE_TORPOR_IPSEC_EXCHANGE)
    torpor_ipsec_sa_t previous; /**< inbound, while a renewal ends */
    uint32_t unsent;            /**< packets since boot that found no keys */
#endif
} torpor_ipsec_peer_t;

/** A host's IPsec. Fill in the first seven members, zero the rest and the tables, and open it. */
typedef struct {
    torpor_store_t *store;      /**< keeps the configuration */
    torpor_rng_t *rng;          /**< for CBC, IKE and making keys; may be NULL without them */
    torpor_ipsec_peer_t *peers; /**< room for the peers */
    torpor_ipsec_rule_t *rules; /**< room for the rules */
    uint8_t peer_count;         /**< at most @ref TORPOR_IPSEC_PEERS_MAX */
    uint8_t rule_count;         /**< at most @ref TORPOR_IPSEC_RULES_MAX */
    uint16_t mtu;               /**< see @ref CONFIG_TORPOR_IPSEC_MTU */
    uint32_t counts[TORPOR_IPSEC_OUTCOMES]; /**< packets by outcome */
    /** May be set where @ref torpor_ipsec_output takes other hosts' packets as its own, and never
     *  sees its own IKE or sealed packets. The rules then apply to AH, ESP and IKE too. */
    bool has_inner_side;
} torpor_ipsec_t;

/** Directions */
typedef enum {
    TORPOR_IPSEC_OUT, /**< to the peer */
    TORPOR_IPSEC_IN,  /**< from the peer */
} torpor_ipsec_direction_t;

/** Keys that were negotiated, and so never outlive RAM */
typedef struct {
    uint32_t spi_out;                      /**< chosen by the peer */
    uint32_t spi_in;                       /**< chosen by us */
    uint8_t key_out[TORPOR_IPSEC_KEY_MAX]; /**< the cipher's, then the MAC's */
    uint8_t key_in[TORPOR_IPSEC_KEY_MAX];  /**< likewise */
    bool encapsulated;                     /**< ESP goes in UDP */
} torpor_ipsec_keys_t;

/**
 * @brief   Load the rules, peers and static keys
 *
 * After an error no rule is in effect, so only neighbour discovery and routing pass.
 *
 * @retval  0           done
 * @retval  -ENODEV     there is no store
 * @retval  -EBADMSG    a record has an unknown format, or a suite or flag that is not built in
 */
int torpor_ipsec_open(torpor_ipsec_t *ipsec);

/**
 * @brief   Apply the policy to a packet that is about to be sent
 *
 * The packet needs its source address and checksums, and @ref TORPOR_IPSEC_GROWTH_MAX bytes of
 * room. It is left as it was if it is bypassed or the peer has no keys.
 *
 * @param   own     whether this node made the packet
 */
torpor_ipsec_outcome_t torpor_ipsec_output(torpor_ipsec_t *ipsec, torpor_packet_t *packet,
                                           bool own);

/**
 * @brief   Check a packet addressed to this node, and open it in place
 *
 * A compressed packet needs @ref TORPOR_SIXLOWPAN_SEC_GROWTH_MAX bytes of room.
 */
torpor_ipsec_outcome_t torpor_ipsec_input(torpor_ipsec_t *ipsec, torpor_packet_t *packet);

/** What to log of the peer that @ref torpor_ipsec_take_restarted gives; takes its number */
#define TORPOR_IPSEC_RESTARTED_FORMAT                                                              \
    "ipsec: peer %d sends old sequence numbers: either it restarted, and needs new keys or "       \
    "no-replay-check, or someone replays its packets\n"

/**
 * @brief   Find a host with static keys that may have restarted its sequence numbers
 *
 * Call it after @ref TORPOR_IPSEC_REPLAYED. A peer is given once, and again only after one of its
 * packets has been accepted.
 *
 * @return  the peer's number, or -1
 */
int torpor_ipsec_take_restarted(torpor_ipsec_t *ipsec);

/** As @ref torpor_ipsec_output, for a packet that was received and is addressed to another node */
torpor_ipsec_outcome_t torpor_ipsec_forward(torpor_ipsec_t *ipsec, torpor_packet_t *packet);

/**
 * @brief   Set rule number @p index; one that is all zero deletes it
 *
 * @retval  0           done
 * @retval  -ERANGE     the table has no such rule or peer
 * @retval  -EINVAL     a prefix is too long, or there is a port without TCP or UDP
 */
int torpor_ipsec_set_rule(torpor_ipsec_t *ipsec, unsigned index, const torpor_ipsec_rule_t *rule);

/**
 * @brief   Set peer number @p index; settings that are all zero delete it
 *
 * Any change erases the peer's keys.
 *
 * @retval  0           done
 * @retval  -ERANGE     the table has no such peer
 * @retval  -ENOTSUP    the suite or a flag is not built in
 * @retval  -EINVAL     the address is not unicast, AH is to go in UDP, or
 *                      @ref TORPOR_IPSEC_NO_REPLAY_CHECK comes with CCM, IKE or ESN
 * @retval  -EBUSY      IKE already serves another peer
 */
int torpor_ipsec_set_peer(torpor_ipsec_t *ipsec, unsigned index,
                          const torpor_ipsec_settings_t *settings);

/**
 * @brief   Provision a static key. Repeating the one in effect changes nothing.
 *
 * @param   key     the cipher's key, then the MAC's or CCM's salt
 *
 * @retval  0           done
 * @retval  -ENOENT     the peer is not set, or is keyed by IKE
 * @retval  -EINVAL     the SPI is reserved
 * @retval  -EMSGSIZE   @p len is not the suite's @ref torpor_ipsec_key_size
 * @retval  -EPERM      CCM without @ref TORPOR_IPSEC_TORPOR_ONLY
 * @retval  -EACCES     an outbound CCM key, which only @ref torpor_ipsec_make_key sets
 * @retval  -EEXIST     another association has this key, or the same sender this SPI
 */
int torpor_ipsec_set_key(torpor_ipsec_t *ipsec, unsigned index, torpor_ipsec_direction_t direction,
                         uint32_t spi, const uint8_t *key, size_t len);

/**
 * @brief   Draw and provision a new outbound key, for the operator to give to the peer
 *
 * @return  the length of @p key, or an error of @ref torpor_ipsec_set_key or @ref torpor_rng_read
 */
int torpor_ipsec_make_key(torpor_ipsec_t *ipsec, unsigned index, uint32_t spi,
                          uint8_t key[TORPOR_IPSEC_KEY_MAX], torpor_rng_t *rng);

/** For key exchanges: use @p keys, which must be new; the old inbound association still receives */
void torpor_ipsec_install(torpor_ipsec_t *ipsec, unsigned index, const torpor_ipsec_keys_t *keys);

/** For key exchanges: end the old inbound association */
void torpor_ipsec_retire(torpor_ipsec_t *ipsec, unsigned index);

/** For key exchanges: end the outbound association, so that packets wait for a new one */
void torpor_ipsec_suspend(torpor_ipsec_t *ipsec, unsigned index);

/** For key exchanges: end all negotiated associations */
void torpor_ipsec_withdraw(torpor_ipsec_t *ipsec, unsigned index);

/** Bytes in one direction's key; 0 if the suite is not built in */
size_t torpor_ipsec_key_size(torpor_ipsec_suite_t suite);

/** Whether @p address lies in @p prefix */
bool torpor_ipsec_prefix_has(const torpor_ipsec_prefix_t *prefix,
                             const uint8_t address[TORPOR_ADDRESS_SIZE]);

/** Whether @p address is not all zero */
bool torpor_ipsec_is_address(const uint8_t address[TORPOR_ADDRESS_SIZE]);

#ifdef __cplusplus
}
#endif

/** @} */

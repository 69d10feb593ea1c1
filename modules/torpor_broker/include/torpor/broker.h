/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_broker Broker
 * @ingroup     torpor
 * @brief       Checks sleeping sensors' readings and serves them (CoAP publish-subscribe)
 *
 * This is the portable core; doc/spec/broker.md has its routes. An adapter passes each datagram to
 * @ref torpor_broker_receive, or each request from a CoAP library to @ref torpor_broker_handle. It
 * then calls @ref torpor_broker_poll, and again when the time that this returned has passed.
 * One thread at a time may use a broker, and no callback may call it.
 * @{
 *
 * @file
 */

#include "torpor/broker/storage.h"
#include "torpor/coap/body.h"
#include "torpor/coap/exchange.h"
#include "torpor/coap/shelf.h"
#include "torpor/reading.h"
#include "torpor/session.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Largest request payload and largest block of a response: 512 or 1,024 */
#ifndef CONFIG_TORPOR_BROKER_BLOCK_SIZE
#  define CONFIG_TORPOR_BROKER_BLOCK_SIZE 512
#endif

/** Addresses whose rate is counted apart, and addresses remembered as verified */
#ifndef CONFIG_TORPOR_BROKER_PEERS
#  define CONFIG_TORPOR_BROKER_PEERS 16
#endif

/** Longest that an accepted reading waits to be committed with others, in milliseconds */
#ifndef CONFIG_TORPOR_BROKER_COMMIT_MS
#  define CONFIG_TORPOR_BROKER_COMMIT_MS 40
#endif

/** Seconds between confirmable notifications to an observer, unless the topic says otherwise */
#ifndef CONFIG_TORPOR_BROKER_OBSERVER_CHECK
#  define CONFIG_TORPOR_BROKER_OBSERVER_CHECK 120
#endif

#ifdef RIOT_VERSION
#  define TORPOR_BROKER_HOSTED 0
#else
/** 1 on a host, where the broker has read rules and room to keep a reading between its blocks */
#  define TORPOR_BROKER_HOSTED 1
#endif

#define TORPOR_BROKER_KEYS_MAX 4          /**< key sets: the current one and its predecessors */
#define TORPOR_BROKER_JUMP_MAX 16384      /**< how far a counter may lie past the highest seen */
#define TORPOR_OPERATOR        "operator" /**< the principal who may change any topic */

/** Who sent a request */
typedef struct {
    torpor_endpoint_t endpoint; /**< the address */
    bool proven;                /**< the transport rules out a spoofed address */
    const char *principal;      /**< the name it authenticated as, or NULL */
    void *link;                 /**< the adapter's handle for the connection, or NULL */
} torpor_broker_peer_t;

#ifndef TORPOR_PEER_T_TAKEN
/** Two headers once named a type `torpor_peer_t`. The one that is included first keeps that name. */
#  define TORPOR_PEER_T_TAKEN
typedef torpor_broker_peer_t torpor_peer_t; /**< @deprecated its earlier name */
#endif

/** What the operator's list says of an identity */
typedef enum {
    TORPOR_UNLISTED,
    TORPOR_LISTED,
    TORPOR_REVOKED,
} torpor_listing_t;

/** Positions in the caller's tables, plus one; 0 is none */
typedef uint32_t torpor_index_t;

/** A slot's state in RAM. The adapter supplies a zeroed table, and may read `identity` and `used`. */
typedef struct {
    uint8_t identity[TORPOR_IDENTITY_SIZE]; /**< the sensor's */
    uint64_t highest;                       /**< highest counter accepted */
    uint64_t seen;                          /**< bit i: reading highest - i is stored */
    int64_t heard;                          /**< second of the last message, on the steady clock */
    uint32_t interval;                      /**< as declared */
    uint32_t configured;                    /**< places with stored properties */
    uint32_t gone;                          /**< places that were deleted */
    uint32_t changed;                       /**< places whose observers await a notification */
    torpor_index_t bucket;                  /**< first slot whose identity hashes to this one */
    torpor_index_t collision;               /**< next slot with the same hash */
    torpor_index_t observers;               /**< first observer */
    bool used;                              /**< the slot holds something */
    bool hidden;                            /**< no longer admitted */
    bool plain;                             /**< a topic that a client made, not a sensor */
    bool expiring : 1;                      /**< some topic has an expiration date */
    bool damaged : 1; /**< its record cannot be read; it is used and hidden, and has no identity */
    bool paced : 1;   /**< some topic has an interval of its own */
#if TORPOR_BROKER_HOSTED
    uint64_t quiet_after; /**< if not 0, it has no row in the history past this one */
#endif
} torpor_broker_slot_t;

/** Whether @p slot holds a sensor that clients may see */
static inline bool torpor_slot_is_sensor(const torpor_broker_slot_t *slot)
{
    return slot->used && !slot->hidden && !slot->plain;
}

/** An observation. The adapter supplies a zeroed table, and reads nothing in it. */
typedef struct {
    torpor_endpoint_t endpoint;           /**< the client */
    void *link;                           /**< as in @ref torpor_broker_peer_t */
    uint32_t slot;                        /**< what it observes */
    uint32_t check_at;                    /**< second of its next confirmable notification */
    uint32_t check_every;                 /**< seconds; 0 marks a free entry */
    uint32_t block2;                      /**< the block size that it asked for */
    torpor_index_t next;                  /**< next of the same slot, or next free entry */
    uint8_t token[TORPOR_COAP_TOKEN_MAX]; /**< its token */
    uint8_t token_len;                    /**< bytes in token */
    uint8_t place : 7;                    /**< the topic */
    bool bare : 1;                        /**< as in @ref torpor_exchange_t */
    uint16_t last_id;                     /**< of its last notification */
    torpor_coap_pending_t check; /**< its confirmable notification, until that is answered */
#if TORPOR_BROKER_HOSTED
    char principal[TORPOR_NAME_MAX + 1]; /**< the client's name, or empty */
#endif
} torpor_broker_observer_t;

/** A request and the answer being made */
typedef struct {
    const torpor_broker_peer_t *peer; /**< who asks */
    const torpor_coap_t *request;     /**< what */
    torpor_coap_t *response;          /**< receives the code and options */
    torpor_body_t body;               /**< receives the payload */
    torpor_now_t now;                 /**< when */
    bool bare;                        /**< it came by @ref torpor_broker_receive */
    bool deferred; /**< set it to send nothing, so that a bare, confirmable request is repeated */
} torpor_exchange_t;

/** A service beside the broker's own resources, such as a directory */
typedef struct {
    /** Answer a request for a path that the broker does not have; false if it has none either */
    bool (*handle)(void *context, torpor_exchange_t *exchange);
    const torpor_link_t *links; /**< for `/.well-known/core` */
    size_t link_count;          /**< entries in links */
    void *context;              /**< passed to handle */
} torpor_broker_service_t;

/** How a broker is set up. It must outlive the broker. Optional members may be zero. */
typedef struct {
    torpor_broker_storage_t storage;     /**< its state */
    torpor_rng_t *rng;                   /**< makes its keys */
    torpor_broker_slot_t *slots;         /**< one for each sensor */
    uint32_t slot_count;                 /**< entries in slots, up to 2^20 */
    torpor_broker_observer_t *observers; /**< one for each observation */
    uint32_t observer_count;             /**< entries in observers */
    uint32_t rate;                       /**< optional: signed messages a second from one address */
    uint32_t total_rate;                 /**< optional: the same from all together */
    uint32_t max_age;  /**< seconds that a reading's time may lie behind the broker's */
    uint32_t max_skew; /**< seconds that it may lie ahead */
    bool admit_any;    /**< admit every sensor that is not revoked */

    /** Optional: look up a sensor or a kit in the operator's list */
    torpor_listing_t (*listing)(void *context, const uint8_t identity[TORPOR_IDENTITY_SIZE]);
    /** Send a message. If a library fails to deliver one, call @ref torpor_broker_forget later. */
    void (*notify)(void *context, const torpor_endpoint_t *to, void *link,
                   const torpor_coap_t *message);
    /** Optional: an observation starts (@p held) or stops using @p link */
    void (*hold)(void *context, void *link, bool held);
    /** Optional: something for the log; @p identity may be NULL */
    void (*report)(void *context, const uint8_t *identity, const char *what, bool error);
    void *context;                   /**< passed to these four */
    torpor_broker_service_t service; /**< optional: further resources */
    uint8_t *
        shelf; /**< optional: a quarter for answers to repeat, the rest for transfers and envelopes */
    size_t shelf_size; /**< bytes in shelf */
#if TORPOR_BROKER_HOSTED
    const struct torpor_broker_access *access; /**< optional: who may see which sensors */
#endif
} torpor_broker_config_t;

/** One of the broker's key sets */
typedef struct {
    uint8_t secrets[2][TORPOR_SECRET_SIZE]; /**< by curve */
    uint8_t set[TORPOR_KEY_SET_SIZE];       /**< the public keys */
    uint8_t identity[TORPOR_IDENTITY_SIZE]; /**< their hash */
} torpor_broker_key_t;

typedef torpor_bookmark_t torpor_broker_bookmark_t; /**< @deprecated its earlier name */

/** An address that is being pinged; private */
typedef struct {
    void *link;                 /**< as in @ref torpor_broker_peer_t */
    torpor_endpoint_t endpoint; /**< the client */
    torpor_coap_pending_t ping; /**< the ping that it must answer */
    uint16_t answered;          /**< the ID of the one that it has answered */
    uint8_t state;              /**< 0 if the entry is free */
} torpor_broker_proof_t;

/** A broker. `version` may be read; the rest is its own. */
typedef struct {
    const torpor_broker_config_t *config;             /**< its set-up */
    uint32_t version;                                 /**< changes whenever the set of links does */
    torpor_now_t now;                                 /**< of the call in progress */
    torpor_broker_key_t keys[TORPOR_BROKER_KEYS_MAX]; /**< newest first */
    uint8_t key_count;                                /**< entries in keys */
    uint8_t echo_key[32];                             /**< makes Echo values */
    uint32_t slots_end;                               /**< no slot from here on is used */

    bool uncommitted;      /**< the storage holds writes that are not durable yet */
    bool unannounced;      /**< some observer awaits a notification */
    uint64_t commit_at;    /**< when to commit, in ms */
    uint64_t failed_until; /**< writes are refused until then, after a storage error */
    uint64_t chores_at;    /**< when to check observers and expiry next */

    struct {
        uint64_t id;     /**< marks the sensors it admitted */
        uint64_t closes; /**< in ms */
        uint32_t quota;  /**< sensors that it may admit */
        uint32_t used;   /**< sensors that it has admitted */
    } window;            /**< admission of unlisted sensors */

    torpor_index_t log_observers; /**< first observer of the history */
    torpor_index_t free_observer; /**< first entry that was used and freed */
    uint32_t observers_end;       /**< no entry from here on was ever used */
    uint32_t observe_number;      /**< last value of the Observe option */
    uint64_t log_announced;       /**< the sequence number that observers last heard */

    uint32_t hash_seed;                              /**< spreads addresses over the next three */
    uint16_t sent[CONFIG_TORPOR_BROKER_PEERS];       /**< counts messages, for their IDs */
    uint64_t busy_until[CONFIG_TORPOR_BROKER_PEERS]; /**< rate by address, in µs */
    struct {
        torpor_endpoint_t endpoint;         /**< echoed a value */
        uint32_t until;                     /**< trusted until this second */
    } verified[CONFIG_TORPOR_BROKER_PEERS]; /**< addresses that are not spoofed */
    torpor_broker_proof_t
        proofs[CONFIG_TORPOR_BROKER_PEERS / 8 + 1]; /**< those on their way there */
    uint32_t proving;                               /**< entries in proofs that await an answer */
    torpor_shelf_t answers;                         /**< to requests that must not run twice */
    torpor_shelf_t transfers; /**< bodies in blocks, and requests that await a proof */
    uint64_t all_busy_until;  /**< rate of all together */
    torpor_bookmark_t bookmarks[TORPOR_BOOKMARKS]; /**< so that a listing takes linear time */
#if TORPOR_BROKER_HOSTED
    uint32_t reviews; /**< changes of the read rules */
#endif
    uint8_t echo[12]; /**< the Echo value of the response */

    uint8_t record[CONFIG_TORPOR_BROKER_BLOCK_SIZE + 128]; /**< the slot in hand */
    uint8_t
        scratch[CONFIG_TORPOR_BROKER_BLOCK_SIZE + 128]; /**< objects and records in the making */
    uint8_t block[CONFIG_TORPOR_BROKER_BLOCK_SIZE];     /**< the response's payload */
} torpor_broker_t;

/**
 * @brief   Load the broker from its storage, making its keys if there are none
 *
 * @retval  0           ready
 * @retval  -ENODEV     the generator has no seed
 * @retval  -EBADMSG    the stored keys are damaged, or not this release's
 * @retval  <0          the storage's error
 */
int torpor_broker_open(torpor_broker_t *broker, const torpor_broker_config_t *config,
                       torpor_now_t now);

/**
 * @brief   Answer a request
 *
 * @p response gets the request's token, and stays valid until the next call on @p broker. Over
 * datagrams, pass the request with its ID (`numbered`), so that a retransmission is recognised.
 *
 * @return  whether to send @p response. If not, a confirmable request gets an empty ACK.
 */
bool torpor_broker_handle(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                          const torpor_coap_t *request, torpor_coap_t *response, torpor_now_t now);

/** Take any @p message that came in a datagram, and answer through `notify` as CoAP's message layer */
void torpor_broker_receive(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                           const torpor_coap_t *message, torpor_now_t now);

/** For a service: send @p message through `notify`, with a new Message ID unless it is numbered */
void torpor_broker_send(torpor_broker_t *broker, const torpor_endpoint_t *to, void *link,
                        torpor_coap_t *message);

/** For a service: call `hold`, if there is one */
void torpor_broker_hold(const torpor_broker_t *broker, void *link, bool held);

/** For a service: call `report`, if there is one */
void torpor_broker_report(const torpor_broker_t *broker, const uint8_t *identity, const char *what,
                          bool error);

/** Commit, notify and expire what is due; returns the milliseconds until it must be called again */
uint32_t torpor_broker_poll(torpor_broker_t *broker, torpor_now_t now);

/** End the observation of @p endpoint with this @p token (after a reset), or with NULL all of them */
void torpor_broker_forget(torpor_broker_t *broker, const torpor_endpoint_t *endpoint,
                          const torpor_bytes_t *token);

/** Apply the operator's list after it has changed: hide, show or delete sensors. 0 or an errno. */
int torpor_broker_review(torpor_broker_t *broker);

/**
 * @brief   Admit up to @p quota unlisted sensors until the steady clock reads @p closes_ms
 *
 * Sensors admitted earlier under the same non-zero @p id count against the quota, across restarts.
 * Call @ref torpor_broker_review afterwards.
 */
void torpor_broker_set_window(torpor_broker_t *broker, uint64_t id, uint64_t closes_ms,
                              uint32_t quota);

/**
 * @brief   Delete all that the broker holds of a sensor, and free its slot
 *
 * @retval  0           done
 * @retval  -ENOENT     no such sensor
 * @retval  <0          the storage's error
 */
int torpor_broker_remove(torpor_broker_t *broker, const uint8_t identity[TORPOR_IDENTITY_SIZE]);

/** The identity that sensors pin */
const uint8_t *torpor_broker_identity(const torpor_broker_t *broker);

/**
 * @brief   Make a new key set. Sensors move their pin to it after their next confirmable message.
 *
 * @retval  0           done
 * @retval  -EOVERFLOW  too many key sets; call @ref torpor_broker_retire_keys first
 * @retval  <0          the storage's or the generator's error
 */
int torpor_broker_rotate_key(torpor_broker_t *broker);

/** Erase all key sets but the newest. A sensor that still pins one is locked out. 0 or an errno. */
int torpor_broker_retire_keys(torpor_broker_t *broker);

/** Receives each link in turn; it must not call the broker */
typedef void (*torpor_link_visit_t)(void *context, const torpor_link_t *link);

/** Visit the links to the topics, the data and the key of the sensor in @p slot, unless hidden */
void torpor_broker_links(torpor_broker_t *broker, uint32_t slot, torpor_link_visit_t visit,
                         void *context);

/** Whether a sensor with this identity is registered */
bool torpor_broker_knows(const torpor_broker_t *broker,
                         const uint8_t identity[TORPOR_IDENTITY_SIZE]);

/** Answer with an error @p code and its diagnostic @p text */
void torpor_exchange_refuse(torpor_exchange_t *exchange, uint8_t code, const char *text);

/** Commit, end all observations and wipe the secrets; returns the commit's result */
int torpor_broker_close(torpor_broker_t *broker);

#ifdef __cplusplus
}
#endif

/** @} */

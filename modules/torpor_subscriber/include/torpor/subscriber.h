/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_subscriber Subscriber
 * @ingroup     torpor
 * @brief       Discovers a broker's topics, observes them, and verifies each reading itself
 *
 * This is the portable core. It makes requests through one blocking call,
 * @ref torpor_coap_client_t, and only inside @ref torpor_subscriber_poll. An adapter passes it each
 * notification, and polls again after one or when the time that the last poll returned has passed.
 * One thread at a time may use a subscriber.
 *
 * With `torpor_subscriber_private` it also verifies private readings, and decrypts those that their
 * owner has shared with its @ref torpor_subscriber_config_t::reader.
 * @{
 *
 * @file
 */

#include "torpor/coap.h"
#include "torpor/reading.h"
#include "torpor/sign/lineage.h"
#include "torpor/store.h"
#include "torpor/subscriber/reader.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Room for a succession, or on a reader for a grant */
#define TORPOR_SUBSCRIBER_KEYS_SIZE                                                                \
    (TORPOR_HAS(MODULE_TORPOR_SUBSCRIBER_PRIVATE) ? TORPOR_GRANT_SIZE_MAX :                        \
                                                    TORPOR_SUCCESSION_SIZE_MAX)

/** Seconds before the first new try when the broker does not answer; they double up to `refresh` */
#ifndef CONFIG_TORPOR_SUBSCRIBER_RETRY
#  define CONFIG_TORPOR_SUBSCRIBER_RETRY 2
#endif

#define TORPOR_SUBSCRIBER_TOPICS_MAX  2048              /**< topics that the store has keys for */
#define TORPOR_SUBSCRIBER_LISTING_MAX UINT32_C(8388608) /**< bytes in the broker's list of topics */
#define TORPOR_SUBSCRIBER_NONCE_SIZE  6                 /**< random bytes in each token */

/** Why the subscriber believes that an identity is the right one */
typedef enum {
    TORPOR_TRUST_FIRST_USE, /**< the broker named it, and this is its first reading here */
    TORPOR_TRUST_PINNED,    /**< the broker named it once, and it is the same ever since */
    TORPOR_TRUST_GIVEN,     /**< it is among the trusted identities */
} torpor_trust_t;

/** Why something was not delivered */
typedef enum {
    TORPOR_REFUSED_DUPLICATE,   /**< the last reading again; harmless */
    TORPOR_REFUSED_REPLAYED,    /**< an older reading */
    TORPOR_REFUSED_SIGNATURE,   /**< not signed by the sensor's current key */
    TORPOR_REFUSED_RETIRED,     /**< its counter belongs to a key that has a successor */
    TORPOR_REFUSED_TOPIC,       /**< signed for another topic */
    TORPOR_REFUSED_MALFORMED,   /**< no reading or batch, or too large */
    TORPOR_REFUSED_TOO_OLD,     /**< older than `max_age` */
    TORPOR_REFUSED_FROM_FUTURE, /**< further ahead than `max_skew` */
    TORPOR_REFUSED_KEY,         /**< the key is not the identity's, or not supported */
    TORPOR_REFUSED_FORK,        /**< a good chain of keys contradicts the pinned one */
    TORPOR_REFUSED_STORE,       /**< its counter could not be stored, so it might come twice */
    TORPOR_REFUSED_NO_ROOM,     /**< the table of topics is full */
    TORPOR_REFUSED_PRIVATE,     /**< it is verified and fresh, but no grant holds its key */
} torpor_refusal_t;

/** A topic that is followed. `name`, `lineage.identity` and `highest` may be read. */
typedef struct {
    torpor_lineage_t lineage;       /**< the sensor's identity and, once known, its key */
    uint64_t highest;               /**< the last counter accepted; 0 until the topic is pinned */
    uint32_t due;                   /**< when to observe it again */
    char name[TORPOR_NAME_MAX + 1]; /**< empty marks a free entry */
    bool has_key;                   /**< lineage.key is known */
    bool listed;                    /**< the broker has it */
    bool seen;                      /**< the listing being read has it */
    bool key_saved;                 /**< the store has this lineage */
#if TORPOR_HAS(MODULE_TORPOR_SUBSCRIBER_PRIVATE) || defined(DOXYGEN)
    uint8_t topic_key[TORPOR_TOPIC_KEY_SIZE]; /**< the last that a grant gave; kept only in RAM */
#endif
} torpor_subscription_t;

/** One verified value */
typedef struct {
    const torpor_subscription_t *subscription; /**< the sensor and the topic */
    const torpor_record_t *record;             /**< the value, its counter and its time */
    torpor_trust_t trust;                      /**< show this to the user */
    bool age_known;                            /**< both the reading and this node have a time */
    int64_t age;                               /**< seconds since the reading was made */
#if TORPOR_HAS(MODULE_TORPOR_SUBSCRIBER_PRIVATE) || defined(DOXYGEN)
    bool decrypted; /**< the reading was private */
#endif
} torpor_delivery_t;

/** How a subscriber is set up. It must outlive the subscriber. Optional members may be zero. */
typedef struct {
    torpor_coap_client_t client;                 /**< reaches the broker */
    torpor_subscription_t *subscriptions;        /**< one for each topic */
    uint16_t subscription_count;                 /**< entries in subscriptions */
    uint8_t nonce[TORPOR_SUBSCRIBER_NONCE_SIZE]; /**< random, so that tokens are hard to guess */
    uint32_t
        refresh; /**< seconds between discoveries, and before a silent topic is observed anew */

    torpor_store_t *store; /**< optional: keeps pins and counters across reboots */
    const uint8_t (*trusted)[TORPOR_IDENTITY_SIZE]; /**< optional: follow only these sensors */
    size_t trusted_count;                           /**< entries in trusted */
    uint32_t max_age;  /**< optional: refuse a reading whose time is older, in seconds */
    uint32_t max_skew; /**< with max_age: seconds that its time may lie ahead */

    /** Takes each value once, oldest first. Neither callback may call the subscriber. */
    void (*deliver)(void *context, const torpor_delivery_t *delivery);
    /** Optional: something was not delivered */
    void (*refuse)(void *context, const torpor_subscription_t *subscription, torpor_refusal_t why);
    void *context; /**< passed to these two */
#if TORPOR_HAS(MODULE_TORPOR_SUBSCRIBER_PRIVATE) || defined(DOXYGEN)
    const torpor_reader_t *reader; /**< optional: opens the grants for private topics */
#endif
} torpor_subscriber_config_t;

/** A subscriber. `error` may be read; the rest is its own. */
typedef struct {
    const torpor_subscriber_config_t *config; /**< its set-up */
    /** Of the last poll that made requests: 0, the client's error, or `-EPROTO` for a refusal */
    int error;
    uint32_t now;         /**< of the call in progress */
    uint64_t time;        /**< likewise */
    uint32_t discover_at; /**< when to read the list of topics */
    uint32_t retry_at;    /**< after an error, when to go on */
    uint32_t backoff;     /**< seconds; 0 unless the last poll failed */
    uint16_t serial;      /**< makes tokens differ */
    bool polling;         /**< object is in use */

    torpor_subscription_t *doubted;    /**< whose object waits for a look at its keys */
    size_t doubted_len;                /**< bytes in that object */
    uint8_t object[TORPOR_OBJECT_MAX]; /**< an object that came in blocks */
    uint8_t succession[TORPOR_SUBSCRIBER_KEYS_SIZE]; /**< a key, a succession or a grant */
    uint8_t scratch[TORPOR_OBJECT_MAX + 1];          /**< for verifying */
} torpor_subscriber_t;

/**
 * @brief   Load the pins and counters. Sends nothing.
 *
 * @p now counts seconds on any steady clock, and may wrap.
 *
 * @retval  0           ready
 * @retval  -EINVAL     `refresh` is 0, or there are no or too many subscriptions
 * @retval  -ENOSPC     the store holds more topics than the table
 * @retval  -EBADMSG    a stored record is not this release's
 * @retval  <0          the store's error
 */
int torpor_subscriber_open(torpor_subscriber_t *subscriber,
                           const torpor_subscriber_config_t *config, uint32_t now);

/**
 * @brief   Discover, fetch keys and observe, as far as that is due
 *
 * @p time is seconds since 1970, or 0 if unknown.
 *
 * @return  the seconds from @p now until it must be called again
 */
uint32_t torpor_subscriber_poll(torpor_subscriber_t *subscriber, uint32_t now, uint64_t time);

/**
 * @brief   Take a response that answers no pending request. The client may call this while it waits.
 *
 * @return  whether it belongs to an observation; if not, reset it
 */
bool torpor_subscriber_notified(torpor_subscriber_t *subscriber, const torpor_coap_t *message,
                                uint32_t now, uint64_t time);

/**
 * @brief   Drop the pins and counters of a sensor, to make room. Its old readings then pass again.
 *
 * @return  0, or the store's error
 */
int torpor_subscriber_forget(torpor_subscriber_t *subscriber,
                             const uint8_t identity[TORPOR_IDENTITY_SIZE]);

/** `first use`, `pinned` or `trusted` */
const char *torpor_trust_text(torpor_trust_t trust);

/** A phrase for @p refusal */
const char *torpor_refusal_text(torpor_refusal_t refusal);

#ifdef __cplusplus
}
#endif

/** @} */

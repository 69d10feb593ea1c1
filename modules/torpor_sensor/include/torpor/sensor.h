/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sensor Sensor
 * @ingroup     torpor
 * @brief       Registers with a broker, then signs and sends a reading at each wake-up
 *
 * This is the portable core. It reaches the network through one blocking call,
 * @ref torpor_coap_client_t, and sets no timer: all its work is done inside
 * @ref torpor_sensor_publish. One thread at a time may use a sensor, and no interrupt.
 *
 * | Optional module          | Adds                                                        |
 * |--------------------------|-------------------------------------------------------------|
 * | `torpor_sensor_backlog`  | unconfirmed readings wait in flash and go out as batches    |
 * | `torpor_sensor_commands` | obeys a provisioned controller; includes rotation           |
 * | `torpor_sensor_events`   | urgent readings, irregular topics                           |
 * | `torpor_sensor_change`   | reporting on change; includes events                        |
 * | `torpor_sensor_check_in` | collects no batch until the broker has answered once        |
 * | `torpor_sensor_private`  | topics and commands that only an owner's readers can read   |
 * | `torpor_sensor_rotation` | @ref torpor_sensor_rotate, and registering after a rotation |
 * | `torpor_sensor_seal`     | encrypts messages toward the broker                          |
 * | `torpor_sensor_jws`      | publishes JWS over SenML JSON                               |
 * @{
 *
 * @file
 */

#include "torpor/coap.h"
#include "torpor/fresh.h"
#include "torpor/reading.h"
#include "torpor/sensor/policy.h"
#include "torpor/session.h"
#include "torpor/store.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Confirmable messages in a row without an authentic reply, after which the sensor registers again */
#ifndef CONFIG_TORPOR_SENSOR_MISSES
#  define CONFIG_TORPOR_SENSOR_MISSES 3
#endif

/** Longest wait between attempts to register, in seconds, before jitter */
#ifndef CONFIG_TORPOR_SENSOR_BACKOFF_MAX
#  define CONFIG_TORPOR_SENSOR_BACKOFF_MAX 3600
#endif

/** Most batches, and most commands, in one wake-up */
#ifndef CONFIG_TORPOR_SENSOR_EXCHANGES_MAX
#  define CONFIG_TORPOR_SENSOR_EXCHANGES_MAX 8
#endif

#define TORPOR_ANSWER_MAX         96 /**< bytes in the value of a command's answer */
#define TORPOR_PRIVATE_ANSWER_MAX 90 /**< the same if the command's argument was encrypted */
#define TORPOR_SENSOR_NO_RETRY    UINT32_MAX /**< no urgent reading waits */
#define TORPOR_INTERVAL_MAX       31622400   /**< seconds in the longest interval, a leap year */

/** The bit of the topic with this @p index in @ref torpor_sensor_config_t::private_topics */
#define TORPOR_TOPIC_BIT(index) (UINT32_C(1) << (index))
#define TORPOR_ALL_TOPICS       UINT32_MAX /**< the bits of all topics */

/** What became of a reading */
enum {
    TORPOR_SENSOR_SENT,      /**< sent without asking for a reply */
    TORPOR_SENSOR_CONFIRMED, /**< the broker has it */
    TORPOR_SENSOR_QUEUED,    /**< it waits in the backlog */
    TORPOR_SENSOR_UNCHANGED, /**< its topic reports on change, and it was neither signed nor sent */
};

/** What became of a command; the receipt carries this */
typedef enum {
    TORPOR_COMMAND_DONE,
    TORPOR_COMMAND_FAILED,
    TORPOR_COMMAND_UNKNOWN,
    TORPOR_COMMAND_BAD_ARGUMENT,
    TORPOR_COMMAND_EXPIRED,
    TORPOR_COMMAND_INTERRUPTED,
    TORPOR_COMMAND_SUPERSEDED,
} torpor_command_result_t;

/** Further results in a receipt */
enum {
    TORPOR_COMMAND_RAN = 7,        /**< the application's status says how it went */
    TORPOR_COMMAND_ANSWER_DROPPED, /**< it ran, but its value was too long or not one CBOR item */
};

/** A command that the application offers */
typedef struct {
    const char *name; /**< what the controller calls it */
    /**
     * Acts on @p argument, one CBOR item, and returns `TORPOR_COMMAND_DONE`, `_FAILED`, `_UNKNOWN` or
     * `_BAD_ARGUMENT`; any other number is sent as the application's status. Of the sensor's calls it
     * may make only @ref torpor_sensor_answer.
     */
    torpor_command_result_t (*run)(void *context, torpor_cbor_reader_t *argument);
} torpor_command_t;

/** How a sensor is set up */
typedef struct torpor_sensor_config torpor_sensor_config_t;

/**
 * @brief   Whoever holds a sensor's private keys. Each call returns 0 or a negative errno.
 *
 * A sensor has a second key only while it rotates, so two slots, 0 and 1, are enough.
 */
typedef struct {
    /** Make a key in place of any in @p slot, and describe it in @p saved, which the sensor stores */
    int (*create)(const torpor_sensor_config_t *config, unsigned slot, torpor_curve_t curve,
                  uint8_t saved[TORPOR_KEY_SAVED_SIZE]);
    /**
     * Fill in the @p key that @p saved describes. Its @ref torpor_key_t::signer is the provider's
     * call to sign; see @ref torpor_key_attach. `-EINVAL` means that @p saved is damaged.
     */
    int (*load)(torpor_key_t *key, const uint8_t saved[TORPOR_KEY_SAVED_SIZE]);
    /** Optional: erase the key in @p slot, which may be empty. It is repeated after a power cut. */
    int (*destroy)(const torpor_sensor_config_t *config, unsigned slot);
} torpor_key_provider_t;

/** How a sensor is set up. It must outlive the sensor. Optional members may be zero. */
struct torpor_sensor_config {
    torpor_store_t *store;        /**< holds the key, the counter and the registration */
    torpor_rng_t *rng;            /**< makes keys */
    torpor_coap_client_t client;  /**< reaches the broker */
    const torpor_topic_t *topics; /**< what the sensor publishes */
    /**
     * Work space. A registration takes 290 bytes with ES256 or 230 with Ed25519, plus the
     * templates, a kit path and a controller's key. A private topic takes 19 more. Rotation takes 400. A batch gets three quarters, up to 480.
     */
    uint8_t *buf;
    size_t size;            /**< bytes in buf */
    uint32_t interval;      /**< seconds between readings, or 0 if they come irregularly */
    uint16_t confirm_every; /**< every Nth message is confirmable; at least 1 */
    uint8_t topic_count;    /**< entries in topics */
    torpor_curve_t curve;   /**< of a key that is yet to be made */
    bool seal;              /**< optional: encrypt messages */
    bool jws;               /**< optional: publish JWS */

    torpor_store_t *backlog;   /**< optional: a store on a region of its own */
    uint16_t backlog_capacity; /**< optional: most readings it keeps, up to 16,384 */
    uint8_t batch_size;        /**< optional: collect this many readings, then sign them once */

    uint8_t command_count;            /**< entries in commands */
    const torpor_command_t *commands; /**< optional: commands beside the built-in ones */

    /** Optional: the time from an authentic reply or, if @p commanded, from the controller */
    int (*set_time)(void *context, uint64_t time, bool commanded);
    /** Optional: makes the generator forget, during a factory reset; returns 0 or an errno */
    int (*ratchet)(void *context);
    void *context; /**< passed to these two and to commands */

    /** Optional: holds the keys in place of the store; needs `torpor_sensor_keys` on RIOT */
    const torpor_key_provider_t *keys;
    const torpor_command_t *builtins; /**< optional: the commands of Torpor's other modules */
    uint8_t builtin_count;            /**< entries in builtins */
    uint16_t
        payload_max; /**< optional: the largest payload that the client carries; bounds batches */

    const torpor_policy_t *policies; /**< optional: one for each topic */
    /** Optional: true if a reading waits to be published, which then comes before the backlog */
    bool (*hurried)(void *context);
#if TORPOR_HAS(MODULE_TORPOR_SENSOR_PRIVATE) || defined(DOXYGEN)
    /** Optional: a @ref TORPOR_TOPIC_BIT for each topic whose values are encrypted for the owner */
    uint32_t private_topics;
#endif
};

/** What a sensor keeps of its registration */
typedef struct {
    uint8_t pin[TORPOR_IDENTITY_SIZE]; /**< the broker's identity, or zeros */
    torpor_session_keys_t keys;        /**< from the registration */
    uint8_t described[8];              /**< hash of the key and templates that it covers */
    uint8_t interval[4];               /**< the interval that it declared, little-endian */
    char alias[TORPOR_ALIAS_MAX + 1];  /**< where messages go; empty before the first */
    uint8_t misses;                    /**< confirmable messages in a row without a reply */
    uint8_t uncopied; /**< 1 if readings may have gone out since the backlog's newest */
    bool unversioned; /**< it is stored as release 0.1.0 did, to which an update may fall back */
} torpor_registration_t;

/**
 * A sensor. `identity`, `key.public_key`, `interval`, `last`, `heard` and `registration.pin`,
 * `backlog.capacity`, `backlog.wanted` and `backlog.error` may be read;
 * the other members are private.
 *
 * It points only to its configuration, so it can be kept in retained RAM across a deep sleep.
 */
typedef struct {
    const torpor_sensor_config_t *config;   /**< its set-up */
    torpor_counter_t counter;               /**< numbers all that it signs */
    uint64_t last;                          /**< the counter of the latest reading */
    torpor_key_t key;                       /**< the current key */
    uint8_t identity[TORPOR_IDENTITY_SIZE]; /**< the first key's thumbprint */
    torpor_registration_t registration;     /**< as in the store */
    uint8_t rotations;                      /**< successions so far */
    bool described;                         /**< the registration covers key and templates */
    bool heard;                             /**< the broker has answered since it was opened */
    uint16_t unconfirmed;                   /**< messages left before a confirmable one */
    uint32_t interval;                      /**< seconds; a command may have changed it */
    uint32_t backoff;                       /**< seconds; 0 unless registering has failed */
    uint32_t retry_at;                      /**< when to try registering again */
#if TORPOR_HAS(MODULE_TORPOR_SENSOR_BACKLOG) || defined(DOXYGEN)
    struct {
        uint64_t accounted;  /**< the highest number that needs no skipped range, or 0 */
        uint64_t newest;     /**< the counter of the newest entry */
        uint32_t first;      /**< position of the oldest reading not known to be stored */
        uint32_t next;       /**< position of the next reading */
        uint32_t urgent;     /**< position of the oldest urgent reading that waits, or UINT32_MAX */
        uint32_t ahead[2];   /**< the first position that was stored out of turn, and the end */
        int error;           /**< why the backlog did not open, or 0; readings then go without it */
        uint16_t capacity;   /**< readings that the ring in flash holds */
        uint16_t wanted;     /**< its capacity once it is empty */
        bool old_format;     /**< the ring is stored as release 0.1.0 did */
        bool resumed;        /**< this boot is the end of a sleep */
        bool unsaved;        /**< flash does not say yet that the ring was emptied */
        bool confirmed_once; /**< since the sensor was opened */
    } backlog;               /**< the backlog's state */
#endif
#if TORPOR_HAS(MODULE_TORPOR_SENSOR_COMMANDS) || defined(DOXYGEN)
    struct torpor_answer *answer; /**< of the command that is running, or NULL */
#endif
#if TORPOR_HAS(MODULE_TORPOR_SENSOR_EVENTS) || defined(DOXYGEN)
    struct {
        uint32_t rested_at; /**< when all attempts to register out of turn are earned back */
        uint32_t pause;     /**< seconds before the next retry; 0 after a success */
        uint32_t retry_at;  /**< when that is */
    } events;               /**< the state of urgent readings */
#endif
#if TORPOR_HAS(MODULE_TORPOR_SENSOR_CHANGE) || defined(DOXYGEN)
    /** For each topic that reports on change: when it last did, or 0, then a level for each field */
    int64_t reported[CONFIG_TORPOR_SENSOR_LEVELS];
#endif
} torpor_sensor_t;

/**
 * @brief   Load the sensor from its store, making a key if there is none. Sends nothing.
 *
 * Call it again after changing the topics or provisioning the store. A backlog that cannot be
 * used is no error here; see `backlog.error`.
 *
 * @retval  0           ready
 * @retval  -EINVAL     a name or unit is invalid, two topics share a name, or there are too many
 * @retval  -ENOBUFS    the work space is too small for the templates
 * @retval  -ENODEV     there is no key, and the generator has no seed
 * @retval  -ENOMEM     the policies need more than @ref CONFIG_TORPOR_SENSOR_LEVELS
 * @retval  -ENOTSUP    the stored key or the configuration needs a module that is not built in
 * @retval  -EBADMSG    a stored record is damaged, or of a later release
 * @retval  <0          the store's error
 */
int torpor_sensor_open(torpor_sensor_t *sensor, const torpor_sensor_config_t *config);

/**
 * @brief   Do a wake-up's work: register if need be, then sign and send one reading
 *
 * After a confirmable message it also sends the backlog and runs waiting commands.
 *
 * @param[in,out] sensor    the sensor
 * @param[in]     topic     index into the configuration's topics
 * @param[in]     values    one for each of the topic's fields
 * @param[in]     now       seconds on any steady clock, for the back-off; it may wrap
 * @param[in]     time      seconds since 1970, or 0 to send no time
 *
 * @return  `TORPOR_SENSOR_SENT`, `_CONFIRMED`, `_QUEUED` or `_UNCHANGED`. With a backlog, the first four errors
 *          below give `_QUEUED` instead.
 * @retval  -ETIMEDOUT  the broker did not answer, or the client's own error
 * @retval  -EACCES     the answer was not authentic: a refusal or a forgery
 * @retval  -EPERM      the broker is not the pinned one
 * @retval  -EAGAIN     not registered and waiting to try again, or a flash write was vetoed
 * @retval  -EPROTONOSUPPORT    the broker is too old for the topics; this answer is not authentic
 * @retval  -EALREADY   the broker has seen higher counters: this store is a copy or a backup
 * @retval  -ERANGE     the broker found the counter too far ahead, or the time wrong
 * @retval  -ENOENT     the operator has deleted the topic, or it has expired
 * @retval  -EINVAL     no such topic, or values that fail @ref torpor_values_fit
 * @retval  -ENOBUFS    the work space is too small
 * @retval  -EDEADLK    the call comes from a command
 * @retval  -ENXIO      the topic is private and the sensor has no owner; nothing was stored or sent
 * @retval  <0          the store's or the generator's error
 */
int torpor_sensor_publish(torpor_sensor_t *sensor, unsigned topic, const torpor_value_t *values,
                          uint32_t now, uint64_t time);

/**
 * @brief   Publish an urgent reading, whatever its topic's policy (module `torpor_sensor_events`)
 *
 * It goes out at once and confirmable, ahead of batch and backlog. If the sensor must register
 * first, it tries even during a back-off. Takes and returns the same as @ref torpor_sensor_publish,
 * but never `_SENT`. After `_QUEUED`, ask @ref torpor_sensor_retry_in.
 */
int torpor_sensor_publish_urgent(torpor_sensor_t *sensor, unsigned topic,
                                 const torpor_value_t *values, uint32_t now, uint64_t time);

/** Seconds from @p now until a queued urgent reading needs @ref torpor_sensor_poll, or `TORPOR_SENSOR_NO_RETRY` */
uint32_t torpor_sensor_retry_in(const torpor_sensor_t *sensor, uint32_t now);

/**
 * @brief   Without a new reading, run the commands that wait at the broker and send the backlog
 *
 * @return  `TORPOR_SENSOR_CONFIRMED`, or an error as from @ref torpor_sensor_publish
 */
int torpor_sensor_poll(torpor_sensor_t *sensor, uint32_t now);

/**
 * @brief   Within a command: put the application's own @p status into the receipt
 *
 * @return  a writer that takes one optional CBOR item of up to @ref TORPOR_ANSWER_MAX bytes, or
 *          @ref TORPOR_PRIVATE_ANSWER_MAX if the sensor has an owner
 * @retval  NULL    no command is running
 */
torpor_cbor_writer_t *torpor_sensor_answer(torpor_sensor_t *sensor, int32_t status);

/** Whether the next @ref torpor_sensor_publish may wait for a reply, so that the radio must listen */
bool torpor_sensor_will_listen(const torpor_sensor_t *sensor);

/**
 * @brief   Replace the key by a new one; the identity stays. The next wake-up tells the broker.
 *
 * @retval  0           done
 * @retval  -EOVERFLOW  the identity has had all its rotations
 * @retval  <0          the store's or the generator's error; the old key is still in use
 */
int torpor_sensor_rotate(torpor_sensor_t *sensor);

/**
 * @brief   Close the sensor before a sleep that loses RAM and ends at @p wake_at
 *
 * @return  its state, which holds no secret. With it the next wake-up needs no flash write and no
 *          reply; without it the next wake-up is like any boot.
 */
uint64_t torpor_sensor_suspend(torpor_sensor_t *sensor, uint32_t wake_at);

/**
 * @brief   Right after @ref torpor_sensor_open, go on from @p state; 0 changes nothing
 *
 * @warning Erase the kept state before this call, and at every other boot. A state that is used
 *          twice, or after the sensor has run again, repeats counters.
 */
void torpor_sensor_resume(torpor_sensor_t *sensor, uint64_t state, uint32_t now);

/** Wipe the secrets that @p sensor holds in RAM */
void torpor_sensor_close(torpor_sensor_t *sensor);

/** A phrase for a result of @ref torpor_sensor_open or @ref torpor_sensor_publish */
const char *torpor_sensor_result_text(int result);

#ifdef __cplusplus
}
#endif

/** @} */

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sensor_node The sensor on RIOT
 * @ingroup     torpor_sensor
 * @brief       The device's one sensor, on the system store and one network interface
 *
 * It has no thread: each call does its work on the caller's stack, which the module enlarges for
 * `main`. Any thread may call, but an interrupt only where that is said. One
 * thread sleeps. doc/sensor.md lists the optional modules.
 * @{
 *
 * @file
 */

#include "torpor/sensor.h"
#include "xfa.h"

#ifdef MODULE_TORPOR_SENSOR_QUEUE
#  include "event.h"
#endif

#if !defined(MODULE_TORPOR_SENSOR_OFFLINE) && !defined(MODULE_TORPOR_SENSOR_LINK)
#  include "net/sock/udp.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/**
 * The broker's IPv6 address. If it is empty, the broker is the router that the sensor hears.
 * `torpor_sensor_sock` needs an address, and also takes `192.0.2.1:5683` or `[2001:db8::1]:5683`.
 */
#ifndef CONFIG_TORPOR_SENSOR_BROKER
#  define CONFIG_TORPOR_SENSOR_BROKER ""
#endif

/** The interface's number, as `sock` counts them. With 0 it is the first, or the stack's choice. */
#ifndef CONFIG_TORPOR_SENSOR_INTERFACE
#  define CONFIG_TORPOR_SENSOR_INTERFACE 0
#endif

/** Seconds that `torpor_sensor_sock` waits for the stack to get an address and a route */
#ifndef CONFIG_TORPOR_SENSOR_ROUTE_PATIENCE
#  define CONFIG_TORPOR_SENSOR_ROUTE_PATIENCE 20
#endif

/** The broker's port */
#ifndef CONFIG_TORPOR_SENSOR_BROKER_PORT
#  define CONFIG_TORPOR_SENSOR_BROKER_PORT 5683
#endif

/**
 * Every Nth message is confirmable, unless the configuration says otherwise. If neither is set, a sensor
 * with a backlog and an interval of up to a minute takes 8, which leaves fewer records to wear its flash.
 */
#ifndef CONFIG_TORPOR_SENSOR_CONFIRM_EVERY
#  define CONFIG_TORPOR_SENSOR_CONFIRM_EVERY 16
#  define TORPOR_CONFIRM_EVERY_UNSET         1 /**< private */
#endif

/** Retransmissions of a confirmable message. With CoAP's usual 4 the radio may be on for 93 s. */
#ifndef CONFIG_TORPOR_SENSOR_RETRANSMITS
#  define CONFIG_TORPOR_SENSOR_RETRANSMITS 2
#endif

/** Seconds that the radio may take to send, after which the device restarts */
#ifndef CONFIG_TORPOR_SENSOR_RADIO_PATIENCE
#  define CONFIG_TORPOR_SENSOR_RADIO_PATIENCE 10
#endif

/** Bytes of work space; see @ref torpor_sensor_config_t::buf */
#ifndef CONFIG_TORPOR_SENSOR_BUFFER_SIZE
#  if defined(MODULE_TORPOR_READING_TYPED)
#    define CONFIG_TORPOR_SENSOR_BUFFER_SIZE 896
#  elif defined(MODULE_TORPOR_SENSOR_BACKLOG) || defined(MODULE_TORPOR_SENSOR_COMMANDS) ||         \
      defined(MODULE_TORPOR_SENSOR_ROTATION) || defined(MODULE_TORPOR_SENSOR_JWS) ||               \
      defined(MODULE_TORPOR_SENSOR_PRIVATE)
#    define CONFIG_TORPOR_SENSOR_BUFFER_SIZE 672
#  else
#    define CONFIG_TORPOR_SENSOR_BUFFER_SIZE 480
#  endif
#endif

/** Bytes of flash for the backlog, right behind the system store */
#ifndef CONFIG_TORPOR_SENSOR_BACKLOG_SIZE
#  define CONFIG_TORPOR_SENSOR_BACKLOG_SIZE 65536
#endif

/** Most readings that the backlog keeps. With 0 that follows from its flash and the topics. */
#ifndef CONFIG_TORPOR_SENSOR_BACKLOG_CAPACITY
#  define CONFIG_TORPOR_SENSOR_BACKLOG_CAPACITY 0
#endif

/** With the backlog: collect this many readings, then sign them once; 0 sends each at once */
#ifndef CONFIG_TORPOR_SENSOR_BATCH
#  define CONFIG_TORPOR_SENSOR_BATCH 0
#endif

/** Bytes for posted readings. Each takes its compact values and up to 8 more. */
#ifndef CONFIG_TORPOR_SENSOR_MAILBOX_SIZE
#  define CONFIG_TORPOR_SENSOR_MAILBOX_SIZE 256
#endif

/** What an application says of its sensor. Optional members may be zero. */
typedef struct {
    const torpor_topic_t *topics;     /**< what it publishes */
    uint8_t topic_count;              /**< entries in topics */
    uint32_t interval;                /**< seconds between readings, or 0 if irregular */
    const char *broker;               /**< optional: in place of @ref CONFIG_TORPOR_SENSOR_BROKER */
    uint16_t confirm_every;           /**< optional: see @ref CONFIG_TORPOR_SENSOR_CONFIRM_EVERY */
    uint8_t command_count;            /**< entries in commands */
    const torpor_command_t *commands; /**< optional: the application's own */
    void *context;                    /**< passed to the commands and to posted */
    const torpor_policy_t
        *policies; /**< optional: one for each topic; needs `torpor_sensor_events` */
    /** Optional: is told what @ref torpor_node_publish returned for a posted reading */
    void (*posted)(void *context, unsigned topic, int result);
#if defined(MODULE_TORPOR_SENSOR_PRIVATE) || defined(DOXYGEN)
    uint32_t private_topics; /**< optional: see @ref torpor_sensor_config_t::private_topics */
#endif
} torpor_node_config_t;

/**
 * @brief   Set the sensor up, making its key on the first boot. Sends nothing.
 *
 * What @p config points to must stay. If the key cannot be loaded or made yet, as before a seed is
 * provisioned, each @ref torpor_node_publish tries again.
 *
 * @retval  -EDESTADDRREQ   the broker is no address that the link takes
 * @retval  -ENETDOWN       there is no network interface
 * @return  otherwise as @ref torpor_sensor_open
 */
int torpor_node_open(const torpor_node_config_t *config);

/**
 * @brief   Sign and send one value for each field of a @p topic, given by its index
 *
 * @retval  -ENETUNREACH    no router answered
 * @retval  -EHOSTUNREACH   the broker is not link-local, which `torpor_onehop` needs
 * @return  otherwise as @ref torpor_sensor_publish or @ref torpor_node_open
 */
int torpor_node_publish(unsigned topic, const torpor_value_t *values);

/** As @ref torpor_node_publish, but see @ref torpor_sensor_publish_urgent */
int torpor_node_publish_urgent(unsigned topic, const torpor_value_t *values);

/**
 * @brief   Hand a reading over without waiting, from any thread, command or interrupt
 *
 * The values are copied, and keep the time of this call. The thread in @ref torpor_node_sleep, or the
 * queue of @ref torpor_node_start, publishes them in order. This needs `torpor_sensor_events`.
 *
 * @retval  0           taken
 * @retval  -EINVAL     no such topic, or values that fail @ref torpor_values_fit
 * @retval  -ENOBUFS    the mailbox is full; see @ref CONFIG_TORPOR_SENSOR_MAILBOX_SIZE
 */
int torpor_node_post(unsigned topic, const torpor_value_t *values);

/** End the present @ref torpor_node_sleep, or else the next. An interrupt may call; needs `torpor_sensor_events`. */
void torpor_node_wake(void);

/** Ask for waiting commands now; returns as @ref torpor_sensor_poll. Needs commands or events. */
int torpor_node_poll(void);

/** Within a command: as @ref torpor_sensor_answer. Of the other calls, a command may only post and wake. */
torpor_cbor_writer_t *torpor_node_answer(int32_t status);

/** Why readings go out without the backlog that is built in, as a store's negative errno; or 0 */
int torpor_node_backlog_error(void);

/**
 * @brief   Sleep until the next reading is due
 *
 * The first sleep ends at a random point of the interval, and each has up to 1/32 of jitter either
 * way, which keeps neighbours apart. With `torpor_power_off` it ends in a boot, and does not return.
 *
 * With `torpor_sensor_events` it meanwhile publishes what is posted and retries urgent readings. An
 * interval of 0 then means that only @ref torpor_node_wake ends it.
 */
void torpor_node_sleep(void);

/** As @ref torpor_node_sleep with `torpor_sensor_events`; false if @ref torpor_node_wake ended it, which leaves the schedule as it was */
bool torpor_node_wait(void);

#if defined(MODULE_TORPOR_SENSOR_QUEUE) || defined(DOXYGEN)
/**
 * @brief   After @ref torpor_node_open, run the sensor on @p queue, in place of a loop that sleeps
 *
 * This needs `torpor_sensor_queue`, and returns at once. The queue's thread does all signing and
 * waiting, so it needs a stack of `THREAD_STACKSIZE_MAIN`, and an exchange holds up its other events.
 * Between the sensor's events the device rests as in @ref torpor_power_sleep, and is never powered off.
 *
 * @param[in] queue     an event queue
 * @param[in] sample    optional: called on the queue now, at each interval and after @ref torpor_node_wake
 */
void torpor_node_start(event_queue_t *queue, void (*sample)(void *context));
#endif

/** Tell the watchdog, if there is one, that long work is going on. Publishing does so itself. */
void torpor_node_alive(void);

/** The sensor, to read its identity and its last counter while no other thread publishes */
const torpor_sensor_t *torpor_node_sensor(void);

/** A phrase for a result of these functions. For 0 it is `ready` until a reading is taken, then `sent`. */
const char *torpor_node_result_text(int result);

/** Rotate the key; returns as @ref torpor_sensor_rotate */
int torpor_node_rotate(void);

/**
 * @brief   Factory reset: the next reading has a new identity and new addresses
 *
 * It also formats a backlog that cannot be opened. Returns 0 or an errno.
 */
int torpor_node_reset(void);

/** Holds the keys, if a module selects `torpor_sensor_keys` and defines this */
extern const torpor_key_provider_t torpor_node_keys;

/** Register a module's @p function as the command @p name; see @ref torpor_command_t */
#define TORPOR_NODE_COMMAND(name, function)                                                        \
    XFA_CONST(torpor_command_t, torpor_node_commands, 0) function##_entry = { name, function }

/** A step at the end of a wake-up */
typedef void (*torpor_node_hook_t)(void);

/** Register a module's @p function, to be called once commands have had their receipts sent */
#define TORPOR_NODE_AFTER_COMMANDS(function)                                                       \
    XFA_CONST(torpor_node_hook_t, torpor_node_hooks, 0) function##_entry = (function)

#if (!defined(MODULE_TORPOR_SENSOR_OFFLINE) && !defined(MODULE_TORPOR_SENSOR_LINK)) ||             \
    defined(DOXYGEN)
/**
 * @brief   The default link's way to the broker; as @ref torpor_coap_client_t::exchange
 *
 * It is CoAP over UDP, unless another module selects `torpor_sensor_transport` and defines this.
 * The radio is on and a route is known when it is called.
 */
int torpor_node_exchange(const sock_udp_ep_t *broker, const torpor_coap_t *request,
                         torpor_coap_t *response);
#endif

#ifdef __cplusplus
}
#endif

/** @} */

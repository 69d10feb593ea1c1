/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_broker_riot The broker on RIOT
 * @ingroup     torpor_broker
 * @brief       The device's one broker: a thread that serves UDP from the system store
 *
 * It starts by itself and admits nobody until an identity is listed or a window is open. With
 * `torpor_fresh_clock` it gives sensors the time and checks theirs. Any thread may call these,
 * but no interrupt.
 * All members may be read.
 * @{
 *
 * @file
 */

#include "torpor/broker.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The UDP port */
#ifndef CONFIG_TORPOR_BROKER_PORT
#  define CONFIG_TORPOR_BROKER_PORT 5683
#endif

/** Sensors, up to @ref TORPOR_BROKER_FLASH_SLOTS */
#ifndef CONFIG_TORPOR_BROKER_SENSORS
#  define CONFIG_TORPOR_BROKER_SENSORS 32
#endif

/** Observations */
#ifndef CONFIG_TORPOR_BROKER_OBSERVERS
#  define CONFIG_TORPOR_BROKER_OBSERVERS 16
#endif

/** Bytes for answers to repeat, for transfers in blocks, and for envelopes until their registration */
#ifndef CONFIG_TORPOR_BROKER_SHELF_SIZE
#  ifdef MODULE_TORPOR_BROKER_PRIVATE
#    define CONFIG_TORPOR_BROKER_SHELF_SIZE 1024
#  elif defined(MODULE_TORPOR_RD)
#    define CONFIG_TORPOR_BROKER_SHELF_SIZE 512
#  else
#    define CONFIG_TORPOR_BROKER_SHELF_SIZE 160
#  endif
#endif

/** Signed messages a second from one address; 0 for no limit */
#ifndef CONFIG_TORPOR_BROKER_RATE
#  define CONFIG_TORPOR_BROKER_RATE 4
#endif

/** Seconds that a reading's time may lie behind the broker's */
#ifndef CONFIG_TORPOR_BROKER_MAX_AGE
#  define CONFIG_TORPOR_BROKER_MAX_AGE 300
#endif

/** Seconds that it may lie ahead */
#ifndef CONFIG_TORPOR_BROKER_MAX_SKEW
#  define CONFIG_TORPOR_BROKER_MAX_SKEW 60
#endif

/** Entries in the operator's list */
#define TORPOR_BROKER_LIST_MAX 128

/** What one other module may add with `XFA_CONST`, as `torpor_broker_extensions`. Calls hold the lock. */
typedef struct {
    torpor_broker_service_t (*open)(torpor_broker_t *broker); /**< gives its resources */
    /** Takes each message that is no request */
    void (*response)(const torpor_endpoint_t *from, const torpor_coap_t *message);
    void (*poll)(void); /**< runs after each message, and once a second */
} torpor_broker_extension_t;

/** Start the thread; auto-init does. While the generator has no seed, the thread waits for one. */
void torpor_broker_start(void);

/**
 * @brief   Lock the broker for calls from torpor/broker.h; then call @ref torpor_broker_release
 *
 * @retval  0   @p broker is set, and locked
 * @retval  <0  it did not open, as @ref torpor_broker_open says; nothing is locked
 */
int torpor_broker_acquire(torpor_broker_t **broker);

/** Unlock the broker */
void torpor_broker_release(void);

/** The time as the broker sees it */
torpor_now_t torpor_broker_now(void);

/**
 * @brief   Put a sensor or a kit on the list in the store, or take it off, and apply that
 *
 * @retval  0           done
 * @retval  -ENOSPC     the list or the store is full
 * @retval  <0          the store's error
 */
int torpor_broker_list(const uint8_t identity[TORPOR_IDENTITY_SIZE], torpor_listing_t listing);

/** Admit up to @p quota unlisted sensors for @p seconds, or until a reboot; 0 or an errno */
int torpor_broker_open_window(uint32_t seconds, uint32_t quota);

#ifdef __cplusplus
}
#endif

/** @} */

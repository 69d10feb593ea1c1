/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sensor_failover A second broker address
 * @ingroup     torpor_sensor
 * @brief       Lets a sensor follow a standby broker that takes over (`torpor_sensor_failover`)
 *
 * Both addresses lead to brokers with one identity and one state, so the sensor moves between them
 * without registering again. It moves when a confirmable message gets no answer or 5.03, and the
 * other address answers. The store keeps the choice through any reset or sleep.
 *
 * On RIOT, selecting the module and giving the address is all that is needed. It works with every
 * link. Call from the thread that has the sensor. Members are the caller's unless marked private.
 * @{
 *
 * @file
 */

#include "torpor/coap.h"
#include "torpor/store.h"
#include "torpor/store/keys.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The second address, written like the first. A provisioned one takes its place. */
#ifndef CONFIG_TORPOR_SENSOR_SECOND_BROKER
#  define CONFIG_TORPOR_SENSOR_SECOND_BROKER ""
#endif

#define TORPOR_FAILOVER_ADDRESS_MAX    55                          /**< characters in an address */
#define TORPOR_FAILOVER_RECORD_ADDRESS (TORPOR_KEYS_SENSOR + 0x11) /**< the provisioned one */
#define TORPOR_FAILOVER_RECORD_MOVED   (TORPOR_KEYS_SENSOR + 0x12) /**< present while it is in use */

/** A client with two addresses. Zero the private members. */
typedef struct {
    /** As @ref torpor_coap_client_t::exchange, with the first address or the @p second */
    int (*exchange)(void *context, bool second, const torpor_coap_t *request,
                    torpor_coap_t *response);
    void (*pause)(void *context); /**< optional: waits a moment for a takeover to end */
    void *context;                /**< passed to both */
    torpor_store_t *store;        /**< the sensor's */
    uint8_t tries;                /**< for one request, at the two addresses in turn; at least 2 */
    bool loaded;                  /**< private */
    bool second;                  /**< private */
} torpor_failover_t;

/** A @ref torpor_coap_client_t::exchange, whose context is a @ref torpor_failover_t */
int torpor_failover_exchange(void *context, const torpor_coap_t *request, torpor_coap_t *response);

#if defined(RIOT_VERSION) || defined(DOXYGEN)

/**
 * @brief   Store the second @p address, as text that the link understands
 *
 * @retval  0           done
 * @retval  -EINVAL     the link cannot use it
 * @retval  <0          the store's error
 */
int torpor_provision_second_broker(torpor_store_t *store, torpor_bytes_t address);

/** For the node: as @ref torpor_node_link_t::open, with the @p first address */
int torpor_node_failover_open(const char *first);

/** For the node: as @ref torpor_node_link_t::exchange */
int torpor_node_failover_exchange(void *context, const torpor_coap_t *request,
                                  torpor_coap_t *response);

#endif

#ifdef __cplusplus
}
#endif

/** @} */

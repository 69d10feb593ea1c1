/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_subscriber_riot The subscriber on RIOT
 * @ingroup     torpor_subscriber
 * @brief       Runs a subscriber over UDP in the caller's thread, which needs 4 kB of stack
 *
 * With `torpor_fresh_clock` it knows the time, and so the age of readings. One thread at a time may
 * use a subscriber, and its callbacks may not.
 * @{
 *
 * @file
 */

#include "torpor/coap/udp.h"
#include "torpor/subscriber.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A subscriber and its socket; `core` may be used between steps */
typedef struct {
    torpor_subscriber_t core;          /**< the subscriber */
    torpor_subscriber_config_t config; /**< private */
    torpor_udp_client_t client;        /**< private */
    uint32_t poll_at;                  /**< private */
    bool stepping;                     /**< private */
} torpor_udp_subscriber_t;

/**
 * @brief   Open a subscriber to @p broker. This copies @p config, and fills in `client` and `nonce`.
 *
 * Port 0 stands for CoAP's 5683. The network stack then points into @p subscriber, which must
 * neither move nor be opened again.
 *
 * @return  as @ref torpor_subscriber_open, or the socket's error
 */
int torpor_udp_subscriber_open(torpor_udp_subscriber_t *subscriber,
                               const torpor_subscriber_config_t *config,
                               const sock_udp_ep_t *broker);

/**
 * @brief   Wait for the next notification or deadline, and deal with it. Call this in a loop.
 *
 * @return  @ref torpor_subscriber_t::error
 */
int torpor_udp_subscriber_step(torpor_udp_subscriber_t *subscriber);

/**
 * @brief   Turn to another @p broker of the same site, such as its standby after a step has failed
 *
 * Keys and counters stay, so no reading is delivered twice. The next attempt observes all anew.
 *
 * @return  0, or the socket's error, after which @p subscriber must not be used
 */
int torpor_udp_subscriber_move(torpor_udp_subscriber_t *subscriber, const sock_udp_ep_t *broker);

#ifdef __cplusplus
}
#endif

/** @} */

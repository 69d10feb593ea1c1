/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sensor_link The sensor's link
 * @ingroup     torpor_sensor
 * @brief       How the sensor on RIOT reaches its broker
 *
 * The default is CoAP on GNRC's first interface. A module replaces it by selecting
 * `torpor_sensor_link` and defining @ref torpor_node_link. The node calls it from one thread at a time.
 * All members may be read.
 * @{
 *
 * @file
 */

#include "torpor/sensor/provision.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A link. Each call that returns an int returns 0 or a negative errno. */
typedef struct {
    /** Prepare, without sending. @p broker is the application's text; if empty, the link finds one. */
    int (*open)(const char *broker);
    /** Wake the link if it rests, then as @ref torpor_coap_client_t::exchange; @p context is NULL */
    int (*exchange)(void *context, const torpor_coap_t *request, torpor_coap_t *response);
    /** End a wake-up: release the last response, and save power until the next exchange */
    void (*rest)(void);
    /** Optional: take on the @p address that @ref torpor_sensor_link_address gives after a reset */
    int (*rename)(const uint8_t address[TORPOR_LINK_ADDRESS_SIZE]);
    uint16_t payload_max; /**< as @ref torpor_sensor_config_t::payload_max */
} torpor_node_link_t;

/** The link in use */
extern const torpor_node_link_t torpor_node_link;

#ifdef __cplusplus
}
#endif

/** @} */

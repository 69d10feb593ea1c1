/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_broker
 * @{
 *
 * @file
 * @brief       Which client may see which sensors
 *
 * A broker whose configuration has `access` treats a sensor that a client may not see as one that
 * does not exist. doc/spec/access.md has the details. A broker on a board has no named clients,
 * and none of this code. Call from the thread that has the broker. All members may be read.
 */

#include "torpor/broker.h"

#ifdef __cplusplus
extern "C" {
#endif

/** How many of the sensors a client may see */
typedef enum {
    TORPOR_SEES_NOTHING, /**< it may only do what a sensor does */
    TORPOR_SEES_SOME,
    TORPOR_SEES_ALL,
} torpor_sight_t;

/** The operator's read rules */
typedef struct torpor_broker_access {
    /** What @p peer may see */
    torpor_sight_t (*sight)(void *context, const torpor_broker_peer_t *peer);
    /** For a @p peer that sees some: whether this sensor or plain topic is among them */
    bool (*covers)(void *context, const torpor_broker_peer_t *peer,
                   const uint8_t identity[TORPOR_IDENTITY_SIZE]);
    void *context; /**< passed to both */
} torpor_broker_access_t;

#if TORPOR_BROKER_HOSTED || defined(DOXYGEN)

/** Call it after the rules have changed: it ends the observations that they no longer allow */
void torpor_broker_review_readers(torpor_broker_t *broker);

/** For a service: whether @p peer may see all sensors */
bool torpor_broker_shows_all(const torpor_broker_t *broker, const torpor_broker_peer_t *peer);

/** For a service: whether @p peer may see what is in @p slot */
bool torpor_broker_shows(torpor_broker_t *broker, const torpor_broker_peer_t *peer, uint32_t slot);

/** For a service: @p hash, changed so that it differs between peers that see different sensors */
uint32_t torpor_broker_hash_view(const torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                                 uint32_t hash);

#else
#  define torpor_broker_shows_all(broker, peer)       true
#  define torpor_broker_shows(broker, peer, slot)     true
#  define torpor_broker_hash_view(broker, peer, hash) (hash)
#endif

#ifdef __cplusplus
}
#endif

/** @} */

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_sixlowpan_sec_router Expansion at the border router
 * @ingroup     torpor_sixlowpan_sec
 * @brief       Translates packets that cross between the mesh and the outside; holds no keys
 *
 * On RIOT, `USEMODULE += torpor_sixlowpan_sec_router` starts it.
 *
 * A packet that does not fit the next link is handed on in its standard form. The IPv6 stack then
 * answers with Packet Too Big, quoting headers that the sender knows.
 *
 * Any thread may read a router's `counts`; its other members are private. One thread at a time may
 * pass packets to it.
 * @{
 *
 * @file
 */

#include "torpor/sixlowpan_sec.h"

#ifdef __cplusplus
extern "C" {
#endif

/** What became of a packet */
typedef enum {
    TORPOR_ROUTER_EXPANDED,   /**< left the mesh in standard form */
    TORPOR_ROUTER_COMPRESSED, /**< entered the mesh compressed */
    TORPOR_ROUTER_UNCHANGED,  /**< needed no translation */
    TORPOR_ROUTER_TOO_BIG,    /**< exceeds the next link's MTU */
    TORPOR_ROUTER_UNKNOWN,    /**< dropped: uses a reserved code */
    TORPOR_ROUTER_MALFORMED,  /**< dropped: shorter than its headers say */
    TORPOR_ROUTER_NO_MEMORY,  /**< dropped: no room to expand it */
    TORPOR_ROUTER_OUTCOMES,   /**< number of outcomes */
} torpor_router_outcome_t;

/** A router's only state; start it zeroed */
typedef struct {
    uint32_t counts[TORPOR_ROUTER_OUTCOMES]; /**< packets by outcome */
} torpor_router_t;

/** Translate a packet that leaves the mesh over a link of @p mtu; false means drop it */
bool torpor_router_leave(torpor_router_t *router, torpor_packet_t *packet, size_t mtu);

/** Translate a packet that enters a mesh of @p mtu; false means drop it */
bool torpor_router_enter(torpor_router_t *router, torpor_packet_t *packet, size_t mtu);

/** The name of an outcome */
const char *torpor_router_outcome_name(torpor_router_outcome_t outcome);

/** RIOT: the counters of the auto-initialised router */
const torpor_router_t *torpor_router_system(void);

#ifdef __cplusplus
}
#endif

/** @} */

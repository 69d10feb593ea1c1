/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_linux_ipsec Linux: an IPsec node
 * @ingroup     torpor_ipsec
 * @brief       IPsec and IKE between two streams of IPv6 packets, in clear inside and protected outside
 *
 * One thread at a time may use a node.
 * @{
 *
 * @file
 */

#include "torpor/ike/command.h"

/** Longest packet, with room to grow */
#define TORPOR_LINUX_PACKET_SIZE (TORPOR_IP_SIZE + UINT16_MAX)

/** Where a packet goes */
typedef enum {
    TORPOR_INSIDE,  /**< to the applications */
    TORPOR_OUTSIDE, /**< to the network */
} torpor_side_t;

/** A node; it must not move while it is open */
typedef struct {
    torpor_ipsec_t ipsec;                                            /**< its IPsec */
    torpor_ike_t ike;                                                /**< its IKE */
    torpor_ike_host_t host;                                          /**< private */
    torpor_ipsec_peer_t peers[TORPOR_IPSEC_PEERS_MAX];               /**< private */
    torpor_ipsec_rule_t rules[TORPOR_IPSEC_RULES_MAX];               /**< private */
    void (*emit)(torpor_side_t side, const torpor_packet_t *packet); /**< private */
    size_t held_len;                                                 /**< private */
    uint8_t held[TORPOR_LINUX_PACKET_SIZE]; /**< private: the last packet that waits for IKE */
} torpor_linux_node_t;

/** printf and inet_pton */
extern const torpor_console_t torpor_linux_console;

/** Open a node that hands its packets to @p emit; returns as @ref torpor_ipsec_open */
int torpor_linux_node_open(torpor_linux_node_t *node, torpor_store_t *store, torpor_rng_t *rng,
                           void (*emit)(torpor_side_t side, const torpor_packet_t *packet));

/** Take a packet from the applications */
torpor_ipsec_outcome_t torpor_linux_node_send(torpor_linux_node_t *node, torpor_packet_t *packet);

/** Take a packet from the network */
torpor_ipsec_outcome_t torpor_linux_node_receive(torpor_linux_node_t *node, uint32_t now,
                                                 torpor_packet_t *packet);

/** Run a line that starts with `ipsec` or `ike`, and wipe it; `#` starts a comment. 0 on success. */
int torpor_linux_node_command(torpor_linux_node_t *node, char *line);

/** @} */

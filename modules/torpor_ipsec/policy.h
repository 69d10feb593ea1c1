/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "options.h"

/* What rules look at in a packet, named from this node's side */
typedef struct {
    const uint8_t *local;
    const uint8_t *remote;
    const uint8_t *transport;
    size_t transport_len;
    uint16_t local_port;
    uint16_t remote_port;
    uint8_t protocol;
} flow_t;

/* False if the packet is malformed. */
bool torpor_ipsec_read_flow(flow_t *flow, torpor_packet_t *packet,
                            torpor_ipsec_direction_t direction);

/* The first rule that matches, or NULL. A fragment matches any protect or discard rule of its
 * addresses, since its ports cannot be trusted, and so does another host's AH. */
const torpor_ipsec_rule_t *torpor_ipsec_find_rule(const torpor_ipsec_t *ipsec, const flow_t *flow,
                                                  bool own);

/* Neighbour discovery, multicast listeners, RPL on the link, and IKE with our peer: without these
 * in clear, nothing else could be delivered. */
bool torpor_ipsec_is_control(const torpor_ipsec_t *ipsec, const flow_t *flow);

/* The same without IKE, and only if it stays on the link. */
bool torpor_ipsec_is_link_control(const torpor_ipsec_t *ipsec, const flow_t *flow);

/* Whether the packet is AH, which may carry in clear the protocol that the rule names. */
bool torpor_ipsec_may_conceal(const flow_t *flow, const torpor_ipsec_rule_t *rule);

static inline bool is_ipsec(uint8_t protocol)
{
    return protocol == TORPOR_PROTO_ESP || protocol == TORPOR_PROTO_AH ||
           protocol == CONFIG_TORPOR_SIXLOWPAN_SEC_PROTOCOL;
}

/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "policy.h"

enum {
    ICMP_LISTENER_QUERY = 130, /* up to here: multicast listeners, then neighbour discovery */
    ICMP_REDIRECT = 137,
    ICMP_LISTENER_REPORT_2 = 143,
    ICMP_RPL = 155,
};

#define PORTS_SIZE    4
#define COMPRESSED_AH 0x80 /* in the first byte of the compressed form */

bool torpor_ipsec_is_address(const uint8_t address[TORPOR_ADDRESS_SIZE])
{
    uint8_t bits = 0;
    for (size_t i = 0; i < TORPOR_ADDRESS_SIZE; i++) {
        bits |= address[i];
    }
    return bits;
}

bool torpor_ipsec_prefix_has(const torpor_ipsec_prefix_t *prefix,
                             const uint8_t address[TORPOR_ADDRESS_SIZE])
{
    size_t whole = prefix->length / 8;
    unsigned bits = prefix->length % 8;

    return memcmp(prefix->address, address, whole) == 0 &&
           (bits == 0 || (prefix->address[whole] ^ address[whole]) >> (8 - bits) == 0);
}

/* GNRC delivers what follows any of these, so the policy must look behind them too. */
static bool _is_skipped(int protocol)
{
    return protocol == TORPOR_PROTO_HOP_OPTIONS || protocol == TORPOR_PROTO_ROUTING ||
           protocol == TORPOR_PROTO_DESTINATION_OPTIONS || protocol == TORPOR_PROTO_MOBILITY;
}

bool torpor_ipsec_read_flow(flow_t *flow, torpor_packet_t *packet,
                            torpor_ipsec_direction_t direction)
{
    bool outbound = direction == TORPOR_IPSEC_OUT;
    torpor_place_t place;
    int protocol = torpor_packet_payload(packet, &place);

    while (_is_skipped(protocol)) {
        protocol = torpor_packet_skip(packet, &place);
    }
    if (protocol < 0) {
        return false;
    }
    uint32_t ports = 0;
    flow->local = packet->data + (outbound ? TORPOR_IP_SOURCE : TORPOR_IP_DESTINATION);
    flow->remote = packet->data + (outbound ? TORPOR_IP_DESTINATION : TORPOR_IP_SOURCE);
    flow->transport = packet->data + place.at;
    flow->transport_len = packet->len - place.at;
    flow->protocol = protocol;
    if (protocol == TORPOR_PROTO_UDP || protocol == TORPOR_PROTO_TCP) {
        if (flow->transport_len < PORTS_SIZE) {
            return false;
        }
        ports = torpor_be_get(flow->transport, PORTS_SIZE);
    }
    if (outbound) {
        ports = ports << 16 | ports >> 16;
    }
    flow->local_port = ports;
    flow->remote_port = ports >> 16;
    return true;
}

bool torpor_ipsec_may_conceal(const flow_t *flow, const torpor_ipsec_rule_t *rule)
{
    bool is_ah = flow->protocol == TORPOR_PROTO_AH ||
                 (flow->protocol == CONFIG_TORPOR_SIXLOWPAN_SEC_PROTOCOL && flow->transport_len &&
                  flow->transport[0] & COMPRESSED_AH);

    return WITH_GATEWAY && is_ah && rule->selector.protocol &&
           rule->selector.protocol != flow->protocol;
}

static bool _matches(const torpor_ipsec_rule_t *rule, const flow_t *flow, bool own)
{
    const torpor_ipsec_selector_t *selector = &rule->selector;

    if (!(selector->has_local ? torpor_ipsec_prefix_has(&selector->local, flow->local) : own) ||
        !torpor_ipsec_prefix_has(&selector->remote, flow->remote)) {
        return false;
    }
    if (flow->protocol == TORPOR_PROTO_FRAGMENT) {
        return rule->action != TORPOR_IPSEC_BYPASS || !selector->protocol;
    }
    if (torpor_ipsec_may_conceal(flow, rule)) {
        return rule->action != TORPOR_IPSEC_BYPASS;
    }
    return (!selector->protocol || selector->protocol == flow->protocol) &&
           (!selector->local_port || selector->local_port == flow->local_port) &&
           (!selector->remote_port || selector->remote_port == flow->remote_port);
}

const torpor_ipsec_rule_t *torpor_ipsec_find_rule(const torpor_ipsec_t *ipsec, const flow_t *flow,
                                                  bool own)
{
    for (unsigned i = 0; i < ipsec->rule_count; i++) {
        if (ipsec->rules[i].action && _matches(&ipsec->rules[i], flow, own)) {
            return &ipsec->rules[i];
        }
    }
    return NULL;
}

static bool _is_on_link(const uint8_t *address)
{
    enum {
        LINK_LOCAL = 0xfe80,
        LINK_MULTICAST = 0xff02
    };
    uint16_t start = torpor_be_get(address, 2);

    return start == LINK_LOCAL || start == LINK_MULTICAST;
}

bool torpor_ipsec_is_control(const torpor_ipsec_t *ipsec, const flow_t *flow)
{
    if (flow->protocol == TORPOR_PROTO_ICMPV6 && flow->transport_len) {
        uint8_t type = flow->transport[0];
        return (type >= ICMP_LISTENER_QUERY && type <= ICMP_REDIRECT) ||
               type == ICMP_LISTENER_REPORT_2 ||
               (type == ICMP_RPL && _is_on_link(flow->local) && _is_on_link(flow->remote));
    }
    if (!TORPOR_ESP_IN_UDP || flow->protocol != TORPOR_PROTO_UDP ||
        flow->local_port != flow->remote_port) {
        return false;
    }
    for (unsigned i = 0; i < ipsec->peer_count; i++) {
        const torpor_ipsec_settings_t *peer = &ipsec->peers[i].settings;
        if (memcmp(peer->address, flow->remote, TORPOR_ADDRESS_SIZE) == 0 &&
            ((flow->local_port == TORPOR_PORT_IKE && has_flag(peer, TORPOR_IPSEC_IKE)) ||
             (flow->local_port == TORPOR_PORT_ENCAPSULATION &&
              has_flag(peer, TORPOR_IPSEC_IKE | TORPOR_IPSEC_UDP)))) {
            return true;
        }
    }
    return false;
}

bool torpor_ipsec_is_link_control(const torpor_ipsec_t *ipsec, const flow_t *flow)
{
    return flow->protocol == TORPOR_PROTO_ICMPV6 && _is_on_link(flow->remote) &&
           torpor_ipsec_is_control(ipsec, flow);
}

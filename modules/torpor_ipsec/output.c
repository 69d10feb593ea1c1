/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "policy.h"
#include "suite.h"

#define ICMP_FIRST_QUERY   128 /* lower types are errors */
#define ICMP_ERROR_SIZE    8
#define QUOTED_HEADERS_MAX 64

static void _enter_tunnel(torpor_packet_t *packet, const torpor_ipsec_settings_t *peer)
{
    uint8_t *inner = packet->data + TORPOR_IP_SIZE;
    const uint8_t *source =
        torpor_ipsec_is_address(peer->local) ? peer->local : inner + TORPOR_IP_SOURCE;

    torpor_packet_move(inner, packet->data, packet->len);
    torpor_ip_header(packet->data, source, peer->address, TORPOR_PROTO_IPV6, packet->len);
    packet->len += TORPOR_IP_SIZE;
}

static torpor_ipsec_outcome_t _take_sequence(torpor_ipsec_peer_t *peer)
{
    torpor_ipsec_sa_t *sa = &peer->out;

    if (sa->sequence >= (has_flag(&peer->settings, TORPOR_IPSEC_ESN) ? UINT64_MAX : UINT32_MAX)) {
        return TORPOR_IPSEC_EXHAUSTED;
    }
    if (has_flag(&peer->settings, TORPOR_IPSEC_IKE)) {
        sa->sequence++;
    }
    else if (torpor_counter_next(&sa->fresh.counter, &sa->sequence) != 0) {
        return TORPOR_IPSEC_STORE_FAILED;
    }
    return TORPOR_IPSEC_SEALED;
}

/* Transport mode joins two hosts, and cannot carry fragments or packets that are still routed. */
static bool _suits(const torpor_ipsec_settings_t *peer, const flow_t *flow, int protocol, bool own)
{
    if (has_flag(peer, TORPOR_IPSEC_TUNNEL)) {
        return own || torpor_ipsec_is_address(peer->local);
    }
    return own && memcmp(flow->remote, peer->address, TORPOR_ADDRESS_SIZE) == 0 &&
           protocol != TORPOR_PROTO_FRAGMENT && protocol != TORPOR_PROTO_ROUTING;
}

static torpor_ipsec_outcome_t _seal(torpor_ipsec_t *ipsec, torpor_ipsec_peer_t *peer,
                                    torpor_packet_t *packet, const flow_t *flow, bool own)
{
    job_t job = { .packet = packet,
                  .suite = suite_of(peer),
                  .sa = &peer->out,
                  .esn = has_flag(&peer->settings, TORPOR_IPSEC_ESN) };

    if (!peer->out.spi) {
#if WITH_IKE
        peer->unsent++;
#endif
        return TORPOR_IPSEC_NO_KEYS;
    }
    if (!_suits(&peer->settings, flow, torpor_packet_payload(packet, &job.place), own)) {
        return TORPOR_IPSEC_MISMATCH;
    }
    size_t len = packet->len;
    if (has_flag(&peer->settings, TORPOR_IPSEC_TUNNEL)) {
        job.place = (torpor_place_t){ .at = TORPOR_IP_SIZE, .type_at = TORPOR_IP_NEXT };
        len += TORPOR_IP_SIZE;
    }
    len += is_ah(job.suite) ? torpor_ah_growth(job.suite) :
                              torpor_esp_growth(job.suite, len - job.place.at);
    len += TORPOR_ESP_IN_UDP && peer->encapsulated ? TORPOR_UDP_SIZE : 0;
    if (len > ipsec->mtu || len > packet->size) {
        return TORPOR_IPSEC_TOO_BIG;
    }
    torpor_ipsec_outcome_t outcome = _take_sequence(peer);
    if (outcome != TORPOR_IPSEC_SEALED) {
        return outcome;
    }
    job.sequence = peer->out.sequence;

    if (has_flag(&peer->settings, TORPOR_IPSEC_TUNNEL)) {
        _enter_tunnel(packet, &peer->settings);
    }
    outcome = is_ah(job.suite) ? torpor_ah_seal(&job) : torpor_esp_seal(&job, ipsec->rng);
    if (outcome != TORPOR_IPSEC_SEALED) {
        return outcome;
    }
    if (TORPOR_ESP_IN_UDP && peer->encapsulated) {
        torpor_udp_encapsulate(packet, &job.place, TORPOR_PORT_ENCAPSULATION);
    }
    if (!has_flag(&peer->settings, TORPOR_IPSEC_STANDARD)) {
        torpor_sixlowpan_sec_compress(packet);
    }
    peer->sent++;
    return TORPOR_IPSEC_SEALED;
}

/* An ICMPv6 error quotes the packet that caused it, in clear even if that came protected. */
static bool _quotes_protected(const torpor_ipsec_t *ipsec, const flow_t *flow, bool own)
{
    uint8_t start[TORPOR_IP_SIZE + QUOTED_HEADERS_MAX];

    if (flow->protocol != TORPOR_PROTO_ICMPV6 ||
        flow->transport_len < ICMP_ERROR_SIZE + TORPOR_IP_SIZE ||
        flow->transport[0] >= ICMP_FIRST_QUERY) {
        return false;
    }
    size_t len = flow->transport_len - ICMP_ERROR_SIZE;
    torpor_packet_t packet = { .data = start, .len = len < sizeof(start) ? len : sizeof(start) };
    flow_t quoted;

    memcpy(start, flow->transport + ICMP_ERROR_SIZE, packet.len);
    torpor_be_put(start + TORPOR_IP_LENGTH, 2, packet.len - TORPOR_IP_SIZE);
    if (!torpor_ipsec_read_flow(&quoted, &packet, TORPOR_IPSEC_IN)) {
        return true;
    }
    const torpor_ipsec_rule_t *rule = torpor_ipsec_find_rule(ipsec, &quoted, own);
    return rule && rule->action == TORPOR_IPSEC_PROTECT && !is_ipsec(quoted.protocol);
}

/* Whether a packet of our own passes whatever the rules say */
static bool _is_exempt(const torpor_ipsec_t *ipsec, const flow_t *flow)
{
    if (WITH_GATEWAY && ipsec->has_inner_side) {
        return torpor_ipsec_is_link_control(ipsec, flow);
    }
    /* A packet that waited for address resolution comes by again, already sealed. */
    return is_ipsec(flow->protocol) || torpor_ipsec_is_control(ipsec, flow);
}

static torpor_ipsec_outcome_t _output(torpor_ipsec_t *ipsec, torpor_packet_t *packet, bool own)
{
    flow_t flow;

    if (!torpor_ipsec_read_flow(&flow, packet, TORPOR_IPSEC_OUT)) {
        return TORPOR_IPSEC_MALFORMED;
    }
    if (own && _is_exempt(ipsec, &flow)) {
        return TORPOR_IPSEC_BYPASSED;
    }
    const torpor_ipsec_rule_t *rule = torpor_ipsec_find_rule(ipsec, &flow, own);
    if (!rule && own) {
        return TORPOR_IPSEC_NO_RULE;
    }
    if (!rule || rule->action == TORPOR_IPSEC_BYPASS) {
        return _quotes_protected(ipsec, &flow, own) ? TORPOR_IPSEC_DISCARDED :
                                                      TORPOR_IPSEC_BYPASSED;
    }
    if (rule->action == TORPOR_IPSEC_DISCARD) {
        return TORPOR_IPSEC_DISCARDED;
    }
    if (flow.protocol == TORPOR_PROTO_FRAGMENT && rule->selector.protocol) {
        return TORPOR_IPSEC_FRAGMENT;
    }
    if (torpor_ipsec_may_conceal(&flow, rule)) {
        return TORPOR_IPSEC_MISMATCH;
    }
    return _seal(ipsec, &ipsec->peers[rule->peer], packet, &flow, own);
}

torpor_ipsec_outcome_t torpor_ipsec_output(torpor_ipsec_t *ipsec, torpor_packet_t *packet, bool own)
{
    torpor_ipsec_outcome_t outcome = _output(ipsec, packet, own);

    ipsec->counts[outcome]++;
    return outcome;
}

torpor_ipsec_outcome_t torpor_ipsec_forward(torpor_ipsec_t *ipsec, torpor_packet_t *packet)
{
    const torpor_ipsec_rule_t *rule = NULL;
    flow_t flow;

    if (torpor_ipsec_read_flow(&flow, packet, TORPOR_IPSEC_IN)) {
        rule = torpor_ipsec_find_rule(ipsec, &flow, false);
    }
    if (!rule || rule->action == TORPOR_IPSEC_BYPASS) {
        return torpor_ipsec_output(ipsec, packet, false);
    }
    torpor_ipsec_outcome_t outcome =
        rule->action == TORPOR_IPSEC_PROTECT ? TORPOR_IPSEC_UNPROTECTED : TORPOR_IPSEC_DISCARDED;
    ipsec->counts[outcome]++;
    return outcome;
}

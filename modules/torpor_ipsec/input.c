/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "policy.h"
#include "suite.h"

#define WORD          4
#define TCP_CHECKSUM  16
#define ICMP_CHECKSUM 2

/* Values of a peer's `behind` */
enum {
    IN_STEP,
    BEHIND,
    BEHIND_REPORTED
};

static torpor_ipsec_sa_t *_find_sa(torpor_ipsec_peer_t *peer, const uint8_t *source, uint32_t spi,
                                   bool ah)
{
    if (!spi || memcmp(peer->settings.address, source, TORPOR_ADDRESS_SIZE) != 0 ||
        ah != is_ah(suite_of(peer))) {
        return NULL;
    }
#if WITH_IKE
    if (peer->previous.spi == spi) {
        return &peer->previous;
    }
#endif
    return peer->in.spi == spi ? &peer->in : NULL;
}

/* A NAT changes the addresses that the checksum covers, but cannot reach the checksum. ESP has
 * vouched for the contents, so it is made anew (RFC 3948, section 3.1.2). */
static void _renew_checksum(torpor_packet_t *packet, const flow_t *flow)
{
    uint8_t *transport = packet->data + (flow->transport - packet->data);
    size_t at = flow->protocol == TORPOR_PROTO_UDP    ? TORPOR_UDP_CHECKSUM :
                flow->protocol == TORPOR_PROTO_TCP    ? TCP_CHECKSUM :
                flow->protocol == TORPOR_PROTO_ICMPV6 ? ICMP_CHECKSUM :
                                                        0;

    if (at && at + 2 <= flow->transport_len) {
        transport[at] = transport[at + 1] = 0;
        uint16_t sum =
            torpor_ip_checksum(packet->data, flow->protocol, transport, flow->transport_len);
        torpor_be_put(transport + at, 2, sum ? sum : UINT16_MAX);
    }
}

/* An authentic packet must still be one that the rules expect from this peer. */
static torpor_ipsec_outcome_t _admit(const torpor_ipsec_t *ipsec, unsigned index, const job_t *job)
{
    const torpor_ipsec_peer_t *peer = &ipsec->peers[index];
    torpor_packet_t *packet = job->packet;
    uint8_t protocol = packet->data[job->place.type_at];
    bool may_be_translated = TORPOR_ESP_IN_UDP && peer->encapsulated;
    bool own = true;
    flow_t flow;

    if (protocol == TORPOR_PROTO_NONE) {
        return TORPOR_IPSEC_DUMMY;
    }
    if (has_flag(&peer->settings, TORPOR_IPSEC_TUNNEL)) {
        const uint8_t *inner = packet->data + job->place.at;
        if (protocol != TORPOR_PROTO_IPV6 || job->place.at + TORPOR_IP_SIZE > packet->len) {
            return TORPOR_IPSEC_MISMATCH;
        }
        own = memcmp(inner + TORPOR_IP_DESTINATION, packet->data + TORPOR_IP_DESTINATION,
                     TORPOR_ADDRESS_SIZE) == 0;
        may_be_translated = false;
        packet->len -= job->place.at;
        torpor_packet_move(packet->data, inner, packet->len);
    }
    if (!torpor_ipsec_read_flow(&flow, packet, TORPOR_IPSEC_IN)) {
        return TORPOR_IPSEC_MALFORMED;
    }
    if (may_be_translated) {
        _renew_checksum(packet, &flow);
    }
    const torpor_ipsec_rule_t *rule = torpor_ipsec_find_rule(ipsec, &flow, own);
    if (!rule || rule->action != TORPOR_IPSEC_PROTECT || rule->peer != index ||
        (own && is_ipsec(flow.protocol)) || torpor_ipsec_may_conceal(&flow, rule)) {
        return TORPOR_IPSEC_MISMATCH;
    }
    return flow.protocol == TORPOR_PROTO_FRAGMENT && rule->selector.protocol ?
               TORPOR_IPSEC_FRAGMENT :
               TORPOR_IPSEC_OPENED;
}

/* A repeat of the latest packet is the link's doing, and other suites never count anew. */
static void _note_old_number(torpor_ipsec_peer_t *peer, const job_t *job)
{
    if (WITH_STATIC_HOSTS && peer->behind == IN_STEP && job->sequence < job->sa->sequence &&
        job->suite->cipher != CIPHER_CCM && !has_flag(&peer->settings, TORPOR_IPSEC_IKE)) {
        peer->behind = BEHIND;
    }
}

int torpor_ipsec_take_restarted(torpor_ipsec_t *ipsec)
{
    for (int i = 0; WITH_STATIC_HOSTS && i < ipsec->peer_count; i++) {
        if (ipsec->peers[i].behind == BEHIND) {
            ipsec->peers[i].behind = BEHIND_REPORTED;
            return i;
        }
    }
    return -1;
}

static torpor_ipsec_outcome_t _open(torpor_ipsec_t *ipsec, job_t *job, int protocol)
{
    bool ah = protocol == TORPOR_PROTO_AH;
    const torpor_packet_t *packet = job->packet;
    size_t spi_at = job->place.at + (ah ? TORPOR_AH_SPI : 0);
    torpor_ipsec_sa_t *sa = NULL;
    unsigned index;

    if (spi_at + 2 * WORD > packet->len) {
        return TORPOR_IPSEC_MALFORMED;
    }
    uint32_t spi = torpor_be_get(packet->data + spi_at, WORD);
    for (index = 0; index < ipsec->peer_count; index++) {
        if ((sa = _find_sa(&ipsec->peers[index], packet->data + TORPOR_IP_SOURCE, spi, ah))) {
            break;
        }
    }
    if (!sa) {
        return TORPOR_IPSEC_UNKNOWN_SPI;
    }
    torpor_ipsec_peer_t *peer = &ipsec->peers[index];
    /* After IKE, either form must be accepted at any time (RFC 7296, section 2.23). */
    if (TORPOR_ESP_IN_UDP && !has_flag(&peer->settings, TORPOR_IPSEC_IKE) &&
        peer->encapsulated != (protocol == TORPOR_PROTO_UDP)) {
        return TORPOR_IPSEC_MISMATCH;
    }
    job->sa = sa;
    job->suite = suite_of(peer);
    job->esn = has_flag(&peer->settings, TORPOR_IPSEC_ESN);
    job->sequence = torpor_be_get(packet->data + spi_at + WORD, WORD);
    if (job->esn) {
        job->sequence = torpor_fresh_recover(sa->sequence, job->sequence, 32);
    }
    bool checks_replay = !has_flag(&peer->settings, TORPOR_IPSEC_NO_REPLAY_CHECK);
    if (checks_replay && torpor_peer_check(&sa->fresh.window, job->sequence) != TORPOR_FRESH) {
        _note_old_number(peer, job);
        return TORPOR_IPSEC_REPLAYED;
    }
    torpor_ipsec_outcome_t outcome = is_ah(job->suite) ? torpor_ah_open(job) : torpor_esp_open(job);
    if (outcome != TORPOR_IPSEC_OPENED) {
        return outcome;
    }
    if (checks_replay && torpor_peer_accept(&sa->fresh.window, job->sequence) != 0) {
        return TORPOR_IPSEC_STORE_FAILED;
    }
    sa->sequence = checks_replay ? torpor_peer_highest(&sa->fresh.window) : job->sequence;
    if (WITH_STATIC_HOSTS) {
        peer->behind = IN_STEP;
    }
    peer->received++;
    return _admit(ipsec, index, job);
}

static torpor_ipsec_outcome_t _check_clear(const torpor_ipsec_t *ipsec, const flow_t *flow)
{
    /* AH or ESP where we do not open it; GNRC would skip the header and deliver the rest. */
    if (is_ipsec(flow->protocol)) {
        return TORPOR_IPSEC_MALFORMED;
    }
    if (torpor_ipsec_is_control(ipsec, flow)) {
        return TORPOR_IPSEC_BYPASSED;
    }
    const torpor_ipsec_rule_t *rule = torpor_ipsec_find_rule(ipsec, flow, true);
    if (rule && rule->action == TORPOR_IPSEC_BYPASS) {
        return TORPOR_IPSEC_BYPASSED;
    }
    if (flow->protocol == TORPOR_PROTO_FRAGMENT) {
        return TORPOR_IPSEC_FRAGMENT;
    }
    if (!rule) {
        return TORPOR_IPSEC_NO_RULE;
    }
    return rule->action == TORPOR_IPSEC_PROTECT ? TORPOR_IPSEC_UNPROTECTED : TORPOR_IPSEC_DISCARDED;
}

static torpor_ipsec_outcome_t _input(torpor_ipsec_t *ipsec, torpor_packet_t *packet)
{
    job_t job = { .packet = packet };
    flow_t flow;

    if (torpor_sixlowpan_sec_expand(packet) < 0 ||
        !torpor_ipsec_read_flow(&flow, packet, TORPOR_IPSEC_IN)) {
        return TORPOR_IPSEC_MALFORMED;
    }
    int protocol = torpor_packet_payload(packet, &job.place);
    if (TORPOR_ESP_IN_UDP && protocol == TORPOR_PROTO_UDP &&
        torpor_udp_is_esp(flow.transport, flow.transport_len)) {
        torpor_packet_splice(packet, job.place.at, TORPOR_UDP_SIZE, 0);
    }
    else if (protocol != TORPOR_PROTO_ESP && protocol != TORPOR_PROTO_AH) {
        return _check_clear(ipsec, &flow);
    }
    return _open(ipsec, &job, protocol);
}

torpor_ipsec_outcome_t torpor_ipsec_input(torpor_ipsec_t *ipsec, torpor_packet_t *packet)
{
    torpor_ipsec_outcome_t outcome = _input(ipsec, packet);

    ipsec->counts[outcome]++;
    return outcome;
}

/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "auto_init_utils.h"
#include "log.h"
#include "mutex.h"
#include "net/gnrc/tx_sync.h"
#include "net/ipv6/hdr.h"
#include "torpor/base/riot.h"
#include "torpor/ipsec/riot.h"
#include "torpor/sixlowpan_sec/filter.h"

#ifndef TORPOR_IPSEC_STACK_SIZE
#  define TORPOR_IPSEC_STACK_SIZE                                                                  \
      (THREAD_STACKSIZE_DEFAULT +                                                                  \
       (IS_USED(MODULE_TORPOR_IPSEC_CBC) || IS_USED(MODULE_TORPOR_IPSEC_AH) ? 1024 : 256))
#endif

#define MESSAGE_FLUSH 0x7501
#define LINK_LOCAL    0xfe80

/* Whether GNRC sends on packets that it received, by a route or by their routing header */
#define FORWARDS (IS_USED(MODULE_GNRC_IPV6_ROUTER) || IS_USED(MODULE_GNRC_IPV6_EXT_RH))

_Static_assert(CONFIG_TORPOR_IPSEC_PEERS <= TORPOR_IPSEC_PEERS_MAX &&
                   CONFIG_TORPOR_IPSEC_RULES <= TORPOR_IPSEC_RULES_MAX,
               "the store has no keys for so many");

_Static_assert(!FORWARDS || IS_USED(MODULE_TORPOR_IPSEC_GATEWAY),
               "forwarded AH would pass around the rules");

/* Where an outbound packet comes from; the last two are being forwarded. */
typedef enum {
    OWN,
    RECEIVED,
    REQUEUED
} origin_t;

static torpor_ipsec_peer_t _peers[CONFIG_TORPOR_IPSEC_PEERS];
static torpor_ipsec_rule_t _rules[CONFIG_TORPOR_IPSEC_RULES];
static torpor_ipsec_t _ipsec;
static mutex_t _mutex;
static torpor_filter_t _filter;
static kernel_pid_t _pid;
static void (*_changed)(void);
static gnrc_pktsnip_t *_held;

torpor_ipsec_t *torpor_ipsec_acquire(void)
{
    TORPOR_ASSERT_THREAD();
    assert(thread_getpid() != _pid);
    mutex_lock(&_mutex);
    /* Set here, so that a firmware that never needs the generator does not link it. */
    _ipsec.rng = torpor_rng_system();
    return &_ipsec;
}

static void _release(bool changed)
{
    mutex_unlock(&_mutex);
    if (IS_USED(MODULE_TORPOR_IPSEC_EXCHANGE) && changed && _changed) {
        _changed();
    }
}

void torpor_ipsec_release(void)
{
    _release(true);
}

void torpor_ipsec_watch(void (*changed)(void))
{
    _changed = changed;
}

void torpor_ipsec_lock(void *unused, bool take)
{
    (void)unused;
    (take ? mutex_lock : mutex_unlock)(&_mutex);
}

void torpor_ipsec_flush(bool send)
{
    /* Any pointer but NULL says yes. */
    msg_t message = { .type = MESSAGE_FLUSH, .content.ptr = send ? &_held : NULL };

    msg_send(&message, _pid);
}

/* Link-local or multicast: the sender may name the interface, and GNRC then obeys. */
static bool _is_scoped(const ipv6_addr_t *address)
{
    return torpor_be_get(address->u8, 2) == LINK_LOCAL || ipv6_addr_is_multicast(address);
}

static bool _choose_source(ipv6_addr_t *local, const ipv6_addr_t *remote, gnrc_netif_t *netif)
{
    if (!netif || !_is_scoped(remote)) {
        gnrc_netif_t *routed = torpor_filter_route(remote->u8);
        netif = routed ? routed : netif;
    }
    if (!netif && !(netif = gnrc_netif_iter(NULL))) {
        return false;
    }
    const ipv6_addr_t *best = gnrc_netif_ipv6_addr_best_src(netif, remote, false);
    if (best) {
        *local = *best;
    }
    return best;
}

bool torpor_ipsec_source(uint8_t local[TORPOR_ADDRESS_SIZE],
                         const uint8_t remote[TORPOR_ADDRESS_SIZE])
{
    ipv6_addr_t from;
    ipv6_addr_t to;

    memcpy(&to, remote, sizeof(to));
    if (!_choose_source(&from, &to, NULL) ||
        ipv6_addr_is_link_local(&from) != ipv6_addr_is_link_local(&to)) {
        return false;
    }
    memcpy(local, &from, sizeof(from));
    return true;
}

static bool _is_mine(const ipv6_addr_t *address)
{
    return ipv6_addr_is_loopback(address) || gnrc_netif_get_by_ipv6_addr(address);
}

static bool _is_transport(const gnrc_pktsnip_t *snip)
{
    uint8_t protocol = gnrc_nettype_to_protnum(snip->type);

    return protocol == PROTNUM_UDP || protocol == PROTNUM_TCP || protocol == PROTNUM_ICMPV6;
}

/* Fills in what the IPv6 thread would, since protection must cover it. */
static void _complete(torpor_packet_t *packet, const gnrc_pktsnip_t *ipv6, gnrc_netif_t *netif)
{
    ipv6_hdr_t *header = (ipv6_hdr_t *)packet->data;
    size_t at = ipv6->size;

    header->len = byteorder_htons(packet->len - sizeof(*header));
    if (header->nh == PROTNUM_RESERVED) {
        header->nh = ipv6->next ? gnrc_nettype_to_protnum(ipv6->next->type) : PROTNUM_IPV6_NONXT;
    }
    if (!header->hl) {
        header->hl = netif ? netif->cur_hl : CONFIG_GNRC_NETIF_DEFAULT_HL;
    }
    if (ipv6_addr_is_unspecified(&header->src)) {
        _choose_source(&header->src, &header->dst, netif);
    }
    for (const gnrc_pktsnip_t *snip = ipv6->next; snip; at += snip->size, snip = snip->next) {
        /* GNRC writes the checksum through these stand-ins into the copy, and only reads the rest. */
        gnrc_pktsnip_t pseudo = *ipv6;
        gnrc_pktsnip_t transport = *snip;
        pseudo.data = header;
        transport.data = packet->data + at;
        if (gnrc_netreg_calc_csum(&transport, &pseudo) != -ENOENT) {
            return;
        }
    }
}

/* Packets that GNRC forwards come by here too when they have waited for a neighbour. Those have a
 * hop limit, a foreign source and no marked transport header. */
static bool _is_own(const gnrc_pktsnip_t *ipv6)
{
    const ipv6_hdr_t *header = ipv6->data;

    return !FORWARDS || !header->hl || (ipv6->next && _is_transport(ipv6->next)) ||
           ipv6_addr_is_unspecified(&header->src) || _is_mine(&header->src);
}

/* A copy in one piece with room to grow. */
static gnrc_pktsnip_t *_flatten(const gnrc_pktsnip_t *first, size_t len, torpor_packet_t *packet)
{
    gnrc_pktsnip_t *flat =
        gnrc_pktbuf_add(NULL, NULL, len + TORPOR_IPSEC_GROWTH_MAX, GNRC_NETTYPE_IPV6);

    if (!flat) {
        _ipsec.counts[TORPOR_IPSEC_NO_MEMORY]++;
        return NULL;
    }
    *packet = (torpor_packet_t){ flat->data, 0, flat->size };
    for (; packet->len < len; packet->len += first->size, first = first->next) {
        memcpy(packet->data + packet->len, first->data, first->size);
    }
    return flat;
}

/* Sends a sealed packet in the form that the IPv6 thread takes: its header, then the rest. */
static void _transmit(gnrc_pktsnip_t *flat, gnrc_netif_t *netif, gnrc_pktsnip_t *sync)
{
    gnrc_pktsnip_t *pkt = gnrc_pktbuf_mark(flat, sizeof(ipv6_hdr_t), GNRC_NETTYPE_IPV6);

    flat->type = GNRC_NETTYPE_UNDEF;
    flat->next = sync;
    if (!pkt) {
        _ipsec.counts[TORPOR_IPSEC_NO_MEMORY]++;
        gnrc_pktbuf_release(flat);
        return;
    }
    pkt->next = flat;
    gnrc_pktsnip_t *link = netif ? gnrc_netif_hdr_build(NULL, 0, NULL, 0) : NULL;
    if (link) {
        gnrc_netif_hdr_set_netif(link->data, netif);
        pkt = gnrc_pkt_prepend(pkt, link);
    }
    torpor_filter_pass(&_filter, pkt, GNRC_NETAPI_MSG_TYPE_SND);
}

/* Applies the policy to the packet that starts at `ipv6`. Returns true if `pkt` is to go on as it
 * is; if not, it was released. */
static bool _apply(gnrc_pktsnip_t *pkt, const gnrc_pktsnip_t *ipv6, origin_t origin)
{
    gnrc_netif_t *netif = pkt != ipv6 ? gnrc_netif_hdr_get_netif(pkt->data) : NULL;
    torpor_packet_t packet;
    gnrc_pktsnip_t *flat =
        _flatten(ipv6, origin == RECEIVED ? ipv6->size : gnrc_pkt_len(ipv6), &packet);

    if (!flat) {
        gnrc_pktbuf_release_error(pkt, ENOMEM);
        return false;
    }
    if (origin == OWN) {
        _complete(&packet, ipv6, netif);
    }
    mutex_lock(&_mutex);
    torpor_ipsec_outcome_t outcome = origin == RECEIVED ?
                                         torpor_ipsec_forward(&_ipsec, &packet) :
                                         torpor_ipsec_output(&_ipsec, &packet, origin == OWN);
    _release(outcome == TORPOR_IPSEC_SEALED || outcome == TORPOR_IPSEC_NO_KEYS);
    gnrc_pktbuf_realloc_data(flat, packet.len);

    int error = 0;
    if (outcome == TORPOR_IPSEC_SEALED) {
        _transmit(flat, netif, IS_USED(MODULE_GNRC_TX_SYNC) ? gnrc_tx_sync_split(pkt) : NULL);
    }
    else if (IS_USED(MODULE_TORPOR_IPSEC_EXCHANGE) && outcome == TORPOR_IPSEC_NO_KEYS &&
             origin == OWN) {
        gnrc_pktbuf_release(_held);
        _held = flat;
    }
    else {
        gnrc_pktbuf_release(flat);
        error = outcome == TORPOR_IPSEC_TOO_BIG ? EMSGSIZE : EACCES;
    }
    if (outcome != TORPOR_IPSEC_BYPASSED) {
        gnrc_pktbuf_release_error(pkt, error);
    }
    return outcome == TORPOR_IPSEC_BYPASSED;
}

static void _send(gnrc_pktsnip_t *pkt)
{
    const gnrc_pktsnip_t *ipv6 = pkt->type == GNRC_NETTYPE_NETIF ? pkt->next : pkt;

    if (!ipv6 || ipv6->size < sizeof(ipv6_hdr_t)) {
        gnrc_pktbuf_release_error(pkt, EINVAL);
        return;
    }
    const ipv6_addr_t *destination = &((const ipv6_hdr_t *)ipv6->data)->dst;
    bool own = _is_own(ipv6);
    bool loops = !ipv6_addr_is_multicast(destination) && _is_mine(destination);

    /* What loops back is not checked again, so a source route must not lead there. */
    if (loops && !own) {
        gnrc_pktbuf_release(pkt);
    }
    else if ((loops && !_is_scoped(destination)) || _apply(pkt, ipv6, own ? OWN : REQUEUED)) {
        torpor_filter_pass(&_filter, pkt, GNRC_NETAPI_MSG_TYPE_SND);
    }
}

static void _forward(gnrc_pktsnip_t *pkt)
{
    const ipv6_addr_t *source = &((const ipv6_hdr_t *)pkt->data)->src;

    /* With such a source it would count as our own if it came by again. */
    if (_is_mine(source) || ipv6_addr_is_unspecified(source)) {
        _ipsec.counts[TORPOR_IPSEC_MISMATCH]++;
        gnrc_pktbuf_release(pkt);
    }
    else if (_apply(pkt, pkt, RECEIVED)) {
        torpor_filter_pass(&_filter, pkt, GNRC_NETAPI_MSG_TYPE_RCV);
    }
}

/* With its module, GNRC forwards a source-routed packet that has segments left. */
static bool _is_passing_through(gnrc_pktsnip_t *pkt)
{
    torpor_packet_t packet = { pkt->data, pkt->size, pkt->size };
    const ipv6_addr_t *destination = &((ipv6_hdr_t *)pkt->data)->dst;
    torpor_place_t place;
    int protocol = torpor_packet_payload(&packet, &place);

    if (protocol < 0 || ipv6_addr_is_multicast(destination)) {
        return false;
    }
    return !_is_mine(destination) ||
           (IS_USED(MODULE_GNRC_IPV6_EXT_RH) && protocol == TORPOR_PROTO_ROUTING);
}

static void _receive(gnrc_pktsnip_t *pkt)
{
    torpor_packet_t packet;

    /* What this node sends to itself arrives without a link header. */
    if (pkt->next) {
        if (FORWARDS && _is_passing_through(pkt)) {
            _forward(pkt);
            return;
        }
        if (!(pkt = torpor_filter_edit(pkt, &packet))) {
            _ipsec.counts[TORPOR_IPSEC_NO_MEMORY]++;
            return;
        }
        mutex_lock(&_mutex);
        torpor_ipsec_outcome_t outcome = torpor_ipsec_input(&_ipsec, &packet);
        int restarted =
            outcome == TORPOR_IPSEC_REPLAYED ? torpor_ipsec_take_restarted(&_ipsec) : -1;
        _release(outcome == TORPOR_IPSEC_OPENED);
        if ((IS_USED(MODULE_TORPOR_IPSEC_CBC) || IS_USED(MODULE_TORPOR_IPSEC_AH)) &&
            restarted >= 0) {
            LOG_WARNING(TORPOR_IPSEC_RESTARTED_FORMAT, restarted);
        }
        if (outcome > TORPOR_IPSEC_OPENED) {
            gnrc_pktbuf_release(pkt);
            return;
        }
        gnrc_pktbuf_realloc_data(pkt, packet.len);
    }
    torpor_filter_pass(&_filter, pkt, GNRC_NETAPI_MSG_TYPE_RCV);
}

static void _flush(bool send)
{
    gnrc_pktsnip_t *pkt = _held;

    _held = NULL;
    if (pkt && (!send || _apply(pkt, pkt, OWN))) {
        gnrc_pktbuf_release(pkt);
    }
}

static void _handle(gnrc_pktsnip_t *pkt, uint16_t type)
{
    if (type == GNRC_NETAPI_MSG_TYPE_RCV) {
        _receive(pkt);
    }
    else if (type == GNRC_NETAPI_MSG_TYPE_SND) {
        _send(pkt);
    }
    else if (IS_USED(MODULE_TORPOR_IPSEC_EXCHANGE) && type == MESSAGE_FLUSH) {
        _flush(pkt != NULL);
    }
}

#if IS_USED(MODULE_GNRC_SIXLOWPAN_FRAG_VRB)
#  include "net/gnrc/sixlowpan/frag/vrb.h"

__typeof__(gnrc_sixlowpan_frag_vrb_from_route) __real_gnrc_sixlowpan_frag_vrb_from_route;

/* 6LoWPAN would forward fragments one by one, around the policy. Given NULL, it reassembles. */
gnrc_sixlowpan_frag_vrb_t *
__wrap_gnrc_sixlowpan_frag_vrb_from_route(const gnrc_sixlowpan_frag_rb_base_t *base,
                                          gnrc_netif_t *netif, const gnrc_pktsnip_t *header)
{
    bool checks_forwarded = false;

    mutex_lock(&_mutex);
    for (size_t i = 0; i < ARRAY_SIZE(_rules); i++) {
        checks_forwarded |= _rules[i].action && _rules[i].selector.has_local;
    }
    mutex_unlock(&_mutex);
    return checks_forwarded ? NULL : __real_gnrc_sixlowpan_frag_vrb_from_route(base, netif, header);
}
#endif

static void auto_init_torpor_ipsec(void)
{
    static char stack[TORPOR_IPSEC_STACK_SIZE];

    _ipsec.store = torpor_store_system();
    _ipsec.rng = IS_USED(MODULE_TORPOR_IPSEC_CBC) ? torpor_rng_system() : NULL;
    _ipsec.peers = _peers;
    _ipsec.rules = _rules;
    _ipsec.peer_count = ARRAY_SIZE(_peers);
    _ipsec.rule_count = ARRAY_SIZE(_rules);
    _ipsec.mtu = CONFIG_TORPOR_IPSEC_MTU;
    if (torpor_ipsec_open(&_ipsec) != 0) {
        LOG_ERROR("ipsec: no usable policy, dropping all traffic\n");
    }
    _filter.handle = _handle;
    _filter.rank = TORPOR_FILTER_IPSEC;
    _pid = torpor_filter_start(&_filter, stack, sizeof(stack), "ipsec");
}

AUTO_INIT(auto_init_torpor_ipsec, AUTO_INIT_PRIO_TORPOR_IPSEC);

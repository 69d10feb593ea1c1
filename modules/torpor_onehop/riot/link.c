/*
 * SPDX-License-Identifier: MIT
 */

/* Takes GNRC's place between the sockets and the interface, through netreg callbacks. */

#include <string.h>

#include "auto_init.h"
#include "auto_init_priorities.h"
#include "auto_init_utils.h"
#include "link.h"
#include "macros/utils.h"
#include "net/gnrc.h"
#include "net/gnrc/ipv6.h"
#include "net/gnrc/tx_sync.h"
#include "net/ieee802154.h"
#include "net/inet_csum.h"
#include "net/udp.h"
#include "random.h"

#define FRAME_ROOM         (IEEE802154_FRAME_LEN_MAX - IEEE802154_MAX_HDR_LEN - IEEE802154_FCS_LEN)
#define ICMP_CHECKSUM_AT   2
#define CHECKSUM_OF_INTACT 0xffff

static gnrc_netif_t *_netif;
static uint16_t _room = FRAME_ROOM;
static uint16_t _tag;

/* The one packet that is being reassembled */
static mutex_t _lock = MUTEX_INIT;
static torpor_onehop_packet_t _incoming;
static gnrc_pktsnip_t *_body;

/* gnrc_sock calls this, but it is in the IPv6 thread's module. */
ipv6_hdr_t *gnrc_ipv6_get_header(gnrc_pktsnip_t *pkt)
{
    return gnrc_pktsnip_search_type(pkt, GNRC_NETTYPE_IPV6)->data;
}

void torpor_onehop_address(ipv6_addr_t *address, const uint8_t link[TORPOR_ONEHOP_ADDRESS_SIZE])
{
    ipv6_addr_set_link_local_prefix(address);
    memcpy(&address->u8[IID_START], link, TORPOR_ONEHOP_ADDRESS_SIZE);
    address->u8[IID_START] ^= UNIVERSAL_LOCAL_BIT;
}

/* Fills in the IPv6 header that the frames stand for, and returns the sum over the packet. */
static uint16_t _sum(ipv6_hdr_t *header, const torpor_onehop_packet_t *packet, const uint8_t *body,
                     bool incoming)
{
    uint16_t len = sizeof(packet->head) + packet->size;

    *header = (ipv6_hdr_t){ .len = byteorder_htons(len), .nh = packet->protocol };
    header->hl = packet->hop_limit;
    ipv6_hdr_set_version(header);
    torpor_onehop_address(&header->src, incoming ? packet->neighbour : _netif->l2addr);
    torpor_onehop_address(&header->dst, incoming ? _netif->l2addr : packet->neighbour);
    if (packet->group) {
        header->dst = (ipv6_addr_t)IPV6_ADDR_ALL_NODES_LINK_LOCAL;
        header->dst.u8[sizeof(ipv6_addr_t) - 1] = packet->group;
    }
    uint16_t sum = ipv6_hdr_inet_csum(0, header, packet->protocol, len);
    return inet_csum(inet_csum(sum, packet->head, sizeof(packet->head)), body, packet->size);
}

static void _drop_incoming(void)
{
    gnrc_pktbuf_release(_body);
    _body = NULL;
}

static bool _send_frame(torpor_onehop_packet_t *packet, const uint8_t *body)
{
    gnrc_tx_sync_t sent;
    gnrc_pktsnip_t *frame = gnrc_netif_hdr_build(NULL, 0, packet->neighbour,
                                                 packet->group ? 0 : sizeof(packet->neighbour));
    if (!frame) {
        return false;
    }
    ((gnrc_netif_hdr_t *)frame->data)->flags = packet->group ? GNRC_NETIF_HDR_FLAGS_MULTICAST : 0;
    frame->next = gnrc_pktbuf_add(NULL, NULL, _room, GNRC_NETTYPE_UNDEF);
    if (frame->next && gnrc_tx_sync_append(frame, &sent) == 0) {
        gnrc_pktbuf_realloc_data(frame->next,
                                 torpor_onehop_put(packet, body, frame->next->data, _room));
        if (gnrc_netif_send(_netif, frame) > 0) {
            gnrc_tx_sync(&sent);
            return true;
        }
    }
    gnrc_pktbuf_release(frame);
    return false;
}

void torpor_onehop_send(torpor_onehop_packet_t *packet, const uint8_t *body)
{
    bool udp = packet->protocol == TORPOR_ONEHOP_UDP;
    ipv6_hdr_t header;

    if (!_netif) {
        return;
    }
    /* With no timer, this is what frees the start of a packet whose rest was lost. */
    mutex_lock(&_lock);
    _drop_incoming();
    packet->tag = _tag++;
    mutex_unlock(&_lock);

    uint16_t checksum = ~_sum(&header, packet, body, false);
    byteorder_htobebufs(packet->head + (udp ? offsetof(udp_hdr_t, checksum) : ICMP_CHECKSUM_AT),
                        checksum ? checksum : UINT16_MAX);
    while (_send_frame(packet, body) && packet->done < packet->size) {
    }
}

/* Runs in the sender's thread. */
static void _from_socket(uint16_t command, gnrc_pktsnip_t *pkt, void *context)
{
    (void)command;
    (void)context;
    const ipv6_addr_t *to = &gnrc_ipv6_get_header(pkt)->dst;
    gnrc_pktsnip_t *udp = gnrc_pktsnip_search_type(pkt, GNRC_NETTYPE_UDP);
    torpor_onehop_packet_t packet = {
        .size = udp->next->size,
        .protocol = TORPOR_ONEHOP_UDP,
        .hop_limit = CONFIG_GNRC_NETIF_DEFAULT_HL,
    };

    memcpy(packet.neighbour, &to->u8[IID_START], sizeof(packet.neighbour));
    packet.neighbour[0] ^= UNIVERSAL_LOCAL_BIT;
    memcpy(packet.head, udp->data, offsetof(udp_hdr_t, length));
    byteorder_htobebufs(packet.head + offsetof(udp_hdr_t, length), sizeof(udp_hdr_t) + packet.size);
    if (ipv6_addr_is_link_local(to) && !ipv6_addr_is_multicast(to) &&
        udp->next->size <= TORPOR_ONEHOP_BODY_MAX) {
        torpor_onehop_send(&packet, udp->next->data);
    }
    gnrc_pktbuf_release(pkt);
}

/* Hands the whole packet to its socket. `link` is the interface header of its last frame. */
static void _deliver(gnrc_pktsnip_t *link)
{
    const uint8_t *head = _incoming.head;
    ipv6_hdr_t header;

    if (_sum(&header, &_incoming, _body->data, true) != CHECKSUM_OF_INTACT) {
        return;
    }
    if (_incoming.protocol == TORPOR_ONEHOP_ICMP) {
        torpor_onehop_hear_icmp(&_incoming);
        return;
    }
    uint16_t port = byteorder_bebuftohs(head + offsetof(udp_hdr_t, dst_port));
    gnrc_pktsnip_t *udp = gnrc_pktbuf_add(NULL, head, sizeof(udp_hdr_t), GNRC_NETTYPE_UDP);
    _body->next = udp;
    if (udp && (udp->next = gnrc_pktbuf_add(link, &header, sizeof(header), GNRC_NETTYPE_IPV6))) {
        gnrc_pktbuf_hold(link, 1);
        if (gnrc_netapi_dispatch_receive(GNRC_NETTYPE_UDP, port, _body)) {
            _body = NULL;
        }
    }
}

static void _reassemble(gnrc_pktsnip_t *frame, const uint8_t *source)
{
    torpor_onehop_piece_t piece;

    if (torpor_onehop_get(&_incoming, &piece, source, frame->data, frame->size) < 0) {
        return;
    }
    if (piece.first) {
        _drop_incoming();
        _body = gnrc_pktbuf_add(NULL, NULL, _incoming.size, GNRC_NETTYPE_UNDEF);
    }
    if (_body && piece.len > 0) {
        memcpy((uint8_t *)_body->data + piece.offset, piece.data, piece.len);
    }
    if (_body && _incoming.done == _incoming.size) {
        _deliver(frame->next);
        _drop_incoming();
    }
}

/* Runs in the interface's thread. */
static void _from_radio(uint16_t command, gnrc_pktsnip_t *frame, void *context)
{
    (void)context;
    const gnrc_netif_hdr_t *link = frame->next ? frame->next->data : NULL;

    if (command == GNRC_NETAPI_MSG_TYPE_RCV && link && link->if_pid == _netif->pid &&
        link->src_l2addr_len == TORPOR_ONEHOP_ADDRESS_SIZE) {
        mutex_lock(&_lock);
        _reassemble(frame, gnrc_netif_hdr_get_src_addr(link));
        mutex_unlock(&_lock);
    }
    gnrc_pktbuf_release(frame);
}

static void auto_init_torpor_onehop(void)
{
    static gnrc_netreg_entry_cbd_t callbacks[] = { { .cb = _from_socket }, { .cb = _from_radio } };
    static gnrc_netreg_entry_t entries[] = {
        GNRC_NETREG_ENTRY_INIT_CB(GNRC_NETREG_DEMUX_CTX_ALL, &callbacks[0]),
        GNRC_NETREG_ENTRY_INIT_CB(GNRC_NETREG_DEMUX_CTX_ALL, &callbacks[1]),
    };
    uint16_t long_address = TORPOR_ONEHOP_ADDRESS_SIZE;

    _netif = gnrc_netif_iter(NULL);
    if (!_netif) {
        return;
    }
    _tag = random_uint32();
    gnrc_netapi_set(_netif->pid, NETOPT_SRC_LEN, 0, &long_address, sizeof(long_address));
    /* Link-layer security takes room. */
    gnrc_netapi_get(_netif->pid, NETOPT_MAX_PDU_SIZE, 0, &_room, sizeof(_room));
    _room = MIN(_room, FRAME_ROOM);
    gnrc_netreg_register(GNRC_NETTYPE_UDP, &entries[0]);
    /* Without gnrc_sixlowpan, an IEEE 802.15.4 interface gives its frames this type. */
    gnrc_netreg_register(GNRC_NETTYPE_UNDEF, &entries[1]);
}

AUTO_INIT(auto_init_torpor_onehop, AUTO_INIT_PRIORITY_AFTER(AUTO_INIT_PRIO_MOD_GNRC_NETIF));

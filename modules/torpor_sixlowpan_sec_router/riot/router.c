/*
 * SPDX-License-Identifier: MIT
 */

#include <inttypes.h>
#include <stdio.h>

#include "auto_init_utils.h"
#include "net/ipv6/hdr.h"
#include "shell.h"
#include "torpor/sixlowpan_sec/filter.h"
#include "torpor/sixlowpan_sec/router.h"

#ifndef TORPOR_ROUTER_STACK_SIZE
#  define TORPOR_ROUTER_STACK_SIZE (THREAD_STACKSIZE_SMALL + 128)
#endif

static torpor_router_t _router;
static torpor_filter_t _filter;

/* The interface by which a received packet will leave, if it crosses the mesh's border. */
static gnrc_netif_t *_crossing(gnrc_pktsnip_t *pkt)
{
    gnrc_pktsnip_t *link = gnrc_pktsnip_search_type(pkt, GNRC_NETTYPE_NETIF);
    const ipv6_hdr_t *header = pkt->data;

    if (!link || pkt->size < sizeof(*header) || ipv6_addr_is_multicast(&header->dst) ||
        ipv6_addr_is_link_local(&header->dst) || gnrc_netif_get_by_ipv6_addr(&header->dst)) {
        return NULL;
    }
    gnrc_netif_t *from = gnrc_netif_hdr_get_netif(link->data);
    gnrc_netif_t *to = torpor_filter_route(header->dst.u8);
    return from && to && gnrc_netif_is_6lo(from) != gnrc_netif_is_6lo(to) ? to : NULL;
}

static void _handle(gnrc_pktsnip_t *pkt, uint16_t type)
{
    gnrc_netif_t *to = type == GNRC_NETAPI_MSG_TYPE_RCV ? _crossing(pkt) : NULL;
    torpor_packet_t packet;

    if (to) {
        if (!(pkt = torpor_filter_edit(pkt, &packet))) {
            _router.counts[TORPOR_ROUTER_NO_MEMORY]++;
            return;
        }
        if (!(gnrc_netif_is_6lo(to) ? torpor_router_enter : torpor_router_leave)(&_router, &packet,
                                                                                 to->ipv6.mtu)) {
            gnrc_pktbuf_release(pkt);
            return;
        }
        gnrc_pktbuf_realloc_data(pkt, packet.len);
    }
    torpor_filter_pass(&_filter, pkt, type);
}

const torpor_router_t *torpor_router_system(void)
{
    return &_router;
}

static void auto_init_torpor_router(void)
{
    static char stack[TORPOR_ROUTER_STACK_SIZE];

    _filter.handle = _handle;
    _filter.rank = TORPOR_FILTER_COMPRESSION;
    torpor_filter_start(&_filter, stack, sizeof(stack), "6lo_sec");
}

AUTO_INIT(auto_init_torpor_router, AUTO_INIT_PRIO_TORPOR_FILTER);

#if IS_USED(MODULE_SHELL)
static int _command(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    for (unsigned i = 0; i < TORPOR_ROUTER_OUTCOMES; i++) {
        printf("%s: %" PRIu32 "\n", torpor_router_outcome_name(i), _router.counts[i]);
    }
    return 0;
}

SHELL_COMMAND(6sec, "Count the AH and ESP packets expanded, compressed and dropped", _command);
#endif

/*
 * SPDX-License-Identifier: MIT
 */

/* A sleeper keeps its router and its address, whatever their lifetimes, until an exchange fails. */

#include <errno.h>

#include "net/gnrc/ipv6/nib.h"
#include "net/gnrc/ndp.h"
#include "net/gnrc/netif/internal.h"
#include "net/gnrc/sixlowpan/ctx.h"
#include "route.h"
#include "ztimer.h"

#define POLL_MS                10
#define POLLS_PER_SOLICITATION (SOLICITATION_MS / POLL_MS)
#define PREFIX_BITS            64

static bool _suspect;

/* The default route; a host has no other. */
static bool _router(gnrc_netif_t *netif, gnrc_ipv6_nib_ft_t *route)
{
    void *state = NULL;

    while (gnrc_ipv6_nib_ft_iter(NULL, netif->pid, &state, route)) {
        if (route->dst_len == 0) {
            return true;
        }
    }
    return false;
}

static bool _has_global_address(gnrc_netif_t *netif)
{
    for (int i = 0; i < CONFIG_GNRC_NETIF_IPV6_ADDRS_NUMOF; i++) {
        if (gnrc_netif_ipv6_addr_get_state(netif, i) == GNRC_NETIF_IPV6_ADDRS_FLAGS_STATE_VALID &&
            !ipv6_addr_is_link_local(&netif->ipv6.addrs[i])) {
            return true;
        }
    }
    return false;
}

static bool _can_reach(gnrc_netif_t *netif, ipv6_addr_t *broker, bool is_router)
{
    gnrc_ipv6_nib_ft_t route;

    if (!is_router) {
        return ipv6_addr_is_link_local(broker) ||
               (_has_global_address(netif) && (!SLEEPY || _router(netif, &route)));
    }
    if (!_router(netif, &route)) {
        return false;
    }
    *broker = route.next_hop;
    return true;
}

static void _forget_router(gnrc_netif_t *netif)
{
    gnrc_ipv6_nib_ft_t route;

    if (_router(netif, &route)) {
        gnrc_ipv6_nib_ft_del(NULL, 0);
        gnrc_ipv6_nib_nc_del(&route.next_hop, netif->pid);
    }
    for (int i = 0; i < CONFIG_GNRC_NETIF_IPV6_ADDRS_NUMOF; i++) {
        ipv6_addr_t address = netif->ipv6.addrs[i];
        if (netif->ipv6.addrs_flags[i] && !ipv6_addr_is_link_local(&address)) {
            gnrc_ipv6_nib_pl_del(netif->pid, &address, PREFIX_BITS);
            gnrc_netif_ipv6_addr_remove_internal(netif, &address);
        }
    }
}

/* A lapsed context would put both addresses into each frame in full. */
static void _renew_context(gnrc_netif_t *netif)
{
    for (int i = 0; i < CONFIG_GNRC_NETIF_IPV6_ADDRS_NUMOF; i++) {
        gnrc_sixlowpan_ctx_t *context = gnrc_sixlowpan_ctx_lookup_addr(&netif->ipv6.addrs[i]);
        if (context) {
            gnrc_sixlowpan_ctx_update(context->flags_id & GNRC_SIXLOWPAN_CTX_FLAGS_CID_MASK,
                                      &context->prefix, context->prefix_len, UINT16_MAX, true);
        }
    }
}

int torpor_route_join(gnrc_netif_t *netif, ipv6_addr_t *broker, bool is_router)
{
    if (SLEEPY && IS_USED(MODULE_GNRC_SIXLOWPAN_CTX)) {
        _renew_context(netif);
    }
    if (SLEEPY && _suspect) {
        _forget_router(netif);
    }
    _suspect = false;
    for (unsigned polls = 0; !_can_reach(netif, broker, is_router); polls++) {
        if (polls == SOLICITATIONS * POLLS_PER_SOLICITATION) {
            return -ENETUNREACH;
        }
        if (polls % POLLS_PER_SOLICITATION == 0) {
            gnrc_ndp_rtr_sol_send(netif, &ipv6_addr_all_routers_link_local);
        }
        ztimer_sleep(ZTIMER_MSEC, POLL_MS);
    }
    return 0;
}

void torpor_route_suspect(void)
{
    _suspect = true;
}

void torpor_route_rest(void)
{
    /* On a running NIB this cancels all timers, and keeps the entries. */
    gnrc_ipv6_nib_init();
}

void torpor_route_detach(gnrc_netif_t *netif)
{
    _forget_router(netif);
    gnrc_ipv6_nib_iface_down(netif, false);
}

void torpor_route_attach(gnrc_netif_t *netif)
{
    gnrc_ipv6_nib_iface_up(netif);
}

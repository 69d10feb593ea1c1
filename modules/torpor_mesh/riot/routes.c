/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Learns the way back to a node from each packet that it sends.
 *
 * A sleeper listens only right after its own request. So the request itself can lay the route for
 * the reply, and the sleeper need not renew a registration or send a DAO.
 *
 * A node that only listens sends nothing, and does not notice that the border router has rebooted.
 * For it the router guesses a route, which the node's answer then replaces.
 */

#include "auto_init_priorities.h"
#include "auto_init_utils.h"
#include "macros/utils.h"
#include "net/gnrc.h"
#include "net/gnrc/ipv6/nib.h"
#include "net/gnrc/netif/internal.h"
#include "net/gnrc/sixlowpan/ctx.h"
#include "net/ndp.h"
#include "ztimer.h"

/* As long as the address registration that the route replaces */
#ifndef CONFIG_TORPOR_MESH_ROUTE_LIFETIME
#  define CONFIG_TORPOR_MESH_ROUTE_LIFETIME 900
#endif

/* What this router advertises. Nodes that stay awake notice its loss after this many seconds. */
#ifndef CONFIG_TORPOR_MESH_ROUTER_LIFETIME
#  define CONFIG_TORPOR_MESH_ROUTER_LIFETIME NDP_RTR_LTIME_SEC
#endif

#define PREFIX_BITS           64
#define CONTEXT_RENEW_MINUTES 1440
#define GUESS_LIFETIME_SEC    60
#define GUESS_INTERVAL_MS     1000

/* There is one guess at a time, so that a scan of the prefix fills neither the table nor the air. */
static ipv6_addr_t _guessed;
static uint32_t _guessed_at;

/*
 * Only the mesh's own prefix, so that no radio node can draw an outside host's traffic.
 * This may run on the interface's thread, so it must not ask that thread for the addresses.
 */
static bool _in_mesh(gnrc_netif_t *netif, const ipv6_addr_t *address)
{
    unsigned longest = 0;

    gnrc_netif_acquire(netif);
    for (int i = 0; i < CONFIG_GNRC_NETIF_IPV6_ADDRS_NUMOF; i++) {
        if (netif->ipv6.addrs_flags[i]) {
            longest = MAX(longest, ipv6_addr_match_prefix(&netif->ipv6.addrs[i], address));
        }
    }
    gnrc_netif_release(netif);
    return longest >= PREFIX_BITS && longest < IPV6_ADDR_BIT_LEN &&
           !ipv6_addr_is_link_local(address);
}

static bool _is_parent(const gnrc_netif_t *netif, const ipv6_addr_t *neighbour)
{
    gnrc_ipv6_nib_ft_t route;
    void *state = NULL;

    while (gnrc_ipv6_nib_ft_iter(neighbour, netif->pid, &state, &route)) {
        if (route.dst_len == 0) {
            return true;
        }
    }
    return false;
}

/* GNRC lets the context of a static prefix lapse after four days; readings then take two frames. */
static void _renew_context(const ipv6_addr_t *address)
{
    gnrc_sixlowpan_ctx_t *context = gnrc_sixlowpan_ctx_lookup_addr(address);

    if (context && context->ltime < CONTEXT_RENEW_MINUTES) {
        gnrc_sixlowpan_ctx_update(context->flags_id & GNRC_SIXLOWPAN_CTX_FLAGS_CID_MASK,
                                  &context->prefix, context->prefix_len, 2 * CONTEXT_RENEW_MINUTES,
                                  true);
    }
}

static void _learn(const ipv6_hdr_t *header, gnrc_netif_hdr_t *link)
{
    gnrc_netif_t *netif = gnrc_netif_hdr_get_netif(link);
    ipv6_addr_t source = header->src;
    ipv6_addr_t neighbour = ipv6_addr_link_local_prefix;
    bool discovery = header->nh == PROTNUM_ICMPV6 && header->hl == NDP_HOP_LIMIT;

    if (!netif || !gnrc_netif_is_6lr(netif) || discovery || !_in_mesh(netif, &source) ||
        gnrc_netif_hdr_ipv6_iid_from_src(netif, link, (eui64_t *)&neighbour.u64[1]) < 0 ||
        _is_parent(netif, &neighbour)) {
        return;
    }
    if (IS_ACTIVE(CONFIG_GNRC_IPV6_NIB_6LBR) && ipv6_addr_equal(&source, &_guessed)) {
        ipv6_addr_set_unspecified(&_guessed);
    }
    /* A neighbour entry outranks the route, and goes unreachable when a sleeper misses a probe. */
    gnrc_ipv6_nib_nc_del(&source, netif->pid);
    gnrc_ipv6_nib_ft_del(&source, IPV6_ADDR_BIT_LEN);
    gnrc_ipv6_nib_ft_add(&source, IPV6_ADDR_BIT_LEN, &neighbour, netif->pid,
                         CONFIG_TORPOR_MESH_ROUTE_LIFETIME);
    if (gnrc_netif_is_6lbr(netif)) {
        _renew_context(&source);
    }
}

static bool _has_route(const gnrc_netif_t *radio, const ipv6_addr_t *node)
{
    gnrc_ipv6_nib_ft_t route;

    return gnrc_ipv6_nib_ft_get(node, NULL, &route) == 0 && route.iface == radio->pid &&
           !ipv6_addr_is_unspecified(&route.next_hop);
}

/* A node in range has the link-local address with the same interface identifier. */
static void _guess(gnrc_netif_t *radio, const ipv6_addr_t *node)
{
    ipv6_addr_t neighbour = ipv6_addr_link_local_prefix;
    uint32_t now = ztimer_now(ZTIMER_MSEC);
    bool is_pending = !ipv6_addr_is_unspecified(&_guessed);

    if ((is_pending && now - _guessed_at < GUESS_INTERVAL_MS) || !_in_mesh(radio, node) ||
        _has_route(radio, node)) {
        return;
    }
    if (is_pending) {
        gnrc_ipv6_nib_ft_del(&_guessed, IPV6_ADDR_BIT_LEN);
    }
    _guessed = *node;
    _guessed_at = now;
    neighbour.u64[1] = node->u64[1];
    gnrc_ipv6_nib_ft_add(node, IPV6_ADDR_BIT_LEN, &neighbour, radio->pid, GUESS_LIFETIME_SEC);
}

static void _on_uplink(const ipv6_hdr_t *header)
{
    ipv6_addr_t node = header->dst;

    for (gnrc_netif_t *netif = NULL; (netif = gnrc_netif_iter(netif));) {
        if (gnrc_netif_is_6lbr(netif) && gnrc_netif_is_6lo(netif)) {
            _guess(netif, &node);
        }
    }
}

static void _overhear(uint16_t command, gnrc_pktsnip_t *packet, void *context)
{
    (void)context;
    if (command == GNRC_NETAPI_MSG_TYPE_RCV && packet->size >= sizeof(ipv6_hdr_t) &&
        ipv6_hdr_is(packet->data)) {
        gnrc_pktsnip_t *link = gnrc_pktsnip_search_type(packet, GNRC_NETTYPE_NETIF);
        gnrc_netif_t *netif = link ? gnrc_netif_hdr_get_netif(link->data) : NULL;
        if (netif && gnrc_netif_is_6lo(netif)) {
            _learn(packet->data, link->data);
        }
        else if (netif && IS_ACTIVE(CONFIG_GNRC_IPV6_NIB_6LBR)) {
            _on_uplink(packet->data);
        }
    }
    gnrc_pktbuf_release(packet);
}

static void auto_init_torpor_mesh(void)
{
    static gnrc_netreg_entry_cbd_t callback = { .cb = _overhear };
    static gnrc_netreg_entry_t entry;

    for (gnrc_netif_t *netif = NULL; (netif = gnrc_netif_iter(netif));) {
        if (gnrc_netif_is_6lr(netif)) {
            netif->ipv6.rtr_ltime = CONFIG_TORPOR_MESH_ROUTER_LIFETIME;
        }
    }
    gnrc_netreg_entry_init_cb(&entry, GNRC_NETREG_DEMUX_CTX_ALL, &callback);
    gnrc_netreg_register(GNRC_NETTYPE_IPV6, &entry);
}

/* The later entry gets a packet first, so the route is there before IPv6 handles the packet. */
AUTO_INIT(auto_init_torpor_mesh, AUTO_INIT_PRIORITY_AFTER(AUTO_INIT_PRIO_MOD_GNRC_NETIF));

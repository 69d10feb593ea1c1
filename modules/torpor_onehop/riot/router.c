/*
 * SPDX-License-Identifier: MIT
 */

/* Router discovery (RFC 6775, 5.3), for nothing but the router's address. */

#include <errno.h>
#include <string.h>

#include "irq.h"
#include "link.h"
#include "net/icmpv6.h"
#include "net/ndp.h"
#include "torpor/base/riot.h"
#include "torpor/onehop/riot.h"
#include "ztimer.h"

#define OPTION_UNIT 8

static mutex_t _heard = MUTEX_INIT_LOCKED;
static uint8_t _router[TORPOR_ONEHOP_ADDRESS_SIZE];

void torpor_onehop_hear_icmp(const torpor_onehop_packet_t *packet)
{
    const uint8_t *head = packet->head;

    if (head[offsetof(ndp_rtr_adv_t, type)] == ICMPV6_RTR_ADV &&
        packet->hop_limit == NDP_HOP_LIMIT &&
        byteorder_bebuftohs(head + offsetof(ndp_rtr_adv_t, ltime)) > 0) {
        memcpy(_router, packet->neighbour, sizeof(_router));
        mutex_unlock(&_heard);
    }
}

int torpor_onehop_find_router(ipv6_addr_t *router, uint32_t timeout_ms)
{
    TORPOR_ASSERT_THREAD();
    uint8_t option[2 * OPTION_UNIT] = { NDP_OPT_SL2A, sizeof(option) / OPTION_UNIT };
    torpor_onehop_packet_t solicitation = {
        .head = { ICMPV6_RTR_SOL },
        .size = sizeof(option),
        .protocol = TORPOR_ONEHOP_ICMP,
        .hop_limit = NDP_HOP_LIMIT,
        .group = TORPOR_ONEHOP_ALL_ROUTERS,
    };
    gnrc_netif_t *netif = gnrc_netif_iter(NULL);

    if (!netif) {
        return -ENETUNREACH;
    }
    memcpy(option + sizeof(ndp_opt_t), netif->l2addr, TORPOR_ONEHOP_ADDRESS_SIZE);
    /* Forgets an advertisement that nobody waited for. */
    mutex_trylock(&_heard);
    torpor_onehop_send(&solicitation, option);
    if (ztimer_mutex_lock_timeout(ZTIMER_MSEC, &_heard, timeout_ms) < 0) {
        return -ENETUNREACH;
    }
    unsigned state = irq_disable();
    torpor_onehop_address(router, _router);
    irq_restore(state);
    return 0;
}

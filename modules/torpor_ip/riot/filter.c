/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "net/gnrc/ipv6.h"
#include "net/gnrc/ipv6/nib.h"
#include "panic.h"
#include "torpor/base/riot.h"
#include "torpor/ip/filter.h"

static void *_serve(void *argument)
{
    torpor_filter_t *filter = argument;
    msg_t message;

    msg_init_queue(filter->queue, TORPOR_FILTER_QUEUE_SIZE);
    while (msg_receive(&message)) {
        filter->handle(message.content.ptr, message.type);
    }
    return NULL;
}

kernel_pid_t torpor_filter_start(torpor_filter_t *filter, char *stack, int size, const char *name)
{
    static gnrc_netreg_entry_t *entry;
    static torpor_filter_t *first;

    /* Below the IPv6 thread, which then empties its queue before the next packet comes. */
    kernel_pid_t pid = thread_create(stack, size, GNRC_IPV6_PRIO + 1, 0, _serve, filter, name);

    gnrc_netreg_acquire_shared();
    if (!entry) {
        entry = gnrc_netreg_lookup(GNRC_NETTYPE_IPV6, GNRC_NETREG_DEMUX_CTX_ALL);
        while (entry && entry->target.pid != gnrc_ipv6_pid) {
            entry = gnrc_netreg_getnext(entry);
        }
    }
    if (!entry || !pid_is_valid(pid)) {
        core_panic(PANIC_GENERAL_ERROR, "cannot filter IPv6");
    }
    torpor_filter_t **place = &first;
    kernel_pid_t *feeder = &entry->target.pid;
    while (filter->rank && *place && (*place)->rank > filter->rank) {
        feeder = &(*place)->next;
        place = &(*place)->behind;
    }
    filter->behind = *place;
    filter->next = *feeder;
    *place = filter;
    *feeder = pid;
    gnrc_netreg_release_shared();
    return pid;
}

void torpor_filter_pass(const torpor_filter_t *filter, gnrc_pktsnip_t *pkt, uint16_t type)
{
    msg_t message = { .type = type, .content.ptr = pkt };

    TORPOR_ASSERT_THREAD();
    msg_send(&message, filter->next);
}

gnrc_netif_t *torpor_filter_route(const uint8_t address[TORPOR_ADDRESS_SIZE])
{
    gnrc_ipv6_nib_ft_t route;
    ipv6_addr_t aligned;

    memcpy(&aligned, address, sizeof(aligned));
    return gnrc_ipv6_nib_ft_get(&aligned, NULL, &route) == 0 ? gnrc_netif_get_by_pid(route.iface) :
                                                               NULL;
}

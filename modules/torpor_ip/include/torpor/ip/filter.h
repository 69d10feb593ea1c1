/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_ip
 * @{
 *
 * @file
 * @brief       RIOT: the chain of filters in front of GNRC's IPv6 thread; module `torpor_ip_filter`
 *
 * netreg copies a packet to every subscriber, so a subscriber cannot drop it. The chain takes over
 * the IPv6 thread's own entry instead. Each filter is a thread. Packets that were received and
 * packets that are to be sent both pass the filters from the highest rank to the lowest.
 */

#include "net/gnrc.h"
#include "torpor/ip.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Length of a filter's message queue, a power of two */
#define TORPOR_FILTER_QUEUE_SIZE 8

/** Auto-init priority for starting a filter: after GNRC's IPv6, before the interfaces */
#define AUTO_INIT_PRIO_TORPOR_FILTER 1355

/** Ranks of Torpor's filters */
enum {
    TORPOR_FILTER_IPSEC = 10,        /**< last, so that its policy judges what the others made */
    TORPOR_FILTER_COMPRESSION = 20,  /**< expands and compresses IPsec at the mesh's border */
    TORPOR_FILTER_DTLS_GATEWAY = 30, /**< first, so that it sees packets as they arrive */
};

/** A filter */
typedef struct torpor_filter {
    /** Owns each packet, in the filter's thread; @p type tells if it was received or is to be sent */
    void (*handle)(gnrc_pktsnip_t *pkt, uint16_t type);
    kernel_pid_t next;                     /**< private */
    uint8_t rank;                          /**< with 0 it goes before all that have been started */
    struct torpor_filter *behind;          /**< private */
    msg_t queue[TORPOR_FILTER_QUEUE_SIZE]; /**< private */
} torpor_filter_t;

/** Start the thread and put it in its place; call it from auto-init, before the interfaces */
kernel_pid_t torpor_filter_start(torpor_filter_t *filter, char *stack, int size, const char *name);

/** Hand a packet on towards the IPv6 thread. Any thread may call this; it waits for room. */
void torpor_filter_pass(const torpor_filter_t *filter, gnrc_pktsnip_t *pkt, uint16_t type);

/** The interface that leads to @p address, or NULL. Any thread may call this. */
gnrc_netif_t *torpor_filter_route(const uint8_t address[TORPOR_ADDRESS_SIZE]);

#ifdef __cplusplus
}
#endif

/** @} */

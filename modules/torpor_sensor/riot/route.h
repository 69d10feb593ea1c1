/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What a sensor needs of the layers above its radio; route_gnrc.c or route_onehop.c provides it. */

#include "net/gnrc/netif.h"

#define SLEEPY IS_USED(MODULE_TORPOR_SENSOR_SLEEPY)

#define SOLICITATIONS   3
#define SOLICITATION_MS 1000

/* Finds a way to `broker`; with `is_router`, that is set to the router's address. */
int torpor_route_join(gnrc_netif_t *netif, ipv6_addr_t *broker, bool is_router);
/* An exchange has failed, so the next join starts anew. */
void torpor_route_suspect(void);
/* The radio has gone off. */
void torpor_route_rest(void);
/* Called before and after the link-layer address changes. */
void torpor_route_detach(gnrc_netif_t *netif);
void torpor_route_attach(gnrc_netif_t *netif);

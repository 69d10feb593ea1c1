/*
 * SPDX-License-Identifier: MIT
 */

/* With torpor_onehop a route is no more than the router's address. */

#include <errno.h>

#include "route.h"
#include "torpor/onehop/riot.h"
#include "torpor/store.h"
#include "torpor/store/keys.h"

/* A sleep that loses RAM would otherwise cost a solicitation at each wake-up. */
#define KEPT_IN_FLASH IS_USED(MODULE_TORPOR_POWER_OFF)
#define RECORD_ROUTER (TORPOR_KEYS_SENSOR + 0x10)

static bool _known;

int torpor_route_join(gnrc_netif_t *netif, ipv6_addr_t *broker, bool is_router)
{
    (void)netif;
    if (!is_router) {
        return ipv6_addr_is_link_local(broker) ? 0 : -EHOSTUNREACH;
    }
    if (KEPT_IN_FLASH && !_known) {
        _known = torpor_store_get(torpor_store_system(), RECORD_ROUTER, broker, sizeof(*broker)) ==
                 sizeof(*broker);
    }
    for (unsigned tries = SOLICITATIONS; !_known && tries > 0; tries--) {
        _known = torpor_onehop_find_router(broker, SOLICITATION_MS) == 0;
        if (KEPT_IN_FLASH && _known) {
            torpor_store_put(torpor_store_system(), RECORD_ROUTER, broker, sizeof(*broker));
        }
    }
    return _known ? 0 : -ENETUNREACH;
}

void torpor_route_suspect(void)
{
    if (KEPT_IN_FLASH && _known) {
        torpor_store_delete(torpor_store_system(), RECORD_ROUTER);
    }
    _known = false;
}

void torpor_route_rest(void)
{
}

void torpor_route_detach(gnrc_netif_t *netif)
{
    (void)netif;
}

void torpor_route_attach(gnrc_netif_t *netif)
{
    (void)netif;
}

/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "container.h"
#include "net/gnrc/netif/internal.h"
#include "net/sock/udp.h"
#include "torpor/broker/riot.h"
#include "torpor/rd/riot.h"
#include "xfa.h"

/* Four walks over all sensors a second */
#define READ_RATE (4 * CONFIG_TORPOR_BROKER_SENSORS)

static torpor_rd_t _rd;

/* A request to a multicast group has no address of its own to go by. */
static const void *_address_towards(const torpor_endpoint_t *remote)
{
    gnrc_netif_t *netif =
        remote->zone ? gnrc_netif_get_by_pid(remote->zone) : gnrc_netif_iter(NULL);
    ipv6_addr_t address;

    memcpy(&address, remote->address, sizeof(address));
    const ipv6_addr_t *own = netif ? gnrc_netif_ipv6_addr_best_src(netif, &address, false) : NULL;
    return own ? own : &ipv6_addr_unspecified;
}

static const char *_reached(const torpor_broker_peer_t *peer, torpor_endpoint_t *local)
{
    const sock_udp_ep_t *own = peer->link;

    *local = (torpor_endpoint_t){ .port = CONFIG_TORPOR_BROKER_PORT };
    memcpy(local->address, own ? &own->addr : _address_towards(&peer->endpoint),
           sizeof(local->address));
    return "coap";
}

torpor_broker_service_t torpor_rd_riot_service(torpor_broker_t *broker)
{
    static torpor_rd_registration_t registrations[CONFIG_TORPOR_RD_REGISTRATIONS];
    static torpor_rd_fetch_t fetches[CONFIG_TORPOR_RD_FETCHES];
    static char text[TORPOR_RD_TEXT_BYTES(CONFIG_TORPOR_RD_REGISTRATIONS, CONFIG_TORPOR_RD_FETCHES,
                                          CONFIG_TORPOR_RD_TEXT_SIZE)];
    static torpor_rd_config_t config;

    config = (torpor_rd_config_t){
        .broker = broker,
        .registrations = registrations,
        .registration_count = ARRAY_SIZE(registrations),
        .per_address = CONFIG_TORPOR_RD_PER_ADDRESS,
        .fetches = fetches,
        .fetch_count = ARRAY_SIZE(fetches),
        .text = text,
        .text_size = CONFIG_TORPOR_RD_TEXT_SIZE,
        .read_rate = READ_RATE,
        .reached = _reached,
    };
    return torpor_rd_open(&_rd, &config);
}

void torpor_rd_riot_response(const torpor_endpoint_t *from, const torpor_coap_t *message)
{
    torpor_rd_response(&_rd, from, message, torpor_broker_now());
}

void torpor_rd_riot_poll(void)
{
    torpor_rd_poll(&_rd, torpor_broker_now());
}

XFA_CONST(torpor_broker_extension_t, torpor_broker_extensions, 0)
torpor_rd_extension = { torpor_rd_riot_service, torpor_rd_riot_response, torpor_rd_riot_poll };

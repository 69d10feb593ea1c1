/*
 * SPDX-License-Identifier: MIT
 */

/* The link over any stack that has sock_udp. It leaves addresses, routes and power to that stack. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "net/ipv4/addr.h"
#include "net/ipv6/addr.h"
#include "torpor/coap/udp.h"
#include "ztimer.h"

#if IS_USED(MODULE_LWIP_SOCK_UDP)
#  include "lwip/api.h"
#endif

#define POLL_MS 250
#define POLLS   (CONFIG_TORPOR_SENSOR_ROUTE_PATIENCE * TORPOR_MS_PER_SECOND / POLL_MS)

static sock_udp_ep_t _broker;
static torpor_udp_client_t _client;
static bool _connected;

static int _connect(void)
{
    sock_udp_ep_t remote = _broker;

#if IS_USED(MODULE_LWIP_SOCK_UDP)
    /* For lwIP, an endpoint's interface only means "send from its link-local address". */
    if (remote.family != AF_INET6 || !ipv6_addr_is_link_local((ipv6_addr_t *)&remote.addr)) {
        remote.netif = SOCK_ADDR_ANY_NETIF;
    }
#endif
    sock_udp_ep_t local = { .family = remote.family, .netif = remote.netif };
    int result = sock_udp_create(&_client.sock, &local, &remote, 0);

#if IS_USED(MODULE_LWIP_SOCK_UDP)
    if (result == 0 && _broker.netif &&
        netconn_bind_if(_client.sock.base.conn, _broker.netif) != ERR_OK) {
        sock_udp_close(&_client.sock);
        result = -ENETDOWN;
    }
#endif
    _client.retransmits = CONFIG_TORPOR_SENSOR_RETRANSMITS;
    _connected = result == 0;
    return result;
}

/* The socket lives for one wake-up, so nothing can pile up in it meanwhile. */
static void _rest(void)
{
    if (_connected) {
        torpor_datagram_release(&_client.sock, &_client.held);
        sock_udp_close(&_client.sock);
        _connected = false;
    }
}

static int _exchange(void *context, const torpor_coap_t *request, torpor_coap_t *response)
{
    (void)context;
    for (unsigned polls = 0;; polls++) {
        torpor_node_alive();
        int result = _connected ? 0 : _connect();
        result = result < 0 ? result : torpor_udp_exchange(&_client, request, response);
        /* Just after a boot, the stack may still be asking for its address. */
        if (result != -EHOSTUNREACH) {
            return result;
        }
        if (polls >= POLLS) {
            return -ENETUNREACH;
        }
        ztimer_sleep(ZTIMER_MSEC, POLL_MS);
    }
}

/* RIOT's sock_udp_str2ep exists only for the stacks that RIOT knows by name. */
static bool _parse(const char *text)
{
    const char *colon = strchr(text, ':');
    const char *end = *text == '[' ? strchr(text, ']') : NULL;
    bool is_six = end || (colon && strchr(colon + 1, ':'));
    const char *rest = end ? end + 1 : colon && !is_six ? colon : strchr(text, '\0');
    unsigned long port = CONFIG_TORPOR_SENSOR_BROKER_PORT;
    char *after = (char *)rest;

    if (*rest == ':') {
        port = strtoul(rest + 1, &after, 10);
    }
    _broker = (sock_udp_ep_t){ .family = is_six ? AF_INET6 : AF_INET,
                               .netif = CONFIG_TORPOR_SENSOR_INTERFACE,
                               .port = port };
    if (*after || port == 0 || port > UINT16_MAX) {
        return false;
    }
    if (!is_six) {
        return IS_ACTIVE(SOCK_HAS_IPV4) &&
               ipv4_addr_from_buf((ipv4_addr_t *)&_broker.addr, text, rest - text);
    }
    text += end != NULL;
    return IS_ACTIVE(SOCK_HAS_IPV6) &&
           ipv6_addr_from_buf((ipv6_addr_t *)&_broker.addr, text, (end ? end : rest) - text);
}

static int _open(const char *broker)
{
    _rest();
    return _parse(broker) ? 0 : -EDESTADDRREQ;
}

const torpor_node_link_t torpor_node_link = { .open = _open, .exchange = _exchange, .rest = _rest };

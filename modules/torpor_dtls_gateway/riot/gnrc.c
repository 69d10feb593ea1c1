/*
 * SPDX-License-Identifier: MIT
 */

/* The gateway's thread, and the filter that brings it the packets that may concern it. */

#include <string.h>

#include "adapter.h"
#include "auto_init_utils.h"
#include "log.h"
#include "macros/utils.h"
#include "net/gnrc/netif/internal.h"
#include "net/ipv6/hdr.h"
#include "riot_mbedtls_config.h"
#include "torpor/dtls_gateway/packet.h"
#include "torpor/fresh/clock.h"
#include "torpor/ip/filter.h"
#include "ztimer64.h"

#define STACK_SIZE (THREAD_STACKSIZE_DEFAULT + THREAD_EXTRA_STACKSIZE_PRINTF + 4096)
/* Curve arithmetic takes seconds, which the shell and the broker must not wait for. */
#define PRIORITY     (THREAD_PRIORITY_MAIN + 1)
#define QUEUE_SIZE   16
#define SLEEP_MAX_MS 3600000

kernel_pid_t torpor_dtls_gateway_pid;

static torpor_filter_t _chain;

time_t torpor_dtls_gateway_time(time_t *out)
{
    uint64_t seconds;
    time_t now = torpor_clock_system_now(&seconds) == 0 ? (time_t)seconds : 0;

    if (out) {
        *out = now;
    }
    return now;
}

static bool _may_concern_gateway(const gnrc_pktsnip_t *packet)
{
    torpor_dtls_datagram_t datagram;
    const ipv6_hdr_t *header = packet->data;
    torpor_dtls_packet_kind_t kind =
        torpor_dtls_packet_parse(&datagram, packet->data, packet->size);

    return (kind == TORPOR_DTLS_PACKET_UDP || kind == TORPOR_DTLS_PACKET_OPAQUE) &&
           !ipv6_addr_is_multicast(&header->dst) && !gnrc_netif_get_by_ipv6_addr(&header->dst);
}

/* Runs in the filter's thread, so that other packets never wait for a handshake. */
static void _sort(gnrc_pktsnip_t *packet, uint16_t type)
{
    msg_t msg = { .type = type, .content.ptr = packet };

    if (type != GNRC_NETAPI_MSG_TYPE_RCV || !_may_concern_gateway(packet)) {
        torpor_filter_pass(&_chain, packet, type);
    }
    else if (msg_try_send(&msg, torpor_dtls_gateway_pid) < 1) {
        gnrc_pktbuf_release_error(packet, ENOBUFS);
    }
}

/* IPv6 routes the gateway's packets as if they had just been received. */
static void _send(void *context, torpor_dtls_side_t side, const uint8_t *data, size_t len)
{
    gnrc_pktsnip_t *packet = gnrc_pktbuf_add(NULL, data, len, GNRC_NETTYPE_IPV6);

    (void)context;
    (void)side;
    if (packet) {
        torpor_filter_pass(&_chain, packet, GNRC_NETAPI_MSG_TYPE_RCV);
    }
}

static const char *_text(char out[IPV6_ADDR_MAX_STR_LEN], const torpor_dtls_endpoint_t *endpoint)
{
    ipv6_addr_t address;

    memcpy(&address, endpoint->address, sizeof(address));
    return ipv6_addr_to_str(out, &address, IPV6_ADDR_MAX_STR_LEN);
}

static void _log(void *context, const torpor_dtls_event_t *event)
{
    const torpor_dtls_route_t *route = event->route;
    char sensor[IPV6_ADDR_MAX_STR_LEN];
    char peer[IPV6_ADDR_MAX_STR_LEN];

    (void)context;
    LOG_INFO("dtls: %s sensor [%s]:%u peer [%s]:%u: %s\n", event->what,
             _text(sensor, &route->sensor), (unsigned)torpor_be_get(route->sensor.port, 2),
             _text(peer, &route->peer), (unsigned)torpor_be_get(route->peer.port, 2),
             event->detail);
}

static void _filter(torpor_dtls_gateway_t *gateway, gnrc_pktsnip_t *packet)
{
    gnrc_pktsnip_t *header = gnrc_pktsnip_search_type(packet, GNRC_NETTYPE_NETIF);
    gnrc_netif_t *netif = header ? gnrc_netif_hdr_get_netif(header->data) : NULL;
    torpor_dtls_side_t side =
        netif && gnrc_netif_is_6lo(netif) ? TORPOR_DTLS_INSIDE : TORPOR_DTLS_OUTSIDE;

    if (torpor_dtls_gateway_filter(gateway, ztimer64_now(ZTIMER64_MSEC), side, packet->data,
                                   packet->size)) {
        torpor_filter_pass(&_chain, packet, GNRC_NETAPI_MSG_TYPE_RCV);
    }
    else {
        gnrc_pktbuf_release(packet);
    }
}

static void _configure(torpor_dtls_gateway_t *gateway)
{
    static torpor_dtls_ward_t wards[CONFIG_TORPOR_DTLS_GATEWAY_SENSORS];
    static torpor_dtls_job_t jobs[CONFIG_TORPOR_DTLS_GATEWAY_HANDSHAKES];
    static torpor_dtls_flow_t flows[CONFIG_TORPOR_DTLS_GATEWAY_SESSIONS];
    static torpor_dtls_meter_t meters[2 * CONFIG_TORPOR_DTLS_GATEWAY_SESSIONS];

    gateway->config = (torpor_dtls_gateway_config_t){
        .wards = wards,
        .ward_max = ARRAY_SIZE(wards),
        .jobs = jobs,
        .job_max = ARRAY_SIZE(jobs),
        .flows = flows,
        .flow_max = ARRAY_SIZE(flows),
        .meters = meters,
        .meter_max = ARRAY_SIZE(meters),
        .limits = TORPOR_DTLS_LIMITS_DEFAULT,
        .rng = torpor_rng_system(),
        .send = _send,
        .log = _log,
    };
}

static uint64_t _poll(torpor_dtls_gateway_t *gateway)
{
    uint64_t now = ztimer64_now(ZTIMER64_MSEC);
    uint64_t source_due = torpor_dtls_source_poll(gateway, now);
    uint64_t gateway_due = torpor_dtls_gateway_poll(gateway, now);

    return MIN(now + SLEEP_MAX_MS, MIN(source_due, gateway_due));
}

static void *_run(void *arg)
{
    static torpor_dtls_gateway_t gateway;
    static msg_t queue[QUEUE_SIZE];
    msg_t msg;

    (void)arg;
    msg_init_queue(queue, ARRAY_SIZE(queue));
    _configure(&gateway);
    torpor_dtls_source_open(&gateway, ztimer64_now(ZTIMER64_MSEC));

    for (;;) {
        if (ztimer64_msg_receive_until(ZTIMER64_MSEC, &msg, _poll(&gateway)) < 0) {
            continue;
        }
        if (msg.type == GNRC_NETAPI_MSG_TYPE_RCV) {
            _filter(&gateway, msg.content.ptr);
        }
        else if (msg.type == MSG_RELOAD) {
            torpor_dtls_source_open(&gateway, ztimer64_now(ZTIMER64_MSEC));
        }
    }
    return NULL;
}

static void auto_init_torpor_dtls_gateway(void)
{
    static char stack[STACK_SIZE];
    static char filter_stack[THREAD_STACKSIZE_SMALL];

    torpor_dtls_gateway_pid = thread_create(stack, sizeof(stack), PRIORITY, 0, _run, NULL, "dtls");
    _chain.handle = _sort;
    _chain.rank = TORPOR_FILTER_DTLS_GATEWAY;
    torpor_filter_start(&_chain, filter_stack, sizeof(filter_stack), "dtls_sort");
}

/* RIOT calls this for the package. It sets up locks, which one thread does not need. */
void auto_init_mbedtls(void)
{
}

AUTO_INIT(auto_init_torpor_dtls_gateway, AUTO_INIT_PRIO_TORPOR_FILTER);

/*
 * SPDX-License-Identifier: MIT
 */

/* The sensor's interface. With torpor_sensor_sleepy the radio is on only for exchanges. */

#include <errno.h>
#include <string.h>

#include "guard.h"
#include "internal.h"
#include "route.h"
#include "ztimer.h"

#if IS_USED(MODULE_NRF802154)
#  include "nrf_clock.h"
#endif

#define RADIO_TRIES 1000

/* Only then does a sender wait for the radio. */
#define GUARDED IS_USED(MODULE_GNRC_TX_SYNC)

static gnrc_netif_t *_netif;
static sock_udp_ep_t _broker;
static bool _broker_is_router;
static bool _radio_on = true;

/* RIOT's sleep state leaves the nRF52's radio holding the crystal, which takes hundreds of µA. */
static void _switch_crystal(bool on)
{
#if IS_USED(MODULE_NRF802154)
    (on ? clock_hfxo_request : clock_hfxo_release)();
#else
    (void)on;
#endif
}

static void _switch_radio(bool on)
{
    netopt_state_t state = on ? NETOPT_STATE_IDLE : NETOPT_STATE_SLEEP;

    if (GUARDED) {
        torpor_guard_start(_netif);
    }
    if (!SLEEPY || on == _radio_on) {
        return;
    }
    if (on) {
        _switch_crystal(true);
    }
    else {
        torpor_guard_drain();
        if (IS_USED(MODULE_AT86RF2XX)) {
            torpor_sending_wait();
        }
    }
    /* The radio is busy while it acknowledges a frame. */
    for (unsigned tries = RADIO_TRIES;
         gnrc_netapi_set(_netif->pid, NETOPT_STATE, 0, &state, sizeof(state)) == -EBUSY; tries--) {
        if (tries == 0) {
            torpor_guard_give_up();
        }
        ztimer_sleep(ZTIMER_MSEC, 1);
    }
    _radio_on = on;
    if (!on) {
        _switch_crystal(false);
        torpor_route_rest();
    }
}

static int _exchange(void *context, const torpor_coap_t *request, torpor_coap_t *response)
{
    (void)context;
    torpor_node_alive();
    if (GUARDED && torpor_guard_is_pausing()) {
        return -ENOLINK;
    }
    _switch_radio(true);
    int result = torpor_route_join(_netif, (ipv6_addr_t *)&_broker.addr, _broker_is_router);
    if (result == 0) {
        result = torpor_node_exchange(&_broker, request, response);
    }
    if (result < 0) {
        torpor_route_suspect();
    }
    return result;
}

static void _rest(void)
{
    if (!IS_USED(MODULE_TORPOR_SENSOR_TRANSPORT)) {
        torpor_network_drop_response();
    }
    _switch_radio(false);
    if (GUARDED) {
        torpor_guard_stop();
    }
}

static int _rename(const uint8_t address[TORPOR_LINK_ADDRESS_SIZE])
{
    /* Longer addresses than the link has are cut; the flag bits are in the first byte. */
    bool is_long = _netif->l2addr_len == TORPOR_LINK_ADDRESS_SIZE;
    netopt_t option = is_long ? NETOPT_ADDRESS_LONG : NETOPT_ADDRESS;

    if (memcmp(_netif->l2addr, address, _netif->l2addr_len) == 0) {
        return 0;
    }
    _switch_radio(true);
    torpor_route_detach(_netif);
    if (is_long) {
        uint8_t brief[] = { address[6] & 0x7f, address[7] }; /* unicast, by RFC 4944, 12 */
        gnrc_netapi_set(_netif->pid, NETOPT_ADDRESS, 0, brief, sizeof(brief));
    }
    int result = gnrc_netapi_set(_netif->pid, option, 0, address, _netif->l2addr_len);
    torpor_route_attach(_netif);
    return result < 0 ? result : 0;
}

static int _open(const char *broker)
{
    _netif = CONFIG_TORPOR_SENSOR_INTERFACE ?
                 gnrc_netif_get_by_pid(CONFIG_TORPOR_SENSOR_INTERFACE) :
                 gnrc_netif_iter(NULL);
    if (!_netif) {
        return -ENETDOWN;
    }
    _broker = (sock_udp_ep_t){
        .family = AF_INET6,
        .netif = _netif->pid,
        .port = CONFIG_TORPOR_SENSOR_BROKER_PORT,
    };
    _broker_is_router = *broker == '\0';
    if (SLEEPY && IS_USED(MODULE_AT86RF2XX)) {
        torpor_sending_follow(_netif->dev);
    }
    _rest();
    if (_broker_is_router || ipv6_addr_from_str((ipv6_addr_t *)&_broker.addr, broker)) {
        return 0;
    }
    return -EDESTADDRREQ;
}

const torpor_node_link_t torpor_node_link = {
    .open = _open, .exchange = _exchange, .rest = _rest, .rename = _rename
};

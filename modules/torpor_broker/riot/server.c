/*
 * SPDX-License-Identifier: MIT
 */

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "auto_init_priorities.h"
#include "auto_init_utils.h"
#include "container.h"
#include "internal.h"
#include "log.h"
#include "macros/utils.h"
#include "mutex.h"
#include "net/gnrc/netreg.h"
#include "thread.h"
#include "time_units.h"
#include "torpor/base/riot.h"
#include "torpor/coap/udp.h"
#include "torpor/fresh/clock.h"
#include "torpor/store/riot.h"
#include "xfa.h"
#include "ztimer.h"

/* Verifying an Ed25519 signature alone takes 2 kB. */
#ifndef TORPOR_BROKER_STACK_SIZE
#  define TORPOR_BROKER_STACK_SIZE                                                                 \
      (THREAD_STACKSIZE_DEFAULT + 3584 + 256 * IS_USED(MODULE_TORPOR_BROKER_PRIVATE))
#endif

/* Other threads change the broker too, which may bring its next deadline forward. */
#define WAIT_MAX_MS MS_PER_SEC

#define LOCAL_ADDRESSES 8

static_assert(CONFIG_TORPOR_BROKER_SENSORS <= TORPOR_BROKER_FLASH_SLOTS,
              "a broker on a board holds at most 128 sensors");

XFA_INIT_CONST(torpor_broker_extension_t, torpor_broker_extensions);
#define EXTENSIONS XFA_LEN(torpor_broker_extension_t, torpor_broker_extensions)

static mutex_t _lock = MUTEX_INIT;
static torpor_broker_t _broker;
static torpor_broker_config_t _config;
static bool _opened;
static sock_udp_t _sock;

torpor_now_t torpor_broker_now(void)
{
    torpor_now_t now = { .ms = torpor_now_ms() };

    if (IS_USED(MODULE_TORPOR_FRESH_CLOCK) && torpor_clock_system_now(&now.time) < 0) {
        now.time = 0;
    }
    return now;
}

static void _report(void *context, const uint8_t *identity, const char *what, bool error)
{
    char text[TORPOR_IDENTITY_HEX + 1] = "";

    (void)context;
    if (identity) {
        torpor_identity_text(text, identity);
    }
    if (error) {
        LOG_ERROR("broker: %s%s%s\n", text, identity ? " " : "", what);
    }
    else {
        LOG_INFO("broker: %s%s%s\n", text, identity ? " " : "", what);
    }
}

static torpor_endpoint_t _endpoint(const sock_udp_ep_t *remote)
{
    torpor_endpoint_t endpoint = { .port = remote->port };

    memcpy(endpoint.address, &remote->addr, sizeof(endpoint.address));
    endpoint.zone = ipv6_addr_is_link_local((const ipv6_addr_t *)&remote->addr) ? remote->netif : 0;
    return endpoint;
}

/* The address to which a request came, so that notifications come from there too */
static void *_link(const sock_udp_ep_t *local)
{
    static sock_udp_ep_t known[LOCAL_ADDRESSES];
    static unsigned next;

    if (ipv6_addr_is_multicast((const ipv6_addr_t *)&local->addr)) {
        return NULL;
    }
    for (unsigned i = 0; i < ARRAY_SIZE(known); i++) {
        if (memcmp(&known[i].addr, &local->addr, sizeof(local->addr)) == 0) {
            return &known[i];
        }
    }
    sock_udp_ep_t *entry = &known[next++ % ARRAY_SIZE(known)];
    *entry = *local;
    entry->netif = SOCK_ADDR_ANY_NETIF;
    return entry;
}

static void _send(void *sock, const torpor_endpoint_t *to, void *link, const torpor_coap_t *message)
{
    torpor_datagram_t datagram = {
        .remote = { .family = AF_INET6, .netif = to->zone, .port = to->port },
        .id = message->id,
        .type = torpor_coap_type(message),
    };

    memcpy(&datagram.remote.addr, to->address, sizeof(to->address));
    if (link) {
        datagram.local = *(sock_udp_ep_t *)link;
    }
    torpor_datagram_send(sock, &datagram, message);
}

static int _open(void)
{
    static torpor_broker_slot_t slots[CONFIG_TORPOR_BROKER_SENSORS];
    static torpor_broker_observer_t observers[CONFIG_TORPOR_BROKER_OBSERVERS];
    static uint8_t shelf[CONFIG_TORPOR_BROKER_SHELF_SIZE];

    if (!torpor_store_system()) {
        return torpor_store_system_error();
    }
    memset(slots, 0, sizeof(slots));
    _config = (torpor_broker_config_t){
        .storage = torpor_broker_flash_storage(torpor_store_system()),
        .rng = torpor_rng_system(),
        .slots = slots,
        .slot_count = ARRAY_SIZE(slots),
        .observers = observers,
        .observer_count = ARRAY_SIZE(observers),
        .rate = CONFIG_TORPOR_BROKER_RATE,
        .total_rate = CONFIG_TORPOR_BROKER_RATE * CONFIG_TORPOR_BROKER_SENSORS,
        .max_age = CONFIG_TORPOR_BROKER_MAX_AGE,
        .max_skew = CONFIG_TORPOR_BROKER_MAX_SKEW,
        .listing = torpor_list_lookup,
        .notify = _send,
        .report = _report,
        .context = &_sock,
        .shelf = shelf,
        .shelf_size = sizeof(shelf),
    };
    for (size_t i = 0; i < EXTENSIONS; i++) {
        _config.service = torpor_broker_extensions[i].open(&_broker);
    }
    int result = torpor_broker_open(&_broker, &_config, torpor_broker_now());
    _opened = result == 0;
    return result;
}

int torpor_broker_acquire(torpor_broker_t **broker)
{
    TORPOR_ASSERT_THREAD();
    mutex_lock(&_lock);
    int result = _opened ? 0 : _open();
    if (result < 0) {
        mutex_unlock(&_lock);
    }
    *broker = &_broker;
    return result;
}

void torpor_broker_release(void)
{
    assert(!mutex_trylock(&_lock));
    mutex_unlock(&_lock);
}

int torpor_broker_open_window(uint32_t seconds, uint32_t quota)
{
    torpor_broker_t *broker;
    uint64_t id;
    int result = torpor_rng_read(torpor_rng_system(), &id, sizeof(id));

    if (result == 0 && (result = torpor_broker_acquire(&broker)) == 0) {
        uint64_t closes = torpor_broker_now().ms + (uint64_t)seconds * MS_PER_SEC;
        torpor_broker_set_window(broker, id | 1, closes, quota);
        result = torpor_broker_review(broker);
        torpor_broker_release();
    }
    return result;
}

static void _take(const torpor_datagram_t *datagram, const torpor_coap_t *message)
{
    torpor_broker_peer_t peer = { .endpoint = _endpoint(&datagram->remote),
                                  .link = _link(&datagram->local) };

    for (size_t i = 0; i < EXTENSIONS && !torpor_coap_is_request(message); i++) {
        torpor_broker_extensions[i].response(&peer.endpoint, message);
    }
    torpor_broker_receive(&_broker, &peer, message, torpor_broker_now());
}

static void _wait_until_open(void)
{
    torpor_broker_t *broker;
    char text[TORPOR_IDENTITY_HEX + 1];

    for (int result, last = 0; (result = torpor_broker_acquire(&broker)) < 0; last = result) {
        if (result != last) {
            LOG_ERROR("broker: %s\n", result == -ENODEV ? "waiting for `broker seed`" :
                                                          torpor_store_strerror(result));
        }
        ztimer_sleep(ZTIMER_MSEC, WAIT_MAX_MS);
    }
    torpor_identity_text(text, torpor_broker_identity(broker));
    torpor_broker_release();
    LOG_INFO("broker: identity %s\n", text);
}

static void *_serve(void *unused)
{
    static const sock_udp_ep_t local = { .family = AF_INET6, .port = CONFIG_TORPOR_BROKER_PORT };
    torpor_datagram_t datagram;
    torpor_coap_t message;

    _wait_until_open();
    /* GNRC lets two sockets share a port, and gcoap's would then answer each request too. */
    if (gnrc_netreg_num(GNRC_NETTYPE_UDP, local.port) > 0 ||
        sock_udp_create(&_sock, &local, NULL, 0) < 0) {
        LOG_ERROR("broker: the port is taken; set CONFIG_TORPOR_BROKER_PORT\n");
        return unused;
    }
    for (uint32_t wait = 0;;) {
        int result = torpor_datagram_receive(&_sock, &datagram, &message, MIN(wait, WAIT_MAX_MS));

        mutex_lock(&_lock);
        if (result == 0) {
            _take(&datagram, &message);
            torpor_datagram_release(&_sock, &datagram.held);
        }
        wait = torpor_broker_poll(&_broker, torpor_broker_now());
        for (size_t i = 0; i < EXTENSIONS; i++) {
            torpor_broker_extensions[i].poll();
        }
        mutex_unlock(&_lock);
    }
}

void torpor_broker_start(void)
{
    static char stack[TORPOR_BROKER_STACK_SIZE];

    /* Below the network stack, so that checking a signature does not hold up routing. */
    thread_create(stack, sizeof(stack), THREAD_PRIORITY_MAIN - 1, 0, _serve, NULL, "broker");
}

#if IS_USED(MODULE_AUTO_INIT_TORPOR_BROKER)
AUTO_INIT(torpor_broker_start, AUTO_INIT_PRIORITY_AFTER(AUTO_INIT_PRIO_MOD_GNRC_RPL));
#endif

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
#include "torpor/fresh/clock.h"
#include "torpor/store/riot.h"
#include "ztimer.h"

#ifdef MODULE_TORPOR_RD
#  include "torpor/rd/riot.h"
#endif

/* Verifying an Ed25519 signature alone takes 2 kB. */
#ifndef TORPOR_BROKER_STACK_SIZE
#  define TORPOR_BROKER_STACK_SIZE (THREAD_STACKSIZE_DEFAULT + 3072)
#endif

/* Other threads change the broker too, which may bring its next deadline forward. */
#define WAIT_MAX_MS MS_PER_SEC

static_assert(CONFIG_TORPOR_BROKER_SENSORS <= TORPOR_BROKER_FLASH_SLOTS,
              "a broker on a board holds at most 128 sensors");

static mutex_t _lock = MUTEX_INIT;
static torpor_broker_t _broker;
static torpor_broker_config_t _config;
static bool _opened;
static sock_udp_t _sock;

torpor_now_t torpor_broker_now(void)
{
    uint16_t ms;
    torpor_now_t now = { .ms = (uint64_t)torpor_uptime(&ms) * MS_PER_SEC };

    now.ms += ms;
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

static int _open(void)
{
    static torpor_broker_slot_t slots[CONFIG_TORPOR_BROKER_SENSORS];
    static torpor_broker_observer_t observers[CONFIG_TORPOR_BROKER_OBSERVERS];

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
        .notify = torpor_notify_send,
        .report = _report,
        .context = &_sock,
    };
#ifdef MODULE_TORPOR_RD
    _config.service = torpor_rd_riot_service(&_broker);
#endif
    int result = torpor_broker_open(&_broker, &_config, torpor_broker_now());
    _opened = result == 0;
    return result;
}

int torpor_broker_acquire(torpor_broker_t **broker)
{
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

static void _answer(torpor_datagram_t *datagram, const torpor_coap_t *request)
{
    torpor_coap_t response;
    torpor_broker_peer_t peer = {
        .endpoint = torpor_endpoint_of(&datagram->remote),
        .link = torpor_notify_link(&datagram->local),
    };
    bool wanted = torpor_broker_handle(&_broker, &peer, request, &response, torpor_broker_now());

    if (wanted || request->confirmable) {
        datagram->type = request->confirmable ? COAP_TYPE_ACK : COAP_TYPE_NON;
        datagram->id = request->confirmable ? datagram->id : torpor_datagram_id();
        torpor_datagram_send(&_sock, datagram, wanted ? &response : NULL);
    }
}

static void _take(torpor_datagram_t *datagram, const torpor_coap_t *message)
{
    bool is_request = message->code > COAP_CODE_EMPTY && message->code < TORPOR_COAP_CODE(1, 0);

#ifdef MODULE_TORPOR_RD
    if (!is_request) {
        torpor_endpoint_t from = torpor_endpoint_of(&datagram->remote);
        torpor_rd_riot_response(&from, message);
    }
#endif
    if (datagram->type == COAP_TYPE_ACK || datagram->type == COAP_TYPE_RST) {
        torpor_notify_answered(&_broker, datagram);
    }
    else if (is_request) {
        _answer(datagram, message);
    }
    else if (message->confirmable) {
        datagram->type = COAP_TYPE_RST;
        torpor_datagram_send(&_sock, datagram, NULL);
    }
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
#ifdef MODULE_TORPOR_RD
        torpor_rd_riot_poll();
#endif
        uint32_t retransmit_in = torpor_notify_poll(&_broker, &_sock);
        wait = MIN(wait, retransmit_in);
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

/*
 * SPDX-License-Identifier: MIT
 */

#include "macros/utils.h"
#include "random.h"
#include "time_units.h"
#include "torpor/base/riot.h"
#include "torpor/crypto/rng.h"
#include "torpor/fresh/clock.h"
#include "torpor/subscriber/riot.h"

#define WAIT_MAX_SECONDS 600

static uint64_t _time(void)
{
    uint64_t time;
    return IS_USED(MODULE_TORPOR_FRESH_CLOCK) && torpor_clock_system_now(&time) == 0 ? time : 0;
}

static bool _notified(void *core, const torpor_coap_t *message)
{
    return torpor_subscriber_notified(core, message, torpor_uptime(NULL), _time());
}

static int _connect(torpor_udp_subscriber_t *subscriber, const sock_udp_ep_t *broker)
{
    static const sock_udp_ep_t any = SOCK_IPV6_EP_ANY;
    sock_udp_ep_t remote = *broker;

    /* sock_udp_create asserts on port 0, which sock_udp_str2ep gives for a bare address. */
    remote.port = remote.port ? remote.port : COAP_PORT;
    return sock_udp_create(&subscriber->client.sock, &any, &remote, 0);
}

int torpor_udp_subscriber_open(torpor_udp_subscriber_t *subscriber,
                               const torpor_subscriber_config_t *config,
                               const sock_udp_ep_t *broker)
{
    uint8_t *nonce = subscriber->config.nonce;

    subscriber->config = *config;
    subscriber->config.client = (torpor_coap_client_t){ torpor_udp_exchange, &subscriber->client };
    subscriber->client = (torpor_udp_client_t){
        .retransmits = CONFIG_COAP_MAX_RETRANSMIT,
        .notified = _notified,
        .context = &subscriber->core,
    };
    /* Tokens are no keys: whoever guesses one can only cause a signature check. */
    if (torpor_rng_read(torpor_rng_system(), nonce, TORPOR_SUBSCRIBER_NONCE_SIZE) < 0) {
        random_bytes(nonce, TORPOR_SUBSCRIBER_NONCE_SIZE);
    }
    subscriber->stepping = false;
    subscriber->poll_at = torpor_uptime(NULL);
    int result =
        torpor_subscriber_open(&subscriber->core, &subscriber->config, subscriber->poll_at);
    return result < 0 ? result : _connect(subscriber, broker);
}

int torpor_udp_subscriber_move(torpor_udp_subscriber_t *subscriber, const sock_udp_ep_t *broker)
{
    assert(!subscriber->stepping);
    torpor_datagram_release(&subscriber->client.sock, &subscriber->client.held);
    sock_udp_close(&subscriber->client.sock);
    /* The other broker knows none of the observations. */
    for (size_t i = 0; i < subscriber->config.subscription_count; i++) {
        subscriber->config.subscriptions[i].due = torpor_uptime(NULL);
    }
    return _connect(subscriber, broker);
}

int torpor_udp_subscriber_step(torpor_udp_subscriber_t *subscriber)
{
    uint32_t wait = torpor_time_left(torpor_uptime(NULL), subscriber->poll_at);

    assert(!subscriber->stepping);
    subscriber->stepping = true;
    torpor_udp_listen(&subscriber->client, MIN(wait, WAIT_MAX_SECONDS) * MS_PER_SEC);
    uint32_t now = torpor_uptime(NULL);
    subscriber->poll_at = now + torpor_subscriber_poll(&subscriber->core, now, _time());
    subscriber->stepping = false;
    return subscriber->core.error;
}

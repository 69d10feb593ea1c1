/*
 * SPDX-License-Identifier: MIT
 */

/* Observations (RFC 7641). Each slot, and the history, has a list of them in the caller's table. */

#include <string.h>

#include "state.h"

/* RIOT's settings, where the build has changed them */
#ifndef CONFIG_COAP_ACK_TIMEOUT_MS
#  define CONFIG_COAP_ACK_TIMEOUT_MS 2000
#endif
#ifndef CONFIG_COAP_MAX_RETRANSMIT
#  define CONFIG_COAP_MAX_RETRANSMIT 4
#endif

#define RECENT_IDS 64

size_t torpor_peer_index(const torpor_broker_t *broker, const torpor_endpoint_t *endpoint,
                         size_t len)
{
    uint32_t hash = torpor_coap_hash(broker->hash_seed, endpoint, len);
    return (hash ^ hash >> 16) % CONFIG_TORPOR_BROKER_PEERS;
}

/* One counter for all peers would come round too soon on a busy broker. */
void torpor_broker_send(torpor_broker_t *broker, const torpor_endpoint_t *to, void *link,
                        torpor_coap_t *message)
{
    if (!message->numbered) {
        message->id = (uint16_t)(torpor_coap_hash(broker->hash_seed, to, sizeof(*to)) +
                                 broker->sent[torpor_peer_index(broker, to, sizeof(*to))]++);
    }
    broker->config->notify(broker->config->context, to, link, message);
}

static torpor_index_t *_list(torpor_broker_t *broker, uint32_t slot)
{
    return slot == NO_SLOT ? &broker->log_observers : &broker->config->slots[slot].observers;
}

void torpor_broker_hold(const torpor_broker_t *broker, void *link, bool held)
{
    if (broker->config->hold) {
        broker->config->hold(broker->config->context, link, held);
    }
}

static void _unlink(torpor_broker_t *broker, torpor_index_t *link)
{
    torpor_index_t index = *link;
    torpor_broker_observer_t *observer = observer_at(broker, index);

    torpor_broker_hold(broker, observer->link, false);
    *link = observer->next;
    *observer = (torpor_broker_observer_t){ .next = broker->free_observer };
    broker->free_observer = index;
}

static bool _is(const torpor_broker_observer_t *observer, const torpor_endpoint_t *endpoint,
                const torpor_bytes_t *token)
{
    return (!endpoint || memcmp(&observer->endpoint, endpoint, sizeof(*endpoint)) == 0) &&
           (!token || torpor_bytes_equal(*token, observer->token, observer->token_len));
}

static void _forget_in(torpor_broker_t *broker, uint32_t slot, const torpor_endpoint_t *endpoint,
                       const torpor_bytes_t *token)
{
    for (torpor_index_t *link = _list(broker, slot); *link;) {
        if (_is(observer_at(broker, *link), endpoint, token)) {
            _unlink(broker, link);
        }
        else {
            link = &observer_at(broker, *link)->next;
        }
    }
}

void torpor_broker_forget(torpor_broker_t *broker, const torpor_endpoint_t *endpoint,
                          const torpor_bytes_t *token)
{
    _forget_in(broker, NO_SLOT, endpoint, token);
    for (uint32_t slot = 0; slot < broker->slots_end; slot++) {
        _forget_in(broker, slot, endpoint, token);
    }
}

static torpor_index_t _allocate(torpor_broker_t *broker)
{
    torpor_index_t index = broker->free_observer;

    if (index) {
        broker->free_observer = observer_at(broker, index)->next;
        return index;
    }
    return broker->observers_end < broker->config->observer_count ? ++broker->observers_end : 0;
}

bool torpor_observers_replace(torpor_broker_t *broker, const torpor_broker_observer_t *wanted,
                              uint32_t max)
{
    torpor_index_t *list = _list(broker, wanted->slot);
    uint32_t subscribers = 0;

    _forget_in(broker, wanted->slot, &wanted->endpoint,
               &(torpor_bytes_t){ wanted->token, wanted->token_len });
    for (torpor_index_t i = *list; i; i = observer_at(broker, i)->next) {
        subscribers += observer_at(broker, i)->place == wanted->place;
    }
    torpor_index_t index = subscribers < max ? _allocate(broker) : 0;
    if (index) {
        *observer_at(broker, index) = *wanted;
        observer_at(broker, index)->next = *list;
        *list = index;
        torpor_broker_hold(broker, wanted->link, true);
    }
    return index != 0;
}

void torpor_observer_send(torpor_broker_t *broker, torpor_broker_observer_t *observer,
                          torpor_coap_t *message)
{
    message->token_len = observer->token_len;
    memcpy(message->token, observer->token, observer->token_len);
    torpor_broker_send(broker, &observer->endpoint, observer->link, message);
    observer->last_id = message->id;
    if (message->confirmable && observer->bare) {
        if (!observer->check.patience) {
            uint32_t spread = torpor_coap_hash(message->id, observer->token, observer->token_len);
            torpor_coap_pending_start(&observer->check, CONFIG_COAP_MAX_RETRANSMIT,
                                      CONFIG_COAP_ACK_TIMEOUT_MS +
                                          spread % (CONFIG_COAP_ACK_TIMEOUT_MS / 2),
                                      (uint32_t)broker->now.ms);
        }
        observer->check.id = message->id;
    }
}

void torpor_observer_drop(torpor_broker_t *broker, const torpor_broker_observer_t *observer)
{
    torpor_index_t *link = _list(broker, observer->slot);

    while (observer_at(broker, *link) != observer) {
        link = &observer_at(broker, *link)->next;
    }
    _unlink(broker, link);
}

bool torpor_observers_answered(torpor_broker_t *broker, const torpor_endpoint_t *from,
                               const torpor_coap_t *reply)
{
    bool reset = reply->reply == TORPOR_COAP_RST;

    for (torpor_index_t i = 1; i <= broker->observers_end; i++) {
        torpor_broker_observer_t *observer = observer_at(broker, i);
        uint16_t behind = (uint16_t)(observer->last_id - reply->id);

        if (!observer->bare || !_is(observer, from, NULL)) {
            continue;
        }
        if ((observer->check.patience && observer->check.id == reply->id) ||
            (reset && behind == 0)) {
            observer->check.patience = 0;
            if (reset) {
                torpor_observer_drop(broker, observer);
            }
            return true;
        }
        /* Newer notifications may have crossed the reset. A confirmable one will tell. */
        if (reset && behind < RECENT_IDS) {
            observer->check_at = now_seconds(broker);
        }
    }
    return false;
}

void torpor_observers_end(torpor_broker_t *broker, uint32_t slot, uint32_t places, uint32_t keep)
{
    for (torpor_index_t *link = _list(broker, slot); *link;) {
        torpor_broker_observer_t *observer = observer_at(broker, *link);
        bool concerned = places & place_bit(observer->place);
        if (concerned && keep == 0) {
            torpor_observer_send(broker, observer,
                                 &(torpor_coap_t){ .code = TORPOR_COAP_NOT_FOUND });
            _unlink(broker, link);
        }
        else {
            keep -= concerned;
            link = &observer->next;
        }
    }
}

/*
 * SPDX-License-Identifier: MIT
 */

/* Observations (RFC 7641). Each slot, and the history, has a list of them in the caller's table. */

#include <string.h>

#include "internal.h"

#define OBSERVE_REGISTER 0
#define OBSERVE_MASK     0xffffff
#define BLOCK_SIZE_MASK  0x7

static torpor_broker_observer_t *_at(const torpor_broker_t *broker, torpor_index_t index)
{
    return &broker->config->observers[index - 1];
}

static torpor_index_t *_list(torpor_broker_t *broker, uint32_t slot)
{
    return slot == NO_SLOT ? &broker->log_observers : &broker->config->slots[slot].observers;
}

static void _hold(const torpor_broker_t *broker, void *link, bool held)
{
    if (broker->config->hold) {
        broker->config->hold(broker->config->context, link, held);
    }
}

static void _unlink(torpor_broker_t *broker, torpor_index_t *link)
{
    torpor_index_t index = *link;
    torpor_broker_observer_t *observer = _at(broker, index);

    _hold(broker, observer->link, false);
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
        if (_is(_at(broker, *link), endpoint, token)) {
            _unlink(broker, link);
        }
        else {
            link = &_at(broker, *link)->next;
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

static void _number(torpor_broker_t *broker, torpor_coap_t *message)
{
    broker->observe_number = (broker->observe_number + 1) & OBSERVE_MASK;
    torpor_coap_add_uint(message, TORPOR_COAP_OBSERVE, broker->observe_number);
}

static torpor_index_t _allocate(torpor_broker_t *broker)
{
    torpor_index_t index = broker->free_observer;

    if (index) {
        broker->free_observer = _at(broker, index)->next;
        return index;
    }
    return broker->observers_end < broker->config->observer_count ? ++broker->observers_end : 0;
}

void torpor_observers_register(call_t *call, uint32_t slot, const properties_t *properties)
{
    torpor_broker_t *broker = call->broker;
    const torpor_coap_t *request = call->exchange.request;
    const torpor_broker_peer_t *peer = call->exchange.peer;
    uint32_t observe = torpor_coap_get_uint(request, TORPOR_COAP_OBSERVE);
    torpor_bytes_t token = { request->token, request->token_len };

    if (observe == TORPOR_COAP_ABSENT || call->exchange.body.offset > 0) {
        return;
    }
    if (!torpor_call_verified(call)) {
        torpor_call_challenge(call);
        return;
    }
    _forget_in(broker, slot, &peer->endpoint, &token);

    uint32_t subscribers = 0;
    for (torpor_index_t i = *_list(broker, slot); i; i = _at(broker, i)->next) {
        subscribers += _at(broker, i)->place == call->place;
    }
    bool wanted = observe == OBSERVE_REGISTER && subscribers < properties->max_subscribers;
    torpor_index_t index = wanted ? _allocate(broker) : 0;
    if (!index) {
        return;
    }
    uint32_t block2 = torpor_coap_get_uint(request, TORPOR_COAP_BLOCK2);
    uint32_t every = properties->observer_check ? properties->observer_check :
                                                  CONFIG_TORPOR_BROKER_OBSERVER_CHECK;
    torpor_broker_observer_t *observer = _at(broker, index);
    *observer = (torpor_broker_observer_t){
        .endpoint = peer->endpoint,
        .link = peer->link,
        .slot = slot,
        .check_at = now_seconds(broker) + every,
        .check_every = every,
        .block2 = block2 == TORPOR_COAP_ABSENT ? block2 : block2 & BLOCK_SIZE_MASK,
        .next = *_list(broker, slot),
        .token_len = request->token_len,
        .place = call->place,
    };
    memcpy(observer->token, request->token, request->token_len);
    *_list(broker, slot) = index;
    _hold(broker, peer->link, true);
    _number(broker, call->exchange.response);
}

static void _send(const torpor_broker_t *broker, const torpor_broker_observer_t *observer,
                  torpor_coap_t *message)
{
    message->token_len = observer->token_len;
    memcpy(message->token, observer->token, observer->token_len);
    broker->config->notify(broker->config->context, &observer->endpoint, observer->link, message);
}

static void _notify(torpor_broker_t *broker, torpor_broker_observer_t *observer)
{
    properties_t properties = { .format = TORPOR_COAP_ABSENT };
    torpor_coap_t message;
    call_t call;

    torpor_call_start(&call, broker, &message, observer->block2);
    if (observer->slot == NO_SLOT) {
        torpor_pages_newest(&call);
    }
    else if (!broker->config->slots[observer->slot].plain ||
             torpor_properties_read(broker, observer->slot, observer->place, &properties) == 0) {
        torpor_data_answer(&call, observer->slot, observer->place, properties.format);
    }
    if (message.code != TORPOR_COAP_CONTENT) {
        return;
    }
    torpor_body_finish(&call.exchange.body, &message);
    _number(broker, &message);
    if (now_seconds(broker) >= observer->check_at) {
        observer->check_at = now_seconds(broker) + observer->check_every;
        message.confirmable = true;
    }
    _send(broker, observer, &message);
}

void torpor_observers_end(torpor_broker_t *broker, uint32_t slot, uint32_t places, uint32_t keep)
{
    torpor_coap_t gone;

    torpor_coap_init(&gone, TORPOR_COAP_NOT_FOUND, false);
    for (torpor_index_t *link = _list(broker, slot); *link;) {
        torpor_broker_observer_t *observer = _at(broker, *link);
        bool concerned = places & place_bit(observer->place);
        if (concerned && keep == 0) {
            _send(broker, observer, &gone);
            _unlink(broker, link);
        }
        else {
            keep -= concerned;
            link = &observer->next;
        }
    }
}

static void _notify_list(torpor_broker_t *broker, uint32_t slot, uint32_t places)
{
    for (torpor_index_t i = *_list(broker, slot); i; i = _at(broker, i)->next) {
        if (places & place_bit(_at(broker, i)->place)) {
            _notify(broker, _at(broker, i));
        }
    }
}

void torpor_observers_announce(torpor_broker_t *broker)
{
    const torpor_broker_storage_t *storage = &broker->config->storage;

    for (uint32_t slot = 0; broker->unannounced && slot < broker->slots_end; slot++) {
        torpor_broker_slot_t *entry = &broker->config->slots[slot];
        if (entry->changed) {
            _notify_list(broker, slot, entry->changed);
            entry->changed = 0;
        }
    }
    broker->unannounced = false;
    if (storage->history && broker->log_announced != storage->newest(storage->context)) {
        broker->log_announced = storage->newest(storage->context);
        _notify_list(broker, NO_SLOT, UINT32_MAX);
    }
}

/* A quiet topic repeats its last notification, or its dead observers would never be found. */
void torpor_observers_check(torpor_broker_t *broker)
{
    for (torpor_index_t i = 1; i <= broker->observers_end; i++) {
        torpor_broker_observer_t *observer = _at(broker, i);
        if (observer->check_every > 0 && now_seconds(broker) >= observer->check_at) {
            _notify(broker, observer);
        }
    }
}

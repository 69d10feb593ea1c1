/*
 * SPDX-License-Identifier: MIT
 */

/* Notifications (RFC 7641). None is kept: in place of a retransmission goes the state of that moment. */

#include "internal.h"

/* Most notifications need no record, and are spared reading it. */
static bool _select_topic(call_t *call, const torpor_broker_observer_t *observer,
                          properties_t *properties)
{
    const torpor_broker_slot_t *entry = &call->broker->config->slots[observer->slot];

    if (entry->paced && torpor_record_load(call->broker, observer->slot, &call->record) == 0) {
        size_t index = 0;
        while (torpor_call_next_topic(call, &index) && call->place != observer->place) {
            index++;
        }
        torpor_record_wipe(call->broker, &call->record);
    }
    return !entry->plain ||
           torpor_properties_read(call->broker, observer->slot, observer->place, properties) == 0;
}

static void _notify(torpor_broker_t *broker, torpor_broker_observer_t *observer, bool again)
{
    properties_t properties = { .format = TORPOR_COAP_ABSENT };
    torpor_coap_t message;
    call_t call;

    torpor_call_start(&call, broker, &message, observer->block2);
    if (observer->slot == NO_SLOT) {
        torpor_pages_newest(&call);
    }
    else if (_select_topic(&call, observer, &properties)) {
        torpor_data_answer(&call, observer->slot, observer->place, properties.format);
    }
    if (message.code != TORPOR_COAP_CONTENT) {
        return;
    }
    torpor_body_finish(&call.exchange.body, &message);
    torpor_snapshot_drop(broker, observer, &message);
    add_observe_number(broker, &message);
    message.confirmable =
        observer->check.patience ? again : now_seconds(broker) >= observer->check_at;
    if (message.confirmable) {
        observer->check_at = now_seconds(broker) + observer->check_every;
    }
    torpor_observer_send(broker, observer, &message);
}

static void _notify_list(torpor_broker_t *broker, torpor_index_t first, uint32_t places)
{
    for (torpor_index_t i = first; i; i = observer_at(broker, i)->next) {
        if (places & place_bit(observer_at(broker, i)->place)) {
            _notify(broker, observer_at(broker, i), false);
        }
    }
}

void torpor_broker_flush(torpor_broker_t *broker)
{
    const torpor_broker_storage_t *storage = &broker->config->storage;

    torpor_broker_commit(broker);
    for (uint32_t slot = 0; broker->unannounced && slot < broker->slots_end; slot++) {
        torpor_broker_slot_t *entry = &broker->config->slots[slot];
        if (entry->changed) {
            _notify_list(broker, entry->observers, entry->changed);
            entry->changed = 0;
        }
    }
    broker->unannounced = false;
    if (storage->history && broker->log_announced != storage->newest(storage->context)) {
        broker->log_announced = storage->newest(storage->context);
        _notify_list(broker, broker->log_observers, UINT32_MAX);
    }
}

/* A quiet topic repeats its last notification, or its dead observers would never be found. */
void torpor_notify_checks(torpor_broker_t *broker)
{
    for (torpor_index_t i = 1; i <= broker->observers_end; i++) {
        torpor_broker_observer_t *observer = observer_at(broker, i);
        int32_t wait = observer->check.patience ?
                           torpor_coap_pending_poll(&observer->check, (uint32_t)broker->now.ms) :
                           observer->check_every == 0 || now_seconds(broker) < observer->check_at;

        if (wait < 0) {
            torpor_observer_drop(broker, observer);
        }
        else if (wait == 0) {
            _notify(broker, observer, true);
        }
    }
}

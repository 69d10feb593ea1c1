/*
 * SPDX-License-Identifier: MIT
 */

#include "torpor/broker/handover.h"

#include <string.h>

#include "internal.h"

#if TORPOR_BROKER_HOSTED

/* The saved Observe value is rounded down to a step, and the next broker starts two steps on. */
#  define OBSERVE_STEP (UINT32_C(1) << 20)

/* A session ends with its broker, and a zone means nothing on another machine. */
static bool _carries_on(const torpor_broker_observer_t *observer, const void *link)
{
    return link && observer->link == link && observer->bare && observer->endpoint.zone == 0;
}

void torpor_broker_save_observers(const torpor_broker_t *broker, const void *link,
                                  torpor_cbor_writer_t *writer)
{
    torpor_cbor_put_int(writer, broker->observe_number / OBSERVE_STEP);
    for (torpor_index_t i = 1;
         i <= broker->observers_end && writer->len + TORPOR_BROKER_OBSERVATION_MAX <= writer->size;
         i++) {
        const torpor_broker_observer_t *observer = observer_at(broker, i);
        bool log = observer->slot == NO_SLOT;

        if (observer->check_every > 0 && _carries_on(observer, link)) {
            torpor_cbor_put_bytes(writer, observer->endpoint.address,
                                  sizeof(observer->endpoint.address));
            torpor_cbor_put_int(writer, observer->endpoint.port);
            torpor_cbor_put_bytes(writer, observer->token, observer->token_len);
            torpor_cbor_put_bytes(writer, broker->config->slots[log ? 0 : observer->slot].identity,
                                  log ? 0 : TORPOR_IDENTITY_SIZE);
            torpor_cbor_put_int(writer, observer->place);
            torpor_cbor_put_int(writer, observer->block2);
            torpor_cbor_put_int(writer, observer->check_every);
        }
    }
}

void torpor_broker_continue_observe(torpor_broker_t *broker, torpor_bytes_t saved)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(saved.data, saved.len);
    uint32_t steps = (uint32_t)torpor_cbor_get_uint(&reader, UINT32_MAX);

    broker->observe_number = reader.failed ? 0 : (steps + 2) * OBSERVE_STEP;
}

/* Returns whether what it observes is still there. */
static bool _read(const torpor_broker_t *broker, torpor_cbor_reader_t *reader,
                  torpor_broker_observer_t *observer)
{
    torpor_cbor_get_fixed(reader, observer->endpoint.address, sizeof(observer->endpoint.address));
    observer->endpoint.port = (uint16_t)torpor_cbor_get_uint(reader, UINT16_MAX);
    torpor_bytes_t token = torpor_cbor_get_bytes(reader);
    torpor_bytes_t identity = torpor_cbor_get_bytes(reader);
    observer->place = torpor_cbor_get_uint(reader, TORPOR_TOPICS_MAX - 1) % TORPOR_TOPICS_MAX;
    observer->block2 = (uint32_t)torpor_cbor_get_uint(reader, UINT32_MAX);
    observer->check_every = (uint32_t)torpor_cbor_get_uint(reader, UINT32_MAX);

    if (reader->failed || token.len > sizeof(observer->token) || observer->check_every == 0) {
        return false;
    }
    observer->token_len = (uint8_t)token.len;
    memcpy(observer->token, token.data, token.len);
    observer->slot =
        identity.len == TORPOR_IDENTITY_SIZE ? torpor_slot_find(broker, identity.data) : NO_SLOT;
    if (observer->slot == NO_SLOT) {
        return identity.len == 0;
    }
    const torpor_broker_slot_t *entry = &broker->config->slots[observer->slot];
    return !entry->hidden && !(entry->gone & place_bit(observer->place));
}

void torpor_broker_resume_observers(torpor_broker_t *broker, void *link, torpor_bytes_t saved)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(saved.data, saved.len);

    torpor_cbor_get_uint(&reader, UINT32_MAX);
    while (!reader.failed && reader.left > 0) {
        /* A check that is due sends the state, and drops an observer that has gone. */
        torpor_broker_observer_t observer = { .link = link, .bare = true };
        if (_read(broker, &reader, &observer)) {
            torpor_observers_replace(broker, &observer, UINT32_MAX);
        }
    }
    torpor_broker_review_readers(broker);
    broker->chores_at = 0;
}

void torpor_broker_dismiss(torpor_broker_t *broker, const void *link)
{
    torpor_broker_flush(broker);
    for (torpor_index_t i = 1; i <= broker->observers_end; i++) {
        torpor_broker_observer_t *observer = observer_at(broker, i);

        if (observer->check_every > 0 && !_carries_on(observer, link)) {
            torpor_coap_t message = { .code = TORPOR_COAP_UNAVAILABLE };
            torpor_coap_add_uint(&message, TORPOR_COAP_MAX_AGE, 1);
            torpor_observer_send(broker, observer, &message);
        }
    }
    torpor_broker_forget(broker, NULL, NULL);
}

#endif

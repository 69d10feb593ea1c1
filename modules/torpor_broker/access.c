/*
 * SPDX-License-Identifier: MIT
 */

/* Applies the operator's read rules to requests, to the history and to running observations. */

#include <string.h>

#include "internal.h"

#if TORPOR_BROKER_HOSTED

/* After this many rows of others in a run, it is cheaper to ask the client's own topics. */
#  define PASSED_MAX 256
#  define NO_ROW     UINT64_MAX

static torpor_sight_t _sight(const torpor_broker_t *broker, const torpor_broker_peer_t *peer)
{
    const torpor_broker_access_t *access = broker->config->access;

    return access ? access->sight(access->context, peer) : TORPOR_SEES_ALL;
}

static bool _owns(torpor_broker_t *broker, const torpor_broker_peer_t *peer, uint32_t slot)
{
    properties_t properties;

    return broker->config->slots[slot].plain && peer->principal &&
           torpor_properties_read(broker, slot, 0, &properties) == 0 &&
           strcmp(properties.owner, peer->principal) == 0;
}

static bool _covered(const torpor_broker_t *broker, const torpor_broker_peer_t *peer, uint32_t slot)
{
    const torpor_broker_access_t *access = broker->config->access;

    return access->covers(access->context, peer, broker->config->slots[slot].identity);
}

bool torpor_broker_shows_all(const torpor_broker_t *broker, const torpor_broker_peer_t *peer)
{
    return _sight(broker, peer) == TORPOR_SEES_ALL;
}

bool torpor_broker_shows(torpor_broker_t *broker, const torpor_broker_peer_t *peer, uint32_t slot)
{
    torpor_sight_t sight = _sight(broker, peer);

    return sight == TORPOR_SEES_ALL ||
           (sight == TORPOR_SEES_SOME &&
            (_covered(broker, peer, slot) || _owns(broker, peer, slot)));
}

uint32_t torpor_broker_hash_view(const torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                                 uint32_t hash)
{
    const char *name = peer->principal ? peer->principal : "";

    return torpor_broker_shows_all(broker, peer) ? hash :
                                                   torpor_coap_hash(hash, name, strlen(name) + 1);
}

static bool _segment_is(const call_t *call, unsigned index, const char *text)
{
    return torpor_bytes_are(torpor_coap_get(call->exchange.request, TORPOR_COAP_URI_PATH, index),
                            text);
}

static bool _publishes(const call_t *call)
{
    return call->exchange.request->code == TORPOR_COAP_PUT && _segment_is(call, 1, "data");
}

/* What a device needs in order to register and publish. Any other route is a reader's. */
static bool _open_to_all(const call_t *call)
{
    uint8_t method = call->exchange.request->code;

    if (_segment_is(call, 0, "ps")) {
        return _segment_is(call, 1, "reg") || _publishes(call);
    }
    return (method != TORPOR_COAP_GET && method != TORPOR_COAP_FETCH) ||
           (_segment_is(call, 0, ".well-known") && _segment_is(call, 1, "core"));
}

bool torpor_access_admit(call_t *call)
{
    const torpor_broker_peer_t *peer = call->exchange.peer;

    if (_open_to_all(call) || _sight(call->broker, peer) != TORPOR_SEES_NOTHING) {
        return true;
    }
    return peer->principal ?
               torpor_call_refuse(call, TORPOR_COAP_FORBIDDEN, "no read rule names this client") :
               torpor_call_refuse(call, TORPOR_COAP_UNAUTHORIZED, "readers must log in");
}

uint32_t torpor_access_filter(call_t *call, uint32_t slot)
{
    bool usable =
        slot != NO_SLOT && ((_publishes(call) && !call->broker->config->slots[slot].plain) ||
                            torpor_broker_shows(call->broker, call->exchange.peer, slot));

    return usable ? slot : NO_SLOT;
}

void torpor_access_mask(call_t *call)
{
    uint8_t code = call->exchange.response->code;
    bool was_signed = code < TORPOR_COAP_BAD_REQUEST || code == TORPOR_COAP_CONFLICT ||
                      code == TORPOR_COAP_FORBIDDEN || code == TORPOR_COAP_PRECONDITION_FAILED;

    if (!was_signed && !torpor_broker_shows(call->broker, call->exchange.peer, call->record.slot)) {
        torpor_call_refuse(call, TORPOR_COAP_NOT_FOUND, "not found");
    }
}

/* Only for a peer that sees some */
static bool _sees_sensor(const call_t *call, uint32_t slot)
{
    const torpor_broker_t *broker = call->broker;

    return slot < broker->slots_end && torpor_slot_is_sensor(&broker->config->slots[slot]) &&
           _covered(broker, call->exchange.peer, slot);
}

typedef struct {
    const call_t *call;
    torpor_history_visit_t visit;
    void *context;
    unsigned passed;  /* rows since the last that the client may see */
    uint64_t reached; /* the sequence number of the last row */
} sieve_t;

static bool _sift(void *context, const torpor_publication_t *publication)
{
    sieve_t *sieve = context;

    sieve->reached = publication->sequence;
    if (!_sees_sensor(sieve->call, publication->slot)) {
        return ++sieve->passed < PASSED_MAX;
    }
    sieve->passed = 0;
    return sieve->visit(sieve->context, publication);
}

static bool _note_lowest(void *context, const torpor_publication_t *publication)
{
    uint64_t *lowest = context;

    *lowest = publication->sequence < *lowest ? publication->sequence : *lowest;
    return false;
}

/* Finds the first row past `after` that the client may see. */
static int _find_next(call_t *call, uint64_t after, uint64_t *next)
{
    torpor_broker_t *broker = call->broker;
    const torpor_broker_storage_t *storage = &broker->config->storage;
    int result = 0;

    *next = NO_ROW;
    for (uint32_t slot = 0; slot < broker->slots_end && result >= 0; slot++) {
        torpor_broker_slot_t *entry = &broker->config->slots[slot];
        uint64_t own = NO_ROW;

        if ((entry->quiet_after && entry->quiet_after <= after) || !_sees_sensor(call, slot)) {
            continue;
        }
        result = torpor_record_load(broker, slot, &call->record);
        for (size_t i = 0; result >= 0 && i < call->record.places.len; i++) {
            torpor_publication_t from = { .sequence = after,
                                          .slot = slot,
                                          .place = call->record.places.data[i] };
            result = storage->history(storage->context, &from, _note_lowest, &own);
        }
        if (result >= 0 && own == NO_ROW) {
            entry->quiet_after = after;
        }
        *next = own < *next ? own : *next;
    }
    return result;
}

int torpor_access_history(call_t *call, const torpor_publication_t *after,
                          torpor_history_visit_t visit, void *context)
{
    const torpor_broker_storage_t *storage = &call->broker->config->storage;
    size_t empty_page = call->exchange.body.len;
    torpor_publication_t from = *after;

    if (after->slot != TORPOR_BROKER_ANY_SLOT ||
        torpor_broker_shows_all(call->broker, call->exchange.peer)) {
        return storage->history(storage->context, after, visit, context);
    }
    for (uint64_t next;; from.sequence = next - 1) {
        sieve_t sieve = { .call = call, .visit = visit, .context = context };
        int result = storage->history(storage->context, &from, _sift, &sieve);

        /* A page may be short, but an empty one says that the history has ended. */
        if (result < 0 || sieve.passed < PASSED_MAX || call->exchange.body.len > empty_page) {
            return result;
        }
        if ((result = _find_next(call, sieve.reached, &next)) < 0 || next == NO_ROW) {
            return result;
        }
    }
}

void torpor_access_note_client(const call_t *call, torpor_broker_observer_t *observer)
{
    const char *name = call->exchange.peer->principal;

    if (name && strlen(name) < sizeof(observer->principal)) {
        memcpy(observer->principal, name, strlen(name) + 1);
    }
}

void torpor_broker_review_readers(torpor_broker_t *broker)
{
    for (torpor_index_t i = 1; i <= broker->observers_end; i++) {
        torpor_broker_observer_t *observer = observer_at(broker, i);
        const torpor_broker_peer_t peer = {
            .endpoint = observer->endpoint,
            .principal = observer->principal[0] ? observer->principal : NULL,
            .link = observer->link,
        };

        if (observer->check_every != 0 &&
            (observer->slot == NO_SLOT ? _sight(broker, &peer) == TORPOR_SEES_NOTHING :
                                         !torpor_broker_shows(broker, &peer, observer->slot))) {
            torpor_observer_send(broker, observer,
                                 &(torpor_coap_t){ .code = TORPOR_COAP_NOT_FOUND });
            torpor_observer_drop(broker, observer);
        }
    }
    /* Pages that are on their way in blocks, and places in listings, were made by the old rules. */
    broker->reviews++;
    broker->version++;
}

#endif

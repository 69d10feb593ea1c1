/*
 * SPDX-License-Identifier: MIT
 */

/* GET on a topic's data and on a sensor's key. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/sign/jwk.h"

void torpor_data_answer(call_t *call, uint32_t slot, uint8_t place, uint32_t format)
{
    torpor_broker_t *broker = call->broker;
    const torpor_broker_slot_t *entry = &broker->config->slots[slot];
    torpor_publication_t latest;
    int result = torpor_slot_latest(broker, slot, place, &latest, broker->scratch);

    if (result == -ENOENT || (result == 0 && latest.object.len == 0)) {
        torpor_call_refuse(call, TORPOR_COAP_NOT_FOUND, "nothing published yet");
        return;
    }
    if (!torpor_call_stored(call, result)) {
        return;
    }
    latest.object = torpor_snapshot_take(call, &latest);
    if (!entry->plain) {
        format = latest.object.data[0] < 0x80 ? TORPOR_FORMAT_TEXT : TORPOR_FORMAT_COSE_SIGN1;
    }
    if (!torpor_call_content(call, format)) {
        return;
    }
    int64_t idle;
    uint32_t interval = torpor_call_interval(call, &latest, &idle);
    if (interval > 0) {
        int64_t left = interval - idle;
        torpor_coap_add_uint(call->exchange.response, TORPOR_COAP_MAX_AGE,
                             left > 0 ? (uint32_t)left : 0);
    }
    torpor_body_put(&call->exchange.body, latest.object.data, latest.object.len);
}

void torpor_data_observe(call_t *call, uint32_t slot, const properties_t *properties)
{
    const torpor_exchange_t *exchange = &call->exchange;
    uint32_t observe = torpor_coap_get_uint(exchange->request, TORPOR_COAP_OBSERVE);
    uint32_t every = properties->observer_check ? properties->observer_check :
                                                  CONFIG_TORPOR_BROKER_OBSERVER_CHECK;
    torpor_broker_observer_t observer = {
        .endpoint = exchange->peer->endpoint,
        .link = exchange->peer->link,
        .slot = slot,
        .check_at = now_seconds(call->broker) + every,
        .check_every = every,
        .block2 = torpor_coap_get_uint(exchange->request, TORPOR_COAP_BLOCK2),
        .token_len = exchange->request->token_len,
        .place = call->place,
        .bare = exchange->bare,
    };

    if (observe == TORPOR_COAP_ABSENT || exchange->body.offset > 0 ||
        exchange->response->code != TORPOR_COAP_CONTENT) {
        return;
    }
    memcpy(observer.token, exchange->request->token, observer.token_len);
    torpor_access_note_client(call, &observer);
    if (!torpor_call_verified(call)) {
        torpor_call_doubt(call);
    }
    else if (torpor_observers_replace(call->broker, &observer,
                                      observe == 0 ? properties->max_subscribers : 0)) {
        add_observe_number(call->broker, exchange->response);
    }
}

void torpor_data_get(call_t *call)
{
    properties_t properties;

    if (torpor_call_stored(call, torpor_properties_load(call, &properties))) {
        torpor_data_answer(call, call->record.slot, call->place, properties.format);
        torpor_data_observe(call, call->record.slot, &properties);
    }
}

static void _get_current_key(call_t *call)
{
    torpor_broker_t *broker = call->broker;
    const torpor_public_key_t *key = &call->record.lineage.key;
    torpor_cbor_writer_t writer = torpor_cbor_writer(broker->scratch, sizeof(broker->scratch));
    bool json =
        torpor_coap_get_uint(call->exchange.request, TORPOR_COAP_ACCEPT) == TORPOR_FORMAT_JSON;

    if (json) {
        writer.len = (size_t)torpor_jwk_write((char *)writer.buf, writer.size, key);
    }
    else {
        torpor_public_key_put(&writer, key);
    }
    if (torpor_call_content(call, json ? TORPOR_FORMAT_JSON : TORPOR_FORMAT_COSE_KEY)) {
        torpor_call_put_cbor(call, &writer);
    }
}

void torpor_data_key(call_t *call, torpor_bytes_t number_text)
{
    uint64_t number;

    if (!number_text.data) {
        _get_current_key(call);
        return;
    }
    if (!torpor_coap_decimal(&number, number_text) || number == 0 ||
        number > call->record.lineage.number) {
        torpor_call_refuse(call, TORPOR_COAP_NOT_FOUND, "no such succession");
        return;
    }
    int len =
        torpor_slot_get(call->broker, call->record.slot, ITEM_SUCCESSION + (unsigned)number - 1);
    if (torpor_call_stored(call, len) && torpor_call_content(call, TORPOR_FORMAT_COSE_SIGN1)) {
        torpor_body_put(&call->exchange.body, call->broker->scratch, (size_t)len);
    }
}

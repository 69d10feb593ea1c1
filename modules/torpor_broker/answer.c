/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "internal.h"

void torpor_call_start(call_t *call, torpor_broker_t *broker, torpor_coap_t *response,
                       uint32_t block2)
{
    *call = (call_t){ .broker = broker, .exchange = { .response = response, .now = broker->now } };
    torpor_coap_init(response, TORPOR_COAP_SERVER_ERROR, false);
    torpor_body_init(&call->exchange.body, broker->block, sizeof(broker->block), block2);
}

void torpor_exchange_refuse(torpor_exchange_t *exchange, uint8_t code, const char *text)
{
    exchange->response->code = code;
    exchange->response->option_count = 0;
    exchange->response->payload = torpor_text(text);
}

bool torpor_call_refuse(call_t *call, uint8_t code, const char *why)
{
    torpor_exchange_refuse(&call->exchange, code, why);
    return false;
}

bool torpor_call_reject(call_t *call, const uint8_t *identity, uint8_t code, const char *why)
{
    torpor_broker_report(call->broker, identity, why, true);
    return torpor_call_refuse(call, code, why);
}

bool torpor_call_stored(call_t *call, int result)
{
    return result >= 0 || torpor_call_refuse(call, TORPOR_COAP_UNAVAILABLE,
                                             "the broker's storage is full or failing");
}

bool torpor_call_method(call_t *call, uint8_t method)
{
    return call->exchange.request->code == method ||
           torpor_call_refuse(call, TORPOR_COAP_BAD_METHOD, "method not allowed");
}

static bool _absent_or(const call_t *call, uint16_t option, uint32_t wanted)
{
    uint32_t value = torpor_coap_get_uint(call->exchange.request, option);
    return value == TORPOR_COAP_ABSENT || value == wanted;
}

bool torpor_call_format(call_t *call, uint32_t format)
{
    return _absent_or(call, TORPOR_COAP_FORMAT, format) ||
           torpor_call_refuse(call, TORPOR_COAP_BAD_FORMAT, "wrong content format");
}

bool torpor_call_content(call_t *call, uint32_t format)
{
    if (call->exchange.request && !_absent_or(call, TORPOR_COAP_ACCEPT, format)) {
        return torpor_call_refuse(call, TORPOR_COAP_NOT_ACCEPTABLE, "not available in that format");
    }
    call->exchange.response->code = TORPOR_COAP_CONTENT;
    if (format != TORPOR_COAP_ABSENT) {
        torpor_coap_add_uint(call->exchange.response, TORPOR_COAP_FORMAT, format);
    }
    return true;
}

void torpor_call_put_cbor(call_t *call, const torpor_cbor_writer_t *writer)
{
    torpor_body_put(&call->exchange.body, writer->buf, writer->len);
}

void torpor_call_reply(call_t *call, uint8_t code, torpor_reply_t *reply, uint64_t counter)
{
    torpor_broker_t *broker = call->broker;
    const uint8_t *current = torpor_broker_identity(broker);
    torpor_cbor_writer_t writer = torpor_cbor_writer(broker->block, sizeof(broker->block));

    reply->time = broker->now.time;
    if (memcmp(call->record.broker, current, TORPOR_IDENTITY_SIZE) != 0) {
        reply->successor = (torpor_bytes_t){ current, TORPOR_IDENTITY_SIZE };
    }
    torpor_reply_put(&writer, reply, &call->record.keys, counter);
    call->exchange.response->code = code;
    call->exchange.response->payload = (torpor_bytes_t){ writer.buf, writer.len };
}

int torpor_properties_load(call_t *call, properties_t *properties)
{
    if (slot_of(call)->configured & place_bit(call->place)) {
        return torpor_properties_read(call->broker, call->record.slot, call->place, properties);
    }
    *properties = DEFAULT_PROPERTIES;
    torpor_identity_text(properties->name, call->record.lineage.identity);
    properties->name[TORPOR_IDENTITY_HEX] = ':';
    memcpy(properties->name + TORPOR_IDENTITY_HEX + 1, call->form.topic.data, call->form.topic.len);
    return 0;
}

bool torpor_call_next_topic(call_t *call, size_t *index)
{
    for (int place; (place = torpor_record_topic(&call->record, *index, &call->form)) >= 0;
         ++*index) {
        call->place = (uint8_t)place;
        if (!(slot_of(call)->gone & place_bit(call->place))) {
            return true;
        }
    }
    return false;
}

bool torpor_call_fits(call_t *call, size_t len, size_t limit)
{
    if (len > limit) {
        torpor_call_refuse(call, TORPOR_COAP_TOO_LARGE, "the request is too large");
        torpor_coap_add_uint(call->exchange.response, TORPOR_COAP_SIZE1, (uint32_t)limit);
    }
    return len <= limit;
}

/* A forged datagram must not reach what is kept for a proven or a named peer at that address. */
torpor_shelf_key_t torpor_call_key(const call_t *call, unsigned kind)
{
    const torpor_broker_peer_t *peer = call->exchange.peer;
    const char *name = peer->principal ? peer->principal : "";
    uint32_t hash = torpor_coap_hash(call->broker->hash_seed, name, strlen(name));

#if TORPOR_BROKER_HOSTED
    hash += kind == KEPT_PAGE ? call->broker->reviews : 0;
#endif
    return (torpor_shelf_key_t){ peer->endpoint,
                                 kind << 2 | (peer->proven ? 2 : 0) | (peer->principal ? 1 : 0),
                                 torpor_coap_hash_target(hash, call->exchange.request) };
}

uint32_t torpor_call_interval(const call_t *call, const torpor_publication_t *latest, int64_t *idle)
{
    const torpor_broker_slot_t *entry = &call->broker->config->slots[latest->slot];
    uint64_t time = call->broker->now.time;

    *idle = now_seconds(call->broker) - entry->heard;
    if (!entry->paced || call->form.interval == TORPOR_INTERVAL_INHERITED) {
        return entry->interval;
    }
    /* The sensor's other topics say nothing of this one. */
    *idle = latest->received > 0 && latest->received <= time ? (int64_t)(time - latest->received) :
                                                               *idle;
    return call->form.interval;
}

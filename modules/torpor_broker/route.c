/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "internal.h"

#define SEGMENTS_MAX 4

static bool _not_found(call_t *call)
{
    return torpor_call_refuse(call, TORPOR_COAP_NOT_FOUND, "not found");
}

static bool _select_slot(call_t *call, uint32_t slot)
{
    torpor_broker_t *broker = call->broker;

    if (slot >= broker->slots_end || !broker->config->slots[slot].used ||
        broker->config->slots[slot].hidden) {
        return _not_found(call);
    }
    /* Its observers get the waiting publication before the next can replace it. */
    if (broker->config->slots[slot].changed) {
        torpor_broker_flush(broker);
    }
    int result = torpor_record_load(broker, slot, &call->record);
    if (result == -EBADMSG) {
        torpor_slot_isolate(broker, slot);
    }
    return torpor_call_stored(call, result);
}

static bool _select_identity(call_t *call, torpor_bytes_t text)
{
    uint8_t identity[TORPOR_IDENTITY_SIZE];
    bool valid = torpor_identity_parse(identity, text);
    uint32_t slot = valid ? torpor_slot_find(call->broker, identity) : NO_SLOT;

    return _select_slot(call, torpor_access_filter(call, slot));
}

static bool _select_sensor(call_t *call, torpor_bytes_t identity)
{
    return _select_identity(call, identity) && (!call->record.plain || _not_found(call));
}

static bool _select_topic(call_t *call, torpor_bytes_t identity, torpor_bytes_t name)
{
    if (!_select_identity(call, identity)) {
        return false;
    }
    int place = torpor_record_find_topic(&call->record, name, &call->form);
    call->place = place < 0 ? 0 : (uint8_t)place;
    return (place >= 0 && !(slot_of(call)->gone & place_bit(call->place))) || _not_found(call);
}

static void _route_data(call_t *call)
{
    uint8_t method = call->exchange.request->code;

    if (method == TORPOR_COAP_GET) {
        torpor_data_get(call);
    }
    else if (method == TORPOR_COAP_PUT && !call->record.plain) {
        torpor_update_on_topic(call);
        torpor_access_mask(call);
    }
    else {
        torpor_topics_change_data(call);
    }
}

/* `path` holds the three segments after "ps"; those that are missing have no data. */
static void _route_pubsub(call_t *call, const torpor_bytes_t *path)
{
    if (!path[0].data) {
        call->exchange.request->code == TORPOR_COAP_POST ? torpor_topics_create(call) :
                                                           torpor_links_collection(call);
    }
    else if (torpor_bytes_are(path[0], "reg") && !path[1].data) {
        call->repeatable = true;
        torpor_register_handle(call);
    }
    else if (torpor_bytes_are(path[0], "data")) {
        if (_select_topic(call, path[1], path[2])) {
            _route_data(call);
        }
    }
    else if (torpor_bytes_are(path[0], "key")) {
        if (_select_sensor(call, path[1]) && torpor_call_method(call, TORPOR_COAP_GET)) {
            torpor_data_key(call, path[2]);
        }
    }
    else if (torpor_bytes_are(path[0], "cmd")) {
        if (_select_sensor(call, path[1])) {
            torpor_commands_handle(call, path[2]);
        }
    }
    else if (WITH_PRIVATE && torpor_bytes_are(path[0], "envelope") && !path[2].data) {
        if (_select_sensor(call, path[1]) && torpor_call_method(call, TORPOR_COAP_GET)) {
            torpor_envelope_get(call);
        }
    }
    else if (WITH_PRIVATE && torpor_bytes_are(path[0], "grant")) {
        if (_select_sensor(call, path[1])) {
            torpor_grants_handle(call, path[2]);
        }
    }
    else if (torpor_bytes_are(path[0], "latest") && !path[1].data) {
        if (torpor_call_method(call, TORPOR_COAP_GET)) {
            torpor_pages_latest(call);
        }
    }
    else if (torpor_bytes_are(path[0], "log")) {
        if ((!path[1].data || _select_topic(call, path[1], path[2])) &&
            torpor_call_method(call, TORPOR_COAP_GET)) {
            torpor_pages_log(call, path[1].data ? call->record.slot : NO_SLOT);
        }
    }
    else if (path[2].data ? _not_found(call) : _select_topic(call, path[0], path[1])) {
        torpor_topics_handle(call);
    }
}

void torpor_route(call_t *call)
{
    const torpor_broker_service_t *service = &call->broker->config->service;
    const torpor_coap_t *request = call->exchange.request;
    torpor_bytes_t path[SEGMENTS_MAX + 1];

    for (unsigned i = 0; i <= SEGMENTS_MAX; i++) {
        path[i] = torpor_coap_get(request, TORPOR_COAP_URI_PATH, i);
    }
    if (!torpor_access_admit(call)) {
        return;
    }
    /* Only readings wait for one another. All else sees, and speaks of, durable state alone. */
    if (request->code != TORPOR_COAP_PUT) {
        torpor_broker_flush(call->broker);
    }
    uint32_t alias = path[1].data ? NO_SLOT : torpor_alias_parse(path[0]);
    bool own = alias != NO_SLOT || torpor_bytes_are(path[0], "ps");
    if (own && !torpor_call_fits(call, request->payload.len, CONFIG_TORPOR_BROKER_BLOCK_SIZE)) {
        return;
    }
    if (alias != NO_SLOT) {
        call->repeatable = true;
        if (_select_slot(call, alias) && (call->record.registered > 0 || _not_found(call))) {
            torpor_update_by_alias(call);
        }
    }
    else if (torpor_bytes_are(path[0], "ps") &&
             (!path[SEGMENTS_MAX].data || (WITH_PRIVATE && torpor_bytes_are(path[1], "grant")))) {
        _route_pubsub(call, path + 1);
    }
    else if (torpor_bytes_are(path[0], ".well-known") && torpor_bytes_are(path[1], "core") &&
             !path[2].data) {
        torpor_links_well_known(call);
    }
    else if (!service->handle || !service->handle(service->context, &call->exchange)) {
        _not_found(call);
    }
}

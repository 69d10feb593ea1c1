/*
 * SPDX-License-Identifier: MIT
 */

/* Opening, routing and the clock. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"

#define SLOTS_MAX             (1UL << 20)
#define CHORES_MS             1000
#define SEGMENTS_MAX          4
#define BLOCK1_FIRST_AND_LAST 0x7 /* at most the size bits */

int torpor_broker_open(torpor_broker_t *broker, const torpor_broker_config_t *config,
                       torpor_now_t now)
{
    memset(broker, 0, sizeof(*broker));
    broker->config = config;
    broker->now = now;
    if (config->slot_count == 0 || config->slot_count > SLOTS_MAX) {
        return -EINVAL;
    }

    int result = torpor_rng_read(config->rng, broker->echo_key, sizeof(broker->echo_key));
    result =
        result < 0 ? result : torpor_rng_read(config->rng, &broker->hash_seed, sizeof(uint32_t));
    /* So that a listing's ETag differs from those of the run before. */
    result = result < 0 ? result : torpor_rng_read(config->rng, &broker->version, sizeof(uint32_t));
    result = result < 0 ? result : torpor_broker_load_keys(broker);
    result = result < 0 ? result : torpor_slots_load(broker);
    if (result < 0) {
        torpor_wipe(broker, sizeof(*broker));
        return result;
    }
    /* A sensor that cannot be deleted now is still hidden, and reading must work on a full disk. */
    torpor_broker_review(broker);
    return 0;
}

int torpor_broker_close(torpor_broker_t *broker)
{
    int result = torpor_broker_commit(broker);

    torpor_broker_forget(broker, NULL, NULL);
    torpor_wipe(broker, sizeof(*broker));
    return result;
}

static void _flush(torpor_broker_t *broker)
{
    torpor_broker_commit(broker);
    torpor_observers_announce(broker);
}

uint32_t torpor_broker_poll(torpor_broker_t *broker, torpor_now_t now)
{
    bool chores = now.ms >= broker->chores_at;

    broker->now = now;
    if (!broker->uncommitted || now.ms >= broker->commit_at || chores) {
        _flush(broker);
    }
    if (chores) {
        broker->chores_at = now.ms + CHORES_MS;
        torpor_topics_expire(broker);
        torpor_observers_check(broker);
    }
    bool commit_first = broker->uncommitted && broker->commit_at < broker->chores_at;
    return (uint32_t)((commit_first ? broker->commit_at : broker->chores_at) - now.ms);
}

static bool _is(torpor_bytes_t segment, const char *name)
{
    return segment.data && torpor_bytes_equal(segment, name, strlen(name));
}

static bool _not_found(call_t *call)
{
    torpor_call_refuse(call, TORPOR_COAP_NOT_FOUND, "not found");
    return false;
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
        _flush(broker);
    }
    return torpor_call_stored(call, torpor_record_load(broker, slot, &call->record));
}

static bool _select_identity(call_t *call, torpor_bytes_t text)
{
    uint8_t identity[TORPOR_IDENTITY_SIZE];
    bool valid = torpor_identity_parse(identity, text);

    return _select_slot(call, valid ? torpor_slot_find(call->broker, identity) : NO_SLOT);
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
    else if (_is(path[0], "reg") && !path[1].data) {
        torpor_register_handle(call);
    }
    else if (_is(path[0], "data")) {
        if (_select_topic(call, path[1], path[2])) {
            _route_data(call);
        }
    }
    else if (_is(path[0], "key")) {
        if (_select_sensor(call, path[1]) && torpor_call_method(call, TORPOR_COAP_GET)) {
            torpor_data_key(call, path[2]);
        }
    }
    else if (_is(path[0], "cmd")) {
        if (_select_sensor(call, path[1])) {
            torpor_commands_handle(call, path[2]);
        }
    }
    else if (_is(path[0], "latest") && !path[1].data) {
        if (torpor_call_method(call, TORPOR_COAP_GET)) {
            torpor_pages_latest(call);
        }
    }
    else if (_is(path[0], "log")) {
        if ((!path[1].data || _select_topic(call, path[1], path[2])) &&
            torpor_call_method(call, TORPOR_COAP_GET)) {
            torpor_pages_log(call, path[1].data ? call->record.slot : NO_SLOT);
        }
    }
    else if (path[2].data ? _not_found(call) : _select_topic(call, path[0], path[1])) {
        torpor_topics_handle(call);
    }
}

static void _route(call_t *call)
{
    const torpor_broker_service_t *service = &call->broker->config->service;
    const torpor_coap_t *request = call->exchange.request;
    torpor_bytes_t path[SEGMENTS_MAX + 1];

    for (unsigned i = 0; i <= SEGMENTS_MAX; i++) {
        path[i] = torpor_coap_get(request, TORPOR_COAP_URI_PATH, i);
    }
    /* Only readings wait for one another. All else sees, and speaks of, durable state alone. */
    if (request->code != TORPOR_COAP_PUT) {
        _flush(call->broker);
    }
    uint32_t alias = path[1].data ? NO_SLOT : torpor_alias_parse(path[0]);
    if (alias != NO_SLOT) {
        if (_select_slot(call, alias) && (call->record.registered > 0 || _not_found(call))) {
            torpor_update_by_alias(call);
        }
    }
    else if (_is(path[0], "ps") && !path[SEGMENTS_MAX].data) {
        _route_pubsub(call, path + 1);
    }
    else if (_is(path[0], ".well-known") && _is(path[1], "core") && !path[2].data) {
        torpor_links_well_known(call);
    }
    else if (!service->handle || !service->handle(service->context, &call->exchange)) {
        _not_found(call);
    }
}

static bool _understood(uint16_t option)
{
    bool critical = option % 2 == 1;

    return !critical || option == TORPOR_COAP_URI_HOST || option == TORPOR_COAP_URI_PORT ||
           option == TORPOR_COAP_URI_PATH || option == TORPOR_COAP_URI_QUERY ||
           option == TORPOR_COAP_ACCEPT || option == TORPOR_COAP_BLOCK2 ||
           option == TORPOR_COAP_BLOCK1;
}

static bool _acceptable(call_t *call)
{
    const torpor_coap_t *request = call->exchange.request;
    uint32_t block1 = torpor_coap_get_uint(request, TORPOR_COAP_BLOCK1);

    for (unsigned i = 0; i < request->option_count; i++) {
        if (!_understood(request->options[i].number)) {
            torpor_call_refuse(call, TORPOR_COAP_BAD_OPTION, "unknown critical option");
            return false;
        }
    }
    if (request->payload.len > CONFIG_TORPOR_BROKER_BLOCK_SIZE ||
        (block1 != TORPOR_COAP_ABSENT && block1 > BLOCK1_FIRST_AND_LAST)) {
        torpor_call_refuse(call, TORPOR_COAP_TOO_LARGE, "a request must fit one block");
        torpor_coap_add_uint(call->exchange.response, TORPOR_COAP_SIZE1,
                             CONFIG_TORPOR_BROKER_BLOCK_SIZE);
        return false;
    }
    return true;
}

bool torpor_broker_handle(torpor_broker_t *broker, const torpor_broker_peer_t *peer,
                          const torpor_coap_t *request, torpor_coap_t *response, torpor_now_t now)
{
    call_t call;

    broker->now = now;
    torpor_call_start(&call, broker, response, torpor_coap_get_uint(request, TORPOR_COAP_BLOCK2));
    call.exchange.peer = peer;
    call.exchange.request = request;
    response->token_len = request->token_len;
    memcpy(response->token, request->token, request->token_len);

    if (_acceptable(&call)) {
        _route(&call);
    }
    torpor_record_wipe(broker, &call.record);

    /* Refusals and replies to sensors set the payload themselves; all else is cut into blocks. */
    const torpor_body_t *body = &call.exchange.body;
    if (!response->payload.data && body->offset > 0 && body->offset >= body->len) {
        torpor_call_refuse(&call, TORPOR_COAP_BAD_OPTION, "no such block");
    }
    torpor_call_limit_answer(&call);
    if (!response->payload.data) {
        torpor_body_finish(body, response);
    }
    return !torpor_coap_suppresses(request, response->code);
}

/*
 * SPDX-License-Identifier: MIT
 */

/* Discovery: GET /.well-known/core, and GET and FETCH on /ps. */

#include <string.h>

#include "internal.h"

#define TEXT(literal)            { (const uint8_t *)(literal), sizeof(literal) - 1 }
#define LINK(target, attributes) { target, attributes, TORPOR_COUNT(attributes) }

static const torpor_attribute_t _collection[] = { { "rt", TEXT("core.ps core.ps.coll") } };
static const torpor_attribute_t _latest[] = { { "rt", TEXT("torpor.latest") } };
static const torpor_attribute_t _log[] = { { "rt", TEXT("torpor.log") }, { .name = "obs" } };
static const torpor_attribute_t _topic[] = { { "rt", TEXT("core.ps.conf") } };
static const torpor_attribute_t _key[] = { { "rt", TEXT("torpor.key") } };
static const torpor_attribute_t _data[] = {
    { "rt", TEXT("core.ps.data") },
    { .name = "obs" },
    { .name = "unsigned" }, /* last, and only on plain topics */
};

/* The history's comes last, since not every broker has one. */
static const torpor_link_t _entry_points[] = {
    LINK("/ps", _collection),
    LINK("/ps/latest", _latest),
    LINK("/ps/log", _log),
};

/* While a topic's links are visited, the call's form and place name that topic. */
static int _visit_slot(call_t *call, uint32_t slot, torpor_link_visit_t visit, void *context)
{
    const torpor_broker_slot_t *entry = &call->broker->config->slots[slot];
    char path[PATH_TEXT_SIZE];

    if (!entry->used || entry->hidden ||
        (call->exchange.peer && !torpor_broker_shows(call->broker, call->exchange.peer, slot))) {
        return 0;
    }
    int result = torpor_record_load(call->broker, slot, &call->record);
    for (size_t index = 0; result == 0 && torpor_call_next_topic(call, &index); index++) {
        torpor_identity_path(path, "/ps/", entry->identity, call->form.topic);
        visit(context, &(torpor_link_t)LINK(path, _topic));
        torpor_identity_path(path, "/ps/data/", entry->identity, call->form.topic);
        visit(context, &(torpor_link_t){ path, _data, TORPOR_COUNT(_data) - !entry->plain });
    }
    if (result == 0 && !entry->plain && call->record.places.len > 0) {
        torpor_identity_path(path, "/ps/key/", entry->identity, (torpor_bytes_t){ NULL, 0 });
        visit(context, &(torpor_link_t)LINK(path, _key));
    }
    return result;
}

void torpor_broker_links(torpor_broker_t *broker, uint32_t slot, torpor_link_visit_t visit,
                         void *context)
{
    call_t call = { .broker = broker };

    _visit_slot(&call, slot, visit, context);
    torpor_record_wipe(broker, &call.record);
}

static bool _names_sensor(torpor_bytes_t query)
{
    return query.len >= strlen("ep=") && memcmp(query.data, "ep=", strlen("ep=")) == 0;
}

static void _put_if_wanted(call_t *call, const torpor_link_t *link)
{
    for (unsigned i = 0;; i++) {
        torpor_bytes_t query = torpor_coap_get(call->exchange.request, TORPOR_COAP_URI_QUERY, i);
        if (!query.data) {
            break;
        }
        if (!_names_sensor(query) && !torpor_link_matches(link, query)) {
            return;
        }
    }
    torpor_body_put_link(&call->exchange.body, link);
}

void torpor_links_well_known(call_t *call)
{
    const torpor_broker_config_t *config = call->broker->config;

    if (!torpor_call_method(call, TORPOR_COAP_GET) ||
        !torpor_call_content(call, TORPOR_FORMAT_LINKS)) {
        return;
    }
    for (size_t i = 0; i < TORPOR_COUNT(_entry_points) - !config->storage.history; i++) {
        _put_if_wanted(call, &_entry_points[i]);
    }
    for (size_t i = 0; i < config->service.link_count; i++) {
        _put_if_wanted(call, &config->service.links[i]);
    }
}

/* The collection lists topics, unless a query asks for another type of resource. */
static void _put_member(void *context, const torpor_link_t *link)
{
    call_t *call = context;
    const torpor_coap_t *request = call->exchange.request;
    bool topic = link->attributes == _topic;

    if (request->code == TORPOR_COAP_FETCH ? topic && torpor_topics_match(call) :
                                             topic || torpor_coap_query(request, "rt").data) {
        _put_if_wanted(call, link);
    }
}

static int _put_all(call_t *call)
{
    torpor_body_t *body = &call->exchange.body;
    const torpor_coap_t *request = call->exchange.request;
    uint32_t hash = torpor_coap_hash_target(call->broker->version, request);
    int result = 0;

    /* The same listing of the same links has the same hash. It has no pages, so `matched` is 1. */
    hash = torpor_coap_hash(hash, request->payload.data, request->payload.len);
    hash = torpor_broker_hash_view(call->broker, call->exchange.peer, hash);
    torpor_bookmark_t *bookmark = torpor_body_resume(body, call->broker->bookmarks,
                                                     (torpor_bookmark_t){ hash, hash, 0, 1, 0 }, 0);
    for (uint32_t slot = bookmark->position;
         slot < call->broker->slots_end && result == 0 && !torpor_body_enough(body); slot++) {
        if (body->len <= body->offset) {
            bookmark->position = slot;
            bookmark->written = body->len;
        }
        result = _visit_slot(call, slot, _put_member, call);
    }
    body->etag = hash;
    return result;
}

void torpor_links_collection(call_t *call)
{
    const torpor_coap_t *request = call->exchange.request;
    torpor_bytes_t sensor = torpor_coap_query(request, "ep");
    uint8_t identity[TORPOR_IDENTITY_SIZE];

    if (request->code == TORPOR_COAP_FETCH) {
        properties_t filter = { 0 };
        torpor_bytes_t unused;
        if (!torpor_call_format(call, TORPOR_FORMAT_PUBSUB)) {
            return;
        }
        if (torpor_properties_apply(&filter, request->payload, &unused, &unused) < 0) {
            torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST, "malformed topic properties");
            return;
        }
    }
    else if (!torpor_call_method(call, TORPOR_COAP_GET)) {
        return;
    }
    if (!torpor_call_content(call, TORPOR_FORMAT_LINKS)) {
        return;
    }
    if (!sensor.data) {
        if (torpor_call_may_scan(call)) {
            torpor_call_stored(call, _put_all(call));
        }
    }
    else if (torpor_identity_parse(identity, sensor) &&
             torpor_broker_knows(call->broker, identity)) {
        torpor_call_stored(
            call, _visit_slot(call, torpor_slot_find(call->broker, identity), _put_member, call));
    }
}

/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Creating, reading, changing and deleting topics (draft-ietf-core-coap-pubsub). A sensor manages
 * its topics by registering. A client that has authenticated may make plain ones, which hold any
 * unsigned data and take a slot each.
 */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define HAS(keys, property) ((unsigned)(keys) >> (property) & 1)

static void _data_path(const call_t *call, char path[PATH_TEXT_SIZE])
{
    torpor_identity_path(path, "/ps/data/", call->record.lineage.identity, call->form.topic);
}

static void _answer(call_t *call, uint8_t code, const properties_t *properties, unsigned wanted)
{
    torpor_broker_t *broker = call->broker;
    torpor_cbor_writer_t writer = torpor_cbor_writer(broker->scratch, sizeof(broker->scratch));
    char path[PATH_TEXT_SIZE];

    if (torpor_call_content(call, TORPOR_FORMAT_PUBSUB)) {
        call->exchange.response->code = code;
        _data_path(call, path);
        torpor_properties_put(&writer, properties, path, wanted);
        torpor_call_put_cbor(call, &writer);
    }
}

/* `owner` is NULL where any principal will do. */
static bool _authorise(call_t *call, const char *owner)
{
    const char *principal = call->exchange.peer->principal;

    if (!principal || principal[0] == '\0' || strlen(principal) > TORPOR_NAME_MAX) {
        return torpor_call_refuse(call, TORPOR_COAP_UNAUTHORIZED,
                                  "this needs an authenticated client");
    }
    if (owner && strcmp(principal, owner) != 0 && strcmp(principal, TORPOR_OPERATOR) != 0) {
        return torpor_call_refuse(call, TORPOR_COAP_FORBIDDEN,
                                  "only the owner or the operator may do this");
    }
    return true;
}

static int _save(call_t *call, const properties_t *properties)
{
    torpor_broker_t *broker = call->broker;
    torpor_cbor_writer_t writer = torpor_cbor_writer(broker->scratch, sizeof(broker->scratch));

    torpor_cbor_put_int(&writer, properties->deleted);
    torpor_cbor_put_text(&writer, properties->owner, strlen(properties->owner));
    torpor_properties_put(&writer, properties, NULL, PROPERTIES_ALL);
    broker->version++;
    return torpor_slot_put(broker, call->record.slot, ITEM_PROPERTIES + call->place, writer.buf,
                           writer.len);
}

/* Commits and updates the table. The call's form then names a copy of the topic, in `name`. */
static int _settle(call_t *call, int result, uint8_t name[TORPOR_NAME_MAX])
{
    if (result < 0) {
        return result;
    }
    memmove(name, call->form.topic.data, call->form.topic.len);
    call->form.topic.data = name;
    result = torpor_broker_commit(call->broker);
    return result < 0 ? result : torpor_slot_refresh(call->broker, call->record.slot);
}

/* An empty object deletes the data. The counter stays, or the last reading could be replayed. */
static int _publish(call_t *call, torpor_bytes_t object, bool *first)
{
    torpor_broker_t *broker = call->broker;
    torpor_publication_t publication;
    int result =
        torpor_slot_latest(broker, call->record.slot, call->place, &publication, broker->scratch);

    *first = publication.object.len == 0;
    publication.received = broker->now.time;
    publication.object = object;
    if (result == 0 || result == -ENOENT) {
        result = torpor_slot_append(broker, &publication, true);
    }
    if (result == 0 && object.len == 0) {
        torpor_observers_end(broker, call->record.slot, place_bit(call->place), 0);
    }
    return result;
}

static bool _name_taken(torpor_broker_t *broker, const char *name)
{
    uint8_t identity[TORPOR_IDENTITY_SIZE];
    torpor_bytes_t start = { (const uint8_t *)name, TORPOR_IDENTITY_HEX };

    /* Names that start like this are kept for sensors. */
    if (strlen(name) > start.len && name[start.len] == ':' &&
        torpor_identity_parse(identity, start)) {
        return true;
    }
    for (uint32_t slot = 0; slot < broker->slots_end; slot++) {
        properties_t other;
        if (broker->config->slots[slot].plain &&
            torpor_properties_read(broker, slot, 0, &other) == 0 && strcmp(other.name, name) == 0) {
            return true;
        }
    }
    return false;
}

static const char *_fault_of_new(call_t *call, const properties_t *properties, int keys,
                                 torpor_bytes_t initial)
{
    if (keys < 0) {
        return "malformed topic properties";
    }
    if (properties->name[0] == '\0' || strcmp(properties->resource_type, "core.ps.data") != 0) {
        return "a topic needs a topic-name, and the resource-type core.ps.data";
    }
    if (HAS(keys, PROPERTY_DATA)) {
        return "the broker chooses topic-data";
    }
    if (initial.data && (!HAS(keys, PROPERTY_FORMAT) || initial.len > OBJECT_LIMIT)) {
        return "initialize needs a topic-content-format, and must fit a publication";
    }
    return _name_taken(call->broker, properties->name) ? "the topic-name is in use" : NULL;
}

static int _store_new(call_t *call, const properties_t *properties, torpor_bytes_t initial)
{
    static const uint8_t template[] = { 0x83, 0x65, 'p', 'l', 'a', 'i', 'n', 0x61, 'v', 0x60 };
    static const uint8_t place = 0;
    record_t *record = &call->record;
    bool first;

    record->plain = true;
    record->places = (torpor_bytes_t){ &place, 1 };
    record->templates = (torpor_bytes_t){ template, sizeof(template) };
    call->form.topic = torpor_text(PLAIN_TOPIC);

    int result =
        torpor_rng_read(call->broker->config->rng, record->lineage.identity, TORPOR_IDENTITY_SIZE);
    result = result < 0 ? result : _save(call, properties);
    result = result < 0 ? result : torpor_record_save(call->broker, record);
    return result < 0 || initial.len == 0 ? result : _publish(call, initial, &first);
}

void torpor_topics_create(call_t *call)
{
    torpor_broker_t *broker = call->broker;
    properties_t properties = { .format = TORPOR_COAP_ABSENT,
                                .max_subscribers = TORPOR_COAP_ABSENT };
    uint8_t name[TORPOR_NAME_MAX];
    torpor_bytes_t data_path;
    torpor_bytes_t initial;

    if (!_authorise(call, NULL) || !torpor_call_format(call, TORPOR_FORMAT_PUBSUB)) {
        return;
    }
    int keys =
        torpor_properties_apply(&properties, call->exchange.request->payload, &data_path, &initial);
    const char *fault = _fault_of_new(call, &properties, keys, initial);
    if (fault) {
        torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST, fault);
        return;
    }
    if ((call->record.slot = torpor_slot_free(broker)) == NO_SLOT) {
        torpor_call_refuse(call, TORPOR_COAP_UNAVAILABLE, "the table of topics is full");
        return;
    }
    const char *owner = call->exchange.peer->principal;
    memcpy(properties.owner, owner, strlen(owner) + 1);
    if (torpor_call_stored(call, _settle(call, _store_new(call, &properties, initial), name))) {
        _answer(call, TORPOR_COAP_CREATED, &properties, PROPERTIES_ALL);
        /* The response points into this buffer after the call has ended. */
        char *location = (char *)broker->scratch;
        torpor_identity_path(location, "/ps/", call->record.lineage.identity, call->form.topic);
        torpor_coap_add_path(call->exchange.response, TORPOR_COAP_LOCATION_PATH, location);
    }
    call->form.topic = (torpor_bytes_t){ NULL, 0 };
}

/* Applies the request's map; returns the keys in it, or -1 if it is malformed or another topic's. */
static int _apply(call_t *call, properties_t *properties)
{
    char path[PATH_TEXT_SIZE];
    torpor_bytes_t data_path;
    torpor_bytes_t initial;
    int keys =
        torpor_properties_apply(properties, call->exchange.request->payload, &data_path, &initial);

    _data_path(call, path);
    return initial.data || (data_path.data && !torpor_bytes_are(data_path, path)) ? -1 : keys;
}

static bool _same_names(const properties_t *one, const properties_t *other)
{
    return strcmp(one->name, other->name) == 0 &&
           strcmp(one->resource_type, other->resource_type) == 0;
}

bool torpor_topics_match(call_t *call)
{
    properties_t held;

    if (torpor_properties_load(call, &held) < 0) {
        return false;
    }
    properties_t asked = held;
    return _apply(call, &asked) >= 0 && _same_names(&held, &asked) &&
           strcmp(held.topic_type, asked.topic_type) == 0 && held.format == asked.format &&
           held.expires == asked.expires && held.max_subscribers == asked.max_subscribers &&
           held.observer_check == asked.observer_check;
}

static void _update(call_t *call, const properties_t *held)
{
    properties_t changed = *held;
    uint8_t name[TORPOR_NAME_MAX];

    if (call->exchange.request->code == TORPOR_COAP_POST) {
        changed.topic_type[0] = '\0';
        changed.expires = changed.observer_check = 0;
        changed.format = changed.max_subscribers = TORPOR_COAP_ABSENT;
    }
    if (_apply(call, &changed) < 0 || !_same_names(held, &changed)) {
        torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST,
                           "malformed, or changes topic-name, topic-data or resource-type");
    }
    else if (torpor_call_stored(call, _settle(call, _save(call, &changed), name))) {
        torpor_observers_end(call->broker, call->record.slot, place_bit(call->place),
                             changed.max_subscribers);
        _answer(call, TORPOR_COAP_CHANGED, &changed, PROPERTIES_ALL);
    }
    call->form.topic = (torpor_bytes_t){ NULL, 0 };
}

/* A sensor's topic leaves a mark, so that its readings are refused until it registers again. */
static int _delete(call_t *call, properties_t *properties)
{
    torpor_broker_t *broker = call->broker;
    record_t *record = &call->record;
    int result;

    if (record->plain) {
        result = torpor_slot_remove(broker, record->slot);
    }
    else {
        properties->deleted = true;
        result = torpor_slot_forget_topic(broker, record, call->place);
        result = result < 0 ? result : _save(call, properties);
    }
    result = result < 0 ? result : torpor_broker_commit(broker);
    return result < 0 ? result : torpor_slot_refresh(broker, record->slot);
}

static void _fetch(call_t *call, const properties_t *properties)
{
    torpor_bytes_t payload = call->exchange.request->payload;
    torpor_cbor_reader_t reader = torpor_cbor_reader(payload.data, payload.len);
    unsigned wanted = 0;

    for (size_t left = (size_t)torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY); left > 0; left--) {
        wanted |= 1U << torpor_cbor_get_uint(&reader, PROPERTY_INITIALIZE);
    }
    if (torpor_cbor_done(&reader)) {
        _answer(call, TORPOR_COAP_CONTENT, properties, wanted);
    }
    else {
        torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST, "not an array of topic properties");
    }
}

void torpor_topics_handle(call_t *call)
{
    uint8_t method = call->exchange.request->code;
    properties_t properties;

    if (!torpor_call_stored(call, torpor_properties_load(call, &properties))) {
        return;
    }
    if (method == TORPOR_COAP_GET) {
        _answer(call, TORPOR_COAP_CONTENT, &properties, PROPERTIES_ALL);
    }
    else if (method == TORPOR_COAP_FETCH) {
        if (torpor_call_format(call, TORPOR_FORMAT_CBOR)) {
            _fetch(call, &properties);
        }
    }
    else if (method == TORPOR_COAP_POST || method == TORPOR_COAP_IPATCH) {
        if (_authorise(call, properties.owner) && torpor_call_format(call, TORPOR_FORMAT_PUBSUB)) {
            _update(call, &properties);
        }
    }
    else if (torpor_call_method(call, TORPOR_COAP_DELETE) && _authorise(call, properties.owner) &&
             torpor_call_stored(call, _delete(call, &properties))) {
        call->exchange.response->code = TORPOR_COAP_DELETED;
    }
}

void torpor_topics_change_data(call_t *call)
{
    const torpor_coap_t *request = call->exchange.request;
    bool deleting = request->code == TORPOR_COAP_DELETE;
    torpor_bytes_t object = deleting ? (torpor_bytes_t){ NULL, 0 } : request->payload;
    properties_t properties;
    bool first;

    if ((!deleting && !torpor_call_method(call, TORPOR_COAP_PUT)) ||
        !torpor_call_stored(call, torpor_properties_load(call, &properties)) ||
        !_authorise(call, properties.owner) ||
        (!deleting && properties.format != TORPOR_COAP_ABSENT &&
         !torpor_call_format(call, properties.format))) {
        return;
    }
    if (!deleting && (object.len == 0 || object.len > OBJECT_LIMIT)) {
        torpor_call_refuse(call, object.len ? TORPOR_COAP_TOO_LARGE : TORPOR_COAP_BAD_REQUEST,
                           "the publication is empty or too large");
    }
    else if (torpor_call_stored(call, _publish(call, object, &first)) &&
             torpor_call_stored(call, torpor_broker_commit(call->broker))) {
        call->exchange.response->code = deleting ? TORPOR_COAP_DELETED :
                                        first    ? TORPOR_COAP_CREATED :
                                                   TORPOR_COAP_CHANGED;
    }
}

void torpor_topics_expire(torpor_broker_t *broker)
{
    for (uint32_t slot = 0; slot < broker->slots_end && broker->now.time > 0; slot++) {
        const torpor_broker_slot_t *entry = &broker->config->slots[slot];
        for (uint8_t place = 0; place < TORPOR_TOPICS_MAX && entry->expiring; place++) {
            properties_t properties;
            if ((entry->configured & ~entry->gone & place_bit(place)) &&
                torpor_properties_read(broker, slot, place, &properties) == 0 &&
                properties.expires > 0 && properties.expires <= broker->now.time) {
                call_t call = { .broker = broker, .place = place };
                if (torpor_record_load(broker, slot, &call.record) == 0) {
                    _delete(&call, &properties);
                }
                torpor_record_wipe(broker, &call.record);
            }
        }
    }
}

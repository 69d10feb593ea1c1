/*
 * SPDX-License-Identifier: MIT
 */

/* POST /ps/reg: hello, successions and registration. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"

#define REQUIRED_MEMBERS (((1U << TORPOR_REGISTRATION_INTERVAL) - 1) << 1)
#define NO_PLACE         0xff

typedef struct {
    uint8_t identity[TORPOR_IDENTITY_SIZE];
    uint8_t broker[TORPOR_IDENTITY_SIZE];
    torpor_public_key_t key;
    torpor_bytes_t echo;
    torpor_bytes_t ephemeral;
    torpor_bytes_t templates;
    torpor_bytes_t controller;
    size_t topic_count;
    uint32_t interval;
#if WITH_PRIVATE
    bool enveloped;
#endif
} request_t;

#if WITH_PRIVATE
#  define IS_ENVELOPED(request) ((request)->enveloped)
#else
#  define IS_ENVELOPED(request) false
#endif

static void _hello(call_t *call, torpor_cbor_reader_t *reader)
{
    torpor_broker_t *broker = call->broker;
    uint8_t identity[TORPOR_IDENTITY_SIZE];
    uint8_t pin[TORPOR_IDENTITY_SIZE];

    torpor_cbor_get_fixed(reader, identity, sizeof(identity));
    torpor_cbor_get_fixed(reader, pin, sizeof(pin));
    if (!torpor_cbor_done(reader)) {
        torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST, "malformed hello");
        return;
    }
    const torpor_broker_key_t *key = torpor_broker_find_key(broker, pin);
    uint32_t slot = torpor_slot_find(broker, identity);
    if (slot != NO_SLOT &&
        !torpor_call_stored(call, torpor_record_load(broker, slot, &call->record))) {
        return;
    }
    torpor_cbor_writer_t writer = torpor_cbor_writer(broker->block, sizeof(broker->block));
    torpor_cbor_put_raw(&writer, key ? key->set : broker->keys[0].set, TORPOR_KEY_SET_SIZE);
    torpor_cbor_put_int(&writer, call->record.lineage.number);
    torpor_call_challenge(call);
    call->exchange.response->payload = (torpor_bytes_t){ writer.buf, writer.len };
}

/* Loads the sensor with this identity or, if `key` is its first, starts a record for it. */
static bool _find_sensor(call_t *call, const uint8_t *identity, const torpor_public_key_t *key)
{
    record_t *record = &call->record;

    record->slot = torpor_slot_find(call->broker, identity);
    if (record->slot != NO_SLOT) {
        return torpor_call_stored(call, torpor_record_load(call->broker, record->slot, record));
    }
    torpor_lineage_start(&record->lineage, key);
    if (memcmp(record->lineage.identity, identity, TORPOR_IDENTITY_SIZE) != 0) {
        return torpor_call_reject(call, identity, TORPOR_COAP_FORBIDDEN, "another key");
    }
    return true;
}

static bool _admit(call_t *call, torpor_bytes_t kit_path)
{
    torpor_broker_t *broker = call->broker;
    record_t *record = &call->record;

    if (kit_path.data) {
        record->in_kit = true;
        if (torpor_kit_identity(record->kit, record->lineage.identity, kit_path) < 0) {
            return torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST, "malformed kit path");
        }
    }
    torpor_listing_t standing = torpor_record_standing(broker, record);
    bool by_window = standing == TORPOR_UNLISTED && broker->now.ms < broker->window.closes &&
                     broker->window.used < broker->window.quota;
    if (standing != TORPOR_LISTED && !by_window) {
        return torpor_call_reject(call, record->lineage.identity, TORPOR_COAP_FORBIDDEN,
                                  standing == TORPOR_REVOKED ? "revoked" : "not admitted");
    }
    if (record->slot == NO_SLOT && (record->slot = torpor_slot_free(call->broker)) == NO_SLOT) {
        return torpor_call_reject(call, record->lineage.identity, TORPOR_COAP_UNAVAILABLE,
                                  "the table of sensors is full");
    }
    record->window = by_window ? broker->window.id : record->window;
    broker->window.used += by_window;
    return true;
}

/* Leaves the record's byte strings invalid. */
static bool _save(call_t *call)
{
    torpor_broker_t *broker = call->broker;
    int result = torpor_record_save(broker, &call->record);

    result = result < 0 ? result : torpor_broker_commit(broker);
    result = result < 0 ? result : torpor_slot_refresh(broker, call->record.slot);
    if (result == 0) {
        broker->version += slot_of(call)->hidden;
        slot_of(call)->hidden = false;
        slot_of(call)->heard = now_seconds(broker);
    }
    return torpor_call_stored(call, result);
}

/* A succession with a number that the broker already has is a retransmission or a fork. */
static void _compare_succession(call_t *call, const torpor_succession_t *offered)
{
    torpor_broker_t *broker = call->broker;
    torpor_succession_t known;
    torpor_cose_t cose;

    int result = torpor_slot_get(broker, call->record.slot, ITEM_SUCCESSION + offered->number - 1);
    if (result >= 0) {
        result = torpor_cose_parse(&cose, (torpor_bytes_t){ broker->scratch, (size_t)result });
    }
    if (!torpor_call_stored(call, result < 0 ? result : torpor_succession_read(&known, &cose))) {
        return;
    }
    if (!torpor_public_key_equal(&known.previous, &offered->previous)) {
        torpor_call_reject(call, offered->identity, TORPOR_COAP_FORBIDDEN, "another key");
    }
    else if (torpor_public_key_equal(&known.next, &offered->next)) {
        call->exchange.response->code = TORPOR_COAP_CHANGED;
    }
    else {
        if (!call->record.forked) {
            call->record.forked = true;
            torpor_record_save(broker, &call->record);
        }
        torpor_call_reject(call, offered->identity, TORPOR_COAP_CONFLICT,
                           "fork: a retired key has named a second successor");
    }
}

/* Numbers past a succession are the new key's, whatever a thief of the old one has made of them. */
static int _void_later_numbers(call_t *call, uint64_t counter)
{
    torpor_broker_t *broker = call->broker;
    record_t *record = &call->record;
    int result = 0;

    record->floor = counter;
    record->registered = 0;
    for (size_t i = 0; i < record->places.len && result == 0; i++) {
        torpor_publication_t latest;
        result = torpor_slot_latest(broker, record->slot, record->places.data[i], &latest,
                                    broker->scratch);
        if (result == 0 && latest.counter > counter) {
            latest.counter = counter;
            latest.object.len = 0;
            result = torpor_slot_append(broker, &latest, true);
        }
        result = result == -ENOENT ? 0 : result;
    }
    return result;
}

static void _succeed(call_t *call, const torpor_cose_t *cose, torpor_bytes_t kit_path)
{
    torpor_broker_t *broker = call->broker;
    record_t *record = &call->record;
    torpor_succession_t succession;
    int len = torpor_succession_verify(&succession, cose, broker->scratch, OBJECT_LIMIT);

    if (len < 0) {
        torpor_call_reject(call, NULL,
                           len == -EACCES ? TORPOR_COAP_UNAUTHORIZED : TORPOR_COAP_BAD_REQUEST,
                           len == -EACCES ? "wrong signature" : "malformed succession");
        return;
    }
    if (!_find_sensor(call, succession.identity, &succession.previous)) {
        return;
    }
    if (succession.number <= record->lineage.number) {
        _compare_succession(call, &succession);
        return;
    }
    if (record->plain || torpor_lineage_follow(&record->lineage, &succession) < 0) {
        torpor_call_reject(call, succession.identity, TORPOR_COAP_FORBIDDEN, "another key");
        return;
    }
    if (!_admit(call, kit_path)) {
        return;
    }
    int result = torpor_slot_put(broker, record->slot, ITEM_SUCCESSION + succession.number - 1,
                                 broker->scratch, (size_t)len);
    result = result < 0 ? result : _void_later_numbers(call, succession.counter);
    if (torpor_call_stored(call, result) && _save(call)) {
        torpor_broker_report(broker, succession.identity, "rotated its key", false);
        call->exchange.response->code = TORPOR_COAP_CREATED;
    }
}

static void _get_templates(torpor_cbor_reader_t *reader, request_t *request)
{
    size_t count = (size_t)torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY);
    static const uint8_t any_places[TORPOR_TOPICS_MAX];
    record_t earlier = { .templates.data = reader->next, .places.data = any_places };

    reader->failed |= count == 0 || count > TORPOR_TOPICS_MAX;
    for (; earlier.places.len < count && !reader->failed; earlier.places.len++) {
        torpor_template_t form;
        torpor_template_t same;
        torpor_template_get(reader, &form);
        reader->failed |= torpor_record_find_topic(&earlier, form.topic, &same) >= 0;
        earlier.templates.len += form.encoded.len;
    }
    request->templates = earlier.templates;
    request->topic_count = count;
}

static void _get_member(torpor_cbor_reader_t *reader, uint64_t member, request_t *request)
{
    torpor_public_key_t controller;

    switch (member) {
    case TORPOR_REGISTRATION_IDENTITY:
        torpor_cbor_get_fixed(reader, request->identity, TORPOR_IDENTITY_SIZE);
        break;
    case TORPOR_REGISTRATION_KEY:
        torpor_public_key_get(reader, &request->key);
        break;
    case TORPOR_REGISTRATION_BROKER:
        torpor_cbor_get_fixed(reader, request->broker, TORPOR_IDENTITY_SIZE);
        break;
    case TORPOR_REGISTRATION_ECHO:
        request->echo = torpor_cbor_get_bytes(reader);
        break;
    case TORPOR_REGISTRATION_EPHEMERAL:
        request->ephemeral = torpor_cbor_get_bytes(reader);
        break;
    case TORPOR_REGISTRATION_TEMPLATES:
        _get_templates(reader, request);
        break;
    case TORPOR_REGISTRATION_INTERVAL:
        request->interval = (uint32_t)torpor_cbor_get_uint(reader, UINT32_MAX);
        break;
    case TORPOR_REGISTRATION_CONTROLLER:
        request->controller.data = reader->next;
        torpor_public_key_get(reader, &controller);
        request->controller.len = (size_t)(reader->next - request->controller.data);
        break;
#if WITH_PRIVATE
    case TORPOR_REGISTRATION_ENVELOPE:
        request->enveloped = torpor_cbor_get_head(reader, TORPOR_CBOR_SIMPLE) == TORPOR_CBOR_TRUE;
        reader->failed |= !request->enveloped;
        break;
#endif
    default:
        torpor_cbor_skip(reader);
    }
}

static bool _parse(request_t *request, torpor_bytes_t payload)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(payload.data, payload.len);
    unsigned seen = 0;

    *request = (request_t){ 0 };
    for (size_t left = (size_t)torpor_cbor_get_head(&reader, TORPOR_CBOR_MAP); left > 0; left--) {
        uint64_t member = torpor_cbor_get_uint(&reader, UINT64_MAX);
        unsigned bit = member <= TORPOR_REGISTRATION_CONTROLLER ? 1U << member : 0;
        reader.failed |= (seen & bit) != 0;
        seen |= bit;
        _get_member(&reader, member, request);
    }
    return torpor_cbor_done(&reader) && (seen & REQUIRED_MEMBERS) == REQUIRED_MEMBERS &&
           request->ephemeral.len == torpor_curve_public_size(request->key.curve);
}

/* Topics keep their place, and with it their history, for as long as they keep their name. */
static int _place_topics(call_t *call, const request_t *request, uint8_t *places)
{
    record_t *record = &call->record;
    torpor_cbor_reader_t reader =
        torpor_cbor_reader(request->templates.data, request->templates.len);
    uint32_t taken = 0;
    int result = 0;

    for (size_t i = 0; i < request->topic_count; i++) {
        torpor_template_t form;
        torpor_template_t old;
        torpor_template_get(&reader, &form);
        int place = torpor_record_find_topic(record, form.topic, &old);
        bool kept = place >= 0 && !(slot_of(call)->gone & place_bit((uint8_t)place));
        places[i] = kept ? (uint8_t)place : NO_PLACE;
        taken |= kept ? place_bit(places[i]) : 0;
    }
    for (size_t i = 0; i < record->places.len && result == 0; i++) {
        if (!(taken & place_bit(record->places.data[i]))) {
            result = torpor_slot_forget_topic(call->broker, record, record->places.data[i]);
        }
    }
    for (size_t i = 0; i < request->topic_count; i++) {
        for (uint8_t place = 0; places[i] == NO_PLACE; place++) {
            places[i] = taken & place_bit(place) ? NO_PLACE : place;
        }
        taken |= place_bit(places[i]);
    }
    return result;
}

static bool _store_registration(call_t *call, const request_t *request, uint64_t counter,
                                size_t envelope_len)
{
    record_t *record = &call->record;
    uint8_t places[TORPOR_TOPICS_MAX];
    int result = 0;

    call->broker->version +=
        !torpor_bytes_equal(record->templates, request->templates.data, request->templates.len);
    if (record->controller.len > 0 &&
        !torpor_bytes_equal(record->controller, request->controller.data,
                            request->controller.len)) {
        result = torpor_commands_clear(call);
    }
    result = result < 0 ? result : _place_topics(call, request, places);
    /* Before the record, so that a cut leaves no readings whose envelope is missing. */
    if (WITH_PRIVATE && result == 0) {
        result = torpor_envelope_store(call, envelope_len);
    }
    if (!torpor_call_stored(call, result)) {
        return false;
    }
    memcpy(record->broker, request->broker, TORPOR_IDENTITY_SIZE);
    record->floor = record->registered = counter;
    record->interval = request->interval;
    record->controller = request->controller;
    record->templates = request->templates;
    record->places = (torpor_bytes_t){ places, request->topic_count };
    bool saved = _save(call);
    record->places = (torpor_bytes_t){ NULL, 0 };
    return saved;
}

/* Returns whether the registration holds now, or already held. */
static bool _accept(call_t *call, const request_t *request, const torpor_session_keys_t *keys,
                    uint64_t counter, torpor_bytes_t kit_path)
{
    record_t *record = &call->record;
    uint64_t highest = record->slot == NO_SLOT ? 0 : slot_of(call)->highest;

    if (counter == highest && counter == record->registered && counter > 0 &&
        !slot_of(call)->hidden && torpor_equal(keys, &record->keys, sizeof(*keys))) {
        return true;
    }
    if (counter <= highest) {
        return torpor_call_reject(call, request->identity, TORPOR_COAP_CONFLICT,
                                  "replayed registration");
    }
    int envelope_len = IS_ENVELOPED(request) ? torpor_envelope_check(call, counter) : 0;
    record->keys = *keys;
    if (envelope_len < 0 || !_admit(call, kit_path) ||
        !_store_registration(call, request, counter, (size_t)envelope_len)) {
        return false;
    }
    torpor_broker_report(call->broker, request->identity, "registered", false);
    return true;
}

static void _register(call_t *call, const torpor_cose_t *cose, torpor_bytes_t kit_path)
{
    torpor_broker_t *broker = call->broker;
    torpor_bytes_t echo = torpor_coap_get(call->exchange.request, TORPOR_COAP_ECHO, 0);
    request_t request;

    if (cose->header.type != TORPOR_TYPE_REGISTRATION || !_parse(&request, cose->payload)) {
        torpor_call_reject(call, NULL, TORPOR_COAP_BAD_REQUEST, "malformed registration");
        return;
    }
    if (!torpor_bytes_equal(request.echo, echo.data, echo.len)) {
        torpor_call_reject(call, request.identity, TORPOR_COAP_UNAUTHORIZED,
                           "replayed registration");
        return;
    }
    if (torpor_cose_verify(cose, &request.key, broker->scratch, sizeof(broker->scratch)) < 0) {
        torpor_call_reject(call, request.identity, TORPOR_COAP_UNAUTHORIZED, "wrong signature");
        return;
    }
    if (!_find_sensor(call, request.identity, &request.key)) {
        return;
    }
    const torpor_broker_key_t *own = torpor_broker_find_key(broker, request.broker);
    if (!own || !torpor_public_key_equal(&request.key, &call->record.lineage.key)) {
        torpor_call_reject(call, request.identity, TORPOR_COAP_FORBIDDEN,
                           own ? "a retired key, or another's" : "meant for another broker");
        return;
    }

    torpor_session_keys_t keys;
    torpor_curve_t curve = request.key.curve;
    if (torpor_session_derive(&keys, curve, own->secrets[curve], request.ephemeral.data,
                              cose->payload) < 0) {
        torpor_call_reject(call, request.identity, TORPOR_COAP_BAD_REQUEST, "bad ephemeral key");
    }
    else if (_accept(call, &request, &keys, cose->header.counter, kit_path)) {
        char alias[TORPOR_ALIAS_MAX];
        torpor_reply_t reply = { .alias = torpor_alias_text(alias, call->record.slot) };
        torpor_call_reply(call, TORPOR_COAP_CREATED, &reply, cose->header.counter);
    }
    torpor_wipe(&keys, sizeof(keys));
}

void torpor_register_handle(call_t *call)
{
    torpor_bytes_t payload = call->exchange.request->payload;
    torpor_cbor_reader_t reader = torpor_cbor_reader(payload.data, payload.len);
    torpor_cbor_reader_t hello = reader;
    torpor_bytes_t kit_path = { NULL, 0 };
    torpor_cose_t cose;

    if (!torpor_call_method(call, TORPOR_COAP_POST)) {
        return;
    }
    if (torpor_cbor_get_head(&hello, TORPOR_CBOR_ARRAY) == 2) {
        _hello(call, &hello);
        return;
    }
    int result = torpor_cose_get(&reader, &cose);
    if (reader.left > 0) {
        kit_path = torpor_cbor_get_bytes(&reader);
    }
    if (result < 0 || !torpor_cbor_done(&reader)) {
        torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST, "malformed registration");
    }
    else if (!torpor_call_echoes(call)) {
        torpor_broker_report(call->broker, NULL, "registration without a fresh Echo value", true);
        torpor_call_challenge(call);
    }
    else if (WITH_PRIVATE && cose.header.type == TORPOR_TYPE_ENVELOPE && !kit_path.data) {
        torpor_envelope_hold(call, &cose, payload);
    }
    else if (torpor_call_may_verify(call)) {
        (cose.header.type == TORPOR_TYPE_SUCCESSION ? _succeed : _register)(call, &cose, kit_path);
    }
}

/*
 * SPDX-License-Identifier: MIT
 */

/* PUT on an alias or on a sensor's topic: readings, batches and receipts. */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/fresh.h"
#include "torpor/sign/jws.h"

#define ALIAS_MIN   2
#define ALIAS_BASE  32
#define SEEN_BITS   64
#define REPLY_BYTES 80 /* a reply without a command, at most */

/* A verified message. `object` lies in the scratch buffer. */
typedef struct {
    uint8_t type;
    uint64_t counter;
    uint64_t time;
    uint64_t newest; /* counter of the newest reading in it, or 0 */
    int place;       /* of its topic, or -1 */
    torpor_bytes_t object;
    torpor_cose_t cose; /* for a receipt */
} update_t;

static const struct {
    uint8_t code;
    const char *text;
} _statuses[] = {
    [TORPOR_STATUS_STORED] = { TORPOR_COAP_CHANGED, "" },
    [TORPOR_STATUS_DUPLICATE] = { TORPOR_COAP_CONFLICT, "duplicate" },
    [TORPOR_STATUS_REPLAYED] = { TORPOR_COAP_CONFLICT, "replayed" },
    [TORPOR_STATUS_TOO_FAR_AHEAD] = { TORPOR_COAP_PRECONDITION_FAILED, "too far ahead" },
    [TORPOR_STATUS_TOO_OLD] = { TORPOR_COAP_FORBIDDEN, "too old" },
    [TORPOR_STATUS_FROM_FUTURE] = { TORPOR_COAP_FORBIDDEN, "from the future" },
    [TORPOR_STATUS_GONE] = { TORPOR_COAP_NOT_FOUND, "no such topic" },
};

_Static_assert((int)TORPOR_STATUS_FROM_FUTURE == (int)TORPOR_FROM_FUTURE, "a verdict is a status");

/* Digits and capitals, so that an alias is never the name of another resource. */
static const char _alias_digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUV";

torpor_bytes_t torpor_alias_text(char alias[TORPOR_ALIAS_MAX], uint32_t slot)
{
    size_t len = 0;

    for (; (len < ALIAS_MIN || slot > 0) && len < TORPOR_ALIAS_MAX; slot /= ALIAS_BASE) {
        alias[TORPOR_ALIAS_MAX - ++len] = _alias_digits[slot % ALIAS_BASE];
    }
    return (torpor_bytes_t){ (const uint8_t *)alias + TORPOR_ALIAS_MAX - len, len };
}

uint32_t torpor_alias_parse(torpor_bytes_t alias)
{
    uint32_t slot = 0;

    if (alias.len < ALIAS_MIN || alias.len > TORPOR_ALIAS_MAX) {
        return NO_SLOT;
    }
    for (size_t i = 0; i < alias.len; i++) {
        const char *digit = alias.data[i] ? strchr(_alias_digits, alias.data[i]) : NULL;
        if (!digit) {
            return NO_SLOT;
        }
        slot = slot * ALIAS_BASE + (uint32_t)(digit - _alias_digits);
    }
    return slot;
}

static void _describe(call_t *call, update_t *update, const torpor_cose_header_t *header)
{
    update->type = header->type;
    update->counter = header->counter;
    update->time = header->time;
    update->newest = header->type == TORPOR_TYPE_READING ? header->counter : 0;
    update->place = torpor_record_find_topic(&call->record, header->topic, &call->form);
}

static int _verify_compact(call_t *call, update_t *update, uint8_t flags, uint64_t counter,
                           torpor_bytes_t body)
{
    const torpor_lineage_t *lineage = &call->record.lineage;
    torpor_cbor_writer_t writer = torpor_cbor_writer(call->broker->scratch, OBJECT_LIMIT);
    torpor_cose_header_t header = { .counter = counter };
    int place = torpor_record_topic(&call->record, flags & TORPOR_ENVELOPE_TOPIC, &call->form);

    if (place < 0 || body.len <= TORPOR_SIGNATURE_SIZE) {
        return place < 0 ? -ENOENT : -EBADMSG;
    }
    torpor_bytes_t values = { body.data, body.len - TORPOR_SIGNATURE_SIZE };
    const uint8_t *key_id = WITH_PRIVATE ? torpor_template_key_id(&call->form) : NULL;
    if (WITH_PRIVATE && !key_id != !(flags & TORPOR_ENVELOPE_PRIVATE)) {
        return key_id ? -EPERM : -EBADMSG;
    }
    int result = key_id ? torpor_private_begin(&writer, lineage->key.curve, lineage->identity,
                                               &call->form, key_id, values, &header) :
                          torpor_reading_begin(&writer, lineage->key.curve, lineage->identity,
                                               &call->form, values, &header);
    if (result >= 0) {
        result = torpor_cose_attach(&writer, (size_t)result, &lineage->key, body.data + values.len);
    }
    *update = (update_t){ .type = TORPOR_TYPE_READING,
                          .counter = counter,
                          .time = header.time,
                          .newest = counter,
                          .place = place };
    return result;
}

static void _note_newest(void *context, const torpor_record_t *record)
{
    ((update_t *)context)->newest = record->counter;
}

/* From here on a private reading or batch is treated as a clear one is. */
static int _check_private(const call_t *call, update_t *update)
{
    torpor_private_t reading;

    if (torpor_private_parse(&reading, &update->cose) < 0 ||
        memcmp(reading.identity, call->record.lineage.identity, TORPOR_IDENTITY_SIZE) != 0) {
        return -EBADMSG;
    }
    update->type =
        update->type == TORPOR_TYPE_PRIVATE_BATCH ? TORPOR_TYPE_BATCH : TORPOR_TYPE_READING;
    update->newest = reading.newest;
    return 0;
}

static bool _on_private_topic(const call_t *call, const update_t *update)
{
    return WITH_PRIVATE && update->place >= 0 && torpor_template_key_id(&call->form);
}

static int _verify_cose(call_t *call, update_t *update, torpor_bytes_t object)
{
    const torpor_cose_t *cose = &update->cose;
    int result = torpor_cose_parse(&update->cose, object);

    if (result < 0) {
        return -EBADMSG;
    }
    /* First, since any other refusal would tell a stranger something about the sensor's topics. */
    int len =
        torpor_cose_verify(cose, &call->record.lineage.key, call->broker->scratch, OBJECT_LIMIT);
    if (len < 0) {
        return len;
    }
    _describe(call, update, &cose->header);
    if (WITH_PRIVATE && torpor_type_is_private(update->type)) {
        result = _check_private(call, update);
    }
    else if (update->type != TORPOR_TYPE_RECEIPT) {
        result = _on_private_topic(call, update) ? -EPERM :
                                                   torpor_reading_visit(cose, _note_newest, update);
    }
    return result < 0 ? result : len;
}

static int _verify_jws(call_t *call, update_t *update, torpor_bytes_t object)
{
    torpor_broker_t *broker = call->broker;
    torpor_jws_t jws;
    int result = torpor_jws_parse(&jws, object, broker->scratch, sizeof(broker->scratch));

    if (result < 0 || (result = torpor_jws_verify(&jws, &call->record.lineage.key)) < 0) {
        return result;
    }
    _describe(call, update, &jws.header);
    if (_on_private_topic(call, update)) {
        return -EPERM;
    }
    memcpy(broker->scratch, object.data, object.len);
    return update->type == TORPOR_TYPE_READING ? (int)object.len : -EBADMSG;
}

static int _verify_object(call_t *call, update_t *update, torpor_bytes_t object)
{
    if (object.len == 0 || object.len > OBJECT_LIMIT) {
        return object.len == 0 ? -EBADMSG : -ENOBUFS;
    }
    /* A COSE_Sign1 starts with a tag or an array, and a JWS with base64url. */
    return object.data[0] >= 0x80 ? _verify_cose(call, update, object) :
                                    _verify_jws(call, update, object);
}

/* Refuses the call unless `result` is the length of a verified object. */
static bool _verified(call_t *call, update_t *update, int result)
{
    const uint8_t *identity = call->record.lineage.identity;

    if (result >= 0) {
        update->object = (torpor_bytes_t){ call->broker->scratch, (size_t)result };
    }
    else if (result == -EACCES) {
        torpor_call_reject(call, identity, TORPOR_COAP_UNAUTHORIZED, "wrong signature");
    }
    else if (result == -ENOENT) {
        torpor_call_reject(call, identity, TORPOR_COAP_NOT_FOUND, "no such topic");
    }
    else if (WITH_PRIVATE && result == -EPERM) {
        torpor_call_reject(call, identity, TORPOR_COAP_FORBIDDEN,
                           "a clear reading on a private topic");
    }
    else if (result == -ENOBUFS) {
        torpor_call_reject(call, identity, TORPOR_COAP_TOO_LARGE, "the signed object is too large");
    }
    else {
        torpor_call_reject(call, identity, TORPOR_COAP_BAD_REQUEST, "malformed update");
    }
    return result >= 0;
}

/* Reads into the block buffer, since the scratch buffer holds the update. */
static int _served_counter(call_t *call, const update_t *update, uint64_t *counter)
{
    torpor_publication_t latest;
    int result = torpor_slot_latest(call->broker, call->record.slot, (uint8_t)update->place,
                                    &latest, call->broker->block);

    *counter = latest.counter;
    return result == -ENOENT ? 0 : result;
}

/* Returns a status, or the storage's error. */
static int _judge(call_t *call, const update_t *update)
{
    const torpor_broker_t *broker = call->broker;
    const torpor_broker_slot_t *entry = slot_of(call);
    bool on_topic = update->type != TORPOR_TYPE_RECEIPT;
    bool gone = on_topic && (update->place < 0 || entry->gone & place_bit((uint8_t)update->place));
    uint64_t highest = entry->highest;

    /* Readings of different topics may overtake each other on the way. */
    if (update->type == TORPOR_TYPE_READING && !gone && update->counter <= highest) {
        int result = _served_counter(call, update, &highest);
        if (result < 0) {
            return result;
        }
        highest = highest > call->record.floor ? highest : call->record.floor;
    }
    torpor_verdict_t verdict = torpor_fresh_order(
        highest, update->counter, entry->highest - highest + TORPOR_BROKER_JUMP_MAX);
    if (verdict == TORPOR_FRESH && gone) {
        return TORPOR_STATUS_GONE;
    }
    if (verdict == TORPOR_FRESH && update->time > 0 && broker->now.time > 0) {
        verdict = torpor_fresh_age(broker->now.time, update->time, broker->config->max_age,
                                   broker->config->max_skew);
    }
    return (int)verdict;
}

static int _store(call_t *call, const update_t *update)
{
    torpor_publication_t publication = {
        .counter = update->newest,
        .received = call->broker->now.time,
        .slot = call->record.slot,
        .place = (uint8_t)update->place,
        .object = update->object,
        .floor = call->record.floor,
    };
    if (update->type == TORPOR_TYPE_READING) {
        return torpor_slot_append(call->broker, &publication, true);
    }

    int result;
    if (update->type == TORPOR_TYPE_BATCH) {
        uint64_t served;
        result = _served_counter(call, update, &served);
        if (result == 0) {
            result = torpor_slot_append(call->broker, &publication, update->newest > served);
        }
    }
    else {
        result = torpor_commands_take_receipt(call, &update->cose, update->object);
    }
    call->record.floor = update->counter;
    return result < 0 ? result : torpor_record_save(call->broker, &call->record);
}

static void _remember(call_t *call, const update_t *update)
{
    torpor_broker_slot_t *entry = slot_of(call);

    if (update->counter > entry->highest) {
        uint64_t step = update->counter - entry->highest;
        entry->seen = step < SEEN_BITS ? entry->seen << step : 0;
        entry->highest = update->counter;
    }
    if (update->type == TORPOR_TYPE_READING && entry->highest - update->counter < SEEN_BITS) {
        entry->seen |= (uint64_t)1 << (entry->highest - update->counter);
    }
    entry->heard = now_seconds(call->broker);
}

/* Stores the update if it is fresh. Returns its status, or -1 after refusing the call. */
static int _accept(call_t *call, const update_t *update)
{
    int status = _judge(call, update);

    if (status == TORPOR_STATUS_STORED) {
        status = _store(call, update);
        if (status == 0) {
            _remember(call, update);
        }
    }
    else if (status > 0) {
        torpor_broker_report(call->broker, call->record.lineage.identity, _statuses[status].text,
                             true);
    }
    /* No answer may speak of a reading that a crash could still take back. */
    if (status >= 0 && !torpor_coap_suppresses(call->exchange.request, _statuses[status].code) &&
        torpor_broker_commit(call->broker) < 0) {
        status = -EIO;
    }
    return torpor_call_stored(call, status) ? status : -1;
}

static void _reply(call_t *call, const update_t *update, int status)
{
    const torpor_broker_slot_t *entry = slot_of(call);
    uint64_t behind = entry->highest - update->counter;
    torpor_reply_t reply = {
        .status = (uint64_t)status,
        .seen = behind < SEEN_BITS ? entry->seen >> behind : 0,
        .command = torpor_commands_waiting(call),
    };

    call->vouched = status == TORPOR_STATUS_STORED;
    /* Anyone may have kept an older message, but the sensor retransmits only its latest. */
    if (!call->vouched &&
        (update->counter < entry->highest || REPLY_BYTES + reply.command.len > call->allowance)) {
        reply.command.len = 0;
    }
    torpor_call_reply(call, _statuses[status].code, &reply, update->counter);
}

static int _verify_envelope(call_t *call, update_t *update, torpor_bytes_t payload)
{
    uint8_t impossible = TORPOR_ENVELOPE_PRIVATE | (WITH_PRIVATE ? TORPOR_ENVELOPE_OBJECT : 0);

    if (payload.len <= TORPOR_ENVELOPE_SIZE || (payload.data[0] & impossible) == impossible) {
        return -EBADMSG;
    }
    uint8_t flags = payload.data[0];
    uint32_t low = torpor_be_get(payload.data + 1, 2);
    uint64_t counter = torpor_fresh_recover(slot_of(call)->highest, low, TORPOR_ENVELOPE_BITS);
    torpor_bytes_t body = { payload.data + TORPOR_ENVELOPE_SIZE,
                            payload.len - TORPOR_ENVELOPE_SIZE };

    if (flags & TORPOR_ENVELOPE_SEALED) {
        int len = torpor_update_open(call->broker->block, payload, &call->record.keys, counter);
        if (len < 0) {
            return len;
        }
        body = (torpor_bytes_t){ call->broker->block, (size_t)len };
    }
    return flags & TORPOR_ENVELOPE_OBJECT ? _verify_object(call, update, body) :
                                            _verify_compact(call, update, flags, counter, body);
}

void torpor_update_by_alias(call_t *call)
{
    const torpor_coap_t *request = call->exchange.request;
    update_t update;

    if (!torpor_call_method(call, TORPOR_COAP_PUT) ||
        !torpor_call_format(call, TORPOR_COAP_ABSENT) || !torpor_call_may_verify(call) ||
        !_verified(call, &update, _verify_envelope(call, &update, request->payload))) {
        return;
    }
    int status = _accept(call, &update);
    if (status >= 0 && torpor_coap_suppresses(request, _statuses[status].code)) {
        call->exchange.response->code = _statuses[status].code;
    }
    else if (status >= 0) {
        _reply(call, &update, status);
    }
}

void torpor_update_on_topic(call_t *call)
{
    torpor_bytes_t object = call->exchange.request->payload;
    bool text = object.len > 0 && object.data[0] < 0x80;
    torpor_publication_t latest;
    update_t update;

    if (!torpor_call_format(call, text ? TORPOR_FORMAT_TEXT : TORPOR_FORMAT_COSE_SIGN1) ||
        !torpor_call_may_verify(call) ||
        !_verified(call, &update, _verify_object(call, &update, object))) {
        return;
    }
    if (update.type == TORPOR_TYPE_RECEIPT || update.place != call->place) {
        torpor_call_reject(call, call->record.lineage.identity, TORPOR_COAP_BAD_REQUEST,
                           "signed for another topic");
        return;
    }
    torpor_slot_latest(call->broker, call->record.slot, call->place, &latest, call->broker->block);
    int status = _accept(call, &update);
    if (status >= 0) {
        bool first = status == TORPOR_STATUS_STORED && latest.object.len == 0;
        torpor_call_refuse(call, first ? TORPOR_COAP_CREATED : _statuses[status].code,
                           _statuses[status].text);
    }
}

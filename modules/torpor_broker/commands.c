/*
 * SPDX-License-Identifier: MIT
 */

/* Holds commands for a sleeping device, and then their receipts. */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define COMMAND_ITEMS 4
#define RECEIPT_ITEMS 3
#define ENTRY_MAX     (TORPOR_COMMAND_MAX + 32)

typedef struct {
    uint64_t counter; /* 0 for an empty entry */
    bool done;
    uint8_t hash[TORPOR_COMMAND_HASH_SIZE];
    torpor_bytes_t object; /* the command, or when done its receipt; in the scratch buffer */
} entry_t;

typedef struct {
    uint64_t last;    /* the highest counter */
    unsigned waiting; /* commands without a receipt */
    int oldest;       /* the first of them, or -1 */
    int spare;        /* an empty entry or else the oldest receipt, or -1 */
    int sought;       /* the entry with the counter asked for, or -1 */
} survey_t;

static int _load(call_t *call, int index, entry_t *entry)
{
    int len = torpor_slot_get(call->broker, call->record.slot, ITEM_COMMAND + (unsigned)index);

    *entry = (entry_t){ .done = true };
    if (len < 0) {
        return len == -ENOENT ? 0 : len;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(call->broker->scratch, (size_t)len);
    entry->counter = torpor_cbor_get_uint(&reader, UINT64_MAX);
    entry->done = torpor_cbor_get_uint(&reader, 1);
    torpor_cbor_get_fixed(&reader, entry->hash, sizeof(entry->hash));
    entry->object = (torpor_bytes_t){ reader.next, reader.left };
    return reader.failed ? -EBADMSG : 0;
}

static int _save(call_t *call, int index, const entry_t *entry)
{
    uint8_t stored[ENTRY_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(stored, sizeof(stored));

    torpor_cbor_put_head(&writer, TORPOR_CBOR_UINT, entry->counter);
    torpor_cbor_put_int(&writer, entry->done);
    torpor_cbor_put_bytes(&writer, entry->hash, sizeof(entry->hash));
    torpor_cbor_put_raw(&writer, entry->object.data, entry->object.len);
    return writer.failed ? -ENOBUFS :
                           torpor_slot_put(call->broker, call->record.slot,
                                           ITEM_COMMAND + (unsigned)index, stored, writer.len);
}

static int _survey(call_t *call, uint64_t sought, survey_t *survey)
{
    uint64_t oldest = UINT64_MAX;
    uint64_t spare = UINT64_MAX;

    *survey = (survey_t){ .oldest = -1, .spare = -1, .sought = -1 };
    for (int i = 0; i < COMMANDS_MAX && call->record.controller.len > 0; i++) {
        entry_t entry;
        int result = _load(call, i, &entry);
        if (result < 0) {
            return result;
        }
        uint64_t *lowest = entry.done ? &spare : &oldest;
        if (entry.counter <= *lowest) {
            *lowest = entry.counter;
            *(entry.done ? &survey->spare : &survey->oldest) = i;
        }
        survey->sought = entry.counter == sought && sought > 0 ? i : survey->sought;
        survey->last = entry.counter > survey->last ? entry.counter : survey->last;
        survey->waiting += !entry.done;
    }
    return 0;
}

torpor_bytes_t torpor_commands_waiting(call_t *call)
{
    survey_t survey;
    entry_t entry;
    bool found = _survey(call, 0, &survey) == 0 && survey.oldest >= 0 &&
                 _load(call, survey.oldest, &entry) == 0;

    return found ? entry.object : (torpor_bytes_t){ NULL, 0 };
}

int torpor_commands_count(call_t *call)
{
    survey_t survey;
    int result = _survey(call, 0, &survey);

    return result < 0 ? result : (int)survey.waiting;
}

int torpor_commands_take_receipt(call_t *call, const torpor_cose_t *receipt, torpor_bytes_t object)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(receipt->payload.data, receipt->payload.len);
    bool good = torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY) == RECEIPT_ITEMS;
    uint64_t counter = torpor_cbor_get_uint(&reader, UINT64_MAX);
    torpor_bytes_t hash = torpor_cbor_get_bytes(&reader);
    uint8_t copy[TORPOR_COMMAND_MAX];
    survey_t survey;
    entry_t entry;

    /* A receipt for no waiting command changes nothing. */
    if (!good || reader.failed || object.len > sizeof(copy)) {
        return 0;
    }
    memcpy(copy, object.data, object.len);
    int result = _survey(call, counter, &survey);
    if (result < 0 || survey.sought < 0 || (result = _load(call, survey.sought, &entry)) < 0 ||
        entry.done || !torpor_bytes_equal(hash, entry.hash, sizeof(entry.hash))) {
        return result;
    }
    entry.done = true;
    entry.object = (torpor_bytes_t){ copy, object.len };
    return _save(call, survey.sought, &entry);
}

int torpor_commands_clear(call_t *call)
{
    int result = 0;

    for (unsigned i = 0; i < COMMANDS_MAX && result == 0; i++) {
        entry_t entry;
        result = _load(call, (int)i, &entry);
        if (result == 0 && !entry.done) {
            result = torpor_slot_put(call->broker, call->record.slot, ITEM_COMMAND + i, NULL, 0);
        }
    }
    return result;
}

/* A command that the device would ignore must not get in, or it would block the queue. */
static bool _well_formed(const call_t *call, const torpor_cose_t *command)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(command->payload.data, command->payload.len);
    bool good = command->header.type == TORPOR_TYPE_COMMAND && command->header.counter > 0 &&
                torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY) == COMMAND_ITEMS &&
                torpor_bytes_equal(torpor_cbor_get_bytes(&reader), call->record.lineage.identity,
                                   TORPOR_IDENTITY_SIZE);

    torpor_cbor_get_uint(&reader, UINT64_MAX);
    torpor_cbor_get_text(&reader);
    torpor_cbor_skip(&reader);
    return good && torpor_cbor_done(&reader);
}

static int _verify(call_t *call, const torpor_cose_t *cose, size_t size, const char *forged)
{
    const record_t *record = &call->record;
    torpor_cbor_reader_t reader =
        torpor_cbor_reader(record->controller.data, record->controller.len);
    torpor_public_key_t controller;
    int len = -1;

    if (!torpor_call_may_verify(call)) {
        return -1;
    }
    if (torpor_public_key_get(&reader, &controller) < 0) {
        torpor_call_refuse(call, TORPOR_COAP_UNAUTHORIZED, "the device has no controller");
    }
    else if ((len = torpor_cose_verify(cose, &controller, call->broker->block, size)) < 0) {
        torpor_call_reject(call, record->lineage.identity, TORPOR_COAP_UNAUTHORIZED, forged);
    }
    return len;
}

#if WITH_PRIVATE
int torpor_commands_verify_grant(call_t *call, const torpor_cose_t *grant)
{
    return _verify(call, grant, TORPOR_GRANT_SIZE_MAX,
                   "a grant not signed by the device's controller");
}
#endif

/* Leaves the command in the block buffer. Returns its length, or -1 after refusing the call. */
static int _authenticate(call_t *call, torpor_cose_t *command)
{
    torpor_bytes_t object = call->exchange.request->payload;

    if (object.len > TORPOR_COMMAND_MAX) {
        torpor_call_refuse(call, TORPOR_COAP_TOO_LARGE, "a command has at most 256 bytes");
    }
    else if (torpor_cose_parse(command, object) < 0 || !_well_formed(call, command)) {
        torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST, "not a command for this device");
    }
    else {
        return _verify(call, command, TORPOR_COMMAND_MAX,
                       "a command not signed by the device's controller");
    }
    return -1;
}

static void _queue(call_t *call)
{
    torpor_cose_t command;
    survey_t survey;
    entry_t held = { 0 };
    int len = _authenticate(call, &command);

    if (len < 0 || !torpor_call_stored(call, _survey(call, command.header.counter, &survey)) ||
        (survey.sought >= 0 && !torpor_call_stored(call, _load(call, survey.sought, &held)))) {
        return;
    }
    entry_t entry = { .counter = command.header.counter,
                      .object = { call->broker->block, (size_t)len } };
    torpor_command_hash(entry.hash, command.payload);
    if (survey.sought >= 0 && memcmp(held.hash, entry.hash, sizeof(entry.hash)) == 0) {
        call->exchange.response->code = TORPOR_COAP_CHANGED;
    }
    else if (entry.counter <= survey.last) {
        torpor_call_refuse(call, TORPOR_COAP_CONFLICT, "the command's counter was used");
    }
    else if (survey.spare < 0) {
        torpor_call_refuse(call, TORPOR_COAP_UNAVAILABLE, "8 commands are already waiting");
    }
    else if (torpor_call_stored(call, _save(call, survey.spare, &entry)) &&
             torpor_call_stored(call, torpor_broker_commit(call->broker))) {
        call->exchange.response->code = TORPOR_COAP_CREATED;
    }
}

static void _get_summary(call_t *call)
{
    uint8_t summary[32];
    torpor_cbor_writer_t writer = torpor_cbor_writer(summary, sizeof(summary));
    survey_t survey;

    if (torpor_call_stored(call, _survey(call, 0, &survey)) &&
        torpor_call_content(call, TORPOR_FORMAT_CBOR)) {
        torpor_cbor_put_head(&writer, TORPOR_CBOR_ARRAY, 3);
        torpor_cbor_put_head(&writer, TORPOR_CBOR_UINT, survey.last);
        torpor_cbor_put_head(&writer, TORPOR_CBOR_UINT, slot_of(call)->highest);
        torpor_cbor_put_int(&writer, survey.waiting);
        torpor_call_put_cbor(call, &writer);
    }
}

static void _get_receipt(call_t *call, torpor_bytes_t counter_text)
{
    survey_t survey = { .sought = -1 };
    uint64_t counter;
    entry_t entry;

    if (torpor_coap_decimal(&counter, counter_text) &&
        !torpor_call_stored(call, _survey(call, counter, &survey))) {
        return;
    }
    if (survey.sought < 0) {
        torpor_call_refuse(call, TORPOR_COAP_NOT_FOUND, "no such command");
    }
    else if (torpor_call_stored(call, _load(call, survey.sought, &entry)) &&
             torpor_call_content(call, TORPOR_FORMAT_COSE_SIGN1)) {
        torpor_coap_add_uint(call->exchange.response, TORPOR_COAP_MAX_AGE, 0);
        torpor_body_put(&call->exchange.body, entry.object.data, entry.done ? entry.object.len : 0);
    }
}

void torpor_commands_handle(call_t *call, torpor_bytes_t counter)
{
    if (!counter.data && call->exchange.request->code == TORPOR_COAP_POST) {
        if (torpor_call_format(call, TORPOR_FORMAT_COSE_SIGN1)) {
            _queue(call);
        }
    }
    else if (torpor_call_method(call, TORPOR_COAP_GET)) {
        counter.data ? _get_receipt(call, counter) : _get_summary(call);
    }
}

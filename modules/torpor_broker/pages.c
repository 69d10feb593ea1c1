/*
 * SPDX-License-Identifier: MIT
 */

/* GET /ps/latest and /ps/log: many topics at once, a page at a time. */

#include <errno.h>
#include <string.h>

#include "internal.h"

#define HEAD_MAX         (TORPOR_NAME_MAX + 64)
#define CLOSING_MAX      6 /* the next cursor and the break */
#define EXTRAS_MAX       4
#define PAGE_SECONDS     100
#define SILENT_INTERVALS 3
#define OPEN_ARRAY       0x9f
#define BREAK            0xff

enum {
    STATE_SILENT = 1,
    STATE_FORKED = 2,
    STATE_OWN_INTERVAL = 4,
    STATE_OLD_KEY = 8,
};

static void _put_byte(call_t *call, uint8_t byte)
{
    torpor_body_put(&call->exchange.body, &byte, 1);
}

/* Returns whether the page is to be written. Its later blocks come from the copy made for its first. */
static bool _open_page(call_t *call, const char *query_name, uint64_t *cursor)
{
    torpor_bytes_t query = torpor_coap_query(call->exchange.request, query_name);
    torpor_body_t *body = &call->exchange.body;

    *cursor = 0;
    if (query.data && !torpor_coap_decimal(cursor, query)) {
        return torpor_call_refuse(call, TORPOR_COAP_BAD_REQUEST,
                                  "the cursor must be a whole number");
    }
    if (!torpor_call_content(call, TORPOR_FORMAT_CBOR)) {
        return false;
    }
    torpor_coap_add_uint(call->exchange.response, TORPOR_COAP_MAX_AGE, 0);
    torpor_shelf_key_t key = torpor_call_key(call, KEPT_PAGE);
    torpor_bytes_t copy =
        torpor_shelf_get(&call->broker->transfers, &key, now_seconds(call->broker));

    call->fleeting = true;
    if (body->offset > 0 && copy.data) {
        torpor_body_put(body, copy.data, copy.len);
        return false;
    }
    body->size = body->offset == 0 ? sizeof(call->broker->block) : body->size;
    _put_byte(call, OPEN_ARRAY);
    return true;
}

static void _close_page(call_t *call)
{
    torpor_body_t *body = &call->exchange.body;
    torpor_shelf_key_t key = torpor_call_key(call, KEPT_PAGE);
    uint32_t asked =
        torpor_block_read(torpor_coap_get_uint(call->exchange.request, TORPOR_COAP_BLOCK2)).size;

    _put_byte(call, BREAK);
    if (body->offset == 0 && asked < body->len && body->len <= body->size) {
        uint8_t *copy = torpor_shelf_reserve(&call->broker->transfers, &key, body->len,
                                             now_seconds(call->broker) + PAGE_SECONDS);
        if (copy) {
            memcpy(copy, body->block, body->len);
        }
    }
    body->size = asked < body->size ? asked : body->size;
}

/* Released clients check the length of a row, so only those that ask get the longer one. */
static bool _long_rows(const call_t *call)
{
    return torpor_bytes_equal(torpor_coap_query(call->exchange.request, "v"), "2", 1);
}

/* Appends a row, unless the page is full. The first always fits. */
static bool _put_entry(call_t *call, torpor_cbor_writer_t *head, torpor_bytes_t object,
                       const uint64_t *extras, size_t count)
{
    torpor_body_t *body = &call->exchange.body;
    uint8_t bytes[EXTRAS_MAX * (1 + sizeof(uint64_t))];
    torpor_cbor_writer_t tail = torpor_cbor_writer(bytes, sizeof(bytes));

    torpor_cbor_put_head(head, TORPOR_CBOR_BYTES, object.len);
    for (size_t i = 0; i < count; i++) {
        torpor_cbor_put_head(&tail, TORPOR_CBOR_UINT, extras[i]);
    }
    if (body->len > 1 && body->len + head->len + object.len + tail.len + CLOSING_MAX >
                             CONFIG_TORPOR_BROKER_BLOCK_SIZE) {
        return false;
    }
    torpor_call_put_cbor(call, head);
    torpor_body_put(body, object.data, object.len);
    torpor_call_put_cbor(call, &tail);
    return true;
}

static void _put_topic(const call_t *call, torpor_cbor_writer_t *head)
{
    torpor_cbor_put_bytes(head, call->record.lineage.identity, TORPOR_IDENTITY_SIZE);
    torpor_cbor_put_text(head, call->form.topic.data, call->form.topic.len);
}

/* Returns 1 if the page is full, 0, or the storage's error. */
static int _put_state(call_t *call, unsigned waiting)
{
    torpor_broker_t *broker = call->broker;
    const torpor_broker_slot_t *entry = slot_of(call);
    int64_t idle = now_seconds(broker) - entry->heard;
    uint8_t bytes[HEAD_MAX];
    torpor_cbor_writer_t head = torpor_cbor_writer(bytes, sizeof(bytes));
    torpor_publication_t latest;

    int result =
        torpor_slot_latest(broker, call->record.slot, call->place, &latest, broker->scratch);
    if (result < 0 && result != -ENOENT) {
        return result;
    }
    int64_t waited;
    uint32_t interval = torpor_call_interval(call, &latest, &waited);
    bool silent = interval > 0 && waited > (int64_t)SILENT_INTERVALS * interval;
    bool own = entry->paced && call->form.interval != TORPOR_INTERVAL_INHERITED;
    bool old_key =
        memcmp(call->record.broker, torpor_broker_identity(broker), TORPOR_IDENTITY_SIZE) != 0;
    const uint64_t extras[] = { latest.received, latest.newest, call->record.lineage.number,
                                waiting };
    size_t count = _long_rows(call) ? TORPOR_COUNT(extras) : 0;
    torpor_cbor_put_head(&head, TORPOR_CBOR_ARRAY, 6 + count);
    _put_topic(call, &head);
    torpor_cbor_put_int(&head, idle);
    torpor_cbor_put_int(&head, interval);
    torpor_cbor_put_int(&head, (silent ? STATE_SILENT : 0) | (own ? STATE_OWN_INTERVAL : 0) |
                                   (call->record.forked ? STATE_FORKED : 0) |
                                   (old_key ? STATE_OLD_KEY : 0));
    return !_put_entry(call, &head, latest.object, extras, count);
}

/* Goes through one slot from the topic that `cursor` names. Returns as _put_state does. */
static int _put_states(call_t *call, uint64_t *cursor)
{
    uint32_t slot = (uint32_t)(*cursor / TORPOR_TOPICS_MAX);
    int result = 0;

    if (torpor_slot_is_sensor(&call->broker->config->slots[slot]) &&
        torpor_broker_shows(call->broker, call->exchange.peer, slot)) {
        result = torpor_record_load(call->broker, slot, &call->record);
        int waiting = result == 0 && _long_rows(call) ? torpor_commands_count(call) : 0;

        result = waiting < 0 ? waiting : result;
        for (size_t index = *cursor % TORPOR_TOPICS_MAX;
             result == 0 && torpor_call_next_topic(call, &index); index++) {
            *cursor = (uint64_t)slot * TORPOR_TOPICS_MAX + index;
            result = _put_state(call, (unsigned)waiting);
        }
    }
    if (result == 0) {
        *cursor = ((uint64_t)slot + 1) * TORPOR_TOPICS_MAX;
    }
    return result;
}

void torpor_pages_latest(call_t *call)
{
    uint8_t bytes[CLOSING_MAX];
    torpor_cbor_writer_t closing = torpor_cbor_writer(bytes, sizeof(bytes));
    uint64_t cursor;
    int result = 0;

    if (!_open_page(call, "from", &cursor)) {
        return;
    }
    while (result == 0 && cursor / TORPOR_TOPICS_MAX < call->broker->slots_end) {
        result = _put_states(call, &cursor);
    }
    if (torpor_call_stored(call, result)) {
        torpor_cbor_put_head(&closing, result ? TORPOR_CBOR_UINT : TORPOR_CBOR_SIMPLE,
                             result ? cursor : TORPOR_CBOR_NULL);
        torpor_call_put_cbor(call, &closing);
        _close_page(call);
    }
}

typedef struct {
    call_t *call;
    int error;
} log_page_t;

static bool _put_publication(void *context, const torpor_publication_t *publication)
{
    log_page_t *page = context;
    call_t *call = page->call;
    torpor_broker_t *broker = call->broker;
    uint8_t bytes[HEAD_MAX];
    torpor_cbor_writer_t head = torpor_cbor_writer(bytes, sizeof(bytes));

    if (publication->object.len == 0 || publication->slot >= broker->slots_end ||
        !torpor_slot_is_sensor(&broker->config->slots[publication->slot])) {
        return true;
    }
    if ((page->error = torpor_record_load(broker, publication->slot, &call->record)) < 0) {
        return false;
    }
    torpor_bytes_t places = call->record.places;
    const uint8_t *place = memchr(places.data, publication->place, places.len);
    if (!place ||
        torpor_record_topic(&call->record, (size_t)(place - places.data), &call->form) < 0) {
        return true;
    }
    const uint64_t extras[] = { publication->previous, publication->floor };
    size_t count = _long_rows(call) ? TORPOR_COUNT(extras) : 0;
    torpor_cbor_put_head(&head, TORPOR_CBOR_ARRAY, 5 + count);
    torpor_cbor_put_head(&head, TORPOR_CBOR_UINT, publication->sequence);
    _put_topic(call, &head);
    torpor_cbor_put_head(&head, TORPOR_CBOR_UINT, publication->received);
    return _put_entry(call, &head, publication->object, extras, count);
}

void torpor_pages_newest(call_t *call)
{
    const torpor_broker_storage_t *storage = &call->broker->config->storage;
    uint8_t bytes[1 + sizeof(uint64_t)];
    torpor_cbor_writer_t writer = torpor_cbor_writer(bytes, sizeof(bytes));

    if (torpor_call_content(call, TORPOR_FORMAT_CBOR)) {
        torpor_cbor_put_head(&writer, TORPOR_CBOR_UINT, storage->newest(storage->context));
        torpor_call_put_cbor(call, &writer);
    }
}

void torpor_pages_log(call_t *call, uint32_t slot)
{
    const torpor_broker_storage_t *storage = &call->broker->config->storage;
    torpor_publication_t after = { .slot = slot, .place = call->place };
    log_page_t page = { .call = call };

    if (!storage->history) {
        torpor_call_refuse(call, TORPOR_COAP_NOT_FOUND, "this broker keeps no history");
    }
    else if (slot == NO_SLOT && !torpor_coap_query(call->exchange.request, "after").data) {
        torpor_pages_newest(call);
        torpor_data_observe(call, NO_SLOT, &DEFAULT_PROPERTIES);
    }
    else if (torpor_call_may_scan(call) && _open_page(call, "after", &after.sequence)) {
        int result = torpor_access_history(call, &after, _put_publication, &page);
        _close_page(call);
        torpor_call_stored(call, result < 0 ? result : page.error);
    }
}

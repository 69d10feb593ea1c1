/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Every reading goes into a ring of records, and one more record says where the unconfirmed ones
 * start. So a reading costs one write, a confirmation costs one, and nothing is ever deleted.
 */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "torpor/reading/batch.h"

#ifdef MODULE_TORPOR_SENSOR_BACKLOG

#  define RECORD_STATE 0
#  define CAPACITY_MAX 16384
#  define STATE_MAX    8

/* Readings that are looked at together; they have one bit each. */
#  define SPAN         32
#  define SKIPPED_MAX  4
#  define SKIPPED_SIZE 18 /* two integers of the widest kind */

/* Every broker takes a batch of this size, and any one entry fits it. */
#  define BATCH_MAX 480
#  define ENTRY_MAX 280

/* What an entry takes beside its template and values, with the store's overhead and padding. */
#  define ENTRY_OVERHEAD 64
#  define VALUE_SIZE_MAX 11

typedef struct {
    uint32_t serial;
    uint64_t counter;
    uint64_t gap; /* numbers just below the counter that carried no reading */
    torpor_template_t form;
    torpor_bytes_t values;
} entry_t;

/* What remains to be sent of the span that starts at the oldest waiting reading. */
typedef struct {
    uint32_t readings;
    uint32_t gaps;
} todo_t;

static size_t _smaller(size_t one, size_t other)
{
    return one < other ? one : other;
}

/* Entries are read into the end of the work space; batches grow in the rest. */
static size_t _entry_room(const torpor_sensor_t *sensor)
{
    return _smaller(sensor->config->size / 4, ENTRY_MAX);
}

static uint32_t _waiting(const torpor_sensor_t *sensor)
{
    return sensor->backlog.next - sensor->backlog.first;
}

static uint16_t _key_of(const torpor_sensor_t *sensor, uint32_t serial)
{
    return (uint16_t)(1 + serial % sensor->backlog.capacity);
}

/* Reads whichever entry lies at the place of `serial`. */
static int _read(const torpor_sensor_t *sensor, uint32_t serial, entry_t *entry)
{
    const torpor_sensor_config_t *config = sensor->config;
    uint8_t *buf = config->buf + config->size - _entry_room(sensor);
    int len = torpor_store_get(config->backlog, _key_of(sensor, serial), buf, _entry_room(sensor));

    if (len < 0) {
        return len;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(buf, (size_t)len);
    entry->serial = (uint32_t)torpor_cbor_get_uint(&reader, UINT32_MAX);
    entry->counter = torpor_cbor_get_uint(&reader, UINT64_MAX);
    entry->gap = torpor_cbor_get_uint(&reader, entry->counter);
    torpor_template_get(&reader, &entry->form);
    entry->values = (torpor_bytes_t){ reader.next, reader.left };
    return reader.failed ? -EBADMSG : 0;
}

static int _save_state(const torpor_sensor_t *sensor)
{
    uint8_t state[STATE_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(state, sizeof(state));

    torpor_cbor_put_int(&writer, sensor->backlog.first);
    torpor_cbor_put_int(&writer, sensor->backlog.capacity);
    return torpor_store_put(sensor->config->backlog, RECORD_STATE, state, writer.len);
}

static void _drop_overwritten(torpor_sensor_t *sensor)
{
    if (_waiting(sensor) > sensor->backlog.capacity) {
        sensor->backlog.first = sensor->backlog.next - sensor->backlog.capacity;
    }
}

static int _load_state(torpor_sensor_t *sensor)
{
    uint8_t state[STATE_MAX];
    int result = torpor_store_get(sensor->config->backlog, RECORD_STATE, state, sizeof(state));

    if (result < 0) {
        return result == -ENOENT ? 0 : result;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(state, (size_t)result);
    sensor->backlog.first = (uint32_t)torpor_cbor_get_uint(&reader, UINT32_MAX);
    sensor->backlog.capacity = (uint16_t)torpor_cbor_get_uint(&reader, CAPACITY_MAX);
    if (!torpor_cbor_done(&reader) || sensor->backlog.capacity == 0) {
        return -EBADMSG;
    }

    /* A serial number above the expected one means that the ring has gone round since. */
    entry_t entry;
    sensor->backlog.next = sensor->backlog.first;
    while ((result = _read(sensor, sensor->backlog.next, &entry)) == 0 &&
           entry.serial >= sensor->backlog.next) {
        sensor->backlog.next = entry.serial + 1;
    }
    _drop_overwritten(sensor);
    if (sensor->described && _read(sensor, sensor->backlog.next - 1, &entry) == 0 &&
        entry.serial + 1 == sensor->backlog.next) {
        sensor->backlog.accounted = entry.counter;
    }
    return result == -ENOENT ? 0 : result;
}

static int _check_room(const torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;
    size_t largest = 0;

    for (unsigned i = 0; i < config->topic_count; i++) {
        torpor_cbor_writer_t writer = torpor_cbor_writer(config->buf, config->size);
        torpor_template_put(&writer, &config->topics[i]);
        size_t size = writer.len + VALUE_SIZE_MAX * (size_t)config->topics[i].field_count;
        largest = size > largest ? size : largest;
    }
    torpor_store_stats_t stats;
    int result = torpor_store_stats(config->backlog, &stats);
    if (result == 0 && stats.capacity / (largest + ENTRY_OVERHEAD) <= config->backlog_capacity) {
        return -ENOSPC;
    }
    return result;
}

/* An empty ring can take another size. The records past its end must go, to make room. */
static int _resize_if_due(torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;
    uint16_t capacity = sensor->backlog.capacity;

    if (capacity == config->backlog_capacity || _waiting(sensor) > 0) {
        return 0;
    }
    for (int32_t key; (key = torpor_store_next(config->backlog, RECORD_STATE + 1)) >= 0;) {
        int result = torpor_store_delete(config->backlog, (uint16_t)key);
        if (result < 0) {
            return result;
        }
    }
    sensor->backlog.capacity = config->backlog_capacity;
    int result = _save_state(sensor);
    sensor->backlog.capacity = result == 0 ? config->backlog_capacity : capacity;
    return result;
}

int torpor_backlog_open(torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;

    if (config->backlog == config->store || config->backlog_capacity == 0 ||
        config->backlog_capacity > CAPACITY_MAX || config->batch_size > config->backlog_capacity) {
        return -EINVAL;
    }
    int result = _load_state(sensor);
    bool resized = sensor->backlog.capacity != config->backlog_capacity;

    if (result == 0 && (resized || !sensor->described)) {
        result = _check_room(sensor);
    }
    return result < 0 ? result : _resize_if_due(sensor);
}

bool torpor_backlog_batch_due(const torpor_sensor_t *sensor)
{
    return _waiting(sensor) + 1 >= sensor->config->batch_size ||
           _waiting(sensor) + 1 >= sensor->backlog.capacity;
}

void torpor_backlog_begin(const torpor_sensor_t *sensor, torpor_cbor_writer_t *entry,
                          uint64_t counter)
{
    uint64_t accounted = sensor->backlog.accounted;

    torpor_cbor_put_head(entry, TORPOR_CBOR_UINT, sensor->backlog.next);
    torpor_cbor_put_head(entry, TORPOR_CBOR_UINT, counter);
    torpor_cbor_put_head(entry, TORPOR_CBOR_UINT, accounted > 0 ? counter - accounted - 1 : 0);
}

int torpor_backlog_add(torpor_sensor_t *sensor, const torpor_cbor_writer_t *entry, uint64_t counter)
{
    int result =
        entry->len > _entry_room(sensor) ?
            -ENOBUFS :
            torpor_store_put(sensor->config->backlog, _key_of(sensor, sensor->backlog.next),
                             entry->buf, entry->len);

    if (result < 0 && sensor->backlog.accounted > 0) {
        /* After a reboot, readings sent without a copy must not be taken for skipped numbers. */
        memset(sensor->registration.described, 0, sizeof(sensor->registration.described));
        torpor_registration_save(sensor->config->store, &sensor->registration);
    }
    sensor->backlog.accounted = result == 0 ? counter : 0;
    if (result == 0) {
        sensor->backlog.next++;
        _drop_overwritten(sensor);
    }
    return result;
}

static int _survey(const torpor_sensor_t *sensor, todo_t *todo, uint32_t span, uint64_t seen)
{
    *todo = (todo_t){ 0 };
    for (uint32_t i = 0; i < span; i++) {
        entry_t entry;
        int result = _read(sensor, sensor->backlog.first + i, &entry);
        if (result < 0) {
            return result;
        }
        uint64_t back = sensor->last - entry.counter;
        todo->readings |= (uint32_t)(back >= 64 || !(seen >> back & 1)) << i;
        todo->gaps |= (uint32_t)(entry.gap > 0) << i;
    }
    return 0;
}

static uint32_t _oldest(const todo_t *todo, uint32_t span)
{
    uint32_t i = 0;

    while (i < span && !((todo->readings | todo->gaps) >> i & 1)) {
        i++;
    }
    return i;
}

/* Fills a batch on the topic of the oldest entry in `todo`, and takes what fits off `todo`. */
static int _fill(torpor_sensor_t *sensor, torpor_batch_t *batch, todo_t *todo, uint64_t counter)
{
    torpor_cbor_writer_t room =
        torpor_sensor_body(sensor, 0, sensor->config->size - _entry_room(sensor));
    torpor_skipped_t skipped[SKIPPED_MAX];
    size_t skipped_count = 0;
    torpor_bytes_t form = { NULL, 0 };
    size_t most = sensor->config->payload_max - (size_t)(TORPOR_ENVELOPE_SIZE + TORPOR_SEAL_SIZE);
    bool full = false;

    for (uint32_t i = _oldest(todo, SPAN); i < SPAN && !full; i++) {
        uint32_t bit = (uint32_t)1 << i;
        entry_t entry;
        if (!((todo->readings | todo->gaps) & bit)) {
            continue;
        }
        int result = _read(sensor, sensor->backlog.first + i, &entry);
        if (result < 0) {
            return result;
        }
        if (!form.data) {
            torpor_batch_begin(batch, room.buf, _smaller(room.size, _smaller(most, BATCH_MAX)),
                               sensor->key.public_key.curve, &entry.form, counter);
            if (batch->writer.failed) {
                return -ENOBUFS;
            }
            form.len = entry.form.encoded.len;
            form.data = room.buf + batch->entries_start - form.len;
        }
        if ((todo->gaps & bit) && skipped_count < SKIPPED_MAX &&
            batch->writer.size - batch->writer.len >= batch->reserve + SKIPPED_SIZE) {
            skipped[skipped_count++] = (torpor_skipped_t){ entry.counter - entry.gap, entry.gap };
            batch->reserve += SKIPPED_SIZE;
            todo->gaps &= ~bit;
        }
        if ((todo->readings & bit) && torpor_bytes_equal(entry.form.encoded, form.data, form.len)) {
            full = torpor_batch_add(batch, entry.counter, entry.values) < 0;
            todo->readings &= full ? UINT32_MAX : ~bit;
        }
    }
    if (!form.data || batch->count + skipped_count == 0) {
        return -ENOBUFS;
    }
    return torpor_batch_sign(batch, skipped, skipped_count, &sensor->key);
}

static int _send_batch(torpor_sensor_t *sensor, todo_t *todo, torpor_reply_t *reply)
{
    todo_t rest = *todo;
    torpor_batch_t batch;
    uint64_t counter;

    int result = torpor_counter_next(&sensor->counter, &counter);
    result = result < 0 ? result : _fill(sensor, &batch, &rest, counter);
    if (result < 0) {
        return result;
    }
    result = torpor_sensor_send(sensor, TORPOR_ENVELOPE_OBJECT, batch.writer.buf, batch.writer.len,
                                counter, reply);
    /* Readings of a topic that the broker no longer has would block the others for ever. */
    if (result < 0 && reply->status != TORPOR_STATUS_GONE) {
        return result;
    }
    /* Subscribers see the batch's own number, so it needs no skipped range. */
    sensor->backlog.accounted += result == 0 && sensor->backlog.accounted + 1 == counter;
    *todo = rest;
    return 0;
}

int torpor_backlog_send(torpor_sensor_t *sensor, uint64_t seen, torpor_reply_t *last_reply)
{
    uint32_t started_at = sensor->backlog.first;
    unsigned batches = 0;
    int result = 0;

    /* A span that was begun is finished, so that sensors with many topics make progress too. */
    while (result == 0 && _waiting(sensor) > 0 && batches < CONFIG_TORPOR_SENSOR_EXCHANGES_MAX) {
        uint32_t span = _waiting(sensor) < SPAN ? _waiting(sensor) : SPAN;
        todo_t todo;
        result = _survey(sensor, &todo, span, seen);
        if (result < 0) {
            break;
        }
        for (; result == 0 && _oldest(&todo, span) < span; batches++) {
            result = _send_batch(sensor, &todo, last_reply);
        }
        sensor->backlog.first += _oldest(&todo, span);
    }
    if (result == 0 && _waiting(sensor) > 0) {
        sensor->unconfirmed = 0;
    }
    int saved = sensor->backlog.first == started_at ? 0 : _save_state(sensor);
    result = result < 0 ? result : saved;
    return result < 0 ? result : _resize_if_due(sensor);
}

#endif

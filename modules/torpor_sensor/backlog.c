/*
 * SPDX-License-Identifier: MIT
 */

/* Sends the readings that wait in the ring, as signed batches. */

#include <errno.h>

#include "internal.h"
#include "torpor/reading/batch.h"

#if WITH_BACKLOG

/* Readings that are looked at together; they have one bit each. */
#  define SPAN         32
#  define SKIPPED_MAX  4
#  define SKIPPED_SIZE 18 /* two integers of the widest kind */

/* Every broker takes a batch of this size, and any one entry fits it. */
#  define BATCH_MAX 480

/* What remains to be sent of up to SPAN readings */
typedef struct {
    uint32_t start; /* the position of the first */
    uint32_t readings;
    uint32_t gaps;
} todo_t;

/* One wake-up's sending */
typedef struct {
    uint64_t seen; /* bit i: the broker has the reading numbered counter - i */
    uint64_t counter;
    torpor_reply_t *reply;
    unsigned batches;
} drain_t;

static size_t _smaller(size_t one, size_t other)
{
    return one < other ? one : other;
}

static size_t _batch_room(const torpor_sensor_t *sensor)
{
    size_t most = sensor->config->payload_max - (size_t)(TORPOR_ENVELOPE_SIZE + TORPOR_SEAL_SIZE);
    size_t room =
        torpor_sensor_body(sensor, 0, sensor->config->size - torpor_ring_room(sensor)).size;

    return _smaller(room, _smaller(most, BATCH_MAX));
}

#  if WITH_PRIVATE
bool torpor_backlog_fits_private(const torpor_sensor_t *sensor, const reading_t *reading)
{
    torpor_cbor_writer_t spare = torpor_sensor_body(sensor, reading->end, sensor->config->size);
    torpor_batch_t batch;

    /* The widest counters, so that it also fits when it is sent. */
    torpor_private_batch_begin(&batch, spare.buf, _smaller(spare.size, _batch_room(sensor)),
                               sensor->key.public_key.curve, sensor->identity, &reading->form,
                               UINT64_MAX);
    return torpor_private_batch_add(&batch, 1, reading->values) == 0;
}
#  endif

bool torpor_backlog_batch_due(const torpor_sensor_t *sensor)
{
    uint32_t waiting = sensor->backlog.next - sensor->backlog.first;

#  ifdef MODULE_TORPOR_SENSOR_CHECK_IN
    if (!sensor->heard && !sensor->backlog.resumed) {
        return true;
    }
#  endif
    return waiting + 1 >= _smaller(sensor->config->batch_size, sensor->backlog.capacity);
}

void torpor_backlog_mark_urgent(torpor_sensor_t *sensor)
{
    if (sensor->backlog.urgent == NO_POSITION && sensor->backlog.next > sensor->backlog.first) {
        sensor->backlog.urgent = sensor->backlog.next - 1;
    }
}

static int _survey(const torpor_sensor_t *sensor, const drain_t *drain, todo_t *todo, uint32_t span)
{
    for (uint32_t i = 0; i < span; i++) {
        uint32_t position = todo->start + i;
        entry_t entry;
        if (position >= sensor->backlog.ahead[0] && position < sensor->backlog.ahead[1]) {
            continue;
        }
        int result = torpor_ring_read(sensor, position, &entry, false);
        if (result < 0) {
            return result;
        }
        uint64_t back = drain->counter - entry.counter;
        todo->readings |= (uint32_t)(back >= 64 || !(drain->seen >> back & 1)) << i;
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

static bool _goes_private(const torpor_sensor_t *sensor, const entry_t *entry)
{
    return WITH_PRIVATE && (entry->encrypted || torpor_private_by_name(sensor, entry->form.topic));
}

static void _begin(const torpor_sensor_t *sensor, torpor_batch_t *batch, const entry_t *entry,
                   uint64_t counter)
{
    uint8_t *buf = sensor->config->buf + TORPOR_ENVELOPE_SIZE;
    size_t size = _batch_room(sensor);
    torpor_curve_t curve = sensor->key.public_key.curve;

    if (WITH_PRIVATE && _goes_private(sensor, entry)) {
        torpor_private_batch_begin(batch, buf, size, curve, sensor->identity, &entry->form,
                                   counter);
    }
    else {
        torpor_batch_begin(batch, buf, size, curve, &entry->form, counter);
    }
}

/* Fills a batch on the topic of the oldest entry in `todo`, and takes what fits off `todo`. */
static int _fill(torpor_sensor_t *sensor, torpor_batch_t *batch, todo_t *todo, uint64_t counter)
{
    torpor_skipped_t skipped[SKIPPED_MAX];
    size_t skipped_count = 0;
    torpor_bytes_t form = { NULL, 0 };
    bool encrypted = false;
    bool full = false;

    for (uint32_t i = _oldest(todo, SPAN); i < SPAN && !full; i++) {
        uint32_t bit = (uint32_t)1 << i;
        entry_t entry;
        if (!((todo->readings | todo->gaps) & bit)) {
            continue;
        }
        int result = torpor_ring_read(sensor, todo->start + i, &entry, true);
        if (result < 0) {
            return result;
        }
        if (!form.data) {
            _begin(sensor, batch, &entry, counter);
            encrypted = _goes_private(sensor, &entry);
            if (batch->writer.failed) {
                return -ENOBUFS;
            }
            form.len = entry.form.encoded.len;
            form.data = batch->writer.buf + batch->entries_start - form.len;
        }
        if ((todo->gaps & bit) && skipped_count < SKIPPED_MAX &&
            batch->writer.size - batch->writer.len >= batch->reserve + SKIPPED_SIZE) {
            skipped[skipped_count++] = (torpor_skipped_t){ entry.counter - entry.gap, entry.gap };
            batch->reserve += SKIPPED_SIZE;
            todo->gaps &= ~bit;
        }
        if ((todo->readings & bit) && torpor_bytes_equal(entry.form.encoded, form.data, form.len) &&
            _goes_private(sensor, &entry) == encrypted) {
            full = (WITH_PRIVATE && encrypted ? torpor_private_batch_add : torpor_batch_add)(
                       batch, entry.counter, entry.values) < 0;
            todo->readings &= full ? UINT32_MAX : ~bit;
        }
    }
    if (!form.data || batch->count + skipped_count == 0) {
        return -ENOBUFS;
    }
    if (WITH_PRIVATE && encrypted) {
        return torpor_private_sign_batch(sensor, batch, form, skipped, skipped_count);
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

/* Sends from `position` on, and moves that past what the broker has. */
static int _send_from(torpor_sensor_t *sensor, drain_t *drain, uint32_t *position, bool urgent)
{
    const torpor_sensor_config_t *config = sensor->config;
    bool yields = WITH_EVENTS && !urgent && config->hurried;
    int result = 0;

    /* A span that was begun is finished, so that sensors with many topics make progress too. */
    while (result == 0 && *position < sensor->backlog.next &&
           drain->batches < CONFIG_TORPOR_SENSOR_EXCHANGES_MAX) {
        uint32_t span =
            sensor->backlog.next - *position < SPAN ? sensor->backlog.next - *position : SPAN;
        todo_t todo = { .start = *position };
        result = _survey(sensor, drain, &todo, span);
        if (result < 0) {
            break;
        }
        for (; result == 0 && _oldest(&todo, span) < span; drain->batches++) {
            result = yields && config->hurried(config->context) ?
                         -EINTR :
                         _send_batch(sensor, &todo, drain->reply);
        }
        *position += _oldest(&todo, span);
    }
    return result == -EINTR && yields ? 0 : result;
}

/* Sends from the oldest urgent reading on, out of turn. */
static int _send_urgent(torpor_sensor_t *sensor, drain_t *drain)
{
    uint32_t start = sensor->backlog.urgent;
    int result = _send_from(sensor, drain, &sensor->backlog.urgent, true);

    if (start > sensor->backlog.ahead[1] || start < sensor->backlog.ahead[0]) {
        sensor->backlog.ahead[0] = start;
    }
    sensor->backlog.ahead[1] = sensor->backlog.urgent;
    if (sensor->backlog.urgent == sensor->backlog.next) {
        sensor->backlog.urgent = NO_POSITION;
    }
    return result;
}

int torpor_backlog_send(torpor_sensor_t *sensor, uint64_t seen, uint64_t counter,
                        torpor_reply_t *last_reply)
{
    drain_t drain = { seen, counter, last_reply, 0 };
    uint32_t first = sensor->backlog.first;
    int result = URGENT_WAITS(sensor) ? _send_urgent(sensor, &drain) : 0;

    result = result < 0 ? result : _send_from(sensor, &drain, &first, false);
    if (result == 0 && first < sensor->backlog.next) {
        sensor->unconfirmed = 0;
    }
    int saved = torpor_ring_confirm(sensor, first);
    return result < 0 ? result : saved;
}

#endif

/*
 * SPDX-License-Identifier: MIT
 */

/* Gathers the writes of a commit, so that they cost one round trip. */

#include <stdlib.h>
#include <string.h>

#include "site.h"
#include "torpor/crypto.h"

#define WORD        sizeof(uint32_t)
#define HEADER_SIZE (5 * WORD)
#define TYPE_BYTEA  17
#define TYPE_BIGINT 20

static void _release(array_t *array)
{
    if (array->bytes) {
        torpor_wipe(array->bytes, array->room);
    }
    free(array->bytes);
}

/* It does not use realloc(), which would leave secret keys behind. */
static void _make_room(array_t *array, size_t more)
{
    array->len = array->len > 0 ? array->len : HEADER_SIZE;
    if (array->len + more > array->room) {
        size_t room = 2 * (array->len + more);
        uint8_t *bytes = torpor_linux_allocate(room, 1);
        if (array->bytes) {
            memcpy(bytes, array->bytes, array->len);
        }
        _release(array);
        array->bytes = bytes;
        array->room = room;
    }
}

static void _add(array_t *array, torpor_bytes_t value)
{
    _make_room(array, WORD + value.len);
    torpor_be_put(array->bytes + array->len, WORD, (uint32_t)value.len);
    if (value.len > 0) {
        memcpy(array->bytes + array->len + WORD, value.data, value.len);
    }
    array->len += WORD + value.len;
    array->count++;
}

/* Returns the array as a parameter, and starts it afresh. */
static torpor_bytes_t _take(array_t *array, uint32_t type)
{
    /* Dimensions, whether there are nulls, the type, the length and the first index */
    const uint32_t header[] = { 1, 0, type, array->count, 1 };

    _make_room(array, 0);
    for (size_t i = 0; i < TORPOR_COUNT(header); i++) {
        torpor_be_put(array->bytes + i * WORD, WORD, header[i]);
    }
    torpor_bytes_t parameter = { array->bytes, array->len };
    array->len = array->count = 0;
    return parameter;
}

void torpor_pg_batch_item(batch_t *batch, int64_t key, torpor_bytes_t value)
{
    _add(&batch->keys, PG_NUMBER(key));
    _add(&batch->values, value);
}

void torpor_pg_batch_row(batch_t *batch, const int64_t columns[LOG_OBJECT], torpor_bytes_t object)
{
    for (int i = 0; i < LOG_OBJECT; i++) {
        _add(&batch->log[i], PG_NUMBER(columns[i]));
    }
    _add(&batch->log[LOG_OBJECT], object);
}

void torpor_pg_batch_trim(batch_t *batch, int64_t topic, int64_t ordinal, int64_t spared)
{
    _add(&batch->trimmed_topics, PG_NUMBER(topic));
    _add(&batch->trimmed_ordinals, PG_NUMBER(ordinal));
    _add(&batch->spared, PG_NUMBER(spared));
}

int torpor_pg_batch_store(torpor_postgres_t *site, batch_t *batch)
{
    static const char statement[] = "SELECT store($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, "
                                    "$12, $13, $14, $15, $16, $17)";
    uint64_t sent_at = torpor_linux_now_ms();
    torpor_bytes_t values = _take(&batch->values, TYPE_BYTEA);
    array_t *log = batch->log;

    int result =
        PG_QUERY(site->link, statement, PG_NUMBER(site->id), PG_NUMBER(site->epoch),
                 PG_NUMBER(batch->highest), _take(&batch->keys, TYPE_BIGINT), values,
                 _take(&log[LOG_SEQUENCE], TYPE_BIGINT), _take(&log[LOG_TOPIC], TYPE_BIGINT),
                 _take(&log[LOG_ORDINAL], TYPE_BIGINT), _take(&log[LOG_LATEST], TYPE_BIGINT),
                 _take(&log[LOG_PREVIOUS], TYPE_BIGINT), _take(&log[LOG_COUNTER], TYPE_BIGINT),
                 _take(&log[LOG_RECEIVED], TYPE_BIGINT), _take(&log[LOG_FLOOR], TYPE_BIGINT),
                 _take(&log[LOG_OBJECT], TYPE_BYTEA), _take(&batch->trimmed_topics, TYPE_BIGINT),
                 _take(&batch->trimmed_ordinals, TYPE_BIGINT), _take(&batch->spared, TYPE_BIGINT));

    torpor_wipe(batch->values.bytes, values.len);
    batch->highest = 0;
    site->confirmed_at = sent_at;
    return result < 0 ? result : 0;
}

void torpor_pg_batch_free(batch_t *batch)
{
    _release(&batch->keys);
    _release(&batch->values);
    for (size_t i = 0; i < TORPOR_COUNT(batch->log); i++) {
        _release(&batch->log[i]);
    }
    _release(&batch->trimmed_topics);
    _release(&batch->trimmed_ordinals);
    _release(&batch->spared);
}

/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "internal.h"

int torpor_store_open(torpor_store_t *store, torpor_flash_t *flash)
{
    int result = torpor_store_attach(store, flash);

    if (result < 0 || torpor_store_recover(store, may_write(flash))) {
        return result;
    }
    return store->error;
}

static bool _look_up(torpor_store_t *store, uint16_t key, record_t *record)
{
    return torpor_store_find(store, key, record) && head_key(record->head) == key &&
           head_kind(record->head) != TORPOR_RECORD_DELETED;
}

int torpor_store_get(torpor_store_t *store, uint16_t key, void *buf, size_t size)
{
    record_t record;

    torpor_store_enter(store);
    if (!_look_up(store, key, &record)) {
        torpor_store_fail(store, ENOENT);
    }
    else if (head_len(record.head) > size) {
        torpor_store_fail(store, ENOBUFS);
    }
    else if (!torpor_store_read(store, &record, buf)) {
        torpor_store_fail(store, EBADMSG);
    }
    return torpor_store_leave(store, head_len(record.head));
}

int torpor_store_describe(torpor_store_t *store, uint16_t key, torpor_record_kind_t *kind)
{
    record_t record;

    torpor_store_enter(store);
    if (!_look_up(store, key, &record)) {
        torpor_store_fail(store, ENOENT);
    }
    else if (kind) {
        *kind = head_kind(record.head);
    }
    return torpor_store_leave(store, head_len(record.head));
}

int32_t torpor_store_next(torpor_store_t *store, uint32_t from)
{
    record_t record;

    torpor_store_enter(store);
    while (torpor_store_find(store, from, &record)) {
        if (head_kind(record.head) != TORPOR_RECORD_DELETED) {
            return torpor_store_leave(store, head_key(record.head));
        }
        from = head_key(record.head) + UINT32_C(1);
    }
    return torpor_store_leave(store, -ENOENT);
}

static bool _try_append(torpor_store_t *store, const record_t *record)
{
    torpor_store_log_t *log = &store->log;
    uint32_t pad = store->resumed ? 0 : unit_of(store);

    if (store->unsettled || log->end + pad + torpor_store_record_size(store, record->head) >
                                torpor_store_capacity(store, log->blocks)) {
        return false;
    }
    store->unsettled = true;

    /* A cut may have left this unit half programmed, though it reads blank. */
    if (pad && !torpor_store_set(store, log->blocks, log->end)) {
        return false;
    }
    log->end += pad;
    store->resumed = true;

    torpor_store_append(store, log, record);
    store->unsettled = store->error != 0;
    return !store->unsettled;
}

bool torpor_store_begin_change(torpor_store_t *store)
{
    torpor_store_enter(store);
    if (!may_write(store->flash)) {
        torpor_store_fail(store, EAGAIN);
        return false;
    }
    return !store->unsettled || torpor_store_recover(store, true);
}

int torpor_store_put_kind(torpor_store_t *store, uint16_t key, const void *value, size_t len,
                          torpor_record_kind_t kind)
{
    const record_t record = {
        .head = key | (uint32_t)len << HEAD_LEN_SHIFT | (uint32_t)kind << HEAD_KIND_SHIFT,
        .value = value,
    };

    if (len > TORPOR_STORE_VALUE_MAX) {
        return -EMSGSIZE;
    }
    if (kind < TORPOR_RECORD_DATA || kind > TORPOR_RECORD_DELETED) {
        return -EINVAL;
    }
    if (torpor_store_begin_change(store) && !_try_append(store, &record)) {
        torpor_store_compact(store, &record);
    }
    return torpor_store_leave(store, 0);
}

int torpor_store_put(torpor_store_t *store, uint16_t key, const void *value, size_t len)
{
    return torpor_store_put_kind(store, key, value, len, TORPOR_RECORD_DATA);
}

int torpor_store_delete(torpor_store_t *store, uint16_t key)
{
    return torpor_store_put_kind(store, key, NULL, 0, TORPOR_RECORD_DELETED);
}

/*
 * SPDX-License-Identifier: MIT
 */

/* Compaction copies the live records to the other bank, and then makes that the current one. */

#include <errno.h>

#include "internal.h"

/* Safe to repeat. The second seal serves flash that refuses to finish a torn first one. */
bool torpor_store_seal(torpor_store_t *store, uint32_t blocks, uint32_t previous)
{
    bool sealed = torpor_store_set(store, blocks, flag_offset(store, FLAG_SEALED));

    sealed |= torpor_store_set(store, blocks, flag_offset(store, FLAG_SEALED_AGAIN));
    if (previous) {
        sealed |= torpor_store_set(store, previous, flag_offset(store, FLAG_SUPERSEDED));
    }
    return sealed;
}

static uint32_t _copy(torpor_store_t *store, torpor_store_log_t *to, const record_t *record)
{
    if (head_kind(record->head) == TORPOR_RECORD_DELETED) {
        return 0;
    }
    if (to) {
        torpor_store_append(store, to, record);
    }
    return torpor_store_record_size(store, record->head);
}

/* Returns the length of a log of the live records after `change`. With `to`, also writes it. */
static uint32_t _copy_live(torpor_store_t *store, torpor_store_log_t *to, const record_t *change)
{
    uint32_t len = log_start(store);
    record_t record;

    for (uint32_t from = 0; torpor_store_find(store, from, &record);) {
        if (!change || head_key(record.head) != head_key(change->head)) {
            len += _copy(store, to, &record);
        }
        from = head_key(record.head) + UINT32_C(1);
    }
    return change ? len + _copy(store, to, change) : len;
}

static void _write_header(torpor_store_t *store, const torpor_store_log_t *log, uint32_t copied)
{
    const uint32_t header[HEADER_CRC] = {
        [HEADER_MAGIC] = FORMAT_MAGIC,           [HEADER_LAYOUT] = header_layout(store),
        [HEADER_BLOCK_SIZE] = store->block_size, [HEADER_GENERATION] = log->generation,
        [HEADER_RETIRED] = store->retired,       [HEADER_COPIED] = copied,
    };
    writer_t writer;

    start_writer(&writer, log->blocks, 0);
    for (unsigned i = 0; i < HEADER_CRC; i++) {
        torpor_store_write(store, &writer, header[i]);
    }
    torpor_store_write_last(store, &writer, ~writer.crc);
}

static void _attempt(torpor_store_t *store, const record_t *change)
{
    torpor_store_log_t next = {
        .blocks = other_bank(store, store->log.blocks) & ~store->retired,
        .end = log_start(store),
        .generation = store->log.generation + 1,
    };

    uint32_t copied = _copy_live(store, NULL, change);

    if (copied > torpor_store_capacity(store, next.blocks)) {
        torpor_store_fail(store, ENOSPC);
    }
    if (next.generation == 0) {
        torpor_store_fail(store, EBADMSG); /* no flash lasts that long */
    }
    if (store->error) {
        return;
    }
    store->unsettled = true;

    /* Even blocks that read blank: a cut erase can leave them so, and unable to hold data. */
    for (uint32_t left = next.blocks; left; left &= left - 1) {
        torpor_store_erase(store, left & -left);
    }
    torpor_store_sync(store);
    _write_header(store, &next, copied);
    _copy_live(store, &next, change);
    if (!torpor_store_seal(store, next.blocks, store->log.blocks)) {
        torpor_store_blame(store, next.blocks & -next.blocks);
    }

    if (!store->error) {
        /* The first generation stays empty, so a cut while formatting leaves only headers. */
        store->unsettled = next.generation == 1;
        store->resumed = true;
        store->log = next;
    }
}

/* `change` may be NULL. Each failed attempt blames a block, so the attempts come to an end. */
void torpor_store_compact(torpor_store_t *store, const record_t *change)
{
    uint32_t retired = store->retired;

    do {
        store->error = 0;
        _attempt(store, change);
    } while (store->error == -EROFS);

    /* If retiring did not help, the fault may lie elsewhere, as in a write protection. */
    if (store->error && store->retired != retired) {
        store->retired = retired;
        store->error = -EROFS;
    }
}

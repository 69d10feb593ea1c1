/*
 * SPDX-License-Identifier: MIT
 */

/* What a small firmware can do without: purging, formatting, statistics and messages. */

#include <errno.h>

#include "internal.h"

/* Erases blocks, and overwrites what a worn-out one keeps. */
static void _scrub(torpor_store_t *store, uint32_t blocks)
{
    for (; blocks && !store->error; blocks &= blocks - 1) {
        uint32_t block = blocks & -blocks;
        torpor_store_erase(store, block);
        if (store->error != -EROFS) {
            continue;
        }
        store->error = 0;
        for (uint32_t offset = 0; offset < store->block_size; offset += unit_of(store)) {
            uint32_t kept = BLANK;
            uint32_t lost = PROGRAMMED;
            for (unsigned i = 0; i < unit_of(store); i += WORD) {
                uint32_t word = torpor_store_word(store, block, offset + i);
                kept &= word;
                lost |= word;
            }
            if (kept != BLANK && lost != PROGRAMMED && !torpor_store_set(store, block, offset)) {
                torpor_store_fail(store, EROFS);
            }
        }
    }
    torpor_store_sync(store);
}

/* Each compaction erases the bank it moves to. */
static void _renew_both_banks(torpor_store_t *store)
{
    torpor_store_compact(store, NULL);
    if (!store->error) {
        torpor_store_compact(store, NULL);
    }
}

int torpor_store_purge(torpor_store_t *store)
{
    if (torpor_store_begin_change(store)) {
        _renew_both_banks(store);
        _scrub(store, store->retired & ~store->log.blocks);
    }
    return torpor_store_leave(store, 0);
}

int torpor_store_delete_secret(torpor_store_t *store, uint16_t key)
{
    int result = torpor_store_delete(store, key);

    return result < 0 ? result : torpor_store_purge(store);
}

int torpor_store_format(torpor_store_t *store, torpor_flash_t *flash)
{
    if (!may_write(flash)) {
        return -EAGAIN;
    }
    int result = torpor_store_attach(store, flash);
    if (result < 0) {
        return result;
    }
    store->unsettled = true;
    _scrub(store, store->both_banks);
    if (!store->error) {
        store->log.digest = 0;
        _renew_both_banks(store);
    }
    return store->error;
}

int torpor_store_stats(torpor_store_t *store, torpor_store_stats_t *stats)
{
    record_t record;

    torpor_store_enter(store);
    uint32_t first = torpor_store_capacity(store, store->first_bank & ~store->retired);
    uint32_t second =
        torpor_store_capacity(store, other_bank(store, store->first_bank) & ~store->retired);
    uint32_t smaller = first < second ? first : second;

    *stats = (torpor_store_stats_t){
        .capacity = smaller > log_start(store) ? smaller - log_start(store) : 0,
        .unit = store->unit,
        .erases = (store->log.generation + 1) / 2,
    };
    for (uint32_t left = store->retired; left; left &= left - 1) {
        stats->retired_sectors += store->block_size / store->flash->sector_size;
    }
    for (uint32_t from = 0; torpor_store_find(store, from, &record);) {
        if (head_kind(record.head) != TORPOR_RECORD_DELETED) {
            stats->records++;
            stats->used += torpor_store_record_size(store, record.head);
        }
        from = head_key(record.head) + UINT32_C(1);
    }
    return torpor_store_leave(store, 0);
}

const char *torpor_store_strerror(int error)
{
    switch (-error) {
    case 0:
        return "no error";
    case ENOENT:
        return "no such record";
    case ENOBUFS:
        return "the record is longer than expected";
    case EMSGSIZE:
        return "the value is too long";
    case ENOSPC:
        return "the store is full";
    case EILSEQ:
        return "the content is not a store";
    case ENOTSUP:
        return "the store has a newer format";
    case EXDEV:
        return "the store was made with another size or geometry";
    case EBADMSG:
        return "the store is damaged";
    case EINVAL:
        return "the size or geometry is not supported";
    case EAGAIN:
        return "writing is vetoed";
    case EROFS:
        return "the flash is worn out or write-protected";
    case EBUSY:
        return "the store is in use by another process";
    case ENODEV:
        return "there is no flash for the store";
    case EOVERFLOW:
        return "the counter is exhausted";
    default:
        return "input or output failed";
    }
}

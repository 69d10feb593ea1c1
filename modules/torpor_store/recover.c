/*
 * SPDX-License-Identifier: MIT
 */

/* Finds the current log, tells what a power cut left from damage, and repairs the former. */

#include <errno.h>

#include "internal.h"

/* A bank with a sound header; generation 0 if there is none */
typedef struct {
    uint32_t block;
    uint32_t generation;
    uint32_t retired;
    uint32_t copied;
} bank_t;

/* A place in the log */
typedef struct {
    uint32_t end;
    uint32_t digest;
} extent_t;

static bool _read_header(torpor_store_t *store, uint32_t block, uint32_t header[HEADER_WORDS])
{
    uint32_t crc = CRC_START;

    for (unsigned i = 0; i < HEADER_WORDS; i++) {
        header[i] = torpor_store_word(store, block, i * WORD);
        if (header[HEADER_MAGIC] != FORMAT_MAGIC) {
            return false;
        }
        crc = torpor_store_crc(crc, header[i]);
    }
    if (crc != CRC_RESIDUE) {
        return false;
    }
    if (header[HEADER_LAYOUT] != header_layout(store) ||
        header[HEADER_BLOCK_SIZE] != store->block_size) {
        torpor_store_fail(store,
                          (uint8_t)header[HEADER_LAYOUT] != FORMAT_VERSION ? ENOTSUP : EXDEV);
    }
    return true;
}

/* The newest bank up to generation `limit`. Of two equals, the earlier is a failed attempt. */
static void _find_bank(torpor_store_t *store, uint32_t limit, bank_t *newest)
{
    newest->generation = 0;
    for (uint32_t block = 1; block & store->both_banks; block <<= 1) {
        uint32_t header[HEADER_WORDS];
        if (_read_header(store, block, header) && header[HEADER_GENERATION] >= newest->generation &&
            header[HEADER_GENERATION] <= limit) {
            *newest = (bank_t){ block, header[HEADER_GENERATION], header[HEADER_RETIRED],
                                header[HEADER_COPIED] };
        }
    }
}

/* Whether writing the flag was at least begun, which proves that all writes before it ended */
static bool _begun(torpor_store_t *store, const bank_t *bank, flag_t flag)
{
    return !torpor_store_blank(store, bank->block, flag_offset(store, flag), unit_of(store));
}

/* Without a bank, the flash must be blank but for parts of headers, left by cuts in formatting. */
static void _expect_blank(torpor_store_t *store)
{
    int cause = EILSEQ;
    bool blank = true;

    for (uint32_t block = 1; block & store->both_banks; block <<= 1) {
        uint32_t word = torpor_store_word(store, block, 0);
        uint32_t ours = FORMAT_MAGIC;
        if (word == ours) {
            cause = EBADMSG;
        }
        /* A cut erase may have taken all of the magic, and left the rest of our header. */
        if (word == BLANK) {
            word = torpor_store_word(store, block, WORD);
            ours = header_layout(store);
        }
        uint32_t from = ours & ~word ? 0 : log_start(store);
        blank &= torpor_store_blank(store, block, from, store->block_size - from);
    }
    if (!blank) {
        torpor_store_fail(store, cause);
    }
}

/* Decides whether the compaction to `newest` counts. If `writable`, no later boot decides otherwise. */
static bool _took_over(torpor_store_t *store, const bank_t *newest, const bank_t *previous,
                       bool writable)
{
    uint32_t superseded = flag_offset(store, FLAG_SUPERSEDED);

    if (torpor_store_word(store, previous->block, superseded) == PROGRAMMED) {
        store->unsettled = false;
        return true;
    }
    bool sealed = _begun(store, newest, FLAG_SEALED) || _begun(store, newest, FLAG_SEALED_AGAIN);
    bool counts = _begun(store, previous, FLAG_SUPERSEDED) ||
                  (sealed && !_begun(store, newest, FLAG_ABANDONED));
    if (writable && counts) {
        torpor_store_seal(store, newest->block, previous->block);
    }
    else if (writable) {
        torpor_store_set(store, newest->block, flag_offset(store, FLAG_ABANDONED));
    }
    return counts;
}

/* Points the store at the current bank, and returns the least length of its log. */
static uint32_t _choose_bank(torpor_store_t *store, bool writable)
{
    bank_t newest;
    bank_t previous;
    const bank_t *chosen = &newest;

    store->log = (torpor_store_log_t){ 0 };
    store->unsettled = true;
    _find_bank(store, UINT32_MAX, &newest);
    if (!newest.generation) {
        _expect_blank(store);
        return 0;
    }
    _find_bank(store, newest.generation - 1, &previous);
    if (previous.generation && previous.generation == newest.generation - 1) {
        chosen = _took_over(store, &newest, &previous, writable) ? &newest : &previous;
    }
    else if (_begun(store, &newest, FLAG_SUPERSEDED)) {
        torpor_store_fail(store, EBADMSG);
    }
    store->retired = chosen->retired;
    store->log.generation = chosen->generation;
    store->log.blocks = store->both_banks & ~(other_bank(store, chosen->block) | chosen->retired);
    return chosen->copied;
}

static bool _plausible(uint32_t head)
{
    return head_len(head) <= TORPOR_STORE_VALUE_MAX && head_kind(head) >= TORPOR_RECORD_DATA &&
           head_kind(head) <= TORPOR_RECORD_DELETED;
}

/*
 * Behind the last sound record, a cut can leave one torn record, which stops short of `mark`.
 * Anything written at `mark`, or a commit mark that is not inside it, shows a record was damaged.
 */
static void _check_tail(torpor_store_t *store, uint32_t mark)
{
    const torpor_store_log_t *log = &store->log;
    uint32_t capacity = torpor_store_capacity(store, log->blocks);
    bool committed = false;

    for (uint32_t offset = log->end; offset < capacity; offset += WORD) {
        uint32_t word = torpor_store_word(store, log->blocks, offset);
        if (word != BLANK) {
            store->unsettled = true;
            committed = offset == mark || word == commit_mark(log, offset);
            if (committed && offset >= mark) {
                break;
            }
        }
    }
    if (committed) {
        torpor_store_fail(store, EBADMSG);
    }
}

/* Finds the log's end. `sure` leaves out a last record that has a sound CRC but no commit mark. */
static void _scan(torpor_store_t *store, extent_t *sure)
{
    torpor_store_log_t *log = &store->log;

    log->end = log_start(store);
    *sure = (extent_t){ log->end, log->digest };
    for (;;) {
        record_t record = { .offset = log->end };
        record.head = torpor_store_word(store, log->blocks, record.offset);
        if (record.head == PROGRAMMED) {
            record.offset += unit_of(store);
            record.head = torpor_store_word(store, log->blocks, record.offset);
            /* No cut programs every bit of a head: this is a record that was zeroed. */
            if (record.head == PROGRAMMED) {
                torpor_store_fail(store, EBADMSG);
            }
        }
        bool plausible = _plausible(record.head);
        uint32_t mark = record.offset + unit_of(store);
        if (plausible) {
            mark = record.offset + torpor_store_record_size(store, record.head) - unit_of(store);
        }
        if (!plausible || !torpor_store_read(store, &record, NULL)) {
            _check_tail(store, mark);
            store->unsettled |= sure->end != log->end;
            return;
        }
        *sure = (extent_t){ log->end, log->digest };
        log->end = mark + unit_of(store);
        log->digest = digest_add(log->digest, record.head);
        if (torpor_store_word(store, log->blocks, mark) == commit_mark(log, mark)) {
            *sure = (extent_t){ log->end, log->digest };
        }
    }
}

bool torpor_store_recover(torpor_store_t *store, bool writable)
{
    const torpor_store_log_t before = store->log;
    extent_t sure;

    store->resumed = false;
    uint32_t copied = _choose_bank(store, writable);
    _scan(store, &sure);
    if (store->log.end < copied) {
        torpor_store_fail(store, EBADMSG);
    }
    if (store->error) {
        store->log = before;
        store->unsettled = true;
        return false;
    }
    while (writable && store->unsettled && !store->error) {
        torpor_store_compact(store, NULL);
        if (store->error == -EBADMSG && sure.end != store->log.end) {
            /* The last record was torn after all, and its bits read differently each time. */
            store->log.end = sure.end;
            store->log.digest = sure.digest;
            store->error = 0;
        }
    }
    return true;
}

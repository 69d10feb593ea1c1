/*
 * SPDX-License-Identifier: MIT
 */

/* A record is its head, the value, a CRC, and in a unit of its own the commit mark. */

#include <errno.h>
#include <string.h>

#include "internal.h"

uint32_t torpor_store_record_size(const torpor_store_t *store, uint32_t head)
{
    return unit_align(store, WORD + head_len(head) + WORD) + unit_of(store);
}

static uint32_t _log_word(torpor_store_t *store, uint32_t offset)
{
    return torpor_store_word(store, store->log.blocks, offset);
}

static size_t _up_to_word(size_t len)
{
    return len < WORD ? len : WORD;
}

/* Whether the CRC holds. `value` may be NULL. */
bool torpor_store_read(torpor_store_t *store, const record_t *record, uint8_t *value)
{
    size_t len = head_len(record->head);
    uint32_t crc = torpor_store_crc(CRC_START, record->head);

    for (size_t done = 0;; done += WORD) {
        uint32_t word = _log_word(store, record->offset + WORD + done);
        if (done >= len) {
            return word == ~crc;
        }
        crc = torpor_store_crc(crc, word);
        if (value) {
            memcpy(value + done, &word, _up_to_word(len - done));
        }
    }
}

/* A log that is not sealed yet counts for nothing after a cut, so its writes need no order. */
static void _keep_order(torpor_store_t *store, const torpor_store_log_t *log)
{
    if (log == &store->log) {
        torpor_store_sync(store);
    }
}

/* Moves the log's end only if the record was written. */
void torpor_store_append(torpor_store_t *store, torpor_store_log_t *log, const record_t *record)
{
    size_t len = head_len(record->head);
    writer_t writer;

    start_writer(&writer, log->blocks, log->end);
    torpor_store_write(store, &writer, record->head);
    for (size_t done = 0;; done += WORD) {
        if (writer.offset == log->end + unit_of(store)) {
            _keep_order(store, log);
        }
        uint32_t word = BLANK;
        if (record->offset) {
            word = _log_word(store, record->offset + WORD + done);
            if (done >= len && word != ~writer.crc) {
                torpor_store_fail(store, EBADMSG);
            }
        }
        else if (done < len) {
            memcpy(&word, record->value + done, _up_to_word(len - done));
        }
        if (done >= len) {
            break;
        }
        torpor_store_write(store, &writer, word);
    }
    torpor_store_write_last(store, &writer, ~writer.crc);
    _keep_order(store, log);
    torpor_store_write_last(store, &writer, commit_mark(log, writer.offset));
    _keep_order(store, log);

    if (!store->error) {
        log->end = writer.offset;
        log->digest = digest_add(log->digest, record->head);
    }
}

/* The newest record, perhaps a deletion, of the lowest key that is at least `from` */
bool torpor_store_find(torpor_store_t *store, uint32_t from, record_t *found)
{
    uint32_t digest = 0;

    found->head = BLANK;
    found->offset = 0;
    for (uint32_t offset = log_start(store); offset < store->log.end;) {
        uint32_t head = _log_word(store, offset);
        if (head == PROGRAMMED) {
            offset += unit_of(store);
            continue;
        }
        if (head_key(head) >= from && head_key(head) <= head_key(found->head)) {
            found->head = head;
            found->offset = offset;
        }
        digest = digest_add(digest, head);
        offset += torpor_store_record_size(store, head);
    }
    if (digest != store->log.digest) {
        torpor_store_fail(store, EBADMSG);
    }
    return found->offset && !store->error;
}

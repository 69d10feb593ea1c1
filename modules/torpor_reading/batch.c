/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "torpor/reading/batch.h"
#include "values.h"

/* Room for what signing adds: the heads of two arrays and of the payload, and the signature. */
#define CLOSING_SIZE (2 + 1 + 3 + 2 + TORPOR_SIGNATURE_SIZE)

void torpor_batch_begin(torpor_batch_t *batch, void *buf, size_t size, torpor_curve_t curve,
                        const torpor_template_t *form, uint64_t counter)
{
    torpor_cose_header_t header = {
        .type = TORPOR_TYPE_BATCH,
        .counter = counter,
        .topic = form->topic,
    };
    *batch = (torpor_batch_t){
        .writer = torpor_cbor_writer(buf, size < TORPOR_OBJECT_MAX ? size : TORPOR_OBJECT_MAX),
        .counter = counter,
        .reserve = CLOSING_SIZE,
        .field_count = form->field_count,
    };
    batch->payload_start = torpor_cose_begin(&batch->writer, curve, &header);
    torpor_cbor_put_head(&batch->writer, TORPOR_CBOR_ARRAY, 3);
    torpor_cbor_put_raw(&batch->writer, form->encoded.data, form->encoded.len);
    batch->entries_start = batch->writer.len;
    if (!batch->writer.failed) {
        const uint8_t *copy = batch->writer.buf + batch->entries_start - form->encoded.len;
        batch->fields =
            (torpor_bytes_t){ copy + (form->fields.data - form->encoded.data), form->fields.len };
    }
}

int torpor_batch_add(torpor_batch_t *batch, uint64_t counter, torpor_bytes_t values)
{
    uint64_t time;
    size_t items = 1;

    if (batch->writer.failed) {
        return -ENOBUFS;
    }
    if (!torpor_values_check(values, batch->fields, &time) || counter <= batch->last ||
        counter >= batch->counter) {
        return -EINVAL;
    }
    for (torpor_cbor_reader_t rest = torpor_cbor_reader(values.data, values.len); rest.left > 0;
         items++) {
        torpor_cbor_skip(&rest);
    }
    torpor_cbor_writer_t trial = batch->writer;
    torpor_cbor_put_head(&trial, TORPOR_CBOR_ARRAY, items);
    torpor_cbor_put_head(&trial, TORPOR_CBOR_UINT, batch->counter - counter);
    torpor_cbor_put_raw(&trial, values.data, values.len);
    if (trial.failed || trial.size - trial.len < batch->reserve ||
        batch->count == TORPOR_BATCH_ENTRIES_MAX) {
        return -ENOBUFS;
    }
    batch->writer = trial;
    batch->last = counter;
    batch->count++;
    return 0;
}

/* The readings were counted as they came, so their array's head goes in last. */
static void _insert_count(torpor_batch_t *batch)
{
    torpor_cbor_writer_t *writer = &batch->writer;
    uint8_t *entries = writer->buf + batch->entries_start;
    size_t len = writer->len - batch->entries_start;
    uint8_t bytes[2];
    torpor_cbor_writer_t head = torpor_cbor_writer(bytes, sizeof(bytes));

    torpor_cbor_put_head(&head, TORPOR_CBOR_ARRAY, batch->count);
    torpor_cbor_put_raw(writer, bytes, head.len);
    if (!writer->failed) {
        memmove(entries + head.len, entries, len);
        memcpy(entries, bytes, head.len);
    }
}

int torpor_batch_sign(torpor_batch_t *batch, const torpor_skipped_t *skipped, size_t count,
                      const torpor_key_t *key)
{
    _insert_count(batch);
    torpor_cbor_put_head(&batch->writer, TORPOR_CBOR_ARRAY, 2 * count);
    for (size_t i = 0; i < count; i++) {
        torpor_cbor_put_head(&batch->writer, TORPOR_CBOR_UINT, batch->counter - skipped[i].first);
        torpor_cbor_put_head(&batch->writer, TORPOR_CBOR_UINT, skipped[i].count);
    }
    return torpor_cose_sign(&batch->writer, batch->payload_start, key);
}

/*
 * SPDX-License-Identifier: MIT
 */

/* Writes private readings and batches. */

#include <errno.h>

#include "private.h"

/* Room for what signing a batch adds: the heads of two arrays and two strings, and the signature */
#define CLOSING_SIZE (2 + 1 + ENCRYPT0_START_SIZE + 3 + 3 + 2 + TORPOR_SIGNATURE_SIZE)

static void _reverse(uint8_t *first, uint8_t *end)
{
    for (; end - first > 1; first++) {
        uint8_t swapped = *--end;
        *end = *first;
        *first = swapped;
    }
}

/* Moves all that `writer` has taken since its length was `from` back to the position `to`. */
static void _move_back(torpor_cbor_writer_t *writer, size_t from, size_t to)
{
    _reverse(writer->buf + to, writer->buf + from);
    _reverse(writer->buf + from, writer->buf + writer->len);
    _reverse(writer->buf + to, writer->buf + writer->len);
}

void torpor_template_add_key_id(torpor_cbor_writer_t *writer, size_t start,
                                const uint8_t key_id[TORPOR_KEY_ID_SIZE])
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(writer->buf + start, writer->len - start);
    uint64_t items = torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);

    /* The array's head may grow by a byte. */
    writer->len = start;
    torpor_cbor_put_raw(writer, reader.next, reader.left);
    size_t end = writer->len;
    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, items + 1);
    _move_back(writer, end, start);
    torpor_cbor_put_bytes(writer, key_id, TORPOR_KEY_ID_SIZE);
}

void torpor_encrypt0_start(torpor_cbor_writer_t *writer, const uint8_t *key_id, uint64_t counter)
{
    /* [h'', {1: -65534, 4: */
    static const uint8_t start[] = { 0x83, 0x40, 0xa3, 0x01, 0x39, 0xff, 0xfd, 0x04 };
    static const uint8_t label_iv = 5;
    uint8_t iv[TORPOR_AES_BLOCK_SIZE] = { 0 };

    torpor_private_put_64(iv, counter);
    torpor_cbor_put_raw(writer, start, sizeof(start));
    torpor_cbor_put_bytes(writer, key_id, TORPOR_KEY_ID_SIZE);
    torpor_cbor_put_int(writer, label_iv);
    torpor_cbor_put_bytes(writer, iv, sizeof(iv));
}

/* Starts an object up to its template, which has neither an interval nor a key identifier. */
static size_t _begin(torpor_cbor_writer_t *writer, torpor_curve_t curve, const uint8_t *identity,
                     const torpor_template_t *form, const torpor_cose_header_t *header)
{
    size_t payload_start = torpor_cose_begin(writer, curve, header);

    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY,
                         header->type == TORPOR_TYPE_PRIVATE_BATCH ? BATCH_ITEMS : READING_ITEMS);
    torpor_cbor_put_bytes(writer, identity, TORPOR_IDENTITY_SIZE);
    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, 1U + 2 * form->field_count);
    torpor_cbor_put_text(writer, form->topic.data, form->topic.len);
    torpor_cbor_put_raw(writer, form->fields.data, form->fields.len);
    return payload_start;
}

int torpor_private_encrypt(torpor_cbor_writer_t *writer, const torpor_template_t *form,
                           torpor_bytes_t values, const torpor_topic_key_t *key, uint64_t counter)
{
    size_t start = writer->len;
    uint64_t unused;

    if (!torpor_values_check(values, form->fields, &unused)) {
        return -EBADMSG;
    }
    torpor_bytes_t time = torpor_private_widen(writer, form->fields, values);
    torpor_private_hide(writer, start, key->secret, counter);
    torpor_cbor_put_raw(writer, time.data, time.len);
    return writer->failed ? -ENOBUFS : 0;
}

int torpor_private_begin(torpor_cbor_writer_t *writer, torpor_curve_t curve,
                         const uint8_t identity[TORPOR_IDENTITY_SIZE],
                         const torpor_template_t *form, const uint8_t key_id[TORPOR_KEY_ID_SIZE],
                         torpor_bytes_t encrypted, torpor_cose_header_t *header)
{
    size_t len = torpor_private_span(form->fields, 1, encrypted.len);

    if (len == SIZE_MAX) {
        return -EBADMSG;
    }
    torpor_cbor_reader_t time = torpor_cbor_reader(encrypted.data + len, encrypted.len - len);
    header->type = TORPOR_TYPE_PRIVATE_READING;
    header->topic = form->topic;
    header->time = time.left > 0 ? torpor_cbor_get_head(&time, TORPOR_CBOR_UINT) : 0;
    if (!torpor_cbor_done(&time) || (header->time == 0 && len < encrypted.len)) {
        return -EBADMSG;
    }
    size_t payload_start = _begin(writer, curve, identity, form, header);
    torpor_encrypt0_start(writer, key_id, header->counter);
    torpor_cbor_put_bytes(writer, encrypted.data, len);
    return (int)payload_start;
}

/* Until a batch is signed, its entries are followed by all their values, in the clear. */

void torpor_private_batch_begin(torpor_batch_t *batch, void *buf, size_t size, torpor_curve_t curve,
                                const uint8_t identity[TORPOR_IDENTITY_SIZE],
                                const torpor_template_t *form, uint64_t counter)
{
    torpor_cose_header_t header = {
        .type = TORPOR_TYPE_PRIVATE_BATCH,
        .counter = counter,
        .topic = form->topic,
    };
    *batch = (torpor_batch_t){
        .writer = torpor_cbor_writer(buf, size < TORPOR_OBJECT_MAX ? size : TORPOR_OBJECT_MAX),
        .counter = counter,
        .reserve = CLOSING_SIZE,
        .field_count = form->field_count,
    };
    batch->payload_start = _begin(&batch->writer, curve, identity, form, &header);
    batch->entries_start = batch->writer.len;
    if (!batch->writer.failed) {
        batch->fields = (torpor_bytes_t){ batch->writer.buf + batch->writer.len - form->fields.len,
                                          form->fields.len };
    }
}

static size_t _values_start(const torpor_batch_t *batch)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(batch->writer.buf + batch->entries_start,
                                                     batch->writer.len - batch->entries_start);

    for (unsigned i = 0; i < batch->count; i++) {
        torpor_cbor_skip(&reader);
    }
    return batch->writer.len - reader.left;
}

int torpor_private_batch_add(torpor_batch_t *batch, uint64_t counter, torpor_bytes_t values)
{
    torpor_cbor_writer_t trial = batch->writer;
    uint64_t time;

    if (trial.failed) {
        return -ENOBUFS;
    }
    if (!torpor_values_check(values, batch->fields, &time) || counter <= batch->last ||
        counter >= batch->counter) {
        return -EINVAL;
    }
    torpor_bytes_t time_item = torpor_private_widen(&trial, batch->fields, values);
    size_t entry_start = trial.len;
    torpor_cbor_put_head(&trial, TORPOR_CBOR_ARRAY, time > 0 ? 2 : 1);
    torpor_cbor_put_head(&trial, TORPOR_CBOR_UINT, batch->counter - counter);
    torpor_cbor_put_raw(&trial, time_item.data, time_item.len);
    if (trial.failed || trial.size - trial.len < batch->reserve ||
        batch->count == TORPOR_BATCH_ENTRIES_MAX) {
        return -ENOBUFS;
    }
    _move_back(&trial, entry_start, _values_start(batch));
    batch->writer = trial;
    batch->last = counter;
    batch->count++;
    return 0;
}

int torpor_private_batch_sign(torpor_batch_t *batch, const torpor_skipped_t *skipped, size_t count,
                              const torpor_topic_key_t *topic_key, const torpor_key_t *key)
{
    torpor_cbor_writer_t *writer = &batch->writer;
    size_t values_start = _values_start(batch);
    size_t end = writer->len;

    torpor_private_hide(writer, values_start, topic_key->secret, batch->counter);
    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, 2 * count);
    for (size_t i = 0; i < count; i++) {
        torpor_cbor_put_head(writer, TORPOR_CBOR_UINT, batch->counter - skipped[i].first);
        torpor_cbor_put_head(writer, TORPOR_CBOR_UINT, skipped[i].count);
    }
    torpor_encrypt0_start(writer, topic_key->id, batch->counter);
    torpor_cbor_put_head(writer, TORPOR_CBOR_BYTES, end - values_start);
    _move_back(writer, end, values_start);

    end = writer->len;
    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, batch->count);
    _move_back(writer, end, batch->entries_start);
    return torpor_cose_sign(writer, batch->payload_start, key);
}

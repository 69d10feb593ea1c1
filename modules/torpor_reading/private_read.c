/*
 * SPDX-License-Identifier: MIT
 */

/* Checks private readings and batches and, with their key, reads the values out of them. */

#include <errno.h>
#include <string.h>

#include "private.h"
#include "torpor/crypto.h"

/* Where the key identifier lies in a COSE_Encrypt0 */
#define KEY_ID_AT 9

const uint8_t *torpor_template_key_id(const torpor_template_t *form)
{
    const uint8_t *end = form->encoded.data + form->encoded.len;

    /* An interval, which may also follow the fields, is shorter. */
    return end - (form->fields.data + form->fields.len) > TORPOR_KEY_ID_SIZE ?
               end - TORPOR_KEY_ID_SIZE :
               NULL;
}

/* Reads an entry of the batch `counter`. It must come after the one in `record`. */
static void _get_entry(torpor_cbor_reader_t *reader, uint64_t counter, torpor_record_t *record)
{
    uint64_t items = torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY);
    uint64_t back = torpor_cbor_get_uint(reader, counter - record->counter - 1);

    record->counter = counter - back;
    record->time = items == 2 ? torpor_cbor_get_uint(reader, UINT64_MAX) : 0;
    reader->failed |= back == 0 || items != (record->time > 0 ? 2 : 1);
}

static void _get_entries(torpor_cbor_reader_t *reader, torpor_private_t *reading)
{
    torpor_record_t record = { 0 };

    reading->count = (size_t)torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY);
    reading->entries.data = reader->next;
    for (size_t i = 0; i < reading->count && !reader->failed; i++) {
        _get_entry(reader, reading->header->counter, &record);
    }
    reading->entries.len = (size_t)(reader->next - reading->entries.data);
    reading->newest = record.counter;
    torpor_skipped_check(reader, reading->header);
}

/* Only one encoding is allowed, so it is compared with what a sensor would write. */
static void _get_encrypted(torpor_cbor_reader_t *reader, torpor_private_t *reading)
{
    uint8_t expected[ENCRYPT0_START_SIZE];
    torpor_cbor_writer_t writer = torpor_cbor_writer(expected, sizeof(expected));

    if (reader->failed || reader->left < sizeof(expected)) {
        reader->failed = true;
        return;
    }
    reading->key_id = reader->next + KEY_ID_AT;
    torpor_encrypt0_start(&writer, reading->key_id, reading->header->counter);
    reader->failed = memcmp(reader->next, expected, sizeof(expected)) != 0;
    reader->next += sizeof(expected);
    reader->left -= sizeof(expected);
    reading->ciphertext = torpor_cbor_get_bytes(reader);
}

int torpor_private_parse(torpor_private_t *reading, const torpor_cose_t *cose)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(cose->payload.data, cose->payload.len);
    const torpor_cose_header_t *header = &cose->header;
    const torpor_template_t *form = &reading->form;
    bool batch = header->type == TORPOR_TYPE_PRIVATE_BATCH;

    *reading = (torpor_private_t){ .header = header, .count = 1, .newest = header->counter };
    if (!torpor_type_is_private(header->type) || header->counter == 0 ||
        torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY) != (batch ? BATCH_ITEMS : READING_ITEMS)) {
        return -EBADMSG;
    }
    torpor_bytes_t identity = torpor_cbor_get_bytes(&reader);
    reading->identity = identity.data;
    torpor_template_get(&reader, &reading->form);
    if (batch) {
        _get_entries(&reader, reading);
    }
    _get_encrypted(&reader, reading);

    size_t len = reading->ciphertext.len;
    bool good = torpor_cbor_done(&reader) && identity.len == TORPOR_IDENTITY_SIZE &&
                torpor_template_is_bare(form) &&
                torpor_bytes_equal(form->topic, header->topic.data, header->topic.len) &&
                torpor_private_span(form->fields, reading->count, len) == len;
    return good ? 0 : -EBADMSG;
}

static bool _walk_values(stream_t *stream, torpor_bytes_t *rest, torpor_bytes_t names,
                         torpor_record_t *record, torpor_record_visit_t visit, void *context)
{
    torpor_cbor_reader_t fields = torpor_cbor_reader(names.data, names.len);
    uint8_t plain[CONTENT_WIDTH_MAX];
    bool any = false;

    while (fields.left > 0) {
        if (!torpor_private_take(stream, rest, torpor_field_get(&fields, record), plain,
                                 &record->value)) {
            return false;
        }
        any |= !record->value.missing;
        if (visit && !record->value.missing) {
            visit(context, record);
        }
    }
    return any;
}

static bool _walk(const torpor_private_t *reading, const uint8_t *secret,
                  torpor_record_visit_t visit, void *context)
{
    const torpor_cose_header_t *header = reading->header;
    torpor_cbor_reader_t entries = torpor_cbor_reader(reading->entries.data, reading->entries.len);
    torpor_bytes_t rest = reading->ciphertext;
    torpor_record_t record = { 0 };
    stream_t stream;
    bool good = true;

    torpor_stream_start(&stream, secret, header->counter);
    for (size_t i = 0; i < reading->count && good; i++) {
        if (header->type == TORPOR_TYPE_PRIVATE_BATCH) {
            _get_entry(&entries, header->counter, &record);
        }
        else {
            record = (torpor_record_t){ .counter = header->counter, .time = header->time };
        }
        good = _walk_values(&stream, &rest, reading->form.fields, &record, visit, context);
    }
    torpor_wipe(&stream, sizeof(stream));
    return good && rest.len == 0;
}

int torpor_private_visit(const torpor_private_t *reading,
                         const uint8_t secret[TORPOR_TOPIC_KEY_SIZE], torpor_record_visit_t visit,
                         void *context)
{
    if (!torpor_topic_key_opens(secret, reading)) {
        return -EACCES;
    }
    if (!_walk(reading, secret, NULL, NULL)) {
        return -EBADMSG;
    }
    if (visit) {
        _walk(reading, secret, visit, context);
    }
    return 0;
}

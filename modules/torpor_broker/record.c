/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "state.h"
#include "torpor/crypto.h"

#define RECORD_FORMAT 1

enum {
    FLAG_FORKED = 1,
    FLAG_PLAIN = 2,
    FLAG_IN_KIT = 4,
    FLAGS_ALL = 7,
};

void torpor_broker_report(const torpor_broker_t *broker, const uint8_t *identity, const char *what,
                          bool error)
{
    if (broker->config->report) {
        broker->config->report(broker->config->context, identity, what, error);
    }
}

int torpor_slot_get(torpor_broker_t *broker, uint32_t slot, unsigned item)
{
    const torpor_broker_storage_t *storage = &broker->config->storage;
    return storage->get(storage->context, slot, (uint8_t)item, broker->scratch,
                        sizeof(broker->scratch));
}

int torpor_slot_latest(torpor_broker_t *broker, uint32_t slot, uint8_t place,
                       torpor_publication_t *publication, uint8_t *buf)
{
    const torpor_broker_storage_t *storage = &broker->config->storage;

    *publication = (torpor_publication_t){ .slot = slot, .place = place };
    return storage->latest(storage->context, publication, buf, CONFIG_TORPOR_BROKER_BLOCK_SIZE);
}

int torpor_record_load(torpor_broker_t *broker, uint32_t slot, record_t *record)
{
    const torpor_broker_storage_t *storage = &broker->config->storage;
    int len =
        storage->get(storage->context, slot, ITEM_RECORD, broker->record, sizeof(broker->record));

    if (len < 0) {
        return len;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(broker->record, (size_t)len);
    torpor_lineage_t *lineage = &record->lineage;
    bool known = torpor_cbor_get_int(&reader) == RECORD_FORMAT;
    uint64_t flags = torpor_cbor_get_uint(&reader, FLAGS_ALL);

    *record = (record_t){
        .slot = slot,
        .forked = flags & FLAG_FORKED,
        .plain = flags & FLAG_PLAIN,
        .in_kit = flags & FLAG_IN_KIT,
    };
    torpor_cbor_get_fixed(&reader, lineage->identity, TORPOR_IDENTITY_SIZE);
    lineage->number = (uint8_t)torpor_cbor_get_uint(&reader, TORPOR_SUCCESSIONS_MAX);
    lineage->since = torpor_cbor_get_uint(&reader, UINT64_MAX);
    lineage->key.curve = (torpor_curve_t)torpor_cbor_get_uint(&reader, TORPOR_CURVE_P256);
    torpor_cbor_get_fixed(&reader, lineage->key.bytes,
                          torpor_curve_public_size(lineage->key.curve));
    record->floor = torpor_cbor_get_uint(&reader, UINT64_MAX);
    record->registered = torpor_cbor_get_uint(&reader, UINT64_MAX);
    record->window = torpor_cbor_get_uint(&reader, UINT64_MAX);
    record->interval = (uint32_t)torpor_cbor_get_uint(&reader, UINT32_MAX);
    torpor_cbor_get_fixed(&reader, &record->keys, sizeof(record->keys));
    torpor_cbor_get_fixed(&reader, record->broker, TORPOR_IDENTITY_SIZE);
    torpor_cbor_get_fixed(&reader, record->kit, record->in_kit ? TORPOR_IDENTITY_SIZE : 0);
    record->controller = torpor_cbor_get_bytes(&reader);
    record->places = torpor_cbor_get_bytes(&reader);
    record->templates = torpor_cbor_get_bytes(&reader);
    for (size_t i = 0; i < record->places.len; i++) {
        known &= record->places.data[i] < TORPOR_TOPICS_MAX;
    }
    return known && torpor_cbor_done(&reader) ? 0 : -EBADMSG;
}

static void _put_uint(torpor_cbor_writer_t *writer, uint64_t value)
{
    torpor_cbor_put_head(writer, TORPOR_CBOR_UINT, value);
}

void torpor_record_put(torpor_cbor_writer_t *writer, const record_t *record)
{
    const torpor_lineage_t *lineage = &record->lineage;

    _put_uint(writer, RECORD_FORMAT);
    _put_uint(writer, (record->forked ? FLAG_FORKED : 0) | (record->plain ? FLAG_PLAIN : 0) |
                          (record->in_kit ? FLAG_IN_KIT : 0));
    torpor_cbor_put_bytes(writer, lineage->identity, TORPOR_IDENTITY_SIZE);
    _put_uint(writer, lineage->number);
    _put_uint(writer, lineage->since);
    _put_uint(writer, lineage->key.curve);
    torpor_cbor_put_bytes(writer, lineage->key.bytes, torpor_curve_public_size(lineage->key.curve));
    _put_uint(writer, record->floor);
    _put_uint(writer, record->registered);
    _put_uint(writer, record->window);
    _put_uint(writer, record->interval);
    torpor_cbor_put_bytes(writer, &record->keys, sizeof(record->keys));
    torpor_cbor_put_bytes(writer, record->broker, TORPOR_IDENTITY_SIZE);
    torpor_cbor_put_bytes(writer, record->kit, record->in_kit ? TORPOR_IDENTITY_SIZE : 0);
    torpor_cbor_put_bytes(writer, record->controller.data, record->controller.len);
    torpor_cbor_put_bytes(writer, record->places.data, record->places.len);
    torpor_cbor_put_bytes(writer, record->templates.data, record->templates.len);
}

void torpor_record_wipe(torpor_broker_t *broker, record_t *record)
{
    torpor_wipe(&record->keys, sizeof(record->keys));
    torpor_wipe(broker->record, sizeof(broker->record));
}

int torpor_record_topic(const record_t *record, size_t index, torpor_template_t *form)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(record->templates.data, record->templates.len);

    if (index >= record->places.len) {
        return -1;
    }
    for (size_t i = 0; i < index; i++) {
        torpor_cbor_skip(&reader);
    }
    torpor_template_get(&reader, form);
    return reader.failed ? -1 : record->places.data[index];
}

int torpor_record_find_topic(const record_t *record, torpor_bytes_t name, torpor_template_t *form)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(record->templates.data, record->templates.len);

    for (size_t i = 0; i < record->places.len; i++) {
        torpor_template_get(&reader, form);
        if (!reader.failed && torpor_bytes_equal(form->topic, name.data, name.len)) {
            return record->places.data[i];
        }
    }
    return -1;
}

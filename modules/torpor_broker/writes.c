/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "state.h"
#include "torpor/crypto.h"

/* Reloading after a failure is costly, so a full disk is not tried at every message. */
#define FAILURE_PAUSE_MS 2000

/* The storage has undone what was not durable, so the table must forget it too. */
static int _recover(torpor_broker_t *broker, int error)
{
    torpor_broker_report(broker, NULL, "the storage is full or failing: refusing writes", true);
    broker->uncommitted = false;
    broker->failed_until = broker->now.ms + FAILURE_PAUSE_MS;
    for (uint32_t slot = 0; slot < broker->slots_end; slot++) {
        broker->config->slots[slot].seen = 0;
    }
    torpor_slots_load(broker, broker->slots_end);
    broker->version++;
    return error;
}

int torpor_broker_commit(torpor_broker_t *broker)
{
    const torpor_broker_storage_t *storage = &broker->config->storage;
    int result = broker->uncommitted ? storage->commit(storage->context) : 0;

    broker->uncommitted = false;
    return result < 0 ? _recover(broker, result) : 0;
}

static bool _begin_write(torpor_broker_t *broker)
{
    if (broker->now.ms < broker->failed_until) {
        return false;
    }
    if (!broker->uncommitted) {
        broker->uncommitted = true;
        broker->commit_at = broker->now.ms + CONFIG_TORPOR_BROKER_COMMIT_MS;
    }
    return true;
}

static int _end_write(torpor_broker_t *broker, int result)
{
    const torpor_broker_storage_t *storage = &broker->config->storage;

    if (result >= 0) {
        return 0;
    }
    storage->commit(storage->context);
    return _recover(broker, result);
}

int torpor_slot_put(torpor_broker_t *broker, uint32_t slot, unsigned item, const void *data,
                    size_t len)
{
    const torpor_broker_storage_t *storage = &broker->config->storage;

    return _begin_write(broker) ?
               _end_write(broker, storage->put(storage->context, slot, (uint8_t)item, data, len)) :
               -EAGAIN;
}

int torpor_slot_append(torpor_broker_t *broker, const torpor_publication_t *publication,
                       bool latest)
{
    const torpor_broker_storage_t *storage = &broker->config->storage;
    torpor_broker_slot_t *entry = &broker->config->slots[publication->slot];
    int result = _begin_write(broker) ?
                     _end_write(broker, storage->append(storage->context, publication, latest)) :
                     -EAGAIN;

#if TORPOR_BROKER_HOSTED
    entry->quiet_after = 0;
#endif
    if (result == 0 && latest && entry->observers) {
        entry->changed |= place_bit(publication->place);
        broker->unannounced = true;
    }
    return result;
}

int torpor_record_save(torpor_broker_t *broker, const record_t *record)
{
    torpor_cbor_writer_t writer = torpor_cbor_writer(broker->scratch, sizeof(broker->scratch));

    torpor_record_put(&writer, record);
    int result = writer.failed ?
                     -ENOBUFS :
                     torpor_slot_put(broker, record->slot, ITEM_RECORD, writer.buf, writer.len);
    torpor_wipe(broker->scratch, sizeof(broker->scratch));
    return result;
}

static int _drop_topic(torpor_broker_t *broker, uint32_t slot, uint8_t place)
{
    const torpor_broker_storage_t *storage = &broker->config->storage;
    int result = torpor_slot_put(broker, slot, ITEM_PROPERTIES + place, NULL, 0);

    result = result < 0 ? result : _end_write(broker, storage->drop(storage->context, slot, place));
    if (result == 0) {
        torpor_observers_end(broker, slot, place_bit(place), 0);
        broker->version++;
    }
    return result;
}

int torpor_slot_forget_topic(torpor_broker_t *broker, record_t *record, uint8_t place)
{
    /* The floor rises first: after a cut, the topic's readings must not pass as fresh again. */
    record->floor = broker->config->slots[record->slot].highest;
    int result = torpor_record_save(broker, record);
    return result < 0 ? result : _drop_topic(broker, record->slot, place);
}

int torpor_slot_remove(torpor_broker_t *broker, uint32_t slot)
{
    unsigned end = WITH_PRIVATE ? ITEM_GRANT + grants_max(broker) : ITEM_ENVELOPE;
    int result = 0;

    for (uint8_t place = 0; place < TORPOR_TOPICS_MAX && result == 0; place++) {
        result = _drop_topic(broker, slot, place);
    }
    for (unsigned item = ITEM_COMMAND; item < end && result == 0; item++) {
        result = torpor_slot_put(broker, slot, item, NULL, 0);
    }
    /* The record goes last: after a cut, the slot's next user must find nothing in it. */
    result = result < 0 ? result : torpor_slot_put(broker, slot, ITEM_RECORD, NULL, 0);
    if (result == 0) {
        torpor_slot_vacate(broker, slot);
    }
    return result;
}

int torpor_broker_remove(torpor_broker_t *broker, const uint8_t identity[TORPOR_IDENTITY_SIZE])
{
    uint32_t slot = torpor_slot_find(broker, identity);
    int result = slot == NO_SLOT ? -ENOENT : torpor_slot_remove(broker, slot);

    return result < 0 ? result : torpor_broker_commit(broker);
}

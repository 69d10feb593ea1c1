/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "state.h"

static torpor_index_t *_bucket(const torpor_broker_t *broker, const uint8_t *identity)
{
    uint32_t hash;

    memcpy(&hash, identity, sizeof(hash));
    return &broker->config->slots[(hash ^ broker->hash_seed) % broker->config->slot_count].bucket;
}

uint32_t torpor_slot_find(const torpor_broker_t *broker, const uint8_t *identity)
{
    const torpor_broker_slot_t *slots = broker->config->slots;
    torpor_index_t index = *_bucket(broker, identity);

    while (index && memcmp(slots[index - 1].identity, identity, TORPOR_IDENTITY_SIZE) != 0) {
        index = slots[index - 1].collision;
    }
    return index ? index - 1 : NO_SLOT;
}

bool torpor_broker_knows(const torpor_broker_t *broker,
                         const uint8_t identity[TORPOR_IDENTITY_SIZE])
{
    return torpor_slot_find(broker, identity) != NO_SLOT;
}

uint32_t torpor_slot_free(const torpor_broker_t *broker)
{
    for (uint32_t slot = 0; slot < broker->config->slot_count; slot++) {
        if (!broker->config->slots[slot].used) {
            return slot;
        }
    }
    return NO_SLOT;
}

static void _occupy(torpor_broker_t *broker, uint32_t slot, const uint8_t *identity)
{
    torpor_broker_slot_t *entry = &broker->config->slots[slot];
    torpor_index_t *bucket = _bucket(broker, identity);

    memcpy(entry->identity, identity, TORPOR_IDENTITY_SIZE);
    entry->used = true;
    entry->heard = now_seconds(broker);
    entry->collision = *bucket;
    *bucket = slot + 1;
    broker->slots_end = slot < broker->slots_end ? broker->slots_end : slot + 1;
}

void torpor_slot_vacate(torpor_broker_t *broker, uint32_t slot)
{
    torpor_broker_slot_t *slots = broker->config->slots;
    torpor_index_t *link = _bucket(broker, slots[slot].identity);

    torpor_observers_end(broker, slot, UINT32_MAX, 0);
    while (*link != slot + 1) {
        link = &slots[*link - 1].collision;
    }
    *link = slots[slot].collision;
    slots[slot] = (torpor_broker_slot_t){ .bucket = slots[slot].bucket };
    broker->version++;
}

/* Returns when the topic last received something, through `received`. */
static int _refresh_topic(torpor_broker_t *broker, uint32_t slot, uint8_t place, uint64_t *received)
{
    torpor_broker_slot_t *entry = &broker->config->slots[slot];
    torpor_publication_t latest;
    properties_t properties;

    int result = torpor_slot_latest(broker, slot, place, &latest, broker->scratch);
    if (result == 0) {
        entry->highest = latest.counter > entry->highest ? latest.counter : entry->highest;
        *received = latest.received > *received ? latest.received : *received;
    }
    else if (result != -ENOENT) {
        return result;
    }
    result = torpor_properties_read(broker, slot, place, &properties);
    if (result == 0) {
        entry->configured |= place_bit(place);
        entry->gone |= properties.deleted ? place_bit(place) : 0;
        entry->expiring |= properties.expires > 0 && !properties.deleted;
    }
    return result == -ENOENT ? 0 : result;
}

/* What the list says of a sensor comes before what it says of the sensor's kit. */
torpor_listing_t torpor_record_standing(const torpor_broker_t *broker, const record_t *record)
{
    const torpor_broker_config_t *config = broker->config;
    torpor_listing_t listing = TORPOR_UNLISTED;

    if (config->listing) {
        listing = config->listing(config->context, record->lineage.identity);
        if (listing == TORPOR_UNLISTED && record->in_kit) {
            listing = config->listing(config->context, record->kit);
        }
    }
    bool admitted = config->admit_any || record->window != 0 || record->plain;
    return listing == TORPOR_UNLISTED && admitted ? TORPOR_LISTED : listing;
}

static int _refresh_from(torpor_broker_t *broker, const record_t *record)
{
    torpor_broker_slot_t *entry = &broker->config->slots[record->slot];
    uint64_t highest = entry->highest;
    uint64_t received = 0;
    bool arrived = !entry->used;
    int result = 0;

    if (arrived) {
        _occupy(broker, record->slot, record->lineage.identity);
        entry->hidden = torpor_record_standing(broker, record) != TORPOR_LISTED;
    }
    entry->highest = record->floor;
    entry->interval = record->interval;
    entry->plain = record->plain;
    entry->configured = entry->gone = 0;
    entry->expiring = entry->paced = false;
    for (size_t i = 0; i < record->places.len && result == 0; i++) {
        torpor_template_t form;
        entry->paced |= torpor_record_topic(record, i, &form) >= 0 &&
                        form.interval != TORPOR_INTERVAL_INHERITED;
        result = _refresh_topic(broker, record->slot, record->places.data[i], &received);
    }
    bool within = entry->highest >= highest && entry->highest - highest < 64;
    entry->seen = within ? entry->seen << (entry->highest - highest) : 0;
    if (arrived && received > 0 && received < broker->now.time) {
        entry->heard -= (int64_t)(broker->now.time - received);
    }
    return result;
}

int torpor_slot_refresh(torpor_broker_t *broker, uint32_t slot)
{
    const torpor_broker_slot_t *entry = &broker->config->slots[slot];
    record_t record;
    int result = torpor_record_load(broker, slot, &record);
    bool replaced =
        result == 0 && memcmp(entry->identity, record.lineage.identity, TORPOR_IDENTITY_SIZE) != 0;

    if (entry->used && (result == -ENOENT || replaced)) {
        torpor_slot_vacate(broker, slot);
    }
    if (result == 0) {
        result = _refresh_from(broker, &record);
    }
    torpor_record_wipe(broker, &record);
    return result == -ENOENT ? 0 : result;
}

void torpor_slot_isolate(torpor_broker_t *broker, uint32_t slot)
{
    torpor_broker_slot_t *entry = &broker->config->slots[slot];

    torpor_broker_report(broker, entry->used ? entry->identity : NULL,
                         "its stored record is damaged", true);
    if (entry->used) {
        torpor_slot_vacate(broker, slot);
    }
    entry->used = entry->hidden = entry->damaged = true;
    broker->slots_end = slot < broker->slots_end ? broker->slots_end : slot + 1;
}

int torpor_slots_load(torpor_broker_t *broker, uint32_t end)
{
    for (uint32_t slot = 0; slot < end; slot++) {
        int result = broker->config->slots[slot].damaged ? 0 : torpor_slot_refresh(broker, slot);

        if (result == -EBADMSG) {
            torpor_slot_isolate(broker, slot);
        }
        else if (result < 0) {
            return result;
        }
    }
    return 0;
}

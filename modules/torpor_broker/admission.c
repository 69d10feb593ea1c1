/*
 * SPDX-License-Identifier: MIT
 */

#include "state.h"

void torpor_broker_set_window(torpor_broker_t *broker, uint64_t id, uint64_t closes_ms,
                              uint32_t quota)
{
    broker->window.id = id;
    broker->window.closes = closes_ms;
    broker->window.quota = id != 0 ? quota : 0;
}

static int _review(torpor_broker_t *broker, const record_t *record)
{
    torpor_broker_slot_t *entry = &broker->config->slots[record->slot];
    torpor_listing_t standing = torpor_record_standing(broker, record);
    bool hidden = standing != TORPOR_LISTED;

    if (hidden != entry->hidden) {
        entry->hidden = hidden;
        broker->version++;
        torpor_observers_end(broker, record->slot, UINT32_MAX, 0);
    }
    if (standing == TORPOR_REVOKED) {
        torpor_broker_report(broker, record->lineage.identity, "removed", false);
        return torpor_slot_remove(broker, record->slot);
    }
    broker->window.used += record->window != 0 && record->window == broker->window.id;
    return 0;
}

int torpor_broker_review(torpor_broker_t *broker)
{
    record_t record;
    int result = 0;

    /* One failure must not leave the later sensors admitted. */
    broker->window.used = 0;
    for (uint32_t slot = 0; slot < broker->slots_end; slot++) {
        if (broker->config->slots[slot].used && !broker->config->slots[slot].damaged) {
            int reviewed = torpor_record_load(broker, slot, &record);
            broker->config->slots[slot].hidden |= reviewed < 0;
            reviewed = reviewed < 0 ? reviewed : _review(broker, &record);
            result = result < 0 ? result : reviewed;
        }
    }
    torpor_record_wipe(broker, &record);
    int committed = torpor_broker_commit(broker);
    return result < 0 ? result : committed;
}

/*
 * SPDX-License-Identifier: MIT
 */

/*
 * A new firmware is on trial while the other slot still holds its predecessor. The trial ends by
 * striking one of the two headers, so a firmware that was kept never goes back, whatever becomes of
 * the store. Counting starts catches a crash, a hang and a silent broker alike, since a timer
 * restarts a firmware that has not been heard.
 */

#include <errno.h>

#include "auto_init_priorities.h"
#include "auto_init_utils.h"
#include "log.h"
#include "periph/pm.h"
#include "riotboot/flashwrite.h"
#include "riotboot/slot.h"
#include "time_units.h"
#include "torpor/sensor/node.h"
#include "torpor/store/keys.h"
#include "torpor/store/riot.h"
#include "torpor/update.h"
#include "trial.h"
#include "ztimer.h"

/* The version on trial (4 bytes, big-endian) and its starts so far (1) */
#define RECORD_TRIAL TORPOR_KEYS_UPDATE
#define VERSION_SIZE 4

static void _restart(void *unused)
{
    (void)unused;
    pm_reboot();
}

static ztimer_t _deadline = { .callback = _restart };

static uint32_t _version(int slot)
{
    return riotboot_slot_get_hdr(slot)->version;
}

static bool _on_trial(void)
{
    return riotboot_slot_current() >= 0 && riotboot_slot_validate(riotboot_slot_other()) == 0 &&
           _version(riotboot_slot_other()) < _version(riotboot_slot_current());
}

/* Returns whether the bootloader now passes over the slot. */
static bool _strike(int slot)
{
    if (!torpor_store_may_write() || riotboot_flashwrite_invalidate(slot) < 0 ||
        riotboot_slot_validate(slot) == 0) {
        return false;
    }
    if (torpor_store_system()) {
        torpor_store_delete(torpor_store_system(), RECORD_TRIAL);
    }
    return true;
}

/* A firmware that cannot use the store has no start to its credit. */
static bool _take_start(void)
{
    torpor_store_t *store = torpor_store_system();
    uint32_t version = _version(riotboot_slot_current());
    uint8_t record[VERSION_SIZE + 1];
    int len = store ? torpor_store_get(store, RECORD_TRIAL, record, sizeof(record)) : -ENODEV;

    if (len < 0 && len != -ENOENT) {
        return false;
    }
    if (len != sizeof(record) || torpor_be_get(record, VERSION_SIZE) != version) {
        torpor_be_put(record, VERSION_SIZE, version);
        record[VERSION_SIZE] = 0;
    }
    return record[VERSION_SIZE]++ < CONFIG_TORPOR_UPDATE_TRIAL_STARTS &&
           torpor_store_put(store, RECORD_TRIAL, record, sizeof(record)) == 0;
}

static void auto_init_torpor_trial(void)
{
    if (!_on_trial()) {
        return;
    }
    if (!_take_start() && _strike(riotboot_slot_current())) {
        LOG_WARNING("torpor_update: the broker was not reached; returning to the old firmware\n");
        pm_reboot();
    }
    ztimer_set(ZTIMER_MSEC, &_deadline, CONFIG_TORPOR_UPDATE_TRIAL_SECONDS * MS_PER_SEC);
}

/* Right after the store, so that a crash in a driver's or the network's start is counted */
AUTO_INIT(auto_init_torpor_trial,
          AUTO_INIT_PRIORITY_AFTER(AUTO_INIT_PRIORITY_AFTER(AUTO_INIT_PRIO_MOD_MCI)));

void torpor_update_end_trial_if_heard(void)
{
    if (torpor_node_sensor()->heard) {
        ztimer_remove(ZTIMER_MSEC, &_deadline);
        if (_on_trial()) {
            _strike(riotboot_slot_other());
        }
    }
}

TORPOR_NODE_AFTER_COMMANDS(torpor_update_end_trial_if_heard);

/*
 * SPDX-License-Identifier: MIT
 */

/* When the next reading is due. */

#include "internal.h"
#include "macros/utils.h"
#include "random.h"
#include "time_units.h"
#include "ztimer.h"

#define JITTER_SHARE  32
#define JITTER_MAX_MS (UINT32_C(30) * MS_PER_SEC)

static uint32_t _due;
static bool _has_phase;

void torpor_schedule_start(bool has_phase)
{
    _due = torpor_uptime(NULL);
    _has_phase = has_phase;
}

void torpor_schedule_sleep(uint32_t ms)
{
#if IS_USED(MODULE_TORPOR_POWER)
    torpor_power_sleep(ms);
#else
    ztimer_sleep(ZTIMER_MSEC, ms);
#endif
}

uint32_t torpor_schedule_approach(uint32_t interval)
{
    uint32_t now = torpor_uptime(NULL);
    uint16_t ms;

    /* After a wake-up that outlasted the interval, rest for a whole one rather than catch up. */
    _due = (int32_t)(_due + interval - now) > 0 ? _due + interval : now + interval;
    /* Sensors that were powered on together spread over the whole interval. */
    if (!_has_phase) {
        _due -= random_uint32_range(0, _due - now);
        _has_phase = true;
    }
    while ((int32_t)(_due - torpor_uptime(NULL)) > (int32_t)TORPOR_UPTIME_GAP_MAX) {
        torpor_schedule_sleep(TORPOR_UPTIME_GAP_MAX / 2 * MS_PER_SEC);
    }
    uint32_t jitter = MIN(MIN(interval, JITTER_MAX_MS) * MS_PER_SEC / JITTER_SHARE, JITTER_MAX_MS);
    int32_t left = (int32_t)((_due - torpor_uptime(&ms)) * MS_PER_SEC);

    left += (int32_t)(random_uint32_range(0, 2 * jitter) - jitter) - ms;
    return MAX(left, 1);
}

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
static uint32_t _interval; /* that ends at _due, or 0 while none is being counted */
static int32_t _jitter_ms;
static bool _has_phase;

void torpor_schedule_start(bool has_phase)
{
    _due = torpor_uptime(NULL);
    _interval = 0;
    _has_phase = has_phase;
}

static void _count(uint32_t interval)
{
    uint32_t now = torpor_uptime(NULL);
    uint32_t jitter = MIN(MIN(interval, JITTER_MAX_MS) * MS_PER_SEC / JITTER_SHARE, JITTER_MAX_MS);

    /* After a wake-up that outlasted the interval, rest for a whole one rather than catch up. */
    _due += interval - _interval;
    _due = (int32_t)(_due - now) > 0 ? _due : now + interval;
    /* Sensors that were powered on together spread over the whole interval. */
    if (!_has_phase) {
        _due -= random_uint32_range(0, _due - now);
        _has_phase = true;
    }
    _interval = interval;
    _jitter_ms = (int32_t)(random_uint32_range(0, 2 * jitter) - jitter);
}

uint32_t torpor_schedule_left(uint32_t interval)
{
    uint16_t ms;

    if (interval != _interval) {
        _count(interval);
    }
    int32_t seconds = (int32_t)(_due - torpor_uptime(&ms));
    seconds = MAX(MIN(seconds, (int32_t)TORPOR_UPTIME_GAP_MAX), -(int32_t)TORPOR_UPTIME_GAP_MAX);
    int32_t left = seconds * (int32_t)MS_PER_SEC + _jitter_ms - ms;

    return MIN((uint32_t)MAX(left, 0), SLEEP_MAX_MS);
}

void torpor_schedule_reached(void)
{
    _interval = 0;
}

#if !IS_USED(MODULE_TORPOR_SENSOR_EVENTS)
void torpor_node_sleep(void)
{
    uint32_t interval = torpor_node_interval();
    uint32_t ms;

    do {
        ms = torpor_schedule_left(MAX(interval, 1));
        if (IS_USED(MODULE_TORPOR_POWER_OFF) && ms < SLEEP_MAX_MS) {
            torpor_node_power_off(ms);
        }
#  if IS_USED(MODULE_TORPOR_POWER)
        torpor_power_sleep(MAX(ms, 1));
#  else
        ztimer_sleep(ZTIMER_MSEC, MAX(ms, 1));
#  endif
    } while (ms == SLEEP_MAX_MS);
    torpor_schedule_reached();
}
#endif

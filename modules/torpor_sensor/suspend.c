/*
 * SPDX-License-Identifier: MIT
 */

/* Carries a sensor over a sleep that loses RAM. All zeros is the state after a boot. */

#include "internal.h"

/* Five fields of 13 bits, the last cut to 12: room for the largest step and an hour's back-off. */
#define FIELD_BITS  13
#define FIELD_MAX   ((UINT32_C(1) << FIELD_BITS) - 1)
#define BACKOFF_MAX (FIELD_MAX / 2)

enum {
    LEFT,
    STEP,
    UNCONFIRMED,
    WAIT,
    BACKOFF
};

static uint64_t _put(unsigned field, uint32_t value, uint32_t most)
{
    return (uint64_t)(value < most ? value : most) << (field * FIELD_BITS);
}

static uint16_t _get(uint64_t state, unsigned field)
{
    return (uint16_t)(state >> (field * FIELD_BITS) & FIELD_MAX);
}

uint64_t torpor_sensor_suspend(torpor_sensor_t *sensor, uint32_t wake_at)
{
    uint32_t wait = sensor->retry_at - wake_at;
    uint64_t state = _put(LEFT, sensor->counter.left, FIELD_MAX) |
                     _put(STEP, sensor->counter.step, FIELD_MAX) |
                     _put(UNCONFIRMED, sensor->unconfirmed, FIELD_MAX) |
                     _put(WAIT, wait <= 2 * sensor->backoff ? wait : 0, 2 * BACKOFF_MAX) |
                     _put(BACKOFF, sensor->backoff, BACKOFF_MAX);

    torpor_sensor_close(sensor);
    return state;
}

void torpor_sensor_resume(torpor_sensor_t *sensor, uint64_t state, uint32_t now)
{
    torpor_counter_t *counter = &sensor->counter;
    uint16_t left = _get(state, LEFT);
    uint16_t step = _get(state, STEP);

    if (step == 0 || step > CONFIG_TORPOR_FRESH_STEP_MAX || left > step || left > counter->last ||
        counter->left > 0) {
        return;
    }
    /* A counter that was just opened stands at the end of what flash covers. */
    counter->last -= left;
    counter->left = left;
    counter->step = step;
    sensor->unconfirmed = _get(state, UNCONFIRMED);
    sensor->backoff = _get(state, BACKOFF);
    sensor->retry_at = now + _get(state, WAIT);
#if WITH_BACKLOG
    sensor->backlog.resumed = true;
#endif
    if (WITH_EVENTS) {
        torpor_events_resume(sensor, now);
    }
}

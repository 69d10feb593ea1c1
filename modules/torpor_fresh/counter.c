/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>

#include "torpor/fresh.h"
#include "torpor/fresh/number.h"

_Static_assert(CONFIG_TORPOR_FRESH_STEP_FIRST >= 1 &&
                   CONFIG_TORPOR_FRESH_STEP_FIRST <= CONFIG_TORPOR_FRESH_STEP_MAX &&
                   CONFIG_TORPOR_FRESH_STEP_MAX <= 4096,
               "steps must stay far below the range of the 16 bits sent on air");

int torpor_counter_open(torpor_counter_t *counter, torpor_store_t *store, uint16_t key)
{
    counter->store = store;
    counter->key = key;
    counter->left = 0;
    counter->step = CONFIG_TORPOR_FRESH_STEP_FIRST;
    return torpor_number_load(store, key, &counter->last);
}

/* Steps start small and grow with use, so a boot loop skips few numbers and a long run few writes. */
static int _reserve(torpor_counter_t *counter)
{
    uint64_t room = UINT64_MAX - counter->last;
    unsigned step = room < counter->step ? (unsigned)room : counter->step;

    if (step == 0) {
        return -EOVERFLOW;
    }
    int result = torpor_number_save(counter->store, counter->key, TORPOR_RECORD_COUNTER,
                                    counter->last + step);
    if (result == 0) {
        counter->left = step;
        counter->step =
            step < CONFIG_TORPOR_FRESH_STEP_MAX / 2 ? 2 * step : CONFIG_TORPOR_FRESH_STEP_MAX;
    }
    return result;
}

int torpor_counter_next(torpor_counter_t *counter, uint64_t *number)
{
    int result = counter->left ? 0 : _reserve(counter);

    if (result == 0) {
        counter->left--;
        *number = ++counter->last;
    }
    return result;
}

int torpor_counter_advance(torpor_counter_t *counter, uint64_t last)
{
    if (last <= counter->last) {
        return 0;
    }
    if (last - counter->last <= counter->left) {
        counter->left -= last - counter->last;
        counter->last = last;
        return 0;
    }
    int result = torpor_number_save(counter->store, counter->key, TORPOR_RECORD_COUNTER, last);
    if (result == 0) {
        counter->left = 0;
        counter->last = last;
    }
    return result;
}

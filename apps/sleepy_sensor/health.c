/*
 * SPDX-License-Identifier: MIT
 */

#include "health.h"
#include "modules.h"
#include "torpor/power.h"

#define EVERY 64
#define MILLI (-3)

const torpor_field_t health_fields[HEALTH_FIELDS] = { { "battery", "V" }, { "reset", NULL } };

void health_report(unsigned topic)
{
    static bool reported;
    torpor_reset_cause_t cause = torpor_power_reset_cause();

    /* The counter paces it, because that also outlasts a sleep without RAM. */
    if ((reported || cause == TORPOR_RESET_WAKE_UP) &&
        torpor_node_sensor()->counter.last % EVERY != 0) {
        return;
    }
    int millivolts = IS_USED(MODULE_TORPOR_POWER_SUPPLY) ? torpor_power_supply() : -1;
    torpor_value_t values[HEALTH_FIELDS] = {
        { .mantissa = millivolts, .exponent = MILLI, .missing = millivolts < 0 },
        { .mantissa = cause },
    };
    reported |= torpor_node_publish(topic, values) >= 0;
}

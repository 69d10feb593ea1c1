/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/power.h"

/* watchdog.c: starts the watchdog, and renews the patience. */
void torpor_power_watchdog_arm(void);
/* For the time of a sleep; arming ends it. */
void torpor_power_watchdog_rest(void);

/* off.c: whether the process has replaced itself after torpor_power_off */
bool torpor_power_native_woke(void);

/*
 * SPDX-License-Identifier: MIT
 */

/* The veto that an application may replace. It has a file of its own, which stays out of LTO. */

#include "modules.h"
#include "torpor/store/riot.h"

#if IS_USED(MODULE_TORPOR_POWER_SUPPLY)
#  include "torpor/power.h"
#endif

__attribute__((weak)) bool torpor_store_may_write(void)
{
#if IS_USED(MODULE_TORPOR_POWER_SUPPLY)
    return torpor_power_may_write();
#else
    return true;
#endif
}

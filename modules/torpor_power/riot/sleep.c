/*
 * SPDX-License-Identifier: MIT
 */

#include "internal.h"
#include "modules.h"
#include "ztimer.h"

#if IS_USED(MODULE_PM_LAYERED)
#  include "pm_layered.h"
#endif

#if IS_USED(MODULE_TORPOR_POWER_STANDBY) && IS_USED(MODULE_ZTIMER_USEC)
#  include "auto_init.h"
#  include "auto_init_priorities.h"
#  include "auto_init_utils.h"
#  define STOPS_FAST_TIMER 1

/* GNRC reads this clock without acquiring it, so it runs whenever the device is awake. */
static void auto_init_torpor_power(void)
{
    ztimer_acquire(ZTIMER_USEC);
}

AUTO_INIT(auto_init_torpor_power, AUTO_INIT_PRIORITY_AFTER(AUTO_INIT_PRIO_MOD_ZTIMER));
#endif

static void _allow_standby(bool allow)
{
    (void)allow;
#ifdef STOPS_FAST_TIMER
    (allow ? ztimer_release : ztimer_acquire)(ZTIMER_USEC);
#endif
#if defined(TORPOR_POWER_BOOT_BLOCKS) && IS_USED(MODULE_PM_LAYERED)
    static const uint8_t modes[] = { TORPOR_POWER_BOOT_BLOCKS };

    for (unsigned i = 0; i < sizeof(modes); i++) {
        (allow ? pm_unblock : pm_block)(modes[i]);
    }
#endif
}

void torpor_power_sleep(uint32_t ms)
{
    if (IS_USED(MODULE_TORPOR_POWER_WATCHDOG)) {
        torpor_power_watchdog_rest();
    }
    _allow_standby(true);
    ztimer_sleep(ZTIMER_MSEC, ms);
    _allow_standby(false);
    torpor_power_alive();
}

#if !IS_USED(MODULE_TORPOR_POWER_WATCHDOG)
void torpor_power_alive(void)
{
}
#endif

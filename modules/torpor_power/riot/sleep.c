/*
 * SPDX-License-Identifier: MIT
 */

#include "internal.h"
#include "irq.h"
#include "modules.h"
#include "mutex.h"
#include "torpor/base/riot.h"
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

static uint8_t _sleepers;
static uint8_t _workers;
static mutex_t _alarm = MUTEX_INIT_LOCKED;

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

static bool _resting(void)
{
    return _sleepers > 0 && _workers == 0;
}

static void _count(uint8_t *threads, int step)
{
    TORPOR_ASSERT_THREAD();
    unsigned state = irq_disable();
    bool rested = _resting();

    *threads += step;
    if (_resting() != rested) {
        if (IS_USED(MODULE_TORPOR_POWER_WATCHDOG) && !rested) {
            torpor_power_watchdog_rest();
        }
        _allow_standby(!rested);
    }
    torpor_power_alive();
    irq_restore(state);
}

void torpor_power_sleep(uint32_t ms)
{
    _count(&_sleepers, 1);
    if (IS_USED(MODULE_TORPOR_POWER_WAKE)) {
        ztimer_mutex_lock_timeout(ZTIMER_MSEC, &_alarm, ms);
    }
    else {
        ztimer_sleep(ZTIMER_MSEC, ms);
    }
    _count(&_sleepers, -1);
}

void torpor_power_work_begin(void)
{
    _count(&_workers, 1);
}

void torpor_power_work_end(void)
{
    _count(&_workers, -1);
}

void torpor_power_idle(void)
{
    _count(&_sleepers, 1);
}

/* Nothing would put a watchdog to rest that was armed during the sleep. */
void torpor_power_alive(void)
{
#if IS_USED(MODULE_TORPOR_POWER_WATCHDOG)
    unsigned state = irq_disable();

    if (!_resting()) {
        torpor_power_watchdog_arm();
    }
    irq_restore(state);
#endif
}

#if IS_USED(MODULE_TORPOR_POWER_WAKE)
void torpor_power_wake(void)
{
    mutex_unlock(&_alarm);
}

bool torpor_power_woken(void)
{
    return mutex_trylock(&_alarm);
}
#endif

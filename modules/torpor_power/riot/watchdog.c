/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Hardware watchdogs bite within seconds, and an exchange may wait for longer. So a timer feeds the
 * hardware for as long as the thread has reported in. If interrupts stop, so does the timer.
 */

#include "internal.h"
#include "irq.h"
#include "macros/utils.h"
#include "modules.h"
#include "periph/pm.h"
#include "time_units.h"
#include "ztimer.h"

#define HARDWARE IS_USED(MODULE_PERIPH_WDT)

#if HARDWARE
#  include "periph/wdt.h"
#  define BITE_MS MIN(8000U, NWDT_TIME_UPPER_LIMIT)
#else
#  define BITE_MS      1000U
#  define WDT_HAS_STOP 1
#endif

#if defined(CPU_COMMON_SAMD21) && IS_USED(MODULE_PM_LAYERED)
#  include "pm_layered.h"
#endif

/* The nRF52's cannot be stopped, but Makefile.include has it pause while the CPU sleeps. */
#if WDT_HAS_STOP || defined(CPU_NRF52)
#  define FED_IN_SLEEP 0
#else
#  define FED_IN_SLEEP 1
#endif

#if FED_IN_SLEEP && IS_USED(MODULE_TORPOR_POWER_OFF)
#  error "torpor_power_off: this CPU's watchdog cannot be stopped, and would end the sleep"
#endif

#define FEED_MS (BITE_MS / 2)
#define FEEDS   ((uint32_t)CONFIG_TORPOR_POWER_PATIENCE * MS_PER_SEC / FEED_MS + 1)

static void _feed(void *unused);

static ztimer_t _timer = { .callback = _feed };
static uint32_t _feeds_left;
static bool _resting;
static bool _running;

static void _feed(void *unused)
{
    (void)unused;
    if (!_resting && _feeds_left-- == 0) {
        /* Spinning keeps the hardware counting, and makes it the cause of the reset. */
        while (HARDWARE) {
        }
        pm_reboot();
    }
#if HARDWARE
    wdt_kick();
#endif
    ztimer_set(ZTIMER_MSEC, &_timer, FEED_MS);
}

void torpor_power_watchdog_arm(void)
{
    unsigned state = irq_disable();

    _feeds_left = FEEDS;
    _resting = false;
#if HARDWARE
    if (!_running) {
        wdt_setup_reboot(0, BITE_MS);
        wdt_start();
    }
#endif
    _running = true;
    if (!ztimer_is_set(ZTIMER_MSEC, &_timer)) {
        _feed(NULL);
    }
    irq_restore(state);
}

void torpor_power_watchdog_rest(void)
{
    _resting = true;
    if (FED_IN_SLEEP || !_running) {
        return;
    }
    ztimer_remove(ZTIMER_MSEC, &_timer);
#if HARDWARE && WDT_HAS_STOP
    wdt_stop();
    _running = false;
#  if defined(CPU_COMMON_SAMD21) && IS_USED(MODULE_PM_LAYERED)
    /* Each wdt_start blocks this mode and all below it, and wdt_stop does not undo that. */
    pm_unblock(SAMD21_PM_IDLE_2);
#  endif
#endif
}

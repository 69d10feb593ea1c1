/*
 * SPDX-License-Identifier: MIT
 */

/* The sleep that loses RAM. */

#include <stddef.h> /* periph/eeprom.h needs it first */

#include "internal.h"
#include "modules.h"
#include "periph/pm.h"

#ifdef CPU_NATIVE
/* The process replaces itself, and the file of the emulated EEPROM stands for the RTC's memory. */
#  include "periph/eeprom.h"

#  define WOKE_AT sizeof(uint64_t)

bool torpor_power_native_woke(void)
{
    bool woke = eeprom_read_byte(WOKE_AT) == true;

    eeprom_write_byte(WOKE_AT, false);
    return woke;
}

static void _keep(uint64_t state)
{
    eeprom_write(0, &state, sizeof(state));
}

static void _fetch(uint64_t *state)
{
    eeprom_read(0, state, sizeof(*state));
}

static void _switch_off(uint32_t ms)
{
    torpor_power_sleep(ms);
    eeprom_write_byte(WOKE_AT, true);
    pm_reboot();
}

#else
#  include "irq.h"
#  include "periph/rtc_mem.h"
#  include "periph/rtt.h"
#  include "pm_layered.h"
#  include "time_units.h"
#  include "ztimer.h"

#  define LOWEST_MODE 0
/* Far inside the counter's range, and far enough ahead not to be missed */
#  define OFF_MAX_MS  (UINT32_C(12) * SEC_PER_HOUR * MS_PER_SEC)
#  define OFF_MIN_MS  50

static void _keep(uint64_t state)
{
    if (IS_USED(MODULE_PERIPH_RTC_MEM) && rtc_mem_size() >= sizeof(state)) {
        rtc_mem_write(0, &state, sizeof(state));
    }
}

static void _fetch(uint64_t *state)
{
    if (IS_USED(MODULE_PERIPH_RTC_MEM) && rtc_mem_size() >= sizeof(*state)) {
        rtc_mem_read(0, state, sizeof(*state));
    }
}

static void _alarm(void *unused)
{
    (void)unused;
}

static void _switch_off(uint32_t ms)
{
    if (ms > OFF_MAX_MS) {
        ztimer_acquire(ZTIMER_MSEC);
        uint32_t start = ztimer_now(ZTIMER_MSEC);
        torpor_power_sleep(ms - OFF_MAX_MS);
        if (ztimer_now(ZTIMER_MSEC) - start < ms - OFF_MAX_MS) {
            return;
        }
        ms = OFF_MAX_MS;
    }
    if (IS_USED(MODULE_TORPOR_POWER_WATCHDOG)) {
        torpor_power_watchdog_rest();
    }
    /* This takes the alarm from ztimer, which must not run again. */
    irq_disable();
    if (IS_USED(MODULE_TORPOR_POWER_WAKE) && torpor_power_woken()) {
        return;
    }
    uint32_t ticks = RTT_MS_TO_TICKS(ms < OFF_MIN_MS ? OFF_MIN_MS : ms);
    rtt_set_alarm((rtt_get_counter() + ticks) & RTT_MAX_VALUE, _alarm, NULL);
    pm_set(LOWEST_MODE);
}

#endif

void torpor_power_off(uint32_t ms, uint64_t state)
{
    _keep(state);
    _switch_off(ms);
    /* A pending interrupt or torpor_power_wake has kept the CPU awake. */
    while (1) {
        pm_reboot();
    }
}

uint64_t torpor_power_recall(void)
{
    uint64_t state = 0;

    if (torpor_power_reset_cause() == TORPOR_RESET_WAKE_UP) {
        _fetch(&state);
    }
    _keep(0);
    return state;
}

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @defgroup    torpor_power Power
 * @ingroup     torpor
 * @brief       Sleep, watchdog, supply voltage and reset cause
 *
 * One thread, the one that does the device's work, sleeps and reports that it is alive. Other threads put
 * their work between @ref torpor_power_work_begin and @ref torpor_power_work_end. An interrupt may call
 * only @ref torpor_power_wake.
 *
 * | Optional module         | Adds                                                        |
 * |-------------------------|-------------------------------------------------------------|
 * | `torpor_power_standby`  | sleeps in the lowest mode that keeps RAM                    |
 * | `torpor_power_off`      | @ref torpor_power_off                                       |
 * | `torpor_power_wake`     | @ref torpor_power_wake                                      |
 * | `torpor_power_watchdog` | resets a device that neither sleeps nor reports in          |
 * | `torpor_power_supply`   | @ref torpor_power_supply, and no flash writes when it's low |
 * @{
 *
 * @file
 */

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Seconds awake without @ref torpor_power_alive, after which the watchdog resets the device */
#ifndef CONFIG_TORPOR_POWER_PATIENCE
#  define CONFIG_TORPOR_POWER_PATIENCE 120
#endif

/** Millivolts below which no store writes */
#ifndef CONFIG_TORPOR_POWER_WRITE_MIN
#  define CONFIG_TORPOR_POWER_WRITE_MIN 2000
#endif

/** Why the program started. Readings carry these numbers. */
typedef enum {
    TORPOR_RESET_UNKNOWN = 0,   /**< the CPU does not say */
    TORPOR_RESET_POWER_ON = 1,  /**< on most CPUs also a brown-out */
    TORPOR_RESET_BROWN_OUT = 2, /**< the supply fell too low */
    TORPOR_RESET_PIN = 3,       /**< the reset pin */
    TORPOR_RESET_WATCHDOG = 4,  /**< the watchdog */
    TORPOR_RESET_SOFTWARE = 5,  /**< `pm_reboot`, as after an update or a panic */
    TORPOR_RESET_WAKE_UP = 6,   /**< the end of @ref torpor_power_off */
} torpor_reset_cause_t;

/** Why the program started */
torpor_reset_cause_t torpor_power_reset_cause(void);

/**
 * @brief   Sleep for @p ms, with the watchdog at rest
 *
 * With `torpor_power_standby` the fast clocks stop meanwhile. Another thread that needs them, as for
 * a UART or `ZTIMER_USEC`, calls @ref torpor_power_work_begin.
 */
void torpor_power_sleep(uint32_t ms);

/** End the present sleep, or else the next one */
void torpor_power_wake(void);

/** Take back a @ref torpor_power_wake that has ended no sleep yet; returns whether there was one */
bool torpor_power_woken(void);

/** Keep the fast clocks and the watchdog running until @ref torpor_power_work_end, even during a sleep */
void torpor_power_work_begin(void);

/** End what @ref torpor_power_work_begin began. Such pairs may nest and overlap. */
void torpor_power_work_end(void);

/** For a program without a thread that sleeps: from now on, rest whenever no work has begun */
void torpor_power_idle(void);

/** Give the caller @ref CONFIG_TORPOR_POWER_PATIENCE more seconds; the first call arms the watchdog */
void torpor_power_alive(void);

/**
 * @brief   The supply in millivolts, or a negative errno
 *
 * Define it in the application if the board's overlay names no way to measure it, or to measure a
 * battery ahead of a regulator. The system store calls it before `main`. It must not use a store.
 */
int torpor_power_supply(void);

/** Whether the supply is known, and at least @ref CONFIG_TORPOR_POWER_WRITE_MIN */
bool torpor_power_may_write(void);

/** Sleep for @p ms in a mode that loses RAM, then boot. @p state survives where the CPU can keep it. */
__attribute__((noreturn)) void torpor_power_off(uint32_t ms, uint64_t state);

/** The state given to @ref torpor_power_off, once; 0 after that, and after any other kind of start */
uint64_t torpor_power_recall(void);

#ifdef __cplusplus
}
#endif

/** @} */

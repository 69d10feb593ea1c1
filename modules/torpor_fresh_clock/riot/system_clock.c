/*
 * SPDX-License-Identifier: MIT
 */

/* The device's clock. It opens at its first use. */

#include "modules.h"
#include "mutex.h"
#include "torpor/base/riot.h"
#include "torpor/fresh/clock.h"
#include "torpor/store/riot.h"

static torpor_clock_t _clock;
static mutex_t _lock = MUTEX_INIT;

#if IS_USED(MODULE_WALLTIME)
#  include "periph/rtc.h"
#  include "rtc_utils.h"
#  include "walltime.h"

/* RIOT counts from its own epoch, in 32 bits. Every fourth year up to 2100 is a leap year. */
#  define EPOCH (((RIOT_EPOCH - 1970) * UINT64_C(365) + (RIOT_EPOCH - 1969) / 4) * 86400)

static uint32_t _uptime(void)
{
    return walltime_uptime(false);
}

/* An RTC that lost power restarts at RIOT's epoch, which the floor refuses. */
static void _begin(void)
{
    torpor_clock_set(&_clock, TORPOR_TIME_RTC, EPOCH + walltime_get_riot(NULL), _uptime());
}

static void _set_rtc(uint64_t time)
{
    struct tm date;

    if (time >= EPOCH && time - EPOCH <= UINT32_MAX) {
        rtc_localtime(time - EPOCH, &date);
        walltime_set(&date);
    }
}
#else
#  include "ztimer.h"

static uint32_t _uptime(void)
{
    return ztimer_now(ZTIMER_SEC);
}

static void _begin(void)
{
    ztimer_acquire(ZTIMER_SEC);
}

static void _set_rtc(uint64_t time)
{
    (void)time;
}
#endif

/* Takes the lock. A floor that cannot be read is no error here: it refuses times until a reset. */
static int _enter(void)
{
    TORPOR_ASSERT_THREAD();
    mutex_lock(&_lock);
    int result = torpor_store_system_error();
    if (result == 0 && !_clock.store) {
        torpor_clock_open(&_clock, torpor_store_system(), TORPOR_CLOCK_KEY);
        _begin();
    }
    return result;
}

int torpor_clock_system_set(torpor_time_source_t source, uint64_t time)
{
    int result = _enter();

    if (result == 0) {
        result = torpor_clock_set(&_clock, source, time, _uptime());
    }
    if (result == 0 && source != TORPOR_TIME_RTC) {
        _set_rtc(time);
    }
    mutex_unlock(&_lock);
    return result;
}

int torpor_clock_system_now(uint64_t *time)
{
    int result = _enter();

    if (result == 0) {
        result = torpor_clock_now(&_clock, _uptime(), time);
    }
    mutex_unlock(&_lock);
    return result;
}

int torpor_clock_system_reset(void)
{
    int result = _enter();

    if (result == 0) {
        result = torpor_clock_reset(&_clock);
    }
    mutex_unlock(&_lock);
    return result;
}

/*
 * SPDX-License-Identifier: MIT
 */

#include "time_units.h"
#include "torpor/base/riot.h"
#include "ztimer.h"

uint32_t torpor_uptime(uint16_t *ms)
{
    static bool started;
    static uint32_t seconds;
    static uint32_t second_began;

    unsigned state = irq_disable();
    if (!started) {
        ztimer_acquire(ZTIMER_MSEC);
        second_began = ztimer_now(ZTIMER_MSEC);
        started = true;
    }
    uint32_t elapsed = ztimer_now(ZTIMER_MSEC) - second_began;
    uint32_t now = seconds += elapsed / MS_PER_SEC;
    second_began += elapsed - elapsed % MS_PER_SEC;
    irq_restore(state);

    if (ms) {
        *ms = elapsed % MS_PER_SEC;
    }
    return now;
}

uint64_t torpor_now_ms(void)
{
    uint16_t ms;
    uint64_t seconds = torpor_uptime(&ms);
    return seconds * MS_PER_SEC + ms;
}

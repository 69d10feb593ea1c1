/*
 * SPDX-License-Identifier: MIT
 */

#include "native_internal.h"

#include <stdio.h>

#include "periph/pm.h"
#include "ztimer.h"

static void note(void *fired)
{
    *(bool *)fired = true;
}

int main(void)
{
    bool fired = false;
    ztimer_t timer = { .callback = note, .arg = &fired };

    /* The timer's signal is queued, as it is when it arrives just before the idle thread sleeps. */
    _native_pending_syscalls_up();
    ztimer_set(ZTIMER_MSEC, &timer, 10);
    while (!_native_pending_signals) {
    }
    _native_pending_syscalls_down();

    pm_set_lowest();
    puts(fired ? "SUCCESS" : "FAILURE");
    return 0;
}

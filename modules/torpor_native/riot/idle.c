/*
 * SPDX-License-Identifier: MIT
 */

/* RIOT's native idles in pause() even if it has just queued a signal. That timer or frame then
 * waits for the next signal, which on a quiet node never comes. */

#include "native_internal.h"

#include <signal.h>

#include "auto_init_utils.h"

/* Before any of RIOT's modules can sleep */
#define AUTO_INIT_PRIO_TORPOR_NATIVE 1001

static int _pause_unless_pending(void)
{
    sigset_t all, before;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    if (_native_pending_signals == 0) {
        sigsuspend(&before);
    }
    return sigprocmask(SIG_SETMASK, &before, NULL);
}

static void auto_init_torpor_native(void)
{
    real_pause = _pause_unless_pending;
}

AUTO_INIT(auto_init_torpor_native, AUTO_INIT_PRIO_TORPOR_NATIVE);

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/**
 * @ingroup     torpor_base
 * @{
 *
 * @file
 * @brief       RIOT: the steady clock, and assertions about the calling thread
 *
 * The clock needs the module `ztimer_msec`; any thread or interrupt may read it. Without
 * `DEVELHELP` the assertions cost nothing.
 */

#include "assert.h"
#include "irq.h"
#include "thread.h"
#include "torpor/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Longest time between two looks at the clock, in seconds; `ZTIMER_MSEC` wraps after 49 days */
#define TORPOR_UPTIME_GAP_MAX UINT32_C(2000000)

/** Seconds since the first call. @p ms, unless NULL, receives the milliseconds beyond them. */
uint32_t torpor_uptime(uint16_t *ms);

/** The same clock in milliseconds, as the cores take it */
uint64_t torpor_now_ms(void);

/** For a call that may block: assert that it does not come from an interrupt */
#define TORPOR_ASSERT_THREAD() assert(!irq_is_in())

/** For state without a lock: the first caller becomes its @p owner, and no other may follow */
static inline void torpor_assert_owner(kernel_pid_t *owner)
{
    if (IS_ACTIVE(DEVELHELP)) {
        if (*owner == KERNEL_PID_UNDEF) {
            *owner = thread_getpid();
        }
        assert(!irq_is_in() && *owner == thread_getpid());
    }
}

#ifdef __cplusplus
}
#endif

/** @} */

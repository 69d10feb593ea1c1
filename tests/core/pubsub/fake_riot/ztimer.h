/* As much of RIOT as uptime.c uses, with a timer that test_uptime.c drives. */

#pragma once

#include <stdbool.h>
#include <stdint.h>

extern uint32_t fake_milliseconds;

#define ztimer_acquire(clock) ((void)0)
#define ztimer_now(clock)     fake_milliseconds

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* RIOT's net/sock/udp.h includes this file by its name. */

#include <stdint.h>

/* nanocoap counts on the stack to include these. */
#include "compiler_hints.h"
#include "sched.h"

#define TORPOR_NATIVE_DATAGRAM_MAX 1280

struct sock_udp {
    int descriptor;
    sock_udp_ep_t remote;
    uint8_t received[2][TORPOR_NATIVE_DATAGRAM_MAX]; /* a caller may hold one while it waits */
    uint8_t held;                                    /* a bit for each of them */
};

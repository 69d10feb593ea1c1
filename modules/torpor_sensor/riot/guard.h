/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* Bounds the waits on the radio during a wake-up. */

#include "net/gnrc/netif.h"

/* May be called again before torpor_guard_stop. */
void torpor_guard_start(gnrc_netif_t *netif);
void torpor_guard_stop(void);

/* Waits until the interface has sent or dropped every frame. */
void torpor_guard_drain(void);

/* Restarts the device, since RIOT has no other way to reset a radio and its driver. */
__attribute__((noreturn)) void torpor_guard_give_up(void);

/* True for a while after such a restart. A radio that hangs at once would otherwise restart the
 * device again and again, and never let it sleep. */
bool torpor_guard_is_pausing(void);

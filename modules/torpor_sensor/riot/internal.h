/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/base/riot.h"
#include "torpor/sensor/link.h"
#include "torpor/sensor/node.h"

#ifdef MODULE_TORPOR_POWER
#  include "torpor/power.h"
#endif

/* udp.c */

/* Gives the last response back to the network stack. */
void torpor_network_drop_response(void);

/* sending.c, only with at86rf2xx */

struct netdev;
void torpor_sending_follow(struct netdev *device);
/* Sleeps until no frame is going out. */
void torpor_sending_wait(void);

/* schedule.c */

/* Counts intervals from now. Without `has_phase`, the first is cut short at random. */
void torpor_schedule_start(bool has_phase);
/* Sleeps until one timer can reach the next reading, and returns the milliseconds that are left. */
uint32_t torpor_schedule_approach(uint32_t interval);
void torpor_schedule_sleep(uint32_t ms);

/* first_boot.c */

/* Returns unless the store is blank; then it takes provisioning, and reboots. `load` makes the key. */
void torpor_first_boot(int (*load)(void));

/* node.c */

/* Calls `change` on the store while nothing publishes; the sensor is loaded anew afterwards. */
int torpor_node_provision(int (*change)(torpor_store_t *store, torpor_bytes_t value),
                          torpor_bytes_t value);
/* Makes the key if there is none. */
int torpor_node_identity(uint8_t identity[TORPOR_IDENTITY_SIZE]);

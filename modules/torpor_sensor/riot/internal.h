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

#define SLEEP_MAX_MS (TORPOR_UPTIME_GAP_MAX / 2 * TORPOR_MS_PER_SECOND)

/* Counts intervals from now. Without `has_phase`, the first is cut short at random. */
void torpor_schedule_start(bool has_phase);
/* Milliseconds until the next reading, but at most SLEEP_MAX_MS. */
uint32_t torpor_schedule_left(uint32_t interval);
/* That reading is being taken. */
void torpor_schedule_reached(void);

/* mailbox.c */

void torpor_mailbox_open(const torpor_node_config_t *config);
bool torpor_mailbox_holds_any(void *context);
/* Tells the sleeping thread or the queue that there may be work. */
void torpor_mailbox_rouse(void);
/* Has `rouse` called in place of torpor_power_wake when there is work; returns the application's context. */
void *torpor_mailbox_attach(void (*rouse)(void));
/*
 * Publishes what was posted and retries what is due. Returns the milliseconds until that or a reading is
 * next due, or 0 and whether it is the `interval` that has ended, rather than torpor_node_wake.
 */
uint32_t torpor_mailbox_serve(bool *interval);

/* first_boot.c */

/* Returns unless the store is blank; then it takes provisioning, and reboots. `load` makes the key. */
void torpor_first_boot(int (*load)(void));

/* node.c */

/* Publishes a reading that was taken `age` seconds ago. */
int torpor_node_publish_aged(unsigned topic, const torpor_value_t *values, uint32_t age);
uint32_t torpor_node_interval(void);
/* As torpor_sensor_retry_in. */
uint32_t torpor_node_retry_in(void);
void torpor_node_power_off(uint32_t ms);

/* Calls `change` on the store while nothing publishes; the sensor is loaded anew afterwards. */
int torpor_node_provision(int (*change)(torpor_store_t *store, torpor_bytes_t value),
                          torpor_bytes_t value);
/* Such a change. It makes the key if there is none. */
int torpor_node_set_owner(torpor_store_t *store, torpor_bytes_t owner);
/* Makes the key if there is none. */
int torpor_node_identity(uint8_t identity[TORPOR_IDENTITY_SIZE]);

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The freezer's hardware: SAUL's thermometer and hygrometer, a door switch and a heater. */

#include "torpor/sensor/node.h"

/* `settled` is called from an interrupt, when the door's contact has stopped bouncing. */
void freezer_init(torpor_node_config_t *config, void (*settled)(bool open));

/* Reads temperature, humidity and battery. Returns whether it is too warm, or a missing value. */
torpor_value_t freezer_read(torpor_value_t climate[3]);

bool freezer_door_is_open(void);

/* Has `settled` called although the door has not moved. */
void freezer_check_door(void);

/* Heats for so long. Returns the number of defrosts since the boot. */
unsigned freezer_defrost(unsigned minutes);

/* Sixteen bytes that name the hardware */
torpor_value_t freezer_tag(void);

/* native.c: simulates the room, and makes SIGUSR2 move the door. */
void freezer_simulate(torpor_node_config_t *config, void (*moved)(void *unused), bool *open);

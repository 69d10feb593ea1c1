/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The sensor with its state folder. Failures print their cause and end the program. */

#include "options.h"
#include "topics.h"
#include "torpor/linux/store.h"
#include "torpor/sensor.h"

typedef struct {
    const options_t *options;
    torpor_linux_store_t store;
    torpor_linux_store_t backlog;
    topics_t topics;
    torpor_sensor_config_t config;
    torpor_sensor_t sensor;
    torpor_public_key_t advertised; /* the key in the folder's public files */
    uint8_t buf[1280];
} device_t;

/* Prints what was asked for from the public files, if another process holds the folder. */
bool device_print_if_held(const options_t *options);

/* Opens the state, makes a key if there is none, and applies the options that change the state. */
void device_open(device_t *device, const options_t *options, torpor_coap_client_t client);

/* Prints the key or the identity, if the options ask for them. */
void device_print(const options_t *options);

/* Rewrites the public files if the key has changed. */
void device_advertise(device_t *device);

/* The index of the topic, which is declared if need be; or -1 with `why` set. */
int device_topic(device_t *device, const char *name, const char *unit, const char **why);

/* Ends the program after a failed write, since nobody knows then what the disk holds. */
void device_check_disk(const device_t *device);

void device_close(device_t *device);

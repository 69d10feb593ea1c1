/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What an installer can put into the store, for the shell command and for the first boot. */

#include "torpor/sensor/provision.h"
#include "torpor/sign/lineage.h"

#define TORPOR_SETTING_MAX TORPOR_KIT_PATH_MAX

/* For the lists of what a console takes */
#ifdef MODULE_TORPOR_SENSOR_FAILOVER
#  define TORPOR_IF_FAILOVER(text) text
#else
#  define TORPOR_IF_FAILOVER(text) ""
#endif
#ifdef MODULE_TORPOR_SENSOR_PRIVATE
#  define TORPOR_IF_OWNER(text) text
#else
#  define TORPOR_IF_OWNER(text) ""
#endif

typedef struct {
    const char *name;
    int (*change)(torpor_store_t *store, torpor_bytes_t value);
    const char *wanted; /* the answer to a value that `change` calls invalid */
} torpor_setting_t;

/* NULL if there is none of that name */
const torpor_setting_t *torpor_setting_find(torpor_bytes_t name);

/* The bytes of hex digits, or none if they are anything else */
torpor_bytes_t torpor_setting_decode(uint8_t value[TORPOR_SETTING_MAX], torpor_bytes_t digits);

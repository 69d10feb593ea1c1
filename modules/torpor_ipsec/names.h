/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The words that the command reads and the listing prints. */

#include "torpor/ipsec/command.h"

#define FLAG_COUNT          7
#define PROTOCOL_NAME_COUNT 3

typedef struct {
    const char *name;
    uint8_t number;
} protocol_name_t;

extern const char *const torpor_ipsec_suite_names[TORPOR_IPSEC_SUITES];
extern const char *const torpor_ipsec_flag_names[FLAG_COUNT]; /* by bit */
extern const char *const torpor_ipsec_action_names[TORPOR_IPSEC_DISCARD + 1];
extern const protocol_name_t torpor_ipsec_protocol_names[PROTOCOL_NAME_COUNT];

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/sensor/node.h"

#define HEALTH_FIELDS 2

/* The supply in volts, and the number of the reset cause */
extern const torpor_field_t health_fields[HEALTH_FIELDS];

/* Publishes them under the index `topic`: after a reset until it works, then now and again. */
void health_report(unsigned topic);

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The broker's own health and metrics. Any thread may call. */

#include <stdio.h>

#include "options.h"
#include "role.h"

/* The same storage, with its publications counted and its commits timed. There is one at a time. */
torpor_broker_storage_t metrics_watch(torpor_broker_storage_t storage);

void metrics_role(role_t role);
void metrics_replica(bool synchronous);
void metrics_refusal(const char *cause);

/* The active broker's loop has come round. */
void metrics_alive(const torpor_broker_t *broker);

/* Writes the metrics in Prometheus's text format. */
void metrics_write(FILE *out);

/* Writes one line on the broker's state, and returns whether it is fit to take readings. */
bool metrics_write_health(FILE *out);

/* metrics_http.c: serves both over HTTP from now on, if the options ask for that. */
void metrics_serve(const options_t *options);

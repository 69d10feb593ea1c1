/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* Serves a site in PostgreSQL: stands by, takes over, steps down, and stands by again. */

#include "options.h"

void failover_serve(const options_t *options);

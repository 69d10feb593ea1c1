/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What the program does instead of serving, for a site in PostgreSQL. */

#include "options.h"

/* Carries out the action, or ends the program. */
void on_postgres(const options_t *options);

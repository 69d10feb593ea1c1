/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* Who may read: the rules in force, the --readers file, and the plain port. */

#include <stdio.h>

#include "options.h"
#include "torpor/broker/access.h"

/*
 * Call it once, before the broker opens. Ends the program if the file cannot be used. On PostgreSQL
 * the file is a copy of the site's shared rules, and nobody reads until those are taken.
 */
void readers_open(torpor_broker_t *broker, const options_t *options);

/* For torpor_broker_config_t */
extern const torpor_broker_access_t readers_access;

/* Puts the rules in `text` in force, whatever the flags said. With NULL, nobody reads. */
bool readers_take(FILE *text, const char *source);

/* Reads the file again if it has changed. */
void readers_refresh(void);

void readers_close(void);

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The lists that a site's brokers share, and putting them in force. */

#include "options.h"
#include "shared_list.h"

extern shared_list_t site_allow_list;
extern shared_list_t site_read_rules;

/* Ends the program if a copy's folder cannot be written. */
void site_lists_open(const options_t *options);

void site_lists_sync(torpor_postgres_t *site);

/* Call it before the broker opens, which already asks who is admitted. */
void site_lists_read(void);

/* Puts in force those that have changed, or `all`. */
void site_lists_apply(bool all);

void site_lists_close(void);

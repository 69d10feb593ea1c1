/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The program's one broker. On PostgreSQL it is opened anew at each takeover. */

#include "allow_list.h"
#include "options.h"
#include "torpor/broker.h"

/* How often files and lists are looked at */
#define REFRESH_MS 250

extern torpor_broker_t instance;
extern allow_list_t instance_allow_list;

/* Returns as torpor_broker_open() does. Call instance_close() in either case. */
int instance_open(const options_t *options, torpor_broker_storage_t storage, bool admit_any);

/* Adds what a broker needs to serve. */
void instance_equip(const options_t *options);

/* Puts instance_allow_list in force. */
void instance_review(void);

/* Prints that it serves, and where its list is from; NULL means that it admits any sensor. */
void instance_announce(const options_t *options, const char *list);

/* Does what is due, and serves for up to REFRESH_MS. */
void instance_run(void);

/* Returns the result of the last commit. */
int instance_close(void);

/* Ends the program if `result` is an error. */
void instance_check(int result, const char *doing);

/* Carries out --print-identity, --rotate-key or --retire-keys. */
void instance_manage_keys(const options_t *options, torpor_broker_storage_t storage);

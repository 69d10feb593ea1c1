/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* A broker whose state is a folder. */

#include "options.h"

#define DATABASE_FILE "broker.db"
#define RESTORED                                                                                   \
    "restored. Readings and receipts since the backup are gone, and each topic has its older "     \
    "value until the sensor sends it again"

/* Serves, or carries out the action; returns whether all was sound. */
bool on_sqlite(const options_t *options);

/* The allow file that the broker in this folder has used, to be freed by the caller, or NULL. */
char *on_sqlite_allow_file(const options_t *options, const char *folder);

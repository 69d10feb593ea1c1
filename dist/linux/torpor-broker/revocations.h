/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* Keeps the database's revocations in step with the allow file, so that they outlast its loss. */

#include "allow_list.h"
#include "torpor/linux/database.h"

/* Works out which revocations hold although `list` lacks them. */
void revocations_compare(torpor_database_t *database, const allow_list_t *list);

/* Stores what the comparison found. The broker must have no uncommitted writes. */
void revocations_store(torpor_database_t *database);

bool revocations_hold(const uint8_t *identity);

/* Backs up the database with the revocations of the file `allow`; returns whether all was sound. */
bool revocations_back_up(const char *database, const char *allow, const char *to);

void revocations_close(void);

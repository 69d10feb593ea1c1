/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* The text of the read rules, as doc/spec/access.md specifies it. */

#include <stdio.h>

#include "torpor/broker/access.h"

typedef struct {
    char client[TORPOR_NAME_MAX + 1];
    uint8_t kind;
    uint8_t identity[TORPOR_IDENTITY_SIZE];
} read_rule_t;

/* The rules of one client, within the sorted table */
typedef struct {
    const read_rule_t *first;
    size_t count;
} rule_run_t;

/* Zeroed, it lets nobody read. */
typedef struct {
    read_rule_t *rules;
    size_t count;
    size_t room;
    rule_run_t *clients;
    size_t client_count;
    rule_run_t anyone;
} read_rules_t;

/*
 * Fills `rules` from `text`, and returns whether all of it was good. A bad line gives nothing, and
 * the first is reported as being in `source`. A text that cannot be read to its end gives nothing.
 */
bool read_rules_parse(read_rules_t *rules, FILE *text, const char *source);

/* Only checks and reports. */
bool read_rules_valid(FILE *text, const char *source);

/* `client` is NULL for one that has proved no name. */
torpor_sight_t read_rules_sight(const read_rules_t *rules, const char *client);
bool read_rules_cover(const read_rules_t *rules, const char *client, const uint8_t *identity);

void read_rules_free(read_rules_t *rules);

/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    ACTION_SERVE,
    ACTION_PRINT_IDENTITY,
    ACTION_BACKUP,
    ACTION_RESTORE,
    ACTION_ROTATE_KEY,
    ACTION_RETIRE_KEYS,
    ACTION_DISCARD_DAMAGED,
    ACTION_MOVE,
    ACTION_SYNC,
} action_t;

typedef struct {
    action_t action;
    const char *file; /* of a backup or a restore, or where the state moves to */
    const char *listen;
    const char *state;
    const char *url; /* `state` or `file`, whichever is PostgreSQL's, or NULL. Never print it. */
    const char *site;
    const char *shared_address;
    uint32_t takeover; /* seconds */
    const char *metrics_listen;
    uint16_t metrics_port;
    const char *allow;
    const char *certificate;
    const char *key;
    const char *psk;
    const char *client_ca;
    const char *readers;
    bool secure_readers;
    const char *directory; /* the URI of an outside one */
    const char *base;
    uint32_t directory_lifetime;
    bool no_directory;
    uint16_t port;
    uint16_t coaps_port;
    bool tcp;
    uint32_t capacity;
    uint32_t history;
    uint32_t rate;
    uint32_t max_age;
} options_t;

/* Ends the program after --help, and on a command line that cannot be used. */
options_t options_parse(int argc, char **argv);

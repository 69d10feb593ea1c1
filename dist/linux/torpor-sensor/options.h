/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

#include "torpor/crypto/ecdh.h"

typedef struct {
    const char *broker;
    const char *state;
    uint64_t count;       /* or 0 for no end */
    uint64_t interval_ms; /* or 0 if none was given */
    torpor_curve_t curve;
    bool curve_given;
    bool from_stdin;
    bool no_time;
    bool seal;
    bool jws;
    bool encrypt;
    uint16_t confirm_every;
    uint16_t backlog;
    uint8_t batch;

    /* These act on the state, and need no broker. */
    bool print_key;
    bool print_identity;
    bool rotate;
    bool reset;
    bool end_privacy;
    const char *pin;
    const char *controller;
    const char *kit;
    const char *owner;
} options_t;

/* Ends the program after --help, and on a command line that cannot be used. */
options_t options_parse(int argc, char **argv);

static inline bool options_change_state(const options_t *options)
{
    return options->rotate || options->reset || options->pin || options->controller ||
           options->kit || options->owner || options->end_privacy;
}

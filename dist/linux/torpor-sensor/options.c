/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "options.h"
#include "torpor/linux/system.h"
#include "torpor/sensor.h"

#define INTERVAL_MIN  0.01
#define BACKLOG_MAX   1024
#define BATCH_BACKLOG 256

static const char _help[] =
    "Usage: torpor-sensor --broker URI --state DIR [OPTION...]\n"
    "Signs and publishes this machine's load average, or values from standard input.\n"
    "\n"
    "  --broker URI        coap://HOST[:PORT] or coap+tcp://HOST[:PORT]\n"
    "  --state DIR         where its key and counter are kept; created if missing\n"
    "  --count N           stop after N readings\n"
    "  --interval SECONDS  between readings, such as 0.01 or 5m (10; none with --stdin)\n"
    "  --alg NAME          ed25519 (the default) or es256, for a new key\n"
    "  --stdin             publish lines of the form: name value [unit]\n"
    "  --confirm-every N   ask for a reply to every Nth reading (10)\n"
    "  --no-time           send no timestamp\n"
    "  --seal              encrypt readings on their way to the broker\n"
    "  --jws               publish JWS over SenML JSON instead of COSE\n"
    "  --backlog N         keep up to N unconfirmed readings, and send them later\n"
    "  --batch N           collect N readings and sign them once\n"
    "\n"
    "Without a broker:\n"
    "  --print-key         print the public key as a JWK, making a key if there is none\n"
    "  --print-identity    print the identity\n"
    "  --pin IDENTITY      trust only this broker\n"
    "  --controller HEX    obey commands signed by this COSE_Key\n"
    "  --kit HEX           the path that proves membership of a kit\n"
    "  --rotate            replace the key, keeping the identity\n"
    "  --reset             erase everything and take a new identity\n"
    "\n"
    "Exit status: 0, 1 if a reading could not be published, 2 for unusable input.\n"
    "Example: echo 'temp 21.5 Cel' | torpor-sensor --broker coap://[::1] --state s --stdin\n";

static const struct option _options[] = {
    { "broker", required_argument, NULL, 'b' },
    { "state", required_argument, NULL, 's' },
    { "count", required_argument, NULL, 'n' },
    { "interval", required_argument, NULL, 'i' },
    { "alg", required_argument, NULL, 'a' },
    { "stdin", no_argument, NULL, '0' },
    { "confirm-every", required_argument, NULL, 'c' },
    { "no-time", no_argument, NULL, 't' },
    { "seal", no_argument, NULL, 'e' },
    { "jws", no_argument, NULL, 'j' },
    { "backlog", required_argument, NULL, 'l' },
    { "batch", required_argument, NULL, 'B' },
    { "print-key", no_argument, NULL, 'K' },
    { "print-identity", no_argument, NULL, 'I' },
    { "pin", required_argument, NULL, 'p' },
    { "controller", required_argument, NULL, 'C' },
    { "kit", required_argument, NULL, 'k' },
    { "rotate", no_argument, NULL, 'r' },
    { "reset", no_argument, NULL, 'R' },
    { "help", no_argument, NULL, 'h' },
    { 0 },
};

static torpor_curve_t _curve(const char *name)
{
    if (strcasecmp(name, "es256") != 0 && strcasecmp(name, "ed25519") != 0) {
        errx(TORPOR_EXIT_USAGE, "--alg takes ed25519 or es256, not '%s'", name);
    }
    return strcasecmp(name, "es256") == 0 ? TORPOR_CURVE_P256 : TORPOR_CURVE_25519;
}

static void _apply(options_t *options, int option)
{
    switch (option) {
    case 'b':
        options->broker = optarg;
        break;
    case 's':
        options->state = optarg;
        break;
    case 'n':
        options->count = torpor_linux_number("--count", optarg, 1, UINT64_MAX);
        break;
    case 'i':
        options->interval_ms = (uint64_t)(TORPOR_MS_PER_SECOND *
                                          torpor_linux_seconds("--interval", optarg, INTERVAL_MIN,
                                                               TORPOR_INTERVAL_MAX));
        break;
    case 'a':
        options->curve = _curve(optarg);
        options->curve_given = true;
        break;
    case '0':
        options->from_stdin = true;
        break;
    case 'c':
        options->confirm_every = (uint16_t)torpor_linux_number("--confirm-every", optarg, 1, 10000);
        break;
    case 't':
        options->no_time = true;
        break;
    case 'e':
        options->seal = true;
        break;
    case 'j':
        options->jws = true;
        break;
    case 'l':
        options->backlog = (uint16_t)torpor_linux_number("--backlog", optarg, 1, BACKLOG_MAX);
        break;
    case 'B':
        options->batch = (uint8_t)torpor_linux_number("--batch", optarg, 1, UINT8_MAX);
        break;
    case 'K':
        options->print_key = true;
        break;
    case 'I':
        options->print_identity = true;
        break;
    case 'p':
        options->pin = optarg;
        break;
    case 'C':
        options->controller = optarg;
        break;
    case 'k':
        options->kit = optarg;
        break;
    case 'r':
        options->rotate = true;
        break;
    case 'R':
        options->reset = true;
        break;
    }
}

options_t options_parse(int argc, char **argv)
{
    options_t options = { .curve = TORPOR_CURVE_25519, .confirm_every = 10 };

    for (int option; (option = torpor_linux_option(argc, argv, _options, _help)) != -1;) {
        _apply(&options, option);
    }
    if (!options.state || !*options.state) {
        errx(TORPOR_EXIT_USAGE, "--state DIR is required; see --help");
    }
    if (options.print_key || options.print_identity) {
        options.broker = NULL;
    }
    else if (!options.broker && !options_change_state(&options)) {
        errx(TORPOR_EXIT_USAGE, "--broker URI is required; see --help");
    }
    options.backlog = options.batch > 0 && options.backlog == 0 ? BATCH_BACKLOG : options.backlog;
    if (options.batch > options.backlog) {
        errx(TORPOR_EXIT_USAGE, "--batch cannot exceed --backlog");
    }
    if (options.batch > 0 && options.jws) {
        errx(TORPOR_EXIT_USAGE, "batches are COSE, so --batch excludes --jws");
    }
    return options;
}

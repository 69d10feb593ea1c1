/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "options.h"
#include "torpor/linux/system.h"
#include "torpor/rd.h"

#define CAPACITY_MAX (1 << 20)
#define MILLION      1000000

static const char _help[] =
    "Usage: torpor-broker --state DIR [OPTION...]\n"
    "Checks the signed readings of sleeping sensors, and serves them over CoAP.\n"
    "\n"
    "  --state DIR       where its keys, sensors and history are kept; created if missing\n"
    "  --listen ADDR     address to listen on (::1); :: is every address\n"
    "  --port N          CoAP's port (5683)\n"
    "  --allow FILE      the sensors to admit, one identity a line; created if missing.\n"
    "                    Without it: any sensor on loopback, else those in DIR/allow\n"
    "  --tcp             also listen for CoAP over TCP, and over TLS with --cert\n"
    "  --cert FILE       serve coaps with this PEM certificate chain\n"
    "  --key FILE        its private key, if that is not in the same file\n"
    "  --psk FILE        serve coaps to the clients in FILE, one name:secret a line\n"
    "  --coaps-port N    the port for coaps (one above --port)\n"
    "  --capacity N      most sensors (20000)\n"
    "  --history N       publications kept for each topic (1000)\n"
    "  --rate N          signed messages a second from one address (1000)\n"
    "  --max-age SECONDS refuse a reading whose time is older (3600)\n"
    "\n"
    "It is also a resource directory (RFC 9176) that lists its sensors:\n"
    "  --base URI        the URI in links to this broker (the address it is reached at)\n"
    "  --directory URI   instead, register the sensors with this outside directory\n"
    "  --directory-lifetime SECONDS  the lifetime of those registrations (3600)\n"
    "  --no-directory    do neither\n"
    "\n"
    "Instead of serving:\n"
    "  --print-identity  print the identity that sensors pin\n"
    "  --backup FILE     copy the state, with secret keys and revocations, to a new file\n"
    "  --restore FILE    replace the state by a backup\n"
    "  --rotate-key      make new keys; sensors move to them by themselves\n"
    "  --retire-keys     erase all keys but the newest\n"
    "  --discard-damaged delete the records that are reported as damaged\n"
    "The first two work while the broker runs.\n"
    "\n"
    "Example: torpor-broker --listen :: --state /var/lib/torpor --allow sensors.txt\n";

static const struct option _options[] = {
    { "state", required_argument, NULL, 's' },
    { "listen", required_argument, NULL, 'l' },
    { "port", required_argument, NULL, 'p' },
    { "allow", required_argument, NULL, 'a' },
    { "tcp", no_argument, NULL, 't' },
    { "cert", required_argument, NULL, 'c' },
    { "key", required_argument, NULL, 'k' },
    { "psk", required_argument, NULL, 'K' },
    { "coaps-port", required_argument, NULL, 'P' },
    { "capacity", required_argument, NULL, 'n' },
    { "history", required_argument, NULL, 'H' },
    { "rate", required_argument, NULL, 'r' },
    { "max-age", required_argument, NULL, 'm' },
    { "base", required_argument, NULL, 'B' },
    { "directory", required_argument, NULL, 'd' },
    { "directory-lifetime", required_argument, NULL, 'L' },
    { "no-directory", no_argument, NULL, 'N' },
    { "print-identity", no_argument, NULL, ACTION_PRINT_IDENTITY },
    { "backup", required_argument, NULL, ACTION_BACKUP },
    { "restore", required_argument, NULL, ACTION_RESTORE },
    { "rotate-key", no_argument, NULL, ACTION_ROTATE_KEY },
    { "retire-keys", no_argument, NULL, ACTION_RETIRE_KEYS },
    { "discard-damaged", no_argument, NULL, ACTION_DISCARD_DAMAGED },
    { "help", no_argument, NULL, 'h' },
    { 0 },
};

static void _apply(options_t *options, int option)
{
    switch (option) {
    case 's':
        options->state = optarg;
        break;
    case 'l':
        options->listen = optarg;
        break;
    case 'p':
        options->port = (uint16_t)torpor_linux_number("--port", optarg, 1, UINT16_MAX);
        break;
    case 'a':
        options->allow = optarg;
        break;
    case 't':
        options->tcp = true;
        break;
    case 'c':
        options->certificate = optarg;
        break;
    case 'k':
        options->key = optarg;
        break;
    case 'K':
        options->psk = optarg;
        break;
    case 'P':
        options->coaps_port = (uint16_t)torpor_linux_number("--coaps-port", optarg, 1, UINT16_MAX);
        break;
    case 'n':
        options->capacity = (uint32_t)torpor_linux_number("--capacity", optarg, 1, CAPACITY_MAX);
        break;
    case 'H':
        options->history = (uint32_t)torpor_linux_number("--history", optarg, 1, MILLION);
        break;
    case 'r':
        options->rate = (uint32_t)torpor_linux_number("--rate", optarg, 1, MILLION);
        break;
    case 'm':
        options->max_age = (uint32_t)torpor_linux_seconds("--max-age", optarg, 1, UINT32_MAX);
        break;
    case 'B':
        options->base = optarg;
        break;
    case 'd':
        options->directory = optarg;
        break;
    case 'L':
        options->directory_lifetime =
            (uint32_t)torpor_linux_seconds("--directory-lifetime", optarg, 1, UINT32_MAX);
        break;
    case 'N':
        options->no_directory = true;
        break;
    default:
        if (options->action != ACTION_SERVE) {
            errx(TORPOR_EXIT_USAGE, "give only one of the options that replace serving");
        }
        options->action = (action_t)option;
        options->file = optarg;
    }
}

options_t options_parse(int argc, char **argv)
{
    options_t options = {
        .listen = "::1",
        .port = 5683,
        .capacity = 20000,
        .history = 1000,
        .rate = 1000,
        .max_age = 3600,
        .directory_lifetime = 3600,
    };

    for (int option; (option = torpor_linux_option(argc, argv, _options, _help)) != -1;) {
        _apply(&options, option);
    }
    if (!options.state || !*options.state) {
        errx(TORPOR_EXIT_USAGE, "--state DIR is required; see --help");
    }
    if (options.key && !options.certificate) {
        errx(TORPOR_EXIT_USAGE, "--key needs --cert");
    }
    if (options.directory && options.no_directory) {
        errx(TORPOR_EXIT_USAGE, "give --directory or --no-directory, not both");
    }
    if (options.base && !torpor_rd_base_valid(options.base)) {
        errx(TORPOR_EXIT_USAGE, "--base takes a URI such as coap://host, of up to %d characters",
             TORPOR_RD_BASE_SIZE - 1);
    }
    options.coaps_port = options.coaps_port ? options.coaps_port : options.port + 1;
    return options;
}

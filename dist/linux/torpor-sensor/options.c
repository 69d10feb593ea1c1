/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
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
    "  --broker URI        coap://HOST[:PORT] or coap+tcp://HOST[:PORT]; a standby's URI may\n"
    "                      follow after a comma\n"
    "  --state DIR         where its key and counter are kept; created if missing\n"
    "  --count N           stop after N readings\n"
    "  --interval SECONDS  between readings, such as 0.01 or 5m (10; none with --stdin)\n"
    "  --alg NAME          ed25519 (the default) or es256, for a new key\n"
    "  --stdin             publish lines of the form: name value [unit]\n"
    "  --confirm-every N   ask for a reply to every Nth reading (10)\n"
    "  --no-time           send no timestamp\n"
    "  --seal              encrypt readings on their way to the broker\n"
    "  --private           encrypt readings so that only the owner's readers can read them;\n"
    "                      the state folder remembers this\n"
    "  --no-private        publish in clear again\n"
    "  --jws               publish JWS over SenML JSON instead of COSE\n"
    "  --backlog N         keep up to N unconfirmed readings, and send them later\n"
    "  --batch N           collect N readings and sign them once\n"
    "\n"
    "Without a broker:\n"
    "  --print-key         print the public key as a JWK, making a key if there is none\n"
    "  --print-identity    print the identity\n"
    "  --pin IDENTITY      trust only this broker\n"
    "  --controller HEX    obey commands signed by this COSE_Key\n"
    "  --owner HEX         make private readings' keys for what `torpor reader` printed\n"
    "  --kit HEX           the path that proves membership of a kit\n"
    "  --rotate            replace the key, keeping the identity\n"
    "  --reset             erase everything and take a new identity\n"
    "\n"
    "Exit status: 0, 1 if a reading could not be published, 2 for unusable input.\n"
    "Example: echo 'temp 21.5 Cel' | torpor-sensor --broker coap://[::1] --state s --stdin\n";

static void _take_algorithm(const torpor_flag_t *flag, char *name)
{
    options_t *options = flag->value;

    if (strcasecmp(name, "es256") != 0 && strcasecmp(name, "ed25519") != 0) {
        errx(TORPOR_EXIT_USAGE, "--alg takes ed25519 or es256, not '%s'", name);
    }
    options->curve = strcasecmp(name, "es256") == 0 ? TORPOR_CURVE_P256 : TORPOR_CURVE_25519;
    options->curve_given = true;
}

static void _take_interval(const torpor_flag_t *flag, char *text)
{
    double seconds = torpor_linux_seconds(flag->name, text, INTERVAL_MIN, TORPOR_INTERVAL_MAX);
    *(uint64_t *)flag->value = (uint64_t)(TORPOR_MS_PER_SECOND * seconds);
}

options_t options_parse(int argc, char **argv)
{
    options_t options = { .curve = TORPOR_CURVE_25519, .confirm_every = 10 };
    const torpor_flag_t flags[] = {
        TORPOR_FLAG_TEXT("--broker", options.broker),
        TORPOR_FLAG_TEXT("--state", options.state),
        TORPOR_FLAG_NUMBER("--count", options.count, 1, UINT64_MAX),
        { "--interval", _take_interval, .value = &options.interval_ms },
        { "--alg", _take_algorithm, .value = &options },
        TORPOR_FLAG_SWITCH("--stdin", options.from_stdin),
        TORPOR_FLAG_NUMBER("--confirm-every", options.confirm_every, 1, 10000),
        TORPOR_FLAG_SWITCH("--no-time", options.no_time),
        TORPOR_FLAG_SWITCH("--seal", options.seal),
        TORPOR_FLAG_SWITCH("--private", options.encrypt),
        TORPOR_FLAG_SWITCH("--no-private", options.end_privacy),
        TORPOR_FLAG_SWITCH("--jws", options.jws),
        TORPOR_FLAG_NUMBER("--backlog", options.backlog, 1, BACKLOG_MAX),
        TORPOR_FLAG_NUMBER("--batch", options.batch, 1, UINT8_MAX),
        TORPOR_FLAG_SWITCH("--print-key", options.print_key),
        TORPOR_FLAG_SWITCH("--print-identity", options.print_identity),
        TORPOR_FLAG_TEXT("--pin", options.pin),
        TORPOR_FLAG_TEXT("--controller", options.controller),
        TORPOR_FLAG_TEXT("--owner", options.owner),
        TORPOR_FLAG_TEXT("--kit", options.kit),
        TORPOR_FLAG_SWITCH("--rotate", options.rotate),
        TORPOR_FLAG_SWITCH("--reset", options.reset),
        { 0 },
    };

    torpor_linux_flags(argc, argv, flags, _help);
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
    if (options.encrypt && options.end_privacy) {
        errx(TORPOR_EXIT_USAGE, "give --private or --no-private, not both");
    }
    if (options.encrypt && options.jws) {
        errx(TORPOR_EXIT_USAGE, "private readings are COSE, so --private excludes --jws");
    }
    return options;
}

/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <string.h>

#include "options.h"
#include "torpor/linux/postgres.h"
#include "torpor/linux/system.h"
#include "torpor/rd.h"

#define CAPACITY_MAX (1 << 20)
#define MILLION      1000000
#define TAKEOVER_MAX 3600
#define SITE_MAX     96

static const char _help[] =
    "Usage: torpor-broker --state DIR|URL [OPTION...]\n"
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
    "  --client-ca FILE  know a client by the common name in a certificate from this authority\n"
    "  --readers FILE    who may see what: on each line a client, then identities or *\n"
    "  --secure-readers  serve readers over coaps only, and leave the plain port to sensors\n"
    "  --coaps-port N    the port for coaps (one above --port)\n"
    "  --capacity N      most sensors (20000)\n"
    "  --history N       publications kept for each topic (1000)\n"
    "  --rate N          signed messages a second from one address (1000)\n"
    "  --max-age SECONDS refuse a reading whose time is older (3600)\n"
    "  --metrics-port N  serve /health and Prometheus's /metrics over HTTP\n"
    "  --metrics-listen ADDR  the address for that (::1)\n"
    "\n"
    "With --state postgresql://USER@HOST/DATABASE, one broker of a site is active and the\n"
    "others stand by. The password comes from ~/.pgpass, PGPASSFILE or PGPASSWORD.\n"
    "  --site NAME       which of the database's sites (default)\n"
    "  --takeover SECONDS  how long the active broker or the database may be silent (3)\n"
    "  --shared-address ADDR  an address that moves to the active broker; observers there\n"
    "                    are carried over a takeover\n"
    "--allow and --readers then name this machine's copies of the site's lists; edit any.\n"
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
    "  --move-to DIR|URL move the state to PostgreSQL, or from it\n"
    "  --sync            share this machine's edits of the site's lists, and fetch others'\n"
    "The first two work while the broker runs; on PostgreSQL, all but --restore and --move-to.\n"
    "\n"
    "Example: torpor-broker --listen :: --state /var/lib/torpor --allow sensors.txt\n";

#define ACTION(flag, action, no_file)                                                              \
    { flag, _take_action, &options, .min = (action), .alone = (no_file) }

static void _take_action(const torpor_flag_t *flag, char *file)
{
    options_t *options = flag->value;

    if (options->action != ACTION_SERVE) {
        errx(TORPOR_EXIT_USAGE, "give only one of the options that replace serving");
    }
    options->action = (action_t)flag->min;
    options->file = file;
}

/* What merely looks like a URL must not become a folder, with a password in its name. */
static bool _is_url(const char *text)
{
    bool is = strncmp(text, "postgresql://", strlen("postgresql://")) == 0 ||
              strncmp(text, "postgres://", strlen("postgres://")) == 0;

    if (is) {
        torpor_postgres_check_url(text);
    }
    else if (strstr(text, "://") || strcasestr(text, "postgresql:") ||
             strcasestr(text, "postgres:") || strstr(text, "dbname=") ||
             strstr(text, "password=")) {
        errx(TORPOR_EXIT_USAGE, "a state is a folder, or a URL that starts with postgresql://");
    }
    return is;
}

static void _settle_database(options_t *options)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

    options->url = _is_url(options->state) ? options->state : NULL;
    if (options->action == ACTION_MOVE) {
        if (_is_url(options->file) == (options->url != NULL) || !*options->file) {
            errx(TORPOR_EXIT_USAGE, "--move-to moves between a folder and a postgresql:// URL; "
                                    "between two of a kind, use --backup and --restore");
        }
        options->url = options->url ? options->url : options->file;
    }
    if (!options->url &&
        (options->site || options->shared_address || options->action == ACTION_SYNC)) {
        errx(TORPOR_EXIT_USAGE,
             "--site, --shared-address and --sync need --state postgresql://...");
    }
    if (options->action == ACTION_SYNC && !options->allow && !options->readers) {
        errx(TORPOR_EXIT_USAGE, "--sync needs --allow FILE or --readers FILE");
    }
    options->site = options->site ? options->site : "default";
    size_t len = strspn(options->site, letters);
    if (len == 0 || len > SITE_MAX || options->site[len]) {
        errx(TORPOR_EXIT_USAGE, "--site takes up to %d letters, digits and the signs - _ .",
             SITE_MAX);
    }
}

options_t options_parse(int argc, char **argv)
{
    options_t options = {
        .listen = "::1",
        .port = 5683,
        .metrics_listen = "::1",
        .takeover = 3,
        .capacity = 20000,
        .history = 1000,
        .rate = 1000,
        .max_age = 3600,
        .directory_lifetime = 3600,
    };
    const torpor_flag_t flags[] = {
        TORPOR_FLAG_TEXT("--state", options.state),
        TORPOR_FLAG_TEXT("--listen", options.listen),
        TORPOR_FLAG_NUMBER("--port", options.port, 1, UINT16_MAX),
        TORPOR_FLAG_TEXT("--allow", options.allow),
        TORPOR_FLAG_SWITCH("--tcp", options.tcp),
        TORPOR_FLAG_TEXT("--cert", options.certificate),
        TORPOR_FLAG_TEXT("--key", options.key),
        TORPOR_FLAG_TEXT("--psk", options.psk),
        TORPOR_FLAG_TEXT("--client-ca", options.client_ca),
        TORPOR_FLAG_TEXT("--readers", options.readers),
        TORPOR_FLAG_SWITCH("--secure-readers", options.secure_readers),
        TORPOR_FLAG_NUMBER("--coaps-port", options.coaps_port, 1, UINT16_MAX),
        TORPOR_FLAG_NUMBER("--capacity", options.capacity, 1, CAPACITY_MAX),
        TORPOR_FLAG_NUMBER("--history", options.history, 1, MILLION),
        TORPOR_FLAG_NUMBER("--rate", options.rate, 1, MILLION),
        TORPOR_FLAG_SECONDS("--max-age", options.max_age, UINT32_MAX),
        TORPOR_FLAG_TEXT("--base", options.base),
        TORPOR_FLAG_TEXT("--directory", options.directory),
        TORPOR_FLAG_SECONDS("--directory-lifetime", options.directory_lifetime, UINT32_MAX),
        TORPOR_FLAG_SWITCH("--no-directory", options.no_directory),
        TORPOR_FLAG_TEXT("--site", options.site),
        TORPOR_FLAG_TEXT("--shared-address", options.shared_address),
        TORPOR_FLAG_SECONDS("--takeover", options.takeover, TAKEOVER_MAX),
        TORPOR_FLAG_NUMBER("--metrics-port", options.metrics_port, 1, UINT16_MAX),
        TORPOR_FLAG_TEXT("--metrics-listen", options.metrics_listen),
        ACTION("--move-to", ACTION_MOVE, false),
        ACTION("--sync", ACTION_SYNC, true),
        ACTION("--print-identity", ACTION_PRINT_IDENTITY, true),
        ACTION("--backup", ACTION_BACKUP, false),
        ACTION("--restore", ACTION_RESTORE, false),
        ACTION("--rotate-key", ACTION_ROTATE_KEY, true),
        ACTION("--retire-keys", ACTION_RETIRE_KEYS, true),
        ACTION("--discard-damaged", ACTION_DISCARD_DAMAGED, true),
        { 0 },
    };

    torpor_linux_flags(argc, argv, flags, _help);
    if (!options.state || !*options.state) {
        errx(TORPOR_EXIT_USAGE, "--state DIR is required; see --help");
    }
    _settle_database(&options);
    if (options.key && !options.certificate) {
        errx(TORPOR_EXIT_USAGE, "--key needs --cert");
    }
    if (options.client_ca && !options.certificate) {
        errx(TORPOR_EXIT_USAGE, "--client-ca needs --cert");
    }
    if (options.secure_readers && !options.certificate && !options.psk) {
        errx(TORPOR_EXIT_USAGE, "--secure-readers needs --psk or --cert");
    }
    if (options.directory && (options.readers || options.secure_readers)) {
        errx(TORPOR_EXIT_USAGE, "an outside --directory would list the sensors to anyone, so it "
                                "cannot go with --readers or --secure-readers");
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

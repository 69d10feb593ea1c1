/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "allow_list.h"
#include "directory.h"
#include "revocations.h"
#include "server.h"
#include "torpor/linux/database.h"
#include "torpor/linux/system.h"

#define OBSERVERS_MAX     100000
#define SHELF_SIZE        131072
#define MAX_SKEW_SECONDS  300
#define REFRESH_MS        250
#define ERRORS_PER_SECOND 20

static torpor_broker_t _broker;
static torpor_broker_config_t _config;
static uint8_t _shelf[SHELF_SIZE];
static allow_list_t _allow_list;

static torpor_listing_t _listing(void *context, const uint8_t identity[TORPOR_IDENTITY_SIZE])
{
    (void)context;
    return revocations_hold(identity) ? TORPOR_REVOKED : allow_list_find(&_allow_list, identity);
}

/* Anyone can cause refusals, so their lines are rationed. */
static void _report(void *context, const uint8_t *identity, const char *what, bool error)
{
    static uint64_t second;
    static unsigned errors;
    char name[TORPOR_IDENTITY_HEX + 1] = "a message";
    (void)context;

    errors = second == _broker.now.time ? errors + error : error;
    second = _broker.now.time;
    if (identity) {
        torpor_identity_text(name, identity);
    }
    if (!error) {
        printf("%s %s\n", name, what);
    }
    else if (errors <= ERRORS_PER_SECOND) {
        warnx("%s refused: %s%s", name, what, errors == ERRORS_PER_SECOND ? " (and more)" : "");
    }
}

static const char *_identity_text(void)
{
    static char text[TORPOR_IDENTITY_HEX + 1];

    torpor_identity_text(text, torpor_broker_identity(&_broker));
    return text;
}

static void _check(int result, const char *doing)
{
    if (result < 0) {
        errx(EXIT_FAILURE, "cannot %s: %s", doing,
             result == -EOVERFLOW ? "there are four key sets; use --retire-keys first" :
             result == -EBADMSG   ? "it is damaged, or from a newer release" :
                                    strerror(-result));
    }
}

static void _open(const options_t *options, torpor_database_t *database, bool admit_any)
{
    _config = (torpor_broker_config_t){
        .storage = torpor_database_storage(database),
        .rng = torpor_rng_system(),
        .slots = torpor_linux_allocate(options->capacity, sizeof(*_config.slots)),
        .slot_count = options->capacity,
        .observers = torpor_linux_allocate(OBSERVERS_MAX, sizeof(*_config.observers)),
        .observer_count = OBSERVERS_MAX,
        .rate = options->rate,
        .max_age = options->max_age,
        .max_skew = MAX_SKEW_SECONDS,
        .admit_any = admit_any,
        .listing = _listing,
        .notify = server_notify,
        .hold = server_hold,
        .report = _report,
        .shelf = _shelf,
        .shelf_size = sizeof(_shelf),
    };
    _check(torpor_broker_open(&_broker, &_config, server_now()), "load the state");
}

static void _apply_allow_list(torpor_database_t *database)
{
    torpor_now_t now = server_now();
    uint64_t left = _allow_list.open_until > now.time ? _allow_list.open_until - now.time : 0;

    torpor_broker_set_window(&_broker, _allow_list.open_until, now.ms + left * TORPOR_MS_PER_SECOND,
                             _allow_list.quota);
    if (torpor_broker_review(&_broker) < 0) {
        warnx("revoked sensors are refused, but could not be deleted");
    }
    revocations_store(database);
    _allow_list.was_lost = false;
}

static void _serve(const options_t *options, torpor_database_t *database)
{
    bool admit_any = !options->allow && server_is_loopback(options->listen);
    char *default_allow = torpor_linux_path(options->state, "allow");

    if (!admit_any) {
        allow_list_open(&_allow_list, options->allow ? options->allow : default_allow);
    }
    char *absolute = admit_any ? NULL : realpath(_allow_list.path, NULL);
    torpor_database_note_allow_file(database, absolute);
    free(absolute);
    revocations_compare(database, &_allow_list);
    _open(options, database, admit_any);
    _config.service = directory_open(&_broker, options);
    _apply_allow_list(database);
    server_open(&_broker, options);
    torpor_linux_catch_stop();
    printf("broker %s listening on %s port %u, admitting %s%s\n", _identity_text(), options->listen,
           options->port, admit_any ? "any sensor" : "the sensors in ",
           admit_any ? "" : _allow_list.path);

    for (uint64_t refresh_at = 0; !torpor_linux_stopping();) {
        torpor_now_t now = server_now();
        if (now.ms >= refresh_at) {
            refresh_at = now.ms + REFRESH_MS;
            if (allow_list_refresh(&_allow_list)) {
                revocations_compare(database, &_allow_list);
                _apply_allow_list(database);
                printf(_allow_list.faulty ? "took only the revocations from %s\n" :
                                            "read %s again\n",
                       _allow_list.path);
            }
        }
        uint32_t wait = torpor_broker_poll(&_broker, now);
        uint32_t directory_wait = directory_poll(now);
        wait = directory_wait < wait ? directory_wait : wait;
        server_run(wait < 1 ? 1 : wait > REFRESH_MS ? REFRESH_MS : wait);
    }
    directory_close();
    _check(torpor_broker_close(&_broker), "store the last readings");
    server_close();
    allow_list_close(&_allow_list);
    revocations_close();
    free(default_allow);
}

static void _manage_keys(const options_t *options, torpor_database_t *database)
{
    _open(options, database, true);
    if (options->action == ACTION_ROTATE_KEY) {
        _check(torpor_broker_rotate_key(&_broker), "rotate the key");
    }
    else if (options->action == ACTION_RETIRE_KEYS) {
        _check(torpor_broker_retire_keys(&_broker), "retire the old keys");
        torpor_database_scrub(database);
    }
    puts(_identity_text());
    torpor_broker_close(&_broker);
}

static bool _back_up(const options_t *options, const char *path)
{
    char *noted = options->allow ? NULL : torpor_database_allow_file(path);
    char *usual = torpor_linux_path(options->state, "allow");
    const char *allow = options->allow           ? options->allow :
                        noted                    ? noted :
                        access(usual, F_OK) == 0 ? usual :
                                                   NULL;
    bool sound = revocations_back_up(path, allow, options->file);

    free(noted);
    free(usual);
    return sound;
}

static void _use_database(const options_t *options, torpor_database_t *database)
{
    if (options->action == ACTION_SERVE) {
        _serve(options, database);
    }
    else if (options->action == ACTION_DISCARD_DAMAGED) {
        torpor_database_discard_damaged(database);
    }
    else {
        _manage_keys(options, database);
    }
    torpor_database_close(database);
}

int main(int argc, char **argv)
{
    options_t options = options_parse(argc, argv);
    char *path = torpor_linux_path(options.state, "broker.db");
    bool good = true;

    umask(S_IRWXG | S_IRWXO);
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    bool only_reads = options.action == ACTION_BACKUP ||
                      (options.action == ACTION_PRINT_IDENTITY && access(path, F_OK) == 0);
    if (!only_reads) {
        torpor_linux_hold_state(options.state);
    }
    if (options.action == ACTION_BACKUP) {
        good = _back_up(&options, path);
    }
    else if (options.action == ACTION_RESTORE) {
        torpor_database_restore(options.file, path);
        warnx("restored. Readings and receipts since the backup are gone, and each topic has its "
              "older value until the sensor sends it again");
    }
    else {
        _use_database(&options, only_reads ?
                                    torpor_database_open_keys(path) :
                                    torpor_database_open(path, options.capacity, options.history));
    }
    free(_config.slots);
    free(_config.observers);
    free(path);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}

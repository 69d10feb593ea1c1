/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "directory.h"
#include "instance.h"
#include "metrics.h"
#include "readers.h"
#include "revocations.h"
#include "server.h"
#include "torpor/linux/system.h"

#define OBSERVERS_MAX     100000
#define SHELF_SIZE        131072
#define MAX_SKEW_SECONDS  300
#define ERRORS_PER_SECOND 20

torpor_broker_t instance;
allow_list_t instance_allow_list;

static torpor_broker_config_t _config;
static uint8_t _shelf[SHELF_SIZE];
static bool _equipped;

static torpor_listing_t _listing(void *context, const uint8_t identity[TORPOR_IDENTITY_SIZE])
{
    (void)context;
    return revocations_hold(identity) ? TORPOR_REVOKED :
                                        allow_list_find(&instance_allow_list, identity);
}

/* Anyone can cause refusals, so their lines are rationed. */
static void _report(void *context, const uint8_t *identity, const char *what, bool error)
{
    static uint64_t second;
    static unsigned errors;
    char name[TORPOR_IDENTITY_HEX + 1] = "a message";
    (void)context;

    errors = second == instance.now.time ? errors + error : error;
    second = instance.now.time;
    if (identity) {
        torpor_identity_text(name, identity);
    }
    if (!error) {
        printf("%s %s\n", name, what);
        return;
    }
    metrics_refusal(what);
    if (errors <= ERRORS_PER_SECOND) {
        warnx("%s refused: %s%s", name, what, errors == ERRORS_PER_SECOND ? " (and more)" : "");
    }
}

static const char *_identity_text(void)
{
    static char text[TORPOR_IDENTITY_HEX + 1];

    torpor_identity_text(text, torpor_broker_identity(&instance));
    return text;
}

void instance_check(int result, const char *doing)
{
    if (result < 0) {
        errx(EXIT_FAILURE, "cannot %s: %s", doing,
             result == -EOVERFLOW ? "there are four key sets; use --retire-keys first" :
             result == -EBADMSG   ? "it is damaged, or from a newer release" :
                                    strerror(-result));
    }
}

int instance_open(const options_t *options, torpor_broker_storage_t storage, bool admit_any)
{
    _config = (torpor_broker_config_t){
        .storage = metrics_watch(storage),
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
        .access = &readers_access,
    };
    return torpor_broker_open(&instance, &_config, server_now());
}

void instance_equip(const options_t *options)
{
    _config.service = directory_open(&instance, options);
    _equipped = true;
}

void instance_review(void)
{
    const allow_list_t *list = &instance_allow_list;
    torpor_now_t now = server_now();
    uint64_t left = list->open_until > now.time ? list->open_until - now.time : 0;

    _config.admit_any &= !list->path;
    torpor_broker_set_window(&instance, list->open_until, now.ms + left * TORPOR_MS_PER_SECOND,
                             list->quota);
    if (torpor_broker_review(&instance) < 0) {
        warnx("revoked sensors are refused, but could not be deleted");
    }
}

void instance_announce(const options_t *options, const char *list)
{
    printf("broker %s listening on %s port %u, admitting %s%s", _identity_text(), options->listen,
           options->port, list ? "the sensors in " : "any sensor", list ? list : "");
    if (options->certificate || options->psk) {
        printf("; coaps on port %u", options->coaps_port);
    }
    putchar('\n');
}

void instance_run(void)
{
    torpor_now_t now = server_now();
    uint32_t wait = torpor_broker_poll(&instance, now);
    uint32_t directory_wait = directory_poll(now);

    metrics_alive(&instance);
    wait = directory_wait < wait ? directory_wait : wait;
    server_run(wait < 1 ? 1 : wait > REFRESH_MS ? REFRESH_MS : wait);
}

int instance_close(void)
{
    if (_equipped) {
        directory_close();
    }
    int result = instance.config ? torpor_broker_close(&instance) : 0;

    free(_config.slots);
    free(_config.observers);
    _config = (torpor_broker_config_t){ 0 };
    _equipped = false;
    return result;
}

void instance_manage_keys(const options_t *options, torpor_broker_storage_t storage)
{
    instance_check(instance_open(options, storage, true), "load the state");
    if (options->action == ACTION_ROTATE_KEY) {
        instance_check(torpor_broker_rotate_key(&instance), "rotate the key");
    }
    else if (options->action == ACTION_RETIRE_KEYS) {
        instance_check(torpor_broker_retire_keys(&instance), "retire the old keys");
    }
    puts(_identity_text());
    instance_close();
}

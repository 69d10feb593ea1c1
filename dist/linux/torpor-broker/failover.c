/*
 * SPDX-License-Identifier: MIT
 */

/*
 * While the broker is not active, a thread talks to the database, since connecting may block for
 * seconds and clients must hear 5.03 at once. The connection and the lists belong to that thread until
 * it ends, which it does when it has claimed and loaded the site.
 */

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "directory.h"
#include "failover.h"
#include "instance.h"
#include "metrics.h"
#include "readers.h"
#include "role.h"
#include "server.h"
#include "shared_address.h"
#include "site_lists.h"
#include "thread.h"
#include "torpor/linux/system.h"

#define CLAIM_MS     200
#define RECONNECT_MS 500
#define JOIN_MS      20
#define STALL_MS     1000
#define FACTS_MS     1000

static const options_t *_options;
static atomic_bool _stop;
static char *_said;
static bool _stalled; /* the broker that has the site cannot commit, for want of the replica */
static uint64_t _acknowledged; /* the last sequence number that this process has committed */

/* Attempts repeat several times a second, so only a change is logged. It frees `text`. */
static void _say(char *text)
{
    if (!_said || strcmp(text, _said) != 0) {
        warnx("site %s: %s", _options->site, text);
    }
    free(_said);
    _said = text;
}

static void _say_trouble(const char *doing, const torpor_postgres_t *site)
{
    metrics_role(ROLE_WAITING);
    _say(torpor_linux_format("%s: %s", doing, torpor_postgres_trouble(site)));
}

static void _refuse_if_moved(const torpor_postgres_t *site)
{
    if (torpor_postgres_facts(site).moved) {
        errx(TORPOR_EXIT_USAGE, "site %s has moved out of this database", _options->site);
    }
}

static int _claim(torpor_postgres_t *site)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, HOST_NAME_MAX);
    char *who = torpor_linux_format("%s, %s port %u", host, _options->listen, _options->port);
    int result = torpor_postgres_claim(site, who, _options->takeover * TORPOR_MS_PER_SECOND);
    free(who);
    return result;
}

/* In a stall the brokers claim the site by turns, so only a commit that returns ends it. */
static void _report_standing_by(torpor_postgres_t *site)
{
    _stalled = torpor_postgres_awaits_replica(site, _stalled ? 0 : STALL_MS);
    if (torpor_postgres_refresh_facts(site) < 0) {
        return;
    }
    metrics_replica(torpor_postgres_facts(site).copied);
    metrics_role(_stalled ? ROLE_WAITING : ROLE_STANDBY);
    _say(_stalled ?
             torpor_linux_format("waiting for the database: its synchronous replica is away") :
             torpor_linux_format("standing by on %s port %u", _options->listen, _options->port));
}

/* Returns whether the site is claimed and loaded. */
static bool _wait_for_turn(torpor_postgres_t *site)
{
    int result = -EBUSY;

    _refuse_if_moved(site);
    while (result == -EBUSY && !_stop) {
        site_lists_sync(site);
        if ((result = _claim(site)) == -EBUSY) {
            _report_standing_by(site);
            poll(NULL, 0, CLAIM_MS);
        }
    }
    _refuse_if_moved(site);
    if (result == 0 &&
        (result = torpor_postgres_load(site, _options->capacity, _options->history)) == -ENOMEM) {
        errx(TORPOR_EXIT_USAGE, "site %s needs a greater --capacity", _options->site);
    }
    if (result == 0) {
        _stalled = false;
        torpor_postgres_warn_if_new(site);
        site_lists_sync(site);
    }
    return result == 0 && !torpor_postgres_trouble(site);
}

static void *_seek(void *unused)
{
    (void)unused;
    while (!_stop) {
        torpor_postgres_t *site = torpor_postgres_connect(
            _options->url, _options->site, true, _options->takeover * TORPOR_MS_PER_SECOND);
        if (_wait_for_turn(site)) {
            return site;
        }
        if (torpor_postgres_trouble(site)) {
            _say_trouble("waiting for the database", site);
        }
        torpor_postgres_close(site);
        poll(NULL, 0, _stop ? 0 : RECONNECT_MS);
    }
    return NULL;
}

/* Returns the claimed site, or NULL if the program is to stop. */
static torpor_postgres_t *_stand_by(void)
{
    pthread_t seeker = thread_start(_seek);
    void *site;

    while (pthread_tryjoin_np(seeker, &site) != 0) {
        _stop = torpor_linux_stopping();
        server_run(JOIN_MS);
    }
    return site;
}

static void _report_durability(const torpor_postgres_t *site)
{
    torpor_postgres_facts_t facts = torpor_postgres_facts(site);

    metrics_replica(facts.copied);
    _say(torpor_linux_format("active; %s",
                             !facts.flushed ? "fsync is off, so a power cut can lose anything" :
                             facts.copied   ? "commits wait for a synchronous replica" :
                                              "the database has no synchronous replica"));
}

static void _warn_of_loss(uint64_t newest)
{
    if (newest < _acknowledged) {
        warnx("site %s has lost acknowledged readings, as after a restore or the promotion of a "
              "replica that lagged; their recordings can be replayed until each sensor sends again",
              _options->site);
    }
}

static void _lead(torpor_postgres_t *site)
{
    torpor_broker_storage_t storage = torpor_postgres_storage(site);

    _report_durability(site);
    _warn_of_loss(storage.newest(storage.context));
    instance_equip(_options);
    site_lists_apply(true);
    shared_address_begin(site);
    role_take(site);
    instance_announce(_options, instance_allow_list.path);

    for (uint64_t refresh_at = 0, facts_at = 0;
         !torpor_linux_stopping() && torpor_postgres_confirm(site) == 0; instance_run()) {
        uint64_t now = torpor_linux_now_ms();
        if (now >= refresh_at) {
            refresh_at = now + REFRESH_MS;
            site_lists_sync(site);
            site_lists_apply(false);
            shared_address_tend(site);
        }
        if (now >= facts_at && torpor_postgres_refresh_facts(site) == 0) {
            facts_at = now + FACTS_MS;
            _report_durability(site);
        }
    }
    role_give_up();
    shared_address_end(site);
    _acknowledged = storage.newest(storage.context);
}

void failover_serve(const options_t *options)
{
    bool admit_any = !options->allow && server_is_loopback(options->listen);
    torpor_postgres_t *site;

    _options = options;
    readers_open(&instance, options);
    instance_allow_list.path = admit_any ? NULL : SHARED_LIST;
    site_lists_open(options);
    /* An unusable --directory must show now, and not at a takeover. */
    directory_open(&instance, options);
    directory_close();
    server_open(&instance, options);
    shared_address_open(options);
    metrics_serve(options);
    torpor_linux_catch_stop();
    while (!torpor_linux_stopping() && (site = _stand_by())) {
        site_lists_read();
        int result = instance_open(options, torpor_postgres_storage(site), admit_any);
        if (!torpor_postgres_trouble(site)) {
            instance_check(result, "load the state");
            _lead(site);
        }
        instance_close();
        if (torpor_postgres_trouble(site)) {
            _say_trouble("no longer active", site);
        }
        torpor_postgres_close(site);
    }
    server_close();
    site_lists_close();
    readers_close();
    free(_said);
}

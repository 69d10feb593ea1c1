/*
 * SPDX-License-Identifier: MIT
 */

#include <assert.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "instance.h"
#include "on_postgres.h"
#include "on_sqlite.h"
#include "site_lists.h"
#include "torpor/linux/system.h"

#define PATIENCE_MS 60000
#define OUST_TRIES  20
#define KEPT_MAX    8

static const options_t *_options;
static torpor_postgres_t *_site;
static void *_kept[KEPT_MAX];
static size_t _kept_count;

/* For memory that lasts until the program ends */
static void *_keep(void *memory)
{
    assert(_kept_count < KEPT_MAX);
    return _kept[_kept_count++] = memory;
}

/* Also after a failure, so that the next command finds the site free. */
static void _close(void)
{
    if (_site) {
        torpor_postgres_close(_site);
    }
    site_lists_close();
    while (_kept_count > 0) {
        free(_kept[--_kept_count]);
    }
}

static void _check(bool good)
{
    if (torpor_postgres_trouble(_site)) {
        errx(EXIT_FAILURE, "site %s: %s", _options->site, torpor_postgres_trouble(_site));
    }
    if (!good) {
        exit(EXIT_FAILURE);
    }
}

static void _connect(bool create)
{
    _site = torpor_postgres_connect(_options->url, _options->site, create, PATIENCE_MS);
    _check(true);
    if (!create && !torpor_postgres_facts(_site).has_keys) {
        errx(EXIT_FAILURE, "no broker has used a site named %s in this database", _options->site);
    }
}

static void _refuse_if_moved(void)
{
    if (torpor_postgres_facts(_site).moved) {
        errx(EXIT_FAILURE, "site %s has moved out of this database", _options->site);
    }
}

/* With `oust`, the active broker steps down, and one takes over when this program has ended. */
static void _claim(bool oust)
{
    int result = -EBUSY;

    for (int tries = oust ? OUST_TRIES : 1; result == -EBUSY && tries > 0; tries--) {
        result = torpor_postgres_claim(_site, "maintenance", oust ? 0 : PATIENCE_MS);
    }
    if (result == -EBUSY) {
        errx(EXIT_FAILURE, "site %s is in use; stop all its brokers first", _options->site);
    }
    _check(true);
}

static void _sync_lists(bool write)
{
    bool good = shared_list_sync_once(&site_allow_list, _site, write);

    _check(shared_list_sync_once(&site_read_rules, _site, write) && good);
}

static void _manage_keys(void)
{
    bool only_prints = _options->action == ACTION_PRINT_IDENTITY;

    _connect(only_prints);
    _refuse_if_moved();
    if (!only_prints || !torpor_postgres_facts(_site).has_keys) {
        _claim(true);
    }
    torpor_postgres_warn_if_new(_site);
    _check(torpor_postgres_load_keys(_site) == 0);
    instance_manage_keys(_options, torpor_postgres_storage(_site));
    if (_options->action == ACTION_RETIRE_KEYS) {
        warnx("the old keys linger in PostgreSQL's files until VACUUM FULL torpor_broker.items, "
              "and in its write-ahead log and backups until those expire");
    }
}

static void _export(const char *to)
{
    const char *lines = site_allow_list.shared.lines;
    torpor_revocation_t *revocations;
    size_t count = allow_list_revocations(lines ? lines : "", SHARED_LIST, &revocations);

    _check(torpor_postgres_export(_site, to, _keep(revocations), count) == 0);
}

static void _back_up(void)
{
    _connect(false);
    shared_list_open(&site_allow_list, _options->allow, _options->site);
    _check(shared_list_sync_once(&site_allow_list, _site, false));
    _export(_options->file);
}

/* The revocations go first, so that no failure leaves the sensors in without them. */
static void _import(const char *from)
{
    char *aside =
        _keep(torpor_linux_format("%s.replaced-%lld", _options->site, (long long)time(NULL)));
    torpor_revocation_t *revocations;
    size_t count = torpor_database_revocations_in(from, &revocations);

    shared_list_revoke(&site_allow_list, _site, _keep(revocations), count);
    _check(torpor_postgres_import(_site, from, aside) == 0);
    if (torpor_postgres_facts(_site).has_keys) {
        warnx("what the site held stays until SELECT torpor_broker.delete_site('%s')", aside);
    }
}

static void _restore(void)
{
    _connect(true);
    _claim(false);
    _import(_options->file);
    warnx(RESTORED);
}

static void _move_in(const char *folder)
{
    char *path = _keep(torpor_linux_path(folder, DATABASE_FILE));

    if (access(path, F_OK) != 0) {
        torpor_database_refuse_if_moved(path);
        err(EXIT_FAILURE, "cannot read %s", path);
    }
    torpor_linux_hold_state(folder);
    char *allow = _keep(on_sqlite_allow_file(_options, folder));
    if (allow && access(allow, R_OK) != 0) {
        err(EXIT_FAILURE, "give the allow file with --allow; cannot read %s", allow);
    }
    shared_list_open(&site_allow_list, allow, _options->site);
    shared_list_open(&site_read_rules, _options->readers, _options->site);
    _connect(true);
    _claim(false);
    if (torpor_postgres_facts(_site).moved) {
        torpor_postgres_lists_delete(_site);
    }
    else if (torpor_postgres_facts(_site).has_keys) {
        errx(EXIT_FAILURE, "the database already has a site named %s; choose another with --site",
             _options->site);
    }
    _sync_lists(false);
    _import(path);
    torpor_database_mark_moved(path);
    warnx("moved %s to site %s; the secret keys also stay in %s.replaced-* until you delete that",
          folder, _options->site, path);
}

/* A list's kind is also its flag, and its usual name in a folder. */
static void _hand_over(shared_list_t *list, const char *given, const char *folder)
{
    char *usual = _keep(torpor_linux_path(folder, list->kind));

    shared_list_open(list, given ? given : usual, _options->site);
    _check(shared_list_hand_over(list, _site));
    if (list->shared.version > 0) {
        warnx("the broker will need --%s %s", list->kind, list->copy.path);
    }
}

/* The site is barred before the folder is usable, so that no failure leaves two of it. */
static void _move_out(const char *folder)
{
    char *path = _keep(torpor_linux_path(folder, DATABASE_FILE));
    char *parcel = _keep(torpor_linux_format("%s.moving", path));

    _connect(false);
    _refuse_if_moved();
    _claim(false);
    torpor_linux_hold_state(folder);
    if (access(path, F_OK) == 0) {
        errx(EXIT_FAILURE, "%s already holds a broker's state", folder);
    }
    _hand_over(&site_allow_list, _options->allow, folder);
    _hand_over(&site_read_rules, _options->readers, folder);
    unlink(parcel);
    _export(parcel);
    _check(torpor_postgres_mark_moved(_site) == 0);
    torpor_database_restore(parcel, path);
    unlink(parcel);
    warnx("moved site %s to %s; its old rows, with the secret keys, stay until SELECT "
          "torpor_broker.delete_site('%s')",
          _options->site, folder, _options->site);
}

static void _sync(void)
{
    site_lists_open(_options);
    _connect(false);
    _refuse_if_moved();
    _sync_lists(true);
}

void on_postgres(const options_t *options)
{
    _options = options;
    atexit(_close);
    switch (options->action) {
    case ACTION_BACKUP:
        _back_up();
        break;
    case ACTION_RESTORE:
        _restore();
        break;
    case ACTION_MOVE:
        options->url == options->state ? _move_out(options->file) : _move_in(options->state);
        break;
    case ACTION_SYNC:
        _sync();
        break;
    case ACTION_DISCARD_DAMAGED:
        errx(TORPOR_EXIT_USAGE, "PostgreSQL finds damage itself, if its cluster has data "
                                "checksums; promote a replica, or use --restore");
    default:
        _manage_keys();
    }
}

/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "instance.h"
#include "metrics.h"
#include "on_sqlite.h"
#include "readers.h"
#include "revocations.h"
#include "role.h"
#include "server.h"
#include "torpor/linux/database.h"
#include "torpor/linux/system.h"

static void _apply_allow_list(torpor_database_t *database)
{
    instance_review();
    revocations_store(database);
    instance_allow_list.was_lost = false;
}

static void _serve(const options_t *options, torpor_database_t *database)
{
    allow_list_t *list = &instance_allow_list;
    bool admit_any = !options->allow && server_is_loopback(options->listen);
    char *default_allow = torpor_linux_path(options->state, "allow");

    readers_open(&instance, options);
    if (!admit_any) {
        allow_list_open(list, options->allow ? options->allow : default_allow);
    }
    char *absolute = admit_any ? NULL : realpath(list->path, NULL);
    torpor_database_note_allow_file(database, absolute);
    free(absolute);
    revocations_compare(database, list);
    instance_check(instance_open(options, torpor_database_storage(database), admit_any),
                   "load the state");
    instance_equip(options);
    _apply_allow_list(database);
    server_open(&instance, options);
    role_take(NULL);
    metrics_serve(options);
    torpor_linux_catch_stop();
    instance_announce(options, list->path);

    for (uint64_t refresh_at = 0; !torpor_linux_stopping(); instance_run()) {
        uint64_t now = torpor_linux_now_ms();
        if (now < refresh_at) {
            continue;
        }
        refresh_at = now + REFRESH_MS;
        readers_refresh();
        if (allow_list_refresh(list)) {
            revocations_compare(database, list);
            _apply_allow_list(database);
            printf(list->faulty ? "took only the revocations from %s\n" : "read %s again\n",
                   list->path);
        }
    }
    instance_check(instance_close(), "store the last readings");
    server_close();
    allow_list_close(list);
    revocations_close();
    readers_close();
    free(default_allow);
}

char *on_sqlite_allow_file(const options_t *options, const char *folder)
{
    if (options->allow) {
        return strdup(options->allow);
    }
    char *database = torpor_linux_path(folder, DATABASE_FILE);
    char *path = torpor_database_allow_file(database);

    free(database);
    if (!path && access(path = torpor_linux_path(folder, "allow"), F_OK) != 0) {
        free(path);
        return NULL;
    }
    return path;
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
        instance_manage_keys(options, torpor_database_storage(database));
    }
    if (options->action == ACTION_RETIRE_KEYS) {
        torpor_database_scrub(database);
    }
    torpor_database_close(database);
}

bool on_sqlite(const options_t *options)
{
    char *path = torpor_linux_path(options->state, DATABASE_FILE);
    bool only_reads = options->action == ACTION_BACKUP ||
                      (options->action == ACTION_PRINT_IDENTITY && access(path, F_OK) == 0);
    bool sound = true;

    if (!only_reads) {
        torpor_linux_hold_editable_state(options->state);
    }
    if (options->action == ACTION_BACKUP) {
        char *allow = on_sqlite_allow_file(options, options->state);
        sound = revocations_back_up(path, allow, options->file);
        free(allow);
    }
    else if (options->action == ACTION_RESTORE) {
        torpor_database_restore(options->file, path);
        warnx(RESTORED);
    }
    else {
        _use_database(options, only_reads ?
                                   torpor_database_open_keys(path) :
                                   torpor_database_open(path, options->capacity, options->history));
    }
    free(path);
    return sound;
}

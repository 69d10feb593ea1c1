/*
 * SPDX-License-Identifier: MIT
 */

/*
 * An identity's `turn` counts how often it was revoked or reinstated, so it is odd while the
 * identity is revoked. Of two databases, the one with the higher turn knows better.
 */

#include <err.h>
#include <string.h>
#include <unistd.h>

#include "database_file.h"

#define TURN_OF_1 "ifnull((SELECT turn FROM revoked WHERE identity = ?1 AND " REVOKED_SOUND "), 0)"
#define PUT(turn, held)                                                                            \
    "REPLACE INTO revoked SELECT ?1, turn, held, checksum(?1, turn, held)"                         \
    " FROM (SELECT " turn " AS turn, " held " AS held)"

static const char _change[] =
    PUT("CASE WHEN ?2 THEN " TURN_OF_1 " | 1 ELSE (" TURN_OF_1 " + 1) & ~1 END", "?3");
static const char _merge[] = PUT("max(?2, " TURN_OF_1 ")", "1");

static size_t _revocations(sqlite3 *sql, torpor_revocation_t **revocations)
{
    size_t room = (size_t)torpor_database_number(sql, "SELECT count(*) FROM revoked");
    sqlite3_stmt *rows = torpor_database_prepare(
        sql, "SELECT identity, held FROM revoked WHERE turn % 2 = 1 AND length(identity) = 16"
             " AND " REVOKED_SOUND " ORDER BY identity");
    size_t count = 0;

    *revocations = torpor_linux_allocate(room + 1, sizeof(**revocations));
    for (; torpor_database_step(rows) && count < room; count++) {
        torpor_revocation_t *revocation = &(*revocations)[count];
        memcpy(revocation->identity, sqlite3_column_blob(rows, 0), TORPOR_IDENTITY_SIZE);
        revocation->state =
            sqlite3_column_int(rows, 1) ? TORPOR_REVOCATION_HELD : TORPOR_REVOCATION_LISTED;
    }
    return count;
}

size_t torpor_database_revocations(torpor_database_t *database, torpor_revocation_t **revocations)
{
    return _revocations(torpor_database_sql(database), revocations);
}

size_t torpor_database_revocations_in(const char *path, torpor_revocation_t **revocations)
{
    int64_t sequence;
    sqlite3 *sql = torpor_database_connect_checked(path, SQLITE_OPEN_READONLY, &sequence);

    *revocations = NULL;
    size_t count = torpor_database_format(sql) > 1 ? _revocations(sql, revocations) : 0;
    sqlite3_close(sql);
    return count;
}

bool torpor_database_store_revocations(sqlite3 *sql, const torpor_revocation_t *changes,
                                       size_t count)
{
    sqlite3_stmt *change = torpor_database_prepare(sql, _change);
    bool good = sqlite3_exec(sql, "BEGIN IMMEDIATE", NULL, NULL, NULL) == SQLITE_OK;

    for (size_t i = 0; good && i < count; i++) {
        sqlite3_bind_blob(change, 1, changes[i].identity, TORPOR_IDENTITY_SIZE, SQLITE_STATIC);
        sqlite3_bind_int(change, 2, changes[i].state != TORPOR_REVOCATION_LIFTED);
        sqlite3_bind_int(change, 3, changes[i].state == TORPOR_REVOCATION_HELD);
        good = sqlite3_step(change) == SQLITE_DONE;
        sqlite3_reset(change);
    }
    sqlite3_finalize(change);
    good = good && sqlite3_exec(sql, "COMMIT", NULL, NULL, NULL) == SQLITE_OK;
    if (!good) {
        sqlite3_exec(sql, "ROLLBACK", NULL, NULL, NULL);
    }
    return good;
}

bool torpor_database_change_revocations(torpor_database_t *database,
                                        const torpor_revocation_t *changes, size_t count)
{
    return count == 0 ||
           torpor_database_store_revocations(torpor_database_sql(database), changes, count);
}

void torpor_database_merge_revocations(sqlite3 *sql, const char *other)
{
    sqlite3_stmt *merge = torpor_database_prepare(sql, _merge);
    sqlite3_stmt *rows = NULL;
    sqlite3 *source = NULL;

    torpor_database_run(sql, "BEGIN IMMEDIATE");
    int code = sqlite3_open_v2(other, &source, SQLITE_OPEN_READONLY, NULL);
    if (code == SQLITE_OK) {
        torpor_database_add_checksum_function(source);
        code = sqlite3_prepare_v2(source, "SELECT identity, turn FROM revoked WHERE " REVOKED_SOUND,
                                  -1, &rows, NULL);
    }
    while (rows && (code = sqlite3_step(rows)) == SQLITE_ROW) {
        sqlite3_bind_value(merge, 1, sqlite3_column_value(rows, 0));
        sqlite3_bind_value(merge, 2, sqlite3_column_value(rows, 1));
        if (sqlite3_step(merge) != SQLITE_DONE) {
            torpor_database_fail(sql);
        }
        sqlite3_reset(merge);
    }
    if (code != SQLITE_DONE && access(other, F_OK) == 0) {
        warnx("%s tells of no revocations since the backup; check the allow file", other);
    }
    sqlite3_finalize(rows);
    sqlite3_close(source);
    sqlite3_finalize(merge);
    torpor_database_run(sql, "UPDATE revoked SET held = 1, checksum = checksum(identity, turn, 1)"
                             " WHERE " REVOKED_SOUND "; COMMIT");
}

void torpor_database_note_allow_file(torpor_database_t *database, const char *path)
{
    sqlite3_stmt *note = torpor_database_prepare(
        torpor_database_sql(database), "UPDATE facts SET allow = ?1 WHERE allow IS NOT ?1");

    sqlite3_bind_text(note, 1, path, -1, SQLITE_STATIC);
    if (sqlite3_step(note) != SQLITE_DONE) {
        warnx("cannot note the allow file's name; give --allow to --backup");
    }
    sqlite3_finalize(note);
}

char *torpor_database_allow_file(const char *path)
{
    sqlite3 *sql = torpor_database_connect(path, SQLITE_OPEN_READONLY);
    char *allow = NULL;

    if (torpor_database_format(sql) > 1) {
        sqlite3_stmt *row =
            torpor_database_prepare(sql, "SELECT allow FROM facts WHERE allow > ''");
        if (torpor_database_step(row)) {
            allow = strdup((const char *)sqlite3_column_text(row, 0));
            sqlite3_finalize(row);
        }
    }
    sqlite3_close(sql);
    return allow;
}

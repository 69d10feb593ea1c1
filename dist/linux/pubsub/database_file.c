/*
 * SPDX-License-Identifier: MIT
 */

/* The database as a file: its schema and its formats. */

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "database_file.h"

#define APPLICATION_ID 1414680656 /* "TRPP"; also in the schema */
#define BUSY_MS        5000

static const char _format_1[] =
    "BEGIN IMMEDIATE;"
    "CREATE TABLE items (key INTEGER PRIMARY KEY, value BLOB NOT NULL);"
    "CREATE TABLE log (sequence INTEGER PRIMARY KEY, topic INTEGER NOT NULL,"
    "  ordinal INTEGER NOT NULL, latest INTEGER NOT NULL, previous INTEGER NOT NULL,"
    "  counter INTEGER NOT NULL, received INTEGER NOT NULL, object BLOB NOT NULL);"
    "CREATE TABLE dropped (topic INTEGER PRIMARY KEY, sequence INTEGER NOT NULL);"
    "PRAGMA application_id = 1414680656;"
    "PRAGMA user_version = 1;"
    "COMMIT";

/* The log's rows are left as they are, so this takes little time and room. */
static const char _format_2[] =
    "BEGIN IMMEDIATE;"
    "ALTER TABLE items ADD COLUMN checksum INTEGER;"
    "UPDATE items SET checksum = checksum(key, value);"
    "ALTER TABLE dropped ADD COLUMN checksum INTEGER;"
    "UPDATE dropped SET checksum = checksum(topic, sequence);"
    "ALTER TABLE log ADD COLUMN floor INTEGER;"
    "ALTER TABLE log ADD COLUMN checksum INTEGER;"
    "CREATE TABLE revoked (identity BLOB PRIMARY KEY, turn INTEGER, held INTEGER,"
    "  checksum INTEGER) WITHOUT ROWID;"
    "CREATE TABLE facts (commits INTEGER, stops INTEGER, allow TEXT);"
    "INSERT INTO facts VALUES (EXISTS (SELECT * FROM items), 0, NULL);"
    "PRAGMA user_version = 2;"
    "COMMIT";

void torpor_database_fail(sqlite3 *sql)
{
    errx(EXIT_FAILURE, "%s: %s", sqlite3_db_filename(sql, "main"), sqlite3_errmsg(sql));
}

void torpor_database_refuse(sqlite3 *sql, const char *format, ...)
{
    va_list arguments;

    /* Closing would otherwise write what is left of a damaged journal into the file. */
    sqlite3_db_config(sql, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(sql);
    va_start(arguments, format);
    vwarnx(format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void torpor_database_run(sqlite3 *sql, const char *statements)
{
    if (sqlite3_exec(sql, statements, NULL, NULL, NULL) != SQLITE_OK) {
        torpor_database_fail(sql);
    }
}

sqlite3_stmt *torpor_database_prepare(sqlite3 *sql, const char *query)
{
    sqlite3_stmt *statement;

    if (sqlite3_prepare_v2(sql, query, -1, &statement, NULL) != SQLITE_OK) {
        torpor_database_fail(sql);
    }
    return statement;
}

bool torpor_database_step(sqlite3_stmt *statement)
{
    int code = sqlite3_step(statement);

    if (code == SQLITE_DONE) {
        sqlite3_finalize(statement);
    }
    else if (code != SQLITE_ROW) {
        torpor_database_fail(sqlite3_db_handle(statement));
    }
    return code == SQLITE_ROW;
}

int64_t torpor_database_number(sqlite3 *sql, const char *query)
{
    sqlite3_stmt *statement = torpor_database_prepare(sql, query);

    if (!torpor_database_step(statement)) {
        return 0;
    }
    int64_t number = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return number;
}

int64_t torpor_database_format(sqlite3 *sql)
{
    return torpor_database_number(sql, "PRAGMA user_version");
}

void torpor_database_glance(const char *path, int flags, const char *query, int64_t *columns)
{
    sqlite3_stmt *row = NULL;
    sqlite3 *sql = NULL;
    bool found = sqlite3_open_v2(path, &sql, SQLITE_OPEN_READONLY | flags, NULL) == SQLITE_OK &&
                 sqlite3_prepare_v2(sql, query, -1, &row, NULL) == SQLITE_OK &&
                 sqlite3_step(row) == SQLITE_ROW;

    for (int i = 0; found && i < sqlite3_column_count(row); i++) {
        columns[i] = sqlite3_column_int64(row, i);
    }
    sqlite3_finalize(row);
    sqlite3_close(sql);
}

static sqlite3 *_open(const char *path, int flags)
{
    sqlite3 *sql;

    if (sqlite3_open_v2(path, &sql, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        errx(EXIT_FAILURE, "cannot open %s: %s", path, sqlite3_errmsg(sql));
    }
    sqlite3_busy_timeout(sql, BUSY_MS);
    torpor_database_add_checksum_function(sql);
    return sql;
}

sqlite3 *torpor_database_connect(const char *path, int flags)
{
    struct stat status;

    /* SQLite would take an empty file for a new database, and delete its journal. */
    if (stat(path, &status) == 0 && status.st_size == 0) {
        errx(EXIT_FAILURE, "%s is damaged: it is empty", path);
    }
    sqlite3 *sql = _open(path, flags);

    /* The journal's files keep their room, so that the broker can start again on a full disk. */
    sqlite3_file_control(sql, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){ 1 });
    if (torpor_database_number(sql, "PRAGMA application_id") != APPLICATION_ID) {
        torpor_database_refuse(sql, "%s is not a Torpor broker's database", path);
    }
    if (torpor_database_format(sql) < 1 || torpor_database_format(sql) > DATABASE_FORMAT) {
        torpor_database_refuse(sql, "%s was written by a newer release", path);
    }
    return sql;
}

void torpor_database_upgrade(sqlite3 *sql)
{
    if (torpor_database_format(sql) == 1) {
        torpor_database_run(sql, _format_2);
    }
}

sqlite3 *torpor_database_connect_new(const char *path)
{
    sqlite3 *sql = _open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);

    torpor_database_run(sql, _format_1);
    torpor_database_upgrade(sql);
    return sql;
}

void torpor_database_refuse_if_moved(const char *path)
{
    char *mark = torpor_linux_format("%s-moved", path);
    bool moved = access(mark, F_OK) == 0;

    free(mark);
    if (moved) {
        errx(TORPOR_EXIT_USAGE, "%s has moved to PostgreSQL; give its URL to --state", path);
    }
}

void torpor_database_create(const char *path)
{
    static const char *const traces[] = { "-witness", "-wal" };

    torpor_database_refuse_if_moved(path);
    for (size_t i = 0; i < TORPOR_COUNT(traces); i++) {
        char *trace = torpor_linux_format("%s%s", path, traces[i]);
        if (access(trace, F_OK) == 0) {
            errx(EXIT_FAILURE,
                 "%s is missing, but %s shows that it existed; use --restore, or an empty folder "
                 "for a new identity",
                 path, trace);
        }
        free(trace);
    }
    char *draft = torpor_linux_format("%s.new", path);
    unlink(draft);
    sqlite3_close(torpor_database_connect_new(draft));
    torpor_linux_rename(draft, path);
    free(draft);
}

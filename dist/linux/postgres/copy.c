/*
 * SPDX-License-Identifier: MIT
 */

/* Between a site and an SQLite file, row for row. That file is also a site's backup. */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "../pubsub/database_file.h"
#include "site.h"

/* A table as PostgreSQL gives it, ordered by its first column and ending with a blob */
typedef struct {
    const char *read;
    const char *write;
    int blob;
} table_t;

static const table_t _tables[] = {
    { "SELECT key, value FROM items WHERE site = $1::bigint AND key > $2 ORDER BY key LIMIT $3",
      "INSERT INTO items VALUES (?1, ?2, checksum(?1, ?2))", 1 },
    { "SELECT " LOG_COLUMNS " FROM log WHERE site = $1::bigint AND sequence > $2"
      " ORDER BY sequence LIMIT $3",
      DATABASE_APPEND, LOG_OBJECT },
};

static void _export_table(torpor_postgres_t *site, const table_t *table, sqlite3 *file)
{
    sqlite3_stmt *write = torpor_database_prepare(file, table->write);
    torpor_pg_t *link = site->link;
    int64_t after = INT64_MIN;
    int count;

    while ((count = PG_QUERY(link, table->read, PG_NUMBER(site->id), PG_NUMBER(after),
                             PG_NUMBER(ROWS_AT_ONCE))) > 0) {
        for (int row = 0; row < count; row++) {
            torpor_bytes_t blob = torpor_pg_bytes(link, row, table->blob);
            for (int column = 0; column < table->blob; column++) {
                sqlite3_bind_int64(write, column + 1, torpor_pg_number(link, row, column));
            }
            sqlite3_bind_blob(write, table->blob + 1, blob.data, (int)blob.len, SQLITE_STATIC);
            if (sqlite3_step(write) != SQLITE_DONE) {
                torpor_database_fail(file);
            }
            sqlite3_reset(write);
        }
        after = torpor_pg_number(link, count - 1, 0);
    }
    sqlite3_finalize(write);
}

/* The mark of a topic that cannot exist keeps a sequence number whose row was deleted. */
static void _export_highest(torpor_postgres_t *site, sqlite3 *file)
{
    if (PG_QUERY(site->link, "SELECT highest FROM sites WHERE id = $1::bigint AND highest > 0",
                 PG_NUMBER(site->id)) > 0) {
        long long highest = torpor_pg_number(site->link, 0, 0);
        char *mark = torpor_linux_format(
            "INSERT INTO dropped VALUES (-1, %lld, checksum(-1, %lld))", highest, highest);
        torpor_database_run(file, mark);
        free(mark);
    }
}

int torpor_postgres_export(torpor_postgres_t *site, const char *to,
                           const torpor_revocation_t *revocations, size_t count)
{
    if (access(to, F_OK) == 0) {
        errx(EXIT_FAILURE, "cannot create %s: it exists", to);
    }
    /* Half a copy must never pass for a backup. */
    char *draft = torpor_linux_format("%s.incomplete", to);
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        err(EXIT_FAILURE, "cannot create %s", to);
    }
    close(fd);

    sqlite3 *file = torpor_database_connect_new(draft);
    torpor_database_run(file, "BEGIN; UPDATE facts SET commits = 1");
    torpor_pg_run(site->link, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    for (size_t i = 0; i < TORPOR_COUNT(_tables); i++) {
        _export_table(site, &_tables[i], file);
    }
    _export_highest(site, file);
    int result = torpor_pg_run(site->link, "COMMIT");
    torpor_database_run(file, "COMMIT");
    if (!torpor_database_store_revocations(file, revocations, count)) {
        torpor_database_fail(file);
    }
    sqlite3_close(file);
    if (result < 0) {
        unlink(draft);
    }
    else {
        torpor_linux_rename(draft, to);
    }
    free(draft);
    return result;
}

#define ALIVE "sequence > ifnull((SELECT sequence FROM dropped WHERE topic = log.topic), 0)"

/* By the file's format. What is damaged stays behind, as after --discard-damaged. */
static const char *const _file_items[DATABASE_FORMAT + 1] = {
    [1] = "SELECT key, value FROM items",
    [2] = ("SELECT key, value FROM items WHERE key >> 8 NOT IN (" DAMAGED_SLOTS ")"),
};
static const char *const _file_rows[DATABASE_FORMAT + 1] = {
    [1] = ("SELECT sequence, topic, ordinal, latest, previous, counter, received, 0, object"
           " FROM log WHERE " ALIVE),
    [2] = ("SELECT sequence, topic, ordinal, latest, previous, counter, received, floor, object"
           " FROM log WHERE " ALIVE " AND " LOG_SOUND " AND topic / 32 NOT IN (" DAMAGED_SLOTS ")"),
};

static void _import_rows(torpor_postgres_t *site, sqlite3 *file, const char *query)
{
    sqlite3_stmt *rows = torpor_database_prepare(file, query);
    int blob = sqlite3_column_count(rows) - 1;

    for (unsigned count = 1; torpor_database_step(rows); count++) {
        const uint8_t *data = sqlite3_column_blob(rows, blob);
        torpor_bytes_t bytes = { data, (size_t)sqlite3_column_bytes(rows, blob) };
        int64_t columns[LOG_OBJECT] = { 0 };

        for (int column = 0; column < blob; column++) {
            columns[column] = sqlite3_column_int64(rows, column);
        }
        blob == LOG_OBJECT ? torpor_pg_batch_row(&site->batch, columns, bytes) :
                             torpor_pg_batch_item(&site->batch, columns[0], bytes);
        if (count % ROWS_AT_ONCE == 0) {
            torpor_pg_batch_store(site, &site->batch);
        }
    }
}

/* From here on the connection writes to a new site, which has the name and the lists of the old. */
static void _set_aside(torpor_postgres_t *site, const char *aside)
{
    torpor_pg_t *link = site->link;
    int64_t old = site->id;

    if (PG_QUERY(link, "UPDATE sites SET name = $3, moved = true" WHILE_CLAIMED, PG_NUMBER(old),
                 PG_NUMBER(site->epoch), torpor_text(aside)) <= 0 ||
        PG_QUERY(link, "INSERT INTO sites (name, epoch) VALUES ($1, $2) RETURNING id",
                 torpor_text(site->name), PG_NUMBER(site->epoch)) <= 0) {
        torpor_pg_fail(link, TAKEN_OVER);
        return;
    }
    site->id = torpor_pg_number(link, 0, 0);
    PG_QUERY(link, "UPDATE lists SET site = $2::bigint WHERE site = $1::bigint", PG_NUMBER(old),
             PG_NUMBER(site->id));
}

int torpor_postgres_import(torpor_postgres_t *site, const char *from, const char *aside)
{
    int64_t highest;
    sqlite3 *file = torpor_database_connect_checked(from, SQLITE_OPEN_READONLY, &highest);
    int64_t format = torpor_database_format(file);

    if (!torpor_database_number(file, "SELECT count(*) FROM items WHERE key = -1")) {
        torpor_database_refuse(file, "%s has no keys, so no broker has used it", from);
    }
    torpor_database_name_damage(file);
    torpor_pg_run(site->link, "BEGIN");
    if (site->facts.has_keys) {
        _set_aside(site, aside);
    }
    _import_rows(site, file, _file_items[format]);
    _import_rows(site, file, _file_rows[format]);
    sqlite3_close(file);
    site->batch.highest = highest > site->highest ? highest : site->highest;
    torpor_pg_batch_store(site, &site->batch);
    return torpor_pg_run(site->link, "COMMIT");
}

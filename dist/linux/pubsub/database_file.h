/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What the files of the SQLite storage share. Functions without a result end the program on failure. */

#include <sqlite3.h>

#include "database_keys.h"
#include "torpor/coap.h"
#include "torpor/linux/database.h"
#include "torpor/linux/system.h"

#define DATABASE_FORMAT 2

/* The parameters are the log's columns, but with the object last. */
#define DATABASE_APPEND                                                                            \
    "INSERT INTO log VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?9, ?8,"                                  \
    " checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?9, ?8))"

/* Whether a row is as it was written. Rows that format 1 left in the log have no checksum. */
#define ITEM_SOUND "checksum IS checksum(key, value)"
#define LOG_SOUND                                                                                  \
    "(checksum IS NULL OR checksum IS "                                                            \
    "checksum(sequence, topic, ordinal, latest, previous, counter, received, object, floor))"
#define DROPPED_SOUND "checksum IS checksum(topic, sequence)"
#define REVOKED_SOUND "checksum IS checksum(identity, turn, held)"

/* The slots of which an item, or the mark of a dropped topic, is damaged */
#define DAMAGED_SLOTS                                                                              \
    "SELECT key >> 8 FROM items WHERE NOT " ITEM_SOUND                                             \
    " UNION SELECT topic / 32 FROM dropped WHERE NOT " DROPPED_SOUND

#define HIGHEST_SEQUENCE                                                                           \
    "SELECT max(ifnull((SELECT max(sequence) FROM log), 0),"                                       \
    " ifnull((SELECT max(sequence) FROM dropped), 0))"

/* database_file.c */

/* Opens a broker's database of any released format, and refuses any other file. */
sqlite3 *torpor_database_connect(const char *path, int flags);

/* A new database, in memory if `path` is ":memory:". */
sqlite3 *torpor_database_connect_new(const char *path);

/* Creates the file whole or not at all, unless there are signs that it existed. */
void torpor_database_create(const char *path);

void torpor_database_upgrade(sqlite3 *sql);

int64_t torpor_database_format(sqlite3 *sql);

void torpor_database_run(sqlite3 *sql, const char *statements);

sqlite3_stmt *torpor_database_prepare(sqlite3 *sql, const char *query);

/* Steps to the next row, and finalizes the statement after the last. */
bool torpor_database_step(sqlite3_stmt *statement);

/* The first column of a query's first row. */
int64_t torpor_database_number(sqlite3 *sql, const char *query);

/* Fills `columns` from the first row of a query on a file, and leaves them if that cannot be read. */
void torpor_database_glance(const char *path, int flags, const char *query, int64_t *columns);

_Noreturn void torpor_database_fail(sqlite3 *sql);

/* Ends the program with a message, and leaves the database's files as they are. */
__attribute__((format(printf, 2, 3))) _Noreturn void
torpor_database_refuse(sqlite3 *sql, const char *format, ...);

/* database_damage.c */

/* The checksums are FNV-1a, which every change within one byte alters. */
#define CHECKSUM_START UINT32_C(2166136261)

void torpor_database_add_checksum_function(sqlite3 *sql);

/*
 * Opens the database without changing it, and refuses one that is broken, has lost commits or has
 * lost the broker's keys. `sequence` gets the highest sequence number that was ever given out.
 */
sqlite3 *torpor_database_connect_checked(const char *path, int flags, int64_t *sequence);

/* Names the damaged rows, which harm only their own sensors, and returns how many there are. */
unsigned torpor_database_name_damage(sqlite3 *sql);

/* database_witness.c: a file that knows how far the database had come */

typedef struct {
    int64_t commits;
    int64_t sequence;
} witness_t;

/* Returns 0, -ENOENT or -EBADMSG; after an error `witness` is zero. */
int torpor_witness_read(const char *database, witness_t *witness);

/* Creates or replaces it durably. */
void torpor_witness_replace(const char *database, witness_t witness);

/* Opens it for torpor_witness_update(). */
int torpor_witness_open(const char *database);

/* Not durable, since a witness that lags behind raises no false alarm. */
void torpor_witness_update(int fd, witness_t witness);

/* database_revoked.c */

/* Returns whether it has stored them all. */
bool torpor_database_store_revocations(sqlite3 *sql, const torpor_revocation_t *changes,
                                       size_t count);

/* Takes over from `other`, which may be damaged, what it knows better, and holds all revocations. */
void torpor_database_merge_revocations(sqlite3 *sql, const char *other);

/* database.c */

sqlite3 *torpor_database_sql(torpor_database_t *database);

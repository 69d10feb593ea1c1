/*
 * SPDX-License-Identifier: MIT
 */

/* Finds and names damage. SQLite checks the structure of its file, but none of the values. */

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "database_file.h"
#include "torpor/reading.h"

#define NAMED_MAX 20
#define ADVICE    "nothing was changed, and --restore puts a backup in its place"

/* A sensor's record has its identity after three bytes. */
#define IDENTITY_OF(slot)                                                                          \
    "(SELECT lower(hex(substr(value, 4, 16))) FROM items WHERE key = (" slot ") << 8)"

_Static_assert(TORPOR_TOPICS_MAX == 32 && DATABASE_ITEM_BITS == 8, "the queries spell these out");

static const char _damage[] =
    "WITH damaged(slot) AS (" DAMAGED_SLOTS ") "
    "SELECT printf('the record of sensor %s (slot %d) is damaged, and set aside', "
    "  ifnull(" IDENTITY_OF(
        "slot") ", 'unknown'), slot) FROM damaged "
                "UNION ALL SELECT printf('reading %d of sensor %s is damaged, and not served', "
                "sequence, "
                "  ifnull(" IDENTITY_OF(
                    "topic / 32") ", 'unknown')) FROM log WHERE NOT " LOG_SOUND " "
                                  "UNION ALL SELECT printf('the revocation of %s is damaged; check "
                                  "the allow file', "
                                  "  lower(hex(identity))) FROM revoked WHERE NOT " REVOKED_SOUND;

static const char _discard[] = "BEGIN IMMEDIATE;"
                               "CREATE TEMP TABLE damaged AS " DAMAGED_SLOTS ";"
                               "DELETE FROM log WHERE topic / 32 IN damaged OR NOT " LOG_SOUND ";"
                               "DELETE FROM items WHERE key >> 8 IN damaged;"
                               "DELETE FROM dropped WHERE topic / 32 IN damaged;"
                               "DELETE FROM revoked WHERE NOT " REVOKED_SOUND ";"
                               "DROP TABLE damaged;"
                               "COMMIT";

static void _checksum_function(sqlite3_context *context, int count, sqlite3_value **values)
{
    uint32_t sum = CHECKSUM_START;

    for (int i = 0; i < count; i++) {
        if (sqlite3_value_type(values[i]) == SQLITE_INTEGER) {
            uint64_t number = (uint64_t)sqlite3_value_int64(values[i]);
            for (size_t byte = 0; byte < sizeof(number); byte++, number >>= CHAR_BIT) {
                sum = torpor_coap_hash(sum, &(uint8_t){ (uint8_t)number }, 1);
            }
        }
        else {
            const void *blob = sqlite3_value_blob(values[i]);
            sum = torpor_coap_hash(sum, blob, (size_t)sqlite3_value_bytes(values[i]));
        }
    }
    sqlite3_result_int64(context, sum);
}

void torpor_database_add_checksum_function(sqlite3 *sql)
{
    if (sqlite3_create_function(sql, "checksum", -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                                _checksum_function, NULL, NULL) != SQLITE_OK) {
        torpor_database_fail(sql);
    }
}

/* Only dropping a topic removes the log's last row, and that moves a mark past it. */
#define LOG_END              "SELECT (SELECT max(sequence) FROM log) AS last"
#define MARKS_FROM(sequence) "(SELECT count(*) FROM dropped WHERE sequence >= " sequence ")"

typedef struct {
    int64_t last;
    int64_t marks;
} log_end_t;

/* Where the log ends in the file without its journal, or zeros if that cannot be read. */
static log_end_t _end_without_journal(const char *path)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    int64_t end[2] = { 0 };

    sqlite3_str_appendall(text, "file:");
    for (const char *c = path; *c; c++) {
        sqlite3_str_appendf(text, "%%%02x", (unsigned char)*c);
    }
    sqlite3_str_appendall(text, "?immutable=1");
    char *uri = sqlite3_str_finish(text);
    torpor_database_glance(uri, SQLITE_OPEN_URI,
                           "SELECT last, " MARKS_FROM("last") " FROM (" LOG_END ")", end);
    sqlite3_free(uri);
    return (log_end_t){ end[0], end[1] };
}

static bool _has_gone_back(sqlite3 *sql, log_end_t end)
{
    char *query = sqlite3_mprintf(
        "SELECT ifnull(last, 0) < %lld AND " MARKS_FROM("%lld") " <= %lld FROM (" LOG_END ")",
        (long long)end.last, (long long)end.last, (long long)end.marks);
    bool back = torpor_database_number(sql, query);

    sqlite3_free(query);
    return back;
}

static bool _has_keys(sqlite3 *sql, int64_t commits)
{
    if (torpor_database_format(sql) == 1) {
        return torpor_database_number(sql, "SELECT ifnull(min(key), -1) = -1 FROM items");
    }
    return commits == 0 ||
           torpor_database_number(sql, "SELECT " ITEM_SOUND " FROM items WHERE key = -1");
}

sqlite3 *torpor_database_connect_checked(const char *path, int flags, int64_t *sequence)
{
    witness_t witness;
    int result = torpor_witness_read(path, &witness);

    if (result == -EBADMSG) {
        errx(EXIT_FAILURE, "%s-witness is damaged; delete it to go on without that check", path);
    }
    /* Format 1 had no witness, and kept its whole journal after a clean stop. */
    log_end_t end = result == -ENOENT ? _end_without_journal(path) : (log_end_t){ 0 };
    sqlite3 *sql = torpor_database_connect(path, flags);
    bool counts = torpor_database_format(sql) > 1;
    int64_t commits = counts ? torpor_database_number(sql, "SELECT commits FROM facts") : 0;

    if (commits < witness.commits) {
        torpor_database_refuse(
            sql,
            "%s has lost its last %" PRId64 " commits: it or its journal is damaged, or is an "
            "old copy; " ADVICE ". To go on with what is left, delete %s-witness",
            path, witness.commits - commits, path);
    }
    *sequence = torpor_database_number(sql, HIGHEST_SEQUENCE);
    if (_has_gone_back(sql, end)) {
        torpor_database_refuse(
            sql,
            "%s-wal is damaged, and would undo readings; if the broker had stopped cleanly, "
            "moving that file away loses nothing",
            path);
    }
    if (!torpor_database_number(sql, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)")) {
        torpor_database_refuse(sql, "%s is damaged; " ADVICE, path);
    }
    if (!_has_keys(sql, commits)) {
        torpor_database_refuse(sql, "%s: the broker's secret keys are damaged; " ADVICE, path);
    }
    *sequence = witness.sequence > *sequence ? witness.sequence : *sequence;
    return sql;
}

unsigned torpor_database_name_damage(sqlite3 *sql)
{
    const char *path = sqlite3_db_filename(sql, "main");
    unsigned count = 0;

    if (torpor_database_format(sql) == 1) {
        return 0;
    }
    for (sqlite3_stmt *rows = torpor_database_prepare(sql, _damage); torpor_database_step(rows);) {
        if (++count <= NAMED_MAX) {
            warnx("%s: %s", path, sqlite3_column_text(rows, 0));
        }
    }
    if (count > 0) {
        warnx("%s: damaged records: %u; --discard-damaged deletes them", path, count);
    }
    return count;
}

void torpor_database_discard_damaged(torpor_database_t *database)
{
    torpor_database_run(torpor_database_sql(database), _discard);
}

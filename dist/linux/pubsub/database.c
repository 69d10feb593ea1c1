/*
 * SPDX-License-Identifier: MIT
 */

/*
 * A reading costs one row at the end of one table, with no index: an index would dirty a page of
 * its own for nearly every reading in a commit. What each topic serves is found by one pass at
 * start-up and kept in RAM. Rows past a topic's bound are hidden at once, and swept up later.
 */

#include <err.h>
#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "database_file.h"
#include "torpor/reading.h"

#define US_PER_SECOND 1000000
#define NS_PER_US     1000
/* Looking at more rows than are added keeps the file within twice its bound. */
#define SWEPT_PER_APPEND 2
/* So many readers can page through different topics at once without walking them again. */
#define CHAINS 64

#define ROW "sequence, topic, ordinal, previous, counter, received, object, floor, " LOG_SOUND

enum {
    COLUMN_SEQUENCE,
    COLUMN_TOPIC,
    COLUMN_ORDINAL,
    COLUMN_PREVIOUS,
    COLUMN_COUNTER,
    COLUMN_RECEIVED,
    COLUMN_OBJECT,
    COLUMN_FLOOR,
    COLUMN_SOUND,
};

typedef enum {
    BEGIN,
    COUNT_COMMIT,
    COMMIT,
    GET_ITEM,
    PUT_ITEM,
    DELETE_ITEM,
    APPEND,
    GET_ROW,
    ROWS_AFTER,
    DELETE_ROW,
    MARK_DROPPED,
    STATEMENT_COUNT,
} statement_t;

static const char *const _statements[STATEMENT_COUNT] = {
    [BEGIN] = "BEGIN IMMEDIATE",
    [COUNT_COMMIT] = "UPDATE facts SET commits = commits + 1",
    [COMMIT] = "COMMIT",
    [GET_ITEM] = ("SELECT value, " ITEM_SOUND " FROM items WHERE key = ?"),
    [PUT_ITEM] = "REPLACE INTO items VALUES (?1, ?2, checksum(?1, ?2))",
    [DELETE_ITEM] = "DELETE FROM items WHERE key = ?",
    [APPEND] = (DATABASE_APPEND),
    [GET_ROW] = ("SELECT " ROW " FROM log WHERE sequence = ?"),
    [ROWS_AFTER] = ("SELECT " ROW " FROM log WHERE sequence > ? ORDER BY sequence"),
    [DELETE_ROW] = "DELETE FROM log WHERE sequence = ?",
    [MARK_DROPPED] = "REPLACE INTO dropped VALUES (?1, ?2, checksum(?1, ?2))",
};

typedef struct {
    int64_t newest; /* sequence numbers, or 0 */
    int64_t served;
    int64_t dropped; /* rows up to here belonged to an earlier topic in this place */
    int64_t ordinal; /* of the newest row */
} topic_t;

typedef struct {
    topic_t *topics;
    uint8_t count;
    bool damaged;
} slot_t;

/* The sequence numbers of a topic's rows past `after`, newest first */
typedef struct {
    int64_t topic;
    int64_t after;
    int64_t *rows;
    size_t count;
} chain_t;

typedef struct {
    int64_t topic;
    topic_t before;
} undo_t;

struct torpor_database {
    sqlite3 *sql;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    slot_t *slots;
    uint32_t slot_count;
    uint32_t history;
    int64_t newest;
    int64_t committed;
    int64_t start; /* no new sequence number is lower */
    int64_t swept;
    witness_t witness;
    int witness_fd; /* or -1 in memory */
    chain_t chains[CHAINS];
    unsigned chains_made;
    undo_t *undo; /* what the open transaction changed in RAM */
    size_t undo_count;
    size_t undo_room;
    int error; /* of the open transaction */
};

static int64_t _later(int64_t one, int64_t other)
{
    return one > other ? one : other;
}

static topic_t _peek(const torpor_database_t *database, int64_t number)
{
    uint64_t slot = (uint64_t)number / TORPOR_TOPICS_MAX;
    size_t place = (uint64_t)number % TORPOR_TOPICS_MAX;
    bool known = slot < database->slot_count && place < database->slots[slot].count;

    return known ? database->slots[slot].topics[place] : (topic_t){ 0 };
}

static void _poke(torpor_database_t *database, int64_t number, topic_t topic)
{
    if ((uint64_t)number / TORPOR_TOPICS_MAX >= database->slot_count) {
        return;
    }
    slot_t *slot = &database->slots[number / TORPOR_TOPICS_MAX];
    size_t place = number % TORPOR_TOPICS_MAX;
    if (place >= slot->count) {
        slot->topics = torpor_linux_resize(slot->topics, place + 1, sizeof(topic_t));
        memset(slot->topics + slot->count, 0, (place + 1 - slot->count) * sizeof(topic_t));
        slot->count = (uint8_t)(place + 1);
    }
    slot->topics[place] = topic;
}

static void _change(torpor_database_t *database, int64_t number, topic_t topic)
{
    if (database->undo_count == database->undo_room) {
        database->undo_room = 2 * database->undo_room + 1;
        database->undo = torpor_linux_resize(database->undo, database->undo_room, sizeof(undo_t));
    }
    database->undo[database->undo_count++] = (undo_t){ number, _peek(database, number) };
    _poke(database, number, topic);
}

static sqlite3_stmt *_with(torpor_database_t *database, statement_t which, int64_t first)
{
    sqlite3_bind_int64(database->statements[which], 1, first);
    return database->statements[which];
}

static int _errno(torpor_database_t *database, int code)
{
    warnx("%s: %s", sqlite3_db_filename(database->sql, "main"), sqlite3_errstr(code));
    return code == SQLITE_FULL ? -ENOSPC : -EIO;
}

/* Steps a query: 0 for a row, -ENOENT at the end, or an error. The caller resets it. */
static int _next_row(torpor_database_t *database, sqlite3_stmt *query)
{
    bool writing = !sqlite3_get_autocommit(database->sql);
    int code = sqlite3_step(query);

    if (code == SQLITE_ROW || code == SQLITE_DONE) {
        return code == SQLITE_ROW ? 0 : -ENOENT;
    }
    /* Even a failed read may have rolled the transaction back. */
    int error = _errno(database, code);
    database->error = writing ? error : database->error;
    return error;
}

static void _execute(torpor_database_t *database, sqlite3_stmt *statement)
{
    if (database->error == 0) {
        int code = sqlite3_step(statement);
        database->error = code == SQLITE_DONE ? 0 : _errno(database, code);
        sqlite3_reset(statement);
    }
}

/* After one failure every write fails, until the commit undoes them all. */
static int _write(torpor_database_t *database, sqlite3_stmt *statement)
{
    if (sqlite3_get_autocommit(database->sql)) {
        _execute(database, database->statements[BEGIN]);
    }
    _execute(database, statement);
    return database->error;
}

static int _copy_blob(sqlite3_stmt *row, int column, void *buf, size_t size)
{
    const void *blob = sqlite3_column_blob(row, column);
    int len = sqlite3_column_bytes(row, column);

    if ((size_t)len > size) {
        return -ENOBUFS;
    }
    if (len > 0) {
        memcpy(buf, blob, (size_t)len);
    }
    return len;
}

static int _get(void *context, uint32_t slot, uint8_t item, void *buf, size_t size)
{
    const torpor_database_t *database = context;

    if (slot < database->slot_count && database->slots[slot].damaged) {
        return -EBADMSG;
    }
    sqlite3_stmt *query = _with(context, GET_ITEM, database_item_key(slot, item));
    int result = _next_row(context, query);

    result = result == 0 && !sqlite3_column_int(query, 1) ? -EBADMSG : result;
    result = result < 0 ? result : _copy_blob(query, 0, buf, size);
    sqlite3_reset(query);
    return result;
}

static int _put(void *context, uint32_t slot, uint8_t item, const void *data, size_t len)
{
    sqlite3_stmt *statement =
        _with(context, len > 0 ? PUT_ITEM : DELETE_ITEM, database_item_key(slot, item));

    if (len > 0) {
        sqlite3_bind_blob(statement, 2, data, (int)len, SQLITE_STATIC);
    }
    return _write(context, statement);
}

static int _append(void *context, const torpor_publication_t *publication, bool latest)
{
    torpor_database_t *database = context;
    int64_t number = database_topic_number(publication->slot, publication->place);
    int64_t sequence = database->newest < database->start ? database->start : database->newest + 1;
    topic_t topic = _peek(database, number);
    torpor_bytes_t object = publication->object;
    const int64_t columns[] = {
        sequence,
        number,
        ++topic.ordinal,
        latest,
        topic.newest,
        (int64_t)publication->counter,
        (int64_t)publication->received,
        (int64_t)publication->floor,
    };
    sqlite3_stmt *statement = database->statements[APPEND];
    int parameter = 1;

    for (; parameter <= (int)(TORPOR_COUNT(columns)); parameter++) {
        sqlite3_bind_int64(statement, parameter, columns[parameter - 1]);
    }
    sqlite3_bind_blob(statement, parameter, object.len > 0 ? (const void *)object.data : "",
                      (int)object.len, SQLITE_STATIC);
    topic.newest = database->newest = sequence;
    topic.served = latest ? sequence : topic.served;
    _change(database, number, topic);
    return _write(database, statement);
}

static torpor_publication_t _publication(sqlite3_stmt *row)
{
    int64_t number = sqlite3_column_int64(row, COLUMN_TOPIC);
    const uint8_t *object = sqlite3_column_blob(row, COLUMN_OBJECT);

    return (torpor_publication_t){
        .sequence = (uint64_t)sqlite3_column_int64(row, COLUMN_SEQUENCE),
        .counter = (uint64_t)sqlite3_column_int64(row, COLUMN_COUNTER),
        .received = (uint64_t)sqlite3_column_int64(row, COLUMN_RECEIVED),
        .floor = (uint64_t)sqlite3_column_int64(row, COLUMN_FLOOR),
        .previous = (uint64_t)sqlite3_column_int64(row, COLUMN_PREVIOUS),
        .slot = (uint32_t)(number / TORPOR_TOPICS_MAX),
        .place = (uint8_t)(number % TORPOR_TOPICS_MAX),
        .object = { object, (size_t)sqlite3_column_bytes(row, COLUMN_OBJECT) },
    };
}

static int _latest(void *context, torpor_publication_t *publication, uint8_t *buf, size_t size)
{
    topic_t topic = _peek(context, database_topic_number(publication->slot, publication->place));

    publication->newest = (uint64_t)topic.newest;
    if (topic.served == 0) {
        return -ENOENT;
    }
    sqlite3_stmt *row = _with(context, GET_ROW, topic.served);
    int result = _next_row(context, row);
    result = result == 0 && !sqlite3_column_int(row, COLUMN_SOUND) ? -EBADMSG : result;
    if (result == 0 && (result = _copy_blob(row, COLUMN_OBJECT, buf, size)) >= 0) {
        *publication = _publication(row);
        publication->object.data = buf;
        publication->newest = (uint64_t)topic.newest;
    }
    sqlite3_reset(row);
    return result < 0 ? result : 0;
}

static bool _stale(const torpor_database_t *database, sqlite3_stmt *row)
{
    int64_t sequence = sqlite3_column_int64(row, COLUMN_SEQUENCE);
    topic_t topic = _peek(database, sqlite3_column_int64(row, COLUMN_TOPIC));

    return sequence <= topic.dropped ||
           (sequence != topic.served &&
            topic.ordinal - sqlite3_column_int64(row, COLUMN_ORDINAL) >= database->history);
}

/* Fills in the chain's rows. Each row knows only the one before it. */
static int _walk(torpor_database_t *database, chain_t *chain)
{
    int64_t sequence = _peek(database, chain->topic).newest;
    int result = 0;

    chain->count = 0;
    chain->rows = torpor_linux_resize(chain->rows, database->history, sizeof(*chain->rows));
    while (result == 0 && sequence > chain->after && chain->count < database->history) {
        sqlite3_stmt *row = _with(database, GET_ROW, sequence);
        if ((result = _next_row(database, row)) == 0) {
            /* A damaged row may point anywhere. */
            bool follows = sqlite3_column_int64(row, COLUMN_TOPIC) == chain->topic &&
                           sqlite3_column_int64(row, COLUMN_PREVIOUS) < sequence;
            chain->rows[chain->count] = sequence;
            chain->count += follows;
            sequence = follows ? sqlite3_column_int64(row, COLUMN_PREVIOUS) : 0;
        }
        sqlite3_reset(row);
    }
    chain->count = result == 0 || result == -ENOENT ? chain->count : 0;
    chain->rows = torpor_linux_resize(chain->rows, chain->count + 1, sizeof(*chain->rows));
    return result == -ENOENT ? 0 : result;
}

/* How many of the chain's rows lie past `after`. */
static size_t _count_past(const chain_t *chain, int64_t after)
{
    size_t low = 0;

    for (size_t high = chain->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (chain->rows[middle] > after) {
            low = middle + 1;
        }
        else {
            high = middle;
        }
    }
    return low;
}

/* A chain is kept for the reader's next page, or reading a topic would be quadratic. */
static int _chain(torpor_database_t *database, int64_t topic, int64_t after, chain_t **found)
{
    for (chain_t *chain = database->chains; chain < database->chains + CHAINS; chain++) {
        if (chain->count > 0 && chain->topic == topic && chain->after <= after &&
            chain->rows[0] > after) {
            *found = chain;
            return 0;
        }
    }
    *found = &database->chains[database->chains_made++ % CHAINS];
    (*found)->topic = topic;
    (*found)->after = after;
    return _walk(database, *found);
}

static void _forget_chains(torpor_database_t *database)
{
    for (chain_t *chain = database->chains; chain < database->chains + CHAINS; chain++) {
        free(chain->rows);
        *chain = (chain_t){ 0 };
    }
}

static int _drop(void *context, uint32_t slot, uint8_t place)
{
    torpor_database_t *database = context;
    int64_t number = database_topic_number(slot, place);
    chain_t chain = { .topic = number };

    if (_peek(database, number).newest == 0) {
        return 0;
    }
    _walk(database, &chain);
    for (size_t i = 0; i < chain.count; i++) {
        _write(database, _with(database, DELETE_ROW, chain.rows[i]));
    }
    free(chain.rows);

    /* Rows that the sweep has not reached must never count as the next topic's. */
    _change(database, number, (topic_t){ .dropped = database->newest });
    sqlite3_bind_int64(database->statements[MARK_DROPPED], 2, database->newest);
    return _write(database, _with(database, MARK_DROPPED, number));
}

static int _visit_rows(torpor_database_t *database, sqlite3_stmt *rows, bool *wanted,
                       torpor_history_visit_t visit, void *context)
{
    int result = 0;

    while (*wanted && (result = _next_row(database, rows)) == 0) {
        torpor_publication_t publication = _publication(rows);
        *wanted = !sqlite3_column_int(rows, COLUMN_SOUND) || _stale(database, rows) ||
                  visit(context, &publication);
    }
    sqlite3_reset(rows);
    return result == -ENOENT ? 0 : result;
}

static int _history(void *context, const torpor_publication_t *after, torpor_history_visit_t visit,
                    void *visit_context)
{
    torpor_database_t *database = context;
    int64_t sequence = after->sequence > INT64_MAX ? INT64_MAX : (int64_t)after->sequence;
    int64_t topic = database_topic_number(after->slot, after->place);
    bool wanted = true;
    int result = 0;

    if (after->slot == TORPOR_BROKER_ANY_SLOT) {
        return _visit_rows(database, _with(database, ROWS_AFTER, sequence), &wanted, visit,
                           visit_context);
    }
    while (result == 0 && wanted && sequence < _peek(database, topic).newest) {
        chain_t *chain;
        result = _chain(database, topic, sequence, &chain);
        for (size_t left = _count_past(chain, sequence); result == 0 && wanted && left > 0;) {
            result = _visit_rows(database, _with(database, GET_ROW, chain->rows[--left]), &wanted,
                                 visit, visit_context);
        }
        sequence = chain->count > 0 ? chain->rows[0] : INT64_MAX;
    }
    return result;
}

static uint64_t _newest(void *context)
{
    return (uint64_t)((torpor_database_t *)context)->newest;
}

static void _sweep(torpor_database_t *database)
{
    sqlite3_stmt *rows = _with(database, ROWS_AFTER, database->swept);

    for (size_t left = SWEPT_PER_APPEND * database->undo_count; left > 0; left--) {
        if (database->error != 0 || _next_row(database, rows) != 0) {
            database->swept = 0;
            break;
        }
        database->swept = sqlite3_column_int64(rows, COLUMN_SEQUENCE);
        if (sqlite3_column_int(rows, COLUMN_SOUND) && _stale(database, rows)) {
            _write(database, _with(database, DELETE_ROW, database->swept));
        }
    }
    sqlite3_reset(rows);
}

static int _commit(void *context)
{
    torpor_database_t *database = context;
    bool writing = !sqlite3_get_autocommit(database->sql);

    if (writing) {
        _sweep(database);
        _execute(database, database->statements[COUNT_COMMIT]);
        _execute(database, database->statements[COMMIT]);
    }
    int error = database->error;
    if (error != 0) {
        /* It fails if SQLite has already rolled back by itself. */
        sqlite3_exec(database->sql, "ROLLBACK", NULL, NULL, NULL);
        while (database->undo_count > 0) {
            const undo_t *undo = &database->undo[--database->undo_count];
            _poke(database, undo->topic, undo->before);
        }
        database->newest = database->committed;
        _forget_chains(database);
    }
    else if (writing && database->witness_fd >= 0) {
        database->witness.commits++;
        database->witness.sequence = _later(database->witness.sequence, database->newest);
        torpor_witness_update(database->witness_fd, database->witness);
    }
    database->committed = database->newest;
    database->undo_count = 0;
    database->error = 0;
    return error;
}

/* `query` gives a topic, a sequence number, and for log rows the ordinal and whether it is served. */
static void _scan(torpor_database_t *database, const char *query)
{
    sqlite3_stmt *rows = torpor_database_prepare(database->sql, query);

    while (torpor_database_step(rows)) {
        int64_t number = sqlite3_column_int64(rows, 0);
        int64_t sequence = sqlite3_column_int64(rows, 1);
        topic_t topic = _peek(database, number);
        if (sqlite3_column_count(rows) == 2) {
            topic.dropped = sequence;
        }
        else if (sequence > topic.dropped) {
            topic.newest = sequence;
            topic.ordinal = sqlite3_column_int64(rows, 2);
            topic.served = sqlite3_column_int(rows, 3) ? sequence : topic.served;
        }
        _poke(database, number, topic);
        database->newest = _later(database->newest, sequence);
    }
}

/*
 * A run's numbers start from the clock, which carries them past whatever a restore has forgotten.
 * If the clock is behind, they leap by chance, so that two runs from one backup do not meet.
 */
int64_t torpor_database_first_sequence(int64_t highest)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    int64_t clock = (int64_t)now.tv_sec * US_PER_SECOND + now.tv_nsec / NS_PER_US;
    return clock > highest ? clock : highest + UINT32_MAX + ((int64_t)randombytes_random() << 4);
}

static torpor_database_t *_load(sqlite3 *sql, uint32_t slots, uint32_t history)
{
    torpor_database_t *database = torpor_linux_allocate(1, sizeof(*database));

    *database = (torpor_database_t){
        .sql = sql,
        .slots = torpor_linux_allocate(slots, sizeof(slot_t)),
        .slot_count = slots,
        .history = history,
        .witness_fd = -1,
    };
    for (statement_t i = 0; i < STATEMENT_COUNT; i++) {
        database->statements[i] = torpor_database_prepare(sql, _statements[i]);
    }
    for (sqlite3_stmt *rows = torpor_database_prepare(sql, DAMAGED_SLOTS);
         torpor_database_step(rows);) {
        uint64_t slot = (uint64_t)sqlite3_column_int64(rows, 0);
        if (slot < slots) {
            database->slots[slot].damaged = true;
        }
    }
    _scan(database, "SELECT topic, sequence FROM dropped WHERE " DROPPED_SOUND);
    _scan(database,
          "SELECT topic, sequence, ordinal, latest FROM log WHERE " LOG_SOUND " ORDER BY sequence");
    database->committed = database->newest;
    return database;
}

torpor_database_t *torpor_database_open(const char *path, uint32_t slots, uint32_t history)
{
    witness_t witness;
    int64_t highest;

    if (access(path, F_OK) != 0 && errno == ENOENT) {
        torpor_database_create(path);
    }
    sqlite3 *sql = torpor_database_connect_checked(path, SQLITE_OPEN_READWRITE, &highest);
    torpor_database_run(sql, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                             "PRAGMA secure_delete = FAST; PRAGMA cache_size = -8192");
    torpor_database_upgrade(sql);
    torpor_database_name_damage(sql);
    int64_t last_key = torpor_database_number(sql, "SELECT max(key) FROM items WHERE " ITEM_SOUND);
    int64_t needed = (last_key >> DATABASE_ITEM_BITS) + 1;
    if (needed > slots) {
        errx(EXIT_FAILURE, "%s needs a capacity of at least %lld", path, (long long)needed);
    }

    torpor_database_t *database = _load(sql, slots, history);
    database->start = torpor_database_first_sequence(highest);
    database->witness =
        (witness_t){ torpor_database_number(sql, "SELECT commits FROM facts"), highest };
    if (torpor_witness_read(path, &witness) == -ENOENT) {
        torpor_witness_replace(path, database->witness);
    }
    database->witness_fd = torpor_witness_open(path);
    return database;
}

torpor_database_t *torpor_database_open_keys(const char *path)
{
    int64_t highest;
    sqlite3 *file = torpor_database_connect_checked(path, SQLITE_OPEN_READONLY, &highest);
    sqlite3_stmt *keys = torpor_database_prepare(file, "SELECT value FROM items WHERE key = -1");
    torpor_database_t *database = _load(torpor_database_connect_new(":memory:"), 1, 1);

    if (!torpor_database_step(keys)) {
        errx(EXIT_FAILURE, "%s has no keys yet; start the broker once", path);
    }
    const void *secrets = sqlite3_column_blob(keys, 0);
    _put(database, TORPOR_BROKER_OWN_SLOT, 0, secrets, (size_t)sqlite3_column_bytes(keys, 0));
    if (_commit(database) != 0) {
        exit(EXIT_FAILURE);
    }
    sqlite3_finalize(keys);
    sqlite3_close(file);
    return database;
}

sqlite3 *torpor_database_sql(torpor_database_t *database)
{
    return database->sql;
}

torpor_broker_storage_t torpor_database_storage(torpor_database_t *database)
{
    return (torpor_broker_storage_t){ _get,    _put,     _append, _latest, _drop,
                                      _commit, _history, _newest, database };
}

void torpor_database_scrub(torpor_database_t *database)
{
    torpor_database_run(database->sql, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
}

void torpor_database_close(torpor_database_t *database)
{
    for (statement_t i = 0; i < STATEMENT_COUNT; i++) {
        sqlite3_finalize(database->statements[i]);
    }
    if (database->witness_fd >= 0) {
        /*
         * The journal stays, and the next start reads it again up to any damage, which would undo
         * all that follows. One write after a checkpoint makes it start afresh.
         */
        sqlite3_exec(database->sql, "ROLLBACK", NULL, NULL, NULL);
        sqlite3_exec(database->sql,
                     "PRAGMA wal_checkpoint(RESTART); UPDATE facts SET stops = stops + 1", NULL,
                     NULL, NULL);
        fsync(database->witness_fd);
        close(database->witness_fd);
    }
    sqlite3_close(database->sql);
    _forget_chains(database);
    for (uint32_t i = 0; i < database->slot_count; i++) {
        free(database->slots[i].topics);
    }
    free(database->slots);
    free(database->undo);
    free(database);
}

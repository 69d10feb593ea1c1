/*
 * SPDX-License-Identifier: MIT
 */

#pragma once

/* What the files of the PostgreSQL storage share. doc/spec/state.md specifies the tables. */

#include "link.h"
#include "torpor/linux/postgres.h"
#include "torpor/linux/system.h"

/* The first half of an advisory lock's key, "TRPP". The second is the site, or 0 for the schema. */
#define LOCKS "1414680656"

/* The session that has a site's lock */
#define HOLDER(site)                                                                               \
    " FROM pg_locks JOIN pg_stat_activity USING (pid)"                                             \
    " WHERE locktype = 'advisory' AND database = datid AND datname = current_database()"           \
    " AND classid = " LOCKS " AND objid = " site "::oid AND objsubid = 2 AND granted"

#define WHILE_CLAIMED " WHERE id = $1::bigint AND epoch = $2 RETURNING id"
#define TAKEN_OVER    "another broker has taken the site over"

/* Rows in one statement of a long task. A broker that is silent for long loses its claim. */
#define ROWS_AT_ONCE 1000

/* The columns of the log, in the order of the SQLite file */
#define LOG_COLUMNS                                                                                \
    "sequence, topic, ordinal, latest::integer, previous, counter, received, floor, object"

enum {
    LOG_SEQUENCE,
    LOG_TOPIC,
    LOG_ORDINAL,
    LOG_LATEST,
    LOG_PREVIOUS,
    LOG_COUNTER,
    LOG_RECEIVED,
    LOG_FLOOR,
    LOG_OBJECT,
};

/* An array in PostgreSQL's binary form */
typedef struct {
    uint8_t *bytes;
    size_t len;
    size_t room;
    uint32_t count;
} array_t;

/* The writes of one commit, a column to an array */
typedef struct {
    array_t keys;
    array_t values;
    array_t log[LOG_OBJECT + 1];
    array_t trimmed_topics;
    array_t trimmed_ordinals;
    array_t spared;
    int64_t highest; /* a sequence number that must not be forgotten with its row, or 0 */
} batch_t;

typedef struct cache cache_t;

struct torpor_postgres {
    torpor_pg_t *link;
    char *name;
    int64_t id;
    int64_t epoch;         /* of this connection's claim */
    int64_t highest;       /* sequence number, when the facts were read */
    uint64_t confirmed_at; /* when the last commit was sent, in ms */
    bool watching;         /* it has tried to claim the site before */
    torpor_postgres_facts_t facts;
    batch_t batch;
    cache_t *cache;
};

/* schema.c */

/* Sets up the session, and returns whether the tables are there. */
bool torpor_pg_schema(torpor_pg_t *link, bool create, uint32_t patience_ms);

/* batch.c */

/* A key may come once in a batch. An empty value deletes the item. */
void torpor_pg_batch_item(batch_t *batch, int64_t key, torpor_bytes_t value);

void torpor_pg_batch_row(batch_t *batch, const int64_t columns[LOG_OBJECT], torpor_bytes_t object);

/* Deletes a topic's rows up to `ordinal`, but for the one with the sequence number `spared`. */
void torpor_pg_batch_trim(batch_t *batch, int64_t topic, int64_t ordinal, int64_t spared);

/* Sends the batch as one statement, which fails unless the claim holds, and empties it. */
int torpor_pg_batch_store(torpor_postgres_t *site, batch_t *batch);

void torpor_pg_batch_free(batch_t *batch);

/* storage.c */

void torpor_pg_cache_free(cache_t *cache);

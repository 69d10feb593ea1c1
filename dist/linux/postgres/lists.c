/*
 * SPDX-License-Identifier: MIT
 */

/* The versions of the texts that a site's brokers share. Any of them may add one. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "site.h"

#define OF_KIND " FROM lists WHERE site = $1::bigint AND kind = $2"

/* The texts come only if the stamp is not $3. */
static const char _newest[] =
    "SELECT version, stamp, CASE WHEN stamp <> $3 THEN lines END,"
    " CASE WHEN stamp <> $3 THEN names END" OF_KIND " ORDER BY version DESC LIMIT 1";

static const char _stamped[] =
    "SELECT version, stamp, lines, names" OF_KIND " AND stamp = $3 ORDER BY version DESC LIMIT 1";

/* An old version keeps its stamp, which tells an outdated copy from one that the database has lost. */
static const char _add[] =
    "WITH emptied AS (UPDATE lists SET lines = NULL, names = NULL"
    " WHERE site = $1::bigint AND kind = $2 AND version = $3::bigint - 100)"
    " INSERT INTO lists (site, kind, version, stamp, lines, names)"
    " VALUES ($1::bigint, $2, $3::bigint, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING version";

static char *_text(const torpor_pg_t *link, int column)
{
    torpor_bytes_t bytes = torpor_pg_bytes(link, 0, column);

    return bytes.data ? torpor_linux_format("%.*s", (int)bytes.len, bytes.data) : NULL;
}

static void _read(const torpor_pg_t *link, torpor_postgres_list_t *list)
{
    torpor_bytes_t stamp = torpor_pg_bytes(link, 0, 1);

    list->version = torpor_pg_number(link, 0, 0);
    snprintf(list->stamp, sizeof(list->stamp), "%.*s", (int)stamp.len, stamp.data);
    list->lines = _text(link, 2);
    list->names = _text(link, 3);
}

int torpor_postgres_list_refresh(torpor_postgres_t *site, const char *kind,
                                 torpor_postgres_list_t *list)
{
    int rows = PG_QUERY(site->link, _newest, PG_NUMBER(site->id), torpor_text(kind),
                        torpor_text(list->stamp));

    if (rows < 0 || (rows == 0 && list->version == 0)) {
        return rows;
    }
    if (rows > 0 && torpor_bytes_are(torpor_pg_bytes(site->link, 0, 1), list->stamp)) {
        list->version = torpor_pg_number(site->link, 0, 0);
        return 0;
    }
    torpor_postgres_list_free(list);
    if (rows > 0) {
        _read(site->link, list);
    }
    if (rows > 0 && (!list->lines || !list->names)) {
        torpor_postgres_list_free(list);
        return torpor_pg_fail(site->link, "the newest version of a shared list has no text");
    }
    return 1;
}

int torpor_postgres_list_find(torpor_postgres_t *site, const char *kind, const char *stamp,
                              torpor_postgres_list_t *list)
{
    int rows =
        PG_QUERY(site->link, _stamped, PG_NUMBER(site->id), torpor_text(kind), torpor_text(stamp));

    if (rows > 0) {
        _read(site->link, list);
    }
    return rows < 0 ? rows : 0;
}

int torpor_postgres_list_add(torpor_postgres_t *site, const char *kind,
                             const torpor_postgres_list_t *list)
{
    int rows =
        PG_QUERY(site->link, _add, PG_NUMBER(site->id), torpor_text(kind), PG_NUMBER(list->version),
                 torpor_text(list->stamp), torpor_text(list->lines), torpor_text(list->names));

    return rows < 0 ? rows : rows == 0 ? -EAGAIN : 0;
}

int torpor_postgres_lists_delete(torpor_postgres_t *site)
{
    return PG_QUERY(site->link, "DELETE FROM lists WHERE site = $1::bigint", PG_NUMBER(site->id));
}

int torpor_postgres_merge_json(torpor_postgres_t *site, const char *base, const char *mine,
                               const char *theirs, char **merged)
{
    if (PG_QUERY(site->link, "SELECT merged_names($1, $2, $3)", torpor_text(base),
                 torpor_text(mine), torpor_text(theirs)) < 0) {
        return -EIO;
    }
    *merged = _text(site->link, 0);
    return *merged ? 0 : -EBADMSG;
}

void torpor_postgres_list_free(torpor_postgres_list_t *list)
{
    free(list->lines);
    free(list->names);
    *list = (torpor_postgres_list_t){ 0 };
}

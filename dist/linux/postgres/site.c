/*
 * SPDX-License-Identifier: MIT
 */

/*
 * Who may write to a site. The writer's session holds an advisory lock, which ends with it, and
 * another may end a session that has fallen silent. That only decides when a takeover happens. What
 * makes it safe is the epoch, which a claim raises and every commit checks.
 */

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "site.h"

#define CONFIRM_MS 1000

static const char _facts[] =
    "SELECT id, EXISTS (SELECT FROM items WHERE site = id AND key = -1), moved,"
    " current_setting('synchronous_standby_names') <> '', current_setting('fsync')::boolean,"
    " greatest(highest, (SELECT max(sequence) FROM log WHERE site = id))"
    " FROM sites WHERE name = $1";

static const char _holder_is_hidden[] = "SELECT" HOLDER("$1::bigint") " AND state_change IS NULL";

static const char _holder_awaits_replica[] = "SELECT" HOLDER(
    "$1::bigint") " AND wait_event = 'SyncRep'"
                  " AND state_change <= clock_timestamp() - $2::bigint * interval '1 ms'";

static const char _other_sites[] =
    "SELECT left(string_agg(name, ', ' ORDER BY name), 200) FROM sites"
    " WHERE id <> $1::bigint AND NOT moved";

static const char _raise_epoch[] = "UPDATE sites SET epoch = epoch + 1, broker = $3, since = now()"
                                   " WHERE id = $1::bigint AND name = $2 RETURNING epoch";

static int _read_facts(torpor_postgres_t *site)
{
    torpor_pg_t *link = site->link;
    int rows = PG_QUERY(link, _facts, torpor_text(site->name));

    if (rows > 0) {
        site->id = torpor_pg_number(link, 0, 0);
        site->facts = (torpor_postgres_facts_t){
            .exists = true,
            .has_keys = torpor_pg_number(link, 0, 1),
            .moved = torpor_pg_number(link, 0, 2),
            .copied = torpor_pg_number(link, 0, 3),
            .flushed = torpor_pg_number(link, 0, 4),
        };
        site->highest = torpor_pg_number(link, 0, 5);
    }
    return rows;
}

torpor_postgres_t *torpor_postgres_connect(const char *url, const char *name, bool create,
                                           uint32_t patience_ms)
{
    torpor_postgres_t *site = torpor_linux_allocate(1, sizeof(*site));

    site->name = torpor_linux_format("%s", name);
    site->link = torpor_pg_connect(url, patience_ms);
    if (torpor_pg_schema(site->link, create, patience_ms) && _read_facts(site) == 0 && create) {
        PG_QUERY(site->link, "INSERT INTO sites (name) VALUES ($1) ON CONFLICT DO NOTHING",
                 torpor_text(name));
        _read_facts(site);
    }
    return site;
}

const char *torpor_postgres_trouble(const torpor_postgres_t *site)
{
    return torpor_pg_trouble(site->link);
}

torpor_postgres_facts_t torpor_postgres_facts(const torpor_postgres_t *site)
{
    return site->facts;
}

int torpor_postgres_refresh_facts(torpor_postgres_t *site)
{
    return _read_facts(site) < 0 ? -EIO : 0;
}

void torpor_postgres_warn_if_new(torpor_postgres_t *site)
{
    if (!site->facts.has_keys && PG_QUERY(site->link, _other_sites, PG_NUMBER(site->id)) > 0) {
        torpor_bytes_t others = torpor_pg_bytes(site->link, 0, 0);
        warnx("site %s is new to this database, and gets a new identity%s%.*s", site->name,
              others.data ? "; the other sites are " : "", (int)others.len,
              others.data ? (const char *)others.data : "");
    }
}

bool torpor_postgres_awaits_replica(torpor_postgres_t *site, uint32_t waited_ms)
{
    return PG_QUERY(site->link, _holder_awaits_replica, PG_NUMBER(site->id), PG_NUMBER(waited_ms)) >
           0;
}

int torpor_postgres_claim(torpor_postgres_t *site, const char *who, uint32_t silence_ms)
{
    torpor_pg_t *link = site->link;
    int result = PG_QUERY(link, "SELECT WHERE take_lock($1::bigint::integer, $2)",
                          PG_NUMBER(site->id), PG_NUMBER(silence_ms));

    if (result == 0 && !site->watching &&
        PG_QUERY(link, _holder_is_hidden, PG_NUMBER(site->id)) != 0) {
        result = torpor_pg_fail(link, "the active broker's session cannot be watched: all brokers "
                                      "of a site need the same role, and track_activities on");
    }
    site->watching = true;
    if (result <= 0) {
        return result < 0 ? result : -EBUSY;
    }
    /* This commit waits for the replica, and so for all that earlier brokers have written. */
    site->confirmed_at = torpor_linux_now_ms();
    if (PG_QUERY(link, _raise_epoch, PG_NUMBER(site->id), torpor_text(site->name),
                 torpor_text(who)) <= 0) {
        return torpor_pg_fail(link, "the site has been replaced or deleted");
    }
    site->epoch = torpor_pg_number(link, 0, 0);
    return torpor_postgres_refresh_facts(site);
}

int torpor_postgres_confirm(torpor_postgres_t *site)
{
    if (torpor_linux_now_ms() - site->confirmed_at >= CONFIRM_MS) {
        batch_t nothing = { 0 };
        torpor_pg_batch_store(site, &nothing);
        torpor_pg_batch_free(&nothing);
    }
    return torpor_pg_trouble(site->link) ? -EIO : 0;
}

static int _fenced(torpor_postgres_t *site, int rows)
{
    return rows > 0 ? 0 : torpor_pg_fail(site->link, TAKEN_OVER);
}

int torpor_postgres_get_observers(torpor_postgres_t *site, void *buf, size_t size)
{
    int rows = PG_QUERY(site->link,
                        "SELECT observers FROM sites WHERE id = $1::bigint"
                        " AND length(observers) <= $2::bigint",
                        PG_NUMBER(site->id), PG_NUMBER(size));

    if (rows <= 0) {
        return rows;
    }
    torpor_bytes_t saved = torpor_pg_bytes(site->link, 0, 0);
    memcpy(buf, saved.data, saved.len);
    return (int)saved.len;
}

int torpor_postgres_put_observers(torpor_postgres_t *site, torpor_bytes_t saved)
{
    return _fenced(site, PG_QUERY(site->link, "UPDATE sites SET observers = $3" WHILE_CLAIMED,
                                  PG_NUMBER(site->id), PG_NUMBER(site->epoch), saved));
}

int torpor_postgres_mark_moved(torpor_postgres_t *site)
{
    return _fenced(site, PG_QUERY(site->link, "UPDATE sites SET moved = true" WHILE_CLAIMED,
                                  PG_NUMBER(site->id), PG_NUMBER(site->epoch)));
}

void torpor_postgres_close(torpor_postgres_t *site)
{
    /* The session outlives the connection by a moment, in which the site would seem to be in use. */
    if (site->epoch > 0) {
        torpor_pg_run(site->link, "SELECT pg_advisory_unlock_all()");
    }
    torpor_pg_close(site->link);
    torpor_pg_batch_free(&site->batch);
    torpor_pg_cache_free(site->cache);
    free(site->name);
    free(site);
}

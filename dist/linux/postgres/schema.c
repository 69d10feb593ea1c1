/*
 * SPDX-License-Identifier: MIT
 */

/* The tables, and the settings of a session. */

#include <inttypes.h>
#include <stdlib.h>

#include "site.h"

#define FORMAT 1

/*
 * Whatever the server's defaults, a commit must wait for the disk and the replica. Each statement is
 * written for one index, and a plan that was made while the tables were empty must still use it.
 * Keepalives free the connections of standbys that have vanished.
 */
#define SESSION                                                                                    \
    "SET client_min_messages = warning; SET search_path = torpor_broker;"                          \
    "SET synchronous_commit = on; SET default_transaction_isolation = 'read committed';"           \
    "SET statement_timeout = 0; SET lock_timeout = %" PRIu32 "; SET client_encoding = UTF8;"       \
    "SET plan_cache_mode = force_generic_plan; SET jit = off; SET enable_seqscan = off;"           \
    "SET enable_sort = off; SET enable_bitmapscan = off; SET tcp_keepalives_idle = 30;"            \
    "SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"

#define CREATED                                                                                    \
    "SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'torpor_broker' AND tablename = 'format'"

static const char _tables[] =
    "CREATE SCHEMA IF NOT EXISTS torpor_broker;"
    "CREATE TABLE format AS SELECT 1 AS number;"
    "CREATE TABLE sites (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"
    "  name text NOT NULL UNIQUE, epoch bigint NOT NULL DEFAULT 0, broker text, since timestamptz,"
    "  highest bigint NOT NULL DEFAULT 0, moved boolean NOT NULL DEFAULT false,"
    "  observers bytea NOT NULL DEFAULT '');"
    "CREATE TABLE items (site integer, key bigint, value bytea NOT NULL, PRIMARY KEY (site, key));"
    "CREATE TABLE log (site integer, topic integer NOT NULL, sequence bigint,"
    "  ordinal bigint NOT NULL, previous bigint NOT NULL, counter bigint NOT NULL,"
    "  received bigint NOT NULL, floor bigint NOT NULL, latest boolean NOT NULL,"
    "  object bytea NOT NULL, PRIMARY KEY (site, sequence));"
    "CREATE INDEX log_by_topic ON log (site, topic, ordinal);"
    "CREATE TABLE lists (site integer, kind text, version bigint, stamp text NOT NULL,"
    "  added timestamptz NOT NULL DEFAULT now(), lines bytea, names bytea,"
    "  PRIMARY KEY (site, kind, version));";

/*
 * A commit is one statement, so that a broker that freezes holds no row locked. The lock on the
 * site's row is the fence: a takeover waits for this commit, and the next one finds a newer epoch.
 */
static const char _store[] =
    "CREATE FUNCTION store(_site bigint, _epoch bigint, _highest bigint, _keys bigint[],"
    "  _values bytea[], _sequences bigint[], _topics bigint[], _ordinals bigint[],"
    "  _latest bigint[], _previous bigint[], _counters bigint[], _received bigint[],"
    "  _floors bigint[], _objects bytea[], _trimmed bigint[], _through bigint[], _spared bigint[])"
    "RETURNS void LANGUAGE plpgsql AS $$ BEGIN\n"
    "  PERFORM FROM sites WHERE id = _site AND epoch = _epoch FOR SHARE;\n"
    "  IF NOT FOUND THEN RAISE '" TAKEN_OVER "'; END IF;\n"
    "  IF _highest > 0 THEN\n"
    "    UPDATE sites SET highest = greatest(highest, _highest) WHERE id = _site;\n"
    "  END IF;\n"
    "  FOR i IN 1 .. cardinality(_keys) LOOP\n"
    "    IF _values[i] = '' THEN DELETE FROM items WHERE site = _site AND key = _keys[i];\n"
    "    ELSE INSERT INTO items VALUES (_site, _keys[i], _values[i])\n"
    "      ON CONFLICT (site, key) DO UPDATE SET value = excluded.value;\n"
    "    END IF;\n"
    "  END LOOP;\n"
    "  IF cardinality(_sequences) > 0 THEN\n"
    "    INSERT INTO log SELECT _site, unnest(_topics), unnest(_sequences), unnest(_ordinals),\n"
    "      unnest(_previous), unnest(_counters), unnest(_received), unnest(_floors),\n"
    "      unnest(_latest) <> 0, unnest(_objects);\n"
    "  END IF;\n"
    "  IF cardinality(_trimmed) > 0 THEN\n"
    "    DELETE FROM log WHERE ctid = ANY (ARRAY(\n"
    "      SELECT old.ctid FROM unnest(_trimmed, _through, _spared) cut (topic, through, spared),\n"
    "      LATERAL (SELECT ctid FROM log WHERE site = _site AND topic = cut.topic\n"
    "        AND ordinal <= through AND sequence <> spared ORDER BY ordinal OFFSET 0) old));\n"
    "  END IF;\n"
    "END $$;";

#define SITES_HOLDER HOLDER("_site")

/* It queues for the lock as it ends the holder, so that a third broker can hardly slip in. */
static const char _take_lock[] =
    "CREATE FUNCTION take_lock(_site integer, _silence_ms bigint)"
    "RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$ BEGIN\n"
    "  IF pg_try_advisory_lock(" LOCKS ", _site) THEN RETURN true; END IF;\n"
    "  PERFORM pg_terminate_backend(pid)" SITES_HOLDER "\n"
    "    AND state_change <= clock_timestamp() - _silence_ms * interval '1 ms';\n"
    "  IF NOT FOUND THEN RETURN false; END IF;\n"
    "  PERFORM pg_advisory_lock(" LOCKS ", _site);\n"
    "  RETURN true;\n"
    "EXCEPTION WHEN lock_not_available THEN RETURN false;\n"
    "END $$;";

static const char _others[] =
    "CREATE FUNCTION merged(base jsonb, mine jsonb, theirs jsonb)"
    "RETURNS jsonb LANGUAGE plpgsql AS $$ BEGIN\n"
    "  IF mine IS NOT DISTINCT FROM base THEN RETURN theirs; END IF;\n"
    "  IF theirs IS NOT DISTINCT FROM base THEN RETURN mine; END IF;\n"
    "  IF jsonb_typeof(mine) = 'object' AND jsonb_typeof(theirs) = 'object' THEN\n"
    "    RETURN (SELECT coalesce(jsonb_object_agg(key, value), '{}')\n"
    "      FROM jsonb_object_keys(mine || theirs) key,\n"
    "      merged(base -> key, mine -> key, theirs -> key) value WHERE value IS NOT NULL);\n"
    "  END IF;\n"
    "  RETURN coalesce(mine, theirs);\n"
    "END $$;"
    "CREATE FUNCTION merged_names(base bytea, mine bytea, theirs bytea)"
    "RETURNS bytea LANGUAGE plpgsql AS $$ DECLARE\n"
    "  result jsonb;\n"
    "BEGIN\n"
    "  result := merged(nullif(convert_from(base, 'UTF8'), '')::jsonb,\n"
    "    nullif(convert_from(mine, 'UTF8'), '')::jsonb,\n"
    "    nullif(convert_from(theirs, 'UTF8'), '')::jsonb);\n"
    "  RETURN CASE WHEN theirs IN (base, mine) THEN mine\n"
    "    ELSE convert_to(coalesce(jsonb_pretty(result) || E'\\n', ''), 'UTF8') END;\n"
    "EXCEPTION WHEN data_exception OR program_limit_exceeded THEN RETURN NULL;\n"
    "END $$;"
    "CREATE FUNCTION delete_site(_name text, live boolean DEFAULT false)"
    "RETURNS void LANGUAGE plpgsql SET search_path = torpor_broker AS $$ DECLARE\n"
    "  _site integer;\n"
    "  _moved boolean;\n"
    "BEGIN\n"
    "  DELETE FROM sites WHERE name = _name RETURNING id, moved INTO _site, _moved;\n"
    "  IF NOT FOUND THEN RAISE 'there is no such site'; END IF;\n"
    "  IF NOT _moved AND live IS NOT TRUE THEN\n"
    "    RAISE 'site % is live, and has not moved out of this database', _name\n"
    "      USING HINT = 'To destroy it and its identity, add the argument live => true.';\n"
    "  END IF;\n"
    "  IF NOT pg_try_advisory_xact_lock(" LOCKS ", _site) THEN\n"
    "    RAISE 'a broker is using the site';\n"
    "  END IF;\n"
    "  DELETE FROM items WHERE site = _site;\n"
    "  DELETE FROM log WHERE site = _site;\n"
    "  DELETE FROM lists WHERE site = _site;\n"
    "END $$;";

/* Brokers may start at the same moment. */
static void _create(torpor_pg_t *link)
{
    char *statements = torpor_linux_format("SELECT pg_advisory_xact_lock(" LOCKS ", 0);"
                                           "DO $do$ BEGIN IF NOT EXISTS (" CREATED
                                           ") THEN %s%s%s%s END IF; END $do$",
                                           _tables, _store, _take_lock, _others);

    torpor_pg_run(link, statements);
    free(statements);
}

bool torpor_pg_schema(torpor_pg_t *link, bool create, uint32_t patience_ms)
{
    char *session = torpor_linux_format(SESSION, patience_ms);

    torpor_pg_run(link, session);
    free(session);
    if (torpor_pg_run(link, CREATED) == 0) {
        if (!create) {
            return false;
        }
        _create(link);
    }
    if (PG_QUERY(link, "SELECT FROM format WHERE number = $1::bigint", PG_NUMBER(FORMAT)) == 0) {
        torpor_pg_fail(link, "the schema torpor_broker was written by a newer release");
    }
    return !torpor_pg_trouble(link);
}

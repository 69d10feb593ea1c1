"""An archive's tables, in SQL that both databases take. doc/spec/archive.md explains them."""

# SQLite has these from `torpor.subscriber.pins`, since an archive is also a file of pins.
PINS = {
    "keys": "site text, identity text, chain bytea, PRIMARY KEY (site, identity)",
    "marks": """site text, reader text, identity text, topic text, counter text, digest bytea,
        PRIMARY KEY (site, reader, identity, topic)""",
    "numbers": """site text, reader text, identity text, runs bytea,
        PRIMARY KEY (site, reader, identity)""",
    "cursors": """site text, reader text, sequence text, overlap_end text,
        PRIMARY KEY (site, reader)""",
    "places": "site text, reader text, origin text, anchor bytea, PRIMARY KEY (site, reader)",
    "trails": """site text, reader text, identity text, topic text,
        newest text, served text, sequence text, withdrawn boolean,
        PRIMARY KEY (site, reader, identity, topic)""",
    "wraps": "identity text, digest bytea, object bytea, PRIMARY KEY (identity, digest)",
    "owned": "identity text PRIMARY KEY, counter text",
}
TABLES = PINS | {
    "objects": """identity text, counter text, topic text, received bigint, object bytea,
        PRIMARY KEY (identity, counter)""",
    "ledger": """identity text, counter text, topic text,
        earliest bigint, latest bigint, recorded bigint, spent text,
        PRIMARY KEY (identity, counter)""",
    "total": "objects bigint",
    "expiries": """identity text, topic text, low text, high text,
        since bigint, until bigint, before_start boolean, PRIMARY KEY (identity, topic, high)""",
    "revocations": "identity text PRIMARY KEY, since double precision",
    "prunings": """identity text PRIMARY KEY, runs bytea, objects bigint,
        cutoff bigint, done bigint""",
    "labels": """identity text, since double precision, until double precision,
        name text, location text, PRIMARY KEY (identity, since)""",
    "decoded": """identity text, counter text, carrier text, position bigint, topic text,
        time bigint, signed_time bigint, arrived bigint,
        field text, unit text, value text, number double precision,
        PRIMARY KEY (identity, counter, carrier, position)""",
}
INDEXES = {
    "ledger": ["ledger_by_date ON ledger (latest, earliest)"],
    "decoded": ["decoded_by_topic ON decoded (identity, topic, time)"],
}
VIEW = """
CREATE VIEW readings AS
SELECT {time} AS time, d.identity, l.name, l.location, d.topic,
    CAST(d.counter AS numeric) AS counter, d.field, d.number, d.value, d.unit,
    d.signed_time IS NOT NULL AS time_is_signed
FROM decoded d
LEFT JOIN labels l ON l.identity = d.identity AND d.time >= l.since AND d.time < l.until
LEFT JOIN revocations r ON r.identity = d.identity
WHERE (r.since IS NULL OR d.arrived < r.since) AND NOT EXISTS (
    SELECT 1 FROM decoded e
    WHERE e.identity = d.identity AND e.counter = d.counter AND e.carrier < d.carrier)
"""

"""An archive in PostgreSQL. Only this file needs the driver."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from torpor.archive import schema
from torpor.archive.database import Database, Values
from torpor.archive.location import HOW, Url
from torpor.errors import Unreachable, Unusable
from torpor.subscriber.pins import APPLICATION_ID, VERSION

SCHEMA = "torpor_archive"
# libpq's own defaults wait for a dead server for a quarter of an hour, or for ever.
DEFAULTS = {
    "fallback_application_name": "torpor archive",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
}
CONNECT_SECONDS = 10
# A writer that froze or was cut off must not keep the lock from the others.
IDLE_WRITER = "30s"
LOCK = f"SELECT pg_advisory_xact_lock({APPLICATION_ID})"
RECORDERS = f"{APPLICATION_ID}, 1"  # the key of a lock that they share
# The session of a recorder that has just ended keeps its lock for a moment.
RECORDER_ENDS = "3s"
# The connection failed, the server is shutting down, or it has ended an idle writer.
AWAY = ("08", "57P", "25P03")
DUMP_ROWS = 10_000


class PostgreSQL(Database):
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection

    def execute(self, query: str, values: Values = (), /) -> Iterable[Any]:
        return self._connection.execute(_for_psycopg(query), values)

    def change(self, statement: str, rows: Iterable[Values]) -> int:
        with self._connection.cursor() as cursor:
            cursor.executemany(_for_psycopg(statement), rows)
            return max(0, cursor.rowcount)

    def tables(self) -> set[str]:
        query = "SELECT tablename FROM pg_tables WHERE schemaname=?"
        return {name for (name,) in self.rows(query, SCHEMA)}

    def create(self, table: str) -> None:
        # Counters and identities must sort by their bytes, whatever the database's language.
        columns = re.sub(r"\btext\b", 'text COLLATE "C"', schema.TABLES[table])
        self.execute(f"CREATE TABLE {table} ({columns})")
        for index in schema.INDEXES.get(table, ()):
            self.execute(f"CREATE INDEX {index}")
        if table == "decoded":
            self.execute("CREATE INDEX decoded_by_time ON decoded (to_timestamp(time))")
            self.execute(schema.VIEW.format(time="to_timestamp(d.time)"))

    def dump(self, table: str) -> Iterable[Values]:
        with self._connection.cursor(f"dump_{table}") as cursor:
            cursor.itersize = DUMP_ROWS
            yield from cursor.execute(f"SELECT * FROM {table}")

    def load(self, table: str, rows: Iterable[Values]) -> None:
        with self._connection.cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def begin(self) -> None:
        if self._connection.info.transaction_status is TransactionStatus.IDLE:
            self.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; {LOCK}")

    def snapshot(self) -> contextlib.AbstractContextManager[None]:
        """A connection that only reads is one snapshot from start to end."""
        return contextlib.nullcontext()

    def recording(self) -> contextlib.AbstractContextManager[None]:
        """Lasts as long as the connection."""
        self.execute(f"SELECT pg_advisory_lock_shared({RECORDERS})")
        return contextlib.nullcontext()

    def has_recorder(self) -> bool:
        try:
            self.execute(
                f"SET LOCAL lock_timeout = '{RECORDER_ENDS}';"
                f"SELECT pg_advisory_xact_lock({RECORDERS}); SET LOCAL lock_timeout = DEFAULT"
            )
        except psycopg.errors.LockNotAvailable:
            return True
        return False

    def __exit__(self, kind: Any, error: Any, trace: Any, /) -> None:
        if kind is None:
            self._connection.commit()
        elif not self._connection.closed:
            self._connection.rollback()

    def claim(self) -> None:
        """Makes the schema, unless the administrator has made it for a role that may not."""
        with self:
            if self.value("SELECT to_regnamespace(?)", SCHEMA) is None:
                self.execute(f"CREATE SCHEMA {SCHEMA}")
            if not self.tables():
                self.execute(f"CREATE TABLE format AS SELECT {VERSION} AS version")


def _for_psycopg(query: str) -> str:
    return query.replace("%", "%%").replace("?", "%s")


def _settings(url: Url, read_only: bool) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url.secret)
    except (psycopg.Error, UnicodeError):
        raise Unusable(f"libpq does not understand this URL; {HOW}") from None
    if not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
        raise Unusable(f"the URL's port is not a number; {HOW}")
    defaults = DEFAULTS | {
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", CONNECT_SECONDS),
        "target_session_attrs": "any" if read_only else "read-write",
    }
    return defaults | given | {"client_encoding": "UTF8"}


@contextlib.contextmanager
def connect(url: Url, *, read_only: bool) -> Iterator[Database]:
    settings, connection = _settings(url, read_only), None
    try:
        connection = psycopg.connect(autocommit=True, **settings)
        db = PostgreSQL(connection)
        db.execute(f"SET search_path = {SCHEMA}")
        if read_only:
            db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        else:
            db.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_WRITER}'")
            db.claim()
        if "format" not in db.tables():
            raise Unusable(f"{url} holds no archive")
        if db.value(f"SELECT version FROM {SCHEMA}.format") > VERSION:
            raise Unusable(f"{url} was written by a later release")
        yield db
    except psycopg.Error as error:
        away = connection is None or connection.closed or (error.sqlstate or "").startswith(AWAY)
        cause = " ".join((error.diag.message_primary or str(error)).split())
        raise (Unreachable if away else Unusable)(f"{url}: {cause}") from None
    finally:
        if connection:
            connection.close()

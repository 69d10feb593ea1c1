"""What an archive asks of a database, and SQLite's answer to it."""

import contextlib
import fcntl
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from torpor.archive import schema
from torpor.archive.location import Location, Url
from torpor.errors import Unusable
from torpor.subscriber import pins

Values = Sequence[object]


class Database(ABC):
    """A `with` block is a transaction, in which no other process writes. Parameters are `?`."""

    @abstractmethod
    def execute(self, query: str, values: Values = (), /) -> Iterable[Any]: ...

    @abstractmethod
    def change(self, statement: str, rows: Iterable[Values]) -> int:
        """Runs the statement for each row, and counts the rows that it changed."""

    @abstractmethod
    def tables(self) -> set[str]: ...

    @abstractmethod
    def create(self, table: str) -> None: ...

    @abstractmethod
    def dump(self, table: str) -> Iterable[Values]:
        """Within a snapshot."""

    @abstractmethod
    def load(self, table: str, rows: Iterable[Values]) -> None: ...

    @abstractmethod
    def begin(self) -> None:
        """Starts the transaction that the next `with` block will end."""

    @abstractmethod
    def snapshot(self) -> contextlib.AbstractContextManager[None]:
        """The queries of the block see one state."""

    @abstractmethod
    def recording(self) -> contextlib.AbstractContextManager[None]:
        """Lets other processes see that a recorder runs."""

    @abstractmethod
    def has_recorder(self) -> bool: ...

    def horizon(self, table: str) -> str:
        """A condition that hides the table's rows that are added after this snapshot."""
        return "TRUE"

    def using(self, index: str) -> str:
        """Follows a table's name, for a planner that needs to be told."""
        return ""

    def rows(self, query: str, *values: object) -> list[Any]:
        return list(self.execute(query, values))

    def value(self, query: str, *values: object) -> Any:
        return next((row[0] for row in self.rows(query, *values)), None)

    def __enter__(self) -> None:
        self.begin()

    @abstractmethod
    def __exit__(self, kind: Any, error: Any, trace: Any, /) -> None: ...


class SQLite(Database):
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection = connection
        # On a network file system, a lock on the archive itself would block SQLite's own.
        self._lock = Path(f"{path.resolve()}-lock")

    def execute(self, query: str, values: Values = (), /) -> Iterable[Any]:
        return self.connection.execute(query, values)

    def change(self, statement: str, rows: Iterable[Values]) -> int:
        return self.connection.executemany(statement, rows).rowcount

    def tables(self) -> set[str]:
        return {name for (name,) in self.rows("SELECT name FROM sqlite_master")}

    def create(self, table: str) -> None:
        self.execute(f"CREATE TABLE {table} ({schema.TABLES[table]})")
        for index in schema.INDEXES.get(table, ()):
            self.execute(f"CREATE INDEX {index}")
        if table == "decoded":
            self.execute(schema.VIEW.format(time="d.time"))

    def dump(self, table: str) -> Iterable[Values]:
        return self.execute(f"SELECT * FROM {table}")

    def load(self, table: str, rows: Iterable[Values]) -> None:
        marks = ", ".join("?" for _ in self.rows(f"PRAGMA table_info({table})"))
        self.change(f"INSERT INTO {table} VALUES ({marks})", rows)

    def begin(self) -> None:
        if not self.connection.in_transaction:
            self.execute("BEGIN IMMEDIATE")

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[None]:
        """Holds up the recorder, so long reads go in pieces below a `horizon`."""
        with self.connection:
            self.execute("BEGIN")
            yield

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        if not self._lock.exists():
            self._lock.touch()
            self._lock.chmod(0o644)  # the next recorder may be another user
        with self._lock.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield

    def has_recorder(self) -> bool:
        try:
            with contextlib.suppress(FileNotFoundError), self._lock.open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False

    def horizon(self, table: str) -> str:
        return f"{table}.rowid <= {self.value(f'SELECT max(rowid) FROM {table}') or 0}"

    def using(self, index: str) -> str:
        return f"INDEXED BY {index}"

    def __exit__(self, kind: Any, error: Any, trace: Any, /) -> None:
        self.connection.__exit__(kind, error, trace)


@contextlib.contextmanager
def open_archive(location: Location, *, read_only: bool = False) -> Iterator[Database]:
    """Turns the database's errors into ours."""
    if not isinstance(location, Url):
        with pins.database(location, read_only=read_only) as connection:
            yield SQLite(connection, location)
        return
    try:
        from torpor.archive import postgres
    except ImportError:
        raise Unusable(
            "an archive in PostgreSQL needs libpq and psycopg: "
            "apt install libpq5, and pip install 'torpor[postgresql]'"
        ) from None
    with postgres.connect(location, read_only=read_only) as db:
        yield db

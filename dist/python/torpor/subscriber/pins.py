"""What a subscriber remembers between runs, in SQLite."""

import contextlib
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cbor2

from torpor.client.address import Topic
from torpor.errors import Refused, Unusable
from torpor.signed.codec import from_cbor
from torpor.signed.lineage import Lineage
from torpor.subscriber.numbers import Numbers
from torpor.subscriber.sql import Sql
from torpor.subscriber.wraps import TABLES, Wraps

APPLICATION_ID = int.from_bytes(b"Torp", "big")
VERSION = 2
LOCK_TIMEOUT = 60
SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE IF NOT EXISTS keys (site, identity, chain, PRIMARY KEY (site, identity));
CREATE TABLE IF NOT EXISTS marks
    (site, reader, identity, topic, counter, digest, PRIMARY KEY (site, reader, identity, topic));
CREATE TABLE IF NOT EXISTS numbers
    (site, reader, identity, runs, PRIMARY KEY (site, reader, identity));
CREATE TABLE IF NOT EXISTS cursors
    (site, reader, sequence, overlap_end, PRIMARY KEY (site, reader));
CREATE TABLE IF NOT EXISTS places (site, reader, origin, anchor, PRIMARY KEY (site, reader));
CREATE TABLE IF NOT EXISTS trails (
    site, reader, identity, topic, newest, served, sequence, withdrawn,
    PRIMARY KEY (site, reader, identity, topic));
{TABLES}
COMMIT;
"""
REPLACEMENTS = {
    "numbers": "(site, reader, identity) DO UPDATE SET runs=excluded.runs",
    "cursors": "(site, reader) DO UPDATE"
    " SET sequence=excluded.sequence, overlap_end=excluded.overlap_end",
    "places": "(site, reader) DO UPDATE SET origin=excluded.origin, anchor=excluded.anchor",
}
ON_TOPIC = "ON CONFLICT (site, reader, identity, topic) DO UPDATE"


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "torpor"


def sortable(number: int) -> str:
    """Counters have 64 bits, one more than SQLite's integers."""
    return f"{number:020}"


@contextlib.contextmanager
def database(path: Path, *, read_only: bool = False) -> Iterator[sqlite3.Connection]:
    """Opens pins or an archive, and unless `read_only` brings an earlier release's up to date."""
    try:
        if not read_only:
            path.parent.mkdir(parents=True, exist_ok=True)
        # Even a reader must undo a commit that was cut off. SQLite still opens a protected file.
        uri = f"{path.absolute().as_uri()}?mode={'rw' if read_only else 'rwc'}"
        with contextlib.closing(sqlite3.connect(uri, LOCK_TIMEOUT, uri=True)) as db:
            db.execute(f"PRAGMA query_only = {read_only}")
            owner, version, tables = db.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if owner != APPLICATION_ID and (tables or read_only):
                raise Unusable(f"{path} is not a file of Torpor's")
            if version > VERSION:
                raise Unusable(f"{path} was written by a later release")
            if version < VERSION and not read_only:
                db.executescript(SCHEMA)
            yield db
    except sqlite3.Error as error:
        advice = ""
        if "readonly" in str(error) and Path(f"{path}-journal").exists():
            advice = "; a commit was cut off, so copy it and its -journal to where you may write"
        raise Unusable(f"{path}: {error}{advice}") from None


@dataclass(frozen=True, slots=True)
class Mark:
    """The object with the highest counter that was taken from a topic."""

    counter: int
    digest: bytes


@dataclass(slots=True)
class Trail:
    """How far a reader has come on one topic."""

    mark: Mark | None = None
    newest: int = 0  # the counter of the newest reading taken; a batch's own is higher
    served: int = 0  # that of the newest one seen as the topic's present value
    sequence: int = 0  # of the topic's last line taken from the history
    withdrawn: bool = False
    estimated: bool = False  # the first release kept only the mark, which stands in for `newest`

    @property
    def highest(self) -> int:
        return max(self.newest, self.served)


@dataclass(slots=True)
class Place:
    """How far a reader has come in the history, by sequence numbers."""

    cursor: int | None = None  # the last line taken
    overlap_end: int = 0  # up to here, the history may be older than the marks
    origin: int = 0  # lines up to here went by before we listened
    anchor: bytes = b""  # a hash of the line at the cursor, which shows if its number is reused


@dataclass(slots=True)
class Sensor:
    lineage: Lineage | None = None
    pinned_earlier: bool = False
    numbers: Numbers = field(default_factory=Numbers)


class Pins:
    """Keys are shared by all readers of a site. Each reader has its own place in the stream."""

    def __init__(self, db: Sql, site: str, reader: str) -> None:
        self.sensors: dict[str, Sensor] = {}
        self.trails: defaultdict[Topic, Trail] = defaultdict(Trail)
        self.place = Place()
        self.wraps = Wraps(db)
        self._db = db
        self._site = site
        self._scope = (site, reader)
        self._changed_sensors: set[str] = set()
        self._changed_topics: set[Topic] = set()
        self._saved_place = Place()
        for identity, chain in db.execute("SELECT identity, chain FROM keys WHERE site=?", [site]):
            try:
                self.sensors[identity] = Sensor(Lineage.recall(identity, chain), True)
            except (Refused, Unusable) as error:
                raise Unusable(f"the pinned key of {identity} is damaged: {error}") from None

    def at(self, site: str) -> "Pins":
        """The same reader's pins for another site."""
        return Pins(self._db, site, self._scope[1])

    def load(self, *, marks: bool, place: bool) -> None:
        """With `marks`, refuses objects older than an earlier run took; with `place`, resumes."""
        for identity, topic, counter, digest in self._rows(
            "identity, topic, counter, digest", "marks"
        ):
            if marks:
                mark = Mark(int(counter), digest)
                self.trails[Topic(identity, topic)] = Trail(mark, mark.counter, estimated=True)
        for identity, topic, newest, served, sequence, withdrawn in self._rows(
            "identity, topic, newest, served, sequence, withdrawn", "trails"
        ):
            trail = self.trails[Topic(identity, topic)]
            trail.served, trail.withdrawn = max(int(served), int(newest)), bool(withdrawn)
            if marks and int(newest):
                trail.newest, trail.estimated = int(newest), False
            if place:
                trail.sequence = int(sequence)
        if place:
            self._load_place()

    def _load_place(self) -> None:
        for identity, runs in self._rows("identity, runs", "numbers"):
            if sensor := self.sensors.get(identity):
                sensor.numbers = decode_numbers(runs)
        for sequence, overlap_end in self._rows("sequence, overlap_end", "cursors"):
            self.place = Place(int(sequence), int(overlap_end))
        for origin, anchor in self._rows("origin, anchor", "places"):
            self.place.origin, self.place.anchor = int(origin), anchor

    def touch(self, identity: str) -> None:
        self._changed_sensors.add(identity)

    def edit(self, topic: Topic) -> Trail:
        """The topic's trail, which the next commit will write."""
        self._changed_topics.add(topic)
        return self.trails[topic]

    def save(self) -> None:
        """Commits, along with whatever else was written to the database."""
        place = self.place
        with self._db:
            self.wraps.write()
            for identity in self._changed_sensors:
                self._write_sensor(identity, self.sensors[identity])
            for topic in self._changed_topics:
                self._write_trail(topic, self.trails[topic])
            if place.cursor is not None and place != self._saved_place:
                self._replace("cursors", sortable(place.cursor), sortable(place.overlap_end))
                self._replace("places", sortable(place.origin), place.anchor)
        self._changed_sensors.clear()
        self._changed_topics.clear()
        self._saved_place = replace(place)

    def _rows(self, columns: str, table: str) -> Iterable[Any]:
        query = f"SELECT {columns} FROM {table} WHERE site=? AND reader=?"
        return self._db.execute(query, self._scope)

    def _replace(self, table: str, first: object, second: object) -> None:
        self._db.execute(
            f"INSERT INTO {table} VALUES (?, ?, ?, ?) ON CONFLICT {REPLACEMENTS[table]}",
            (*self._scope, first, second),
        )

    # Another process may share the file, so a chain only grows and a counter only rises.

    def _write_sensor(self, identity: str, sensor: Sensor) -> None:
        if sensor.lineage:
            self._db.execute(
                "INSERT INTO keys VALUES (?, ?, ?) ON CONFLICT (site, identity) DO UPDATE"
                " SET chain=excluded.chain WHERE length(excluded.chain) > length(keys.chain)",
                (self._site, identity, sensor.lineage.encode()),
            )
        self._replace("numbers", identity, _encode_numbers(sensor.numbers))

    def _write_trail(self, topic: Topic, trail: Trail) -> None:
        key = (*self._scope, topic.identity, topic.name)
        if trail.mark:
            self._db.execute(
                f"INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?) {ON_TOPIC}"
                " SET counter=excluded.counter, digest=excluded.digest"
                " WHERE excluded.counter > marks.counter",
                (*key, sortable(trail.mark.counter), trail.mark.digest),
            )
        numbers = (0 if trail.estimated else trail.newest, trail.served, trail.sequence)
        self._db.execute(
            f"INSERT INTO trails VALUES (?, ?, ?, ?, ?, ?, ?, ?) {ON_TOPIC}"
            f" SET {_rising('newest')}, {_rising('served')},"
            " sequence=excluded.sequence, withdrawn=excluded.withdrawn",
            (*key, *map(sortable, numbers), trail.withdrawn),
        )


def _rising(column: str) -> str:
    old, new = f"trails.{column}", f"excluded.{column}"
    return f"{column} = CASE WHEN {new} > {old} THEN {new} ELSE {old} END"


def _encode_numbers(numbers: Numbers) -> bytes:
    written_off = [numbers.written_off, numbers.written_off_lost]
    return cbor2.dumps([numbers.edges, numbers.floor, *written_off, numbers.doubts])


def decode_numbers(runs: bytes) -> Numbers:
    """The first release wrote only the first three items."""
    match from_cbor(runs):
        case [list(edges), int(floor), int(written_off)]:
            return Numbers(edges, floor, written_off)
        case [list(edges), int(floor), int(written_off), int(lost), list(doubts)]:
            return Numbers(edges, floor, written_off, lost, doubts)
    raise Unusable("the record of a sensor's counters is damaged")

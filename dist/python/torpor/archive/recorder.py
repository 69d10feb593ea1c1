"""Writes an archive, which is a file of pins with more tables."""

import contextlib
import itertools
import time
from collections.abc import Iterator

from torpor.archive import schema
from torpor.archive.database import Database
from torpor.archive.period import labels_of
from torpor.archive.rows import Row, dates_of
from torpor.archive.store import SITE, Store
from torpor.client.address import Topic
from torpor.errors import Refused, Unusable
from torpor.signed.readings import Content
from torpor.site.roster import Roster
from torpor.subscriber.events import Expiry, Original, Sink
from torpor.subscriber.pins import Pins, sortable
from torpor.text import Progress, say

LABEL_SECONDS = 30
PER_READER = ("marks", "numbers", "cursors", "places", "trails")
ADD_OBJECT = "INSERT INTO objects VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
ADD_ENTRY = "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
ADD_DECODED = f"INSERT INTO decoded VALUES ({', '.join('?' * 12)}) ON CONFLICT DO NOTHING"
ADD_EXPIRY = """
INSERT INTO expiries VALUES (?, ?, ?, ?,
    (SELECT earliest FROM ledger WHERE identity=? AND counter=?), ?, ?) ON CONFLICT DO NOTHING
"""


def add_tables(db: Database) -> set[str]:
    """Returns those that were missing. The caller has begun a transaction."""
    present = db.tables()
    missing = [table for table in schema.TABLES if table not in present]
    for table in missing:
        db.create(table)
    return set(missing)


def fill_tables(db: Database, empty: set[str]) -> None:
    """An archive of the first release gets entries and values for the objects that it has."""
    if not empty & {"ledger", "decoded"}:
        return
    store, progress = Store(db), Progress("object")
    for row in itertools.chain.from_iterable(map(store.rows_of, store.identities())):
        progress.step()
        if "ledger" in empty:
            db.execute(ADD_ENTRY, _entry(row, row.unverified()))
        with contextlib.suppress(Refused, Unusable):
            db.change(ADD_DECODED, row.decoded(store.verify(row)))
    if "total" in empty:
        db.execute("INSERT INTO total SELECT count(*) FROM ledger")


class Recorder(Sink):
    """Writes what it was given whenever one of its `pins` is saved.

    Objects are thus committed together with the keys that they need and the place in the stream,
    and no lock is held while the broker is awaited.
    """

    def __init__(self, db: Database, roster: Roster | None = None) -> None:
        self.added = 0
        self.refused = 0
        self.expiries = 0
        self.key_ids: set[tuple[str, bytes]] = set()  # of the private readings, by sensor
        self._db = db
        self._roster = roster or Roster()
        self._objects: list[tuple[Row, Content]] = []
        self._expiries: list[Expiry] = []
        self._labels_due = 0.0
        with db:
            fill_tables(db, add_tables(db))

    def pins(self, reader: str) -> Pins:
        return _RecorderPins(self._db, reader, self)

    def take_over(self, old: str, reader: str) -> None:
        """A reader that has no place yet gets that of `old`."""
        with self._db:
            if not self._db.rows("SELECT 1 FROM cursors WHERE reader=?", reader):
                for table in PER_READER:
                    self._db.execute(f"UPDATE {table} SET reader=? WHERE reader=?", (reader, old))

    def original(self, original: Original) -> None:
        counter, now = sortable(original.content.counter), int(time.time())
        row = Row(original.topic, counter, original.received, original.data, now, original.spent)
        self._objects.append((row, original.content))
        if encrypted := original.content.encrypted:
            self.key_ids.add((original.topic.identity, encrypted.key_id))

    def refusal(self, topic: Topic, cause: str) -> None:
        self.refused += 1
        super().refusal(topic, cause)

    def expired(self, expiry: Expiry) -> None:
        self.expiries += 1
        self._expiries.append(expiry)
        say(str(expiry))

    def chores(self) -> None:
        """Copies from the allow file what must also hold for a reader without it."""
        with self._db:
            self._copy_revocations()
            if time.monotonic() >= self._labels_due:
                self._labels_due = time.monotonic() + LABEL_SECONDS
                self._copy_labels()

    @contextlib.contextmanager
    def writing(self) -> Iterator[set[str]]:
        """Gives the sensors whose keys the block must commit. If it fails, all is kept."""
        with self._db:
            added = self._write()
            yield {row.topic.identity for row, _ in self._objects}
        self.added += added
        self._objects, self._expiries = [], []

    def _write(self) -> int:
        db, objects, added = self._db, self._objects, 0
        if objects:
            rows = (
                (r.topic.identity, r.counter, r.topic.name, r.received, r.data) for r, _ in objects
            )
            added = db.change(ADD_OBJECT, rows)
        if added:
            db.change(ADD_DECODED, (v for row, content in objects for v in row.decoded(content)))
            # An object that was deleted and has come again is in the ledger already.
            entered = db.change(ADD_ENTRY, itertools.starmap(_entry, objects))
            db.execute("UPDATE total SET objects = objects + ?", [entered])
        db.change(ADD_EXPIRY, map(_expiry, self._expiries))
        return added

    def _copy_revocations(self) -> None:
        db, roster = self._db, self._roster
        kept = dict(db.rows("SELECT identity, since FROM revocations"))
        ended = {i: since for i in roster.revoked if (since := roster.trust_ended(i)) is not None}
        changed = [item for item in ended.items() if kept.get(item[0]) != item[1]]
        # That this site admits a sensor does not undo what another site has recorded.
        gone = [*filter(roster.was_reinstated, kept), *(identity for identity, _ in changed)]
        db.change("DELETE FROM revocations WHERE identity=?", ([identity] for identity in gone))
        db.change("INSERT INTO revocations VALUES (?, ?)", changed)

    def _copy_labels(self) -> None:
        """Leaves alone the sensors that only another recorder's allow file knows."""
        db, roster = self._db, self._roster
        known = {*roster.enrolled, *roster.revoked}
        kept = {row for row in db.rows("SELECT * FROM labels") if row[0] in known}
        fresh = {
            (identity, span.since, span.until, label.name or None, label.location or None)
            for identity in known
            for span, label in labels_of(roster, identity)
            if label.name or label.location
        }
        db.change("DELETE FROM labels WHERE identity=? AND since=?", (r[:2] for r in kept - fresh))
        db.change("INSERT INTO labels VALUES (?, ?, ?, ?, ?)", fresh - kept)


class _RecorderPins(Pins):
    def __init__(self, db: Database, reader: str, recorder: Recorder) -> None:
        super().__init__(db, SITE, reader)
        self._recorder = recorder

    def save(self) -> None:
        with self._recorder.writing() as identities:
            for identity in identities & self.sensors.keys():
                self.touch(identity)
            super().save()


def _entry(row: Row, content: Content | None) -> tuple[object, ...]:
    dates = dates_of(content, row.received) if content else (None, None)
    identity, topic = row.topic
    return (identity, row.counter, topic, *dates, row.recorded, sortable(row.spent))


def _expiry(expiry: Expiry) -> tuple[object, ...]:
    (identity, topic), numbers = expiry.topic, expiry.numbers
    low, high, last = map(sortable, (numbers.start, numbers.stop, numbers.start - 1))
    return (identity, topic, low, high, identity, last, expiry.until, expiry.before_start)

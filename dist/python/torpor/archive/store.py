"""Reads an archive. doc/archive.md has the format."""

import math
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from torpor.client.address import Topic
from torpor.errors import Refused, Unusable
from torpor.signed import envelope
from torpor.signed.codec import is_uint
from torpor.signed.lineage import Lineage
from torpor.signed.readings import TIME_MAX, Content, content_of
from torpor.subscriber.events import Expiry
from torpor.subscriber.numbers import Numbers
from torpor.subscriber.pins import decode_numbers, sortable

SITE = ""  # an archive's keys hold for every broker
CHUNK = 1000
NO_LEDGER = (
    "(SELECT NULL AS identity, NULL AS counter, NULL AS topic,"
    " NULL AS earliest, NULL AS latest, NULL AS recorded, NULL AS spent)"
)


def has_table(db: sqlite3.Connection, name: str) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master WHERE name=?", [name]).fetchone() is not None


def _moment(item: object) -> int | None:
    return item if is_uint(item, TIME_MAX) and item else None


def dates_of(content: Content, received: object) -> tuple[int | None, int | None]:
    """The earliest and the latest date under which an export may want the object."""
    moments = (sample.time or _moment(received) for sample in content.samples)
    dates = list(filter(None, moments))
    return min(dates, default=None), max(dates, default=None)


@dataclass(frozen=True, slots=True)
class Period:
    since: float = -math.inf
    until: float = math.inf

    @property
    def bounded(self) -> bool:
        return self != ALWAYS

    def holds(self, moment: float | None) -> bool:
        return self.since <= moment < self.until if moment else not self.bounded

    def meets(self, earliest: float | None, latest: float | None) -> bool:
        """An unknown end is an open one."""
        return (earliest or 0) < self.until and (latest or TIME_MAX) >= self.since


ALWAYS = Period()


@dataclass(frozen=True, slots=True)
class Row:
    """Nothing in it is believed until `Reader.verify` has returned."""

    topic: Topic
    counter: str
    received: int | None
    data: object
    recorded: int | None  # by the recorder's own clock
    spent: int
    dates: tuple[object, object] | None  # as the ledger has them, if it has the row


class Reader:
    """Reads the archive as it stood at the start, without holding up a recorder."""

    def __init__(self, db: sqlite3.Connection, period: Period = ALWAYS) -> None:
        self.period = period
        self._db = db
        self._lineage: Lineage | None = None
        with db:
            db.execute("BEGIN")
            if not has_table(db, "objects"):
                raise Unusable("this is a file of pins, not an archive")
            self.has_ledger = has_table(db, "ledger")
            self.count = self._number("SELECT count(*) FROM objects")
            self._last = self._number("SELECT max(rowid) FROM objects")
            self._chains = dict(db.execute("SELECT identity, chain FROM keys WHERE site=?", [SITE]))
            self._taken = db.execute("SELECT identity, runs FROM numbers").fetchall()
            entered = self._number("SELECT count(*) FROM ledger") if self.has_ledger else 0
            self.unlisted = sum(n for (n,) in self._ledgered("SELECT * FROM total")) - entered
            # With rows that the ledger lacks, only a search of all finds those of the period.
            self.sliced = period.bounded and self.has_ledger and entered >= self.count
            self._slice = self._entries() if self.sliced else []
            self.deleted = self._find_deleted()
            self.revocations = dict(self._ledgered("SELECT identity, since FROM revocations"))
            self.expiries = self._find_expiries()
            withdrawn = self._ledgered(
                "SELECT DISTINCT identity, topic FROM trails WHERE withdrawn"
            )
            self.withdrawn = [Topic(*names) for names in withdrawn]
        if self.sliced:
            self.count = len(self._slice)

    def rows(self) -> Iterator[Row]:
        """By identity, then counter. They include all that hold a reading of the period."""
        if self.sliced:
            for key in self._slice:
                yield from self._select("o.identity=? AND o.counter=?", *key)
            return
        chunk = self._select("1")
        while chunk:
            yield from chunk
            last = (chunk[-1].topic.identity, chunk[-1].counter)
            chunk = self._select("(o.identity, o.counter) > (?, ?)", *last)

    def rows_between(self, identity: str, numbers: range) -> Iterator[Row]:
        condition = "o.identity=? AND o.counter > ? AND o.counter < ?"
        after = sortable(numbers.start - 1)
        while chunk := self._select(condition, identity, after, sortable(numbers.stop)):
            yield from chunk
            after = chunk[-1].counter

    def taken(self) -> Iterator[tuple[str, Numbers]]:
        """The numbers that each recorder has accounted for, which its objects must bear out."""
        for identity, runs in self._taken:
            numbers = decode_numbers(runs if isinstance(runs, bytes) else b"")
            if all(map(is_uint, numbers.edges)):
                yield identity, numbers

    def lineage(self, identity: str) -> Lineage:
        if self._lineage is None or self._lineage.identity != identity:
            chain = self._chains.get(identity)
            if not isinstance(chain, bytes):
                raise Refused("the archive has no key for this sensor")
            self._lineage = Lineage.decode(identity, chain)
        return self._lineage

    def verify(self, row: Row) -> Content:
        if not isinstance(row.data, bytes):
            raise Unusable("the object is not binary")
        signed = envelope.parse(row.data)
        self.lineage(row.topic.identity).verify(signed)
        content = content_of(signed, row.topic.identity, row.topic.name)
        if sortable(content.counter) != row.counter:
            raise Refused(f"signed with another counter, {content.counter}")
        return content

    def _number(self, query: str) -> int:
        return int(self._db.execute(query).fetchone()[0] or 0)

    def _ledgered(self, query: str, *values: object) -> list[Any]:
        """Asks the tables that an archive of the first release lacks."""
        return self._db.execute(query, values).fetchall() if self.has_ledger else []

    def _entries(self) -> list[tuple[str, str]]:
        return self._ledgered(
            "SELECT identity, counter FROM ledger INDEXED BY ledger_by_date"
            " WHERE latest >= ? AND earliest < ? ORDER BY identity, counter",
            self.period.since,
            self.period.until,
        )

    def _find_deleted(self) -> list[tuple[Topic, str]]:
        period = self.period
        dated = "INDEXED BY ledger_by_date WHERE latest >= ? AND earliest < ? AND"
        rows = self._ledgered(
            f"SELECT identity, topic, counter FROM ledger l {dated if period.bounded else 'WHERE'}"
            " NOT EXISTS (SELECT 1 FROM objects WHERE identity=l.identity AND counter=l.counter)"
            " ORDER BY identity, counter",
            *(period.since, period.until) * period.bounded,
        )
        return [(Topic(str(identity), str(topic)), str(number)) for identity, topic, number in rows]

    def _find_expiries(self) -> list[Expiry]:
        rows = self._ledgered("SELECT * FROM expiries ORDER BY identity, high")
        return [
            Expiry(Topic(identity, topic), range(_digits(low), _digits(high)), until, bool(start))
            for identity, topic, low, high, since, until, start in rows
            if self.period.meets(_moment(since), _moment(until))
        ]

    def _select(self, condition: str, *values: object) -> list[Row]:
        rows = self._db.execute(
            "SELECT o.identity, o.topic, o.counter, received, object, recorded, spent,"
            " l.counter, earliest, latest FROM objects o"
            f" LEFT JOIN {'ledger' if self.has_ledger else NO_LEDGER} l USING (identity, counter)"
            f" WHERE o.rowid <= ? AND {condition} ORDER BY o.identity, o.counter LIMIT ?",
            (self._last, *values, CHUNK),
        )
        return [_row(*columns) for columns in rows]


def _row(
    identity: object, topic: object, counter: object, received: object, data: object, *entry: object
) -> Row:
    recorded, spent, entered, earliest, latest = entry
    ledger = (_moment(recorded), _digits(spent), (earliest, latest) if entered else None)
    return Row(Topic(str(identity), str(topic)), str(counter), _moment(received), data, *ledger)


def _digits(item: object) -> int:
    return int(item) if isinstance(item, str) and item.isdecimal() and len(item) <= 20 else 0

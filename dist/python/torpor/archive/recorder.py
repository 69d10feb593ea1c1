"""Writes an archive, which is a file of pins with more tables. doc/archive.md has the format."""

import sqlite3
import time

from torpor.archive.store import dates_of, has_table
from torpor.client.address import Topic
from torpor.errors import Refused, Unusable
from torpor.signed import envelope
from torpor.signed.readings import Content, read_content
from torpor.site.roster import Roster
from torpor.subscriber.events import Expiry, Original, Sink
from torpor.subscriber.pins import sortable
from torpor.text import say

OBJECTS = """
CREATE TABLE IF NOT EXISTS objects
    (identity, counter, topic, received, object, PRIMARY KEY (identity, counter))
"""
LEDGER = """
CREATE TABLE ledger
    (identity, counter, topic, earliest, latest, recorded, spent, PRIMARY KEY (identity, counter));
CREATE INDEX ledger_by_date ON ledger (latest, earliest);
CREATE TABLE total (objects);
CREATE TABLE expiries (
    identity, topic, low, high, since, until, before_start, PRIMARY KEY (identity, topic, high));
CREATE TABLE revocations (identity PRIMARY KEY, since)
"""


class Recorder(Sink):
    """Its rows are committed together with the keys that they need, and the place in the stream."""

    def __init__(self, db: sqlite3.Connection, roster: Roster | None = None) -> None:
        self.added = 0
        self.refused = 0
        self.expiries = 0
        self._db = db
        self._roster = roster or Roster()
        with db:
            db.execute("BEGIN IMMEDIATE")
            db.execute(OBJECTS)
            if not has_table(db, "ledger"):
                self._start_ledger()

    def original(self, original: Original) -> None:
        topic, counter = original.topic, sortable(original.content.counter)
        row = (topic.identity, counter, topic.name, original.received, original.data)
        if self._db.execute("INSERT OR IGNORE INTO objects VALUES (?, ?, ?, ?, ?)", row).rowcount:
            self.added += 1
            dates = dates_of(original.content, original.received)
            self._enter(*row[:3], *dates, int(time.time()), sortable(original.spent))

    def refusal(self, topic: Topic, cause: str) -> None:
        self.refused += 1
        super().refusal(topic, cause)

    def expired(self, expiry: Expiry) -> None:
        self.expiries += 1
        say(str(expiry))
        topic, numbers = expiry.topic, expiry.numbers
        self._db.execute(
            "INSERT OR IGNORE INTO expiries VALUES (:id, :topic, :low, :high,"
            " (SELECT earliest FROM ledger WHERE identity=:id AND counter=:last), :until, :start)",
            {
                "id": topic.identity,
                "topic": topic.name,
                "last": sortable(numbers.start - 1),
                "low": sortable(numbers.start),
                "high": sortable(numbers.stop),
                "until": expiry.until,
                "start": expiry.before_start,
            },
        )

    def chores(self) -> None:
        """Copies the ends of trust, so that they hold for a reader without the allow file."""
        roster = self._roster
        kept = dict(self._db.execute("SELECT identity, since FROM revocations"))
        for identity in roster.revoked:
            since = roster.trust_ended(identity)
            if since is not None and since != kept.get(identity):
                self._db.execute("REPLACE INTO revocations VALUES (?, ?)", (identity, since))
        for identity in kept.keys() & roster.enrolled if kept else ():
            self._db.execute("DELETE FROM revocations WHERE identity=?", [identity])

    def _enter(self, *entry: object) -> None:
        """An object that was deleted and has come again is in the ledger already."""
        insert = "INSERT OR IGNORE INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?)"
        if self._db.execute(insert, entry).rowcount:
            self._db.execute("UPDATE total SET objects = objects + 1")

    def _start_ledger(self) -> None:
        """An archive of the first release gets entries for the objects that it has."""
        for statement in LEDGER.split(";"):
            self._db.execute(statement)
        self._db.execute("INSERT INTO total VALUES (0)")
        rows = self._db.execute("SELECT identity, counter, topic, received, object FROM objects")
        for *key, received, data in rows:
            content = _unverified_content(data)
            self._enter(*key, *(dates_of(content, received) if content else (None,) * 2), None, "0")


def _unverified_content(data: object) -> Content | None:
    try:
        return read_content(envelope.parse(data)) if isinstance(data, bytes) else None
    except (Refused, Unusable):
        return None

"""Messages that an MQTT server refuses, kept on disk so that other topics can go on."""

import sqlite3
from collections import Counter
from dataclasses import dataclass

HELD_PER_TOPIC = 10_000
SCHEMA = """
CREATE TABLE IF NOT EXISTS held (reader, topic, payload, retain);
CREATE INDEX IF NOT EXISTS held_by_topic ON held (reader, topic);
"""


@dataclass(frozen=True, slots=True)
class Message:
    topic: str
    payload: str
    retain: bool


class Held:
    """A queue for each topic. Every change is durable when the call returns."""

    def __init__(self, db: sqlite3.Connection, reader: str) -> None:
        self._db = db
        self._reader = reader
        db.executescript(SCHEMA)
        query = "SELECT topic, count(*) FROM held WHERE reader=? GROUP BY topic"
        self.counts = Counter(dict(db.execute(query, [reader])))

    def add(self, message: Message) -> None:
        row = (self._reader, message.topic, message.payload, message.retain)
        with self._db:
            self._db.execute("INSERT INTO held VALUES (?, ?, ?, ?)", row)
        self.counts[message.topic] += 1

    def oldest(self, topic: str) -> tuple[int, Message] | None:
        query = "SELECT rowid, payload, retain FROM held WHERE reader=? AND topic=? ORDER BY rowid"
        row = self._db.execute(query + " LIMIT 1", (self._reader, topic)).fetchone()
        if row is None:
            del self.counts[topic]
        return (row[0], Message(topic, row[1], bool(row[2]))) if row else None

    def remove(self, topic: str, number: int) -> None:
        with self._db:
            self._db.execute("DELETE FROM held WHERE rowid=?", [number])
        self.counts[topic] -= 1

"""Messages that an MQTT server refuses, kept on disk so that other topics can go on."""

import secrets
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from torpor.errors import Unusable
from torpor.signed.parties import ReaderKey

HELD_PER_TOPIC = 10_000
NONCE_SIZE = 12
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
    """A queue for each topic. Every change is durable when the call returns.

    With `keys`, messages may hold decrypted values, so they are stored encrypted under the first.
    """

    def __init__(self, db: sqlite3.Connection, reader: str, keys: Sequence[ReaderKey] = ()) -> None:
        self._db = db
        self._ciphers = {
            f"{reader} for {key.party.fingerprint.hex()}": AESGCM(key.derive("held"))
            for key in keys
        }
        self._readers = [*self._ciphers, reader]
        self._ours = f"reader IN ({', '.join('?' * len(self._readers))})"
        db.executescript(SCHEMA)
        query = f"SELECT topic, count(*) FROM held WHERE {self._ours} GROUP BY topic"
        self.counts = Counter(dict(db.execute(query, self._readers)))

    def add(self, message: Message) -> None:
        reader, payload = self._readers[0], message.payload
        stored: str | bytes = payload
        if cipher := self._ciphers.get(reader):
            nonce = secrets.token_bytes(NONCE_SIZE)
            stored = nonce + cipher.encrypt(nonce, payload.encode(), message.topic.encode())
        row = (reader, message.topic, stored, message.retain)
        with self._db:
            self._db.execute("INSERT INTO held VALUES (?, ?, ?, ?)", row)
        self.counts[message.topic] += 1

    def oldest(self, topic: str) -> tuple[int, Message] | None:
        query = f"SELECT rowid, reader, payload, retain FROM held WHERE {self._ours} AND topic=?"
        row = self._db.execute(
            query + " ORDER BY rowid LIMIT 1", [*self._readers, topic]
        ).fetchone()
        if row is None:
            del self.counts[topic]
            return None
        number, reader, payload, retain = row
        if cipher := self._ciphers.get(reader):
            nonce, ciphertext = payload[:NONCE_SIZE], payload[NONCE_SIZE:]
            try:
                payload = cipher.decrypt(nonce, ciphertext, topic.encode()).decode()
            except InvalidTag:
                raise Unusable(f"a message that was held for {topic} is damaged") from None
        return number, Message(topic, payload, bool(retain))

    def remove(self, topic: str, number: int) -> None:
        with self._db:
            self._db.execute("DELETE FROM held WHERE rowid=?", [number])
        self.counts[topic] -= 1

"""The envelopes and grants that a file of pins keeps. None of them is a secret."""

import hashlib

from torpor.signed.envelope import parse_cose
from torpor.subscriber.sql import Sql

TABLES = """
CREATE TABLE IF NOT EXISTS wraps (identity, digest, object, PRIMARY KEY (identity, digest));
CREATE TABLE IF NOT EXISTS owned (identity, counter, PRIMARY KEY (identity));
"""


def stored_wraps(db: Sql, identity: str) -> list[bytes]:
    rows = db.execute("SELECT object FROM wraps WHERE identity=?", [identity])
    return [data for (data,) in rows if isinstance(data, bytes)]


class Wraps:
    """They hold for every broker. Changes wait for `write`, so that no lock is held meanwhile."""

    def __init__(self, db: Sql) -> None:
        self._db = db
        self._kept: set[bytes] = set()
        self._owned: dict[str, int] = {}
        self._new_wraps: list[tuple[str, bytes, bytes]] = []
        self._new_owned: set[str] = set()

    def of(self, identity: str) -> list[bytes]:
        waiting = [data for each, _, data in self._new_wraps if each == identity]
        return stored_wraps(self._db, identity) + waiting

    def keep(self, identity: str, data: bytes) -> None:
        """One copy is enough of an envelope that the sensor signs again and again."""
        if data not in self._kept:
            self._kept.add(data)
            digest = hashlib.sha256(parse_cose(data).payload).digest()
            self._new_wraps.append((identity, digest, data))

    def owned_since(self, identity: str) -> int | None:
        """The highest counter on its envelopes, 0 if only its readings tell, or None."""
        rows = self._db.execute("SELECT counter FROM owned WHERE identity=?", [identity])
        known = [int(counter) for (counter,) in rows]
        if identity in self._owned:
            known.append(self._owned[identity])
        return max(known, default=None)

    def note_owner(self, identity: str, counter: int = 0) -> None:
        """The sensor has signed something that proves it to have an owner."""
        if counter > self._owned.get(identity, -1):
            self._owned[identity] = counter
            self._new_owned.add(identity)

    def write(self) -> None:
        for row in self._new_wraps:
            self._db.execute("INSERT INTO wraps VALUES (?, ?, ?) ON CONFLICT DO NOTHING", row)
        for identity in self._new_owned:
            self._db.execute(
                "INSERT INTO owned VALUES (?, ?) ON CONFLICT (identity) DO UPDATE"
                " SET counter=excluded.counter WHERE excluded.counter > owned.counter",
                (identity, f"{self._owned[identity]:020}"),
            )
        self._new_wraps.clear()
        self._new_owned.clear()

"""Finds objects in an archive. doc/spec/archive.md has the format."""

from collections.abc import Iterator, Sequence
from typing import Any

from torpor.archive.database import Database
from torpor.archive.rows import Row, as_counter, as_moment
from torpor.client.address import Topic
from torpor.errors import Refused, Unusable
from torpor.signed.lineage import Lineage
from torpor.signed.readings import Content
from torpor.site.roster import Roster
from torpor.subscriber.pins import sortable

SITE = ""  # an archive's keys hold for every broker
CHUNK = 500
NO_LEDGER = (
    "(SELECT NULL AS identity, NULL AS counter, NULL AS topic,"
    " NULL AS earliest, NULL AS latest, NULL AS recorded, NULL AS spent)"
)


class Store:
    """The objects that were there at the start. Reading them does not hold up a recorder."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.tables = db.tables()
        if "objects" not in self.tables:
            raise Unusable("this is a file of pins, not an archive")
        self.has_ledger = "ledger" in self.tables
        self._horizon = db.horizon("objects")
        self._revocations = dict(self.ask("revocations", "SELECT identity, since FROM revocations"))
        self._lineage: Lineage | None = None

    def ask(self, table: str, query: str, *values: object) -> list[Any]:
        """For the tables that an archive of the first release lacks."""
        return self.db.rows(query, *values) if table in self.tables else []

    def identities(self) -> Iterator[str]:
        query, identity = "SELECT min(identity) FROM objects WHERE identity > ?", ""
        while isinstance(identity := self.db.value(query, identity), str):
            yield identity

    def rows_of(self, identity: str, numbers: range | None = None) -> Iterator[Row]:
        """By their counters, which are among `numbers`."""
        after, below = "", []
        if numbers is not None:
            after, below = sortable(max(0, numbers.start - 1)), [sortable(numbers.stop)]
        condition = "objects.counter > ?" + " AND objects.counter < ?" * len(below)
        while True:
            chunk = self._select(identity, condition, after, *below)
            yield from chunk
            if len(chunk) < CHUNK or chunk[-1].counter <= after:
                return
            after = chunk[-1].counter

    def rows_at(self, identity: str, counters: Sequence[str]) -> Iterator[Row]:
        """`counters` are in order."""
        for start in range(0, len(counters), CHUNK):
            some = counters[start : start + CHUNK]
            yield from self._select(identity, f"objects.counter IN ({_marks(some)})", *some)

    def lineage(self, identity: str) -> Lineage:
        if self._lineage is None or self._lineage.identity != identity:
            query = "SELECT chain FROM keys WHERE site=? AND identity=?"
            if not isinstance(chain := self.db.value(query, SITE, identity), bytes):
                raise Refused("the archive has no key for this sensor")
            self._lineage = Lineage.decode(identity, chain)
        return self._lineage

    def verify(self, row: Row) -> Content:
        return row.verify(self.lineage(row.topic.identity))

    def wraps(self, identity: str) -> list[bytes]:
        """The envelopes and grants of the sensor's private topics."""
        query = "SELECT object FROM wraps WHERE identity=? ORDER BY object"
        return [data for (data,) in self.ask("wraps", query, identity) if type(data) is bytes]

    def trust_ended(self, identity: str, roster: Roster) -> float | None:
        """By the allow file if it speaks of the sensor, or else as the recorder noted it."""
        if roster.is_revoked(identity) and (ended := roster.trust_ended(identity)):
            return ended
        noted = self._revocations.get(identity)
        return noted if isinstance(noted, int | float) and not roster.admits(identity) else None

    def _select(self, identity: str, condition: str, *values: object) -> list[Row]:
        rows = self.db.rows(
            "SELECT objects.topic, objects.counter, received, object, recorded, spent,"
            " l.counter, earliest, latest FROM objects"
            f" LEFT JOIN {'ledger' if self.has_ledger else NO_LEDGER} l USING (identity, counter)"
            f" WHERE objects.identity=? AND {condition} AND {self._horizon}"
            f" ORDER BY objects.counter LIMIT {CHUNK}",
            identity,
            *values,
        )
        return [_row(identity, *columns) for columns in rows]


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _row(
    identity: str, topic: object, counter: object, received: object, data: object, *entry: object
) -> Row:
    recorded, spent, entered, earliest, latest = entry
    ledger = (as_moment(recorded), as_counter(spent), (earliest, latest) if entered else None)
    return Row(Topic(identity, str(topic)), str(counter), as_moment(received), data, *ledger)

"""What an archive should hold of a period, by its ledger and by its recorders' own records."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from torpor.archive.database import Database
from torpor.archive.period import ALWAYS, Period
from torpor.archive.rows import Row, as_counter, as_moment, runs_of
from torpor.archive.store import Store
from torpor.client.address import Topic
from torpor.errors import Unusable
from torpor.signed.codec import is_uint
from torpor.subscriber.events import Expiry
from torpor.subscriber.numbers import Numbers
from torpor.subscriber.pins import decode_numbers

DECODED_CHUNK = 10_000
EDGE_SIZE = 9  # a run may end one past the highest counter


@dataclass(frozen=True, slots=True)
class Pruning:
    """All that `prune` has taken of one sensor."""

    numbers: list[range]
    objects: int
    cutoff: int
    done: int


def pack_edges(edges: list[int]) -> bytes:
    return b"".join(edge.to_bytes(EDGE_SIZE, "big") for edge in edges)


def unpack_edges(data: bytes) -> list[int]:
    starts = range(0, len(data), EDGE_SIZE)
    return [int.from_bytes(data[at : at + EDGE_SIZE], "big") for at in starts]


def fingerprint(rows: Iterable[tuple[object, ...]]) -> int:
    """The same for the same rows in any order, within one run of Python."""
    return sum(hash(repr(row)) for row in rows)


class Inventory(Store):
    def __init__(self, db: Database, period: Period = ALWAYS) -> None:
        self.period = period
        with db.snapshot():
            super().__init__(db)
            self.count: int = db.value("SELECT count(*) FROM objects")
            entered = sum(n for (n,) in self.ask("ledger", "SELECT count(*) FROM ledger"))
            self.unlisted = sum(n for (n,) in self.ask("total", "SELECT * FROM total")) - entered
            # With rows that the ledger lacks, only a search of all finds those of the period.
            self.sliced = period.bounded and self.has_ledger and entered >= self.count
            self._slice = self._find_slice() if self.sliced else {}
            self._taken = [] if self.sliced else db.rows("SELECT identity, runs FROM numbers")
            self._decoded = db.horizon("decoded") if "decoded" in self.tables else None
            self.deleted = self._find_deleted()
            self.expiries = self._find_expiries()
            self.prunings = self._find_prunings()
            withdrawn = "SELECT DISTINCT identity, topic FROM trails WHERE withdrawn ORDER BY 1, 2"
            self.withdrawn = [Topic(*names) for names in self.ask("trails", withdrawn)]
        if self.sliced:
            self.count = sum(map(len, self._slice.values()))

    def sensors(self) -> list[str]:
        """They include all that have a reading of the period."""
        return list(self._slice if self.sliced else self.identities())

    def candidates(self, identity: str) -> Iterator[Row]:
        """By their counters. They include all that hold a reading of the period."""
        if self.sliced:
            return self.rows_at(identity, self._slice.get(identity, []))
        return self.rows_of(identity)

    def taken(self) -> Iterator[tuple[str, Numbers]]:
        """The numbers that each recorder has accounted for, which its objects must bear out."""
        for identity, runs in self._taken:
            numbers = decode_numbers(runs if isinstance(runs, bytes) else b"")
            if all(map(is_uint, numbers.edges)):
                yield identity, numbers

    def decoded_fingerprints(self) -> Counter[str] | None:
        """Of each sensor's rows in the table that the view shows, if there is one."""
        if self._decoded is None:
            return None
        key, sums = "identity, counter, carrier, position", Counter[str]()
        query = f"SELECT * FROM decoded WHERE {self._decoded} {{}} ORDER BY {key} LIMIT ?"
        chunk = self.db.rows(query.format(""), DECODED_CHUNK)
        while chunk:
            for row in chunk:
                sums[str(row[0])] += fingerprint([row])
            following = query.format(f"AND ({key}) > (?, ?, ?, ?)")
            chunk = self.db.rows(following, *chunk[-1][:4], DECODED_CHUNK)
        return sums

    def _dated(self) -> str:
        return f"{self.db.using('ledger_by_date')} WHERE latest >= ? AND earliest < ?"

    def _find_slice(self) -> dict[str, list[str]]:
        query = f"SELECT identity, counter FROM ledger {self._dated()} ORDER BY identity, counter"
        found = defaultdict(list)
        for identity, counter in self.db.execute(query, self.period.seconds):
            found[str(identity)].append(counter)
        return found

    def _find_deleted(self) -> list[tuple[Topic, str]]:
        bounded = self.period.bounded
        rows = self.ask(
            "ledger",
            "SELECT identity, topic, counter FROM ledger l"
            f" {self._dated() + ' AND' if bounded else 'WHERE'}"
            " NOT EXISTS (SELECT 1 FROM objects WHERE identity=l.identity AND counter=l.counter)"
            " ORDER BY identity, counter",
            *self.period.seconds * bounded,
        )
        return [(Topic(str(identity), str(topic)), str(number)) for identity, topic, number in rows]

    def _find_expiries(self) -> list[Expiry]:
        rows = self.ask("expiries", "SELECT * FROM expiries ORDER BY identity, high")
        return [
            Expiry(Topic(identity, name), range(*map(as_counter, ends)), until, bool(start))
            for identity, name, *ends, since, until, start in rows
            if self.period.meets(as_moment(since), as_moment(until))
        ]

    def _find_prunings(self) -> dict[str, Pruning]:
        found = {}
        for identity, runs, *figures in self.ask("prunings", "SELECT * FROM prunings"):
            if not isinstance(runs, bytes) or not all(map(as_moment, figures)):
                raise Unusable("the record of what was pruned is damaged")
            found[identity] = Pruning(runs_of(unpack_edges(runs)), *figures)
        return found

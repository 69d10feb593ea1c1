"""Deletes old objects, and keeps a record of it, so that they are not taken for lost."""

import itertools
import time

from torpor.archive.database import Database
from torpor.archive.inventory import pack_edges, unpack_edges
from torpor.archive.recorder import add_tables, fill_tables
from torpor.archive.rows import Row, as_counter, dates_of
from torpor.archive.store import CHUNK, Store
from torpor.signed.readings import Content
from torpor.subscriber.numbers import Numbers
from torpor.subscriber.pins import sortable

# An object without readings has no date, and goes by when it was recorded.
OLD = "FROM ledger WHERE coalesce(latest, recorded) < ?"


def count_old(db: Database, cutoff: int) -> int:
    store = Store(db)
    if store.has_ledger:
        return int(db.value(f"SELECT count(*) {OLD}", cutoff))
    rows = itertools.chain.from_iterable(map(store.rows_of, store.identities()))
    return sum(_is_old(row, row.unverified(), cutoff) for row in rows)


def prune(db: Database, cutoff: int) -> int:
    """Returns how many went. It commits in pieces, so that a recorder can go on meanwhile."""
    with db:
        Store(db)
        fill_tables(db, add_tables(db))
    store, count = Store(db), 0
    for identity in store.identities():
        after = ""
        while old := db.rows(
            f"SELECT counter {OLD} AND identity=? AND counter > ? ORDER BY counter LIMIT {CHUNK}",
            cutoff,
            identity,
            after,
        ):
            after = old[-1][0]
            with db:
                count += _delete(store, identity, [counter for (counter,) in old], cutoff)
    return count


def _is_old(row: Row, content: Content | None, cutoff: int) -> bool:
    """Asks the object itself, so that a fault in the ledger costs no reading."""
    date = (dates_of(content, row.received)[1] or row.recorded) if content else None
    return date is not None and date < cutoff


def _delete(store: Store, identity: str, counters: list[str], cutoff: int) -> int:
    db = store.db
    parsed = ((row, row.unverified()) for row in store.rows_at(identity, counters))
    doomed = [
        (row, content) for row, content in parsed if content and _is_old(row, content, cutoff)
    ]
    if not doomed:
        return 0
    keys = [(identity, row.counter) for row, _ in doomed]
    db.change("DELETE FROM objects WHERE identity=? AND counter=?", keys)
    db.change("DELETE FROM expiries WHERE identity=? AND high=?", keys)
    entries = db.change("DELETE FROM ledger WHERE identity=? AND counter=?", keys)
    db.execute("UPDATE total SET objects = objects - ?", [entries])
    db.change(
        "DELETE FROM decoded WHERE identity=? AND counter=? AND carrier=?",
        ((identity, sortable(s.counter), r.counter) for r, c in doomed for s in c.samples),
    )
    _note(db, identity, doomed, cutoff)
    return len(doomed)


def _note(db: Database, identity: str, doomed: list[tuple[Row, Content]], cutoff: int) -> None:
    """The gap before a pruned object goes with it, back to the last entry that stays."""
    earlier = db.rows("SELECT runs, objects, cutoff FROM prunings WHERE identity=?", identity)
    runs, objects, earlier_cutoff = earlier[0] if earlier else (b"", 0, 0)
    numbers = Numbers(unpack_edges(runs), runs_max=None)
    before = "SELECT max(counter) FROM ledger WHERE identity=? AND counter < ?"
    covered_from = None
    for row, content in reversed(doomed):
        if covered_from is None or content.counter < covered_from:
            covered_from = as_counter(db.value(before, identity, row.counter)) + 1
            numbers.add_run(range(covered_from, content.counter + 1))
        for sample in content.samples:
            numbers.add(sample.counter)
        numbers.add_other_messages(content, None)
    figures = (objects + len(doomed), max(cutoff, earlier_cutoff), int(time.time()))
    db.execute("DELETE FROM prunings WHERE identity=?", [identity])
    db.execute(
        "INSERT INTO prunings VALUES (?, ?, ?, ?, ?)",
        (identity, pack_edges(numbers.edges), *figures),
    )

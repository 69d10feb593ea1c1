"""One topic's readings over a period, for a plot."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from torpor.archive.database import open_archive
from torpor.archive.location import Location
from torpor.archive.period import Period
from torpor.archive.rows import Past, Row
from torpor.archive.store import Store
from torpor.client.address import Topic
from torpor.errors import Refused, Unusable
from torpor.signed.keyring import Keyring
from torpor.signed.parties import ReaderKey
from torpor.site.roster import Roster
from torpor.subscriber.events import Reading

OF_TOPIC = "FROM decoded {} WHERE identity=? AND topic=?"


@dataclass(slots=True)
class Series:
    readings: list[Reading] = field(default_factory=list)  # verified, oldest first
    thinned: bool = False
    refused: int = 0
    outages: list[tuple[int, int]] = field(default_factory=list)  # if thinned: where there is none
    first: int | None = None  # the dates of the topic's oldest and newest reading, in any period
    last: int | None = None


def series(
    location: Location,
    topic: Topic,
    roster: Roster,
    since: float | None = None,
    until: float | None = None,
    limit: int = 2000,
    keys: Sequence[ReaderKey] = (),
) -> Series:
    """Of more than `limit` objects, it takes those with each stretch's extremes of each field.

    Of a private topic, whose values the archive does not know, those are each stretch's ends.
    """
    period, found = Period.between(since, until), Series()
    with open_archive(location, read_only=True) as db:
        store = Store(db)
        if "decoded" in store.tables:
            rows = store.rows_at(topic.identity, _choose(store, topic, period, limit, found))
        else:
            rows = (row for row in store.rows_of(topic.identity) if row.topic == topic)
        _verify(store, rows, roster, Keyring(keys, [store.wraps]), found)
    dates = list(filter(None, (reading.time for reading in found.readings)))
    found.first = found.first or min(dates, default=None)
    found.last = found.last or max(dates, default=None)
    found.readings = [r for r in found.readings if r.topic == topic and r.time]
    found.readings = [r for r in found.readings if period.holds(r.time)]
    found.readings.sort(key=lambda reading: (reading.time, reading.sample.counter))
    return found


def _verify(
    store: Store, rows: Iterable[Row], roster: Roster, keyring: Keyring, found: Series
) -> None:
    past = Past()
    for row in rows:
        identity = row.topic.identity
        try:
            content = keyring.open(store.verify(row))
            trust = row.trust(content, roster, store.trust_ended(identity, roster))
        except (Refused, Unusable):
            found.refused += 1
        else:
            readings = past.take(row, content, store.lineage(identity))
            found.readings += [replace(reading, trust=trust) for reading in readings]


def _choose(store: Store, topic: Topic, period: Period, limit: int, found: Series) -> list[str]:
    """The counters of the objects to verify. The decoded values only steer the choice."""
    db = store.db
    source = OF_TOPIC.format(db.using("decoded_by_topic"))
    found.first = db.value(f"SELECT min(time) {source}", *topic)
    found.last = db.value(f"SELECT max(time) {source}", *topic)
    points = db.rows(
        f"SELECT time, carrier, position, number {source} AND time >= ? AND time < ? ORDER BY time",
        *topic,
        *period.seconds,
    )
    carriers = {point[1] for point in points}
    if len(carriers) <= limit:
        return sorted(carriers)
    found.thinned = True
    start = points[0][0]
    width = (points[-1][0] - start) // max(1, limit // 2) + 1
    pauses = itertools.pairwise(point[0] for point in points)
    found.outages = [(before, after) for before, after in pauses if after - before > 2 * width]
    lowest: dict[tuple[int, int], tuple[float, str]] = {}
    highest: dict[tuple[int, int], tuple[float, str]] = {}
    for moment, carrier, position, number in points:
        stretch, point = ((moment - start) // width, position), (number or 0.0, carrier)
        lowest[stretch] = min(lowest.get(stretch, point), point)
        highest[stretch] = max(highest.get(stretch, point), point)
    extremes = (carrier for _, carrier in (*lowest.values(), *highest.values()))
    return sorted({points[0][1], points[-1][1], *extremes})

"""Goes through an archive, lets only verified readings out, and finds what it lacks."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from torpor.archive.store import Reader, Row, dates_of
from torpor.client.address import Topic
from torpor.errors import Refused, Unusable
from torpor.signed.readings import Content
from torpor.site.roster import Roster
from torpor.subscriber.events import Reading, Trust, describe_gap, describe_numbers
from torpor.subscriber.numbers import Numbers, size
from torpor.subscriber.pins import sortable
from torpor.text import Progress, counted, timestamp


@dataclass(slots=True)
class Past:
    """What a sensor's objects have shown so far."""

    numbers: Numbers = field(default_factory=lambda: Numbers(runs_max=None))
    newest: dict[str, int] = field(default_factory=dict)  # each topic's newest reading
    reached: int = 0  # the counter of the last object
    damaged: bool = False


class Audit:
    def __init__(self, reader: Reader, roster: Roster, report: Callable[[str], None]) -> None:
        self.sensors = 0
        self.refused = 0
        self.gaps: list[str] = []  # messages that never reached the broker, or that it withheld
        self.missing: list[str] = []  # what the broker had, and the archive lacks by a fault
        self.notes: list[str] = []  # what cannot be known, and where the archive starts and ends
        self._reader = reader
        self._roster = roster
        self._report = report
        self._progress = Progress("object", reader.count)
        self._pasts: dict[str, Past] = {}

    def readings(
        self,
        wanted: Callable[[str], bool] = lambda _: True,
        topic_wanted: Callable[[str], bool] = lambda _: True,
    ) -> Iterator[Reading]:
        """Those of the reader's period. The lists of findings are complete after the last."""
        for identity, rows in itertools.groupby(self._reader.rows(), lambda r: r.topic.identity):
            if wanted(identity):
                self.sensors += 1
                yield from self._of_sensor(identity, rows, topic_wanted)
        self._find_missing(lambda topic: wanted(topic.identity) and topic_wanted(topic.name))
        if not self._reader.sliced:
            self._find_holes()
            self._find_unsupported(wanted)

    def trust_ended(self, identity: str) -> float | None:
        """By the allow file if it speaks of the sensor, or else as the recorder noted it."""
        if self._roster.is_revoked(identity) and (ended := self._roster.trust_ended(identity)):
            return ended
        noted = self._reader.revocations.get(identity)
        return noted if isinstance(noted, int | float) and identity not in self._enrolled else None

    @functools.cached_property
    def _enrolled(self) -> set[str]:
        return set(self._roster.enrolled)

    def _of_sensor(
        self, identity: str, rows: Iterable[Row], topic_wanted: Callable[[str], bool]
    ) -> Iterator[Reading]:
        past = self._pasts[identity] = Past()
        for row in rows:
            self._progress.step()
            try:
                content = self._reader.verify(row)
                if self._reader.sliced and content.samples:
                    self._recall(past, identity, range(content.samples[0].counter, content.counter))
                readings = self._account(past, row, content)
                if self._reader.has_ledger and row.dates != dates_of(content, row.received):
                    raise Refused("its row or its entry in the ledger was edited")
                period = self._reader.period
                readings = [r for r in readings if period.holds(r.time)]
                if readings and topic_wanted(row.topic.name):
                    trust = self._trust(row, content)
                    yield from (replace(reading, trust=trust) for reading in readings)
            except (Refused, Unusable) as error:
                self.refused += 1
                past.damaged |= row.counter != sortable(past.reached)
                self._report(f"{row.topic}  #{row.counter.lstrip('0')}  refused: {error.message}")

    def _recall(self, past: Past, identity: str, span: range) -> None:
        """A batch may repeat, or come after, readings from outside the period."""
        unread = range(max(span.start, past.reached + 1), span.stop)
        for row in self._reader.rows_between(identity, unread) if unread else ():
            with contextlib.suppress(Refused, Unusable):
                self._account(past, row, self._reader.verify(row))

    def _account(self, past: Past, row: Row, content: Content) -> list[Reading]:
        """Returns the readings that are new."""
        numbers, newest = past.numbers, past.newest.get(row.topic.name, 0)
        fresh = [sample for sample in content.samples if sample.counter not in numbers]
        for sample in fresh:
            numbers.add(sample.counter)
        numbers.add_other_messages(content, self._reader.lineage(row.topic.identity))
        if row.spent:
            numbers.doubt(range(row.spent, row.spent + 1))
        past.newest[row.topic.name], past.reached = max(newest, content.newest), content.counter
        return [
            Reading(row.topic, s, Trust.PINNED, row.received, s.counter < newest) for s in fresh
        ]

    def _trust(self, row: Row, content: Content) -> Trust:
        """A thief chooses the signed time, so what counts is when the object had arrived."""
        identity = row.topic.identity
        signed = (sample.time or 0 for sample in content.samples)
        claimed = max(row.received, *signed, 0) if row.received else None
        arrival = min(filter(None, (claimed, row.recorded)), default=None)
        ended = self.trust_ended(identity)
        if ended is not None and (arrival is None or arrival >= ended):
            raise Refused(f"revoked since {timestamp(ended)}")
        return Trust.GIVEN if self._roster.vouched_at(identity, arrival) else Trust.PINNED

    def _find_missing(self, wanted: Callable[[Topic], bool]) -> None:
        reader = self._reader
        for topic, entries in itertools.groupby(sorted(reader.deleted, key=str), lambda e: e[0]):
            counters = [f"#{counter.lstrip('0')}" for _, counter in entries]
            if topic.identity in self._pasts:
                self._pasts[topic.identity].damaged = True
            if wanted(topic):
                which = counters[0] + f" to {counters[-1]}" * (len(counters) > 1)
                count = counted(len(counters), "object")
                self.missing.append(f"missing: {count} of {topic} deleted by hand, {which}")
        if reader.unlisted:
            count = counted(abs(reader.unlisted), "row")
            self.missing.append(f"missing: the ledger was edited, and is off by {count}")
        for expiry in reader.expiries:
            numbers = self._pasts.get(expiry.topic.identity, Past()).numbers
            if not numbers.covers(expiry.numbers):
                numbers.doubt(expiry.numbers)
                if wanted(expiry.topic):
                    (self.notes if expiry.before_start else self.missing).append(str(expiry))
        for topic in filter(wanted, reader.withdrawn):
            ended = self.trust_ended(topic.identity)
            cause = f"revoked since {timestamp(ended)}" if ended else "not served or not trusted"
            self.notes.append(f"unknown: {topic} is {cause}, so its last readings may be missing")

    def _find_holes(self) -> None:
        for identity, past in self._pasts.items():
            parts = list(map(past.numbers.split, past.numbers.holes()))
            self.gaps += [describe_gap(identity, lost) for _, lost in parts if lost]
            if unknown := sum(size(doubtful) for doubtful, _ in parts):
                self.notes.append(
                    f"unknown: {identity} has passed over {counted(unknown, 'number')}, "
                    "as it does when it restarts or registers"
                )

    def _find_unsupported(self, wanted: Callable[[str], bool]) -> None:
        """Finds objects that went with their entries, or before the archive had a ledger."""
        named = {topic.identity for topic, _ in self._reader.deleted}
        for identity, taken in self._reader.taken():
            past = self._pasts.get(identity, Past())
            if past.damaged or identity in named or not wanted(identity):
                continue
            if identity in self._pasts:
                for link in self._reader.lineage(identity).successions:
                    past.numbers.add(link.counter)
            # Once holes were written off, the first run of numbers has swallowed them.
            edges = taken.edges[2 if taken.written_off else 0 :]
            for start, stop in zip(edges[::2], edges[1::2], strict=False):
                if not past.numbers.covers(run := range(start, stop)):
                    among = describe_numbers(run)
                    self.missing.append(f"missing: objects of {identity} deleted among {among}")

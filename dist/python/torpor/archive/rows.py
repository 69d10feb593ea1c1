"""One stored object: how it is verified, dated and counted, in an archive and in a bundle."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from torpor.client.address import Topic
from torpor.errors import Refused, Unusable
from torpor.signed import envelope
from torpor.signed.codec import is_uint
from torpor.signed.lineage import Lineage
from torpor.signed.readings import TIME_MAX, Content, content_of, read_content
from torpor.site.roster import Roster
from torpor.subscriber.events import Reading, Trust
from torpor.subscriber.numbers import Numbers
from torpor.subscriber.pins import sortable
from torpor.text import diagnostic, timestamp


def as_moment(item: object) -> int | None:
    return item if is_uint(item, TIME_MAX) and item else None


def as_counter(item: object) -> int:
    return int(item) if isinstance(item, str) and item.isdecimal() and len(item) <= 20 else 0


def dates_of(content: Content, received: object) -> tuple[int | None, int | None]:
    """The earliest and the latest date under which an export may want the object."""
    moments = (sample.time or as_moment(received) for sample in content.samples)
    dates = list(filter(None, moments))
    return min(dates, default=None), max(dates, default=None)


@dataclass(frozen=True, slots=True)
class Row:
    """Nothing in it is believed until `verify` has returned."""

    topic: Topic
    counter: str
    received: int | None
    data: object
    recorded: int | None  # by the recorder's own clock
    spent: int
    dates: tuple[object, object] | None = None  # as the ledger has them, if it has the row

    def verify(self, lineage: Lineage) -> Content:
        if not isinstance(self.data, bytes):
            raise Unusable("the object is not binary")
        signed = envelope.parse(self.data)
        lineage.verify(signed)
        content = content_of(signed, self.topic.identity, self.topic.name)
        if sortable(content.counter) != self.counter:
            raise Refused(f"signed with another counter, {content.counter}")
        return content

    def unverified(self) -> Content | None:
        try:
            return read_content(envelope.parse(self.data)) if isinstance(self.data, bytes) else None
        except (Refused, Unusable):
            return None

    def arrival(self, content: Content) -> int | None:
        """A thief chooses the signed time, so what counts is when the object had arrived."""
        signed = (sample.time or 0 for sample in content.samples)
        claimed = max(self.received, *signed, 0) if self.received else None
        return min(filter(None, (claimed, self.recorded)), default=None)

    def trust(self, content: Content, roster: Roster, ended: float | None) -> Trust:
        """Refuses what arrived after trust in the sensor had `ended`."""
        arrival = self.arrival(content)
        if ended is not None and (arrival is None or arrival >= ended):
            raise Refused(f"revoked since {timestamp(ended)}")
        return Trust.GIVEN if roster.vouched_at(self.topic.identity, arrival) else Trust.PINNED

    def refusal(self, cause: str) -> str:
        return f"{self.topic}  #{self.counter.lstrip('0')}  refused: {cause}"

    def decoded(self, content: Content) -> Iterator[tuple[object, ...]]:
        """Its rows of the table `decoded`. A private reading has one, with no value."""
        arrival = self.arrival(content)
        for sample in content.samples:
            key = (self.topic.identity, sortable(sample.counter), self.counter)
            about = (self.topic.name, sample.time or self.received, sample.time, arrival)
            if content.encrypted:
                yield (*key, 0, *about, None, None, None, None)
                continue
            for position, value in enumerate(sample.values):
                text = value.datum if isinstance(value.datum, str) else diagnostic(value.datum)
                number = None if value.number is None else float(value.number) + 0.0  # no -0.0
                yield (*key, position, *about, value.name, value.unit, text, number)


@dataclass(slots=True)
class Past:
    """What a sensor's objects have shown so far, taken in the order of their counters."""

    numbers: Numbers = field(default_factory=lambda: Numbers(runs_max=None))
    newest: dict[str, int] = field(default_factory=dict)  # each topic's newest reading
    reached: int = 0  # the counter of the last object
    damaged: bool = False

    def take(self, row: Row, content: Content, lineage: Lineage) -> list[Reading]:
        """Returns the readings that are new."""
        numbers, newest = self.numbers, self.newest.get(row.topic.name, 0)
        fresh = [sample for sample in content.samples if sample.counter not in numbers]
        for sample in fresh:
            numbers.add(sample.counter)
        numbers.add_other_messages(content, lineage)
        if row.spent:
            numbers.doubt(range(row.spent, row.spent + 1))
        self.newest[row.topic.name], self.reached = max(newest, content.newest), content.counter
        return [
            Reading(row.topic, s, Trust.PINNED, row.received, s.counter < newest) for s in fresh
        ]


def runs_of(edges: list[int]) -> list[range]:
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=False)]

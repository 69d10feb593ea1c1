"""The state of a topic, and of a sensor as the sum of its topics. Every output shows these."""

import bisect
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from torpor.client.broker import FORKED, OWN_INTERVAL, SILENT
from torpor.signed.readings import Privacy, Sample, Type, Value
from torpor.subscriber.events import Original, Trust
from torpor.subscriber.judge import CLOCK_SKEW

SILENT_INTERVALS = 3
BATTERY_NAME = re.compile(r"(^|[:._-])v?bat(t|tery)?($|[:._-])", re.IGNORECASE)
BATTERY_UNITS = ("%EL", "EL")


def is_battery(value: Value) -> bool:
    named = value.unit in BATTERY_UNITS or BATTERY_NAME.search(value.name) is not None
    return named and value.type is Type.NUMBER


def elapsed(moment: float | None, now: float) -> float | None:
    """None also for a time so far ahead that some clock must be wrong."""
    return None if not moment or moment > now + CLOCK_SKEW else max(0, now - moment)


@dataclass(slots=True)
class Point:
    sample: Sample
    received: int | None  # by the broker's word
    prompt: bool  # it was sent when it was taken, and did not wait in a backlog
    late: bool = False

    @property
    def time(self) -> int | None:
        return self.sample.time or self.received


@dataclass(frozen=True, slots=True)
class Current:
    """A topic's present value."""

    topic: str
    sample: Sample
    age: float | None  # None if nothing tells it
    age_signed: bool
    silent: bool


@dataclass(slots=True)
class TopicView:
    points: list[Point] = field(default_factory=list)  # verified, by rising counter
    newest: int = 0  # the counter of the newest reading ever seen; no older one is current
    original: bytes = b""  # the object with the last of the points
    refusal: str | None = None  # why the last object in the stream was refused
    unfit: str | None = None  # why the object that the topic serves is refused
    # The broker's word:
    interval: int = 0  # 0 if the topic is irregular
    flags: int = 0
    since: float = field(default_factory=time.monotonic)

    def add(self, original: Original, depth: int) -> None:
        points, content = self.points, original.content
        self.newest = max(self.newest, original.newest)
        for sample in content.samples:
            at = bisect.bisect_left(points, sample.counter, key=lambda p: p.sample.counter)
            prompt = sample.counter >= content.counter - 1
            if at == len(points) or points[at].sample.counter != sample.counter:
                late = sample.counter < original.late_below
                points.insert(at, Point(sample, original.received, prompt, late))
            elif prompt and original.received:
                points[at].received, points[at].prompt = original.received, True
            if sample.values:  # a grant may have come since the reading was first seen
                points[at].sample = sample
        if points and points[-1].sample.counter == content.newest:
            self.original = original.data
        del points[:-depth]

    @property
    def last(self) -> Point | None:
        points = self.points
        return points[-1] if points and points[-1].sample.counter >= self.newest else None


@dataclass(slots=True)
class SensorView:
    identity: str
    topics: dict[str, TopicView] = field(default_factory=dict)
    trust: Trust | None = None
    refused: int = 0
    # The broker's word:
    heard: float | None = None
    flags: int = 0

    def status(self) -> "Status":
        now = time.time()
        last = {name: point for name, view in self.topics.items() if (point := view.last)}
        newest = max((point.sample.counter for point in last.values()), default=0)
        currents = [self._current(name, point, newest, now) for name, point in last.items()]
        return Status(self, currents, elapsed(self.heard, now))

    def _current(self, name: str, point: Point, newest: int, now: float) -> Current:
        """The signed time overrules a broker that passes an old reading off as new."""
        signed = elapsed(point.sample.time, now)
        # Where a broker keeps no dates, only the reading that came last has a known arrival.
        came_last = point.sample.counter == newest
        arrived = elapsed(point.received or (self.heard if came_last else None), now)
        age = signed if signed is not None else arrived if point.prompt else None
        least = signed if signed is not None else arrived
        view = self.topics[name]
        silent = (
            bool(view.flags & SILENT) if least is None else 0 < self._patience(view) < int(least)
        )
        return Current(name, point.sample, age, signed is not None, silent)

    def _patience(self, view: TopicView) -> int:
        if view.flags & OWN_INTERVAL:
            return SILENT_INTERVALS * view.interval
        # A sensor may serve the topics that share its interval in turn.
        turns = sum(not each.flags & OWN_INTERVAL for each in self.topics.values())
        return max(SILENT_INTERVALS, turns + 1) * view.interval

    @property
    def refusal(self) -> str | None:
        causes = (view.unfit or view.refusal for view in self.topics.values())
        return next(filter(None, causes), None)


@dataclass(frozen=True, slots=True)
class Status:
    """A sensor at one moment. It is as old as its oldest regular topic, and silent if any is."""

    sensor: SensorView
    currents: list[Current]
    idle: float | None

    def values(self) -> Iterator[tuple[Current, Value]]:
        return ((current, value) for current in self.currents for value in current.sample.values)

    @property
    def battery(self) -> tuple[Current, Value] | None:
        return next((pair for pair in self.values() if is_battery(pair[1])), None)

    @property
    def _dating(self) -> list[Current]:
        """A door that has stayed shut for a week does not make its sensor a week old."""
        regular = [c for c in self.currents if self.sensor.topics[c.topic].interval]
        return regular or self.currents

    @property
    def age(self) -> float | None:
        dating = self._dating
        ages = [current.age for current in dating if current.age is not None]
        return max(ages, default=self.idle) if len(ages) == len(dating) else None

    @property
    def age_signed(self) -> bool:
        return bool(self.currents) and all(current.age_signed for current in self._dating)

    @property
    def silent(self) -> bool:
        if self.currents:
            return any(current.silent for current in self.currents)
        return any(view.flags & SILENT for view in self.sensor.topics.values())

    @property
    def locked(self) -> list[str]:
        """The topics whose values are private, and not decrypted."""
        return [c.topic for c in self.currents if c.sample.privacy is Privacy.LOCKED]

    @property
    def _privacy(self) -> list[str]:
        present = {current.sample.privacy for current in self.currents}
        return [word for privacy in Privacy if privacy in present for word in privacy.words]

    @property
    def states(self) -> list[str]:
        sensor = self.sensor
        if sensor.refusal:
            words = ["refused"]
        elif sensor.trust is None or not self.currents:
            words = ["no reading" if sensor.topics else "never heard"]
        else:
            words = ["verified", *self._privacy]
            words += [sensor.trust.value] * (sensor.trust is not Trust.GIVEN)
        return words + ["silent"] * self.silent + ["forked"] * bool(sensor.flags & FORKED)

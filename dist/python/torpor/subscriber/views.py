"""The state of a topic, and of a sensor as the sum of its topics. Every output shows these."""

import bisect
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from torpor.client.broker import FORKED, OLD_KEY, OWN_INTERVAL, SILENT
from torpor.signed.readings import Privacy, Sample, Value
from torpor.site.limits import Limit
from torpor.subscriber.alarms import ALARMS, Check, Verdict, Watch, fields_of, is_battery
from torpor.subscriber.events import Original, Trust
from torpor.subscriber.judge import CLOCK_SKEW

SILENT_INTERVALS = 3


def taken_at(sample: Sample, received: int | None) -> float:
    """The earliest that any clock claims, so that a wrong one cannot put off an alarm."""
    return min(filter(None, (sample.time, received, time.time())))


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
    interval: int = 0  # by the broker's word; 0 if the topic is irregular


@dataclass(slots=True)
class TopicView:
    points: list[Point] = field(default_factory=list)  # verified, by rising counter
    newest: int = 0  # the counter of the newest reading ever seen; no older one is current
    original: bytes = b""  # the object with the last of the points
    refusal: str | None = None  # why the last object in the stream was refused
    unfit: str | None = None  # why the object that the topic serves is refused
    private: tuple[Value, ...] = ()  # stand-ins for the values of the last private reading
    watch: Watch | None = None
    fields: set[str] = field(default_factory=set)  # what limits may call the values seen so far
    # The broker's word:
    interval: int = 0  # 0 if the topic is irregular
    flags: int = 0
    since: float = field(default_factory=time.monotonic)

    def watched(self, topic: str, limits: tuple[Limit, ...]) -> Watch:
        """Starts again if the limits have changed."""
        if self.watch is None or self.watch.limits != limits:
            self.watch = Watch(topic, limits)
            if point := self.last:
                self._note(self.watch, point.sample, point.received)
        return self.watch

    def _note(self, watch: Watch, sample: Sample, received: int | None) -> None:
        if watch.limits:
            watch.note(sample, taken_at(sample, received))
            values = sample.values or self.private
            self.fields.update(name for value in values for name in fields_of(watch.topic, value))

    def add(self, original: Original, depth: int, limits: tuple[Limit, ...] = ()) -> None:
        points, content = self.points, original.content
        watch = self.watched(original.topic.name, limits)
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
            fields = content.encrypted.fields if content.encrypted else ()
            self.private = tuple(Value(n, b"", u if isinstance(u, str) else "") for n, u in fields)
        for sample in content.samples:
            self._note(watch, sample, original.received)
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
    forked: bool = False  # by our own pins
    asked: bool = True  # False until the broker has once listed its topics
    limits: Callable[[str], tuple[Limit, ...]] = lambda identity: ()
    covered: Callable[[Limit], bool] = lambda limit: True  # some sensor reports a place's field
    # The broker's word:
    heard: float | None = None
    flags: int = 0
    waiting: int | None = None  # commands; None if the broker does not tell

    def status(self) -> "Status":
        now = time.time()
        last = {name: point for name, view in self.topics.items() if (point := view.last)}
        newest = max((point.sample.counter for point in last.values()), default=0)
        currents = [self._current(name, point, newest, now) for name, point in last.items()]
        return Status(self, currents, elapsed(self.heard, now), self._checks(currents, now))

    def _checks(self, currents: list[Current], now: float) -> list[Check]:
        limits, checks = self.limits(self.identity), []
        met: set[str] = set()
        for current in currents:
            view = self.topics[current.topic]
            watch = view.watched(current.topic, limits)
            locked = current.sample.privacy is Privacy.LOCKED
            for value in view.private if locked else current.sample.values:
                met.update(fields_of(current.topic, value) if limits else ())
                check = watch.check(value, now, locked=locked)
                stale = "silent" if current.silent else "refused" if view.unfit else ""
                if check and stale and check.verdict is Verdict.OK:
                    cause = f"{value.name} is not current: {current.topic} is {stale}"
                    check = replace(check, verdict=Verdict.UNKNOWN, cause=cause)
                checks += [check] if check else []
        for limit in limits:
            if limit.bounds and limit.field not in met and (cause := self._lack(limit)):
                checks.append(Check(limit, Verdict.UNKNOWN, cause=cause))
        return checks

    def _lack(self, limit: Limit) -> str:
        """Why a limit without a value is unknown. That of a place need not concern every sensor."""
        if not limit.place or any(limit.field in view.fields for view in self.topics.values()):
            return f"no current value is called {limit.field}"
        return "" if self.covered(limit) else f"no sensor of its place reports {limit.field}"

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
        return Current(name, point.sample, age, signed is not None, silent, view.interval)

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

    @property
    def refusals(self) -> dict[str, str]:
        """By topic."""
        causes = {name: view.unfit or view.refusal for name, view in self.topics.items()}
        return {name: cause for name, cause in causes.items() if cause}


@dataclass(frozen=True)
class Status:
    """A sensor at one moment. It is as old as its oldest regular topic, and silent if any is."""

    sensor: SensorView
    currents: list[Current]
    idle: float | None
    checks: list[Check] = field(default_factory=list)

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
        if present == {Privacy.CLEAR}:
            return []
        return [word for privacy in Privacy if privacy in present for word in privacy.words]

    @cached_property
    def states(self) -> list[str]:
        sensor = self.sensor
        if sensor.refusal:
            words = ["refused"]
        elif sensor.trust is None or not self.currents:
            words = [
                "no reading" if sensor.topics else "never heard" if sensor.asked else "unknown"
            ]
        else:
            words = ["verified", *self._privacy]
            words += [sensor.trust.value] * (sensor.trust is not Trust.GIVEN)
        words += ["silent"] * self.silent + ["forked"] * bool(
            sensor.forked or sensor.flags & FORKED
        )
        raised = {check.state for check in self.checks}
        if not sensor.topics or self.silent or sensor.refusal:
            raised.discard("limit unknown")  # the cause is an alarm already
        words += [word for word in ALARMS if word in raised]
        return words + ["old broker key"] * bool(sensor.flags & OLD_KEY)

    @property
    def alarms(self) -> list[str]:
        return [word for word in self.states if word in ALARMS]

    def causes_of(self, state: str) -> list[str]:
        if state == "refused":
            return [f"{topic}: {cause}" for topic, cause in self.sensor.refusals.items()]
        return [check.cause for check in self.checks if check.state == state]

    @property
    def pending(self) -> list[str]:
        return [f"{c.cause} (pending)" for c in self.checks if c.verdict is Verdict.PENDING]

    @property
    def causes(self) -> list[str]:
        """What is wrong with its topics and values, for people."""
        return [cause for state in self.states for cause in self.causes_of(state)] + self.pending

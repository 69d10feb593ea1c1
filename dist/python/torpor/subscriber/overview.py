"""Keeps the present state of every sensor, for tables, pages and metrics."""

import time
from collections import defaultdict
from collections.abc import Callable

from torpor.client.address import Topic
from torpor.client.broker import SILENT, State
from torpor.signed.readings import Value
from torpor.site.limits import EVERYWHERE, Limit
from torpor.site.names import Label
from torpor.subscriber.alarms import ALARMS, Check
from torpor.subscriber.events import Expiry, Original, Reading, Sink
from torpor.subscriber.formats import describe_value
from torpor.subscriber.lookback import Lookback
from torpor.subscriber.options import Source
from torpor.subscriber.pins import Pins
from torpor.subscriber.views import Current, SensorView, Status, TopicView, elapsed

FORK = "fork at"
REPORTED_SECONDS = 1


class Overview(Sink):
    def __init__(self, source: Source, pins: Pins, depth: int = 1) -> None:
        self.sensors: dict[str, SensorView] = {}
        self.broker_up = False
        self.pins = pins
        self.counts_losses = not source.address.topic  # a sensor's topics share its counter
        self._source = source
        self._depth = depth
        self.surveyed = False  # the broker has once listed all its topics
        self.on_reading: Callable[[SensorView], None] = lambda sensor: None
        self._reported: dict[str, set[str] | None] = {}
        self._reported_until = 0.0

    def original(self, original: Original) -> None:
        sensor, view = self._view(original.topic)
        sensor.trust, view.refusal = original.trust, None
        view.add(original, self._depth, sensor.limits(sensor.identity))
        received = original.received or 0
        if received > (sensor.heard or 0) + 1 and elapsed(received, time.time()) is not None:
            sensor.heard = received
            for each in sensor.topics.values():
                each.flags &= ~SILENT

    async def reading(self, reading: Reading) -> None:
        if reading.current:
            self.on_reading(self._sensor(reading.topic.identity))

    async def look_back(self, present: Original, history: Lookback) -> None:
        if limits := self._source.roster.limits(present.topic.identity):
            _, view = self._view(present.topic)
            await history.trace(view.watched(present.topic.name, limits), present)

    def present(self, state: State, verdict: Original | str | None) -> None:
        sensor, view = self._view(state.topic)
        sensor.heard, sensor.flags = time.time() - state.idle, state.flags
        sensor.waiting = state.waiting
        view.interval, view.flags = state.interval, state.flags
        view.unfit = verdict if isinstance(verdict, str) else None
        if isinstance(verdict, Original):
            sensor.trust, view.refusal = verdict.trust, None
            view.add(verdict, self._depth, sensor.limits(sensor.identity))

    def listed(self, topics: set[Topic], began: float) -> None:
        self.surveyed, self._reported_until = True, 0
        for identity, sensor in list(self.sensors.items()):
            for name, view in list(sensor.topics.items()):
                if view.since < began and Topic(identity, name) not in topics:
                    del sensor.topics[name]
            if not sensor.topics:
                del self.sensors[identity]

    async def withdrawn(self, topic: Topic, cause: str) -> None:
        sensor = self.sensors.get(topic.identity)
        if sensor and topic.name in sensor.topics:
            sensor.topics[topic.name] = TopicView(unfit=cause)

    def refusal(self, topic: Topic, cause: str) -> None:
        sensor, view = self._view(topic)
        view.refusal = cause
        sensor.refused += 1

    def alarm(self, identity: str, cause: str) -> None:
        super().alarm(identity, cause)
        self._sensor(identity).forked |= cause.startswith(FORK)

    def connected(self, up: bool) -> None:
        self.broker_up = up

    def label(self, sensor: SensorView, at: float | None = None) -> Label:
        return self._source.roster.label(sensor.identity, at)

    def losses(self, sensor: SensorView) -> tuple[int, int] | tuple[None, None]:
        """The messages surely lost, and the further numbers of which that cannot be known."""
        pinned = self.pins.sensors.get(sensor.identity)
        if pinned is None or not self.counts_losses:
            return None, None
        missing = pinned.numbers.missing
        lost = missing and pinned.numbers.lost
        return lost, missing - lost

    def find(self, identity: str) -> SensorView | None:
        return None if self._source.roster.is_revoked(identity) else self.sensors.get(identity)

    def everyone(self) -> list[SensorView]:
        """With those that are enrolled but unknown to the broker, by name."""
        roster = self._source.roster
        enrolled = [] if self._source.address.topic else roster.enrolled
        absent = [
            SensorView(i, asked=self.surveyed, limits=roster.limits)
            for i in enrolled
            if i not in self.sensors and self._source.wants(i)
        ]
        present = [s for s in self.sensors.values() if self.find(s.identity)]

        def order(sensor: SensorView) -> tuple[bool, str, str]:
            name = self.label(sensor).name
            return not name, name.casefold(), sensor.identity

        return sorted(present + absent, key=order)

    def describe(self, status: Status) -> dict[str, object]:
        sensor, battery = status.sensor, status.battery
        label, (lost, unknown) = self.label(sensor), self.losses(sensor)
        predecessors, states = self._source.roster.predecessors(sensor.identity), status.states
        return {
            "identity": sensor.identity,
            "name": label.name or None,
            "location": label.location or None,
            "values": [_describe_value(*pair) for pair in status.values()],
            "age": _whole(status.age),
            "age_signed": status.age_signed,
            "battery": _describe_value(*battery) if battery else None,
            "lost": lost,
            "unknown": unknown,
            "silent": status.silent,
            "states": states,
            "cause": sensor.refusal,
            "refused": sensor.refusals,
            "alarms": [word for word in states if word in ALARMS],
            "limits": list(map(describe_check, status.checks)),
            "waiting": sensor.waiting,
            "replaces": [{"identity": old, "until": int(until)} for old, until in predecessors],
        }

    def _covered(self, limit: Limit) -> bool:
        """Whether any sensor of the place reports the field. If none does, it may be misspelt."""
        if self._source.address.topic or not self.surveyed:
            return True
        if time.monotonic() > self._reported_until:
            self._reported = self._fields_by_place()
            self._reported_until = time.monotonic() + REPORTED_SECONDS
        fields = self._reported.get(limit.place)
        return fields is None or limit.field in fields

    def _fields_by_place(self) -> dict[str, set[str] | None]:
        """None for a place with sensors that `--sensor` leaves out."""
        roster = self._source.roster
        fields: defaultdict[str, set[str]] = defaultdict(set)
        for sensor in self.sensors.values():
            for place in (EVERYWHERE, self.label(sensor).location.casefold()):
                fields[place].update(*(view.fields for view in sensor.topics.values()))
        unseen = [i for i in roster.enrolled if not self._source.wants(i)]
        partial = [roster.label(i).location.casefold() for i in unseen]
        return {**fields, **dict.fromkeys(partial + [EVERYWHERE] * bool(unseen))}

    def _sensor(self, identity: str) -> SensorView:
        if identity not in self.sensors:
            limits = self._source.roster.limits
            self.sensors[identity] = SensorView(identity, limits=limits, covered=self._covered)
        return self.sensors[identity]

    def _view(self, topic: Topic) -> tuple[SensorView, TopicView]:
        sensor = self._sensor(topic.identity)
        if topic.name not in sensor.topics:
            sensor.topics[topic.name] = TopicView()
        return sensor, sensor.topics[topic.name]


class QuietOverview(Overview):
    """Counts losses without a message for each."""

    def gap(self, identity: str, numbers: range) -> None:
        pass

    def doubt(self, identity: str, numbers: range) -> None:
        pass

    def expired(self, expiry: Expiry) -> None:
        pass


def _whole(seconds: float | None) -> int | None:
    return None if seconds is None else int(seconds)


def _describe_value(current: Current, value: Value) -> dict[str, object]:
    return {
        "topic": current.topic,
        "counter": current.sample.counter,
        **describe_value(value),
        "age": _whole(current.age),
        "age_signed": current.age_signed,
        "silent": current.silent,
        "interval": current.interval or None,
    }


def describe_check(check: Check) -> dict[str, object]:
    limit = check.limit
    return {
        "topic": check.topic or None,
        "field": check.field,
        "min": limit.bounds.get("min"),
        "max": limit.bounds.get("max"),
        "for": limit.seconds or 0,
        "unit": check.value.unit if check.value else limit.unit,
        "state": check.verdict.value,
        "since": _whole(check.since),
        "cause": check.cause or None,
    }

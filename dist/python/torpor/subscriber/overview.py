"""Keeps the present state of every sensor, for tables, pages and metrics."""

import time

from torpor.client.address import Topic
from torpor.client.broker import SILENT, State
from torpor.signed.readings import Value
from torpor.site.names import Label
from torpor.subscriber.events import Expiry, Original, Sink
from torpor.subscriber.formats import describe_value
from torpor.subscriber.options import Source
from torpor.subscriber.pins import Pins
from torpor.subscriber.views import Current, SensorView, Status, TopicView, elapsed


class Overview(Sink):
    def __init__(self, source: Source, pins: Pins, depth: int = 1) -> None:
        self.sensors: dict[str, SensorView] = {}
        self.broker_up = False
        self.pins = pins
        self.counts_losses = not source.address.topic  # a sensor's topics share its counter
        self._source = source
        self._depth = depth

    def original(self, original: Original) -> None:
        sensor, view = self._view(original.topic)
        sensor.trust, view.refusal = original.trust, None
        view.add(original, self._depth)
        received = original.received or 0
        if received > (sensor.heard or 0) + 1 and elapsed(received, time.time()) is not None:
            sensor.heard = received
            for each in sensor.topics.values():
                each.flags &= ~SILENT

    def present(self, state: State, verdict: Original | str | None) -> None:
        sensor, view = self._view(state.topic)
        sensor.heard, sensor.flags = time.time() - state.idle, state.flags
        view.interval, view.flags = state.interval, state.flags
        view.unfit = verdict if isinstance(verdict, str) else None
        if isinstance(verdict, Original):
            sensor.trust, view.refusal = verdict.trust, None
            view.add(verdict, self._depth)

    def listed(self, topics: set[Topic], began: float) -> None:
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
            SensorView(i) for i in enrolled if i not in self.sensors and self._source.wants(i)
        ]
        present = [s for s in self.sensors.values() if self.find(s.identity)]

        def order(sensor: SensorView) -> tuple[bool, str, str]:
            name = self.label(sensor).name
            return not name, name.casefold(), sensor.identity

        return sorted(present + absent, key=order)

    def describe(self, status: Status) -> dict[str, object]:
        sensor, battery = status.sensor, status.battery
        label, (lost, unknown) = self.label(sensor), self.losses(sensor)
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
            "states": status.states,
            "cause": sensor.refusal,
        }

    def _view(self, topic: Topic) -> tuple[SensorView, TopicView]:
        if topic.identity not in self.sensors:
            self.sensors[topic.identity] = SensorView(topic.identity)
        sensor = self.sensors[topic.identity]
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
    }

"""Follows the brokers of several sites, and tells one sink as if they were one."""

import asyncio
import dataclasses
import time
from collections.abc import Callable
from typing import Any, cast

from torpor.client.address import Topic
from torpor.client.broker import State
from torpor.errors import Denied, Refused, Unreachable, Unusable
from torpor.subscriber.events import Original, Reading, Sink
from torpor.subscriber.feed import Feed, Start, until_one_ends
from torpor.subscriber.judge import Finished, Policy
from torpor.subscriber.options import Source
from torpor.subscriber.pins import Pins, Sensor
from torpor.text import say


class Sites:
    """Used like a Feed. Each site has its own place in its own history, and fails alone.

    All sites share each sensor's keys and counters. So a sensor may move between them, and no
    broker can show again what another has shown, or go back to a key that another has retired.
    """

    def __init__(
        self,
        source: Source,
        pins: Pins,
        policy: Policy,
        sink: Sink,
        start: Start,
        pins_of: Callable[[Source], Pins] | None = None,
    ) -> None:
        """`pins` are the first site's. By default the others' lie beside them."""
        self._source = source
        first, *others = source.sites
        if not others:
            self._feeds = [Feed(first.address, pins, policy, sink, start)]
            return
        kept = [pins, *(pins_of(s) if pins_of else pins.at(s.address.origin) for s in others)]
        shared = _Shared(sink)
        shared.sites = [_SiteSink(shared, each) for each in kept]
        self._feeds = [
            Feed(site.address, own.pins, policy, cast(Sink, own), start)
            for site, own in zip(source.sites, shared.sites, strict=True)
        ]
        for other in kept[1:]:
            _join(pins.sensors, other.sensors)
            other.sensors = pins.sensors
        gaps_told = {identity: s.numbers.highest for identity, s in pins.sensors.items()}
        for feed in self._feeds:
            feed.gaps_told = gaps_told

    @property
    def has_history(self) -> bool:
        return all(feed.has_history for feed in self._feeds if feed.ever_up)

    @property
    def ever_up(self) -> bool:
        return any(feed.ever_up for feed in self._feeds)

    @property
    def denial(self) -> Denied | None:
        return next((feed.denial for feed in self._feeds if feed.denial), None)

    @property
    def down(self) -> list[str]:
        """The brokers of the sites that do not answer, or have yet to."""
        pairs = zip(self._source.sites, self._feeds, strict=True)
        return [site.address.origin for site, feed in pairs if not feed.is_up]

    async def once(self, *, states: bool = True) -> None:
        """Fails if no site answers. If only some do, the others go into `source.unreached`."""

        async def read(feed: Feed) -> Unreachable | None:
            try:
                await feed.once(states=states)
            except Unreachable as error:
                if len(self._feeds) == 1:
                    raise
                return error
            return None

        errors = list(filter(None, await asyncio.gather(*map(read, self._feeds))))
        causes = [error.message for error in errors]
        if len(causes) == len(self._feeds):
            denied = all(isinstance(error, Denied) for error in errors)
            raise (Denied if denied else Unreachable)("; ".join(causes))
        self._source.unreached.extend(causes)

    async def run(self, patience: float | None = None, *, states: bool = False) -> None:
        """Gives up only if no site has answered within `patience`."""

        async def follow(feed: Feed) -> None:
            try:
                await feed.run(patience, states=states, alone=len(self._feeds) == 1)
            except Unreachable as error:
                if not self.ever_up:
                    raise
                say(f"{error.message}; going on with the other sites meanwhile")
                await feed.run(states=states)

        await until_one_ends(map(follow, self._feeds))


def _join(sensors: dict[str, Sensor], others: dict[str, Sensor]) -> None:
    for identity, other in others.items():
        sensor = sensors.setdefault(identity, other)
        if sensor is other or not sensor.lineage or not other.lineage:
            continue
        try:
            sensor.lineage = sensor.lineage.merged(other.lineage)
        except Refused as error:
            raise Unusable(
                f"the sites' pinned keys of {identity} differ: {error.message}"
            ) from None
        ours, theirs = sorted((sensor.numbers, other.numbers), key=lambda n: -n.highest)
        for start, stop in zip(theirs.edges[::2], theirs.edges[1::2], strict=True):
            ours.add_run(range(start, stop))
        sensor.numbers = ours


@dataclasses.dataclass
class _Shared:
    sink: Sink
    sites: "list[_SiteSink]" = dataclasses.field(default_factory=list)
    turn: asyncio.Lock = dataclasses.field(default_factory=asyncio.Lock)


class _SiteSink:
    """Passes on one site's events, as far as they still hold in view of the other sites."""

    def __init__(self, shared: _Shared, pins: Pins) -> None:
        self.pins = pins
        self._shared = shared
        self._sink = shared.sink
        self._up: bool | None = None
        self._listed = False
        self._holds: dict[Topic, float] = {}  # when this site last spoke of each of its topics

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sink, name)

    def _others(self) -> "list[_SiteSink]":
        return [site for site in self._shared.sites if site is not self]

    def _elsewhere(self, topic: Topic) -> tuple[int, int]:
        """The counters of the newest reading that another site has delivered, and has shown."""
        trails = [t for site in self._others() if (t := site.pins.trails.get(topic))]
        return max([0] + [t.newest for t in trails]), max([0] + [t.highest for t in trails])

    def _has_moved(self, topic: Topic) -> bool:
        """Whether another site still serves the topic, with a reading at least as new."""
        own = self.pins.trails[topic].highest
        return any(
            topic in site._holds and not trail.withdrawn and trail.highest >= max(own, 1)
            for site in self._others()
            if (trail := site.pins.trails.get(topic))
        )

    async def reading(self, reading: Reading) -> None:
        """The judge notes the counter as soon as this returns, before the next has its turn."""
        async with self._shared.turn:
            if self._sink.finished:
                raise Finished
            counter = reading.sample.counter
            if counter not in self.pins.sensors[reading.topic.identity].numbers:
                newest, highest = self._elsewhere(reading.topic)
                late, current = counter < newest, counter >= highest
                await self._sink.reading(
                    dataclasses.replace(
                        reading, late=reading.late or late, current=reading.current and current
                    )
                )

    def original(self, original: Original) -> None:
        self._holds[original.topic] = time.monotonic()
        newest, highest = self._elsewhere(original.topic)
        self._sink.original(
            dataclasses.replace(
                original,
                newest=max(original.newest, highest),
                late_below=max(original.late_below, newest),
            )
        )

    def present(self, state: State, verdict: Original | str | None) -> None:
        topic = state.topic
        self._holds[topic] = time.monotonic()
        behind = self.pins.trails[topic].highest < self._elsewhere(topic)[1]
        if not (behind and self._has_moved(topic)):
            self._sink.present(state, verdict)

    def listed(self, topics: set[Topic], began: float) -> None:
        self._holds = dict.fromkeys(topics, began) | {
            topic: when for topic, when in self._holds.items() if when >= began
        }
        self._listed = True
        if all(site._listed for site in self._others()):  # else an absent sensor proves nothing
            self._sink.listed(topics.union(*(site._holds for site in self._others())), began)

    async def withdrawn(self, topic: Topic, cause: str) -> None:
        if not self._has_moved(topic):
            await self._sink.withdrawn(topic, cause)

    def connected(self, up: bool) -> None:
        """The view is whole only while no site is known to be down."""
        self._up = up
        self._sink.connected(all(site._up is not False for site in self._shared.sites))

"""Follows a broker: through its history if it has one, else by observing each topic."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine, Iterable
from enum import Enum, auto
from typing import Any

from torpor.client.address import Address, Topic
from torpor.client.broker import FORKED, Broker, State
from torpor.client.coap import connect
from torpor.client.failover import first_to_end, persist
from torpor.errors import Denied, Unreachable
from torpor.subscriber.events import Original, Sink
from torpor.subscriber.history import History
from torpor.subscriber.judge import Finished, Judge, Policy
from torpor.subscriber.lookback import Lookback
from torpor.subscriber.pins import Pins
from torpor.text import Progress, say

POLL_SECONDS = 2
TOPIC_POLL_SECONDS = 5
POLLS_PER_SECOND = 10
RETRY_SECONDS = (0.25, 5)
CHORE_SECONDS = 1
LISTED_PER_SECOND = 100


class Start(Enum):
    LATEST = auto()  # each topic's current reading
    RESUME = auto()  # where the last run stopped, or else as LATEST
    BACKFILL = auto()  # where the last run stopped, or else as OLDEST
    OLDEST = auto()  # all the history, whatever earlier runs saw


class Feed:
    def __init__(
        self, address: Address, pins: Pins, policy: Policy, sink: Sink, start: Start
    ) -> None:
        self._judge = Judge(pins, policy, sink)
        self._history = History(pins, policy, self._judge, sink, address.topic)
        self.has_history = False
        self._address = address
        self._origin = address.origin  # of the broker in use
        self._pins = pins
        self._policy = policy
        self._sink = sink
        self._start = start
        self._up: bool | None = None
        self.ever_up = False
        self.denial: Denied | None = None  # if that is how the last attempt failed
        self._wants_states = False
        self._starting = False
        self._topic_count: int | None = None  # in the last survey, wanted or not
        self._forked: set[str] = set()
        pins.load(marks=start is not Start.OLDEST, place=start in (Start.RESUME, Start.BACKFILL))
        self.gaps_told = {identity: s.numbers.highest for identity, s in pins.sensors.items()}
        self._gaps_due: dict[str, int] = {}

    @property
    def is_up(self) -> bool:
        return bool(self._up)

    async def once(self, *, states: bool = True) -> None:
        """Reads what the broker holds now."""
        self._wants_states = states

        async def read() -> None:
            async with connect(self._address) as connection:
                broker = Broker(connection)
                await self._begin(broker)
                if not self.has_history:
                    await self._survey(broker, take=True)
                elif self._start is not Start.LATEST:
                    await self._history.catch_up(broker)

        try:
            await persist(self._address, read)
        finally:
            self._finish()

    async def run(
        self, patience: float | None = None, *, states: bool = False, alone: bool = False
    ) -> None:
        """Until the sink has finished. Only a first contact is given up, after `patience`.

        With `states`, the sink is told each topic's present value ahead of its history. If no other
        site is followed, `alone`, a denial ends the patience at once.
        """
        self._wants_states = states
        began = time.monotonic()
        delay, longest = RETRY_SECONDS
        try:
            while True:
                try:
                    await self._session()
                except Finished:
                    return
                except Unreachable as error:
                    self.denial = error if isinstance(error, Denied) else None
                    waited = time.monotonic() - began
                    if (
                        patience
                        and not self.ever_up
                        and (waited > patience or (alone and self.denial))
                    ):
                        raise
                    if self._up is not False:
                        say(f"{error.message}; trying again")
                        delay = RETRY_SECONDS[0]
                    self._set_up(False)
                    self._chores()
                await asyncio.sleep(delay)
                delay = min(2 * delay, longest)
        finally:
            self._finish()

    async def _session(self) -> None:
        async with connect(self._address) as connection:
            self._origin = connection.origin
            broker = Broker(connection)
            await self._begin(broker)
            follow = self._follow_history if self.has_history else self._follow_topics
            jobs = [follow(broker), self._keep_house()]
            if self._wants_states or (self.has_history and not self._address.topic):
                jobs.append(self._keep_surveying(broker))
            await until_one_ends(jobs)

    async def _begin(self, broker: Broker) -> None:
        """Finds the place in the history to go on from, and loads the present."""
        newest = await broker.newest()
        self.has_history = newest is not None
        if newest is None:
            return
        place = self._pins.place
        if place.cursor is None and self._start in (Start.BACKFILL, Start.OLDEST):
            place.cursor, self._history.first_newest = 0, newest
        if place.cursor is None or self._starting:
            await self._start_from_latest(broker, newest)
        else:
            await self._survey(broker)

    async def _start_from_latest(self, broker: Broker, newest: int) -> None:
        place = self._pins.place
        if place.cursor is None:
            place.cursor = place.origin = newest
        self._starting = True
        try:
            await self._survey(broker, take=True)
        finally:
            for identity in self._history.heard:
                self._start_counting(identity)
        self._starting = False

    async def _survey(self, broker: Broker, *, take: bool = False) -> None:
        """Looks at each topic's state. With `take`, its object is also taken as a reading."""
        only = self._address.topic
        if only and not self._wants_states and take:
            data = await broker.data(only) or b""
            self._set_up(True)
            await self._take_latest(broker, State(only, 0, 0, 0, data))
            return
        began, known = time.monotonic(), list(self._pins.trails)
        listed: set[Topic] = set()
        progress, count = Progress("topic"), 0
        cursor: int | None = 0
        while cursor is not None:
            async with self._history.turn:
                states, cursor = await broker.latest(cursor)
                self._set_up(True)
                count += len(states)
                for state in states:
                    if only in (None, state.topic) and self._policy.wanted(state.topic.identity):
                        listed.add(state.topic)
                        await self._look_at(broker, state, take=take)
                        if self._topic_count is None and progress.step():
                            self._pins.save()
        self._topic_count = count
        self._sink.listed(listed, began)
        async with self._history.turn:
            for topic in known:
                if topic not in listed:
                    cause = self._judge.bar(topic.identity)
                    await self._withdraw(topic, cause or "it is no longer listed")

    async def _look_at(self, broker: Broker, state: State, *, take: bool) -> None:
        topic, trail = state.topic, self._pins.trails[state.topic]
        self._judge.hint(state)
        if state.flags & FORKED and topic.identity not in self._forked:
            self._forked.add(topic.identity)
            say(f"WARNING: the broker reports a fork in the keys of {topic.identity}")
        if cause := self._judge.bar(topic.identity):
            await self._withdraw(topic, cause)
        if self._wants_states or (trail.withdrawn and not cause):
            verdict = await self._judge.present(broker, state)
            if isinstance(verdict, Original):
                await self._sink.look_back(verdict, Lookback(broker, self._judge, state))
            self._sink.present(state, verdict)
            if trail.withdrawn and not cause and isinstance(verdict, Original):
                if verdict.content.samples and verdict.newest == trail.newest:
                    await self._sink.reinstated(verdict.reading(verdict.content.samples[-1]))
                self._pins.edit(topic).withdrawn = False
        if take:
            await self._take_latest(broker, state)
        elif self.has_history:
            await self._history.compare(broker, state)

    async def _take_latest(self, broker: Broker, state: State) -> None:
        """The history up to this object will come after it, and is no replay."""
        if self.has_history:
            newest = await broker.newest() if state.newest is None else state.newest
            self._pins.place.overlap_end = max(self._pins.place.overlap_end, newest or 0)
        await self._take(broker, state.topic, state.object, state.received)

    async def _withdraw(self, topic: Topic, cause: str) -> None:
        trail = self._pins.trails[topic]
        if trail.highest and not trail.withdrawn:
            await self._sink.withdrawn(topic, cause)
            self._pins.edit(topic).withdrawn = True

    async def _keep_surveying(self, broker: Broker) -> None:
        if not self.has_history:
            await self._survey(broker)
        while True:
            await asyncio.sleep(_listing_pause(self._topic_count or 0))
            await self._survey(broker)
            if self.has_history:
                # Lines that were hidden, or a restore, need not change the newest number.
                await self._history.catch_up(broker)

    async def _follow_history(self, broker: Broker) -> None:
        async with contextlib.aclosing(broker.connection.follow("/ps/log", POLL_SECONDS)) as heads:
            async for answer in heads:
                self._set_up(True)
                if (newest := broker.sequence_in(answer)) != self._pins.place.cursor:
                    await self._history.catch_up(broker, newest)

    async def _follow_topics(self, broker: Broker) -> None:
        tasks: dict[Topic, asyncio.Task[None]] = {}
        try:
            while True:
                listed = [self._address.topic] if self._address.topic else await broker.topics()
                topics = dict.fromkeys(t for t in listed if self._policy.wanted(t.identity))
                if not self._address.topic:
                    self._set_up(True)
                await _cancel([tasks.pop(topic) for topic in tasks.keys() - topics.keys()])
                poll = max(TOPIC_POLL_SECONDS, len(topics) / POLLS_PER_SECOND)
                for topic in topics:
                    if topic not in tasks:
                        tasks[topic] = asyncio.create_task(self._observe(broker, topic, poll))
                pause = _listing_pause(len(topics))
                waiting = [*tasks.values(), asyncio.create_task(asyncio.sleep(pause))]
                done, _ = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    task.result()
        finally:
            await _cancel(list(tasks.values()))

    async def _observe(self, broker: Broker, topic: Topic, poll: float) -> None:
        sensor = self._pins.sensors.get(topic.identity)
        counting = bool(sensor and sensor.numbers.edges and self._pins.trails[topic].mark)
        live = False
        async with contextlib.aclosing(broker.connection.follow(f"/ps/data/{topic}", poll)) as news:
            async for answer in news:
                self._set_up(True)
                if not answer.ok and not answer.absent:
                    say(f"{topic}: the broker answers {answer}")
                elif answer.ok:
                    async with self._history.turn:
                        arrival = int(time.time()) if live else None
                        await self._take(broker, topic, answer.payload, arrival)
                    if not counting:
                        self._start_counting(topic.identity)
                    counting = True
                live = answer.ok or answer.absent

    async def _take(
        self, broker: Broker, topic: Topic, data: bytes, received: int | None = None
    ) -> None:
        if self._sink.finished:
            raise Finished
        self._history.heard.add(topic.identity)
        await self._judge.take(broker, topic, data, received)

    def _start_counting(self, identity: str) -> None:
        """Numbers below a topic's first reading went by before we listened."""
        if sensor := self._pins.sensors.get(identity):
            sensor.numbers.floor = sensor.numbers.highest

    def _set_up(self, up: bool) -> None:
        if up and self._up is False:
            say(f"connected to {self._origin}")
        if up != self._up:
            self._sink.connected(up)
        self._up = up
        self.ever_up |= up

    async def _keep_house(self) -> None:
        while True:
            await asyncio.sleep(CHORE_SECONDS)
            self._chores()

    def _chores(self) -> None:
        """Tells of a gap one round after it opened, since topics may arrive out of step."""
        due, heard = self._gaps_due, self._history.heard
        sensors = self._pins.sensors
        self._gaps_due = {i: sensors[i].numbers.highest for i in heard if i in sensors}
        heard.clear()
        for identity, highest in due.items() if self._address.topic is None else ():
            numbers = sensors[identity].numbers
            for hole in numbers.holes(self.gaps_told.get(identity, 0)):
                unknown, lost = numbers.split(hole)
                if unknown and hole.start < highest:
                    self._sink.doubt(identity, unknown)
                if lost and hole.start < highest:
                    self._sink.gap(identity, lost)
            self.gaps_told[identity] = highest
        self._sink.chores()
        self._pins.save()

    def _finish(self) -> None:
        self._chores()
        self._chores()


def _listing_pause(topics: int) -> float:
    return max(POLL_SECONDS, topics / LISTED_PER_SECOND)


async def until_one_ends(jobs: Iterable[Coroutine[Any, Any, None]]) -> None:
    await first_to_end(jobs)


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)

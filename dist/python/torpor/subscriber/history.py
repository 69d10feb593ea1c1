"""Reads a broker's history, so that each line is taken or known to be gone."""

import asyncio
import hashlib

from torpor.client.address import Topic
from torpor.client.broker import Broker, Entry, State
from torpor.errors import Unusable
from torpor.signed import envelope
from torpor.subscriber.events import Expiry, Sink
from torpor.subscriber.judge import Finished, Judge, Policy
from torpor.subscriber.pins import Pins, Place
from torpor.text import Progress, say

ANCHOR_SIZE = 16


class History:
    """One cursor goes through the lines of all topics.

    It passes those of a sensor that the broker hides or the operator bars for a while. But each
    line names its topic's line before it, so the topic's own history can make up for them.
    """

    def __init__(
        self, pins: Pins, policy: Policy, judge: Judge, sink: Sink, only: Topic | None
    ) -> None:
        # Held from asking for a page until it is judged, so that no answer overtakes another.
        self.turn = asyncio.Lock()
        self.heard: set[str] = set()
        self.first_newest = 0  # the newest line at this reader's first contact, if that was now
        self._pins = pins
        self._policy = policy
        self._judge = judge
        self._sink = sink
        self._only = only

    async def catch_up(self, broker: Broker, newest: int | None = None) -> None:
        """Reads up to the sequence number `newest`, or to the end."""
        progress = Progress("object")
        async with self.turn:
            if newest is None or newest < self._cursor:  # a notification may just be late
                newest = await broker.newest() or 0
            page = await self._first_page(broker, newest)
            await self._take_page(broker, page, progress)
        while page is not None and self._cursor < newest:
            async with self.turn:
                page = await broker.history(self._cursor, self._only) or None
                await self._take_page(broker, page, progress)

    async def compare(self, broker: Broker, state: State) -> None:
        """Makes up for the lines of a topic that the cursor has passed. The caller has the turn."""
        if (
            state.newest is not None
            and state.newest <= self._cursor
            and self._differs(state.topic, state.newest)
            and not self._judge.bar(state.topic.identity, state.received)
        ):
            await self._make_up(broker, state.topic, state.newest)

    @property
    def _cursor(self) -> int:
        return self._pins.place.cursor or 0

    async def _first_page(self, broker: Broker, newest: int) -> list[Entry] | None:
        """Asks for the last line again, since a restored broker may give its number to another."""
        cursor, anchor = self._cursor, self._pins.place.anchor
        if newest >= cursor:
            page = await broker.history(max(0, cursor - 1), self._only) or []
            if not page or page[0].sequence != cursor:
                return page or None
            if anchor in (b"", _anchor(page[0])):
                return page[1:]
        say("the broker's history has started again; reading it from the beginning")
        self._pins.place = Place(0, newest)
        for topic in self._pins.trails:
            self._pins.edit(topic).sequence = 0
        return []

    async def _take_page(
        self, broker: Broker, page: list[Entry] | None, progress: Progress
    ) -> None:
        place = self._pins.place
        for entry in page or ():
            topic, previous = entry.topic, entry.previous
            if self._policy.wanted(topic.identity) and (
                previous is None
                or not self._differs(topic, previous)
                or self._judge.bar(topic.identity, entry.received)
                or await self._make_up(broker, topic, previous)
            ):
                await self._take(broker, entry, overlap=entry.sequence <= place.overlap_end)
            place.cursor, place.anchor = entry.sequence, _anchor(entry)
            if progress.step():
                self._pins.save()

    def _differs(self, topic: Topic, sequence: int) -> bool:
        """Whether the topic's last line taken is another than that one."""
        taken = self._pins.trails[topic].sequence
        return taken != sequence and max(taken, sequence) > self._pins.place.origin

    async def _make_up(self, broker: Broker, topic: Topic, last: int) -> bool:
        """Takes the topic's lines up to `last`. False if some are left for another time."""
        origin, taken = self._pins.place.origin, self._pins.trails[topic].sequence
        after = taken if origin < taken < last else origin
        page = await broker.history(after, topic)
        if page and after > origin and page[0].previous != taken:
            page = await broker.history(origin, topic)  # a restore may bring older lines back
        while page:
            for entry in page:
                if entry.sequence > last:
                    return True
                if not await self._take(broker, entry, overlap=True):
                    return False
            if page[-1].sequence == last:
                return True
            page = await broker.history(page[-1].sequence, topic)
        if page is not None:
            self._pins.edit(topic).sequence = last
        return page is not None

    async def _take(self, broker: Broker, entry: Entry, *, overlap: bool) -> bool:
        if self._sink.finished:
            raise Finished
        topic = entry.topic
        self.heard.add(topic.identity)
        if not self._judge.bar(topic.identity, entry.received):
            await self._check_for_expiry(broker, entry)
        settled = await self._judge.take_entry(broker, entry, overlap=overlap)
        if settled:
            self._pins.edit(topic).sequence = entry.sequence
        return settled

    async def _check_for_expiry(self, broker: Broker, entry: Entry) -> None:
        topic, previous = entry.topic, entry.previous
        if not previous or not self._differs(topic, previous) or self._known(entry):
            return
        mark, counter = self._pins.trails[topic].mark, _counter(entry)
        span = range(mark.counter + 1 if mark and mark.counter < counter else 1, counter)
        sensor = await self._judge.sensor(broker, topic.identity)
        if sensor and not sensor.numbers.covers(span):
            sensor.numbers.doubt(span)
            self._pins.touch(topic.identity)
            before_start = mark is None and previous <= self.first_newest
            self._sink.expired(Expiry(topic, span, entry.received or None, before_start))

    def _known(self, entry: Entry) -> bool:
        sensor, counter = self._pins.sensors.get(entry.topic.identity), _counter(entry)
        return sensor is not None and (counter in sensor.numbers or counter < sensor.numbers.floor)


def _counter(entry: Entry) -> int:
    """Not verified. It only steers what is asked of the broker, which could withhold anyway."""
    try:
        return envelope.parse(entry.object).counter
    except Unusable:
        return 0


def _anchor(entry: Entry) -> bytes:
    return hashlib.sha256(entry.object).digest()[:ANCHOR_SIZE]

"""Decides whether an object is a sensor's own, and new."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from torpor.client.address import Topic
from torpor.client.broker import Broker, Entry, State
from torpor.errors import Refused, Unusable
from torpor.signed import envelope
from torpor.signed.codec import from_cbor
from torpor.signed.keys import PublicKey
from torpor.signed.lineage import Lineage
from torpor.signed.parties import ReaderKey
from torpor.signed.readings import (
    OBJECT_MAX,
    READING_KINDS,
    Content,
    Sample,
    content_of,
    read_content,
)
from torpor.subscriber.events import Original, Reading, Sink, Trust
from torpor.subscriber.pins import Mark, Pins, Sensor
from torpor.subscriber.unlocker import Unlocker
from torpor.text import duration, say

CLOCK_SKEW = 300


class Finished(Exception):
    """The sink wants no more."""


class Barred(Refused):
    """A refusal that may be lifted: the sensor is not trusted, or the broker shows no key."""


@dataclass(frozen=True)
class Policy:
    wanted: Callable[[str], bool] = lambda identity: True
    trust: Callable[[str], bool] = lambda identity: False  # raises Refused to bar an identity
    max_age: float | None = None
    # With this, a revoked sensor's objects are still taken if it was trusted when they arrived.
    trusted_at: Callable[[str, float | None], bool] | None = None
    keys: tuple[ReaderKey, ...] = ()  # they decrypt private readings
    collects_wraps: bool = False  # the pins keep each private sensor's envelopes, even without keys


@dataclass(frozen=True, slots=True)
class Verified:
    data: bytes
    lineage: Lineage
    content: Content
    mark: Mark


async def fetch_lineage(broker: Broker, identity: str) -> Lineage:
    served = await broker.key(identity)
    if served is None:
        raise LookupError(identity)
    key = PublicKey.from_cose(from_cbor(served))
    originals = [] if key.thumbprint == identity else await broker.successions(identity)
    return Lineage.verified(identity, key, originals)


class Judge:
    def __init__(self, pins: Pins, policy: Policy, sink: Sink) -> None:
        self._pins = pins
        self._policy = policy
        self._sink = sink
        self._unlocker = Unlocker(
            pins.wraps, policy.keys, sink.locked, collects=policy.collects_wraps
        )
        self._asked: set[str] = set()
        self._alarms: dict[str, str] = {}
        self._presented: dict[Topic, Verified] = {}  # surveys and the history bring these again

    def bar(self, identity: str, received: int | None = None) -> str | None:
        """Why the operator's files bar what the sensor sent at that time, if they do."""
        try:
            self._vouched(identity, received)
        except Barred as error:
            return error.message
        return None

    def hint(self, state: State) -> None:
        """Saves asking for a sensor's keys, if the broker counts as many as are pinned."""
        identity = state.topic.identity
        sensor = self._pins.sensors.get(identity)
        if sensor and sensor.lineage and state.successions is not None:
            if state.successions == len(sensor.lineage.successions):
                self._asked.add(identity)
            elif state.successions > len(sensor.lineage.successions):
                self._asked.discard(identity)

    async def present(self, broker: Broker, state: State) -> Original | str | None:
        """The topic's present value or why it is refused. It is not delivered as a reading."""
        if not state.object:
            return None
        topic = state.topic
        try:
            given = self._vouched(topic.identity, state.received)
            verified = self._presented[topic] = await self._verify(
                broker, topic, state.object, state.received
            )
            await self._check_present(broker, topic, verified)
        except (Refused, Unusable) as error:
            return error.message
        newest = verified.content.newest
        if newest > self._pins.trails[topic].served:
            self._pins.edit(topic).served = newest
        trust = self._trust(topic, given)
        return Original(topic, verified.content, state.object, trust, state.received, newest)

    async def recall(self, broker: Broker, entry: Entry) -> Content:
        """What a line of the history says, verified. It is not taken, and moves no counter."""
        self._vouched(entry.topic.identity, entry.received)
        return (await self._verify(broker, entry.topic, entry.object, entry.received)).content

    async def take(
        self, broker: Broker, topic: Topic, data: bytes, received: int | None = None
    ) -> None:
        """Tells the sink of an object that the topic serves."""
        await self.take_entry(broker, Entry(0, topic, received or 0, data), served=True)

    async def take_entry(
        self, broker: Broker, entry: Entry, *, served: bool = False, overlap: bool = False
    ) -> bool:
        """The same for a line of the history. False if it is barred, and so may pass later.

        In an `overlap`, objects are expected that are older than those already taken.
        """
        topic, received = entry.topic, entry.received or None
        if not entry.object or not self._policy.wanted(topic.identity):
            return False
        try:
            given = self._vouched(topic.identity, received)
            verified = await self._verify(broker, topic, entry.object, received)
            trail = self._pins.trails[topic]
            older = _is_older(verified.mark, trail.mark)
            if served and older:
                await self._check_present(broker, topic, verified)
            elif trail.mark and older and not overlap:
                raise _replayed(verified.mark.counter, trail.mark.counter)
        except (Refused, Unusable) as error:
            self._sink.refusal(topic, error.message)
            return not isinstance(error, Barred)
        numbers, content = self._pins.sensors[topic.identity].numbers, verified.content
        if older and not served and content.counter < numbers.floor:
            return True
        if not older:
            self._pins.edit(topic).mark = verified.mark
        if entry.spent:
            numbers.doubt(range(entry.spent, entry.spent + 1))
        numbers.add_other_messages(content, verified.lineage)
        trust, newest = self._trust(topic, given), max(trail.highest, content.newest)
        await self._hand_over(
            Original(
                topic, content, entry.object, trust, received, newest, trail.newest, entry.spent
            )
        )
        return True

    async def _hand_over(self, original: Original) -> None:
        topic = original.topic
        numbers = self._pins.sensors[topic.identity].numbers
        self._pins.touch(topic.identity)
        self._sink.original(original)
        for sample in original.content.samples:
            if sample.counter in numbers:
                continue
            reading = original.reading(sample)
            await self._deliver(reading)
            # Only now, so that a reading whose delivery was interrupted comes again.
            numbers.add(sample.counter)
            self._pins.touch(topic.identity)
            trail = self._pins.edit(topic)
            if not reading.late:
                trail.newest, trail.estimated = sample.counter, False
            trail.withdrawn &= not reading.current
            if self._sink.finished:
                raise Finished

    async def sensor(self, broker: Broker, identity: str) -> Sensor | None:
        """What is kept of a sensor, once its key is pinned."""
        if identity not in self._pins.sensors:
            with contextlib.suppress(Refused):
                await self.lineage(broker, identity)
        return self._pins.sensors.get(identity)

    async def lineage(self, broker: Broker, identity: str) -> Lineage:
        """Asks the broker for the sensor's keys, and pins them unless they contradict the pin."""
        sensor = self._pins.sensors.get(identity) or Sensor()
        pinned = sensor.lineage
        try:
            served = await fetch_lineage(broker, identity)
            sensor = self._pins.sensors.get(identity, sensor)  # another site may have been faster
            pinned = sensor.lineage
            sensor.lineage = pinned.merged(served) if pinned else served
            self._alarms.pop(identity, None)
        except LookupError:
            pass
        except (Refused, Unusable) as error:
            if self._alarms.get(identity) != error.message:
                self._alarms[identity] = error.message
                self._sink.alarm(identity, error.message)
        if sensor.lineage is None:
            if identity in self._alarms:
                raise Refused(self._alarms[identity])
            raise Barred("the broker has no key for this sensor")
        self._asked.add(identity)
        if sensor.lineage is not pinned:
            self._pins.sensors[identity] = sensor
            self._pins.touch(identity)
            if pinned:
                say(f"{identity} has rotated its key; the old key signed the new one")
        return sensor.lineage

    def _vouched(self, identity: str, received: int | None) -> bool:
        try:
            return self._policy.trust(identity)
        except Refused as error:
            if received and self._policy.trusted_at:
                with contextlib.suppress(Refused):
                    return self._policy.trusted_at(identity, received)
            raise Barred(error.message) from None

    def _trust(self, topic: Topic, given: bool) -> Trust:
        earlier = self._pins.sensors[topic.identity].pinned_earlier
        return Trust.GIVEN if given else Trust.PINNED if earlier else Trust.FIRST_USE

    async def _verify(
        self, broker: Broker, topic: Topic, data: bytes, received: int | None = None
    ) -> Verified:
        """Every reading passes through here, so this is where private ones are decrypted."""
        verified = await self._authenticate(broker, topic, data)
        if not verified.content.encrypted:
            return verified
        content = await self._unlocker.open(broker, verified.lineage, verified.content, received)
        return replace(verified, content=content)

    async def _authenticate(self, broker: Broker, topic: Topic, data: bytes) -> Verified:
        # A pinned key counts only once the broker was asked in this run: it may have been retired.
        asked = topic.identity in self._asked
        lineage = self._pins.sensors[topic.identity].lineage if asked else None
        known = self._presented.get(topic)
        if known and known.data == data and known.lineage is lineage:
            return known
        if len(data) > OBJECT_MAX:
            raise Unusable(f"{len(data)} bytes, more than the {OBJECT_MAX} of any reading")
        signed = envelope.parse(data)
        signed.expect(*READING_KINDS)
        if lineage is None or not _signed_in(lineage, signed):
            lineage = await self.lineage(broker, topic.identity)
            try:
                lineage.verify(signed)
            except Refused as error:
                alarm = self._alarms.get(topic.identity)
                raise Refused(f"{error.message} ({alarm})" if alarm else error.message) from None
        content = content_of(signed, topic.identity, topic.name)
        return Verified(data, lineage, content, Mark(content.counter, signed.digest))

    async def _check_present(self, broker: Broker, topic: Topic, verified: Verified) -> None:
        """A present value must be the newest reading. Only a batch of late ones may follow it."""
        trail, newest = self._pins.trails[topic], verified.content.newest
        if _is_older(verified.mark, trail.mark) and trail.estimated:
            await self._settle_estimate(broker, topic, newest)
        if newest < trail.highest:
            raise _replayed(newest, trail.highest)

    async def _settle_estimate(self, broker: Broker, topic: Topic, claimed: int) -> None:
        """Looks in the history for the marked object, which may be a batch of older readings."""
        trail, after = self._pins.trails[topic], 0
        while trail.mark and (page := await broker.history(after, topic)):
            for entry in page:
                signed = envelope.parse(entry.object)
                if signed.digest == trail.mark.digest:
                    newest = max(claimed, read_content(signed).newest)
                    self._pins.edit(topic).newest, trail.estimated = newest, False
                    return
            after = page[-1].sequence

    async def _deliver(self, reading: Reading) -> None:
        if cause := _age_fault(reading.sample, self._policy.max_age):
            self._sink.refusal(reading.topic, cause)
        else:
            await self._sink.reading(reading)


def _signed_in(lineage: Lineage, signed: envelope.Envelope) -> bool:
    try:
        lineage.verify(signed)
    except Refused:
        return False
    return True


def _is_older(mark: Mark, highest: Mark | None) -> bool:
    if highest and mark.counter == highest.counter and mark.digest != highest.digest:
        raise Refused(f"counter {mark.counter} was used for two different readings")
    return highest is not None and mark.counter < highest.counter


def _replayed(counter: int, highest: int) -> Refused:
    return Refused(f"replayed: counter {counter} after {highest}")


def _age_fault(sample: Sample, max_age: float | None) -> str | None:
    if max_age is None:
        return None
    if sample.time is None:
        return "age unknown, and a maximum age is set"
    age = time.time() - sample.time
    if age < -CLOCK_SKEW:
        return f"from the future, by {duration(-age)}"
    return f"too old: {duration(age)}" if age > max_age else None

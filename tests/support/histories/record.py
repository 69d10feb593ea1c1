"""The plain record of what the sensors sent, and the rules that each output must keep.

Every reading's value is its place in the record, so a greater value is a newer reading.
"""

import copy
from collections import defaultdict
from dataclasses import dataclass

from support.histories.programs import topic_of, value_of

INTERVAL = 60
HISTORY = 4
ROUNDING = 1.5  # times are whole seconds


class Mismatch(AssertionError):
    """Its first argument names the output and the broken rule."""


def expect(condition, rule, *details):
    if not condition:
        raise Mismatch(rule, *details)


@dataclass
class Sent:
    topic: tuple[str, str]
    earliest: float
    latest: float
    timed: bool
    room: str | None  # where its date puts it; None if it has no usable date
    dated: bool  # it has a time, or reached a broker with a right clock at once


class Record:
    def __init__(self):
        self.sent = []
        self.arrived = set()  # values that ever reached the broker
        self.objects = defaultdict(list)  # each topic's, as lists of values; a restore cuts it
        self.expired = set()  # topics of which the broker has ever dropped an object
        self.rooms = {}
        self.hidden = set()  # not in the broker's list
        self.untrusted = set()  # not in the subscribers' list
        self.revoked = set()
        self.restored = False

    def arrive(self, topic, values):
        self.arrived.update(values)
        self.objects[topic].append(values)
        if len(self.objects[topic]) > HISTORY:
            self.expired.add(topic)

    def snapshot(self):
        return copy.deepcopy(self.objects)

    def restore(self, snapshot):
        self.objects, self.restored = copy.deepcopy(snapshot), True

    def values(self, topic):
        return [value for values in self.objects[topic] for value in values]

    def present(self):
        """The value of each topic that subscribers can see and trust."""
        barred = self.hidden | self.untrusted | self.revoked
        return {
            topic: max(values)
            for topic in self.objects
            if topic[0] not in barred and (values := self.values(topic))
        }

    def held(self):
        """The values that a subscriber can read from the history now."""
        values = set()
        for topic, newest in self.present().items():
            objects = self.objects[topic]
            values.update(*objects[-HISTORY:], next(o for o in objects if newest in o))
        return values

    def rolled_back(self, topic):
        """Whether a restore has taken the topic's newest reading from the broker."""
        newest = max(value for value in self.arrived if self.sent[value].topic == topic)
        return newest > self.present().get(topic, newest)

    def check_values(self, name, values, before):
        """`before` holds what this output has shown earlier, and is brought up to date."""
        present = self.present()
        for topic, value in values.items():
            expect(topic in present or self._undone(topic), f"{name} shows a barred topic", topic)
            expect(self._genuine(topic, value), f"{name} shows what was not sent", topic, value)
            expect(value >= before.get(topic, 0), f"{name} goes back to an older value", value)
        for topic, value in present.items():
            if not self.rolled_back(topic):
                expect(values.get(topic) == value, f"{name} lacks the newest value", value, values)
        before.update(values)

    def check_states(self, name, shown, before, earliest, latest):
        """The output was made between the times `earliest` and `latest`."""
        self.check_values(name, {topic: item.value for topic, item in shown.items()}, before)
        for topic, item in shown.items():
            sent = self.sent[item.value]
            expect(item.room == self.rooms[topic[0]], f"{name} has the wrong room", item)
            if item.age is None:
                expect(not sent.dated, f"{name} lacks an age", item)
                continue
            least, most = earliest - sent.latest - ROUNDING, latest - sent.earliest + ROUNDING
            expect(least <= item.age <= most, f"{name} has the wrong age", item, least, most)
            right = least > 3 * INTERVAL, most > 3 * INTERVAL
            expect(item.silent in right, f"{name} is wrong about silence", item)

    def check_causes(self, name, sensors):
        for sensor in sensors:
            identity = sensor["identity"]
            expect(identity not in self.revoked, f"{name} shows a revoked sensor", sensor)
            topics = [topic for topic in self.present() if topic[0] == identity]
            if identity not in self.untrusted and not any(map(self.rolled_back, topics)):
                expect(sensor["cause"] is None, f"{name} refuses a genuine reading", sensor)

    def check_stream(self, name, readings, repeats=False):
        seen, newest = set(), {}
        for reading in readings:
            topic, value = topic_of(reading), value_of(reading)
            expect(self._genuine(topic, value), f"{name} delivers what was not sent", reading)
            expect(repeats or value not in seen, f"{name} repeats a reading", reading)
            if value not in seen:
                late = value < newest.get(topic, 0)
                expect(bool(reading.get("late")) == late, f"{name} is wrong about late", reading)
            seen.add(value)
            newest[topic] = max(value, newest.get(topic, 0))
        expect(self.held() <= seen, f"{name} skips readings", self.held() - seen)

    def check_losses(self, name, identity, seen, lost, unknown):
        """`seen` holds the values that this reader has been able to read."""
        ours = [value for value, sent in enumerate(self.sent) if sent.topic[0] == identity]
        read = [value for value in ours if value in seen]
        absent = [value for value in ours if value not in seen]
        within = sum(read[0] < value < read[-1] for value in absent) if read else 0
        expect(within <= lost + unknown, f"{name} hides a loss", identity, absent, lost, unknown)
        # A restore also undoes batches and registrations, which are then lost messages.
        expect(self.restored or lost <= len(absent), f"{name} invents a loss", identity, lost)

    def _genuine(self, topic, value):
        return value in self.arrived and self.sent[value].topic == topic

    def _undone(self, topic):
        """A restore has left the topic without a value, and a subscriber may still have one."""
        return self.restored and topic[0] not in self.hidden | self.untrusted | self.revoked

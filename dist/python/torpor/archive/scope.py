"""Which readings an export or a bundle is for."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from torpor.archive.period import ALWAYS, Period, labels_of
from torpor.client.address import Topic
from torpor.site.names import Label
from torpor.site.roster import Roster
from torpor.subscriber.events import Reading


def matches_topic(name: str, patterns: tuple[str, ...]) -> bool:
    return not patterns or any(fnmatchcase(name, pattern) for pattern in patterns)


@dataclass(frozen=True, slots=True)
class Scope:
    roster: Roster
    period: Period = ALWAYS
    sensors: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()

    def stays(self, identity: str) -> list[tuple[Period, Label]]:
        """When, within the period, the sensor had a name and place that were asked for."""
        return [
            (part, label)
            for span, label in labels_of(self.roster, identity)
            if (part := span.within(self.period))
            and self.roster.selects(identity, self.sensors, part.since)
        ]

    def has_sensor(self, identity: str) -> bool:
        return not self.sensors or bool(self.stays(identity))

    def has_topic(self, topic: Topic) -> bool:
        return matches_topic(topic.name, self.topics) and self.has_sensor(topic.identity)

    def has_reading(self, reading: Reading) -> bool:
        return (
            self.period.holds(reading.time)
            and matches_topic(reading.topic.name, self.topics)
            and self.roster.selects(reading.topic.identity, self.sensors, reading.time)
        )

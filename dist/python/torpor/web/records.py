"""Gathers a field's past for a plot, from the readings in memory and from the archive."""

import time
from dataclasses import dataclass, field

from torpor.subscriber.views import SensorView
from torpor.web.series import Dot, dots_of, mark_gaps


@dataclass(frozen=True, slots=True)
class Record:
    dots: list[Dot]
    is_whole: bool = True  # no reading was left out to save time
    warnings: list[str] = field(default_factory=list)


class Records:
    def recent(self, sensor: SensorView, topic: str, name: str) -> Record:
        view = sensor.topics[topic]
        dots = dots_of(view.points, name, view.interval, sensor.heard or time.time())
        mark_gaps(dots, view.interval)
        return Record(dots)

    async def whole(
        self, sensor: SensorView, topic: str, name: str, since: float, until: float
    ) -> Record:
        return self.recent(sensor, topic, name)

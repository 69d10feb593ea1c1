"""Gathers a field's past for a plot, from the readings in memory and from the archive."""

import asyncio
import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from torpor.archive.location import Location
from torpor.archive.series import Series, series
from torpor.client.address import Topic
from torpor.errors import Unreachable, Unusable
from torpor.subscriber.events import Reading
from torpor.subscriber.options import Source
from torpor.subscriber.views import Point, SensorView, TopicView
from torpor.text import counted
from torpor.web.series import Dot, dots_of, mark_gaps, mark_known_gaps

OBJECTS = 1200  # verified for one plot; a longer period is thinned
# The plots of a topic share what was read. The readings in memory make up for its age.
KEPT_SECONDS = 60
KEPT_MAX = 16
# A reading without a time is filed under its arrival, which may be this long after its estimate.
BACKLOG_SECONDS = 86400
BACKLOG_OBJECTS = 5000


@dataclass(slots=True)
class Record:
    dots: list[Dot] = field(default_factory=list)
    is_whole: bool = True  # no reading was left out to save time
    warnings: list[str] = field(default_factory=list)


def _points(readings: list[Reading]) -> Iterator[Point]:
    """Of the readings that arrived together, only the last can have been sent when it was taken."""
    rising = sorted(readings, key=lambda reading: reading.sample.counter)
    for reading, following in itertools.zip_longest(rising, rising[1:]):
        waited = reading.late or (following and following.received == reading.received)
        yield Point(reading.sample, reading.received, prompt=not waited)


def _rounded(seconds: float, minutes: int) -> float:
    return (seconds // 60 + minutes) * 60 if math.isfinite(seconds) else seconds


class Records:
    def __init__(self, source: Source, archive: Location | None) -> None:
        self._source = source
        self.archive = archive
        self._kept: dict[tuple[Topic, float, float], tuple[float, Series]] = {}
        self._reading = asyncio.Lock()

    def recent(self, sensor: SensorView, topic: str, name: str) -> Record:
        view = sensor.topics[topic]
        dots = dots_of(view.points, name, view.interval, sensor.heard or time.time())
        mark_gaps(dots, view.interval)
        return Record(dots)

    async def whole(
        self, sensor: SensorView, topic: str, name: str, since: float, until: float
    ) -> Record:
        """With the archive, this includes the sensors that this one has replaced."""
        record = self.recent(sensor, topic, name)
        if self.archive is None:
            return record
        period = _rounded(since, -1), _rounded(until, 2)
        try:
            return await self._joined(sensor, topic, name, *period)
        except (Unreachable, Unusable, OSError) as error:
            record.warnings.append(f"only recent readings, as the archive cannot be read: {error}")
            return record

    async def _joined(
        self, sensor: SensorView, topic: str, name: str, since: float, until: float
    ) -> Record:
        view, record = sensor.topics[topic], Record()
        thin: list[tuple[list[Dot], Series]] = []
        chain = [*self._source.roster.predecessors(sensor.identity), (sensor.identity, math.inf)]
        for (_, began), (identity, ended) in itertools.pairwise([("", -math.inf), *chain]):
            start, end = max(since, began), min(until, ended)
            if start >= end:
                continue
            found = await self._read(Topic(identity, topic), start, end, view)
            live = view.points if identity == sensor.identity else []
            points = {p.sample.counter: p for p in itertools.chain(_points(found.readings), live)}
            rising = (points[counter] for counter in sorted(points))
            dots = dots_of(rising, name, view.interval, sensor.heard or time.time())
            dots = [dot for dot in dots if start <= dot.time < end]
            for dot in dots if identity != sensor.identity else ():
                dot.predecessor = identity
            record.dots += dots
            if found.thinned:
                thin.append(([dot for dot in dots if dot.time <= (found.last or 0)], found))
            if found.refused:
                record.warnings.append(f"{counted(found.refused, 'object')} in the archive refused")
        mark_gaps(record.dots, view.interval)
        for dots, found in thin:
            mark_known_gaps(dots, view.interval, found.outages)
        record.is_whole = not thin
        return record

    async def _read(self, topic: Topic, since: float, until: float, view: TopicView) -> Series:
        untimed = any(point.sample.time is None for point in view.points)
        async with self._reading:
            now, key = time.monotonic(), (topic, since, until)
            fresh = [item for item in self._kept.items() if item[1][0] > now]
            self._kept = dict(fresh[-KEPT_MAX:])
            if key not in self._kept:
                found = await asyncio.to_thread(self._series, topic, since, until, OBJECTS)
                if untimed and until < (found.last or 0):
                    later = (topic, until, until + BACKLOG_SECONDS, BACKLOG_OBJECTS)
                    found.readings += (await asyncio.to_thread(self._series, *later)).readings
                self._kept[key] = now + KEPT_SECONDS, found
            return self._kept[key][1]

    def _series(self, topic: Topic, since: float, until: float, limit: int) -> Series:
        assert self.archive is not None
        start, end = (each if math.isfinite(each) else None for each in (since, until))
        source = self._source
        return series(self.archive, topic, source.roster, start, end, limit, source.keys)

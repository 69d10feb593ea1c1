"""Turns one field's readings into what a plot shows: dated dots, and where the line breaks."""

import bisect
import itertools
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from torpor.signed.readings import Type, Value
from torpor.subscriber.views import SILENT_INTERVALS, Point

NEIGHBOURS = 4  # on each side, whose spacing tells how often the sensor was sending
NEIGHBOURS_MIN = 3
# So many pauses of about one length show an interval. That of a replaced sensor is not on record.
STEADY_PAUSES, STEADY_PAUSES_IF_REPLACED = 3, 2
STEADY_RATIO = 1.25
UNKNOWN_INTERVAL = 60
DOTS_PER_SLICE = 4


@dataclass(slots=True)
class Dot:
    time: float
    value: Value
    counter: int
    dating: str  # "signed", "received" or "estimated"
    after_gap: bool = False
    predecessor: str | None = None  # the identity that signed it, if that has been replaced

    @property
    def number(self) -> float:
        return float(self.value.number or 0)

    def describe(self) -> dict[str, object]:
        return {
            "time": round(self.time, 3),
            "dating": self.dating,
            "counter": self.counter,
            "value": self.value.datum,
            "unit": self.value.unit,
            "after_gap": self.after_gap,
            "predecessor": self.predecessor,
        }


def dots_of(points: Iterable[Point], field: str, interval: int, now: float) -> list[Dot]:
    """The points are one sensor's, by rising counter. The dots are by time."""
    dots = [
        Dot(point.time or now, value, point.sample.counter, _dating(point))
        for point in points
        for value in point.sample.values
        if value.name == field and value.number is not None
    ]
    _estimate_times(dots, interval)
    dots.sort(key=lambda dot: dot.time)
    _spread_within_seconds(dots)
    return dots


def _dating(point: Point) -> str:
    if point.sample.time:
        return "signed"
    return "received" if point.received and point.prompt else "estimated"


def _estimate_times(dots: list[Dot], interval: int) -> None:
    """Counts back from their arrival for readings that waited in a backlog without a time."""
    end = 0
    for estimated, group in itertools.groupby(dots, lambda dot: dot.dating == "estimated"):
        run = list(group)
        start, end = end, end + len(run)
        if not estimated:
            continue
        latest = dots[end].time if end < len(dots) else run[-1].time
        room = (latest - dots[start - 1].time) / (len(run) + 1) if start else 0
        step = min(interval or room, room) if room > 0 else interval or UNKNOWN_INTERVAL
        for dot in reversed(run):
            latest = dot.time = min(dot.time, latest - step)


def _spread_within_seconds(dots: list[Dot]) -> None:
    """Times are whole seconds, and a sensor may be faster."""
    for _, group in itertools.groupby(dots, lambda dot: dot.time):
        same = list(group)
        for index, dot in enumerate(same):
            dot.time += index / len(same)


def mark_gaps(dots: Sequence[Dot], interval: int) -> None:
    """A pause is an outage if it is long both for the interval and for the readings around it.

    Either may mislead alone: the interval is only today's, and few readings prove no rhythm.
    """
    pauses = [after.time - before.time for before, after in itertools.pairwise(dots)]
    for index, pause in enumerate(pauses):
        before, after = dots[index], dots[index + 1]
        if before.value.field != after.value.field:
            after.after_gap = True
        elif _is_long(pause, interval, after) and not _fits_a_rhythm(pauses, index, after):
            around = pauses[max(0, index - NEIGHBOURS) : index]
            around += pauses[index + 1 : index + 1 + NEIGHBOURS]
            if len(around) >= NEIGHBOURS_MIN:
                after.after_gap |= pause > SILENT_INTERVALS * statistics.median_low(around)
            else:
                after.after_gap |= bool(interval)


def _fits_a_rhythm(pauses: list[float], index: int, dot: Dot) -> bool:
    """Whether the pause is in or beside a steady run that explains it, as after a new interval."""
    count = STEADY_PAUSES_IF_REPLACED if dot.predecessor else STEADY_PAUSES
    starts = range(max(0, index - count), min(index + 1, len(pauses) - count) + 1)
    return any(
        max(run) <= STEADY_RATIO * min(run) and pauses[index] <= SILENT_INTERVALS * min(run)
        for run in (pauses[start : start + count] for start in starts)
    )


def mark_known_gaps(dots: Sequence[Dot], interval: int, outages: list[tuple[int, int]]) -> None:
    """For dots that are thinned already, so that their spacing tells nothing."""
    ends = [end for start, end in outages if dots and _is_long(end - start, interval, dots[0])]
    for before, after in itertools.pairwise(dots):
        passed = bisect.bisect(ends, before.time) < bisect.bisect(ends, after.time)
        after.after_gap = passed or before.value.field != after.value.field


def _is_long(pause: float, interval: int, dot: Dot) -> bool:
    """No pause is long for a door that reports only when it moves."""
    is_event = not interval and dot.value.type is Type.BOOLEAN
    return not is_event and pause > SILENT_INTERVALS * max(interval, 1)


def between(dots: list[Dot], since: float, until: float) -> tuple[list[Dot], int]:
    """With one more on each side, for the line to run to the edge; and how many are inside."""
    start = bisect.bisect_left(dots, since, key=lambda dot: dot.time)
    end = bisect.bisect_right(dots, until, key=lambda dot: dot.time)
    return dots[max(0, start - 1) : end + 1], max(0, end - start)


def thinned(dots: list[Dot], limit: int) -> list[Dot]:
    """Keeps the ends and the extremes of each slice, so that no peak and no outage vanishes."""
    if len(dots) <= limit:
        return dots
    size = -(-len(dots) // max(1, limit // DOTS_PER_SLICE))
    chosen: set[int] = set()
    for start in range(0, len(dots), size):
        part = range(start, min(start + size, len(dots)))
        by_value = sorted(part, key=lambda i: dots[i].number)
        chosen |= {part[0], part[-1], by_value[0], by_value[-1]}
        if gaps := [i for i in part if dots[i].after_gap]:
            longest = max(gaps, key=lambda i: dots[i].time - dots[i - 1].time)
            chosen |= {max(0, longest - 1), longest}
    return [dots[index] for index in sorted(chosen)]

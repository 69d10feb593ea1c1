"""Which of a sensor's counter values are accounted for, and what the others may have been."""

import bisect
from dataclasses import dataclass, field

from torpor.signed.lineage import Lineage
from torpor.signed.readings import Content

RUNS_MAX = 1024
# A sensor that restarts skips to just past a multiple of this (doc/spec/freshness.md).
RESTART_STEP = 8


def _join(edges: list[int], run: range) -> None:
    low = bisect.bisect_left(edges, run.start)
    high = bisect.bisect_right(edges, run.stop)
    edges[low:high] = [run.start] * (low % 2 == 0) + [run.stop] * (high % 2 == 0)


def size(run: range) -> int:
    """`len` stops at 63 bits."""
    return max(0, run.stop - run.start)


@dataclass(slots=True)
class Numbers:
    """A set of numbers, kept as runs."""

    edges: list[int] = field(default_factory=list)  # each run's first number, and its last plus one
    floor: int = 0  # what is absent below this went by before we listened
    written_off: int = 0  # absent numbers between runs that had to be joined
    written_off_lost: int = 0  # those of them that were surely lost
    doubts: list[int] = field(default_factory=list)  # runs in which absence proves no loss
    runs_max: int | None = RUNS_MAX

    def __contains__(self, number: int) -> bool:
        return bisect.bisect_right(self.edges, number) % 2 == 1

    def covers(self, run: range) -> bool:
        at = bisect.bisect_right(self.edges, run.start)
        return not run or (at % 2 == 1 and self.edges[at] >= run.stop)

    @property
    def highest(self) -> int:
        return self.edges[-1] - 1 if self.edges else 0

    def add(self, number: int) -> None:
        self.add_run(range(number, number + 1))

    def add_run(self, run: range) -> None:
        if not run:
            return
        _join(self.edges, run)
        if self.runs_max and len(self.edges) > 2 * self.runs_max:
            hole = range(max(self.edges[1], self.floor), self.edges[2])
            self.written_off += size(hole)
            self.written_off_lost += size(self.split(hole)[1])
            del self.edges[1:3]

    def add_other_messages(self, content: Content, lineage: Lineage | None) -> None:
        """Adds the numbers that a verified object shows to have carried no reading."""
        for link in lineage.successions if lineage and self.edges else ():
            if self.edges[0] < link.counter < content.counter:
                self.add(link.counter)
        for run in content.skipped:
            self.add_run(run)
        if all(sample.counter != content.counter for sample in content.samples):
            self.add(content.counter)

    def doubt(self, run: range) -> None:
        """Takes the broker's word that these numbers may not be lost. It accounts for none."""
        if not self.covers(run):
            _join(self.doubts, run)
            if self.runs_max and len(self.doubts) > 2 * self.runs_max:
                del self.doubts[1:3]

    def holes(self, above: int = 0) -> list[range]:
        lowest = max(self.floor, above)
        first = bisect.bisect_right(self.edges, lowest) // 2 * 2
        edges = self.edges[max(1, first - 1) : -1]
        pairs = zip(edges[::2], edges[1::2], strict=True)
        return [range(max(start, lowest), stop) for start, stop in pairs if stop > lowest]

    def split(self, hole: range) -> tuple[range, range]:
        """A hole's start, which a restart or another message may explain, and its lost rest."""
        cut = hole.start
        reserved_to = (hole.stop - 1) // RESTART_STEP * RESTART_STEP
        if reserved_to >= hole.start:
            cut = reserved_to + 2  # a sensor may register as soon as it has started
        if at := bisect.bisect_left(self.doubts, hole.stop):
            cut = max(cut, hole.stop if at % 2 else self.doubts[at - 1])
        cut = min(cut, hole.stop)
        return range(hole.start, cut), range(cut, hole.stop)

    @property
    def missing(self) -> int:
        return self.written_off + sum(map(size, self.holes()))

    @property
    def lost(self) -> int:
        return self.written_off_lost + sum(size(self.split(hole)[1]) for hole in self.holes())

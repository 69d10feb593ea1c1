"""Stretches of time, and the names and places that a sensor had in them."""

import itertools
import math
from dataclasses import dataclass

from torpor.signed.readings import TIME_MAX
from torpor.site.names import Label
from torpor.site.roster import Roster


@dataclass(frozen=True, slots=True)
class Period:
    since: float = -math.inf
    until: float = math.inf

    @classmethod
    def between(cls, since: float | None, until: float | None) -> "Period":
        return cls(-math.inf if since is None else since, math.inf if until is None else until)

    @property
    def bounded(self) -> bool:
        return self != ALWAYS

    @property
    def seconds(self) -> tuple[int, int]:
        """The same dates by whole numbers, which a database compares through its index."""
        since, until = (min(max(end, 0), TIME_MAX + 1) for end in (self.since, self.until))
        return math.ceil(since), math.ceil(until)

    def holds(self, moment: float | None) -> bool:
        return self.since <= moment < self.until if moment else not self.bounded

    def meets(self, earliest: float | None, latest: float | None) -> bool:
        """An unknown end is an open one."""
        return (earliest or 0) < self.until and (latest or TIME_MAX) >= self.since

    def within(self, other: "Period") -> "Period | None":
        both = Period(max(self.since, other.since), min(self.until, other.until))
        return both if both.since < both.until else None


ALWAYS = Period()


def labels_of(roster: Roster, identity: str) -> list[tuple[Period, Label]]:
    """Oldest first, and together for all time."""
    edges = sorted({-math.inf, *roster.label_changes(identity), math.inf})
    return [(Period(a, b), roster.label(identity, a)) for a, b in itertools.pairwise(edges)]

"""Holds values against their limits, as doc/spec/outputs.md specifies."""

import bisect
import re
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum

from torpor.signed.readings import Sample, Type, Value
from torpor.site.limits import Limit
from torpor.text import diagnostic, digits

# The states that someone should be told of.
ALARMS = (
    "out of range",
    "low battery",
    "limit unknown",
    "silent",
    "never heard",
    "refused",
    "forked",
)
BATTERY = "battery"
BATTERY_NAME = re.compile(r"(^|[:._-])v?bat(t|tery)?($|[:._-])", re.IGNORECASE)
BATTERY_UNITS = ("%EL", "EL")
# By unit. SenML's EL counts the seconds that remain.
BATTERY_LIMITS = {
    unit: Limit(BATTERY, Decimal(str(low)))
    for unit, low in {"V": "2.3", "mV": 2300, "%EL": 15, "%": 15, "EL": 14 * 86400}.items()
}
OUTSIDE_MAX = 1000


def _is_called_battery(value: Value) -> bool:
    return value.unit in BATTERY_UNITS or BATTERY_NAME.search(value.name) is not None


def is_battery(value: Value) -> bool:
    return _is_called_battery(value) and value.type is Type.NUMBER


def _is_charge(value: Value) -> bool:
    """Unlike a battery's temperature or current."""
    return (not value.unit or value.unit in BATTERY_LIMITS) and _is_called_battery(value)


def fields_of(topic: str, value: Value) -> list[str]:
    """What a limit may call the value, the most exact first."""
    name = value.name.lower()
    return [f"{topic.lower()}/{name}", name] + [BATTERY] * _is_charge(value)


def limit_of(limits: tuple[Limit, ...], topic: str, value: Value) -> Limit | None:
    names = fields_of(topic, value) if limits else []
    limit = next((limit for name in names for limit in limits if limit.field == name), None)
    if value.unit in BATTERY_LIMITS and is_battery(value):
        # One site may have batteries in volts and in per cent.
        default = BATTERY_LIMITS[value.unit]
        return limit.over(default) if limit and limit.fits(value.unit) else default
    return limit


class Verdict(Enum):
    OK = "ok"
    PENDING = "pending"  # outside, but not yet for the limit's duration
    OUT_OF_RANGE = "out of range"
    LOW_BATTERY = "low battery"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Check:
    limit: Limit
    verdict: Verdict
    topic: str = ""  # empty if no topic has the field
    value: Value | None = None
    since: float | None = None  # the earliest reading that is known to belong to the excursion
    cause: str = ""  # for people, unless the verdict is OK

    @property
    def field(self) -> str:
        return self.value.name if self.value else self.limit.field

    @property
    def state(self) -> str | None:
        """The alarm that it raises."""
        if self.verdict in (Verdict.OK, Verdict.PENDING):
            return None
        return "limit unknown" if self.verdict is Verdict.UNKNOWN else self.verdict.value


@dataclass(slots=True)
class Excursion:
    """The readings of a value since it was last within its limit. They may come in any order."""

    inside: int = 0  # the counter of the newest reading that was within it
    outside: list[tuple[int, float]] = field(default_factory=list)  # later counters, with times
    traced: int = 0  # the history was read back from this counter
    open_ended: bool = False  # and it ended before the excursion's start

    def note(self, counter: int, time: float, *, outside: bool) -> None:
        if counter <= self.inside:
            return
        at = bisect.bisect_left(self.outside, (counter,))
        if not outside:
            self.inside, self.open_ended = counter, False
            del self.outside[:at]
        elif at == len(self.outside) or self.outside[at][0] != counter:
            self.outside.insert(at, (counter, time))
            if len(self.outside) > OUTSIDE_MAX:
                del self.outside[OUTSIDE_MAX // 2]

    @property
    def since(self) -> float | None:
        return min((time for _, time in self.outside), default=None)


@dataclass(slots=True)
class Watch:
    """The values of one topic under one set of limits."""

    topic: str
    limits: tuple[Limit, ...]
    excursions: dict[str, Excursion] = field(default_factory=dict)  # by the value's name

    def note(self, sample: Sample, time: float) -> None:
        for value in sample.values if self.limits else ():
            limit, number = limit_of(self.limits, self.topic, value), value.number
            if limit and number is not None and limit.fits(value.unit):
                excursion = self.excursions.setdefault(value.name, Excursion())
                excursion.note(sample.counter, time, outside=limit.excludes(number))

    def check(self, value: Value, now: float, *, locked: bool = False) -> Check | None:
        """For a value of the topic's current reading, or a stand-in for one that is `locked`."""
        limit, number = limit_of(self.limits, self.topic, value), value.number
        if limit is None or not limit.bounds:
            return None

        def result(verdict: Verdict, cause: str = "", since: float | None = None) -> Check:
            return Check(limit, verdict, self.topic, value, since, cause)

        if locked:
            return result(Verdict.UNKNOWN, f"{value.name} is private, and no key decrypts it")
        if number is None:
            return result(Verdict.UNKNOWN, f"{value.name} is not a number")
        if not limit.fits(value.unit):
            return result(Verdict.UNKNOWN, f"{value.name} is in {value.unit}, not {limit.unit}")
        if not limit.excludes(number):
            return result(Verdict.OK)
        below = limit.is_below(number)
        bound = digits(limit.bounds["min" if below else "max"])
        cause = f"{value} is {'below' if below else 'above'} {bound}"
        if value.type is Type.BOOLEAN:
            cause = f"{value.name} is {diagnostic(value.datum)}"
        excursion = self.excursions.get(value.name) or Excursion()
        since = excursion.since
        if not limit.seconds or (since is not None and now - since >= limit.seconds):
            flat = below and _is_charge(value)
            return result(Verdict.LOW_BATTERY if flat else Verdict.OUT_OF_RANGE, cause, since)
        if excursion.open_ended:
            return result(Verdict.UNKNOWN, f"{cause}, and no history tells for how long", since)
        return result(Verdict.PENDING, cause, since)

"""The range that a value should stay in, and for how long it may leave it."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal

from torpor.text import digits, duration

EVERYWHERE = "*"  # the place whose limits hold for every sensor
LIFTED = Decimal("Infinity")  # a bound of `none`, which overrides that of the place
CELSIUS = ("cel", "°c", "oc", "c", "degc", "celsius")


def plain_unit(unit: str) -> str:
    """One spelling for what people and SenML write differently."""
    unit = "".join(unicodedata.normalize("NFKC", unit).casefold().split())
    return "Cel" if unit in CELSIUS else "%" if unit in ("%rh", "%el") else unit


@dataclass(frozen=True, slots=True)
class Limit:
    """A part that is None was left blank, and is taken from the place."""

    field: str  # in lower case; a value's name, or topic/name
    low: Decimal | None = None
    high: Decimal | None = None
    seconds: int | None = None
    unit: str = ""  # as `plain_unit` spells it; empty for whatever the sensor uses
    place: str = ""  # whose limit it is, if not the sensor's own

    def over(self, general: "Limit | None") -> "Limit":
        if general is None or (self.unit and general.unit and self.unit != general.unit):
            return self
        return replace(
            self,
            low=general.low if self.low is None else self.low,
            high=general.high if self.high is None else self.high,
            seconds=general.seconds if self.seconds is None else self.seconds,
            unit=self.unit or general.unit,
        )

    @property
    def bounds(self) -> dict[str, Decimal]:
        """Those of `min` and `max` that are in force."""
        pairs = (("min", self.low), ("max", self.high))
        return {word: bound for word, bound in pairs if bound is not None and bound.is_finite()}

    def fits(self, unit: str) -> bool:
        return not self.unit or not unit or self.unit == plain_unit(unit)

    def is_below(self, number: Decimal) -> bool:
        return self.low is not None and number < self.low

    def excludes(self, number: Decimal) -> bool:
        return self.is_below(number) or (self.high is not None and number > self.high)

    def __str__(self) -> str:
        words = [self.field, *(f"{word} {digits(bound)}" for word, bound in self.bounds.items())]
        words += [self.unit] * bool(self.unit)
        return " ".join(words + [f"for {duration(self.seconds or 0)}"] * bool(self.seconds))


def combined(layers: Iterable[Iterable[Limit]]) -> tuple[Limit, ...]:
    """One limit for each field. Later layers are the more particular."""
    limits: dict[str, Limit] = {}
    for layer in layers:
        for limit in layer:
            limits[limit.field] = limit.over(limits.get(limit.field))
    return tuple(limits.values())

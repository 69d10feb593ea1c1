"""Numbers with units, as people type and read them."""

import math
import re
from dataclasses import dataclass
from typing import Any

import click

from torpor.cost.spelling import suggest

HOUR = 3600
DAY = 24 * HOUR
YEAR = 365.25 * DAY
PLURALS = ("days", "years")

NUMBER_AND_UNIT = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([^\d\s.,]*)\s*")


@dataclass(frozen=True)
class Kind:
    """`units` are shown, smallest first; `aliases` are only read. A bare number has the unit ''."""

    name: str
    units: dict[str, float]
    aliases: dict[str, float]

    def parse(self, text: str) -> float:
        match = NUMBER_AND_UNIT.fullmatch(text.casefold().replace("\N{GREEK SMALL LETTER MU}", "u"))
        known = {unit.casefold(): scale for unit, scale in (self.units | self.aliases).items()}
        if not match:
            example = f"2.5 {next(iter(self.units))}".strip()
            raise ValueError(f"{text!r} is not a {self.name} such as {example!r}")
        if not match[2] and "" not in known:
            raise ValueError(f"{text!r} needs a unit: {', '.join(self.units)}")
        if match[2] not in known:
            hint = suggest(match[2], filter(None, self.units | self.aliases))
            raise ValueError(f"{text!r} has no unit of {self.name}; {hint}")
        return float(match[1]) * known[match[2]]

    def within(self, text: str, least: float, most: float) -> float:
        value = self.parse(text)
        if not least <= value <= most:
            raise ValueError(f"{text!r} is not between {self.show(least)} and {self.show(most)}")
        return value

    def _unit_for(self, value: float) -> str:
        fitting = [unit for unit, scale in self.units.items() if abs(value) >= scale]
        return fitting[-1] if fitting else next(iter(self.units))

    def show(self, value: float) -> str:
        """Three significant digits, or all whole ones."""
        unit = self._unit_for(value)
        number = value / self.units[unit]
        digits = f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
        singular = digits == "1" and unit in PLURALS
        return f"{digits} {unit[:-1] if singular else unit}".strip()

    def exact(self, value: float, up: bool) -> str:
        """As an option's value, rounded so that `value` still meets it."""
        unit = self._unit_for(value)
        steps = 1 if unit == "B" else 100
        number = (math.ceil if up else math.floor)(value / self.units[unit] * steps) / steps
        return f"{number:.10g}{unit}"


_LONG_TIMES = {"second": 1, "minute": 60, "hour": HOUR, "day": DAY, "week": 7 * DAY}
_LONG_TIMES_AND_PLURALS = {
    name + ending: scale
    for name, scale in {**_LONG_TIMES, "month": YEAR / 12, "year": YEAR}.items()
    for ending in ("", "s")
}
_TIMES = {"us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": HOUR, "days": DAY, "years": YEAR}
LIFETIME = Kind("time", _TIMES, {**_LONG_TIMES_AND_PLURALS, "sec": 1, "d": DAY, "y": YEAR})
TIME = Kind("time", _TIMES, {**LIFETIME.aliases, "": 1, "m": 60})
SIZE = Kind("size", {"B": 1}, {"": 1, "bytes": 1, "kB": 1e3, "KiB": 2**10, "MB": 1e6, "MiB": 2**20})
CURRENT = Kind("current", {"nA": 1e-9, "uA": 1e-6, "mA": 1e-3, "A": 1}, {})
CHARGE = Kind("capacity", {"mAh": 3.6}, {"Ah": 3600})
VOLTAGE = Kind("voltage", {"V": 1}, {"mV": 1e-3})
FREQUENCY = Kind("frequency", {"Hz": 1, "kHz": 1e3, "MHz": 1e6}, {})
BIT_RATE = Kind("bit rate", {"bit/s": 1, "kbit/s": 1e3, "Mbit/s": 1e6}, {"kbps": 1e3})
ENERGY = Kind("energy", {"nJ": 1e-9, "uJ": 1e-6, "mJ": 1e-3, "J": 1}, {})
SHARE = Kind("share", {"%": 0.01}, {})
COUNT = Kind("number", {"": 1}, {})


class Quantity(click.ParamType[float]):
    """An option's value."""

    def __init__(self, kind: Kind, least: float, most: float) -> None:
        self.name = kind.name
        self._kind = kind
        self._range = (least, most)

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            return value if isinstance(value, float) else self._kind.within(value, *self._range)
        except ValueError as error:
            self.fail(str(error), param, ctx)

"""Searches and sorts the list of sensors as a person expects."""

import functools
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torpor.site.identity import bare
from torpor.site.names import Label
from torpor.subscriber.alarms import is_battery
from torpor.subscriber.views import Status

# The gravest first. Words that are not here need nobody's attention.
URGENCY = [
    "forked",
    "refused",
    "out of range",
    "silent",
    "low battery",
    "limit unknown",
    "never heard",
    "old broker key",
    "no reading",
    "unknown",
    "first use",
    "pinned",
]
IDENTITY_DIGITS_MIN = 4  # fewer would make "room 2" or "bed a" match by chance
# Unicode does not decompose these into a letter and a mark.
PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "\u2019": "'"}
)


@functools.lru_cache(maxsize=2**15)
def folded(text: str) -> str:
    """Without case, accents and invisible characters."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    kept = (c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))
    return "".join(kept).translate(PLAIN)


@functools.lru_cache(maxsize=2**15)
def natural(text: str) -> tuple[str | int, ...]:
    """Puts "Room 2" before "Room 10". Text and numbers alternate, so that any two compare."""
    parts = re.split(r"(\d{1,100})", folded(text))
    return tuple(int(part) if index % 2 else part.strip() for index, part in enumerate(parts))


@dataclass(frozen=True, slots=True)
class Row:
    status: Status
    label: Label
    lost: int | None

    def matches(self, query: "Query") -> bool:
        identity = self.status.sensor.identity
        if query.digits and query.digits in identity:
            return True
        text = folded(f"{self.label.name} {self.label.location}")
        return all(word in text or (digits and digits in identity) for word, digits in query.words)


class Query:
    """Words in any order, each from a name, a place or an identity."""

    def __init__(self, text: str) -> None:
        self.digits = self._digits(text)
        self.words = [(word, self._digits(word)) for word in folded(text).replace(",", " ").split()]

    @staticmethod
    def _digits(text: str) -> str:
        digits = bare(text)
        return digits if len(digits) >= IDENTITY_DIGITS_MIN else ""


def _urgency(row: Row) -> int:
    return min(URGENCY.index(w) if w in URGENCY else len(URGENCY) for w in row.status.states)


def _battery(row: Row) -> object:
    found = row.status.battery
    return found and (found[1].unit, found[1].number)


def _first_value(row: Row) -> object:
    """Like is compared with like: by field and unit first."""
    values = (value for _, value in row.status.values() if not is_battery(value))
    return next(((v.name, v.unit, v.number) for v in values if v.number is not None), None)


COLUMNS: dict[str, Callable[[Row], Any]] = {
    "name": lambda row: natural(row.label.name) if row.label.name else None,
    "place": lambda row: natural(row.label.location) if row.label.location else None,
    "state": _urgency,
    "value": _first_value,
    "age": lambda row: row.status.age,
    "battery": _battery,
    "lost": lambda row: row.lost,
}


def ordered(rows: list[Row], column: str, *, falling: bool = False) -> list[Row]:
    """Rows with nothing in that column come last either way, and equal ones go by name."""
    if column != "name":
        rows = ordered(rows, "name")
    keyed = [(COLUMNS[column](row), row) for row in rows]
    filled = sorted((p for p in keyed if p[0] is not None), key=lambda p: p[0], reverse=falling)
    return [row for _, row in filled] + [row for key, row in keyed if key is None]

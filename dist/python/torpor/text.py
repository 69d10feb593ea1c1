"""Writes values, times and other people's text for terminals, JSON and spreadsheets."""

import json
import re
import time
from collections.abc import Mapping
from datetime import datetime, timezone
from decimal import Decimal

import cbor2
import click

FORMULA_STARTS = ("=", "+", "-", "@")
PROGRESS_SECONDS = 3
DIGITS_MAX = 100
# Python calls these unprintable, but words and names are spelled with them: joiners, the soft
# hyphen, Mongolian's vowel separator, other blanks, the tags of flags, and the newest emoji.
SPELLING = re.compile(
    r"[\u200c\u200d\u2060\xad\u180e\xa0\u2000-\u200a\u202f\u3000"
    r"\U000e0020-\U000e007f\U0001f300-\U0001faff]"
)
MOMENT = re.compile(
    r"(\d{4}-\d\d?-\d\d?)(?:[T ](\d\d?:\d\d)(:\d\d)?(\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)?)?", re.ASCII
)


def printable(text: str, keep: str = "") -> str:
    """Spells out control characters, so that text cannot steer a terminal or start a line."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in keep or SPELLING.match(c) else ascii(c)[1:-1] for c in text
    )


def cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    text = printable(text)
    return "'" + text if text.lstrip().startswith(FORMULA_STARTS) else text


def uncell(text: str) -> str:
    return text[1:] if text.startswith("'") and cell(text[1:]) == text else text


def digits(number: Decimal) -> str:
    return format(number, "f")


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_moment(text: str) -> float:
    """An ISO 8601 date with an optional time, which is UTC unless it gives an offset."""
    if not (match := MOMENT.fullmatch(text.strip().upper())):
        raise ValueError(f"{text!a} is not a time such as 2026-03-31 or 2026-03-31T14:00+02:00")
    day, minute, second, fraction, zone = match.groups()
    whole = f"{day} {minute or '00:00'}{second or ':00'}{'Z' if zone in (None, 'UTC') else zone}"
    try:
        return datetime.strptime(whole, "%Y-%m-%d %H:%M:%S%z").timestamp() + float(fraction or 0)
    except ValueError:
        raise ValueError(f"{text!a} is no day or time of the calendar") from None


def duration(seconds: float) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if abs(seconds) >= 2 * size:
            return f"{int(seconds / size)} {unit}"
    return f"{int(seconds)} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def to_json(item: object) -> str:
    """Like `json.dumps`, which cannot write a Decimal as a number with its own digits."""
    if isinstance(item, Decimal):
        return digits(item)
    if isinstance(item, dict):
        return "{" + ", ".join(f"{json.dumps(k)}: {to_json(v)}" for k, v in item.items()) + "}"
    if isinstance(item, list | tuple):
        return "[" + ", ".join(map(to_json, item)) + "]"
    return json.dumps(item)


def diagnostic(item: object) -> str:
    """CBOR's diagnostic notation (RFC 8949, 8), which is JSON wherever JSON has the type."""
    match item:
        case Decimal():
            return digits(item) if abs(item.adjusted()) < DIGITS_MAX else str(item)
        case bytes():
            return f"h'{item.hex()}'"
        case list() | tuple():
            return "[" + ", ".join(map(diagnostic, item)) + "]"
        case Mapping():
            pairs = (f"{diagnostic(key)}: {diagnostic(value)}" for key, value in item.items())
            return "{" + ", ".join(pairs) + "}"
        case cbor2.CBORTag():
            return f"{item.tag}({diagnostic(item.value)})"
    return json.dumps(item, ensure_ascii=False, default=str)


def say(message: str) -> None:
    """A message for the operator, apart from the data on stdout."""
    click.echo(printable(message), err=True)


class Progress:
    """Tells how far long work has come, and stays quiet about short work."""

    def __init__(self, noun: str, total: int | None = None) -> None:
        self._noun = noun
        self._total = total
        self._done = 0
        self._due = time.monotonic() + PROGRESS_SECONDS

    def step(self) -> bool:
        """True each time that it has told."""
        self._done += 1
        if time.monotonic() < self._due:
            return False
        self._due = time.monotonic() + PROGRESS_SECONDS
        rest = f"of {self._total:,}" if self._total else "so far"
        say(f"checked {counted(self._done, self._noun)} {rest}")
        return True

"""Times as the site's clocks show them."""

import re
from dataclasses import dataclass
from datetime import datetime, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from torpor.text import MOMENT, parse_moment, timestamp

LOCAL = "local"
WITH_OFFSET = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d(:\d\d)?", re.ASCII)
IN_UTC = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", re.ASCII)


@dataclass(frozen=True, slots=True)
class Zone:
    name: str = "UTC"
    info: tzinfo | None = timezone.utc  # None is this machine's

    def stamp(self, seconds: float) -> str:
        """Always with its offset, so that the hour that autumn repeats is told apart."""
        if self.info is timezone.utc:
            return timestamp(seconds)
        try:
            moment = datetime.fromtimestamp(int(seconds), timezone.utc)
            return moment.astimezone(self.info).isoformat()
        except (OverflowError, ValueError):  # past the year 9999
            return timestamp(seconds)

    def restamp(self, text: str) -> str:
        """The same text with its UTC times in this zone."""

        def convert(match: re.Match[str]) -> str:
            try:
                return self.stamp(parse_moment(match[0]))
            except (OverflowError, ValueError):
                return match[0]

        return IN_UTC.sub(convert, text)

    def moment(self, text: str) -> float:
        """A time without an offset is in this zone."""
        in_utc, match = parse_moment(text), MOMENT.fullmatch(text.strip().upper())
        if (match and match[5]) or self.info is timezone.utc:
            return in_utc
        wall = datetime.fromtimestamp(in_utc, timezone.utc).replace(tzinfo=self.info)
        first, second = (wall.replace(fold=fold).timestamp() for fold in (0, 1))
        # A day starts when it starts, even where the clocks change at midnight.
        if first != second and match and match[2]:
            raise ValueError(
                f"the clocks of {self.name} skip or repeat {text!a}; add its offset, such as +01:00"
            )
        return first


UTC = Zone()


def zone(text: str | Zone) -> Zone:
    if isinstance(text, Zone):
        return text
    word = text.strip().casefold().replace(" ", "_")
    if word in ("utc", LOCAL):
        return UTC if word == "utc" else Zone("this machine", None)
    for name in available_timezones():
        if name.casefold() == word:
            return Zone(name, ZoneInfo(name))
    raise ValueError(f"{text!a} is not a time zone such as Europe/Berlin, UTC or {LOCAL}")


def in_utc(text: str) -> str:
    """The same text with its times in UTC, which does not depend on anyone's table of zones."""

    def convert(match: re.Match[str]) -> str:
        try:
            return timestamp(datetime.fromisoformat(match[0]).timestamp())
        except (OverflowError, ValueError):
            return match[0]

    return WITH_OFFSET.sub(convert, text)

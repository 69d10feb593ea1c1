"""Where an archive is: an SQLite file, or a PostgreSQL database."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

SCHEMES = ("postgresql://", "postgres://")
LIKE_A_CONNECTION = re.compile(r"://|^postgres(ql)?:|\b(host|dbname|password) *=", re.IGNORECASE)
HOW = "write it like postgresql://user@host/database"


@dataclass(frozen=True, slots=True)
class Url:
    """Prints without its password."""

    secret: str = field(repr=False)

    def __str__(self) -> str:
        return re.sub(r"(//[^:@/]*):[^@/]*@", r"\1@", self.secret).partition("?")[0]


Location = Path | Url


def parse_location(text: str) -> Location:
    """No error repeats the text, since any part of a mistyped URL may be a password."""
    if not text.startswith(SCHEMES):
        if LIKE_A_CONNECTION.search(text):
            raise ValueError(f"this is neither a file nor a PostgreSQL URL; {HOW}")
        return Path(text)
    # libpq would take the rest of such a password for the host, and name it in its errors.
    if "@" in text and not re.fullmatch(r"\w+://[^@/?]*@[^@]*", text):
        raise ValueError("in the URL's password and parameters, write @ as %40, / as %2F, ? as %3F")
    return Url(text)


class LocationType(click.Path):
    name = "file or URL"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            location = value if isinstance(value, Path | Url) else parse_location(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)
        return location if isinstance(location, Url) else super().convert(location, param, ctx)


ARCHIVE = LocationType(dir_okay=False, readable=False, path_type=Path)
EXISTING_ARCHIVE = LocationType(exists=True, dir_okay=False, path_type=Path)
EXISTING_ARCHIVE_OR_FOLDER = LocationType(exists=True, path_type=Path)
ARCHIVE_OR_FOLDER = LocationType(path_type=Path)

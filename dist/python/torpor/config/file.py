"""Finds and reads the configuration file. doc/deployment.md says what goes into it."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from torpor.errors import Unusable
from torpor.site.files import read_text
from torpor.text import say

SITE = "site"
NAME = "torpor/torpor.conf"
MACHINES = Path("/etc") / NAME
HEADING = re.compile(r"\[([\w\s.-]+)\]\s*([#;].*)?")
SETTING = re.compile(r"(?:--)?(\w[\w\s-]{0,40}?)\s*[=:]\s*(.*)")
# Word processors and chat programs curl the quotes.
QUOTED = re.compile(r"""(?:"([^"]*)"|'([^']*)'|“([^”]*)”)\s*([#;].*)?""")
COMMENT = re.compile(r"(^|\s)[#;](\s|$).*")
CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
LINE_MAX = 4096


@dataclass(frozen=True, slots=True)
class Setting:
    name: str
    text: str
    file: Path
    line: int

    def fault(self, cause: str) -> Unusable:
        return Unusable(f"{self.file}, line {self.line}: {cause}")

    def as_path(self) -> str:
        """Relative to the file, so that it means the same wherever a command is run."""
        return str(self.file.parent / os.path.expanduser(self.text))  # noqa: PTH111


Section = dict[str, list[Setting]]


def default_file() -> Path | None:
    """The user's, or else the machine's."""
    own = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))  # noqa: PTH111
    found = next(filter(os.path.exists, (own / NAME, MACHINES)), None)
    if found == MACHINES and is_forbidden(MACHINES):
        say(f"warning: you may not read {MACHINES}, so it is not used")
        return None
    return found


def is_forbidden(path: Path) -> bool:
    """Whether this user is barred from the file, or from its folder."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, PermissionError)
    return not os.access(path, os.R_OK)


def read_sections(path: Path) -> dict[str, Section]:
    """By their names in lower case. A setting that is repeated has several values."""
    sections: dict[str, Section] = defaultdict(dict)
    section = SITE
    for number, raw in enumerate(read_text(path).splitlines(), 1):
        line, place = raw.strip(), Setting("", "", path, number)
        if not line.strip(",;") or line.startswith(("#", ";")):
            continue
        if len(line) > LINE_MAX or CONTROL.search(line):
            raise place.fault(f"not text, or longer than {LINE_MAX:,} characters")
        if heading := HEADING.fullmatch(line):
            section = " ".join(heading[1].lower().replace(".", " ").split())
        elif (match := SETTING.fullmatch(line)) and not match[2].startswith("//"):
            name = re.sub(r"[\s_]+", "-", match[1].lower())
            setting = Setting(name, _value(match[2], place), path, number)
            sections[section].setdefault(name, []).append(setting)
        else:
            # The line is not shown, since it may hold a password.
            raise place.fault("expected `name = value`, `[section]`, or a comment after #")
    return dict(sections)


def _value(text: str, place: Setting) -> str:
    if quoted := QUOTED.fullmatch(text):
        return quoted[1] or quoted[2] or quoted[3] or ""
    if text.startswith(('"', "'", "“", '["', "['")):
        raise place.fault("give one value, with both quotes or none; repeat the line for several")
    return COMMENT.sub("", text).strip()

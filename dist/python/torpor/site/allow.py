"""The broker's allow file, as doc/broker.md specifies. Edits keep every other line."""

from collections.abc import Callable, Collection
from pathlib import Path

from torpor.errors import Unusable
from torpor.site import files
from torpor.site.identity import parse_identity
from torpor.site.names import format_names, names_path, read_names


def _words(line: str) -> list[str]:
    return line.partition("#")[0].lower().split()


class AllowFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.listed: dict[str, None] = {}  # a set that keeps the file's order
        self.revoked: set[str] = set()
        self.labels = read_names(path)
        self._saved_labels = dict(self.labels)
        self._lines = files.read_text(path).splitlines() if path.exists() else []
        for number, line in enumerate(self._lines, 1):
            try:
                self._read(_words(line))
            except Unusable as error:
                raise Unusable(f"{path}, line {number}: {error.message}") from None

    def _read(self, words: list[str]) -> None:
        match words:
            case []:
                pass
            case ["open", until, quota] if until.isdecimal() and quota.isdecimal():
                pass
            case ["revoked", identity]:
                self.revoked.add(parse_identity(identity))
            case [identity]:
                self.listed[parse_identity(identity)] = None
            case _:
                raise Unusable("expected an identity, `revoked <id>` or `open <until> <quota>`")

    def add(self, identity: str) -> None:
        if identity not in self.listed:
            self.listed[identity] = None
            self._lines.append(identity)

    def revoke(self, identities: Collection[str]) -> None:
        doomed = set(identities)
        self._drop(lambda words: len(words) == 1 and parse_identity(words[0]) in doomed)
        self._lines += [f"revoked {i}" for i in dict.fromkeys(identities) if i not in self.revoked]
        self.listed = {identity: None for identity in self.listed if identity not in doomed}
        self.revoked |= doomed

    def reinstate(self, identities: set[str]) -> None:
        self._drop(lambda words: words[0] == "revoked" and parse_identity(words[1]) in identities)
        self.revoked -= identities

    def close_window(self) -> None:
        self._drop(lambda words: words[0] == "open")

    def open_window(self, until: int, quota: int) -> None:
        self.close_window()
        self._lines.append(f"open {until} {quota}")

    def _drop(self, doomed: Callable[[list[str]], bool]) -> None:
        self._lines = [line for line in self._lines if not (_words(line) and doomed(_words(line)))]

    def save(self) -> None:
        """The caller has held `files.locked` since it read the file."""
        contents = {}
        if self.labels != self._saved_labels:
            contents[names_path(self.path)] = format_names(self.labels)
        contents[self.path] = "".join(line + "\n" for line in self._lines)
        files.replace(contents)

"""The broker's allow file, as doc/spec/broker.md specifies. Edits keep every other line.

The broker has its own parser, in allow_list.c. Both work on bytes, and a test holds them together.
"""

import contextlib
import re
import secrets
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from torpor.errors import Unusable
from torpor.site import files, shared
from torpor.site.identity import parse_identity
from torpor.site.names import Label, Names, format_names, names_path, read_names
from torpor.text import timestamp

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
LINE_MAX = 65535
NUMBER = re.compile(r"[0-9]{1,12}")
QUOTA_MAX = 2**32 - 1
SHAPES = "expected an identity, `revoked <id>` or `open <until> <quota>`"


def _words(line: bytes) -> list[str]:
    if len(line) > LINE_MAX or b"\0" in line:
        raise Unusable(f"not text, or longer than {LINE_MAX:,} bytes")
    words = re.findall(rb"[^ \t]+", line.removeprefix(BYTE_ORDER_MARK).partition(b"#")[0])
    return [word.lower().decode(errors="replace") for word in words]


def _identity(word: str) -> str:
    identity = parse_identity(word)
    if not re.fullmatch(r"'?(0x)?[0-9a-f:-]+", word):
        raise Unusable(f"{word!a} has an invisible character")
    return identity


class AllowFile:
    """A `tolerant` one gathers what is wrong in `faults`, so that nothing holds up a revocation."""

    def __init__(self, path: Path | None, *, tolerant: bool = False) -> None:
        self.listed: dict[str, None] = {}  # a set that keeps the file's order
        self.revoked: set[str] = set()
        self.faults: list[str] = []
        self._lines: list[tuple[bytes, str, str]] = []  # each with its kind and its identity
        data = files.read_bytes(path) if path and path.exists() else b""
        self.shared = shared.is_shared(data)
        for number, line in enumerate(data.splitlines(), 1):
            try:
                self._lines.append((line, *self._read(_words(line))))
            except Unusable as error:
                self._lines.append((line, "", ""))
                self.faults = self.faults or [f"{path}, line {number}: {error.message}"]
        self.names_usable = True
        try:
            self.names = read_names(path) if path else Names()
        except Unusable as error:
            self.names, self.names_usable = Names(), False
            self.faults.append(error.message)
        if self.faults and not tolerant:
            raise Unusable(self.faults[0])

    @property
    def labels(self) -> dict[str, Label]:
        return self.names.labels

    def _read(self, words: list[str]) -> tuple[str, str]:
        match words:
            case []:
                return "", ""
            case ["open", until, quota] if NUMBER.fullmatch(until) and NUMBER.fullmatch(quota):
                if int(quota) <= QUOTA_MAX:
                    return "open", ""
            case ["revoked", word, *rest]:
                self.revoked.add(identity := _identity(word))  # even with a slip after it
                if not rest:
                    return "revoked", identity
            case [word]:
                self.listed[identity := _identity(word)] = None
                return "listed", identity
        raise Unusable(SHAPES)

    def revoker(self, identity: str) -> str | None:
        """Whose `revoked` line bars the sensor. Its own lines come before its kit's."""
        if identity in self.revoked:
            return identity
        kit = self.names.label(identity).kit
        return kit if kit in self.revoked and identity not in self.listed else None

    def admits(self, identity: str) -> bool:
        listed = identity in self.listed or self.names.label(identity).kit in self.listed
        return listed and self.revoker(identity) is None

    def add(self, identity: str) -> None:
        if identity not in self.listed:
            self.listed[identity] = None
            self._lines.append((identity.encode(), "listed", identity))

    def revoke(self, identities: Collection[str]) -> None:
        doomed = set(identities)
        self._drop(lambda kind, identity: kind == "listed" and identity in doomed)
        for identity in dict.fromkeys(identities):
            self.listed.pop(identity, None)
            if self.shared:
                # A line of its own outlasts a reinstatement that this copy has not heard of.
                line = f"revoked {identity}  # {timestamp(time.time())} {secrets.token_hex(2)}"
                self._lines.append((line.encode(), "revoked", identity))
            elif identity not in self.revoked:
                self._lines.append((f"revoked {identity}".encode(), "revoked", identity))
        self.revoked |= doomed

    def reinstate(self, identities: set[str]) -> None:
        self._drop(lambda kind, identity: kind == "revoked" and identity in identities)
        self.revoked -= identities

    def close_window(self) -> None:
        self._drop(lambda kind, _: kind == "open")

    def open_window(self, until: int, quota: int) -> None:
        self.close_window()
        self._lines.append((f"open {until} {quota}".encode(), "open", ""))

    def _drop(self, doomed: Callable[[str, str], bool]) -> None:
        self._lines = [line for line in self._lines if not doomed(*line[1:])]

    def __bytes__(self) -> bytes:
        return b"".join(line + b"\n" for line, _, _ in self._lines)


def union(parts: Sequence[AllowFile]) -> AllowFile:
    """Several sites' files as one, for reading only. A revocation in any of them counts."""
    if len(parts) == 1:
        return parts[0]
    whole = AllowFile(None)
    for part in parts:
        whole.listed |= part.listed
        whole.revoked |= part.revoked
        whole.names.include(part.names)
    return whole


@contextlib.contextmanager
def editing(path: Path, *, tolerant: bool = False, with_names: bool = False) -> Iterator[AllowFile]:
    """The file, locked against other editors. It is saved if the block ends without an error.

    `with_names` makes the names file even if it is empty, so that its absence means a loss.
    """
    with files.locked(path):
        file = AllowFile(path, tolerant=tolerant)
        yield file
        contents: dict[Path, str | bytes] = {}
        lacking = with_names and not file.shared and not names_path(path).exists()
        if file.names_usable and (lacking or file.names != read_names(path)):
            contents[names_path(path)] = format_names(file.names)
        files.replace(contents | {path: bytes(file)})
    if file.shared and not file.faults:
        shared.confirm(path, names_path(path))

"""What the layers of a capture share: a cursor, the reason for a skip, and reassembly."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

ByteOrder = Literal["big", "little"]
Peers = tuple[str, str]  # source and target


@dataclass(frozen=True)
class Datagram:
    source: str
    target: str
    payload: bytes


class Skipped(Exception):
    """The frame gives no datagram, for the reason in the message."""


class CutShort(Skipped):
    def __init__(self) -> None:
        super().__init__("shorter than its headers say")


class Cursor:
    def __init__(self, data: bytes, order: ByteOrder = "big") -> None:
        self.order = order
        self._data = data
        self._at = 0

    @property
    def left(self) -> int:
        return len(self._data) - self._at

    def peek(self) -> int:
        if not self.left:
            raise CutShort
        return self._data[self._at]

    def take(self, count: int) -> bytes:
        if not 0 <= count <= self.left:
            raise CutShort
        self._at += count
        return self._data[self._at - count : self._at]

    def rest(self) -> bytes:
        return self.take(self.left)

    def number(self, count: int = 1) -> int:
        return int.from_bytes(self.take(count), self.order)


@dataclass
class _Assembly:
    size: int | None = None
    pieces: dict[int, bytes] = field(default_factory=dict)
    held: int = 0
    frames: list[int] = field(default_factory=list)  # empty once it is whole

    def joined(self) -> bytes | None:
        if self.held != self.size:
            return None
        data = bytearray()
        while piece := self.pieces.get(len(data)):
            data += piece
        return bytes(data) if len(data) == self.size else None


class Fragments:
    """Joins packets of 6LoWPAN, IPv4 and IPv6. `frame` is the number of the frame being read."""

    def __init__(self) -> None:
        self.frame = 0
        self._assemblies: dict[Hashable, _Assembly] = {}
        self._abandoned: list[int] = []

    def add(self, key: Hashable, offset: int, piece: bytes, size: int | None) -> bytes | None:
        """The packet, if this piece completes it. `size` is the packet's, where it is known."""
        assembly = self._assemblies.setdefault(key, _Assembly())
        if assembly.pieces.get(offset) == piece:
            raise Skipped("a repeated fragment")
        if offset in assembly.pieces:  # the sender has used the tag again
            self._abandoned += assembly.frames
            assembly = self._assemblies[key] = _Assembly()
        assembly.size = size or assembly.size
        assembly.pieces[offset] = piece
        assembly.held += len(piece)
        assembly.frames.append(self.frame)
        if (packet := assembly.joined()) is not None:
            assembly.frames.clear()
        return packet

    def unfinished(self) -> list[int]:
        waiting = (frame for assembly in self._assemblies.values() for frame in assembly.frames)
        return sorted([*self._abandoned, *waiting])

"""Reads the frames of a pcap or pcapng file, each with the link type of its own interface."""

from collections.abc import Iterator
from dataclasses import dataclass

from torpor.errors import Unusable
from torpor.explain.frames import ByteOrder, Cursor, CutShort

PCAP_MAGICS = [bytes.fromhex("a1b2c3d4"), bytes.fromhex("a1b23c4d")]
PCAPNG_MAGIC, BIG_ENDIAN_SECTION = bytes.fromhex("0a0d0d0a"), bytes.fromhex("1a2b3c4d")
INTERFACE, OLD_PACKET, SIMPLE_PACKET, PACKET = 1, 2, 3, 6
# Journal entries and custom blocks, to which Wireshark gives frame numbers too
NUMBERED_BLOCKS = (9, 0xBAD, 0x40000BAD)
BLOCK_OVERHEAD = 12


@dataclass(frozen=True)
class Frame:
    link: int | None  # None for a record that is no packet
    data: bytes
    length: int  # on the wire

    @property
    def missing(self) -> int:
        return max(0, self.length - len(self.data))


def is_capture(data: bytes) -> bool:
    return data[:4] in (*PCAP_MAGICS, PCAPNG_MAGIC) or data[:4][::-1] in PCAP_MAGICS


def _packet(link: int, cursor: Cursor) -> Frame:
    cursor.take(8)  # the time
    captured, length = cursor.number(4), cursor.number(4)
    return Frame(link, cursor.take(captured), length)


def _pcap(cursor: Cursor) -> Iterator[Frame]:
    cursor.order = "big" if cursor.take(20)[:4] in PCAP_MAGICS else "little"
    link = cursor.number(4) & 0xFFFF
    while cursor.left:
        yield _packet(link, cursor)


def _pcapng(cursor: Cursor) -> Iterator[Frame]:
    order: ByteOrder = "big"
    interfaces: list[tuple[int, int]] = []  # link type and snap length
    while cursor.left:
        head = cursor.take(BLOCK_OVERHEAD)
        if head.startswith(PCAPNG_MAGIC):
            order, interfaces = "big" if head.endswith(BIG_ENDIAN_SECTION) else "little", []
        kind, size = int.from_bytes(head[:4], order), int.from_bytes(head[4:8], order)
        rest = head[8:] + cursor.take(size - BLOCK_OVERHEAD)
        if rest[-4:] != head[4:8]:
            raise CutShort
        body = Cursor(rest[:-4], order)
        if kind == INTERFACE:
            link, _, snap = body.number(2), body.take(2), body.number(4)
            interfaces.append((link, snap))
        elif kind in (PACKET, OLD_PACKET):
            index = int.from_bytes(body.take(4)[: 4 if kind == PACKET else 2], order)
            yield _packet(interfaces[index][0], body)
        elif kind == SIMPLE_PACKET:
            (link, snap), length = interfaces[0], body.number(4)
            yield Frame(link, body.take(min(length, snap or length)), length)
        elif kind in NUMBERED_BLOCKS:
            yield Frame(None, b"", 0)


def read_frames(data: bytes) -> Iterator[Frame]:
    try:
        yield from (_pcapng if data.startswith(PCAPNG_MAGIC) else _pcap)(Cursor(data))
    except CutShort:
        raise Unusable("the capture is damaged or cut short") from None
    except IndexError:
        raise Unusable("the capture is damaged: a packet names no known interface") from None

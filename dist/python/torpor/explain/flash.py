"""Reads an image of the store, as doc/spec/store.md specifies. It shows no data, which may be
secret, but for the few fields that are known to be public."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from torpor.errors import Unusable
from torpor.explain.records import describe_record
from torpor.explain.report import Report
from torpor.text import counted

MAGIC = b"TRPS"
VERSION = 1
HEADER = struct.Struct("<4sBBHIIIII")
WORD = 4
UNITS = [WORD << shift for shift in range(6)]
BLOCK_SIZE_MIN, BANK_BLOCKS_MAX = 256, 16
VALUE_MAX = 1024
BLANK = 0xFFFFFFFF
INVERSE = bytes(reversed(range(256)))


class Flag(IntEnum):
    SEALED = 0
    SEALED_AGAIN = 1
    ABANDONED = 2
    SUPERSEDED = 3


class RecordKind(IntEnum):
    DATA = 1
    COUNTER = 2
    PEER = 3
    CLOCK = 4
    DELETED = 7


def _aligned(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def _is_blank(data: bytes) -> bool:
    return not data.strip(b"\xff")


@dataclass(frozen=True)
class Bank:
    address: int
    version: int
    unit: int
    blocks: int
    block_size: int
    generation: int
    retired: int
    copied: int  # where the records end that the last compaction wrote

    def flag_offset(self, flag: int) -> int:
        return _aligned(HEADER.size, self.unit) + flag * self.unit

    def begun(self, image: bytes, flag: Flag) -> bool:
        start = self.address + self.flag_offset(flag)
        return not _is_blank(image[start : start + self.unit])

    def log(self, image: bytes) -> bytes:
        """Its blocks joined, without retired ones and the first unit of each later one."""
        first = self.address // self.block_size
        end = (first // self.blocks + 1) * self.blocks
        if len(image) < 2 * self.blocks * self.block_size:
            raise Unusable(f"the image is cut short of {2 * self.blocks * self.block_size} bytes")
        return b"".join(
            image[n * self.block_size + self.unit * (n > first) : (n + 1) * self.block_size]
            for n in range(first, end)
            if not self.retired >> n & 1
        )

    def commit_mark(self, offset: int) -> int:
        return (self.generation << 20 ^ offset ^ int.from_bytes(MAGIC, "little")) & BLANK


@dataclass(frozen=True)
class Record:
    key: int
    kind: RecordKind
    value: bytes


def _banks(image: bytes) -> Iterator[Bank]:
    address = -1
    while 0 <= (address := image.find(MAGIC, address + 1)) <= len(image) - HEADER.size:
        _, *fields, crc = HEADER.unpack_from(image, address)
        bank = Bank(address, *fields)
        sound = zlib.crc32(image[address : address + HEADER.size - WORD]) == crc
        if sound and bank.version != VERSION and address % BLOCK_SIZE_MIN == 0:
            raise Unusable(f"the store has format {bank.version}; this release reads {VERSION}")
        sized = bank.block_size >= BLOCK_SIZE_MIN and 0 < bank.blocks <= BANK_BLOCKS_MAX
        starts = range(0, 2 * bank.blocks * bank.block_size, bank.block_size) if sized else ()
        if sound and bank.unit in UNITS and address in starts:
            yield bank


def as_store(data: bytes) -> bytes | None:
    """The image as on flash that erases to ones, if `data` is one."""
    for image in (data, data.translate(INVERSE)):
        if image.startswith(MAGIC) or any(_banks(image)):
            return image
    return data if len(data) >= BLOCK_SIZE_MIN and _is_blank(data) else None


def _current(image: bytes, banks: list[Bank]) -> Bank | None:
    by_generation = {bank.generation: bank for bank in banks}
    newest = by_generation[max(by_generation)]
    previous = by_generation.get(newest.generation - 1)
    sealed = newest.begun(image, Flag.SEALED) or newest.begun(image, Flag.SEALED_AGAIN)
    if previous is None:
        return newest if sealed and not newest.begun(image, Flag.SUPERSEDED) else None
    taken_over = sealed and not newest.begun(image, Flag.ABANDONED)
    return newest if taken_over or previous.begun(image, Flag.SUPERSEDED) else previous


def _word(log: bytes, offset: int) -> int:
    return int.from_bytes(log[offset : offset + WORD].ljust(WORD, b"\xff"), "little")


def _scan(bank: Bank, log: bytes) -> tuple[list[Record], int, int]:
    """The sound records, where they end, and where the next one's commit mark would be."""
    records: list[Record] = []
    end = bank.flag_offset(len(Flag))
    while True:
        offset = end + bank.unit * (_word(log, end) == 0)
        head = _word(log, offset)
        key, length, kind = head & 0xFFFF, head >> 16 & 0x7FF, head >> 27
        if length > VALUE_MAX or not RecordKind.DATA <= kind <= RecordKind.DELETED:
            return records, end, offset + bank.unit
        crc_offset = offset + WORD + _aligned(length, WORD)
        mark = offset + _aligned(2 * WORD + length, bank.unit)
        if zlib.crc32(log[offset:crc_offset]) != _word(log, crc_offset):
            return records, end, mark
        known = RecordKind(kind) if kind in set(RecordKind) else RecordKind.DATA
        records.append(Record(key, known, log[offset + WORD : offset + WORD + length]))
        end = mark + bank.unit


def _is_damaged(bank: Bank, log: bytes, end: int, mark: int) -> bool:
    """A power cut leaves one torn record and nothing committed behind it."""
    if end < bank.copied or _word(log, end) == _word(log, end + bank.unit) == 0:
        return True
    later = range(mark, len(log.rstrip(b"\xff")), bank.unit)
    return _word(log, mark) != BLANK or any(_word(log, at) == bank.commit_mark(at) for at in later)


def explain_store(report: Report, image: bytes) -> None:
    report.field("form", f"store image of {counted(len(image), 'byte')}")
    if _is_blank(image):
        report.field("verdict", "blank: no key, no seed")
        return
    banks = list(_banks(image))
    bank = _current(image, banks) if banks else None
    if bank is None:
        report.fault("no current bank: its header is damaged, or formatting was interrupted")
        return
    report.field(
        "geometry", f"2 banks of {bank.blocks} x {bank.block_size} bytes, unit {bank.unit}"
    )
    for each in banks:
        flags = [flag.name.lower() for flag in Flag if each.begun(image, flag)]
        words = ", ".join(["current"] * (each is bank) + flags).replace("_", " ")
        report.field("bank", f"at {each.address:#x}, generation {each.generation}: {words}")
    report.field("retired blocks", bank.retired.bit_count())
    log = bank.log(image)
    records, end, mark = _scan(bank, log)
    with report.section("records", f"{len(records):,} written, in {end:,} of {len(log):,} bytes"):
        for key, record in sorted({record.key: record for record in records}.items()):
            if record.kind is not RecordKind.DELETED:
                kind = record.kind.name.lower()
                report.field(f"{key:#06x}", describe_record(key, kind, record.value))
    if _is_damaged(bank, log, end, mark):
        report.fault(
            f"the record at offset {end:#x} of the log is damaged; the store will not open"
        )
    elif _is_blank(log[end:]):
        report.field("verdict", "sound")
    else:
        report.field("verdict", "sound, with a write that was cut short; the next boot drops it")

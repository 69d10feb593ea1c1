"""A store that holds only a seed, laid out by doc/store-format.md for the SAM R21's flash."""

import struct
import zlib

from support import store_image
from support.samr21.flash import ERASED, ROW, WRITES_PER_ROW

UNIT = ROW // WRITES_PER_ROW
BLOCKS_MAX = 16
SEED_KEY, SEED_VERSION, BOOT_COUNT_SIZE = 0x0100, 1, 7
SET, BLANK = bytes(UNIT), ERASED * UNIT
LOG_START = 5 * UNIT  # behind the header and four flags


def _filled(data):
    return data + ERASED * (-len(data) % UNIT)


def _checked(data):
    return _filled(data + struct.pack("<I", zlib.crc32(data)))


def _bank(size, generation, log, superseded):
    rows = size // ROW
    block_rows = next(count for count in range(1, rows + 1) if rows // count <= BLOCKS_MAX)
    geometry = (UNIT, rows // block_rows, block_rows * ROW)
    fields = (store_image.MAGIC, 1, *geometry, generation, 0, LOG_START + len(log), 0)
    flags = SET + SET + BLANK + (SET if superseded else BLANK)
    return (_checked(store_image.HEADER.pack(*fields)[:-4]) + flags + log).ljust(size, ERASED)


def seeded_store(size, secret):
    value = bytes([SEED_VERSION]) + secret + bytes(BOOT_COUNT_SIZE)
    record = _checked(
        struct.pack("<I", SEED_KEY | len(value) << 16 | store_image.DATA << 27) + value
    )
    record += _filled(struct.pack("<I", (2 << 20) ^ (LOG_START + len(record)) ^ store_image.MAGIC))
    return _bank(size // 2, 1, b"", superseded=True) + _bank(size // 2, 2, record, superseded=False)

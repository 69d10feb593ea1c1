"""A store that holds a seed, laid out by doc/spec/store.md for the SAM R21's flash."""

import struct
import zlib

from support import store_image
from support.samr21.flash import ERASED, ROW, WRITES_PER_ROW

UNIT = ROW // WRITES_PER_ROW
BLOCKS_MAX = 16
GENERATION = 2
SEED_KEY, SEED_VERSION, BOOT_COUNT_SIZE = 0x0100, 1, 7
SET, BLANK = bytes(UNIT), ERASED * UNIT
LOG_START = 5 * UNIT  # behind the header and four flags


def _filled(data):
    return data + ERASED * (-len(data) % UNIT)


def _checked(data):
    return _filled(data + struct.pack("<I", zlib.crc32(data)))


def _bank(size, generation, log, superseded):
    rows = size // ROW
    block_size = ROW * next(count for count in range(1, rows + 1) if rows // count <= BLOCKS_MAX)
    geometry = (UNIT, size // block_size, block_size)
    fields = (store_image.MAGIC, 1, *geometry, generation, 0, LOG_START + len(log), 0)
    flags = SET + SET + BLANK + (SET if superseded else BLANK)
    bank = bytearray(_checked(store_image.HEADER.pack(*fields)[:-4]) + flags + log)
    bank += ERASED * size
    for start in range(block_size, size, block_size):
        bank[start:start] = BLANK
    assert not bank[size:].strip(ERASED), "the records do not fit"
    return bytes(bank[:size])


def _record(key, value, offset):
    head = struct.pack("<I", key | len(value) << 16 | store_image.DATA << 27)
    body = _checked(head + value + ERASED * (-len(value) % 4))
    mark = (GENERATION << 20) ^ (offset + len(body)) ^ store_image.MAGIC
    return body + _filled(struct.pack("<I", mark))


def seeded_store(size, secret, records):
    seed = bytes([SEED_VERSION]) + secret + bytes(BOOT_COUNT_SIZE)
    log = b""
    for key, value in [(SEED_KEY, seed), *records]:
        log += _record(key, value, LOG_START + len(log))
    old = _bank(size // 2, GENERATION - 1, b"", superseded=True)
    return old + _bank(size // 2, GENERATION, log, superseded=False)

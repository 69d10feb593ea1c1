"""Store files: made by our code, and read by a decoder written from doc/spec/store.md."""

import struct
import subprocess
import zlib

from support.paths import built

DRIVER = built("tests/core/store/file_driver.c")
MAGIC = 0x53505254
HEADER = struct.Struct("<IBBHIIIII")
DATA, COUNTER, PEER, CLOCK, DELETED = 1, 2, 3, 4, 7

# What made tests/core/store/format1.bin: the lines of each run of the driver
SAMPLE = [
    ["put 32768 6f6c64", "put 32769 ", "put 32770 676f6e65", "next 1024", "purge"],
    ["put 32768 6e6577", "delete 32770", "next 1024", f"put 65535 {bytes(range(256)).hex() * 4}"],
    ["accept 4096 4294967296", "time 4354819200"],
]


def run(path, lines=()):
    text = "".join(f"{line}\n" for line in lines)
    return subprocess.run([DRIVER, path], input=text, capture_output=True, text=True)


def ask(path, *lines):
    result = run(path, lines)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def make_sample(path):
    for lines in SAMPLE:
        ask(path, *lines)
    return path.read_bytes()


def with_header(image, at, **changes):
    """The image with other fields in the header at `at`, and a CRC to match."""
    names = ["magic", "version", "unit", "blocks", "block_size", "generation", "retired", "copied"]
    fields = dict(zip(names, HEADER.unpack_from(image, at), strict=False)) | changes
    body = HEADER.pack(*fields.values(), 0)[:-4]
    return image[:at] + body + struct.pack("<I", zlib.crc32(body)) + image[at + HEADER.size :]


def decode(image):
    """{key: (kind, value)} of an image that no cut or wear has touched."""
    _, version, unit, blocks, block_size, *_ = HEADER.unpack_from(image)
    assert version == 1

    def aligned(length):
        return -(-length // unit) * unit

    banks = {}
    for first in (0, blocks):
        parts = [image[i * block_size :][:block_size] for i in range(first, first + blocks)]
        bank = parts[0] + b"".join(part[unit:] for part in parts[1:])
        magic, *_, generation, retired, copied, crc = HEADER.unpack_from(bank)
        assert (magic, retired, crc) == (MAGIC, 0, zlib.crc32(bank[: HEADER.size - 4]))
        banks[generation] = bank, copied

    generation = max(banks)
    log, copied = banks[generation]
    at = aligned(HEADER.size)
    assert log[at:][: 4 * unit] == bytes(2 * unit) + b"\xff" * 2 * unit
    assert banks[generation - 1][0][at + 3 * unit :][:unit] == bytes(unit)

    records = {}
    at += 4 * unit
    while log[at:].strip(b"\xff"):
        (head,) = struct.unpack_from("<I", log, at)
        if head == 0:
            at += unit
            continue
        key, length, kind = head & 0xFFFF, head >> 16 & 0x7FF, head >> 27
        crc_at = at + 4 + -(-length // 4) * 4
        mark_at = aligned(crc_at + 4)
        assert struct.unpack_from("<I", log, crc_at) == (zlib.crc32(log[at:crc_at]),)
        mark = (generation << 20 ^ mark_at ^ MAGIC) & 0xFFFFFFFF
        assert struct.unpack_from("<I", log, mark_at) == (mark,)
        records[key] = kind, log[at + 4 :][:length]
        at = mark_at + unit
    assert at >= copied
    return {key: record for key, record in records.items() if record[0] != DELETED}

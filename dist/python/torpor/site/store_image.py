"""A sensor's first store, built on the host by doc/spec/store.md and doc/spec/state.md."""

import hashlib
import json
import secrets
import struct
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from torpor.errors import Unusable
from torpor.explain import flash
from torpor.explain.flash import Bank, Flag, RecordKind
from torpor.signed.keys import Curve, PublicKey
from torpor.signed.parties import Party
from torpor.signed.wraps import new_envelope

ERASED = b"\xff"
SIZE_MAX = 1 << 24
ALGORITHMS = ("ed25519", "es256")  # in the order of a saved key's curve numbers
SEED, KEY, REGISTRATION, CONTROLLER, KIT = 0x0100, 0x0400, 0x0402, 0x0403, 0x0404
OWNER, SECOND_ADDRESS = 0x0407, 0x0411
SECRET_SIZE, PUBLIC_SIZE, CHECKSUM_SIZE, BOOT_COUNT_SIZE, REGISTRATION_SIZE = 32, 64, 8, 7, 83


@dataclass(frozen=True)
class Layout:
    memory: str
    address: int
    size: int
    page: int
    unit: int
    algorithm: str

    @classmethod
    def parse(cls, text: str) -> "Layout":
        try:
            layout = cls(**json.loads(text))
        except (ValueError, TypeError, RecursionError):
            raise Unusable("not the output of `make -s info-store`") from None
        numbers = (layout.address, layout.size, layout.page, layout.unit)
        if (
            any(type(number) is not int for number in numbers)
            or layout.unit not in flash.UNITS
            or not layout.unit <= layout.page <= layout.size // 2
            or not 2 * flash.BLOCK_SIZE_MIN <= layout.size <= SIZE_MAX
            or layout.size % layout.page
            or layout.page % layout.unit
        ):
            raise Unusable("no store has this size, page and unit")
        if layout.algorithm not in ALGORITHMS:
            raise Unusable(f"the algorithm is neither {' nor '.join(ALGORITHMS)}")
        return layout

    def first_bank(self) -> Bank:
        half = self.size // self.page // 2
        for pages in range(1, half + 1):
            if pages * self.page >= flash.BLOCK_SIZE_MIN and half // pages <= flash.BANK_BLOCKS_MAX:
                return Bank(0, flash.VERSION, self.unit, half // pages, pages * self.page, 1, 0, 0)
        raise Unusable("the store is too small")


def new_sensor(algorithm: str) -> tuple[str, dict[int, bytes]]:
    """Its identity, and the records with its key and the seed of its generator."""
    if algorithm == "es256":
        p256 = ec.generate_private_key(ec.SECP256R1())
        secret = p256.private_numbers().private_value.to_bytes(SECRET_SIZE, "big")
        public = PublicKey.of(p256.public_key())
    else:
        secret = secrets.token_bytes(SECRET_SIZE)
        public = PublicKey.of(ed25519.Ed25519PrivateKey.from_private_bytes(secret).public_key())
    saved = (
        bytes([1, ALGORITHMS.index(algorithm)]) + secret + public.point.ljust(PUBLIC_SIZE, b"\0")
    )
    saved += hashlib.sha256(saved).digest()[:CHECKSUM_SIZE]
    return public.thumbprint, {
        SEED: b"\1" + secrets.token_bytes(SECRET_SIZE) + bytes(BOOT_COUNT_SIZE),
        KEY: b"\0" + bytes.fromhex(public.thumbprint) + saved,
    }


def pin_record(broker: str) -> bytes:
    return bytes.fromhex(broker).ljust(REGISTRATION_SIZE, b"\0")


def owner_record(identity: str, owner: Party, algorithm: str) -> bytes:
    curve = Curve.P256 if algorithm == "es256" else Curve.ED25519
    payload, keys = new_envelope(identity, owner, curve)
    return b"\1" + bytes(2) + keys.link(0) + keys.command_key + keys.answer_key + payload


def _filled(data: bytes, unit: int) -> bytes:
    return data + ERASED * (-len(data) % unit)


def _checked(data: bytes, unit: int) -> bytes:
    return _filled(data + struct.pack("<I", zlib.crc32(data)), unit)


def build(layout: Layout, records: Mapping[int, bytes]) -> bytes:
    """One bank only. The device then compacts before it writes, which flash with ECC needs
    after a programmer has written its blank bytes."""
    bank, unit = layout.first_bank(), layout.unit
    start = bank.flag_offset(len(Flag))
    log = b""
    for key, value in records.items():
        head = struct.pack("<I", key | len(value) << 16 | RecordKind.DATA << 27)
        log += _checked(head + _filled(value, flash.WORD), unit)
        log += _filled(struct.pack("<I", bank.commit_mark(start + len(log))), unit)

    fields = (
        bank.version,
        unit,
        bank.blocks,
        bank.block_size,
        bank.generation,
        0,
        start + len(log),
    )
    header = _checked(flash.HEADER.pack(flash.MAGIC, *fields, 0)[: -flash.WORD], unit)
    image = bytearray(header + bytes(2 * unit) + ERASED * 2 * unit + log)
    at = bank.block_size
    while at < len(image):
        image[at:at] = ERASED * unit
        at += bank.block_size
    if len(image) > bank.blocks * bank.block_size:
        raise Unusable("the records do not fit this store")
    return bytes(image).ljust(layout.size, ERASED)

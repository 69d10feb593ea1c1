"""See private_fuzz.c for the form of an input."""

import cbor2
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from support import page_reader as page
from support.wire import Key

OBJECT, ARGUMENT, PLAINTEXT = b"\0", b"\1", b"\2"
TEMPLATE = ["all", "n", "W", "b", page.BOOLEAN, "t", page.TEXT, "d", page.BYTES]
VALUES = b"\xfe" + bytes(8) + b"\1" + b"\x10" + b"x" * 16 + bytes(15) + b"\x80" + bytes(15)


def seeds():
    signer, keys = Key(), page.Keys(bytes(16), bytes(64))
    iv = (9).to_bytes(8) + bytes(8)

    def signed(kind, middle, plain):
        cipher = Cipher(algorithms.AES(keys.topic("all", 0)), modes.CTR(iv)).encryptor()
        encrypted = [b"", {1: page.A128CTR, 4: bytes(18), 5: iv}, cipher.update(plain)]
        payload = cbor2.dumps([keys.identity, TEMPLATE, *middle, encrypted])
        return OBJECT + signer.sign(kind, 9, payload, topic="all")

    yield signed(page.PRIVATE_READING, [], VALUES)
    yield signed(page.PRIVATE_BATCH, [[[3, 2**33], [1]], [8, 2]], VALUES * 2)
    reader = page.Owner(bytes(32) + b"\1").points[0]
    yield OBJECT + signer.sign(page.GRANT, 1, keys.grant(reader, 0, [bytes(16)] * 2))
    yield ARGUMENT + cbor2.dumps(keys.argument(1, 1, "count", bytes(70)))
    yield PLAINTEXT + cbor2.dumps(["heater", {1: [0]}]).ljust(32, b"\0")

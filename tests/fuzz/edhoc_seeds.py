from collections.abc import Iterable

import cbor2

INITIATOR, RESPONDER, PLAINTEXT_3, CREDENTIAL = (bytes([kind]) for kind in range(4))
POST = bytes.fromhex("40020002 bb2e77656c6c2d6b6e6f776e 056564686f63 ff")
POINT, MAC = bytes([9]) + bytes(31), bytes(8)
CLAIMS = {2: "name", 8: {1: {1: 1, 2: b"\1", -1: 4, -2: POINT}}}


def sequence(*items):
    return b"".join(map(cbor2.dumps, items))


def seeds() -> Iterable[bytes]:
    yield INITIATOR + bytes.fromhex("62444000 aabb ff") + sequence(POINT + bytes(11))
    yield INITIATOR + bytes.fromhex("62804000 aabb ff 0202")
    yield RESPONDER + POST + sequence(True, 3, [6, 0], POINT, b"id", 65393, 7, b"value")
    yield RESPONDER + POST + sequence(1, bytes(18))
    yield RESPONDER + POST + sequence(1, 1, "error")
    yield RESPONDER + bytes.fromhex("40020003 93090001 c0 ff") + sequence(bytes(18)) + bytes(12)
    yield PLAINTEXT_3 + sequence(1, MAC, 5)
    voucher = sequence({1: 1, -1: 6, -2: POINT}, bytes(64))
    yield PLAINTEXT_3 + sequence({14: CLAIMS}, MAC, 65392, voucher)
    yield CREDENTIAL + sequence(CLAIMS)

from collections.abc import Iterable

from support import ike
from support.ike import notify

IKE_SA = "00000024 01010003 0300000c 0100000e 800e0080 03000008 02000005 00000008 0400001f"
CBC_SA = (
    "0000002c 02010004 0300000c 0100000c 800e0080 03000008 02000005 03000008 0300000c"
    "00000008 0400001f"
)
WITH_CBC = 4
CHILD_SA = "00000020 01030402 00001234 0300000c 0100000e 800e0080 00000008 05000000"


def chain(kind, payloads, padding=b""):
    first, data = ike.pack(payloads)
    return bytes([kind, first]) + data + padding


def seeds() -> Iterable[bytes]:
    init = [
        (ike.SA, bytes.fromhex(IKE_SA)),
        (ike.KE, b"\0\x1f\0\0\x09" + bytes(31)),
        (ike.NONCE, bytes(32)),
        notify(ike.NAT_SOURCE, bytes(20)),
    ]
    auth = [
        (ike.ID_R, b"\x02\0\0\0host"),
        (ike.AUTH, b"\x02" + bytes(35)),
        notify(ike.TRANSPORT),
        (ike.SA, bytes.fromhex(CHILD_SA)),
        (ike.TS_I, bytes(44)),
        (ike.TS_R, bytes(44)),
    ]
    yield bytes(5) + ike.plain(bytes(16), init)
    yield chain(1, init)
    yield chain(1 | WITH_CBC, [(ike.SA, bytes.fromhex(CBC_SA)), *init[1:]])
    padding = -(len(ike.pack(auth)[1]) + 1) % 16
    yield chain(2 | WITH_CBC, auth, bytes(padding) + bytes([padding]))
    yield chain(3 | WITH_CBC, [(ike.DELETE, b"\x01\0\0\0")], bytes(7) + b"\x07")
    yield chain(1, [notify(ike.COOKIE, bytes(64))])
    yield chain(1, [notify(14)])
    yield chain(2, auth, b"\0")
    yield chain(3, [(ike.DELETE, b"\x01\0\0\0")], b"\0\0\x02")

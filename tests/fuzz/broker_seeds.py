"""See broker_fuzz.c for the form of an input."""

import cbor2

from support import page_reader as page
from support import wire as w

GET, POST, PUT, DELETE, FETCH, IPATCH, ECHO = 1, 2, 3, 4, 5, 7, 8


def request(method, target, payload=b"", kind=0):
    body = payload if isinstance(payload, bytes) else cbor2.dumps(payload)
    return bytes([method, kind]) + target.encode() + b"\0" + body


def seeds():
    sensor, identity = w.WireSensor(None), b"\xed" * 16
    members = [identity, {1: 1, -1: 6, -2: b"\xec" * 32}, b"\xeb" * 16, b"\xee" * 12, b"\x09" * 32]
    registration = dict(enumerate([*members, [["temp", "t", "K"], ["new", "a", ""]], 60], 1))
    properties = {3: 60, 4: "heat", 5: cbor2.CBORTag(1, 5), 6: 1, 7: 9}

    for target in ("ps?rt=core.ps.*", "ps/latest?from=0", "ps/key/@/1", "ps/cmd/@/1", "ps/log"):
        yield request(GET, target)
    yield request(GET | ECHO, "ps/data/@/temp^\x01~")
    yield request(GET, ".well-known/core?href=/ps")
    yield request(PUT, "00", sensor.compact("21.5", time=1800000000))
    yield request(PUT, "00", b"\x80" + sensor.compact(1)[1:])
    yield request(PUT, "ps/data/@/temp", [{0: "temp", 2: 1}], w.READING)
    yield request(PUT, "00", [["temp", "temp", "Cel"], [[2, 0, 1, 5]], [9, 2]], w.BATCH)
    yield request(PUT, "00", [1, bytes(16), 0], w.RECEIPT)
    yield request(POST, "ps/reg", [bytes(16), bytes(16)])
    yield request(POST | ECHO, "ps/reg", registration | {8: sensor.key.cose}, w.REGISTRATION)
    yield request(POST | ECHO, "ps/reg", sensor.succession(w.Key()) + cbor2.dumps(bytes(32)))
    yield request(POST, "ps/cmd/@", [identity, 99, "interval", 5], w.COMMAND)
    encrypted = [b"", {1: page.A128CTR, 4: bytes(18), 5: (50).to_bytes(8) + bytes(8)}, bytes(9)]
    template = ["temp", "temp", "Cel"]
    yield request(PUT, "00", b"\x41\0\x32" + bytes(18 + 64))
    yield request(PUT, "00", [identity, template, encrypted], page.PRIVATE_READING)
    yield request(PUT, "00", [identity, template, [[2, 5]], [9, 2], encrypted], page.PRIVATE_BATCH)
    yield request(POST | ECHO, "ps/reg", [identity, bytes(16), bytes(32)], page.ENVELOPE)
    keyed = registration | {6: [[*template, 0, bytes(18)]], 9: True}
    yield request(POST | ECHO, "ps/reg", keyed, w.REGISTRATION)
    yield request(POST, "ps/grant/@", [identity, bytes(16), 0, bytes(32), bytes(24)], page.GRANT)
    yield request(GET | ECHO, f"ps/grant/@/{'0' * 32}/0")
    yield request(GET | ECHO, "ps/envelope/@")
    yield request(POST, "ps", {0: "room", 2: "core.ps.data", 8: b"1"} | properties)
    yield request(IPATCH, "ps/@/temp", properties)
    yield request(FETCH, "ps", {4: "heat"})
    yield request(FETCH, "ps/@/air", [0, 1])
    yield request(DELETE, "ps/@/temp")

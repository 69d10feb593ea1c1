from collections.abc import Iterable

import cbor2

from support.delegation_wire import AS_CLIENT, AS_SERVER, CHALLENGE, CLOSE, Handover, seal


def seeds() -> Iterable[bytes]:
    challenge = seal(bytes(16), CHALLENGE, bytes(8), b"")
    for action in (CLOSE, AS_SERVER, AS_CLIENT):
        handover = Handover(bytes(16), bytes(18), generation=action, action=action)
        install = handover.install(challenge)
        yield b"".join(map(cbor2.dumps, [handover.hello(), install, install]))
    for rights in (b"\x01\x05/temp\x05\x07/leds/*", b"\x01\xff/cut", b"\x01\x00\x01"):
        handover = Handover(bytes(16), bytes(18), expiry=2, rights=rights)
        yield b"".join(map(cbor2.dumps, [handover.hello(), handover.install(challenge)]))

from collections.abc import Iterable

from support.ipsec import NODE, SUITES, provision
from support.strongswan import NODE_SETTINGS


def seeds() -> Iterable[bytes]:
    for suite in SUITES:
        lines = []

        def record(line, lines=lines):
            lines.append(line)
            return "key 00"

        provision(
            record, suite, flags=f"tunnel esn local {NODE}", rule="local ::/3 udp remote-port 7"
        )
        yield "\n".join([*lines, "ipsec list", "ipsec delete peer 0"]).encode()
    yield f"ipsec peer 0 {NODE} ah-sha1 no-replay-check\nipsec list".encode()
    yield f"{NODE_SETTINGS} curve p256 lifetime 60 packets 0x10\nike\nike restart".encode()
    yield b"ike peer-rekey 60\nike"

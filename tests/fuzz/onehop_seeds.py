from collections.abc import Iterable

from support import site


def seeds() -> Iterable[bytes]:
    for size in (0, 20, 300):
        payloads = (frame[site.MAC_HEADER :] for frame in site.udp_frames(1, 2, bytes(size)))
        yield b"".join(bytes([len(payload)]) + payload for payload in payloads)

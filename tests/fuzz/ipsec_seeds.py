from collections.abc import Iterable

from scapy.layers.inet import TCP, UDP
from scapy.layers.inet6 import ICMPv6DestUnreach, IPv6, IPv6ExtHdrHopByHop, IPv6ExtHdrRouting

from support.ipsec import HOST, SUITES, datagram
from support.ipsec_samples import ah, esp


def seeds() -> Iterable[bytes]:
    header, clear = IPv6(src=HOST, dst=HOST), datagram(HOST, HOST)
    packets = [
        clear,
        bytes(header / TCP()),
        esp(256, 1, 1, bytes(36)),
        ah(17, clear[40:]),
        bytes(header / ICMPv6DestUnreach() / clear),
        bytes(header / IPv6ExtHdrHopByHop() / IPv6ExtHdrRouting() / UDP()),
    ]
    for suite in range(len(SUITES)):
        for mode in range(4):
            yield from (bytes([suite << 4 | mode]) + packet for packet in packets)

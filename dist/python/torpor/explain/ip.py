"""Takes UDP out of IPv4 and IPv6, through extension headers, tunnels and fragments."""

import ipaddress

from torpor.explain.frames import Cursor, Datagram, Fragments, Peers, Skipped

HOP_BY_HOP, IPV4, UDP, IPV6, ROUTING, FRAGMENT, AH, DESTINATION = 0, 4, 17, 41, 43, 44, 51, 60
NAMES = {1: "ICMP", 2: "IGMP", 6: "TCP", 50: "ESP", 58: "ICMP", 253: "compressed IPsec"}
VERSIONS = {4: IPV4, 6: IPV6}
IPV4_HEADER, UDP_HEADER = 20, 8
FRAGMENT_UNIT = 8
IPV4_MORE, IPV4_OFFSET = 0x2000, 0x1FFF


def _sum(data: bytes) -> int:
    """The Internet checksum's sum, in which 0xffff and 0 are the same."""
    return int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF


class _Packet:
    def __init__(self, data: bytes, fragments: Fragments, radio: Peers | None) -> None:
        self._cursor = Cursor(data)
        self._fragments = fragments
        self._radio = radio
        self._addresses = (b"", b"")
        self._checkable = radio is None  # whether the addresses are those under UDP's checksum

    def datagram(self) -> Datagram | None:
        protocol: int | None = VERSIONS.get(self._cursor.peek() >> 4)
        if protocol is None:
            raise Skipped("not IP")
        while protocol is not None and protocol != UDP:
            protocol = self._pass_header(protocol)
        return None if protocol is None else self._udp()

    def _pass_header(self, protocol: int) -> int | None:
        """The next protocol, or None while fragments are missing."""
        if protocol == IPV4:
            return self._ipv4()
        if protocol == IPV6:
            header = self._cursor.take(40)
            self._addresses = header[8:24], header[24:]
            self._limit(int.from_bytes(header[4:6], "big"))
            return header[6]
        if protocol not in (HOP_BY_HOP, ROUTING, FRAGMENT, AH, DESTINATION):
            raise Skipped(NAMES.get(protocol, f"IP protocol {protocol}"))
        following, length = self._cursor.take(2)
        if protocol == FRAGMENT:
            place, tag = self._cursor.number(2), self._cursor.take(4)
            return self._join(following, tag, place >> 3, bool(place & 1))
        self._cursor.take(6 + length * (4 if protocol == AH else 8))
        self._checkable &= protocol != ROUTING
        return following

    def _ipv4(self) -> int | None:
        header = self._cursor.take(IPV4_HEADER)
        options = self._cursor.take(4 * (header[0] & 0xF) - IPV4_HEADER)
        self._addresses = header[12:16], header[16:]
        self._limit(int.from_bytes(header[2:4], "big") - IPV4_HEADER - len(options))
        place = int.from_bytes(header[6:8], "big")
        return self._join(header[9], header[4:6], place & IPV4_OFFSET, bool(place & IPV4_MORE))

    def _limit(self, length: int) -> None:
        if length or not self._radio:  # 6LoWPAN leaves lengths out
            self._cursor = Cursor(self._cursor.take(length))

    def _join(self, protocol: int, tag: bytes, units: int, more: bool) -> int | None:
        if units or more:
            offset, piece = FRAGMENT_UNIT * units, self._cursor.rest()
            key = (self._radio, self._addresses, protocol, tag)
            whole = self._fragments.add(key, offset, piece, None if more else offset + len(piece))
            if whole is None:
                return None
            self._cursor = Cursor(whole)
        return protocol

    def _udp(self) -> Datagram:
        source_port, target_port, length, checksum = (self._cursor.number(2) for _ in range(4))
        self._limit(length - UDP_HEADER if length else 0)
        payload = self._cursor.rest()
        pseudo_header = _sum(b"".join(self._addresses)) + UDP + length
        total = pseudo_header + source_port + target_port + length + checksum + _sum(payload)
        # A host that leaves the checksum to its interface captures only the pseudo-header's sum.
        offloaded = (checksum - pseudo_header) % 0xFFFF == 0
        if self._checkable and checksum and total % 0xFFFF and not offloaded:
            raise Skipped("bad UDP checksum")
        source, target = self._radio or map(ipaddress.ip_address, self._addresses)
        return Datagram(f"[{source}]:{source_port}", f"[{target}]:{target_port}", payload)


def find_udp(packet: bytes, fragments: Fragments, radio: Peers | None = None) -> Datagram | None:
    """The datagram that this packet holds or completes. `radio` names the peers of 6LoWPAN."""
    return _Packet(packet, fragments, radio).datagram()

"""Expands 6LoWPAN (RFC 4944, RFC 6282) to IPv6.

Peers go by their link-layer addresses, so that no compression context is needed. Addresses,
lengths and checksums in the expanded headers are zero.
"""

from torpor.explain.frames import Cursor, Fragments, Peers, Skipped
from torpor.explain.ip import FRAGMENT, FRAGMENT_UNIT, IPV6, UDP

MESH_MASK, MESH, NOT_LOWPAN = 0xC0, 0x80, 0x00
SHORT_ORIGIN, SHORT_FINAL, MORE_HOPS = 0x20, 0x10, 0x0F
BROADCAST = 0x50
FRAGMENT_MASK, FIRST_FRAGMENT, LATER_FRAGMENT = 0xF8, 0xC0, 0xE0
FRAGMENT_SIZE_MASK = 0x7FF
IPHC_MASK, IPHC, PLAIN_IPV6 = 0xE0, 0x60, 0x41
NHC_UDP_MASK, NHC_UDP, CHECKSUM_ELIDED = 0xF8, 0xF0, 0x04
NHC_EXTENSIONS = {0xE0: 0, 0xE2: 43, 0xE4: FRAGMENT, 0xE6: 60, 0xE8: 135, 0xEE: IPV6}
PORT_BASES = {4: 0xF0B0, 8: 0xF000, 16: 0}

# Inline bytes of IPHC's fields, by their mode bits
TRAFFIC_SIZES = (4, 3, 1, 0)
UNICAST_SIZES = (16, 8, 2, 0, 0, 8, 2, 0)
MULTICAST_SIZES = (16, 6, 4, 1, 6, 0, 0, 0)
PORT_BITS = ((16, 16), (16, 8), (8, 16), (4, 4))


def _compressed_protocol(dispatch: int) -> int:
    if dispatch & NHC_UDP_MASK == NHC_UDP:
        return UDP
    if dispatch & ~1 not in NHC_EXTENSIONS:
        raise Skipped(f"6LoWPAN next header {dispatch:#04x}")
    return NHC_EXTENSIONS[dispatch & ~1]


def _udp_header(cursor: Cursor, dispatch: int) -> bytes:
    source_bits, target_bits = PORT_BITS[dispatch & 3]
    source, target = divmod(cursor.number((source_bits + target_bits) // 8), 1 << target_bits)
    cursor.take(0 if dispatch & CHECKSUM_ELIDED else 2)
    ports = (PORT_BASES[source_bits] + source) << 16 | PORT_BASES[target_bits] + target
    return ports.to_bytes(4, "big") + bytes(4)


def _ipv6_header(cursor: Cursor) -> tuple[bytes, int | None]:
    """The header, and the next one's protocol if that is compressed too."""
    first = cursor.number()
    if first & IPHC_MASK != IPHC:
        raise Skipped(f"6LoWPAN dispatch {first:#04x}")
    second = cursor.number()
    has_context, next_compressed, hops_inline = second >> 7, first & 4, first & 3 == 0
    cursor.take(has_context + TRAFFIC_SIZES[first >> 3 & 3])
    inline = None if next_compressed else cursor.number()
    target_sizes = MULTICAST_SIZES if second & 8 else UNICAST_SIZES
    cursor.take(hops_inline + UNICAST_SIZES[second >> 4 & 7] + target_sizes[second & 7])
    protocol = _compressed_protocol(cursor.peek()) if inline is None else inline
    header = bytes([0x60, 0, 0, 0, 0, 0, protocol]) + bytes(33)
    return header, protocol if inline is None else None


def _extension(cursor: Cursor, dispatch: int, kind: int) -> tuple[bytes, int | None]:
    inline = None if dispatch & 1 else cursor.number()
    length = cursor.number()
    body = cursor.take(6 if kind == FRAGMENT else length)
    body += bytes((6 - len(body)) % 8)
    protocol = _compressed_protocol(cursor.peek()) if inline is None else inline
    return bytes([protocol, len(body) // 8]) + body, protocol if inline is None else None


def _expanded(cursor: Cursor) -> bytes:
    if cursor.peek() == PLAIN_IPV6:
        return cursor.rest()[1:]
    header, compressed = _ipv6_header(cursor)
    headers = [header]
    while compressed is not None:
        dispatch = cursor.number()
        if compressed == UDP:
            header, compressed = _udp_header(cursor, dispatch), None
        elif compressed == IPV6:
            header, compressed = _ipv6_header(cursor)
        else:
            header, compressed = _extension(cursor, dispatch, compressed)
        headers.append(header)
    return b"".join(headers) + cursor.rest()


def _mesh_ends(cursor: Cursor) -> Peers:
    first = cursor.number()
    cursor.take(first & MORE_HOPS == MORE_HOPS)
    origin = cursor.take(2 if first & SHORT_ORIGIN else 8)
    return origin.hex(":"), cursor.take(2 if first & SHORT_FINAL else 8).hex(":")


def expand(peers: Peers, payload: bytes, fragments: Fragments) -> tuple[Peers, bytes | None]:
    """The packet that this frame holds or completes, and between whom it goes."""
    cursor = Cursor(payload)
    if cursor.peek() & MESH_MASK == NOT_LOWPAN:
        raise Skipped("802.15.4 without 6LoWPAN")
    if cursor.peek() & MESH_MASK == MESH:
        peers = _mesh_ends(cursor)
    if cursor.peek() == BROADCAST:
        cursor.take(2)
    kind = cursor.peek() & FRAGMENT_MASK
    if kind not in (FIRST_FRAGMENT, LATER_FRAGMENT):
        return peers, _expanded(cursor)
    size = cursor.number(2) & FRAGMENT_SIZE_MASK
    key = (peers, size, cursor.number(2))
    if kind == FIRST_FRAGMENT:
        return peers, fragments.add(key, 0, _expanded(cursor), size)
    return peers, fragments.add(key, FRAGMENT_UNIT * cursor.number(), cursor.rest(), size)

"""Finds the CoAP messages in a capture, and keeps the reason for each frame that it skips."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from torpor.explain import lowpan, wpan
from torpor.explain.frames import Cursor, CutShort, Datagram, Fragments, Skipped
from torpor.explain.ip import find_udp
from torpor.explain.pcap import Frame, read_frames
from torpor.explain.traffic import decode_coap

# By the link types of tcpdump.org
IP_OFFSETS = {0: 4, 12: 0, 14: 0, 101: 0, 108: 4, 228: 0, 229: 0}
ETHERTYPE_AND_PAYLOAD_OFFSETS = {1: (12, 14), 113: (14, 16), 276: (0, 20)}
RADIO_OFFSETS_AND_FCS_SIZES = {195: (0, 2), 215: (6, 2), 230: (0, 0)}
RADIO_TAP = 283

ETHERTYPES_IP, ETHERTYPES_VLAN, ETHERTYPE_ARP = (0x0800, 0x86DD), (0x8100, 0x88A8, 0x9100), 0x0806
COAP_PORT = ":5683"
DTLS_VERSIONS = (b"\xfe\xff", b"\xfe\xfd")
TOKEN_MAX = 8


@dataclass(frozen=True)
class Packet:
    number: int  # from 1, as Wireshark counts
    datagram: Datagram
    message: Any


def _is_plausible(data: bytes, message: Any) -> bool:
    """Some DNS, QUIC and RTP decodes as CoAP, but not as a message that a server would take."""
    options = [option.number for option in message.opt.option_list()]
    needed = [message.code, *options[:1], *(number for number in options if number.is_critical())]
    known = all(getattr(number, "name", "(unknown)") != "(unknown)" for number in needed)
    return known and data[0] & 0xF <= TOKEN_MAX


def _coap(datagram: Datagram) -> Any:
    message = decode_coap(datagram.payload)
    on_its_port = datagram.source.endswith(COAP_PORT) or datagram.target.endswith(COAP_PORT)
    if message is not None and (on_its_port or _is_plausible(datagram.payload, message)):
        return message
    if datagram.payload[1:3] in DTLS_VERSIONS:
        raise Skipped("DTLS")
    raise Skipped("malformed CoAP" if on_its_port else "UDP that is not CoAP")


def _ip_packet(data: bytes, ethertype_at: int, payload_at: int) -> bytes:
    cursor = Cursor(data)
    ethertype = int.from_bytes(cursor.take(payload_at)[ethertype_at:][:2], "big")
    while ethertype in ETHERTYPES_VLAN:
        ethertype = cursor.number(4) & 0xFFFF
    if ethertype not in ETHERTYPES_IP:
        raise Skipped("ARP" if ethertype == ETHERTYPE_ARP else f"EtherType {ethertype:#06x}")
    return cursor.rest()


class Capture:
    def __init__(self, data: bytes) -> None:
        self.frames = 0
        self.unknown_links: set[int] = set()
        self._data = data
        self._fragments = Fragments()
        self._skipped: dict[str, list[int]] = defaultdict(list)

    def packets(self) -> Iterator[Packet]:
        for frame in read_frames(self._data):
            self.frames += 1
            self._fragments.frame = self.frames
            try:
                if datagram := self._datagram(frame):
                    yield Packet(self.frames, datagram, _coap(datagram))
            except Skipped as reason:
                snapped = isinstance(reason, CutShort) and frame.missing
                cause = "cut by the snap length" if snapped else str(reason)
                self._skipped[cause].append(self.frames)

    def skipped(self) -> dict[str, list[int]]:
        """Frame numbers, by the reason."""
        unfinished = self._fragments.unfinished()
        return self._skipped | ({"part of an incomplete packet": unfinished} if unfinished else {})

    def _datagram(self, frame: Frame) -> Datagram | None:
        if frame.link is None:
            raise Skipped("no packet")
        if frame.link == RADIO_TAP:
            return self._over_radio(wpan.from_tap(frame.data, frame.missing))
        if frame.link in RADIO_OFFSETS_AND_FCS_SIZES:
            offset, fcs_size = RADIO_OFFSETS_AND_FCS_SIZES[frame.link]
            return self._over_radio(wpan.without_fcs(frame.data[offset:], fcs_size, frame.missing))
        if frame.link in IP_OFFSETS:
            packet = frame.data[IP_OFFSETS[frame.link] :]
        elif frame.link in ETHERTYPE_AND_PAYLOAD_OFFSETS:
            packet = _ip_packet(frame.data, *ETHERTYPE_AND_PAYLOAD_OFFSETS[frame.link])
        else:
            self.unknown_links.add(frame.link)
            raise Skipped(f"link type {frame.link}")
        datagram = find_udp(packet, self._fragments)
        # ZEP starts as a CoAP message with the unassigned code 2.24 would.
        if datagram and datagram.payload.startswith(wpan.ZEP_MAGICS):
            return self._over_radio(wpan.from_zep(datagram.payload))
        return datagram

    def _over_radio(self, frame: bytes) -> Datagram | None:
        peers, packet = lowpan.expand(*wpan.open_frame(frame), self._fragments)
        return None if packet is None else find_udp(packet, self._fragments, peers)

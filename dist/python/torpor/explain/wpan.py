"""IEEE 802.15.4 frames of 2003 to 2015, and the headers that sniffers put before them."""

import binascii
import zlib

from torpor.explain.frames import Cursor, CutShort, Peers, Skipped

FRAME_TYPE, SECURED, SAME_PAN, NO_SEQUENCE, HAS_ELEMENTS = 0x07, 0x08, 0x40, 0x100, 0x200
DATA, MAC_COMMAND = 1, 3
VERSION_2015 = 2
ADDRESS_SIZES = (0, 0, 2, 8)
PAN_SIZE = 2
PAYLOAD_ELEMENTS_FOLLOW, PAYLOAD_FOLLOWS, LAST_PAYLOAD_ELEMENT = 0x7E, 0x7F, 0xF

TAP_FCS_TYPE = 0
TAP_FCS_SIZES = {b"\x00": 0, b"\x01": 2, b"\x02": 4}
ZEP_MAGICS = (b"EX\x01", b"EX\x02", b"EX\x03")
ZEP_DATA, ZEP_LENGTH_MASK, RADIO_FOUND_FCS_GOOD = 1, 0x7F, 0x80

BAD_CHECKSUM = "bad 802.15.4 checksum"
NO_DATA = "802.15.4 acknowledgement, beacon or command"
MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def _fcs(body: bytes, size: int) -> bytes:
    if size == 4:
        return zlib.crc32(body).to_bytes(4, "little")
    # The radio sends the lowest bit first, and crc_hqx takes the highest first.
    return binascii.crc_hqx(body.translate(MIRRORED), 0).to_bytes(2, "big").translate(MIRRORED)


def without_fcs(frame: bytes, size: int, missing: int = 0) -> bytes:
    """Some sniffers count the checksum in the frame's length, yet leave it out."""
    if missing > size:
        raise CutShort
    body = Cursor(frame).take(len(frame) + missing - size)
    if size and not missing and frame[-size:] != _fcs(body, size):
        raise Skipped(BAD_CHECKSUM)
    return body


def from_tap(data: bytes, missing: int) -> bytes:
    cursor, fcs_size = Cursor(data, "little"), 0
    cursor.take(2)
    fields = Cursor(cursor.take(cursor.number(2) - 4), "little")
    while fields.left:
        kind, length = fields.number(2), fields.number(2)
        value = fields.take(length + -length % 4)
        if kind == TAP_FCS_TYPE:
            if value[:1] not in TAP_FCS_SIZES:
                raise Skipped("unknown kind of 802.15.4 checksum")
            fcs_size = TAP_FCS_SIZES[value[:1]]
    return without_fcs(cursor.rest(), fcs_size, missing)


def from_zep(data: bytes) -> bytes:
    cursor = Cursor(data)
    first_version = cursor.take(3)[2] == 1
    if not first_version and cursor.number() != ZEP_DATA:
        raise Skipped(NO_DATA)
    _channel, _, _, has_fcs, *_, length = cursor.take(13 if first_version else 28)
    frame = cursor.take(length & ZEP_LENGTH_MASK)
    if has_fcs:
        return without_fcs(frame, 2)
    # The radio has put the signal strength and its own verdict in the checksum's place.
    body = Cursor(frame).take(len(frame) - 2)
    if not frame[-1] & RADIO_FOUND_FCS_GOOD:
        raise Skipped(BAD_CHECKSUM)
    return body


def _pans(is_2015: bool, same: bool, target_size: int, source_size: int) -> tuple[bool, bool]:
    """Whether the target's and the source's PAN are there (802.15.4-2015, table 7-2)."""
    if is_2015 and not source_size:
        return same != bool(target_size), False
    if is_2015 and target_size == source_size == 8:
        return not same, False
    return bool(target_size), bool(source_size) and not same


def _pass_elements(cursor: Cursor) -> None:
    element = None
    while cursor.left and element not in (PAYLOAD_ELEMENTS_FOLLOW, PAYLOAD_FOLLOWS):
        element, length = divmod(cursor.number(2) & 0x7FFF, 0x80)
        cursor.take(length)
    while cursor.left and element not in (PAYLOAD_FOLLOWS, LAST_PAYLOAD_ELEMENT):
        element, length = divmod(cursor.number(2) & 0x7FFF, 0x800)
        cursor.take(length)


def open_frame(frame: bytes) -> tuple[Peers, bytes]:
    cursor = Cursor(frame, "little")
    control = cursor.number(2)
    if (kind := control & FRAME_TYPE) != DATA:
        raise Skipped(NO_DATA if kind <= MAC_COMMAND else f"802.15.4 frame type {kind}")
    if control & SECURED:
        raise Skipped("secured by 802.15.4")
    is_2015 = control >> 12 & 3 == VERSION_2015
    target_size, source_size = ADDRESS_SIZES[control >> 10 & 3], ADDRESS_SIZES[control >> 14]
    target_pan, source_pan = _pans(is_2015, bool(control & SAME_PAN), target_size, source_size)
    cursor.take((not (is_2015 and control & NO_SEQUENCE)) + PAN_SIZE * target_pan)
    target = cursor.take(target_size)
    cursor.take(PAN_SIZE * source_pan)
    source = cursor.take(source_size)
    if is_2015 and control & HAS_ELEMENTS:
        _pass_elements(cursor)
    if not cursor.left:
        raise Skipped("802.15.4 with no payload outside information elements")
    return (source[::-1].hex(":"), target[::-1].hex(":")), cursor.rest()

"""`torpor inspect` finds the CoAP messages that tshark finds, and names the frames it skips."""

import contextlib
import gzip
import itertools
import random
import re
import struct
import zlib
from pathlib import Path

import aiocoap
import cbor2
import pytest
from scapy.layers.dns import DNS, DNSQR
from scapy.layers.dot15d4 import Dot15d4FCS
from scapy.layers.inet import IP, TCP, UDP, fragment
from scapy.layers.inet6 import (
    HBHOptUnknown,
    ICMPv6DestUnreach,
    IPv6,
    IPv6ExtHdrDestOpt,
    IPv6ExtHdrFragment,
    IPv6ExtHdrHopByHop,
    fragment6,
)
from scapy.layers.ipsec import ESP
from scapy.layers.l2 import ARP, CookedLinux, CookedLinuxV2, Dot1Q, Ether, Loopback
from scapy.utils import checksum

from support.captures import ETHERNET, RADIO, RADIO_NO_FCS, RADIO_TAP, RAW_IP, pcap, pcapng, tshark
from support.wire import WireSensor
from torpor.commands import inspect as inspect_command
from torpor.errors import Unusable
from torpor.explain.capture import Capture

ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
V4, V6 = IP(src="192.0.2.2", dst="192.0.2.1"), IPv6(src="2001:db8::2", dst="2001:db8::1")
TO_BROKER = UDP(sport=61617, dport=5683)
RPL = HBHOptUnknown(otype=0x63, optdata=bytes.fromhex("001e0200"))
MAC = bytes.fromhex("418800 2300 0100 0200")
IPHC, NHC_UDP = bytes.fromhex("7e33"), bytes.fromhex("f0 f0b1 1633 0000")
TI_RADIO_GOOD, TI_RADIO_BAD = b"\xd0\xeb", b"\xd0\x6b"

SENSOR = WireSensor(None, seed=bytes(32))
GENUINE = SENSOR.compact("7", counter=2)
FORGED = GENUINE[:4] + b"\x08" + GENUINE[5:]


def put(payload, path="/00", **options):
    message = aiocoap.Message(code=aiocoap.PUT, payload=payload, uri_path=[path[1:]], **options)
    message.mtype, message.mid, message.token = aiocoap.NON, 1, b""
    return message.encode()


def with_fcs(frame):
    return frame + Dot15d4FCS().compute_fcs(frame)


def zep(version, frame, has_fcs=True):
    head = b"EX\x01" if version == 1 else b"EX\x02\x01"
    head += bytes([26, 0, 1, has_fcs, 255]) + bytes(7 if version == 1 else 22)
    return bytes(ETHER / V4 / UDP(sport=17754, dport=17754) / (head + bytes([len(frame)]) + frame))


def tap(fcs_type, frame):
    channel = struct.pack("<HHHBx", 3, 3, 26, 0)
    return struct.pack("<xxH", 20) + channel + struct.pack("<HHB3x", 0, 1, fcs_type) + frame


def mac_2015(target_mode, source_mode, same_pan, pans, flags=0, elements=b""):
    control = 0x2001 | same_pan << 6 | target_mode << 10 | source_mode << 14 | flags
    target, source = (b"\x07" * (0, 0, 2, 8)[mode] for mode in (target_mode, source_mode))
    addresses = b"\x23\x00" * pans[0] + target + b"\x24\x00" * pans[1] + source
    return struct.pack("<H", control) + bytes(not flags & 0x100) + addresses + elements


def radio_fragments(message, tag, before=MAC, headers=IPHC + NHC_UDP, expanded=48):
    size = struct.pack(">HH", expanded + len(message), tag)
    first = before + bytes([0xC0]) + size[1:] + headers + message[:24]
    later = [
        before + bytes([0xE0]) + size[1:] + bytes([(expanded + at) // 8]) + message[at:][:32]
        for at in range(24, len(message), 32)
    ]
    return [(RADIO_NO_FCS, frame) for frame in [first, *later]]


def carriers(message):
    """Frames by name. Each list carries the message once."""
    udp, lowpan = TO_BROKER / message, IPHC + NHC_UDP + message
    plain_udp, rpl = bytes(V6 / udp)[40:], b"\xe1\x06" + bytes(RPL)
    hop_by_hop = V6 / IPv6ExtHdrHopByHop(options=[RPL]) / udp
    pseudo_header = bytes(V6)[8:] + struct.pack(">II", len(plain_udp), 17)
    offloaded = UDP(sport=61617, dport=5683, chksum=checksum(pseudo_header) ^ 0xFFFF)
    # By 802.15.4-2015, table 7-2: the address modes, PAN ID compression, and the PANs present
    table = [(0, 0, 0, (0, 0)), (0, 0, 1, (1, 0)), (2, 0, 0, (1, 0)), (3, 0, 1, (0, 0))]
    table += [(0, 2, 0, (0, 1)), (0, 3, 1, (0, 0)), (3, 3, 0, (1, 0)), (3, 3, 1, (0, 0))]
    table += [(2, 2, 0, (1, 1)), (2, 3, 1, (1, 0)), (3, 2, 0, (1, 1))]
    time_correction, vendor = bytes.fromhex("020f 0000"), bytes.fromhex("0490 010203ff")
    radio = {
        **{f"2015 {row[:3]}": mac_2015(*row) + lowpan for row in table},
        "no sequence number": mac_2015(2, 2, 1, (1, 0), 0x100) + lowpan,
        "header elements": mac_2015(2, 2, 1, (1, 0), 0x200, time_correction + b"\x80\x3f") + lowpan,
        "payload elements": mac_2015(2, 2, 1, (1, 0), 0x200, b"\x00\x3f" + vendor + b"\x00\xf8")
        + lowpan,
        "mesh": MAC + bytes.fromhex("b5 0009 0001") + lowpan,
        "deep mesh": MAC + bytes.fromhex("9f 20 0102030405060708 ffff") + lowpan,
        "mesh broadcast": MAC + bytes.fromhex("b5 0009 ffff 5007") + lowpan,
        "RPL compressed": MAC + IPHC + rpl + NHC_UDP + message,
        "RPL, then plain UDP": MAC + IPHC + b"\xe0\x11" + rpl[1:] + plain_udp,
        "RPL inline": MAC + b"\x7a\x33\x00" + bytes(hop_by_hop)[40:],
        "RPL tunnel": MAC + IPHC + rpl + b"\xee" + lowpan,
        "uncompressed": MAC + b"\x41" + bytes(hop_by_hop),
    }
    single = {
        "Ethernet": (ETHERNET, ETHER / V6 / udp),
        "VLAN with padding": (ETHERNET, bytes(ETHER / Dot1Q(vlan=5) / V4 / udp) + bytes(4)),
        "raw IP": (RAW_IP, V4 / udp),
        "BSD loopback": (0, Loopback(type=2) / V4 / udp),
        "cooked": (113, CookedLinux() / V6 / udp),
        "cooked 2": (276, CookedLinuxV2(proto=0x86DD) / bytes(V6 / udp)),
        "hop-by-hop": (RAW_IP, hop_by_hop),
        "destination options": (RAW_IP, V6 / IPv6ExtHdrDestOpt() / udp),
        "AH": (RAW_IP, IPv6(nh=51, **V6.fields) / (b"\x11\x04" + bytes(22) + plain_udp)),
        "tunnel": (RAW_IP, V4 / V6 / udp),
        "offloaded checksum": (RAW_IP, V6 / offloaded / message),
        "FCS": (RADIO, with_fcs(MAC + lowpan)),
        "PHY header": (
            215,
            bytes(4) + bytes([0xA7, len(MAC + lowpan) + 2]) + with_fcs(MAC + lowpan),
        ),
        "TAP": (RADIO_TAP, tap(0, MAC + lowpan)),
        "TAP with FCS": (RADIO_TAP, tap(1, with_fcs(MAC + lowpan))),
        "TAP with long FCS": (RADIO_TAP, tap(2, MAC + lowpan + crc32(MAC + lowpan))),
        "ZEP 1": (ETHERNET, zep(1, with_fcs(MAC + lowpan))),
        "ZEP 2": (ETHERNET, zep(2, with_fcs(MAC + lowpan))),
        "ZEP with signal strength": (ETHERNET, zep(1, MAC + lowpan + TI_RADIO_GOOD, False)),
        **{name: (RADIO_NO_FCS, frame) for name, frame in radio.items()},
    }
    ipv6_pieces = fragment6(V6 / IPv6ExtHdrFragment(id=1) / udp, 96)
    return {
        **{name: [(link, bytes(data))] for name, (link, data) in single.items()},
        "FCS counted but left out": [(RADIO, with_fcs(MAC + lowpan), -2)],
        "IPv4 fragments": [(RAW_IP, bytes(piece)) for piece in fragment(V4 / udp, 48)],
        "IPv6 fragments": [(RAW_IP, bytes(piece)) for piece in reversed(ipv6_pieces)],
        "fragments in a mesh": radio_fragments(message, 1, MAC + bytes.fromhex("b5 0009 0001")),
        "fragments with RPL": radio_fragments(message, 2, MAC, IPHC + rpl + NHC_UDP, 56),
    }


def crc32(data):
    return struct.pack("<I", zlib.crc32(data))


def obstacles(message):
    """Single frames from which no message can be had, each with the reason that must be given."""
    packet, frame = bytes(V6 / TO_BROKER / message), MAC + IPHC + NHC_UDP + message
    damaged = with_fcs(frame)[:30] + b"?" + with_fcs(frame)[31:]
    query = DNS(id=0x4001, qd=DNSQR(qname="example.org"))
    by_chance = bytes.fromhex("6081046a 40 d01a")  # an ETag, then the unassigned critical option 43
    return [
        ("bad 802.15.4 checksum", (RADIO, damaged)),
        ("bad 802.15.4 checksum", (RADIO_TAP, tap(1, damaged))),
        ("bad 802.15.4 checksum", (ETHERNET, zep(2, damaged))),
        ("bad 802.15.4 checksum", (ETHERNET, zep(1, frame + TI_RADIO_BAD, False))),
        ("secured by 802.15.4", (RADIO_NO_FCS, b"\x49\x98" + MAC[2:] + b"\x05" + bytes(40))),
        ("802.15.4 acknowledgement, beacon or command", (RADIO, with_fcs(b"\x02\x00\x07"))),
        ("part of an incomplete packet", radio_fragments(message, 9)[0]),
        (
            "part of an incomplete packet",
            (RAW_IP, bytes(fragment(V4 / TO_BROKER / message, 80)[0])),
        ),
        ("ARP", (ETHERNET, bytes(ETHER / ARP(hwsrc=ETHER.src, psrc=V4.src, pdst=V4.dst)))),
        ("TCP", (RAW_IP, bytes(V6 / TCP(dport=5683)))),
        ("ESP", (RAW_IP, bytes(V6 / ESP(data=bytes(40))))),
        ("DTLS", (RAW_IP, bytes(V6 / UDP(sport=9, dport=5684) / (b"\x17\xfe\xfd" + bytes(10))))),
        ("UDP that is not CoAP", (RAW_IP, bytes(V4 / UDP(sport=4000, dport=53) / query))),
        ("UDP that is not CoAP", (RAW_IP, bytes(V4 / UDP(sport=4000, dport=4001) / by_chance))),
        # From here on tshark shows the start of a message, and marks it.
        ("ICMP", (RAW_IP, bytes(V6 / ICMPv6DestUnreach() / packet))),
        ("bad UDP checksum", (RAW_IP, packet[:-1] + bytes([packet[-1] ^ 1]))),
        ("cut by the snap length", (RAW_IP, packet, -3)),
        ("cut by the snap length", (RADIO, with_fcs(frame), -3)),
        ("cut by the snap length", (RADIO_NO_FCS, frame, -1)),
        ("shorter than its headers say", (RAW_IP, packet[:-3])),
    ]


@pytest.fixture
def inspect(torpor):
    Path("key").write_bytes(cbor2.dumps(SENSOR.key.cose))
    Path("like").write_bytes(SENSOR.signed("1", counter=1))

    def run(capture, code=0):
        Path("input").write_bytes(capture)
        result = torpor("inspect", "input", "--key", "key", "--like", "like", code=code)
        return re.sub(" +", " ", result.output)

    return run


def verdicts(text):
    return {int(n): word for n, word in re.findall(r"(?s)frame (\d+) .*?verdict (\w+)", text)}


def skipped(text):
    lines = re.findall(r"skipped \d+ frames? \((.*)\): (.*)", text)
    return {int(number): cause for numbers, cause in lines for number in numbers.split(", ")}


@pytest.mark.parametrize(
    ("update", "verdict"), [(GENUINE, "verified"), (FORGED, "refused")], ids=["genuine", "forged"]
)
def test_a_reading_is_judged_in_every_frame_where_tshark_finds_it(
    inspect, tmp_path, update, verdict
):
    cases = carriers(put(update))
    names = [name for name, frames in cases.items() for _ in frames]
    capture = pcapng([frame for frames in cases.values() for frame in frames])
    rows = tshark(tmp_path, capture, ["frame.number", "coap.payload_length"], "-Ycoap")
    assert [(names[int(n) - 1], int(size)) for n, size in rows] == [(c, len(update)) for c in cases]
    text = inspect(capture, code=int(verdict == "refused"))
    assert verdicts(text) == {int(number): verdict for number, _ in rows}
    assert "skipped" not in text


def test_what_cannot_be_read_is_named_and_not_refused(inspect, tmp_path):
    causes, frames = zip(*obstacles(put(FORGED)), strict=True)
    capture = pcapng(frames)
    sound = "coap && !icmpv6 && !(udp.checksum.status == 0) && frame.len == frame.cap_len"
    sound += " && !_ws.malformed && !udp.length.bad"
    assert (
        tshark(tmp_path, capture, ["frame.number"], "-oudp.check_checksum:TRUE", "-Y", sound) == []
    )
    text = inspect(capture)
    assert skipped(text) == dict(enumerate(causes, 1))
    assert f"0 CoAP messages in {len(frames)} frames" in text


def test_every_kind_of_file_gives_the_same(inspect, tmp_path):
    genuine, forged = (V6 / TO_BROKER / put(update) for update in (GENUINE, FORGED))
    frames = [(ETHERNET, bytes(ETHER / genuine)), (RAW_IP, bytes(forged))]
    for capture in (
        pcapng(frames),
        pcapng(frames, ">"),
        pcapng(frames[:1]) + pcapng(frames[1:]),
        gzip.compress(pcapng(frames)),
        gzip.compress(pcap(RAW_IP, [bytes(genuine), bytes(forged)], ">")),
    ):
        assert tshark(tmp_path, capture, ["frame.number"], "-Ycoap") == [["1"], ["2"]]
        assert verdicts(inspect(capture, code=1)) == {1: "verified", 2: "refused"}


def test_what_leaves_part_of_the_file_unread_is_an_error(inspect, monkeypatch):
    frames = [(147, b"private"), (RAW_IP, bytes(V6 / TO_BROKER / put(GENUINE)))]
    text = inspect(pcapng(frames), code=2)
    assert (skipped(text), verdicts(text)) == ({1: "link type 147"}, {2: "verified"})
    assert "cut short" in inspect(pcapng(frames[1:])[:-5], code=2)
    assert "gzip compression is damaged" in inspect(gzip.compress(pcapng(frames))[:-9], code=2)
    monkeypatch.setattr(inspect_command, "CAPTURE_MAX", 2**20)
    assert "unpacks to more than 1 MiB" in inspect(gzip.compress(bytes(2**21)), code=2)


def test_other_peoples_puts_are_no_readings(inspect, tmp_path):
    bodies = [b"on", b"1", b"21.5," * 20, b'{"colour": "%s"}' % (b"red" * 30)]
    messages = [put(body, path) for body in bodies for path in ("/led", "/LED", "/10")]
    capture = pcap(RAW_IP, [bytes(V6 / TO_BROKER / message) for message in messages])
    text = inspect(capture)
    assert "verdict" not in text
    rows = tshark(tmp_path, capture, ["coap.opt.uri_path_recon", "coap.payload_length"])
    shown = re.findall(r"PUT (\S+), .*\n payload (.*)", text)
    assert [[path, str(len(body))] for path, body in shown] == rows


def test_fragments_in_any_order_repeated_and_under_a_used_tag(inspect):
    frames = radio_fragments(put(GENUINE), 7)
    for order in itertools.permutations(frames):
        assert verdicts(inspect(pcapng(order))) == {len(frames): "verified"}
    again = radio_fragments(put(SENSOR.compact("9", counter=3)), 7)
    text = inspect(pcapng([*frames, frames[-1], *again]))
    assert list(verdicts(text).values()) == ["verified"] * 2
    assert skipped(text) == {len(frames) + 1: "a repeated fragment"}


def test_damaged_frames_and_files_raise_nothing_unexpected():
    rng = random.Random(1)
    frames = [frame[:2] for each in carriers(put(GENUINE)).values() for frame in each]

    def damaged(data):
        data = bytearray(data[: rng.choice([None, rng.randrange(1, len(data))])])
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(min(len(data), rng.choice([24, 200])))] = rng.randrange(256)
        return bytes(data)

    capture = Capture(pcapng([(link, damaged(data)) for link, data in frames * 200]))
    assert list(capture.packets()) and capture.frames == len(frames) * 200
    for _ in range(1000):
        with contextlib.suppress(Unusable):
            list(Capture(damaged(pcapng(rng.sample(frames, 2)))).packets())


def dissected(tmp_path, frames, *fields):
    names = [field if "." in field else f"torpor.{field}" for field in fields]
    return tshark(tmp_path, pcapng(frames), names, "-Ycoap", dissector="torpor_update")


def test_the_dissector_reads_a_compact_reading_in_every_frame(tmp_path):
    cases = carriers(put(SENSOR.compact("21.50", counter=70_000, time=1_700_000_000)))
    frames = [frame for each in cases.values() for frame in each]
    rows = dissected(tmp_path, frames, "topic", "counter", "value", "time", "malformed")
    assert rows == [["0", str(70_000 % 65536), "21.50", "1700000000", ""]] * len(cases)


def test_the_dissector_shows_every_kind_of_update(tmp_path):
    signature, whole = bytes(range(64)), SENSOR.signed("1", counter=9)

    def compact(*items):
        return b"\x03\x00\x09" + b"".join(map(cbor2.dumps, items)) + signature

    cases = {
        compact(-3, -5, 2, 7, 0, -(2**63)): "-0.005,7e2,-9223372036854775808",
        compact(True, None, "Malmö", b"\x01\xab", False): "true,null,Malmö,01ab,false",
    }
    faulty = [compact(5), compact(33, 1), compact([]), b"\x03\x00\x09\x65ab" + signature]
    messages = list(
        map(put, [*cases, *faulty, b"\x83\x00\x09" + bytes(80), b"\x20\x00\x09" + whole])
    )
    messages += [put(b"on", "/LED"), put(GENUINE, "/led"), put(GENUINE, content_format=42)]
    frames = [(RAW_IP, bytes(V6 / TO_BROKER / message)) for message in messages]
    fields = ["topic", "value", "signature", "malformed", "ciphertext", "object", "_ws.lua.error"]
    rows = dissected(tmp_path, frames, *fields)
    assert rows[:2] == [["3", shown, signature.hex(), "", "", "", ""] for shown in cases.values()]
    assert [bool(row[3]) and not row[6] for row in rows[2:6]] == [True] * 4
    assert rows[6] == ["3", "", "", "", bytes(80).hex(), "", ""]
    assert rows[7] == ["", "", "", "", "", whole.hex(), ""]
    assert rows[8:] == [[""] * 7] * 3


def test_a_private_reading_is_never_shown_as_values(inspect, tmp_path):
    like_a_number, signature = bytes.fromhex("21 1b 01020304050607"), bytes(range(128, 192))
    bodies = [b"\x43\x00\x09" + like_a_number + signature, b"ALARM " * 20]
    frames = [(RAW_IP, bytes(V6 / TO_BROKER / put(body))) for body in bodies]
    rows = dissected(tmp_path, frames, "private", "topic", "encrypted", "value", "malformed")
    assert rows == [["1", "3", like_a_number.hex(), "", ""], [""] * 5]
    text = inspect(pcapng(frames), code=1)
    assert f"{like_a_number.hex()}: encrypted" in text
    assert text.count("compact, private") == 1

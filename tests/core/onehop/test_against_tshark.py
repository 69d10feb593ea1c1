"""What we write, and what we read, is what Wireshark takes the frames to mean."""

import errno
import itertools
import random
import struct
import subprocess

import pytest

from support.driver import ask
from support.paths import ROOT

DRIVER = ROOT / "tests/core/onehop/onehop_driver.c"
SOURCE, OTHER = bytes(range(2, 10)), bytes(range(3, 11))
MAC_HEADER = b"\x41\xdc\x00\x23\x00" + bytes(range(8)) + SOURCE[::-1]
LINKTYPE_NO_CHECKSUM = 230
UDP, ICMP = 17, 58
UDP_FIELDS = ["ipv6.hlim", "udp.srcport", "udp.dstport", "udp.checksum", "udp.payload"]


def dissect(tmp_path, frames, wanted, fields):
    records = [MAC_HEADER + frame for frame in frames]
    (tmp_path / "pcap").write_bytes(
        struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 127, LINKTYPE_NO_CHECKSUM)
        + b"".join(struct.pack("<4I", 0, 0, len(each), len(each)) + each for each in records)
    )
    command = ["tshark", "-r", tmp_path / "pcap", "-d", "wpan.panid==0x23,6lowpan", "-Y", wanted]
    command += ["-T", "fields", *(f"-e{field}" for field in fields)]
    return [line.split("\t") for line in subprocess.check_output(command, text=True).splitlines()]


def datagrams(tmp_path, frames):
    """The hop limit and the bytes of each UDP datagram, as the driver prints them."""
    found = []
    for hops, *words, payload in dissect(tmp_path, frames, "udp", UDP_FIELDS):
        source, destination, checksum = (int(word, 0) for word in words)
        head = struct.pack(">4H", source, destination, 8 + len(payload) // 2, checksum)
        found.append(f"{UDP} {hops} 0 {head.hex()}{payload}")
    return found


def put(room, packet, protocol=UDP, hops=64, group=0):
    (line,) = ask(DRIVER, [f"put {room} {protocol} {hops} {group} {packet.hex()}"])
    return [bytes.fromhex(frame) for frame in line.split(",")[:-1]]


def get(frames, sources=None):
    pairs = zip(sources or [SOURCE] * len(frames), frames, strict=True)
    return ask(DRIVER, (f"get {(source + frame).hex()}" for source, frame in pairs))


def udp(size, source=0xF0B1):
    return struct.pack(">4H", source, 40000, 8 + size, 0x1234) + random.Random(size).randbytes(size)


def test_every_size_is_sent_whole_and_read_back(tmp_path):
    sizes = [*range(200), 1231, 1232]
    cases = list(zip(sizes, itertools.cycle([102, 32, 81]), itertools.cycle([64, 7])))
    packets = [udp(size, 0xF0B1 if size % 5 else 40001) for size in sizes]
    asked = zip(cases, packets, strict=True)
    lines = ask(DRIVER, (f"put {room} {UDP} {hops} 0 {p.hex()}" for (_, room, hops), p in asked))
    frames = [bytes.fromhex(frame) for line in lines for frame in line.split(",")[:-1]]
    expected = [f"{UDP} {case[2]} 0 {p.hex()}" for case, p in zip(cases, packets, strict=True)]
    assert datagrams(tmp_path, frames) == expected
    assert [line for line in get(frames) if line != "more"] == expected


def test_a_datagram_that_just_fits_is_one_frame():
    assert [len(frame) for frame in put(102, udp(94))] == [102]
    assert len(put(102, udp(95))) == 2


def test_a_solicitation_goes_to_all_routers(tmp_path):
    frames = put(102, bytes([133]) + bytes(7), ICMP, 255, 2)
    fields = ["ipv6.src", "ipv6.dst", "ipv6.hlim", "icmpv6.type"]
    assert dissect(tmp_path, frames, "icmpv6", fields) == [
        ["fe80::3:405:607:809", "ff02::2", "255", "133"]
    ]


def test_every_form_of_the_header_is_read(tmp_path):
    chance = random.Random(1)
    frames = []
    for flow, hops, contexts, ports in itertools.product(range(4), range(4), (0, 1), range(5)):
        compressed = ports < 4
        frame = bytes([0x60 | flow << 3 | compressed << 2 | hops, contexts << 7 | 0x33])
        frame += bytes(contexts) + chance.randbytes([4, 3, 1, 0][flow])
        frame += (b"" if compressed else bytes([UDP])) + (b"" if hops else b"\x09")
        if compressed:
            frame += bytes([0xF0 | ports]) + b"\x9c\x41\x9c\x43"[: [4, 3, 3, 1][ports]] + b"ck"
        frames.append(frame + (b"hello" if compressed else udp(5)))
    assert get(frames) == datagrams(tmp_path, frames)


@pytest.mark.parametrize(
    ("frame", "error"),
    [
        ("", errno.ENOTSUP),
        ("41" + "00" * 48, errno.ENOTSUP),
        ("7e77 f0 9c419c42 1234", errno.ENOTSUP),
        ("7e23 0001 f0 9c419c42 1234", errno.ENOTSUP),
        ("7a3b 3a 1a" + "00" * 8, errno.ENOTSUP),
        ("7a33 06" + "00" * 20, errno.ENOTSUP),
        ("7e33 f4 9c419c42", errno.ENOTSUP),
        ("7e33 f0 9c419c42 12", errno.EBADMSG),
        ("c02f 0001 7e33 f0 9c419c42 1234", errno.EBADMSG),
        ("c501 0001 7e33 f0 9c419c42 1234", errno.EBADMSG),
        ("c031 0001 7e33 f0 9c419c42 1234 0000", errno.EBADMSG),
        ("e000 0000 00", errno.ENOENT),
    ],
    ids=[
        *("empty", "uncompressed", "by context", "short source", "RPL's group", "TCP"),
        *("no checksum", "cut", "too small", "too large", "overfull", "stray fragment"),
    ],
)
def test_a_refused_frame_does_not_disturb_reassembly(frame, error):
    first, last = put(102, udp(150))
    answers = get([first, bytes.fromhex(frame), last])
    assert answers == ["more", str(error), f"{UDP} 64 0 {udp(150).hex()}"]


def test_only_the_next_fragment_from_the_same_neighbour_counts():
    first, second, last = put(102, udp(250))
    retagged = second[:3] + b"x" + second[4:]
    frames = [first, first, last, retagged, second, second, second, last + b"x", last, last]
    sources = [OTHER if index == 4 else SOURCE for index in range(len(frames))]
    stray, malformed, whole = str(errno.ENOENT), str(errno.EBADMSG), f"{UDP} 64 0 {udp(250).hex()}"
    assert get(frames, sources) == (
        ["more", "more", stray, stray, stray, "more", stray, malformed, whole, stray]
    )

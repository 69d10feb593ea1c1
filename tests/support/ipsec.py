"""The other side of the IPsec tests: scapy as the standard host, and the format of
doc/spec/ipsec.md written a second time."""

import hmac
import re
import struct
import subprocess
from dataclasses import dataclass, field

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from scapy.layers import ipsec
from scapy.layers.inet import UDP
from scapy.layers.inet6 import IPv6

from support.paths import built

NODE = "2001:db8::2"
HOST = "2001:db8:1::2"
PORT = 5683
COMPRESSED = 253
SPI_OUT, SPI_IN = 0x1001, 0x2002

# name: cipher, its key size, MAC, its key size, ICV size
SUITES = {
    "ccm8": ("AES-CCM", 19, "NULL", 0, 8),
    "ccm12": ("AES-CCM", 19, "NULL", 0, 12),
    "ccm16": ("AES-CCM", 19, "NULL", 0, 16),
    "cbc-sha1": ("AES-CBC", 16, "HMAC-SHA1-96", 20, 12),
    "cbc-xcbc": ("AES-CBC", 16, "AES-XCBC-MAC-96", 16, 12),
    "cbc-sha256": ("AES-CBC", 16, "SHA2-256-128", 32, 16),
    "ah-sha1": (None, 0, "HMAC-SHA1-96", 20, 12),
    "ah-xcbc": (None, 0, "AES-XCBC-MAC-96", 16, 12),
    "ah-sha256": (None, 0, "SHA2-256-128", 32, 16),
}


class Xcbc:
    """RFC 3566, which scapy lacks, in the shape of its other MACs."""

    def __init__(self, key, *_):
        self.key, self.data = key, b""

    def update(self, data):
        self.data += data

    def finalize(self):
        derive = Cipher(algorithms.AES(self.key), modes.ECB()).encryptor()
        k1, k2, k3 = (derive.update(bytes([number]) * 16) for number in (1, 2, 3))
        data, mask = self.data, k2
        if not data or len(data) % 16:
            data, mask = data + b"\x80" + bytes(-(len(data) + 1) % 16), k3
        data = data[:-16] + bytes(a ^ b for a, b in zip(data[-16:], mask, strict=True))
        return Cipher(algorithms.AES(k1), modes.CBC(bytes(16))).encryptor().update(data)[-16:]

    def verify(self, icv):
        if not hmac.compare_digest(self.finalize()[: len(icv)], icv):
            raise InvalidSignature


ipsec.AUTH_ALGOS["AES-XCBC-MAC-96"] = ipsec.AuthAlgo(
    "AES-XCBC-MAC-96", mac=Xcbc, digestmod=lambda: None, icv_size=12
)


def key_size(suite):
    return SUITES[suite][1] + SUITES[suite][3]


def association(suite, spi, key, tunnel=None, **options):
    """scapy's association; `tunnel` is a pair of outer addresses."""
    cipher, cipher_size, mac, _, icv_size = SUITES[suite]
    if cipher:
        options |= {"crypt_algo": cipher, "crypt_key": key[:cipher_size]}
    if cipher == "AES-CCM":
        options["crypt_icv_size"] = icv_size
    if tunnel:
        options["tunnel_header"] = IPv6(src=tunnel[0], dst=tunnel[1])
    protocol = ipsec.ESP if cipher else ipsec.AH
    return ipsec.SecurityAssociation(
        protocol, spi, auth_algo=mac, auth_key=key[cipher_size:], **options
    )


def datagram(source, destination, payload=b"21.5 C", sport=PORT, dport=PORT, **header):
    return bytes(
        IPv6(src=source, dst=destination, **header) / UDP(sport=sport, dport=dport) / payload
    )


def repack(packet, protocol, payload):
    """The fixed header of `packet` over another payload."""
    return packet[:4] + struct.pack("!HB", len(payload), protocol) + packet[7:40] + payload


def with_udp(header, ports, payload):
    sport, dport = struct.unpack("!HH", ports)
    pseudo = IPv6(repack(header, 17, b""))
    return bytes(IPv6(src=pseudo.src, dst=pseudo.dst) / UDP(sport=sport, dport=dport) / payload)[
        40:
    ]


def in_udp(packet, sport=4500):
    return repack(packet, 17, with_udp(packet, struct.pack("!HH", sport, 4500), packet[40:]))


def from_udp(packet):
    return repack(packet, 50, packet[48:]) if packet[6] == 17 else packet


def expand(packet):
    """The standard form of a packet without extension headers."""
    if packet[6] != COMPRESSED:
        return packet
    rest = bytearray(packet[40:])

    def take(count):
        taken = bytes(rest[:count])
        del rest[:count]
        return taken

    control = take(1)[0]
    spi = take(4 if control & 4 else 2).rjust(4, b"\0")
    sequence = take(2 + (control & 3)).rjust(4, b"\0")
    kind, size = control >> 5 & 3, control >> 3 & 3
    if not control & 0x80:
        iv = (take(4) if size == 2 else bytes(4)) + sequence if size else b""
        packet = repack(packet, 50, spi + sequence + iv + rest)
        return in_udp(packet) if kind else packet

    following = [None, 17, 58, 41][kind] or take(1)[0]
    words = take(1)[0] if size == 2 else [4, 6][size]
    icv = take(16) + bytes(4) if size == 1 else take(words * 4 - 4)
    if kind == 1:
        rest = with_udp(packet, take(4), bytes(rest))
    elif kind == 3:
        elided = take(1)[0]
        inner = (b"\x60\0\0\0" if elided & 0x10 else take(4)) + bytes(2)
        inner += (b"\x11" if elided & 8 else take(1)) + (b"\x40" if elided & 4 else take(1))
        inner += (packet[8:24] if elided & 2 else take(16)) + (
            packet[24:40] if elided & 1 else take(16)
        )
        rest = repack(
            inner, inner[6], with_udp(inner, take(4), bytes(rest)) if elided & 8 else rest
        )
    return repack(packet, 51, bytes([following, words, 0, 0]) + spi + sequence + icv + rest)


def unseal(sa, packet, **options):
    """What a standard host makes of a packet; raises if it is not authentic."""
    return bytes(sa.decrypt(IPv6(from_udp(expand(packet))), **options))


def seal(sa, packet, **options):
    return bytes(sa.encrypt(IPv6(packet), **options))


def provision(run, suite, peer=HOST, flags="", rule="", index=0):
    """Keys a node by hand through `run`, which gives a command's output. Returns both keys."""
    key_in = bytes(range(index + 1, index + 1 + key_size(suite)))
    run(f"ipsec peer {index} {peer} {suite} torpor-only {flags}")
    key_out = bytes.fromhex(
        re.search(r"key (\w+)$", run(f"ipsec key {index} out {SPI_OUT} new"), re.M)[1]
    )
    run(f"ipsec key {index} in {SPI_IN} {key_in.hex()}")
    run(f"ipsec rule {index} protect {index} {rule}")
    return key_out, key_in


def counts(text):
    """The counters of a listing that are not zero."""
    return {name: int(value) for name, value in re.findall(r"^([\w ]+): ([1-9]\d*)$", text, re.M)}


@dataclass
class Answer:
    status: str = ""
    text: str = ""
    inside: list = field(default_factory=list)
    outside: list = field(default_factory=list)
    result: list = field(default_factory=list)
    times: list = field(default_factory=list)


class Driver:
    """tests/core/ipsec/ipsec_driver.c"""

    def __init__(self, seed="seed"):
        program = built("tests/core/ipsec/ipsec_driver.c")
        self.popen = subprocess.Popen(
            [program, seed], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, verb, data=b""):
        self.popen.stdin.write(f"{verb} {data.hex()}\n")
        self.popen.stdin.flush()
        answer = Answer()
        while not (line := self.popen.stdout.readline()).startswith("="):
            assert line, "the driver ended"
            if match := re.fullmatch(r"(inside|outside|result) (\w*) (\d+)\n", line):
                getattr(answer, match[1]).append(bytes.fromhex(match[2]))
                answer.times.append(int(match[3]))
            else:
                answer.text += line
        answer.status = line[1:-1]
        return answer

    def run(self, command):
        answer = self.ask(command)
        assert answer.status == "0", answer.text
        return answer.text

    def send(self, packet):
        answer = self.ask("send", packet)
        assert answer.status == "sealed"
        return answer.outside[0]

    def drop(self, verb, packet):
        """Why the packet is dropped."""
        answer = self.ask(verb, packet)
        assert not answer.inside and not answer.outside
        return answer.status

    def compress(self, packet):
        return self.ask("compress", packet).result[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.communicate()
        assert self.popen.returncode == 0

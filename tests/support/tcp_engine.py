"""The TCP engine in a process of its own, with Scapy for its segments."""

import socket
import subprocess
from types import SimpleNamespace

from scapy.layers.inet import TCP
from scapy.layers.inet6 import IPv6

from support.paths import ROOT, built

DRIVER = "tests/core/tcp/engine_driver"
NODE = "2001:db8::2"
PEER = "2001:db8::1"
SACK, ECN, FAST_OPEN, KEEPALIVE, COCOA = 0x02, 0x04, 0x08, 0x10, 0x40
ECT, CE = 2, 3
DEFAULTS = {
    "features": 0,
    "segments": 1,
    "mss": 1220,
    "hold": 50,
    "timeout": 180_000,
    "keepalive": 7_200_000,
    "tail_probe": 200,
    "connections": 2,
}


def packed(address):
    return socket.inet_pton(socket.AF_INET6, address)


def stream(start, end):
    """The bytes at these offsets of every test stream."""
    return bytes(offset % 251 for offset in range(start, end))


def option(packet, name):
    """The value of a TCP option, or None."""
    return dict(packet[TCP].options).get(name)


def data_of(packet):
    return bytes(packet[TCP].payload)


class Engine:
    def __init__(self, sanitized=True):
        self._process = subprocess.Popen(
            [built(f"{DRIVER}.c") if sanitized else ROOT / "build" / DRIVER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.now = 0
        self.idle = None
        self.words = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()
        assert self._process.returncode == 0

    def call(self, command, *arguments):
        """The number that ends the answer; the rest is left in `words`."""
        texts = [value.hex() if isinstance(value, bytes) else int(value) for value in arguments]
        print(self.now % 2**32, command, *texts, file=self._process.stdin, flush=True)
        *self.words, result = self._process.stdout.readline().split()
        return int(result)

    def boot(self, secret=bytes(16), **settings):
        """Starts afresh, with only the flash left. Raises ValueError for unusable settings."""
        if self.call("init", *{**DEFAULTS, **settings}.values(), packed(NODE), secret) < 0:
            raise ValueError(" ".join(self.words))

    def input(self, datagram):
        ecn = datagram[1] >> 4 & 3
        return self.call("input", ecn, datagram[8:24], datagram[24:40], datagram[40:])

    def poll(self):
        """The datagrams to send. Sets `idle` to the time until the next poll, or to None."""
        idle = self.call("poll")
        self.idle = None if idle < 0 else idle
        datagrams = []
        for word in self.words:
            ecn, remote, segment = word.split(",")
            start = f"60{ecn}00000{len(segment) // 2:04x}0640"
            datagrams.append(bytes.fromhex(start + packed(NODE).hex() + remote + segment))
        return datagrams

    def read(self, conn, size=65535):
        """Bytes, which are empty at the end of the stream, or a negative errno."""
        result = self.call("read", conn, size)
        return result if result < 0 else bytes.fromhex("".join(self.words))

    def status(self, conn):
        features = self.call("status", conn)
        names = ["sent", "received", "retransmissions", "timeouts", "rtt", "rto"]
        counters = dict(zip(names, map(int, self.words[1:]), strict=True))
        return SimpleNamespace(state=self.words[0], features=features, **counters)


def parse(datagram):
    """A Scapy packet, after Scapy has confirmed its checksum."""
    packet = IPv6(datagram)
    again = packet.copy()
    del again[TCP].chksum
    assert IPv6(bytes(again))[TCP].chksum == packet[TCP].chksum
    return packet

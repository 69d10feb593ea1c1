"""Native RIOT nodes on emulated IEEE 802.15.4, through RIOT's ZEP dispatcher.

    with Air(tmp_path) as air:                      # Air(tmp_path, links=[(1, 2), (2, 3)]) for hops
        router = air.start(1, router_elf)           # a support.process.Process; 1 is its number
        sensor = air.start(2, sensor_elf, env={"TORPOR_BROKER": address(1)})
        ...
        air.frames(source=2)                        # what it has sent; air.save(path) for tshark

A node misses frames while its radio is busy. With Air(tmp_path, lossless=True) it misses none
unless its radio is off, provided that no node asks for link-layer acknowledgements. With `links`,
`loss` is the share of frames that each link drops in each direction.

A node keeps its flash file when it is started again. For a router with an uplink, give Air a
`host` from the `network` fixture, call `uplink(host)`, and start the router with "tap0".
"""

import contextlib
import ctypes
import fcntl
import ipaddress
import itertools
import os
import socket
import struct
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from support import process
from support.paths import ROOT
from support.riot import RIOTBASE

PREFIX = "2001:db8::"
HOST = "2001:db8:1::2"
# Build settings that make apps/border_router fit `uplink`
STATIC_UPLINK = {"PREFIX_CONF": "static", "IPV6_DEFAULT_ROUTER": "fe80::1"}

ZEP_HEADER = 32
ZEP_DATA = 1
ZEP_HELLO = 255
FRAME_ACK = 2
LINKTYPE_IEEE802_15_4 = 195
CLONE_NEWNET = 0x40000000


def eui64(number):
    return bytes([2, 0, 0, 0, 0, 0, 0, number])


def address(number, prefix=PREFIX):
    """The node's address; `prefix="fe80::"` gives the link-local one."""
    return str(ipaddress.IPv6Address(prefix) + number)


def dispatcher():
    """RIOT's ZEP dispatcher, built outside RIOT's tree."""
    program = ROOT / "build/riot/zep_dispatch"
    program.parent.mkdir(parents=True, exist_ok=True)
    with program.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Its Makefile would otherwise make a `bin` folder in the checkout.
        command = ["make", "-s", "-C", f"{RIOTBASE}/dist/tools/zep_dispatch", "--old-file=bin"]
        subprocess.run(
            [*command, f"DISPATCH={program}", program], check=True, env={"PATH": os.environ["PATH"]}
        )
    return program


def uplink(host):
    """Makes `host` the Linux end of a router built with STATIC_UPLINK, at the address HOST."""
    host.ip("tuntap add tap0 mode tap")
    host.ip("link set tap0 up")
    host.ip("address add fe80::1/64 dev tap0")
    host.ip(f"address add {HOST}/64 dev tap0")
    host.ip(f"route add {PREFIX}/64 via 2001:db8:1::1 dev tap0")


def udp_socket(host=None):
    """A socket in the namespace of `host`, or in this one."""
    made = []

    def make():
        if host:
            with Path("/run/netns", host.name).open() as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
        made.append(socket.socket(socket.AF_INET6, socket.SOCK_DGRAM))

    thread = threading.Thread(target=make)
    thread.start()
    thread.join()
    return made[0]


@dataclass
class Frame:
    """One frame as it was sent, checksum included."""

    time: float
    data: bytes

    @property
    def is_ack(self):
        return self.data[0] & 7 == FRAME_ACK

    @property
    def _addresses(self):
        sizes = {0: 0, 2: 2, 3: 8}
        destination, source = sizes[self.data[1] >> 2 & 3], sizes[self.data[1] >> 6]
        start = 5 + destination + (0 if self.data[0] & 0x40 else 2)
        return self.data[5 : 5 + destination][::-1], self.data[start : start + source][::-1]

    @property
    def destination(self):
        return self._addresses[0]

    @property
    def source(self):
        return self._addresses[1]


class Air:
    """The dispatcher, a capture of all it carries, and the nodes. Without `links`, all hear all."""

    def __init__(self, folder, links=None, host=None, lossless=False, loss=0):
        self.folder = Path(folder)
        self.host = host
        self.captured = []
        self._group = process.Group()
        self._nodes = []
        self._sniffer = udp_socket(host)
        self._listening = True
        self._reader = threading.Thread(target=self._capture, daemon=True)
        self._links = links
        self._quality = f" {1 - loss} {1 - loss}" if loss else ""
        self._mode = {"TORPOR_LOSSLESS_RADIO": "1"} if lossless else {}
        self.port = process.free_port()

    def spawn(self, *args, **popen):
        """Starts a program beside the nodes, in the same namespace."""
        return self._group.spawn(*(self.host.prefix if self.host else []), *args, **popen)

    def _topology(self):
        numbers = sorted(set(itertools.chain(*self._links)))
        lines = [f"n{number} := {eui64(number).hex(':')}" for number in numbers]
        lines += [f"n{one} n{other}{self._quality}" for one, other in self._links]
        (self.folder / "topology").write_text("\n".join(lines) + "\n")
        return ["-t", self.folder / "topology"]

    def __enter__(self):
        options = self._topology() if self._links else []
        hub = self.spawn("stdbuf", "-oL", dispatcher(), *options, "::1", self.port)
        hub.expect("entering loop")
        self._sniffer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self._sniffer.connect(("::1", self.port))
        self._sniffer.send((b"EX\x02" + bytes([ZEP_HELLO])).ljust(ZEP_HEADER, b"\0"))
        hub.expect("adding")
        self._sniffer.settimeout(0.2)
        self._reader.start()
        return self

    def __exit__(self, *error):
        self._listening = False
        self._reader.join()
        self._sniffer.close()
        # A native node forks a helper that stops itself, and so would outlast SIGTERM.
        for node in self._nodes:
            node.kill()
        self._group.__exit__(*error)

    def _capture(self):
        while self._listening:
            with contextlib.suppress(TimeoutError):
                packet = self._sniffer.recv(512)
                if packet[3] == ZEP_DATA:
                    self._header = packet[: ZEP_HEADER - 1]
                    self.captured.append(Frame(time.time(), packet[ZEP_HEADER:]))

    def flash(self, number):
        return self.folder / f"node{number}.flash"

    def start(self, number, elf, *args, env=None, flash=True):
        """Starts a node. Pass `flash=False` for a firmware without the `mtd` module."""
        node = self.spawn(
            elf,
            *args,
            f"--zep=[::1]:{self.port}",
            f"--eui64={eui64(number).hex(':')}",
            f"--id={number}",
            *(["--mtd", self.flash(number)] if flash else []),
            env=os.environ | self._mode | {name: str(value) for name, value in (env or {}).items()},
            cwd=self.folder,
        )
        self._nodes.append(node)
        return node

    def frames(self, source=None, start=0):
        """The data frames from `captured[start]` on, without the link layer's repeats."""
        last, found = {}, []
        for position, frame in enumerate(list(self.captured)):
            if not frame.is_ack and last.get(frame.source) != frame.data:
                last[frame.source] = frame.data
                if position >= start and (source is None or frame.source == eui64(source)):
                    found.append(frame)
        return found

    def inject(self, data):
        """Sends a frame, given without its checksum, to every node. It needs air without links."""
        checksum = 0
        for byte in data:
            checksum ^= byte
            for _ in range(8):
                checksum = checksum >> 1 ^ (0x8408 if checksum & 1 else 0)
        data += checksum.to_bytes(2, "little")
        process.eventually(lambda: self.captured)
        self._sniffer.send(self._header + bytes([len(data)]) + data)

    def save(self, path):
        """Writes the capture as a pcap file."""
        with Path(path).open("wb") as out:
            out.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 127, LINKTYPE_IEEE802_15_4))
            for frame in list(self.captured):
                seconds, fraction = divmod(frame.time, 1)
                size = len(frame.data)
                out.write(struct.pack("<4I", int(seconds), int(fraction * 1e6), size, size))
                out.write(frame.data)

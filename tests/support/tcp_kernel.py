"""The TCP engine against the kernel's TCP, over a tun device in a network namespace."""

import ctypes
import fcntl
import os
import select
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scapy.layers.inet import TCP

from support.process import PATIENCE, eventually
from support.tcp_engine import NODE, PEER, data_of, packed, parse, stream

PORT = 5683
CLONE_NEWNET = 0x40000000
TUNSETIFF = 0x400454CA
IFF_TUN, IFF_TAP, IFF_NO_PI = 0x1, 0x2, 0x1000


def inside(host, make):
    """What `make` returns in the namespace of `host`. Sockets and devices stay there."""

    def enter():
        with Path("/run/netns", host.name).open() as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
        return make()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter).result()


def open_device(host, name, kind):
    descriptor = inside(host, lambda: os.open("/dev/net/tun", os.O_RDWR))
    fcntl.ioctl(descriptor, TUNSETIFF, struct.pack("16sH22x", name.encode(), kind | IFF_NO_PI))
    return descriptor


def tcp_socket(host):
    return inside(host, lambda: socket.socket(socket.AF_INET6, socket.SOCK_STREAM))


def set_tcp(host, **settings):
    for name, value in settings.items():
        inside(host, lambda n=name, v=value: Path(f"/proc/sys/net/ipv4/tcp_{n}").write_text(str(v)))


def attempt(call, *arguments):
    """The result of a call on a non-blocking socket, or None if it would block."""
    try:
        return call(*arguments)
    except BlockingIOError:
        return None


class Wire:
    """Carries datagrams between the two and records them. Everything runs in the caller's thread.

    The engine's clock runs at `speed` times real time. While it stands still, a slow machine
    cannot cause a retransmission. `tamper` may change a datagram, or drop it by returning None.
    """

    def __init__(self, host, engine):
        self.host = host
        self.engine = engine
        self.speed = 0
        self.tamper = lambda datagram: datagram
        self.datagrams = []
        self.conn = None
        self.sock = None
        self._sockets = []
        self._tun = open_device(host, "tun0", IFF_TUN)
        host.ip("link set tun0 up mtu 1280")
        host.ip(f"address add {PEER}/64 dev tun0")
        # The kernel adds this route a moment later, and an engine that stands still sends one SYN.
        eventually(lambda: PEER in host.ip("-6 route show table local"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for made in self._sockets:
            made.close()
        os.close(self._tun)

    def _carry(self, datagram, deliver):
        self.datagrams.append(datagram)
        if (datagram := self.tamper(datagram)) is not None:
            deliver(datagram)

    def step(self):
        began = time.monotonic()
        sent = self.engine.poll()
        for datagram in sent:
            self._carry(datagram, lambda data: os.write(self._tun, data))
        # After sending, the application at the kernel's end gets its turn without delay.
        if select.select([self._tun], [], [], 0 if sent else 0.005)[0]:
            datagram = os.read(self._tun, 2000)
            if datagram[6] == socket.IPPROTO_TCP:
                self._carry(datagram, self.engine.input)
        self.engine.now += round((time.monotonic() - began) * 1000 * self.speed)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, self.summary()
            self.step()
        return result

    def summary(self):
        form = "%IPv6.src% %TCP.flags% seq %TCP.seq% ack %TCP.ack% win %TCP.window% %IPv6.plen%"
        return "\n".join(packet.sprintf(form) for packet in self.capture()[-30:])

    def capture(self, source=None):
        """What was sent, before any tampering."""
        return [
            parse(data) for data in self.datagrams if not source or data[8:24] == packed(source)
        ]

    def socket(self):
        self._sockets.append(tcp_socket(self.host))
        self._sockets[-1].setblocking(False)
        return self._sockets[-1]

    def kernel_listens(self, *options):
        self.server = self.socket()
        for option in options:
            self.server.setsockopt(*option)
        self.server.bind((PEER, PORT))
        self.server.listen()

    def engine_connects(self, first=b""):
        """With `first`, by Fast Open."""
        self.conn = self.engine.call("connect", packed(PEER), PORT, 0, bool(first))
        assert self.call("write", first) == len(first)
        self.sock, _ = self.until(lambda: attempt(self.server.accept))
        self.sock.setblocking(False)
        self._sockets.append(self.sock)

    def kernel_connects(self, first=b""):
        """With `first`, by Fast Open. Returns how much of it the SYN carried."""
        self.sock = self.socket()
        sent = 0
        if first:
            sent = attempt(self.sock.sendto, first, socket.MSG_FASTOPEN, (NODE, PORT)) or 0
        else:
            attempt(self.sock.connect, (NODE, PORT))
        self.conn = self.until(lambda: self.engine.call("accept") + 1) - 1
        self.until(lambda: self.call("opened") == 0)
        return sent

    def call(self, command, *arguments):
        return self.engine.call(command, self.conn, *arguments)

    @property
    def status(self):
        return self.engine.status(self.conn)

    def _engine_read(self):
        result = self.engine.read(self.conn)
        return result if isinstance(result, bytes) else None

    def _move(self, size, write, read, written):
        data, received = stream(0, size), bytearray()

        def progress():
            nonlocal written
            if written < size:
                written += max(write(data[written : written + 8000]) or 0, 0)
            received.extend(read() or b"")
            return len(received) >= size

        self.until(progress)
        assert received == data

    def upload(self, size, written=0):
        """Moves a stream from the engine to the kernel, and checks it."""
        self._move(
            size,
            lambda data: self.call("write", data),
            lambda: attempt(self.sock.recv, 65536),
            written,
        )

    def download(self, size, written=0):
        self._move(size, lambda data: attempt(self.sock.send, data), self._engine_read, written)

    def engine_closes(self):
        self.call("close")
        self.until(lambda: attempt(self.sock.recv, 1) == b"")
        self.sock.close()
        self.until(lambda: self.status.state == "TIME-WAIT")
        self.step()

    def kernel_closes(self):
        self.sock.close()
        self.until(lambda: self._engine_read() == b"")
        self.call("close")
        self.until(lambda: self.status.state == "CLOSED")

    def change_data_segments(self, source, positions, change):
        """Applies `change` to the data segments from `source` that have these positions."""
        seen = []

        def tamper(datagram):
            if datagram[8:24] != packed(source) or not data_of(parse(datagram)):
                return datagram
            seen.append(datagram)
            return change(datagram) if len(seen) in positions else datagram

        self.tamper = tamper


def flags(packets):
    return [str(packet[TCP].flags) for packet in packets]

"""Native RIOT's TCPs against the kernel's, over an emulated slow link."""

import contextlib
import heapq
import itertools
import os
import random
import select
import socket
import subprocess
import threading
import time

from support import process
from support.riot import App
from support.tcp_kernel import IFF_TAP, PORT, inside, open_device, tcp_socket

HOST = "fe80::1"
ETH_P_IPV6 = 0x86DD
ETHERNET_HEADER = 14
IPV6_HEADER = 40
FEATURES = ["window", "sack", "ecn", "fast_open", "keepalive", "heartbeat", "cocoa"]
SEED = "torpor_crypto_seed torpor_flash"


def modules(*features):
    return " ".join(f"torpor_tcp_{feature}" for feature in features)


def node(tcp="torpor", features=(), **settings):
    return App("tests/riot/tcp_node", "native64", TCP=tcp, USEMODULE=modules(*features), **settings)


def on_samr21(tcp, modules="", **settings):
    """The firmware whose size is measured."""
    return App("tests/riot/tcp_size", "samr21-xpro", TCP=tcp, USEMODULE=modules, **settings)


def working_builds(**settings):
    """The engine's builds that have random numbers on that board."""
    return {
        "minimal": on_samr21("torpor", modules("weak_random"), **settings),
        "seeded": on_samr21("torpor", SEED, **settings),
        "full": on_samr21("torpor", f"{modules(*FEATURES)} {SEED}", **settings),
    }


def tap(host):
    """A device for a node to attach to, whose other end is the kernel at HOST."""
    host.ip("tuntap add tap0 mode tap")
    host.ip("link set tap0 addrgenmode none")
    host.ip("link set tap0 up")
    host.ip(f"address add {HOST}/64 dev tap0")


@contextlib.contextmanager
def running(host, elf, *arguments):
    """A node on tap0. It is killed, since the child that watches the device blocks SIGTERM."""
    shell = process.Process([*host.prefix, elf, "tap0", *arguments])
    try:
        shell.expect("This is RIOT")
        yield shell
    finally:
        shell.kill()


def interface(shell):
    """The node's interface number and link-local address, once that has passed its checks."""

    def ask():
        shell.send("ifconfig")
        name = shell.expect(r"Iface +(\S+)")[1]
        address, state = shell.expect(r"(fe80:[0-9a-f:]+)(.*)").groups()
        time.sleep(0.1)
        # lwIP lists a name, and numbers its one interface 1.
        return ("VAL" in state or "valid" in state) and (name if name.isdigit() else 1, address)

    return process.eventually(ask)


def command(shell, line, timeout=process.PATIENCE):
    """Runs a command of tcp_node, which must succeed, and returns the milliseconds it took."""
    shell.send(line)
    result, took = shell.expect(r"result (-?\d+) after (\d+) ms", timeout).groups()
    assert result == "0", shell.output
    return int(took)


@contextlib.contextmanager
def server(host, request_size, reply_size, *options):
    """Answers each request with its first `reply_size` bytes. Yields the list of requests."""
    requests = []

    def serve():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    while request := client.recv(request_size, socket.MSG_WAITALL):
                        requests.append(request)
                        client.sendall(request[:reply_size])

    with tcp_socket(host) as listener:
        for option in options:
            listener.setsockopt(*option)
        listener.bind(("::", PORT))
        listener.listen()
        threading.Thread(target=serve, daemon=True).start()
        yield requests
        listener.shutdown(socket.SHUT_RDWR)


class SlowLink:
    """Stands between a node on tap0 and the kernel at HOST, with a rate, a delay and seeded loss.

    Loss spares the handshake and neighbour discovery. `segments` has (from_node, IPv6 datagram).
    """

    def __init__(self, host, bits_per_second=250_000, delay=0.05, loss=0.0, seed=0):
        self.rate, self.delay, self.loss = bits_per_second, delay, loss
        self.segments = []
        self._random = [random.Random(f"{seed} {direction}") for direction in range(2)]
        self._free_at = [0.0, 0.0]
        self._queue = []
        self._order = itertools.count()
        self._established = False
        self._running = True
        self._kernel = open_device(host, "tap1", IFF_TAP)
        host.ip("tuntap add tap0 mode tap")
        host.run("sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/tap0/disable_ipv6")
        for device in ("tap0", "tap1"):
            host.ip(f"link set {device} up")
        host.ip(f"address add {HOST}/64 dev tap1")
        self._node = inside(host, lambda: socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
        self._node.bind(("tap0", ETH_P_IPV6))
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        self._node.close()
        os.close(self._kernel)

    def _take(self, from_node, frame):
        datagram = frame[ETHERNET_HEADER:]
        start = max(time.monotonic(), self._free_at[from_node])
        self._free_at[from_node] = start + len(datagram) * 8 / self.rate
        if datagram[6] == socket.IPPROTO_TCP:
            self.segments.append((from_node, datagram))
            self._established |= len(datagram) > IPV6_HEADER + (datagram[IPV6_HEADER + 12] >> 4) * 4
            if self._established and self._random[from_node].random() < self.loss:
                return
        due = self._free_at[from_node] + self.delay
        heapq.heappush(self._queue, (due, next(self._order), from_node, frame))

    def _run(self):
        ends = [self._kernel, self._node.fileno()]
        while self._running:
            wait = self._queue[0][0] - time.monotonic() if self._queue else 0.2
            for end in select.select(ends, [], [], max(wait, 0))[0]:
                self._take(ends.index(end), os.read(end, 2000))
            while self._queue and self._queue[0][0] <= time.monotonic():
                _, _, from_node, frame = heapq.heappop(self._queue)
                os.write(ends[not from_node], frame)


def dissect(path, condition, *fields):
    """The distinct values of these fields, after tshark's reassembly."""
    line = ["tshark", "-r", path, "-Y", condition, "-Tfields", *(f"-e{name}" for name in fields)]
    rows = subprocess.check_output(line, text=True, stderr=subprocess.DEVNULL).splitlines()
    return {tuple(map(int, row.split())) for row in rows}

"""Linux nodes, the keyless router and an outside host, each in a network namespace.

node --(tun)-- ipsec-node --(tun)-- router with `torpor-gateway ipsec` --(veth)-- host
"""

import contextlib
import ctypes
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

from support import remote
from support.ipsec import HOST, NODE, PORT, counts
from support.process import PATIENCE

CLONE_NEWNET = 0x40000000
ETH_P_IPV6 = 0x86DD
ETH_P_ALL = 3
ROUTER = "2001:db8:1::1"


def open_socket(host, *kind):
    made = []

    def make():
        with Path("/run/netns", host.name).open() as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
        made.append(socket.socket(*kind))

    thread = threading.Thread(target=make)
    thread.start()
    thread.join()
    made[0].settimeout(PATIENCE)
    return made[0]


def udp(host, address, port=PORT):
    made = open_socket(host, socket.AF_INET6, socket.SOCK_DGRAM)
    made.bind((address, port))
    # Packets with a flow label take three more bytes on the air.
    made.setsockopt(socket.IPPROTO_IPV6, 70, 0)
    return made


class Tap:
    """Sees the IPv6 packets on one of a host's devices, and sends whole ones from that host."""

    def __init__(self, host, device):
        self._listener = open_socket(host, socket.AF_PACKET, socket.SOCK_DGRAM, 0)
        self._listener.bind((device, ETH_P_ALL))
        self._sender = open_socket(host, socket.AF_INET6, socket.SOCK_RAW, socket.IPPROTO_RAW)

    def send(self, packet):
        self._sender.sendto(packet, (socket.inet_ntop(socket.AF_INET6, packet[24:40]), 0))

    def next(self, source, *protocols, timeout=PATIENCE):
        self._listener.settimeout(timeout)
        while True:
            packet, (_, kind, *_) = self._listener.recvfrom(4096)
            if (
                kind == ETH_P_IPV6
                and packet[6] in protocols
                and packet[8:24] == socket.inet_pton(socket.AF_INET6, source)
            ):
                return packet


def commands(process):
    """A function that runs a node's command and returns its output."""

    def run(command):
        start = len(process.lines)
        process.send(command)
        assert process.expect(r"^(> )?(ok|error: .*)$")[2] == "ok", process.lines[-1]
        return "\n".join(line.removeprefix("> ") for line in process.lines[start:])

    return run


def until_heard(send, receiver, expected):
    """Sends until `expected` arrives, as an application would while keys are being made."""
    deadline = time.monotonic() + PATIENCE
    receiver.settimeout(0.3)
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            send()
        with contextlib.suppress(TimeoutError):
            while receiver.recv(2048) != expected:
                pass
            receiver.settimeout(PATIENCE)
            return
    raise AssertionError(f"{expected} never arrived")


def kernel_has_esp(host):
    state = f"src ::1 dst ::1 proto esp spi 256 aead rfc4309(ccm(aes)) 0x{bytes(19).hex()} 64"
    command = [*host.prefix, "ip", "xfrm", "state", "add", *state.split()]
    return subprocess.run(command, capture_output=True).returncode == 0


class Node:
    """`torpor-gateway ipsec-node` beside `outer`; its inside device has its own namespace."""

    def __init__(self, site, outer, address, route, device):
        self.site, self.outer, self.address, self.route, self.device = (
            site,
            outer,
            address,
            route,
            device,
        )
        self.host = site.network.host()
        self.start()

    def start(self):
        state = self.site.folder / self.device
        self.process = self.site.spawn(
            *self.outer.prefix,
            self.site.program,
            "ipsec-node",
            "--state",
            state,
            "--inside",
            "clear0",
            "--outside",
            self.device,
        )
        self.process.expect("protecting")
        self.run = commands(self.process)
        self.outer.ip(f"link set clear0 netns {self.host.name}")
        self.outer.ip(f"link set {self.device} mtu 1280 up")
        self.outer.ip(f"route add {self.route} dev {self.device}")
        self.host.ip("link set clear0 up")
        self.host.ip(f"address add {self.address} dev clear0")
        self.host.ip("-6 route add default dev clear0")


class Site:
    def __init__(self, network, spawn, folder, program, *router_options):
        self.network, self.spawn, self.folder, self.program = network, spawn, folder, program
        self.router, self.host = network.host(), network.host()
        network.link(self.router, self.host, "eth0")
        self.router.ip(f"address add {ROUTER}/64 dev eth0")
        self.host.ip(f"address add {HOST}/64 dev eth0")
        self.host.ip(f"route add default via {ROUTER}")
        self.forward(self.router)

        self.gateway = spawn(
            *self.router.prefix,
            program,
            "ipsec",
            "--tun",
            "torpor0",
            "--mesh",
            "2001:db8::/64",
            *router_options,
        )
        self.gateway.expect("translating")
        self.router.ip("link set torpor0 up")
        self.router.ip("-6 route add default dev torpor0 table 100")
        self.router.ip("-6 rule add iif eth0 to 2001:db8::/64 lookup 100")

    @staticmethod
    def forward(host):
        host.run("sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/all/forwarding")

    def node(self, address=NODE, device="mesh0"):
        self.router.ip(f"-6 rule add iif {device} lookup 100")
        return Node(self, self.router, address, address, device)

    def make_distant(self):
        """Leads the traffic between router and host over a slow, lossy path, which it returns."""
        path = remote.Path(self.host, self.router)
        self.host.ip("route add 2001:db8::/64 dev far0")
        self.router.ip(f"route add {HOST} dev far0")
        self.router.ip("-6 rule add iif far0 to 2001:db8::/64 lookup 100")
        return path

    def counts(self):
        start = len(self.gateway.lines)
        self.gateway.popen.send_signal(signal.SIGUSR1)
        self.gateway.expect("^no memory")
        return counts("\n".join(self.gateway.lines[start:]))

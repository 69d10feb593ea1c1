"""A site for delegated DTLS: its certificates and policy, its router, and peers' command lines."""

import contextlib
import ctypes
import os
import socket
from ipaddress import IPv6Address

from click.testing import CliRunner

from support.paths import built, program
from support.process import eventually
from torpor.cli import main

PEER = "2001:db8:1::2"
SENSOR = "2001:db8:2::2"
SENSOR_PREFIX = "2001:db8:2::/64"
SENSOR_NAME = "kitchen.example"
PORT = 5684
OPENSSL_SUITE = "ECDHE-ECDSA-AES128-CCM8"
GNUTLS_SUITE = "NORMAL:-VERS-ALL:+VERS-DTLS1.2:-KX-ALL:+ECDHE-ECDSA:-CIPHER-ALL:+AES-128-CCM-8"
CLONE_NEWNET = 0x40000000
EVERY_PROTOCOL = 0x0003
IPV6 = 0x86DD


def torpor(*args, status=0):
    result = CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


class Site:
    """One authority, one sensor, and alice.example, who may connect to it."""

    def __init__(self, folder, address=SENSOR):
        self.folder = folder
        self.address = address
        self.state = folder / "state"
        self.ca = folder / "ca"
        torpor("ca", "init", self.ca)
        self.dtls("trust", self.ca / "ca.pem")
        self.dtls("crl", self.ca / "crl.pem")
        certificate, key = self.issue(SENSOR_NAME, "--address", address)
        self.dtls("sensor", SENSOR_NAME, "--address", address, "--cert", certificate, "--key", key)
        self.alice = self.issue("alice.example")
        self.dtls("allow", "alice.example", SENSOR_NAME)

    def dtls(self, command, *args, status=0):
        return torpor("dtls", command, "--state", self.state, *args, status=status)

    def issue(self, name, *args, ca=None):
        stem = self.folder / f"{name}-{len(list(self.folder.iterdir()))}"
        torpor("ca", "issue", ca or self.ca, name, "--out", stem, *args)
        return f"{stem}.pem", f"{stem}.key"

    def revoke(self, identity):
        torpor("ca", "revoke", self.ca, identity[0])
        self.dtls("crl", self.ca / "crl.pem")

    @property
    def key(self):
        return self.dtls("key", SENSOR_NAME).strip()

    def openssl(self, identity, *args, suite=OPENSSL_SUITE):
        own = ["-cert", identity[0], "-key", identity[1]] if identity else []
        return [
            *("openssl", "s_client", "-dtls1_2", "-brief", "-cipher", f"{suite}:@SECLEVEL=0"),
            *("-connect", f"[{self.address}]:{PORT}", "-CAfile", self.ca / "ca.pem"),
            *("-verify_return_error", "-verify_hostname", SENSOR_NAME, *own, *args),
        ]

    def openssl_psk(self, identity, key):
        return [
            *("openssl", "s_client", "-dtls1_2", "-brief", "-connect", f"[{self.address}]:{PORT}"),
            *("-cipher", "PSK-AES128-CCM8:@SECLEVEL=0", "-psk_identity", identity),
            *("-psk", key.encode().hex()),
        ]

    def gnutls(self, identity):
        return [
            *("gnutls-cli", "--udp", "--priority", GNUTLS_SUITE, "--port", PORT, self.address),
            *("--x509cafile", self.ca / "ca.pem", "--verify-hostname", SENSOR_NAME),
            *("--x509certfile", identity[0], "--x509keyfile", identity[1]),
        ]

    def libcoap_client(self, identity, path="who"):
        own = ["-c", identity[0], "-j", identity[1], "-C", self.ca / "ca.pem"]
        return ["coap-client-openssl", *own, "-B", 60, f"coaps://[{self.address}]/{path}"]

    def libcoap_server(self, identity, address=PEER):
        own = ["-c", identity[0], "-j", identity[1], "-C", self.ca / "ca.pem"]
        return ["coap-server-openssl", "-A", address, *own]


def divert(router, outer, inner, prefix=SENSOR_PREFIX):
    """Sends what crosses between two devices through the gateway, as doc/dtls.md says."""
    for device in ("dtls-out", "dtls-in"):
        router.ip(f"tuntap add {device} mode tun")
        router.ip(f"link set {device} up")
    router.ip("-6 route add default dev dtls-out table 100")
    router.ip("-6 route add default dev dtls-in table 101")
    router.ip(f"-6 rule add iif {outer} to {prefix} lookup 100")
    router.ip(f"-6 rule add iif {inner} lookup 101")


def start_gateway(spawn, router, *args, binary=None):
    devices = ["--outside", "dtls-out", "--inside", "dtls-in"]
    gateway = spawn(*router.prefix, binary or program("torpor-gateway"), "dtls", *devices, *args)
    gateway.expect("routing between")
    # The kernel drops what is routed into a device until it has noticed the carrier.
    eventually(lambda: router.run("ip", "link", "show", "type", "tun").count("state UP") >= 2)
    return gateway


def await_server(host, port=PORT):
    eventually(lambda: f":{port}" in host.run("ss", "-uln"))


@contextlib.contextmanager
def inside(host):
    """Sockets made in this block belong to the host's namespace."""
    setns = ctypes.CDLL(None, use_errno=True).setns
    home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    there = os.open(f"/run/netns/{host.name}", os.O_RDONLY)
    try:
        assert setns(there, CLONE_NEWNET) == 0
        yield
    finally:
        assert setns(home, CLONE_NEWNET) == 0
        os.close(home)
        os.close(there)


class Capture:
    """The UDP datagrams on one device, as (source address, source port, payload)."""

    def __init__(self, host, device):
        with inside(host):
            self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, 0)
            self.socket.bind((device, EVERY_PROTOCOL))
        self.socket.setblocking(False)
        self._seen = []

    def datagrams(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                packet, (_, protocol, *_) = self.socket.recvfrom(65535)
                if protocol == IPV6 and packet[6] == socket.IPPROTO_UDP:
                    source = str(IPv6Address(packet[8:24]))
                    self._seen.append((source, int.from_bytes(packet[40:42], "big"), packet[48:]))
        return self._seen

    def payloads(self):
        return [payload for _, _, payload in self.datagrams()]


class Topology:
    """The Internet, the router and the Linux sensor, each in a namespace."""

    def __init__(self, network, spawn, diverted=True):
        self.spawn = spawn
        self.internet, self.router, self.node = (network.host() for _ in range(3))
        self.router.run("sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/all/forwarding")
        for host, device, address in ((self.internet, "wan", PEER), (self.node, "pan", SENSOR)):
            network.link(self.router, host, device)
            self.router.ip(f"address add {address[:-1]}1/64 dev {device}")
            host.ip(f"address add {address}/64 dev {device}")
            host.ip(f"route add default via {address[:-1]}1")
        if diverted:
            divert(self.router, "wan", "pan")

    def sensor(self, key, port=PORT):
        sensor = self.spawn(
            *self.node.prefix, built("tests/system/dtls/sensor_driver.c"), key, port
        )
        sensor.expect("ready")
        return sensor

    def peer(self, command):
        return self.spawn(*self.internet.prefix, *command)

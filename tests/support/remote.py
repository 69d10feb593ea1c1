"""A slow, lossy path between two namespaces. A relay makes it, since not every kernel has netem."""

import collections
import contextlib
import ctypes
import fcntl
import os
import pathlib
import select
import struct
import threading
import time

import aiocoap

from support.paths import program
from support.process import PATIENCE
from support.pubsub import Broker
from support.wire import Client

SERVER, CLIENT = "2001:db8:f::1", "2001:db8:f::2"
SERVER4, CLIENT4 = "192.0.2.1", "192.0.2.2"
URI = f"coap://[{SERVER}]"
TUNSETIFF, IFF_TUN, IFF_NO_PI, CLONE_NEWNET = 0x400454CA, 0x1, 0x1000, 0x40000000


def _enter(namespace):
    assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0


@contextlib.contextmanager
def living_on(host):
    """Moves this thread into the host's network, with all that it opens and starts meanwhile."""
    with (
        pathlib.Path("/proc/thread-self/ns/net").open() as home,
        (pathlib.Path("/run/netns") / host.name).open() as namespace,
    ):
        _enter(namespace)
        try:
            yield
        finally:
            _enter(home)


def inside(host, make):
    """Calls `make` in the host's network. Sockets that it opens stay there."""
    with living_on(host):
        return make()


def _open_tun():
    tun = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", b"far0", IFF_TUN | IFF_NO_PI))
    return tun


class Path:
    """Carries any IP packet after `delay` seconds, and drops each `lose_every`th of a direction.

    Both may be changed at any time; a `lose_every` of 0 loses nothing.
    """

    def __init__(self, server, client, delay=0.1, lose_every=12):
        self.server, self.client = server, client
        self.delay, self.lose_every = delay, lose_every
        self._ends = [inside(host, _open_tun) for host in (server, client)]
        for host, ipv6, ipv4 in [(server, SERVER, SERVER4), (client, CLIENT, CLIENT4)]:
            host.ip(f"address add {ipv6}/64 dev far0")
            host.ip(f"address add {ipv4}/24 dev far0")
            host.ip("link set far0 up")
        self._stop, self._stopper = os.pipe()
        self._relay = threading.Thread(target=self._carry, daemon=True)
        self._relay.start()

    def _carry(self):
        counts, on_the_way = collections.Counter(), collections.deque()
        while True:
            wait = max(0, on_the_way[0][0] - time.monotonic()) if on_the_way else None
            for end in select.select([*self._ends, self._stop], [], [], wait)[0]:
                if end == self._stop:
                    return
                packet, other = os.read(end, 65535), self._ends[end == self._ends[0]]
                counts[end] += 1
                if not self.lose_every or counts[end] % self.lose_every:
                    on_the_way.append((time.monotonic() + self.delay, other, packet))
            while on_the_way and on_the_way[0][0] <= time.monotonic():
                os.write(*on_the_way.popleft()[1:])

    def start_broker(self, spawn, state, *flags, admit=(), listen="::"):
        """A torpor-broker at URI that admits the identities in `admit`."""
        state.mkdir(mode=0o700, exist_ok=True)
        (state / "allow").write_text("".join(f"{identity}\n" for identity in admit))
        arguments = [program("torpor-broker"), "--listen", listen, "--state", state, *flags]
        broker = spawn(*self.server.prefix, *arguments)
        broker.expect("listening")
        return broker

    def nearby_client(self):
        """A client on the server's own loopback, for setting up and looking."""
        return inside(self.server, lambda: Client(5683))

    def distant_client(self, kind=None, server=SERVER):
        return inside(self.client, lambda: (kind or OrdinaryClient)(5683, server))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.write(self._stopper, b"!")
        self._relay.join()
        for descriptor in [*self._ends, self._stop, self._stopper]:
            os.close(descriptor)


class DistantBroker(Broker):
    """A Broker on the path's server, for a test that lives on its client. It admits any sensor."""

    def __init__(self, path, spawn, state, *flags):
        def spawn_there(*args):
            return spawn(*path.server.prefix, *args)

        state.mkdir(mode=0o700)
        (state / "allow").write_text(f"open {int(time.time()) + 3600} 100\n")
        super().__init__(spawn_there, state, "--listen", SERVER, *flags, port=5683)
        self.uri = URI

    def client(self):
        return OrdinaryClient(self.port, SERVER)


class OrdinaryClient(Client):
    """Retransmits and answers pings, as every CoAP library does, and knows no Echo."""

    def exchange(self, datagram):
        deadline = time.monotonic() + PATIENCE
        self.socket.send(datagram)
        while time.monotonic() < deadline:
            if not select.select([self.socket], [], [], 1)[0]:
                self.socket.send(datagram)
            elif (message := self.receive()).mtype == aiocoap.ACK:
                if message.mid == int.from_bytes(datagram[2:4], "big"):
                    return message
            elif message.code == aiocoap.EMPTY:
                self.reset(message)
            else:
                self.notifications.append(message)
        raise AssertionError("no answer")

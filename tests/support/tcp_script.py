"""Packet scripts for the TCP engine, on a clock that the test drives.

A segment is written much as tcpdump prints it, with numbers relative to each side's first:

    "S. 0 ack=1 win=500 mss=100 sackok"      "P. 1:101 ack=1 sack=201:301,401:501 ecn=2"

The flags are S, F, R, P, E, C, and a dot for ACK. Data is always `stream`, and is checked.
"""

import struct

from scapy.layers.inet import TCP
from scapy.layers.inet6 import IPv6

from support.tcp_engine import NODE, PEER, SACK, data_of, option, packed, parse, stream

NODE_PORT = 4000
PEER_PORT = 80
MSS = 100
RTT = 100
WRAP = 2**32
TICKS_PER_MS = 250
FAST_OPEN_KIND = 34


def fields(line):
    flags, span, *rest = line.split()
    return flags, span, dict([*word.split("="), ""][:2] for word in rest)


class Script:
    """With `wrap`, both streams pass 2**32 after about 150 bytes. Otherwise the clock wraps."""

    def __init__(self, engine, wrap):
        self.engine = engine
        self.wrap = wrap
        self.peer_first = WRAP - 150 if wrap else 1000
        self.node_first = None
        self.node_port = NODE_PORT
        self.conn = None
        self.written = 0

    def boot(self, **settings):
        # Scripts show the timeouts alone, unless they ask for the probe that comes before.
        self.settings = {"mss": MSS, "tail_probe": 0, **settings}
        self.engine.now = 0 if self.wrap else WRAP - 150
        if self.wrap and self.node_first is None:
            self.engine.boot()
            self.connect()
            first = parse(self.engine.poll()[0]).seq
            self.engine.now = (WRAP - 50 - first) // TICKS_PER_MS
        self.engine.boot(**self.settings)

    def call(self, command, *arguments):
        return self.engine.call(command, self.conn, *arguments)

    def connect(self, fast_open=False, port=NODE_PORT):
        self.written = 0
        self.conn = self.engine.call("connect", packed(PEER), PEER_PORT, port, fast_open)
        return self.conn

    def listen(self, backlog=1, fast_open=False):
        assert self.engine.call("listen", NODE_PORT, backlog, fast_open) == 0

    def accept(self):
        self.conn = self.engine.call("accept")
        return self.conn >= 0

    def establish(self, offer="win=2000", flags="S.", **settings):
        """Boots, and opens a connection as the client with a round trip of RTT."""
        self.boot(**settings)
        self.connect()
        self.take()
        self.engine.now += RTT
        sack = "sackok" if settings.get("features", 0) & SACK else ""
        self.inject(f"{flags} 0 ack=1 mss={MSS} {sack} {offer}", ". 1 ack=1")

    def write(self, size, *expected):
        assert self.call("write", stream(self.written, self.written + size)) == size
        self.written += size
        self.expect(*expected)

    def read(self, size=65535):
        return self.engine.read(self.conn, size)

    @property
    def status(self):
        return self.engine.status(self.conn)

    def build(self, line, port=PEER_PORT, source=PEER):
        flags, span, named = fields(line)
        start, _, end = span.partition(":")
        start, end = int(start), int(end or start)
        offset = start if "S" in flags else start - 1
        options = []
        if "mss" in named:
            options.append(("MSS", int(named["mss"])))
        if "sackok" in named:
            options.append(("SAckOK", b""))
        if "sack" in named:
            edges = named["sack"].replace(",", ":").split(":")
            options.append(("SAck", tuple((self.node_first + int(e)) % WRAP for e in edges)))
        if "cookie" in named:
            options.append((FAST_OPEN_KIND, bytes.fromhex(named["cookie"])))
        segment = TCP(
            sport=port,
            dport=self.node_port,
            flags=flags.replace(".", "A"),
            seq=(self.peer_first + start) % WRAP,
            ack=((self.node_first or 0) + int(named.get("ack", 0))) % WRAP,
            window=int(named.get("win", 2000)),
            options=options,
        )
        header = IPv6(src=source, dst=NODE, tc=int(named.get("ecn", 0)))
        return header / segment / stream(offset, offset + end - start)

    def inject(self, line, *expected, **where):
        """The peer sends `line`, and the node must answer with exactly `expected`."""
        assert self.engine.input(bytes(self.build(line, **where))) == 0
        return self.expect(*expected)

    def _describe(self, packet):
        def ours(number):
            return (number - self.node_first + 2**31) % WRAP - 2**31

        def theirs(number):
            return (number - self.peer_first) % WRAP

        segment, data = packet[TCP], data_of(packet)
        start = ours(segment.seq)
        offset = start if segment.flags.S else start - 1
        assert data == stream(offset, offset + len(data))
        edges = [theirs(edge) for edge in option(packet, "SAck") or ()]
        blocks = [f"{left}:{right}" for left, right in zip(edges[::2], edges[1::2], strict=True)]
        cookie = raw_option(packet, FAST_OPEN_KIND)
        named = {
            "ack": theirs(segment.ack),
            "win": segment.window,
            "ecn": packet.tc,
            "mss": option(packet, "MSS"),
            "sackok": "no" if option(packet, "SAckOK") is None else "",
            "sack": ",".join(blocks) or "no",
            "cookie": "no" if cookie is None else cookie.hex(),
        }
        flags = "".join(f for f in "SFRECA" if f in segment.flags).replace("A", ".")
        span = f"{start}:{start + len(data)}" if data else str(start)
        return flags, span, {name: str(value) for name, value in named.items()}

    def take(self):
        """What the node sends now, as (flags, span, named fields). PSH is left out."""
        self.packets = [parse(datagram) for datagram in self.engine.poll()]
        for packet in self.packets:
            if packet[TCP].flags.S or self.node_first is None:
                self.node_first, self.node_port = packet.seq, packet.sport
        return [self._describe(packet) for packet in self.packets]

    def expect(self, *expected):
        """The node sends exactly these segments now. Fields that they omit are not compared."""
        sent, wanted = self.take(), [fields(line) for line in expected]
        assert [segment[:2] for segment in sent] == [segment[:2] for segment in wanted]
        for (*_, actual), (*_, named) in zip(sent, wanted, strict=True):
            assert {name: actual[name] for name in named} == named
        return [named for *_, named in sent]

    def wait(self, ms):
        """Lets time pass in which no timer may fire."""
        assert self.engine.idle is None or self.engine.idle > ms
        self.engine.now += ms

    def timer(self, ms, *expected):
        """The next timer fires in `ms`, or within that range, and sends `expected`."""
        idle = self.engine.idle
        assert idle in ms if isinstance(ms, range) else idle == ms
        self.engine.now += idle
        self.expect(*expected)
        return idle

    def asleep(self):
        self.expect()
        return self.engine.idle is None


def raw_option(packet, kind):
    """An option's bytes, for those that Scapy decodes only at some lengths."""
    header = bytes(packet[TCP])[: packet[TCP].dataofs * 4]
    at = 20
    while at < len(header) and header[at] != 0:
        if header[at] == 1:
            at += 1
            continue
        found, length = struct.unpack_from("BB", header, at)
        if found == kind:
            return header[at + 2 : at + length]
        at += length
    return None

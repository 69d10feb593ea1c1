import struct
import tempfile
from collections.abc import Iterable
from pathlib import Path

import cbor2
from scapy.layers.inet import UDP
from scapy.layers.inet6 import IPv6

from support.delegation import PEER, PORT, SENSOR, SENSOR_NAME, Site
from support.delegation_wire import ACK, CHALLENGE, CONNECT

PACKET_FROM_PEER, PACKET_FROM_SENSOR, FROM_PEER, FROM_SENSOR = range(4)
AH = 51
VERSION = b"\xfe\xfd"


def record(kind, epoch, body):
    return struct.pack(">B2sH6xH", kind, VERSION, epoch, len(body)) + body


def handshake(kind, body):
    size = len(body).to_bytes(3, "big")
    return record(22, 0, bytes([kind]) + size + bytes(5) + size + body)


def seeds() -> Iterable[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        site.dtls("allow-server", SENSOR_NAME, "cloud.example", "--address", PEER)
        database = (site.state / "access.cbor").read_bytes()

    curves_and_signatures = bytes.fromhex("0010 000a000400020017 000d000400020403")
    offer = bytes.fromhex("00 00 0002c0ae 0100") + curves_and_signatures
    client_hello = handshake(1, VERSION + bytes(32) + offer)
    server_hello = handshake(2, VERSION + bytes(32) + bytes.fromhex("00 c0ae 00"))
    packet = IPv6(src=PEER, dst=SENSOR) / UDP(sport=1, dport=PORT) / client_hello
    own = IPv6(src=SENSOR, dst=PEER) / UDP(sport=1, dport=2)
    data = record(23, 1, bytes(20))
    for steps in (
        [FROM_PEER, client_hello, FROM_PEER, data],
        [PACKET_FROM_PEER, bytes(packet)],
        [PACKET_FROM_PEER, bytes(IPv6(src=PEER, dst=SENSOR, nh=AH) / bytes(packet[UDP]))],
        [
            PACKET_FROM_SENSOR,
            bytes(own / record(22, 1, bytes(40))),
            PACKET_FROM_SENSOR,
            bytes(own / data),
        ],
        [FROM_SENSOR, bytes([CONNECT]), FROM_PEER, server_hello],
        [FROM_SENSOR, data, FROM_SENSOR, bytes([CHALLENGE] * 9), FROM_SENSOR, bytes([ACK] * 9)],
    ):
        yield database + b"".join(map(cbor2.dumps, steps))

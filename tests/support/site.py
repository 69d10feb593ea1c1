"""Torpor's RIOT applications on emulated radio, for the tests, the benchmark and the demo."""

import contextlib
import functools
import ipaddress
import random
import struct

import aiocoap
import cbor2
from cryptography.hazmat.primitives.asymmetric import ed25519

from support import zep
from support.process import eventually
from support.riot import App
from torpor.signed.keys import PublicKey
from torpor.signed.orders import Order

ROUTER = 1
STRANGER = 200
COAP_PORT = 5683
TRIES = 10
ANSWER_SECONDS = 3
# The MAC header with two long addresses, then IPHC with both addresses left out
MAC_HEADER = 21
IPHC = b"\x7e\x33"
UDP_PORTS_INLINE = 0xF0
UDP_HEADER_SIZES = {0: 7, 1: 6, 2: 6, 3: 4}
UDP = 17
UNCOMPRESSED_HEADERS = 48
FRAGMENT_PAYLOAD = 88

# Short enough that a test outlasts them: routes and RPL 12 s, routers 30 s, addresses 1 min
SHORT_LIFETIMES = (
    "-DCONFIG_TORPOR_MESH_ROUTE_LIFETIME=12 -DCONFIG_TORPOR_MESH_ROUTER_LIFETIME=30 "
    "-DCONFIG_GNRC_RPL_LIFETIME_UNIT=4 -DCONFIG_GNRC_RPL_DEFAULT_LIFETIME=3 "
    "-DCONFIG_GNRC_RPL_DAO_DELAY_LONG=4000 -DCONFIG_GNRC_SIXLOWPAN_ND_AR_LTIME=1"
)
OPTIONS = " ".join(f"torpor_sensor_{name}" for name in ("backlog", "commands", "seal", "time"))

# Native builds take long, so all users share these few.
FIRMWARE = {
    "router": ("apps/border_router", {"UPLINK": "none", "CFLAGS": SHORT_LIFETIMES, "NODES": 36}),
    "gateway": ("apps/border_router", {"BROKER": "host", **zep.STATIC_UPLINK}),
    "relay": ("apps/relay", {"CFLAGS": SHORT_LIFETIMES}),
    "client": ("apps/pubsub_client", {"REFRESH": 5}),
    "provision": ("apps/provision", {"ALGORITHM": "es256"}),
    "provision ed25519": ("apps/provision", {"ALGORITHM": "ed25519"}),
    "sensor": (
        "apps/sleepy_sensor",
        {"CFLAGS": SHORT_LIFETIMES, "USEMODULE": "torpor_sensor_time"},
    ),
    "full sensor": ("apps/sleepy_sensor", {"ALGORITHM": "es256", "USEMODULE": OPTIONS}),
    "small sensor": (
        "apps/sleepy_sensor",
        {"NETWORK": "onehop", "STANDBY": 1, "WATCHDOG": 1, "USEMODULE": OPTIONS},
    ),
    "private sensor": ("apps/sleepy_sensor", {"PRIVATE": 1, "USEMODULE": "torpor_sensor_time"}),
    "minimal": ("apps/minimal", {}),
}


@functools.cache
def firmware(name):
    folder, settings = FIRMWARE[name]
    return App(folder, "native64", **settings).build()


def shell(node, line):
    """The line that ends a command's answer."""
    node.send(line)
    return node.expect(r"^(?:> )*(ok|error: .*)$")[1]


def start_router(air, window=True):
    router = air.start(ROUTER, firmware("router"))
    router.identity = router.expect(r"broker: identity (\w+)")[1]
    router.expect("border router: up")
    if window:
        assert shell(router, "broker open 900 64") == "ok"
    return router


def start_sensor(air, number, kind="sensor", broker=None, interval=1, confirm_every=4):
    env = {"TORPOR_INTERVAL": interval, "TORPOR_CONFIRM_EVERY": confirm_every}
    sensor = air.start(number, firmware(kind), env={**env, "TORPOR_BROKER": broker or ""})
    sensor.identity = sensor.expect(r"identity (\w{32})")[1]
    return sensor


def start_client(air, number, *trusted, broker=None):
    client = air.start(number, firmware("client"))
    client.expect("client: up")
    client.send(" ".join(["watch", f"[{broker or zep.address(ROUTER, 'fe80::')}]", *trusted]))
    client.expect("watching")
    return client


def udp_frames(source, destination, payload, ports=(0xF0B1, COAP_PORT)):
    """A datagram between two nodes' link-local addresses, as frames without their checksums."""
    ends = b"".join(
        ipaddress.IPv6Address(zep.address(node, "fe80::")).packed for node in (source, destination)
    )
    length = 8 + len(payload)
    summed = ends + struct.pack(">IIHHH", length, UDP, *ports, length) + payload + b"\0"
    checksum = 0xFFFF - int.from_bytes(summed[: len(summed) // 2 * 2], "big") % 0xFFFF
    headers = IPHC + struct.pack(">BHHH", UDP_PORTS_INLINE, *ports, checksum)

    parts = [headers + payload]
    if len(payload) > FRAGMENT_PAYLOAD:
        size, tag = UNCOMPRESSED_HEADERS + len(payload), random.getrandbits(16)
        parts = [struct.pack(">HH", 0xC000 | size, tag) + headers + payload[:FRAGMENT_PAYLOAD]]
        for at in range(FRAGMENT_PAYLOAD, len(payload), FRAGMENT_PAYLOAD):
            header = struct.pack(">HHB", 0xE000 | size, tag, (UNCOMPRESSED_HEADERS + at) // 8)
            parts.append(header + payload[at : at + FRAGMENT_PAYLOAD])
    addresses = b"\x23\x00" + zep.eui64(destination)[::-1] + zep.eui64(source)[::-1]
    return [b"\x41\xdc" + random.randbytes(1) + addresses + part for part in parts]


def udp_payload(frame):
    """What a frame between link-local addresses carries, or None if it is no whole datagram."""
    body = frame.data[MAC_HEADER:-2]
    if len(frame.destination) == 8 and body[:2] == IPHC:
        return body[2 + UDP_HEADER_SIZES[body[2] & 3] :]
    return None


def ask(air, datagram):
    """Sends a confirmable message to the router as a stranger; returns the answer's bytes."""

    def answers():
        frames = air.frames(ROUTER, start)
        payloads = [udp_payload(each) for each in frames if each.destination == zep.eui64(STRANGER)]
        return [payload for payload in payloads if payload and payload[2:4] == datagram[2:4]]

    start = len(air.captured)
    for _ in range(TRIES):
        for frame in udp_frames(STRANGER, ROUTER, datagram):
            air.inject(frame)
        with contextlib.suppress(AssertionError):
            return eventually(answers, ANSWER_SECONDS)[0]
    raise AssertionError("the router did not answer")


def request(air, message):
    message.mtype, message.mid = aiocoap.CON, random.getrandbits(16)
    return aiocoap.Message.decode(ask(air, message.encode()))


def get(air, *path):
    """The body of one of the router's resources, in blocks that fit a frame."""
    body = b""
    while True:
        block = (len(body) // 32, False, 1)
        answer = request(air, aiocoap.Message(code=aiocoap.GET, uri_path=path, block2=block))
        body += answer.payload
        if not (answer.opt.block2 and answer.opt.block2.more):
            return body


def post(air, signed, *path):
    message = aiocoap.Message(code=aiocoap.POST, uri_path=path, content_format=18, payload=signed)
    answer = request(air, message)
    assert answer.code.is_successful(), answer.payload


def provision(air, number, *settings):
    """Gives each setting, such as `owner HEX`, to a node's store through apps/provision."""
    node = air.spawn(firmware("provision ed25519"), "--mtd", air.flash(number))
    node.expect("provision: ready")
    for setting in settings:
        assert shell(node, f"torpor {setting}") == "ok"
    node.kill()


class Controller:
    """Commands one sensor through the router's broker."""

    def __init__(self, air):
        self._air = air
        self._key = ed25519.Ed25519PrivateKey.generate()
        self._counter = 0
        self.cose_key = PublicKey.of(self._key.public_key()).to_cose()

    def provision(self, number):
        provision(self._air, number, f"controller {self.cose_key.hex()}")

    def post(self, identity, name, argument=None):
        self._counter += 1
        order = Order(self._counter, identity, 100_000, name, argument).signed_by(self._key)
        post(self._air, order, "ps", "cmd", identity)

    def result(self, identity):
        """The last item of the last command's receipt, or None while that command waits."""
        receipt = get(self._air, "ps", "cmd", identity, str(self._counter))
        return cbor2.loads(cbor2.loads(receipt).value[2])[2] if receipt else None


def recorded_updates(air, sensor):
    """The updates that an eavesdropper has heard from a sensor, as CoAP messages."""
    payloads = filter(None, map(udp_payload, air.frames(sensor)))
    messages = map(aiocoap.Message.decode, payloads)
    return [message for message in messages if message.code == aiocoap.PUT]


def resend(air, update, payload=None):
    """Sends a recorded update again, so that the broker answers; returns the answer."""
    payload = update.payload if payload is None else payload
    return request(
        air, aiocoap.Message(code=aiocoap.PUT, uri_path=update.opt.uri_path, payload=payload)
    )


def forged(update):
    """The update's payload with a counter from the future and another value."""
    payload = bytearray(update.payload)
    payload[1] += 1
    payload[-65] ^= 1
    return bytes(payload)

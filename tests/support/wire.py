"""The sensor's side of the protocol, written from the manual with no code of the product's."""

import hashlib
import hmac
import os
import socket
from decimal import Decimal

import aiocoap
import cbor2
from aiocoap.numbers import OptionNumber
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils, x25519
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from support.process import PATIENCE

READING, BATCH, REGISTRATION, SUCCESSION, COMMAND, RECEIPT, ACCEPTANCE = range(1, 8)
TYPE, COUNTER, TIME, TOPIC = -65537, -65538, -65539, -65540
STATUS, ALIAS, BROKER_TIME, SEEN, WAITING, SUCCESSOR = range(1, 7)


class Client:
    """Blocking CoAP over one UDP socket. It repeats nothing and hides nothing."""

    def __init__(self, port, host="::1"):
        family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
        self.socket = socket.socket(family, kind)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(address)
        self.notifications = []
        self._mid = 0

    def encode(self, code, path, payload=b"", confirmable=True, token=b"", **options):
        path, _, query = path.partition("?")
        message = aiocoap.Message(code=aiocoap.Code[code], payload=payload)
        message.opt.uri_path = [segment for segment in path.split("/") if segment]
        message.opt.uri_query = query.split("&") if query else []
        for name, value in options.items():
            setattr(message.opt, name, value)
        self._mid = (self._mid + 1) % 65536
        message.mid, message.token = self._mid, token
        message.mtype = aiocoap.CON if confirmable else aiocoap.NON
        return message.encode()

    def receive(self):
        return aiocoap.Message.decode(self.socket.recv(2048))

    def reset(self, message):
        self.socket.send(bytes([0x70, 0]) + message.mid.to_bytes(2, "big"))

    def exchange(self, datagram):
        """The answer to a confirmable datagram. Notifications are set aside meanwhile."""
        self.socket.send(datagram)
        while (answer := self.receive()).mtype not in (aiocoap.ACK, aiocoap.RST):
            self.notifications.append(answer)
        return answer

    def request(self, code, path, payload=b"", **options):
        return self.exchange(self.encode(code, path, payload, **options))

    def get(self, path, **options):
        """The whole body of a resource that must exist."""
        answer = self.request("GET", path, **options)
        body = answer.payload
        while answer.code == aiocoap.CONTENT and (block := answer.opt.block2) and block.more:
            following = (block.block_number + 1, False, block.size_exponent)
            answer = self.request("GET", path, **{**options, "block2": following})
            body += answer.payload
        assert answer.code == aiocoap.CONTENT, (path, answer.code, answer.payload)
        return body

    def notification(self):
        return self.notifications.pop(0) if self.notifications else self.receive()

    def log(self, path="/ps/log", after=0):
        """Every entry of the history."""
        entries = []
        while page := cbor2.loads(self.get(f"{path}?after={after}")):
            entries += page
            after = page[-1][0]
        return entries

    def latest(self):
        """Every topic's state."""
        states, cursor = [], 0
        while cursor is not None:
            *page, cursor = cbor2.loads(self.get(f"/ps/latest?from={cursor}"))
            states += page
        return states


def code(answer):
    return answer.code.dotted


def echo_of(answer):
    return answer.opt.get_option(OptionNumber.ECHO)[0].value


def parts(signed):
    """The protected header and the decoded payload of a COSE_Sign1."""
    protected, _, payload, _ = cbor2.loads(signed).value
    return cbor2.loads(protected), cbor2.loads(payload)


def point_of(key):
    numbers = key.public_numbers()
    return numbers.x.to_bytes(32, "big") + numbers.y.to_bytes(32, "big")


class Key:
    def __init__(self, alg="ed25519", seed=None):
        seed = seed or os.urandom(32)
        self.edwards = alg == "ed25519"
        if self.edwards:
            self.private = ed25519.Ed25519PrivateKey.from_private_bytes(seed)
            self.cose = {1: 1, -1: 6, -2: self.private.public_key().public_bytes_raw()}
        else:
            self.private = ec.derive_private_key(int.from_bytes(seed[1:], "big"), ec.SECP256R1())
            point = point_of(self.private.public_key())
            self.cose = {1: 2, -1: 1, -2: point[:32], -3: point[32:]}
        self.thumbprint = hashlib.sha256(cbor2.dumps(self.cose)).digest()[:16]

    def signature(self, message):
        if self.edwards:
            return self.private.sign(message)
        r, s = utils.decode_dss_signature(self.private.sign(message, ec.ECDSA(hashes.SHA256())))
        return r.to_bytes(32, "big") + s.to_bytes(32, "big")

    def sign(self, kind, counter, payload, time=None, topic=None):
        header = {1: -8 if self.edwards else -7, 3: 112 if kind == READING else None}
        header |= {TYPE: kind, COUNTER: counter, TIME: time, TOPIC: topic}
        protected = cbor2.dumps({key: value for key, value in header.items() if value is not None})
        signature = self.signature(cbor2.dumps(["Signature1", protected, b"", payload]))
        return cbor2.dumps(cbor2.CBORTag(18, [protected, {}, payload, signature]))

    def agree(self, key_set):
        """An ephemeral public key, and its secret shared with the broker's key on this curve."""
        if self.edwards:
            own = x25519.X25519PrivateKey.generate()
            broker = x25519.X25519PublicKey.from_public_bytes(key_set[0][-2])
            return own.public_key().public_bytes_raw(), own.exchange(broker)
        own = ec.generate_private_key(ec.SECP256R1())
        point = b"\x04" + key_set[1][-2] + key_set[1][-3]
        broker = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
        return point_of(own.public_key()), own.exchange(ec.ECDH(), broker)


def pair(value):
    """A number as its exponent and mantissa."""
    exponent = Decimal(value).as_tuple().exponent
    return [exponent, int(Decimal(value).scaleb(-exponent))]


def kit(identities):
    """A kit's identity, and each member's path."""
    level = [(identity, [identity]) for identity in sorted(identities)]
    paths = dict.fromkeys(identities, b"")
    while len(level) > 1:
        above = []
        for (left, lefts), (right, rights) in zip(level[::2], level[1::2], strict=False):
            for members, partner in ((lefts, right), (rights, left)):
                for member in members:
                    paths[member] += partner
            node = hashlib.sha256(b"\x01" + min(left, right) + max(left, right)).digest()[:16]
            above.append((node, lefts + rights))
        level = above + level[len(above) * 2 :]
    return hashlib.sha256(b"\x02" + level[0][0]).digest()[:16], paths


class WireSensor:
    """A sensor with one field a topic, which a test can make misbehave."""

    def __init__(self, client, alg="ed25519", topics=("temp",), interval=0, seed=None):
        self.client = client
        self.key = Key(alg, seed)
        self.identity = self.key.thumbprint
        self.hex = self.identity.hex()
        self.topics = list(topics)
        self.interval = interval
        self.counter = 0
        self.rotations = 0
        self.extra = {}
        self.kit_path = b""

    def path(self, topic=0):
        return f"/ps/data/{self.hex}/{self.topics[topic]}"

    def next(self):
        self.counter += 1
        return self.counter

    def hello(self, pin=bytes(16)):
        answer = self.client.request("POST", "/ps/reg", cbor2.dumps([self.identity, pin]))
        self.echo, self.key_set = echo_of(answer), cbor2.loads(answer.payload[:116])
        self.broker = hashlib.sha256(answer.payload[:116]).digest()[:16]
        return answer

    def post(self, signed):
        suffix = cbor2.dumps(self.kit_path) if self.kit_path else b""
        return self.client.request("POST", "/ps/reg", signed + suffix, echo=self.echo)

    def registration(self):
        ephemeral, shared = self.key.agree(self.key_set)
        templates = [[topic, topic, "Cel"] for topic in self.topics]
        members = [self.identity, self.key.cose, self.broker, self.echo, ephemeral, templates]
        payload = cbor2.dumps(dict(enumerate([*members, self.interval], 1)) | self.extra)
        keys = HKDF(hashes.SHA256(), 48, payload, b"torpor session 1").derive(shared)
        self.to_broker, self.to_sensor = keys[:16], keys[16:]
        return self.key.sign(REGISTRATION, self.next(), payload)

    def try_to_register(self):
        self.hello()
        return self.post(self.registration())

    def register(self):
        answer = self.try_to_register()
        assert code(answer) == "2.01", answer.payload
        self.alias = self.open(answer)[ALIAS]
        return self

    def open(self, answer, counter=None):
        """The fields of a reply, whose MAC must be right."""
        fields, mac = answer.payload[:-16], answer.payload[-16:]
        covered = (counter or self.counter).to_bytes(8, "big") + fields
        assert hmac.digest(self.to_sensor, covered, "sha256")[:16] == mac, answer.payload
        return cbor2.loads(fields)

    def signed(self, value, topic=0, counter=None, time=None):
        name = self.topics[topic]
        exponent, mantissa = pair(value)
        number = cbor2.CBORTag(4, [exponent, mantissa]) if exponent else mantissa
        payload = cbor2.dumps([{0: name, 1: "Cel", 2: number, -2: f"{self.hex}:"}])
        return self.key.sign(READING, counter or self.next(), payload, time, name)

    def compact(self, value, topic=0, counter=None, time=None):
        counter = counter or self.next()
        values = b"".join(map(cbor2.dumps, pair(value) + ([time] if time else [])))
        signature = self.signed(value, topic, counter, time)[-64:]
        return bytes([topic]) + (counter % 65536).to_bytes(2, "big") + values + signature

    def put(self, update):
        return self.client.request("PUT", self.alias, update)

    def put_object(self, signed):
        return self.put(b"\x20" + (self.counter % 65536).to_bytes(2, "big") + signed)

    def publish(self, value, topic=0, time=None):
        """Publishes a reading that must be stored, and returns the reply's fields."""
        answer = self.put(self.compact(value, topic, time=time))
        assert code(answer) == "2.04", (code(answer), answer.payload)
        return self.open(answer)

    def batch(self, readings, skipped=(), topic=0):
        """A batch of (counter, value) pairs and (first, count) ranges."""
        name, counter = self.topics[topic], self.next()
        entries = [[counter - number, *pair(value)] for number, value in readings]
        ranges = [item for first, count in skipped for item in (counter - first, count)]
        payload = cbor2.dumps([[name, name, "Cel"], entries, ranges])
        return self.key.sign(BATCH, counter, payload, topic=name)

    def succession(self, successor):
        """Names `successor` as the next key, without switching to it."""
        counter = self.next()
        payload = cbor2.dumps([self.identity, self.rotations + 1, self.key.cose, successor.cose])
        return self.key.sign(SUCCESSION, counter, successor.sign(ACCEPTANCE, counter, payload))

    def rotate(self, alg="ed25519"):
        successor = Key(alg)
        self.hello()
        assert code(self.post(self.succession(successor))) == "2.01"
        self.key, self.rotations = successor, self.rotations + 1
        return self.register()


def command(controller, target, counter, name, argument=None, expiry=2**32):
    return controller.sign(COMMAND, counter, cbor2.dumps([target, expiry, name, argument]))

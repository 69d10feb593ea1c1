"""A broker that serves whatever a test tells it to, and sensors that sign whatever it asks."""

import hashlib
import random
import socket
import threading
import time
from decimal import Decimal

import aiocoap
import cbor2
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils

TYPE, COUNTER, TIME, TOPIC = -65537, -65538, -65539, -65540
PAGE = 4


class Key:
    def __init__(self, seed, alg="ed25519"):
        secret = random.Random(seed).randbytes(32)
        self.alg = -8 if alg == "ed25519" else -7
        if alg == "ed25519":
            self.private = ed25519.Ed25519PrivateKey.from_private_bytes(secret)
            self.cose = {1: 1, -1: 6, -2: self.private.public_key().public_bytes_raw()}
        else:
            self.private = ec.derive_private_key(int.from_bytes(secret, "big"), ec.SECP256R1())
            point = self.private.public_key().public_numbers()
            self.cose = {1: 2, -1: 1, -2: point.x.to_bytes(32, "big")}
            self.cose[-3] = point.y.to_bytes(32, "big")
        self.identity = hashlib.sha256(cbor2.dumps(self.cose)).hexdigest()[:32]

    def signature(self, message):
        if self.alg == -8:
            return self.private.sign(message)
        halves = utils.decode_dss_signature(self.private.sign(message, ec.ECDSA(hashes.SHA256())))
        return b"".join(half.to_bytes(32, "big") for half in halves)

    def sign1(self, header, payload):
        """`header` is a map to add to the algorithm, or the whole encoded header."""
        if isinstance(header, dict):
            header = cbor2.dumps({1: self.alg} | header)
        signature = self.signature(cbor2.dumps(["Signature1", header, b"", payload]))
        return cbor2.dumps(cbor2.CBORTag(18, [header, {}, payload, signature]))


class Signer:
    """A sensor without a network, which keeps no rule that a test does not keep for it."""

    def __init__(self, seed=1, alg="ed25519"):
        self.key = Key(seed, alg)
        self.identity = self.key.identity
        self.successions = []

    def reading(self, counter, value="21.50", topic="temp", unit="Cel", time=None, key=None):
        header = {3: 112, TYPE: 1, COUNTER: counter} | ({TIME: time} if time else {})
        record = {0: topic, 1: unit, 2: Decimal(value), -2: self.identity + ":"}
        return (key or self.key).sign1(header | {TOPIC: topic}, cbor2.dumps([record]))

    def batch(self, counter, values, skipped=(), topic="temp"):
        """`values` maps counters to integers; `skipped` holds pairs of first number and count."""
        entries = [[counter - number, 0, value] for number, value in values.items()]
        ranges = [item for first, count in skipped for item in (counter - first, count)]
        payload = cbor2.dumps([[topic, topic, "Cel"], entries, ranges])
        return self.key.sign1({TYPE: 2, COUNTER: counter, TOPIC: topic}, payload)

    def rotate(self, counter, key):
        """Returns the retired key."""
        old, self.key = self.key, key
        terms = [bytes.fromhex(self.identity), len(self.successions) + 1, old.cose, key.cose]
        acceptance = key.sign1({TYPE: 7, COUNTER: counter}, cbor2.dumps(terms))
        self.successions.append(old.sign1({TYPE: 4, COUNTER: counter}, acceptance))
        return old


class MockBroker:
    """Serves on loopback. `files` overrides any answer; `echo` makes observers prove themselves.

    With `short_rows` it answers as the first release did. `now` dates what it receives.
    """

    def __init__(self, history=True, echo=None, block_exponent=6, short_rows=False):
        self.now = None
        self.interval = 60
        self.page = PAGE  # of the history
        self._short_rows = short_rows
        self._received = {}
        self.newest = {}
        self.files = {}
        self.latest = {}
        self.log = [] if history else None
        self.observers = {}
        self._echo = echo
        self._block_exponent = block_exponent
        self._notifications = 0
        self._lock = threading.RLock()
        self._socket = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        self._socket.bind(("::1", 0))
        self._socket.settimeout(0.05)
        self.uri = f"coap://[::1]:{self._socket.getsockname()[1]}"
        self._running = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        self._socket.close()

    def serve_keys(self, signer, key=None):
        path = f"/ps/key/{signer.identity}"
        with self._lock:
            self.files[path] = cbor2.dumps((key or signer.key).cose)
            for number, succession in enumerate(signer.successions, 1):
                self.files[f"{path}/{number}"] = succession

    def publish(self, signer, data, topic="temp", served=True):
        with self._lock:
            if f"/ps/key/{signer.identity}" not in self.files:
                self.serve_keys(signer)
            key, now = (signer.identity, topic), self.now or int(time.time())
            if served:
                self.latest[key], self._received[key] = data, now
            if self.log is not None:
                identity = bytes.fromhex(signer.identity)
                previous, self.newest[key] = self.newest.get(key, 0), len(self.log) + 1
                self.log.append([len(self.log) + 1, identity, topic, now, data, previous, 0])
            for path in (f"/ps/data/{signer.identity}/{topic}", "/ps/log"):
                for peer, request in self.observers.get(path, {}).items():
                    self._reply(peer, request, aiocoap.NON, self._content(path, {}), observed=True)

    def _content(self, path, query):
        if path in self.files:
            return self.files[path]
        long_rows = query.get("v") == "2" and not self._short_rows
        match path.split("/")[1:]:
            case ["ps"]:
                return ",".join(f"</ps/data/{i}/{topic}>;obs" for i, topic in self.latest).encode()
            case ["ps", "data", identity, topic]:
                return self.latest.get((identity, topic))
            case ["ps", "latest"]:
                start = int(query.get("from", 0))
                page = list(self.latest.items())[start : start + PAGE]
                rows = [self._state(key, data)[: None if long_rows else 6] for key, data in page]
                return cbor2.dumps([*rows, start + PAGE if page else None])
            case ["ps", "log", *topic] if self.log is not None:
                if "after" not in query:
                    return cbor2.dumps(len(self.log))
                rows = [row[: None if long_rows else 5] for row in self.log[int(query["after"]) :]]
                return cbor2.dumps(
                    [r for r in rows if topic in ([], [r[1].hex(), r[2]])][: self.page]
                )
        return None

    def _state(self, key, data):
        identity, topic = key
        links = sum(path.startswith(f"/ps/key/{identity}/") for path in self.files)
        more = [self._received[key], self.newest.get(key, 0), links]
        return [bytes.fromhex(identity), topic, 1, self.interval, 0, data, *more]

    def _serve(self):
        while self._running:
            try:
                datagram, peer = self._socket.recvfrom(2048)
            except TimeoutError:
                continue
            request = aiocoap.Message.decode(datagram)
            if request.code.is_request():
                with self._lock:
                    self._handle(peer, request)

    def _handle(self, peer, request):
        path = "/" + "/".join(request.opt.uri_path)
        content = self._content(path, dict(item.split("=") for item in request.opt.uri_query))
        observed = request.opt.observe == 0 and content is not None
        if observed and request.opt.echo != self._echo:
            challenge = aiocoap.Message(code=aiocoap.UNAUTHORIZED, echo=self._echo)
            self._send(peer, request, aiocoap.ACK, challenge)
            return
        if observed:
            self.observers.setdefault(path, {})[peer] = request
        self._reply(peer, request, aiocoap.ACK, content, observed)

    def _reply(self, peer, request, kind, content, observed):
        response = aiocoap.Message(code=aiocoap.NOT_FOUND if content is None else aiocoap.CONTENT)
        size = 16 << self._block_exponent
        number = request.opt.block2.block_number if request.opt.block2 else 0
        response.payload = (content or b"")[number * size :][:size]
        if len(content or b"") > size:
            more = len(content) > (number + 1) * size
            response.opt.block2 = (number, more, self._block_exponent)
            response.opt.etag = hashlib.sha256(content).digest()[:4]
        if observed:
            response.opt.observe = self._notifications = self._notifications + 1
        self._send(peer, request, kind, response)

    def _send(self, peer, request, kind, response):
        response.mtype, response.token = kind, request.token
        response.mid = request.mid if kind == aiocoap.ACK else self._notifications % 2**16
        self._socket.sendto(response.encode(), peer)

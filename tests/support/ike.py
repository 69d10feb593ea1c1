"""An IKEv2 responder on `cryptography`, written from RFC 7296, that can be told to misbehave."""

import hashlib
import hmac
import ipaddress
import random
import struct
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric import ec, x25519
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from support.ipsec import HOST, NODE, association, datagram, key_size

SECRET = bytes(range(100, 132))
SA_INIT, IKE_AUTH, CREATE_CHILD_SA, INFORMATIONAL = 34, 35, 36, 37
SA, KE, ID_I, ID_R, AUTH, NONCE, NOTIFY, DELETE, TS_I, TS_R, SK = (
    33,
    34,
    35,
    36,
    39,
    40,
    41,
    42,
    44,
    45,
    46,
)
INITIAL_CONTACT, NAT_SOURCE, NAT_DESTINATION, COOKIE, TRANSPORT = 16384, 16388, 16389, 16390, 16391
RESPONSE = 0x20
CBC, CCM_8 = 12, 14


def prf(key, data):
    return hmac.digest(key, data, "sha256")


def split_keys(key, seed, *sizes):
    stream = block = b""
    while len(stream) < sum(sizes):
        block = prf(key, block + seed + bytes([len(stream) // 32 + 1]))
        stream += block
    return [stream[sum(sizes[:i]) :][:size] for i, size in enumerate(sizes)]


def notify(kind, data=b""):
    return NOTIFY, struct.pack("!HH", 0, kind) + data


def pack(payloads):
    """The first payload's type, and the chain."""
    kinds = [kind for kind, _ in payloads] + [0]
    chain = (
        struct.pack("!BBH", kinds[i + 1], 0, 4 + len(body)) + body
        for i, (_, body) in enumerate(payloads)
    )
    return kinds[0], b"".join(chain)


def unpack(kind, data):
    """Bodies by payload type, and the data of notifications by theirs."""
    found = {}
    while kind:
        following, _, length = struct.unpack_from("!BBH", data)
        body, data = data[4:length], data[length:]
        found |= {int.from_bytes(body[2:4]): body[4:]} if kind == NOTIFY else {kind: body}
        kind = following
    assert not data
    return found


def header(spis, first, exchange, flags, number, size):
    return spis + struct.pack("!BBBBII", first, 0x20, exchange, flags, number, 28 + size)


def plain(spis, payloads):
    first, chain = pack(payloads)
    return header(spis, first, SA_INIT, RESPONSE, 0, len(chain)) + chain


def nat_hash(spis, address, port=500):
    return hashlib.sha1(spis + ipaddress.ip_address(address).packed + port.to_bytes(2)).digest()


def proposals(body):
    """Those of an IKE_SA_INIT request by their first transform, each marked as the last."""
    found = {}
    while body:
        length = int.from_bytes(body[2:4])
        assert body[0] == (2 if body[length:] else 0) and body[4] == len(found) + 1
        found[body[15]], body = b"\0" + body[1:length], body[length:]
    return found


@dataclass
class Session:
    spis: bytes
    request: bytes
    response: bytes
    nonces: tuple
    keys: dict
    port: int = 500
    asked: dict = None
    from_node: object = None
    to_node: object = None

    def seal(self, exchange, flags, number, payloads, padding=b"\0"):
        first, chain = pack(payloads)
        if cbc := self.keys["ar"]:
            padding = b"p" * (-(len(chain) + 1) % 16)
            padding += bytes([len(padding)])
        size = 4 + len(chain) + len(padding) + (32 if cbc else 16)
        aad = header(self.spis, SK, exchange, flags, number, size) + struct.pack(
            "!BBH", first, 0, size
        )
        iv = hashlib.sha256(aad + chain).digest()[: 16 if cbc else 8]
        key = self.keys["er"]
        if cbc:
            cipher = Cipher(algorithms.AES(key), modes.CBC(iv))
            message = aad + iv + cipher.encryptor().update(chain + padding)
            return message + prf(self.keys["ar"], message)[:16]
        return aad + iv + AESCCM(key[:16], 8).encrypt(key[16:] + iv, chain + padding, aad)

    def open(self, message):
        key = self.keys["ei"]
        if self.keys["ai"]:
            assert prf(self.keys["ai"], message[:-16])[:16] == message[-16:]
            cipher = Cipher(algorithms.AES(key), modes.CBC(message[32:48])).decryptor()
            text = cipher.update(message[48:-16]) + cipher.finalize()
        else:
            nonce = key[16:] + message[32:40]
            text = AESCCM(key[:16], 8).decrypt(nonce, message[40:], message[:32])
        return unpack(message[28], text[: -1 - text[-1]])


class Responder:
    def __init__(self, suite="ccm8"):
        self.suite = suite
        self.ciphers = [CCM_8]
        self.secret = SECRET
        self.identity = b"\x05\0\0\0" + ipaddress.ip_address(HOST).packed
        self.cookie = None
        self.sees_node_as = NODE
        self.edit_init = self.edit_auth = lambda payloads: payloads
        self.sessions = {}
        self.latest = None
        self.heard = []
        self._random = random.Random(1)
        self._answers = {}

    def reboot(self):
        self.sessions.clear()
        self._answers.clear()

    def _agree(self, body):
        if body[:2] == (31).to_bytes(2):
            secret = x25519.X25519PrivateKey.from_private_bytes(self._random.randbytes(32))
            shared = secret.exchange(x25519.X25519PublicKey.from_public_bytes(body[4:]))
            return shared, secret.public_key().public_bytes_raw()
        assert body[:2] == (19).to_bytes(2)
        secret = ec.derive_private_key(self._random.getrandbits(250), ec.SECP256R1())
        peer = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), b"\x04" + body[4:])
        public = secret.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        return secret.exchange(ec.ECDH(), peer), public[1:]

    def _init(self, message):
        asked = unpack(message[16], message[28:])
        if self.cookie and (message[16] != NOTIFY or asked.get(COOKIE) != self.cookie):
            return plain(message[:16], [notify(COOKIE, self.cookie)])
        offered = proposals(asked[SA])
        if not (cipher := next((c for c in offered if c in self.ciphers), None)):
            return plain(message[:16], [notify(14)])
        spis, nonce = message[:8] + self._random.randbytes(8), self._random.randbytes(32)
        shared, public = self._agree(asked[KE])
        payloads = [(SA, offered[cipher]), (KE, asked[KE][:4] + public), (NONCE, nonce)]
        if NAT_SOURCE in asked:
            payloads.append(notify(NAT_SOURCE, nat_hash(spis, HOST)))
            payloads.append(notify(NAT_DESTINATION, nat_hash(spis, self.sees_node_as)))
        response = plain(spis, self.edit_init(payloads))
        both = asked[NONCE] + nonce
        sizes = (32, 32, 16, 16) if cipher == CBC else (0, 0, 19, 19)
        keys = split_keys(prf(both, shared), both + spis, 32, *sizes, 32, 32)
        named = dict(zip(["d", "ai", "ar", "ei", "er", "pi", "pr"], keys, strict=True))
        self.sessions[spis] = Session(spis, message, response, (asked[NONCE], nonce), named)
        return response

    def _auth(self, session, asked):
        keys, (nonce_i, nonce_r) = session.keys, session.nonces
        expected = prf(
            prf(SECRET, b"Key Pad for IKEv2"),
            session.request + nonce_r + prf(keys["pi"], asked[ID_I]),
        )
        if asked[AUTH] != b"\x02\0\0\0" + expected:
            return [notify(24)]
        proof = prf(
            prf(self.secret, b"Key Pad for IKEv2"),
            session.response + nonce_i + prf(keys["pr"], self.identity),
        )
        spi = self._random.randrange(256, 65536)
        size = key_size(self.suite)
        key_i, key_r = split_keys(keys["d"], nonce_i + nonce_r, size, size)
        tunnel = TRANSPORT not in asked
        session.asked = asked
        session.from_node = association(self.suite, spi, key_i, tunnel and (NODE, HOST))
        session.to_node = association(
            self.suite, int.from_bytes(asked[SA][8:12]), key_r, tunnel and (HOST, NODE)
        )
        self.latest = session
        return self.edit_auth(
            [
                (ID_R, self.identity),
                (AUTH, b"\x02\0\0\0" + proof),
                *([] if tunnel else [notify(TRANSPORT)]),
                (SA, asked[SA][:8] + spi.to_bytes(4) + asked[SA][12:]),
                (TS_I, asked[TS_I]),
                (TS_R, asked[TS_R]),
            ]
        )

    def _answer(self, message, port):
        exchange, flags, number = struct.unpack_from("!BBI", message, 18)
        if exchange == SA_INIT:
            return self._init(message)
        if not (session := self.sessions.get(message[:16])):
            return None
        session.port = port
        asked = session.open(message)
        self.heard.append((exchange, flags & RESPONSE, asked))
        if flags & RESPONSE:
            return None
        if DELETE in asked:
            del self.sessions[session.spis]
        return session.seal(
            exchange, RESPONSE, number, self._auth(session, asked) if exchange == IKE_AUTH else []
        )

    def answer(self, packet):
        """The packet that answers one from the node, or None."""
        port = int.from_bytes(packet[42:44])
        message = packet[52 if port == 4500 else 48 :]
        if message not in self._answers:
            self._answers[message] = self._answer(message, port)
        return self._answers[message] and wrap(self._answers[message], port)


def wrap(message, port=500):
    return datagram(HOST, NODE, bytes(4 if port == 4500 else 0) + message, port, port)

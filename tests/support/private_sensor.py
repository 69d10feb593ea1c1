"""A private sensor without a network, written from doc/spec/private.md and nothing of the tool."""

import hashlib
import random
import struct
from decimal import Decimal

import cbor2
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, x25519
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from support.mock_broker import COUNTER, TIME, TOPIC, TYPE, Signer

CCM_HEADER = cbor2.dumps({1: 10})


def hkdf(secret, salt, info, length):
    return HKDF(hashes.SHA256(), length, salt, info).derive(secret)


def padded(data, step):
    return data + bytes(-len(data) % step)


def plaintext(value):
    if isinstance(value, bool):
        return bytes([value])
    if isinstance(value, str | bytes):
        data = value.encode() if isinstance(value, str) else value
        return padded(bytes([len(data)]) + data, 16)
    exponent = Decimal(value).as_tuple().exponent
    return struct.pack(">bq", exponent, int(Decimal(value).scaleb(-exponent)))


def content_of(data):
    """A signed object's protected header and payload."""
    protected, _, payload, _ = cbor2.loads(data).value
    return cbor2.loads(protected), cbor2.loads(payload)


class PrivateSigner(Signer):
    def own(self, owner_hex, seed=1):
        owner, secret = (
            bytes.fromhex(owner_hex),
            random.Random(f"{self.identity} {owner_hex} {seed}"),
        )
        if self.key.alg == -8:
            point, mine = (
                owner[:32],
                x25519.X25519PrivateKey.from_private_bytes(secret.randbytes(32)),
            )
            shared = mine.exchange(x25519.X25519PublicKey.from_public_bytes(point))
            ephemeral = mine.public_key().public_bytes_raw()
        else:
            point, mine = (
                owner[32:96],
                ec.derive_private_key(secret.getrandbits(200), ec.SECP256R1()),
            )
            peer = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), b"\4" + point)
            shared = mine.exchange(ec.ECDH(), peer)
            ephemeral = mine.public_key().public_bytes(
                Encoding.X962, PublicFormat.UncompressedPoint
            )[1:]
        fingerprint = hashlib.sha256(point).digest()[:16]
        self.payload = cbor2.dumps([bytes.fromhex(self.identity), fingerprint, ephemeral])
        keys = hkdf(shared, self.payload, b"torpor private 1", 64)
        self.epoch, self.link, self.command_key, self.answer_key = (
            0,
            keys[:32],
            keys[32:48],
            keys[48:],
        )
        return self

    def envelope(self, counter):
        return self.key.sign1({TYPE: 8, COUNTER: counter}, self.payload)

    def roll(self, epoch):
        while self.epoch < epoch:
            self.epoch, self.link = self.epoch + 1, hkdf(self.link, b"", b"torpor roll", 32)

    def topic_key(self, topic):
        return hkdf(self.link, b"", b"torpor topic " + topic.encode(), 16)

    def encrypted(self, counter, topic, data):
        key, iv = self.topic_key(topic), struct.pack(">QQ", counter, 0)
        check = hkdf(key, bytes.fromhex(self.identity), b"torpor check " + topic.encode(), 16)
        ciphertext = Cipher(algorithms.AES(key), modes.CTR(iv)).encryptor().update(data)
        return [b"", {1: -65534, 4: struct.pack(">H", self.epoch) + check, 5: iv}, ciphertext]

    def private(self, counter, value="21.50", topic="temp", time=None):
        return self.raw(counter, [topic, topic, "Cel"], plaintext(Decimal(value)), time)

    def raw(self, counter, template, data, time=None, encrypted=None):
        header = {TYPE: 10, COUNTER: counter} | ({TIME: time} if time else {})
        encrypted = encrypted or self.encrypted(counter, template[0], data)
        payload = cbor2.dumps([bytes.fromhex(self.identity), template, encrypted])
        return self.key.sign1(header | {TOPIC: template[0]}, payload)

    def private_batch(self, counter, values, topic="temp"):
        """`values` maps counters to integers."""
        encrypted = self.encrypted(counter, topic, b"".join(map(plaintext, values.values())))
        entries = [[counter - number] for number in values]
        payload = [bytes.fromhex(self.identity), [topic, topic, "Cel"], entries, [], encrypted]
        return self.key.sign1({TYPE: 11, COUNTER: counter, TOPIC: topic}, cbor2.dumps(payload))

    def argument_of(self, command):
        header, (target, expiry, name, argument) = content_of(command)
        protected, unprotected, ciphertext = argument.value
        external = cbor2.dumps([target, header[COUNTER], expiry, name])
        covered = cbor2.dumps(["Encrypt0", protected, external])
        return cbor2.loads(AESCCM(self.command_key, 8).decrypt(unprotected[5], ciphertext, covered))

    def receipt(self, counter, command, result=0, answer=()):
        protected, _, payload, _ = cbor2.loads(command).value
        digest, nonce = hashlib.sha256(payload).digest()[:16], bytes(5) + struct.pack(">Q", counter)
        covered = cbor2.dumps(["Encrypt0", CCM_HEADER, digest])
        data = AESCCM(self.answer_key, 8).encrypt(nonce, padded(cbor2.dumps(answer), 32), covered)
        outcome = [result, cbor2.CBORTag(16, [CCM_HEADER, {5: nonce}, data])]
        terms = [cbor2.loads(protected)[COUNTER], digest, outcome]
        return self.key.sign1({TYPE: 6, COUNTER: counter}, cbor2.dumps(terms))

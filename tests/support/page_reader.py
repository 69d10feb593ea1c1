"""An owner and reader of private readings, written from doc/spec/private.md alone.

It uses no code of the product's. As a script it prints the values of one reading or batch:

    python page_reader.py SECRET_HEX SENSOR_COSE_KEY ENVELOPE OBJECT
"""

import hashlib
import io
import os
import sys
from decimal import Decimal
from pathlib import Path

import cbor2
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils, x25519
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

ENVELOPE, GRANT, PRIVATE_READING, PRIVATE_BATCH = range(8, 12)
TYPE, COUNTER, TIME = -65537, -65538, -65539
TEXT, BOOLEAN, BYTES = 3, 4, 8
MISSING = 0x80
A128CTR = -65534
CCM_HEADER = cbor2.dumps({1: 10})


def hkdf(secret, salt, info, length):
    return HKDF(hashes.SHA256(), length, salt, info).derive(secret)


def fingerprint(point):
    return hashlib.sha256(point).digest()[:16]


def p256_key(point):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), b"\x04" + point)


def verified(signed, cose_key):
    """The header and the payload's bytes of a COSE_Sign1. This takes no secret."""
    protected, _, payload, signature = cbor2.loads(signed).value
    covered = cbor2.dumps(["Signature1", protected, b"", payload])
    if cose_key[1] == 1:
        ed25519.Ed25519PublicKey.from_public_bytes(cose_key[-2]).verify(signature, covered)
    else:
        der = utils.encode_dss_signature(*map(int.from_bytes, (signature[:32], signature[32:])))
        p256_key(cose_key[-2] + cose_key[-3]).verify(der, covered, ec.ECDSA(hashes.SHA256()))
    return cbor2.loads(protected), payload


def check(key, identity, topic):
    return hkdf(key, identity, b"torpor check " + topic.encode(), 16)


def take_value(kind, plain):
    """The first value of a plaintext, and the rest."""
    length = 0 if plain[0] == MISSING else plain[0]
    width = 9 if isinstance(kind, str) else 1 if kind == BOOLEAN else length // 16 * 16 + 16
    if plain[0] == MISSING:
        value, used = None, 1
    elif isinstance(kind, str):
        exponent, mantissa = (int.from_bytes(part, signed=True) for part in (plain[:1], plain[1:9]))
        value, used = Decimal(f"{mantissa}e{exponent}"), 9
    elif kind == BOOLEAN:
        value, used = [False, True][plain[0]], 1
    else:
        value, used = plain[1 : 1 + length], 1 + length
    assert len(plain) >= width and not any(plain[used:width])
    return value.decode() if kind == TEXT and value is not None else value, plain[width:]


def decrypt(signed, cose_key, key_of):
    """[(counter, time, {field: value})]; `key_of(topic, epoch)` gives the topic's key."""
    header, payload = verified(signed, cose_key)
    assert header[TYPE] in (PRIVATE_READING, PRIVATE_BATCH)
    identity, (topic, *fields), *middle, (_, unprotected, ciphertext) = cbor2.loads(payload)
    key_id, iv = unprotected[4], unprotected[5]
    key = key_of(topic, int.from_bytes(key_id[:2]))
    assert unprotected[1] == A128CTR and iv == header[COUNTER].to_bytes(8) + bytes(8)
    assert check(key, identity, topic) == key_id[2:]

    plain = Cipher(algorithms.AES(key), modes.CTR(iv)).decryptor().update(ciphertext)
    readings = []
    for back, *time in middle[0] if middle else [[0, header.get(TIME)]]:
        values = {}
        for name, kind in zip(fields[::2], fields[1::2], strict=True):
            values[name], plain = take_value(kind, plain)
        readings.append((header[COUNTER] - back, time[0] if time else None, values))
    assert not plain
    return readings


def enc_structure(external):
    return cbor2.dumps(["Encrypt0", CCM_HEADER, external])


class Keys:
    """All that the owner works out from one envelope."""

    def __init__(self, identity, material):
        self.identity = identity
        self.first_link, self.command, self.answer = material[:32], material[32:48], material[48:]

    def link(self, epoch):
        link = self.first_link
        for _ in range(epoch):
            link = hkdf(link, b"", b"torpor roll", 32)
        return link

    def topic(self, topic, epoch):
        return hkdf(self.link(epoch), b"", b"torpor topic " + topic.encode(), 16)

    def argument(self, counter, expiry, name, argument, nonce=None):
        nonce, plain = nonce or os.urandom(13), cbor2.dumps(argument)
        aad = enc_structure(cbor2.dumps([self.identity, counter, expiry, name]))
        sealed = AESCCM(self.command, 8).encrypt(nonce, plain + bytes(-len(plain) % 32), aad)
        return cbor2.CBORTag(16, [CCM_HEADER, {5: nonce}, sealed])

    def open_answer(self, command_hash, answer):
        _, unprotected, sealed = answer.value
        plain = AESCCM(self.answer, 8).decrypt(unprotected[5], sealed, enc_structure(command_hash))
        assert len(plain) % 32 == 0
        return cbor2.CBORDecoder(io.BytesIO(plain)).decode()

    def grant(self, reader, part, keys, ephemeral_secret=None):
        """The payload of a grant for the reader with this X25519 public key."""
        own = x25519.X25519PrivateKey.from_private_bytes(ephemeral_secret or os.urandom(32))
        ephemeral, name = own.public_key().public_bytes_raw(), fingerprint(reader)
        shared = own.exchange(x25519.X25519PublicKey.from_public_bytes(reader))
        key = hkdf(shared, self.identity + name + ephemeral, b"torpor grant 1", 16)
        wrapped = AESCCM(key, 8).encrypt(bytes(13), b"".join(keys), None) if keys else b""
        return cbor2.dumps([self.identity, name, part, ephemeral, wrapped])


class Owner:
    def __init__(self, secret=None):
        self.secret = secret or os.urandom(63)
        self.x25519 = x25519.X25519PrivateKey.from_private_bytes(self.secret[:32])
        self.p256 = ec.derive_private_key(int.from_bytes(self.secret[32:]), ec.SECP256R1())
        numbers = self.p256.public_key().public_numbers()
        self.points = [
            self.x25519.public_key().public_bytes_raw(),
            numbers.x.to_bytes(32) + numbers.y.to_bytes(32),
        ]
        joined = b"".join(self.points)
        self.public = (joined + hashlib.sha256(joined).digest()[:4]).hex()

    def open(self, envelope, cose_key):
        header, payload = verified(envelope, cose_key)
        identity, owner, ephemeral = cbor2.loads(payload)
        edwards = len(ephemeral) == 32
        assert header[TYPE] == ENVELOPE and owner == fingerprint(self.points[not edwards])
        if edwards:
            shared = self.x25519.exchange(x25519.X25519PublicKey.from_public_bytes(ephemeral))
        else:
            shared = self.p256.exchange(ec.ECDH(), p256_key(ephemeral))
        return Keys(identity, hkdf(shared, payload, b"torpor private 1", 64))


def main(secret, *paths):
    key, envelope, signed = (Path(path).read_bytes() for path in paths)
    keys = Owner(bytes.fromhex(secret)).open(envelope, cbor2.loads(key))
    for counter, _, values in decrypt(signed, cbor2.loads(key), keys.topic):
        print(counter, *(f"{name}={value}" for name, value in values.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])

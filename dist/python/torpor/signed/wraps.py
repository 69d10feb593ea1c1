"""Envelopes and grants, which carry the keys of private topics, as doc/spec/private.md says."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass, field

import cbor2
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import x25519
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from torpor.errors import Unusable
from torpor.signed.arguments import NONCE_SIZE, TAG_SIZE
from torpor.signed.codec import from_cbor, is_uint
from torpor.signed.envelope import Envelope, Kind, parse_cose
from torpor.signed.keys import IDENTITY_SIZE, Curve
from torpor.signed.parties import FINGERPRINT_SIZE, X25519_SIZE, Party, ReaderKey, fingerprint
from torpor.signed.readings import OBJECT_MAX, Encrypted

KEY_SIZE = 16
LINK_SIZE = 32
EPOCH_MAX = 0xFFFF
KEYS_PER_PART = 16


def hkdf(secret: bytes, salt: bytes, info: bytes, length: int) -> bytes:
    return HKDF(hashes.SHA256(), length, salt, info).derive(secret)


def key_fits(key: bytes, identity: str, topic: str, encrypted: Encrypted) -> bool:
    """The sensor has signed the check, so it does not matter who supplied the key."""
    check = hkdf(key, bytes.fromhex(identity), b"torpor check " + topic.encode(), KEY_SIZE)
    return hmac.compare_digest(check, encrypted.check)


class OwnerKeys:
    """All that follows from one envelope."""

    def __init__(self, secret: bytes, payload: bytes) -> None:
        keys = hkdf(secret, payload, b"torpor private 1", LINK_SIZE + 2 * KEY_SIZE)
        self._chain = [keys[:LINK_SIZE]]
        self.command_key = keys[LINK_SIZE:-KEY_SIZE]
        self.answer_key = keys[-KEY_SIZE:]

    def link(self, epoch: int) -> bytes:
        while len(self._chain) <= epoch:
            self._chain.append(hkdf(self._chain[-1], b"", b"torpor roll", LINK_SIZE))
        return self._chain[epoch]

    def topic_key(self, topic: str, epoch: int) -> bytes:
        return hkdf(self.link(epoch), b"", b"torpor topic " + topic.encode(), KEY_SIZE)


def new_envelope(identity: str, owner: Party, curve: Curve) -> tuple[bytes, OwnerKeys]:
    """Its payload and keys, as a sensor that signs on that curve would make them."""
    ephemeral, point = ReaderKey.generate(), owner.point_on(curve)
    terms = [bytes.fromhex(identity), fingerprint(point), ephemeral.party.point_on(curve)]
    payload = cbor2.dumps(terms)
    return payload, OwnerKeys(ephemeral.secret_with(point), payload)


@dataclass(frozen=True, slots=True)
class OwnerEnvelope:
    """Nothing in it is the sensor's word until `signed` has been verified."""

    identity: str
    owner: bytes  # a fingerprint
    ephemeral: bytes
    signed: Envelope = field(compare=False)

    def open(self, key: ReaderKey) -> OwnerKeys | None:
        if not key.party.is_called(self.owner):
            return None
        return OwnerKeys(key.secret_with(self.ephemeral), self.signed.payload)


@dataclass(frozen=True, slots=True)
class Grant:
    identity: str
    reader: bytes  # a fingerprint
    part: int
    ephemeral: bytes
    wrapped: bytes  # empty to delete the part

    @classmethod
    def of(cls, identity: str, reader: Party, part: int, keys: Sequence[bytes]) -> "Grant":
        ephemeral = ReaderKey(x25519.X25519PrivateKey.generate())
        empty = cls(identity, reader.fingerprint, part, ephemeral.party.x25519, b"")
        if not keys:
            return empty
        cipher = empty._cipher(ephemeral.secret_with(reader.x25519))
        wrapped = cipher.encrypt(bytes(NONCE_SIZE), b"".join(keys), None)
        return cls(identity, empty.reader, part, empty.ephemeral, wrapped)

    @property
    def payload(self) -> bytes:
        identity = bytes.fromhex(self.identity)
        return cbor2.dumps([identity, self.reader, self.part, self.ephemeral, self.wrapped])

    def open(self, key: ReaderKey) -> list[bytes]:
        if key.party.fingerprint != self.reader or not self.wrapped:
            return []
        cipher = self._cipher(key.secret_with(self.ephemeral))
        try:
            keys = cipher.decrypt(bytes(NONCE_SIZE), self.wrapped, None)
        except InvalidTag:
            raise Unusable("the grant was altered, or made for another sensor or reader") from None
        return [keys[at : at + KEY_SIZE] for at in range(0, len(keys), KEY_SIZE)]

    def _cipher(self, secret: bytes) -> AESCCM:
        salt = bytes.fromhex(self.identity) + self.reader + self.ephemeral
        return AESCCM(hkdf(secret, salt, b"torpor grant 1", KEY_SIZE), TAG_SIZE)


Wrap = OwnerEnvelope | Grant


def read_wrap(signed: Envelope) -> Wrap:
    signed.expect(Kind.ENVELOPE, Kind.GRANT)
    match signed.kind, from_cbor(signed.payload):
        case Kind.ENVELOPE, [bytes(identity), bytes(owner), bytes(point)] if (
            len(identity) == IDENTITY_SIZE
            and len(owner) == FINGERPRINT_SIZE
            and len(point) in (X25519_SIZE, 2 * X25519_SIZE)
        ):
            return OwnerEnvelope(identity.hex(), owner, point, signed)
        case Kind.GRANT, [bytes(identity), bytes(reader), part, bytes(point), bytes(wrapped)] if (
            (len(identity), len(reader)) == (IDENTITY_SIZE, FINGERPRINT_SIZE)
            and is_uint(part)
            and len(point) == X25519_SIZE
            and (not wrapped or len(wrapped) % KEY_SIZE == TAG_SIZE)
        ):
            return Grant(identity.hex(), reader, part, point, wrapped)
    raise Unusable(f"malformed {'grant' if signed.kind is Kind.GRANT else 'envelope'}")


def parse_wrap(data: bytes) -> Wrap:
    if len(data) > OBJECT_MAX:
        raise Unusable(f"{len(data)} bytes, more than the {OBJECT_MAX} of any signed object")
    return read_wrap(parse_cose(data))

"""The keys of owners and readers, as doc/spec/private.md specifies."""

import hashlib
import hmac
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric import ec, x25519

from torpor.errors import Unusable
from torpor.signed.keys import COORDINATE_SIZE, UNCOMPRESSED, Curve, PublicKey

FINGERPRINT_SIZE = 16
CHECKSUM_SIZE = 4
X25519_SIZE = 32
READER_SIZE = X25519_SIZE + CHECKSUM_SIZE
OWNER_SIZE = READER_SIZE + 2 * COORDINATE_SIZE


def fingerprint(point: bytes) -> bytes:
    return hashlib.sha256(point).digest()[:FINGERPRINT_SIZE]


def _checksum(points: bytes) -> bytes:
    return hashlib.sha256(points).digest()[:CHECKSUM_SIZE]


@dataclass(frozen=True, slots=True)
class Party:
    """The public half of an owner's or a reader's key."""

    x25519: bytes
    p256: bytes = b""  # only an owner needs it

    @classmethod
    def decode(cls, data: bytes) -> "Party":
        if len(data) not in (READER_SIZE, OWNER_SIZE):
            raise Unusable(
                f"a reader's public key has {2 * OWNER_SIZE} or {2 * READER_SIZE} hex digits, "
                f"not {2 * len(data)}"
            )
        points = data[:-CHECKSUM_SIZE]
        if _checksum(points) != data[-CHECKSUM_SIZE:]:
            raise Unusable("the reader's public key has a wrong digit: its checksum does not fit")
        party = cls(points[:X25519_SIZE], points[X25519_SIZE:])
        ReaderKey(x25519.X25519PrivateKey.generate()).secret_with(party.x25519)
        if party.p256:
            PublicKey.p256(UNCOMPRESSED + party.p256)
        return party

    def encode(self) -> bytes:
        points = self.x25519 + self.p256
        return points + _checksum(points)

    @property
    def fingerprint(self) -> bytes:
        """The name under which a broker keeps its grants."""
        return fingerprint(self.x25519)

    def point_on(self, curve: Curve) -> bytes:
        """The key that a sensor uses if it signs on that curve."""
        return self.x25519 if curve is Curve.ED25519 else self.p256

    def is_called(self, name: bytes) -> bool:
        return any(fingerprint(point) == name for point in (self.x25519, self.p256) if point)


class ReaderKey:
    """The private half."""

    def __init__(
        self, x25519_key: x25519.X25519PrivateKey, p256: ec.EllipticCurvePrivateKey | None = None
    ) -> None:
        self.x25519 = x25519_key
        self.p256 = p256
        p256_point = PublicKey.of(p256.public_key()).point if p256 else b""
        self.party = Party(x25519_key.public_key().public_bytes_raw(), p256_point)

    @classmethod
    def generate(cls) -> "ReaderKey":
        return cls(x25519.X25519PrivateKey.generate(), ec.generate_private_key(ec.SECP256R1()))

    def derive(self, purpose: str) -> bytes:
        """A key for what this machine keeps to itself."""
        return hmac.digest(self.x25519.private_bytes_raw(), f"torpor {purpose}".encode(), "sha256")

    def secret_with(self, point: bytes) -> bytes:
        """The Diffie-Hellman secret, on the curve that the point's length implies."""
        try:
            if self.p256 and len(point) != X25519_SIZE:
                peer = ec.EllipticCurvePublicKey.from_encoded_point(
                    ec.SECP256R1(), UNCOMPRESSED + point
                )
                return self.p256.exchange(ec.ECDH(), peer)
            return self.x25519.exchange(x25519.X25519PublicKey.from_public_bytes(point))
        except ValueError:
            raise Unusable("a public key is off its curve, or of small order") from None

"""Ed25519 and P-256 public keys. One that exists has been validated."""

import hashlib
from dataclasses import dataclass
from enum import Enum
from typing import Any

import cbor2
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from nacl.bindings import crypto_core_ed25519_is_valid_point

from torpor.errors import Unusable
from torpor.signed.codec import from_base64url, to_base64url

IDENTITY_SIZE = 16
COORDINATE_SIZE = 32
SIGNATURE_SIZE = 64
EVEN_Y, ODD_Y, UNCOMPRESSED = b"\x02", b"\x03", b"\x04"

KTY, CRV, X, Y = 1, -1, -2, -3
OKP_ED25519 = (1, 6)
EC2_P256 = (2, 1)
OTHER_KIND = "only Ed25519 and P-256 keys are supported"


def thumbprint(cose_key: bytes) -> str:
    return hashlib.sha256(cose_key).digest()[:IDENTITY_SIZE].hex()


def raw_signature(der: bytes) -> bytes:
    """An ECDSA signature as COSE and JWS have it."""
    return b"".join(n.to_bytes(COORDINATE_SIZE, "big") for n in utils.decode_dss_signature(der))


class Curve(Enum):
    ED25519 = "Ed25519"
    P256 = "P-256"


@dataclass(frozen=True, slots=True)
class PublicKey:
    curve: Curve
    point: bytes  # as in RFC 8032, or x and y

    @classmethod
    def ed25519(cls, point: bytes) -> "PublicKey":
        # OpenSSL takes any 32 bytes, and under a key of small order anyone can sign.
        if len(point) != COORDINATE_SIZE or not crypto_core_ed25519_is_valid_point(point):
            raise Unusable("the Ed25519 key is off the curve, of small order or malformed")
        return cls(Curve.ED25519, point)

    @classmethod
    def p256(cls, sec1_point: bytes) -> "PublicKey":
        try:
            return cls.of(ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), sec1_point))
        except ValueError:
            raise Unusable("the P-256 key is off the curve or malformed") from None

    @classmethod
    def of(cls, key: object) -> "PublicKey":
        """From a public key of `cryptography`."""
        if isinstance(key, ed25519.Ed25519PublicKey):
            return cls.ed25519(key.public_bytes_raw())
        if isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1):
            point = key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
            return cls(Curve.P256, point[1:])
        raise Unusable(OTHER_KIND)

    @classmethod
    def from_cose(cls, members: Any) -> "PublicKey":
        if not isinstance(members, dict) or KTY not in members:
            raise Unusable("not a COSE_Key")
        kind, x, y = (members[KTY], members.get(CRV)), members.get(X), members.get(Y)
        if kind not in (OKP_ED25519, EC2_P256):
            raise Unusable(OTHER_KIND)
        if not isinstance(x, bytes) or len(x) != COORDINATE_SIZE:
            raise Unusable(f"the key's x must have {COORDINATE_SIZE} bytes")
        if kind == OKP_ED25519:
            return cls.ed25519(x)
        if isinstance(y, bool):
            return cls.p256((ODD_Y if y else EVEN_Y) + x)
        if not isinstance(y, bytes) or len(y) != COORDINATE_SIZE:
            raise Unusable(f"the key's y must have {COORDINATE_SIZE} bytes")
        return cls.p256(UNCOMPRESSED + x + y)

    @classmethod
    def from_jwk(cls, members: Any) -> "PublicKey":
        if not isinstance(members, dict) or "kty" not in members:
            raise Unusable("not a JWK")
        kind = (members["kty"], members.get("crv"))
        if kind not in (("OKP", "Ed25519"), ("EC", "P-256")):
            raise Unusable(OTHER_KIND)
        x = from_base64url(members.get("x"), "the key's x")
        if members["kty"] == "OKP":
            return cls.ed25519(x)
        y = from_base64url(members.get("y"), "the key's y")
        return cls.from_cose({KTY: EC2_P256[0], CRV: EC2_P256[1], X: x, Y: y})

    def to_cose(self) -> bytes:
        """The required members in the order of RFC 9679."""
        kty, crv = OKP_ED25519 if self.curve is Curve.ED25519 else EC2_P256
        members = {KTY: kty, CRV: crv, X: self.point[:COORDINATE_SIZE]}
        if self.curve is Curve.P256:
            members[Y] = self.point[COORDINATE_SIZE:]
        return cbor2.dumps(members)

    def to_jwk(self) -> dict[str, str]:
        x, y = map(to_base64url, (self.point[:COORDINATE_SIZE], self.point[COORDINATE_SIZE:]))
        if self.curve is Curve.ED25519:
            return {"kty": "OKP", "crv": self.curve.value, "x": x}
        return {"kty": "EC", "crv": self.curve.value, "x": x, "y": y}

    @property
    def thumbprint(self) -> str:
        """The identity of a sensor whose first key this is."""
        return thumbprint(self.to_cose())

    def signed(self, message: bytes, signature: bytes) -> bool:
        if len(signature) != SIGNATURE_SIZE:
            return False
        try:
            if self.curve is Curve.ED25519:
                ed25519.Ed25519PublicKey.from_public_bytes(self.point).verify(signature, message)
            else:
                self._verify_ecdsa(message, signature)
        except InvalidSignature:
            return False
        return True

    def _verify_ecdsa(self, message: bytes, signature: bytes) -> None:
        r = int.from_bytes(signature[:COORDINATE_SIZE], "big")
        s = int.from_bytes(signature[COORDINATE_SIZE:], "big")
        point = UNCOMPRESSED + self.point
        key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
        key.verify(utils.encode_dss_signature(r, s), message, ec.ECDSA(hashes.SHA256()))

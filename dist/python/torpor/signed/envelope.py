"""COSE_Sign1 (RFC 9052) and JWS (RFC 7515), whatever their payload."""

import contextlib
import hashlib
import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import cbor2

from torpor.errors import Refused, Unusable
from torpor.signed import codec
from torpor.signed.keys import SIGNATURE_SIZE, Curve, PublicKey

TAG_SIGN1 = 18
TAG_CWT = 61
SIGNATURES_MAX = 16
COMPACT_JWS = re.compile(r"[\w=-]+\.[\w=-]*\.[\w=-]*", re.ASCII)

# Header parameters go by their JOSE names; these are COSE's labels for them.
LABELS = {"alg": 1, "crit": 2, "cty": 3, "kid": 4}
LABELS |= {"tpt": -65537, "tpc": -65538, "tpi": -65539, "tpn": -65540}
COSE_ALGORITHMS = {-8: "EdDSA", -19: "Ed25519", -7: "ES256", -9: "ESP256"}
CURVES = {
    "EdDSA": Curve.ED25519,
    "Ed25519": Curve.ED25519,
    "ES256": Curve.P256,
    "ESP256": Curve.P256,
}


class Kind(IntEnum):
    READING = 1
    BATCH = 2
    REGISTRATION = 3
    SUCCESSION = 4
    COMMAND = 5
    RECEIPT = 6
    ACCEPTANCE = 7
    ENVELOPE = 8
    GRANT = 9
    PRIVATE_READING = 10
    PRIVATE_BATCH = 11

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", " ")

    @property
    def noun(self) -> str:
        return f"{'an' if self.word[0] in 'ae' else 'a'} {self.word}"


KINDS = {kind.value: kind for kind in Kind}


@dataclass(frozen=True, slots=True)
class Envelope:
    """A parsed object. Nothing in it is true until `verify` has returned."""

    is_jws: bool
    protected: dict[Any, Any]
    unprotected: dict[Any, Any]
    payload: bytes
    signature: bytes
    message: bytes  # what the signature covers

    def label(self, name: str) -> int | str:
        return name if self.is_jws else LABELS[name]

    def header(self, name: str) -> Any:
        return self.protected.get(self.label(name))

    @property
    def algorithm(self) -> str | None:
        label = self.label("alg")
        alg = self.protected.get(label, self.unprotected.get(label))
        if alg is None:
            return None
        if self.is_jws:
            return alg if isinstance(alg, str) else "of the wrong type"
        if type(alg) is int and abs(alg) <= codec.UINT64_MAX:
            return COSE_ALGORITHMS.get(alg, str(alg))
        return repr(alg) if isinstance(alg, str) else "of the wrong type"

    @property
    def kind(self) -> Kind | None:
        number = self.header("tpt")
        return KINDS.get(number) if type(number) is int else None

    @property
    def counter(self) -> int:
        number = self.header("tpc")
        if not codec.is_uint(number) or number == 0:
            raise Unusable("the header has no valid counter")
        return number

    @property
    def digest(self) -> bytes:
        """Leaves out the signature, which anyone can alter into another good one with ECDSA."""
        return hashlib.sha256(self.message).digest()

    def expect(self, *kinds: Kind) -> None:
        if self.kind not in kinds:
            found = self.kind.noun if self.kind else "a message without a type"
            raise Refused(f"{found}, not {kinds[0].noun}")

    def verify(self, key: PublicKey) -> None:
        self._check_critical()
        algorithm = self.algorithm
        if algorithm is None and self.is_jws:
            raise Refused("the header names no algorithm")
        if algorithm is not None and CURVES.get(algorithm) is not key.curve:
            raise Refused(f"algorithm {algorithm!a} does not fit the {key.curve.value} key")
        if len(self.signature) != SIGNATURE_SIZE:
            raise Refused(f"wrong signature: {len(self.signature)} bytes, not {SIGNATURE_SIZE}")
        if not key.signed(self.message, self.signature):
            raise Refused("wrong signature: altered, or signed by another key")

    def is_signed_by(self, key: PublicKey) -> bool:
        try:
            self.verify(key)
        except Refused:
            return False
        return True

    def _check_critical(self) -> None:
        crit = self.label("crit")
        if crit in self.unprotected:
            raise Refused("the list of critical headers is not protected")
        if crit not in self.protected:
            return
        labels = self.protected[crit]
        if not isinstance(labels, list) or not labels:
            raise Refused("the list of critical headers is malformed")
        understood = [self.label(name) for name in LABELS]
        for label in labels:
            if not (isinstance(label, str) or (type(label) is int and label.bit_length() <= 64)):
                raise Refused("the list of critical headers is malformed")
            if label not in understood:
                raise Refused(f"unknown critical header {label!a}")
            if label not in self.protected:
                raise Refused(f"critical header {label!a} is missing")


def to_be_signed(protected: bytes, payload: bytes, external: bytes = b"") -> bytes:
    return cbor2.dumps(["Signature1", protected, external, payload])


def parse_cose(data: bytes, detached: bytes | None = None, external: bytes = b"") -> Envelope:
    return cose_from_item(codec.from_cbor(data), detached, external)


def cose_from_item(item: Any, detached: bytes | None = None, external: bytes = b"") -> Envelope:
    for tag in (TAG_CWT, TAG_SIGN1):
        if isinstance(item, cbor2.CBORTag) and item.tag == tag:
            item = item.value
    match item:
        case cbor2.CBORTag():
            raise Unusable(f"CBOR tag {item.tag} is not that of a COSE_Sign1")
        case [bytes(encoded), dict(unprotected), bytes() | None as payload, bytes(signature)]:
            protected = codec.labelled_map(encoded) if encoded else {}
        case _:
            raise Unusable("neither a COSE_Sign1 nor a JWS")
    if payload is not None and detached is not None:
        raise Unusable("the object has a payload of its own")
    payload = detached if payload is None else payload
    if payload is None:
        raise Unusable("the payload is detached")
    # An empty map is signed as an empty string (RFC 9052, section 4.4).
    message = to_be_signed(encoded if protected else b"", payload, external)
    return Envelope(False, protected, unprotected, payload, signature, message)


def _parse_jws(parts: Any, payload: Any, detached: bytes | None) -> Envelope:
    if not isinstance(parts, dict):
        raise Unusable("malformed JWS")
    if detached is not None:
        if payload:
            raise Unusable("the object has a payload of its own")
        payload = codec.to_base64url(detached)
    if payload is None:
        raise Unusable("the payload is detached")
    encoded = parts.get("protected", "")
    protected = codec.from_json(codec.from_base64url(encoded, "the JWS header") or b"{}")
    unprotected = parts.get("header", {})
    if not isinstance(protected, dict) or not isinstance(unprotected, dict):
        raise Unusable("the JWS header is not a JSON object")
    return Envelope(
        True,
        protected,
        unprotected,
        codec.from_base64url(payload, "the JWS payload"),
        codec.from_base64url(parts.get("signature"), "the JWS signature"),
        f"{encoded}.{payload}".encode(),
    )


def _parse_compact(text: str, detached: bytes | None = None) -> Envelope:
    protected, payload, signature = text.split(".")
    return _parse_jws({"protected": protected, "signature": signature}, payload, detached)


def parse(data: bytes) -> Envelope:
    """An object as a broker serves it."""
    text = data.decode("latin-1")
    return _parse_compact(text) if COMPACT_JWS.fullmatch(text) else parse_cose(data)


def parse_file(data: bytes, detached: bytes | None = None, external: bytes = b"") -> list[Envelope]:
    """An object as people save it, once for each signature; only a JWS in JSON has several."""
    text = codec.as_text(data)
    if not text:
        raise Unusable("the file is empty")
    if COMPACT_JWS.fullmatch(unwrapped := text.translate(codec.NO_BLANKS)):
        return [_parse_compact(unwrapped, detached)]
    if text.startswith("{"):
        if sum(map(text.count, "{[,")) > codec.ITEMS_MAX:
            raise Unusable(f"more than {codec.ITEMS_MAX:,} JSON items")
        document = codec.from_json(text)
        signatures = document.get("signatures", [document])
        if not isinstance(signatures, list) or not 0 < len(signatures) <= SIGNATURES_MAX:
            raise Unusable(f"a JWS needs 1 to {SIGNATURES_MAX} signatures")
        return [_parse_jws(parts, document.get("payload"), detached) for parts in signatures]
    binary = codec.unhex(data)
    try:
        return [parse_cose(binary, detached, external)]
    except Unusable:
        # libcoap's client ends what it prints with a newline.
        with contextlib.suppress(Unusable):
            return [parse_cose(binary.removesuffix(b"\n"), detached, external)]
        raise

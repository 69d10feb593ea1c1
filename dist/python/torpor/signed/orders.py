"""Commands and their receipts, as doc/spec/commands.md specifies."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cbor2
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from torpor.errors import Unusable
from torpor.signed import arguments
from torpor.signed.codec import from_cbor, is_uint, split_cbor
from torpor.signed.envelope import LABELS, TAG_SIGN1, Envelope, Kind, to_be_signed
from torpor.signed.keys import raw_signature
from torpor.signed.readings import Privacy
from torpor.signed.wraps import OwnerKeys
from torpor.text import diagnostic

COMMAND_MAX = 256
HASH_SIZE = 16
EDDSA, ES256 = -8, -7
RESULTS = [
    "done",
    "failed",
    "unknown name",
    "bad argument",
    "expired, not run",
    "interrupted by a power cut, so it may or may not have had its effect",
    "superseded by a later command, not run",
    "ran",
    "ran, but its answer was dropped as too long or malformed",
]
EMPTY, SINGLE, PAIR, TRIPLE = b"\x80", b"\x81", b"\x82", b"\x83"  # the heads of CBOR arrays
FIRST_UPDATE_RESULT = 16
UPDATE_RESULTS = [
    "not installed: the manifest could not be downloaded",
    "not installed: no key that the firmware trusts has signed the manifest",
    "not installed: the manifest is not newer than the firmware",
    "not installed: the manifest is for another vendor, class or slot",
    "not installed: the image could not be downloaded and written whole",
    "not installed: the image is not the one in the manifest",
    "not installed: another update is under way",
]
MEANINGS = dict(enumerate(RESULTS)) | dict(enumerate(UPDATE_RESULTS, FIRST_UPDATE_RESULT))

PrivateKey = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey


def _signature(key: PrivateKey, message: bytes) -> bytes:
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return key.sign(message)
    return raw_signature(key.sign(message, ec.ECDSA(hashes.SHA256())))


def item_text(encoded: bytes) -> str:
    try:
        return diagnostic(from_cbor(encoded))
    except (Unusable, ValueError, RecursionError):
        return f"CBOR {diagnostic(encoded)}"


def sign(key: PrivateKey, kind: Kind, counter: int, payload: bytes) -> bytes:
    algorithm = EDDSA if isinstance(key, ed25519.Ed25519PrivateKey) else ES256
    header = {"alg": algorithm, "tpt": int(kind), "tpc": counter}
    protected = cbor2.dumps({LABELS[name]: value for name, value in header.items()})
    signature = _signature(key, to_be_signed(protected, payload))
    return cbor2.dumps(cbor2.CBORTag(TAG_SIGN1, [protected, {}, payload, signature]))


@dataclass(frozen=True)
class Order:
    """A command for a device."""

    counter: int
    target: str
    expiry: int
    name: str
    argument: object

    @property
    def payload(self) -> bytes:
        return cbor2.dumps([bytes.fromhex(self.target), self.expiry, self.name, self.argument])

    @property
    def hash(self) -> bytes:
        return hashlib.sha256(self.payload).digest()[:HASH_SIZE]

    @property
    def _external(self) -> bytes:
        return cbor2.dumps([bytes.fromhex(self.target), self.counter, self.expiry, self.name])

    def encrypted(self, keys: OwnerKeys) -> "Order":
        nonce = secrets.token_bytes(arguments.NONCE_SIZE)
        hidden = arguments.encrypt(keys.command_key, nonce, self._external, self.argument)
        return replace(self, argument=hidden)

    def decrypted_argument(self, owned: Iterable[OwnerKeys]) -> bytes | None:
        assert arguments.is_encrypted(self.argument)
        return arguments.decrypt((k.command_key for k in owned), self._external, self.argument)

    def signed_by(self, key: PrivateKey) -> bytes:
        data = sign(key, Kind.COMMAND, self.counter, self.payload)
        if len(data) > COMMAND_MAX:
            raise Unusable(f"the command takes {len(data)} bytes; the limit is {COMMAND_MAX}")
        return data


@dataclass(frozen=True)
class Receipt:
    command_counter: int
    command_hash: bytes
    result: int  # Torpor's code
    status: int | None = None  # the application's
    answer: bytes = b""  # one CBOR item, from the application
    counter: int = 0  # the device's
    encrypted: cbor2.CBORTag | None = None  # the status and the answer of a private command
    privacy: Privacy = Privacy.CLEAR

    @classmethod
    def read(cls, envelope: Envelope) -> "Receipt":
        envelope.expect(Kind.RECEIPT)
        # The answer stays encoded, so that one which cbor2 refuses does not hide the result.
        (counter, digest), rest = split_cbor(envelope.payload[1:], 2)
        sound = envelope.payload[:1] == TRIPLE and is_uint(counter) and isinstance(digest, bytes)
        encrypted = None
        if rest[:1] in (PAIR, TRIPLE):
            (result, status), answer = split_cbor(rest[1:], 2)
            if rest[:1] == PAIR and arguments.is_encrypted(status):
                encrypted, status = status, None
            sound &= type(status) is int or encrypted is not None
            sound &= bool(answer) == (rest[:1] == TRIPLE)
        else:
            result, status, answer = from_cbor(rest), None, b""
        if not sound or not is_uint(result):
            raise Unusable("malformed receipt")
        privacy = Privacy.CLEAR if encrypted is None else Privacy.LOCKED
        return cls(counter, digest, result, status, answer, envelope.counter, encrypted, privacy)

    def decrypted(self, owned: Iterable[OwnerKeys]) -> "Receipt":
        """Unchanged unless one of the keys fits."""
        if self.encrypted is None:
            return self
        keys = (each.answer_key for each in owned)
        if (plain := arguments.decrypt(keys, self.command_hash, self.encrypted)) is None:
            return self
        status, answer = None, b""
        if plain != EMPTY:
            (status,), answer = split_cbor(plain[1:], 1)
            if type(status) is not int or plain[:1] != (PAIR if answer else SINGLE):
                raise Unusable("malformed answer in the receipt")
        return replace(self, status=status, answer=answer, privacy=Privacy.DECRYPTED)

    @property
    def answer_text(self) -> str:
        return item_text(self.answer)

    @property
    def meaning(self) -> str:
        return MEANINGS.get(self.result, f"result {self.result}")

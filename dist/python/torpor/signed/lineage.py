"""A sensor's keys through its rotations, as doc/spec/identities.md specifies."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cbor2

from torpor.errors import Refused, Unusable
from torpor.signed.codec import from_cbor, is_uint
from torpor.signed.envelope import Envelope, Kind, parse_cose
from torpor.signed.keys import COORDINATE_SIZE, Curve, PublicKey, thumbprint

SUCCESSIONS_MAX = 32
ONE_ED25519_KEY = b"\x81\x58\x28"  # how a chain starts that holds one COSE_Key of 40 bytes


@dataclass(frozen=True, slots=True)
class Succession:
    identity: str
    number: int
    counter: int
    previous: PublicKey
    next: PublicKey
    original: bytes = field(compare=False)

    @classmethod
    def verified(cls, data: bytes) -> "Succession":
        """One that both of its keys have signed."""
        return cls.of(parse_cose(data), data)

    @classmethod
    def of(cls, outer: Envelope, original: bytes = b"") -> "Succession":
        outer.expect(Kind.SUCCESSION)
        inner = parse_cose(outer.payload)
        inner.expect(Kind.ACCEPTANCE)
        match from_cbor(inner.payload):
            case [bytes(identity), number, old, new] if is_uint(number, SUCCESSIONS_MAX):
                previous, following = PublicKey.from_cose(old), PublicKey.from_cose(new)
            case _:
                raise Unusable("malformed succession")
        if inner.counter != outer.counter:
            raise Refused("the two halves of a succession have different counters")
        if not outer.is_signed_by(previous) or not inner.is_signed_by(following):
            raise Refused(f"succession {number} is not signed by both of its keys")
        return cls(identity.hex(), number, outer.counter, previous, following, original)


@dataclass(frozen=True, slots=True)
class Lineage:
    identity: str
    first: PublicKey
    successions: tuple[Succession, ...] = ()

    @classmethod
    def verified(cls, identity: str, key: PublicKey, originals: Sequence[bytes]) -> "Lineage":
        """The chain from `identity` through its successions, which must include `key`."""
        successions = tuple(map(Succession.verified, originals))
        lineage = cls(identity, successions[0].previous if successions else key, successions)
        if lineage.first.thumbprint != identity or key not in lineage.keys:
            raise Refused(f"key {key.thumbprint} does not belong to this identity")
        since = 0
        for number, (link, holder) in enumerate(zip(successions, lineage.keys, strict=False), 1):
            follows = (link.identity, link.number, link.previous) == (identity, number, holder)
            if not follows or link.counter <= since:
                raise Refused(f"succession {number} does not follow from the key before it")
            since = link.counter
        return lineage

    @classmethod
    def decode(cls, identity: str, data: bytes) -> "Lineage":
        match from_cbor(data):
            case [bytes(key), *originals] if all(isinstance(item, bytes) for item in originals):
                return cls.verified(identity, PublicKey.from_cose(from_cbor(key)), originals)
        raise Unusable("malformed chain of keys")

    @classmethod
    def recall(cls, identity: str, data: bytes) -> "Lineage":
        """A chain that this machine has verified and pinned.

        Validating an Ed25519 key costs as much as a signature. The identity is the key's hash,
        so a key that matches it is the one that was validated.
        """
        cose_key = data[len(ONE_ED25519_KEY) :]
        if data.startswith(ONE_ED25519_KEY) and thumbprint(cose_key) == identity:
            return cls(identity, PublicKey(Curve.ED25519, cose_key[-COORDINATE_SIZE:]))
        return cls.decode(identity, data)

    def encode(self) -> bytes:
        return cbor2.dumps([self.first.to_cose(), *(link.original for link in self.successions)])

    @property
    def keys(self) -> list[PublicKey]:
        return [self.first, *(link.next for link in self.successions)]

    def merged(self, other: "Lineage") -> "Lineage":
        """The longer of two chains that agree."""
        for ours, theirs in zip(self.successions, other.successions, strict=False):
            if ours != theirs:
                raise Refused(
                    f"fork at succession {ours.number}: two different ones are signed, "
                    "so someone else holds a key of this sensor"
                )
        return other if len(other.successions) > len(self.successions) else self

    def verify(self, envelope: Envelope) -> None:
        """Checks the signature under the one key that was in use at the object's counter."""
        counter = envelope.counter
        if any(link.counter == counter for link in self.successions):
            raise Refused(f"counter {counter} belongs to a succession")
        in_use = sum(link.counter < counter for link in self.successions)
        try:
            envelope.verify(self.keys[in_use])
        except Refused:
            for link in self.successions[:in_use]:
                if envelope.is_signed_by(link.previous):
                    raise Refused(f"signed by a key retired at counter {link.counter}") from None
            raise

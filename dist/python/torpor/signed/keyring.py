"""Decrypts private readings with the keys in envelopes and grants. It does no input or output."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from torpor.errors import Refused, Unusable
from torpor.signed.parties import ReaderKey
from torpor.signed.plaintext import read_plaintext
from torpor.signed.readings import Content, Encrypted, initial_block
from torpor.signed.wraps import OwnerEnvelope, OwnerKeys, Wrap, key_fits, parse_wrap

# Gives the envelopes and grants that are at hand for an identity. They need not be genuine.
Supply = Callable[[str], Iterable[bytes]]


@dataclass(slots=True)
class Holdings:
    """What has been unwrapped for one sensor, each with the object that it came from."""

    owned: dict[OwnerEnvelope, tuple[OwnerKeys, bytes]] = field(default_factory=dict)
    granted: dict[bytes, bytes] = field(default_factory=dict)  # by key
    other_owner: bytes = b""
    fitting: dict[tuple[str, bytes], tuple[bytes, bytes]] = field(default_factory=dict)


class Keyring:
    """Without keys it leaves every reading as it is."""

    def __init__(self, keys: Sequence[ReaderKey] = (), supplies: Sequence[Supply] = ()) -> None:
        self.keys = keys
        self.supplies = supplies
        self._holdings: dict[str, Holdings] = {}

    def add(self, data: bytes) -> Wrap:
        """Takes what an envelope or grant holds for our keys. Its signature does not matter."""
        wrap = parse_wrap(data)
        self.take(wrap, data)
        return wrap

    def take(self, wrap: Wrap, data: bytes = b"") -> None:
        held = self._held(wrap.identity)
        for key in self.keys:
            if not isinstance(wrap, OwnerEnvelope):
                held.granted |= {k: data for k in wrap.open(key) if k not in held.granted}
            elif wrap not in held.owned and (keys := wrap.open(key)):
                held.owned[wrap] = keys, data
        if isinstance(wrap, OwnerEnvelope) and wrap not in held.owned:
            held.other_owner = wrap.owner

    def open(self, content: Content) -> Content:
        """Verified content with its values decrypted, or else unchanged."""
        if not content.encrypted or not content.locked or not (found := self._find(content)):
            return content
        cipher = Cipher(algorithms.AES(found[0]), modes.CTR(initial_block(content.counter)))
        plaintext = cipher.decryptor().update(content.encrypted.ciphertext)
        samples = read_plaintext(plaintext, content.encrypted.fields, content.samples)
        return replace(content, samples=samples)

    def origin(self, content: Content) -> bytes | None:
        """The envelope or grant that has the key to private content."""
        found = self._find(content)
        return found[1] if found else None

    def owner_keys(self, identity: str | None = None) -> list[OwnerKeys]:
        """Without an identity, those of every sensor that has come up so far."""
        holdings = [self._held(identity)] if identity else self._holdings.values()
        return [keys for held in holdings for keys, _ in held.owned.values()]

    def why_locked(self, content: Content) -> str:
        assert content.identity
        assert content.encrypted
        if not self.keys:
            return "no reader's key was given with --key"
        held = self._held(content.identity)
        if held.granted:
            return (
                f"this key's grants do not cover the topic in epoch {content.encrypted.epoch}; "
                "the owner has not shared it, or has ended the access"
            )
        if held.other_owner:
            return f"the sensor's owner is {held.other_owner.hex()}, and this key has no grant"
        if held.owned:
            return "it is from another envelope than those of this key, as after a change of owner"
        return "neither the sensor's envelope nor a grant for this key is at hand"

    def _held(self, identity: str) -> Holdings:
        if identity not in self._holdings:
            self._holdings[identity] = Holdings()
            for supply in self.supplies if self.keys else ():
                for data in supply(identity):
                    with contextlib.suppress(Refused, Unusable):
                        if (wrap := parse_wrap(data)).identity == identity:
                            self.take(wrap, data)
        return self._holdings[identity]

    def _find(self, content: Content) -> tuple[bytes, bytes] | None:
        identity, topic, encrypted = content.identity, content.topic, content.encrypted
        if not self.keys or not identity or not encrypted:
            return None
        held, name = self._held(identity), (topic, encrypted.key_id)
        if name not in held.fitting:
            for key, origin in _candidates(held, topic, encrypted):
                if key_fits(key, identity, topic, encrypted):
                    held.fitting[name] = key, origin
                    break
        return held.fitting.get(name)


def _candidates(held: Holdings, topic: str, encrypted: Encrypted) -> Iterator[tuple[bytes, bytes]]:
    for keys, origin in held.owned.values():
        yield keys.topic_key(topic, encrypted.epoch), origin
    yield from held.granted.items()

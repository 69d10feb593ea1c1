"""Asks a broker for the envelopes and grants that private readings need, and decrypts them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from torpor.client.address import Topic
from torpor.client.broker import Broker
from torpor.errors import Refused, Unusable
from torpor.signed.keyring import Keyring
from torpor.signed.lineage import Lineage
from torpor.signed.parties import ReaderKey
from torpor.signed.readings import Content
from torpor.signed.wraps import OwnerEnvelope, parse_wrap
from torpor.subscriber.wraps import Wraps

ASK_AGAIN_SECONDS = 5
ASKS_PER_SECOND = 20
CLOCK_SLACK = 2


def verified_envelope(data: bytes, lineage: Lineage) -> OwnerEnvelope:
    try:
        wrap = parse_wrap(data)
        if not isinstance(wrap, OwnerEnvelope):
            raise Refused("it is a grant")
        if wrap.identity != lineage.identity:
            raise Refused(f"it is that of another sensor, {wrap.identity}")
        lineage.verify(wrap.signed)
    except (Refused, Unusable) as error:
        raise Refused(f"the envelope that the broker serves is refused: {error.message}") from None
    return wrap


@dataclass(slots=True)
class Asked:
    """What the broker was asked about one sensor."""

    at: float = 0
    enveloped: set[bytes] = field(default_factory=set)  # key identifiers that brought an envelope
    tried: set[bytes] = field(default_factory=set)
    fault: str = ""


class Unlocker:
    """With `collects` it keeps envelopes and grants that it cannot use itself, for an archive."""

    def __init__(
        self,
        wraps: Wraps,
        keys: Sequence[ReaderKey],
        tell: Callable[[Topic, str], None],
        *,
        collects: bool = False,
    ) -> None:
        self._wraps = wraps
        self._keyring = Keyring(keys, [wraps.of])
        self._tell = tell
        self._collects = collects
        self._asked: dict[str, Asked] = {}
        self._told: dict[Topic, str] = {}

    async def open(
        self, broker: Broker, lineage: Lineage, content: Content, received: int | None
    ) -> Content:
        """Takes verified content. `received` only steers how often the broker is asked."""
        if not content.encrypted:
            return content
        identity, keyring = lineage.identity, self._keyring
        self._wraps.note_owner(identity)
        if not content.locked or not (keyring.keys or self._collects):
            return content
        asked, key_id = self._asked.setdefault(identity, Asked()), content.encrypted.key_id
        lacking = bool(keyring.keys) and keyring.origin(content) is None
        uncollected = self._collects and key_id not in asked.enveloped
        if (lacking or uncollected) and (key_id not in asked.tried or self._due(asked, received)):
            asked.at, asked.fault = time.time(), ""
            if await self._take_envelope(broker, lineage, asked):
                asked.enveloped.add(key_id)
            await self._take_grants(broker, content, asked)
            asked.tried.add(key_id)
        if origin := keyring.origin(content):
            self._wraps.keep(identity, origin)
            self._told.pop(Topic(identity, content.topic), None)
        elif keyring.keys:
            self._tell_once(content, asked.fault or keyring.why_locked(content))
        return keyring.open(content)

    def _due(self, asked: Asked, received: int | None) -> bool:
        """A grant that came before a reading must open it. The past can wait a little."""
        if received is None or received >= asked.at - CLOCK_SLACK:
            return True
        pause = max(ASK_AGAIN_SECONDS, len(self._asked) / ASKS_PER_SECOND)
        return abs(time.time() - asked.at) > pause

    async def _take_envelope(self, broker: Broker, lineage: Lineage, asked: Asked) -> bool:
        if (data := await broker.envelope(lineage.identity)) is None:
            return False
        try:
            envelope = verified_envelope(data, lineage)
            self._keyring.take(envelope, data)
        except (Refused, Unusable) as error:
            asked.fault = error.message
            return False
        self._wraps.note_owner(lineage.identity, envelope.signed.counter)
        if self._collects or any(k.party.is_called(envelope.owner) for k in self._keyring.keys):
            self._wraps.keep(lineage.identity, data)
        return True

    async def _take_grants(self, broker: Broker, content: Content, asked: Asked) -> None:
        assert content.identity
        for key in self._keyring.keys:
            if self._keyring.origin(content):
                return
            try:
                for data in await broker.grants(content.identity, key.party):
                    if (wrap := parse_wrap(data)).identity != content.identity:
                        raise Refused(f"it is for another sensor, {wrap.identity}")
                    self._keyring.take(wrap, data)
            except (Refused, Unusable) as error:
                asked.fault = f"the grant that the broker serves is refused: {error.message}"

    def _tell_once(self, content: Content, cause: str) -> None:
        topic = Topic(content.identity or "", content.topic)
        if self._told.get(topic) != cause:
            self._told[topic] = cause
            self._tell(topic, cause)

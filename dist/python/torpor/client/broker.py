"""The resources of doc/spec/broker.md, checked for shape only."""

import re
import time
from dataclasses import dataclass
from typing import Any

from torpor.client.address import Topic
from torpor.client.coap import Answer, Connection
from torpor.client.failover import Unavailable
from torpor.errors import Denied, Unreachable, Unusable
from torpor.signed.codec import from_cbor, is_uint
from torpor.signed.keys import IDENTITY_SIZE
from torpor.signed.lineage import SUCCESSIONS_MAX
from torpor.signed.parties import Party
from torpor.signed.readings import NAME, TIME_MAX

SILENT, FORKED, OWN_INTERVAL, OLD_KEY = 1, 2, 4, 8
CURSOR_MAX = 2**32
GRANTS_MAX = 128
PAGES_SECONDS = 0.2  # fetching and verifying each go faster in long runs than in turn
LONG_ROWS = "v=2"
LOGIN_ADVICE = "; log in with a coaps URI and --psk or --client-cert"
# Any other 4.01 or 4.03, such as a proxy's, keeps the exit code that it has always had.
DENIALS = (
    Answer("4.01", b"readers must log in"),
    Answer("4.03", b"no read rule names this client"),
)
DATA_LINK = re.compile(r"<[^<>]*?(/ps/data/[^<>]*)>([^<]*)")


@dataclass(frozen=True, slots=True)
class State:
    """A topic now. All but the object is the broker's word."""

    topic: Topic
    idle: int
    interval: int
    flags: int
    object: bytes
    # The first release's broker gives none of these:
    received: int | None = None
    newest: int | None = None  # the sequence number of the topic's last line in the history
    successions: int | None = None
    waiting: int | None = None  # the sensor's commands without a receipt


@dataclass(frozen=True, slots=True)
class Entry:
    """A line of the history. All but the object is the broker's word."""

    sequence: int
    topic: Topic
    received: int
    object: bytes
    previous: int | None = None  # the sequence number of the topic's line before this one
    spent: int = 0  # the counter of the sensor's last registration, batch or receipt


class Broker:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    async def topics(self, identity: str | None = None) -> list[Topic]:
        target = "/ps?rt=core.ps.data" + (f"&ep={identity}" if identity else "")
        links = self._payload(target, await self.connection.get(target)).decode(errors="replace")
        paths = (path for path, rest in DATA_LINK.findall(links) if ";unsigned" not in rest)
        topics = filter(None, map(Topic.at, paths))
        return [topic for topic in topics if identity in (None, topic.identity)]

    async def data(self, topic: Topic) -> bytes | None:
        return await self._optional(f"/ps/data/{topic}")

    async def key(self, identity: str) -> bytes | None:
        return await self._optional(f"/ps/key/{identity}")

    async def successions(self, identity: str) -> list[bytes]:
        found = []
        for number in range(1, SUCCESSIONS_MAX + 1):
            succession = await self._optional(f"/ps/key/{identity}/{number}")
            if succession is None:
                break
            found.append(succession)
        return found

    async def envelope(self, identity: str) -> bytes | None:
        return await self._optional(f"/ps/envelope/{identity}")

    async def grants(self, identity: str, reader: Party) -> list[bytes]:
        start = f"/ps/grant/{identity}/{reader.fingerprint.hex()}"
        found: list[bytes] = []
        while len(found) < GRANTS_MAX and (part := await self._optional(f"{start}/{len(found)}")):
            found.append(part)
        return found

    async def latest(self, cursor: int = 0) -> tuple[list[State], int | None]:
        """As many pages as come in a moment, and the cursor of the next."""
        states: list[State] = []
        deadline = time.monotonic() + PAGES_SECONDS
        while True:
            target = f"/ps/latest?from={cursor}&{LONG_ROWS}"
            *rows, following = await self._page(target) or [None]
            states += [self._state(target, row) for row in rows]
            if following is None:
                return states, None
            if not is_uint(following, CURSOR_MAX) or following <= cursor:
                raise self._malformed(target)
            if time.monotonic() > deadline:
                return states, following
            cursor = following

    def _state(self, target: str, row: Any) -> State:
        match row:
            case [identity, name, idle, interval, flags, bytes(data), *more]:
                received, newest, successions = (*more, 0, 0, 0)[:3]
                small = (idle, interval, flags, received, successions, *more[3:4])
                if all(is_uint(number, TIME_MAX) for number in small) and is_uint(newest):
                    extra = (received or None, newest, successions, *more[3:4]) if more else ()
                    return State(self._topic(identity, name), idle, interval, flags, data, *extra)
        raise self._malformed(target)

    async def newest(self) -> int | None:
        """The history's last sequence number, or None if the broker keeps no history."""
        answer = await self.connection.get("/ps/log")
        return None if answer.absent else self.sequence_in(answer)

    def sequence_in(self, answer: Answer) -> int:
        sequence = self._decode("/ps/log", answer)
        if not is_uint(sequence):
            raise self._malformed("/ps/log")
        return sequence

    async def history(self, after: int, topic: Topic | None = None) -> list[Entry] | None:
        """One page; empty at the end, and None if the broker does not show the topic."""
        target = (f"/ps/log/{topic}" if topic else "/ps/log") + f"?after={after}&{LONG_ROWS}"
        answer = await self.connection.get(target)
        if topic and answer.absent:
            return None
        rows = self._decode(target, answer)
        entries = []
        for row in rows if isinstance(rows, list) else [None]:
            match row:
                case [sequence, identity, name, received, bytes(data), *more] if (
                    is_uint(sequence)
                    and sequence > after
                    and is_uint(received, TIME_MAX)
                    and all(map(is_uint, more[:2]))
                ):
                    found = self._topic(identity, name)
                    entries.append(Entry(sequence, found, received, data, *more[:2]))
                    after = sequence
                case _:
                    raise self._malformed(target)
        return entries

    async def _optional(self, target: str) -> bytes | None:
        answer = await self.connection.get(target)
        return None if answer.absent else self._payload(target, answer)

    async def _page(self, target: str) -> list[Any]:
        page = self._decode(target, await self.connection.get(target))
        if not isinstance(page, list):
            raise self._malformed(target)
        return page

    def _payload(self, target: str, answer: Answer) -> bytes:
        if not answer.ok:
            kind = (
                Denied if answer in DENIALS else Unavailable if answer.unavailable else Unreachable
            )
            advice = LOGIN_ADVICE * (answer.code == "4.01")
            raise kind(f"{self.connection.origin}{target} answers {answer}{advice}")
        return answer.payload

    def _decode(self, target: str, answer: Answer) -> Any:
        try:
            return from_cbor(self._payload(target, answer))
        except Unusable:
            raise self._malformed(target) from None

    def _topic(self, identity: Any, name: Any) -> Topic:
        named = isinstance(name, str) and NAME.fullmatch(name)
        if not named or not isinstance(identity, bytes) or len(identity) != IDENTITY_SIZE:
            raise Unreachable(f"{self.connection.origin} lists a malformed identity or topic")
        return Topic(identity.hex(), name)

    def _malformed(self, target: str) -> Unreachable:
        return Unreachable(f"{self.connection.origin}{target} gives a malformed answer")

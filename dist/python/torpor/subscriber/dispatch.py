"""Queues a command at the broker, and checks the receipt that comes back."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence

from torpor.client.address import Address
from torpor.client.broker import Broker
from torpor.client.coap import Answer, Connection, connect
from torpor.client.failover import Result, Unavailable, persist
from torpor.errors import Refused, Unreachable, Unusable
from torpor.signed import envelope
from torpor.signed.codec import UINT64_MAX, from_cbor, is_uint
from torpor.signed.keyring import Keyring
from torpor.signed.orders import Order, Receipt
from torpor.signed.parties import ReaderKey
from torpor.signed.readings import Privacy
from torpor.subscriber.events import Sink
from torpor.subscriber.judge import Judge, Policy
from torpor.subscriber.ownership import Ownership, fetch_ownership, may_be_secret, protect
from torpor.subscriber.pins import Pins
from torpor.text import say

COSE_SIGN1 = 18
POLL_SECONDS = 0.5
CLOCK_SLACK_MS = 86_400_000
UNKNOWN = "it is revoked, is not admitted, or has never registered there"


class Dispatcher:
    def __init__(
        self, address: Address, pins: Pins, identity: str, keys: Sequence[ReaderKey] = ()
    ) -> None:
        self._keys = keys  # the owner's
        self._address = address
        self._origin = ",".join(address.origins)
        self._reached = False
        self._pins = pins
        self._identity = identity
        self._judge = Judge(pins, Policy(), Sink())
        self._path = f"/ps/cmd/{identity}"

    async def prepare(self, lifetime: int, counter: int | None) -> tuple[int, int]:
        """A command's counter and expiry, neither of which the broker may choose."""

        async def ask(connection: Connection) -> tuple[int, int]:
            answer = await _get(connection, self._path)
            if not answer.ok:
                cause = f"{UNKNOWN} ({answer})" if answer.absent else answer
                raise Refused(f"the broker takes no commands for {self._identity}: {cause}")
            match from_cbor(answer.payload):
                case [last, highest, _] if is_uint(last) and is_uint(highest):
                    return last, await self._proven_counter(Broker(connection)) or highest
                case _:
                    raise Unreachable(f"{self._origin}{self._path} gives a malformed answer")

        last, highest = await self._persist(ask)
        return counter or _next_counter(last), min(highest + lifetime, UINT64_MAX)

    async def _persist(self, job: Callable[[Connection], Awaitable[Result]]) -> Result:
        async def attempt() -> Result:
            async with connect(self._address) as connection:
                return await job(connection)

        result = await persist(self._address, attempt, reached=self._reached)
        self._reached = True
        return result

    async def _proven_counter(self, broker: Broker) -> int:
        for topic in await broker.topics(self._identity):
            await self._judge.take(broker, topic, await broker.data(topic) or b"")
        self._pins.save()
        sensor = self._pins.sensors.get(self._identity)
        return sensor.numbers.highest if sensor else 0

    async def protected(self, order: Order) -> Order:
        """Encrypts the argument for a sensor that has an owner, or else refuses to send it."""
        if not self._keys and not may_be_secret(order):
            return order
        ownership = await self._persist(self._ownership)
        return protect(order, ownership, self._pins.wraps, as_owner=bool(self._keys))

    async def _ownership(self, connection: Connection) -> Ownership | None:
        broker, wraps = Broker(connection), self._pins.wraps
        try:
            return await fetch_ownership(broker, self._judge, self._identity, wraps, self._keys)
        finally:
            self._pins.save()

    async def _decrypted(self, connection: Connection, receipt: Receipt) -> Receipt:
        if not self._keys or receipt.privacy is Privacy.CLEAR:
            return receipt
        with contextlib.suppress(Refused):  # an envelope in the pins may still fit
            await self._ownership(connection)
        keyring = Keyring(self._keys, [self._pins.wraps.of])
        receipt = receipt.decrypted(keyring.owner_keys(self._identity))
        if receipt.privacy is Privacy.LOCKED:
            say(f"the answer of {self._identity} stays private: no envelope of this key fits it")
        return receipt

    async def queue(self, command: bytes) -> None:
        """The broker takes a copy of a command as the same one, so it is safe to send again."""

        async def post(connection: Connection) -> Answer:
            answer = await connection.post(self._path, command, COSE_SIGN1)
            if answer.unavailable:  # a full queue, or else a broker that does not serve
                await _get(connection, self._path)
                return await connection.post(self._path, command, COSE_SIGN1)
            return answer

        answer = await self._persist(post)
        if not answer.ok:
            raise Refused(f"the broker refuses the command: {answer}")

    async def receipt(self, counter: int, wait: float, order: Order | None = None) -> Receipt:
        deadline = time.monotonic() + wait
        while True:
            # A broker that restarts still has the command.
            patient = [Unreachable] if time.monotonic() < deadline else []
            with contextlib.suppress(*patient):
                if receipt := await self._fetch_receipt(counter):
                    break
                raise Unreachable(
                    f"no receipt yet, and the command stays queued; ask again with "
                    f"`torpor receipt '{self._origin}' {self._identity} {counter}`"
                )
            await asyncio.sleep(POLL_SECONDS)
        if receipt.command_counter != counter or (order and receipt.command_hash != order.hash):
            raise Refused("receipt refused: it is for another command")
        return receipt

    async def _fetch_receipt(self, counter: int) -> Receipt | None:
        async with connect(self._address) as connection:
            answer = await _get(connection, f"{self._path}/{counter}")
            if not answer.ok:
                raise Refused(f"the broker has no command {counter}: {answer}")
            if not answer.payload:
                return None
            try:
                signed = envelope.parse_cose(answer.payload)
                (await self._judge.lineage(Broker(connection), self._identity)).verify(signed)
                return await self._decrypted(connection, Receipt.read(signed))
            except (Refused, Unusable) as error:
                raise Refused(f"receipt refused: {error.message}") from None
            finally:
                self._pins.save()


async def _get(connection: Connection, target: str) -> Answer:
    answer = await connection.get(target)
    if answer.unavailable:
        raise Unavailable(f"{connection.origin}{target} answers {answer}")
    return answer


def _next_counter(last: int) -> int:
    """The time in milliseconds, so that machines which share a key need no shared state."""
    now = time.time_ns() // 1_000_000
    if last > now + CLOCK_SLACK_MS:
        raise Refused(
            f"the broker claims that the last command had counter {last}, far past this machine's "
            "clock; if that is true, give a higher one with --counter"
        )
    return max(now, last + 1)

"""Takes one command to several sensors, under one counter, and follows each to its receipt."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

from torpor.client.address import Address
from torpor.errors import Refused, Unreachable, Unusable
from torpor.signed.orders import Order, Receipt
from torpor.signed.parties import ReaderKey
from torpor.subscriber.dispatch import POLL_SECONDS, Dispatcher
from torpor.subscriber.pins import Pins

AT_ONCE = 8
POLLS_PER_SECOND = 20

Outcome = Receipt | Refused | Unusable | Unreachable
Tell = Callable[[str, Outcome], None]


class Group:
    """A sensor that fails drops out, and the others go on. Each outcome is told once."""

    def __init__(
        self,
        address: Address,
        pins: Pins,
        identities: list[str],
        tell: Tell,
        keys: Sequence[ReaderKey] = (),
    ) -> None:
        self.open = {each: Dispatcher(address, pins, each, keys) for each in identities}
        self._orders: dict[str, Order] = {}
        self._tell = tell

    async def queue(
        self,
        make: Callable[[Dispatcher, str, int, int], Awaitable[tuple[Order, bytes]]],
        lifetime: int,
        counter: int | None,
    ) -> int:
        """`make` signs the command for an identity, a counter and an expiry. Gives the counter."""
        terms: dict[str, tuple[int, int]] = {}
        signed: dict[str, bytes] = {}
        queued = set()

        async def prepare(identity: str) -> None:
            terms[identity] = await self.open[identity].prepare(lifetime, counter)

        async def sign(identity: str) -> None:
            made = await make(self.open[identity], identity, shared, terms[identity][1])
            self._orders[identity], signed[identity] = made

        async def post(identity: str) -> None:
            await self.open[identity].queue(signed[identity])
            queued.add(identity)

        await self._each(prepare)
        shared = max((least for least, _ in terms.values()), default=0)
        await self._each(sign)
        try:
            await self._each(post)
        except Unreachable as error:
            for identity in self.open.keys() - queued:
                self._close(identity, Unreachable(f"perhaps not queued: {error.message}"))
        return shared

    async def collect(self, counter: int, wait: float) -> None:
        deadline = time.monotonic() + wait

        async def ask(identity: str) -> None:
            try:
                receipt = await self.open[identity].receipt(counter, 0, self._orders.get(identity))
            except Unreachable as error:  # no receipt yet, or a broker that restarts
                if is_last:
                    self._close(identity, error)
            else:
                self._close(identity, receipt)

        while self.open:
            is_last = time.monotonic() >= deadline
            await self._each(ask)
            pause = max(POLL_SECONDS, len(self.open) / POLLS_PER_SECOND)
            await asyncio.sleep(min(pause, deadline - time.monotonic()) if self.open else 0)

    def _close(self, identity: str, outcome: Outcome) -> None:
        del self.open[identity]
        self._tell(identity, outcome)

    async def _each(self, job: Callable[[str], Awaitable[None]]) -> None:
        """Only a broker that does not answer ends it for all."""
        waiting = list(reversed(self.open))

        async def work() -> None:
            while waiting:
                identity = waiting.pop()
                try:
                    await job(identity)
                except (Refused, Unusable) as error:
                    self._close(identity, error)
                except Unreachable:
                    waiting.clear()
                    raise

        for end in await asyncio.gather(*(work() for _ in range(AT_ONCE)), return_exceptions=True):
            if end is not None:
                raise end

"""Fetches readers' grants into an archive, so that they can read it without the broker."""

import asyncio
import contextlib
import time
from collections.abc import Iterable, Sequence

from torpor.client.address import Address
from torpor.client.broker import Broker
from torpor.client.coap import connect
from torpor.errors import Refused, Unreachable, Unusable
from torpor.signed.parties import Party
from torpor.signed.wraps import parse_wrap
from torpor.subscriber.pins import Pins
from torpor.text import say

POLL_SECONDS = 1
ALL_AGAIN_SECONDS = 600


class Grants:
    """Needs only the readers' public keys. Each grant is kept, since the broker drops old ones."""

    def __init__(self, address: Address, pins: Pins, readers: Sequence[Party]) -> None:
        self._address = address
        self._pins = pins
        self._readers = readers

    async def fetch_all(self) -> None:
        wraps, sensors = self._pins.wraps, list(self._pins.sensors)
        await self._fetch([i for i in sensors if wraps.owned_since(i) is not None])

    async def follow(self, key_ids: set[tuple[str, bytes]]) -> None:
        """Asks at once when a new epoch appears in `key_ids`, and now and then for new readers."""
        seen, due = set[tuple[str, bytes]](), 0.0
        while True:
            with contextlib.suppress(Unreachable):  # the feed tells of that
                fresh = key_ids - seen
                if time.monotonic() >= due:
                    await self.fetch_all()
                    due = time.monotonic() + ALL_AGAIN_SECONDS
                else:
                    await self._fetch({identity for identity, _ in fresh})
                seen |= fresh
            await asyncio.sleep(POLL_SECONDS)

    async def _fetch(self, identities: Iterable[str]) -> None:
        if not (pairs := [(i, reader) for i in identities for reader in self._readers]):
            return
        async with connect(self._address) as connection:
            for identity, reader in pairs:
                try:
                    for data in await Broker(connection).grants(identity, reader):
                        if parse_wrap(data).identity != identity:
                            raise Refused("it is for another sensor")
                        self._pins.wraps.keep(identity, data)
                except (Refused, Unusable) as error:
                    say(f"a grant for {identity} is refused: {error.message}")
        self._pins.save()

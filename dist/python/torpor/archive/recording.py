"""Runs a recorder against its brokers, and through outages of its database."""

import asyncio
import dataclasses
from collections.abc import Sequence

from torpor.archive.database import open_archive
from torpor.archive.grants import Grants
from torpor.archive.location import Location, Url
from torpor.archive.recorder import Recorder
from torpor.errors import Unreachable
from torpor.signed.parties import Party
from torpor.subscriber.feed import RETRY_SECONDS, Start, until_one_ends
from torpor.subscriber.options import Source
from torpor.subscriber.pins import Pins
from torpor.subscriber.sites import Sites
from torpor.text import say


class Recording:
    """`name` tells this recorder's place in a shared archive from those of the others."""

    def __init__(
        self, source: Source, location: Location, name: str, readers: Sequence[Party]
    ) -> None:
        self.recorders: list[Recorder] = []  # one for each connection to the database
        self._source = source
        self._location = location
        self._name = name
        self._readers = readers
        self._away = False

    async def once(self) -> None:
        await self._attempt(once=True)

    async def run(self) -> None:
        """After an outage it starts from what was committed, and the broker has the rest."""
        delay, longest = RETRY_SECONDS
        while True:
            try:
                # As a task of its own, so that a failed last commit cannot undo a signal to stop.
                await until_one_ends([self._attempt(once=False)])
            except Unreachable as error:
                if not self._away:
                    say(f"{error.message}; trying again")
                    delay = RETRY_SECONDS[0]
                self._away = True
            await asyncio.sleep(delay)
            delay = min(2 * delay, longest)

    async def _attempt(self, *, once: bool) -> None:
        source = self._source
        with open_archive(self._location) as db, db.recording():
            recorder = Recorder(db, source.roster)
            self.recorders.append(recorder)
            if self._away:
                say(f"connected to {self._location}")
                self._away = False
            pins = {site.address.origin: self._pins(recorder, site) for site in source.sites}
            policy = dataclasses.replace(
                source.policy(), trusted_at=source.roster.vouched_at, collects_wraps=True
            )

            def pins_of(site: Source) -> Pins:
                return pins[site.address.origin]

            sites = Sites(source, pins_of(source), policy, recorder, Start.BACKFILL, pins_of)
            keyed = source.sites if self._readers else []
            grants = [Grants(site.address, pins_of(site), self._readers) for site in keyed]
            if once:
                await sites.once(states=False)
                for each in grants:
                    await each.fetch_all()
            else:
                await until_one_ends([sites.run(), *(g.follow(recorder.key_ids) for g in grants)])

    def _pins(self, recorder: Recorder, site: Source) -> Pins:
        """Machines that share a database may each know their own broker as coap://[::1]."""
        plain = site.reader(site.address.origin)
        named = f"{plain} at {self._name}"
        reader, migrated = (named, plain) if isinstance(self._location, Url) else (plain, named)
        recorder.take_over(migrated, reader)
        return recorder.pins(reader)

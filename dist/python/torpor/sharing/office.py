"""What `torpor share` and `torpor unshare` have in common: their options and their steps."""

import asyncio
import contextlib
import functools
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from torpor.client.address import Address
from torpor.client.failover import persist
from torpor.client.options import broker_argument
from torpor.errors import Refused, Unreachable, Unusable
from torpor.parameters import EXISTING_FILE, FILE, Command
from torpor.sharing import listing
from torpor.sharing.account import Account
from torpor.sharing.ledger import Ledger, editing
from torpor.sharing.steward import NotOurs, Steward, steward_at
from torpor.signed.orders import PrivateKey
from torpor.signed.parties import ReaderKey
from torpor.site import controller, reader_key
from torpor.site.roster import Roster
from torpor.subscriber.options import names_option, pins_option, sensor_option, topic_option
from torpor.subscriber.pins import Pins, database
from torpor.text import say


@dataclass
class Office:
    """A sensor that fails is named and sets the exit code, and the others go on."""

    address: Address
    roster: Roster
    patterns: tuple[str, ...]
    topics: tuple[str, ...]
    key: ReaderKey
    controller_path: Path
    ledger_path: Path
    pins: Pins
    as_json: bool
    exit_code: int = 0
    listed: dict[str, list[str]] = field(default_factory=dict)  # of the sensors that proved ours

    def editing(self) -> contextlib.AbstractContextManager[Ledger]:
        return editing(self.ledger_path, self.key)

    def controller(self) -> PrivateKey:
        return controller.load(self.controller_path)

    def selected(self, identities: Iterable[str]) -> list[str]:
        return sorted(i for i in set(identities) if self.roster.selects(i, self.patterns))

    def at_broker(self, job: Callable[[Steward], Awaitable[None]]) -> None:
        """Every job may be run twice."""

        async def attempt() -> None:
            async with steward_at(self.address, self.pins, self.key) as steward:
                await job(steward)

        try:
            asyncio.run(persist(self.address, attempt))
        except Unreachable as error:
            say(error.message)
            self.exit_code = error.exit_code

    def look(self, ledger: Ledger, identities: Iterable[str]) -> None:
        async def job(steward: Steward) -> None:
            for identity in wanted:
                with self.about(identity):
                    account = ledger.accounts.setdefault(identity, Account())
                    self.listed[identity] = await steward.look(identity, account)

        if wanted := list(identities):
            self.at_broker(job)

    def deliver(self, ledger: Ledger, identities: Iterable[str], key: PrivateKey) -> None:
        """The ledger is saved first, so that it knows of every key that a reader may have."""

        async def job(steward: Steward) -> None:
            for identity in wanted:
                account = ledger.accounts[identity]
                try:
                    await self._grant(steward, ledger, identity, key)
                finally:  # a removal does not wait for the readers that remain
                    if account.needs_roll:
                        with self.about(identity):
                            await steward.roll(identity, account, key)

        wanted = [identity for identity in identities if identity in self.listed]
        for identity in wanted:
            account = ledger.accounts[identity]
            for share in account.shares.values():
                if not share.delivered:
                    account.renew(share, self.listed[identity])
        ledger.save()
        if wanted:
            self.at_broker(job)

    async def _grant(
        self, steward: Steward, ledger: Ledger, identity: str, key: PrivateKey
    ) -> None:
        account = ledger.accounts[identity]
        # Deletions come first, since they make room.
        for reader, share in sorted(account.shares.items(), key=lambda item: bool(item[1].keys)):
            if not share.delivered:
                with self.about(identity):
                    await steward.grant(identity, account, share, ledger.party(reader), key)

    @contextlib.contextmanager
    def about(self, identity: str) -> Iterator[None]:
        name = self.roster.label(identity).name
        title = f"{identity} ({name})" if name else identity
        try:
            yield
        except NotOurs as error:
            say(f"{title} is passed over: {error.message}")
        except (Refused, Unusable) as error:
            say(f"{title}: {error.message}")
            self.exit_code = self.exit_code or Refused.exit_code

    def show(self, ledger: Ledger, identities: Iterable[str], reader: str | None = None) -> int:
        return listing.show(ledger, self.roster, identities, reader, self.as_json)


def office_options(command: Command) -> Command:
    """Passes on `office`, and exits with its code."""

    @broker_argument
    @click.option(
        "--key",
        "key_paths",
        multiple=True,
        required=True,
        type=EXISTING_FILE,
        help="The owner's key. Repeat it for the controller's, which signs grants and `roll`.  "
        "[default for that: ~/.config/torpor/controller.pem]",
    )
    @sensor_option
    @topic_option
    @click.option(
        "--shares",
        type=FILE,
        help="The owner's list of its readers.  [default: the key's file, with .shares added]",
    )
    @click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
    @names_option
    @pins_option
    @functools.wraps(command)
    def wrapper(
        address: Address,
        key_paths: tuple[Path, ...],
        patterns: tuple[str, ...],
        topics: tuple[str, ...],
        shares: Path | None,
        as_json: bool,
        allow: tuple[Path, ...],
        pins: Path,
        **rest: Any,
    ) -> None:
        keys, controller_path = reader_key.owner_and_controller(key_paths)
        if len(keys) != 1:
            raise click.UsageError("give --key with one owner's key, which `torpor reader` made")
        if address.topic:
            if patterns or topics:
                raise click.UsageError("give a topic's URI, or --sensor and --topic, not both")
            patterns, topics = (address.topic.identity,), (address.topic.name,)
        roster = Roster(allow)
        roster.check_selectors(patterns)
        key_path = next(path for path in key_paths if path != controller_path).resolve()
        shares = shares or key_path.with_name(key_path.name + ".shares")
        with database(pins) as db:
            kept = Pins(db, address.origin, "send")
            office = Office(
                address, roster, patterns, topics, keys[0], controller_path, shares, kept, as_json
            )
            command(office=office, **rest)
        if office.exit_code:
            sys.exit(office.exit_code)

    return wrapper

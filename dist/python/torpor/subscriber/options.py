"""The arguments that all subscribing commands share."""

import asyncio
import contextlib
import functools
import signal
import sqlite3
from collections.abc import Coroutine, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click

from torpor.client.address import Address
from torpor.client.credentials import Credentials
from torpor.client.options import addresses, credential_options
from torpor.errors import Unreachable
from torpor.parameters import EXISTING_FILE, FILE, Command, topic_pattern
from torpor.signed.parties import ReaderKey
from torpor.site import reader_key
from torpor.site.roster import Roster
from torpor.subscriber.judge import Policy
from torpor.subscriber.pins import Pins, database, state_folder

pins_option = click.option(
    "--pins",
    type=FILE,
    envvar="TORPOR_PINS",
    default=lambda: state_folder() / "pins.db",
    help="Where keys and counters are kept between runs.  [default: ~/.local/state/torpor/pins.db]",
)
trust_option = click.option(
    "--trust",
    multiple=True,
    type=EXISTING_FILE,
    help="Refuse every sensor that this allow file does not list; repeat it for several sites.",
)
sensor_option = click.option(
    "--sensor",
    "patterns",
    multiple=True,
    metavar="PATTERN",
    help="Only sensors with this start of an identity, name or place; * matches anything.",
)
topic_option = click.option(
    "--topic",
    "topics",
    multiple=True,
    type=topic_pattern,
    metavar="PATTERN",
    help="Only these topics.",
)
reader_keys_option = click.option(
    "--key",
    "reader_keys",
    multiple=True,
    type=EXISTING_FILE,
    callback=lambda _context, _option, paths: tuple(map(reader_key.load, paths)),
    help="An owner's or a reader's key, to decrypt private readings; may be repeated.",
)
names_option = click.option(
    "--allow",
    multiple=True,
    type=EXISTING_FILE,
    help="The allow file that has the sensors' names; may be repeated.",
)


@dataclass(frozen=True)
class Source:
    """The brokers of one site or of several, and which of their sensors to take."""

    address: Address
    roster: Roster
    patterns: tuple[str, ...]
    keys: tuple[ReaderKey, ...] = ()
    others: tuple[Address, ...] = ()  # further sites, which `Sites` follows too
    unreached: list[str] = field(default_factory=list)  # why sites are missing from the output

    @property
    def sites(self) -> "list[Source]":
        return [replace(self, address=each, others=()) for each in (self.address, *self.others)]

    def wants(self, identity: str) -> bool:
        return self.roster.selects(identity, self.patterns)

    def trusts(self, identity: str) -> bool:
        topic = self.address.topic
        return self.roster.vouches_for(identity) or (
            topic is not None and topic.identity == identity
        )

    def policy(self, max_age: float | None = None) -> Policy:
        return Policy(self.wants, self.trusts, max_age, keys=self.keys)

    def reader(self, name: str) -> str:
        """Readers that take different parts of the stream cannot share a place in it."""
        return " ".join([name, *sorted(self.patterns), str(self.address.topic or "")]).strip()

    @contextlib.contextmanager
    def pins(self, path: Path, reader: str) -> Iterator[Pins]:
        with database(path) as db:
            yield self.pins_in(db, reader)

    def pins_in(self, db: sqlite3.Connection, reader: str) -> Pins:
        return Pins(db, self.address.origin, self.reader(reader))


def source_options(command: Command) -> Command:
    """Adds URIs, credentials, --trust, --allow and --sensor, and passes them on as `source`."""

    @click.argument("uris", metavar="URI...", nargs=-1, required=True)
    @trust_option
    @click.option(
        "--allow",
        multiple=True,
        type=EXISTING_FILE,
        help="Like --trust, but take unlisted sensors too, marked `first use`.",
    )
    @sensor_option
    @credential_options
    @functools.wraps(command)
    def wrapper(
        uris: tuple[str, ...],
        credentials: Credentials,
        trust: tuple[Path, ...],
        allow: tuple[Path, ...],
        patterns: tuple[str, ...],
        **rest: Any,
    ) -> None:
        if trust and allow:
            raise click.UsageError("give --trust or --allow, not both")
        roster = Roster(trust or allow, strict=bool(trust))
        roster.check_selectors(patterns)
        first, *others = sites = addresses(uris, credentials)
        origins = [origin for site in sites for origin in site.origins]
        if len(set(origins)) < len(origins):
            raise click.UsageError("a broker is given twice")
        if others and any(site.topic for site in sites):
            raise click.UsageError("a topic's URI must be the only one")
        source = Source(first, roster, patterns, others=tuple(others))
        try:
            command(source=source, **rest)
        except SystemExit:
            if not source.unreached:
                raise
        if source.unreached:
            raise Unreachable("the sensors of a site are missing: " + "; ".join(source.unreached))

    return wrapper


def key_option(command: Command) -> Command:
    """Adds --key to `source`, and so stands below `source_options`."""

    @reader_keys_option
    @functools.wraps(command)
    def wrapper(source: Source, reader_keys: tuple[ReaderKey, ...], **rest: Any) -> None:
        command(source=replace(source, keys=reader_keys), **rest)

    return wrapper


def until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """Runs `work`; SIGINT and SIGTERM end it in good order."""

    async def guarded() -> None:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            await task

    asyncio.run(guarded())

"""Where a command that follows no broker finds envelopes and grants."""

import asyncio
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from torpor.client.address import Address
from torpor.client.broker import Broker
from torpor.client.coap import connect
from torpor.client.credentials import Credentials
from torpor.client.failover import persist
from torpor.client.options import addresses, credential_options
from torpor.errors import Refused, Unusable
from torpor.parameters import Command
from torpor.signed.codec import unhex
from torpor.signed.keyring import Keyring, Supply
from torpor.signed.parties import ReaderKey
from torpor.signed.wraps import parse_wrap
from torpor.site.files import MEBIBYTE, naming, read_bytes
from torpor.subscriber.options import pins_option, reader_keys_option
from torpor.subscriber.pins import database
from torpor.subscriber.wraps import stored_wraps

SQLITE_MAGIC = b"SQLite format 3\0"


def _in_database(path: Path, identity: str) -> list[bytes]:
    with database(path, read_only=True) as db:
        released = not list(db.execute("SELECT 1 FROM sqlite_master WHERE name='wraps'"))
        return [] if released else stored_wraps(db, identity)


def _at_broker(address: Address, keys: Sequence[ReaderKey], identity: str) -> list[bytes]:
    async def fetch() -> list[bytes]:
        async with connect(address) as connection:
            broker = Broker(connection)
            found = [await broker.envelope(identity) or b""]
            for key in keys:
                found += await broker.grants(identity, key.party)
            return found

    return asyncio.run(persist(address, fetch))


def _file_supply(path: Path) -> Supply:
    with path.open("rb") as file:
        if file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC:
            return functools.partial(_in_database, path)
    data = read_bytes(path, MEBIBYTE)
    with naming(path):
        try:
            parse_wrap(data := unhex(data))
        except (Refused, Unusable) as error:
            raise Unusable(f"no archive, pins, envelope or grant: {error.message}") from None
    return lambda _: [data]


@dataclass(frozen=True)
class Supplies:
    pins: Path
    files: list[Path]
    brokers: list[Address]

    def keyring(self, keys: Sequence[ReaderKey]) -> Keyring:
        if not keys and (self.files or self.brokers):
            raise click.UsageError("--keys-from needs --key with a reader's key")
        supplies = list(map(_file_supply, self.files))
        supplies += [functools.partial(_at_broker, address, keys) for address in self.brokers]
        if keys and self.pins.exists():
            supplies.append(functools.partial(_in_database, self.pins))
        return Keyring(keys, supplies)


def supply_options(command: Command) -> Command:
    """Adds --keys-from, --pins and the credentials, and passes them on as `supplies`."""

    @click.option(
        "--keys-from",
        "places",
        multiple=True,
        metavar="URI|FILE",
        help="Where to look for envelopes and grants besides the pins: a broker, an archive, or "
        "a file with one of them.",
    )
    @pins_option
    @credential_options
    @functools.wraps(command)
    def wrapper(places: tuple[str, ...], pins: Path, credentials: Credentials, **rest: Any) -> None:
        files = [Path(place) for place in places if "://" not in place]
        brokers = addresses([place for place in places if "://" in place], credentials)
        command(supplies=Supplies(pins, files, brokers), **rest)

    return wrapper


def keyring_options(command: Command) -> Command:
    """Adds --key to those, and passes all on as `keyring`."""

    @reader_keys_option
    @supply_options
    @functools.wraps(command)
    def wrapper(reader_keys: tuple[ReaderKey, ...], supplies: Supplies, **rest: Any) -> None:
        command(keyring=supplies.keyring(reader_keys), **rest)

    return wrapper

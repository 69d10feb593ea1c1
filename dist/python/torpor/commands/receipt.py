"""`torpor receipt`"""

import asyncio
import contextlib
import json
import sys
from collections.abc import Callable
from pathlib import Path

import click

from torpor.client.address import Address
from torpor.client.options import broker_argument
from torpor.errors import Refused
from torpor.parameters import Command, duration_option
from torpor.signed.orders import Receipt
from torpor.site.roster import Roster
from torpor.subscriber.dispatch import Dispatcher
from torpor.subscriber.options import names_option, pins_option
from torpor.subscriber.pins import Pins, database
from torpor.text import printable


def wait_option(default: str) -> Callable[[Command], Command]:
    return duration_option("--wait", default=default, help="How long to wait for the receipt.")


json_option = click.option("--json", "as_json", is_flag=True, help="The receipt as a JSON object.")


def _as_line(identity: str, receipt: Receipt) -> str:
    parts = [identity, f"command {receipt.command_counter}: {receipt.meaning}"]
    if receipt.status is not None:
        parts.append(f"status {receipt.status}")
    if receipt.answer:
        parts.append(f"answer {printable(receipt.answer_text)}")
    return "  ".join([*parts, "verified"])


def _as_object(identity: str, receipt: Receipt) -> dict[str, object]:
    members: dict[str, object] = {"identity": identity, "command": receipt.command_counter}
    members |= {"result": receipt.result, "meaning": receipt.meaning, "status": receipt.status}
    if receipt.answer:
        members["answer_cbor"] = receipt.answer.hex()
        with contextlib.suppress(ValueError):  # not all of CBOR is JSON
            members["answer"] = json.loads(receipt.answer_text, parse_constant=str)
    return members


def show_receipt(identity: str, receipt: Receipt, as_json: bool = False) -> None:
    click.echo(
        json.dumps(_as_object(identity, receipt)) if as_json else _as_line(identity, receipt)
    )
    if receipt.result != 0:
        sys.exit(Refused.exit_code)


@click.command()
@broker_argument
@click.argument("sensor")
@click.argument("counter", type=click.IntRange(1))
@wait_option("0s")
@json_option
@names_option
@pins_option
def command(
    address: Address,
    sensor: str,
    counter: int,
    wait: float,
    as_json: bool,
    allow: Path | None,
    pins: Path,
) -> None:
    """Show the receipt for a command that was sent earlier.

    \b
    Example:
      torpor receipt 'coap://[::1]' Cellar 1798228800000 --allow allow.txt
    """
    identity = Roster(allow).resolve(sensor)
    with database(pins) as db:
        dispatcher = Dispatcher(address, Pins(db, address.origin, "send"), identity)
        show_receipt(identity, asyncio.run(dispatcher.receipt(counter, wait)), as_json)

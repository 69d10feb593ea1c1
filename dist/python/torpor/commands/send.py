"""`torpor send`"""

import asyncio
import json
from pathlib import Path

import click

from torpor.client.address import Address
from torpor.client.options import broker_argument
from torpor.commands.receipt import Report, json_option, wait_option
from torpor.errors import Unusable
from torpor.parameters import FILE, INPUT
from torpor.signed.built_in import HAND_OVER, checked
from torpor.signed.codec import UINT64_MAX, from_cbor
from torpor.signed.orders import COMMAND_MAX, Order
from torpor.site import controller, reader_key
from torpor.site.roster import Roster
from torpor.subscriber.dispatch import Dispatcher
from torpor.subscriber.group import Group
from torpor.subscriber.options import names_option, pins_option
from torpor.subscriber.pins import Pins, database
from torpor.text import say

JSON_STARTS = ("[", "{", '"')
SEVERAL_KEYS = "it holds several keys, and a device has one controller"


def _argument(text: str | None) -> object:
    if text is None:
        return None
    if len(text) > COMMAND_MAX:
        raise Unusable(f"the argument is longer than a command's {COMMAND_MAX} bytes")
    try:
        return json.loads(text)
    except ValueError as error:
        if text.startswith(JSON_STARTS):
            raise Unusable(f"the argument is malformed JSON: {error}") from None
        return text


@click.command()
@broker_argument
@click.argument("sensor")
@click.argument("name")
@click.argument("argument", required=False)
@click.option(
    "--key",
    "key_paths",
    multiple=True,
    type=FILE,
    help="The controller's private key, or the owner's, which encrypts the argument and decrypts "
    "the answer; may be repeated.  [default: ~/.config/torpor/controller.pem]",
)
@click.option("--new-key", type=INPUT, help="For `controller`: the next controller's public key.")
@click.option(
    "--expires-after",
    type=click.IntRange(1),
    default=10_000,
    show_default=True,
    help="How far the device's counter may rise before the command is void.",
)
@click.option("--counter", type=click.IntRange(1, UINT64_MAX), help="Instead of the time in ms.")
@click.option("--no-wait", is_flag=True, help="Only queue it, and print its counter.")
@click.option("--dry-run", is_flag=True, help="Only print the sensors that it would go to.")
@click.option("--unchecked", is_flag=True, help="Do not check a built-in command's argument.")
@wait_option("10m")
@json_option
@names_option
@pins_option
def command(
    address: Address,
    sensor: str,
    name: str,
    argument: str | None,
    key_paths: tuple[Path, ...],
    new_key: Path | None,
    expires_after: int,
    counter: int | None,
    no_wait: bool,
    dry_run: bool,
    unchecked: bool,
    wait: float,
    as_json: bool,
    allow: tuple[Path, ...],
    pins: Path,
) -> None:
    """Sign a command, queue it, and show each device's receipt.

    SENSOR is an identity or, with --allow, a name, a place or a pattern. ARGUMENT is JSON or a
    word. Exits with 0 if every device has done it, 1 if any has not, and else with 3 while a
    receipt is missing. For a sensor that has an owner, `saul` and the application's commands
    need the owner's key.

    \b
    Example:
      torpor send 'coap://[::1]' 'Cold room' interval 10m --allow allow.txt
      torpor send 'coap://[::1]' Cellar update 'coap://[2001:db8::2]/fw.bin' --allow allow.txt
      torpor send 'coap://[::1]' Cellar controller --new-key next.pub --allow allow.txt
    """
    if new_key and (name != HAND_OVER or argument is not None):
        raise click.UsageError(f"--new-key is the only argument of the command `{HAND_OVER}`")
    if new_key:
        value = from_cbor(controller.read_cose_key(new_key, SEVERAL_KEYS))
    else:
        value = _argument(argument) if unchecked else checked(name, _argument(argument))
    report = Report(Roster(allow), sensor, as_json, to_stderr=no_wait)
    if dry_run:
        click.echo("\n".join(map(report.title, report.identities)))
        return
    keys, controller_path = reader_key.owner_and_controller(key_paths)
    private_key = controller.load(controller_path)

    async def make(
        dispatcher: Dispatcher, identity: str, number: int, expiry: int
    ) -> tuple[Order, bytes]:
        order = await dispatcher.protected(Order(number, identity, expiry, name, value))
        return order, order.signed_by(private_key)

    with database(pins) as db:
        kept = Pins(db, address.origin, "send")
        group = Group(address, kept, report.identities, report.tell, keys)
        counter = asyncio.run(group.queue(make, expires_after, counter))
        if group.open and no_wait:
            click.echo(counter)
        elif group.open:
            whose = "the" if len(report.identities) == 1 else "each"
            say(f"command {counter} is queued for {whose} device's next confirmed reading")
            asyncio.run(group.collect(counter, wait))
    report.end()

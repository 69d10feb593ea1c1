"""`torpor send`"""

import asyncio
import json
from pathlib import Path

import click

from torpor.client.address import Address
from torpor.client.options import broker_argument
from torpor.commands.receipt import json_option, show_receipt, wait_option
from torpor.errors import Unusable
from torpor.parameters import FILE, INPUT
from torpor.signed.codec import UINT64_MAX, from_cbor
from torpor.signed.orders import COMMAND_MAX, Order
from torpor.site import controller
from torpor.site.roster import Roster
from torpor.subscriber.dispatch import Dispatcher
from torpor.subscriber.options import names_option, pins_option
from torpor.subscriber.pins import Pins, database
from torpor.text import say

JSON_STARTS = ("[", "{", '"')
HAND_OVER = "controller"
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
    type=FILE,
    default=controller.default_path,
    help="The controller's private key.  [default: ~/.config/torpor/controller.pem]",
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
@wait_option("10m")
@json_option
@names_option
@pins_option
def command(
    address: Address,
    sensor: str,
    name: str,
    argument: str | None,
    key: Path,
    new_key: Path | None,
    expires_after: int,
    counter: int | None,
    no_wait: bool,
    wait: float,
    as_json: bool,
    allow: Path | None,
    pins: Path,
) -> None:
    """Sign a command, queue it, and show the device's receipt.

    SENSOR is an identity, or a name with --allow. ARGUMENT is JSON or a word. Exits with 0 if
    the device has done it, 1 if not, and 3 if there is no receipt yet.

    \b
    Example:
      torpor send 'coap://[::1]' Cellar interval 600 --allow allow.txt
      torpor send 'coap://[::1]' Cellar update 'coap://[2001:db8::2]/fw.bin' --allow allow.txt
      torpor send 'coap://[::1]' Cellar controller --new-key next.pub --allow allow.txt
    """
    if new_key and (name != HAND_OVER or argument is not None):
        raise click.UsageError(f"--new-key is the only argument of the command `{HAND_OVER}`")
    if name == HAND_OVER and not new_key:
        say(f"the built-in command `{HAND_OVER}` takes its key from --new-key FILE")
    identity = Roster(allow).resolve(sensor)
    value = (
        from_cbor(controller.read_cose_key(new_key, SEVERAL_KEYS))
        if new_key
        else _argument(argument)
    )
    private_key = controller.load(key)
    with database(pins) as db:
        dispatcher = Dispatcher(address, Pins(db, address.origin, "send"), identity)
        counter, expiry = asyncio.run(dispatcher.prepare(expires_after, counter))
        order = Order(counter, identity, expiry, name, value)
        asyncio.run(dispatcher.queue(order.signed_by(private_key)))
        if no_wait:
            click.echo(counter)
            return
        say(f"command {counter} is queued for the device's next confirmable update")
        show_receipt(identity, asyncio.run(dispatcher.receipt(counter, wait, order)), as_json)

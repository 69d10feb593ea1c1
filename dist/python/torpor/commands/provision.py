"""`torpor provision`"""

import secrets
from pathlib import Path

import click

from torpor.errors import Refused
from torpor.parameters import EXISTING_FILE, FILE, duration_option, only_one, second_address_option
from torpor.signed.kit import Kit
from torpor.site import files, object_security
from torpor.site.allow import AllowFile, editing
from torpor.site.controller import read_cose_key
from torpor.site.identity import parse_identity
from torpor.site.names import Label
from torpor.site.reader_key import read_owner
from torpor.site.sheet import parse_sheet, read_sheet, with_row
from torpor.site.shell import SILENT_SENSOR, open_shell
from torpor.text import say

SEED_SIZE = 32
ANY_IDENTITY = "a" * 32


def _extended(path: Path, identity: str, label: Label) -> str | None:
    """The list with the device on it, or None if it is there already."""
    text = files.read_text(path) if path.exists() else ""
    with files.naming(path):
        if identity in parse_sheet(text, blanks=True):
            return None
        extended = with_row(text, identity, label)
        entered = parse_sheet(extended, blanks=True)[identity]
    if identity != ANY_IDENTITY and entered != label:
        say(
            f"it takes the planned row: {', '.join(filter(None, (entered.name, entered.location)))}"
        )
    return extended


def _record(identity: str, label: Label, sheet: Path | None, allow: Path | None) -> None:
    if sheet:
        with files.locked(sheet):
            if extended := _extended(sheet, identity, label):
                files.replace({sheet: extended})
        say(f"added to {sheet}" if extended else f"already in {sheet}; its row is unchanged")
    if allow:
        with editing(allow) as file:
            if identity in file.revoked:
                raise Refused(f"{identity} is revoked; `torpor enroll --reinstate` admits it again")
            file.add(identity)
            if label != Label():
                file.labels.setdefault(identity, label)
        say(f"enrolled in {allow}")


@click.command()
@click.argument("port")
@click.option("--list", "sheet", type=FILE, help="Append the device to this list.")
@click.option(
    "--allow",
    multiple=True,
    callback=only_one,
    type=FILE,
    help="Enrol the device in this allow file of the broker.",
)
@click.option("--name", default="", help="Its name on the list.")
@click.option("--location", default="", help="Its place on the list.")
@click.option("--broker", metavar="IDENTITY", help="The only broker that it will talk to.")
@second_address_option
@click.option("--controller", type=EXISTING_FILE, help="The key whose commands it will obey.")
@click.option(
    "--owner",
    metavar="KEY",
    help="Who may decrypt its private topics: the output of `torpor reader`, or a file with it.",
)
@click.option(
    "--kit",
    "members",
    type=EXISTING_FILE,
    metavar="LIST",
    help="Give it its proof of being in the kit of these devices, all provisioned before.",
)
@object_security.options
@click.option("--reset", is_flag=True, help="First erase its key, and with it its identity.")
@click.option("--seed/--no-seed", default=True, help="Give it 32 random bytes.  [default: seed]")
@click.option("--baud", type=click.IntRange(1), help="[default: tries those of RIOT's boards]")
@duration_option("--timeout", default="30s", help="For each answer.")
def command(
    port: str,
    sheet: Path | None,
    allow: Path | None,
    name: str,
    location: str,
    broker: str | None,
    second_address: bytes | None,
    controller: Path | None,
    owner: str | None,
    members: Path | None,
    edhoc: Path | None,
    oscore: Path | None,
    peers: tuple[str, ...],
    server: str | None,
    reset: bool,
    seed: bool,
    baud: int | None,
    timeout: float,
) -> None:
    """Set up a device over its serial console, and print its identity.

    PORT is a serial device, or a URL that pyserial takes.

    \b
    Example:
      torpor provision /dev/ttyACM0 --controller controller.pub --list sensors.csv --name Cellar
      torpor provision /dev/ttyACM0 --edhoc keys/door.diag
    """
    if (name or location) and not (sheet or allow):
        raise click.UsageError("--name and --location need --list or --allow")
    if members and reset:
        raise click.UsageError("--reset gives the device a new identity, which is in no kit")
    # All input is checked before the device is touched.
    label = Label(name, location)
    kit = Kit.of(read_sheet(members)) if members else None
    settings = {"reset": b""} if reset else {}
    if seed:
        settings["seed"] = secrets.token_bytes(SEED_SIZE)
    if broker:
        settings["broker"] = bytes.fromhex(parse_identity(broker))
    if second_address:
        settings["second"] = second_address
    if controller:
        settings["controller"] = read_cose_key(controller)
    if owner is not None:
        settings["owner"] = read_owner(owner).encode()
    if sheet:
        _extended(sheet, ANY_IDENTITY, label)
    if allow:
        AllowFile(allow)
    plan = object_security.Plan.of(edhoc, oscore, peers, server)

    with open_shell(port, baud, timeout, plan.if_silent if plan else SILENT_SENSOR) as shell:
        # A device with OSCORE need not be a sensor.
        if plan and not (sheet or allow or kit or settings.keys() - {"seed"}):
            plan.apply(shell, settings.get("seed"))
            return
        if shell.is_blank:
            settings.pop("reset", None)
        if kit:
            if (member := shell.identity()) not in kit.paths:
                raise Refused(f"the device, {member}, is not in {members}")
            settings["kit"] = kit.paths[member]
        for what, value in settings.items():
            shell.set(what, value)
            say(f"{what}: ok")
        identity = shell.identity()
        click.echo(identity)
        if kit:
            say(f"it is a member of kit {kit.identity}")
        if plan:
            plan.apply(shell, None)
        # A blank sensor can be asked again until it is told that all is done.
        _record(identity, label, sheet, allow)
        shell.finish()

"""torpor dtls"""

import time
from ipaddress import IPv6Address, IPv6Network
from pathlib import Path

import click

from torpor.cost.quantity import HOUR, TIME, YEAR, Quantity
from torpor.delegation import edits, files, issuers, listing
from torpor.delegation.database import (
    COAPS_PORT,
    METHODS,
    SUITES,
    Bypass,
    Connect,
    Database,
    Enter,
    Resource,
    Rule,
    editing,
)
from torpor.errors import Unusable

PATH = click.Path(path_type=Path)
PORT = click.IntRange(1, 65535)

state_option = click.option(
    "--state",
    type=PATH,
    required=True,
    envvar="TORPOR_DTLS_STATE",
    show_envvar=True,
    metavar="DIR",
    help="The folder of the access-control database.",
)
remove_option = click.option("--remove", is_flag=True, help="Take it out instead.")


@click.group()
def command() -> None:
    """Edit who may reach which sensor over delegated DTLS.

    A running gateway or access-control server picks up each change by itself.
    """


@command.command()
@state_option
@click.argument("certificate", type=PATH)
@remove_option
def trust(state: Path, certificate: Path, remove: bool) -> None:
    """Accept peers whose chain ends in an authority of the file CERTIFICATE."""
    with editing(state) as database:
        (issuers.distrust if remove else issuers.trust)(database, certificate)


@command.command()
@state_option
@click.argument("file", type=PATH)
@remove_option
def crl(state: Path, file: Path, remove: bool) -> None:
    """Use the revocation list FILE in place of its issuer's last one."""
    with editing(state) as database:
        (issuers.remove_revocations if remove else issuers.set_revocations)(database, file)


@command.command()
@state_option
@click.argument("name")
@click.option("--address", type=IPv6Address, help="Its global address.")
@click.option("--cert", type=PATH, help="Its certificate, then any intermediates.")
@click.option("--key", type=PATH, help="That certificate's P-256 key.")
@click.option("--port", type=PORT, help=f"Its DTLS server port.  [default: {COAPS_PORT}]")
@click.option(
    "--suite",
    type=click.Choice(list(SUITES), case_sensitive=False),
    multiple=True,
    help="In order of preference.  [default: ccm8]",
)
@remove_option
def sensor(
    state: Path,
    name: str,
    address: IPv6Address | None,
    cert: Path | None,
    key: Path | None,
    port: int | None,
    suite: tuple[str, ...],
    remove: bool,
) -> None:
    """Add the sensor NAME and make its long-term key, or change what is given of a known one."""
    if (cert is None) != (key is None):
        raise Unusable("--cert and --key go together")
    with editing(state) as database:
        if remove:
            edits.remove_sensor(database, name)
            return
        entry = edits.set_sensor(database, name, address, (cert, key) if cert and key else None)
        entry.port = port or entry.port
        entry.suites = [SUITES[each] for each in dict.fromkeys(suite)] or entry.suites


@command.command()
@state_option
@click.argument("name")
@click.option("--renew", is_flag=True, help="Replace it first; the sensor then needs the new one.")
def key(state: Path, name: str, renew: bool) -> None:
    """Print the long-term key of the sensor NAME, to be put into that sensor."""
    if renew:
        with editing(state) as database:
            edits.renew_key(database.sensor(name))
    click.echo(Database.load(state).sensor(name).key.hex())


@command.command("ticket-lifetime")
@state_option
@click.argument("name")
@click.argument("duration", type=Quantity(TIME, 2 * HOUR, YEAR), required=False)
@remove_option
def ticket_lifetime(state: Path, name: str, duration: float | None, remove: bool) -> None:
    """Let the tickets for the sensor NAME expire after DURATION, such as 2days, in whole hours.

    The access-control server renews them halfway. The sensor needs the time and the module
    torpor_dtls_sensor_terms. A change revokes its tickets so far and ends its sessions.
    """
    if remove == (duration is not None):
        raise Unusable("give either a duration or --remove")
    with editing(state) as database:
        edits.set_ticket_lifetime(database, database.sensor(name), int((duration or 0) // HOUR))


@command.command("revoke-tickets")
@state_option
@click.argument("names", nargs=-1, required=True)
def revoke_tickets(state: Path, names: tuple[str, ...]) -> None:
    """Revoke every ticket issued so far for the sensors NAMES, and end their sessions."""
    with editing(state) as database:
        for name in names:
            database.sensor(name).generation += 1


def _change(state: Path, rule: Rule, remove: bool) -> None:
    with editing(state) as database:
        (edits.remove_rule if remove else edits.add_rule)(database, rule)


@command.command()
@state_option
@click.argument("peer")
@click.argument("sensor")
@click.option("--resource", metavar="PATH", help="Only this CoAP resource; /a/* is all below /a.")
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    multiple=True,
    help="What the peer may do with that resource.  [default: GET]",
)
@remove_option
def allow(
    state: Path, peer: str, sensor: str, resource: str | None, method: tuple[str, ...], remove: bool
) -> None:
    """Let holders of a certificate for PEER connect to SENSOR.

    Either may be a name, '*', or '*.' and a suffix. Rules add up, so one without --resource allows
    everything. With --resource, the sensor needs the module torpor_dtls_sensor_terms.
    """
    if resource is not None:
        methods = sum(1 << METHODS.index(each) for each in set(method or ["GET"]))
        _change(state, Resource(sensor, peer, methods, resource), remove)
    elif method:
        raise Unusable("--method needs --resource")
    else:
        _change(state, Enter(sensor, peer), remove)


@command.command("allow-server")
@state_option
@click.argument("sensor")
@click.argument("server")
@click.option("--address", type=IPv6Address, required=True, help="Where the sensor connects to.")
@click.option("--port", type=PORT, default=COAPS_PORT, show_default=True)
@remove_option
def allow_server(
    state: Path, sensor: str, server: str, address: IPv6Address, port: int, remove: bool
) -> None:
    """Let SENSOR connect to an address, if the certificate there is for the name SERVER."""
    _change(state, Connect(sensor, server, address, port), remove)


@command.command("allow-psk")
@state_option
@click.argument("network", type=IPv6Network)
@click.argument("sensor")
@remove_option
def allow_psk(state: Path, network: IPv6Network, sensor: str, remove: bool) -> None:
    """Pass DTLS between NETWORK and SENSOR as it is, for the sensor's own PSK handshake."""
    _change(state, Bypass(sensor, network), remove)


@command.command()
@state_option
@click.argument("name")
@click.option("--out", type=PATH, metavar="FILE", help="Where to write its credential.")
@click.option("--sensors", multiple=True, default=["*"], show_default=True, help="Whom it serves.")
@click.option("--remove", is_flag=True, help="Take it out instead, and revoke its tickets.")
def gateway(
    state: Path, name: str, out: Path | None, sensors: tuple[str, ...], remove: bool
) -> None:
    """Let the gateway NAME fetch its policy and tickets from the access-control server."""
    if remove:
        with editing(state) as database:
            served = edits.remove_gateway(database, name)
        click.echo(f"tickets revoked: {len(served)}; each takes effect once its sensor is reached")
        return
    if out is None:
        raise Unusable("--out must say where to write the gateway's credential")
    if out.exists():
        raise Unusable(f"{out} exists already; it is not overwritten")
    with editing(state) as database:
        files.write(out, f"{edits.add_gateway(database, name, sensors).credential()}\n".encode())


@command.command()
@state_option
def show(state: Path) -> None:
    """Print the database, without its secrets."""
    for line in listing.describe(Database.load(state)):
        click.echo(line)


@command.command()
@state_option
@click.option(
    "--pause",
    type=Quantity(TIME, 0, 60),
    default="0s",
    metavar="DURATION",
    help="Wait after each line, for a shell that has no flow control.",
)
def export(state: Path, pause: float) -> None:
    """Print the shell commands that load the database, with its secrets, into a border router."""
    for line in listing.shell_lines(Database.load(state)):
        click.echo(line)
        time.sleep(pause)

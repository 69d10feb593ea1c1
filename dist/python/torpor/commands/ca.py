"""torpor ca"""

from datetime import datetime, timezone
from ipaddress import IPv6Address
from pathlib import Path

import click

from torpor.delegation.authority import Authority
from torpor.errors import Unusable
from torpor.parameters import moment

PATH = click.Path(path_type=Path)
DAYS = click.IntRange(1, 36500)
YEARS = range(1970, 9000)


@click.group()
def command() -> None:
    """Run a certificate authority for tests and pilots."""


@command.command()
@click.argument("folder", type=PATH)
@click.option("--name", default="Torpor test CA", show_default=True)
@click.option("--days", type=DAYS, default=3650, show_default=True)
def init(folder: Path, name: str, days: int) -> None:
    """Make an authority in FOLDER: ca.pem, its unencrypted ca.key, and an empty crl.pem."""
    Authority.create(folder, name, days)
    click.echo(f"wrote {folder / 'ca.pem'}, {folder / 'ca.key'} and {folder / 'crl.pem'}")


@command.command()
@click.argument("folder", type=PATH)
@click.argument("name")
@click.option(
    "--out", type=PATH, metavar="STEM", help="Write STEM.pem and STEM.key.  [default: NAME]"
)
@click.option("--address", type=IPv6Address, multiple=True, help="Also valid for this address.")
@click.option("--days", type=DAYS, default=825, show_default=True)
@click.option("--start", type=moment, metavar="TIME", help="Valid from then.  [default: now]")
def issue(
    folder: Path,
    name: str,
    out: Path | None,
    address: tuple[IPv6Address, ...],
    days: int,
    start: float | None,
) -> None:
    """Make a P-256 key and a certificate for NAME, be it a sensor, a client or a server."""
    if out is None and "/" in name:
        raise Unusable(f"{name!r} cannot name a file here; give --out")
    begins = None if start is None else datetime.fromtimestamp(start, timezone.utc)
    if begins and begins.year not in YEARS:
        raise Unusable(f"--start must lie in the years {YEARS[0]} to {YEARS[-1]}")
    stem = out or Path(name)
    Authority(folder).issue(name, stem, days, begins, address)
    click.echo(f"wrote {stem}.pem and {stem}.key")


@command.command()
@click.argument("folder", type=PATH)
@click.argument("certificates", type=PATH, nargs=-1, required=True)
def revoke(folder: Path, certificates: tuple[Path, ...]) -> None:
    """Add CERTIFICATES to FOLDER/crl.pem."""
    authority = Authority(folder)
    authority.revoke(certificates)
    click.echo(f"wrote {authority.crl_path}; give it to `torpor dtls crl`")

"""`torpor serve`"""

import dataclasses
import ssl
from pathlib import Path

import click

from torpor.archive.location import ARCHIVE, Location
from torpor.errors import Unusable
from torpor.parameters import EXISTING_FILE, endpoint
from torpor.site.reader_key import sort_keys
from torpor.subscriber.feed import Start
from torpor.subscriber.options import Source, pins_option, source_options, until_stopped
from torpor.subscriber.overview import Overview
from torpor.subscriber.pins import Pins
from torpor.subscriber.sites import Sites
from torpor.web.listener import listening
from torpor.web.password import Password, password_option
from torpor.web.records import Records
from torpor.web.routes import Site


def _tls(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except ssl.SSLError:
        raise Unusable(
            f"{certificate}: not a certificate in PEM, or --key is not its key"
        ) from None
    return context


@click.command()
@source_options
@click.option(
    "--listen", type=endpoint, default="127.0.0.1:8080", metavar="[HOST:]PORT", show_default=True
)
@click.option("--cert", type=EXISTING_FILE, help="Serve HTTPS with this chain of certificates.")
@click.option(
    "--key",
    "key_files",
    multiple=True,
    type=EXISTING_FILE,
    help="An owner's or a reader's key, to decrypt private readings, or the key of --cert; "
    "may be repeated.",
)
@password_option
@click.option("--archive", type=ARCHIVE, help="Plot each sensor's whole past from this archive.")
@click.option("--history", is_flag=True, help="Fill the plots from all that the broker has kept.")
@click.option(
    "--points",
    type=click.IntRange(1, 100_000),
    default=200,
    show_default=True,
    help="Readings kept for each topic.",
)
@pins_option
def command(
    source: Source,
    listen: tuple[str, int],
    cert: Path | None,
    key_files: tuple[Path, ...],
    password: Password | None,
    archive: Location | None,
    history: bool,
    points: int,
    pins: Path,
) -> None:
    """Serve a live page, JSON and the signed objects over HTTP.

    \b
    Example:
      torpor serve 'coap://[::1]' --allow allow.txt --history
    """
    keys, others = sort_keys(key_files)
    if others and not cert:
        raise click.UsageError(f"{others[0]} is no reader's key, and such a --key needs --cert")
    if len(others) > 1:
        raise click.UsageError(f"neither {others[0]} nor {others[1]} is a reader's key")
    tls = _tls(cert, next(iter(others), None)) if cert else None
    source = dataclasses.replace(source, keys=keys)
    source.roster.warn_of_missing_names()

    async def run(kept: Pins) -> None:
        overview = Overview(source, kept, points)
        start = Start.OLDEST if history else Start.LATEST
        sites = Sites(source, kept, source.policy(), overview, start)
        routes = Site(overview, sites, Records(source, archive)).routes()
        async with listening(routes, *listen, tls, password=password, private=bool(keys)):
            await sites.run(states=True)

    with source.pins(pins, "serve") as kept:
        until_stopped(run(kept))

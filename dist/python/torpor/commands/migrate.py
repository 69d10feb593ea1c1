"""`torpor migrate`"""

import sys
from pathlib import Path

import click

from torpor.archive.location import ARCHIVE_OR_FOLDER, EXISTING_ARCHIVE_OR_FOLDER, Location, Url
from torpor.archive.migrate import copy_archive
from torpor.parameters import FILE, only_one
from torpor.site.daemon import run_broker
from torpor.text import counted, say

ARCHIVE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def _kind(origin: Location, target: Location) -> str:
    """One database may hold both, so the side that is a path tells."""
    if isinstance(origin, Path):
        return "broker" if origin.is_dir() else "archive"
    if isinstance(target, Url):
        raise click.UsageError("between two databases, give --what archive")
    is_file = target.is_file() or (not target.exists() and target.suffix in ARCHIVE_SUFFIXES)
    return "archive" if is_file else "broker"


@click.command()
@click.argument("origin", metavar="FROM", type=EXISTING_ARCHIVE_OR_FOLDER)
@click.argument("target", metavar="TO", type=ARCHIVE_OR_FOLDER)
@click.option(
    "--what",
    type=click.Choice(["archive", "broker"], case_sensitive=False),
    help="[default: a broker for a folder, an archive for a file such as site.db]",
)
@click.option("--site", metavar="NAME", help="For a broker: its site in the database.")
@click.option(
    "--allow",
    multiple=True,
    callback=only_one,
    type=FILE,
    help="For a broker: its allow file, which goes along.",
)
def command(
    origin: Location, target: Location, what: str | None, site: str | None, allow: Path | None
) -> None:
    """Move an archive or a broker's state between SQLite and PostgreSQL, either way.

    Stop the recorder or the broker first. TO must be empty. An archive is copied, and FROM stays
    as it was. A broker's old state is marked as moved, so that it is never served twice.

    \b
    Example:
      torpor migrate site.db postgresql://torpor@db/torpor
      torpor migrate /var/lib/torpor postgresql://torpor@db/torpor --allow /etc/torpor/allow
      torpor migrate postgresql://torpor@db/torpor /var/lib/torpor --allow /etc/torpor/allow
    """
    if origin == target:
        raise click.UsageError("FROM and TO are the same")
    if (what or _kind(origin, target)) == "broker":
        old, new = (p.secret if isinstance(p, Url) else p for p in (origin, target))
        flags = ["--site", site] * bool(site) + ["--allow", allow] * bool(allow)
        sys.exit(run_broker("--state", old, "--move-to", new, *flags))
    if site:
        raise click.UsageError("--site is for a broker; all sites share one archive")
    say(f"copied {counted(copy_archive(origin, target), 'object')} to {target}")

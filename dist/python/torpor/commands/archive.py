"""`torpor archive`"""

import dataclasses
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import click

from torpor.archive.audit import Audit
from torpor.archive.export import write_csv, write_senml
from torpor.archive.recorder import Recorder
from torpor.archive.store import ALWAYS, SITE, Period, Reader
from torpor.errors import Refused
from torpor.parameters import EXISTING_FILE, FILE, moment
from torpor.site.roster import Roster
from torpor.subscriber.feed import Feed, Start
from torpor.subscriber.options import (
    Source,
    names_option,
    sensor_option,
    source_options,
    topic_option,
    trust_option,
    until_stopped,
)
from torpor.subscriber.pins import Pins, database
from torpor.text import counted, printable, say


@click.group()
def command() -> None:
    """Keep signed originals in SQLite, export them, and verify them again.

    \b
    Example:
      torpor archive record 'coap://[::1]' site.db --trust allow.txt
      torpor archive verify site.db
    """


@command.command()
@source_options
@click.argument("path", metavar="ARCHIVE", type=FILE)
@click.option("--once", is_flag=True, help="End when the broker has no more.")
def record(source: Source, path: Path, once: bool) -> None:
    """Add all that the broker holds, and all that follows.

    With --once, exits with 1 if an object is refused or has left the broker's history unread.

    \b
    Example:
      torpor archive record 'coap://[::1]' site.db --trust allow.txt --once
    """
    with database(path) as db:
        recorder = Recorder(db, source.roster)
        pins = Pins(db, SITE, source.reader(source.address.origin))
        policy = dataclasses.replace(source.policy(), trusted_at=source.roster.vouched_at)
        feed = Feed(source.address, pins, policy, recorder, Start.BACKFILL)
        until_stopped(feed.once(states=False) if once else feed.run())
    say(f"added {counted(recorder.added, 'object')} to {path}")
    if once and (recorder.refused or recorder.expiries):
        sys.exit(Refused.exit_code)


@command.command()
@click.argument("path", metavar="ARCHIVE", type=EXISTING_FILE)
@trust_option
def verify(path: Path, trust: Path | None) -> None:
    """Check every signature and chain of keys, without the broker.

    Exits with 1 if anything is refused, or if the archive lacks what the broker had. Readings that
    never reached the broker are listed as gaps, and are no error.

    \b
    Example:
      torpor archive verify site.db
    """
    with database(path, read_only=True) as db:
        roster = Roster(trust, strict=trust is not None)
        audit = Audit(Reader(db), roster, lambda line: click.echo(printable(line)))
        count = sum(1 for _ in audit.readings())
    for line in (*audit.gaps, *audit.notes, *audit.missing):
        click.echo(printable(line))
    click.echo(
        f"{counted(count, 'reading')} of {counted(audit.sensors, 'sensor')} verified, "
        + f"{counted(audit.refused, 'object')} refused, " * (audit.refused > 0)
        + counted(len(audit.gaps), "gap")
        + ", incomplete" * bool(audit.missing)
    )
    if audit.refused or audit.missing:
        sys.exit(Refused.exit_code)


@command.command()
@click.argument("path", metavar="ARCHIVE", type=EXISTING_FILE)
@click.option(
    "--format", "form", type=click.Choice(["csv", "senml"]), default="csv", show_default=True
)
@sensor_option
@topic_option
@click.option(
    "--since", type=moment, metavar="TIME", help="From then on; ISO 8601, UTC by default."
)
@click.option("--until", type=moment, metavar="TIME", help="Before then.")
@names_option
def export(
    path: Path,
    form: str,
    patterns: tuple[str, ...],
    topics: tuple[str, ...],
    since: float | None,
    until: float | None,
    allow: Path | None,
) -> None:
    """Verify the readings again and write them to stdout.

    Exits with 1 if any that was asked for is refused or missing from the archive.

    \b
    Example:
      torpor archive export site.db --since 2026-01-01 --allow allow.txt > readings.csv
    """
    roster = Roster(allow)
    roster.check_selectors(patterns)
    period = Period(
        ALWAYS.since if since is None else since, ALWAYS.until if until is None else until
    )
    if period.since >= period.until:
        raise click.UsageError("--since must lie before --until")
    with database(path, read_only=True) as db:
        audit = Audit(Reader(db, period), roster, say)
        found = audit.readings(
            lambda identity: roster.ever_selects(identity, patterns),
            lambda name: not topics or any(fnmatchcase(name, pattern) for pattern in topics),
        )
        readings = (
            reading
            for reading in found
            if roster.selects(reading.topic.identity, patterns, reading.time)
        )
        if form == "csv":
            write_csv(readings, roster, sys.stdout, audit.trust_ended)
        else:
            write_senml(readings, sys.stdout)
    for line in (*audit.gaps, *audit.notes, *audit.missing):
        say(line)
    if audit.refused or audit.missing:
        sys.exit(Refused.exit_code)

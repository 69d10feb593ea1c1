"""`torpor archive`"""

import functools
import math
import re
import socket
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from torpor.archive import localtime, prune
from torpor.archive.audit import Audit, Findings
from torpor.archive.bundle.comparison import differences
from torpor.archive.bundle.container import digest_of, is_bundle, open_bundle
from torpor.archive.bundle.examination import Examination
from torpor.archive.bundle.writer import write_bundle
from torpor.archive.database import open_archive
from torpor.archive.export import Register, write_csv, write_senml
from torpor.archive.inventory import Inventory
from torpor.archive.localtime import Zone
from torpor.archive.location import ARCHIVE, EXISTING_ARCHIVE, EXISTING_ARCHIVE_OR_FOLDER, Location
from torpor.archive.period import Period
from torpor.archive.recording import Recording
from torpor.archive.scope import Scope
from torpor.cost.quantity import LIFETIME
from torpor.errors import Refused, Unusable
from torpor.parameters import DURATION_MAX, FILE, Command
from torpor.signed.keyring import Keyring
from torpor.signed.readings import TIME_MAX
from torpor.site.reader_key import read_party
from torpor.site.roster import Roster
from torpor.subscriber.events import Reading
from torpor.subscriber.options import (
    Source,
    names_option,
    sensor_option,
    source_options,
    topic_option,
    trust_option,
    until_stopped,
)
from torpor.subscriber.supplies import keyring_options
from torpor.text import counted, printable, say

timezone_option = click.option(
    "--timezone",
    "zone",
    type=localtime.zone,
    default="UTC",
    metavar="ZONE",
    help="Read and write times in this zone, such as Europe/Berlin or `local`.  [default: UTC]",
)


def _moment(text: str | None, zone: Zone, option: str) -> float | None:
    try:
        if text is not None and not 0 <= (moment := zone.moment(text)) <= TIME_MAX:
            raise ValueError(f"{text!a} is before 1970 or after 9999")
    except (ValueError, OverflowError) as error:
        raise click.BadParameter(str(error), param_hint=option) from None
    return None if text is None else moment


def scope_options(command: Command) -> Command:
    """Adds the filters, and passes them on as `scope` and `zone`."""

    @sensor_option
    @topic_option
    @click.option("--since", metavar="TIME", help="From then on; ISO 8601, such as 2026-03-01.")
    @click.option("--until", metavar="TIME", help="Before then.")
    @timezone_option
    @names_option
    @functools.wraps(command)
    def wrapper(
        patterns: tuple[str, ...],
        topics: tuple[str, ...],
        since: str | None,
        until: str | None,
        zone: Zone,
        allow: tuple[Path, ...],
        **rest: Any,
    ) -> None:
        period = Period.between(_moment(since, zone, "--since"), _moment(until, zone, "--until"))
        if period.since >= period.until:
            raise click.UsageError("--since must lie before --until")
        command(scope=Scope(Roster(allow), period, patterns, topics), zone=zone, **rest)

    return wrapper


def _show(line: str) -> None:
    click.echo(printable(line))


def _show_named(name_of: Callable[[str], str]) -> Callable[[str], None]:
    """Ends a line with the name of the sensor that it is about."""

    def show(line: str) -> None:
        identity = re.search(r"\b[0-9a-f]{32}\b", line)
        name = name_of(identity[0]) if identity else ""
        _show(f"{line}  ({name})" if name else line)

    return show


def _verdict(found: Findings, count: int) -> str:
    return (
        f"{counted(count, 'reading')} of {counted(found.sensors, 'sensor')} verified, "
        + f"{counted(found.refused, 'object')} refused, " * (found.refused > 0)
        + counted(len(found.gaps), "gap")
        + ", incomplete" * bool(found.missing)
    )


@click.group()
def command() -> None:
    """Keep signed originals, export them, and prove them to an auditor.

    ARCHIVE is an SQLite file, or a URL such as postgresql://user@host/database.

    \b
    Example:
      torpor archive record 'coap://[::1]' site.db --trust allow.txt
      torpor archive verify site.db
    """


@command.command()
@source_options
@click.argument("archive", type=ARCHIVE)
@click.option("--once", is_flag=True, help="End when the broker has no more.")
@click.option(
    "--reader",
    "--key",
    "readers",
    multiple=True,
    metavar="KEY",
    help="Keep the grants of the reader with this public key, or key file. Nothing is decrypted.",
)
@click.option(
    "--name",
    default=socket.gethostname,
    help="Tells this recorder from others that share a PostgreSQL archive.  [default: the host's]",
)
def record(
    source: Source, archive: Location, once: bool, readers: tuple[str, ...], name: str
) -> None:
    """Add all that the brokers hold, and all that follows.

    With --once, exits with 1 if an object is refused or has left a broker's history unread.

    \b
    Example:
      torpor archive record 'coap://[::1]' site.db --trust allow.txt --once
    """
    recording = Recording(source, archive, name, list(map(read_party, readers)))
    until_stopped(recording.once() if once else recording.run())
    recorders = recording.recorders
    say(f"added {counted(sum(each.added for each in recorders), 'object')} to {archive}")
    if once and any(each.refused or each.expiries for each in recorders):
        sys.exit(Refused.exit_code)


@command.command()
@click.argument("archive", metavar="ARCHIVE|BUNDLE", type=EXISTING_ARCHIVE_OR_FOLDER)
@trust_option
def verify(archive: Location, trust: tuple[Path, ...]) -> None:
    """Check every signature and chain of keys, without the broker.

    Exits with 1 if anything is refused, if the archive lacks what the broker had, or if a bundle's
    table or summary differs from its originals. Readings that never reached the broker are listed
    as gaps, and are no error.

    \b
    Example:
      torpor archive verify site.db
    """
    roster = Roster(trust, strict=bool(trust))
    stated: dict[str, str] = {}
    show = _show_named(lambda identity: roster.label(identity).name or stated.get(identity, ""))
    found: Findings
    if isinstance(archive, Path) and is_bundle(archive):
        with open_bundle(archive) as packed:
            found = examination = Examination(packed, roster, show)
            stated |= examination.manifest.names
            edits, count = differences(packed, examination), examination.count
        if archive.is_file():
            _show(f"SHA-256 {digest_of(archive)}")
    else:
        with open_archive(archive, read_only=True) as db:
            found = audit = Audit(Inventory(db), Scope(roster), show, view=True)
            edits, count = [], sum(1 for _ in audit.readings())
    for line in found.lines:
        show(line)
    for line in edits:
        _show(line)
    _show(_verdict(found, count) + ", but the bundle was edited" * bool(edits))
    if found.failed or edits:
        sys.exit(Refused.exit_code)


@command.command()
@click.argument("archive", metavar="ARCHIVE|BUNDLE", type=EXISTING_ARCHIVE_OR_FOLDER)
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "senml"], case_sensitive=False),
    default="csv",
    show_default=True,
)
@scope_options
@keyring_options
def export(archive: Location, form: str, scope: Scope, zone: Zone, keyring: Keyring) -> None:
    """Verify the readings again and write them to stdout.

    Exits with 1 if any that was asked for is refused, is missing from the archive, or stays
    private in spite of --key.

    \b
    Example:
      torpor archive export site.db --since 2026-01-01 --allow allow.txt > readings.csv
    """

    def write(readings: Iterable[Reading], register: Register) -> None:
        if form == "csv":
            write_csv(readings, register, zone, sys.stdout)
        elif hidden := write_senml(readings, sys.stdout):
            say(f"left out {counted(hidden, 'private reading')}, for which SenML has no form")

    found: Findings
    keyed = keyring.keys, keyring.supplies
    if isinstance(archive, Path) and is_bundle(archive):
        if scope.sensors:
            raise click.UsageError("--sensor cannot narrow a bundle; filter the table instead")
        with open_bundle(archive) as packed:
            found = examination = Examination(packed, Roster(), say, *keyed)
            write(filter(scope.has_reading, examination.readings()), examination.register)
    else:
        scope.roster.check_selectors(scope.sensors)
        with open_archive(archive, read_only=True) as db:
            found = audit = Audit(Inventory(db, scope.period), scope, say, *keyed)
            write(audit.readings(), Register(scope.roster.label, audit.trust_ended))
    for line in found.lines:
        say(line)
    if found.failed or found.locked:
        sys.exit(Refused.exit_code)


@command.command()
@click.argument("archive", type=EXISTING_ARCHIVE)
@click.argument("path", metavar="FILE", type=FILE)
@click.option("--force", is_flag=True, help="Overwrite FILE if it is a bundle already.")
@scope_options
def bundle(archive: Location, path: Path, force: bool, scope: Scope, zone: Zone) -> None:
    """Write one place and period to a ZIP file that an auditor can verify alone.

    It holds a table, a summary of what is missing, and the signed originals with their keys. It
    holds nothing of other sensors, and no decrypted value. Exits with 1 if the archive refused or
    lacks some of it; the bundle then says so too.

    \b
    Example:
      torpor archive bundle site.db march.zip --allow allow.txt --sensor 'Cold room' \\
          --since 2026-03-01 --until 2026-04-01 --timezone Europe/Berlin
    """
    scope.roster.check_selectors(scope.sensors)
    if path.exists() and not is_bundle(path):
        raise Unusable(f"{path} exists and is no bundle, so it is not replaced")
    if path.exists() and not force:
        raise Unusable(f"{path} exists; choose another name, or give --force to overwrite it")
    if not path.parent.is_dir():
        raise Unusable(f"there is no folder {path.parent}")
    with open_archive(archive, read_only=True) as db:
        found = write_bundle(db, scope, zone, path)
    for line in found.lines:
        say(line)
    say(f"wrote {path}: {_verdict(found, found.count)}")
    _show(f"SHA-256 {digest_of(path)}")
    if found.failed:
        sys.exit(Refused.exit_code)


@command.command("prune")
@click.argument("archive", type=EXISTING_ARCHIVE)
@click.option("--before", metavar="TIME", help="Delete the readings that are dated before then.")
@click.option(
    "--keep",
    type=lambda text: LIFETIME.within(text, 1, DURATION_MAX),
    metavar="DURATION",
    help="Delete those older than this, such as '2 years'.",
)
@timezone_option
@click.option("--dry-run", is_flag=True, help="Only count them.")
def prune_command(
    archive: Location, before: str | None, keep: float | None, zone: Zone, dry_run: bool
) -> None:
    """Delete old readings for good, and note that they were not lost.

    \b
    Example:
      torpor archive prune site.db --keep '2 years'
    """
    source = click.get_current_context().get_parameter_source
    if before is not None and source("keep") is ParameterSource.DEFAULT_MAP:
        keep = None
    if (before is None) == (keep is None):
        raise click.UsageError("give --before or --keep")
    cutoff = math.floor(time.time() - keep if keep else _moment(before, zone, "--before") or 0)
    if cutoff > time.time():
        raise click.BadParameter("that is in the future", param_hint="--before")
    with open_archive(archive, read_only=True) as db:  # refuses what is no archive
        count = prune.count_old(db, cutoff)
    if count and not dry_run:
        with open_archive(archive) as db:
            count = prune.prune(db, cutoff)
    done = "would delete" if dry_run else "deleted"
    say(f"{done} {counted(count, 'object')} dated before {zone.stamp(max(0, cutoff))}")

"""`torpor backup`"""

import contextlib
import functools
import os
import re
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from torpor.archive.location import ARCHIVE, ARCHIVE_OR_FOLDER, Location, Url
from torpor.config.file import default_file
from torpor.errors import Refused, Unusable
from torpor.parameters import EXISTING_FILE, only_one
from torpor.site import files
from torpor.site.daemon import run_broker
from torpor.site.names import names_path
from torpor.subscriber.pins import database
from torpor.text import say

DATED = re.compile(r"\d{8}T\d{6}Z(-\d+)?")
DRAFT = ".unfinished-"


def _copy_broker(site: str | None, state: Location, draft: Path) -> None:
    place = state.secret if isinstance(state, Url) else state
    if run_broker(
        "--state", place, *["--site", site] * bool(site), "--backup", draft / "broker.db"
    ):
        raise Unusable(f"the broker's state in {state} could not be copied")


def _copy_archive(archive: Location, draft: Path) -> None:
    if isinstance(archive, Url):
        say(f"left out the archive: back up {archive} with PostgreSQL's own tools")
        return
    given = click.get_current_context().get_parameter_source("archive")
    had_one = any((earlier / "archive.db").exists() for earlier in _dated(draft.parent))
    if given is ParameterSource.DEFAULT_MAP and not had_one and not archive.exists():
        say(f"left out the archive: no recorder has made {archive} yet")
        return
    with (
        database(archive, read_only=True) as db,
        contextlib.closing(sqlite3.connect(draft / "archive.db")) as copy,
    ):
        db.backup(copy)


def _copy_allow(allow: Path, draft: Path) -> None:
    shutil.copyfile(allow, draft / "allow")
    if names_path(allow).exists():
        shutil.copyfile(names_path(allow), names_path(draft / "allow"))


def _flush(folder: Path) -> None:
    """The copy must be on disk before an older one goes."""
    for path in (*folder.iterdir(), folder):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _dated(folder: Path) -> list[Path]:
    found = (path for path in folder.iterdir() if DATED.fullmatch(path.name))
    return sorted(found, key=lambda path: (path.name[:16], len(path.name), path.name))


def _new_name(folder: Path) -> Path:
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    same = [int(path.name[17:] or 1) for path in _dated(folder) if path.name.startswith(stamp)]
    return folder / (f"{stamp}-{max(same) + 1}" if same else stamp)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--state", type=ARCHIVE_OR_FOLDER, help="The broker's folder or database.")
@click.option("--site", metavar="NAME", help="The broker's site in that database.")
@click.option("--archive", type=ARCHIVE, help="The archive.")
@click.option(
    "--allow",
    multiple=True,
    callback=only_one,
    type=EXISTING_FILE,
    help="The allow file; its names go along.",
)
@click.option(
    "--keep", type=click.IntRange(1), default=7, show_default=True, help="Backups to keep."
)
def command(
    folder: Path,
    state: Location | None,
    site: str | None,
    archive: Location | None,
    allow: Path | None,
    keep: int,
) -> None:
    """Copy a running site into a new dated folder in FOLDER, and delete the oldest.

    The copy holds the broker's secret keys, so only its owner may read it. If a part cannot be
    copied, the rest is kept, no backup is deleted, and the exit code is 1.

    \b
    Example:
      torpor backup /mnt/backups --state /var/lib/torpor --archive site.db --allow allow.txt
    """
    if not (state or archive or allow):
        raise click.UsageError("give --state, --archive or --allow")
    parts: list[tuple[Callable[[Any, Path], None], Location | None]]
    copy_broker = functools.partial(_copy_broker, site)
    parts = [(copy_broker, state), (_copy_archive, archive), (_copy_allow, allow)]
    config = click.get_current_context().find_root().params.get("config") or default_file()
    folder.mkdir(parents=True, exist_ok=True)
    with files.locked_folder(folder):
        for leftover in folder.glob(f"{DRAFT}*"):
            shutil.rmtree(leftover)
        draft, whole = Path(tempfile.mkdtemp(prefix=DRAFT, dir=folder)), True
        for copy, source in parts:
            try:
                if source:
                    copy(source, draft)
            except (Unusable, OSError) as error:
                say(f"not copied: {error}")
                whole = False
        if config and config.is_file():
            shutil.copyfile(config, draft / "torpor.conf")
        _flush(draft)
        made = draft.rename(_new_name(folder))
        for old in [path for path in _dated(folder) if path != made][::-1][keep - 1 :] * whole:
            shutil.rmtree(old)
    click.echo(made)
    if not whole:
        sys.exit(Refused.exit_code)

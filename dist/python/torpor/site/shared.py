"""A file that a broker keeps in step with PostgreSQL, as doc/spec/state.md specifies."""

import hashlib
import re
import time
from pathlib import Path

from torpor.errors import Unreachable
from torpor.outcome import exit_later
from torpor.text import say

STAMP = re.compile(rb"^# shared as ([0-9a-f]{16})[^\n]*\n?", re.MULTILINE)
SITE = re.compile(rb"^# shared as [0-9a-f]{16} in site (\S+)", re.MULTILINE)
PATIENCE = 5
LOOK_EVERY = 0.05


def is_shared(data: bytes) -> bool:
    return STAMP.search(data) is not None


def _in_step(path: Path, names: Path) -> bool:
    data = path.read_bytes()
    content = STAMP.sub(b"", data) + b"\0" + (names.read_bytes() if names.exists() else b"")
    return STAMP.findall(data) == [hashlib.sha256(content).hexdigest()[:16].encode()]


def confirm(path: Path, names: Path) -> None:
    """Waits until the database has an edit, and tells the operator if it has not."""
    deadline = time.monotonic() + PATIENCE
    while not _in_step(path, names):
        if time.monotonic() > deadline:
            site = SITE.search(path.read_bytes())
            flag = f" --site {site[1].decode(errors='replace')}" if site else ""
            say(
                f"{path} is saved, but NOT YET IN FORCE: the database has not taken the edit. "
                "If this machine's broker runs, it shares the edit once the database and its "
                "synchronous replica answer; its log says what it waits for. If none runs, run "
                f"torpor-broker --state URL{flag} --allow {path} --sync"
            )
            exit_later(Unreachable.exit_code)
            return
        time.sleep(LOOK_EVERY)

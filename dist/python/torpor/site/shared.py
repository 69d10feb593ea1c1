"""A file that a broker keeps in step with PostgreSQL, as doc/spec/state.md specifies."""

import hashlib
import re
import time
from pathlib import Path

from torpor.text import say

STAMP = re.compile(rb"^# shared as ([0-9a-f]{16})[^\n]*\n?", re.MULTILINE)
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
            say(
                f"{path} is saved, but NOT YET IN FORCE: no broker has shared it. Start this "
                f"machine's broker, or run torpor-broker --state URL --allow {path} --sync"
            )
            return
        time.sleep(LOOK_EVERY)

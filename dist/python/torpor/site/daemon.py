"""Runs torpor-broker for the jobs on its state that only it can do."""

import shutil
import subprocess
import sys
from pathlib import Path

from torpor.errors import Unusable


def run_broker(*args: object) -> int:
    """Takes the one beside this command before any on the PATH. Returns its exit code."""
    beside = shutil.which("torpor-broker", path=Path(sys.argv[0]).parent)
    if not (program := beside or shutil.which("torpor-broker")):
        raise Unusable("this needs torpor-broker, which is not on the PATH")
    return subprocess.run([program, *map(str, args)], stdin=subprocess.DEVNULL).returncode

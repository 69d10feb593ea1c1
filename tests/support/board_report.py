"""What someone who ran the tests on a board of theirs sends back."""

import os
import platform
import subprocess

from support import riot
from support.paths import ROOT

OUTCOMES = ("passed", "failed", "error", "skipped")
LINES_OF_A_FAILURE = 15
SETTINGS = ("CPU_MODEL", "PROGRAMMER")


def _output(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stdout.strip() if result.returncode == 0 else "unknown"


def _version(folder):
    return _output("git", "-C", folder, "describe", "--always", "--tags", "--dirty")


def _setting(name):
    app = riot.App("tests/riot/cbor")
    return app.make("-s", f"info-debug-variable-{name}", check=False).stdout.strip()


def lines(stats):
    """`stats` are pytest's reports by outcome."""
    yield f"board: {riot.BOARD} at {os.environ.get('PORT', 'its default port')}"
    for name in SETTINGS:
        yield f"{name}: {_setting(name)}"
    yield f"Torpor: {_version(ROOT)}"
    yield f"RIOT: {_version(riot.RIOTBASE)}"
    compiler = _setting("CC")
    yield f"compiler: {compiler} {_output('sh', '-c', f'{compiler} -dumpversion')}"
    yield f"host: {platform.platform()}"
    for outcome in OUTCOMES:
        for report in stats.get(outcome, []):
            yield f"{outcome}: {report.nodeid}"
            if report.failed:
                for line in report.longreprtext.splitlines()[-LINES_OF_A_FAILURE:]:
                    yield f"    {line}"

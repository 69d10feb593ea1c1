"""The boards that have an overlay, and what links for them."""

import re

from support.paths import ROOT
from support.riot import App

BOARDS = sorted(path.stem for path in (ROOT / "boards").glob("*.mk"))
OVERFLOW = re.compile(r"region `(\w+)' overflowed by (\d+) bytes")
MISSING = re.compile(r"unsatisfied feature requirements: (\w+)")


def app(name, board, **settings):
    if "gd32v.mk" in (ROOT / f"boards/{board}.mk").read_text():
        settings["FEATURES_REQUIRED"] = "picolibc"  # Debian has no newlib for RISC-V
    return App(f"apps/{name}", board, **settings)


def shortage(application):
    """None if it links, or the memory or feature that it lacks. Any other failure is an error."""
    result = application.make("-j2", "all", check=False)
    if result.returncode == 0:
        return None
    if missing := MISSING.search(result.stdout):
        return f"lacks {missing[1]}"
    overflow = OVERFLOW.search(result.stdout)
    assert overflow, result.stdout[-6000:]
    return f"lacks {int(overflow[2]):,} B of {'RAM' if overflow[1] == 'ram' else 'flash'}"

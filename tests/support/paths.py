"""Where the project and what `make test-programs` built are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TORPOR = ROOT / "build/bin/torpor"
BUILD = ROOT / os.environ.get("TORPOR_TEST_BUILD", "build/san")


def program(name):
    """A Linux program, built with sanitizers."""
    return BUILD / "bin" / name


def built(source):
    """The sanitized program made from a test_*.c or *_driver.c file."""
    return BUILD / (ROOT / source).relative_to(ROOT).with_suffix("")

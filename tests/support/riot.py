"""Builds applications against the user's RIOT checkout."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

from support.paths import ROOT
from support.process import PATIENCE

RIOTBASE = os.environ.get("RIOTBASE")
BOARD = os.environ.get("BOARD", "native64")
# Without a PORT, the micro:bit is QEMU's.
HARDWARE = not BOARD.startswith("native") and (BOARD != "microbit" or "PORT" in os.environ)


def symbols(elf):
    """{name: address} of a linked file, for any architecture."""
    with elf.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        return {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}


def size(elf):
    """Bytes of flash and of RAM."""
    listing = subprocess.check_output(["size", elf], text=True)
    text, data, bss = map(int, listing.splitlines()[1].split()[:3])
    return text + data, data + bss


class App:
    """One configuration of a RIOT application, with a build folder of its own.

    Settings are make variables. They travel in the environment, so Makefiles can append to them.
    """

    def __init__(self, folder, board=BOARD, **settings):
        self.folder = ROOT / folder
        self.board = board
        digest = hashlib.sha256(repr((self.folder, sorted(settings.items()))).encode()).hexdigest()
        builds = ROOT / "build/riot" if self.folder.is_relative_to(ROOT) else self.folder / "bin"
        self.output = builds / f"{self.folder.name}-{digest[:8]}"
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith("MAKE")},
            "MAKEFLAGS": "",  # riotctrl would put back those of an outer make
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "BOARD": board,
            "BINDIRBASE": str(self.output),
            "TEST_INTERACTIVE_RETRIES": "60",
            **{name: str(value) for name, value in settings.items()},
        }
        attached = HARDWARE and board == BOARD
        if not attached:
            self.env.pop("PORT", None)  # native would take it for a tap device
        if board == "microbit" and not attached:
            self.env["EMULATE"] = "1"
            self.env["PATH"] = f"{ROOT / 'tests/support/emulator'}:{self.env['PATH']}"

    @contextlib.contextmanager
    def _alone(self):
        self.output.mkdir(parents=True, exist_ok=True)
        with (self.output / f"{self.board}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _make(self, targets, check):
        result = subprocess.run(
            ["make", "--no-print-directory", "-C", self.folder, *targets],
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        assert not check or result.returncode == 0, result.stdout[-6000:]
        return result

    def make(self, *targets, check=True):
        with self._alone():
            return self._make(targets, check)

    @property
    def elf(self):
        (linked,) = (self.output / self.board).glob("*.elf")
        return linked

    def build(self):
        """A copy of the linked ELF file, which stays whole while another test links it again."""
        with self._alone():
            self._make(["-j2", "all"], check=True)
            elf = self.elf
            return Path(shutil.copy(elf, elf.with_suffix(".new"))).replace(elf.with_suffix(".run"))

    def test(self):
        """Runs the application's own tests/01-run.py, as RIOT's `make flash test` does."""
        self.flash()
        return self.make("test").stdout

    def flash(self):
        self.build()
        if "EMULATE" not in self.env:
            self.make("flash-only")

    @contextlib.contextmanager
    def terminal(self, native_flash):
        """The flashed application's terminal after a boot, through riotctrl."""
        from riotctrl.ctrl import RIOTCtrl  # installed only with RIOTBASE

        native = self.board.startswith("native")
        env = self.env | ({"TERMFLAGS": f"--mtd {native_flash}"} if native else {})
        with RIOTCtrl(str(self.folder), env).run_term(
            reset=not native, timeout=PATIENCE
        ) as terminal:
            yield terminal

    def size(self):
        return size(self.build())

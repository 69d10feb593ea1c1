"""Boards' own images under Renode, on one radio medium. It needs a `renode` on the PATH.

with Renode(tmp_path) as renode:
    board = renode.add("sensor", "firefly")     # blank, and without power
    board.flash(App("apps/sleepy_sensor", "firefly"))
    ...                                         # board.port is its console
"""

import itertools
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from support import programmers
from support.process import Process

HERE = Path(__file__).parent
# Frames cross between machines at this rate, and an acknowledgement must arrive within 864 µs.
QUANTUM_SECONDS = 0.0002
COMPILE_SECONDS = 300
VALUE = re.compile("0x[0-9a-fA-F]+|True|False")


@dataclass(frozen=True)
class Chip:
    name: str
    flash_start: int
    flash_size: int
    ram_size: int
    serial_number_at: int
    vector_table: str


# The CC2538's boot ROM finds the vector table in the last page of the flash.
CC2538 = Chip("cc2538", 0x200000, 0x80000, 0x8000, 0x280028, "`sysbus ReadDoubleWord 0x27ffdc`")
NRF52840 = Chip("nrf52840", 0, 0x100000, 0x40000, 0x10000060, "0")
CHIPS = {"firefly": CC2538, "nrf52840dk": NRF52840}


class Board:
    def __init__(self, renode, name, chip):
        self._renode, self.name, self.chip = renode, name, chip
        self.port = renode.folder / f"{name}.tty"

    def run(self, *commands):
        return self._renode.run(f'mach set "{self.name}"', *commands)

    def number(self, command):
        return int(self.run(command), 16)

    @property
    def listening(self):
        return self.run("radio Listening") == "True"

    def _load(self, data, address):
        file = self._renode.folder / f"load-{address:x}.bin"
        file.write_bytes(data)
        return f"sysbus LoadBinary @{file} {address}"

    def erase(self):
        self.run(self._load(b"\xff" * self.chip.flash_size, self.chip.flash_start))

    def flash(self, app):
        """Writes what `make flash` tells the board's default programmer to write, and starts it."""
        app.build()
        flashing = programmers.flash(app, self._renode.folder)
        assert flashing.result.returncode == 0, flashing.result.stdout
        if flashing.erases_all():
            self.erase()
        written = flashing.written(self.chip.flash_start)
        self.cycle_power(*(self._load(data, address) for address, data in written.items()))

    def cycle_power(self, *meanwhile):
        """Stops at whatever instruction the core has reached. Only the flash survives."""
        noise = self._load(os.urandom(self.chip.ram_size), 0x20000000)
        self.run("pause", *meanwhile, noise, "machine Reset", "cpu IsHalted false", "start")


class Renode:
    def __init__(self, folder):
        self.folder = Path(folder)
        self._marks = itertools.count()
        self._serial_numbers = itertools.count(1)

    def __enter__(self):
        assert shutil.which("renode"), "these tests need Renode 1.16 on the PATH"
        # The monitor is on standard input, so nothing listens on the network.
        self._process = Process(
            ["renode", "--console", "--disable-gui", "--plain"],
            env={**os.environ, "XDG_CONFIG_HOME": str(self.folder), "TMPDIR": str(self.folder)},
        )
        try:
            self.run(
                "logLevel 3",
                *(f"include @{source}" for source in sorted(HERE.glob("*.cs"))),
                'emulation CreateIEEE802_15_4Medium "air"',
                f'emulation SetGlobalQuantum "{QUANTUM_SECONDS}"',
                "emulation SetGlobalSerialExecution true",
            )
        except BaseException:
            self._process.kill()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()

    def run(self, *commands):
        """The last number or truth value that the monitor has printed in answer."""
        start, mark = len(self._process.lines), f"# done {next(self._marks)}"
        # The monitor repeats a line when it comes to it.
        for line in (*commands, mark):
            self._process.send(line)
        self._process.expect(f"{mark}$", COMPILE_SECONDS)
        said = [line.strip() for line in self._process.lines[start:]]
        errors = ("There was an error", "No such command", "Could not", "Errors during")
        assert not any(line.startswith(errors) for line in said), "\n".join(said)
        return next((line for line in reversed(said) if VALUE.fullmatch(line)), None)

    def add(self, name, board):
        added = Board(self, name, CHIPS[board])
        chip = added.chip
        self.run(
            "pause",
            f'mach create "{name}"',
            f"machine LoadPlatformDescription @{HERE / chip.name}.repl",
            f"sysbus WriteDoubleWord {chip.serial_number_at} {next(self._serial_numbers)}",
            f'emulation CreateUartPtyTerminal "{name}_port" "{added.port}"',
            f"connector Connect line {name}_port",
            "connector Connect radio air",
            f'macro reset "cpu VectorTableOffset {chip.vector_table}"',
            "cpu IsHalted true",
        )
        added.erase()
        return added

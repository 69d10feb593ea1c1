"""Runs `make flash-only` against stand-ins for the programmers, and reads what they were told."""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

# It fails edbg's first call, which only compares, and answers what RIOT's scripts ask.
STAND_IN = f"""#!{sys.executable}
import json, os, pathlib, sys
tool, words = os.path.basename(sys.argv[0]), sys.argv[1:]
if "-commandfile" in words:
    words += pathlib.Path(words[-1]).read_text().splitlines()
with open(os.environ["CALLS"], "a") as calls:
    print(json.dumps([tool, *words]), file=calls)
print(os.environ.get("HIGH_FUSE", "0x99") if tool == "avrdude" else "DLL version V7.00")
if words[:2] == ["pkg", "generate"]:
    pathlib.Path(words[-1]).touch()
sys.exit(tool == "edbg" and "--program" not in words or "LOCKED" in os.environ)
"""

# What each tool takes as an order to erase more than it writes, from its manual or source
ERASES_ALL = {
    "avrdude": r"^-e$",
    "bossac": r"^(-e|--erase)$",
    "cc2538-bsl": r"^-e$",
    "dfu-util": r"mass-erase|unprotect",
    "edbg": r"^(-e|--erase|-u|--unlock)$",
    "JLinkExe": r"^(erase|unlock)",
    "nrfutil": r"erase",
    "openocd": r"recover|mass_erase|erase_sector|erase_address",
    "pyocd": r"^chip$",
    "uf2": r"erase",
}


@dataclass
class Flashing:
    result: subprocess.CompletedProcess
    calls: list

    def words(self, tool):
        return [word for name, *words in self.calls if name == tool for word in words]

    def erases_all(self):
        return [call for call in self.calls if any(re.search(ERASES_ALL[call[0]], w) for w in call)]

    def written(self, flash_start):
        """{address: bytes} of every image that a tool was given."""
        found = {}
        for tool, *words in self.calls:
            line = " ".join(words)
            for path in set(re.findall(r"/[^\s\"':=]+\.(?:elf|hex|bin)\b(?!\.)", line)):
                if not path.endswith(".bin"):
                    found |= segments(Path(path))
                elif tool == "edbg":
                    assert "--offset" not in words
                    found[flash_start] = Path(path).read_bytes()
                else:
                    address = re.search(r"(?:-a|loadbin \S+|--dfuse-address) (0x\w+)", line)
                    found[int(address[1], 0) if address else flash_start] = Path(path).read_bytes()
        return found


def segments(path):
    """{address: bytes} of an ELF or Intel HEX file."""
    if path.suffix == ".hex":
        converted = path.with_suffix(".from-hex")
        subprocess.check_call(["objcopy", "-I", "ihex", "-O", "elf32-little", path, converted])
        path = converted
    with path.open("rb") as file:
        elf = ELFFile(file)
        if not elf.num_segments():
            parts = elf.iter_sections("SHT_PROGBITS")
            return {section["sh_addr"]: section.data() for section in parts}
        return {s["p_paddr"]: s.data() for s in elf.iter_segments("PT_LOAD") if s["p_filesz"]}


def flash(app, folder, *arguments, **variables):
    """Flashes a built application, by default as on a machine without J-Link's software."""
    app.env["JLINK"] = "absent"
    programmer = variables.get("PROGRAMMER") or _default_programmer(app)
    for tool in ERASES_ALL:
        (folder / tool).write_text(STAND_IN)
        (folder / tool).chmod(0o755)
    calls = folder / "calls"
    calls.write_text("")
    settings = {
        "PATH": f"{folder}:{app.env['PATH']}",
        "CALLS": calls,
        "PROGRAMMER": programmer,
        "JLINK": "JLinkExe",
        "PORT": folder / "port",
        "PREFLASHER": "true",
        "PREFLASH_DELAY": 0,
        "TERM_DELAY": 0,
        "CC2538_BSL": folder / "cc2538-bsl",
        "EDBG": folder / "edbg",
        **variables,
    }
    stand_in = {"uf2conv": "uf2", "bossa": "bossac"}.get(programmer)
    if stand_in:
        settings["FLASHER"] = folder / stand_in
    before = app.env
    app.env = before | {name: str(value) for name, value in settings.items()}
    try:
        result = app.make("flash-only", *arguments, check=False)
    finally:
        app.env = before
    return Flashing(result, [json.loads(line) for line in calls.read_text().splitlines()])


def _default_programmer(app):
    return app.make("info-debug-variable-PROGRAMMER").stdout.split()[-1]

"""The tests for real hardware, run on a stand-in: QEMU's micro:bit behind a pseudo-terminal."""

import os
import re
import shlex
import subprocess
import sys
import tty

import pytest

from support import enlarged
from support.paths import ROOT

# The programmer's part. QEMU reads its image only once, so flashing ends it, and it starts again.
PROGRAMMER = """#!/bin/sh
cd {folder}
tell() {{ echo "$1" | socat -t 5 - unix-connect:monitor,retry=300,interval=0.2; }}
if [ "$1" = flash ]; then
    cp "$2" next.elf
    if [ -e image.elf ]; then tell quit; fi
    while [ -e next.elf ]; do sleep 0.1; done
fi
tell system_reset
"""
POWER = """
while :; do
    until [ -e next.elf ]; do sleep 0.1; done
    rm -f monitor
    mv next.elf image.elf
    {qemu} -monitor unix:monitor,server,nowait <&{line} >&{line}
done
"""


@pytest.fixture
def attached(tmp_path, spawn):
    """The environment of a user who has the board at PORT."""
    line, port = os.openpty()
    tty.setraw(port)
    qemu = shlex.join(enlarged.qemu("image.elf", memories={}))
    spawn("bash", "-c", POWER.format(qemu=qemu, line=line), cwd=tmp_path, pass_fds=[line])
    programmer = tmp_path / "programmer"
    programmer.write_text(PROGRAMMER.format(folder=tmp_path))
    programmer.chmod(0o755)
    tools = {"FLASHER": str(programmer), "RESET": str(programmer)}
    yield os.environ | {"BOARD": "microbit", "PORT": os.ttyname(port), **tools}
    os.close(line)
    os.close(port)


@pytest.mark.parametrize("name", ["cbor", "cores", "provision", "sign", "store", "tcp"])
def test_the_board_tests_pass_over_a_serial_port(attached, tmp_path, name):
    options = ["-q", "-m", "board", "--basetemp", tmp_path / "inner", f"tests/riot/test_{name}.py"]
    command = [sys.executable, "-m", "pytest", *options]
    result = subprocess.run(command, cwd=ROOT, env=attached, capture_output=True, text=True)
    print(result.stdout)
    assert result.returncode == 0 and re.search(r"\d+ passed", result.stdout)
    report = result.stdout.partition("report to send back")[2]
    assert "CPU_MODEL: nrf51" in report and f"passed: tests/riot/test_{name}.py" in report
    assert (tmp_path / "image.elf").exists()

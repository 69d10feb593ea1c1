"""`make demo BOARD=native64 BROKER=host`: a RIOT sensor reaches torpor-broker, without root."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from linux import free_port, running

READINGS = "3"
PATIENCE = 120


def run(programs: Path, firmware: Path, folder: Path) -> None:
    port = free_port()
    settings = {"TORPOR_BROKER": f"[::1]:{port}", "TORPOR_INTERVAL": "1"}
    watch: list[str | Path] = [
        programs / "torpor",
        "watch",
        f"coap://[::1]:{port}",
        "--pins",
        folder / "pins",
    ]
    print("The broker starts:")
    with running(programs / "torpor-broker", "--port", port, "--state", folder / "broker"):
        print("The RIOT sensor starts, and `torpor watch` checks each of its readings:")
        with subprocess.Popen(
            [firmware, "--mtd", folder / "flash"],
            env=os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        ) as sensor:
            try:
                subprocess.run([*watch, "--count", READINGS], check=True, timeout=PATIENCE)
            finally:
                os.killpg(sensor.pid, signal.SIGKILL)  # native forks a helper that outlasts SIGTERM


def main() -> None:
    programs, firmware = map(Path, sys.argv[1:])
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    with tempfile.TemporaryDirectory() as folder:
        run(programs, firmware, Path(folder))


if __name__ == "__main__":
    main()

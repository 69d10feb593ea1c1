"""`make demo BOARD=native64`: the three RIOT applications on emulated IEEE 802.15.4."""

import os
import sys
import tempfile

from support import site, zep
from support.process import Process, eventually
from support.riot import BOARD

SENSOR = 2
CLIENT = 3
READINGS = 4


def show_reading(client: Process) -> None:
    print(" ", client.expect(r"\w{32}/.* verified.*")[0])


def show_attack(air: zep.Air, name: str, update: object, payload: bytes | None = None) -> None:
    answer = site.resend(air, update, payload)
    if answer.code.is_successful():
        sys.exit(f"The broker accepted {name}.")
    print(f"  {name}: refused, {answer.code}")


def run(air: zep.Air) -> None:
    router = site.start_router(air, window=False)
    print(f"The border router is up, with the broker {router.identity}.")
    sensor = site.start_sensor(air, SENSOR)
    site.shell(router, f"broker allow {sensor.identity}")
    print(f"The sensor has made its key, and the broker admits {sensor.identity}.")
    sensor.expect("confirmed")

    print("The subscriber checks each reading of the sensor's simulated thermometer:")
    client = site.start_client(air, CLIENT)
    for _ in range(READINGS):
        show_reading(client)

    print("An eavesdropper sends what it has recorded:")
    eventually(lambda: len(site.recorded_updates(air, SENSOR)) > 1)
    first = site.recorded_updates(air, SENSOR)[0]
    show_attack(air, "a replay", first)
    show_attack(air, "a forgery", first, site.forged(first))

    print("The sensor goes on:")
    show_reading(client)


def main() -> None:
    if not os.environ.get("RIOTBASE"):
        sys.exit("RIOTBASE is not set: point it at your checkout of RIOT 2026.07.")
    if BOARD != "native64":
        sys.exit(f"The demo runs on native64, not on {BOARD}; doc/boards.md is about boards.")
    sys.stdout.reconfigure(line_buffering=True)
    for name in ("router", "sensor", "client"):
        print(f"Building the {name} ...")
        site.firmware(name)
    with tempfile.TemporaryDirectory() as folder, zep.Air(folder) as air:
        run(air)


if __name__ == "__main__":
    main()

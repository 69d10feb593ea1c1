"""Prints what the applications take on each board, and what was done with the sensor there."""

import tempfile

from support import boards, samr21, site, zep
from support.riot import RIOTBASE, size
from support.samr21 import survey

APPS = {"sleepy_sensor": "Sensor", "border_router": "Router", "pubsub_client": "Client"}
SENSOR = 2


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def done_with(sensor):
    if sensor.board != samr21.BOARD:
        return "linked"
    survey.checked_stacks(sensor.elf)
    return "emulated"


def run_on_native():
    with tempfile.TemporaryDirectory() as folder, zep.Air(folder) as air:
        site.start_router(air)
        site.start_sensor(air, SENSOR).expect("confirmed")
    return "run"


def main():
    row("Board", *APPS.values(), "Sensor was")
    row(*["---"] * (len(APPS) + 2))
    row("native64", *[""] * len(APPS), run_on_native())
    for board in boards.BOARDS:
        names = APPS if board in boards.ONE_OF_EACH else ["sleepy_sensor"]
        apps = [boards.app(name, board) for name in names]
        shortages = [boards.shortage(app) for app in apps]
        sizes = [
            shortage or "{:,} / {:,}".format(*size(app.elf))
            for app, shortage in zip(apps, shortages, strict=True)
        ]
        sizes += [""] * (len(APPS) - len(sizes))
        row(board, *sizes, "nothing" if shortages[0] else done_with(apps[0]))


if __name__ == "__main__":
    if RIOTBASE:
        main()
    else:
        print("boards: RIOTBASE is not set, so nothing is measured")

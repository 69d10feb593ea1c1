"""The smallest sensor on samr21-xpro, what each option adds, and the boards that it links for."""

import tempfile
from pathlib import Path

from support import boards, figures, page_reader, renode, samr21
from support.renode import site
from support.riot import RIOTBASE
from support.samr21 import survey

MODULES = ["backlog", "change", "commands", "jws", "rotation", "seal", "time"]
CHANGES = {
    **{name: {"USEMODULE": f"torpor_sensor_{name}"} for name in MODULES},
    "both_algorithms": {"ALGORITHM": "ed25519 es256"},
    "health": {"HEALTH": 1},
    "gnrc": {"NETWORK": "gnrc"},
    "no_provision": {"PROVISION": 0},
    "no_lto": {"LTO": 0},
    "no_watchdog": {"WATCHDOG": 0},
    "no_standby": {"STANDBY": 0},
}


def sensor(**settings):
    return boards.app("sleepy_sensor", samr21.BOARD, **settings)


def publishes_under_renode(board):
    with tempfile.TemporaryDirectory() as folder:
        return site.publishes(Path(folder), board)


def private(clear_flash, clear_ram):
    app = sensor(PRIVATE=1)
    flash, ram = app.size()
    return {
        "private_added_flash": flash - clear_flash,
        "private_added_ram": ram - clear_ram,
        "private_main_stack_needed": survey.checked_stacks(app.build(), page_reader.Owner())[
            "main_stack"
        ][0],
    }


def measure():
    found = {}
    smallest = {"ed25519": sensor(), "es256": sensor(ALGORITHM="es256")}
    for name, app in smallest.items():
        found[f"sensor_flash_{name}"], found[f"sensor_ram_{name}"] = app.size()
        for stack, (needed, size) in survey.checked_stacks(app.build()).items():
            found[f"{name}_{stack.strip('_')}_needed"] = needed
            found[f"{stack.strip('_')}_size"] = size
    found["sensor_ram"] = max(found[f"sensor_ram_{name}"] for name in smallest)

    for name, settings in CHANGES.items():
        app = sensor(**settings)
        flash, ram = app.size()
        found[f"{name}_adds_flash"] = flash - found["sensor_flash_ed25519"]
        found[f"{name}_adds_ram"] = ram - found["sensor_ram_ed25519"]
        if name != "no_standby":  # the survey counts stays in STANDBY
            found[f"{name}_main_stack_needed"] = survey.checked_stacks(app.build())["main_stack"][0]

    found |= private(found["sensor_flash_ed25519"], found["sensor_ram_ed25519"])
    found["sensor_flash_gnrc"] = found["sensor_flash_ed25519"] + found["gnrc_adds_flash"]
    example = boards.app("minimal", samr21.BOARD)
    found["readme_example_flash"], found["readme_example_ram"] = example.size()
    found["boards_linked"] = sum(
        boards.shortage(boards.app("sleepy_sensor", board)) is None for board in boards.BOARDS
    )
    found["families_emulated"] = sum(map(publishes_under_renode, renode.CHIPS))
    return found


if __name__ == "__main__":
    if RIOTBASE:
        figures.report("footprint", measure())
    else:
        print("footprint: RIOTBASE is not set, so nothing is measured")

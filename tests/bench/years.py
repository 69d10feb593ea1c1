"""Five simulated years of one sensor on samr21-xpro's flash, without a backlog and with one."""

import subprocess

from support.figures import report
from support.paths import ROOT
from torpor.cost.frames import frames

YEARS = 5
DAYS = 1826
INTERVAL = 300
AS_MANY_AS_FIT = 16_384
# Bytes erased at once, written at once and in the backlog by default, and the assumed endurance.
# Erasing an EEPROM byte is a write of its own, which halves its 100,000 cycles.
CHIPS = {
    "samr21": (256, 32, 16_384, 25_000),
    "cc2538": (2048, 4, 16_384, 20_000),
    "nrf52833": (4096, 4, 32_768, 10_000),
    "nrf52840": (4096, 4, 65_536, 10_000),
    "kw41z": (2048, 8, 32_768, 10_000),
    "stm32f103": (2048, 4, 32_768, 10_000),
    "stm32f4": (131_072, 4, 262_144, 10_000),
    "stm32l4": (2048, 8, 32_768, 10_000),
    "stm32wb": (4096, 8, 32_768, 10_000),
    "gd32vf103": (1024, 4, 8192, 100_000),
    "atmega256rfr2": (256, 4, 4096, 50_000),
}
# Beside the CoAP message, in a frame to a link-local broker, as the `reading` suite captures it
HEADER_BYTES = 31


def simulate(backlog, days=DAYS, interval=INTERVAL, confirm_every=16, chip="samr21"):
    *flash, cycles = CHIPS[chip]
    command = [ROOT / "build/tests/bench/years/years_bench", days, interval, backlog, confirm_every]
    command += flash
    lines = subprocess.check_output([str(word) for word in command], text=True).splitlines()
    counts = {name: int(value) for name, value in map(str.split, lines)}
    sent = [(frames(int(name), HEADER_BYTES), n) for name, n in counts.items() if name.isdigit()]
    figures = {name: count for name, count in counts.items() if not name.isdigit()}

    assert figures["reused"] == figures["low_writes"] == figures["false_skips"] == 0, figures
    most_worn = max(figures["store_erases"], figures["backlog_erases"])
    return figures | {
        "frames": sum(len(lengths) * count for lengths, count in sent),
        "bytes": sum(sum(lengths) * count for lengths, count in sent),
        "lost": sum(count for name, count in figures.items() if name.startswith("lost_to")),
        "flash_years": round(YEARS * days / DAYS * cycles / most_worn, 1),
    }


def by_chip():
    """At a reading a minute, for which the node confirms every eighth.

    A month's wear varies by a tenth with its outages, so the chip nearest ten years gets a year.
    """
    figures = {}
    for chip in CHIPS:
        days = 365 if chip == "samr21" else 30
        wear = simulate(AS_MANY_AS_FIT, days, 60, 8, chip)
        figures[f"chip_{chip}_flash_years"] = wear["flash_years"]
    return figures


def main():
    figures = by_chip()
    for prefix, backlog in (("plain", 0), ("backlog", AS_MANY_AS_FIT)):
        figures |= {f"{prefix}_{name}": value for name, value in simulate(backlog).items()}
    minutes = simulate(AS_MANY_AS_FIT, days=60, interval=60, confirm_every=16)
    figures["minute_confirm_16_flash_years"] = minutes["flash_years"]
    report("years", figures)


if __name__ == "__main__":
    main()

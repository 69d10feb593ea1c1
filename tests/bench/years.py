"""Five simulated years of one sensor on samr21-xpro's flash, without a backlog and with one."""

import subprocess

from support.figures import report
from support.paths import ROOT
from torpor.cost.frames import frames

YEARS = 5
DAYS = 1826
INTERVAL = 300
AS_MANY_AS_FIT = 16_384
CYCLES = 25_000
# Beside the CoAP message, in a frame to a link-local broker, as the `reading` suite captures it
HEADER_BYTES = 31


def simulate(backlog, days=DAYS, interval=INTERVAL, confirm_every=16):
    command = [ROOT / "build/tests/bench/years/years_bench", days, interval, backlog, confirm_every]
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
        "flash_years": round(YEARS * days / DAYS * CYCLES / most_worn, 1),
    }


def main():
    figures = {}
    for prefix, backlog in (("plain", 0), ("backlog", AS_MANY_AS_FIT)):
        figures |= {f"{prefix}_{name}": value for name, value in simulate(backlog).items()}
    for every in (8, 16):
        minutes = simulate(AS_MANY_AS_FIT, days=60, interval=60, confirm_every=every)
        figures[f"minute_confirm_{every}_flash_years"] = minutes["flash_years"]
    report("years", figures)


main()

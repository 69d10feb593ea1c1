"""Power cuts and flash wear on the emulated flash; with RIOTBASE, the cost in firmware."""

import json
import subprocess
import sys
from collections import Counter

from support import riot
from support.figures import report
from support.paths import ROOT
from support.torture import FAULTS, LARGE, SMALL

PROGRAMS = ROOT / "build/tests/bench/fresh"
KIB = 1024
CYCLES = 10_000
MINUTES_PER_YEAR = 365.25 * 24 * 60
PEERS = 32

CUTS = {"sweep": 25_000, "nested": 25_000, "chain": 40_000, "worn": 20_000}
CUTS_ON_LARGE = {"sweep": 1_500, "chain": 2_500, "worn": 1_000}


def run(program, *args):
    return json.loads(subprocess.check_output([PROGRAMS / program, *map(str, args)]))


def cut_power():
    runs = [(name, *share) for name in SMALL for share in CUTS.items()]
    runs += [(name, *share) for name in LARGE for share in CUTS_ON_LARGE.items()]
    total = Counter()
    for seed, (geometry, mode, cuts) in enumerate(runs):
        tally = run("cuts_bench", geometry, mode, cuts, seed)
        if any(tally[fault] for fault in FAULTS):
            print(f"FAULT: cuts_bench {geometry} {mode} {cuts} {seed}: {tally}")
        total.update(tally)
    return dict(total)


def events_per_life(geometry, size, workload, events):
    """Extrapolated from the erases that `events` cost."""
    return events / run("wear_bench", geometry, size, workload, events) * CYCLES


def years(events, minutes_between):
    return round(events * minutes_between / MINUTES_PER_YEAR, 1)


def events_until_worn():
    lives = {}
    for geometry in ("nrf52", "samd21"):
        for size, workload, events, senders in [
            (8, "running", 50_000_000, 1),
            (8, "rebooting", 50_000, 1),
            (16, "rebooting", 100_000, 1),
            (32, "rebooting", 100_000, 1),
            (16, "receiving", 200_000, PEERS),
            (64, "receiving", 500_000, PEERS),
        ]:
            life = events_per_life(geometry, size * KIB, workload, events) / senders
            lives[f"events_{geometry}_{size}_{workload}"] = round(life)
    return lives


def firmware_cost():
    def size(**settings):
        return riot.App("tests/bench/fresh/firmware", "samr21-xpro", **settings).size()

    (flash, ram), (bare_flash, bare_ram) = size(), size(COUNTER=0)
    internal_only = size(USEMODULE="torpor_store_internal_only")[0]
    return {
        "counter_flash_bytes": flash - bare_flash,
        "counter_ram_bytes": ram - bare_ram,
        "counter_flash_bytes_internal_only": internal_only - bare_flash,
        "counter_flash_bytes_through_mtd": size(USEMODULE="mtd_flashpage")[0] - bare_flash,
    }


def main():
    figures = cut_power() | events_until_worn()
    figures["erases_per_page_per_million"] = max(
        run("wear_bench", geometry, 16 * KIB, "running", 1_000_000) for geometry in SMALL
    )
    figures["years_rebooting_every_minute"] = years(figures["events_nrf52_16_rebooting"], 1)
    figures["years_receiver_32_peers"] = years(figures["events_nrf52_64_receiving"], 10)
    report("fresh", figures | (firmware_cost() if riot.RIOTBASE else {}))
    sys.exit(any(figures[fault] for fault in FAULTS))


if __name__ == "__main__":
    main()

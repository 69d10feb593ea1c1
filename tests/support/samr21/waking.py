"""What the sleepy sensor does between its timer and its next STANDBY."""

import collections
import tempfile
from dataclasses import dataclass

from support import samr21, site, zep
from support.samr21.survey import SENSOR, wake

WAKE_UPS = 5


@dataclass(frozen=True)
class WakeUp:
    profile: collections.Counter  # instructions by function
    running: float  # seconds in which the CPU ran, or waited for a peripheral without sleeping
    idle: float


def next_wake_up(chip):
    """The chip must be in STANDBY."""
    chip.profile()
    first = len(chip.sleeps) - 1
    wake(chip)
    before, *naps, after = chip.sleeps[first:]
    idle = sum(nap.length for nap in naps)
    return WakeUp(chip.profile(), after.start - before.start - before.length - idle, idle)


def usual_wake_up(elf):
    """The median of some wake-ups after joining. Few wait for a reply or write to flash."""
    with tempfile.TemporaryDirectory() as folder, zep.Air(folder) as air:
        site.start_router(air)
        with samr21.boot(elf, air, SENSOR) as chip:
            wake(chip, 3)
            wake_ups = [next_wake_up(chip) for _ in range(WAKE_UPS)]
    return sorted(wake_ups, key=lambda each: each.running)[WAKE_UPS // 2]

"""Takes apps/sleepy_sensor through its deepest paths, for the tests and the benchmark."""

import os
import tempfile

from support import samr21, site, zep

SENSOR = 2
RECORD_APPLICATION = 0x8000
BOOTS_MAX = 10
# For what these runs do not reach, and for another compiler's frames
HEADROOM = 64


def wake(chip, times=1):
    """Runs until the sensor has gone into STANDBY so many more times."""
    for _ in range(times):
        last = chip.sleep
        chip.run_until(lambda last=last: chip.in_standby and chip.sleep is not last)


def provision(chip, *settings):
    """Gives a seed and these settings to the first boot's console."""
    for setting in (f"seed {os.urandom(32).hex()}", *settings, "done"):
        chip.run_until(lambda: chip.console.endswith(b"blank> "))
        chip.type(f"torpor {setting}")
        assert chip.expect(r"\bok\b|error: .*")[0] == "ok"


def stacks(elf, owner=None):
    """{name: (bytes needed, size)} after making a key, joining, publishing and compacting."""
    with tempfile.TemporaryDirectory() as folder, zep.Air(folder) as air:
        router = site.start_router(air)
        with samr21.boot(elf, air, SENSOR, seeded=not owner) as chip:
            if owner:
                provision(chip, f"owner {owner.public}")  # its purge compacts the store
            else:
                # Each boot writes, so a store this full is soon compacted.
                chip.seed([(RECORD_APPLICATION, bytes(1024))] * 6)
            wake(chip, 2)
            router.expect("registered")
            while not chip.flash.erases:
                assert len(chip.resets) < BOOTS_MAX, "the store is never compacted"
                chip.reset("pin")
                wake(chip)
            return chip.stack_use()


def assert_headroom(use):
    assert {"main_stack", "isr_stack"} <= use.keys()
    assert all(needed + HEADROOM <= size for needed, size in use.values()), use


def checked_stacks(elf, owner=None):
    use = stacks(elf, owner)
    assert_headroom(use)
    return use

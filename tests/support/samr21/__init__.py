"""A model of the SAM R21 that runs an unmodified samr21-xpro ELF file on a driven clock.

    with zep.Air(folder) as air, samr21.boot(elf, air) as chip:   # without air, nobody answers
        site.start_router(air)
        chip.run_until(lambda: chip.radio.received)
        chip.run(seconds=600)
        chip.sleeps, chip.resets, chip.flash.writes, chip.flash.erases, chip.radio.sent
        chip.stacks()["main_stack"].needed, chip.store()
        chip.type("help"), chip.expect("reboot")                  # the console
        chip.volts = 1.9
        chip.button.drive(False)                                  # presses SW0
        chip.radio.jam()                                          # its driver then spins for ever
        chip.reset("brown-out")

An instruction takes one cycle at 48 MHz, which is faster than the chip. A sleep takes no real
time, unless the radio listens. Oscillators start and registers synchronize at once, flash writes
are never torn, and the supply affects only the ADC. A register that is not modelled, a hard fault
and a stack overflow raise Fault.
"""

from support.samr21.chip import Chip
from support.samr21.registers import Fault

__all__ = ["BOARD", "Chip", "Fault", "boot"]

BOARD = "samr21-xpro"


def boot(elf, air=None, number=2, volts=3.3, seeded=True):
    """A chip just powered on, with the EUI-64 of node `number`. It runs only when told to."""
    chip = Chip(elf, air, number, volts)
    if seeded:
        chip.seed()
    return chip

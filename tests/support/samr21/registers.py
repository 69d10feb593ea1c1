"""What all peripherals share: named registers and an interrupt line."""

import types


class Fault(AssertionError):
    """The firmware did what the chip forbids, or what the model does not cover."""


def field(value, position, width):
    return value >> position & (1 << width) - 1


class Peripheral:
    """Registers keep what is written, unless a method `read_<name>` or `write_<name>` exists."""

    REGISTERS = ()  # offsets by name
    INITIAL = ()
    irq = None
    bus_clock = None  # the register of PM and the bit in it that let the CPU reach this peripheral

    def __init__(self, chip, base):
        self.chip = chip
        self.base = base
        self.name = type(self).__name__.upper()

    def reset(self):
        self.values = dict.fromkeys(self.REGISTERS, 0) | dict(self.INITIAL)
        self._drive_line()

    def read(self, register):
        self._check_bus_clock()
        reader = getattr(self, f"read_{register}", None)
        return reader() if reader else self.values[register]

    def write(self, register, value):
        self._check_bus_clock()
        if writer := getattr(self, f"write_{register}", None):
            writer(value)
        else:
            self.values[register] = value

    def require(self, condition, otherwise):
        if not condition:
            raise Fault(f"{self.name}: {otherwise}")

    def _check_bus_clock(self):
        if self.bus_clock:
            mask, bit = self.bus_clock
            self.require(self.chip.pm.values[mask] >> bit & 1, "used while its bus clock is off")

    def flag(self, bits):
        self.values["intflag"] |= bits
        self._drive_line()

    def write_intflag(self, bits):
        self.values["intflag"] &= ~bits
        self._drive_line()

    def write_intenset(self, bits):
        self.values["intenset"] |= bits
        self._drive_line()

    def write_intenclr(self, bits):
        self.values["intenset"] &= ~bits
        self._drive_line()

    def read_intenclr(self):
        return self.values["intenset"]

    def _drive_line(self):
        if self.irq is not None:
            self.chip.nvic.drive(self.irq, self.values["intflag"] & self.values["intenset"])


def layout(**offsets):
    """Values by register, for a class attribute that must not change."""
    return types.MappingProxyType(offsets)

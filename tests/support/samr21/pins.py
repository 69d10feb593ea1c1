"""PORT and the external interrupt controller, wired to the radio as in the SAM R21's package."""

from support.samr21.registers import Peripheral, field, layout

PA, PB, PC = range(3)
GROUP_SIZE = 0x80
RADIO_INPUTS = {(PB, 31): "select", (PA, 20): "sleep", (PB, 15): "reset"}
RADIO_IRQ_LINE = 0
# Inputs that read high: I2C's data and clock, and the released button
PULLED_UP = {PA: 1 << 16 | 1 << 17 | 1 << 28, PB: 0, PC: 0}


class Port(Peripheral):
    REGISTERS = layout(
        dir=0x00,
        dirclr=0x04,
        dirset=0x08,
        out=0x10,
        outclr=0x14,
        outset=0x18,
        outtgl=0x1C,
        input=0x20,
        ctrl=0x24,
        **{f"pmux{pair}": 0x30 + pair for pair in range(16)},
        **{f"pincfg{pin}": 0x40 + pin for pin in range(32)},
    )

    def __init__(self, chip, base, group):
        super().__init__(chip, base + group * GROUP_SIZE)
        self.group = group
        self._wires = {pin: name for (port, pin), name in RADIO_INPUTS.items() if port == group}

    def _change(self, register, value):
        self.values[register] = value
        for pin, name in self._wires.items():
            if self.values["dir"] >> pin & 1:
                self.chip.radio.drive(name, self.values["out"] >> pin & 1)

    def write_dir(self, value):
        self._change("dir", value)

    def write_dirclr(self, bits):
        self._change("dir", self.values["dir"] & ~bits)

    def write_dirset(self, bits):
        self._change("dir", self.values["dir"] | bits)

    def write_out(self, value):
        self._change("out", value)

    def write_outclr(self, bits):
        self._change("out", self.values["out"] & ~bits)

    def write_outset(self, bits):
        self._change("out", self.values["out"] | bits)

    def write_outtgl(self, bits):
        self._change("out", self.values["out"] ^ bits)

    def read_input(self):
        driven = self.values["dir"]
        return self.values["out"] & driven | PULLED_UP[self.group] & ~driven


class Eic(Peripheral):
    REGISTERS = layout(
        ctrl=0x00,
        status=0x01,
        intenclr=0x08,
        intenset=0x0C,
        intflag=0x10,
        wakeup=0x14,
        config0=0x18,
        config1=0x1C,
    )
    ENABLE = 2
    SENSE_NONE, SENSE_RISE = 0, 1
    irq, channel, bus_clock = 4, 5, ("apbamask", 6)

    def radio_line_rose(self):
        sense = field(self.values["config0"], 4 * RADIO_IRQ_LINE, 3)
        self.require(sense in (self.SENSE_NONE, self.SENSE_RISE), "only rising edges are modelled")
        # Without a clock it sees no edge.
        if sense and self.values["ctrl"] & self.ENABLE and self.chip.gclk.frequency(self.channel):
            self.flag(1 << RADIO_IRQ_LINE)

"""PORT and the external interrupt controller, wired to the radio as in the SAM R21's package."""

from support.samr21.registers import Peripheral, field, layout

PA, PB, PC = range(3)
GROUP_SIZE = 0x80
RADIO_INPUTS = {(PB, 31): "select", (PA, 20): "sleep", (PB, 15): "reset"}
RADIO_IRQ_LINE = 0
BUTTON_PIN, BUTTON_LINE = 28, 8
# Inputs that read high: I2C's data and clock
PULLED_UP = {PA: 1 << 16 | 1 << 17, PB: 0, PC: 0}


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
        high = PULLED_UP[self.group] | (self.group == PA and self.chip.button.high) << BUTTON_PIN
        return self.values["out"] & driven | high & ~driven


class Button:
    """SW0, which is high until it is pressed."""

    def __init__(self, chip):
        self._chip = chip
        self.high = True

    def drive(self, high):
        if high != self.high:
            self.high = high
            self._chip.eic.edge(BUTTON_LINE, high)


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
    SENSE_RISE, SENSE_FALL = 1, 2
    irq, channel, bus_clock = 4, 5, ("apbamask", 6)

    def radio_line_rose(self):
        self.edge(RADIO_IRQ_LINE, rising=True)

    def edge(self, line, rising):
        sense = field(self.values[f"config{line // 8}"], 4 * (line % 8), 3)
        self.require(sense <= self.SENSE_RISE | self.SENSE_FALL, "only edges are modelled")
        sensed = sense & (self.SENSE_RISE if rising else self.SENSE_FALL)
        # Without a clock it sees no edge.
        if sensed and self.values["ctrl"] & self.ENABLE and self.chip.gclk.frequency(self.channel):
            self.flag(1 << line)

"""The ADC, for one input only: a quarter of the supply, against the 1 V reference."""

from support.samr21.clock import HZ
from support.samr21.registers import Peripheral, field, layout

SWRST, ENABLE = 1, 2
START = 2
RESRDY = 1
INT1V = 0
SCALEDIOVCC = 0x1B
GROUNDS = (0x18, 0x19)
GAINS = {0x0: 1, 0xF: 0.5}
BITS = {0: 12, 2: 10, 3: 8}
CONVERSION_CLOCKS = 7


class Adc(Peripheral):
    REGISTERS = layout(
        ctrla=0x00,
        refctrl=0x01,
        avgctrl=0x02,
        sampctrl=0x03,
        ctrlb=0x04,
        swtrig=0x0C,
        inputctrl=0x10,
        intenclr=0x16,
        intenset=0x17,
        intflag=0x18,
        status=0x19,
        result=0x1A,
        calib=0x28,
    )
    irq, channel, bus_clock = 23, 0x1E, ("apbcmask", 16)

    @property
    def enabled(self):
        return bool(self.values["ctrla"] & ENABLE)

    def write_ctrla(self, value):
        self.values["ctrla"] = value
        if value & SWRST:
            self.reset()

    def write_swtrig(self, value):
        if value & START:
            hertz = self.chip.gclk.frequency(self.channel)
            self.require(self.enabled and hertz, "started while it is off or has no clock")
            clocks = CONVERSION_CLOCKS + self.values["sampctrl"] // 2
            divisor = 4 << field(self.values["ctrlb"], 8, 3)
            self.chip.clock.spend(clocks * divisor * HZ // hertz)
            self.values["result"] = self._convert()
            self.flag(RESRDY)

    def _convert(self):
        inputs, mode = self.values["inputctrl"], self.values["ctrlb"]
        gain, bits = GAINS.get(field(inputs, 24, 4)), BITS.get(field(mode, 4, 2))
        self.require(
            field(inputs, 0, 5) == SCALEDIOVCC
            and field(inputs, 8, 5) in GROUNDS
            and field(self.values["refctrl"], 0, 4) == INT1V,
            "only SCALEDIOVCC against ground, with the 1 V reference, is modelled",
        )
        self.require(
            gain and bits and not field(mode, 0, 4) and not self.values["avgctrl"],
            "only plain single conversions are modelled",
        )
        return min(int(self.chip.volts / 4 * gain * (1 << bits)), (1 << bits) - 1)

    def read_result(self):
        self.write_intflag(RESRDY)
        return self.values["result"]

"""Power manager, oscillators and clock generators. Every oscillator is ready at once."""

from support.samr21.clock import HZ
from support.samr21.registers import Peripheral, field, layout

RESET_CAUSES = {"power": 0x01, "brown-out": 0x04, "pin": 0x10, "watchdog": 0x20, "software": 0x40}

OSCILLATORS_READY = 0xDF
DPLL_LOCKED = 0x07
# By GENCTRL.SRC: the three 32 kHz oscillators, OSC8M, DFLL48M and the PLL
SOURCE_HZ = {3: 32768, 4: 32768, 5: 32768, 6: 8_000_000, 7: HZ, 8: HZ}
CLKEN = 1 << 14
GENEN, DIVSEL, RUNSTDBY = 1 << 16, 1 << 20, 1 << 21


class Pm(Peripheral):
    REGISTERS = layout(
        sleep=0x01, ahbmask=0x14, apbamask=0x18, apbbmask=0x1C, apbcmask=0x20, rcause=0x38
    )
    INITIAL = layout(ahbmask=0x7F, apbamask=0x7F, apbbmask=0x7F, apbcmask=0x1_0000)

    def read_rcause(self):
        return RESET_CAUSES[self.chip.resets[-1].cause]


class Pac(Peripheral):
    REGISTERS = layout(wpclr=0, wpset=4)


class Sysctrl(Peripheral):
    REGISTERS = layout(
        pclksr=0x0C,
        xosc32k=0x14,
        osc8m=0x20,
        vref=0x40,
        dpllctrla=0x44,
        dpllratio=0x48,
        dpllctrlb=0x4C,
        dpllstatus=0x50,
    )
    INITIAL = layout(pclksr=OSCILLATORS_READY, dpllstatus=DPLL_LOCKED, osc8m=0x8707_0382)


class Gclk(Peripheral):
    REGISTERS = layout(ctrl=0, status=1, clkctrl=2, genctrl=4, gendiv=8)

    def reset(self):
        super().reset()
        self._channels, self._generators, self._dividers = {}, {}, {}

    def write_ctrl(self, _):
        self.reset()

    def write_clkctrl(self, value):
        self._channels[field(value, 0, 6)] = value
        self.chip.clocks_changed()

    def write_genctrl(self, value):
        self._generators[field(value, 0, 4)] = value
        self.chip.clocks_changed()

    def write_gendiv(self, value):
        self._dividers[field(value, 0, 4)] = field(value, 8, 16)

    def frequency(self, channel):
        """What a peripheral gets now: nothing in STANDBY, unless its generator runs on."""
        setting = self._channels.get(channel, 0)
        number = field(setting, 8, 4)
        generator = self._generators.get(number, 0)
        needed = GENEN | (RUNSTDBY if self.chip.in_standby else 0)
        if not setting & CLKEN or generator & needed != needed:
            return 0
        divider = self._dividers.get(number, 0)
        divisor = 2 << divider if generator & DIVSEL else max(divider, 1)
        return SOURCE_HZ[field(generator, 8, 5)] // divisor

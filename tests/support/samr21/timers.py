"""TC, RTC in counter mode, and the watchdog. Their registers synchronize at once."""

from fractions import Fraction

from support.samr21.clock import HZ
from support.samr21.registers import Peripheral, field, layout

SWRST, ENABLE = 1, 2


class Counter(Peripheral):
    """Counts a generic clock. Subclasses give `divisor`, `marks` and `reached`."""

    span = 1 << 32

    def reset(self):
        super().reset()
        self._ticks, self._rate, self._since = Fraction(0), 0, self.chip.clock.now
        self.update()

    @property
    def enabled(self):
        return bool(self.values["ctrl"] & ENABLE)

    def _catch_up(self):
        now = self.chip.clock.now
        self._ticks += (now - self._since) * self._rate
        self._since = now
        return int(self._ticks)

    def update(self):
        """Takes up a change of clock or settings, and sets the alarm for the next mark."""
        if not (self._rate or self.enabled):
            self.chip.clock.cancel(self._ring)
            return
        count = self._catch_up()
        hertz = self.chip.gclk.frequency(self.channel) if self.enabled else 0
        self._rate = Fraction(hertz, HZ * self.divisor())
        self.chip.clock.cancel(self._ring)
        if self._rate:
            self._next = {
                mark: count + 1 + (value - count - 1) % self.span
                for mark, value in self.marks().items()
            }
            wait = -((self._ticks - min(self._next.values())) // self._rate)
            self.chip.clock.after(wait, self._ring)

    def _ring(self):
        count = self._catch_up()
        passed = [mark for mark, due in self._next.items() if due <= count]
        self.update()
        for mark in passed:
            self.reached(mark)

    def reached(self, mark):
        self.flag(mark)

    def write(self, register, value):
        super().write(register, value)
        if register != "readreq":
            self.update()

    def write_ctrl(self, value):
        self.values["ctrl"] = value
        if value & SWRST:
            self.reset()

    def read_count(self):
        return self._catch_up() % self.span

    def write_count(self, value):
        self._catch_up()
        self._ticks = Fraction(value)


class Tc(Counter):
    REGISTERS = layout(
        ctrl=0x00,
        readreq=0x02,
        intenclr=0x0C,
        intenset=0x0D,
        intflag=0x0E,
        status=0x0F,
        count=0x10,
        cc0=0x18,
        cc1=0x1C,
    )
    DIVISORS = (1, 2, 4, 8, 16, 64, 256, 1024)
    OVF, MC0, MC1 = 0x01, 0x10, 0x20
    COUNT32, PRESCALER, PRESCSYNC = 0x0008, 0x0700, 0x3000

    def __init__(self, chip, base, number, channel):
        super().__init__(chip, base)
        self.name, self.channel = f"TC{number}", channel
        self.irq, self.bus_clock = 15 + number, ("apbcmask", 8 + number)

    @property
    def span(self):
        return 1 << (32 if self.values["ctrl"] & self.COUNT32 else 16)

    def divisor(self):
        return self.DIVISORS[field(self.values["ctrl"], 8, 3)]

    def marks(self):
        return {self.OVF: 0, self.MC0: self.values["cc0"], self.MC1: self.values["cc1"]}

    def write_ctrl(self, value):
        known = SWRST | ENABLE | self.COUNT32 | self.PRESCALER | self.PRESCSYNC
        self.require(not value & ~known, f"the mode {value:#x} is not modelled")
        super().write_ctrl(value)


class Rtc(Counter):
    REGISTERS = layout(
        ctrl=0x00,
        readreq=0x02,
        intenclr=0x06,
        intenset=0x07,
        intflag=0x08,
        status=0x0A,
        count=0x10,
        comp=0x18,
    )
    CMP0, OVF = 0x01, 0x80
    PRESCALER = 0x0F00
    irq, channel, bus_clock = 3, 4, ("apbamask", 5)

    def divisor(self):
        return 1 << field(self.values["ctrl"], 8, 4)

    def marks(self):
        # The flag rises on the tick after the match.
        return {self.OVF: 0, self.CMP0: self.values["comp"] + 1}

    def write_ctrl(self, value):
        self.require(not value & ~(SWRST | ENABLE | self.PRESCALER), "only counting is modelled")
        super().write_ctrl(value)


class Wdt(Counter):
    REGISTERS = layout(ctrl=0, config=1, intflag=6, status=7, clear=8)
    INITIAL = layout(config=0xBB)
    KEY = 0xA5
    channel, bus_clock = 3, ("apbamask", 4)

    def divisor(self):
        return 1

    def marks(self):
        return {"timeout": 8 << field(self.values["config"], 0, 4)}

    def reached(self, _):
        self.chip.reset("watchdog")

    def write_ctrl(self, value):
        self.require(not value & ~ENABLE, "window and always-on modes are not modelled")
        if not self.enabled:
            self.write_count(0)
        self.values["ctrl"] = value

    def write_config(self, value):
        self.require(not self.enabled, "CONFIG cannot be written while the watchdog runs")
        self.values["config"] = value

    def write_clear(self, key):
        if key == self.KEY:
            self.write_count(0)
        else:
            self.chip.reset("watchdog")

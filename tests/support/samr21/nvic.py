"""The system control space of a Cortex-M0+: which exception is due, sleep depth, reset request."""

from support.samr21.registers import Peripheral, field, layout

SVCALL, PENDSV, FIRST_IRQ = 11, 14, 16
IRQS = 32
THREAD_PRIORITY = 4
PENDSVSET = 1 << 28
SLEEPONEXIT, SLEEPDEEP = 1 << 1, 1 << 2
SYSRESETREQ = 0x05FA_0004


def exceptions(mask):
    return {FIRST_IRQ + irq for irq in range(IRQS) if mask >> irq & 1}


class Nvic(Peripheral):
    REGISTERS = layout(
        iser=0x100,
        icer=0x180,
        icpr=0x280,
        **{f"ipr{word}": 0x400 + 4 * word for word in range(IRQS // 4)},
        icsr=0xD04,
        vtor=0xD08,
        aircr=0xD0C,
        scr=0xD10,
        ccr=0xD14,
        shpr2=0xD1C,
        shpr3=0xD20,
    )

    def reset(self):
        super().reset()
        self.enabled = {SVCALL, PENDSV}
        self.pending = set()
        self.active = []
        self._high = set()
        self._choose()

    @property
    def sleeps_deeply(self):
        return bool(self.values["scr"] & SLEEPDEEP)

    def _priority(self, number):
        system = {SVCALL: "shpr2", PENDSV: "shpr3"}
        word = self.values[system.get(number) or f"ipr{(number - FIRST_IRQ) // 4}"]
        return field(word, 8 * (number % 4) + 6, 2)

    def _choose(self):
        """Sets `due` to the exception that would be taken if PRIMASK were clear."""
        running = min(map(self._priority, self.active), default=THREAD_PRIORITY)
        ready = [(self._priority(number), number) for number in self.pending & self.enabled]
        priority, number = min(ready, default=(THREAD_PRIORITY, None))
        self.due = number if priority < running else None
        self.chip.clock.pace.interrupt_waits = self.due is not None

    def pend(self, number):
        self.pending.add(number)
        self._choose()

    def drive(self, irq, level):
        number = FIRST_IRQ + irq
        if not level:
            self._high.discard(number)
        elif number not in self._high:
            self._high.add(number)
            self.pend(number)

    def enter(self, number):
        self.pending.remove(number)
        self.active.append(number)
        self._choose()

    def leave(self):
        self.pending |= {self.active.pop()} & self._high
        self._choose()

    def write_iser(self, mask):
        self.values["iser"] |= mask
        self.enabled |= exceptions(mask)
        self._choose()

    def write_icer(self, mask):
        self.values["iser"] &= ~mask
        self.enabled -= exceptions(mask)
        self._choose()

    def write_icpr(self, mask):
        self.pending -= exceptions(mask) - self._high
        self._choose()

    def write_icsr(self, value):
        self.require(value == PENDSVSET, "of ICSR only PENDSVSET is modelled")
        self.pend(PENDSV)

    def write_scr(self, value):
        self.require(not value & SLEEPONEXIT, "SLEEPONEXIT is not modelled")
        self.values["scr"] = value

    def write_aircr(self, value):
        if value == SYSRESETREQ:
            self.chip.reset("software")

"""The parts put together, and the loop that runs them."""

import collections
import os
import re
from dataclasses import dataclass

import unicorn

from support import zep
from support.cortex import take_profile
from support.samr21 import adc, flash, pins, sercom, system, timers
from support.samr21.antenna import Antenna
from support.samr21.clock import HZ, Clock
from support.samr21.core import Core
from support.samr21.firmware import Firmware
from support.samr21.nvic import FIRST_IRQ, Nvic
from support.samr21.radio import Radio
from support.samr21.registers import Fault
from support.samr21.seed import seeded_store
from support.samr21.stacks import Stacks

PORT, PORT_IOBUS = 0x4100_4400, 0x6000_0000
WINDOWS = {0x4000_0000: 0x0300_0000, PORT_IOBUS: 0x1000, 0xE000_E000: 0x1000}
CALIBRATION, SERIAL_NUMBER, INFO_SIZE = 0x0080_6000, 0x0080_A000, 0x1000
# How often `run_until` looks at its condition while nothing else happens
GLANCE = HZ

Reset = collections.namedtuple("Reset", "time cause")


@dataclass
class Sleep:
    start: float  # seconds since the first power-on
    mode: str  # STANDBY, or IDLE0 to IDLE2
    radio: str  # the name of its state
    enabled: set  # of TC3, TC4, RTC, WDT and ADC
    length: float | None = None  # None while it lasts
    woken_by: str | None = None  # a peripheral's name, or "reset"


class Chip:
    def __init__(self, elf, air=None, number=2, volts=3.3):
        self.firmware = Firmware(elf)
        self.eui64 = zep.eui64(number)
        self.volts = volts
        self.console, self._seen = bytearray(), 0
        self.sleeps, self.resets = [], []
        self.sleep = None  # the one that lasts
        self.clock = Clock()
        self.nvic = Nvic(self, 0xE000_E000)
        self.core = Core(self.clock.pace, self.nvic)
        self.radio = Radio(self, Antenna(air, self.eui64) if air else None)
        self._stacks = Stacks(self.firmware, self.core.engine)
        self._add_peripherals()
        self._map_registers()
        self._load()
        self.reset("power")

    def _add_peripherals(self):
        self.pm = system.Pm(self, 0x4000_0400)
        self.gclk = system.Gclk(self, 0x4000_0C00)
        self.button = pins.Button(self)
        self.eic = pins.Eic(self, 0x4000_1800)
        self.flash = flash.Flash(self, 0x4100_4000)
        self.adc = adc.Adc(self, 0x4200_4000)
        self.rtc = timers.Rtc(self, 0x4000_1400)
        self._uart = sercom.Uart(self, 0x4200_0800)
        self._counters = [
            self.rtc,
            timers.Wdt(self, 0x4000_1000),
            timers.Tc(self, 0x4200_2C00, number=3, channel=0x1B),
            timers.Tc(self, 0x4200_3000, number=4, channel=0x1C),
        ]
        self._peripherals = [
            *(self.nvic, self.pm, self.gclk, self.eic, self.flash, self.adc, *self._counters),
            system.Sysctrl(self, 0x4000_0800),
            system.Pac(self, 0x4100_0000),
            *(pins.Port(self, PORT, group) for group in (pins.PA, pins.PB, pins.PC)),
            self._uart,
            sercom.I2c(self, 0x4200_1400),
            sercom.Spi(self, 0x4200_1800),
            sercom.Sercom(self, 0x4200_1C00),
        ]

    def _map_registers(self):
        self._registers = {}
        for part in self._peripherals:
            for register, offset in part.REGISTERS.items():
                self._registers[part.base + offset] = part, register
                if isinstance(part, pins.Port):
                    self._registers[part.base - PORT + PORT_IOBUS + offset] = part, register
        for start, size in WINDOWS.items():
            self.core.engine.mmio_map(start, size, self._read, start, self._write, start)

    def _load(self):
        for address, data in self.firmware.segments.items():
            self.flash.load(address, data)
        self.core.follow(self.flash.contents)
        for address in (CALIBRATION, SERIAL_NUMBER):
            self.core.engine.mem_map(address, INFO_SIZE, unicorn.UC_PROT_READ)
        self.core.engine.mem_write(SERIAL_NUMBER, self.eui64 * (INFO_SIZE // len(self.eui64)))

    def _register(self, address):
        # The start-up code touches no register before it has cleared the memory.
        if self._fresh:
            self._fresh = False
            self._stacks.paint(self.core.sp)
        self.clock.ring()
        if address not in self._registers:
            raise Fault(f"the register at {address:#x} is not modelled")
        return self._registers[address]

    def _read(self, engine, offset, size, window):
        try:
            part, register = self._register(window + offset)
            return part.read(register)
        except Fault as fault:
            self.core.fail(fault)
            return 0

    def _write(self, engine, offset, size, value, window):
        part, register = self._register(window + offset)
        part.write(register, value)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.radio.antenna:
            self.radio.antenna.close()

    @property
    def seconds(self):
        return self.clock.seconds

    @property
    def in_standby(self):
        return self.sleep is not None and self.sleep.mode == "STANDBY"

    def clocks_changed(self):
        for counter in self._counters:
            counter.update()

    def stacks(self):
        """A Stack for each array with a stack's name, over all resets so far."""
        return self._stacks.measure()

    def profile(self):
        """Instructions by function, since the last profile."""
        return take_profile(self.core.by_block, 0, self.firmware.functions)

    def stack_use(self):
        """{name: (bytes needed, size)}"""
        return {name: (stack.needed, stack.size) for name, stack in self.stacks().items()}

    @property
    def _store(self):
        start = self.firmware.symbols["_slot_aux_offset"]
        return slice(start, start + self.firmware.symbols["_slot_aux_len"] // 2)

    def store(self):
        """The image of a sensor's store, which takes the first half of the reserved flash."""
        return bytes(self.flash.contents[self._store])

    def seed(self, records=()):
        """Replaces the store with one that holds a random seed, and these keys and values."""
        self.load_store(seeded_store(len(self.store()), os.urandom(32), records))

    def load_store(self, image):
        self.flash.load(self._store.start, image)

    def expect(self, pattern, seconds=600):
        """The match of the first line on the console that fits, after the one matched before."""
        line = re.compile(f"(?:{pattern}).*\n".encode())
        match = self.run_until(lambda: line.search(bytes(self.console), self._seen), seconds)
        self._seen = match.end()
        return re.match(pattern, match[0].decode())

    def type(self, line):
        self._uart.type(f"{line}\n".encode())

    def reset(self, cause):
        """Resets the chip at the core's next branch. system.RESET_CAUSES names the causes."""
        self._reset_cause = cause
        self.clock.halt()

    def _restart(self):
        cause, self._reset_cause = self._reset_cause, None
        if self.sleep:
            self._wake("reset")
        self.resets.append(Reset(self.seconds, cause))
        self._stacks.reset()
        self._fresh = True
        for part in self._peripherals:
            part.reset()
        if cause == "power":
            self.radio.reset()
        self.core.reset()

    def _fall_asleep(self):
        mode = "STANDBY" if self.nvic.sleeps_deeply else f"IDLE{self.pm.values['sleep']}"
        enabled = {part.name for part in (*self._counters, self.adc) if part.enabled}
        self.sleep = Sleep(self.seconds, mode, self.radio.state.name, enabled)
        self.sleeps.append(self.sleep)
        self.clocks_changed()

    def _wake(self, cause):
        self.sleep.length, self.sleep.woken_by = self.seconds - self.sleep.start, cause
        self.sleep = None
        self.clocks_changed()

    def _execute(self):
        self.core.take_exception()
        pace = self.clock.pace
        pace.lowest_sp = self.core.sp
        stack = self._stacks.holding(pace.lowest_sp)
        waits = self.core.execute()
        self._stacks.reached(stack, pace.lowest_sp)
        return waits

    def _step(self):
        if self._reset_cause:
            self._restart()
        elif self.sleep and self.nvic.due:
            irq = self.nvic.due - FIRST_IRQ
            self._wake(next(part.name for part in self._peripherals if part.irq == irq))
        elif self.sleep:
            self.clock.skip()
            self.clock.ring()
        else:
            waits = self._execute()
            self.clock.ring()
            if waits and not self.nvic.due:
                self._fall_asleep()

    def _run(self, condition, seconds):
        end = self.clock.now + round(seconds * HZ)
        while not (result := condition()) and self.clock.now < end:
            self.clock.set(
                self.clock.halt, end if self.sleep else min(end, self.clock.now + GLANCE)
            )
            self._step()
        return result

    def run(self, seconds):
        self._run(lambda: False, seconds)

    def run_until(self, condition, seconds=600):
        """The first true result of `condition`, which must come within this much modelled time."""
        result = self._run(condition, seconds)
        assert result, f"not within {seconds} s; resets {self.resets}, then {self.sleeps[-3:]}"
        return result

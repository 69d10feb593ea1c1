"""The serial units as samr21-xpro uses them: console, SPI to the radio, I2C to the debugger."""

import collections

from support.samr21.clock import MICROSECOND
from support.samr21.registers import Peripheral, field, layout

SWRST, ENABLE = 1, 2
DRE, TXC, RXC = 1, 2, 4


class Sercom(Peripheral):
    """A unit with nothing attached. Its transfers end at once, and it raises no interrupt."""

    REGISTERS = layout(
        ctrla=0x00,
        ctrlb=0x04,
        baud=0x0C,
        intenclr=0x14,
        intenset=0x16,
        intflag=0x18,
        status=0x1A,
        syncbusy=0x1C,
        addr=0x24,
        data=0x28,
    )

    def write_ctrla(self, value):
        self.values["ctrla"] = value
        if value & SWRST:
            self.reset()

    def write_data(self, byte):
        self.require(self.values["ctrla"] & ENABLE, "written while it is off")
        self.transfer(byte & 0xFF)

    def transfer(self, byte):
        self.require(False, "nothing is attached")


class Uart(Sercom):
    irq = 9
    BYTE_TIME = 87 * MICROSECOND  # at 115,200 baud

    def reset(self):
        super().reset()
        self._typed = collections.deque()

    def type(self, data):
        self._typed.extend(data)
        self.chip.clock.after(self.BYTE_TIME, self._arrive)

    def _arrive(self):
        if self._typed:
            self.values["data"] = self._typed.popleft()
            self.flag(RXC)
            self.chip.clock.after(self.BYTE_TIME, self._arrive)

    def read_intflag(self):
        return DRE | TXC | self.values["intflag"]

    def transfer(self, byte):
        self.chip.console.append(byte)


class Spi(Sercom):
    def read_intflag(self):
        return DRE | TXC | RXC

    def transfer(self, byte):
        self.chip.clock.spend(8 * 2 * (self.values["baud"] + 1))
        self.values["data"] = self.chip.radio.exchange(byte)


class I2c(Sercom):
    """The bus with the board's debugger, which knows the EUI-64. No other address answers."""

    EDBG, TOKEN_EUI64 = 0x28, 0xD2
    MB, SB = 1, 2
    RXNACK, IDLE, OWNER = 0x04, 0x10, 0x20
    COMMAND, STOP = 3 << 16, 3
    INITIAL = layout(status=IDLE)
    _answer = b""

    def write_status(self, _):
        pass

    def write_ctrlb(self, value):
        self.values["ctrlb"] = value & ~self.COMMAND
        if field(value, 16, 2) == self.STOP:
            self.values["status"] = self.IDLE

    def write_addr(self, value):
        answered = value >> 1 == self.EDBG
        self.values["status"] = self.OWNER | (0 if answered else self.RXNACK)
        self.flag(self.SB if answered and value & 1 else self.MB)

    def transfer(self, byte):
        self._answer = self.chip.eui64 if byte == self.TOKEN_EUI64 else b""
        self.flag(self.MB)

    def read_data(self):
        byte, self._answer = self._answer[:1], self._answer[1:]
        self.flag(self.SB)
        return int.from_bytes(byte, "little")

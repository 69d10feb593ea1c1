"""The flash and its controller. The contents outlast every reset."""

import collections

import unicorn

from support.samr21.clock import MICROSECOND
from support.samr21.registers import Peripheral, field, layout

SIZE = 256 << 10
PAGE, ROW = 64, 256
WRITES_PER_ROW = 8  # between two erases
ERASED = b"\xff"
KEY = 0xA5
ERASE_ROW, WRITE_PAGE, CLEAR_PAGE_BUFFER = 0x02, 0x04, 0x44
MANW = 1 << 7
READY = 1
WRITE_TIME, ERASE_TIME = 2500 * MICROSECOND, 6000 * MICROSECOND

Change = collections.namedtuple("Change", "time address volts")


class Flash(Peripheral):
    REGISTERS = layout(ctrla=0x00, ctrlb=0x04, intflag=0x14, status=0x18, addr=0x1C)

    def __init__(self, chip, base):
        super().__init__(chip, base)
        self.contents = bytearray(ERASED * SIZE)
        self.writes = []  # a Change for each page written
        self.erases = []  # a Change for each row erased
        self._row_writes = collections.Counter()
        self._engine = chip.core.engine
        self._engine.mem_map(0, SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self._engine.hook_add(unicorn.UC_HOOK_MEM_WRITE_PROT, self._fill_buffer)
        self.load(0, self.contents)

    def reset(self):
        super().reset()
        self._buffer = bytearray(ERASED * PAGE)

    def load(self, address, data):
        """Sets the contents, as a programmer would."""
        self.contents[address : address + len(data)] = bytes(data)
        self._engine.mem_write(address, bytes(data))

    def _fill_buffer(self, engine, access, address, size, value, _):
        self.require(address < SIZE and size > 1, f"a store of {size} bytes to {address:#x}")
        self.require(self.values["ctrlb"] & MANW, "automatic page writes are not modelled")
        at = address % PAGE
        self._buffer[at : at + size] = field(value, 0, 8 * size).to_bytes(size, "little")
        self.values["addr"] = address // 2
        return True

    def read_intflag(self):
        return READY

    def write_ctrla(self, value):
        command, address = field(value, 0, 7), 2 * self.values["addr"]
        self.require(value >> 8 == KEY, "a command without its key")
        if command == WRITE_PAGE:
            address -= address % PAGE
            self._row_writes[address // ROW] += 1
            self.require(self._row_writes[address // ROW] <= WRITES_PER_ROW, "a row's ninth write")
            old = self.contents[address : address + PAGE]
            new = bytes(was & bits for was, bits in zip(old, self._buffer, strict=True))
            self._change(self.writes, address, new, WRITE_TIME)
        elif command == ERASE_ROW:
            self._row_writes[address // ROW] = 0
            self._change(self.erases, address - address % ROW, ERASED * ROW, ERASE_TIME)
        else:
            self.require(command == CLEAR_PAGE_BUFFER, f"the command {command:#x} is not modelled")
        self._buffer[:] = ERASED * PAGE

    def _change(self, log, address, data, duration):
        self.require(self.chip.firmware.end <= address < SIZE, f"{address:#x} is not free flash")
        log.append(Change(self.chip.clock.seconds, address, self.chip.volts))
        self.load(address, data)
        self.chip.clock.spend(duration)

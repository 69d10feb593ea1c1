"""Calls functions of a Cortex-M ELF file under Unicorn, and counts what they execute.

    cpu = Cortex(App("tests/bench/x/firmware", M0).build())
    digest = cpu.buffer(32)
    run = cpu.call("torpor_sha256", digest, b"abc", 3)
    run.instructions, run.stack, digest.read()

Nothing boots: data and bss are initialised, but there are no peripherals, interrupts or threads.
Uncontended mutexes and the heap work. A function must survive the linker: mark it `used` and store
its address in a volatile variable from main(), or link with `-Wl,--undefined=name`.

Code that needs nothing of RIOT can be linked on its own: `Cortex(link("m3", sources))`.
"""

import array
import bisect
import collections
import contextlib
import ctypes
import functools
import hashlib
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const as arm
from unicorn.unicorn_py3.unicorn import uclib

from support.paths import ROOT

M0 = "samr21-xpro"
M3 = "iotlab-m3"
M4 = "nrf52840dk"
CORES = {"m0": "cortex-m0plus", "m3": "cortex-m3", "m4": "cortex-m4"}

FLASH_SIZE = 4 << 20
RAM = 0x2000_0000
RAM_SIZE = 2 << 20
BUFFERS = RAM + (1 << 20)
STACK_SIZE = 64 << 10
STACK_BOTTOM = RAM + RAM_SIZE - STACK_SIZE
PAINT = b"\xa5"
ARGUMENT_REGISTERS = [arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2, arm.UC_ARM_REG_R3]
THUMB = 1
TRACE_ROOM = 4 << 20
HOOK = Path(__file__).with_name("cortex_hook.c")


class Tally(ctypes.Structure):
    _fields_ = [
        ("instructions", ctypes.c_uint64),
        ("path", ctypes.c_uint64),
        ("base", ctypes.c_uint64),
        ("code", ctypes.c_void_p),
        ("by_block", ctypes.c_void_p),
    ]


@functools.cache
def hook_library(source):
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/hook.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source], check=True)
        return ctypes.CDLL(library)


class Trace(ctypes.Structure):
    _fields_ = [("count", ctypes.c_uint64), ("room", ctypes.c_uint64), ("events", ctypes.c_void_p)]


def link(core, sources, flags=()):
    """An ELF file of all the functions in these sources, optimised for size as RIOT does."""
    includes = [f"-I{folder}" for folder in sorted(ROOT.glob("modules/*/include"))]
    arguments = [f"-mcpu={CORES[core]}", "-mthumb", "-Os", "-std=c11", "-Wall", "-Wextra"]
    arguments += ["-Werror", "-nostartfiles", "--specs=nano.specs", "-Wl,--entry=0"]
    arguments += [*includes, *flags, *(str(ROOT / source) for source in sources)]
    elf = ROOT / f"build/cortex/{hashlib.sha256(repr(arguments).encode()).hexdigest()[:8]}.elf"
    elf.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=elf.parent) as folder:
        subprocess.run(["arm-none-eabi-gcc", *arguments, "-o", f"{folder}/new"], check=True)
        return Path(folder, "new").replace(elf)


def functions_among(symbols):
    """The address and name of each, in order."""
    return sorted(
        (symbol["st_value"] & ~THUMB, symbol.name)
        for symbol in symbols
        if symbol["st_info"]["type"] == "STT_FUNC"
    )


def take_profile(by_block, base, functions):
    """Sums a hook's counts by function, and clears them."""
    starts = [address for address, _ in functions]
    counts = collections.Counter()
    for halfword, count in enumerate(by_block[:]):
        if count:
            counts[functions[bisect.bisect_right(starts, base + 2 * halfword) - 1][1]] += count
    ctypes.memset(by_block, 0, ctypes.sizeof(by_block))
    return counts


@dataclass(frozen=True)
class Run:
    result: int  # r0, as a signed number
    instructions: int  # those that an IT block skips included
    stack: int  # bytes from the caller's stack pointer to the deepest one written
    path: int  # a hash of every branch taken: equal for equal control flow


@dataclass(frozen=True)
class Buffer:
    engine: unicorn.Uc
    address: int
    size: int

    def read(self):
        return bytes(self.engine.mem_read(self.address, self.size))


class Cortex:
    def __init__(self, path):
        self.engine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        # It runs the code of every smaller Cortex-M too.
        self.engine.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        self.free = BUFFERS
        self.tracing = None
        with Path(path).open("rb") as file:
            self._load(ELFFile(file))
        self._hook()

    def _load(self, elf):
        self.base = elf.header.e_entry // FLASH_SIZE * FLASH_SIZE
        self.engine.mem_map(self.base, FLASH_SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self.engine.mem_map(RAM, RAM_SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        for segment in elf.iter_segments("PT_LOAD"):
            if segment["p_filesz"]:
                self.engine.mem_write(segment["p_vaddr"], segment.data())
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        self.symbols = {symbol.name: symbol["st_value"] for symbol in symbols}
        self.functions = functions_among(symbols)

    def _hook(self):
        self.code = ctypes.create_string_buffer(bytes(self.engine.mem_read(self.base, FLASH_SIZE)))
        self.by_block = (ctypes.c_uint64 * (FLASH_SIZE // 2))()
        self.tally = Tally(
            base=self.base,
            code=ctypes.addressof(self.code),
            by_block=ctypes.addressof(self.by_block),
        )
        self._add_hook(unicorn.UC_HOOK_BLOCK, "cortex_hook", self.tally)

    def _add_hook(self, kind, function, state):
        status = uclib.uc_hook_add(
            self.engine._uch,
            ctypes.byref(ctypes.c_size_t()),
            kind,
            ctypes.cast(getattr(hook_library(HOOK), function), ctypes.c_void_p),
            ctypes.cast(ctypes.pointer(state), ctypes.c_void_p),
            ctypes.c_uint64(0),
            ctypes.c_uint64(0xFFFF_FFFF),
        )
        assert status == unicorn.UC_ERR_OK

    def patch(self, address, code):
        """Replaces instructions with others of the same widths."""
        self.engine.mem_write(address, code)
        self.engine.ctl_remove_cache(address, address + len(code))

    @contextlib.contextmanager
    def scratch(self):
        """Buffers that are made inside are given up at the end."""
        free = self.free
        yield
        self.free = free

    def buffer(self, contents):
        """Word-aligned memory that holds these bytes, or this many zeros."""
        contents = bytes(contents)
        made = Buffer(self.engine, self.free, len(contents))
        self.free += len(contents) // 8 * 8 + 8
        assert self.free <= STACK_BOTTOM, "out of room for buffers"
        self.engine.mem_write(made.address, contents)
        return made

    def _word(self, argument):
        if isinstance(argument, bytes):
            argument = self.buffer(argument)
        return argument.address if isinstance(argument, Buffer) else argument & 0xFFFF_FFFF

    def call(self, function, *arguments):
        """Runs `function` to its end. Arguments are 32-bit numbers, buffers or bytes."""
        words = [self._word(argument) for argument in arguments]
        for register, word in zip(ARGUMENT_REGISTERS, words, strict=False):
            self.engine.reg_write(register, word)
        spilled = b"".join(word.to_bytes(4, "little") for word in words[4:])
        room = (STACK_SIZE - len(spilled)) // 8 * 8
        self.engine.mem_write(STACK_BOTTOM, PAINT * room + spilled)
        end = self.base + FLASH_SIZE - 4
        self.engine.reg_write(arm.UC_ARM_REG_SP, STACK_BOTTOM + room)
        self.engine.reg_write(arm.UC_ARM_REG_LR, end | THUMB)

        self.tally.instructions = self.tally.path = 0
        self.engine.emu_start(self.symbols[function] | THUMB, end)
        assert self.engine.reg_read(arm.UC_ARM_REG_PC) == end, f"{function} did not return"
        return Run(
            result=ctypes.c_int32(self.engine.reg_read(arm.UC_ARM_REG_R0)).value,
            instructions=self.tally.instructions,
            stack=len(self.engine.mem_read(STACK_BOTTOM, room).lstrip(PAINT)),
            path=self.tally.path,
        )

    def stack(self):
        """What the last call left on its stack."""
        return bytes(self.engine.mem_read(STACK_BOTTOM, STACK_SIZE).lstrip(PAINT))

    def trace(self, function, *arguments):
        """Calls `function`, and gives every instruction and memory access of it, in order.

        Each is a number: its address, plus 2**32 times 0 for an instruction, or else the size
        of the access, plus 8 for a write. From the first trace on, all calls are slower.
        """
        if not self.tracing:
            self.events = array.array("Q", bytes(8 * TRACE_ROOM))
            self.tracing = Trace(room=TRACE_ROOM, events=self.events.buffer_info()[0])
            accesses = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
            self._add_hook(unicorn.UC_HOOK_CODE, "cortex_trace_instruction", self.tracing)
            self._add_hook(accesses, "cortex_trace_access", self.tracing)
            self.engine.ctl_flush_tb()
        self.tracing.count = 0
        self.call(function, *arguments)
        assert self.tracing.count <= TRACE_ROOM, "the trace is too long"
        return self.events[: self.tracing.count]

    def profile(self):
        """Instructions by function, over the calls since the last profile."""
        return take_profile(self.by_block, self.base, self.functions)

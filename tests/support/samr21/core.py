"""A Cortex-M0+: Unicorn executes the instructions, and this file takes the exceptions."""

import ctypes
import struct
from pathlib import Path

import unicorn
from unicorn import arm_const as arm
from unicorn.unicorn_py3.unicorn import uclib

from support.cortex import ARGUMENT_REGISTERS, RAM, THUMB, hook_library
from support.samr21.nvic import SVCALL
from support.samr21.registers import Fault

RAM_SIZE = 32 << 10
NOWHERE = 0xFFFF_FFFE
WFI = b"\x30\xbf"

FRAME = struct.Struct("<8I")
STACKED = [*ARGUMENT_REGISTERS, arm.UC_ARM_REG_R12, arm.UC_ARM_REG_LR]
FLAGS = 0xF000_0000
XPSR_THUMB, XPSR_REALIGNED = 1 << 24, 1 << 9
SPSEL = 2
TO_HANDLER, TO_THREAD_ON_MSP, TO_THREAD_ON_PSP = 0xFFFF_FFF1, 0xFFFF_FFF9, 0xFFFF_FFFD
TRAP_SVC = 2  # as QEMU numbers it


def _address(function):
    return ctypes.cast(function, ctypes.c_void_p)


class Core:
    def __init__(self, pace, nvic):
        self.pace, self.nvic = pace, nvic
        self.engine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.engine.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0)
        self.engine.mem_map(RAM, RAM_SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        self.engine.hook_add(unicorn.UC_HOOK_INTR, self._trapped)
        self._get, self._set = self.engine.reg_read, self.engine.reg_write

    def follow(self, code):
        """Counts the instructions that run from `code`, a bytearray that mirrors address 0 on."""
        self._code = (ctypes.c_char * len(code)).from_buffer(code)
        self.pace.code = ctypes.addressof(self._code)
        self.by_block = (ctypes.c_uint64 * (len(code) // 2))()
        self.pace.by_block = ctypes.addressof(self.by_block)
        self.pace.read_register = _address(uclib.uc_reg_read)
        self.pace.stop = _address(uclib.uc_emu_stop)
        self.pace.sp_register = arm.UC_ARM_REG_SP
        self.pace.primask_register = arm.UC_ARM_REG_PRIMASK
        status = uclib.uc_hook_add(
            self.engine._uch,
            ctypes.byref(ctypes.c_size_t()),
            unicorn.UC_HOOK_BLOCK,
            _address(hook_library(Path(__file__).with_name("hook.c")).samr21_hook),
            _address(ctypes.pointer(self.pace)),
            ctypes.c_uint64(0),
            ctypes.c_uint64(len(code) - 1),
        )
        assert status == unicorn.UC_ERR_OK

    @property
    def sp(self):
        return self._get(arm.UC_ARM_REG_SP)

    def _word(self, address):
        return int.from_bytes(self.engine.mem_read(address, 4), "little")

    def reset(self):
        self._switch(0, on_psp=False)
        self._set(arm.UC_ARM_REG_PRIMASK, 0)
        self._set(arm.UC_ARM_REG_SP, self._word(0))
        self.pc = self._word(4) & ~THUMB

    def _switch(self, exception, on_psp):
        # CONTROL selects the stack only in thread mode.
        self._set(arm.UC_ARM_REG_IPSR, 0)
        self._set(arm.UC_ARM_REG_CONTROL, SPSEL if on_psp else 0)
        self._set(arm.UC_ARM_REG_IPSR, exception)

    def take_exception(self):
        """Enters the handler of the exception that is due, if there is one and PRIMASK allows."""
        number = self.nvic.due
        if number is None or self._get(arm.UC_ARM_REG_PRIMASK):
            return
        sp = self.sp
        xpsr = self._get(arm.UC_ARM_REG_XPSR) | XPSR_THUMB | (XPSR_REALIGNED if sp % 8 else 0)
        sp = sp // 8 * 8 - FRAME.size
        self.engine.mem_write(sp, FRAME.pack(*map(self._get, STACKED), self.pc, xpsr))
        self._set(arm.UC_ARM_REG_SP, sp)

        on_psp = self._get(arm.UC_ARM_REG_CONTROL) & SPSEL
        to_thread = TO_THREAD_ON_PSP if on_psp else TO_THREAD_ON_MSP
        self._set(arm.UC_ARM_REG_LR, TO_HANDLER if self.nvic.active else to_thread)
        self._switch(number, on_psp=False)
        self.nvic.enter(number)
        self.pc = self._word(self.nvic.values["vtor"] + 4 * number) & ~THUMB

    def _return(self, how):
        self.nvic.leave()
        self._switch(self.nvic.active[-1] if self.nvic.active else 0, how == TO_THREAD_ON_PSP)
        sp = self.sp
        *stacked, pc, xpsr = FRAME.unpack(self.engine.mem_read(sp, FRAME.size))
        for register, value in zip(STACKED, stacked, strict=True):
            self._set(register, value)
        self._set(arm.UC_ARM_REG_APSR_NZCV, xpsr & FLAGS)
        self._set(arm.UC_ARM_REG_SP, sp + FRAME.size + (4 if xpsr & XPSR_REALIGNED else 0))
        self.pc = pc & ~THUMB

    def _trapped(self, engine, number, _):
        self._trap = number
        engine.emu_stop()

    def fail(self, fault):
        """Ends the run with this fault, from a callback that has to return a value."""
        self._fault = fault
        self.engine.emu_stop()

    def execute(self):
        """Runs until an alarm or an exception is due, or one ends. True if WFI ended the run."""
        self._trap = self._fault = None
        self.pace.halted = False
        self.pace.stopped_at = NOWHERE
        try:
            self.engine.emu_start(self.pc | THUMB, NOWHERE)
            if self._fault:
                raise self._fault
        except (unicorn.UcError, Fault) as error:
            raise Fault(f"{error}, near {self._get(arm.UC_ARM_REG_PC):#x}") from error
        if self.pace.stopped_at != NOWHERE:
            self.pc = self.pace.stopped_at
            return False
        self.pc = self._get(arm.UC_ARM_REG_PC)
        if self.pc | THUMB in (TO_HANDLER, TO_THREAD_ON_MSP, TO_THREAD_ON_PSP):
            self._return(self.pc | THUMB)
        elif self._trap == TRAP_SVC:
            self.nvic.pend(SVCALL)
        elif self._trap is None and self.engine.mem_read(self.pc - len(WFI), len(WFI)) == WFI:
            return True
        else:
            raise Fault(f"hard fault (QEMU's exception {self._trap}) near {self.pc:#x}")
        return False

"""How deep each stack has been, by the stack pointer and by paint."""

import re
import struct
from dataclasses import dataclass

from support.cortex import RAM
from support.samr21.registers import Fault

NAME = re.compile(r"(^|_)stacks?(\.|$)")
ISR_STACK = "isr_stack"
# The CPU pushes 32 bytes and may align them; to switch threads RIOT pushes nine more registers.
EXCEPTION_FRAME = 32 + 4
CONTEXT = 36


@dataclass
class Stack:
    """Depths are bytes from the array's end, so they include a thread's control block."""

    name: str
    bottom: int
    size: int
    deepest: int = 0  # of the stack pointer
    written: int = 0  # of the paint that is gone

    @property
    def needed(self):
        """With an interrupt at the deepest point."""
        reserve = EXCEPTION_FRAME + (0 if self.name == ISR_STACK else CONTEXT)
        return max(self.deepest + reserve, self.written)

    @property
    def paint(self):
        """Each word holds its address, as RIOT paints with DEVELHELP."""
        words = range(self.bottom, self.bottom + self.size, 4)
        return struct.pack(f"<{len(words)}I", *words)[: self.size]


class Stacks:
    def __init__(self, firmware, engine):
        self._engine = engine
        self._painted = False
        self._stacks = []
        for name, address, size in firmware.objects:
            if NAME.search(name) and address >= RAM:
                taken = any(stack.name == name for stack in self._stacks)
                self._stacks.append(Stack(f"{name}@{address:x}" if taken else name, address, size))

    def holding(self, sp):
        for stack in self._stacks:
            if stack.bottom < sp <= stack.bottom + stack.size:
                return stack
        raise Fault(f"the stack pointer {sp:#x} is in no known stack")

    def reached(self, stack, sp):
        stack.deepest = max(stack.deepest, stack.bottom + stack.size - sp)
        if stack.deepest > stack.size:
            raise Fault(f"{stack.name} of {stack.size} bytes overflowed to {stack.deepest}")

    def paint(self, sp):
        """To be called once the start-up code has cleared the memory."""
        if not self._painted:
            self._painted = True
            for stack in self._stacks:
                free = sp - stack.bottom if stack is self.holding(sp) else stack.size
                self._engine.mem_write(stack.bottom, stack.paint[:free])

    def measure(self):
        for stack in self._stacks if self._painted else ():
            pairs = zip(self._engine.mem_read(stack.bottom, stack.size), stack.paint, strict=True)
            intact = next((at for at, (now, was) in enumerate(pairs) if now != was), stack.size)
            stack.written = max(stack.written, stack.size - intact // 4 * 4)
        return {stack.name: stack for stack in self._stacks}

    def reset(self):
        self.measure()
        self._painted = False

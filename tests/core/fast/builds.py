"""The fast signer, built for each Cortex-M core and for this machine, behind one interface."""

import functools

from support import cortex
from support.driver import ask
from support.paths import ROOT

MODULE = ROOT / "modules/torpor_sign_ed25519_fast"
SOURCES = sorted([*MODULE.glob("*.c"), *MODULE.glob("*.S")])
SIGN = "torpor_ed25519_fast_sign"


@functools.cache
def elf(core, combs=None):
    return cortex.link(core, SOURCES, [f"-DCONFIG_TORPOR_SIGN_FAST_COMBS={combs}"] if combs else [])


class Assembled:
    def __init__(self, core, combs=None):
        self.cpu = cortex.Cortex(elf(core, combs))

    def result(self, function, size, *inputs):
        with self.cpu.scratch():
            if function == "torpor_fast_canonical":
                out, inputs = self.cpu.buffer(*inputs), ()
            else:
                out = self.cpu.buffer(size)
            self.cpu.call(function, out, *inputs)
            return out.read()

    def results(self, function, size, cases):
        """What `function` writes to its first argument, for each tuple of further arguments."""
        return [self.result(function, size, *case) for case in cases]


class Portable:
    """The C kernel and all that uses it, under ASan and UBSan."""

    def results(self, function, size, cases):
        def field(value):
            return value.hex() if isinstance(value, bytes) else f"{value % 256:02x}"

        lines = (" ".join([function, *map(field, case)]) for case in cases)
        return [bytes.fromhex(line) for line in ask("tests/core/fast/fast_driver.c", lines)]


def sign(build, seeds, messages):
    """The public key and the signature for each seed and message."""
    keys = build.results("torpor_ed25519_fast_expand", 64, [(seed,) for seed in seeds])
    publics = build.results("torpor_ed25519_fast_public", 32, [(key,) for key in keys])
    cases = zip(keys, publics, messages, map(len, messages), strict=True)
    return list(zip(publics, build.results(SIGN, 64, cases), strict=True))


def instructions(cpu, start, end):
    """The address and the halfwords of each Thumb instruction in a range that holds only code."""
    while start < end:
        halfwords = tuple(memoryview(cpu.engine.mem_read(start, 4)).cast("H"))
        width = 2 if halfwords[0] >= 0xE800 else 1
        yield start, halfwords[:width]
        start += 2 * width

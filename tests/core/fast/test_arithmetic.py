"""Each routine of the fast signer against Python's integers, and a test of that test."""

import array
import random

import pytest

from core.fast.builds import Assembled, instructions
from core.fast.patterns import KERNEL, ROUTINES


@pytest.mark.parametrize("name", ROUTINES)
def test_a_routine_agrees_with_big_integers(build, name):
    routine = ROUTINES[name]
    outputs = build.results(name, routine.size, map(routine.inputs, routine.cases))
    for case, output in zip(routine.cases, outputs, strict=True):
        assert routine.accepts(case, output), [hex(number) for number in case]


def test_select_gives_each_entry(build):
    entries = [random.Random(index).randbytes(32) for index in range(16)]
    cases = [(b"".join(entries), index) for index in range(16)]
    assert build.results("torpor_fast_select", 32, cases) == entries


def without_carry(first, second=None):
    """The same instruction without the carry that it takes in, or None if it takes none."""
    if second is None:
        plain = {0x4140: 0x1800, 0x4180: 0x1A00}.get(first & 0xFFC0)  # ADCS, SBCS: ADDS, SUBS
        return plain and [plain | (first & 0x38) << 3 | (first & 7) << 3 | first & 7]
    if first & 0xFFF0 == 0xFBE0 and second & 0xF0 == 0x60:  # UMAAL: UMLAL
        return [first, second & ~0xF0]
    wide = {0xEB40: 0xEB00, 0xEB60: 0xEBA0, 0xF140: 0xF100, 0xF160: 0xF1A0}  # ADC, SBC: ADD, SUB
    plain = wide.get(first & 0xFFE0)
    return plain and [plain | first & 0x1F, second]


def carries(cpu, name):
    """Each instruction of a routine that takes in a carry, and the same without."""
    start = cpu.symbols["half_product" if has_halves(cpu, name) else name] & ~1
    end = min(address for address, _ in cpu.functions if address > cpu.symbols[name])
    for address, halfwords in instructions(cpu, start, end):
        if mutant := without_carry(*halfwords):
            yield address, *(array.array("H", code).tobytes() for code in (halfwords, mutant))


def has_halves(cpu, name):
    return name == "torpor_fast_product" and "half_product" in cpu.symbols


@pytest.mark.parametrize("name", KERNEL)
@pytest.mark.parametrize("core", ["m0", "m4"])
def test_dropping_any_one_carry_is_noticed(core, name):
    """Cortex-M3 has the kernel of Cortex-M0."""
    build, routine = Assembled(core), KERNEL[name]

    def is_right(case):
        return routine.accepts(case, build.result(name, routine.size, *routine.inputs(case)))

    mutations = list(carries(build.cpu, name))
    assert len(mutations) >= 7
    unnoticed = []
    for address, original, mutant in mutations:
        build.cpu.patch(address, mutant)
        if all(map(is_right, reversed(routine.cases))):
            unnoticed.append(hex(address))
        build.cpu.patch(address, original)
    assert unnoticed == []
    assert all(map(is_right, routine.cases[-50:]))

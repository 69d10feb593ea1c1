"""What an observer of the bus would see of the fast signer."""

import random

import numpy

from core.fast.builds import SIGN, instructions

MESSAGE_SIZE = 40


def secrets(count):
    """Seeds and messages: the two extremes, and then random ones."""
    rng = random.Random(count)
    cases = [(fill * 32, fill * MESSAGE_SIZE) for fill in (b"\x00", b"\xff")]
    return cases + [(rng.randbytes(32), rng.randbytes(MESSAGE_SIZE)) for _ in range(count - 2)]


def trace(cpu, seed, message):
    """Every instruction and access from a seed to its public key and a signature."""
    with cpu.scratch():
        key, public, signature = cpu.buffer(64), cpu.buffer(32), cpu.buffer(64)
        events = cpu.trace("torpor_ed25519_fast_expand", key, seed)
        events += cpu.trace("torpor_ed25519_fast_public", public, key)
        events += cpu.trace(SIGN, signature, key, public, message, len(message))
    return numpy.asarray(events)


def differences(one, other):
    shared = min(len(one), len(other))
    return int((one[:shared] != other[:shared]).sum()) + abs(len(one) - len(other))


def differences_across(cpu, count):
    traces = (trace(cpu, *case) for case in secrets(count))
    first = next(traces)
    return sum(differences(first, other) for other in traces)


def variable_time_instructions(cpu):
    return long_operations(cpu, trace(cpu, *secrets(3)[-1]))


def long_operations(cpu, events):
    """How many long multiplications and divisions ran. Their encodings share nine bits."""
    events = numpy.asarray(events)
    addresses, counts = numpy.unique(events[events < 2**32], return_counts=True)
    return sum(
        count
        for address, count in zip(addresses.tolist(), counts.tolist(), strict=True)
        if next(instructions(cpu, address, address + 1))[1][0] & 0xFF80 == 0xFB80
    )

"""Operands that force carries, and what each routine must make of them, in Python's integers."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass

P = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
RADIX = 2**256

WORDS = [0, 1, 2, 0xFFFF, 0x1_0000, 0xFFFF_0000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFE]
EDGES = [0, 1, 19, 37, 38, 2**128 - 1, 2**128, RADIX - 2**128, P - 1, P, P + 1, 2**255]
EDGES += [2 * P - 1, 2 * P, 2 * P + 1, RADIX - 1]


def patterned(rng, words=8):
    """Runs of equal words. Runs of zeros and of ones let a carry travel far."""
    number, word = 0, None
    for _ in range(words):
        if word is None or rng.random() < 0.5:
            word = rng.choice([0, 0xFFFF_FFFF, 0xFFFF_FFFF, rng.choice(WORDS), rng.getrandbits(32)])
        number = number << 32 | word
    return number


def pairs(other_for):
    """Edges, patterns, and pairs whose result is a pattern. `other_for` solves for the second."""
    rng = random.Random(25519)
    cases = list(itertools.product(EDGES, repeat=2))
    for _ in range(400):
        a = patterned(rng)
        cases += [(a, patterned(rng)), (a, other_for(a, rng) % RADIX)]
    return cases


def factor_for(a, rng):
    return -(-(patterned(rng) << 256) // a) if a else 0


def foldable():
    cases = pairs(lambda high, rng: patterned(rng) - 38 * high)
    # These make 38 times a word, or a run of words, just pass a power of two.
    cases += [(-(-(k << 32 * n) // 38), 0) for k in range(1, 38) for n in range(1, 9)]
    return [(high * RADIX + low,) for high, low in cases]


def invertible():
    rng = random.Random(19)
    powers = [2**bit - less for bit in range(15, 256, 15) for less in (0, 1)]
    numbers = EDGES + powers + [patterned(rng) for _ in range(40)]
    numbers += [pow(number, -1, P) for number in numbers if number % P]
    return [(number,) for number in numbers if number % P]


def wide_scalars():
    rng = random.Random(252)
    factors = [0, 1, 15, RADIX - 1, RADIX, RADIX**2 // ORDER]
    near = [factor * ORDER + step for factor in factors for step in (-1, 0, 1)]
    return [(number % RADIX**2,) for number in near + [patterned(rng, 16) for _ in range(150)]]


def scalar_triples():
    rng = random.Random(8032)
    cases = list(itertools.product([0, 1, ORDER - 1, RADIX - 1], repeat=3))
    return cases + [(patterned(rng), patterned(rng), patterned(rng)) for _ in range(100)]


@dataclass(frozen=True)
class Routine:
    """With a `modulus`, any result that is congruent to the wanted one is right."""

    wanted: Callable
    cases: list
    modulus: int | None = None
    input_size: int = 32
    size: int = 32

    def inputs(self, case):
        return [number.to_bytes(self.input_size, "little") for number in case]

    def accepts(self, case, output):
        error = int.from_bytes(output, "little") - self.wanted(*case)
        return (error % self.modulus if self.modulus else error) == 0


KERNEL = {
    "torpor_fast_add": Routine(int.__add__, pairs(lambda a, rng: patterned(rng) - a), P),
    "torpor_fast_subtract": Routine(int.__sub__, pairs(lambda a, rng: a - patterned(rng)), P),
    "torpor_fast_fold": Routine(int, foldable(), P, input_size=64),
    "torpor_fast_product": Routine(int.__mul__, pairs(factor_for), size=64),
}
ROUTINES = KERNEL | {
    "torpor_fast_canonical": Routine(lambda a: a % P, [(edge,) for edge in EDGES] + invertible()),
    "torpor_fast_invert": Routine(lambda a: pow(a, -1, P), invertible(), P),
    "torpor_fast_scalar_reduce": Routine(lambda a: a % ORDER, wide_scalars(), input_size=64),
    "torpor_fast_scalar_multiply_add": Routine(
        lambda a, b, c: (a * b + c) % ORDER, scalar_triples()
    ),
}

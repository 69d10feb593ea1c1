"""Prints tables.c, computed from the definitions in RFC 8032 and FIPS 180-4.

Run it as `python3 make_tables.py > tables.c`. A test checks that the two agree.
"""

import itertools
from collections.abc import Iterable, Iterator

P = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P
RADIX = 2**256

TEETH, TOOTH_SPACING, MOST_COMBS = 5, 52, 4
# The smallest table that holds each comb
NEEDED_FROM = (1, 4, 2, 4)

Point = tuple[int, int]


def base_point() -> Point:
    y = 4 * pow(5, -1, P) % P
    square = (y * y - 1) * pow(D * y * y + 1, -1, P) % P
    x = pow(square, (P + 3) // 8, P)
    if x * x % P != square:
        x = x * pow(2, (P - 1) // 4, P) % P
    return (P - x if x % 2 else x), y


def add(one: Point, other: Point) -> Point:
    (x1, y1), (x2, y2) = one, other
    cross = D * x1 * x2 * y1 * y2
    x = (x1 * y2 + x2 * y1) * pow(1 + cross, -1, P)
    y = (y1 * y2 + x1 * x2) * pow(1 - cross, -1, P)
    return x % P, y % P


def multiple(scalar: int, point: Point) -> Point:
    result = (0, 1)
    for bit in f"{scalar % ORDER:b}":
        result = add(result, result)
        if bit == "1":
            result = add(result, point)
    return result


def comb_points(comb: int) -> Iterator[Point]:
    """Half the base point times the sum of a comb's teeth. The highest tooth is positive."""
    first = comb * TOOTH_SPACING // MOST_COMBS
    for teeth in range(2 ** (TEETH - 1), 2**TEETH):
        signs = (1 if teeth >> tooth & 1 else -1 for tooth in range(TEETH))
        total = sum(sign << first + tooth * TOOTH_SPACING for tooth, sign in enumerate(signs))
        yield multiple(total * pow(2, -1, ORDER), base_point())


def number(value: int) -> str:
    words = (f"{value >> shift & 0xFFFF_FFFF:#010x}" for shift in range(0, 256, 32))
    return "{{" + ",".join(words) + "}}"


def comb_lines(comb: int) -> Iterator[str]:
    """Halving the sum and the difference spares each addition a doubling of z."""
    points, half = list(comb_points(comb)), pow(2, -1, P)
    members = {
        "sum": [(y + x) * half for x, y in points],
        "difference": [(y - x) * half for x, y in points],
        "product": [D * x * y for x, y in points],
    }
    yield f"#if CONFIG_TORPOR_SIGN_FAST_COMBS >= {NEEDED_FROM[comb]}"
    yield "{"
    for name, values in members.items():
        yield f"  .{name} = {{"
        yield from (f"    {number(value % P)}," for value in values)
        yield "  },"
    yield "},"
    yield "#endif"


def root_fractions(degree: int, count: int) -> Iterator[int]:
    """The first 64 bits after the point, of the roots of the first primes."""
    primes = (n for n in itertools.count(2) if all(n % factor for factor in range(2, n)))
    for prime in itertools.islice(primes, count):
        root = 0
        for bit in reversed(range(70)):
            if (root | 1 << bit) ** degree <= prime << 64 * degree:
                root |= 1 << bit
        yield root % 2**64


def array_lines(name: str, values: Iterable[int]) -> Iterator[str]:
    words = [f"{value:#018x}," for value in values]
    yield f"\nconst uint64_t torpor_fast_{name}[] = {{"
    yield from ("    " + " ".join(words[at : at + 4]) for at in range(0, len(words), 4))
    yield "};"


def lines() -> Iterator[str]:
    yield "/*\n * SPDX-License-Identifier: MIT\n */\n"
    yield "/* Written by make_tables.py. Do not edit. */\n"
    yield '#include "internal.h"\n\n/* clang-format off */'
    numbers = {
        "prime": P,
        "order": ORDER,
        "order_negated_inverse": -pow(ORDER, -1, RADIX) % RADIX,
        "radix_squared": RADIX**2 % ORDER,
        # Reading a bit as +1/2 or -1/2 takes this much from a scalar, so it is added first.
        "comb_offset": (2 ** (TEETH * TOOTH_SPACING) - 1) * pow(2, -1, ORDER) % ORDER,
    }
    for name, value in numbers.items():
        yield f"const number_t torpor_fast_{name} =\n    {number(value)};"
    yield from array_lines("sha512_initial", root_fractions(2, 8))
    yield from array_lines("sha512_rounds", root_fractions(3, 80))
    yield "\nconst comb_t torpor_fast_combs[] = {"
    for comb in range(MOST_COMBS):
        yield from comb_lines(comb)
    yield "};\n/* clang-format on */"


if __name__ == "__main__":
    print("\n".join(lines()))

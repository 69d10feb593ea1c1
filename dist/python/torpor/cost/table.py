"""Plain tables for the terminal."""

from collections.abc import Callable, Sequence


def table(rows: Sequence[Sequence[str]], align: str, measure: Callable[[str], int] = len) -> str:
    """`align` has a `<` or a `>` for each column. `measure` gives a cell's width on screen."""
    widths = [max(map(measure, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            f"{cell:{side}{width + len(cell) - measure(cell)}}"
            for cell, side, width in zip(row, align, widths, strict=True)
        ).rstrip()
        for row in rows
    )

"""Plain tables for the terminal."""

from collections.abc import Callable, Sequence


def table(rows: Sequence[Sequence[str]], align: str, measure: Callable[[str], int] = len) -> str:
    """`align` has a `<` or a `>` for each column. `measure` gives a cell's width on screen."""
    columns = []
    for cells, side in zip(zip(*rows, strict=True), align, strict=bool(rows)):
        widths = {cell: measure(cell) for cell in set(cells)}
        widest, pad = max(widths.values()), str.ljust if side == "<" else str.rjust
        padded = {cell: pad(cell, widest + len(cell) - width) for cell, width in widths.items()}
        columns.append(map(padded.__getitem__, cells))
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))

"""Compares the files that people read with what the originals say."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterator

from torpor.archive.bundle.container import READINGS, SUMMARY, Container
from torpor.archive.bundle.examination import Examination
from torpor.archive.bundle.summary import summary_lines
from torpor.archive.export import COLUMNS, csv_rows
from torpor.archive.localtime import UTC, in_utc
from torpor.errors import Unusable
from torpor.text import counted

SHOWN_MAX = 20
TEXT_MAX = 300
SEPARATOR = "\0"
KEY = [COLUMNS.index(name) for name in ("identity", "counter", "field")]


def differences(bundle: Container, examination: Examination) -> list[str]:
    """Runs the examination. The order of rows, line ends and the time zone do not matter."""
    found = [f"{name}  added: it is no part of a bundle" for name in bundle.strangers]
    found += _table(bundle, examination)
    found += _summary(bundle, examination)
    more = [f"and {counted(len(found) - SHOWN_MAX, 'more difference')}"] * (len(found) > SHOWN_MAX)
    return [line[:TEXT_MAX] for line in found[:SHOWN_MAX]] + more


def _text(bundle: Container, name: str) -> Iterator[str]:
    return (line.decode("utf-8-sig", "replace") for line in bundle.lines(name))


def _table(bundle: Container, examination: Examination) -> Iterator[str]:
    rows = csv_rows(examination.readings(), examination.register, UTC)
    header = next(rows)
    expected = Counter(in_utc(SEPARATOR.join(row)) for row in rows)
    table, strange = csv.reader(_text(bundle, READINGS)), []
    try:
        if next(table, None) != header:
            yield f"{READINGS}, line 1  edited: the columns are not {','.join(header)}"
            return
        for row in filter(any, table):
            if expected[text := in_utc(SEPARATOR.join(row))] > 0:
                expected[text] -= 1
            else:
                strange.append((table.line_num, row))
    except csv.Error as error:
        raise Unusable(f"{READINGS}, line {table.line_num}: {error}") from None
    absent: dict[tuple[str, ...], list[list[str]]] = {}
    for text in expected.elements():
        absent.setdefault(_key(row := text.split(SEPARATOR)), []).append(row)
    for number, row in strange:
        if absent.get(_key(row)):
            yield f"{READINGS}, line {number}  edited: {_changes(row, absent[_key(row)].pop())}"
        else:
            yield f"{READINGS}, line {number}  added: no original has {','.join(row)}"
    for row in itertools.chain.from_iterable(absent.values()):
        yield f"{READINGS}  removed: {','.join(row)}"


def _key(row: list[str]) -> tuple[str, ...]:
    return tuple(row[column] for column in KEY) if len(row) == len(COLUMNS) else ()


def _changes(row: list[str], true: list[str]) -> str:
    cells = zip(COLUMNS, row, true, strict=True)
    return ", ".join(f"{c} is {a!r}, not {b!r}" for c, a, b in cells if in_utc(a) != b)


def _summary(bundle: Container, examination: Examination) -> Iterator[str]:
    pairs = itertools.zip_longest(_text(bundle, SUMMARY), summary_lines(examination, UTC))
    for number, (line, true) in enumerate(pairs, 1):
        if in_utc(line or "").rstrip() != in_utc(true or "").rstrip():
            words = (true or "").strip()
            yield f"{SUMMARY}, line {number}  edited: by the originals it is {words!r}"
            return

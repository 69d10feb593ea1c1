"""Lists of sensors: a spreadsheet's export, or a scanner's bare lines."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from torpor.errors import Unusable
from torpor.site import files
from torpor.site.identity import bare, is_identity, parse_identity
from torpor.site.limit_columns import LimitColumns
from torpor.site.limits import Limit
from torpor.site.names import Label
from torpor.text import cell, say, uncell

COLUMNS = ["identity", "name", "location"]
SEPARATORS = ",;\t|"
# A heading counts in any letter case, and after words such as "sensor".
HEADINGS = {
    "identity": ("identity", "id", "identifier"),
    "name": ("name", "label"),
    "location": ("location", "room", "place"),
}
HEADING_START = re.compile(r"^(sensor|device|node|torpor)('?s)? ?(?=.)")
OTHER = "other: "
ROW_MAX = 2**16
ROWS_MAX = 2**20
COLUMNS_MAX = 2**14  # as in a spreadsheet
LAYOUT_SAMPLE = 2**20
COMMENT_STARTS = ("#", "```")
TITLE_ROWS_MAX = 50
TEXT_MAX = 200
ERRORS_SHOWN = 20
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
HEX_RUN = re.compile(r"[0-9a-f]{16}")
# Only hex, a spreadsheet's rounding, or one word of about the right length
DAMAGED_IDENTITY = re.compile(r"[0-9a-f]+|\d[.,]\d+e\+\d+|\w{30,34}")


@dataclass(frozen=True)
class Layout:
    separator: str
    columns: list[str]
    header_line: int = 0  # 0 without a header
    unrelated: frozenset[int] = (
        frozenset()
    )  # columns that are no limits, in spite of their headings

    @cached_property
    def others(self) -> dict[int, str]:
        pairs = enumerate(self.columns)
        return {at: item.removeprefix(OTHER) for at, item in pairs if item.startswith(OTHER)}

    @cached_property
    def limits(self) -> LimitColumns:
        return LimitColumns({at: s for at, s in self.others.items() if at not in self.unrelated})


@dataclass
class Sheet:
    sensors: dict[str, Label] = field(default_factory=dict)
    has_limits: bool = False  # it has columns for them, so a blank cell means that there is none
    limits: dict[str, dict[str, Limit]] = field(default_factory=dict)  # by identity and field
    place_limits: dict[str, dict[str, Limit]] = field(default_factory=dict)  # in lower case


def _lines(text: str) -> Iterator[str]:
    for number, line in enumerate(LINE.finditer(text), 1):
        if number > ROWS_MAX:
            raise Unusable(f"more than {ROWS_MAX:,} lines")
        if line.end() - line.start() > ROW_MAX:
            raise Unusable(f"line {number}: longer than {ROW_MAX:,} characters")
        yield line[0].rstrip("\r\n") + "\n"


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds something, with the line that it starts on."""
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if len(row) > COLUMNS_MAX:
                raise csv.Error(f"more than {COLUMNS_MAX:,} columns")
            if strict and reader.line_num > line and any(map(_holds_a_row, row)):
                raise csv.Error("a quotation mark is not closed")
            if "".join(row).replace("\ufeff", "").strip():
                yield line, [item and " ".join(item.replace("\ufeff", "").split()) for item in row]
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise Unusable(f"line {line}: {error}") from None


def _holds_a_row(item: str) -> bool:
    later_lines = item.partition("\n")[2]
    return any(map(is_identity, re.split(f'[{SEPARATORS}\n"]', later_lines)))


def _headings(cells: list[str]) -> list[str]:
    """The columns' meanings. A column's own name beats its synonyms: `id` may be a row number."""
    words = [re.sub(r"[\s_.:#*-]+", " ", item.casefold()).strip() for item in cells]
    short = [HEADING_START.sub("", word) for word in words]
    headings = [OTHER + item.casefold() if item else "" for item in cells]
    for column, synonyms in HEADINGS.items():
        for candidates, wanted in ((words, (column,)), (short, (column,)), (short, synonyms)):
            if places := [at for at, word in enumerate(candidates) if word in wanted]:
                for at in places:
                    headings[at] = column
                break
    return headings


def _layout(text: str) -> Layout:
    """The first row that has the heading `identity`, or that starts with an identity, decides."""
    text, found = text[:LAYOUT_SAMPLE], []
    for separator in SEPARATORS:
        for line, cells in itertools.islice(_rows(text, separator, strict=False), TITLE_ROWS_MAX):
            header = Layout(separator, _headings(cells), line)
            if "identity" in header.columns and not any(map(is_identity, cells)):
                found.append((0, -len(cells), header))
            elif "location" in header.columns and header.limits:
                found.append((line, -len(cells), header))  # only the limits of places
            if is_identity(cells[0]):
                found.append((line, -len(cells), Layout(separator, COLUMNS)))
            if any(map(is_identity, cells)):
                break
    if not found:
        return Layout(max(SEPARATORS, key=text.count), COLUMNS)
    layout = min(found, key=lambda candidate: candidate[:2])[2]
    if not layout.header_line:
        return Layout(_separator_after_identity(text) or layout.separator, COLUMNS)
    for column in COLUMNS:
        if layout.columns.count(column) > 1:
            raise Unusable(f"line {layout.header_line}: two columns could be the {column}")
    return layout


def _separator_after_identity(text: str) -> str | None:
    match = re.search(rf'^[0-9A-Fa-f: "-]{{32,}}([{SEPARATORS}])', text, re.MULTILINE)
    return match[1] if match else None


def _is_title(cells: list[str]) -> bool:
    if any(HEX_RUN.search(bare(item)) for item in cells):
        return False
    return not DAMAGED_IDENTITY.fullmatch(cells[0].replace(":", "").lower())


def _says_nothing(cells: list[str], layout: Layout) -> bool:
    """A comment or a repeated header. A name in the first column may start with # too."""
    identity = _identity_cell(cells, layout)
    names_a_sensor = layout.columns[0] != "identity" and identity
    comment = cells[0].startswith(COMMENT_STARTS) and not names_a_sensor
    return comment or (not is_identity(identity) and _headings(cells) == layout.columns)


def _check_title(cells: list[str], line: int) -> None:
    """Headings that are passed over would leave the columns' order to a guess."""
    headings = _headings(cells)
    is_header = sum(map(bool, cells)) >= len(COLUMNS) or any(h in COLUMNS for h in headings)
    if is_header and headings[1 : len(COLUMNS)] != COLUMNS[1 : len(cells)]:
        shown = ", ".join(cells)[:60]
        raise Unusable(
            f"line {line}: {shown!a} has no column called identity; name the columns "
            "identity, name and location, or start a title with #"
        )


def _tell_unused(layout: Layout, *, limits: bool) -> None:
    """A column that was meant as a limit must not be passed over in silence."""
    lacking = " or ".join(column for column in COLUMNS if column not in layout.columns)
    known = layout.limits.used | layout.unrelated
    unused = [item for at, item in layout.others.items() if at not in known]
    if unused and (lacking or limits):
        shown = ", ".join(ascii(item[:60]) for item in unused[:ERRORS_SHOWN])
        cause = f"no column is called {lacking}; " * bool(lacking)
        say(f"line {layout.header_line}: {cause}columns not used: {shown}")


def _without_unrelated(text: str, layout: Layout) -> Layout:
    rows = _rows(text, layout.separator, strict=True)
    body = (
        row for line, row in rows if line > layout.header_line and not _says_nothing(row, layout)
    )
    unrelated = layout.limits.unrelated(body)
    for at in sorted(unrelated):
        say(f"the column {layout.others[at]!a} sets no limit, since it holds no plain number")
    return replace(layout, unrelated=unrelated)


def _limited_place(cells: list[str], layout: Layout) -> str:
    """The place, if the row has only a place and limits."""
    if not layout.limits.filled(cells) or any(map(is_identity, cells)):
        return ""
    row = dict(zip(layout.columns, cells, strict=False))
    return "" if row.get("identity") or row.get("name") else uncell(row.get("location", ""))


def _add_limits(known: dict[str, Limit], cells: list[str], layout: Layout, place: str = "") -> None:
    spills = layout.separator == "," and len(cells) > len(layout.columns)
    if spills and layout.limits.looks_split(cells):
        raise Unusable("more cells than columns; put a number with a decimal comma in quotes")
    for found in layout.limits.read(cells):
        limit = replace(found, place=place)
        if known.setdefault(limit.field, limit) != limit:
            raise Unusable(f"an earlier line gives it other limits for {limit.field}")


def _entry(cells: list[str], layout: Layout) -> tuple[str, Label]:
    row = dict(zip(layout.columns, cells, strict=False))
    if not row.get("identity"):
        raise Unusable("no identity" if layout.header_line else "no identity in the first column")
    identity = parse_identity(row["identity"])
    label = Label(uncell(row.get("name", "")), uncell(row.get("location", "")))
    if is_identity(label.name) and bare(label.name) != identity and not layout.header_line:
        raise Unusable("two identities on one line")
    if max(len(label.name), len(label.location)) > TEXT_MAX:
        raise Unusable(f"a name or location has more than {TEXT_MAX} characters")
    return identity, label


def _merged(earlier: Label, later: Label) -> Label:
    pairs = [(earlier.name, later.name), (earlier.location, later.location)]
    if any(one and other and one != other for one, other in pairs):
        raise Unusable("this identity is on an earlier line with another name or location")
    return Label(*(one or other for one, other in pairs))


def _add_row(sheet: Sheet, cells: list[str], layout: Layout) -> None:
    if any(cells[len(layout.columns) :]):
        raise Unusable(f"more cells than columns; put text with {layout.separator!a} in quotes")
    if place := _limited_place(cells, layout).casefold():
        if sheet.has_limits:
            _add_limits(sheet.place_limits.setdefault(place, {}), cells, layout, place)
        return
    identity, label = _entry(cells, layout)
    sheet.sensors[identity] = _merged(sheet.sensors.get(identity, label), label)
    if sheet.has_limits:
        _add_limits(sheet.limits.setdefault(identity, {}), cells, layout)


def _parse(text: str, layout: Layout, *, blanks: bool, limits: bool = False) -> Sheet:
    sheet = Sheet(has_limits=limits and bool(layout.limits))
    sensors = sheet.sensors
    if sheet.has_limits:
        try:
            layout.limits.check()
        except Unusable as error:
            raise Unusable(f"line {layout.header_line}: {error.message}") from None
    errors: list[str] = []
    title: tuple[list[str], int] | None = None
    for line, cells in _rows(text, layout.separator, strict=True):
        if line <= layout.header_line or _says_nothing(cells, layout):
            continue
        if blanks and layout.header_line and not _identity_cell(cells, layout):
            continue
        if not (layout.header_line or sensors or errors) and _is_title(cells):
            if line >= TITLE_ROWS_MAX:
                raise Unusable(f"no identity or heading in the first {TITLE_ROWS_MAX} lines")
            say(f"line {line} is taken for a title: {cells[0][:60]!a}")
            title = cells, line
            continue
        try:
            _add_row(sheet, cells, layout)
        except Unusable as error:
            errors.append(f"line {line}: {error.message}")
        if len(errors) > ERRORS_SHOWN:
            errors[-1] = f"and more bad rows, from line {line}"
            break
    if errors:
        raise Unusable("\n".join(errors))
    if title and any(label != Label() for label in sensors.values()):
        _check_title(*title)
    return sheet


def parse_sheet(text: str, *, blanks: bool = False) -> dict[str, Label]:
    """With `blanks` the list is a plan, whose rows may still lack their identities."""
    return _parse(text, _layout(text), blanks=blanks).sensors


def read_sheet(path: Path, encoding: str | None = None) -> dict[str, Label]:
    return read_whole_sheet(path, encoding, limits=False).sensors


def read_whole_sheet(path: Path, encoding: str | None, *, limits: bool) -> Sheet:
    text = files.read_text(path, encoding)
    with files.naming(path):
        layout = _layout(text)
        if limits and layout.limits:
            layout = _without_unrelated(text, layout)
        sheet = _parse(text, layout, blanks=False, limits=limits)
        if not sheet.sensors and not sheet.place_limits:
            raise Unusable("no identities; expected one a line, or a column called `identity`")
    _tell_unused(layout, limits=limits)
    return sheet


def _identity_cell(cells: list[str], layout: Layout) -> str:
    return dict(zip(layout.columns, cells, strict=False)).get("identity", "")


def _planned_line(text: str, layout: Layout, label: Label) -> int | None:
    """The first row without an identity that has the name, or else the place, of `label`."""
    for line, cells in _rows(text, layout.separator, strict=True) if layout.header_line else ():
        if line <= layout.header_line or _identity_cell(cells, layout):
            continue
        if _limited_place(cells, layout):
            continue
        row = dict(zip(layout.columns, (uncell(item).casefold() for item in cells), strict=False))
        name, location = row.get("name", ""), row.get("location", "")
        if label.name:
            fits = name == label.name.casefold() and (
                not (location and label.location) or location == label.location.casefold()
            )
        elif label.location:
            fits = location == label.location.casefold()
        else:
            fits = bool(name or location) and not _says_nothing(cells, layout)
        if fits:
            return line
    return None


def with_row(text: str, identity: str, label: Label) -> str:
    """The list with one more sensor, in its planned row or else at the end."""
    text = text if text.strip() else ",".join(COLUMNS)
    layout = _layout(text)
    row = {"identity": identity, "name": cell(label.name), "location": cell(label.location)}
    for column, value in row.items():
        if value and column not in layout.columns:
            raise Unusable(f"the list has no column called {column}")
    ending = "\r\n" if "\r\n" in text else "\n"
    before, after = text.rstrip("\r\n") + ending, ""
    planned: list[str] = []
    if line := _planned_line(text, layout, label):
        lines = LINE.findall(text)
        reader = csv.reader(lines[line - 1 :], delimiter=layout.separator, skipinitialspace=True)
        planned = next(reader)
        before, after = "".join(lines[: line - 1]), "".join(lines[line - 1 + reader.line_num :])
    output = io.StringIO()
    csv.writer(output, delimiter=layout.separator, lineterminator=ending).writerow(
        item if item.strip() else row.get(column, "")
        for column, item in itertools.zip_longest(layout.columns, planned, fillvalue="")
    )
    return before + output.getvalue() + after

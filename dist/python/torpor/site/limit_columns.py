"""The columns of a sheet that hold limits, with numbers and times as people write them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from torpor.errors import Unusable
from torpor.parameters import seconds
from torpor.signed.readings import NAME
from torpor.site.limits import LIFTED, Limit, plain_unit

FIELD = rf"(?:{NAME.pattern}/)?{NAME.pattern}"
PARTS = {
    "min": r"min|minimum|low|lower limit",
    "max": r"max|maximum|high|upper limit",
    "for": r"for|duration|delay",
}
BETWEEN = r"[\s_.:-]+"
HEADING_UNIT = re.compile(r"\s*(?:[(\[](?:in )?(.*)[)\]]|(?:in |/ ?)?([°%].*))$")
TIME_UNIT = re.compile(rf"(.*(?:{PARTS['for']})){BETWEEN}(?:in )?(s|seconds|min|minutes|h|hours)")
HEADING_MAX = 200
FIELD_HEADINGS = ("field", "quantity", "measurement")
BLANKS = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a")
NONE = "none"
CELL_MAX = 60
MINUS_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
QUANTITY = re.compile(r"'?([+-]?) ?([0-9.,' ]*[0-9](?:e[+-]?[0-9]{1,2})?) ?([^\d\s.,+-]\S*)?")
PLAIN = re.compile(r"[0-9]*[.,]?[0-9]+(e[+-]?[0-9]+)?")
GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,' ])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
CLOCK = re.compile(r"([0-9]{1,4}):([0-5][0-9]):([0-5][0-9])")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _quantity(text: str) -> tuple[Decimal, str]:
    match = QUANTITY.fullmatch(text.translate(MINUS_SIGNS)) if len(text) <= CELL_MAX else None
    sign, number, unit = match.groups("") if match else ("", "", "")
    if AMBIGUOUS.fullmatch(number):
        whole = re.sub("[.,]", "", number)
        advice = f"write {sign}{whole}, or {sign}{number}0 if it is a fraction"
        raise Unusable(f"{text!a} can be read in two ways; {advice}")
    if grouped := GROUPED.fullmatch(number):
        number = number.replace(grouped[1], "")
    if not PLAIN.fullmatch(number):
        raise Unusable(f"{text[:CELL_MAX]!a} is not a number such as -17.5")
    return Decimal(sign + number.replace(",", ".")).normalize(), unit


def _reads_as_bound(text: str) -> bool:
    short = len(text) <= CELL_MAX
    return text == NONE or (short and bool(QUANTITY.fullmatch(text.translate(MINUS_SIGNS))))


def _duration(text: str, heading_unit: str) -> int:
    if clock := CLOCK.fullmatch(text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
    try:
        number, unit = _quantity(text)
        if number and not (unit or heading_unit):
            raise ValueError
        return round(seconds(f"{number:f}{unit.rstrip('.') or heading_unit}"))
    except (Unusable, ValueError):
        raise Unusable(
            f"{text[:CELL_MAX]!a} is not a time with a unit, such as 15 min, 2 h or 0:15:00"
        ) from None


@dataclass(frozen=True, slots=True)
class Column:
    at: int
    heading: str
    field: str  # empty if the row names it
    part: str
    unit: str


def _column(at: int, heading: str) -> Column | None:
    if len(heading) > HEADING_MAX:
        return None
    words, unit = _plain(heading), ""
    if found := HEADING_UNIT.search(words):
        words, unit = words[: found.start()], found[1] or found[2] or ""
    elif found := TIME_UNIT.fullmatch(words):
        words, unit = found.groups()
    for part, synonyms in PARTS.items():
        shapes = [rf"()(?:{synonyms})", rf"({FIELD}?){BETWEEN}(?:{synonyms})"]
        shapes += [rf"{part}(?:imum)?{BETWEEN}({FIELD})"] * (part != "for")
        for shape in shapes:
            if found := re.fullmatch(shape, words.strip(" .:*")):
                return Column(at, heading, found[1], part, unit)
    return None


class LimitColumns:
    """Either `temp min`, `temp max` and `temp for`, or `field`, `min`, `max` and `for`."""

    def __init__(self, headings: dict[int, str]) -> None:
        """`headings` are in lower case, by their position."""
        found = [column for pair in headings.items() if (column := _column(*pair))]
        bounded = {column.field for column in found if column.part != "for"}
        # Alone, "used for" or "duration" is some other column.
        self._columns = [c for c in found if c.field in bounded or (bounded and not c.field)]
        named = {text: at for at, text in headings.items()} if "" in bounded else {}
        self._field_at = next((named[word] for word in FIELD_HEADINGS if word in named), None)
        self._unit_at = named.get("unit")
        self.used = {column.at for column in self._columns} | {self._field_at, self._unit_at}

    def __bool__(self) -> bool:
        return bool(self._columns)

    def unrelated(self, rows: Iterable[list[str]]) -> frozenset[int]:
        """The columns that only sound like limits, such as a `max load` that holds no number."""
        timed = {column.field for column in self._columns if column.part == "for" and column.field}
        doubted = [c for c in self._columns if c.part != "for" and c.field not in timed]
        # Blank cells lift limits, but not in a column that says of no field.
        wordy = {""} if self._field_at is None else set()
        for cells in rows:
            for column in doubted:
                if text := _cell(cells, column.at):
                    wordy.add(column.field)
                    if _reads_as_bound(text):
                        doubted = [c for c in doubted if c.field != column.field]
            if not doubted:
                break
        return frozenset(column.at for column in doubted if column.field in wordy)

    def check(self) -> None:
        seen = set()
        for column in self._columns:
            if not column.field and column.part != "for" and self._field_at is None:
                raise Unusable(
                    f"the column {column.heading!a} does not say of what; call it like "
                    f"`temp {column.part}`, add a column called field, or give --no-limits"
                )
            if (key := (column.field, column.part)) in seen:
                raise Unusable(f"two columns could be the {' '.join(key).strip()}")
            seen.add(key)

    def filled(self, cells: list[str]) -> bool:
        return any(_cell(cells, column.at) for column in self._columns)

    def looks_split(self, cells: list[str]) -> bool:
        """Whether a decimal comma may have been taken for a separator."""
        pairs = (",".join(cells[column.at : column.at + 2]) for column in self._columns)
        return any(re.match(r"[+-]?[0-9]+,[0-9]", pair) for pair in pairs)

    def read(self, cells: list[str]) -> Iterator[Limit]:
        """The limits in one row."""
        filled = [column for column in self._columns if _cell(cells, column.at)]
        # A duration without a field counts for every limit in its row.
        shared = [column for column in filled if (column.field, column.part) == ("", "for")]
        for field in dict.fromkeys(c.field for c in filled if c not in shared):
            yield self._limit(field, [*shared, *(c for c in filled if c.field == field)], cells)
        if filled and filled == shared:
            if not _cell(cells, self._field_at):
                return
            yield self._limit("", shared, cells)

    def _limit(self, field: str, columns: list[Column], cells: list[str]) -> Limit:
        units = set() if field else {_cell(cells, self._unit_at)}
        field = field or _cell(cells, self._field_at).rstrip(".")
        if not re.fullmatch(FIELD, field):
            raise Unusable(f"the field {field[:CELL_MAX]!a} is not a value's name, such as temp")
        bounds, wait = {}, None
        for column in columns:
            text = _cell(cells, column.at)
            try:
                if column.part == "for":
                    wait = 0 if text == NONE else _duration(text, column.unit)
                elif text == NONE:
                    bounds[column.part] = LIFTED if column.part == "max" else -LIFTED
                else:
                    bounds[column.part], unit = _quantity(text)
                    units |= {unit, column.unit}
            except Unusable as error:
                raise Unusable(f"{column.heading}: {error.message}") from None
        unit, *others = sorted(set(map(plain_unit, units)) - {""}) or [""]
        if others:
            raise Unusable(f"the limits of {field} are both in {unit} and in {others[0]}")
        low, high = bounds.get("min"), bounds.get("max")
        if low is not None and high is not None and low > high:
            raise Unusable(f"the min of {field}, {low:f}, is above its max, {high:f}")
        return Limit(field, low, high, wait, unit)


def _cell(cells: list[str], at: int | None) -> str:
    text = _plain(cells[at]) if at is not None and at < len(cells) else ""
    return "" if text in BLANKS else text

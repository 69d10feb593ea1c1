"""What readings and batches say, as doc/spec/readings.md specifies."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, IntEnum
from typing import Any, cast

from torpor.errors import Refused, Unusable
from torpor.signed.codec import from_base64url, from_cbor, from_json, is_uint
from torpor.signed.envelope import Envelope, Kind
from torpor.signed.keys import IDENTITY_SIZE
from torpor.text import diagnostic

OBJECT_MAX = 896
FIELDS_MAX = 16
UNIT_MAX = 16
STRING_MAX = 64
EXPONENT_MAX = 32
MANTISSA_LIMIT = 2**63
TIME_MAX = 253_402_300_799  # the last second of the year 9999
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9:._-]{0,47}")
UNIT = re.compile(r"[!#-\[\]-~\xa1-\u07ff]*")
BASE_NAME = re.compile(r"[0-9a-f]{32}:")
TEXT = re.compile(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]*")
SENML_LABELS = {-2: "bn", 0: "n", 1: "u", 2: "v", 3: "vs", 4: "vb", 8: "vd"}
PRIVATE_KINDS = (Kind.PRIVATE_READING, Kind.PRIVATE_BATCH)
READING_KINDS = (Kind.READING, Kind.BATCH, *PRIVATE_KINDS)
A128CTR = -65534
EPOCH_SIZE, KEY_ID_SIZE = 2, 18
NUMBER_WIDTH, BOOLEAN_WIDTH, STRING_STEP = 9, 1, 16


class Type(IntEnum):
    """By the SenML label that holds such a value."""

    NUMBER = 2
    TEXT = 3
    BOOLEAN = 4
    BYTES = 8

    @property
    def word(self) -> str:
        return self.name.lower()


TYPES = {Decimal: Type.NUMBER, str: Type.TEXT, bool: Type.BOOLEAN, bytes: Type.BYTES}
TYPE_OF_LABEL = {SENML_LABELS[kind]: kind for kind in Type}
Datum = Decimal | str | bool | bytes
Field = tuple[str, str | Type]  # its name, then the unit of its numbers or else its type


@dataclass(frozen=True, slots=True)
class Value:
    name: str
    datum: Datum
    unit: str = ""

    @property
    def type(self) -> Type:
        return TYPES[type(self.datum)]

    @property
    def number(self) -> Decimal | None:
        """For graphs and metrics, in which a boolean is 0 or 1."""
        return Decimal(self.datum) if isinstance(self.datum, Decimal | bool) else None

    @property
    def field(self) -> Field:
        return self.name, self.unit if self.type is Type.NUMBER else self.type

    def __str__(self) -> str:
        return f"{self.name} {diagnostic(self.datum)} {self.unit}".rstrip()


class Privacy(Enum):
    """By the word that stands beside `verified`."""

    CLEAR = ""
    LOCKED = "private"  # it has no values
    DECRYPTED = "decrypted"  # its values must not be written to disk unasked

    @property
    def words(self) -> list[str]:
        return [self.value] if self.value else []


@dataclass(frozen=True, slots=True)
class Sample:
    counter: int
    time: int | None
    values: tuple[Value, ...]
    privacy: Privacy = Privacy.CLEAR


@dataclass(frozen=True, slots=True)
class Encrypted:
    """The values of a private reading or batch, which `Keyring.open` decrypts."""

    fields: tuple[Field, ...]
    key_id: bytes
    ciphertext: bytes

    @property
    def epoch(self) -> int:
        return int.from_bytes(self.key_id[:EPOCH_SIZE], "big")

    @property
    def check(self) -> bytes:
        return self.key_id[EPOCH_SIZE:]


@dataclass(frozen=True, slots=True)
class Content:
    """One reading, or a batch of them."""

    topic: str
    counter: int
    samples: tuple[Sample, ...]
    identity: str | None = None  # a clear batch names none
    skipped: tuple[range, ...] = ()
    encrypted: Encrypted | None = None

    @property
    def locked(self) -> bool:
        return bool(self.samples) and self.samples[0].privacy is Privacy.LOCKED

    @property
    def newest(self) -> int:
        """The counter of its newest reading, or 0."""
        return self.samples[-1].counter if self.samples else 0


def read_content(envelope: Envelope) -> Content:
    envelope.expect(*READING_KINDS)
    topic = _name(envelope.header("tpn"), "topic")
    if envelope.kind in PRIVATE_KINDS:
        return _private(envelope, topic)
    if envelope.kind is Kind.BATCH:
        return _batch(from_cbor(envelope.payload), topic, envelope.counter)
    records = _records(envelope)
    base_name = records[0].pop("bn", None)
    if not isinstance(base_name, str) or not BASE_NAME.fullmatch(base_name):
        raise Unusable("the base name is not an identity")
    values = tuple(_value(record, envelope.is_jws) for record in records)
    sample = Sample(envelope.counter, _time(envelope.header("tpi")), values)
    return Content(topic, envelope.counter, (sample,), base_name[:-1])


def content_of(envelope: Envelope, identity: str, topic: str) -> Content:
    """The content, if it belongs where it was found."""
    content = read_content(envelope)
    if content.topic != topic:
        raise Refused(f"signed for another topic, {content.topic}")
    if content.identity not in (None, identity):
        raise Refused(f"signed as another sensor, {content.identity}")
    return content


def _name(item: Any, what: str) -> str:
    if not isinstance(item, str) or not NAME.fullmatch(item):
        raise Unusable(f"the {what}'s name is missing or has forbidden characters")
    return item


def _unit(item: Any) -> str:
    if not isinstance(item, str) or not UNIT.fullmatch(item) or len(item.encode()) > UNIT_MAX:
        raise Unusable("a unit is too long or has forbidden characters")
    return item


def _time(item: Any) -> int | None:
    if item is not None and not is_uint(item, TIME_MAX):
        raise Unusable("the time is out of range")
    return item or None


def _number(item: Any) -> Decimal:
    if type(item) not in (int, Decimal) or not (number := Decimal(item)).is_finite():
        raise Unusable("a value is not an exact decimal")
    # JSON spells out a positive exponent, so the mantissa cannot be checked apart from it.
    too_fine = int(number.as_tuple().exponent) < -EXPONENT_MAX
    if too_fine or number.adjusted() >= EXPONENT_MAX + len(str(MANTISSA_LIMIT)):
        raise Unusable("a value is out of range")
    return number


def _typed(item: Any, kind: Type) -> Datum:
    if TYPES.get(type(item)) is not kind:
        raise Unusable(f"a value does not have its field's type, {kind.word}")
    if kind is Type.TEXT and not TEXT.fullmatch(item):
        raise Unusable("a text has control characters")
    if kind is not Type.BOOLEAN and len(item.encode() if kind is Type.TEXT else item) > STRING_MAX:
        raise Unusable(f"a value is longer than {STRING_MAX} bytes")
    return cast(Datum, item)


def _records(envelope: Envelope) -> list[dict[Any, Any]]:
    records = (from_json if envelope.is_jws else from_cbor)(envelope.payload)
    if not isinstance(records, list) or not 0 < len(records) <= FIELDS_MAX:
        raise Unusable(f"the payload is not 1 to {FIELDS_MAX} SenML records")
    if not all(isinstance(record, dict) for record in records):
        raise Unusable("a SenML record is not a map")
    if envelope.is_jws:
        return records
    return [{SENML_LABELS.get(k): v for k, v in record.items()} for record in records]


def _value(record: dict[Any, Any], is_json: bool) -> Value:
    name = _name(record.get("n"), "value")
    if record.keys() <= {"n", "u", "v"}:
        return Value(name, _number(record.get("v")), _unit(record.get("u", "")))
    # Other fields, such as a base value, would change what the record means.
    label, *others = record.keys() - {"n"}
    if others or label not in TYPE_OF_LABEL:
        raise Unusable("a SenML record has fields that readings do not use")
    kind, item = TYPE_OF_LABEL[label], record[label]
    if is_json and kind is Type.BYTES:
        item = from_base64url(item, "a value")
    return Value(name, _typed(item, kind))


def _field(name: Any, unit: Any) -> Field:
    typed = type(unit) is int and unit in (Type.TEXT, Type.BOOLEAN, Type.BYTES)
    return _name(name, "value"), Type(unit) if typed else _unit(unit)


def read_template(item: Any) -> tuple[str, list[Field]]:
    """The topic and its fields."""
    if not isinstance(item, list) or len(item) % 2 == 0 or not 0 < len(item) // 2 <= FIELDS_MAX:
        raise Unusable("malformed template")
    return _name(item[0], "topic"), list(map(_field, item[1::2], item[2::2]))


def read_sample(counter: int, items: list[Any], fields: list[Field]) -> Sample:
    """From the compact form: a value or null for each field, then perhaps a time."""
    values = []
    for name, unit in fields:
        match items:
            case [None, *items]:
                pass
            case [item, *rest] if isinstance(unit, Type):
                values.append(Value(name, _typed(item, unit)))
                items = rest
            case [exponent, mantissa, *items] if type(exponent) is int and type(mantissa) is int:
                if abs(exponent) > EXPONENT_MAX or not -MANTISSA_LIMIT <= mantissa < MANTISSA_LIMIT:
                    raise Unusable("a value is out of range")
                values.append(Value(name, Decimal(f"{mantissa}E{exponent}"), str(unit)))
            case _:
                raise Unusable("the values do not fit the template")
    if not values or len(items) > 1:
        raise Unusable("the values do not fit the template")
    return Sample(counter, _time(items[0] if items else None), tuple(values))


def _fields_of(template: Any, topic: str) -> list[Field]:
    template_topic, fields = read_template(template)
    if template_topic != topic:
        raise Unusable("the template is for another topic")
    return fields


def _batch(item: Any, topic: str, counter: int) -> Content:
    match item:
        case [template, list(entries), list(skipped)]:
            fields = _fields_of(template, topic)
        case _:
            raise Unusable("malformed batch")
    samples = _entries(entries, counter, lambda number, items: read_sample(number, items, fields))
    return Content(topic, counter, samples, None, _skipped(skipped, counter))


def _entries(
    entries: list[Any], counter: int, read: Callable[[int, list[Any]], Sample]
) -> tuple[Sample, ...]:
    samples = []
    limit = counter
    for entry in entries:
        if not isinstance(entry, list) or not entry or not is_uint(entry[0], limit - 1):
            raise Unusable("the batch's readings are malformed or out of order")
        limit = entry[0]
        samples.append(read(counter - limit, entry[1:]))
    if limit == 0:
        raise Unusable("a reading has its batch's counter")
    return tuple(samples)


def _skipped(skipped: list[Any], counter: int) -> tuple[range, ...]:
    if len(skipped) % 2:
        raise Unusable("malformed batch")
    ranges = []
    for back, count in zip(skipped[::2], skipped[1::2], strict=True):
        if not is_uint(back, counter) or not is_uint(count, back):
            raise Unusable("the batch's skipped numbers are out of range")
        ranges.append(range(counter - back, counter - back + count))
    return tuple(ranges)


def initial_block(counter: int) -> bytes:
    return counter.to_bytes(8, "big") + bytes(8)


def width(field: Field) -> int:
    """The bytes that a private value takes; for text and bytes, the fewest."""
    if not isinstance(field[1], Type):
        return NUMBER_WIDTH
    return BOOLEAN_WIDTH if field[1] is Type.BOOLEAN else STRING_STEP


def _locked(counter: int, times: Sequence[Any]) -> Sample:
    if len(times) > 1:
        raise Unusable("an entry of a private batch has more than a time")
    return Sample(counter, _time(times[0] if times else None), (), Privacy.LOCKED)


def _private(envelope: Envelope, topic: str) -> Content:
    if envelope.is_jws:
        raise Unusable("a JWS cannot be private")
    counter = envelope.counter
    samples: tuple[Sample, ...]
    skipped: list[Any]
    match envelope.kind, from_cbor(envelope.payload):
        case Kind.PRIVATE_READING, [bytes(identity), template, encrypted]:
            samples, skipped = (_locked(counter, [envelope.header("tpi")]),), []
        case Kind.PRIVATE_BATCH, [bytes(identity), template, list(rows), list(skipped), encrypted]:
            samples = _entries(rows, counter, _locked)
        case _:
            raise Unusable("malformed private reading")
    if len(identity) != IDENTITY_SIZE:
        raise Unusable("the private reading names no identity")
    values = _encrypted(encrypted, _fields_of(template, topic), counter, len(samples))
    return Content(topic, counter, samples, identity.hex(), _skipped(skipped, counter), values)


def _encrypted(item: Any, fields: list[Field], counter: int, count: int) -> Encrypted:
    match item:
        case [b"", {1: int(algorithm), 4: bytes(key_id), 5: iv, **rest}, bytes(ciphertext)] if (
            algorithm == A128CTR and len(key_id) == KEY_ID_SIZE and not rest
        ):
            if iv != initial_block(counter):
                raise Refused("its IV does not match its counter")
        case _:
            raise Unusable("the encrypted values are not a COSE_Encrypt0 with A128CTR")
    strings = count * sum(width(each) == STRING_STEP for each in fields)
    more = len(ciphertext) - count * sum(map(width, fields))
    if more % STRING_STEP or not 0 <= more <= strings * STRING_MAX:
        raise Unusable("the length of the encrypted values does not fit the template")
    return Encrypted(tuple(fields), key_id, ciphertext)

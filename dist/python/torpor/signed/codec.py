"""CBOR, JSON, hex and base64url from strangers: each either decodes whole or is `Unusable`."""

import base64
import io
import json
import re
from decimal import Decimal
from typing import Any, TypeGuard

import cbor2

from torpor.errors import Unusable

UINT64_MAX = 2**64 - 1
MAJOR_MAP = 5
INDEFINITE = 31
BREAK = b"\xff"
MAJOR_BYTES, MAJOR_TEXT, MAJOR_TAG = 2, 3, 6
ARGUMENT_SIZES = {24: 1, 25: 2, 26: 4, 27: 8}
ITEMS_MAX = 16_384
BIG_NUMBER_TAGS = (2, 3)
BIG_NUMBER_MAX = 512
# cbor2 evaluates these, at a cost that the data's size does not bound.
COSTLY_TAGS = {25: "reference", 29: "reference", 30: "fraction", 35: "pattern", 36: "MIME message"}
MAYBE_COSTLY_TAG = re.compile(b"[\xd8\x00][" + re.escape(bytes(COSTLY_TAGS)) + b"]")
ALWAYS_CHEAP_SIZE = 2048
# Tables, since a pattern needs memory for each piece that it removes.
NO_BLANKS = {code: None for code in range(0x3001) if chr(code).isspace()}
NO_SEPARATORS = NO_BLANKS | dict.fromkeys(b":,")


def is_uint(item: object, limit: int = UINT64_MAX) -> TypeGuard[int]:
    return type(item) is int and 0 <= item <= limit


def _check_cost(data: bytes) -> None:
    """Looks at each item's head. What is malformed is left for cbor2 to name."""
    if len(data) <= ALWAYS_CHEAP_SIZE and not MAYBE_COSTLY_TAG.search(data):
        return
    at, tag = 0, None
    for _ in range(ITEMS_MAX + 1):
        if at >= len(data):
            return
        major, info = divmod(data[at], 32)
        size = ARGUMENT_SIZES.get(info, 0)
        argument = int.from_bytes(data[at + 1 : at + 1 + size], "big") if size else info
        at += 1 + size
        if major == MAJOR_TAG and argument in COSTLY_TAGS:
            raise Unusable(f"a CBOR {COSTLY_TAGS[argument]} (tag {argument}) is not supported")
        if major in (MAJOR_BYTES, MAJOR_TEXT):
            if tag in BIG_NUMBER_TAGS and (info == INDEFINITE or argument > BIG_NUMBER_MAX):
                raise Unusable(f"a CBOR number may have at most {BIG_NUMBER_MAX} bytes")
            at += 0 if info == INDEFINITE else argument
        if major != MAJOR_TAG or tag not in BIG_NUMBER_TAGS:
            tag = argument if major == MAJOR_TAG else None
    raise Unusable(f"more than {ITEMS_MAX:,} CBOR items")


def _next_item(stream: io.BytesIO) -> Any:
    try:
        return cbor2.load(stream)
    except cbor2.CBORDecodeEOF:
        raise Unusable("truncated CBOR") from None
    except Exception as error:  # cbor2 lets through whatever its decoders of tags raise
        raise Unusable(f"malformed CBOR: {error}") from None


def from_cbor(data: bytes) -> Any:
    (item,), extra = split_cbor(data, 1)
    if extra:
        raise Unusable(f"{len(extra)} stray bytes after the CBOR item")
    return item


def from_cbor_sequence(data: bytes) -> list[Any]:
    _check_cost(data)
    stream = io.BytesIO(data)
    items = []
    while stream.tell() < len(data):
        items.append(_next_item(stream))
    return items


def split_cbor(data: bytes, count: int) -> tuple[list[Any], bytes]:
    """The first items of a sequence, and the bytes after them."""
    _check_cost(data)
    stream = io.BytesIO(data)
    return [_next_item(stream) for _ in range(count)], stream.read()


def labelled_map(data: bytes) -> dict[int | str, Any]:
    """A COSE map. In doubt it is read pair by pair, since cbor2 hides a repeated label."""
    if not data or data[0] >> 5 != MAJOR_MAP:
        raise Unusable("not a CBOR map")
    count = data[0] & INDEFINITE
    if count < min(ARGUMENT_SIZES):  # then a repeated label leaves the decoded map too short
        members: dict[Any, Any] = from_cbor(data)
        if len(members) == count and {*map(type, members)} <= {int, str}:
            return members
    if data[0] & INDEFINITE == INDEFINITE and data.endswith(BREAK):
        items = from_cbor_sequence(data[1:-1])
        count = len(items) // 2
    else:
        count, *items = from_cbor_sequence(bytes([data[0] & INDEFINITE]) + data[1:])
    labels = items[::2]
    if len(items) != 2 * count or any(type(label) not in (int, str) for label in labels):
        raise Unusable("malformed CBOR map")
    if len(set(labels)) != count:
        raise Unusable("a label occurs twice")
    return dict(zip(labels, items[1::2], strict=True))


def _unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("a member occurs twice")
    return members


def from_json(data: bytes | str) -> Any:
    try:
        return json.loads(data, parse_float=Decimal, object_pairs_hook=_unique_members)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise Unusable(f"malformed JSON: {error}") from None


def to_base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def from_base64url(text: object, what: str) -> bytes:
    if isinstance(text, str) and re.fullmatch(r"[\w-]*", bare := text.rstrip("="), re.ASCII):
        data = base64.urlsafe_b64decode(bare + "==") if len(bare) % 4 != 1 else b""
        if to_base64url(data) == bare:
            return data
    raise Unusable(f"{what} is not base64url")


def as_text(data: bytes) -> str:
    """A file's content for comparing with the text forms; binary matches none of them."""
    return data.decode("utf-8-sig", "replace").strip()


def unhex(data: bytes) -> bytes:
    """The bytes that a file spells in hex, or else the file itself."""
    bare = as_text(data).replace("0x", "").replace("0X", "").translate(NO_SEPARATORS)
    if not re.fullmatch(r"[0-9a-fA-F]+", bare):
        return data
    if len(bare) % 2:
        raise Unusable("an odd number of hex digits")
    return bytes.fromhex(bare)

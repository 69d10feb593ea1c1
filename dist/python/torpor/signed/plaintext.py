"""The values of private readings in their fixed widths, as doc/spec/private.md specifies."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from torpor.errors import Unusable
from torpor.signed.readings import STRING_STEP, Field, Privacy, Sample, Type, read_sample, width

MISSING = 0x80
MISFIT = "the decrypted values do not fit the template"


def read_plaintext(
    plaintext: bytes, fields: Sequence[Field], locked: Sequence[Sample]
) -> tuple[Sample, ...]:
    stream, samples = io.BytesIO(plaintext), []
    for sample in locked:
        items = [item for each in fields for item in _items(stream, each)]
        values = read_sample(sample.counter, items, list(fields)).values
        samples.append(replace(sample, values=values, privacy=Privacy.DECRYPTED))
    if stream.read():
        raise Unusable(MISFIT)
    return tuple(samples)


def _take(stream: io.BytesIO, size: int) -> bytes:
    if len(data := stream.read(size)) != size:
        raise Unusable(MISFIT)
    return data


def _items(stream: io.BytesIO, field: Field) -> list[Any]:
    """One value, as the compact form of a clear reading has it."""
    data, kind = _take(stream, width(field)), field[1]
    first, rest = data[0], data[1:]
    if first == MISSING and not any(rest):
        return [None]
    if not isinstance(kind, Type):
        return [int.from_bytes(part, "big", signed=True) for part in (data[:1], rest)]
    if kind is Type.BOOLEAN:
        if first > 1:
            raise Unusable(MISFIT)
        return [bool(first)]
    rest += _take(stream, first // STRING_STEP * STRING_STEP)
    if any(rest[first:]):
        raise Unusable("the padding of a decrypted value is not zero")
    try:
        return [rest[:first].decode() if kind is Type.TEXT else rest[:first]]
    except UnicodeDecodeError:
        raise Unusable("a text is not UTF-8") from None

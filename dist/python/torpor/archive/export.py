"""Writes readings as CSV or as SenML JSON (RFC 8428)."""

import csv
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TextIO

from torpor.archive.localtime import Zone
from torpor.signed.codec import to_base64url
from torpor.signed.readings import SENML_LABELS
from torpor.site.names import Label
from torpor.subscriber.events import Reading
from torpor.subscriber.formats import CSV_COLUMNS, as_rows
from torpor.text import to_json

# SenML takes a smaller time as relative to the present.
SENML_EPOCH_MIN = 2**28
COLUMNS = [*CSV_COLUMNS, "received", "status"]


class Register(NamedTuple):
    """What is known of the sensors besides what they signed."""

    label: Callable[[str, float | None], Label]
    trust_ended: Callable[[str], float | None]


def csv_rows(readings: Iterable[Reading], register: Register, zone: Zone) -> Iterator[list[str]]:
    yield COLUMNS
    for reading in readings:
        identity, sample = reading.topic.identity, reading.sample
        signed, received = (zone.stamp(t) if t else "" for t in (sample.time, reading.received))
        status = ["verified", *sample.privacy.words] + ["late"] * reading.late
        status += ["revoked later"] * (register.trust_ended(identity) is not None)
        for row in as_rows(reading.topic, sample, register.label(identity, reading.time)):
            yield [signed, *row[1:], received, ", ".join(status)]


def write_csv(readings: Iterable[Reading], register: Register, zone: Zone, output: TextIO) -> None:
    csv.writer(output, lineterminator="\n").writerows(csv_rows(readings, register, zone))


def write_senml(readings: Iterable[Reading], output: TextIO) -> int:
    """Returns how many were private, and so left out."""
    separator, hidden = "\n", 0
    output.write("[")
    for reading in readings:
        hidden += not reading.sample.values
        signed_time = reading.sample.time
        moment = signed_time or reading.received or 0
        for value in reading.sample.values:
            name = f"{reading.topic}/{value.name}"
            datum = to_base64url(value.datum) if isinstance(value.datum, bytes) else value.datum
            record: dict[str, object] = {"n": name, SENML_LABELS[value.type]: datum}
            if value.unit:
                record["u"] = value.unit
            if moment >= SENML_EPOCH_MIN:
                record["t"] = moment
            if not signed_time or moment < SENML_EPOCH_MIN:
                record["unsigned-time"] = True
            output.write(separator + to_json(record))
            separator = ",\n"
    output.write("\n]\n")
    return hidden

"""Writes readings as CSV or as SenML JSON (RFC 8428)."""

import csv
from collections.abc import Callable, Iterable
from typing import TextIO

from torpor.signed.codec import to_base64url
from torpor.signed.readings import SENML_LABELS
from torpor.site.roster import Roster
from torpor.subscriber.events import Reading
from torpor.subscriber.formats import CSV_COLUMNS, as_rows
from torpor.text import timestamp, to_json

# SenML takes a smaller time as relative to the present.
SENML_EPOCH_MIN = 2**28


def write_csv(
    readings: Iterable[Reading],
    roster: Roster,
    output: TextIO,
    trust_ended: Callable[[str], float | None] = lambda _: None,
) -> None:
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow([*CSV_COLUMNS, "received", "status"])
    for reading in readings:
        identity, sample = reading.topic.identity, reading.sample
        received = timestamp(reading.received) if reading.received else ""
        status = ["verified"] + ["late"] * reading.late
        status += ["revoked later"] * (trust_ended(identity) is not None)
        rows = as_rows(reading.topic, sample, roster.label(identity, reading.time))
        writer.writerows([*row, received, ", ".join(status)] for row in rows)


def write_senml(readings: Iterable[Reading], output: TextIO) -> None:
    separator = "\n"
    output.write("[")
    for reading in readings:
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

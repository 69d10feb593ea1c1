"""Readings as lines, JSON and CSV."""

from torpor.client.address import Topic
from torpor.signed.readings import Privacy, Sample, Type, Value
from torpor.site.names import Label
from torpor.subscriber.events import Reading
from torpor.text import cell, diagnostic, printable, timestamp

CSV_COLUMNS = ["time", "identity", "name", "location", "topic", "counter", "field", "value", "unit"]


def titled(topic: Topic, label: Label) -> str:
    return f"{topic} ({printable(label.name)})" if label.name else str(topic)


def as_line(reading: Reading, label: Label) -> str:
    sample = reading.sample
    parts = [titled(reading.topic, label), f"#{sample.counter}"]
    if sample.values:
        parts.append(printable(", ".join(map(str, sample.values))))
    if sample.time:
        parts.append(timestamp(sample.time))
    return "  ".join([*parts, reading.verdict])


def describe_topic(topic: Topic, label: Label) -> dict[str, object]:
    return {
        "identity": topic.identity,
        "name": label.name or None,
        "location": label.location or None,
        "topic": topic.name,
    }


def describe_value(value: Value) -> dict[str, object]:
    """JSON has no bytes, so they are in hex, and all but numbers name their type."""
    datum = value.datum.hex() if isinstance(value.datum, bytes) else value.datum
    members: dict[str, object] = {"name": value.name, "value": datum, "unit": value.unit}
    return members if value.type is Type.NUMBER else members | {"type": value.type.word}


def as_object(reading: Reading, label: Label) -> dict[str, object]:
    sample = reading.sample
    return describe_topic(reading.topic, label) | {
        "counter": sample.counter,
        "time": sample.time,
        "values": list(map(describe_value, sample.values)),
        "received": reading.received,
        "status": "verified",
        "late": reading.late,
        "trust": reading.trust.value,
        **describe_privacy(sample.privacy),
    }


def describe_privacy(privacy: Privacy) -> dict[str, object]:
    """Nothing for a clear reading."""
    decrypted = privacy is Privacy.DECRYPTED
    return {} if privacy is Privacy.CLEAR else {"private": True, "decrypted": decrypted}


def as_rows(topic: Topic, sample: Sample, label: Label) -> list[list[str]]:
    """One for each value, under `CSV_COLUMNS`; one without a value if they are private."""
    start = [timestamp(sample.time) if sample.time else "", topic.identity]
    start += [cell(label.name), cell(label.location), topic.name, str(sample.counter)]
    cells = [[v.name, _as_cell(v), cell(v.unit)] for v in sample.values] or [["", "", ""]]
    return [[*start, *each] for each in cells]


def _as_cell(value: Value) -> str:
    return cell(value.datum) if isinstance(value.datum, str) else diagnostic(value.datum)

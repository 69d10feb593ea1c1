"""Readings as lines, JSON and CSV."""

from torpor.client.address import Topic
from torpor.signed.readings import Sample
from torpor.site.names import Label
from torpor.subscriber.events import Reading
from torpor.text import cell, digits, printable, timestamp

CSV_COLUMNS = ["time", "identity", "name", "location", "topic", "counter", "field", "value", "unit"]


def titled(topic: Topic, label: Label) -> str:
    return f"{topic} ({printable(label.name)})" if label.name else str(topic)


def as_line(reading: Reading, label: Label) -> str:
    sample = reading.sample
    parts = [titled(reading.topic, label), f"#{sample.counter}"]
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


def as_object(reading: Reading, label: Label) -> dict[str, object]:
    sample = reading.sample
    return describe_topic(reading.topic, label) | {
        "counter": sample.counter,
        "time": sample.time,
        "values": [{"name": v.name, "value": v.number, "unit": v.unit} for v in sample.values],
        "received": reading.received,
        "status": "verified",
        "late": reading.late,
        "trust": reading.trust.value,
    }


def as_rows(topic: Topic, sample: Sample, label: Label) -> list[list[str]]:
    """One for each value, under `CSV_COLUMNS`."""
    start = [timestamp(sample.time) if sample.time else "", topic.identity]
    start += [cell(label.name), cell(label.location), topic.name, str(sample.counter)]
    return [[*start, v.name, digits(v.number), cell(v.unit)] for v in sample.values]

"""What the maker of a bundle states. Only the keys in it can be proved."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

from torpor.archive.period import Period
from torpor.archive.rows import Row, as_moment
from torpor.archive.scope import matches_topic
from torpor.client.address import Topic
from torpor.errors import Unusable
from torpor.signed.codec import UINT64_MAX, from_base64url, from_json, is_uint, to_base64url
from torpor.signed.readings import NAME, TIME_MAX
from torpor.site.identity import parse_identity
from torpor.site.names import NO_LABEL, Label
from torpor.subscriber.events import Reading
from torpor.subscriber.pins import sortable

FORMAT, VERSION = "torpor bundle", 1


@dataclass(slots=True)
class Sensor:
    stays: list[tuple[Period, Label]]
    chain: bytes = b""  # empty if it has no objects
    objects: int = 0
    left_out: list[range] = field(default_factory=list)  # counters of other topics, places or times
    trust_ended: float | None = None
    replaces: str | None = None
    wraps: list[bytes] = field(default_factory=list)


@dataclass(slots=True)
class Manifest:
    made: int
    period: Period
    patterns: tuple[str, ...]
    topics: tuple[str, ...]
    sensors: dict[str, Sensor] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # what the archive refused or lacked

    @property
    def names(self) -> dict[str, str]:
        """Each sensor's last name in the period."""
        return {i: sensor.stays[-1][1].name for i, sensor in self.sensors.items() if sensor.stays}

    def label(self, identity: str, at: float | None) -> Label:
        return self._stay(identity, at) or NO_LABEL

    def trust_ended(self, identity: str) -> float | None:
        return self.sensors[identity].trust_ended

    def has_reading(self, reading: Reading) -> bool:
        return (
            self.period.holds(reading.time)
            and matches_topic(reading.topic.name, self.topics)
            and self._stay(reading.topic.identity, reading.time) is not None
        )

    def _stay(self, identity: str, at: float | None) -> Label | None:
        """A reading without a date goes by the present."""
        moment = at or TIME_MAX
        return next((to for span, to in self.sensors[identity].stays if span.holds(moment)), None)


def encode_manifest(manifest: Manifest) -> str:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "made": manifest.made,
        **_encode_period(manifest.period),
        "sensor_patterns": manifest.patterns,
        "topic_patterns": manifest.topics,
        "notes": manifest.notes,
        "faults": manifest.faults,
        "sensors": {identity: _encode_sensor(s) for identity, s in manifest.sensors.items()},
    }
    return json.dumps(document) + "\n"


def _encode_period(period: Period) -> dict[str, float | None]:
    ends = {"since": period.since, "until": period.until}
    return {name: end if math.isfinite(end) else None for name, end in ends.items()}


def _encode_sensor(sensor: Sensor) -> dict[str, object]:
    return {
        "stays": [
            _encode_period(span) | {"name": label.name, "location": label.location}
            for span, label in sensor.stays
        ],
        "chain": to_base64url(sensor.chain),
        "objects": sensor.objects,
        "left_out": [[run.start, run.stop - 1] for run in sensor.left_out],
        "trust_ended": sensor.trust_ended,
        "replaces": sensor.replaces,
        "wraps": list(map(to_base64url, sensor.wraps)),
    }


def decode_manifest(data: bytes) -> Manifest:
    document = from_json(data)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise Unusable("not the manifest of a bundle")
    if document.get("version") != VERSION:
        raise Unusable("written by another release")
    match document:
        case {"made": made, "sensors": dict(sensors)} if as_moment(made):
            lists = ("sensor_patterns", "topic_patterns", "notes", "faults")
            patterns, topics, notes, faults = (_texts(document, name) for name in lists)
            decoded = {parse_identity(i): _decode_sensor(item) for i, item in sensors.items()}
            period = _decode_period(document)
            return Manifest(made, period, tuple(patterns), tuple(topics), decoded, notes, faults)
    raise Unusable("`made` or `sensors` is malformed")


def _texts(item: dict[str, Any], name: str) -> list[str]:
    texts = item.get(name)
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise Unusable(f"`{name}` is not a list of texts")
    return texts


def _time(item: Any) -> float | None:
    try:
        if item is None or 0 <= item <= TIME_MAX:
            return None if item is None else float(item)
    except TypeError:
        pass
    raise Unusable("a time is malformed")


def _decode_period(item: dict[str, Any]) -> Period:
    return Period.between(_time(item.get("since")), _time(item.get("until")))


def _decode_stay(item: Any) -> tuple[Period, Label]:
    match item:
        case {"name": str(name), "location": str(location)}:
            return _decode_period(item), Label(name, location)
    raise Unusable("a stay needs a name and a location")


def _decode_run(item: Any) -> range:
    match item:
        case [first, last] if is_uint(last, UINT64_MAX) and is_uint(first, last):
            return range(first, last + 1)
    raise Unusable("a run of counters is malformed")


def _decode_sensor(item: Any) -> Sensor:
    match item:
        case {
            "stays": list(stays),
            "chain": chain,
            "objects": int(objects),
            "left_out": list(left_out),
            "trust_ended": ended,
            "replaces": str() | None as replaces,
        }:
            return Sensor(
                list(map(_decode_stay, stays)),
                from_base64url(chain, "a chain of keys"),
                objects,
                list(map(_decode_run, left_out)),
                _time(ended),
                replaces,
                [from_base64url(text, "an envelope or grant") for text in _texts(item, "wraps")],
            )
    raise Unusable("a sensor's entry is malformed")


def encode_original(row: Row) -> str:
    assert isinstance(row.data, bytes)
    line = {
        "identity": row.topic.identity,
        "topic": row.topic.name,
        "counter": int(row.counter),
        "received": row.received,
        "recorded": row.recorded,
        "spent": row.spent,
        "object": to_base64url(row.data),
    }
    return json.dumps(line) + "\n"


def decode_original(line: bytes) -> Row:
    match from_json(line):
        case {
            "identity": str(identity),
            "topic": str(topic),
            "counter": counter,
            "received": received,
            "recorded": recorded,
            "spent": spent,
            "object": data,
        } if NAME.fullmatch(topic) and is_uint(counter) and is_uint(spent):
            return Row(
                Topic(parse_identity(identity), topic),
                sortable(counter),
                as_moment(received),
                from_base64url(data, "the object"),
                as_moment(recorded),
                spent,
            )
    raise Unusable("a member is missing or malformed")

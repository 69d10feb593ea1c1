"""Rebuilds a reading's signed form from its compact form, as the broker does."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import cbor2

from torpor.errors import Unusable
from torpor.explain.objects import Template
from torpor.signed.codec import from_cbor, from_cbor_sequence, is_uint
from torpor.signed.envelope import LABELS, TAG_SIGN1, Envelope, Kind, parse_cose
from torpor.signed.keys import SIGNATURE_SIZE
from torpor.signed.readings import (
    A128CTR,
    SENML_LABELS,
    STRING_STEP,
    Type,
    initial_block,
    read_sample,
    width,
)

SENML_CBOR = 112
COUNTER_SPAN = 2**16
TIME_SIZES = (0, 5, 9)
LABEL_OF = {name: label for label, name in SENML_LABELS.items()}


@dataclass
class Sender:
    """What the broker would know of a sensor."""

    identity: str
    algorithm: int
    highest: int
    templates: list[Template]
    key_ids: dict[str, bytes] = field(default_factory=dict)  # of the private topics

    def counter_near(self, low_bits: int) -> int:
        ahead = (low_bits - self.highest) % COUNTER_SPAN
        behind = self.highest + ahead - COUNTER_SPAN
        return behind if ahead >= COUNTER_SPAN // 2 and behind > 0 else self.highest + ahead

    def rebuild(self, template: Template, low_bits: int, body: bytes) -> Envelope:
        topic, counter = template[0], self.counter_near(low_bits)
        private = topic in self.key_ids
        build = self._private_payload if private else self._clear_payload
        payload, time = build(template, counter, body[:-SIGNATURE_SIZE])
        kind, content_type = (Kind.PRIVATE_READING, None) if private else (Kind.READING, SENML_CBOR)
        header = {"alg": self.algorithm, "cty": content_type, "tpt": int(kind)}
        members = {**header, "tpc": counter, "tpi": time, "tpn": topic}
        protected = {LABELS[name]: item for name, item in members.items() if item is not None}
        parts = [cbor2.dumps(protected), {}, cbor2.dumps(payload), body[-SIGNATURE_SIZE:]]
        return parse_cose(cbor2.dumps(cbor2.CBORTag(TAG_SIGN1, parts)))

    def _private_payload(
        self, template: Template, counter: int, values: bytes
    ) -> tuple[object, int | None]:
        topic, fields = template
        time_size = (len(values) - sum(map(width, fields))) % STRING_STEP
        ciphertext, ending = values[: len(values) - time_size], values[len(values) - time_size :]
        time = from_cbor(ending) if time_size in TIME_SIZES[1:] else None
        if ending and not is_uint(time):
            raise Unusable("the length of the encrypted values does not fit the template")
        form: list[object] = [topic]
        for name, unit in fields:
            form += [name, unit.value if isinstance(unit, Type) else unit]
        parameters = {1: A128CTR, 4: self.key_ids[topic], 5: initial_block(counter)}
        return [bytes.fromhex(self.identity), form, [b"", parameters, ciphertext]], time

    def _clear_payload(
        self, template: Template, counter: int, values: bytes
    ) -> tuple[object, int | None]:
        sample = read_sample(counter, from_cbor_sequence(values), template[1])
        records: list[dict[int, Any]] = []
        for value in sample.values:
            datum: Any = value.datum
            if isinstance(datum, Decimal) and datum.as_tuple().exponent == 0:
                datum = int(datum)
            record: dict[str, Any] = {"n": value.name, "u": value.unit or None}
            record[SENML_LABELS[value.type]] = datum
            record["bn"] = None if records else self.identity + ":"
            records.append({LABEL_OF[k]: item for k, item in record.items() if item is not None})
        return records, sample.time

"""Rebuilds a reading's signed form from its compact form, as the broker does."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import cbor2

from torpor.explain.objects import Template
from torpor.signed.codec import from_cbor_sequence
from torpor.signed.envelope import LABELS, TAG_SIGN1, Envelope, Kind, parse_cose
from torpor.signed.keys import SIGNATURE_SIZE
from torpor.signed.readings import SENML_LABELS, read_sample

SENML_CBOR = 112
COUNTER_SPAN = 2**16
LABEL_OF = {name: label for label, name in SENML_LABELS.items()}


@dataclass
class Sender:
    """What the broker would know of a sensor."""

    identity: str
    algorithm: int
    highest: int
    templates: list[Template]

    def counter_near(self, low_bits: int) -> int:
        ahead = (low_bits - self.highest) % COUNTER_SPAN
        behind = self.highest + ahead - COUNTER_SPAN
        return behind if ahead >= COUNTER_SPAN // 2 and behind > 0 else self.highest + ahead

    def rebuild(self, template: Template, low_bits: int, body: bytes) -> Envelope:
        topic, fields = template
        items = from_cbor_sequence(body[:-SIGNATURE_SIZE])
        sample = read_sample(self.counter_near(low_bits), items, fields)
        header = {"alg": self.algorithm, "cty": SENML_CBOR, "tpt": int(Kind.READING)}
        members = {**header, "tpc": sample.counter, "tpi": sample.time, "tpn": topic}
        protected = {LABELS[name]: item for name, item in members.items() if item is not None}
        records: list[dict[int, Any]] = []
        for value in sample.values:
            datum: Any = value.datum
            if isinstance(datum, Decimal) and datum.as_tuple().exponent == 0:
                datum = int(datum)
            record: dict[str, Any] = {"n": value.name, "u": value.unit or None}
            record[SENML_LABELS[value.type]] = datum
            record["bn"] = None if records else self.identity + ":"
            records.append({LABEL_OF[k]: item for k, item in record.items() if item is not None})
        parts = [cbor2.dumps(protected), {}, cbor2.dumps(records), body[-SIGNATURE_SIZE:]]
        return parse_cose(cbor2.dumps(cbor2.CBORTag(TAG_SIGN1, parts)))

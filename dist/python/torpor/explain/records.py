"""Names the records of a store. Data is withheld unless it is known to be public."""

import contextlib

from torpor.errors import Refused, Unusable
from torpor.explain.objects import describe_key
from torpor.signed.codec import from_cbor
from torpor.signed.keys import IDENTITY_SIZE, PublicKey
from torpor.signed.lineage import SUCCESSIONS_MAX, Succession
from torpor.signed.readings import TIME_MAX
from torpor.text import counted, timestamp

NUMBER_SIZE_MAX = 8
SENSOR = 0x0400
CONTROLLER = SENSOR + 3
OWNER = SENSOR + 7
OWNER_SECRETS = range(3, 67)  # between the epoch and the envelope's payload
KEY_RECORD_SIZE = 123  # the number of rotations, the identity, then the key
SUCCESSIONS = range(SENSOR + 0x21, SENSOR + 0x21 + SUCCESSIONS_MAX)
SENSOR_RECORDS = ["key", "counter", "registration", "controller", "kit", "command", "interval"]
SENSOR_RECORDS += ["owner"]
OWNERS = {
    range(0x0100, 0x0200): "random generator",
    range(0x0200, 0x0300): "signing key",
    range(0x0300, 0x0400): "clock",
    **{range(key, key + 1): f"sensor's {name}" for key, name in enumerate(SENSOR_RECORDS, SENSOR)},
    SUCCESSIONS: "succession",
    range(0x0400, 0x0500): "sensor",
    range(0x0500, 0x0600): "IPsec",
    range(0x0600, 0x0700): "DTLS",
    range(0x0700, 0x0800): "TCP",
    range(0x0800, 0x0900): "broker",
    range(0x0A00, 0x0B00): "OSCORE and EDHOC",
    range(0x0C00, 0x0D00): "reader's key",
    range(0x1000, 0x2000): "subscriber",
    range(0x2000, 0x6000): "broker's table",
    range(0x8000, 0x10000): "application",
}


def describe_record(key: int, kind: str, value: bytes) -> str:
    owner = next((name for keys, name in OWNERS.items() if key in keys), "unassigned")
    return f"{owner}: {_describe_value(key, kind, value)}"


def _describe_value(key: int, kind: str, value: bytes) -> str:
    if kind != "data" and len(value) <= NUMBER_SIZE_MAX:
        number = int.from_bytes(value, "little")
        if kind == "clock" and number <= TIME_MAX:
            return f"not before {timestamp(number)}"
        return f"reserved up to {number}" if kind == "counter" else f"refuses up to {number}"
    if key == SENSOR and len(value) == KEY_RECORD_SIZE:
        identity, rotations = value[1 : 1 + IDENTITY_SIZE].hex(), counted(value[0], "rotation")
        return f"identity {identity}, {rotations}; the key is not shown"
    with contextlib.suppress(Refused, Unusable):
        if key == CONTROLLER:
            return describe_key(PublicKey.from_cose(from_cbor(value)))
        if key == OWNER:
            match from_cbor(value[OWNER_SECRETS.stop :]):
                case [_, bytes(owner), _]:
                    epoch = int.from_bytes(value[1 : OWNER_SECRETS.start], "big")
                    return f"{owner.hex()}, epoch {epoch}; the keys are not shown"
        if key in SUCCESSIONS:
            link = Succession.verified(value)
            return f"{link.identity} moved to {describe_key(link.next)} at #{link.counter}"
    return f"{counted(len(value), 'byte')}, not shown"

"""Explains a signed object, and why it does not verify."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from torpor.errors import Refused, Unusable
from torpor.explain import private
from torpor.explain.report import Report
from torpor.signed.arguments import is_encrypted
from torpor.signed.codec import from_cbor, is_uint
from torpor.signed.envelope import CURVES, LABELS, Envelope, Kind
from torpor.signed.keyring import Keyring
from torpor.signed.keys import PublicKey, raw_signature
from torpor.signed.lineage import Succession
from torpor.signed.orders import Order, Receipt
from torpor.signed.readings import (
    EPOCH_SIZE,
    KEY_ID_SIZE,
    READING_KINDS,
    TIME_MAX,
    Field,
    Privacy,
    Type,
    read_content,
    read_template,
)
from torpor.text import counted, timestamp

TITLES = {"alg": "algorithm", "crit": "critical", "cty": "content type", "kid": "key identifier"}
TITLES |= {"tpt": "type", "tpc": "counter", "tpi": "time", "tpn": "topic"}
VALUED_KINDS = (*READING_KINDS, Kind.COMMAND, Kind.RECEIPT)

Template = tuple[str, list[Field]]


@dataclass(frozen=True)
class Registration:
    identity: str
    key: PublicKey
    broker: str
    templates: list[Template]
    interval: int
    controller: PublicKey | None
    own_intervals: dict[str, int] = field(default_factory=dict)  # by topic
    key_ids: dict[str, bytes] = field(default_factory=dict)  # of the private topics

    @classmethod
    def read(cls, envelope: Envelope) -> "Registration":
        match from_cbor(envelope.payload):
            case {
                1: bytes(identity),
                2: key,
                3: bytes(broker),
                6: list(forms),
                7: pause,
                **rest,
            } if is_uint(pause):
                controller = PublicKey.from_cose(rest[8]) if 8 in rest else None
                templates, own, key_ids = [], {}, {}
                for whole in forms:
                    match whole:
                        case [str(name), *_, bytes(key_id)] if len(key_id) == KEY_ID_SIZE:
                            form, key_ids[name] = whole[:-1], key_id
                        case _:
                            form = whole
                    match form:
                        case [*rest_of_form, seconds] if len(form) % 2 == 0 and is_uint(seconds):
                            templates.append(read_template(rest_of_form))
                            own[form[0]] = seconds
                        case _:
                            templates.append(read_template(form))
                public_key = PublicKey.from_cose(key)
                terms = (templates, pause, controller, own, key_ids)
                return cls(identity.hex(), public_key, broker.hex(), *terms)
        raise Unusable("malformed registration")


def describe_key(key: PublicKey) -> str:
    return f"{key.curve.value} key {key.thumbprint}"


def shown(item: Any) -> str:
    try:
        return item.hex() if isinstance(item, bytes) else repr(item)
    except (ValueError, RecursionError):
        return "(too large to show)"


def explain_object(
    report: Report, envelope: Envelope, keys: Sequence[PublicKey], keyring: Keyring
) -> list[PublicKey]:
    """Returns the keys that the object introduces, if it is good."""
    report.field("form", "JWS" if envelope.is_jws else "COSE_Sign1")
    _explain_header(report, "header", envelope, envelope.protected)
    _explain_header(report, "unsigned header", envelope, envelope.unprotected)
    signers, introduced, fault, privacy = list(keys), [], None, Privacy.CLEAR
    signer = next(filter(envelope.is_signed_by, signers), None)
    if signers and not signer:
        keyring = Keyring()  # an altered ciphertext would decrypt to a false value
    with report.section("payload", counted(len(envelope.payload), "byte")):
        try:
            if envelope.kind in VALUED_KINDS:
                privacy = _explain_values(report, envelope, keyring, signer)
            elif own_keys := _explain_payload(report, envelope, keyring):
                signers, introduced = own_keys[:1], own_keys[1:]
                signer = next(filter(envelope.is_signed_by, signers), None)
        except (Refused, Unusable) as error:
            report.field("bytes", envelope.payload)
            fault = error.message
    report.field("signature", envelope.signature)
    if fault:
        report.fault(fault)
    elif not signers:
        report.field("verdict", "not checked: give the signer's key with --key")
    elif signer:
        words = ["verified", *privacy.words, f"signed by {describe_key(signer)}"]
        report.field("verdict", ", ".join(words))
        return introduced
    else:
        report.fault(_diagnose(envelope, signers))
    return []


def _explain_header(
    report: Report, title: str, envelope: Envelope, members: dict[Any, Any]
) -> None:
    if not members:
        return
    names = {envelope.label(name): name for name in LABELS}
    with report.section(title):
        for label, value in members.items():
            name = names.get(label)
            text = shown(value)
            if name == "alg" and not envelope.is_jws:
                text += f" ({envelope.algorithm})"
            elif name == "tpt" and envelope.kind:
                text += f" ({envelope.kind.word})"
            elif name == "tpi" and is_uint(value, TIME_MAX):
                text += f" ({timestamp(value)})"
            report.field(TITLES[name] if name else shown(label), text)


def _explain_payload(report: Report, envelope: Envelope, keyring: Keyring) -> list[PublicKey]:
    """If the object names its own signer, returns that key and then the one it introduces."""
    match envelope.kind:
        case Kind.ENVELOPE | Kind.GRANT:
            private.explain_wrap(report, envelope, keyring)
        case Kind.REGISTRATION:
            return [_explain_registration(report, Registration.read(envelope))] * 2
        case Kind.SUCCESSION:
            link = Succession.of(envelope)
            report.field("identity", link.identity)
            report.field("number", link.number)
            report.field("previous", describe_key(link.previous))
            report.field("next", describe_key(link.next))
            return [link.previous, link.next]
        case _:
            text = envelope.payload.decode(errors="replace")
            readable = text.isascii() and text.isprintable()
            report.field("text" if readable else "bytes", text if readable else envelope.payload)
    return []


def _explain_values(
    report: Report, envelope: Envelope, keyring: Keyring, signer: PublicKey | None
) -> Privacy:
    if envelope.kind is Kind.COMMAND:
        return _explain_command(report, envelope, keyring)
    if envelope.kind is Kind.RECEIPT:
        # A receipt names no sensor, but a first key does.
        owned = keyring.owner_keys(signer.thumbprint) if signer else []
        return _explain_receipt(
            report, Receipt.read(envelope).decrypted(owned + keyring.owner_keys())
        )
    return _explain_content(report, envelope, keyring)


def _explain_command(report: Report, envelope: Envelope, keyring: Keyring) -> Privacy:
    match from_cbor(envelope.payload):
        case [target, expiry, name, argument]:
            for title, item in (("target", target), ("expiry", expiry), ("name", name)):
                report.field(title, shown(item))
        case _:
            raise Unusable("malformed command")
    if not (is_encrypted(argument) and isinstance(target, bytes) and is_uint(expiry)):
        report.field("argument", shown(argument))
        return Privacy.CLEAR
    order = Order(envelope.counter, target.hex(), expiry, str(name), argument)
    return private.explain_argument(report, order, keyring)


def _explain_receipt(report: Report, receipt: Receipt) -> Privacy:
    report.field("command", receipt.command_counter)
    report.field("its hash", receipt.command_hash)
    report.field("result", receipt.meaning)
    if receipt.status is not None:
        report.field("status", receipt.status)
    if receipt.answer or receipt.privacy is Privacy.LOCKED:
        report.field("answer", receipt.answer_text if receipt.answer else "private")
    return receipt.privacy


def _explain_content(report: Report, envelope: Envelope, keyring: Keyring) -> Privacy:
    content = keyring.open(read_content(envelope))
    if content.identity:
        report.field("identity", content.identity)
    if content.encrypted:
        report.field("fields", ", ".join(map(_describe_field, content.encrypted.fields)))
        private.explain_encryption(report, content, keyring)
    for sample in content.samples:
        when = f" at {timestamp(sample.time)}" if sample.time else ""
        values = ", ".join(map(str, sample.values)) or "private"
        report.field(f"#{sample.counter}", values + when)
    for run in filter(None, content.skipped):
        report.field("skipped", f"#{run.start} to #{run.stop - 1}")
    return content.samples[0].privacy if content.samples else Privacy.CLEAR


def _describe_field(each: Field) -> str:
    name, unit = each
    return f"{name} ({unit.word})" if isinstance(unit, Type) else f"{name} {unit}".rstrip()


def _explain_registration(report: Report, registration: Registration) -> PublicKey:
    report.field("identity", registration.identity)
    first = registration.key.thumbprint == registration.identity
    doubt = "" if first else ", which is the identity's only if successions lead to it"
    report.field("key", describe_key(registration.key) + doubt)
    report.field("broker", registration.broker)
    for index, (topic, fields) in enumerate(registration.templates):
        listed = ", ".join(map(_describe_field, fields))
        if (seconds := registration.own_intervals.get(topic)) is not None:
            listed += f"; at least every {seconds} s" if seconds else "; irregular"
        if key_id := registration.key_ids.get(topic):
            epoch = int.from_bytes(key_id[:EPOCH_SIZE], "big")
            listed += f"; private, epoch {epoch}" if any(key_id) else "; private, without an owner"
        report.field(f"topic {index}", f"{topic}: {listed}")
    report.field("interval", f"{registration.interval} s")
    if registration.controller:
        report.field("controller", describe_key(registration.controller))
    return registration.key


def _diagnose(envelope: Envelope, keys: Sequence[PublicKey]) -> str:
    identity = None
    with contextlib.suppress(Refused, Unusable):
        identity = read_content(envelope).identity
    curve = CURVES.get(envelope.algorithm or "")
    key = max(keys, key=lambda key: (key.thumbprint == identity, key.curve is curve))
    if _is_good_as_der(envelope, key):
        return "the signature is good but in DER; COSE and JWS need r and s as 32 bytes each"
    try:
        envelope.verify(key)
    except Refused as error:
        if not error.message.startswith("wrong signature") or identity is None:
            return error.message
    if key.thumbprint == identity:
        return (
            "wrong signature under the sensor's first key: the object was altered, "
            "or the sensor has rotated its key"
        )
    return f"wrong signature, and {describe_key(key)} is not the first key of sensor {identity}"


def _is_good_as_der(envelope: Envelope, key: PublicKey) -> bool:
    try:
        raw = raw_signature(envelope.signature)
    except (ValueError, OverflowError):
        return False
    return replace(envelope, signature=raw).is_signed_by(key)

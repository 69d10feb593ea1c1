"""Explains CoAP messages, learning keys and templates from those that go by."""

import contextlib
import re
from typing import Any

import aiocoap  # type: ignore[import-untyped]

from torpor.errors import Refused, Unusable
from torpor.explain.compact import Sender
from torpor.explain.frames import Datagram
from torpor.explain.objects import Registration, describe_key, explain_object, shown
from torpor.explain.report import Report
from torpor.signed import codec
from torpor.signed.envelope import Envelope, Kind, cose_from_item, parse, parse_cose
from torpor.signed.keyring import Keyring
from torpor.signed.keys import SIGNATURE_SIZE, PublicKey
from torpor.signed.readings import read_content
from torpor.text import counted

ALIAS = re.compile(r"/[0-9A-V]{2,4}")
TOPIC_MASK, WHOLE_OBJECT, PRIVATE, SEALED = 0x1F, 0x20, 0x40, 0x80
ENVELOPE_SIZE = 3
MAC_SIZE = 16
COSE_SIGN1, COSE_KEY = 18, 101
# A controller's key is rarely among those at hand, and an envelope comes before its sensor's key.
AHEAD_OF_KEY = (Kind.COMMAND, Kind.GRANT, Kind.ENVELOPE)
REPLY_ALIAS = 2
REPLY_FIELDS = {1: "status", 2: "alias", 3: "time", 4: "stored", 5: "command", 6: "next broker"}
STATUSES = [
    "stored",
    "duplicate",
    "replayed",
    "too far ahead",
    "too old",
    "from the future",
    "gone",
]


def decode_coap(data: bytes) -> Any | None:
    try:
        return aiocoap.Message.decode(data)
    except Exception:  # besides its own error, aiocoap lets through those of its options
        return None


class Traffic:
    def __init__(
        self, report: Report, keys: list[PublicKey], keyring: Keyring | None = None
    ) -> None:
        self._report = report
        self._keyring = keyring or Keyring()
        self._keys = keys
        self._examples: list[Sender] = []
        self._registering: dict[str, Sender] = {}  # by address
        self._envelopes: dict[str, Envelope] = {}  # they come just before the registration
        self._aliases: dict[str, Sender] = {}
        self._paths: dict[tuple[str, bytes], str] = {}  # of requests, by address and token
        self._blocks: dict[tuple[str, str], bytes] = {}

    def learn_from(self, example: Envelope) -> None:
        """Takes the template and the counter's high bits from a signed reading."""
        content = read_content(example)
        if example.is_jws or content.identity is None or example.kind is Kind.PRIVATE_BATCH:
            raise Unusable("not a single reading in COSE")
        fields, key_ids = [value.field for value in content.samples[0].values], {}
        if content.encrypted:
            fields, key_ids[content.topic] = [*content.encrypted.fields], content.encrypted.key_id
        algorithm, templates = example.header("alg"), [(content.topic, fields)]
        self._examples.append(
            Sender(content.identity, algorithm, content.counter, templates, key_ids)
        )

    def explain(self, datagram: Datagram, message: Any) -> None:
        if message.code.is_request():
            path = "/" + "/".join(message.opt.uri_path)
            self._paths[datagram.source, message.token] = path
            query = "?" * bool(message.opt.uri_query) + "&".join(message.opt.uri_query)
            summary = f"{message.code} {path}{query}"
        else:
            path, summary = self._paths.get((datagram.target, message.token), ""), str(message.code)
        self._report.field("CoAP", f"{message.mtype} {summary}, message {message.mid}")
        for option in message.opt.option_list():
            if option.number not in (aiocoap.OptionNumber.URI_PATH, aiocoap.OptionNumber.URI_QUERY):
                # aiocoap has no name for an option that it does not know.
                name = getattr(option.number, "name_printable", int(option.number))
                self._report.field("option", f"{name}: {option.encode().hex()}")
        if payload := self._whole_payload(datagram, message):
            try:
                self._explain_payload(datagram, message, path, payload)
            except (Refused, Unusable) as error:
                self._report.fault(error.message)

    def _whole_payload(self, datagram: Datagram, message: Any) -> bytes:
        block = message.opt.block1 if message.code.is_request() else message.opt.block2
        if block is None or not message.payload:
            return bytes(message.payload)
        flow = (datagram.source, datagram.target)
        earlier = self._blocks.get(flow, b"")[: block.start]
        if len(earlier) == block.start:
            self._blocks[flow] = earlier + message.payload
            if not block.more:
                return self._blocks.pop(flow)
        self._report.field("payload", f"block {block.block_number} of a longer body")
        return b""

    def _explain_payload(self, datagram: Datagram, message: Any, path: str, payload: bytes) -> None:
        request, from_sensor = message.code.is_request(), path == "/ps/reg" or ALIAS.fullmatch(path)
        if message.code == aiocoap.PUT and (
            path in self._aliases or (ALIAS.fullmatch(path) and _has_form_of_update(payload))
        ):
            self._explain_update(self._aliases.get(path), payload)
        elif request and path == "/ps/reg":
            self._explain_registration(datagram.source, payload)
        elif from_sensor and not request and (fields := _reply_fields(payload)) is not None:
            self._explain_reply(datagram.target, fields)
        elif message.opt.content_format == COSE_SIGN1:
            self._explain_signed(parse_cose(payload))
        elif message.opt.content_format == COSE_KEY:
            key = PublicKey.from_cose(codec.from_cbor(payload))
            self._report.field("key", describe_key(key))
            self._add_keys([key])
        elif payload.startswith(b"eyJ"):  # a JSON object in base64url
            self._explain_signed(parse(payload))
        else:
            text = payload.decode(errors="replace")
            self._report.field(
                "payload", text if text.isascii() and text.isprintable() else payload
            )

    def _add_keys(self, keys: list[PublicKey]) -> None:
        self._keys += [key for key in keys if key not in self._keys]

    def _explain_signed(self, envelope: Envelope) -> bool:
        unknown = envelope.kind in AHEAD_OF_KEY and not any(map(envelope.is_signed_by, self._keys))
        keys = [] if unknown else self._keys
        introduced = explain_object(self._report, envelope, keys, self._keyring)
        self._add_keys(introduced)
        return bool(introduced)

    def _explain_registration(self, address: str, payload: bytes) -> None:
        signed, *rest = codec.from_cbor_sequence(payload)
        match signed:
            case [bytes(identity), bytes(pin)]:
                self._report.field("hello from", identity)
                self._report.field("pinned broker", pin if any(pin) else "none")
                return
        envelope = cose_from_item(signed)
        for path in rest:
            self._report.field("kit path", shown(path))
        if self._explain_signed(envelope) and envelope.kind is Kind.REGISTRATION:
            terms = Registration.read(envelope)
            self._registering[address] = Sender(
                terms.identity,
                envelope.header("alg"),
                envelope.counter,
                terms.templates,
                terms.key_ids,
            )
            earlier = self._envelopes.pop(address, None)
            if earlier and earlier.counter == envelope.counter:
                if not earlier.is_signed_by(terms.key):
                    raise Refused("the envelope before it has a wrong signature")
                self._report.field("its envelope", "verified")
        elif envelope.kind is Kind.ENVELOPE:
            self._envelopes[address] = envelope

    def _explain_reply(self, address: str, fields: dict[Any, Any]) -> None:
        with self._report.section("reply", "only the sensor can check its MAC"):
            for label, value in fields.items():
                known = label == 1 and codec.is_uint(value, len(STATUSES) - 1)
                name = REPLY_FIELDS.get(label, shown(label))
                self._report.field(name, STATUSES[value] if known else shown(value))
        if isinstance(alias := fields.get(REPLY_ALIAS), str) and address in self._registering:
            self._aliases["/" + alias] = self._registering[address]

    def _explain_update(self, sender: Sender | None, payload: bytes) -> None:
        if len(payload) <= ENVELOPE_SIZE:
            raise Unusable("the update is truncated")
        flags, body = payload[0], payload[ENVELOPE_SIZE:]
        low_bits = int.from_bytes(payload[1:ENVELOPE_SIZE], "big")
        what = "a whole object" if flags & WHOLE_OBJECT else f"topic {flags & TOPIC_MASK}, compact"
        what += ", private" * bool(flags & PRIVATE)
        self._report.field("update", f"{what}; the counter's low 16 bits are {low_bits}")
        if flags & SEALED:
            self._report.field("verdict", f"not checked: {counted(len(body), 'byte')} are sealed")
        elif flags & WHOLE_OBJECT:
            self._explain_signed(parse(body))
        elif len(body) <= SIGNATURE_SIZE:
            raise Unusable("the update is truncated: it is no longer than its signature")
        else:
            self._explain_compact(sender, flags, low_bits, body)

    def _explain_compact(self, sender: Sender | None, flags: int, low: int, body: bytes) -> None:
        index, private = flags & TOPIC_MASK, bool(flags & PRIVATE)
        if sender and index >= len(sender.templates):
            raise Refused(f"the sensor has registered no topic {index}")
        if sender and private != (sender.templates[index][0] in sender.key_ids):
            raise Refused(f"topic {index} is registered as {'clear' if private else 'private'}")
        if sender:
            envelope = sender.rebuild(sender.templates[index], low, body)
        elif match := self._by_example(low, body):
            sender, envelope = match
        else:
            self._report.field("values", _unnamed_values(body[:-SIGNATURE_SIZE], private))
            self._report.field("signature", body[-SIGNATURE_SIZE:])
            if self._examples and self._keys:
                raise Refused("altered, or not of a topic and key given with --like and --key")
            self._report.field(
                "verdict", "not checked: it needs its registration, or --like and --key"
            )
            return
        faults = self._report.faults
        with self._report.section("rebuilt"):
            self._explain_signed(envelope)
        if faults == self._report.faults:
            if envelope.counter <= sender.highest:
                self._report.field("order", f"not new: #{sender.highest} came before it")
            sender.highest = max(sender.highest, envelope.counter)

    def _by_example(self, low_bits: int, body: bytes) -> tuple[Sender, Envelope] | None:
        for sender in self._examples:
            with contextlib.suppress(Unusable):
                envelope = sender.rebuild(sender.templates[0], low_bits, body)
                if any(map(envelope.is_signed_by, self._keys)):
                    return sender, envelope
        return None


def _unnamed_values(values: bytes, private: bool) -> str:
    if private:
        return f"{values.hex()}: encrypted, perhaps with a time"
    return f"{shown(codec.from_cbor_sequence(values))}: exponents and mantissas, perhaps a time"


def _has_form_of_update(payload: bytes) -> bool:
    """Tells an update to an alias that was not seen from a PUT to someone's short path."""
    flags, body = payload[0], payload[ENVELOPE_SIZE:]
    if len(body) <= SIGNATURE_SIZE:
        return False
    if flags & PRIVATE:  # as in every capital letter, but a signature is no text
        return not flags & WHOLE_OBJECT and not body[-SIGNATURE_SIZE:].isascii()
    if flags & SEALED:
        return True
    try:
        if flags & WHOLE_OBJECT:
            parse(body)
        else:
            codec.from_cbor_sequence(body[:-SIGNATURE_SIZE])
    except Unusable:
        return False
    return True


def _reply_fields(payload: bytes) -> dict[Any, Any] | None:
    try:
        fields = codec.from_cbor(payload[:-MAC_SIZE])
    except Unusable:
        return None
    return fields if isinstance(fields, dict) else None

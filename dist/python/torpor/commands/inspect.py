"""`torpor inspect`"""

import gzip
import io
import sys
import zlib
from pathlib import Path

import click

from torpor.errors import Refused, Unusable
from torpor.explain.capture import Capture
from torpor.explain.flash import as_store, explain_store
from torpor.explain.frames import Datagram
from torpor.explain.objects import explain_object
from torpor.explain.pcap import is_capture
from torpor.explain.report import Report
from torpor.explain.traffic import Traffic, decode_coap
from torpor.parameters import EXISTING_FILE, INPUT
from torpor.signed.codec import unhex
from torpor.signed.envelope import parse_file
from torpor.signed.keyfile import read_keys
from torpor.signed.keyring import Keyring
from torpor.signed.keys import PublicKey
from torpor.site.files import MEBIBYTE, naming, read_bytes
from torpor.site.reader_key import sort_keys
from torpor.subscriber.supplies import Supplies, supply_options
from torpor.text import counted, say

CAPTURE_MAX = 512 * MEBIBYTE
GZIP_MAGIC = b"\x1f\x8b\x08"
LISTED_MAX = 10


def _gunzipped(data: bytes) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(CAPTURE_MAX + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Unusable(f"its gzip compression is damaged: {error}") from None
    if len(data) > CAPTURE_MAX:
        raise Unusable(f"it unpacks to more than {CAPTURE_MAX // MEBIBYTE} MiB")
    return data


def _explain_capture(report: Report, traffic: Traffic, data: bytes) -> None:
    capture, messages = Capture(data), 0
    try:
        for packet in capture.packets():
            datagram = packet.datagram
            messages += 1
            with report.section(f"frame {packet.number}", f"{datagram.source} > {datagram.target}"):
                traffic.explain(datagram, packet.message)
    finally:
        say(f"{counted(messages, 'CoAP message')} in {counted(capture.frames, 'frame')}")
        for cause, frames in capture.skipped().items():
            listed = ", ".join(map(str, frames[:LISTED_MAX])) + ", ..." * (len(frames) > LISTED_MAX)
            say(f"skipped {counted(len(frames), 'frame')} ({listed}): {cause}")
    if capture.unknown_links and not report.faults:
        link = min(capture.unknown_links)
        raise Unusable(f"link type {link} is none of Ethernet, Linux cooked, IP or 802.15.4")


def _explain_message(
    report: Report, traffic: Traffic, keys: list[PublicKey], keyring: Keyring, data: bytes
) -> None:
    try:
        envelopes = parse_file(data)
    except Unusable as error:
        binary = unhex(data)
        # A JWS starts as a CoAP message does.
        if binary.isascii() or (message := decode_coap(binary)) is None:
            raise Unusable(f"no capture, store or CoAP message; as an object: {error}") from None
        traffic.explain(Datagram("", "", binary), message)
    else:
        for envelope in envelopes:
            explain_object(report, envelope, keys, keyring)


@click.command()
@click.argument("path", metavar="FILE", type=INPUT)
@click.option(
    "--key",
    "key_paths",
    multiple=True,
    type=EXISTING_FILE,
    help="A signer's key, or a reader's key to decrypt with; may be repeated.",
)
@click.option(
    "--like",
    "examples",
    multiple=True,
    type=EXISTING_FILE,
    help="A signed reading of the topic, for compact readings whose registration is not captured.",
)
@supply_options
def command(
    path: Path, key_paths: tuple[Path, ...], examples: tuple[Path, ...], supplies: Supplies
) -> None:
    """Explain a signed object, a capture or a flash image, and why it fails.

    FILE is a COSE_Sign1, a JWS, a CoAP message in binary or hex, a pcap or pcapng file of up to
    512 MiB, or an image of the store from its first sector on. It may be gzipped. No secret key is
    ever shown.

    A capture may hold Ethernet, raw IP, Linux's `any` or IEEE 802.15.4, the last also inside ZEP or
    a TAP header. Mesh headers, IPv6 extension headers, tunnels, fragments and blocks are followed.
    Damaged and incomplete packets, TCP, DTLS, ESP and secured 802.15.4 frames are skipped, and
    listed with the reason.

    Exits with 1 if anything is refused, and with 2 for a damaged file or an unknown link type.
    Skipped frames do not change the exit code.

    \b
    Example:
      torpor inspect reading.cose --key sensor.jwk
    """
    keys: list[PublicKey] = []
    reader_keys, signer_paths = sort_keys(key_paths)
    keyring = supplies.keyring(reader_keys)
    for key_path in signer_paths:
        with naming(key_path):
            keys += read_keys(read_bytes(key_path, MEBIBYTE))
    report = Report()
    traffic = Traffic(report, keys, keyring)
    for example in examples:
        with naming(example):
            traffic.learn_from(parse_file(read_bytes(example, MEBIBYTE))[0])
    data = read_bytes(path, CAPTURE_MAX)
    with naming(path):
        if data.startswith(GZIP_MAGIC):
            data = _gunzipped(data)
        if is_capture(data):
            _explain_capture(report, traffic, data)
        elif image := as_store(data):
            explain_store(report, image)
        else:
            _explain_message(report, traffic, keys, keyring, data)
    if report.faults:
        sys.exit(Refused.exit_code)

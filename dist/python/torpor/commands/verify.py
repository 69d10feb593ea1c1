"""`torpor verify`"""

import sys
from pathlib import Path

import click

from torpor.errors import Refused, Unusable
from torpor.parameters import INPUT
from torpor.signed.envelope import Envelope, parse_file
from torpor.signed.keyfile import read_keys
from torpor.signed.keys import PublicKey
from torpor.signed.readings import PRIVATE_KINDS, read_content
from torpor.site.files import MEBIBYTE, naming, read_bytes
from torpor.site.reader_key import is_reader_key
from torpor.text import counted, printable


def _first_good(envelopes: list[Envelope], keys: list[PublicKey]) -> tuple[Envelope, PublicKey]:
    for envelope in envelopes:
        for key in keys:
            try:
                envelope.verify(key)
            except Refused as error:
                refusal = error
            else:
                return envelope, key
    raise refusal


def _is_private(envelope: Envelope) -> bool:
    """A private reading must also have the form that makes its encryption safe."""
    if envelope.kind not in PRIVATE_KINDS:
        return False
    try:
        read_content(envelope)
    except Unusable as error:
        raise Refused(error.message) from None
    return True


@click.command()
@click.argument("path", metavar="OBJECT", type=INPUT)
@click.option("--key", "key_path", required=True, type=INPUT, help="The signer's public key.")
@click.option("--payload", type=INPUT, help="The payload, if it is detached from the object.")
@click.option("--external", default="", metavar="HEX", help="COSE's external data.")
@click.option("--print-payload", is_flag=True, help="If it is good, write the payload to stdout.")
def command(
    path: Path, key_path: Path, payload: Path | None, external: str, print_payload: bool
) -> None:
    """Check the signature of a COSE_Sign1 or a JWS.

    OBJECT is a COSE_Sign1 in binary or hex (tagged, untagged or in a CWT tag), or a JWS (compact,
    or JSON with up to 16 signatures, of which one must be good); - is standard input. It has at
    most 64 MiB and 16,384 items, with no fractions, patterns or references among them.

    The key is Ed25519 or P-256: PEM or DER (a public key, private key or certificate), JWK, JWK
    Set, COSE_Key, an OpenSSH line, or a bare point of 32, 33, 64 or 65 bytes. Binary forms may be
    in hex. The key decides the algorithm: EdDSA (-8, -19) or ES256 (-7, -9).

    Exits with 0 for a good signature. Exits with 1 for a bad one, any other algorithm or an unknown
    critical header. Exits with 2 for unusable input, such as a repeated protected header, or a key
    that is off its curve or outside the prime-order group.

    \b
    Example:
      torpor verify --key sensor.jwk reading.cose
    """
    try:
        external_data = bytes.fromhex(external)
    except ValueError:
        raise Unusable("--external is not hex") from None
    key_file, data = read_bytes(key_path, MEBIBYTE), read_bytes(path)
    detached = read_bytes(payload) if payload else None
    with naming(key_path):
        if is_reader_key(key_file):
            raise Unusable(
                "a reader's key signs nothing; give the sensor's, or use `torpor inspect`"
            )
        keys = read_keys(key_file)
    with naming(path):
        envelopes = parse_file(data, detached, external_data)
        if external_data and envelopes[0].is_jws:
            raise Unusable("a JWS has no external data")
    try:
        envelope, key = _first_good(envelopes, keys)
        verdict = "verified, private" if _is_private(envelope) else "verified"
    except Refused as error:
        click.echo(f"refused: {printable(error.message)}", err=print_payload)
        sys.exit(Refused.exit_code)
    form = "JWS" if envelope.is_jws else "COSE_Sign1"
    size = counted(len(envelope.payload), "byte")
    click.echo(
        f"{verdict}: {form} over {size}, signed by {key.curve.value} key {key.thumbprint}",
        err=print_payload,
    )
    if print_payload:
        sys.stdout.buffer.write(envelope.payload)

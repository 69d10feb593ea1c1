"""The file with an owner's or a reader's private key, and its public half as people pass it on."""

import re
from collections.abc import Iterable
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec, x25519

from torpor.errors import Unusable
from torpor.signed.codec import as_text, unhex
from torpor.signed.parties import OWNER_SIZE, Party, ReaderKey
from torpor.site import controller
from torpor.site.files import MEBIBYTE, naming, read_bytes

# Stands before the PEM blocks, where other software ignores it. It tells this file from the other
# files that --key takes, even if the blocks are encrypted.
TITLE = b"Torpor reader key"
PEM_BLOCK = re.compile(rb"-----BEGIN [A-Z ]+-----.*?-----END [A-Z ]+-----", re.DOTALL)
# How every PKCS #8 of an X25519 key starts, such as that of `openssl genpkey`.
X25519_START = b"MC4CAQAwBQYDK2VuBCIEI"
HEX_LIKE = re.compile(r"(0x)?[0-9a-f\s:]{32,}", re.IGNORECASE)


def create(path: Path) -> None:
    key = ReaderKey.generate()
    assert key.p256
    blocks = controller.to_pem(key.x25519) + controller.to_pem(key.p256)
    controller.write_private(path, TITLE + b"\n" + blocks)


def is_reader_key(data: bytes) -> bool:
    return as_text(data).startswith(TITLE.decode()) or X25519_START in data


def load(path: Path) -> ReaderKey:
    data = read_bytes(path, MEBIBYTE)
    with naming(path):
        if not is_reader_key(data):
            if HEX_LIKE.fullmatch(as_text(data)):
                raise Unusable("this is a public key; give the file that `torpor reader` made")
            raise Unusable("not a reader's key; `torpor reader FILE` makes one")
        match [controller.from_pem(block) for block in PEM_BLOCK.findall(data)]:
            case [x25519.X25519PrivateKey() as first] if TITLE not in data:
                return ReaderKey(first)
            case [x25519.X25519PrivateKey() as first, ec.EllipticCurvePrivateKey() as second]:
                return ReaderKey(first, second)
        raise Unusable("the reader's key is damaged: it must be an X25519 and a P-256 key in PEM")


def sort_keys(paths: Iterable[Path]) -> tuple[tuple[ReaderKey, ...], list[Path]]:
    """For a --key that takes other keys too: the readers' keys, and the files that hold none."""
    keys, others = [], []
    for path in paths:
        # A pipe can be read only once, so it is left to the caller.
        if path.is_file() and is_reader_key(read_bytes(path, MEBIBYTE)):
            keys.append(load(path))
        else:
            others.append(path)
    return tuple(keys), others


def owner_and_controller(paths: Iterable[Path]) -> tuple[tuple[ReaderKey, ...], Path]:
    """For the --key of a command that signs as the controller."""
    keys, others = sort_keys(paths)
    if others[1:]:
        raise Unusable(f"{others[0]} and {others[1]} are no owner's keys; give one controller's")
    return keys, others[0] if others else controller.default_path()


def names_file(text: str) -> bool:
    """A key in hex may be too long for a file's name."""
    return not HEX_LIKE.fullmatch(text.strip()) and Path(text).exists()


def read_party(text: str) -> Party:
    """A public key in hex, a file that holds that, or the file with its private key."""
    if names_file(text):
        path = Path(text)
        data = read_bytes(path, MEBIBYTE)
        if is_reader_key(data):
            return load(path).party
        with naming(path):
            return _from_hex(as_text(data), "not the output of `torpor reader`")
    return _from_hex(text, f"{text[:60]!a} is neither a reader's public key nor a file")


def read_owner(text: str) -> Party:
    party = read_party(text)
    if not party.p256:
        raise Unusable(f"an owner's key has {2 * OWNER_SIZE} digits; `torpor reader` makes one")
    return party


def _from_hex(text: str, otherwise: str) -> Party:
    if not HEX_LIKE.fullmatch(text.strip()):
        raise Unusable(otherwise)
    return Party.decode(unhex(text.encode()))

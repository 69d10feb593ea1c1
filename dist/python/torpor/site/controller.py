"""The private key that signs commands."""

import os
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from torpor.errors import Unusable
from torpor.signed.keyfile import read_keys
from torpor.signed.keys import PublicKey
from torpor.signed.orders import PrivateKey
from torpor.site.files import MEBIBYTE, naming, read_bytes

OWNER_ONLY = 0o600
PASSPHRASE = "TORPOR_PASSPHRASE"


def default_path() -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return folder / "torpor/controller.pem"


def _passphrase() -> bytes | None:
    return os.environ.get(PASSPHRASE, "").encode() or None


def open_private(path: Path) -> BinaryIO:
    """A new file that only its owner may read."""
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, OWNER_ONLY), "wb")


def to_pem(key: PrivateKeyTypes) -> bytes:
    secret = _passphrase()
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(secret) if secret else serialization.NoEncryption(),
    )


def from_pem(data: bytes) -> PrivateKeyTypes:
    try:
        secret = _passphrase() if b"ENCRYPTED" in data else None
        return serialization.load_pem_private_key(data, secret)
    except TypeError:
        raise Unusable(f"the key is encrypted; set {PASSPHRASE}") from None
    except (ValueError, UnsupportedAlgorithm):
        raise Unusable("not a private key in PEM, or the passphrase is wrong") from None


def write_private(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_private(path) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def create(path: Path, algorithm: str) -> None:
    key: PrivateKey = ed25519.Ed25519PrivateKey.generate()
    if algorithm == "es256":
        key = ec.generate_private_key(ec.SECP256R1())
    write_private(path, to_pem(key))


def load(path: Path) -> PrivateKey:
    if not path.exists():
        raise Unusable(f"{path} does not exist; make a key with `torpor controller`")
    data = read_bytes(path, MEBIBYTE)
    with naming(path):
        key = from_pem(data)
        PublicKey.of(key.public_key())
    assert isinstance(key, PrivateKey)
    return key


def read_cose_key(
    path: Path, if_several: str = "several keys; a device obeys one controller"
) -> bytes:
    data = read_bytes(path, MEBIBYTE)
    with naming(path):
        key, *others = read_keys(data)
        if others:
            raise Unusable(if_several)
    return key.to_cose()

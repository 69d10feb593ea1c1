"""Reading certificates and keys, and writing files that hold secrets."""

import base64
import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from torpor.errors import Unusable
from torpor.site.files import locked_folder

SIZE_MAX = 16 << 20
PEM_MARK = b"-----BEGIN "
CRL_MARK = PEM_MARK + b"X509 CRL-----"
KEY_BLOCK = re.compile(rb"-----BEGIN (?:EC )?PRIVATE KEY-----([\w+/=\s]+)-----END")
# RFC 5915: version 1, the scalar, and before or after them the name of the curve
SCALAR_HEAD = re.compile(rb"\x02\x01\x01\x04([\x1c-\x21])")
P256_OID = bytes.fromhex("06082a8648ce3d030107")

T = TypeVar("T")


def read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(SIZE_MAX + 1)
    except OSError as error:
        raise Unusable(f"cannot read {path}: {error.strerror}") from error
    if len(data) > SIZE_MAX:
        raise Unusable(f"{path} is larger than 16 MiB")
    return data


def write(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replaces the file whole, so that a running gateway never reads half of it."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            partial = Path(folder) / path.name
            with partial.open("wb") as file:
                os.fchmod(file.fileno(), mode)
                if path.exists():  # an edit under sudo must stay readable to the gateway's user
                    with contextlib.suppress(PermissionError):
                        os.fchown(file.fileno(), path.stat().st_uid, path.stat().st_gid)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:
        raise Unusable(f"cannot write {path}: {error.strerror}") from error


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Creates the folder if need be, and makes other editors of it wait."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(locked_folder(folder))
        except OSError as error:
            raise Unusable(f"cannot use folder {folder}: {error.strerror}") from error
        yield


def _load(path: Path, what: str, pem: Callable[[bytes], T], der: Callable[[bytes], T]) -> T:
    data = read(path)
    try:
        return pem(data) if PEM_MARK in data else der(data)
    except (ValueError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion) as error:
        raise Unusable(f"{path} is not {what} in PEM or DER") from error


def certificates(path: Path) -> list[x509.Certificate]:
    return _load(
        path,
        "a certificate",
        x509.load_pem_x509_certificates,
        lambda data: [x509.load_der_x509_certificate(data)],
    )


def revocation_lists(path: Path) -> list[x509.CertificateRevocationList]:
    # The library reads only the first list of a file.
    return _load(
        path,
        "a revocation list",
        lambda data: [
            x509.load_pem_x509_crl(CRL_MARK + part) for part in data.split(CRL_MARK)[1:] or [b""]
        ],
        lambda data: [x509.load_der_x509_crl(data)],
    )


def _der_key(der: bytes) -> object:
    try:
        return serialization.load_der_private_key(der, None)
    except ValueError:
        # GnuTLS writes the scalar as a signed number, so not always in 32 bytes.
        head = SCALAR_HEAD.search(der)
        if not head or P256_OID not in der:
            raise
        scalar = der[head.end() : head.end() + head[1][0]]
        return ec.derive_private_key(int.from_bytes(scalar, "big"), ec.SECP256R1())


def _pem_key(pem: bytes) -> object:
    if block := KEY_BLOCK.search(pem):
        return _der_key(base64.b64decode(block[1]))
    return serialization.load_pem_private_key(pem, None)


def private_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = _load(path, "an unencrypted private key", _pem_key, _der_key)
    if not isinstance(key, ec.EllipticCurvePrivateKey) or key.curve.name != "secp256r1":
        raise Unusable(f"{path} is not a P-256 key, which the cipher suite needs")
    return key


def key_bytes(key: ec.EllipticCurvePrivateKey, encoding: serialization.Encoding) -> bytes:
    return key.private_bytes(
        encoding, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )


def is_issuer(authority: x509.Certificate, certificate: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(authority)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def crl_number(crl: x509.CertificateRevocationList) -> int:
    try:
        return crl.extensions.get_extension_for_class(x509.CRLNumber).value.crl_number
    except x509.ExtensionNotFound:
        return 0

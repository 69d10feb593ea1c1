"""A certificate authority for tests and pilots: a folder with ca.pem, ca.key and crl.pem."""

import ipaddress
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from torpor.delegation import files
from torpor.delegation.database import check_name
from torpor.errors import Unusable

# What is issued now must hold on a machine whose clock is a little behind.
CLOCK_SLACK = timedelta(hours=1)
PUBLIC = 0o644


def _start() -> datetime:
    return datetime.now(timezone.utc) - CLOCK_SLACK


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, check_name(name))])


def _usage(is_authority: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not is_authority,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def _draft(
    name: str, key: ec.EllipticCurvePrivateKey, start: datetime, days: int, is_authority: bool
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(_named(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
        .add_extension(_usage(is_authority), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _save(stem: Path, certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> None:
    certificate_path, key_path = Path(f"{stem}.pem"), Path(f"{stem}.key")
    for path in (certificate_path, key_path):
        if path.exists():
            raise Unusable(f"{path} exists already; it is not overwritten")
    files.write(key_path, files.key_bytes(key, Encoding.PEM))
    files.write(certificate_path, certificate.public_bytes(Encoding.PEM), PUBLIC)


class Authority:
    def __init__(self, folder: Path) -> None:
        if not (folder / "ca.key").exists():
            raise Unusable(f"{folder} holds no authority; `torpor ca init` makes one")
        self.folder = folder
        self.key = files.private_key(folder / "ca.key")
        self.certificate = files.certificates(folder / "ca.pem")[0]
        self.crl_path = folder / "crl.pem"

    @classmethod
    def create(cls, folder: Path, name: str, days: int) -> "Authority":
        key = ec.generate_private_key(ec.SECP256R1())
        draft = _draft(name, key, _start(), days, is_authority=True).issuer_name(_named(name))
        with files.locked(folder):
            _save(folder / "ca", draft.sign(key, hashes.SHA256()), key)
        authority = cls(folder)
        authority.revoke([])
        return authority

    def _key_identifier(self) -> x509.AuthorityKeyIdentifier:
        return x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key())

    def issue(
        self,
        name: str,
        stem: Path,
        days: int,
        start: datetime | None = None,
        addresses: Sequence[ipaddress.IPv6Address] = (),
    ) -> None:
        """Writes `stem`.pem and `stem`.key, good for a client and for a server."""
        if not name.isascii() or " " in name:
            raise Unusable(f"{name!r} is no DNS name: use ASCII without spaces")
        key = ec.generate_private_key(ec.SECP256R1())
        purposes = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        draft = _draft(name, key, start or _start(), days, is_authority=False)
        names = [x509.DNSName(name), *map(x509.IPAddress, addresses)]
        certificate = (
            draft.issuer_name(self.certificate.subject)
            .add_extension(self._key_identifier(), critical=False)
            .add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
            .add_extension(x509.SubjectAlternativeName(names), critical=False)
            .sign(self.key, hashes.SHA256())
        )
        _save(stem, certificate, key)

    def revoke(self, paths: Sequence[Path]) -> None:
        """Writes the next revocation list, with these certificates added."""
        serials = set()
        for path in paths:
            certificate = files.certificates(path)[0]
            if not files.is_issuer(self.certificate, certificate):
                raise Unusable(f"{path} was not issued by the authority in {self.folder}")
            serials.add(certificate.serial_number)

        with files.locked(self.folder):
            last = files.revocation_lists(self.crl_path)[0] if self.crl_path.exists() else None
            dates = dict.fromkeys(sorted(serials), _start())
            dates.update({entry.serial_number: entry.revocation_date_utc for entry in last or []})
            number = 1 if last is None else files.crl_number(last) + 1
            files.write(self.crl_path, self._sign_list(dates, number), PUBLIC)

    def _sign_list(self, dates: dict[int, datetime], number: int) -> bytes:
        draft = (
            x509.CertificateRevocationListBuilder()
            .issuer_name(self.certificate.subject)
            .last_update(_start())
            .next_update(max(self.certificate.not_valid_after_utc, _start() + CLOCK_SLACK))
            .add_extension(self._key_identifier(), critical=False)
            .add_extension(x509.CRLNumber(number), critical=False)
        )
        for serial, date in dates.items():
            entry = x509.RevokedCertificateBuilder().serial_number(serial).revocation_date(date)
            draft = draft.add_revoked_certificate(entry.build())
        return draft.sign(self.key, hashes.SHA256()).public_bytes(Encoding.PEM)

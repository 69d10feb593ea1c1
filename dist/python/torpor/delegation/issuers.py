"""The changes that an operator makes to the trusted authorities and their revocation lists."""

from datetime import datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding

from torpor.delegation import files, usable
from torpor.delegation.database import Database
from torpor.errors import Unusable

Crl = x509.CertificateRevocationList


def usable_certificates(path: Path) -> list[x509.Certificate]:
    certificates = files.certificates(path)
    for each in certificates:
        if flaw := usable.certificate_flaw(each):
            name = each.subject.rfc4514_string()
            raise Unusable(f"the gateway cannot use {name!r} in {path}: {flaw}")
    return certificates


def _signed(authority: x509.Certificate, crl: Crl) -> bool:
    key = authority.public_key()
    return (
        authority.subject == crl.issuer
        and isinstance(key, ec.EllipticCurvePublicKey | rsa.RSAPublicKey)
        and crl.is_signature_valid(key)
    )


def _authorities(database: Database) -> list[x509.Certificate]:
    return [x509.load_der_x509_certificate(der) for der in database.authorities]


def _signers(database: Database, crl: Crl) -> set[x509.Certificate]:
    return {each for each in _authorities(database) if _signed(each, crl)}


def _key_identifier(crl: Crl) -> bytes | None:
    try:
        extension = crl.extensions.get_extension_for_class(x509.AuthorityKeyIdentifier)
    except (x509.ExtensionNotFound, *usable.MALFORMED):
        return None
    return extension.value.key_identifier


def _same_issuer(database: Database, one: Crl, other: Crl) -> bool:
    """In a key rollover two authorities have one name, and each has its own list."""
    if one.issuer != other.issuer:
        return False
    signers = _signers(database, one), _signers(database, other)
    if all(signers):
        return signers[0] == signers[1]
    identifiers = _key_identifier(one), _key_identifier(other)
    return not all(identifiers) or identifiers[0] == identifiers[1]


def _take_out(database: Database, crl: Crl) -> list[Crl]:
    """Removes and returns what the database holds from the issuer of this list."""
    held = {der: x509.load_der_x509_crl(der) for der in database.revocations}
    taken = {der: each for der, each in held.items() if _same_issuer(database, each, crl)}
    database.revocations = [der for der in held if der not in taken]
    return list(taken.values())


def trust(database: Database, path: Path) -> None:
    for certificate in usable_certificates(path):
        der = certificate.public_bytes(Encoding.DER)
        if der not in database.authorities:
            database.authorities.append(der)


def distrust(database: Database, path: Path) -> None:
    for certificate in files.certificates(path):
        der = certificate.public_bytes(Encoding.DER)
        if der not in database.authorities:
            raise Unusable(f"{certificate.subject.rfc4514_string()} is not trusted as it is")
        # A renewed certificate for the same key still needs the list.
        database.revocations = [
            held
            for held in database.revocations
            if _signers(database, x509.load_der_x509_crl(held)) != {certificate}
        ]
        database.authorities.remove(der)


def _edition(crl: Crl) -> tuple[int, datetime]:
    return files.crl_number(crl), crl.last_update_utc


def set_revocations(database: Database, path: Path) -> None:
    """Takes each list in place of its issuer's last one."""
    for crl in files.revocation_lists(path):
        issuer = crl.issuer.rfc4514_string()
        if flaw := usable.list_flaw(crl):
            raise Unusable(f"the gateway cannot use the list of {issuer!r} in {path}: {flaw}")
        # The issuer may be an intermediate that only peers' chains hold; the gateway checks those.
        is_known = any(each.subject == crl.issuer for each in _authorities(database))
        if is_known and not _signers(database, crl):
            raise Unusable(f"{path} is not signed by the trusted {issuer}")
        for held in _take_out(database, crl):
            if not usable.list_flaw(held) and _edition(crl) < _edition(held):
                raise Unusable(f"{path} is older than the revocation list in use")
        database.revocations.append(crl.public_bytes(Encoding.DER))


def remove_revocations(database: Database, path: Path) -> None:
    for crl in files.revocation_lists(path):
        if not _take_out(database, crl):
            raise Unusable(f"no revocation list of {crl.issuer.rfc4514_string()} is in use")

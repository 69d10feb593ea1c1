"""The database as text: for an operator, and for a board's shell."""

import hashlib
from collections.abc import Iterator

from cryptography import x509

from torpor.delegation import usable
from torpor.delegation.database import SUITES, Database

# With its command, a line stays within the 128 bytes of RIOT's default shell buffer.
BYTES_PER_LINE = 48
SUITE_NAMES = {number: name for name, number in SUITES.items()}


def _until(der: bytes) -> str:
    return f"valid until {x509.load_der_x509_certificate(der).not_valid_after_utc:%Y-%m-%d}"


def _remark(flaw: str | None) -> str:
    return f"; UNUSABLE, so its peers are refused: {flaw}" if flaw else ""


def describe(database: Database) -> Iterator[str]:
    """Everything but the secrets."""
    for der in database.authorities:
        authority = x509.load_der_x509_certificate(der)
        remark = _remark(usable.certificate_flaw(authority))
        yield f"authority {authority.subject.rfc4514_string()!r}, {_until(der)}{remark}"
    for crl in map(x509.load_der_x509_crl, database.revocations):
        due = f", due {crl.next_update_utc:%Y-%m-%d}" if crl.next_update_utc else ""
        issuer, remark = crl.issuer.rfc4514_string(), _remark(usable.list_flaw(crl))
        yield f"revocation list of {issuer!r}, {len(crl)} revoked{due}{remark}"
    for sensor in database.sensors:
        suites = " ".join(SUITE_NAMES[suite] for suite in sensor.suites)
        yield (
            f"sensor {sensor.name} at [{sensor.address}]:{sensor.port}, {suites}, "
            f"certificate {_until(sensor.chain[0])}, ticket generation {sensor.generation}"
        )
    for rule in database.rules:
        yield f"rule: {rule}"
    for gateway in database.gateways:
        yield f"gateway {gateway.name} serves {', '.join(gateway.sensors) or 'no sensor'}"


def shell_lines(database: Database) -> Iterator[str]:
    """What loads the database into a border router. Other gateways' keys stay behind."""
    data = Database(
        database.authorities, database.revocations, database.rules, database.sensors
    ).encode()
    data += hashlib.sha256(data).digest()
    yield "dtls_gateway begin"
    for start in range(0, len(data), BYTES_PER_LINE):
        yield f"dtls_gateway add {data[start : start + BYTES_PER_LINE].hex()}"
    yield "dtls_gateway commit"

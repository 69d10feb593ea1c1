"""Certificates, keys and revocation lists as other people's authorities make them."""

import re
import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
)

from support.delegation import SENSOR_NAME, start_gateway, torpor
from torpor.delegation import files
from torpor.delegation.authority import Authority
from torpor.delegation.database import Database, editing

NOW = datetime.now(timezone.utc)
DAY = timedelta(days=1)
AUTHORITY = x509.BasicConstraints(ca=True, path_length=None)
CONSTRAINTS = x509.NameConstraints([x509.DNSName("example")], None)
SCOPE = x509.IssuingDistributionPoint(None, None, True, False, None, False, False)


def authority(site, folder, *args):
    torpor("ca", "init", site.folder / folder, *args)
    site.dtls("trust", site.folder / folder / "ca.pem")
    return Authority(site.folder / folder)


def certify(issuer, stem, name, *critical, key=None):
    key = key or ec.generate_private_key(ec.SECP256R1())
    draft = x509.CertificateBuilder(
        issuer.certificate.subject,
        x509.Name.from_rfc4514_string(f"CN={name}"),
        key.public_key(),
        x509.random_serial_number(),
        NOW - DAY,
        NOW + DAY,
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    for extension in critical:
        draft = draft.add_extension(extension, critical=True)
    stem.parent.mkdir(exist_ok=True)
    paths = Path(f"{stem}.pem"), Path(f"{stem}.key")
    paths[0].write_bytes(draft.sign(issuer.key, hashes.SHA256()).public_bytes(Encoding.PEM))
    paths[1].write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return paths


def bare_list(issuer, *revoked, critical=None, due=NOW + DAY):
    """Without a number or a key identifier, as `openssl ca -gencrl` writes it by default."""
    draft = x509.CertificateRevocationListBuilder(issuer.certificate.subject, NOW - 2 * DAY, due)
    for certificate, _ in revoked:
        serial = files.certificates(Path(certificate))[0].serial_number
        draft = draft.add_revoked_certificate(x509.RevokedCertificateBuilder(serial, NOW).build())
    if critical:
        draft = draft.add_extension(critical, critical=True)
    issuer.crl_path.write_bytes(draft.sign(issuer.key, hashes.SHA256()).public_bytes(Encoding.DER))
    return issuer.crl_path


def test_unusable_items_are_refused_and_once_stored_cost_only_their_issuer(
    site, net, spawn, sensor, greeted
):
    other = authority(site, "other", "--name", "Other")
    scoped = bare_list(other, critical=SCOPE)
    constrained, _ = certify(other, site.folder / "narrow", "Narrow", AUTHORITY, CONSTRAINTS)
    assert "critical extension IssuingDistributionPoint" in site.dtls("crl", scoped, status=2)
    assert "critical extension NameConstraints" in site.dtls("trust", constrained, status=2)

    with editing(site.state) as database:  # as the first release let them in
        database.revocations.insert(0, scoped.read_bytes())
        database.authorities.insert(
            0, files.certificates(constrained)[0].public_bytes(Encoding.DER)
        )
    assert site.dtls("show").count("UNUSABLE") == 2
    gateway = start_gateway(spawn, net.router, "--state", site.state)
    assert "its issuer's peers are refused" in gateway.output
    greeted(site.openssl(site.alice))
    client = site.openssl(site.issue("alice.example", ca=other.folder))
    net.peer(client)
    gateway.expect("refused .*: its issuer's revocation list is unusable")

    site.dtls("trust", constrained, "--remove")
    gateway.expect("policy loaded")
    site.dtls("crl", scoped, "--remove")
    gateway.expect("policy loaded")
    greeted(client)
    assert "UNUSABLE" not in site.dtls("show")
    assert "no revocation list of CN=Other" in site.dtls("crl", scoped, "--remove", status=2)


def test_two_authorities_of_one_name_each_have_their_list(site, net, spawn, sensor, greeted):
    site.dtls("crl", site.ca / "crl.pem", "--remove")
    issuers = Authority(site.ca), authority(site, "successor")
    revoked = [site.issue("alice.example", ca=each.folder) for each in issuers]
    for issuer, identity in zip(issuers, revoked, strict=True):
        site.dtls("crl", bare_list(issuer, identity))
    gateway = start_gateway(spawn, net.router, "--state", site.state)

    for issuer, identity in zip(issuers, revoked, strict=True):
        greeted(site.openssl(site.issue("alice.example", ca=issuer.folder)))
        net.peer(site.openssl(identity))
        gateway.expect("refused .*: certificate revoked")

    site.dtls("crl", bare_list(issuers[1], due=NOW - DAY))
    gateway.expect("closed .*: revocation list expired")
    assert gateway.output.count("closed") == 1


def test_an_intermediates_list_is_told_from_its_namesakes_and_from_a_damaged_one(
    site, net, spawn, sensor, greeted
):
    old, new = site.folder / "old", site.folder / "new"
    for folder in (old, new):
        certify(Authority(site.ca), folder / "ca", "Issuing", AUTHORITY)
        Authority(folder).revoke([])
        site.dtls("crl", folder / "crl.pem")
    gateway = start_gateway(spawn, net.router, "--state", site.state)
    identities = {folder: site.issue("alice.example", ca=folder) for folder in (old, new)}
    for folder, identity in identities.items():
        greeted(site.openssl(identity, "-cert_chain", folder / "ca.pem"))

    torpor("ca", "revoke", old, identities[old][0])
    site.dtls("crl", old / "crl.pem")
    gateway.expect("closed .*: certificate revoked")
    der = files.revocation_lists(new / "crl.pem")[0].public_bytes(Encoding.DER)
    (new / "crl.pem").write_bytes(der[:-1] + bytes([der[-1] ^ 1]))
    site.dtls("crl", new / "crl.pem")
    gateway.expect("closed .*: revocation list badly signed")


def test_a_list_stays_while_its_key_is_trusted(site):
    root = Authority(site.ca)
    name = root.certificate.subject.rfc4514_string().removeprefix("CN=")
    renewed, _ = certify(root, site.folder / "renewed", name, AUTHORITY, key=root.key)
    site.dtls("trust", renewed)
    site.dtls("trust", site.ca / "ca.pem", "--remove")
    assert len(Database.load(site.state).revocations) == 1
    site.dtls("trust", renewed, "--remove")
    assert Database.load(site.state).revocations == []


def test_an_ed25519_client_is_named(site, net, gateway):
    key = ed25519.Ed25519PrivateKey.generate()
    identity = certify(Authority(site.ca), site.folder / "edwards", "alice.example", key=key)
    net.peer(site.openssl(identity))
    gateway.expect("refused .*Ed25519")


def certtool(*args, given=None):
    return subprocess.run(["certtool", *args], input=given, check=True, capture_output=True).stdout


@pytest.mark.parametrize("form", [(), ("--outder",), ("--pkcs8", "--password=")], ids=str)
def test_certtools_keys_with_a_leading_zero(site, form):
    scalar = 0
    while scalar < 2**255:  # every second key
        saved = certtool("--generate-privkey", "--key-type=ecdsa", *form)
        shown = certtool("-k", *(["--inder"] if "--outder" in form else form), given=saved).decode()
        scalar = int(re.sub(r"[\s:]", "", re.search(r"private key:(.*?)x:", shown, re.S)[1]), 16)
    key = ec.derive_private_key(scalar, ec.SECP256R1())
    certificate, key_path = certify(Authority(site.ca), site.folder / "own", SENSOR_NAME, key=key)
    key_path.write_bytes(saved)
    site.dtls("sensor", SENSOR_NAME, "--cert", certificate, "--key", key_path)
    assert Database.load(site.state).sensors[0].private_key == files.key_bytes(key, Encoding.DER)

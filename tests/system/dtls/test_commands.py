"""`torpor ca` and `torpor dtls`."""

import os
import shutil
import ssl
import stat
import subprocess
from pathlib import Path

import pytest

from support.delegation import SENSOR, SENSOR_NAME, torpor
from torpor.delegation.database import Database


def verify(site, identity):
    trust = ["-CAfile", site.ca / "ca.pem", "-CRLfile", site.ca / "crl.pem", "-crl_check"]
    command = ["openssl", "verify", "-x509_strict", *trust, identity[0]]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stdout + result.stderr


def test_openssl_agrees_with_the_authority(site):
    bob, carol = site.issue("bob.example"), site.issue("carol.example")
    site.revoke(bob)
    site.revoke(carol)
    assert verify(site, site.alice).endswith("OK\n")
    assert "certificate revoked" in verify(site, bob)
    assert "certificate revoked" in verify(site, carol)


def test_secrets_are_private_and_never_shown(site):
    site.dtls("gateway", "north", "--out", site.folder / "north")
    for path in (
        site.ca / "ca.key",
        site.alice[1],
        site.state / "access.cbor",
        site.folder / "north",
    ):
        assert stat.S_IMODE(Path(path).stat().st_mode) == 0o600
    shown = site.dtls("show")
    assert f"rule: alice.example may connect to {SENSOR_NAME}" in shown
    assert site.key not in shown
    link_key = (site.folder / "north").read_text().strip()[8:]
    assert link_key not in "".join(line.split()[-1] for line in site.dtls("export").splitlines())


def test_a_new_certificate_keeps_the_long_term_key(site):
    key = site.key
    certificate, private_key = site.issue(SENSOR_NAME)
    site.dtls("sensor", SENSOR_NAME.upper(), "--cert", certificate, "--key", private_key)
    (sensor,) = Database.load(site.state).sensors
    assert sensor.chain == [ssl.PEM_cert_to_DER_cert(Path(certificate).read_text())]
    assert site.key == key
    assert site.dtls("key", SENSOR_NAME, "--renew").strip() == site.key != key


def test_a_removed_sensor_takes_its_rules_along(site):
    site.dtls("sensor", SENSOR_NAME, "--remove")
    assert SENSOR_NAME not in site.dtls("show")


@pytest.mark.parametrize(
    "resave",
    [
        lambda pem: pem.replace("\n", "\r\n").encode(),
        lambda pem: f"\ufeffSubject: the authority\n\n{pem}\n\n".encode(),
        ssl.PEM_cert_to_DER_cert,
    ],
)
def test_a_certificate_is_the_same_however_it_was_saved(site, resave):
    (site.folder / "copy").write_bytes(resave((site.ca / "ca.pem").read_text()))
    site.dtls("trust", site.folder / "copy")
    assert len(Database.load(site.state).authorities) == 1


def test_every_revocation_list_of_a_file_is_taken(site):
    other = site.folder / "other"
    torpor("ca", "init", other, "--name", "Other")
    site.dtls("trust", other / "ca.pem")
    both = site.folder / "both.pem"
    both.write_text((site.ca / "crl.pem").read_text() + (other / "crl.pem").read_text())
    site.dtls("crl", both)
    assert len(Database.load(site.state).revocations) == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_an_edit_by_root_leaves_the_database_to_its_owner(site):
    shutil.chown(site.state / "access.cbor", "nobody")
    site.dtls("allow", "bob.example", SENSOR_NAME)
    assert (site.state / "access.cbor").owner() == "nobody"


def test_mistakes_are_named_and_change_nothing(site):
    old_list = site.folder / "old.pem"
    old_list.write_bytes((site.ca / "crl.pem").read_bytes())
    site.revoke(site.issue("bob.example"))
    torpor("ca", "init", site.folder / "namesake")
    certificate, key = site.issue("cellar")
    before = (site.state / "access.cbor").read_bytes()
    cellar = ("sensor", "cellar", "--cert", certificate, "--key")

    for words, message in [
        (("crl", old_list), "older than the revocation list in use"),
        (("crl", site.folder / "namesake/crl.pem"), "is not signed by the trusted"),
        (("trust", key), "is not a certificate"),
        (("trust", site.folder / "absent"), "cannot read"),
        ((*cellar, key), "needs --address"),
        ((*cellar, key, "--address", SENSOR), f"is the address of {SENSOR_NAME}"),
        ((*cellar, key, "--address", "fe80::2"), "not an address that a router forwards"),
        ((*cellar, site.alice[1], "--address", "2001:db8::3"), "is not the key of"),
        (("allow", "alice.example", "kitchn"), "no sensor named 'kitchn'"),
        (("allow", "a*.example", "*"), "is no pattern"),
        (("allow", "two\nlines", "*"), "is no name"),
        (("allow", "n" * 65, "*"), "is no name"),
        (("allow", "bob", "*", "--remove"), "there is no rule"),
        (("allow", "bob", "*", "--method", "PUT"), "--method needs --resource"),
        (("allow", "bob", "*", "--resource", "temp"), "is no path"),
        (("allow", "bob", "*", "--resource", "/te*"), "is no path"),
        (("allow", "bob", "*", "--resource", "/" * 63), "exceed 64 bytes"),
        (("ticket-lifetime", SENSOR_NAME), "either a duration or --remove"),
        (("ticket-lifetime", SENSOR_NAME, "1h"), "is not between"),
        (("revoke-tickets", SENSOR_NAME, "kitchn"), "no sensor named"),
        (("gateway", "north", "--out", key), "exists already"),
    ]:
        assert message in site.dtls(*words, status=2)
    assert (site.state / "access.cbor").read_bytes() == before

    assert "exists already" in torpor("ca", "init", site.ca, status=2)
    assert "was not issued by" in torpor(
        "ca", "revoke", site.folder / "namesake", certificate, status=2
    )


def test_a_damaged_database_is_not_overwritten(site):
    (site.state / "access.cbor").write_bytes(b"\x87oops")
    assert "damaged" in site.dtls("allow", "*", "*", status=2)
    assert (site.state / "access.cbor").read_bytes() == b"\x87oops"

"""A broker with read rules, its authority, and clients that log in with libcoap's own program."""

import datetime
import ipaddress
import re
import subprocess

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support import remote
from support.process import PATIENCE

PEM = serialization.Encoding.PEM
SECRETS = {name: f"{name}-0123456789abcdef" for name in ("alice", "bob", "carol", "operator")}


def certify(path, name, issuer=None, *, hosts=(), until=2120):
    """Writes a certificate and then its key to `path`. Without an issuer it is an authority."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    signer, signer_name = issuer or (key, subject)
    dates = datetime.datetime(2020, 1, 1), datetime.datetime(until, 1, 1)
    serial = x509.random_serial_number()
    builder = x509.CertificateBuilder(signer_name, subject, key.public_key(), serial, *dates)
    extensions = [
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ]
    if hosts:
        addresses = [x509.IPAddress(ipaddress.ip_address(host)) for host in hosts]
        extensions.append(x509.SubjectAlternativeName(addresses))
    if not issuer:
        builder = builder.add_extension(x509.BasicConstraints(True, None), True)
        extensions.append(x509.KeyUsage(*[False] * 5, True, True, False, False))
    for extension in extensions:
        builder = builder.add_extension(extension, False)
    secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(signer, hashes.SHA256()).public_bytes(PEM) + secret)
    return key, subject


class Logins:
    """The files of a site whose clients each have a shared key and a certificate."""

    def __init__(self, folder):
        self.folder = folder
        self.rules = folder / "readers"
        self.ca = folder / "ca.pem"
        self.authority = certify(self.ca, "authority")
        certify(folder / "broker.pem", "broker", self.authority, hosts=["::1", remote.SERVER])
        for name, secret in SECRETS.items():
            certify(folder / f"{name}.pem", name, self.authority)
            (folder / f"{name}.psk").write_text(f"{name}:{secret}\n")
        (folder / "psk").write_text("".join(f"{n}:{s}\n" for n, s in SECRETS.items()))
        self.rules.write_text("")
        self.flags = ["--tcp", "--psk", folder / "psk", "--cert", folder / "broker.pem"]
        self.flags += ["--client-ca", self.ca]

    def psk(self, name):
        return ["--psk", self.folder / f"{name}.psk"]

    def certificate(self, name):
        return ["--client-cert", self.folder / f"{name}.pem", "--ca", self.ca]

    def set_rules(self, broker, text, outcome="read .* again"):
        draft = self.rules.with_name("draft")
        draft.write_bytes(text if isinstance(text, bytes) else text.encode())
        draft.replace(self.rules)
        broker.process.expect(outcome)


class Tenant:
    """Asks over DTLS with a shared key."""

    def __init__(self, name, uri):
        self.command = ["coap-client-gnutls", "-u", name, "-k", SECRETS[name]]
        self.uri = uri

    def ask(self, target, *flags, payload=None):
        """The code of a refusal with its text, or else the whole body."""
        body = ["-f", "-"] if payload is not None else []
        command = [*self.command, "-o", "-", *map(str, flags), *body, self.uri + target]
        done = subprocess.run(command, input=payload, capture_output=True, timeout=PATIENCE)
        refusal = re.search(rb"^[45]\.\d\d.*", done.stderr, re.MULTILINE)
        return refusal[0].decode() if refusal else done.stdout

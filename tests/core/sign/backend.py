"""The client of sign_driver.c, and key pairs made by `cryptography`."""

import hashlib
import os
import signal
import subprocess

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils

from support import riot
from support.paths import built

ED25519, P256 = 0, 1
P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
ON_RIOT = [
    pytest.mark.riot,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not riot.RIOTBASE, reason="RIOTBASE is not set"),
]
RIOT_SETTINGS = {"riot": {}, "riot-fast": {"USEMODULE": "torpor_sign_ed25519_fast"}}


class Backend:
    def __init__(self, *command):
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            os.killpg(self.process.pid, signal.SIGKILL)

    def call(self, name, *arguments):
        """The error number, or 0, and then each output."""
        fields = (item.to_bytes(8) if isinstance(item, int) else item for item in arguments)
        print(name, *(field.hex() for field in fields), file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith("="):
                result, *outputs = line[1:].rstrip("\n").split(" ")
                return -int(result), *map(bytes.fromhex, outputs)
        raise AssertionError(f"the driver ended in {name}")

    def answers(self, requests):
        return [self.call(*request) for request in requests]

    def error(self, name, *arguments):
        return self.call(name, *arguments)[0]

    def ok(self, name, *arguments):
        """The output, or outputs, of a call that must succeed."""
        error, *outputs = self.call(name, *arguments)
        assert error == 0, os.strerror(error)
        return outputs[0] if len(outputs) == 1 else outputs


def start(name):
    """The driver on Linux's libraries, on those but with the firmware's AES, or on RIOT's."""
    if name in RIOT_SETTINGS:
        return Backend(
            riot.App("tests/riot/sign_driver", "native64", **RIOT_SETTINGS[name]).build()
        )
    return Backend(built(f"tests/core/sign/{'sign' if name == 'linux' else name}_driver.c"))


def point_bytes(public_key):
    numbers = public_key.public_numbers()
    return numbers.x.to_bytes(32) + numbers.y.to_bytes(32)


def raw_signature(der):
    return b"".join(half.to_bytes(32) for half in utils.decode_dss_signature(der))


class Pair:
    """A key pair. Unless a secret is given, it is derived from a name."""

    def __init__(self, curve, name="test", secret=None):
        self.curve = curve
        self.secret = secret or hashlib.sha256(str(name).encode()).digest()
        if curve == ED25519:
            self.key = ed25519.Ed25519PrivateKey.from_private_bytes(self.secret)
            self.point = self.key.public_key().public_bytes_raw()
            self.cose_key = {1: 1, -1: 6, -2: self.point}
        else:
            self.key = ec.derive_private_key(int.from_bytes(self.secret), ec.SECP256R1())
            self.point = point_bytes(self.key.public_key())
            self.cose_key = {1: 2, -1: 1, -2: self.point[:32], -3: self.point[32:]}
        self.private = (curve, self.secret)
        self.public = (curve, self.point)

    def sign(self, message):
        if self.curve == ED25519:
            return self.key.sign(message)
        scheme = ec.ECDSA(hashes.SHA256(), deterministic_signing=True)
        return raw_signature(self.key.sign(message, scheme))

"""`torpor provision` for OSCORE and EDHOC: what the device is told, and the files for aiocoap."""

import ipaddress
import itertools
import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cbor2
import click
from cryptography.hazmat.primitives.asymmetric import ec

from torpor.errors import Refused, Unreachable, Unusable
from torpor.parameters import FILE, Command
from torpor.signed.codec import from_cbor, unhex
from torpor.signed.keys import CRV, EC2_P256, KTY, PublicKey
from torpor.site import files
from torpor.site.controller import write_private
from torpor.site.identity import is_identity, parse_identity
from torpor.site.shell import Shell
from torpor.text import say

HOST = "host"
HOST_KEY = "host.key"
SUFFIX = ".credential"
CREDENTIAL_MAX = 160
NAME = re.compile(r"[A-Za-z0-9_.-]{1,16}")
ADDRESS = re.compile(r"(?:coap://)?(?:\[(.+)\]|([\d.]+))(?::(\d{1,5}))?/?")
COAP_PORT, PORT_MAX = 5683, 65535
SECRET_SIZE = 16
# RIOT's shell takes 127 characters a line.
PART_SIZE = 48
# Labels of COSE and CWT
KID, D, CNF, COSE_KEY, KCCS = 2, -4, 8, 1, 14
# EDHOC sends these as one byte.
SHORT_KIDS = [bytes([byte]) for byte in (*range(24), *range(0x20, 0x38))]


def options(command: Command) -> Command:
    for option in (
        click.option(
            "--server",
            metavar="ADDRESS",
            help="Where the device reaches this host, if it is to send requests there.",
        ),
        click.option(
            "--peer",
            "peers",
            metavar="NAME=WHO[@ADDRESS]",
            multiple=True,
            help="Another EDHOC peer: its .credential file or its identity, and its address.",
        ),
        click.option(
            "--oscore",
            type=click.Path(file_okay=False, path_type=Path),
            metavar="FOLDER",
            help="Share a new OSCORE secret with it, and write aiocoap's context into this folder.",
        ),
        click.option(
            "--edhoc",
            type=FILE,
            metavar="FILE.diag",
            help="Exchange EDHOC credentials with it, and write aiocoap's credentials file.",
        ),
    ):
        command = option(command)
    return command


def _address(text: str | None) -> str:
    """As the device's shell takes it"""
    if text is None:
        return "-"
    match = ADDRESS.fullmatch(text.strip())
    port = int(match[3] or COAP_PORT) if match else COAP_PORT
    try:
        address = ipaddress.ip_address((match[1] or match[2] if match else text).partition("%")[0])
    except ValueError:
        raise Unusable(f"{text!a} is not an address such as [2001:db8::1]:5683") from None
    if not 0 < port <= PORT_MAX:
        raise Unusable(f"{text!a}: a port is 1 to {PORT_MAX}")
    return f"[{address}]:{port}" if address.version == 6 else f"{address}:{port}"


def _key_in(credential: bytes) -> dict[int, Any]:
    try:
        return dict(from_cbor(credential)[CNF][COSE_KEY])
    except (LookupError, TypeError, ValueError, Unusable):
        raise Unusable("not an EDHOC credential: expected a CWT Claims Set with a key") from None


def _read_credential(path: Path) -> bytes:
    with files.naming(path):
        credential = unhex(files.read_bytes(path))
        if len(credential) > CREDENTIAL_MAX:
            raise Unusable(f"a credential has at most {CREDENTIAL_MAX} bytes")
        _key_in(credential)
    return credential


def _diagnostic(item: Any) -> str:
    """CBOR's diagnostic notation, in which aiocoap reads credentials"""
    if isinstance(item, dict):
        return "{" + ", ".join(f"{_diagnostic(k)}: {_diagnostic(v)}" for k, v in item.items()) + "}"
    return f"h'{item.hex()}'" if isinstance(item, bytes) else json.dumps(item, ensure_ascii=False)


@dataclass(frozen=True)
class Peer:
    name: str
    trusted: bytes
    address: str

    @classmethod
    def parse(cls, text: str) -> "Peer":
        name, _, rest = text.partition("=")
        who, at, address = rest.rpartition("@") if not Path(rest).is_file() else ("", "", rest)
        who, place = (who, _address(address)) if at else (rest, "-")
        if not NAME.fullmatch(name) or not who:
            raise Unusable(
                f"{text!a}: use NAME=WHO, with a name of 1 to 16 letters, digits and ._-"
            )
        if is_identity(who):
            return cls(name, bytes.fromhex(parse_identity(who)), place)
        if not Path(who).is_file():
            raise Unusable(f"{who!a} is neither an identity nor a credential file")
        return cls(name, _read_credential(Path(who)), place)

    def give(self, shell: Shell) -> None:
        shell.run("edhoc part", "-")
        for at in range(0, len(self.trusted) - 1, PART_SIZE):
            shell.run("edhoc part", self.trusted[:-1][at : at + PART_SIZE].hex())
        shell.run("edhoc peer", f"{self.name} {self.trusted[-1:].hex()} {self.address}")
        say(f"peer {self.name}: ok")


def _host_credential(key_file: Path) -> bytes:
    """Makes this host's key, in aiocoap's form, unless there is one."""
    if not key_file.exists():
        number = ec.generate_private_key(ec.SECP256R1()).private_numbers().private_value
        kty, crv = EC2_P256
        write_private(key_file, cbor2.dumps({KTY: kty, CRV: crv, D: number.to_bytes(32, "big")}))
    try:
        number = int.from_bytes(from_cbor(files.read_bytes(key_file))[D], "big")
        key = PublicKey.of(ec.derive_private_key(number, ec.SECP256R1()).public_key())
    except (LookupError, TypeError, ValueError, Unusable):
        raise Unusable(f"{key_file} is not a private P-256 COSE_Key") from None
    members = cbor2.loads(key.to_cose()) | {KID: SHORT_KIDS[0]}
    return cbor2.dumps({CNF: {COSE_KEY: members}}, canonical=True)


def _device_credential(shell: Shell, kid: bytes = b"") -> bytes:
    found = re.search(r"credential ((?:[0-9a-f]{2})+)", shell.run("edhoc key", kid.hex()))
    if not found:
        raise Unreachable("the device's answer to `edhoc key` is not a credential")
    return bytes.fromhex(found[1])


def _distinct_credential(shell: Shell, own_file: Path) -> bytes:
    """aiocoap finds a device by its kid, so no two in a folder may share one."""
    credential = _device_credential(shell)
    others = {_read_credential(p) for p in own_file.parent.glob(f"*{SUFFIX}") if p != own_file}
    taken = {_key_in(other).get(KID) for other in others - {credential}}
    if _key_in(credential).get(KID) not in taken:
        return credential
    longer = (number.to_bytes(3, "big") for number in itertools.count())
    kid = next(kid for kid in itertools.chain(SHORT_KIDS, longer) if kid not in taken)
    return _device_credential(shell, kid)


@dataclass(frozen=True)
class Plan:
    edhoc: Path | None
    oscore: Path | None
    peers: list[Peer]
    server: str

    @classmethod
    def of(
        cls, edhoc: Path | None, oscore: Path | None, peers: Sequence[str], server: str | None
    ) -> "Plan | None":
        """Checks all that can be checked without the device."""
        if edhoc and oscore:
            raise click.UsageError("give --edhoc or --oscore, not both")
        if server and not (edhoc or oscore):
            raise click.UsageError("--server needs --edhoc or --oscore")
        if edhoc and (edhoc.suffix != ".diag" or edhoc.stem == HOST):
            raise click.UsageError(
                f"--edhoc takes a name that ends in .diag, other than {HOST}.diag"
            )
        if oscore and oscore.exists() and any(oscore.iterdir()):
            raise Unusable(f"{oscore} is not empty; each new secret needs a new folder")
        plan = cls(edhoc, oscore, list(map(Peer.parse, peers)), _address(server))
        names = [HOST] * bool(edhoc or oscore) + [peer.name for peer in plan.peers]
        if len(set(names)) < len(names):
            raise Unusable(f"each --peer needs a name of its own, and {HOST} is this host's")
        return plan if names else None

    @property
    def if_silent(self) -> str:
        module = "torpor_oscore" if self.oscore else "torpor_edhoc"
        return (
            f"If the application has no shell, run `USEMODULE={module} make -C apps/provision "
            "flash` with your BOARD, and with SENSOR=1 if it is a Torpor sensor. Then repeat this "
            "command, and flash the application again"
        )

    def apply(self, shell: Shell, seed: bytes | None) -> None:
        if self.oscore:
            self._share_secret(shell, self.oscore)
        if seed and (self.edhoc or self.peers):
            shell.run("edhoc seed", seed.hex())
        if self.edhoc:
            with files.locked(self.edhoc):
                self._exchange_credentials(shell, self.edhoc)
        elif self.peers:
            _device_credential(shell)
        for peer in self.peers:
            peer.give(shell)

    def _share_secret(self, shell: Shell, folder: Path) -> None:
        # A server tells its devices apart by their IDs. Peers of EDHOC take other IDs.
        secret, device, host = secrets.token_hex(SECRET_SIZE), secrets.token_hex(3), "ff"
        settings = {"secret_hex": secret, "sender-id_hex": host, "recipient-id_hex": device}
        write_private(folder / "settings.json", json.dumps(settings).encode())
        try:
            shell.run("oscore add", f"{HOST} {secret} - {device} {host} {self.server}")
        except Refused:
            (folder / "settings.json").unlink()
            raise
        credentials = {"coap://*": {"oscore": {"basedir": f"{folder.resolve()}/"}}}
        files.replace({folder / "credentials.json": json.dumps(credentials) + "\n"})
        say(f"aiocoap takes --credentials {folder / 'credentials.json'}")

    def _exchange_credentials(self, shell: Shell, path: Path) -> None:
        own_file, key_file = path.with_suffix(SUFFIX), path.with_name(HOST_KEY)
        host = _host_credential(key_file)
        device = _distinct_credential(shell, own_file)
        files.replace({own_file: device.hex() + "\n"})
        say(f"its credential is in {own_file}")
        if (_key_in(device).get(KTY), _key_in(device).get(CRV)) != EC2_P256:
            say(f"{path} is not written: the device has cipher suite 0, which aiocoap lacks")
            return
        Peer(HOST, host, self.server).give(shell)
        settings = {
            "suite": 2,
            "method": 3,
            "own_cred_style": "by-key-id",
            "own_cred": {KCCS: cbor2.loads(host)},
            "private_key_file": str(key_file.resolve()),
            "peer_cred": {KCCS: cbor2.loads(device)},
        }
        patterns = ["coap://*"]
        if self.server != "-":
            # aiocoap's server finds its key only under its exact origin, without a default port.
            patterns.append(f"coap://{self.server.removesuffix(f':{COAP_PORT}')}/*")
        credentials = {pattern: {"edhoc-oscore": settings} for pattern in patterns}
        files.replace({path: _diagnostic(credentials) + "\n"})
        say(f"aiocoap takes --credentials {path}")

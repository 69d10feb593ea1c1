"""The access-control database, as doc/spec/dtls.md specifies it."""

import contextlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from ipaddress import IPv6Address, IPv6Network
from pathlib import Path
from typing import Any

import cbor2

from torpor.delegation import files
from torpor.errors import Unusable

FILE_NAME = "access.cbor"
LABEL = "torpor-dtls-access"
VERSION = 1
NAME_MAX = 64
SENSORS_MAX = 10_000
KEY_SIZE = 16
LINK_KEY_SIZE = 32
COAPS_PORT = 5684
SUITES = {"ccm8": 0xC0AE, "ccm": 0xC0AC}
ENTER, CONNECT, BYPASS, RESOURCE, LIFETIME = range(5)
METHODS = ("GET", "POST", "PUT", "DELETE", "FETCH", "PATCH", "iPATCH")
RIGHTS_MAX = 64


def check_name(name: str) -> str:
    if not name.isprintable() or not 0 < len(name.encode()) <= NAME_MAX:
        raise Unusable(f"{name!r} is no name: it needs 1 to {NAME_MAX} bytes, all printable")
    return name


def is_pattern(name: str) -> bool:
    return name == "*" or name.startswith("*.")


def fold(name: str) -> bytes:
    """As the gateway compares names: only ASCII letters have a case."""
    return name.encode().lower()


def matches(pattern: str, name: str) -> bool:
    if is_pattern(pattern):
        return fold(name)[1:].endswith(fold(pattern)[1:])
    return fold(pattern) == fold(name)


@dataclass
class Sensor:
    name: str
    address: IPv6Address
    chain: list[bytes]
    private_key: bytes
    port: int = COAPS_PORT
    suites: list[int] = field(default_factory=lambda: [SUITES["ccm8"]])
    generation: int = 0
    key: bytes = field(default_factory=lambda: secrets.token_bytes(KEY_SIZE))

    def encode(self) -> list[Any]:
        where = [self.name, self.address.packed, self.port]
        return [*where, self.suites, self.chain, self.private_key, self.generation, self.key]

    @classmethod
    def decode(cls, item: list[Any]) -> "Sensor":
        name, address, port, suites, chain, private_key, generation, key = item
        return cls(name, IPv6Address(address), chain, private_key, port, suites, generation, key)


@dataclass(frozen=True)
class Enter:
    """Holders of a certificate for `peer` may connect to the sensor."""

    sensor: str
    peer: str

    def encode(self) -> list[Any]:
        return [ENTER, self.sensor, self.peer]

    def __str__(self) -> str:
        return f"{self.peer} may connect to {self.sensor}"


@dataclass(frozen=True)
class Connect:
    """The sensor may connect to this address, where the certificate must be for `server`."""

    sensor: str
    server: str
    address: IPv6Address
    port: int

    def encode(self) -> list[Any]:
        return [CONNECT, self.sensor, self.server, self.address.packed, self.port]

    def __str__(self) -> str:
        return f"{self.sensor} may connect to {self.server} at [{self.address}]:{self.port}"


@dataclass(frozen=True)
class Bypass:
    """DTLS between the sensor and this network passes as it is."""

    sensor: str
    network: IPv6Network

    def encode(self) -> list[Any]:
        return [BYPASS, self.sensor, self.network.network_address.packed, self.network.prefixlen]

    def __str__(self) -> str:
        return f"{self.sensor} does its own PSK handshakes with {self.network}"


@dataclass(frozen=True)
class Resource:
    """Holders of a certificate for `peer` may connect, and use these methods on this path."""

    sensor: str
    peer: str
    methods: int  # a bit for each of METHODS
    path: str

    def encode(self) -> list[Any]:
        return [RESOURCE, self.sensor, self.peer, self.methods, self.path]

    def __str__(self) -> str:
        methods = ", ".join(name for bit, name in enumerate(METHODS) if self.methods >> bit & 1)
        return f"{self.peer} may {methods} {self.path} on {self.sensor}"


@dataclass(frozen=True)
class Lifetime:
    """The tickets that the access-control server gives out for the sensor expire."""

    sensor: str
    hours: int

    def encode(self) -> list[Any]:
        return [LIFETIME, self.sensor, self.hours]

    def __str__(self) -> str:
        return f"tickets for {self.sensor} last {self.hours} hours"


Rule = Enter | Connect | Bypass | Resource | Lifetime


def _decode_rule(item: list[Any]) -> Rule:
    kind, sensor, *rest = item
    if kind == ENTER:
        return Enter(sensor, *rest)
    if kind == CONNECT:
        server, address, port = rest
        return Connect(sensor, server, IPv6Address(address), port)
    if kind == RESOURCE:
        return Resource(sensor, *rest)
    if kind == LIFETIME:
        return Lifetime(sensor, *rest)
    address, bits = rest
    return Bypass(sensor, IPv6Network((address, bits)))


@dataclass
class Gateway:
    name: str
    number: int
    key: bytes
    sensors: list[str]

    def serves(self, sensor: Sensor) -> bool:
        return any(matches(pattern, sensor.name) for pattern in self.sensors)

    def credential(self) -> str:
        return (self.number.to_bytes(4, "big") + self.key).hex()


@dataclass
class Database:
    authorities: list[bytes] = field(default_factory=list)
    revocations: list[bytes] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    sensors: list[Sensor] = field(default_factory=list)
    gateways: list[Gateway] = field(default_factory=list)

    def encode(self) -> bytes:
        rules = [rule.encode() for rule in self.rules]
        sensors = [sensor.encode() for sensor in self.sensors]
        gateways = [[each.name, each.number, each.key, each.sensors] for each in self.gateways]
        return cbor2.dumps(
            [LABEL, VERSION, self.authorities, self.revocations, rules, sensors, gateways]
        )

    @classmethod
    def load(cls, folder: Path) -> "Database":
        path = folder / FILE_NAME
        try:
            label, version, *parts = cbor2.loads(files.read(path))
            if label != LABEL:
                raise ValueError(label)
            if version != VERSION:
                raise Unusable(f"{path} was written by another version of Torpor")
            authorities, revocations, rules, sensors, gateways = parts
            return cls(
                authorities,
                revocations,
                [_decode_rule(rule) for rule in rules],
                [Sensor.decode(sensor) for sensor in sensors],
                [Gateway(*gateway) for gateway in gateways],
            )
        except (cbor2.CBORError, ValueError, TypeError) as error:
            raise Unusable(f"{path} is damaged, or not an access-control database") from error

    def find_sensor(self, name: str) -> Sensor | None:
        return next((each for each in self.sensors if fold(each.name) == fold(name)), None)

    def sensor(self, name: str) -> Sensor:
        if sensor := self.find_sensor(name):
            return sensor
        raise Unusable(f"there is no sensor named {name!r}")


@contextlib.contextmanager
def editing(folder: Path) -> Iterator[Database]:
    """The database, or an empty one; it is saved if the block ends without an error."""
    path = folder / FILE_NAME
    with files.locked(folder):
        database = Database.load(folder) if path.exists() else Database()
        before = database.encode()
        yield database
        after = database.encode()
        if len(after) > files.SIZE_MAX or len(database.sensors) > SENSORS_MAX:
            raise Unusable(f"a database holds at most {SENSORS_MAX:,} sensors and 16 MiB")
        if after != before:
            files.write(path, after)

from collections.abc import Iterable
from ipaddress import IPv6Address, IPv6Network

from torpor.delegation.database import (
    Bypass,
    Connect,
    Database,
    Enter,
    Gateway,
    Lifetime,
    Resource,
    Sensor,
)


def seeds() -> Iterable[bytes]:
    address = IPv6Address("2001:db8::2")
    rules = [
        Enter("*", "*.example"),
        Connect("a.example", "cloud.example", address, 5684),
        Bypass("*.example", IPv6Network("2001:db8::/35")),
        Resource("*", "a.example", 5, "/leds/*"),
        Lifetime("a.example", 48),
    ]
    sensors = [Sensor("a.example", address, [b"certificate"], b"key", key=bytes(16))]
    gateways = [Gateway("north", 1, bytes(32), ["*"])]
    yield Database().encode()
    yield Database([b"authority"], [b"list"], rules, sensors, gateways).encode()

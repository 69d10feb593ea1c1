"""The changes that an operator makes to sensors, rules and gateways."""

import secrets
from collections.abc import Sequence
from ipaddress import IPv6Address
from pathlib import Path

from cryptography.hazmat.primitives.serialization import Encoding

from torpor.delegation import files, issuers
from torpor.delegation.database import (
    KEY_SIZE,
    LINK_KEY_SIZE,
    RIGHTS_MAX,
    Connect,
    Database,
    Enter,
    Gateway,
    Lifetime,
    Resource,
    Rule,
    Sensor,
    check_name,
    fold,
    is_pattern,
    matches,
)
from torpor.errors import Unusable

GATEWAY_NUMBERS = 2**32 - 1


def _credentials(certificate_path: Path, key_path: Path) -> tuple[list[bytes], bytes]:
    chain = issuers.usable_certificates(certificate_path)
    key = files.private_key(key_path)
    if chain[0].public_key() != key.public_key():
        raise Unusable(f"{key_path} is not the key of the first certificate in {certificate_path}")
    return [each.public_bytes(Encoding.DER) for each in chain], files.key_bytes(key, Encoding.DER)


def check_address(address: IPv6Address) -> IPv6Address:
    if address.is_link_local or address.is_multicast or address.is_unspecified or address.scope_id:
        raise Unusable(f"{address} is not an address that a router forwards to one host")
    return address


def set_sensor(
    database: Database,
    name: str,
    address: IPv6Address | None,
    credentials: tuple[Path, Path] | None,
) -> Sensor:
    """Adds a sensor, or changes what is given of a known one. It keeps its long-term key."""
    if "*" in check_name(name):
        raise Unusable("a sensor's name cannot hold '*'")
    sensor = database.find_sensor(name)
    for other in database.sensors:
        if other is not sensor and other.address == address:
            raise Unusable(f"{address} is the address of {other.name}")

    if sensor is None:
        if address is None or credentials is None:
            raise Unusable(f"{name} is new, so it needs --address, --cert and --key")
        sensor = Sensor(name, check_address(address), *_credentials(*credentials))
        database.sensors.append(sensor)
        return sensor
    if address:
        sensor.address = check_address(address)
    if credentials:
        sensor.chain, sensor.private_key = _credentials(*credentials)
    return sensor


def remove_sensor(database: Database, name: str) -> None:
    """Whatever names it goes too, so that a later sensor of that name inherits nothing."""
    database.sensors.remove(database.sensor(name))
    database.rules = [rule for rule in database.rules if fold(rule.sensor) != fold(name)]
    for gateway in database.gateways:
        gateway.sensors = [each for each in gateway.sensors if fold(each) != fold(name)]


def renew_key(sensor: Sensor) -> None:
    sensor.key = secrets.token_bytes(KEY_SIZE)
    sensor.generation += 1


def _check_pattern(pattern: str) -> None:
    if "*" in (check_name(pattern)[1:] if is_pattern(pattern) else check_name(pattern)):
        raise Unusable(f"{pattern!r} is no pattern: write a name, '*', or '*.' and a suffix")


def _check_sensors(database: Database, pattern: str) -> None:
    _check_pattern(pattern)
    if not is_pattern(pattern):
        database.sensor(pattern)


def set_ticket_lifetime(database: Database, sensor: Sensor, hours: int) -> None:
    """0 is for ever. A change revokes the tickets so far, which would outlast it."""
    wanted = [Lifetime(sensor.name, hours)] if hours else []
    held = [r for r in database.rules if isinstance(r, Lifetime) and r.sensor == sensor.name]
    if held != wanted:
        database.rules = [*(rule for rule in database.rules if rule not in held), *wanted]
        sensor.generation += 1


def _check_resource(database: Database, rule: Resource) -> None:
    _check_pattern(rule.peer)
    path = rule.path
    if not path.startswith("/") or "*" in path.removesuffix("/*") or set(path) & set("?#%"):
        raise Unusable(f"{path!r} is no path: write /a/b, or /a/* for all below /a, unescaped")
    # If a wider rule overfills them later, the gateway refuses that peer and says so.
    paths = [
        held.path
        for held in [*database.rules, rule]
        if isinstance(held, Resource)
        and matches(held.peer, rule.peer)
        and matches(held.sensor, rule.sensor)
    ]
    if sum(2 + len(check_name(each).encode()) for each in paths) > RIGHTS_MAX:
        raise Unusable(
            f"the paths for {rule.peer} on {rule.sensor} exceed {RIGHTS_MAX} bytes, counting two "
            "more for each; cover several with /a/*"
        )


def _same(one: Rule, other: Rule) -> bool:
    if isinstance(one, Resource) and isinstance(other, Resource) and one.path != other.path:
        return False
    return type(one) is type(other) and fold(str(one)) == fold(str(other))


def add_rule(database: Database, rule: Rule) -> None:
    _check_sensors(database, rule.sensor)
    if any(_same(rule, held) for held in database.rules):
        return
    if isinstance(rule, Enter):
        _check_pattern(rule.peer)
    if isinstance(rule, Resource):
        _check_resource(database, rule)
    if isinstance(rule, Connect):
        if "*" in check_name(rule.server):
            raise Unusable("a server needs its exact name")
        check_address(rule.address)
        for held in database.rules:
            if (
                isinstance(held, Connect)
                and (held.address, held.port) == (rule.address, rule.port)
                and fold(held.server) != fold(rule.server)
            ):
                raise Unusable(f"that address has another name already: {held}")
    database.rules.append(rule)


def remove_rule(database: Database, rule: Rule) -> None:
    kept = [held for held in database.rules if not _same(rule, held)]
    if len(kept) == len(database.rules):
        raise Unusable(f"there is no rule that {rule}")
    database.rules = kept


def add_gateway(database: Database, name: str, sensors: Sequence[str]) -> Gateway:
    if any(fold(each.name) == fold(check_name(name)) for each in database.gateways):
        raise Unusable(f"there is a gateway named {name!r} already; remove it first")
    for pattern in sensors:
        _check_sensors(database, pattern)
    taken = {each.number for each in database.gateways}
    while (number := 1 + secrets.randbelow(GATEWAY_NUMBERS)) in taken:
        pass
    gateway = Gateway(check_name(name), number, secrets.token_bytes(LINK_KEY_SIZE), list(sensors))
    database.gateways.append(gateway)
    return gateway


def remove_gateway(database: Database, name: str) -> list[Sensor]:
    """Revokes its tickets too; returns the sensors that they were for."""
    gateway = next((each for each in database.gateways if fold(each.name) == fold(name)), None)
    if gateway is None:
        raise Unusable(f"there is no gateway named {name!r}")
    database.gateways.remove(gateway)
    served = [sensor for sensor in database.sensors if gateway.serves(sensor)]
    for sensor in served:
        sensor.generation += 1
    return served

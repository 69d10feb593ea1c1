"""Kinds of argument that several commands take."""

import ipaddress
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from torpor.cost.quantity import TIME, YEAR
from torpor.signed.readings import NAME
from torpor.site.files import UTF8
from torpor.text import parse_moment

Command = Callable[..., None]

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)

DURATION_MAX = 100 * YEAR
TOPIC_NAMES = "a name has up to 48 letters, digits and :._-; repeat the option for several"
LOOPBACK = "127.0.0.1"
PORT_MAX = 65535


def seconds(text: Any) -> float:
    """A duration: 90, 0.5s, 10m, 2 h or 3 days."""
    return TIME.within(str(text), 0, DURATION_MAX)


def moment(text: Any) -> float:
    return parse_moment(str(text))


def past_moment(text: Any) -> float:
    if not 0 <= (value := moment(text)) <= time.time() + 1:
        raise ValueError(f"{text!a} is not between 1970 and now; a time without an offset is UTC")
    return value


def topic_pattern(text: Any) -> str:
    """A shell pattern that some topic's name could match."""
    pattern = re.sub(r"\[.+?\]|\?", "a", str(text))
    if not any(NAME.fullmatch(pattern.replace("*", filler)) for filler in ("", "a")):
        raise ValueError(f"no topic can match {text!a}: {TOPIC_NAMES}")
    return str(text)


def endpoint(text: Any) -> tuple[str, int]:
    """PORT on loopback, HOST:PORT or [ADDRESS]:PORT."""
    host, _, port = str(text).rpartition(":")
    if not port.isdecimal() or int(port) > PORT_MAX or (":" in host and "[" not in host):
        raise ValueError(f"{text!a} is not PORT, HOST:PORT or [ADDRESS]:PORT")
    return host.strip("[]") or LOOPBACK, int(port)


def device_address(text: Any) -> bytes:
    """An address as firmware reads it: ADDRESS, IPV4:PORT or [IPV6]:PORT."""
    host, port = str(text).strip(), None
    try:
        if host.startswith("[") and host.endswith("]"):
            host = host[1:-1]
        elif host.startswith("[") or host.count(":") == 1:
            host, port = endpoint(host)
        address = ipaddress.ip_address(host)
        if "%" in host or port == 0 or host not in str(text):
            raise ValueError
    except ValueError:
        raise ValueError(f"{text!a} is not an IP address, IPV4:PORT or [IPV6]:PORT") from None
    before_port = f"[{address}]" if address.version == 6 else address
    return (f"{before_port}:{port}" if port else str(address)).encode()


def duration_option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(*names, type=seconds, metavar="DURATION", show_default=True, **settings)


def only_one(
    _context: click.Context, _option: click.Parameter, paths: tuple[Path, ...]
) -> Path | None:
    """For an option that other commands let the user repeat, where click would keep the last."""
    if len(paths) > 1:
        raise click.BadParameter("this command works on one site, so give one file")
    return next(iter(paths), None)


allow_option = click.option(
    "--allow",
    required=True,
    multiple=True,
    callback=only_one,
    type=FILE,
    help="The broker's allow file; made if it is missing.",
)
second_address_option = click.option(
    "--second-address",
    type=device_address,
    metavar="ADDRESS",
    help="Where the broker's standby is. The firmware needs torpor_sensor_failover.",
)
encoding_option = click.option(
    "--encoding", default=UTF8, help="Of the list, if not UTF-8: utf-16, cp1252, ..."
)

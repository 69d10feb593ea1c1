"""The arguments of the commands in doc/spec/commands.md.

A sleeping device may take hours to say that one is bad, so they are checked before they are sent.
"""

import contextlib
from urllib.parse import urlsplit

from torpor.errors import Unusable
from torpor.parameters import seconds
from torpor.signed.codec import is_uint
from torpor.signed.readings import TIME_MAX
from torpor.signed.wraps import EPOCH_MAX

HAND_OVER = "controller"
INTERVAL_MAX = 366 * 86400
EXPONENTS = range(-(2**7), 2**7)
ACTUATOR_VALUES = range(-(2**15), 2**15)
WANTED = {
    "interval": "whole seconds from 1 to 31,622,400, or a time such as 10m",
    "time": "the seconds since 1970",
    "saul": "a name, an exponent and one to three 16-bit integers, such as '[\"LED\", 0, 1]'",
    "rotate": "no argument",
    "update": "the coap:// URL of a manifest",
    "roll": f"an epoch from 0 to {EPOCH_MAX:,}",
    HAND_OVER: "its key from --new-key FILE",
}


def _in_seconds(argument: object) -> object:
    with contextlib.suppress(ValueError):
        if isinstance(argument, str | float) and (value := float(seconds(argument))).is_integer():
            return int(value)
    return argument


def _fits(name: str, argument: object) -> bool:
    match name, argument:
        case "interval" | "time", _:
            return is_uint(argument, TIME_MAX if name == "time" else INTERVAL_MAX) and argument != 0
        case "roll", _:
            return is_uint(argument, EPOCH_MAX)
        case "rotate", None:
            return True
        case "update", str(url) if url.startswith("coap://") and url.isprintable():
            with contextlib.suppress(ValueError):
                return bool(urlsplit(url).hostname)
        case "saul", [str(), exponent, *values] if 1 <= len(values) <= 3:
            whole = all(type(number) is int for number in (exponent, *values))
            return whole and exponent in EXPONENTS and all(v in ACTUATOR_VALUES for v in values)
    return False


def checked(name: str, argument: object) -> object:
    """The argument as the device wants it. That of an application's command passes as it is."""
    argument = _in_seconds(argument) if name == "interval" else argument
    if name in WANTED and not _fits(name, argument):
        raise Unusable(
            f"bad argument: `{name}` takes {WANTED[name]}; nothing was sent. "
            "If the firmware has its own command of that name, give --unchecked"
        )
    return argument

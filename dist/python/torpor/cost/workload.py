"""What the device does, and the options that say so."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from torpor.cost.board import FIELDS, SHIPPED, Board, load_board
from torpor.cost.quantity import SHARE, SIZE, TIME, YEAR, Quantity
from torpor.cost.results import Results, shipped_results
from torpor.cost.suites import LEVELS, SIDES
from torpor.errors import Unusable

PEERS = ("router", "internet")
STACKS = ("gnrc", "small")
MAX_PAYLOAD = 1024
MAX_PERIOD = 100 * YEAR


@dataclass(frozen=True)
class Workload:
    board: Board
    profile: Results
    level: str
    role: str
    peer: str
    interval: float
    payload: int
    confirm: int
    session: float
    reconnect: float | None
    loss: float
    round_trip: float
    listen: float
    stack: str | None
    changing: float | None
    silence: float

    def longest_gap(self, interval: float) -> int:
        """The most samples from one reading that is sent to the next."""
        return 1 if self.changing is None else max(1, math.ceil(self.silence / interval))

    def sent_share(self, interval: float) -> float:
        """Of the samples, if each is a change by the same chance."""
        gap = self.longest_gap(interval)
        if not self.changing:
            return 1 / gap
        if self.changing == 1:
            return 1
        return self.changing / -math.expm1(gap * math.log1p(-self.changing))

    def __str__(self) -> str:
        peer = "the border router" if self.peer == "router" else "the Internet"
        on_change = ""
        if self.changing is not None:
            on_change = f", of which {SHARE.show(self.sent_share(self.interval))} are sent"
        return (
            f"{self.board.name} as {self.role}, {self.payload} B every {TIME.show(self.interval)} "
            f"to {peer}{on_change}, {SHARE.show(self.loss)} loss, "
            f"sessions of {TIME.show(self.session)}"
        )


def _option(flag: str, kind: Any, default: Any, text: str) -> click.Option:
    return click.Option([flag], type=kind, default=default, show_default=True, help=text)


def _choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


def options() -> list[click.Parameter]:
    period = Quantity(TIME, 0.001, MAX_PERIOD)
    return [
        _option("--board", str, "samr21-xpro", f"{', '.join(SHIPPED)}, or a board file."),
        _option("--battery", Quantity(*FIELDS["battery_capacity"]), None, "Such as 225mAh."),
        _option("--level", _choice(*LEVELS), "normal", "The least security level."),
        _option("--role", _choice(*SIDES), "client", "A client reports; a server is asked."),
        _option("--peer", _choice(*PEERS), "router", "Where peer or broker runs."),
        _option("--interval", period, "1min", "Between readings."),
        _option(
            "--changing",
            Quantity(SHARE, 0, 1),
            None,
            "Report on change: the share of readings that leave the dead band or cross a limit.",
        ),
        _option("--silence", period, "1h", "With --changing, the longest time without a reading."),
        _option(
            "--stack",
            _choice(*STACKS),
            None,
            "A signing sensor's network stack.  [default: gnrc; advise tries small too]",
        ),
        _option("--payload", Quantity(SIZE, 1, MAX_PAYLOAD), "4B", "A reading's values."),
        _option("--confirm", click.IntRange(1, 10**9), 16, "Every Nth message awaits a reply."),
        _option("--session", period, "1day", "Between full handshakes."),
        _option("--reconnect", period, None, "Between losses of the session, as behind a NAT."),
        _option("--loss", Quantity(SHARE, 0, 0.9), "5%", "Of each try of each radio frame."),
        _option("--round-trip", Quantity(TIME, 0, 600), "50ms", "The wait for a reply."),
        _option(
            "--listen",
            Quantity(SHARE, 0, 1),
            None,
            "Idle time with the receiver on.  [default: 0% for a client, 100% for a server]",
        ),
        _option(
            "--profile",
            click.Path(dir_okay=False, path_type=Path),
            None,
            "A profile.json to take the size of TLS flights from.",
        ),
    ]


def takes_workload(command: Callable[..., None]) -> Callable[..., None]:
    """Replaces the values of `options()` with one argument, `workload`."""

    @functools.wraps(command)
    def gather(battery: float | None, **values: Any) -> None:
        board = load_board(values["board"]).given("battery_capacity", battery, "--battery")
        if values["stack"] == "small" and values["peer"] != "router":
            raise Unusable("--stack: the small stack reaches only the router, not --peer internet")
        if values["listen"] is None:
            values["listen"] = float(values["role"] == "server")
        values |= {
            "board": board,
            "profile": Results.load(values["profile"]) if values["profile"] else shipped_results(),
            "payload": round(values["payload"]),
        }
        workload = Workload(**{field.name: values.pop(field.name) for field in fields(Workload)})
        command(workload=workload, **values)

    return gather


def parse(*arguments: str) -> Workload:
    """The workload that these options describe."""
    found: list[Workload] = []
    callback = takes_workload(lambda workload: found.append(workload))
    click.Command(None, params=options(), callback=callback).main(arguments, standalone_mode=False)
    return found[0]

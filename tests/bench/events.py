"""Door events over a lossy radio, and the signatures that reporting on change saves."""

import json
import os
import random
import signal
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from support import figures, netns, site, zep
from support.operator_host import Operator
from support.paths import ROOT, TORPOR
from support.process import eventually
from support.riot import RIOTBASE, App

SENSORS = range(2, 7)
EVENTS_EACH = 40
LOSS = 0.2
PAUSE_SECONDS = (1, 3)
OUTAGE_SECONDS = 30
# Joining and registering take many frames, and failed attempts back off.
SETTLE_SECONDS = 900


def freezer(swing, band, doors=0):
    command = [ROOT / "build/tests/bench/events/freezer_bench", *map(str, (swing, band, doors))]
    return map(int, subprocess.check_output(command).split())


def on_change():
    every, _ = freezer(40, 0)
    signed, error = freezer(40, 50)
    opened, _ = freezer(40, 50, doors=10)
    wide, _ = freezer(100, 50)
    return {
        "signatures_every_sample": every,
        "signatures_on_change": signed,
        "signatures_ratio_on_change": round(signed / every, 4),
        "largest_error_kelvin": error / 100,
        "signatures_ratio_with_doors": round(opened / every, 4),
        "signatures_ratio_wide_swing": round(wide / every, 4),
    }


@dataclass
class Door:
    identity: str
    node: object
    moved: list  # when
    shown: dict  # counter: (when, value)
    repeats: int = 0

    def move(self):
        """Each move waits for the sensor's outcome of the last, so that two never share a delay."""
        pauses = random.Random(self.identity)
        for _ in range(EVENTS_EACH):
            time.sleep(pauses.uniform(*PAUSE_SECONDS))
            self.moved.append(time.monotonic())
            os.kill(self.node.popen.pid, signal.SIGUSR2)
            self.node.expect("door: (confirmed|queued)", SETTLE_SECONDS)

    def events(self):
        """When each move was shown. The first reading is the door's state at the boot."""
        readings = [self.shown[counter] for counter in sorted(self.shown)]
        if len(readings) == len(self.moved) + 1:
            assert [value for _, value in readings] == [bool(n % 2) for n in range(len(readings))]
        return [when for when, _ in readings[1:]]


def follow(watch, doors):
    """Notes each reading, and raises once `watch` has ended."""
    while True:
        line = watch.expect(r"^\{.*", 10 * SETTLE_SECONDS)[0]
        reading = json.loads(line)
        assert reading["status"] != "refused", line
        door = doors[reading["identity"]]
        door.repeats += reading["counter"] in door.shown
        door.shown.setdefault(reading["counter"], (time.monotonic(), reading["values"][0]["value"]))


def identity_of(air, number):
    node = air.spawn(site.firmware("provision ed25519"), "--mtd", air.flash(number))
    node.expect("provision: ready")
    node.send("torpor id")
    identity = node.expect(r"identity (\w{32})")[1]
    node.kill()
    return identity


def restart_twice(operator, doors):
    """Kills the broker after a third and after two thirds of the events; returns the outages."""
    outages = []
    for share in (1 / 3, 2 / 3):
        due = share * EVENTS_EACH * len(doors)
        eventually(lambda due=due: sum(len(d.moved) for d in doors.values()) >= due, SETTLE_SECONDS)
        killed = time.monotonic()
        operator.broker.kill()
        time.sleep(OUTAGE_SECONDS)
        operator.start_broker("\n".join(doors))
        operator.broker.expect("listening")
        outages.append((killed, time.monotonic()))
    return outages


def run_site(air, operator):
    elf = App("apps/cold_chain", "native64").build()
    identities = {number: identity_of(air, number) for number in SENSORS}
    air.start(site.ROUTER, site.firmware("gateway"), "tap0", flash=False).expect("router: up")
    operator.start_broker("\n".join(identities.values()))
    operator.broker.expect("listening")
    options = ["--json", "--topic", "door", "--pins", operator.folder / "pins"]
    watch = air.spawn(TORPOR, "watch", operator.uri, *options)
    doors = {
        identity: Door(identity, air.start(number, elf, env={"TORPOR_BROKER": zep.HOST}), [], {})
        for number, identity in identities.items()
    }
    with ThreadPoolExecutor(len(doors) + 1) as threads:
        follower = threads.submit(follow, watch, doors)
        try:
            for door in doors.values():
                door.node.expect("door: (confirmed|queued)", SETTLE_SECONDS)
            eventually(lambda: all(door.shown for door in doors.values()), SETTLE_SECONDS)
            movers = [threads.submit(door.move) for door in doors.values()]
            outages = restart_twice(operator, doors)
            for mover in movers:
                mover.result()
            deadline = time.monotonic() + SETTLE_SECONDS
            while time.monotonic() < deadline and any(
                len(d.shown) <= EVENTS_EACH for d in doors.values()
            ):
                time.sleep(1)
            # A copy that is still being retried must have its chance to show.
            time.sleep(OUTAGE_SECONDS)
        finally:
            watch.kill()
        assert "never said" in str(follower.exception()), follower.exception()
    return doors.values(), outages


def door_events():
    links = [(site.ROUTER, number) for number in SENSORS]
    with tempfile.TemporaryDirectory() as folder, netns.Network() as network:
        host = network.host()
        zep.uplink(host)
        with zep.Air(folder, links, host, lossless=True, loss=LOSS) as air:
            doors, outages = run_site(air, Operator(host, air.spawn, Path(folder)))
    moves = sum(len(door.moved) for door in doors)
    spans = [span for door in doors for span in zip(door.moved, door.events(), strict=False)]
    while_up = [
        shown - moved
        for moved, shown in spans
        if not any(moved < back and shown > killed for killed, back in outages)
    ]
    return {
        "door_events": moves,
        "lost_events": moves - len(spans),
        "duplicated_events": sum(door.repeats for door in doors),
        "events_while_up": len(while_up),
        "latency_median_seconds": round(statistics.median(while_up), 2),
        "latency_p90_seconds": round(statistics.quantiles(while_up, n=10)[-1], 2),
        "latency_longest_seconds": round(max(shown - moved for moved, shown in spans), 2),
    }


if __name__ == "__main__":
    figures.report("events", on_change() | (door_events() if RIOTBASE else {}))

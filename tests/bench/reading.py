"""Bytes and frames of a wake-up, from captures of the real programs."""

import itertools
import selectors
import socket
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace

from support import figures, netns, page_reader, process, site, zep
from support.paths import ROOT
from support.pubsub import Broker
from support.riot import RIOTBASE

READING = "temperature 21.50 Cel"
NON_CONFIRMABLE = 1
WAKE_UPS = 3
INTERVAL = 3
CAPTURE_LAG = 1
RELAY, SENSOR = 2, 3
NOON = 1800000000


def forward(front, back, sent, stop):
    """Passes datagrams between a sensor and its broker, and notes the sensor's."""
    with selectors.DefaultSelector() as selector:
        for end in (front, back):
            selector.register(end, selectors.EVENT_READ)
        while not stop.is_set():
            for key, _ in selector.select(0.1):
                if key.fileobj is front:
                    datagram, sensor = front.recvfrom(2048)
                    sent.append(datagram)
                    back.send(datagram)
                else:
                    front.sendto(back.recv(2048), sensor)


def coap_bytes(*flags):
    """The size of torpor-sensor's non-confirmable update."""
    with (
        tempfile.TemporaryDirectory() as folder,
        process.Group() as group,
        socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as front,
        socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as back,
    ):
        programs = ROOT / "build/bin"
        broker = Broker(group.spawn, Path(folder, "broker"), executable=programs / "torpor-broker")
        front.bind(("::1", 0))
        back.connect(("::1", broker.port))
        sent, stop = [], threading.Event()
        relay = threading.Thread(target=forward, args=(front, back, sent, stop))
        relay.start()
        try:
            uri = f"coap://[::1]:{front.getsockname()[1]}"
            options = ["--state", Path(folder, "sensor"), "--broker", uri, "--confirm-every", 16]
            sensor = group.spawn(programs / "torpor-sensor", *options, "--stdin", *flags)
            sensor.send(READING)
            sensor.send(READING)
            updates = process.eventually(
                lambda: [each for each in sent if each[0] >> 4 & 3 == NON_CONFIRMABLE]
            )
        finally:
            stop.set()
            relay.join()
        return len(updates[0])


def wake_ups(air, kind="sensor", broker=None):
    """What the sensor sends once it is registered, and the router's reply."""
    sensor = site.start_sensor(
        air, SENSOR, kind, broker, interval=INTERVAL, confirm_every=WAKE_UPS + 2
    )

    def wake_up(outcome):
        sensor.expect(outcome, 300)
        # The capture lags behind the sensor's output.
        time.sleep(CAPTURE_LAG)
        return len(air.captured)

    wake_up("confirmed")
    marks = [wake_up("sent") for _ in range(WAKE_UPS + 1)]
    end = wake_up("confirmed")
    sensor.kill()

    def between(node, start, stop, destination=None):
        sizes = air.frames(node, start)[: -len(air.frames(node, stop)) or None]
        return [len(f.data) for f in sizes if destination in (None, f.destination)]

    quiet = [between(SENSOR, *pair) for pair in itertools.pairwise(marks)]
    return SimpleNamespace(
        frames=max(map(len, quiet)),
        bytes=max(map(sum, quiet)),
        confirmable_frames=len(between(SENSOR, marks[-1], end)),
        reply_bytes=max(between(site.ROUTER, marks[-1], end, zep.eui64(SENSOR)), default=0),
    )


def on_board(kind="sensor", clock=False, hops=1, routed=False):
    links = [(site.ROUTER, RELAY), (RELAY, SENSOR)] if hops == 2 else None
    with tempfile.TemporaryDirectory() as folder, zep.Air(folder, links) as air:
        router = site.start_router(air)
        if clock:
            router.send(f"clock set {NOON}")
        if kind == "private sensor":
            site.provision(air, SENSOR, f"owner {page_reader.Owner().public}")
        if hops == 2:
            air.start(RELAY, site.firmware("relay"), flash=False)
        return wake_ups(air, kind, zep.address(site.ROUTER) if routed else None)


def off_mesh():
    with netns.Network() as network, tempfile.TemporaryDirectory() as folder:
        host = network.host()
        zep.uplink(host)
        with zep.Air(folder, host=host) as air:
            air.start(site.ROUTER, site.firmware("gateway"), "tap0", flash=False).expect(
                "router: up"
            )
            allow = Path(folder, "allow")
            allow.write_text("open 4000000000 1\n")
            options = ["--listen", zep.HOST, "--state", Path(folder, "state"), "--allow", allow]
            air.spawn(ROOT / "build/bin/torpor-broker", *options).expect("listening")
            return wake_ups(air, broker=zep.HOST)


def radio():
    plain = on_board()
    results = {
        "frames_per_wake": plain.frames,
        "frame_bytes": plain.bytes,
        "frame_bytes_with_time": on_board(clock=True).bytes,
        "frames_per_confirmable_wake": plain.confirmable_frames,
        "confirm_reply_frame_bytes": plain.reply_bytes,
    }
    private, timed = on_board("private sensor"), on_board("private sensor", clock=True)
    results |= {
        "private_frames_per_wake": max(private.frames, timed.frames),
        "private_frame_bytes": private.bytes,
        "private_frame_bytes_with_time": timed.bytes,
    }
    cases = {
        "sealed": on_board("full sensor"),
        "sealed_with_time": on_board("full sensor", clock=True),
        "routed": on_board(routed=True),
        "two_hops": on_board(routed=True, hops=2),
        "two_hops_with_time": on_board(routed=True, hops=2, clock=True),
    }
    if netns.available():
        cases["off_mesh_with_time"] = off_mesh()
    for name, case in cases.items():
        results |= {f"frames_per_wake_{name}": case.frames, f"frame_bytes_{name}": case.bytes}
    return results


if __name__ == "__main__":
    linux = {
        "coap_bytes": coap_bytes("--no-time"),
        "coap_bytes_with_time": coap_bytes(),
        "coap_bytes_sealed": coap_bytes("--no-time", "--seal"),
    }
    figures.report("reading", linux | (radio() if RIOTBASE else {}))

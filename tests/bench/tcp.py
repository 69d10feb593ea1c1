"""The TCP engine beside stock GNRC TCP and lwIP. It needs root for its network namespaces."""

import itertools
import os
import socket
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from support import netns, riot, tcp_riot
from support.figures import report
from support.paths import ROOT
from support.tcp_engine import FAST_OPEN, Engine, stream
from support.tcp_kernel import PORT, Wire, set_tcp

EXCHANGES = 30
MESSAGE = 64
UPLOAD = 20_000
SEEDS = 40
RUNS_AT_ONCE = 8
LOSS = 0.05
HEAD_START = 10
PEERS = ("gnrc", "lwip")


def simulation():
    output = subprocess.check_output([ROOT / "build/tests/bench/tcp/simulation_bench"], text=True)
    pairs = map(str.split, output.splitlines())
    return {name: float(value) if "." in value else int(value) for name, value in pairs}


def count_segments():
    with netns.Network() as network, Engine(sanitized=False) as engine:
        host = network.host()
        set_tcp(host, fastopen=3)
        with Wire(host, engine) as wire:
            wire.kernel_listens((socket.IPPROTO_TCP, socket.TCP_FASTOPEN, 4))
            engine.boot(segments=5, features=FAST_OPEN)
            wire.engine_connects()
            wire.datagrams.clear()
            for _ in range(EXCHANGES):
                wire.upload(MESSAGE)
                wire.download(MESSAGE)
            # The clock stood still, as if each request had followed its reply at once.
            wire.speed = 1
            wire.until(lambda: wire.step() or engine.idle is None)
            figures = {"segments_30_exchanges": len(wire.datagrams)}
            wire.engine_closes()
            wire.speed = 0
            for name in ("fast_open_segments_without_cookie", "fast_open_segments"):
                wire.datagrams.clear()
                wire.engine_connects(stream(0, MESSAGE))
                wire.upload(MESSAGE, written=MESSAGE)
                wire.download(MESSAGE)
                wire.engine_closes()
                figures[name] = len(wire.datagrams)
    return figures


def segments_with_the_kernel():
    """Medians, since the kernel adds an ACK whenever a busy machine delays its reply by 40 ms."""
    counts = [count_segments() for _ in range(5)]
    return {name: statistics.median(count[name] for count in counts) for name in counts[0]}


def exchange(elf, count, request, reply, **link):
    """Seconds from the open connection to the last reply, and the segments in that time."""
    with netns.Network() as network:
        host = network.host()
        with (
            tcp_riot.SlowLink(host, **link) as slow,
            tcp_riot.server(host, request, reply),
            tcp_riot.running(host, elf) as shell,
        ):
            number, _ = tcp_riot.interface(shell)
            line = f"exchange [{tcp_riot.HOST}%{number}]:{PORT} {count} {request} {reply}"
            took = tcp_riot.command(shell, line, timeout=60)
            time.sleep(0.5)
            handshake = 3
            return took / 1000, len(slow.segments) - handshake


def over_a_slow_link():
    nodes = {
        "gnrc": tcp_riot.node("gnrc"),
        "lwip": tcp_riot.node("lwip"),
        "default": tcp_riot.node(),
        "window": tcp_riot.node(features=["window"]),
        "cocoa": tcp_riot.node(features=["window", "cocoa"]),
    }
    elves = {name: app.build() for name, app in nodes.items()}
    # The nodes and their links need little CPU time, but they need it at once.
    os.nice(-HEAD_START)
    figures = {}
    for name, elf in elves.items():
        uploads = [exchange(elf, 1, UPLOAD, 1)[0] for _ in range(3)]
        figures[f"upload_seconds_{name}"] = statistics.median(uploads)
        figures[f"segments_30_exchanges_{name}"] = exchange(elf, EXCHANGES, MESSAGE, MESSAGE)[1]
    # Seed by seed, so that a change in the machine's load meets all alike.
    runs = {name: [] for name in elves}
    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        for seed, (name, elf) in itertools.product(range(SEEDS), elves.items()):
            run = pool.submit(exchange, elf, EXCHANGES, MESSAGE, MESSAGE, loss=LOSS, seed=seed)
            runs[name].append(run)
    os.nice(HEAD_START)
    for name, done in runs.items():
        figures |= lossy_figures(name, done)
    for ratio, ours, theirs in (
        ("upload_time_ratio_gnrc", "upload_seconds_window", "upload_seconds_gnrc"),
        ("lossy_time_ratio_gnrc", "lossy_seconds_default", "lossy_seconds_gnrc"),
        ("lossy_time_ratio_lwip", "lossy_seconds_cocoa", "lossy_seconds_lwip"),
    ):
        figures[ratio] = round(figures[ours] / figures[theirs], 3)
    return figures | {"lossy_runs": SEEDS}


def lossy_figures(name, runs):
    """A peer's failed runs are counted, and left out of its mean. Ours stop the benchmark."""
    seconds = []
    for seed, run in enumerate(runs):
        if name in PEERS and isinstance(run.exception(), AssertionError):
            print(f"{name} failed with seed {seed}: {str(run.exception()).splitlines()[-1]}")
        else:
            seconds.append(run.result()[0])
    return {
        f"lossy_failures_{name}": len(runs) - len(seconds),
        f"lossy_seconds_{name}": round(statistics.mean(seconds), 2),
        f"lossy_error_{name}": round(statistics.stdev(seconds) / len(seconds) ** 0.5, 2),
    }


def footprint():
    """LTO=1 throughout, since the engine is otherwise optimised at link time and its peers not."""
    peers = {name: tcp_riot.on_samr21(name, LTO=1) for name in PEERS}
    figures = {}
    for name, app in (peers | tcp_riot.working_builds(LTO=1)).items():
        bare = tcp_riot.on_samr21("lwip_none" if name == "lwip" else "none", LTO=1)
        for memory, after, before in zip(("flash", "ram"), app.size(), bare.size(), strict=True):
            figures[f"{memory}_{name}"] = after - before
    return figures | {
        "flash_minimal_ratio_gnrc": round(figures["flash_minimal"] / figures["flash_gnrc"], 3),
        "flash_full_ratio_lwip": round(figures["flash_full"] / figures["flash_lwip"], 3),
    }


def main():
    figures = simulation()
    if not netns.available():
        print("tcp: without root, the figures that need a network are left out", file=sys.stderr)
    else:
        figures |= segments_with_the_kernel()
        if riot.RIOTBASE:
            figures |= over_a_slow_link()
    if riot.RIOTBASE:
        figures |= footprint()
    report("tcp", figures)


if __name__ == "__main__":
    main()

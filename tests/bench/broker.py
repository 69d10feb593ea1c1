"""torpor-broker on loopback beside bare libsodium and libcoap's server, and simulated weeks."""

import os
import random
import re
import socket
import statistics
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import cbor2

from support import wire
from support.figures import report
from support.paths import ROOT
from support.process import Group, eventually, free_port
from support.pubsub import Broker

UPDATES = 20_000
ROUNDS = 5
BURST = 40
UPDATES_PER_SECOND = 4000
# A core's speed changes from second to second, so the bare verifications run on the broker's core
# between its updates.
CORE = {max(os.sched_getaffinity(0))}
UPDATES_BETWEEN_BARE_RUNS = 4 * BURST
# Reached in the warm-up, so that each measured update also pays for deleting an old one.
HISTORY = 2
IP_PKTINFO = 8
PROGRAMS = ROOT / "build/tests/bench/broker"


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def resident_bytes(pid):
    return 1024 * int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def socket_state(port):
    """Bytes waiting at the server's socket, and datagrams that it has dropped."""
    rows = (line.split() for line in Path("/proc/net/udp").read_text().splitlines())
    row = next(row for row in rows if row[1] == f"0100007F:{port:04X}")
    return int(row[4].split(":")[1], 16), int(row[-1])


def cost_of(pid, client, datagrams, between=lambda: None):
    """CPU seconds for each (sender, datagram); every sender has a loopback address of its own."""
    server = client.socket.getpeername()
    with socket.socket(type=socket.SOCK_DGRAM) as out:
        before, started = cpu_seconds(pid), time.monotonic()
        for n, (sender, datagram) in enumerate(datagrams):
            if n % BURST == 0:
                time.sleep(max(0, started + n / UPDATES_PER_SECOND - time.monotonic()))
                eventually(lambda: socket_state(server[1])[0] < 100_000)
            if n % UPDATES_BETWEEN_BARE_RUNS == 0:
                between()
            source = struct.pack("=I4s4x", 0, (0x7F010000 + sender).to_bytes(4, "big"))
            out.sendmsg([datagram], [(socket.IPPROTO_IP, IP_PKTINFO, source)], 0, server)
        # The broker answers this only once all before it is durable.
        client.request("GET", "/.well-known/core")
        cost = (cpu_seconds(pid) - before) / len(datagrams)
    assert socket_state(server[1])[1] == 0
    return cost


class Site:
    def __init__(self, group, state, size):
        flags = ["--listen", "127.0.0.1", "--history", HISTORY, "--rate", 1_000_000]
        broker = Broker(group.spawn, state, *flags, executable=ROOT / "build/bin/torpor-broker")
        self.pid, self.client = broker.process.popen.pid, wire.Client(broker.port, "127.0.0.1")
        os.sched_setaffinity(self.pid, CORE)
        self.empty_bytes = resident_bytes(self.pid)
        self.sensors = [wire.WireSensor(self.client, interval=600).register() for _ in range(size)]
        self.order = list(range(size))
        random.Random(1).shuffle(self.order)
        self.measure(size * HISTORY)

    def updates(self, count, path=None):
        made = []
        for n in range(count):
            sender = self.order[n % len(self.order)]
            sensor = self.sensors[sender]
            payload = sensor.compact("21.50", time=int(time.time()))
            options = {"confirmable": False, "no_response": 26}
            made.append(
                (sender, self.client.encode("PUT", path or sensor.alias, payload, **options))
            )
        return made

    def measure(self, count):
        """CPU seconds for one update, and for one bare verification at the same time."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        bare = subprocess.Popen(PROGRAMS / "verify_bench", **pipes)
        os.sched_setaffinity(bare.pid, CORE)
        updates = self.updates(count)
        before = cbor2.loads(self.client.get("/ps/log"))
        cost = cost_of(self.pid, self.client, updates, lambda: bare.stdin.write(b"\n"))
        assert before == 0 or cbor2.loads(self.client.get("/ps/log")) == before + count
        return cost, statistics.mean(map(float, bare.communicate()[0].split()))


def stock_server_cost(group, site):
    port = free_port()
    server = group.spawn("coap-server-notls", "-A", "127.0.0.1", "-p", port, "-v", 0)
    eventually(lambda: f"0100007F:{port:04X}" in Path("/proc/net/udp").read_text())
    return cost_of(
        server.popen.pid, wire.Client(port, "127.0.0.1"), site.updates(UPDATES, "example_data")
    )


def main():
    with Group() as group, tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        small, large = (Site(group, Path(folder) / str(size), size) for size in (1000, 10_000))
        rounds = [(*small.measure(UPDATES), *large.measure(UPDATES)) for _ in range(ROUNDS)]
        at_1000, _, at_10000, bare = map(statistics.median, zip(*rounds, strict=True))
        ratios = [verify / update for _, _, update, verify in rounds]
        # Each cost is taken in bare verifications, so that the core's speed cancels here too.
        growths = [(update / verify) / (less / then) for less, then, update, verify in rounds]
        figures = {
            "verify_rate_ratio": round(statistics.median(ratios), 3),
            "verify_rate_ratio_least": round(min(ratios), 3),
            "verify_rate_ratio_most": round(max(ratios), 3),
            "cost_growth_10x": round(statistics.median(growths), 3),
            "bytes_per_sensor": (resident_bytes(large.pid) - large.empty_bytes) // 10_000,
            "libsodium_verify_us": round(bare * 1e6, 1),
            "update_us_1000_sensors": round(at_1000 * 1e6, 1),
            "update_us_10000_sensors": round(at_10000 * 1e6, 1),
            "libcoap_server_us_1000_sensors": round(stock_server_cost(group, small) * 1e6, 1),
            "libcoap_server_us_10000_sensors": round(stock_server_cost(group, large) * 1e6, 1),
        }
    for line in subprocess.check_output(PROGRAMS / "week_bench", text=True).splitlines():
        name, value = line.split()
        figures[name] = int(value)
    report("broker", figures)


main()

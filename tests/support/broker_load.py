"""Thousands of sensors that send to torpor-broker on loopback, and what that costs it."""

import os
import random
import re
import socket
import statistics
import struct
import subprocess
import time
from pathlib import Path

import cbor2

from support import wire
from support.paths import ROOT
from support.process import eventually
from support.pubsub import Broker

UPDATES = 20_000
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
        self.broker = broker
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

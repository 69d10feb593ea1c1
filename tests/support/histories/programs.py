"""The real programs of a site, and what each of their outputs says."""

import contextlib
import csv
import json
import math
import os
import re
import signal
import socket
import sys
import tempfile
import threading
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from click.testing import CliRunner
from paho.mqtt import client as paho
from paho.mqtt.subscribeoptions import SubscribeOptions
from prometheus_client.parser import text_string_to_metric_families

from support.histories.clock import Clock
from support.paths import ROOT
from support.process import PATIENCE, Group, eventually
from support.tools import Mosquitto
from torpor.cli import main

BIN = ROOT / "build/bin"  # the sanitizers do not get along with libfaketime
UNASSIGNED_PORTS = range(21000, 22000)  # below those that Linux hands out
MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


@dataclass(frozen=True)
class Shown:
    """A topic's present value in one output."""

    value: int
    age: float | None
    silent: bool
    room: str


@contextlib.contextmanager
def _lasting_port():
    """A UDP port that no client gets while the broker is down. Its TCP twin reserves it."""
    for port in UNASSIGNED_PORTS:
        with socket.socket(socket.AF_INET6) as twin:
            try:
                twin.bind(("::1", port))
                with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as probe:
                    probe.bind(("::1", port))
            except OSError:
                continue
            yield port
            return
    raise AssertionError("no free port")


class Lab:
    """What all histories share: the clock, the launcher, Mosquitto and its subscriber."""

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=MEMORY)))
            group = stack.enter_context(Group())
            self.clock, self.broker_clock = Clock(self.folder / "a"), Clock(self.folder / "b")
            stack.callback(self.clock.close)
            stack.callback(self.broker_clock.close)
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            launcher = [sys.executable, "-m", "support.histories.launcher", self.clock.path]
            self._launcher = group.spawn(*launcher, env=environment)
            self.mosquitto = Mosquitto(group.spawn, self.folder, "set_tcp_nodelay true")
            self.messages = []
            self.port = stack.enter_context(_lasting_port())
            stack.enter_context(self._subscribed())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        return self._stack.__exit__(*error)

    def advance(self, seconds):
        self.clock.offset += seconds
        self.broker_clock.offset += seconds

    def torpor(self, *args, stdin=None):
        """Runs a command to its end, in this process."""
        with mock.patch("time.time", self.clock.time):
            return CliRunner().invoke(main, list(map(str, args)), stdin, catch_exceptions=False)

    def launch(self, *request):
        self._launcher.send(json.dumps(request, default=str))
        return int(self._launcher.expect(r"^answer (\S+)")[1])

    @contextlib.contextmanager
    def mqtt_frozen(self):
        self.mosquitto.process.popen.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.mosquitto.process.popen.send_signal(signal.SIGCONT)

    @contextlib.contextmanager
    def _subscribed(self):
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        ready = threading.Event()
        client.on_subscribe = lambda *_: ready.set()
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.connect("127.0.0.1", self.mosquitto.port, keepalive=0)
        client.subscribe("#", options=SubscribeOptions(retainAsPublished=True))
        client.loop_start()
        try:
            assert ready.wait(PATIENCE)
            yield
        finally:
            client.disconnect()
            client.loop_stop()


class Follower:
    """A command that runs until it is stopped."""

    def __init__(self, lab, output, *args):
        self._lab = lab
        self._args = list(map(str, args))
        self._out, self._err = output.with_suffix(".out"), output.with_suffix(".err")
        self._output = output
        self._pid = None
        self._out.touch()
        self.start()

    @property
    def running(self):
        return self._pid is not None

    @property
    def said(self):
        return self._err.read_text()

    def start(self):
        self._err.write_text("")
        self._pid = self._lab.launch("start", self._output, self._args)

    def stop(self):
        pid, self._pid = self._pid, None
        code = self._lab.launch("stop", pid)
        assert code in (0, -signal.SIGTERM) and "Traceback" not in self.said, self.said

    def lines(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    def get(self, path):
        url = eventually(lambda: re.search(r"http://\S+/\n", self.said))[0].strip()
        with urllib.request.urlopen(url + path, timeout=PATIENCE) as response:
            return response.read().decode()


@contextlib.contextmanager
def resetting(port):
    """Answers every CoAP message with a Reset, which spares a sensor its 21 s of waiting."""

    def answer():
        while (received := listener.recvfrom(2048))[0]:
            datagram, peer = received
            listener.sendto(b"\x70\x00" + datagram[2:4], peer)

    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as listener:
        listener.bind(("::1", port))
        thread = threading.Thread(target=answer)
        thread.start()
        try:
            yield
        finally:
            listener.sendto(b"", ("::1", port))
            thread.join()


def topic_of(reading):
    return reading["identity"], reading["topic"]


def value_of(reading):
    return reading["values"][0]["value"]


def shown_in_json(sensors):
    items = (sensor | value for sensor in sensors for value in sensor["values"])
    return {topic_of(i): Shown(i["value"], i["age"], i["silent"], i["location"]) for i in items}


def shown_in_metrics(text):
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]

    def beside(name, value):
        keys = ("identity", "topic")
        return next(
            sample.value
            for sample in samples
            if sample.name == name
            and all(sample.labels.get(key, value.labels[key]) == value.labels[key] for key in keys)
        )

    shown = {}
    for value in (sample for sample in samples if sample.name == "torpor_value"):
        age, silent = beside("torpor_age_seconds", value), bool(beside("torpor_silent", value))
        age = None if math.isnan(age) else age
        shown[topic_of(value.labels)] = Shown(
            int(value.value), age, silent, value.labels["location"]
        )
    return shown


def retained(messages):
    """What a subscriber that came now would be given."""
    last = {message.topic: message.payload for message in messages if message.retain}
    return {
        topic_of(reading): value_of(reading)
        for reading in map(json.loads, filter(None, last.values()))
    }


def exported(result):
    return list(csv.DictReader(result.stdout.splitlines()))

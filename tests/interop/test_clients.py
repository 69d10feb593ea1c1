"""Other people's CoAP clients, with their default settings, far from the broker."""

import subprocess
import sys
from pathlib import Path

import pytest
from aiocoap.util.linkformat import parse

from support import remote
from support.paths import ROOT
from support.process import eventually
from support.wire import WireSensor, parts

HERE = Path(__file__).parent
INSTALLED = ROOT / "build/interop"
TOPICS = [f"topic{n}" for n in range(16)]
CALIFORNIUM = [
    "org.eclipse.californium:californium-core:3.13.0",
    "org.eclipse.californium:element-connector:3.13.0",
    "org.slf4j:slf4j-api:1.7.36",
]


def install(mark, *commands):
    if not (INSTALLED / mark).exists():
        INSTALLED.mkdir(parents=True, exist_ok=True)
        for command in commands:
            subprocess.run(command.split(), cwd=INSTALLED, check=True)
        (INSTALLED / mark).touch()


def aiocoap():
    return [sys.executable, HERE / "reader.py"]


def install_jars(mark, artifacts):
    copy = "mvn -q -B dependency:copy -DoutputDirectory=. -Dartifact="
    install(mark, *(copy + artifact for artifact in artifacts))


def californium():
    install_jars("californium", CALIFORNIUM)
    return ["java", "-cp", INSTALLED / "*", HERE / "Reader.java"]


def node_coap():
    install("node-coap", "npm install --prefix . coap@1.5.0")
    return ["env", f"NODE_PATH={INSTALLED / 'node_modules'}", "node", HERE / "reader.js"]


class Reader:
    """One of the reader programs. Each run comes from a new port, which the broker must verify."""

    def __init__(self, spawn, command):
        self._spawn, self._command = spawn, command

    def _next_body(self, process):
        kind, text = process.expect(r"^(body|refused) ?(.*)").groups()
        assert kind == "body", text
        return bytes.fromhex(text)

    def get(self, uri):
        return self._next_body(self._spawn(*self._command, "get", uri))

    def observe(self, uri):
        """A function that says whether the reader has shown a body."""
        process = self._spawn(*self._command, "observe", uri)
        self._next_body(process)
        return lambda body: f"body {body.hex()}" in process.lines


class Libcoap:
    def __init__(self, spawn, prefix, folder):
        self._spawn, self._file = spawn, folder / "body"
        self._command = [*prefix, "coap-client-notls", "-o", self._file]

    def get(self, uri):
        self._file.unlink(missing_ok=True)
        assert self._spawn(*self._command, uri).wait() == 0
        return self._file.read_bytes()

    def observe(self, uri):
        self._file.unlink(missing_ok=True)
        self._spawn(*self._command, "-s", 120, uri)
        eventually(lambda: self._file.exists() and self._file.read_bytes())
        return lambda body: body in self._file.read_bytes()


@pytest.fixture(
    params=[
        pytest.param(None, id="libcoap"),
        aiocoap,
        pytest.param(californium, marks=pytest.mark.slow),
        pytest.param(node_coap, marks=pytest.mark.slow),
    ]
)
def reader(request, far, spawn, tmp_path):
    if request.param:
        return Reader(spawn, [*far.client.prefix, *request.param()])
    return Libcoap(spawn, far.client.prefix, tmp_path)


def test_a_client_discovers_looks_up_reads_and_observes(reader, far, spawn, tmp_path):
    def links(target):
        return [link.href for link in parse(reader.get(remote.URI + target).decode()).links]

    sensor = WireSensor(None, topics=TOPICS)
    far.start_broker(spawn, tmp_path / "broker", admit=[sensor.hex])
    sensor.client = far.nearby_client()
    sensor.register().publish(1)
    paths = [sensor.path(index) for index in range(len(TOPICS))]

    assert {"/ps", "/rd"} <= set(links("/.well-known/core"))
    assert links("/ps?rt=core.ps.data") == paths
    assert links("/rd-lookup/res?rt=core.ps.data") == [remote.URI + path for path in paths]
    assert parts(reader.get(remote.URI + paths[0]))[1][0][2] == 1

    has_shown = reader.observe(remote.URI + paths[0])
    published = []
    for value in (2, 3):  # the path may lose one
        sensor.publish(value)
        published.append(sensor.client.get(paths[0]))
    eventually(lambda: any(map(has_shown, published)))

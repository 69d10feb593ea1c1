"""The broker as a site runs it: from another address, with delay and loss."""

import contextlib
import time

import aiocoap
import cbor2
import pytest

from support import remote
from support.directory import names, register, resources
from support.paths import ROOT, program
from support.process import PATIENCE
from support.pubsub import Sensor
from support.wire import Client, WireSensor, code, echo_of

TORPOR = ROOT / "build/bin/torpor"


@pytest.fixture
def wire(far, spawn, tmp_path):
    sensor = WireSensor(None, topics=[f"topic{n}" for n in range(12)])
    far.start_broker(spawn, tmp_path / "broker", admit=[sensor.hex])
    sensor.client = far.nearby_client()
    sensor.register().publish(1)
    return sensor


def test_a_sensor_publishes_and_the_tools_verify(far, spawn, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    sensor = Sensor(tmp_path / "sensor")
    far.start_broker(spawn, tmp_path / "broker", admit=[sensor.identity])
    flags = ["--state", sensor.state, "--broker", remote.URI, "--stdin", "--confirm-every", 1]
    running = spawn(*far.client.prefix, program("torpor-sensor"), *flags)
    for line in ("temp 21.5 Cel", "hum 40 %RH"):
        running.send(line)
        running.expect(f"{line}.*confirmed")

    listed = far.client.run(TORPOR, "list", remote.URI, "--json")
    assert "21.5" in listed and "40" in listed
    watch = spawn(*far.client.prefix, TORPOR, "watch", remote.URI)
    watch.expect("verified")
    running.send("temp 22.5 Cel")
    watch.expect("temp 22.5 Cel.*verified")


def test_a_page_in_small_blocks_stays_the_same_while_the_topics_change(far, wire):
    client = far.distant_client()
    first = client.request("GET", "/ps/latest", block2=(0, False, 4))
    wire.publish(2)
    time.sleep(1)  # the page holds ages in seconds
    body, answer = first.payload, first
    while answer.opt.block2.more:
        answer = client.request("GET", "/ps/latest", block2=(len(body) // 256, False, 4))
        assert answer.opt.etag == first.opt.etag
        body += answer.payload
    assert len(cbor2.loads(body)) == 13 and len(body) > 256


def test_a_client_that_answers_no_ping_gets_little_and_then_an_echo(far, wire):
    far.lose_every = 0
    stranger = far.distant_client(Client)
    request = stranger.encode("GET", "/ps")
    stranger.socket.send(request)
    pings = [stranger.socket.recv(2048) for _ in range(4)]
    assert sum(map(len, pings)) <= 3 * len(request)

    stranger.socket.settimeout(0.5)
    answer = None
    while not answer:
        stranger.socket.send(request)
        with contextlib.suppress(TimeoutError):
            answer = stranger.socket.recv(2048)
    challenge = aiocoap.Message.decode(answer)
    assert code(challenge) == "4.01" and len(answer) <= 3 * len(request)
    stranger.socket.settimeout(PATIENCE)
    assert len(stranger.request("GET", "/ps", echo=echo_of(challenge)).payload) > 512
    assert code(WireSensor(far.distant_client()).try_to_register()) == "4.03"


@pytest.mark.parametrize("listen", ["::", "0.0.0.0"])
def test_ipv4_answers_come_from_the_address_that_was_asked(far, spawn, tmp_path, listen):
    far.server.ip("address add 192.0.2.9/24 dev far0")
    far.start_broker(spawn, tmp_path / "broker", listen=listen)
    assert b"core.ps" in far.distant_client(server="192.0.2.9").get("/.well-known/core")


def test_a_reset_ends_an_observation(far, wire):
    far.lose_every = 0
    observer = far.distant_client()
    assert observer.request("GET", wire.path(), token=b"a", observe=0).opt.observe is not None
    observer.request("GET", wire.path(), token=b"b", observe=0)
    wire.publish(2)
    both = [observer.notification(), observer.notification()]
    assert {each.mtype for each in both} == {aiocoap.NON}
    observer.reset(next(each for each in both if each.token == b"a"))
    observer.get("/ps/log")
    wire.publish(3)
    observer.get("/ps/log")
    assert {each.token for each in observer.notifications} == {b"b"}


def test_an_endpoint_keeps_its_name_when_its_address_changes(far, wire):
    before = far.distant_client()
    location = register(before, "ep=lamp")
    before.socket.close()
    far.client.ip(f"address delete {remote.CLIENT}/64 dev far0")
    far.client.ip("address add 2001:db8:f::3/64 dev far0")
    assert code(far.distant_client().request("POST", location)) == "2.04"
    assert names(wire.client, "ep=lamp") == ["lamp"]
    assert resources(wire.client, "ep=lamp")[0].startswith("coap://[2001:db8:f::3]")


def test_a_reading_in_blocks_stays_the_same_while_the_sensor_publishes(far, wire):
    far.delay = far.lose_every = 0
    client, expected = far.distant_client(Client), wire.client.get(wire.path())
    answer = client.request("GET", wire.path())
    body, first = answer.payload, answer
    while (block := answer.opt.block2).more:
        wire.publish(len(body))
        following = (block.block_number + 1, False, block.size_exponent)
        answer = client.request("GET", wire.path(), block2=following)
        assert answer.opt.etag == first.opt.etag
        body += answer.payload
    assert body == expected != client.get(wire.path()) == wire.client.get(wire.path())

"""The manual's worked bytes, and state folders as released programs left them."""

import re
import shutil
from pathlib import Path

import cbor2
import pytest

from support import page_reader as page
from support.paths import ROOT
from support.pubsub import Broker, Sensor
from support.wire import COUNTER, WireSensor, code, parts

RELEASED = sorted((Path(__file__).parent / "released").iterdir())


def worked_bytes(manual):
    blocks = re.findall(r"```hex\n(.*?)```", manual, re.DOTALL)
    return [bytes.fromhex(re.sub("#.*", "", block)) for block in blocks]


def test_the_manuals_private_bytes_are_what_a_broker_serves_and_an_owner_works_out(client):
    manual = (ROOT / "doc/spec/private.md").read_text()
    envelope, listed, signed, compact, structure, argument, grant = worked_bytes(manual)
    sensor = WireSensor(client, seed=bytes(range(32)))
    keys = page.Owner(bytes(range(0x20, 0x5F))).open(envelope, sensor.key.cose)
    key = keys.topic("temp", 1)
    assert listed == keys.link(0) + keys.command + keys.answer + keys.link(1) + key
    assert page.decrypt(signed, sensor.key.cose, keys.topic) == [(70000, None, {"temp": 21.5})]
    assert page.enc_structure(cbor2.dumps([sensor.identity, 1, 80000, "roll"])) == structure
    assert cbor2.dumps(keys.argument(1, 80000, "roll", 1, bytes(range(13)))) == argument
    reader = page.Owner(bytes(range(0x60, 0x9F))).points[0]
    assert keys.grant(reader, 0, [key], bytes(range(0x80, 0xA0))) == grant

    key_id = b"\0\1" + page.check(key, sensor.identity, "temp")
    sensor.counter, sensor.extra = 69998, {6: [["temp", "temp", "Cel", key_id]], 9: True}
    sensor.hello()
    sensor.post(envelope)
    assert code(sensor.register().put(compact)) == "2.04"
    assert client.get(sensor.path()) == signed
    assert client.get(f"/ps/envelope/{sensor.hex}") == envelope


def test_the_broker_turns_the_manuals_compact_bytes_into_its_signed_bytes(client):
    manual = (ROOT / "doc/spec/readings.md").read_text()
    signed, compact = worked_bytes(manual)
    sensor = WireSensor(client, seed=bytes(range(32)))
    assert sensor.hex in manual
    sensor.counter = 69000
    assert code(sensor.register().put(compact)) == "2.04"
    assert client.get(sensor.path()) == signed


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_released_state_opens_whole(folder, spawn, tmp_path):
    """The sensor has rotated once, holds `temp 3` in its backlog, and has a command waiting."""
    shutil.unpack_archive(folder / "state.tar.xz", tmp_path)
    broker, sensor = Broker(spawn, tmp_path / "broker"), Sensor(tmp_path / "sensor")
    client, identity = broker.client(), sensor.identity
    before = client.log()
    assert [parts(entry[4])[1][0][2] for entry in before[:1]] == [1]
    assert client.get(f"/ps/key/{identity}/1")

    sensor.publish(broker, "temp 4 Cel", flags=["--backlog", 16])
    added = [parts(entry[4]) for entry in client.log(after=before[-1][0])]
    assert added[0][0][COUNTER] > parts(before[-1][4])[0][COUNTER]
    assert [reading[2] for reading in added[1][1][1]] == [3]
    assert parts(client.get(f"/ps/cmd/{identity}/1"))[1][2] == 2
    assert "registered" not in broker.process.output

"""The manual's worked bytes, and state folders as released programs left them."""

import re
import shutil
from pathlib import Path

import pytest

from support.paths import ROOT
from support.pubsub import Broker, Sensor
from support.wire import COUNTER, WireSensor, code, parts

RELEASED = sorted((Path(__file__).parent / "released").iterdir())


def test_the_broker_turns_the_manuals_compact_bytes_into_its_signed_bytes(client):
    manual = (ROOT / "doc/spec/readings.md").read_text()
    blocks = re.findall(r"```hex\n(.*?)```", manual, re.DOTALL)
    signed, compact = (bytes.fromhex(re.sub("#.*", "", block)) for block in blocks)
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

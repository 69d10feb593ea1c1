"""A site as release c5d2d80 left it: after a clean stop, after a crash, and as a backup."""

import shutil
from pathlib import Path

import cbor2
import pytest

from support import store_image
from support.paths import ROOT
from support.pubsub import Broker, Sensor, run
from torpor.errors import Refused
from torpor.site.roster import Roster

STORE_SIZE = 65536


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    shutil.unpack_archive(ROOT / "tests/released/c5d2d80-site.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("state", ["stopped", "crashed", "restored"])
def test_the_broker_serves_all_that_it_did_and_its_sensors_go_on(spawn, state):
    served = cbor2.loads(Path("served.cbor").read_bytes())
    if state == "restored":
        run("torpor-broker", "--state", state, "--restore", "backup.db")
    assert served["identity"] in run("torpor-broker", "--state", state, "--print-identity").stdout
    broker = Broker(spawn, state, "--allow", "allow")
    client = broker.client()
    assert (broker.identity, client.log()) == (served["identity"], served["log"])
    assert [[row[0], row[1], row[5]] for row in client.latest()] == served["latest"]

    Sensor("freezer").publish(broker, "temp -18 Cel")
    Sensor("door").publish(broker, "open 0")
    assert "registered" not in broker.process.output
    broker.crash()
    assert client.log()[:-2] == served["log"]
    assert "damaged" not in broker.process.output


def test_a_damaged_journal_is_named_although_the_release_kept_no_witness(spawn):
    journal, database = Path("stopped/broker.db-wal"), Path("stopped/broker.db")
    data, before = bytearray(journal.read_bytes()), database.read_bytes()
    data[len(data) // 2] ^= 1
    journal.write_bytes(data)
    assert (
        "-wal is damaged"
        in run("torpor-broker", "--state", "stopped", "--rotate-key", check=1).stderr
    )
    assert database.read_bytes() == before
    journal.unlink()
    log = Broker(spawn, "stopped", "--allow", "allow").client().log()
    assert log == cbor2.loads(Path("served.cbor").read_bytes())["log"]


def test_the_site_s_files_keep_their_names_and_revocations():
    roster = Roster(Path("allow"), strict=True)
    assert roster.label(Sensor("freezer").identity, at=0).location == "Cellar"
    stolen = roster.resolve("Stolen")
    assert roster.revoked == [stolen]
    with pytest.raises(Refused, match="at an unknown time"):
        roster.vouched_at(stolen, 0)


@pytest.mark.parametrize("node", [1, 2, 4], ids=["router", "sensor", "subscriber"])
def test_the_store_reads_every_record_of_a_flash_image(node):
    """tests/riot/test_released_flash.py boots today's firmware from these."""
    shutil.unpack_archive(ROOT / "tests/released/c5d2d80-flash.tar.xz")
    image = Path(f"node{node}.flash").read_bytes()[:STORE_SIZE]
    Path("store").write_bytes(image)
    records = dict(sorted(store_image.decode(image).items()))
    keys, *values = store_image.ask("store", "keys", *(f"get {key}" for key in records))
    assert list(map(int, keys.split())) == list(records) != []
    assert values == [value.hex() for _, value in records.values()]

"""The programs' state folders: damage, backups, clocks and long histories."""

import contextlib
import os
import random
import resource
import shutil
import signal
import sqlite3
from pathlib import Path

import cbor2
import pytest

from support.paths import program
from support.process import free_port
from support.pubsub import Broker, run
from support.wire import WireSensor, parts

WAL_HEADER, FRAME = 32, 24 + 4096


def values(entries):
    return [parts(entry[4])[1][0][2] for entry in entries]


def manage(state, *flags, check=0):
    return run("torpor-broker", "--state", state, *flags, check=check)


def contents(state):
    return {path.name: path.read_bytes() for path in state.iterdir() if path.suffix != ".db-shm"}


def flip(path, at, bit=0):
    data = bytearray(path.read_bytes())
    data[at] ^= 1 << bit
    path.write_bytes(data)


def flip_in(state, query, offset):
    """Flips a bit of a stored value in the file itself, and empties the journal."""
    with contextlib.closing(sqlite3.connect(state / "broker.db")) as db:
        (value,) = db.execute(query).fetchone()
        db.execute("VACUUM")
    flip(state / "broker.db", (state / "broker.db").read_bytes().index(value) + offset)


def refused_and_left_alone(state, cause):
    before = contents(state)
    for flags in (
        ["--port", free_port()],
        ["--backup", state.parent / "copy"],
        ["--print-identity"],
        ["--rotate-key"],
    ):
        assert cause in manage(state, *flags, check=1).stderr
    assert {
        name: data for name, data in contents(state).items() if data or name in before
    } == before
    assert not (state.parent / "copy").exists()


@pytest.mark.parametrize("at", [16, WAL_HEADER + 100, WAL_HEADER + 30 * FRAME + 100])
def test_after_a_clean_stop_the_journal_no_longer_matters(broker, wire, client, at):
    for number in range(20):
        wire.publish(number)
    assert broker.process.stop() == 0
    flip(broker.state / "broker.db-wal", at)
    broker.start()
    assert values(client.log()) == list(range(20))


@pytest.mark.parametrize("harm", ["flipped", "missing"])
def test_commits_lost_from_the_journal_after_a_crash_are_named(broker, wire, client, harm):
    for number in range(20):
        wire.publish(number)
    broker.process.kill()
    journal = broker.state / "broker.db-wal"
    flip(journal, WAL_HEADER + 30 * FRAME + 100) if harm == "flipped" else journal.unlink()
    refused_and_left_alone(broker.state, "has lost its last")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda state: (state / "broker.db").write_bytes(b""), "it is empty"),
        (lambda state: flip_in(state, "SELECT value FROM items WHERE key = -1", 9), "secret keys"),
        (lambda state: flip(state / "broker.db-witness", 20), "witness is damaged"),
    ],
    ids=["empty", "secret", "witness"],
)
def test_a_broken_database_is_no_first_start_and_a_backup_mends_it(broker, tmp_path, harm, cause):
    identity = broker.identity
    manage(broker.state, "--backup", tmp_path / "good")
    broker.process.stop()
    harm(broker.state)
    refused_and_left_alone(broker.state, cause)

    broken = (broker.state / "broker.db").read_bytes()
    for _ in range(2):
        manage(broker.state, "--restore", tmp_path / "good")
    assert broken in [path.read_bytes() for path in broker.state.glob("*.replaced-*[0-9]")]
    broker.start()
    assert broker.identity == identity


def test_a_missing_database_is_no_first_start(broker):
    broker.process.stop()
    (broker.state / "broker.db").unlink()
    for flags in (["--port", free_port()], ["--print-identity"]):
        assert "shows that it existed" in manage(broker.state, *flags, check=1).stderr


def test_one_damaged_sensor_is_named_and_the_others_go_on(broker, wire, client, tmp_path):
    other = WireSensor(client).register()
    wire.publish(1)
    other.publish(2)
    broker.process.stop()
    flip_in(broker.state, "SELECT value FROM items WHERE key = 0", 40)
    broker.start()
    assert f"sensor {wire.hex} (slot 0) is damaged" in broker.process.output
    other.publish(3)
    wire.register().publish(4)
    assert values(client.log()) == [2, 3, 4]
    assert wire.hex in manage(broker.state, "--backup", tmp_path / "first", check=1).stderr

    broker.process.stop()
    manage(broker.state, "--discard-damaged")
    manage(broker.state, "--backup", tmp_path / "second")
    broker.start()
    WireSensor(client).register().publish(5)
    assert values(client.log()) == [2, 3, 4, 5]


def test_a_damaged_reading_is_named_and_not_served(broker, wire, client):
    for number in range(3):
        wire.publish(number)
    broker.process.stop()
    flip_in(broker.state, "SELECT object FROM log WHERE ordinal = 2", 30)
    broker.start()
    assert f"of sensor {wire.hex} is damaged" in broker.process.output
    assert values(client.log()) == values(client.log(f"/ps/log/{wire.hex}/temp")) == [0, 2]


def with_clock(offset):
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return os.environ | {"LD_PRELOAD": str(library), "FAKETIME": offset, "ASAN_OPTIONS": sanitizer}


@pytest.mark.parametrize("folder", ["same", "fresh"])
def test_sequence_numbers_never_repeat_after_a_clock_jump_and_a_restore(spawn, tmp_path, folder):
    def publish(**popen):
        broker = Broker(spawn, state, **popen)
        sensor = WireSensor(broker.client()).register()
        sensor.publish(1)
        sensor.publish(2)
        numbers = [entry[0] for entry in broker.client().log()[-2:]]
        broker.process.kill()
        return numbers

    state = tmp_path / "broker"
    ahead = publish(env=with_clock("+365d"))
    manage(state, "--backup", tmp_path / "backup")
    numbers = ahead + publish()
    for _ in range(2):
        if folder == "fresh":
            shutil.rmtree(state)
        manage(state, "--restore", tmp_path / "backup")
        numbers += publish()
    assert len(set(numbers)) == 8 and min(numbers) == ahead[0]
    assert folder == "fresh" or numbers == sorted(numbers)


def test_pages_of_one_topic_agree_with_the_whole_history(spawn, tmp_path):
    client = Broker(spawn, tmp_path / "broker", "--history", 25).client()
    sensor, rng = WireSensor(client, topics=["a", "b"]).register(), random.Random(1)
    for _ in range(8):
        for number in range(10):
            sensor.publish(number, rng.randrange(2))
        whole = client.log()
        for topic in sensor.topics:
            path, after = f"/ps/log/{sensor.hex}/{topic}", rng.choice([0, rng.choice(whole)[0]])
            wanted = [entry for entry in whole if entry[2] == topic and entry[0] > after]
            page = cbor2.loads(client.get(f"{path}?after={after}"))
            assert page == wanted[: len(page)] and (len(page) > 4 or page == wanted)
            assert client.log(path, after) == wanted


def test_a_sensor_ends_with_the_cause_after_a_failed_write(broker, sensor, spawn):
    sensor.run("--print-key")
    command = [program("torpor-sensor"), "--state", sensor.state, "--broker", broker.uri, "--stdin"]
    running = spawn(*command, preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN))
    running.send("temp 1")
    running.expect(r"#\d+ temp 1")
    resource.prlimit(running.popen.pid, resource.RLIMIT_FSIZE, (0, 0))
    running.send("temp 2\n" * 20)
    running.expect("cannot write .*sensor.store: File too large")
    assert running.wait() == 1
    sensor.publish(broker, "temp 3")
    assert values(broker.client().log())[-1] == 3


@pytest.mark.parametrize("blank", [False, True])
def test_a_sensor_that_lost_its_store_does_not_become_another(sensor, blank):
    identity, store = sensor.identity, sensor.state / "sensor.store"
    store.write_bytes(b"\xff" * store.stat().st_size) if blank else store.unlink()
    assert "has lost the key" in sensor.run("--print-identity", check=1).stderr
    assert (sensor.state / "identity").read_text().strip() == identity
    sensor.run("--reset")
    assert sensor.identity != identity


def test_a_long_line_is_passed_over_and_an_endless_one_ends_the_feed(broker, sensor, client):
    result = sensor.publish(broker, "temp 1", "temp " + "0" * 70_000, "temp 2", check=2)
    assert "line 2: it is longer than" in result.stderr
    assert values(client.log()) == [1, 2]
    with Path("/dev/zero").open() as endless:
        result = sensor.run("--broker", broker.uri, "--stdin", stdin=endless, check=2)
    assert "cannot read standard input" in result.stderr

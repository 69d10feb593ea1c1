"""Discovery, observing, history, and what survives trouble with the disk."""

import re
import resource
import sqlite3

import cbor2

from support import wire as w
from support.postgres import on_both_databases
from support.process import eventually
from support.pubsub import Broker, run
from support.wire import WireSensor, code


def targets(listing):
    return re.findall(r"<([^>]*)>", listing.decode())


def value(signed):
    return w.parts(signed)[1][0][2]


def test_discovery(wire, client):
    assert targets(client.get("/.well-known/core?rt=core.ps.coll")) == ["/ps"]
    assert targets(client.get("/ps")) == [f"/ps/{wire.hex}/temp", f"/ps/{wire.hex}/hum"]
    assert targets(client.get("/ps?rt=core.ps.data")) == [wire.path(0), wire.path(1)]
    assert targets(client.get(f"/ps?rt=torpor.*&ep={wire.hex}")) == [f"/ps/key/{wire.hex}"]
    assert client.get(f"/ps?ep={'0' * 32}") == b""
    assert code(client.request("GET", wire.path())) == "4.04"
    assert cbor2.loads(client.get(f"/ps/key/{wire.hex}")) == wire.key.cose


def test_long_listings_come_in_blocks_of_any_size(client):
    sensors = [WireSensor(client, topics=["a", "bb", "ccc"]).register() for _ in range(25)]
    wanted = [sensor.path(topic) for sensor in sensors for topic in range(3)]
    for size in (6, 3, 6, 0):
        assert targets(client.get("/ps?rt=core.ps.data", block2=(0, False, size))) == wanted
    assert [f"/ps/data/{state[0].hex()}/{state[1]}" for state in client.latest()] == wanted
    assert code(client.request("GET", "/ps", block2=(99, False, 6))) == "4.02"

    before = client.request("GET", "/ps").opt.etag
    sensors[0].register().publish(1)
    assert client.request("GET", "/ps").opt.etag == before
    WireSensor(client).register()
    assert client.request("GET", "/ps").opt.etag != before


@on_both_databases
def test_every_observer_gets_every_publication_of_a_burst(wire, broker):
    wire.publish(0)
    observers = [broker.client() for _ in range(3)]
    for observer in observers:
        assert observer.request("GET", wire.path(), observe=0, token=b"o").opt.observe is not None
    for update in [wire.compact(n) for n in range(1, 31)]:
        wire.client.socket.send(
            wire.client.encode("PUT", wire.alias, update, confirmable=False, no_response=26)
        )
    for observer in observers:
        notifications = [observer.notification() for _ in range(30)]
        assert [value(each.payload) for each in notifications] == list(range(1, 31))
        numbers = [each.opt.observe for each in notifications]
        assert numbers == sorted(set(numbers))

    assert observers[0].request("GET", wire.path(), observe=1, token=b"o").opt.observe is None
    wire.publish(31)
    assert value(observers[1].notification().payload) == 31
    observers[0].get(wire.path())
    assert observers[0].notifications == []


def test_max_age_follows_the_interval_and_an_overdue_sensor_is_silent(client):
    hasty, slow = WireSensor(client, interval=1).register(), WireSensor(client, interval=900)
    hasty.publish(1)
    slow.register().publish(1)
    assert 800 < client.request("GET", slow.path()).opt.max_age <= 900
    eventually(lambda: [state[4] for state in client.latest()] == [1, 0])
    assert client.request("GET", hasty.path()).opt.max_age == 0


@on_both_databases
def test_topics_keep_their_history_by_name(wire, client):
    wire.publish(1, topic=0)
    wire.publish(2, topic=1)
    wire.topics = ["wind", "temp"]
    wire.register().publish(3, topic=1)
    assert [(entry[2], value(entry[4])) for entry in client.log()] == [("temp", 1), ("temp", 3)]
    assert code(client.request("GET", wire.path(0))) == "4.04"


def test_history_is_bounded_for_each_topic(spawn, tmp_path):
    broker = Broker(spawn, tmp_path / "broker", "--history", 10)
    client = broker.client()
    sensor = WireSensor(broker.client(), topics=["busy", "rare"]).register()
    client.request("GET", "/ps/log", observe=0, token=b"o")
    sensor.publish(-1, topic=1)
    assert cbor2.loads(client.notification().payload) == client.log()[0][0]
    for n in range(100):
        sensor.publish(n)
    broker.crash()

    assert [value(entry[4]) for entry in client.log()] == [-1, *range(90, 100)]
    busy = client.log(f"/ps/log/{sensor.hex}/busy")
    assert [value(entry[4]) for entry in busy] == list(range(90, 100))
    assert client.log(f"/ps/log/{sensor.hex}/busy", after=busy[7][0]) == busy[8:]
    (rows,) = sqlite3.connect(broker.state / "broker.db").execute("SELECT count(*) FROM log")
    assert rows[0] <= 2 * 2 * 10


@on_both_databases
def test_a_batch_fills_history_and_never_replaces_a_newer_reading(wire, client):
    lost = [(wire.next(), n) for n in range(3)]
    assert wire.publish(3)[w.SEEN] == 0b1
    assert wire.publish(4)[w.SEEN] == 0b11
    batch = wire.batch(lost, skipped=[(1, 1)])
    assert code(wire.put_object(batch)) == "2.04"
    assert code(wire.put_object(batch)) == "4.09"
    assert value(client.get(wire.path())) == 4
    assert client.log()[-1][4] == batch

    newer = wire.batch([(wire.next(), 5)])
    wire.put_object(newer)
    assert client.get(wire.path()) == newer
    assert code(wire.put_object(wire.batch([(3, 1), (2, 1)]))) == "4.00"


def test_the_sensor_sends_its_backlog_and_its_skipped_numbers(broker, sensor, client, tmp_path):
    stranger = ["--backlog", 64, "--pin", "11" * 16]
    assert (
        sensor.publish(broker, "temp 1", "hum 2", "temp 3", flags=stranger).stdout.count("queued")
        == 3
    )
    for line in ("temp 4", "temp 5"):
        sensor.publish(broker, line, flags=["--backlog", 64, "--pin", broker.identity])
    sensor.publish(broker, "temp 6", flags=["--backlog", 64])

    values, numbers = [], set()
    for entry in client.log():
        header, payload = w.parts(entry[4])
        counter = header[w.COUNTER]
        numbers.add(counter)
        if header[w.TYPE] == w.READING:
            values.append(payload[0][2])
            continue
        values += [reading[2] for reading in payload[1]]
        for back, count in zip(payload[2][::2], payload[2][1::2], strict=True):
            numbers |= set(range(counter - back, counter - back + count))
    assert sorted(values) == [1, 2, 3, 4, 5, 6]
    assert value(client.get(f"/ps/data/{sensor.identity}/temp")) == 6
    last, before = (w.parts(e[4])[0][w.COUNTER] for e in client.log()[-2:-4:-1])
    assert last - before > 1
    assert numbers >= set(range(before, last))


def test_sixteen_readings_share_one_signature(broker, sensor, client):
    sensor.publish(broker, *(f"temp 21.{n:02} Cel" for n in range(16)), flags=["--batch", 16])
    (entry,) = client.log()
    _, (template, readings, _) = w.parts(entry[4])
    assert template == ["temp", "temp", "Cel"]
    assert [reading[1:3] for reading in readings] == [[-2, 2100 + n] for n in range(16)]
    assert all(len(reading) == 4 for reading in readings)


def test_after_an_old_backup_sensors_return_and_sequence_numbers_rise(broker, sensor, tmp_path):
    client, backup = broker.client(), tmp_path / "backup.db"
    sensor.publish(broker, "temp 1")
    run("torpor-broker", "--state", broker.state, "--backup", backup)
    assert backup.stat().st_mode & 0o077 == 0
    assert (
        "exists"
        in run("torpor-broker", "--state", broker.state, "--backup", backup, check=1).stderr
    )
    sensor.run("--rotate")
    sensor.publish(broker, "temp 2")
    newest, recorded = client.log()[-1][0], client.log()[-1][4]

    broker.process.kill()
    (tmp_path / "junk").write_text("no database" * 100)
    run("torpor-broker", "--state", broker.state, "--restore", tmp_path / "junk", check=1)
    run("torpor-broker", "--state", broker.state, "--restore", backup)
    broker.start()
    assert [value(entry[4]) for entry in client.log()] == [1]

    sensor.publish(broker, "temp 3", "temp 4", "temp 5", "temp 6", check=1)
    assert [value(entry[4]) for entry in client.log(after=newest)] == [6]
    assert code(client.request("PUT", f"/ps/data/{sensor.identity}/temp", recorded)) == "4.09"


def test_a_full_disk_refuses_new_readings_and_keeps_the_old(wire, broker, client):
    wire.publish(0)
    pid, unlimited = broker.process.popen.pid, resource.RLIM_INFINITY
    full = (broker.state / "broker.db-wal").stat().st_size
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (full, unlimited))
    refused = wire.compact(1)
    assert code(wire.put(refused)) == "5.03"
    assert code(WireSensor(client).try_to_register()) == "5.03"
    assert value(client.get(wire.path())) == 0

    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    eventually(lambda: code(wire.put(refused)) == "2.04")
    broker.crash()
    assert [value(entry[4]) for entry in client.log()] == [0, 1]


def test_the_rate_limit_comes_before_the_signature_check(spawn, tmp_path):
    broker = Broker(spawn, tmp_path / "broker", "--rate", 1, "--listen", "127.0.0.1")
    flooder = WireSensor(w.Client(broker.port, "127.0.0.1")).register()
    forged = flooder.compact(1)[:-1] + b"?"
    codes = [code(flooder.put(forged)) for _ in range(200)]
    assert set(codes[:60]) == {"4.01"}
    assert codes.count("4.29") > 60


@on_both_databases
def test_only_a_client_that_asks_gets_the_longer_rows(client, wire):
    wire.publish(1)
    for target, short, longer in [("/ps/latest?from=0", 6, 10), ("/ps/log?after=0", 5, 7)]:
        plain, asked = (cbor2.loads(client.get(target + query))[0] for query in ("", "&v=2"))
        assert (len(plain), len(asked)) == (short, longer)
        assert plain[-1] == asked[short - 1]


def test_a_topic_is_served_with_its_own_interval(client):
    sensor = WireSensor(client, topics=["usual", "hourly", "door"])
    templates = [
        ["usual", "usual", "Cel"],
        ["hourly", "hourly", "Cel", 3600],
        ["door", "door", "Cel", 0],
    ]
    sensor.interval, sensor.extra = 60, {6: templates}
    sensor.register()
    for topic in range(3):
        sensor.publish(1, topic)
    assert [state[3] for state in client.latest()] == [60, 3600, 0]
    usual, hourly, door = (
        client.request("GET", sensor.path(n), observe=0, token=b"%d" % n) for n in range(3)
    )
    assert usual.opt.max_age <= 60 < hourly.opt.max_age and door.opt.max_age is None
    sensor.publish(2, 1)
    assert client.notification().opt.max_age > 60


def test_the_later_blocks_of_a_notification_are_its_own(client, wire):
    wire.publish(1)
    client.request("GET", wire.path(), token=b"a", observe=0, block2=(0, False, 2))
    wire.publish(2)
    etag = client.notification().opt.etag
    assert client.request("GET", wire.path(), block2=(1, False, 2)).opt.etag == etag

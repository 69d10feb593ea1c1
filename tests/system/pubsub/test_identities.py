"""Admission, kits, rotation and reset, through the real programs."""

import json
import os
import re
import resource
import subprocess
import time

import cbor2
import pytest

from support import wire as w
from support.paths import TORPOR
from support.postgres import on_both_databases
from support.process import eventually
from support.pubsub import Broker, Sensor, run
from support.wire import WireSensor, code


@pytest.fixture
def guarded(spawn, tmp_path):
    """A broker with an allow list; `allow(*lines)` replaces the list and waits for the reload."""
    path = tmp_path / "lists" / "allow"
    broker = Broker(spawn, tmp_path / "broker", "--allow", path, "--capacity", 4)

    def allow(*lines, expect="again"):
        path.with_suffix(".new").write_text("".join(f"{line}\n" for line in lines))
        path.with_suffix(".new").replace(path)
        broker.process.expect(expect)

    broker.allow = allow
    return broker


@pytest.fixture
def watch(tmp_path):
    """What the real subscriber makes of the broker's next reading."""

    def once(broker):
        output = subprocess.check_output(
            [TORPOR, "watch", broker.uri, "--count", "1", "--json", "--timeout", "60"],
            env=os.environ | {"TORPOR_PINS": str(tmp_path / "pins")},
        )
        return json.loads(output.splitlines()[-1])

    return once


def test_the_list_admits_hides_and_revokes_without_a_restart(guarded):
    client = guarded.client()
    sensor = WireSensor(client)
    assert code(sensor.try_to_register()) == "4.03"

    guarded.allow("\ufeff# the cellar\r", "", f" {sensor.identity.hex(':').upper()} \r")
    sensor.register().publish(1)
    guarded.allow("identity,name", expect="line 1")
    sensor.publish(2)

    guarded.allow()
    assert code(sensor.put(sensor.compact(3))) == "4.04"
    assert (client.get("/ps"), client.log()) == (b"", [])
    guarded.allow(f"# with the line ends of an old Mac\r{sensor.hex}")
    assert len(client.log()) == 2

    client.request("GET", sensor.path(), observe=0, token=b"o")
    guarded.allow(sensor.hex, f"revoked {sensor.hex}")
    assert code(client.notification()) == "4.04"
    assert code(sensor.try_to_register()) == "4.03"
    guarded.allow(sensor.hex)
    guarded.crash()
    sensor.register()
    assert client.log() == []


def test_a_window_admits_its_quota_for_good(guarded):
    first, second, third = (WireSensor(guarded.client()) for _ in range(3))
    guarded.allow(f"open {int(time.time()) - 1} 2")
    assert code(first.try_to_register()) == "4.03"

    guarded.allow(f"open {int(time.time()) + 600} 2")
    first.register().register()
    second.register()
    guarded.crash()
    assert code(third.try_to_register()) == "4.03"

    guarded.allow()
    first.register().publish(1)


def test_a_full_table_refuses_newcomers_until_one_is_removed(guarded):
    sensors = [WireSensor(guarded.client()) for _ in range(5)]
    listed = [sensor.hex for sensor in sensors]
    guarded.allow(*listed)
    for sensor in sensors[:4]:
        sensor.register().publish(1)
    assert code(sensors[4].try_to_register()) == "5.03"

    guarded.allow(*listed, f"revoked {sensors[0].hex}")
    sensors[4].register()
    assert sensors[4].alias == sensors[0].alias
    assert code(sensors[0].put(sensors[0].compact(2))) == "4.01"
    assert len(guarded.client().log()) == 3


def test_a_kit_admits_its_members_and_revocation_overrides_it(guarded, tmp_path, watch):
    member = Sensor(tmp_path / "member")
    others = [WireSensor(guarded.client()) for _ in range(4)]
    identity = bytes.fromhex(member.identity)
    kit, paths = w.kit([identity, *(other.identity for other in others)])
    guarded.allow(kit.hex())

    assert "not admitted" in member.publish(guarded, "temp 1", check=1).stderr
    member.run("--kit", paths[identity].hex(), "--rotate")
    member.publish(guarded, "temp 2")
    assert watch(guarded)["identity"] == member.identity

    stranger = WireSensor(guarded.client())
    stranger.kit_path = others[0].kit_path = paths[others[0].identity]
    assert code(stranger.try_to_register()) == "4.03"
    others[0].register()

    guarded.allow(kit.hex(), f"revoked {member.identity}")
    member.run("--rotate")
    assert "no authentic answer" in member.publish(guarded, "temp 3", check=1).stderr
    others[0].publish(1)


@pytest.mark.parametrize("alg", ["ed25519", "es256"])
def test_rotation_keeps_the_identity_and_the_subscriber_follows(broker, tmp_path, watch, alg):
    sensor = Sensor(tmp_path / "sensor", "--alg", alg)
    identity, first_key = sensor.identity, sensor.jwk
    sensor.publish(broker, "temp 1")
    assert watch(broker)["status"] == "verified"

    sensor.run("--rotate")
    sensor.run("--rotate")
    sensor.publish(broker, "temp 2")
    reading = watch(broker)
    assert (reading["status"], reading["identity"]) == ("verified", identity)
    assert reading["values"][0]["value"] == 2
    assert json.loads(broker.client().get(f"/ps/key/{identity}", accept=50)) == sensor.jwk
    assert sensor.jwk != first_key


@on_both_databases
def test_a_retired_key_is_refused_and_a_fork_is_reported(wire, broker, client):
    thief = WireSensor(broker.client())
    thief.key, thief.identity, thief.hex, thief.alias = (
        wire.key,
        wire.identity,
        wire.hex,
        wire.alias,
    )
    wire.rotate("es256").publish(1)
    thief.counter = 100

    assert code(thief.put(thief.compact(2))) == "4.01"
    assert code(thief.try_to_register()) == "4.03"
    assert code(thief.post(client.get(f"/ps/key/{wire.hex}/1"))) == "2.04"
    assert client.latest()[0][4] == 0

    assert code(thief.post(thief.succession(w.Key()))) == "4.09"
    broker.process.expect(f"{wire.hex} refused: fork")
    assert client.latest()[0][4] == 2
    assert cbor2.loads(client.get(f"/ps/key/{wire.hex}")) == wire.key.cose
    wire.publish(3)


def test_a_succession_needs_both_keys(wire, client):
    successor, stranger = w.Key(), w.Key()
    payload = cbor2.dumps([wire.identity, 1, wire.key.cose, successor.cose])
    wire.hello()
    for outer, inner in ((stranger, successor), (wire.key, stranger)):
        forged = outer.sign(w.SUCCESSION, 9, inner.sign(w.ACCEPTANCE, 9, payload))
        assert code(wire.post(forged)) == "4.01"
    wire.key = stranger
    assert code(wire.post(wire.succession(successor))) == "4.03"
    assert code(client.request("GET", f"/ps/key/{wire.hex}/1")) == "4.04"


def test_a_reset_starts_an_unrelated_life(broker, sensor, spawn, tmp_path, watch):
    sensor.publish(broker, *(f"temp {n}" for n in range(3)), flags=["--backlog", 8])
    old = sensor.identity
    sensor.run("--reset")
    stored = b"".join(path.read_bytes() for path in sensor.state.iterdir())
    assert bytes.fromhex(old) not in stored
    assert bytes.fromhex(broker.identity) not in stored
    assert b"temp" not in stored

    other = Broker(spawn, tmp_path / "other")
    sensor.publish(other, "hum 1")
    reading = watch(other)
    assert reading["identity"] == sensor.identity != old
    assert reading["counter"] == 2


def test_sensors_follow_the_brokers_succession(broker, sensor, tmp_path):
    asleep = Sensor(tmp_path / "asleep")
    for each in (sensor, asleep):
        each.publish(broker, "temp 1")

    def offline(flag):
        broker.process.stop()
        run("torpor-broker", "--state", broker.state, flag)
        broker.start()

    old = broker.identity
    offline("--rotate-key")
    assert broker.identity != old
    printed = run("torpor-broker", "--state", broker.state, "--print-identity").stdout
    assert printed == broker.identity + "\n"
    sensor.publish(broker, "temp 2", "temp 3")

    offline("--retire-keys")
    sensor.publish(broker, "new 4")
    assert "not the pinned one" in asleep.publish(broker, "new 4", check=1).stderr


def test_after_a_restore_the_subscriber_accepts_nothing_twice(broker, sensor, spawn, tmp_path):
    backup, pins = tmp_path / "backup.db", {"TORPOR_PINS": str(tmp_path / "pins")}
    sensor.publish(broker, "temp 1")
    run("torpor-broker", "--state", broker.state, "--backup", backup)
    path = f"/ps/data/{sensor.identity}/temp"
    watching = spawn(TORPOR, "watch", broker.uri, env=os.environ | pins)
    watching.expect("temp 1 .*verified")
    recorded = []
    for value in (2, 3):
        sensor.publish(broker, f"temp {value}")
        recorded.append(broker.client().get(path))
        watching.expect(f"temp {value} .*verified")

    broker.process.kill()
    run("torpor-broker", "--state", broker.state, "--restore", backup)
    broker.start()
    for signed in recorded:
        assert code(broker.client().request("PUT", path, signed)) == "2.04"
    sensor.publish(broker, "temp 4")
    watching.expect("temp 4 .*verified")
    assert re.findall(r"temp (\d) .*verified", watching.output) == ["1", "2", "3", "4"]


def test_rotation_takes_back_the_counters_that_a_thief_has_used(wire, client):
    own_counter, wire.counter = wire.counter, 2**63
    wire.register().publish(666)
    wire.counter = own_counter
    wire.rotate()
    assert code(client.request("GET", wire.path())) == "4.04"
    wire.publish(1)


def test_a_revoked_sensor_stays_out_when_it_cannot_be_deleted(guarded):
    sensor, other = WireSensor(guarded.client()), WireSensor(guarded.client())
    guarded.allow(sensor.hex, other.hex)
    sensor.register().publish(1)
    other.register()
    pid, unlimited = guarded.process.popen.pid, resource.RLIM_INFINITY
    full = (guarded.state / "broker.db-wal").stat().st_size
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (full, unlimited))
    guarded.allow(f"revoked {sensor.hex}", other.hex, expect="could not be deleted")

    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    eventually(lambda: code(other.put(other.compact(1))) == "2.04")
    assert code(sensor.put(sensor.compact(2))) == "4.04"

"""Brokers that stand by, take over, and lose their database."""

import signal
import socket
import urllib.error
import urllib.request

import cbor2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.postgres import PATIENT, Cluster
from support.process import eventually, free_port
from support.pubsub import Broker
from support.takeover import FAULTS, Member, Trial
from support.wire import WireSensor, code, parts

SECRET = "0123456789abcdef"


@pytest.fixture
def port():
    """A TCP port for the metrics, which the kernel gives to nobody else meanwhile."""
    with socket.socket(socket.AF_INET6) as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("::1", 0))
        yield held.getsockname()[1]


def values(entries):
    return [parts(entry[4])[1][0][2] for entry in entries]


def http(port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://[::1]:{port}{path}") as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def metrics(port):
    return {
        (sample.name.removeprefix("torpor_broker_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(http(port, "/metrics")[1])
        for sample in family.samples
    }


def test_no_fault_loses_a_reading_admits_a_replay_or_repeats_a_command(
    spawn, postgres, database_url, tmp_path
):
    trial = Trial(spawn, postgres, database_url, tmp_path, "--takeover", 1)
    for fault in FAULTS:
        trial.take_over(fault)
    faults = trial.finish()
    assert faults == dict.fromkeys(faults, 0)
    assert trial.replays > 0


def test_a_standby_refuses_everything_and_then_carries_on(join, port, spawn, tmp_path):
    first = join().active()
    (tmp_path / "psk").write_text(f"reader:{SECRET}\n")
    coaps = free_port()
    second = join(
        "--metrics-port", port, "--psk", tmp_path / "psk", "--coaps-port", coaps
    ).standing_by()
    sensor = WireSensor(first.client()).register()
    recorded = sensor.compact("1")
    assert code(sensor.put(recorded)) == "2.04"

    sensor.client = client = second.client()
    client.socket.send(client.encode("PUT", sensor.alias, recorded, False, no_response=26))
    for answer in (sensor.put(sensor.compact("9")), client.request("GET", "/.well-known/core")):
        assert (code(answer), answer.opt.max_age) == ("5.03", 1)
    assert len(client.exchange(client.encode("GET", "")).payload) == 0
    assert not client.notifications
    spawn("coap-client-openssl", "-u", "reader", "-k", SECRET, f"coaps://[::1]:{coaps}/ps").expect(
        "5.03 not the active broker"
    )
    assert http(port, "/health") == (503, "standby\n")

    first.process.kill()
    assert second.active().identity == first.identity
    assert code(sensor.put(recorded)) == "4.09"
    sensor.publish("2")
    assert values(client.log()) == [1, 2]
    assert "registered" not in second.process.output
    assert http(port, "/health") == (200, "active\n")
    wanted = {
        ("role", "active"): 1,
        ("role", "standby"): 0,
        ("activations_total",): 1,
        ("publications_total",): 1,
        ("refusals_total", "duplicate"): 1,
    }
    found = metrics(port)
    assert wanted.items() <= found.items()
    assert found["refusals_total", "not the active broker"] >= 5


def test_a_broker_on_sqlite_has_metrics_too(spawn, tmp_path, port):
    broker = Broker(spawn, tmp_path, "--metrics-port", port)
    sensor = WireSensor(broker.client()).register()
    before = metrics(port)
    sensor.publish("1")
    assert code(sensor.put(sensor.compact("2")[:-64] + bytes(64))) == "4.01"
    after = metrics(port)
    assert after["commit_seconds_count",] == before["commit_seconds_count",] + 1
    assert after["commit_seconds_bucket", "+Inf"] == after["commit_seconds_count",]
    assert after["commit_seconds_sum",] > before["commit_seconds_sum",]
    assert after["refusals_total", "wrong signature"] == 1
    assert (http(port, "/health?x")[0], http(port, "/healthy")[0]) == (200, 404)


def test_an_observer_that_keeps_its_place_has_no_gap_and_no_duplicate(join):
    """As the manual says, with nothing but CoAP."""
    first = join().active()
    second = join().standing_by()
    sensor, observer = WireSensor(first.client()).register(), first.client()
    observer.request("GET", "/ps/log", observe=0, token=b"o")
    sensor.publish("1")
    assert code(observer.notification()) == "2.05"
    seen = observer.log()

    first.process.signal(signal.SIGTERM)
    assert code(observer.notification()) == "5.03"
    sensor.client, observer = second.active().client(), second.client()
    sensor.publish("2")
    newest = cbor2.loads(observer.request("GET", "/ps/log", observe=0, token=b"o").payload)
    seen += observer.log(after=seen[-1][0])
    assert (values(seen), seen[-1][0]) == ([1, 2], newest)


def test_sites_in_one_database_are_apart(join):
    north, south = join("--site", "north"), join("--site", "south")
    assert north.active().identity != south.active().identity
    for member, value in [(north, "1"), (south, "2")]:
        WireSensor(member.client()).register().publish(value)
    north.process.kill()
    north.start()
    assert [values(member.client().log()) for member in (north.active(), south)] == [[1], [2]]


def test_while_the_database_is_away_the_broker_refuses_and_then_recovers(spawn, port):
    with Cluster() as cluster:
        url = cluster.database()
        broker = Member(spawn, url, *PATIENT, "--metrics-port", port).active()
        client = broker.client()
        sensor = WireSensor(client).register()
        sensor.publish("1")
        cluster.stop()
        waiting = sensor.compact("2")
        assert code(sensor.put(waiting)) == code(client.request("GET", sensor.path())) == "5.03"
        broker.process.expect("waiting for the database")
        assert http(port, "/health") == (503, "waiting\n")

        cluster.start()
        broker.active()
        assert code(sensor.put(waiting)) == "2.04"
        assert values(client.log()) == [1, 2]
        assert "lost acknowledged" not in broker.process.output

        # As if a replica that lagged had been promoted
        cluster.sql("TRUNCATE torpor_broker.log; UPDATE torpor_broker.sites SET epoch = 0", url)
        broker.process.expect("has lost acknowledged readings")
        broker.active()

        # PostgreSQL reports success, with a warning, if someone cancels the wait for a replica.
        cluster.sql("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()")
        cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        eventually(lambda: cluster.sql(cancel))
        broker.process.expect("no longer active: canceling wait for synchronous replication")
        assert code(sensor.put(sensor.compact("3"))) == "5.03"

        # Its next claim waits for the replica too, and so there is nobody to stand by for.
        eventually(
            lambda: cluster.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
        )
        broker.process.kill()
        broker.start()
        broker.process.expect("its synchronous replica is away")
        assert http(port, "/health") == (503, "waiting\n")
        assert metrics(port)["synchronous_replica",] == 1
        cluster.stop()

"""The tools with the real broker, real sensors and Mosquitto."""

import csv
import json
from decimal import Decimal
from pathlib import Path

from support.paths import TORPOR, program
from support.process import eventually, free_port
from support.pubsub import Broker, Sensor
from support.tools import Mosquitto, certificate, serial_port, shell_of
from support.wire import Client, WireSensor


def objects(result):
    return [json.loads(line, parse_float=Decimal) for line in result.stdout.splitlines()]


def number(reading):
    return str(reading["values"][0]["value"])


def admitted(sensor, broker, *lines):
    """Publishes as soon as the broker has read its allow file again."""
    eventually(lambda: sensor.publish(broker, *lines, check=None).returncode == 0)


def test_a_site_from_provisioning_to_replacing_a_sensor(torpor, spawn, tmp_path):
    broker = Broker(spawn, tmp_path / "broker", "--allow", "allow")
    mosquitto = Mosquitto(spawn, tmp_path)
    torpor("controller", "--key", "controller.pem")

    def install(folder, name):
        sensor = Sensor(tmp_path / folder)
        flags = ["--broker", broker.identity, "--controller", "controller.pem", "--name", name]
        with serial_port(shell_of(sensor)) as port:
            identity = torpor("provision", port, *flags, "--list", "sensors.csv").stdout.strip()
        assert torpor("enroll", "sensors.csv", "--allow", "allow").stdout.split() == [identity]
        return sensor, identity

    def listed():
        rows = objects(torpor("list", broker.uri, "--trust", "allow", "--json"))
        return {row["identity"]: row for row in rows}

    old, old_id = install("old", "Cellar")
    assert listed()[old_id]["states"] == ["never heard"]
    bridge = spawn(TORPOR, "bridge", broker.uri, "--trust", "allow", "--mqtt", mosquitto.url)
    record = ["archive", "record", broker.uri, "site.db", "--trust", "allow", "--once"]
    with mosquitto.subscribed():
        admitted(old, broker, "temp 11.50 Cel")
        topic, reading = mosquitto.next()
        assert (topic, reading["name"], number(reading)) == (
            f"torpor/{old_id}/temp",
            "Cellar",
            "11.50",
        )

        send = [
            "send",
            broker.uri,
            "Cellar",
            "rotate",
            "--key",
            "controller.pem",
            "--allow",
            "allow",
        ]
        counter = torpor(*send, "--no-wait").stdout.strip()
        assert "no receipt yet" in torpor("receipt", broker.uri, old_id, counter, code=3).stderr
        old.publish(broker, "temp 11.75 Cel", "temp 12.00 Cel", "battery 2.1 V")
        assert "done  verified" in torpor("receipt", broker.uri, old_id, counter).stdout
        assert [number(mosquitto.next()[1]) for _ in range(3)] == ["11.75", "12.00", "2.1"]
        assert listed()[old_id]["battery"]["value"] == Decimal("2.1")
        torpor(*record)

        torpor("remove", "Cellar", "--allow", "allow")
        new, new_id = install("new", "Cellar")
        admitted(new, broker, "temp 12.25 Cel")
        old.publish(broker, "temp 99 Cel", check=1)
        new.publish(broker, "temp 12.50 Cel")
        for value in ("12.25", "12.50"):
            topic, reading = mosquitto.next()
            assert (topic, number(reading)) == (f"torpor/{new_id}/temp", value)
    assert list(listed()) == [new_id]
    torpor(*record)
    assert bridge.stop() == 0 and "refused" not in bridge.output

    broker.process.stop()
    assert "6 readings of 2 sensors verified" in torpor("archive", "verify", "site.db").stdout
    exported = torpor("archive", "export", "site.db", "--allow", "allow", "--topic", "temp").stdout
    rows = {(r["identity"], r["name"], r["value"]) for r in csv.DictReader(exported.splitlines())}
    assert rows == {(old_id, "Cellar", value) for value in ("11.50", "11.75", "12.00")} | {
        (new_id, "Cellar", value) for value in ("12.25", "12.50")
    }


def test_kits_and_the_window(torpor, spawn, tmp_path):
    broker = Broker(spawn, tmp_path / "broker", "--allow", "allow")
    *members, stranger = (Sensor(tmp_path / name) for name in "abcd")
    Path("box").write_text("".join(f"{sensor.identity}\n" for sensor in members))
    for sensor in (*members, stranger):
        with serial_port(shell_of(sensor)) as port:
            torpor("provision", port, "--kit", "box", code=int(sensor is stranger))
    torpor("enroll", "box", "--kit", "--allow", "allow")
    for sensor in members:
        admitted(sensor, broker, "temp 1")
    stranger.publish(broker, "temp 1", check=1)
    torpor("admit", "--allow", "allow")
    admitted(stranger, broker, "temp 1")
    rows = objects(torpor("list", broker.uri, "--allow", "allow", "--json"))
    assert {row["identity"]: row["states"] for row in rows} == {
        **{sensor.identity: ["verified"] for sensor in members},
        stranger.identity: ["verified", "first use"],
    }


def test_watch_follows_every_form_across_a_crash(torpor, start_broker, spawn, tmp_path):
    broker = start_broker("--tcp")
    watch = spawn(TORPOR, "watch", broker.uri)
    jws = Sensor(tmp_path / "jws", "--jws", "--alg", "es256")
    jws.publish(broker, "temp -0.50 °C")
    watch.expect(r"temp -0.50 °C  \S+Z  verified, first use$")
    broker.crash()
    jws.run("--rotate")
    jws.publish(broker, "temp 1", "temp 2")
    Sensor(tmp_path / "batch", "--batch", 3, "--backlog", 8, "--seal", "--no-time").publish(
        broker, "rain 3", "rain 4", "rain 5"
    )
    for text in ("has rotated its key", "temp 1 ", "temp 2 ", "rain 3 ", "rain 4 "):
        watch.expect(text)
    watch.expect("rain 5  verified, first use, age unknown")
    assert "refused:" not in watch.output and watch.output.count("verified") == 6
    over_tcp = broker.uri.replace("coap:", "coap+tcp:")
    history = objects(torpor("watch", over_tcp, "--history", "--json", "-C", 6, "-W", 60))
    assert list(map(number, history)) == ["-0.50", "1", "2", "3", "4", "5"]


def test_watch_over_tls_checks_the_certificate(torpor, spawn, tmp_path, monkeypatch):
    Path("cert").write_bytes(certificate())
    port = free_port()
    flags = ["--listen", "127.0.0.1", "--tcp", "--cert", "cert", "--coaps-port", port]
    broker = Broker(spawn, tmp_path / "broker", *flags)
    WireSensor(Client(broker.port, "127.0.0.1")).register().publish("1.5")
    uri = f"coaps+tcp://localhost:{port}"
    assert "certificate" in torpor("list", uri, code=3).stderr
    monkeypatch.setenv("SSL_CERT_FILE", "cert")
    assert "temp 1.5 Cel  verified" in torpor("watch", uri, "-C", 1, "-W", 60).stdout


def test_watch_answers_the_real_broker_s_echo_challenge(network, spawn, tmp_path):
    host, address = network.host(), "2001:db8::1"  # loopback is never challenged
    host.ip(f"address add {address} dev lo")
    uri = f"coap://[{address}]"
    broker = [program("torpor-broker"), "--state", "broker", "--listen", address]
    sensor = Sensor(tmp_path / "sensor")
    Path("allow").write_text(sensor.identity + "\n")
    spawn(*host.prefix, *broker, "--allow", "allow").expect("listening")
    flags = ["--state", sensor.state, "--broker", uri, "--interval", 0.1]
    spawn(*host.prefix, program("torpor-sensor"), *flags)
    shown = host.run(TORPOR, "watch", uri, "--count", 12, "--timeout", 60)
    assert shown.count("verified") == len(shown.splitlines()) == 12


def test_send_reads_a_long_reading_that_changes_between_its_blocks(
    torpor, start_broker, spawn, tmp_path
):
    broker = start_broker()
    sensor = Sensor(tmp_path / "sensor", "--jws")
    sensor.run("--controller", torpor("controller").stdout.strip())
    flags = ["--broker", broker.uri, "--interval", 0.05, "--confirm-every", 1000, "--jws"]
    spawn(program("torpor-sensor"), "--state", sensor.state, *flags).expect("confirmed")
    queued = torpor("send", broker.uri, sensor.identity, "interval", 600, "--no-wait")
    assert queued.stdout.strip().isdigit()


def test_send_waits_for_the_receipt(torpor, start_broker, spawn, tmp_path):
    broker = start_broker()
    sensor = Sensor(tmp_path / "sensor", "--alg", "es256")
    sensor.run("--controller", torpor("controller", "--alg", "es256").stdout.strip())
    flags = ["--broker", broker.uri, "--interval", 0.1, "--confirm-every", 1]
    spawn(program("torpor-sensor"), "--state", sensor.state, *flags).expect("confirmed")
    assert ": done  verified" in torpor("send", broker.uri, sensor.identity, "interval", 600).stdout


def test_send_says_why_a_command_fails(torpor, spawn, tmp_path):
    broker = Broker(spawn, tmp_path / "broker")
    sensor = Sensor(tmp_path / "sensor", "--alg", "es256")
    sensor.run("--controller", torpor("controller", "--alg", "es256").stdout.strip())
    send = ["send", broker.uri, sensor.identity]
    assert "takes no commands" in torpor(*send, "rotate", code=1).stderr
    flags = ["--broker", broker.uri, "--interval", 0.1, "--confirm-every", 1]
    spawn(program("torpor-sensor"), "--state", sensor.state, *flags)
    torpor("watch", broker.uri, "-C", 1, "-W", 60)
    assert "not run: unknown name  verified receipt" in torpor(*send, "dance", code=1).stdout
    assert "bad argument" in torpor(*send, "interval", "soon", "--unchecked", code=1).stdout
    assert "limit is 256" in torpor(*send, "dance", "x" * 200, code=2).stderr
    torpor("controller", "--key", "other.pem")
    assert "4.01" in torpor(*send, "interval", 1, "--key", "other.pem", code=1).stderr
    assert ": done  verified" in torpor(*send, "interval", 600).stdout

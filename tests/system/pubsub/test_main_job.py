"""A reading travels from torpor-sensor through torpor-broker to clients that are not ours."""

import asyncio
import json
import os
import subprocess
from decimal import Decimal
from urllib.parse import urlsplit

import aiocoap
import cbor2
import cwt
import pytest
from joserfc import jwk, jws

from support.paths import TORPOR, program
from support.process import free_port
from support.pubsub import Sensor, run
from support.wire import COUNTER, TIME, TOPIC, parts

ALGORITHMS = pytest.mark.parametrize("alg", ["ed25519", "es256"])


def verified_by_cwt(signed, public_jwk):
    key = cwt.COSEKey.from_jwk(
        public_jwk | {"alg": "EdDSA" if public_jwk["kty"] == "OKP" else "ES256"}
    )
    return cbor2.loads(cwt.COSE.new().decode(signed, key))


@ALGORITHMS
def test_aiocoap_discovers_reads_and_observes(start_broker, tmp_path, alg):
    broker = start_broker()
    sensor = Sensor(tmp_path / "sensor", "--alg", alg)
    sensor.publish(broker, "temp 21.50 Cel")

    async def subscribe():
        context = await aiocoap.Context.create_client_context()

        def get(path, **options):
            return context.request(
                aiocoap.Message(code=aiocoap.GET, uri=broker.uri + path, **options)
            )

        links = (await get("/ps?rt=core.ps.data").response).payload.decode()
        request = get(links[1 : links.index(">")], observe=0)
        first = await request.response
        # Twice, since the path may lose one notification.
        await asyncio.to_thread(sensor.publish, broker, "temp -3 Cel", "temp -3 Cel")
        second = await anext(aiter(request.observation))
        await context.shutdown()
        return first, second

    first, second = asyncio.run(subscribe())
    assert first.opt.content_format == second.opt.content_format == 18
    assert verified_by_cwt(first.payload, sensor.jwk) == [
        {-2: f"{sensor.identity}:", 0: "temp", 1: "Cel", 2: Decimal("21.50")}
    ]
    assert verified_by_cwt(second.payload, sensor.jwk)[0][2] == -3
    header, _ = parts(second.payload)
    assert header[TOPIC] == "temp"
    assert header[COUNTER] > parts(first.payload)[0][COUNTER]
    assert TIME in header


def test_libcoap_reads_and_observes(broker, sensor, spawn, tmp_path):
    sensor.publish(broker, "temp 1 Cel")
    uri, got = f"{broker.uri}/ps/data/{sensor.identity}/temp", tmp_path / "got"
    subprocess.run(["coap-client-notls", "-o", got, uri], check=True)
    first = got.read_bytes()
    assert verified_by_cwt(first, sensor.jwk)[0][2] == 1

    observer = spawn("stdbuf", "-oL", "coap-client-notls", "-v7", "-s", 60, "-o", got, uri)
    observer.expect(r"c:2\.05.*Observe")
    sensor.publish(broker, "temp 2 Cel")
    observer.expect(r"t:NON c:2\.05.*Observe")
    observer.stop()
    assert verified_by_cwt(got.read_bytes()[len(first) :], sensor.jwk)[0][2] == 2


def test_libcoap_reads_over_dtls(start_broker, sensor, tmp_path):
    secret, port, got = "0123456789abcdef", free_port(), tmp_path / "got"
    (tmp_path / "psk").write_text(f"bob:{secret}\n")
    broker = start_broker("--psk", tmp_path / "psk", "--coaps-port", port)
    sensor.publish(broker, "temp 1 Cel")
    uri = f"coaps://[{urlsplit(broker.uri).hostname}]:{port}/ps/data/{sensor.identity}/temp"
    subprocess.run(["coap-client-gnutls", "-u", "bob", "-k", secret, "-o", got, uri], check=True)
    assert verified_by_cwt(got.read_bytes(), sensor.jwk)[0][2] == 1


@ALGORITHMS
def test_watch_verifies_the_load_average(start_broker, spawn, tmp_path, alg):
    broker = start_broker()
    flags = ["--state", tmp_path / "sensor", "--alg", alg, "--interval", 0.05]
    spawn(program("torpor-sensor"), "--broker", broker.uri, *flags)
    lines = subprocess.check_output(
        [TORPOR, "watch", broker.uri, "--count", "3", "--json"],
        env=os.environ | {"TORPOR_PINS": str(tmp_path / "pins")},
        text=True,
    ).splitlines()
    readings = [json.loads(line) for line in lines]
    assert [reading["status"] for reading in readings] == ["verified"] * 3
    assert {reading["values"][0]["name"] for reading in readings} == {"load"}
    assert len({reading["counter"] for reading in readings}) == 3


@ALGORITHMS
def test_jws_passes_joserfc(broker, client, tmp_path, alg):
    sensor = Sensor(tmp_path / "sensor", "--alg", alg, "--jws")
    sensor.publish(broker, "temp 21.50 °C")
    served = client.get(f"/ps/data/{sensor.identity}/temp")
    key = jwk.import_key(json.loads(client.get(f"/ps/key/{sensor.identity}", accept=50)))
    token = jws.deserialize_compact(
        served,
        key,
        registry=jws.JWSRegistry(algorithms=["EdDSA", "ES256"], strict_check_header=False),
    )
    assert json.loads(token.payload, parse_float=Decimal) == [
        {"bn": f"{sensor.identity}:", "n": "temp", "u": "°C", "v": Decimal("21.50")}
    ]


def test_readings_resume_after_either_end_is_killed(start_broker, sensor, spawn):
    broker = start_broker()
    client = broker.client()
    path = f"/ps/data/{sensor.identity}/temp"
    counters = []
    for value in range(4):
        if value % 2 == 0:
            running = sensor.start(spawn, broker, "--confirm-every", 1)
        running.send(f"temp {value}")
        counters.append(int(running.expect(r"#(\d+) .* confirmed")[1]))
        before = broker.process
        broker.crash() if value % 2 == 0 else running.kill()
        assert ("registered" in before.output) == (value == 0)
        header, records = parts(client.get(path))
        assert (header[COUNTER], records[0][2]) == (counters[-1], value)
    assert counters == sorted(set(counters))


def test_an_unconfirmed_reading_is_durable_once_it_is_served(broker, client, sensor, spawn):
    running = sensor.start(spawn, broker)
    running.send("temp 1")
    running.expect("confirmed")
    path = f"/ps/data/{sensor.identity}/temp"
    client.request("GET", path, observe=0, token=b"o")
    running.send("temp 2")
    running.expect("sent")
    served = client.notification().payload
    broker.crash()
    assert client.get(path) == served
    assert parts(served)[1][0][2] == 2


def test_a_sensor_returns_to_a_broker_that_lost_it(broker, client, sensor, tmp_path):
    run("torpor-broker", "--state", broker.state, "--backup", tmp_path / "empty.db")
    sensor.publish(broker, "temp 0")
    broker.process.stop()
    run("torpor-broker", "--state", broker.state, "--restore", tmp_path / "empty.db")
    broker.start()

    # Each run is a reboot, so the count of misses must come from flash.
    for value in (1, 2, 3):
        assert "no authentic answer" in sensor.publish(broker, f"temp {value}", check=1).stderr
    sensor.publish(broker, "temp 4")
    assert parts(client.get(f"/ps/data/{sensor.identity}/temp"))[1][0][2] == 4


def test_a_held_folder_is_refused(broker, sensor, spawn):
    second = run("torpor-broker", "--state", broker.state, "--port", broker.port + 1, check=1)
    assert "in use by another process" in second.stderr

    key = sensor.jwk
    sensor.start(spawn, broker).expect("sensor")
    assert "in use by another process" in sensor.publish(broker, "temp 1", check=1).stderr
    assert sensor.jwk == key


def test_a_taken_port_is_refused(broker, tmp_path):
    second = run("torpor-broker", "--state", tmp_path / "other", "--port", broker.port, check=1)
    assert "Address already in use" in second.stderr

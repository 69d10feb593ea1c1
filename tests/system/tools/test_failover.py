"""Sensors and tools that know two brokers of one site, while one takes over from the other."""

import asyncio
import json
import select
import signal
import socket
from unittest import mock

import pytest

from support.paths import TORPOR, program
from support.postgres import PATIENT
from support.process import free_port
from support.pubsub import Broker, Sensor, Standby
from support.tenants import Logins
from support.tools import serial_port
from support.wire import WireSensor
from torpor.client import dtls, failover, transport
from torpor.client.credentials import Credentials
from torpor.parameters import device_address

END_SESSIONS = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND usename = 'torpor'
"""


def values(watch):
    lines = [json.loads(line) for line in watch.lines if line.startswith("{")]
    return [line["values"][0]["value"] for line in lines]


def registrations(*brokers):
    return sum(broker.process.output.count("registered") for broker in brokers)


def test_sensor_and_tools_follow_the_takeover_of_a_frozen_broker(
    spawn, postgres, database_url, tmp_path, torpor
):
    logins, ports = Logins(tmp_path), (free_port(), free_port())
    flags = [*logins.flags, *PATIENT, "--coaps-port"]
    first = Broker(spawn, database_url, *flags, ports[0])
    sensor = Sensor(tmp_path / "sensor")
    sensor.run("--controller", torpor("controller").stdout.split()[-1])
    sensor.publish(first, "temp 0 Cel")
    second = Standby(spawn, database_url, *flags, ports[1])
    plain, secure = f"{first.uri},{second.uri}", f"coaps://[::1]:{ports[0]},[::1]:{ports[1]}"
    flags = ["--state", sensor.state, "--broker", plain, "--stdin", "--confirm-every", 1]
    running = spawn(program("torpor-sensor"), *flags)
    watches = [
        spawn(TORPOR, "watch", "--json", "--history", *uri)
        for uri in ([plain], [secure, *logins.psk("alice")])
    ]
    running.send("temp 1 Cel")
    running.expect("temp 1 Cel confirmed")
    for watch in watches:
        watch.expect('"value": ?1,')

    # With its session gone it is replaced at once, so that nothing here depends on a timer.
    first.process.signal(signal.SIGSTOP)
    postgres.sql(END_SESSIONS, database_url)
    for value in (2, 3, 4):
        running.send(f"temp {value} Cel")
    order = torpor("send", plain, sensor.identity, "blink", "--no-wait").stdout.strip()
    running.send("temp 5 Cel")
    receipt = torpor("receipt", plain, sensor.identity, order, "--wait", 60, code=1).stdout
    assert "unknown" in receipt and "verified" in receipt
    for watch in watches:
        watch.expect('"value": ?5,')
        assert values(watch) == [0, 1, 2, 3, 4, 5] and "gap" not in watch.output
    assert registrations(first) == 1 and registrations(second) == 0
    first.process.kill()


def test_a_sensor_keeps_to_the_address_that_served_it(spawn, database_url, tmp_path):
    active = Broker(spawn, database_url, *PATIENT)
    standby = Standby(spawn, database_url, *PATIENT)
    sensor = Sensor(tmp_path / "sensor")
    sensor.publish(active, "temp 0 Cel")
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as bystander:
        bystander.bind(("::1", 0))
        for first in (standby.uri, f"coap://[::1]:{bystander.getsockname()[1]}"):
            flags = ["--broker", f"{first},{active.uri}", "--stdin", "--confirm-every", 3]
            sensor.run(*flags, input="temp 1 Cel\n" * 4)
        assert not select.select([bystander], [], [], 0)[0]
    assert len(active.client().log()) == 9 and registrations(active) == 1


def test_a_command_waits_at_a_shared_address_for_the_takeover(spawn, database_url, torpor):
    active = Broker(spawn, database_url, *PATIENT)
    WireSensor(active.client()).register().publish(1)
    standby = Standby(spawn, database_url, *PATIENT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(failover, "TAKEOVER_SECONDS", 0)
        assert "5.03" in torpor("list", standby.uri, code=3).stderr
    active.process.signal(signal.SIGTERM)
    assert "temp 1 Cel" in torpor("list", standby.uri).stdout


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("2001:DB8:0::2", "2001:db8::2"),
        ("[fe80::1]", "fe80::1"),
        ("[::1]:5690", "[::1]:5690"),
        (" 192.0.2.1:5690 ", "192.0.2.1:5690"),
        *((text, None) for text in ("broker.example", "[::1]:0", "fe80::1%eth0", ":5683", "")),
    ],
)
def test_a_second_address_is_stored_as_firmware_reads_it(text, stored):
    if stored:
        assert device_address(text) == stored.encode()
    else:
        with pytest.raises(ValueError, match="is not an IP address"):
            device_address(text)


def test_provision_gives_a_device_its_second_address(torpor):
    told = {}

    def device(word, *value):
        told[word] = value
        return f"identity {'5' * 32}" if word == "id" else "ok"

    with serial_port(device) as port:
        torpor("provision", port, "--second-address", "2001:db8::b")
    assert told["second"] == (b"2001:db8::b".hex(),)


def test_a_handshake_that_ends_as_it_is_cancelled_stays_cancelled(monkeypatch):
    """Otherwise the search for the active broker goes on asking the standby for ever."""

    async def open_as_cancelled(*_):
        asyncio.get_running_loop().call_soon(opening.cancel)
        return mock.AsyncMock()

    async def run():
        nonlocal opening
        context = transport.client_context("coaps://[::1]:5684", Credentials())
        opening = asyncio.create_task(context.__aenter__())
        await asyncio.wait([opening])

    opening = None
    monkeypatch.setattr(dtls.Session, "open", open_as_cancelled)
    asyncio.run(run())
    assert opening.cancelled()

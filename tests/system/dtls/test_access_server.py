"""The access-control server apart from the gateway."""

import subprocess

import pytest

from support.delegation import SENSOR_NAME, Capture, start_gateway
from support.paths import program
from torpor.delegation.database import Database

SERVER = "2001:db8:1::2"


@pytest.fixture
def server(site, net):
    site.dtls("gateway", "north", "--out", site.folder / "north.key")
    command = [program("torpor-gateway"), "dtls-access", "--state", site.state, "--listen", SERVER]
    server = net.peer(command)
    server.expect("listening")
    return server


def remote_gateway(spawn, net, credential, *args):
    link = ["--access", SERVER, "--credential", credential, "--refresh", 1]
    return start_gateway(spawn, net.router, *link, *args)


def test_a_gateway_works_from_its_grant_and_follows_changes(
    site, net, spawn, server, sensor, greeted
):
    wire = Capture(net.router, "wan")
    with wire.socket:
        gateway = remote_gateway(spawn, net, site.folder / "north.key")
        gateway.expect("policy loaded, sensors: 1")
        on_the_wire = b"".join(wire.payloads())
    (entry,) = Database.load(site.state).sensors
    assert len(on_the_wire) > len(entry.chain[0])
    assert entry.private_key[-40:] not in on_the_wire
    assert SENSOR_NAME.encode() not in on_the_wire

    greeted(site.openssl(site.alice))
    site.revoke(site.alice)
    gateway.expect("closed .*: certificate revoked")


def test_a_removed_gateway_loses_its_grant_and_its_tickets(site, net, spawn, server, sensor):
    gateway = remote_gateway(spawn, net, site.folder / "north.key", "--lease", 2)
    gateway.expect("policy loaded")
    site.dtls("gateway", "north", "--remove")
    server.expect("refused .*: unknown gateway")
    gateway.expect("policy lapsed")
    net.peer(site.openssl(site.alice))
    gateway.expect("dropped .*: no policy")

    gateway.stop()
    site.dtls("gateway", "south", "--out", site.folder / "south.key")
    remote_gateway(spawn, net, site.folder / "south.key").expect("the sensor refuses earlier")


def test_a_wrong_key_gets_nothing(site, net, spawn, server):
    credential = site.folder / "north.key"
    credential.write_text(credential.read_text()[:8] + "00" * 32)
    gateway = remote_gateway(spawn, net, credential)
    server.expect("refused .*: wrong key")
    net.peer(site.openssl(site.alice))
    gateway.expect("dropped .*: no policy")


DEVICES = "dtls --outside a --inside b"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dtls", "must name two tun devices"),
        (DEVICES, "give either --state, or --access with --credential"),
        (f"{DEVICES} --state nowhere", "access.cbor: no such file"),
        (f"{DEVICES} --state s --peer-datagrams 5/0", "--peer-datagrams takes a whole number"),
        (f"{DEVICES} --access ::1 --credential /dev/null", "is not a credential"),
        ("dtls-access", "--state is required"),
    ],
)
def test_unusable_command_lines(tmp_path, words, message):
    command = [program("torpor-gateway"), *words.split()]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr


def test_a_gateway_that_is_given_no_new_ticket_loses_the_sensor(
    site, net, spawn, server, sensor, greeted
):
    site.dtls("ticket-lifetime", SENSOR_NAME, "4h")
    assert f"tickets for {SENSOR_NAME} last 4 hours" in site.dtls("show")
    gateway = remote_gateway(spawn, net, site.folder / "north.key")
    gateway.expect("the sensor refuses earlier tickets now")
    greeted(site.openssl(site.alice))

    sensor.send(f"skip {4 * 3_600_000}")
    sensor.expect("skipped")
    net.peer(site.openssl(site.alice))
    sensor.expect("refused: expired ticket")

"""The Debian packages, installed by dpkg, and their services without privileges."""

import contextlib
import shutil
import socket
import subprocess
from pathlib import Path

import aiocoap
import pytest
from scapy.layers.inet import UDP
from scapy.layers.inet6 import IPv6

from support import netns, process, slip
from support.delegation import SENSOR, SENSOR_PREFIX, Site, Topology, inside
from support.paths import ROOT
from system.install.machine import Machine

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not netns.available(), reason="network namespaces need root"),
]

URI = "coap://[::1]"
HOST = "2001:db8:3::1"
SERVICES = ["broker", "serial", "gateway-dtls", "gateway-ipsec", "dtls-access"]


@pytest.fixture(scope="module")
def packages(make):
    make("deb")
    return {path.name.split("_")[0]: path for path in (ROOT / "build/deb").glob("*.deb")}


@pytest.fixture
def net(network, spawn):
    return Topology(network, spawn, diverted=False)


@pytest.fixture
def machine(packages, net, spawn):
    machine = Machine(spawn, net.router)
    machine.run("dpkg", "--install", packages["torpor"])
    return machine


def listening(machine):
    return {line.split()[4] for line in machine.run("ss", "-Hlntu").splitlines()}


def test_the_main_job_and_what_stays_after_removal(machine, packages):
    machine.run("dpkg", "--install", packages["torpor-tools"])
    broker = machine.start("torpor-broker")
    identity = broker.expect(r"broker (\w+) listening")[1]
    assert listening(machine) == {"[::1]:5683"}

    machine.run("install", "-d", "-o", "nobody", "/run/user")
    user = [
        "setpriv",
        "--reuid=nobody",
        "--regid=nogroup",
        "--clear-groups",
        "env",
        "HOME=/run/user",
    ]
    sensor = [*user, "torpor-sensor", "--state", "/run/user/sensor"]
    machine.run(*sensor, "--broker", URI, "--count", 1, status=1)
    broker.expect("refused")
    listed = machine.run(*sensor, "--print-identity")
    machine.run("torpor", "enroll", "-", "--allow", "/etc/torpor/allow", input=listed)
    broker.expect("read /etc/torpor/allow again")
    machine.spawn(*sensor, "--broker", URI, "--interval", 0.1)
    watch = [*user, "torpor", "watch", URI, "--count", 2, "--timeout", 60]
    assert machine.run(*watch, "--trust", "/etc/torpor/allow").count("verified") == 2

    assert broker.stop() == 0
    machine.run("dpkg", "--remove", "torpor", "torpor-tools")
    machine.run("test", "-e", "/usr/lib/torpor", status=1)
    machine.run("grep", listed.strip(), "/etc/torpor/allow")
    machine.run("dpkg", "--purge", "torpor")
    machine.run("dpkg", "--install", packages["torpor"])
    machine.start("torpor-broker").expect(f"broker {identity} listening")


def test_the_tools_services_run_a_site_from_the_one_configuration_file(machine, packages):
    machine.run("dpkg", "--install", packages["torpor-tools"])
    units = [f"torpor-{name}.service" for name in ("recorder", "bridge", "page")]
    units.append("torpor-backup.timer")
    assert "torpor" not in machine.run("systemd-analyze", "verify", *units, "torpor-backup.service")
    assert machine.run("systemctl", "is-enabled", *units, status=1).split() == 4 * ["disabled"]

    broker = machine.start("torpor-broker")
    broker.expect("listening")
    sensor = ["torpor-sensor", "--state", "/run/sensor"]
    identity = machine.run(*sensor, "--print-identity").strip()
    machine.run("torpor", "enroll", "-", input=f"identity,name\n{identity},Probe\n")
    broker.expect("read /etc/torpor/allow again")
    services = [machine.start(unit.removesuffix(".service")) for unit in units[:3]]
    machine.run(*sensor, "--broker", URI, "--count", 3, "--interval", 0.1)

    def says(text, *command):
        result = subprocess.run([*machine.prefix, *command], capture_output=True, text=True)
        return text in result.stdout

    get = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
    process.eventually(lambda: says("Probe", "python3", "-c", get, "http://127.0.0.1:9464/metrics"))
    process.eventually(lambda: says("<html", "python3", "-c", get, "http://127.0.0.1:8080/"))
    as_page = machine.as_user("torpor-page", "torpor-recorder")
    process.eventually(lambda: says("3 readings", *as_page, "torpor", "archive", "verify"))
    machine.run(*as_page, "ls", "/var/lib/torpor", status=2)
    machine.run(*machine.as_user("torpor-bridge"), "ls", "/var/lib/torpor-recorder", status=2)

    backup = machine.start("torpor-backup")
    folder = backup.expect("^/var/lib/torpor-backup/.*")[0]
    assert backup.wait() == 0
    kept = ["allow", "allow.names", "archive.db", "broker.db", "torpor.conf"]
    assert machine.run("ls", folder).split() == kept
    assert [service.stop() for service in services] == [0, 0, 0]

    nowhere = "postgresql:///site?host=/run/no-server"
    assert "/run/no-server" in machine.run("torpor", "archive", "verify", nowhere, status=3)


def test_systemd_finds_no_fault_and_only_the_broker_is_enabled(machine):
    units = [f"torpor-{name}.service" for name in SERVICES]
    assert "torpor" not in machine.run("systemd-analyze", "verify", *units)
    assert machine.run("systemctl", "is-enabled", *units).split() == ["enabled"] + 4 * ["disabled"]
    assert "MESH_PREFIX: set it in" in machine.run("/usr/libexec/torpor/network", "dtls", status=2)


def test_the_serial_link_leads_from_the_mesh_to_the_broker(machine):
    with contextlib.closing(slip.Line()) as line:
        shutil.chown(line.path, group="dialout")
        Path(line.path).chmod(0o660)
        machine.configure(
            SERIAL_DEVICE=line.path,
            MESH_PREFIX="2001:db8:4::/64",
            HOST_ADDRESS=f"{HOST}/64",
            BROKER_OPTIONS=f"--listen {HOST}",
        )
        for _ in range(2):
            link = machine.start("torpor-serial")
            link.expect("linking")
            broker = machine.start("torpor-broker")
            broker.expect("listening")
            request = aiocoap.Message(code=aiocoap.GET, uri_path=["ps"])
            request.mtype, request.mid = aiocoap.CON, 1
            packet = (
                IPv6(src="2001:db8:4::7", dst=HOST) / UDP(sport=7, dport=5683) / request.encode()
            )
            line.write(slip.encode(bytes(packet)))
            answer = line.receive(lambda frame: UDP in IPv6(frame))
            assert aiocoap.Message.decode(answer[48:]).code == aiocoap.CONTENT
            assert link.stop() == broker.stop() == 0


def test_the_dtls_gateway_serves_a_peer_from_the_access_control_server(machine, net, tmp_path):
    site = Site(tmp_path)
    site.dtls("gateway", "north", "--out", site.state / "north")
    owner = ["-m600", "-o", "torpor-gateway"]
    machine.run("install", *owner, "-t", "/var/lib/torpor-gateway", *site.state.iterdir())
    machine.configure(
        MESH_PREFIX=SENSOR_PREFIX,
        OUTSIDE_DEVICE="wan",
        MESH_DEVICE="pan",
        DTLS_OPTIONS="--access ::1 --credential /var/lib/torpor-gateway/north",
    )
    machine.start("torpor-dtls-access").expect("listening")
    assert listening(machine) == {"[::1]:5690"}
    machine.start("torpor-gateway-dtls").expect("policy loaded, sensors: 1")
    net.sensor(site.key)
    peer = net.peer(site.openssl(site.alice))
    peer.send("anyone there?")
    peer.expect("hello alice.example")


def test_traffic_crosses_only_while_the_ipsec_gateway_runs(machine, net):
    machine.configure(MESH_PREFIX=SENSOR_PREFIX, OUTSIDE_DEVICE="wan", MESH_DEVICE="pan")
    with inside(net.internet):
        peer = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
    with inside(net.node):
        sensor = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
    with peer, sensor:
        sensor.bind((SENSOR, 7))
        sensor.settimeout(process.PATIENCE)
        for _ in range(2):
            gateway = machine.start("torpor-gateway-ipsec")
            gateway.expect("translating")
            peer.sendto(b"running", (SENSOR, 7))
            assert sensor.recv(100) == b"running"
            assert gateway.stop() == 0
            peer.sendto(b"stopped", (SENSOR, 7))
    assert machine.run("ip", "-6", "rule").count("lookup 568") == 2

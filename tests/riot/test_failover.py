"""A sensor on RIOT with a second broker address."""

import os

import pytest

from support import postgres, remote, site
from support.paths import program
from support.pubsub import Broker, Standby
from support.riot import App
from support.wire import COUNTER, WireSensor, parts

FIRST, SECOND = "fe80::1", "fe80::2"
QUICK = "-DCONFIG_TORPOR_SENSOR_RETRANSMITS=1"


@pytest.fixture
def pair(network, spawn):
    """In their own network: a standby at the firmware's default address, and the active one."""
    with remote.living_on(network.host()), postgres.Cluster() as cluster:
        url = cluster.database()
        active = Broker(spawn, url, *postgres.PATIENT)
        yield Standby(spawn, url, *postgres.PATIENT, port=5683), active


def test_a_provisioned_address_holds_through_sleep_without_ram(pair, spawn, tmp_path):
    # Native reboots without its environment, so all settings are built in.
    flags = f"{QUICK} -DCONFIG_TORPOR_SENSOR_CONFIRM_EVERY=3"
    settings = {"USEMODULE": "torpor_power_off torpor_sensor_failover", "CFLAGS": flags}
    firmware = App("apps/sleepy_sensor", "native64", NETWORK="host", INTERVAL=1, **settings).build()
    provisioner = site.firmware("provision ed25519")
    first, second = pair
    flash = ["--mtd", tmp_path / "flash"]
    shell = spawn(provisioner, *flash)
    shell.expect("provision: ready")
    for address, answer in (("x" * 56, "error: "), (f"[::1]:{second.port}", "ok$")):
        shell.send(f"torpor second {address.encode().hex()}")
        shell.expect(answer)
    shell.kill()

    sensor = spawn(firmware, *flash, "--eeprom", tmp_path / "memory")

    def a_round_reaches(broker):
        """After a confirmed reading, those that ask for no reply go to the right address too."""
        sensor.expect("confirmed")
        numbers = {int(sensor.expect(r"reading (\d+): ")[1]) for _ in range(3)}
        assert numbers <= {parts(entry[4])[0][COUNTER] for entry in broker.client().log()}

    a_round_reaches(second)
    assert "no answer" not in sensor.output
    second.process.stop()
    first.process.expect("listening")
    newest = first.client().get("/ps/log")
    while first.client().get("/ps/log") == newest:
        sensor.expect("reading")
    a_round_reaches(first)
    assert sensor.output.count("REBOOT") >= 6
    assert "registered" in second.process.output and "registered" not in first.process.output
    sensor.kill()


def wired(network):
    host = network.host()
    for line in (
        "tuntap add tap0 mode tap",
        "link set tap0 up",
        f"address add {FIRST}/64 dev tap0",
    ):
        host.ip(line)
    return host


@pytest.mark.parametrize("modules", ["netdev_tap", "netdev_tap torpor_sensor_tcp"])
def test_a_built_in_address_on_gnrc(modules, network, spawn, tmp_path):
    """One broker that changes its address stands for two that share their state."""
    settings = {"NETWORK": "gnrc", "SLEEPY": 0, "USEMODULE": modules, "CFLAGS": QUICK}
    firmware = App("apps/sleepy_sensor", "native64", BROKER2=SECOND, **settings).build()
    host = wired(network)
    env = os.environ | {"TORPOR_BROKER": FIRST, "TORPOR_INTERVAL": "1", "TORPOR_CONFIRM_EVERY": "1"}
    (tmp_path / "allow").write_text("open 99999999999 1\n")
    flags = [
        "--listen",
        "::",
        "--tcp",
        "--state",
        tmp_path / "state",
        "--allow",
        tmp_path / "allow",
    ]
    broker = spawn(*host.prefix, program("torpor-broker"), *flags)
    broker.expect("listening")
    sensor = spawn(*host.prefix, firmware, "tap0", "--mtd", tmp_path / "flash", env=env)
    sensor.expect("confirmed")
    host.ip(f"address add {SECOND}/64 dev tap0")
    host.ip(f"address delete {FIRST}/64 dev tap0")
    for _ in range(sensor.output.count("confirmed") + 3):
        sensor.expect("confirmed")
    assert broker.output.count("registered") == 1
    sensor.kill()


def test_the_subscriber_turns_to_the_standby(network, spawn, tmp_path):
    """One broker that starts again on another port stands for the two."""
    flags = "-DCONFIG_COAP_MAX_RETRANSMIT=1"
    settings = {"USEMODULE": "netdev_tap", "MAKEFLAGS": "ZEP=", "REFRESH": 2, "CFLAGS": flags}
    firmware, host = App("apps/pubsub_client", "native64", **settings).build(), wired(network)
    (tmp_path / "allow").write_text("open 99999999999 1\n")
    with remote.living_on(host):
        broker = Broker(spawn, tmp_path / "state", "--listen", "::", "--allow", tmp_path / "allow")
        sensor = WireSensor(broker.client()).register()
        sensor.publish(1)
        client = spawn(firmware, "tap0", "--mtd", tmp_path / "flash")
        client.expect("client: up")
        client.send(f"watch [{FIRST}]:{broker.port},[{FIRST}]:5683")
        client.expect("temp 1 Cel: verified")
        broker.process.stop()
        broker.port = 5683
        broker.start()
        sensor.client = broker.client()
        sensor.publish(2)
    client.expect("temp 2 Cel: verified")
    assert client.output.count("verified") == 2
    client.kill()

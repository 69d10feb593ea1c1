"""The sensor reaches torpor-broker over lwIP, GNRC on Ethernet, and the host's sockets."""

import functools
import os
import re
import shutil
import subprocess

import pytest

from support import remote
from support.paths import ROOT, TORPOR, program
from support.riot import App

HOST_4, HOST_6, LINK_LOCAL = "192.0.2.1", "2001:db8:4::1", "fe80::1"
PORT, COAP_PORT = 5690, 5683
TAPS = ("tap0", "tap1")


# Each has two interfaces, and is told to take the second.
ON_GNRC = {"NETWORK": "gnrc", "SLEEPY": 0}
STACKS = {
    "lwip": (2, {"NETWORK": "lwip"}),
    "gnrc": (6, ON_GNRC | {"USEMODULE": "netdev_tap"}),
    "gnrc sock": (
        6,
        ON_GNRC
        | {"USEMODULE": "netdev_tap auto_init_gnrc_netif gnrc_ipv6_default torpor_sensor_sock"},
    ),
}


@functools.cache
def tap_sensor(stack):
    interface, settings = STACKS[stack]
    flags = f"-DNETDEV_TAP_MAX=2 -DCONFIG_TORPOR_SENSOR_INTERFACE={interface}"
    return App("apps/sleepy_sensor", "native64", CFLAGS=flags, **settings).build()


@functools.cache
def host_sensor():
    return App("apps/sleepy_sensor", "native64", NETWORK="host").build()


def silent_taps(host):
    """RIOT crashes on a frame that arrives before lwIP has started, so the host waits."""
    for tap in TAPS:
        host.ip(f"tuntap add {tap} mode tap")
        host.run("sh", "-c", f"echo 1 > /proc/sys/net/ipv6/conf/{tap}/disable_ipv6")
        host.ip(f"link set {tap} up")


def serve_addresses(host, spawn, folder):
    """DHCP and router advertisements on tap1, and nothing on tap0."""
    host.run("sh", "-c", "echo 0 > /proc/sys/net/ipv6/conf/tap1/disable_ipv6")
    host.ip(f"address add {HOST_4}/24 dev tap1")
    for address in (HOST_6, LINK_LOCAL):
        host.ip(f"address add {address}/64 dev tap1")
    options = ["--no-daemon", "--conf-file=/dev/null", "--port=0", "--interface=tap1", "--no-ping"]
    options += ["--dhcp-range=192.0.2.10,192.0.2.20", "--dhcp-range=2001:db8:4::,ra-only"]
    dnsmasq = shutil.which("dnsmasq", path=os.environ["PATH"] + ":/usr/sbin")
    spawn(*host.prefix, dnsmasq, *options, f"--dhcp-leasefile={folder}/leases").expect("IP range")


@pytest.mark.parametrize(
    ("stack", "address"),
    [
        ("lwip", f"{HOST_4}:{PORT}"),
        ("lwip", HOST_6),
        ("lwip", f"[{LINK_LOCAL}]:{PORT}"),
        ("gnrc", LINK_LOCAL),
        ("gnrc sock", f"[{LINK_LOCAL}]:{PORT}"),
    ],
)
def test_over_ethernet_on_the_chosen_interface(stack, address, network, spawn, tmp_path):
    firmware, host = tap_sensor(stack), network.host()
    silent_taps(host)
    port = PORT if address.endswith(f":{PORT}") else COAP_PORT
    env = os.environ | {"TORPOR_BROKER": address, "TORPOR_INTERVAL": "1"}
    env["TORPOR_CONFIRM_EVERY"] = "2"
    sensor = spawn(*host.prefix, firmware, *TAPS, "--mtd", tmp_path / "flash", env=env)
    (tmp_path / "allow").write_text(sensor.expect(r"identity (\w{32})")[1] + "\n")
    options = ["--listen", "::", "--port", port, "--state", tmp_path / "state"]
    command = [*host.prefix, program("torpor-broker"), *options, "--allow", tmp_path / "allow"]
    broker = spawn(*command)
    serve_addresses(host, spawn, tmp_path)
    sensor.expect("confirmed", 120)
    watch = [TORPOR, "watch", f"coap://[::1]:{port}", "--count", 5, "--pins", tmp_path / "pins"]
    counters = re.findall(r"#(\d+) .* verified", host.run(*watch))
    assert {int(counter) % 2 for counter in counters} == {0, 1}  # confirmable or not

    broker.kill()
    sensor.expect("no answer", 120)
    spawn(*command)
    sensor.expect("confirmed", 120)
    sensor.kill()


@pytest.mark.parametrize("address", ["", "broker.example", "::1]", "[::1]:", "127.0.0.1:70000"])
def test_what_is_no_address_is_named(address, spawn, tmp_path):
    env = os.environ | {"TORPOR_BROKER": address}
    sensor = spawn(host_sensor(), "--mtd", tmp_path / "flash", env=env)
    sensor.expect("error: the broker is no address")
    sensor.kill()


@pytest.mark.parametrize("address", [remote.SERVER, remote.SERVER4])
def test_the_host_s_sockets_from_afar(address, far, spawn, tmp_path):
    env = os.environ | {"TORPOR_BROKER": address, "TORPOR_INTERVAL": "1"}
    sensor = spawn(*far.client.prefix, host_sensor(), "--mtd", tmp_path / "flash", env=env)
    identity = sensor.expect(r"identity (\w{32})")[1]
    far.start_broker(spawn, tmp_path / "state", admit=[identity])
    for _ in range(2):
        sensor.expect("confirmed", 120)
    sensor.kill()
    assert b"temperature" in far.nearby_client().get(f"/ps/data/{identity}/climate")


def test_one_command_and_no_privilege_take_a_sensor_to_the_broker():
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    command = [*powerless, "make", "demo", "BOARD=native64", "BROKER=host"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("verified") == 3

"""keepalived, set up as the manual says, moves the address, and libcoap's observer goes on."""

import pytest

from support.paths import program
from support.process import eventually
from support.pubsub import Sensor
from support.two_machines import SHARED, A, B, TwoMachines, block
from torpor.site.allow import editing

pytestmark = pytest.mark.slow


def start_keepalived(site, spawn, address):
    home = site.home(address)
    (home / "keepalived.conf").write_text(block("vrrp_instance"))
    files = ["-f", home / "keepalived.conf", "-p", home / "main.pid", "-r", home / "vrrp.pid"]
    return spawn(
        *site.hosts[address].prefix,
        "keepalived",
        "-nlP",
        *files,
        env={"PATH": "/usr/sbin:/usr/bin"},
    )


def test_a_sensor_and_an_observer_follow_the_shared_address(network, spawn, tmp_path):
    with TwoMachines(network, spawn, tmp_path) as site:
        site.start_databases()
        identity = Sensor(tmp_path / "sensor").identity
        with editing(site.home(A) / "allow") as file:
            file.add(identity)
        old = site.start_broker(A, "--shared-address", SHARED)
        old.expect("listening")
        new = site.start_broker(B, "--shared-address", SHARED)
        new.expect("standing by")
        movers = [start_keepalived(site, spawn, address) for address in (A, B)]
        movers[0].expect("Entering MASTER")

        uri = f"coap://[{SHARED}]"
        flags = ["--state", tmp_path / "sensor", "--stdin", "--confirm-every", 1]
        sensor = site.visit(program("torpor-sensor"), "--broker", uri, *flags)
        sensor.send('state "before"')
        sensor.expect("state .*before")
        seen = tmp_path / "seen"
        seen.touch()
        site.visit("coap-client-notls", "-s", 200, "-o", seen, f"{uri}/ps/data/{identity}/state")
        saved = "SELECT 1 FROM torpor_broker.sites WHERE length(observers) > 1"
        eventually(lambda: site.databases[A].sql(saved, "/torpor"))

        old.kill()
        movers[1].expect("Entering MASTER")
        sensor.send('state "after"')
        eventually(lambda: b"after" in seen.read_bytes())
        assert "registered" not in new.output

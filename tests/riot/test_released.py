"""The applications of the last release, from git's history, on today's modules."""

import subprocess

import pytest

from support import site, zep
from support.paths import ROOT
from support.riot import App

RELEASE = "c5d2d80"
RELAY, SENSOR, CLIENT = 2, 3, 4
SETTINGS = {"border_router": {"UPLINK": "none"}, "pubsub_client": {"REFRESH": 5}}


@pytest.fixture(scope="module")
def released():
    """{application: its firmware}"""
    tree = ROOT / "build/riot" / RELEASE
    tree.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "apps"])
    subprocess.run(["tar", "-xC", tree], input=archive, check=True)
    (tree / "torpor.mk").write_text(f"include {ROOT}/torpor.mk\n")
    return {
        folder.name: App(folder, "native64", **SETTINGS.get(folder.name, {})).build()
        for folder in tree.glob("apps/*/")
    }


def start_router(air, released):
    router = air.start(site.ROUTER, released["border_router"])
    router.expect("border router: up")
    assert site.shell(router, "broker open 900 64") == "ok"
    return router


def watch(air, released, identity):
    client = air.start(CLIENT, released["pubsub_client"])
    client.expect("client: up")
    client.send(f"watch [{zep.address(site.ROUTER, 'fe80::')}] {identity}")
    return client


def test_a_provisioned_sensor_reaches_the_client_through_a_relay(released, tmp_path):
    links = [(site.ROUTER, RELAY), (RELAY, SENSOR), (site.ROUTER, CLIENT)]
    with zep.Air(tmp_path, links, lossless=True) as air:
        image = air.spawn(released["provision"], "--mtd", air.flash(SENSOR))
        image.expect("provision: ready")
        image.send("torpor id")
        identity = image.expect(r"identity (\w{32})")[1]
        image.kill()

        start_router(air, released)
        air.start(RELAY, released["relay"], flash=False).expect("relay: up")
        settings = {"TORPOR_INTERVAL": 1, "TORPOR_BROKER": zep.address(site.ROUTER)}
        air.start(SENSOR, released["sleepy_sensor"], env=settings).expect(": confirmed", 180)
        watch(air, released, identity).expect(rf"{identity}/climate .* Cel: verified, trusted")


def test_the_minimal_example_publishes(released, tmp_path):
    with zep.Air(tmp_path, lossless=True) as air:
        router = start_router(air, released)
        air.start(SENSOR, released["minimal"])
        identity = router.expect(r"(\w{32}) registered", 180)[1]
        watch(air, released, identity).expect(r"21\.50 Cel: verified, trusted", 180)

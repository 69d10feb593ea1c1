"""Every wake-up ends, whatever the radio does."""

import functools

import pytest

from support import site, zep
from support.paths import ROOT
from support.riot import App

SENSOR = 2
# One try of each message, and little patience, keep the waits short.
FLAGS = "-DCONFIG_TORPOR_SENSOR_RETRANSMITS=0 -DCONFIG_TORPOR_SENSOR_RADIO_PATIENCE=4"

pytestmark = pytest.mark.parametrize("network", ["onehop", "gnrc"])


@functools.cache
def firmware(network):
    modules = {"EXTERNAL_MODULE_DIRS": ROOT / "tests/riot/modules", "USEMODULE": "faulty_radio"}
    return App(
        "apps/sleepy_sensor", "native64", NETWORK=network, INTERVAL=1, CFLAGS=FLAGS, **modules
    ).build()


@pytest.fixture
def air(tmp_path):
    with zep.Air(tmp_path) as made:
        yield made


@pytest.fixture
def sensor(air, network):
    site.start_router(air)
    node = air.start(SENSOR, firmware(network), env={"TORPOR_CONFIRM_EVERY": 1})
    node.identity = node.expect(r"identity (\w{32})")[1]
    node.expect("confirmed")
    return node


@pytest.mark.parametrize("fault", ["busy", "deaf"])
def test_it_sleeps_with_the_radio_off_and_recovers(air, sensor, fault):
    (air.folder / "fault").write_text(fault)
    for _ in range(2):
        sensor.expect("radio on")
        sensor.expect("radio off")
        sensor.expect(r"reading \d+: (?!confirmed)")
    (air.folder / "fault").unlink()
    sensor.expect("confirmed")
    assert sensor.output.count("identity") == 1


def test_a_frame_that_never_ends_restarts_the_device(air, sensor):
    (air.folder / "fault").write_text("never")
    sensor.expect(f"identity {sensor.identity}")
    (air.folder / "fault").unlink()
    sensor.expect("confirmed")

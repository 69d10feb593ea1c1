"""apps/cold_chain on native and on the model of the SAM R21."""

import functools
import os
import signal

import pytest

from support import samr21, site, zep
from support.paths import ROOT
from support.riot import App
from support.samr21.survey import assert_headroom, wake

SENSOR, CLIENT = 2, 3
RECORD_CONTROLLER = 0x0403
DONE, FAILED, BAD_ARGUMENT = 0, 1, 3
STARTED, DOOR_OPEN = 0, 1


@pytest.fixture
def air(tmp_path):
    with zep.Air(tmp_path, lossless=True) as made:
        yield made


@functools.cache
def firmware(board="native64", **settings):
    return App("apps/cold_chain", board, **settings).build()


def move_door(node):
    os.kill(node.popen.pid, signal.SIGUSR2)


def registered(router):
    return router.expect(r"(\w{32}) registered")[1]


def test_the_application_is_short():
    assert len((ROOT / "apps/cold_chain/main.c").read_text().splitlines()) < 100


def test_all_values_reach_a_subscriber_and_the_door_does_not_wait(air):
    site.start_router(air)
    node = air.start(SENSOR, firmware())
    node.expect("door: confirmed")
    client = site.start_client(air, CLIENT)
    expected = ["temperature -19.5 Cel", "humidity 62 %RH", "open false", "too-warm false"]
    expected += ['version "1.2.0"', "tag h'"]
    site.eventually(lambda: all(each in client.output for each in expected))
    move_door(node)
    client.expect("open true: verified")
    assert "refused" not in client.output


def test_defrost_answers_and_a_warm_freezer_raises_the_alarm(air):
    controller = site.Controller(air)
    controller.provision(SENSOR)
    router = site.start_router(air)
    node = air.start(SENSOR, firmware(), env={"TORPOR_INTERVAL": 4})
    identity = registered(router)
    node.expect("door: confirmed")
    for minutes, result in (
        (20, [FAILED, DOOR_OPEN]),
        (20, [DONE, STARTED, 1]),
        (61, BAD_ARGUMENT),
    ):
        controller.post(identity, "defrost", minutes)
        move_door(node)
        node.expect("door: confirmed")
        assert site.eventually(lambda: controller.result(identity)) == result
    site.start_client(air, CLIENT).expect("too-warm true: verified")


def test_a_backlog_full_of_something_else_does_not_silence_it(air):
    site.start_router(air)
    node = air.start(SENSOR, firmware())
    node.expect("door: confirmed")
    node.kill()
    with air.flash(SENSOR).open("r+b") as flash:
        flash.seek(0x10000)
        flash.write(b"foreign." * 0x2000)
    node = air.start(SENSOR, firmware())
    node.expect("no backlog: ")
    node.expect("door: confirmed")


def test_an_interrupt_ends_a_sleep_without_ram(air):
    site.start_router(air)
    node = air.start(
        SENSOR, firmware(USEMODULE="torpor_power_off"), "--eeprom", air.folder / "memory"
    )
    node.expect("door: confirmed")
    move_door(node)
    node.expect("REBOOT")
    node.expect("door: confirmed")


def test_a_pin_wakes_the_chip_from_standby(air):
    controller = site.Controller(air)
    router = site.start_router(air)
    with samr21.boot(firmware(samr21.BOARD), air, SENSOR) as chip:
        chip.seed([(RECORD_CONTROLLER, controller.cose_key)])
        wake(chip)
        identity = registered(router)
        chip.run(10)
        chip.run_until(lambda: chip.in_standby and chip.sleep.radio == "SLEEP")
        controller.post(identity, "defrost", 20)
        sleep, sent = chip.sleep, len(chip.radio.sent)
        for level in (False, True, False):  # the contact bounces
            chip.button.drive(level)
            chip.run(0.002)
        assert (sleep.mode, sleep.woken_by) == ("STANDBY", "EIC")
        chip.run_until(lambda: len(chip.radio.sent) > sent, seconds=1)
        chip.run(30)
        assert chip.in_standby and "WDT" not in chip.sleep.enabled
        assert len(chip.resets) == 1
        assert_headroom(chip.stack_use())
    assert controller.result(identity) == [FAILED, DOOR_OPEN]
    site.start_client(air, CLIENT).expect("open true: verified")

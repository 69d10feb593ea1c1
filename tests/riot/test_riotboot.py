"""Whole updates through riotboot, on a firefly under Renode."""

import pytest

from support import suit, zep
from support.process import eventually
from support.renode import site
from support.riot import App

BOARD = "firefly"
ABSENT_BROKER = "2001:db8:1::99"
TRIAL_STARTS = 2
FLAGS = (
    "-DCONFIG_TORPOR_SENSOR_CONFIRM_EVERY=1 -DCONFIG_TORPOR_UPDATE_TRIAL_SECONDS=20 "
    f"-DCONFIG_TORPOR_UPDATE_TRIAL_STARTS={TRIAL_STARTS}"
)
VECTOR_TABLE_OFFSET_REGISTER = 0xE000ED08
PAGE_SIZE = 0x800
MAGIC = int.from_bytes(b"RIOT", "little")


def firmware(keys, broker, version):
    settings = {"USEMODULE": "torpor_update", "BROKER": broker, "INTERVAL": 3, "CFLAGS": FLAGS}
    app = App("apps/sleepy_sensor", BOARD, **settings)
    app.env |= {"SUIT_KEY_DIR": str(keys), "APP_VER": str(version)}
    return app


def publish(app, server):
    """The URL of the manifest, as the manual makes it."""
    address = server.root.removeprefix("coap://")
    places = [f"SUIT_COAP_SERVER={address}", f"SUIT_COAP_FSROOT={server.folder}"]
    app.make("-j2", "suit/publish", "SUIT_COAP_BASEPATH=fw", *places)
    return f"{server.root}/fw/riot.suit.{app.env['APP_VER']}.bin"


def running_version(board):
    """The version in the header before the vector table in use; None in the bootloader."""
    header = board.number(f"sysbus ReadDoubleWord {VECTOR_TABLE_OFFSET_REGISTER}") & -PAGE_SIZE
    if board.number(f"sysbus ReadDoubleWord {header}") != MAGIC:
        return None
    return board.number(f"sysbus ReadDoubleWord {header + 4}")


@pytest.mark.timeout(3600)
def test_a_firmware_that_misses_its_broker_goes_and_one_that_reaches_it_stays(tmp_path):
    keys = suit.make_key(tmp_path / "keys")
    first = firmware(keys, zep.HOST, 1)
    first.build()
    firmware(keys, ABSENT_BROKER, 2).build()
    with site.running(tmp_path) as field:
        operator = field.operator
        server = suit.FileServer(field.spawn, tmp_path / "files", zep.HOST, keys)
        operator.make_controller("ed25519")
        board = field.renode.add("sensor", BOARD)
        board.flash(first)
        identity = field.provision(board, "--controller", operator.key)
        operator.start_broker(identity)
        watcher = field.watch()
        readings = [site.next_reading(watcher)]

        def update(broker, version):
            url = publish(firmware(keys, broker, version), server)
            code, output = operator.send(identity, "update", url, "--wait", "30m")
            assert code == 0 and "done" in output, output
            eventually(lambda: running_version(board) == version, site.SECONDS)

        def await_reading_from(version):
            eventually(lambda: running_version(board) == version, site.SECONDS)
            known = watcher.output.count('"counter"')
            while len(readings) <= known:
                readings.append(site.next_reading(watcher))
            assert running_version(board) == version

        update(ABSENT_BROKER, 2)
        await_reading_from(1)

        update(zep.HOST, 3)
        await_reading_from(3)
        await_reading_from(3)
        operator.broker.stop()
        for _ in range(TRIAL_STARTS + 1):
            board.cycle_power()
            assert eventually(lambda: running_version(board), site.SECONDS) == 3
        operator.start_broker(identity)
        await_reading_from(3)

    assert {(each["identity"], each["status"]) for each in readings} == {(identity, "verified")}
    counters = [each["counter"] for each in readings]
    assert counters == sorted(set(counters))

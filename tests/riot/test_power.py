"""Sleep, watchdog and supply check on native. test_samr21.py has the CPU's modes."""

import errno
import re
import time
from pathlib import Path

import pytest

from support import zep
from support.riot import App
from support.site import start_client, start_router, start_sensor

SENSOR, CLIENT = 2, 4
WAKE_UP = 6


@pytest.fixture
def air(tmp_path):
    with zep.Air(tmp_path, lossless=True) as made:
        yield made


@pytest.fixture
def boot(spawn, tmp_path):
    elf = App("tests/riot/power", "native64").build()
    (tmp_path / "eeprom").write_bytes(b"\xff" * 4096)

    def started():
        node = spawn(elf, "--eeprom", tmp_path / "eeprom")
        node.expect("ready")
        return node

    return started


def take(node, count=1):
    node.send(f"take {count}")
    return tuple(map(int, node.expect(r"took (\d+), error (\d+)").groups()))


def test_the_watchdog_bites_only_a_silent_thread(boot):
    node = boot()
    node.send("live")
    node.expect("lived")
    assert "REBOOT" not in node.output
    node.expect("REBOOT")
    node.expect("ready")


def test_nothing_is_written_while_the_supply_is_low_or_unknown(boot, tmp_path):
    node = boot()
    before, _ = take(node)
    stored = (tmp_path / "eeprom").read_bytes()
    for sample, supply in ((2500, 1966), (-1, -errno.EIO)):
        node.send(f"sample {sample}")
        node.expect(f"supply {supply}")
        assert take(node) == (0, errno.EAGAIN)
    assert (tmp_path / "eeprom").read_bytes() == stored
    node.send("sample 2400")
    node.expect("supply 2048")
    assert take(node)[0] > before


def test_a_store_on_eeprom_goes_on_past_compactions_and_kills(boot):
    last = 0
    for _ in range(3):
        node = boot()
        number, error = take(node, 300)
        assert error == 0 and number >= last + 300
        last = number
        node.kill()


def times_woken(node):
    status = Path(f"/proc/{node.popen.pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.MULTILINE)[1])


@pytest.mark.parametrize("kind", ["sensor", "small sensor"], ids=["gnrc", "onehop"])
def test_no_timer_ticks_between_wake_ups(air, kind):
    router = start_router(air)
    sensor = start_sensor(air, SENSOR, kind, interval=86400)
    sensor.expect("confirmed")
    # A frame on the air would wake the host's process, though not a real radio.
    router.kill()
    # GNRC's reassembly timer ends 3 s after the fragments of the reply to the registration.
    time.sleep(5)
    before = times_woken(sensor)
    # Past the watchdog's period and the router's lifetime
    time.sleep(32)
    # The first sleep is cut short at random, so one run in 2,500 sees a reading.
    assert times_woken(sensor) == before or sensor.output.count("reading") > 1


def test_a_sleep_without_ram_costs_no_write_and_no_frame(air):
    settings = {"NETWORK": "onehop", "USEMODULE": "torpor_power_off", "INTERVAL": 1, "HEALTH": 1}
    elf = App("apps/sleepy_sensor", "native64", WATCHDOG=1, **settings).build()
    start_router(air)
    sensor = air.start(SENSOR, elf, "--eeprom", air.folder / "memory")

    def reading():
        return int(sensor.expect(r"reading (\d+): (sent|confirmed)")[1])

    # The third reservation covers the numbers 25 to 56, and the 18th and 34th are confirmable.
    while reading() < 26:
        pass
    flash, start, boots = air.flash(SENSOR).read_bytes(), len(air.captured), sensor.output
    numbers = [reading() for _ in range(6)]
    assert numbers == list(range(27, 33))
    assert sensor.output.count("REBOOT") >= boots.count("REBOOT") + 5
    assert air.flash(SENSOR).read_bytes() == flash
    assert {len(frame.data) for frame in air.frames(SENSOR, start)} == {113}
    assert len(air.frames(SENSOR, start)) <= len(numbers) + 2

    client = start_client(air, CLIENT)
    client.expect(r"/health #2 .*reset 0.*verified")
    client.expect(rf"/health #65 .*reset {WAKE_UP}.*verified", 120)

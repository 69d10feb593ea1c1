"""A sensor's first day, with the boards' own images on an emulator that is not ours."""

import pytest

from support.process import eventually
from support.renode import CHIPS, site

# After a start the counter leaves out the rest of its window, which holds at least this many.
SKIPPED_AT_START = 2


def readings_until_restart(watcher, last):
    """The readings up to the first whose counter shows that the sensor has started again."""
    found = [last]
    while found[-1]["counter"] - found[-2:][0]["counter"] < SKIPPED_AT_START:
        assert len(found) < 10, found
        found.append(site.next_reading(watcher))
    return found[1:]


@pytest.mark.parametrize("name", CHIPS)
def test_one_identity_lasts_through_sleep_a_power_cut_and_flashing(name, tmp_path):
    site.sensor_firmware(name).build()
    with site.running(tmp_path) as field:
        field.open_routers_broker()
        board, identity = field.deploy(name)
        watcher = field.watch()
        readings = [site.next_reading(watcher) for _ in range(2)]
        eventually(lambda: not board.listening, site.SECONDS)
        if name == "firefly":
            assert board.number("systemControl Standbys") > 0

        registrations = field.link.output.count("registered")
        board.cycle_power()
        readings += readings_until_restart(watcher, readings[-1])
        board.flash(site.sensor_firmware(name))
        readings += readings_until_restart(watcher, readings[-1])
        readings.append(site.next_reading(watcher))

    assert {(each["identity"], each["status"]) for each in readings} == {(identity, "verified")}
    counters = [each["counter"] for each in readings]
    assert counters == sorted(set(counters))
    assert "refused" not in watcher.output
    assert field.link.output.count("registered") == registrations

"""Plots over the archive."""

import sqlite3

import pytest

from support.page import Site, ink
from support.process import eventually
from torpor.text import timestamp
from torpor.web.records import OBJECTS

PAST, HOUR = 1_700_000_000, 3600
PEAK, OUTAGE = 700, 900


def record(site):
    archive = site.folder / "site.db"
    site.torpor("archive", "record", site.mock.uri, archive, "--once", "--allow", site.allow)
    return archive


def plot(site, sensor, query="", field="main/temp"):
    return eventually(lambda: site.json(f"api/plot/{sensor.identity}/{field}?{query}"))


@pytest.fixture(scope="module")
def freezer(tmp_path_factory):
    """Hourly readings with one peak, a ten-day outage, and a second sensor for the last two."""
    with Site(tmp_path_factory.mktemp("freezer")) as site:
        site.mock.page = 100
        old, count = site.add("Freezer", "Hall"), OBJECTS + 100
        site.enroll()
        for step in range(count):
            site.mock.now = PAST + HOUR * (step + 240 * (step >= OUTAGE))
            old.send(at=site.mock.now, temp=("7" if step == PEAK else f"-2{step % 3}", "Cel"))
        record(site)
        new, change = site.add("New"), timestamp(site.mock.now + 1)
        site.torpor("replace", "Freezer", new.identity, "--allow", site.allow, "--since", change)
        for value in ("-18", "-19"):
            archive = record(site)  # which leaves the last reading to the page alone
            site.mock.now += HOUR
            new.send(at=site.mock.now, temp=(value, "Cel"))
        site.serve("--archive", archive)
        yield site


def test_a_long_past_is_thinned_but_keeps_its_peak_outage_and_replaced_sensor(freezer):
    old, new = freezer.sensors.values()
    whole = plot(freezer, new)
    points = whole["points"]
    assert whole["thinned"] and whole["warnings"] == [] and whole["from"] == PAST
    assert [p["counter"] for p in points if p["value"] == 7] == [PEAK + 1]
    (resumed,) = (p["counter"] for p in points if p["after_gap"])
    assert OUTAGE < resumed <= OUTAGE + 3
    assert [p["predecessor"] for p in points[-3:]] == [old.identity, None, None]
    assert [p["value"] for p in points[-2:]] == [-18, -19]
    near = plot(freezer, new, f"from={PAST + HOUR * (PEAK - 2)}&to={PAST + HOUR * (PEAK + 2)}")
    assert (near["count"], near["thinned"]) == (5, False)
    assert not any(point["after_gap"] for point in near["points"])
    assert plot(freezer, new, "last=3600")["points"] == []


@pytest.mark.slow
def test_zooming_into_the_archive(freezer, browser):
    browser.open(freezer.view("New"))
    browser.until(".summary", ["thinned until you zoom · lowest -22 °C · highest 7 °C"])
    parts = ink(browser, ".frame")
    assert all(parts[15:55]) and not any(parts[66:71]) and all(parts[80:98])
    browser.drag(".frame", 0.4, 0.55)
    browser.until(".summary", lambda found: " readings · lowest -22 °C · highest 7" in found[0])
    browser.click(".frame")
    browser.until(".reading", lambda found: "2023" in found[0] and "replaced sensor" in found[0])


def test_a_missing_or_edited_archive_is_named_and_a_backlog_can_be_zoomed(site):
    sensor = site.add("Room", "")
    site.enroll()
    site.mock.now = PAST
    site.mock.publish(sensor, sensor.batch(9, {n: n for n in range(1, 9)}))
    for counter in (10, 11):
        site.mock.now += HOUR
        site.mock.publish(sensor, sensor.reading(counter, counter))
    site.serve("--archive", site.folder / "site.db")
    missing = plot(site, sensor, field="temp/temp")
    assert missing["count"] == 1 and "archive cannot be read" in missing["warnings"][0]
    with sqlite3.connect(record(site)) as db:
        forged = sensor.reading(10, "666", key=site.add("Thief").key)
        db.execute("UPDATE objects SET object=? WHERE received=?", [forged, PAST + HOUR])
    edited = plot(site, sensor, field="temp/temp")
    assert [point["value"] for point in edited["points"]] == [*range(1, 9), 11]
    assert edited["warnings"] == ["1 object in the archive refused"]
    backlog = plot(site, sensor, f"from={PAST - 3 * HOUR}&to={PAST - HOUR}", "temp/temp")
    assert [(p["value"], p["dating"]) for p in backlog["points"]] == [
        (value, "estimated") for value in (5, 6, 7)
    ]

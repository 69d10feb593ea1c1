"""What the page's server works out: plots, search and order; and whom it answers."""

import random
import re
from decimal import Decimal

import click
import pytest

from support.page import basic
from support.process import eventually
from torpor.signed.readings import Sample, Value
from torpor.subscriber.views import Point
from torpor.text import printable
from torpor.web.listing import folded, natural
from torpor.web.password import GUESSES_MAX, Password
from torpor.web.plot import plot_svg
from torpor.web.series import dots_of, mark_gaps, thinned

PAST = 1_700_000_000


def point(counter, datum, time=None, received=None, prompt=True, unit=""):
    datum = datum if isinstance(datum, bool) else Decimal(datum)
    return Point(Sample(counter, time, (Value("x", datum, unit),)), received, prompt)


def dots(points, interval=60):
    found = dots_of(points, "x", interval, PAST)
    mark_gaps(found, interval)
    return found


def gaps(pauses, interval, datum=1):
    times = [PAST + sum(pauses[:n]) for n in range(len(pauses) + 1)]
    found = dots([point(n, datum, time) for n, time in enumerate(times)], interval)
    return [n for n, dot in enumerate(found) if dot.after_gap]


@pytest.mark.parametrize(
    ("pauses", "interval", "expected"),
    [
        ([60] * 5 + [9 * 3600] + [60] * 5, 60, [6]),
        ([60] * 5 + [9 * 3600] + [60] * 5, 0, [6]),
        ([9 * 3600], 60, [1]),
        ([60, 60, 9 * 3600, 9 * 3600, 60, 60], 60, [3, 4]),
        ([60, 120, 60, 60, 180, 60], 60, []),
        ([600] * 12, 60, []),  # the interval was longer then
        ([10] * 5 + [600] * 3, 600, []),
        ([3] * 5 + [10] * 3 + [3] * 5, 3, []),  # and for a while
        ([60] * 5 + [300] + [600] * 4 + [9 * 3600, 600], 60, [11]),
    ],
)
def test_only_an_outage_is_a_gap(pauses, interval, expected):
    assert gaps(pauses, interval) == expected


def test_the_last_interval_of_a_replaced_sensor_is_no_gap():
    seconds = [0, 3, 6, 9, 12, 22, 32, 100, 103, 106, 109]
    found = dots_of([point(n, 1, PAST + n) for n in seconds], "x", 0, PAST)
    for dot in found[:7]:
        dot.predecessor = "old"
    mark_gaps(found, 0)
    assert [dot.counter for dot in found if dot.after_gap] == [100]


def test_a_door_that_stays_shut_is_no_gap_but_another_unit_is():
    assert gaps([5] * 5 + [86400], 0, datum=True) == []
    changed = dots([point(1, 20, PAST, unit="Cel"), point(2, 293, PAST + 60, unit="K")])
    assert changed[1].after_gap


@pytest.mark.parametrize(("interval", "offsets"), [(60, [420, 480, 540]), (3600, [150, 300, 450])])
def test_a_backlog_without_times_lies_before_its_arrival_and_after_the_last_reading(
    interval, offsets
):
    waited = [point(n, n, received=PAST + 600, prompt=False) for n in (2, 3, 4)]
    found = dots([point(1, 1, received=PAST), *waited, point(5, 5, received=PAST + 600)], interval)
    assert [dot.time - PAST for dot in found] == [0, *offsets, 600]
    assert [dot.dating for dot in found] == ["received", *["estimated"] * 3, "received"]


def test_readings_of_one_second_stand_side_by_side():
    assert [d.time - PAST for d in dots([point(n, n, PAST) for n in range(4)])] == [
        0,
        0.25,
        0.5,
        0.75,
    ]


def test_thinning_keeps_peaks_and_outages():
    values = random.Random(1).choices(range(10), k=5000)
    values[1234], values[4321] = 99, -99
    times = [PAST + 60 * n + 86400 * (n >= 2503) for n in range(5000)]
    kept = thinned(dots(map(point, range(5000), values, times)), 200)
    assert len(kept) <= 202 and {0, 1234, 2502, 2503, 4321, 4999} <= {dot.counter for dot in kept}
    assert [dot.counter for dot in kept if dot.after_gap] == [2503]


@pytest.mark.parametrize(
    "ends", [("1234567", "1234584"), ("101325.1", "101325.4"), ("-0.000031", "-0.000012")]
)
def test_the_picture_has_whole_ticks_dates_and_gaps(ends):
    times = [PAST, PAST + 60, PAST + 9 * 3600, PAST + 9 * 3600 + 60]
    picture = plot_svg(dots(map(point, range(4), ends * 2, times))).decode()
    labels = re.findall("<!-- (.*) -->", picture)
    assert labels == ["2023-11-14", "22:13:20Z", "2023-11-15", "07:14:20Z", *ends]
    (line,) = re.findall(r'<path d="([^"]*)"[^>]*stroke: #2b7bba; stroke-width: 1.2', picture)
    assert line.count("M") == 2


def test_names_sort_and_match_as_people_read_them():
    names = ["1st", "bay 9b", "Bay 10", "Éclair", "Room", "room 2", "Room 10", "Room 10.2", "Zoo"]
    assert sorted(random.Random(1).sample(names, len(names)), key=natural) == names
    assert folded("Cafe\u0301 KØL Straße İ می\u200cخ") == "cafe kol strasse i میخ"


def test_joiners_are_printed_and_controls_are_not():
    assert printable("a\u200c\u200d\xa0b\x1b\n\u202e") == "a\u200c\u200d\xa0b\\x1b\\n\\u202e"


def test_the_password_covers_every_route_and_guessing_is_limited(site):
    identity = (sensor := site.add("Room", "")).identity
    sensor.send(temp=("1", "Cel"))
    site.enroll()
    (site.folder / "password").write_bytes("\ufeffopen: sésame\r\n\r\n".encode())
    site.serve("--password-file", site.folder / "password")
    right, plot = basic("open: sésame"), f"plot/{identity}/main/temp"
    eventually(lambda: site.get(f"api/{plot}", **right) != 404)
    paths = ["", "page.js", "api/sensors", f"signed/{identity}/main", f"keys/{identity}"]
    for path in (*paths, plot, f"api/{plot}"):
        assert isinstance(site.get(path, **right), bytes)
        for wrong in ({}, basic("open"), {"Authorization": "Basic é"}):
            assert site.get(path, **wrong) == 401
    for query in ("from=9&to=8", "limit=0", "limit=99999", "last=x"):
        assert site.get(f"api/{plot}?{query}", **right) == 400
    assert site.get("api/sensors?sort=colour", **right) == 400
    answers = [site.get("", **basic(guess)) for guess in range(2 * GUESSES_MAX + 2)]
    assert answers[0] == 401 and 429 in answers


@pytest.mark.parametrize("text", ["", "short\n", "two lines\nof password\n"])
def test_an_unfit_password_is_refused(tmp_path, text):
    (tmp_path / "password").write_text(text)
    with pytest.raises(click.ClickException, match="one line, a password of 8"):
        Password(tmp_path / "password")

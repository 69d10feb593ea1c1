"""The page of `torpor serve`, and a sheet of labels, in a browser."""
# ruff: noqa: RUF001

import itertools
import re
import subprocess
import time
from decimal import Decimal

import pytest

from support.mock_broker import Key, MockBroker, Signer
from support.page import Site, ink
from support.process import eventually
from support.pubsub import Broker, Sensor

MARKUP = "<img src=x onerror=alert(1)>"
PAST = 1_700_000_000  # 15 November 2023, 03:43:20 in the browser's zone
NUMBERS = {
    "energy": ["1234567", "1234570", "1234584"],
    "pressure": ["101325.1", "101325.2", "101325.4"],
    "drift": ["-0.000031", "-0.000012", "-0.000025"],
    "leak": ["-3.1E-12", "-1.2E-12", "-2.5E-12"],
    "still": ["-4", "-4", "-4"],
    "count": ["9007199254740001", "9007199254740500", "9007199254740993"],
}
ROOMS = [f"Room {number}" for number in range(1, 21)]
NAMES, RANGE, Y_TICKS = "#rows .name", "#range", ".dygraph-axis-label-y"
RIGHT_ARROW = "\ue014"


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """28 sensors, which no test changes."""
    with Site(tmp_path_factory.mktemp("town")) as site:
        now = int(time.time())
        meter = site.add("Meter", "Cellar")
        for step in range(3):
            meter.send(at=PAST + 60 * step, **{k: (v[step], "Wh") for k, v in NUMBERS.items()})
        outage = site.add("Outage", "Cellar")
        for step in range(24):
            outage.send(at=PAST + 600 * step + 9 * 3600 * (step > 11), temp=(f"{step}.50", "Cel"))
        batch = site.add("Batch", "Cellar")
        site.mock.publish(batch, batch.batch(9, {n: n % 3 for n in range(1, 9)}))
        forged = site.add("Forged", "Yard")
        forged.send(temp=("5.5", "Cel"))
        forged.send(temp=("666.6", "Cel"), key=Key("thief"))
        twin = site.add("Twin", "Yard")
        twin.send("inlet", temp=("40", "Cel"))
        twin.send("outlet", temp=("60", "Cel"))
        site.add("Café Müller", "North wing").send(at=now - 3 * 86400, temp=("21.50", "Cel"))
        site.add(MARKUP, "W" * 200).send(
            note=f"é{MARKUP}", tag=b"\0\xff", open=False, x=("1", "<b>C")
        )
        site.add("Absent", "Yard")
        for number, name in enumerate(ROOMS, 1):
            volts = {2: "1.85", 10: "3.01"}.get(number, "2.9")
            site.add(name, "Hotel").send(temp=(str(30 - number), "Cel"), battery=(volts, "V"))
        site.enroll()
        site.serve("--history")

        def is_loaded():
            sensors = site.json("api/sensors")["sensors"]
            return sum(sensor["readings_kept"] for sensor in sensors) == 60

        eventually(is_loaded)
        yield site


def search(browser, town, text):
    browser.open(town.url)
    browser.click("#search")
    browser.type(text)
    eventually(lambda: browser.ask("new URLSearchParams(location.search).get('q')") == text)


def sort_by(browser, column):
    if browser.is_phone:
        browser.ask(f"(order.value = '{column}', order.dispatchEvent(new Event('change')))")
    else:
        browser.click(f"th[data-column={column.lstrip('-')}] button")


def plotted(browser, count=1):
    return browser.until(".summary", lambda found: len(found) == count and all(found))


def test_ticks_are_whole_distinct_and_signed(town, browser):
    browser.open(town.view("Meter"))
    plotted(browser, len(NUMBERS))
    for place, values in enumerate(NUMBERS.values(), 1):
        selector = f".field:nth-child({place}) {Y_TICKS}"
        ticks, numbers = list(map(Decimal, browser.texts(selector))), list(map(Decimal, values))
        steps = {after - before for before, after in itertools.pairwise(ticks)}
        assert len(steps) == 1 and (step := steps.pop()) > 0, ticks
        assert (
            abs(ticks[0] - min(numbers)) <= 2 * step and abs(ticks[-1] - max(numbers)) <= 2 * step
        )
        assert browser.ask(f"all('{selector}').every(n => n.scrollWidth <= n.clientWidth)")
    assert browser.texts(".value")[-1] == "9007199254740993 Wh"
    assert "lowest 1234567 Wh · highest 1234584 Wh" in browser.texts(".summary")[0]


@pytest.mark.slow
def test_past_readings_have_their_date_in_local_time(town, browser):
    browser.open(town.view("Outage"))
    browser.until(".period", ["15 Nov 2023 03:43 – 16:33"])
    assert browser.texts(".dygraph-axis-label-x")[0].endswith(" 15 Nov 2023")
    browser.open(town.url + "?q=cafe")
    browser.until(".period", lambda found: found and re.match(r"\d+ [A-Z]", found[0]))
    assert browser.texts("#rows .age") == ["3 d"]


def test_an_outage_breaks_the_line(town, browser):
    for url, plot in ((town.view("Outage"), ".frame"), (town.url + "?q=outage", ".trend")):
        browser.open(url)
        browser.until(".period", lambda found: found and "2023" in found[0])
        parts = ink(browser, plot)
        assert any(parts[:25]) and not any(parts[30:80]) and any(parts[85:])


@pytest.mark.slow
def test_a_batch_without_times_is_spread_out_and_says_so(town, browser):
    browser.open(town.view("Batch"))
    assert plotted(browser)[0].startswith("8 readings")
    assert all(ink(browser, ".frame")[20:95])
    browser.click(".frame")
    browser.until(".reading", lambda found: "estimated time" in found[0])


def test_zooming_and_single_points(town, browser):
    kind = "touch" if browser.is_phone else "mouse"
    browser.open(town.view("Outage"))
    assert plotted(browser)[0].startswith("24 readings")
    browser.drag(".frame", 0.5, 0.998, kind)
    zoomed = browser.until(".summary", lambda found: re.match("1[12] readings", found[0]))
    browser.reload()
    browser.until(".summary", zoomed)
    browser.click(".frame", across=0.1, kind=kind)
    browser.until(".reading", ["12.50 °C · 15 Nov 2023, 14:43:20 GMT+5:30, signed time · #13"])
    browser.ask("all('.frame')[0].focus()")
    browser.type(RIGHT_ARROW)
    browser.until(".reading", lambda found: found[0].startswith("13.50 °C"))
    browser.click("#spans button", "Day")
    browser.until(".summary", ["0 readings"])
    browser.click("#spans button", "All")
    browser.until(".summary", lambda found: found[0].startswith("24 readings"))
    browser.click("#closer")
    browser.until(".summary", ["0 readings"])


def test_nothing_overflows_and_values_are_in_sight(town, browser):
    outside = "shown('main *').filter(n => n.getBoundingClientRect().right > innerWidth + 1).length"
    for url in (town.url, town.view(MARKUP), town.url + "?q=outage"):
        browser.resize(1400)
        browser.open(url)
        browser.until(".period", lambda found: found and all(found))
        for width in (1024, 900, 390, 320):
            browser.resize(width)
            eventually(lambda: browser.ask(outside) == 0)
            assert browser.ask("document.documentElement.scrollWidth <= innerWidth")
    value = browser.ask("shown('.values bdi')[0].getBoundingClientRect()")
    assert value["bottom"] < 800 and 0 < value["left"] < value["right"] < 320


@pytest.mark.slow
def test_search_filter_order_and_page_outlast_a_reload(town, browser):
    search(browser, town, "o")
    browser.click("#states button", "verified")
    sort_by(browser, "place")
    browser.until(RANGE, ["1–23 of 23"])
    names = browser.until(NAMES, lambda found: found[:2] == ["Outage", "Room 1"])
    browser.reload()
    browser.until(NAMES, names)
    assert browser.ask("search.value") == "o"
    browser.open(town.url)
    browser.until(".period", lambda found: len(found) == 24 and all(found))  # the rows are laid out
    browser.click("#next")
    browser.until(RANGE, ["26–28 of 28"])
    browser.click(NAMES, "Twin")
    browser.until("h1.name", ["Twin"])
    browser.reload()
    browser.click("#back")
    browser.until(RANGE, ["26–28 of 28"])


@pytest.mark.slow
def test_columns_sort_by_number(town, browser):
    browser.open(town.url + "?q=room")
    browser.until(NAMES, ROOMS)
    sort_by(browser, "battery")
    browser.until(NAMES, lambda found: (found[0], found[-1]) == ("Room 2", "Room 10"))
    low, *_, full = browser.ask("shown('#rows .battery').map(n => getComputedStyle(n).color)")
    assert low != full and "low battery" in browser.texts("#rows .badges")[0]
    sort_by(browser, "-battery")
    browser.until(NAMES, lambda found: (found[0], found[-1]) == ("Room 10", "Room 2"))
    sort_by(browser, "value")
    browser.until(NAMES, ROOMS[::-1])


@pytest.mark.slow
def test_search_takes_what_people_type(town, browser):
    printed = " ".join(re.findall("....", town.sensors["Café Müller"].identity.upper()))
    for text in ("cafe", "wing MULLER north", printed):
        search(browser, town, text)
        browser.until(NAMES, ["Café Müller"])


@pytest.mark.slow
def test_no_dead_ends(town, browser):
    browser.open(town.url)
    browser.until(RANGE, ["1–25 of 28"])
    browser.ask("(next.click(), next.click())")  # both before any answer
    browser.until(RANGE, ["26–28 of 28"])
    browser.open(town.url + "?page=9&sort=nonsense")
    browser.until(RANGE, ["26–28 of 28"])
    browser.open(town.url + "?state=forked")
    browser.until("#states [aria-pressed=true]", ["0 forked"])
    assert browser.texts("#empty span") == ["No sensor is “forked” now."]
    browser.click("#empty button")
    browser.until(RANGE, ["1–25 of 28"])
    browser.open(town.url + "?sensor=gone")
    browser.until("h1.name", ["No such sensor"])


def test_a_forged_reading_is_named_and_never_shown(town, browser):
    browser.open(town.url + "?state=refused")
    browser.until(NAMES, ["Forged"])
    browser.until("#rows .state", lambda found: found[0].startswith("refused main: wrong sig"))
    browser.click(NAMES)
    assert plotted(browser) == ["1 reading"]
    assert browser.texts(".value") == ["5.5 °C"] and "666" not in browser.texts("body")[0]


@pytest.mark.slow
def test_topics_with_one_field_name_differ(town, browser):
    browser.open(town.url + "?q=twin")
    browser.until(".values button", ["inlet/temp 40 °C", "outlet/temp 60 °C"])
    browser.click(NAMES)
    browser.until("h2", ["inlet/temp", "outlet/temp"])


def test_text_stays_text_and_nothing_comes_from_outside(town, browser):
    browser.open(town.url + "?q=onerror")
    browser.until(".values button", [f'note "é{MARKUP}"', "tag h'00ff'", "open false", "x 1 <b>C"])
    browser.click(NAMES, MARKUP)
    plotted(browser, 2)
    assert browser.texts(Y_TICKS)[:2] == ["false", "true"]
    assert browser.ask("all('main :is(b, img[src=x])').length") == 0
    loaded = browser.ask("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert f"{town.url}dygraph.min.js" in loaded and all(u.startswith(town.url) for u in loaded)


def test_the_page_says_that_the_server_is_down_and_recovers(site, browser):
    for number in range(15):
        site.add(f"Room {number}", "").send(temp=("1", "Cel"), hum=("50", "%RH"))
    site.enroll()
    site.serve()
    browser.open(site.url)
    browser.until(".period", lambda found: len(found) == 15 and all(found))
    # The next plot is asked for while the page still takes the server to be up.
    browser.ask(
        """void (real => window.fetch = (url, how) => String(url).includes("/hum") && !window.mended
          ? Promise.reject(new TypeError()) : real(url, how))(window.fetch)"""
    )
    browser.click(".values button", "hum")
    browser.until(".period", lambda found: found[0] == "The plot is not loaded yet.")
    assert site.server.stop() == 0
    browser.until("#trouble", lambda found: found and "out of date" in found[0])
    assert set(browser.texts("#rows .badges")) == {"was verified"}
    age = browser.texts("#rows .age")
    browser.until("#rows .age", lambda found: found != age)
    browser.ask("(window.mended = true, scrollTo(0, 1e5))")
    assert browser.ask("scrollY > 100 && Math.abs(trouble.getBoundingClientRect().top) < 1")
    site.serve(port=site.port)
    browser.until("#trouble", [])
    browser.until(".trend .period", lambda found: len(found) == 15 and re.search(r"\d:", found[0]))
    assert any(ink(browser, ".trend"))


@pytest.mark.slow
def test_limits_are_in_the_plot(site, browser):
    chiller = site.add("Chiller", "Dairy", "2", "6", "150m")
    for step, value in enumerate(("4", "7", "9")):
        chiller.send(at=PAST + 60 * step, temp=(value, "Cel"))
    site.enroll("temp min", "temp max", "temp for")
    site.serve("--history")
    browser.open(site.view("Chiller"))
    browser.until(".summary", lambda found: found and found[0].startswith("3 readings"))
    browser.until(".badges span", ["verified", "silent", "out of range"])
    assert browser.texts(".remark")[0].endswith("limit: 2 to 6 °C, alarm after 150 min")
    assert browser.ask("document.title") == "(1) Chiller – Torpor"
    shaded = browser.ask(
        """shown(".dygraph-axis-label-y").map(label => {
          const canvas = shown(".frame canvas")[0];
          const y = label.getBoundingClientRect().y + 3 - canvas.getBoundingClientRect().y;
          const row = canvas.getContext("2d").getImageData(0, y, canvas.width, 1).data;
          const reds = row.filter((red, i) => i % 4 === 0 && red > row[i + 2] + 80);
          return [label.innerText, reds.length > canvas.width / 2];
        })"""
    )
    assert [dict(shaded)[tick] for tick in "48"] == [False, True]


@pytest.mark.slow
def test_of_two_sites_the_one_that_is_down_is_named_and_not_judged(site, browser):
    site.add("Here", "").send(temp=("1", "Cel"))
    site.add("There", "")
    site.enroll()
    with MockBroker() as other:
        other.files["/ps/log"] = other.files["/ps/latest"] = other.files["/ps"] = b"\xff"
        site.serve(uris=[site.mock.uri, other.uri])
        browser.open(site.url)
        browser.until("#rows .badges", ["verified", "unknown"])
        assert other.uri in browser.texts("#trouble")[0]
        other.files.clear()
        browser.until("#rows .badges", ["verified", "never heard"])
        assert browser.texts("#trouble") == []


@pytest.mark.slow
def test_a_real_site_from_a_broker_that_is_down_to_a_plot(site, browser):
    sensor = site.sensors["Real"] = Sensor(site.folder / "sensor")
    site.allow.write_text(sensor.identity + "\n")
    broker = Broker(site.spawn, site.folder / "broker", "--allow", site.allow)
    sensor.publish(broker, "temp 1.0 Cel", "temp 2.0 Cel")
    assert broker.process.stop() == 0
    site.serve("--history", uris=[broker.uri])
    browser.open(site.view("Real"))
    browser.until(".badges span", ["unknown"])
    browser.until("#trouble", lambda found: broker.uri in found[0])
    broker.start()
    browser.until(".summary", ["2 readings · lowest 1.0 °C · highest 2.0 °C"])
    sensor.publish(broker, "temp 3.0 Cel")
    browser.until(".summary", ["3 readings · lowest 1.0 °C · highest 3.0 °C"])
    browser.until("#trouble", [])


@pytest.mark.slow
def test_a_refusal_ends_when_the_sensor_is_listed(site, browser):
    site.add("Known", "")
    site.enroll()
    late = site.add("Late", "")
    for topic in ("inlet", "outlet"):
        late.send(topic, temp=("1", "Cel"))
    site.serve("--history", roster="--trust")
    browser.open(site.view("Late"))
    browser.until(".badges span", ["refused"])
    site.enroll()
    browser.until(".badges span", ["verified"])
    browser.until(".value", ["1 °C", "1 °C"])
    assert browser.texts(".cause") == []


def test_a_printed_sheet_scans_and_has_whole_names(site, browser):
    names = ["Greenhouse north bed 1", "می\u200cخانه 👩\u200d🌾 2", MARKUP, "W" * 200]
    identities = [Signer(seed).identity for seed in range(len(names))]
    sheet, labels = site.folder / "list", site.folder / "labels.html"
    rows = (f"{i},{name},Site of {name[:60]}\n" for i, name in zip(identities, names, strict=True))
    sheet.write_text("".join(rows), encoding="utf-8")
    site.torpor("label", sheet, "-o", labels)
    browser.open(labels.as_uri())
    assert browser.ask("all('b').map(n => n.textContent)") == names
    fits = "n.scrollWidth <= n.clientWidth + 1 && n.scrollHeight <= n.clientHeight + 2"
    assert browser.ask(f"all('figure, figcaption, b, span').every(n => {fits})")
    assert len(set(browser.ask("all('figure').map(n => n.offsetHeight)")[:3])) == 1
    browser.ask("document.body.style.zoom = 1.6")  # nearer to a printer's resolution
    browser.screenshot(picture := site.folder / "sheet.png", "document")
    scanned = subprocess.check_output(["zbarimg", "-q", "--raw", "--nodbus", picture], text=True)
    assert sorted(scanned.lower().split()) == sorted(identities)

"""`torpor serve`, with its page in headless Chromium."""

import json
import ssl
import subprocess
import time
import urllib.request
from pathlib import Path
from urllib.error import HTTPError

import cbor2
import cwt
import pytest

from support.mock_broker import COUNTER, TOPIC, TYPE, Key, Signer
from support.paths import TORPOR
from support.process import eventually
from support.tools import certificate, chromium

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


def rows(browser):
    script = "return [...document.querySelectorAll('#rows tr')].map(row => row.innerText)"
    return [" ".join(text.split()) for text in browser.execute_script(script)]


def test_booleans_text_and_bytes_on_the_page(mock, spawn, browser):
    sensor = Signer()
    records = [{0: "note", 3: f"é{MARKUP}", -2: f"{sensor.identity}:"}, {0: "tag", 8: b"\0\xff"}]
    records.append({0: "open", 4: False})
    header = {TYPE: 1, COUNTER: 1, TOPIC: "temp"}
    mock.publish(sensor, sensor.key.sign1(header, cbor2.dumps(records)))
    browser.get(spawn(TORPOR, "serve", mock.uri, "--listen", 0).expect(r"http://\S+/")[0])
    eventually(lambda: "open false" in "".join(rows(browser)))
    assert f"note \"é{MARKUP}\"tag h'00ff'" in rows(browser)[0].replace('" tag', '"tag')
    eventually(lambda: browser.execute_script("return document.images[0].naturalWidth"))
    assert "/temp/open?" in browser.find_element("tag name", "img").get_attribute("src")
    browser.get("about:blank")


def test_the_page(mock, spawn, torpor, browser):
    good, quiet, forged, *strangers = (Signer(seed) for seed in range(27))
    Path("list").write_text(
        f"{good.identity},{MARKUP}\n{quiet.identity},Quiet\n{forged.identity},Z"
    )
    torpor("enroll", "list", "--allow", "allow")
    mock.publish(good, good.reading(1, unit="<b>C</b>"))
    mock.publish(quiet, quiet.reading(1, time=int(time.time()) - 7300))
    mock.publish(forged, forged.reading(1, "666.6", key=Key("thief")))
    mock.publish(strangers[0], strangers[0].reading(1))
    serve = spawn(TORPOR, "serve", mock.uri, "--allow", "allow", "--listen", 0)
    url = serve.expect(r"http://127.0.0.1:\d+/")[0]
    browser.get(url)
    eventually(lambda: len(rows(browser)) == 4 and "first use" in rows(browser)[3])
    shown = rows(browser)
    assert shown[0].startswith(f"{MARKUP} {good.identity} verified temp 21.50 <b>C</b> ~")
    assert "verifiedsilent temp 21.50 Cel 2 h" in shown[1]
    assert "refused wrong signature" in shown[2] and "666.6" not in shown[2]

    mock.publish(good, good.reading(4, "9007199254740993"))
    eventually(lambda: "temp 9007199254740993 Cel" in rows(browser)[0])
    assert rows(browser)[0].endswith(" 2")
    drawn = "return [...document.images].filter(i => i.complete && i.naturalWidth).map(i => i.src)"
    eventually(lambda: len(plots := browser.execute_script(drawn)) == 3 and "=4" in plots[0])
    loaded = browser.execute_script(
        "return performance.getEntriesByType('resource').map(e => e.name)"
    )
    assert loaded and all(address.startswith(url) for address in loaded)
    assert [
        entry for entry in browser.get_log("browser") if "favicon" not in entry["message"]
    ] == []

    browser.find_element("xpath", "//nav/button[contains(., 'silent')]").click()
    eventually(lambda: [row.split()[0] for row in rows(browser)] == ["Quiet"])
    browser.find_element("xpath", "//nav/button[contains(., 'in all')]").click()
    for sensor in strangers[1:]:
        mock.publish(sensor, sensor.reading(1, key=Key("thief")))
    eventually(lambda: "of 27" in browser.find_element("id", "range").text)
    browser.find_element("id", "next").click()
    eventually(lambda: len(rows(browser)) == 2)
    browser.find_element("id", "search").send_keys("QUI")
    eventually(lambda: [row.split()[0] for row in rows(browser)] == ["Quiet"])
    assert serve.stop() == 0
    eventually(lambda: "out of date" in browser.find_element("id", "trouble").text)


def test_a_printed_sheet_scans(torpor, browser):
    identities = [Signer(seed).identity for seed in range(3)]
    Path("list").write_text("".join(f"{identity},{MARKUP}\n" for identity in identities))
    torpor("label", "list", "-o", "labels.html")
    browser.get(Path("labels.html").absolute().as_uri())
    assert browser.find_element("tag name", "b").get_property("textContent") == MARKUP
    browser.execute_script("document.body.style.zoom = 1.6")  # nearer to a printer's resolution
    browser.save_screenshot("sheet.png")
    scanned = subprocess.check_output(
        ["zbarimg", "-q", "--raw", "--nodbus", "sheet.png"], text=True
    )
    assert sorted(scanned.lower().split()) == sorted(identities)


@pytest.mark.parametrize("tls", [False, True])
def test_signed_objects_and_json(mock, spawn, tls):
    sensor = Signer()
    mock.publish(sensor, sensor.reading(1))
    sensor.rotate(2, Key(2))
    mock.serve_keys(sensor)
    mock.publish(sensor, original := sensor.reading(3, "22.00"))
    mock.publish(sensor, sensor.reading(4, key=Key("thief")))
    Path("cert").write_bytes(certificate())
    serve = spawn(TORPOR, "serve", mock.uri, "--history", "--listen", 0, *["--cert", "cert"] * tls)
    url = serve.expect(r"https?://\S+")[0].replace("127.0.0.1", "localhost")
    assert url.startswith("https") == tls
    context = ssl.create_default_context(cafile="cert")

    def get(path, **headers):
        try:
            request = urllib.request.Request(url + path, headers=headers)
            with urllib.request.urlopen(request, context=context) as response:
                return response.read()
        except HTTPError as error:
            return error.code

    # The topic's state says "refused" before its history has been read.
    eventually(lambda: all(text in get("api/sensors") for text in (b'"refused": 1', b"22.00")))
    readings = json.loads(get(f"api/sensors/{sensor.identity}/temp"), parse_float=str)
    assert [reading["values"][0]["value"] for reading in readings] == ["21.50", "22.00"]
    assert get(f"signed/{sensor.identity}/temp") == original
    key = cwt.COSEKey.from_jwk(json.loads(get(f"keys/{sensor.identity}")) | {"alg": "EdDSA"})
    assert cwt.COSE.new().decode(original, key)
    assert get(f"keys/{sensor.identity}/1") == sensor.successions[0]
    for path in (f"keys/{sensor.identity}/2", f"signed/{sensor.identity}/door", "api/sensors/x"):
        assert get(path) == 404
    assert get("api/sensors?limit=-1") == 400
    assert (get("api/sensors", Host="other.invalid") == 421) != tls

"""Private readings on the page and in the metrics."""

import urllib.request
from urllib.error import HTTPError

import pytest

from support import remote
from support.page import basic
from support.paths import TORPOR
from support.private_sensor import PrivateSigner
from support.process import eventually

PASSWORD = "correct horse"


@pytest.fixture
def vault(site, capsys):
    """The site, with a private sensor, its owner's `key` and a `password` file."""
    site.key, site.password = site.folder / "owner.key", site.folder / "password"
    site.password.write_text(PASSWORD)
    site.torpor("reader", site.key)
    sensor = site.sensors["Vault"] = PrivateSigner().own(capsys.readouterr().out.strip())
    site.mock.register(sensor, 1)
    for counter, value in ((2, "12.34"), (3, "56.78")):
        site.mock.publish(sensor, sensor.private(counter, value))
    site.allow.write_text(sensor.identity + "\n")
    return site


@pytest.mark.slow
def test_the_page_decrypts_only_with_a_key(vault, browser):
    vault.serve()
    browser.open(vault.url)
    browser.until("#rows .badges span, .values button", ["verified", "private", "temp private"])
    browser.click("#rows .name")
    browser.until(".locked", lambda found: found and "no key" in found[0])
    assert vault.server.stop() == 0
    archive = vault.folder / "site.db"
    vault.torpor("archive", "record", vault.mock.uri, archive, "--once")
    vault.serve("--key", vault.key, "--password-file", vault.password, "--archive", archive)
    browser.open(vault.view("Vault").replace("//", f"//anna:{PASSWORD.replace(' ', '%20')}@"))
    browser.until(".badges span", ["verified", "decrypted"])
    browser.until(".summary", ["2 readings · lowest 12.34 °C · highest 56.78 °C"])


@pytest.mark.parametrize(
    ("command", "flag", "path"),
    [("serve", "--listen", "api/sensors"), ("bridge", "--metrics", "metrics")],
)
def test_off_loopback_decrypted_values_need_the_password(vault, network, command, flag, path):
    host = network.host()
    host.ip(f"address add {remote.SERVER}/64 dev lo")
    with remote.living_on(host), type(vault.mock)() as broker:
        sensor = vault.sensors["Vault"]
        broker.register(sensor, 1)
        broker.publish(sensor, sensor.private(2, "56.78"))
        words = [TORPOR, command, broker.uri, "--pins", vault.folder / "pins.db"]
        words += ["--key", vault.key, flag, f"[{remote.SERVER}]:0"]
        bare = vault.spawn(*words)
        assert bare.wait() == 2 and "give --password-file" in bare.output
        url = (
            vault.spawn(*words, "--password-file", vault.password).expect(r"http://\S+/")[0] + path
        )
        get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        with pytest.raises(HTTPError, match="401"):
            get(url)
        eventually(
            lambda: b"56.78" in get(urllib.request.Request(url, None, basic(PASSWORD))).read()
        )

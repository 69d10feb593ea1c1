"""Each test with a `browser` runs in Chromium on a desktop, and as `slow` in the other three."""

import pytest

from support import browser as browsers
from support.page import Site

WIDTHS = {"desktop": 1400, "phone": 390}


def slow(value):
    return pytest.param(value, marks=pytest.mark.slow)


@pytest.fixture(scope="session", params=["chromium", slow("firefox")])
def engine(request):
    with getattr(browsers, request.param)() as browser:
        yield browser


@pytest.fixture(params=["desktop", slow("phone")])
def browser(request, engine):
    engine.is_phone = request.param == "phone"
    engine.resize(WIDTHS[request.param])
    engine.complaints.clear()
    yield engine
    engine.open("about:blank")
    assert engine.complaints == []


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    with Site(tmp_path) as made:
        yield made

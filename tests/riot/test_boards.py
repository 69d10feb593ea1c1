"""The applications link for real boards, and the package builds outside the checkout."""

import shutil
import subprocess

import pytest

from support.paths import ROOT
from support.riot import App


@pytest.mark.parametrize("board", ["samr21-xpro", "nrf52840dk"])
@pytest.mark.parametrize("app", ["sleepy_sensor", "border_router", "pubsub_client"])
def test_links_with_the_store_in_reserved_flash(app, board):
    symbols = subprocess.check_output(["nm", App(f"apps/{app}", board).build()], text=True)
    assert " torpor_store_flashpage_ops" in symbols


@pytest.mark.parametrize(
    ("app", "settings", "cause"),
    [
        ("border_router", {"UPLINK": "pigeon"}, "UPLINK is `pigeon`"),
        ("border_router", {"PREFIX_CONF": "guess"}, "PREFIX_CONF is `guess`"),
        ("sleepy_sensor", {"ALGORITHM": "rsa"}, "ALGORITHM is `rsa`"),
        ("sleepy_sensor", {"USEMODULE": "gnrc_rpl"}, "cannot route"),
    ],
)
def test_a_wrong_setting_stops_the_build(app, settings, cause):
    result = App(f"apps/{app}", "native64", **settings).make("all", check=False)
    assert result.returncode != 0 and cause in result.stdout


def test_the_package_fetches_and_builds_the_modules(tmp_path):
    def git(*args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, "-C", tmp_path / "origin", *args])

    shutil.copytree(ROOT / "modules", tmp_path / "origin/modules")
    shutil.copytree(ROOT / "pkg", tmp_path / "pkg")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "modules")
    (tmp_path / "app").mkdir()
    shutil.copy(ROOT / "tests/riot/cbor/main.c", tmp_path / "app")
    (tmp_path / "app/Makefile").write_text(
        "APPLICATION = packaged\n"
        "EXTERNAL_PKG_DIRS += $(CURDIR)/../pkg\n"
        f"TORPOR_URL = file://{tmp_path}/origin\n"
        f"TORPOR_VERSION = {git('rev-parse', 'HEAD').decode()}"
        "USEPKG += torpor\n"
        "USEMODULE += torpor_coap\n"
        "include $(RIOTBASE)/Makefile.include\n"
    )
    app = App(tmp_path / "app", "native64", BUILD_DIR=tmp_path / "build")
    try:
        app.build()
        assert (app.output / "native64/torpor_coap/message.o").exists()
    finally:
        shutil.rmtree(app.output)

"""The applications link for real boards, and the package builds outside the checkout."""

import re
import shutil
import subprocess

import pytest

from support import boards
from support.paths import ROOT
from support.riot import App, symbols

PULLED_UP = {"USEMODULE": "torpor_power_off", "TORPOR_RADIO_PULLED_UP": 1}


def linked(app):
    return symbols(app.build())


@pytest.mark.parametrize("board", boards.ONE_OF_EACH)
def test_the_sensor_links_with_a_place_for_its_store(board):
    names = linked(boards.app("sleepy_sensor", board))
    elsewhere = {"torpor_store_eeprom_open", "mtd_spi_nor_driver"} & names.keys()
    assert elsewhere or names["_slot_aux_len"] >= 0x4000


@pytest.mark.parametrize("board", ["atmega256rfr2-xpro", "firefly", "sipeed-longan-nano"])
def test_the_provisioning_image_links_with_a_way_to_seed(board):
    assert "torpor_seed_provision" in linked(boards.app("provision", board))


@pytest.mark.parametrize("board", ["samr21-xpro", "nrf52840dk"])
@pytest.mark.parametrize("app", ["border_router", "pubsub_client"])
def test_router_and_client_link_with_the_store_in_reserved_flash(app, board):
    assert "torpor_store_flashpage_ops" in linked(boards.app(app, board))


@pytest.mark.parametrize(
    ("board", "settings", "function"),
    [
        ("samr30-xpro", {"USEMODULE": "torpor_power_off"}, "rtc_mem_write"),
        ("iotlab-m3", PULLED_UP, "torpor_power_off"),
        ("sipeed-longan-nano", PULLED_UP, "torpor_power_off"),
        ("firefly", {"WATCHDOG": 1}, "wdt_kick"),
    ],
)
def test_the_power_options_link(board, settings, function):
    assert function in linked(boards.app("sleepy_sensor", board, **settings))


def test_a_board_without_the_memory_says_how_much_it_lacks():
    router = boards.app("border_router", "samr21-xpro", NODES=32)
    assert re.fullmatch(r"lacks [\d,]+ B of RAM", boards.shortage(router))


@pytest.mark.parametrize(
    ("board", "settings", "cause"),
    [
        ("arduino-due", {}, "no storage is known on arduino-due"),
        ("openmote-cc2538", {"STANDBY": 1}, "no timer is known that runs in standby"),
        ("iotlab-m3", {"USEMODULE": "torpor_power_off"}, "nothing holds the radio asleep"),
        ("nucleo-f401re", {"USEMODULE": "torpor_sensor_backlog"}, "no room for"),
        ("atmega256rfr2-xpro", {"ALGORITHM": "ed25519"}, "arch_32bit"),
        ("nrf52840dk", {"USEMODULE": "torpor_power_off"}, "has no mode without RAM"),
    ],
)
def test_a_board_that_cannot_do_it_says_why(board, settings, cause):
    result = App("apps/sleepy_sensor", board, **settings).make("all", check=False)
    assert result.returncode != 0 and cause in result.stdout


@pytest.mark.parametrize(
    ("app", "settings", "cause"),
    [
        ("border_router", {"UPLINK": "pigeon"}, "UPLINK is `pigeon`"),
        ("border_router", {"PREFIX_CONF": "guess"}, "PREFIX_CONF is `guess`"),
        ("relay", {"USEMODULE": "gnrc_neterr gnrc_tx_sync"}, "would block a sender"),
        ("relay", {"USEMODULE": "torpor_ipsec gnrc_sixlowpan_frag_minfwd", "LTO": 1}, "Set LTO=0"),
        ("sleepy_sensor", {"ALGORITHM": "rsa"}, "ALGORITHM is `rsa`"),
        ("sleepy_sensor", {"USEMODULE": "gnrc_rpl"}, "cannot route"),
        ("sleepy_sensor", {"NETWORK": "pigeon"}, "NETWORK is `pigeon`"),
        ("sleepy_sensor", {"NETWORK": "onehop", "BROKER": "2001:db8::1"}, "only link-local"),
        ("sleepy_sensor", {"NETWORK": "onehop", "USEMODULE": "gnrc_ipv6"}, "takes the place of"),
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

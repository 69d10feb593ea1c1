import random
import re
import time

import pytest

from support.riot import BOARD, App
from support.store_image import COUNTER, ask, decode

APP = "tests/riot/store"
NATIVE = BOARD if BOARD.startswith("native") else "native64"
SIZE_APP = "tests/bench/fresh/firmware"
STORE_SIZE = 16384


@pytest.fixture(scope="module")
def native():
    return App(APP, NATIVE).build()


@pytest.fixture
def flash(tmp_path):
    path = tmp_path / "flash"
    path.write_bytes(b"\xff" * 65536)
    return path


def boot(spawn, elf, flash):
    node = spawn(elf, "-m", flash)
    node.expect("ready")
    return node


@pytest.mark.board
@pytest.mark.parametrize(
    ("board", "settings"),
    [
        (BOARD, {}),
        ("microbit", {}),
        ("microbit", {"USEMODULE": "torpor_store_internal_only"}),
        ("microbit", {"USEMODULE": "mtd_flashpage"}),
    ],
    ids=[BOARD, "microbit-flashpage", "microbit-internal_only", "microbit-mtd_flashpage"],
)
def test_reboots(board, settings, flash):
    app = App(APP, board, **settings)
    if board.startswith("native"):
        app.env["TERMFLAGS"] = f"-m {flash}"
    assert "SUCCESS" in app.test()


def test_kills_lose_nothing_and_repeat_nothing(native, spawn, flash):
    chance = random.Random(1)
    taken = []
    for _ in range(25):
        node = boot(spawn, native, flash)
        node.send("take 100000")
        for _ in range(chance.randrange(1, 9)):
            node.expect("wrote")
        time.sleep(chance.random() / 100)  # spreads the kills over a write
        node.kill()
        taken += map(int, re.findall(r"took (\d+)\n", node.output + "\n"))
        written = int(re.findall(r"wrote (\d+)", node.output)[-1])

        node = boot(spawn, native, flash)
        node.send("show")
        assert int(node.expect(r"holds (\d+), whole")[1]) in (written, taken[-1])
        node.kill()
    assert taken == sorted(set(taken))
    assert set(flash.read_bytes()[STORE_SIZE:]) == {0xFF}


def test_linux_reads_what_riot_wrote(native, spawn, flash, tmp_path):
    node = boot(spawn, native, flash)
    node.send("take 1")
    node.expect("no error")
    image = flash.read_bytes()[:STORE_SIZE]
    assert decode(image)[0x8000] == (COUNTER, (8).to_bytes(4, "little"))
    (tmp_path / "store").write_bytes(image)
    assert ask(tmp_path / "store", "next 32768") == ["9"]


def test_foreign_content_is_reported_and_kept(native, spawn, flash):
    content = b"a file system\0\0\0" * 4096
    flash.write_bytes(content)
    node = boot(spawn, native, flash)
    assert "torpor_store: the content is not a store" in node.output
    node.send("take 1")
    node.expect("result: the content is not a store")
    assert flash.read_bytes() == content


def test_the_clock_starts_from_an_rtc(spawn, flash):
    """Native's RTC is the host's clock."""
    elf = App(APP, NATIVE, USEMODULE="walltime_impl_rtc walltime").build()
    before = time.time()
    node = boot(spawn, elf, flash)
    node.send("clock")
    assert before - 2 <= int(node.expect(r"time: (\d+)")[1]) <= time.time() + 2

    node.send("clock set 4400000000")
    node.expect(r"time: 44000000\d\d")
    node.kill()
    node = boot(spawn, elf, flash)
    node.send("clock")
    node.expect("time: unknown")


@pytest.mark.parametrize("board", ["samr21-xpro", "nrf52840dk"])
def test_links_on_internal_flash(board):
    assert b"flashpage_write" in App(SIZE_APP, board).build().read_bytes()


def test_links_on_avr_with_an_mtd_device():
    settings = {"USEMODULE": "mtd", "SLOT_AUX_LEN": 0, "CFLAGS": "-DCONFIG_TORPOR_STORE_MTD=0"}
    assert (
        b"torpor_store_recover" in App(APP, "atmega256rfr2-xpro", **settings).build().read_bytes()
    )


def test_a_board_without_flash_for_the_store_fails_with_the_reason():
    result = App(SIZE_APP, "samr21-xpro", SLOT_AUX_LEN=0).make("-j2", "all", check=False)
    assert result.returncode != 0
    assert "has_no_flash__set_SLOT_AUX_LEN" in result.stdout

"""`make flash` keeps the store on every board, or stops and says how."""

import json
from pathlib import Path

import pytest

from support import boards, programmers
from support.riot import RIOTBASE, App, symbols

WITH_INTERNAL_STORE = [b for b in boards.BOARDS if b not in boards.FAMILIES["external flash"]]
REFUSED = {"arduino-nano-33-ble": "bossac erases"}


def firmware(board, **settings):
    app = boards.built_for("tests/riot/flashing", board, **settings)
    app.build()
    return app


def assert_store_kept(app, flashing):
    assert flashing.result.returncode == 0, flashing.result.stdout
    assert not flashing.erases_all()
    store = json.loads(app.make("info-store").stdout.splitlines()[-1])
    if store["memory"] == "eeprom":
        words = flashing.words("avrdude")
        assert "-D" in words or words.index("hfuse:w:0x91:m") < len(words) - 1
        assert words[-1].startswith("flash:w:")
        return
    linked = symbols(app.elf)
    assert store["address"] == linked["_rom_start_addr"] + linked["_slot_aux_offset"]
    written = flashing.written(linked["_rom_start_addr"])
    for start, data in written.items():
        assert start + len(data) <= store["address"] or start >= store["address"] + store["size"]
    for address, data in programmers.segments(app.elf).items():
        # An ELF segment may have gaps, which a HEX file leaves out.
        for at in (address, address + len(data) - 1):
            found = [w[at - start] for start, w in written.items() if 0 <= at - start < len(w)]
            assert found == [data[at - address]], f"{at:#x} is not flashed"


@pytest.mark.parametrize("board", WITH_INTERNAL_STORE)
def test_the_default_programmer_writes_the_firmware_and_keeps_the_store(board, tmp_path):
    app = firmware(board)
    flashing = programmers.flash(app, tmp_path)
    if board in REFUSED:
        assert flashing.result.returncode != 0 and not flashing.calls
        assert REFUSED[board] in flashing.result.stdout
    else:
        assert_store_kept(app, flashing)


def test_j_link_keeps_the_store_of_a_cc2538(tmp_path):
    app = firmware("firefly")
    assert_store_kept(app, programmers.flash(app, tmp_path, PROGRAMMER="jlink"))


@pytest.mark.parametrize("board", ["firefly", "nrf52840dk", "atmega256rfr2-xpro"])
def test_riots_own_command_would_lose_it(board, tmp_path):
    app = firmware(board)
    flashing = programmers.flash(app, tmp_path, TORPOR_MAY_ERASE=1)
    assert flashing.result.returncode == 0 and flashing.calls
    with pytest.raises((AssertionError, ValueError)):
        assert_store_kept(app, flashing)


@pytest.mark.parametrize("programmer", ["openocd", "pyocd", "jlink"])
def test_a_locked_nrf52_is_not_erased(programmer, tmp_path):
    app = firmware("nrf52840-mdk" if programmer == "pyocd" else "nrf52840dk")
    flashing = programmers.flash(app, tmp_path, PROGRAMMER=programmer, LOCKED=1)
    assert flashing.result.returncode != 0 and not flashing.erases_all()
    assert "TORPOR_MAY_ERASE=1" in flashing.result.stdout
    assert not flashing.words("JLinkExe")
    assert programmer != "pyocd" or "auto_unlock=false" in flashing.words("pyocd")


@pytest.mark.parametrize(("fuse", "flashed"), [("0x91", True), ("", False)])
def test_the_avrs_fuse_is_written_only_when_it_is_known_to_be_wrong(fuse, flashed, tmp_path):
    flashing = programmers.flash(firmware("atmega256rfr2-xpro"), tmp_path, HIGH_FUSE=fuse)
    words = " ".join(flashing.words("avrdude"))
    assert "hfuse:w" not in words and ("flash:w" in words) == flashed


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"SLOT_AUX_LEN": 0x8000}, "overlap the CC2538's boot configuration"),
        ({"SLOT_AUX_LEN": 0x8000, "SLOT_AUX_OFFSET": 0x70000}, "firmware overlaps the store"),
        ({"CFLAGS": "-DCONFIG_TORPOR_STORE_OFFSET=8192"}, "larger than SLOT_AUX_LEN"),
    ],
)
def test_an_overlap_is_a_link_error(settings, cause):
    app = boards.built_for("tests/riot/flashing", "openmote-b", **settings)
    result = app.make("all", check=False)
    assert result.returncode != 0 and cause in result.stdout


def test_riotboots_slots_on_a_cc2538_are_whole_pages_and_leave_the_store_in_its_place(tmp_path):
    plain = firmware("firefly")
    settings = {"USEMODULE": "riotboot_flashwrite", "FEATURES_REQUIRED": "riotboot"}
    app = boards.built_for("tests/riot/flashing", "firefly", **settings)
    app.make("riotboot")
    assert app.make("info-store").stdout == plain.make("info-store").stdout
    slots = [symbols(app.output / f"firefly/riotboot_files/slot{n}.elf") for n in (0, 1)]
    ends = [slot["_rom_offset"] + slot["_fw_rom_length"] for slot in slots]
    assert [end % 2048 for end in ends] == [0, 0] and ends[1] <= 0x77800

    # Building the boot loader would write into RIOT's checkout, so a slot stands in for the image.
    slot = next((app.output / "firefly/riotboot_files").glob("slot0.*.bin"))
    written = programmers.flash(app, tmp_path, f"FLASHFILE={slot}").written(0x200000)
    assert written.keys() == {0x200000, 0x27F800}
    assert written[0x27F800] == plain.elf.with_suffix(".bin").read_bytes()[-2048:]

    # The boot loader is built apart, and is told only SLOT_AUX_LEN.
    reserved = slots[0]["_slot_aux_len"]
    loader = App(Path(RIOTBASE, "bootloaders/riotboot"), "firefly", SLOT_AUX_LEN=reserved)
    loader.output = app.output
    assert int(loader.make("info-debug-variable-SLOT1_OFFSET").stdout.split()[-1], 0) == ends[0]

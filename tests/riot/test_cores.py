"""The tests of tests/core, as Cortex-M0 code on QEMU and, as far as they fit, on a real board."""

import inspect
import re
import sys
from types import SimpleNamespace

import pytest

from core.dtls import test_handover
from core.ipsec import test_against_scapy, test_codec, test_ike, test_keys, test_policy
from support import enlarged, ipsec, riot
from support.paths import ROOT
from support.riot import App

APP = "tests/riot/cores"
CASE_SECONDS = 300
NEWLIB_ERRNO = SimpleNamespace(EBADMSG=77, ENOTSUP=134)
VERDICT = r"verdict: ([\w, ]+)"
# Each repeats its work for every write or byte, which is too slow on an emulated Cortex-M0.
SWEEPS = {
    "a_cut_anywhere_in_a_command_never_runs_it_twice",
    "a_cut_anywhere_in_a_rotation_leaves_a_working_device",
    "a_cut_anywhere_in_the_brokers_flash_never_revives_a_reading",
    "a_reset_is_whole_or_absent_after_a_cut",
    "no_damaged_byte_brings_back_an_older_value",
    "no_edited_or_cut_reading_passes",
    "no_power_cut_delivers_a_reading_twice",
}


def cases(enlarged_too=True):
    listing = (ROOT / APP / "cases/Makefile").read_text()
    for name in re.findall(r"\w+/test_\w+", listing if enlarged_too else listing.split("ifeq")[0]):
        source = (ROOT / f"tests/core/{name}.c").read_text()
        for case in re.findall(r"^TEST\((\w+)\)", source, re.MULTILINE):
            if case not in SWEEPS:
                yield pytest.param(case, id=f"{name.replace('/test_', '-')}-{case}")


@pytest.fixture(scope="module")
def elf():
    return App(APP, "microbit", ENLARGED=1).build()


@pytest.mark.parametrize("case", list(cases()))
def test_emulated(elf, spawn, case):
    board = spawn(*enlarged.qemu(elf))
    board.expect("ready")
    board.send(case)
    verdict = board.expect(f"{VERDICT}|kernel panic", CASE_SECONDS)[1]
    if verdict and verdict.startswith("skipped"):
        pytest.skip(verdict.removeprefix("skipped, "))
    assert verdict == "passed", board.output


@pytest.fixture(scope="module")
def terminal():
    app = App(APP)
    app.flash()
    with app.terminal(None) as opened:
        yield opened


if riot.HARDWARE:

    @pytest.mark.board
    @pytest.mark.parametrize("case", list(cases(enlarged_too=False)))
    def test_on_the_board(terminal, case):
        terminal.sendline("")
        terminal.expect("ready")
        terminal.sendline(case)
        terminal.expect(VERDICT + r"\r?\n", timeout=CASE_SECONDS)
        if terminal.match[1] == "out of memory":
            pytest.skip(f"it needs more RAM than {riot.BOARD} has")
        assert terminal.match[1] == "passed", terminal.before


@pytest.fixture
def emulated_drivers(elf, tmp_path, monkeypatch):
    def built(source):
        name = (ROOT / source).stem
        script = tmp_path / name
        script.write_text(f'#!/bin/sh\nexec {sys.executable} {enlarged.__file__} {elf} {name} "$@"')
        script.chmod(0o755)
        return script

    for module in (ipsec, test_handover):
        monkeypatch.setattr(module, "built", built)
    monkeypatch.setattr(test_codec, "errno", NEWLIB_ERRNO)


@pytest.fixture
def node(emulated_drivers):
    with ipsec.Driver() as driver:
        yield driver


def with_emulated_drivers(module, *fixtures):
    """A class of the module's tests, and of those of its fixtures that are named."""
    members = {
        name: staticmethod(member)
        for name, member in vars(module).items()
        if name.startswith("test_") and callable(member)
    }
    for name in fixtures:
        members[name] = pytest.fixture(staticmethod(inspect.unwrap(getattr(module, name))))
    return pytest.mark.usefixtures("emulated_drivers")(type("Test", (), members))


TestHandover = with_emulated_drivers(test_handover, "blank", "sensor")
TestIpsecAgainstScapy = with_emulated_drivers(test_against_scapy)
TestIpsecKeys = with_emulated_drivers(test_keys, "host")
TestIpsecPolicy = with_emulated_drivers(test_policy, "host")
TestIke = with_emulated_drivers(test_ike, "link")
TestSixlowpanSec = with_emulated_drivers(test_codec)

"""One image: the sensor takes provisioning while its store is blank, and never after."""

import contextlib
import json
import os
import pty
import select
import termios
import tty
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from support import samr21, site, store_image, zep
from support.riot import App
from support.samr21.survey import assert_headroom, wake
from torpor.cli import main
from torpor.commands import image, provision

SENSOR, CLIENT = 2, 3
RECORD_KEY = 0x0400
COSE_SIGN1 = b"\xd2"


@pytest.fixture(scope="module")
def firmware():
    return App("apps/sleepy_sensor", samr21.BOARD, HEALTH=1).build()


@pytest.fixture
def air(tmp_path):
    with zep.Air(tmp_path) as made:
        yield made


def await_prompt(chip, since=0):
    chip.run_until(lambda: chip.console[since:].endswith(b"blank> "), 30)


def converse(chip, line):
    """All that the console says, up to its next prompt or a reboot."""
    said, boots = len(chip.console), len(chip.resets)
    chip.type(line)
    chip.run_until(lambda: chip.console[said:].endswith(b"blank> ") or chip.resets[boots:], 30)
    return bytes(chip.console[said:])


def answer(chip, line):
    return converse(chip, line).decode().removesuffix("blank> ").strip()


@contextlib.contextmanager
def terminal():
    device, port = pty.openpty()
    tty.setraw(port)
    try:
        yield device, port
    finally:
        os.close(device)
        os.close(port)


def run_provision(chip, *flags, speed=termios.B115200):
    """`torpor provision` on the chip's console, which understands one speed only."""
    with terminal() as (device, port), ThreadPoolExecutor() as pool:
        arguments = [os.ttyname(port), *map(str, flags)]
        run = pool.submit(CliRunner().invoke, provision.command, arguments)
        typed = b""
        while not run.done():
            if select.select([device], [], [], 0.05)[0]:
                typed += os.read(device, 1024)
            if typed.endswith(b"\n"):
                if termios.tcgetattr(port)[4] == speed:
                    os.write(device, converse(chip, typed.decode().strip()))
                typed = b""
    return run.result()


@pytest.mark.parametrize("speed", [termios.B115200, termios.B500000], ids=["115200", "500000"])
def test_one_command_gives_a_working_enrolled_sensor(air, firmware, tmp_path, speed):
    router = site.start_router(air, window=False)
    flags = ["--broker", router.identity, "--allow", tmp_path / "allow", "--name", "Cellar"]
    with samr21.boot(firmware, air, SENSOR, seeded=False) as chip:
        await_prompt(chip)
        result = run_provision(chip, *flags, speed=speed)
        assert result.exit_code == 0, result.output
        assert_headroom(chip.stack_use())
        (identity,) = (tmp_path / "allow").read_text().split()
        assert result.stdout == identity + "\n"
        assert "Cellar" in (tmp_path / "allow.names").read_text()
        assert site.shell(router, f"broker allow {identity}") == "ok"
        wake(chip)
        router.expect(f"{identity} registered")
        assert chip.sleep.enabled == {"RTC"}

        said, store = len(chip.console), store_image.decode(chip.store())
        chip.reset("power")
        wake(chip)
        assert len(chip.console) == said and chip.sleep.enabled == {"RTC"}
        assert store_image.decode(chip.store())[RECORD_KEY] == store[RECORD_KEY]


def test_a_power_cut_before_the_end_leaves_the_console_open(firmware):
    chip = samr21.boot(firmware, seeded=False)
    await_prompt(chip)
    assert answer(chip, "torpor done") == "error: the random generator has no seed"
    assert answer(chip, f"torpor seed {os.urandom(32).hex()}") == "ok"
    identity = answer(chip, "torpor id")
    chip.reset("power")
    await_prompt(chip, len(chip.console))
    assert answer(chip, "torpor id") == identity
    assert chip.radio.sent == []


def test_bad_lines_are_named_or_ignored(firmware):
    chip = samr21.boot(firmware, seeded=False)
    await_prompt(chip)
    assert answer(chip, f"torpor kit {'1' * 1024}") == ""
    assert answer(chip, "torpor seed 12").startswith("error: a seed is")
    assert answer(chip, f"torpor broker {'g' * 32}").startswith("error: a broker's")
    assert "lacks torpor_sensor_commands" in answer(chip, "torpor controller a0")
    assert answer(chip, "torpor rotate").startswith("error: use seed")
    assert answer(chip, f"torpor kit {'1' * 256}") == "ok"


@pytest.mark.parametrize("settings", [{"HEALTH": 1}, {"ALGORITHM": "es256"}], ids=str)
def test_a_sensor_starts_from_a_store_that_the_host_built(air, tmp_path, settings):
    app = App("apps/sleepy_sensor", samr21.BOARD, **settings)
    router = site.start_router(air)
    (tmp_path / "layout").write_text(app.make("info-store").stdout.splitlines()[-1])
    flags = ["-o", tmp_path, "--broker", router.identity]
    result = CliRunner().invoke(image.command, [str(tmp_path / "layout"), *map(str, flags)])
    (identity,) = result.stdout.split()
    with samr21.boot(app.build(), air, SENSOR, seeded=False) as chip:
        address = json.loads((tmp_path / "layout").read_text())["address"]
        chip.flash.load(address, (tmp_path / f"{identity}.bin").read_bytes())
        wake(chip)
        router.expect(f"{identity} registered")
        site.start_client(air, CLIENT, identity).expect(f"{identity}/button .* verified, trusted")
        assert not chip.console


@pytest.mark.parametrize("way", ["console", "image"])
def test_the_owner_that_a_board_is_given_decrypts_it(air, tmp_path, monkeypatch, way):
    def torpor(*args):
        result = CliRunner().invoke(main, args)
        assert result.exit_code == 0, result.output
        return result.stdout

    monkeypatch.chdir(tmp_path)
    app, router = App("apps/sleepy_sensor", samr21.BOARD, PRIVATE=1), site.start_router(air)
    owner = ["--owner", torpor("reader", "owner.key").strip()]
    with samr21.boot(app.build(), air, SENSOR, seeded=False) as chip:
        if way == "console":
            await_prompt(chip)
            result = run_provision(chip, *owner)
            assert result.exit_code == 0, result.output
            identity = result.stdout.strip()
        else:
            (tmp_path / "layout").write_text(
                layout := app.make("info-store").stdout.splitlines()[-1]
            )
            identity = torpor("image", "layout", "-o", ".", *owner).strip()
            chip.flash.load(
                json.loads(layout)["address"], (tmp_path / f"{identity}.bin").read_bytes()
            )
        wake(chip)
        router.expect(f"{identity} registered")
        while not site.get(air, "ps", "data", identity, "button").startswith(COSE_SIGN1):
            wake(chip)  # the radio may lose an unconfirmed reading
    for kind, *topic in (["key"], ["envelope"], ["data", "button"]):
        (tmp_path / kind).write_bytes(site.get(air, "ps", kind, identity, *topic))
    flags = ["--key", "key", "--key", "owner.key", "--keys-from", "envelope", "--pins", "none"]
    assert "verified, decrypted" in torpor("inspect", "data", *flags)

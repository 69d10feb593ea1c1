"""A signed command makes a sleeper install firmware through RIOT's SUIT."""

import contextlib
import json
import re
import signal
import sqlite3
import subprocess
from types import SimpleNamespace

import pytest

from support import netns, site, suit, zep
from support.operator_host import Operator
from support.process import eventually
from support.riot import App, symbols

SENSOR = 2
COMPONENT = "/nvm0/firmware"
SMALL_IMAGE = b"not a program" * 20
SIGNATURE_SIZE = 64
FLASH_SIZE = {"nrf52840dk": 0x100000, "samr21-xpro": 0x40000}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return suit.make_key(tmp_path_factory.mktemp("suit") / "keys")


def sensor_app(keys, board, **settings):
    app = App("apps/sleepy_sensor", board, USEMODULE="torpor_update", **settings)
    app.env["SUIT_KEY_DIR"] = str(keys)
    return app


@pytest.fixture(scope="module")
def elf(keys):
    """A restart clears a native node's environment, so the settings are built in."""
    flags = "-DCONFIG_TORPOR_SENSOR_CONFIRM_EVERY=1"
    settings = {"ALGORITHM": "es256", "BROKER": zep.HOST, "INTERVAL": 1, "CFLAGS": flags}
    return sensor_app(keys, "native64", **settings).build()


def power_on(field):
    """Native restarts by running argv[0]. As that names the download, it acts as a loader."""
    launcher = ["bash", "-c", 'exec -a "$0" "$@"', field.slot, field.elf]
    field.sensor = field.air.start(SENSOR, *launcher)
    return field.sensor.expect(r"identity (\w{32})")[1]


@pytest.fixture(scope="module")
def running(tmp_path_factory, keys, elf):
    folder = tmp_path_factory.mktemp("field")
    gateway, provision = site.firmware("gateway"), site.firmware("provision")
    (folder / "nvm0").mkdir()
    with netns.Network() as network:
        host = network.host()
        zep.uplink(host)
        with zep.Air(folder, host=host) as air:
            operator = Operator(host, air.spawn, folder)
            server = suit.FileServer(air.spawn, folder / "files", zep.HOST, keys)
            field = SimpleNamespace(air=air, elf=elf, operator=operator, server=server)
            field.slot = folder / "nvm0/firmware"

            node = air.spawn(provision, "--mtd", air.flash(SENSOR))
            node.expect("provision: ready")
            controller = operator.make_controller("es256")
            assert site.shell(node, f"torpor controller {controller}") == "ok"
            node.kill()

            air.start(site.ROUTER, gateway, "tap0", flash=False).expect("router: up")
            field.identity = power_on(field)
            operator.start_broker(field.identity)
            field.sensor.expect("confirmed", 120)
            yield field


@pytest.fixture
def field(running):
    """The sensor has an empty slot, which must be executable before SUIT writes to it."""
    running.slot.unlink(missing_ok=True)
    running.slot.touch(0o755)
    return running


def update(field, url, *flags):
    return field.operator.send(field.identity, "update", url, *flags)


def assert_refused(field, url, cause):
    restarts = field.sensor.output.count("REBOOT")
    code, output = update(field, url, "--unchecked")
    assert code == 1 and re.search(f"{cause}.* verified", output), output
    wake_ups = field.sensor.output.count("confirmed")
    eventually(lambda: field.sensor.output.count("confirmed") >= wake_ups + 2)
    assert field.sensor.output.count("REBOOT") == restarts


def test_a_manifest_signed_by_another_key_is_refused(field, tmp_path):
    url = field.server.publish(101, SMALL_IMAGE, COMPONENT, keys=suit.make_key(tmp_path / "other"))
    assert_refused(field, url, "no key that the firmware trusts")
    assert field.slot.read_bytes() == b""


def test_an_empty_envelope_is_no_success(field):
    assert_refused(field, field.server.put("empty", b"\xa0"), "no key that the firmware trusts")


def test_a_manifest_for_another_board_is_refused(field):
    url = field.server.publish(102, SMALL_IMAGE, COMPONENT, device_class="samr21-xpro")
    assert_refused(field, url, "another vendor, class or slot")
    assert field.slot.read_bytes() == b""


def test_a_changed_image_and_a_missing_one_are_told_apart(field):
    url = field.server.publish(103, SMALL_IMAGE, COMPONENT)
    field.server.put("103.bin", SMALL_IMAGE.upper())
    assert_refused(field, url, "not the one in the manifest")
    (field.server.folder / "103.bin").unlink()
    assert_refused(field, url, "image could not be downloaded")


def test_a_wrong_url_is_named(field):
    assert_refused(field, f"{field.server.root}/absent", "manifest could not be downloaded")
    assert_refused(field, "http://[::1]/manifest", "bad argument")
    assert_refused(field, "7", "bad argument")


def fnv1a(data):
    value = 0x811C9DC5
    for byte in data:
        value = (value ^ byte) * 0x01000193 % 2**32
    return value


def change_queued_command(field, change):
    """Plays a dishonest broker, by editing its database."""
    field.operator.broker.stop()
    with contextlib.closing(sqlite3.connect(field.operator.folder / "state/broker.db")) as db, db:
        query = "SELECT key, value FROM items WHERE instr(value, CAST('coap://' AS BLOB))"
        ((key, value),) = db.execute(query)
        changed = change(value)
        checksum = fnv1a(key.to_bytes(8, "little") + changed)
        row = changed, checksum, key
        db.execute("UPDATE items SET value = ?, checksum = ? WHERE key = ?", row)
    field.operator.start_broker(field.identity)
    return value


def test_the_device_ignores_an_unsigned_command(field):
    url = field.server.publish(104, SMALL_IMAGE, COMPONENT)
    field.server.put("104.bin", SMALL_IMAGE.upper())
    field.sensor.kill()
    counter = update(field, url, "--no-wait")[1].strip()
    signed = change_queued_command(field, lambda row: row[:-SIGNATURE_SIZE] + bytes(SIGNATURE_SIZE))
    power_on(field)
    for _ in range(3):
        field.sensor.expect("confirmed")
    assert "suit" not in field.sensor.output
    assert field.operator.torpor("receipt", field.identity, counter)[0] == 3

    # Only the signature was amiss: with it, the same command starts the download.
    change_queued_command(field, lambda _: signed)
    _, output = field.operator.torpor("receipt", field.identity, counter, "--wait", "5m")
    assert "not the one in the manifest" in output and "suit" in field.sensor.output


def test_a_power_cut_in_the_download_is_reported(field):
    url = field.server.publish(105, bytes(1 << 20), COMPONENT)
    counter = update(field, url, "--no-wait")[1].strip()
    eventually(lambda: field.slot.stat().st_size > 0)
    field.sensor.stop(signal.SIGKILL)
    assert power_on(field) == field.identity
    _, output = field.operator.torpor("receipt", field.identity, counter, "--wait", "5m")
    assert "interrupted" in output


def test_the_new_firmware_keeps_identity_and_counters_and_refuses_older_ones(field, tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "image", field.elf], check=True)
    image = (tmp_path / "image").read_bytes().replace(b"This is RIOT!", b"This is next!")
    url = field.server.publish(10, image, COMPONENT)

    code, output = update(field, url)
    assert code == 0 and "done  verified" in output, output
    field.sensor.expect("This is next!")
    assert field.slot.read_bytes() == image
    assert field.sensor.expect(r"identity (\w{32})")[1] == field.identity
    first = int(field.sensor.expect(r"reading (\d+): confirmed")[1])
    before, _ = field.sensor.output.split("REBOOT")
    assert first > max(map(int, re.findall(r"reading (\d+)", before)))
    _, line = field.operator.torpor("watch", "--count", 1, "--json")
    reading = json.loads(line)
    assert reading["status"] == "verified" and reading["counter"] >= first

    assert_refused(field, url, "not newer")
    assert_refused(field, field.server.publish(9, SMALL_IMAGE, COMPONENT), "not newer")
    assert field.slot.read_bytes() == image


def store_region(found):
    return found["_slot_aux_offset"], found["_slot_aux_len"]


@pytest.mark.parametrize("board", FLASH_SIZE)
def test_both_slots_leave_the_store_where_it_was(board, keys, tmp_path):
    app = sensor_app(keys, board, STANDBY=1)
    app.make("-j2", "suit/publish", "APP_VER=1", f"SUIT_COAP_FSROOT={tmp_path}")
    assert len(list(tmp_path.rglob("riot.suit.latest.bin"))) == 1

    plain = App("apps/sleepy_sensor", board).make("info-debug-variable-SLOT_AUX_LEN")
    size = int(plain.stdout.split()[-1], 0)
    start, taken = FLASH_SIZE[board] - size, 0
    assert size > 0
    for slot in ("slot0", "slot1"):
        found = symbols(app.output / board / f"riotboot_files/{slot}.elf")
        assert store_region(found) == (start, size)
        assert "torpor_update_command" in found and found["_rom_offset"] > taken
        taken = found["_rom_offset"] + found["_fw_rom_length"]
    assert taken <= start


def test_the_one_hop_network_is_refused_with_the_reason(keys):
    result = sensor_app(keys, "nrf52840dk", NETWORK="onehop").make("all", check=False)
    assert result.returncode != 0 and "torpor_update downloads over GNRC" in result.stdout

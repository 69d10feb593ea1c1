"""The `torpor` shell command, and what a provisioned sensor then does."""

import os
import re

import aiocoap
import cbor2
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.hashes import SHA256

from support import site, zep
from support.riot import BOARD, HARDWARE, App
from support.site import start_client, start_router, start_sensor

SENSOR, CLIENT = 2, 3
STORE_SIZE = 65536


@pytest.fixture
def air(tmp_path):
    with zep.Air(tmp_path) as made:
        yield made


def provision(air, *lines, options=()):
    """The answers of the provisioning image, run on the sensor's flash."""
    node = air.spawn(site.firmware("provision"), "--mtd", air.flash(SENSOR), *options)
    node.expect("provision: ready")
    answers = []
    for line in lines:
        node.send(f"torpor {line}")
        answers.append(node.expect(r"^(?:> )*(ok|identity \w{32}|error: .*)$")[1])
    node.kill()
    return answers


def test_a_board_without_entropy_makes_no_key_until_it_is_seeded(air):
    seed = os.urandom(32)
    lines = ["id", f"seed {'00' * 32}", f"seed {seed.hex()}", "id", "reset", "id"]
    unseeded, blank, seeded, first, reset, second = provision(air, *lines, options=["--seed=1"])
    assert unseeded == "error: the random generator has no seed"
    assert blank.startswith("error: a seed is")
    assert seeded == reset == "ok"
    assert first.startswith("identity") and second.startswith("identity") and first != second
    assert seed not in air.flash(SENSOR).read_bytes()


@pytest.mark.board
def test_the_identity_outlasts_a_reboot_and_flashing_but_not_a_reset(tmp_path):
    without_overlay = {"SLOT_AUX_LEN": 8192} if BOARD == "microbit" else {}
    app = App("apps/provision", BOARD, ALGORITHM="es256", **without_overlay)
    app.flash()
    if HARDWARE:
        # Earlier firmware may have left anything in the store's flash.
        with app.terminal(None) as terminal:
            terminal.expect("provision: ready")
            terminal.sendline("store format --lose-keys")
            terminal.expect("formatted")
            terminal.expect("provision: ready")
            terminal.sendline("torpor reset")
            terminal.expect(r"ok\r?\n")

    def identity_after(*lines):
        with app.terminal(tmp_path / "flash") as terminal:
            for line in (*lines, "id"):
                terminal.sendline(f"torpor {line}")
                terminal.expect(r"identity (\w{32})" if line == "id" else r"ok\r?\n")
            return terminal.match[1]

    first = identity_after(f"seed {os.urandom(32).hex()}")
    # The emulated micro:bit has no programmer that keeps a part of the flash.
    if BOARD != "microbit":
        app.flash()
    assert identity_after() == first
    assert identity_after("reset") != first


def test_a_reset_erases_what_other_firmware_left_in_the_backlogs_flash(air):
    (first,) = provision(air, "id")
    image = air.flash(SENSOR).read_bytes()
    air.flash(SENSOR).write_bytes(image[:STORE_SIZE].ljust(len(image), b"U"))
    refused, reset, second = provision(air, "id", "reset", "id")
    assert "the backlog's flash holds something else" in refused
    assert reset == "ok" and second.startswith("identity") and second != first


def test_bad_values_are_named_and_change_nothing(air):
    (identity,) = provision(air, "id")
    before = air.flash(SENSOR).read_bytes()
    causes = {
        "seed 1234": "a seed is",
        f"broker {'g' * 32}": "a broker's identity is",
        f"broker {'1' * 31}": "a broker's identity is",
        f"broker {'0' * 32}": "a broker's identity is",
        "controller a0": "a controller is",
        f"kit {'1' * 34}": "a kit path is",
        f"kit {'1' * 288}": "a kit path is",
        "reset now": "use id",
    }
    for answer, cause in zip(provision(air, *causes), causes.values(), strict=True):
        assert answer.startswith(f"error: {cause}")
    assert air.flash(SENSOR).read_bytes() == before
    assert provision(air, f"kit {'Ab' * 128}", "id") == ["ok", identity]


def test_a_provisioned_pin_refuses_another_broker(air):
    router = start_router(air)
    provision(air, f"broker {'1' * 32}")
    sensor = start_sensor(air, SENSOR, "full sensor")
    for _ in range(3):
        sensor.expect("queued")
    sensor.kill()
    assert "registered" not in router.output
    provision(air, f"broker {router.identity}")
    start_sensor(air, SENSOR, "full sensor").expect("confirmed")


def test_rotation_keeps_the_identity_and_a_reset_changes_every_address(air):
    router = start_router(air)
    client = start_client(air, CLIENT)
    sensor = start_sensor(air, SENSOR, "full sensor")
    client.expect(f"{sensor.identity}.* verified")
    sensor.kill()

    assert provision(air, "rotate", "id") == ["ok", f"identity {sensor.identity}"]
    rotated = start_sensor(air, SENSOR, "full sensor")
    router.expect("rotated its key")
    number = int(rotated.expect(r"reading (\d+): confirmed")[1])
    while int(client.expect(r"#(\d+) .* verified, pinned")[1]) < number:
        pass
    rotated.kill()

    assert provision(air, "reset") == ["ok"]
    start = len(air.captured)
    reborn = start_sensor(air, SENSOR, "full sensor", broker=zep.address(site.ROUTER))
    assert reborn.identity != sensor.identity
    client.expect(f"{reborn.identity}.* verified, first use")
    assert not air.frames(SENSOR, start)
    old = zep.eui64(SENSOR)
    # The router may still probe the neighbour that it knew.
    frames = [frame for frame in air.frames(start=start) if frame.destination != old]
    assert not [frame for frame in frames if old in frame.data or old[::-1] in frame.data]


def command(key, number, target, name, argument):
    protected = cbor2.dumps({1: -7, -65537: 5, -65538: number})
    payload = cbor2.dumps([bytes.fromhex(target), 100000, name, argument])
    signed = key.sign(cbor2.dumps(["Signature1", protected, b"", payload]), ec.ECDSA(SHA256()))
    signature = b"".join(half.to_bytes(32, "big") for half in utils.decode_dss_signature(signed))
    return cbor2.dumps(cbor2.CBORTag(18, [protected, {}, payload, signature]))


def test_commands_write_an_actuator_and_set_the_clock(air):
    key = ec.generate_private_key(ec.SECP256R1())
    point = key.public_key().public_numbers()
    cose_key = {1: 2, -1: 1, -2: point.x.to_bytes(32, "big"), -3: point.y.to_bytes(32, "big")}
    assert provision(air, f"controller {cbor2.dumps(cose_key).hex()}") == ["ok"]
    start_router(air)
    sensor = start_sensor(air, SENSOR, "full sensor", confirm_every=1)
    sensor.expect("confirmed")
    client = start_client(air, CLIENT)
    client.send("clock set 1800001000")

    orders = [
        ("saul", ["heater", 0, 40000]),
        ("saul", ["nothing", 0, 0]),
        ("saul", ["heater", 0, 1]),
        ("time", 1800000000),
    ]
    for number, order in enumerate(orders, 1):
        request = aiocoap.Message(
            code=aiocoap.POST,
            uri_path=("ps", "cmd", sensor.identity),
            content_format=18,
            payload=command(key, number, sensor.identity, *order),
        )
        assert site.request(air, request).code.is_successful()
    age = client.expect(r"temperature 31\.\d\d Cel: verified, .* age (\d+) s")[1]
    assert 900 < int(age) < 1100
    assert re.findall("heater .*", sensor.output) == ["heater on"]

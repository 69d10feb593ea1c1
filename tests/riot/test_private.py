"""Private topics on RIOT: sensors, the router's broker and a reader, on native and the SAM R21."""

import ast
import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cbor2
import pytest

from support import page_reader as page
from support import samr21, site, wire, zep
from support.riot import App
from support.samr21.survey import assert_headroom, checked_stacks, provision, wake

SENSOR, CLIENT = 2, 3
EXPIRY = 100_000
FAILED, DOOR_OPEN = 1, 1


@pytest.fixture
def air(tmp_path):
    with zep.Air(tmp_path, lossless=True) as made:
        yield made


def reader_text(point):
    return (point + hashlib.sha256(point).digest()[:4]).hex()


class Owner:
    """Owns and controls one sensor, through the router's broker."""

    def __init__(self, air):
        self.air, self.key, self.controller = air, page.Owner(), wire.Key()
        self.settings = [
            f"owner {self.key.public}",
            f"controller {cbor2.dumps(self.controller.cose).hex()}",
        ]
        self.counter = 0

    def get(self, kind, *end):
        return site.get(self.air, "ps", kind, self.identity, *end)

    def meet(self, identity):
        self.identity = identity
        self.cose_key = cbor2.loads(self.get("key"))
        self.keys = self.key.open(self.get("envelope"), self.cose_key)

    def share(self, client_text, topic):
        point = bytes.fromhex(client_text[:64])
        assert client_text == reader_text(point)
        self.counter += 1
        payload = self.keys.grant(point, 0, [self.keys.topic(topic, 0)])
        grant = self.controller.sign(page.GRANT, self.counter, payload)
        site.post(self.air, grant, "ps", "grant", self.identity)

    def command(self, name, argument):
        self.counter += 1
        hidden = self.keys.argument(self.counter, EXPIRY, name, argument)
        order = wire.command(
            self.controller, self.keys.identity, self.counter, name, hidden, EXPIRY
        )
        site.post(self.air, order, "ps", "cmd", self.identity)

    def outcome(self):
        _, (_, digest, (result, answer)) = wire.parts(self.get("cmd", str(self.counter)))
        return result, self.keys.open_answer(digest, answer)


def private_sensor(air, interval=3600):
    """A running sensor, and its owner."""
    owner = Owner(air)
    site.provision(air, SENSOR, *owner.settings)
    sensor = site.start_sensor(air, SENSOR, "private sensor", interval=interval)
    return sensor, owner


def test_a_script_with_only_cbor2_and_cryptography_decrypts_a_reading(air, tmp_path):
    site.start_router(air)
    sensor, owner = private_sensor(air, interval=10**7)
    sensor.expect("confirmed")
    owner.identity = sensor.identity
    paths = [tmp_path / name for name in ("key", "envelope", "data")]
    for path in paths:
        path.write_bytes(owner.get(path.name, *["climate"][: path.name == "data"]))

    script = Path(page.__file__)
    nodes = ast.walk(ast.parse(script.read_text()))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    names = {(getattr(node, "module", None) or node.names[0].name) for node in imports}
    assert {name.split(".")[0] for name in names} - sys.stdlib_module_names == {
        "cbor2",
        "cryptography",
    }
    command = [sys.executable, "-I", script, owner.key.secret.hex(), *paths]
    assert re.fullmatch(r"\d+ temperature=21\.\d\d\n", subprocess.check_output(command, text=True))


def test_a_sensor_without_an_owner_sends_nothing(air):
    site.start_router(air)
    site.start_sensor(air, SENSOR, "private sensor").expect("the sensor has no owner")
    assert site.recorded_updates(air, SENSOR) == []


def test_the_client_reads_what_is_shared_with_the_key_that_it_made(air):
    site.start_router(air)
    sensor, owner = private_sensor(air, interval=2)
    sensor.expect("confirmed")
    owner.meet(sensor.identity)
    client = site.start_client(air, CLIENT)
    client.expect("/climate verified, private")
    client.send("reader")
    public = client.expect(r"reader (\w{72})")[1]
    client.kill()

    owner.share(public, "climate")
    site.start_client(air, CLIENT).expect(r"temperature 21\.\d\d Cel: verified, decrypted")


def test_the_smallest_private_sensor_takes_its_owner_and_publishes_within_its_stacks():
    checked_stacks(App("apps/sleepy_sensor", samr21.BOARD, PRIVATE=1).build(), page.Owner())


def test_the_freezer_s_door_and_command_are_private_within_its_stacks(air):
    router, owner = site.start_router(air), Owner(air)
    elf = App("apps/cold_chain", samr21.BOARD, PRIVATE=1).build()
    with samr21.boot(elf, air, SENSOR, seeded=False) as chip:
        provision(chip, *owner.settings)
        wake(chip)
        owner.meet(router.expect(r"(\w{32}) registered")[1])
        chip.run(10)
        chip.run_until(lambda: chip.in_standby and chip.sleep.radio == "SLEEP")
        owner.command("defrost", 20)
        chip.button.drive(False)
        chip.run(30)
        assert_headroom(chip.stack_use())
    assert owner.outcome() == (FAILED, [DOOR_OPEN])
    door = page.decrypt(owner.get("data", "door"), owner.cose_key, owner.keys.topic)
    assert door[-1][2] == {"open": True}
    assert b"1.2.0" in owner.get("data", "device")


def test_the_router_takes_readings_and_grants_within_its_stacks(air):
    elf = App("apps/border_router", samr21.BOARD, UPLINK="none", PRIVATE=1).build()
    with samr21.boot(elf, air, site.ROUTER, seeded=False) as chip, ThreadPoolExecutor() as pool:
        chip.expect("border router: up")
        chip.type(f"broker seed {os.urandom(32).hex()}")
        chip.expect("broker: identity")
        chip.type("broker open 900 8")
        sensor, owner = private_sensor(air, interval=10**7)
        chip.run_until(lambda: "confirmed" in sensor.output)

        def share():
            owner.meet(sensor.identity)
            owner.share(reader_text(page.Owner().points[0]), "climate")
            return page.decrypt(owner.get("data", "climate"), owner.cose_key, owner.keys.topic)

        shared = pool.submit(share)
        chip.run_until(shared.done)
        assert 21 <= shared.result()[0][2]["temperature"] < 22
        assert_headroom(chip.stack_use())


def test_the_client_decrypts_within_its_stacks(air):
    site.start_router(air)
    sensor, owner = private_sensor(air, interval=5)
    sensor.expect("confirmed")
    owner.meet(sensor.identity)
    elf = App("apps/pubsub_client", samr21.BOARD, PRIVATE=1).build()
    with samr21.boot(elf, air, CLIENT, seeded=False) as chip:
        chip.expect("client: up")
        chip.type("reader")
        assert "seed" in chip.expect(r"reader \w{72}|error: .*")[0]
        chip.type(f"reader seed {os.urandom(32).hex()}")
        owner.share(chip.expect(r"reader (\w{72})|error: .*")[1], "climate")
        chip.type(f"watch [{zep.address(site.ROUTER, 'fe80::')}]")
        assert "decrypted" in chip.expect("verified.*|refused.*|error.*")[0]
        assert_headroom(chip.stack_use())

"""The sensor's key lives in PSA Crypto, through registration, rotation and factory reset."""

import functools
import json
import os
import subprocess

import cbor2
import cwt
import pytest

from support import page_reader, site
from support.paths import TORPOR
from support.pubsub import Broker
from support.riot import App, symbols

BACK_ENDS = {
    "monocypher": {"ALGORITHM": "ed25519"},
    "micro-ecc": {"ALGORITHM": "es256"},
    "element": {"ALGORITHM": "es256", "ELEMENT": 1},
}


@functools.cache
def firmware(name):
    return App("tests/riot/psa", "native64", **BACK_ENDS[name]).build()


class Device:
    def __init__(self, spawn, folder, broker, back_end):
        self.flash = folder / "flash"
        self._spawn, self._broker, self._elf, self.node = spawn, broker, firmware(back_end), None

    def boot(self):
        if self.node:
            self.node.kill()
        env = os.environ | {"TORPOR_BROKER": f"[::1]:{self._broker.port}"}
        self.node = self._spawn(self._elf, "--mtd", self.flash, env=env)
        return self.node.expect("opened: (.*)")[1]

    def ask(self, line):
        self.node.send(line)
        return self.node.expect(
            r"^(?:> )*(?:(?:published|keys|nonce|torn): |identity |(?=ok|error))(.*)"
        )[1]


@pytest.fixture
def broker(spawn, tmp_path):
    return Broker(spawn, tmp_path / "broker")


@pytest.fixture
def device(spawn, tmp_path, broker):
    return functools.partial(Device, spawn, tmp_path, broker)


def served_key(broker, identity):
    """The sensor's present key, with which `cwt` has verified its present reading."""
    client = broker.client()
    jwk = json.loads(client.get(f"/ps/key/{identity}", accept=50))
    key = cwt.COSEKey.from_jwk(jwk | {"alg": "EdDSA" if jwk["kty"] == "OKP" else "ES256"})
    assert b"level" in cwt.COSE.new().decode(client.get(f"/ps/data/{identity}/level"), key)
    return jwk


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_a_key_s_whole_life(back_end, device, broker, tmp_path):
    sensor = device(back_end)
    assert sensor.boot() == "ready"
    identity, seen = sensor.ask("torpor id"), []
    for keys in ("guarded none", "none guarded", "guarded none"):
        if seen:
            assert sensor.ask("torpor rotate") == "ok"
        assert (sensor.ask("publish 1"), sensor.boot()) == ("confirmed", "ready")
        assert (sensor.ask("publish 2"), sensor.ask("keys")) == ("confirmed", keys)
        assert served_key(broker, identity) not in seen
        seen.append(served_key(broker, identity))
    assert ("element: signs" in sensor.node.output) == (back_end == "element")
    listed = subprocess.check_output([TORPOR, "list", broker.uri, "--pins", tmp_path / "pins"])
    assert b"level 2" in listed and b"verified" in listed

    assert sensor.ask("torpor rotate") == sensor.ask("torpor reset") == "ok"
    assert sensor.boot() == "ready"
    assert (sensor.ask("publish 3"), sensor.ask("keys")) == ("confirmed", "guarded none")
    assert sensor.ask("torpor id") != identity
    assert served_key(broker, sensor.ask("torpor id")) not in seen


@pytest.mark.parametrize("back_end", ["monocypher", "element"])
def test_private_readings_outlast_a_rotation(back_end, device, broker, monkeypatch):
    monkeypatch.setenv("TORPOR_PRIVATE", "1")
    sensor, owner, client = device(back_end), page_reader.Owner(), broker.client()
    sensor.boot()
    assert "no owner" in sensor.ask("publish 1")
    assert sensor.ask(f"torpor owner {owner.public}") == sensor.ask("torpor rotate") == "ok"
    assert sensor.ask("publish 2") == "confirmed"

    identity = sensor.ask("torpor id")
    key = cbor2.loads(client.get(f"/ps/key/{identity}"))
    keys = owner.open(client.get(f"/ps/envelope/{identity}"), key)
    ((_, _, values),) = page_reader.decrypt(
        client.get(f"/ps/data/{identity}/level"), key, keys.topic
    )
    assert values == {"level": 2}


def test_neither_keys_nor_nonces_come_from_riot_s_random(device):
    sensor, identities = device("micro-ecc"), set()
    for _ in range(2):
        sensor.flash.unlink(missing_ok=True)
        sensor.boot()
        identities.add(sensor.ask("torpor id"))
    assert len(identities) == 2
    assert len({sensor.ask("nonce"), sensor.ask("nonce"), ""}) == 3


def test_a_torn_file_does_not_block_its_slot_and_a_lost_key_is_not_replaced(device):
    sensor = device("monocypher")
    sensor.boot()
    assert (sensor.ask("tear 1"), sensor.ask("torpor rotate")) == ("0", "ok")
    assert (sensor.ask("publish 1"), sensor.ask("tear 1")) == ("confirmed", "0")
    assert sensor.boot() != "ready"
    assert sensor.ask("torpor id").startswith("error")
    assert (sensor.ask("torpor reset"), sensor.boot()) == ("ok", "ready")
    assert sensor.ask("publish 2") == "confirmed"


def test_a_key_in_the_store_serves_until_the_next_rotation(device, spawn):
    sensor = device("micro-ecc")
    earlier = spawn(site.firmware("provision"), "--mtd", sensor.flash)
    earlier.expect("provision: ready")
    earlier.send("torpor id")
    identity = earlier.expect(r"identity (\w{32})")[1]
    earlier.kill()
    sensor.boot()
    assert (sensor.ask("publish 1"), sensor.ask("keys")) == ("confirmed", "none none")
    assert (sensor.ask("torpor rotate"), sensor.ask("keys")) == ("ok", "none guarded")
    assert (sensor.ask("publish 2"), sensor.ask("torpor id")) == ("confirmed", identity)


def test_it_links_for_the_nrf52840_and_takes_the_cryptocell_unless_told():
    modules = "torpor_sign_psa torpor_sensor_rotation"
    default = App("apps/sleepy_sensor", "nrf52840dk", USEMODULE=modules)
    assert "psa_cryptocell_310_ecc_ed25519" in default.make("info-modules").stdout.split()
    software = App(
        "apps/sleepy_sensor",
        "nrf52840dk",
        USEMODULE=f"{modules} torpor_sign_psa_software",
        ALGORITHM="ed25519 es256",
    )
    assert {"psa_sign_message", "psa_sign_hash"} <= symbols(software.build()).keys()

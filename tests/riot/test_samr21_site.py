"""The samr21-xpro firmware of the applications with a shell, on a model of the chip."""

import os

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from support import samr21, site, zep
from support.riot import App
from support.samr21.survey import assert_headroom, wake
from torpor.signed.keys import PublicKey

SENSOR, OTHER_SENSOR, CLIENT = 2, 3, 4


@pytest.fixture
def air(tmp_path):
    with zep.Air(tmp_path) as made:
        yield made


def boot(app, air, number, **settings):
    elf = App(f"apps/{app}", samr21.BOARD, **settings).build()
    return samr21.boot(elf, air, number, seeded=False)


def answer(chip, line):
    chip.type(line)
    return chip.expect(r"\bok\b|identity \w{32}|error: .*")[0].strip()


def test_the_provisioning_image_writes_the_store_that_the_sensor_runs_on(air):
    controller = PublicKey.of(ec.generate_private_key(ec.SECP256R1()).public_key()).to_cose()
    with boot("provision", None, SENSOR, ALGORITHM="ed25519 es256") as chip:
        chip.expect("provision: ready")
        assert answer(chip, "torpor id") == "error: the random generator has no seed"
        assert answer(chip, f"torpor seed {os.urandom(32).hex()}") == "ok"
        first = answer(chip, "torpor id")
        assert answer(chip, "torpor rotate") == "ok"
        assert answer(chip, "torpor reset") == "ok"
        assert answer(chip, f"torpor controller {controller.hex()}") == "ok"
        _, identity = answer(chip, "torpor id").split()
        assert identity not in first
        assert_headroom(chip.stack_use())
        store = chip.store()

    router = site.start_router(air)
    with boot("sleepy_sensor", air, SENSOR, ALGORITHM="ed25519") as sensor:
        sensor.load_store(store)
        wake(sensor)
    router.expect(f"{identity} registered")


def test_the_router_serves_both_kinds_of_sensor_within_its_stacks(air):
    with boot("border_router", air, site.ROUTER, UPLINK="none") as chip:
        chip.expect("border router: up")
        assert answer(chip, f"broker seed {os.urandom(32).hex()}") == "ok"
        chip.expect(r"broker: identity")
        assert answer(chip, "broker open 900 8") == "ok"
        for number, kind in ((SENSOR, "sensor"), (OTHER_SENSOR, "full sensor")):
            sensor = site.start_sensor(air, number, kind, interval=5, confirm_every=1)
            chip.run_until(lambda sensor=sensor: "confirmed" in sensor.output)
            sensor.kill()
        client = site.start_client(air, CLIENT)
        chip.run_until(lambda: "verified" in client.output)
        for line in ("broker rotate", f"broker revoke {sensor.identity}", "broker status"):
            assert not answer(chip, line).startswith("error")
        assert_headroom(chip.stack_use())


def test_the_client_verifies_both_kinds_of_signature_within_its_stacks(air):
    site.start_router(air)
    sensors = [site.start_sensor(air, SENSOR, interval=5)]
    sensors += [site.start_sensor(air, OTHER_SENSOR, "full sensor", interval=5)]
    for sensor in sensors:
        sensor.expect("confirmed")
    with boot("pubsub_client", air, CLIENT) as chip:
        chip.expect("client: up")
        chip.type(f"watch [{zep.address(site.ROUTER, 'fe80::')}]")
        for sensor in sensors:
            chip.expect(rf"{sensor.identity}/climate .*: verified")
        assert_headroom(chip.stack_use())

"""The sleepy sensor's samr21-xpro firmware on a model of the chip, beside a native router."""

import functools
import itertools

import aiocoap
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from support import samr21, site, store_image, zep
from support.riot import App
from support.samr21 import survey, waking
from support.samr21.survey import assert_headroom, wake
from torpor.signed.keys import PublicKey
from torpor.signed.orders import Order

SENSOR, CLIENT = 2, 3
INTERVAL = 60
JITTER = INTERVAL / 32
CONFIRM_EVERY = 16
PATIENCE = 120
RADIO_PATIENCE = 10
SAFE_VOLTS = 2.0
SECONDS_PER_BYTE = 8 / 250_000
RECORD_KEY, RECORD_CONTROLLER = 0x0400, 0x0403
POWER_ON, WATCHDOG = 1, 4

FIRMWARE = {
    "ed25519": {"HEALTH": 1},
    "fast": {"ALGORITHM": "ed25519_fast"},
    "patient": {"HEALTH": 1, "CFLAGS": "-DCONFIG_TORPOR_SENSOR_RADIO_PATIENCE=3600"},
    "gnrc": {"NETWORK": "gnrc"},
    "es256": {"ALGORITHM": "es256"},
    "full": {"ALGORITHM": "ed25519 es256", "NETWORK": "gnrc", "LTO": 0, "USEMODULE": site.OPTIONS},
}


@functools.cache
def firmware(name="ed25519"):
    return App("apps/sleepy_sensor", samr21.BOARD, **FIRMWARE[name]).build()


@pytest.fixture
def air(tmp_path):
    with zep.Air(tmp_path) as made:
        yield made


@pytest.fixture
def router(air):
    return site.start_router(air)


@pytest.fixture
def chip(air, router, request):
    with samr21.boot(firmware(getattr(request, "param", "ed25519")), air, SENSOR) as made:
        yield made


def counters(chip):
    """Those of the updates on the air, in order. A retransmission counts once."""
    frames = (zep.Frame(0, frame + bytes(2)) for frame in chip.radio.sent)
    messages = map(aiocoap.Message.decode, filter(None, map(site.udp_payload, frames)))
    updates = dict.fromkeys(
        (each.mid, each.payload) for each in messages if each.code == aiocoap.PUT
    )
    return [int.from_bytes(payload[1:3], "big") for _, payload in updates]


def rising(numbers):
    return all(one < other for one, other in itertools.pairwise(numbers))


def causes(chip):
    return [reset.cause for reset in chip.resets]


def registered(router):
    return router.expect(r"(\w{32}) registered")[1]


def test_a_blank_store_makes_no_key_and_sends_nothing(air, router):
    with samr21.boot(firmware(), air, SENSOR, seeded=False) as chip:
        chip.run(seconds=2 * PATIENCE)
    assert store_image.decode(chip.store()) == {}
    assert chip.radio.sent == []
    assert (chip.sleep.radio, causes(chip)) == ("SLEEP", ["power"])


@pytest.mark.parametrize("name", ["ed25519", "fast", "es256", "gnrc"])
def test_a_seeded_sensor_registers_and_its_readings_arrive(air, router, name):
    with samr21.boot(firmware(name), air, SENSOR) as chip:
        wake(chip)
        identity = registered(router)
        client = site.start_client(air, CLIENT, identity)
        for _ in range(3):
            client.expect(rf"{identity}/button #{counters(chip)[-1]} pressed 0: verified, trusted")
            wake(chip)
    assert RECORD_KEY in store_image.decode(chip.store())
    assert len(counters(chip)) >= 4 and rising(counters(chip))


def test_the_readmes_example_rests_in_standby_and_its_readings_arrive(air, router):
    with samr21.boot(App("apps/minimal", samr21.BOARD).build(), air, SENSOR) as chip:
        wake(chip, 2)
        client = site.start_client(air, CLIENT, registered(router))
        client.expect(r"temperature 21\.50 Cel: verified, trusted")
        assert (chip.sleep.radio, chip.sleep.enabled) == ("SLEEP", {"RTC"})
        assert_headroom(chip.stack_use())


def test_between_readings_it_is_in_standby_and_wakes_once(chip):
    wake(chip, 2)
    start, sent = len(chip.sleeps) - 1, len(chip.radio.sent)
    wake(chip, CONFIRM_EVERY)

    rests = [sleep for sleep in chip.sleeps[start:-1] if sleep.mode == "STANDBY"]
    for rest in rests:
        assert (rest.radio, rest.enabled, rest.woken_by) == ("SLEEP", {"RTC"}, "RTC")
    wake_ups = [rest.start + rest.length for rest in rests]
    for one, other in itertools.pairwise(wake_ups):
        assert other - one == pytest.approx(INTERVAL, abs=2 * JITTER + 0.1)
    assert len({frame[3:] for frame in chip.radio.sent[sent:]}) == len(rests) == CONFIRM_EVERY
    assert all("WDT" in sleep.enabled for sleep in chip.sleeps[start:] if sleep.mode != "STANDBY")


def test_the_cpu_sleeps_while_the_frame_is_on_the_air(chip):
    wake(chip, 3)
    sent = len(chip.radio.sent)
    wake_up = waking.next_wake_up(chip)
    assert wake_up.idle > len(chip.radio.sent[sent]) * SECONDS_PER_BYTE


def test_a_frame_sent_while_it_sleeps_is_lost(air, chip):
    wake(chip)
    (frame,) = site.udp_frames(site.STRANGER, SENSOR, b"too early")
    air.inject(frame)
    site.ask(air, b"\x40\x00\x12\x34")  # its answer shows that the frame has gone out
    heard = len(chip.radio.received)
    chip.run_until(lambda: chip.radio.received[heard:], 2 * CONFIRM_EVERY * INTERVAL)
    assert frame not in chip.radio.received


def test_without_a_router_it_still_rests_and_joins_later(air):
    with samr21.boot(firmware(), air, SENSOR) as chip:
        wake(chip)
        assert (chip.sleep.radio, chip.sleep.enabled) == ("SLEEP", {"RTC"})
        router = site.start_router(air)
        chip.run_until(lambda: counters(chip), 3600)
        registered(router)
    assert causes(chip) == ["power"]


def test_a_jammed_radio_ends_in_a_restart_and_then_a_rest(air, router, chip):
    wake(chip, 2)
    rest, sent = chip.sleep, len(chip.radio.sent)
    chip.radio.jam()
    chip.run_until(lambda: chip.resets[1:])
    assert chip.seconds - (rest.start + rest.length) == pytest.approx(RADIO_PATIENCE, abs=1)
    wake(chip)
    assert (chip.sleep.radio, len(chip.radio.sent)) == ("SLEEP", sent)
    before = counters(chip)
    chip.run_until(lambda: len(counters(chip)) > len(before))
    assert causes(chip) == ["power", "software"]
    assert rising(counters(chip))


@pytest.mark.parametrize("chip", ["patient"], indirect=True)
def test_a_hang_ends_in_a_watchdog_reset_that_the_sensor_reports(air, router, chip):
    wake(chip, 2)
    identity = registered(router)
    client = site.start_client(air, CLIENT, identity)
    health = rf"{identity}/health #(\d+)"
    client.expect(rf"{health} battery 3\.(299|300) V: verified")
    client.expect(rf"{health} reset {POWER_ON}: verified")
    before, rest = counters(chip), chip.sleep

    chip.radio.jam()
    chip.run_until(lambda: chip.resets[1:])
    assert PATIENCE < chip.seconds - (rest.start + rest.length) < PATIENCE + 20
    wake(chip, 2)
    assert causes(chip) == ["power", "watchdog"]
    assert int(client.expect(rf"{health} reset {WATCHDOG}: verified")[1]) > before[-1]
    assert len(counters(chip)) > len(before) and rising(counters(chip))


def test_below_the_safe_voltage_it_writes_no_flash_and_repeats_no_counter(air, router, chip):
    wake(chip)
    identity = registered(router)
    store, before = chip.store(), len(counters(chip))
    chip.volts = SAFE_VOLTS - 0.05
    wake(chip, 12)
    reserved = counters(chip)
    assert 0 < len(reserved) - before < 12

    chip.reset("brown-out")
    wake(chip, 3)
    assert counters(chip) == reserved
    assert chip.store() == store

    chip.volts = SAFE_VOLTS + 0.05
    wake(chip, 2)
    assert len(counters(chip)) > len(reserved) and rising(counters(chip))
    assert min(change.volts for change in chip.flash.writes + chip.flash.erases) > SAFE_VOLTS
    client = site.start_client(air, CLIENT, identity)
    client.expect(rf"{identity}/button #{counters(chip)[-1]} .*: verified")


@pytest.mark.parametrize("name", ["ed25519", "fast", "es256", "gnrc"])
def test_every_stack_keeps_headroom(name):
    assert_headroom(survey.stacks(firmware(name)))


@pytest.mark.parametrize(
    "controller",
    [ed25519.Ed25519PrivateKey.generate(), ec.generate_private_key(ec.SECP256R1())],
    ids=["ed25519", "es256"],
)
def test_every_stack_keeps_headroom_for_a_command_that_rotates_the_key(air, router, controller):
    with samr21.boot(firmware("full"), air, SENSOR) as chip:
        chip.seed([(RECORD_CONTROLLER, PublicKey.of(controller.public_key()).to_cose())])
        wake(chip)
        identity = registered(router)
        order = Order(1, identity, 100_000, "rotate", None).signed_by(controller)
        path = ("ps", "cmd", identity)
        request = aiocoap.Message(
            code=aiocoap.POST, uri_path=path, content_format=18, payload=order
        )
        assert site.request(air, request).code.is_successful()
        chip.reset("pin")
        wake(chip, 2)
        router.expect("rotated its key")
        assert_headroom(chip.stack_use())


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("4220 0006 8030 0068", "register at 0x42000080 is not modelled"),
        ("ffb0 ffb0 fee7", "isr_stack of .* overflowed"),
        ("0120 0068", "hard fault"),
    ],
    ids=["unknown register", "stack overflow", "unaligned load"],
)
def test_the_model_refuses_what_it_does_not_cover(code, complaint):
    chip = samr21.boot(firmware())
    chip.flash.load(chip.firmware.symbols["reset_handler_default"] & ~1, bytes.fromhex(code))
    with pytest.raises(samr21.Fault, match=complaint):
        chip.run(1)

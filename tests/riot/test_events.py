"""Interrupts, other threads and an event queue around the sensor, on native."""

import errno

import pytest

from support import site, zep
from support.riot import App

SENSOR = 2
SENT, CONFIRMED, QUEUED = 0, 1, 2


@pytest.fixture
def air(tmp_path):
    with zep.Air(tmp_path, lossless=True) as made:
        yield made


@pytest.fixture(params=[{}, {"TORPOR_QUEUE": 1}], ids=["loop", "queue"])
def start(request, air):
    def started(interval=0, **env):
        elf = App("tests/riot/events", "native64").build()
        node = air.start(SENSOR, elf, env=request.param | env | {"TORPOR_INTERVAL": interval})
        node.expect("sample")
        return node

    return started


def attempt(node, what):
    node.send(f"try {what}")
    return int(node.expect(r"result (-?\d+)")[1])


def test_an_interrupt_or_the_interval_ends_the_sleep(start):
    node = start()
    attempt(node, "wake")
    node.expect("sample")
    assert node.output.count("sample") == 2
    node.kill()
    node = start(interval=1)
    node.expect("sample")
    node.expect("sample")


def test_publishing_from_a_second_thread_leaves_the_watchdog_at_rest(air, start):
    site.start_router(air)
    node = start()
    assert attempt(node, "publish") == CONFIRMED
    attempt(node, "outlast")
    assert "REBOOT" not in node.output


def test_posting_never_waits_and_a_full_mailbox_says_so(air, start):
    site.start_router(air)
    node = start()
    taken = attempt(node, "mail 1000")
    assert 30 < taken < 1000
    assert "posted" not in node.output.partition("result")[0]
    for _ in range(taken):
        assert node.expect("posted 0: (.*)")[1] == "confirmed"


def test_the_sleeper_retries_what_another_thread_had_to_queue(air, start):
    node = start()
    assert attempt(node, "publish") == QUEUED
    site.start_router(air).expect("registered")
    site.start_client(air, 3).expect(r"/event #\d+ n 0.*verified")


def test_an_urgent_reading_on_a_routine_topic_is_retried_and_confirmed(air, start):
    node = start(TORPOR_ROUTINE=1)
    assert attempt(node, "urgent") == QUEUED
    site.start_router(air).expect("registered")
    site.start_client(air, 3).expect(r"/event #\d+ n 0.*verified")
    assert [attempt(node, how) for how in ("urgent", "publish")] == [CONFIRMED, SENT]


def test_a_command_can_post_but_not_publish(air, start):
    controller = site.Controller(air)
    controller.provision(SENSOR)
    router = site.start_router(air)
    node = start()
    assert attempt(node, "ask") == CONFIRMED
    identity = router.expect(r"(\w{32}) registered")[1]
    controller.post(identity, "nest")
    assert attempt(node, "ask") == CONFIRMED
    node.expect("posted 0: confirmed")
    assert controller.result(identity) == [0, -errno.EDEADLK, 0]

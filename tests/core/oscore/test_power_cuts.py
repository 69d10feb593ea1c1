"""A short run of what `make bench SUITE=oscore` runs at length."""

import json

import pytest

from support.driver import ask

FAILURES = ("repeated_nonces", "accepted_replays", "handshakes_after_reboot", "stuck")


def simulate(cuts, flaw):
    return json.loads(ask("tests/core/oscore/cuts_driver.c", [f"{cuts} 1 {flaw}"])[0])


def test_no_cut_repeats_a_nonce_admits_a_replay_or_costs_a_handshake():
    counts = simulate(300, "none")
    assert counts["requests"] and counts["responses"] and counts["handshakes"]
    assert not {name: counts[name] for name in FAILURES if counts[name]}


@pytest.mark.parametrize(
    ("flaw", "failure"),
    [
        ("counter", "repeated_nonces"),
        ("window", "accepted_replays"),
        ("context", "handshakes_after_reboot"),
    ],
)
def test_the_simulation_notices_a_forgotten_record(flaw, failure):
    assert simulate(60, flaw)[failure] > 0

"""A few of the random histories that `make bench SUITE=tools` runs by the hundred."""

from support.histories.machine import run_histories
from support.histories.programs import Lab


def test_every_output_agrees_with_what_the_sensors_sent():
    with Lab() as lab:
        outcomes = run_histories(lab, 6, 1)
    assert len(outcomes) >= 3
    for outcome in outcomes:
        assert outcome.mismatch is None, str(outcome)

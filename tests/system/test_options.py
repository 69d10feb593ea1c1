"""What the command lines of all daemons have in common."""

import pytest

from support.pubsub import run

ROLES = ["dtls", "dtls-access", "ipsec", "ipsec-node", "serial"]
COMMANDS = ["torpor-broker", "torpor-sensor", *(f"torpor-gateway {role}" for role in ROLES)]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_the_commands_own(command):
    assert command in run(*command.split(), "--help").stdout


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("word", ["--colour", "stray"])
def test_an_unknown_word_is_named(command, word):
    refusal = run(*command.split(), word, check=2)
    assert f"'{word}'" in refusal.stderr and "see --help" in refusal.stderr
    assert not refusal.stdout

"""`torpor advise`."""

import itertools
import re

import pytest

from torpor.cost.mechanisms import SERVICES
from torpor.cost.suites import LEVELS

SOUND_SUITE = re.compile(r"TLS_(PSK|ECDHE_(PSK|ECDSA|RSA))_WITH_(AES_\d+_(CCM|GCM)|CHACHA20)")


def names(advice):
    return [budget["name"] for budget in advice["fitting"]]


def test_it_ranks_every_family_by_battery_life(ask):
    advice = ask("advise --board nrf52840dk --latency 1h")
    lives = [budget["results"]["life"]["value"] for budget in advice["fitting"]]
    assert lives == sorted(lives, reverse=True)
    assert advice["choice"]["name"] == names(advice)[0]
    families = {"signed-ed25519", "batch-ed25519", "esp", "dtls-delegated", "dtls-psk", "tls-psk"}
    assert families <= set(names(advice))


def test_only_signatures_are_verifiable_through_a_broker(ask):
    advice = ask("advise --need broker")
    assert all(name.startswith(("signed", "batch")) for name in names(advice))
    assert advice["ruled_out"]["esp"] == ["not verifiable through a broker"]
    hidden = set(names(ask("advise --need Broker,confidentiality")))
    assert hidden == {
        f"signed-ed25519{speed}-{kind}" for speed in ("", "-fast") for kind in ("sealed", "private")
    }


def results(advice, figure):
    values = (budget["results"][figure]["value"] for budget in advice["fitting"])
    return dict(zip(names(advice), values, strict=True))


def test_each_private_value_takes_more_room(ask):
    sent = (results(ask(f"advise --payload {size}"), "bytes") for size in ("4B", "8B"))
    one, two = (each["signed-ed25519-private"] - each["signed-ed25519"] for each in sent)
    assert 0 < one < two


def test_a_batch_is_advised_only_to_who_accepts_its_delay(ask):
    advice = ask("advise --need broker --interval 4min")
    assert advice["choice"]["name"] == "signed-ed25519-fast"
    assert "holds a reading back for up to 1 h" in advice["ruled_out"]["batch-ed25519"][0]
    for options, choice in {
        "--latency 59min": "signed-ed25519-fast",
        "--latency 61min": "batch-ed25519-fast",
        "--choose Batch-ed25519": "batch-ed25519",
    }.items():
        assert ask(f"advise --need broker --interval 4min {options}")["choice"]["name"] == choice


def test_the_small_stack_is_advised_where_gnrc_does_not_fit(ask):
    assert "torpor_onehop" not in ask("advise --need broker")["choice"]["makefile"]
    advice = ask("advise --need broker --flash 60000B")
    assert "signed-ed25519" in names(advice)
    assert "torpor_onehop" in advice["choice"]["makefile"]
    for obstacle in ("--peer internet", "--stack gnrc"):
        assert ask(f"advise --need broker --flash 60000B {obstacle}", status=1)["choice"] is None


def test_reporting_on_change_brings_its_module(ask, torpor):
    assert "torpor_sensor_change" not in ask("advise --need broker")["choice"]["makefile"]
    assert "torpor_sensor_change" in ask("advise --need broker --changing 5%")["choice"]["makefile"]
    assert "skip the unchanged readings" in torpor("advise --choose esp --changing 5%").stdout


def test_oscore_is_forward_secret_with_edhoc_and_keeps_its_keys_behind_a_nat(ask):
    assert ask("advise --need forward-secrecy")["ruled_out"]["oscore"] == ["no forward secrecy"]
    life, moving = (results(ask(f"advise {more}"), "life") for more in ("", "--reconnect 10min"))
    assert life["oscore"] > life["oscore-edhoc"] == moving["oscore-edhoc"]
    assert life["esp"] > moving["esp"]


def test_forward_secrecy_rules_out_keys_that_travel_under_a_lasting_one(ask):
    ruled_out = ask("advise --board nrf52840dk --need forward-secrecy")["ruled_out"]
    for name in ("dtls-psk", "tinydtls-psk", "dtls-delegated", "signed-ed25519-sealed"):
        assert ruled_out[name] == ["no forward secrecy"]
    assert "dtls-ecdhe-psk" not in ruled_out


@pytest.mark.parametrize("level", LEVELS)
def test_it_never_offers_a_broken_suite_or_level(ask, level):
    for role, need in itertools.product(("client", "server"), SERVICES[:3]):
        advice = ask(f"advise --board nrf52840dk --level {level} --role {role} --need {need}")
        for budget in advice["fitting"]:
            assert "TLS_" not in budget["summary"] or SOUND_SUITE.search(budget["summary"])
            assert "secp192" not in budget["summary"]
            assert level in ("low", "normal") or "Mbed TLS" in budget["summary"]
            assert level in ("low", "normal") or "_128_" not in budget["summary"]
        assert all(advice["ruled_out"].values())


def test_a_board_without_a_generator_gets_a_seed_and_no_plain_tinydtls(ask):
    advice = ask("advise --board samr21-xpro --choose esp")
    assert "torpor_crypto_seed" in advice["choice"]["makefile"]
    assert "can repeat after a reboot" in advice["ruled_out"]["tinydtls-psk"][0]
    assert "tinydtls-psk" in names(ask("advise --board nrf52840dk"))


def test_the_lowest_level_is_raised_with_a_warning(torpor):
    result = torpor("advise --level low")
    assert "level low is broken" in result.stderr
    assert result.stdout == torpor("advise").stdout


@pytest.mark.parametrize(
    ("options", "option"),
    [
        ("--flash 10kB", "--flash"),
        ("--ram 2KiB", "--ram"),
        ("--latency 1ms", "--latency"),
        ("--life 99years", "--life"),
        ("--interval 1ms", "--interval"),
        ("--need broker --life 15years", "--life|--latency"),
        ("--need broker --flash 10kB", "--flash"),
        ("--need broker --level high", "--need broker|--level normal"),
        ("--need forward-secrecy --flash 10kB --life 99years", "--flash .* --life"),
    ],
)
def test_when_nothing_fits_each_remedy_works(ask, options, option):
    advice = ask(f"advise {options}", status=1)
    assert advice["choice"] is None
    assert advice["relax"]
    for name, remedies in advice["relax"].items():
        remedy = " ".join(remedies)
        assert re.search(option, remedy)
        dropped = remedy.removeprefix("drop ")
        relaxed = options.replace(dropped, "") if dropped != remedy else f"{options} {remedy}"
        assert name in names(ask(f"advise {relaxed}"))


def test_a_limit_is_exact(ask):
    flash = ask("budget dtls-ecdhe-psk")[0]["results"]["flash"]["value"]
    assert "dtls-ecdhe-psk" in names(ask(f"advise --flash {flash}"))
    advice = ask(f"advise --flash {flash - 1}")
    assert advice["ruled_out"]["dtls-ecdhe-psk"] == [f"needs {flash:,} B of flash"]


def test_the_text_has_ranking_reasons_and_lines(torpor):
    text = torpor("advise --board nrf52840dk --choose dtls-ecdhe-ecdsa").stdout
    for words in ("battery life", "Bleichenbacher", "USEPKG += mbedtls", "cached_info", "dates"):
        assert words in text
    assert "Nothing fits" in torpor("advise --flash 10kB", status=1).stdout


def test_it_writes_what_it_prints(ask, tmp_path):
    choice = ask("advise --choose dtls-psk --write", tmp_path)["choice"]
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert written == {"torpor-choice.mk": choice["makefile"], **choice["files"]}


def test_writing_never_replaces_another_file(torpor, tmp_path):
    (tmp_path / "tls_choice.c").write_text("mine")
    result = torpor("advise --choose dtls-psk --write", tmp_path, status=2)
    assert "tls_choice.c exists" in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"tls_choice.c": "mine"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--need forward-secercy", "--need: 'forward-secercy' is no service; did you mean"),
        ("--stack small --peer internet", "--stack: the small stack reaches only the router"),
        ("--changing 10", "'--changing'"),
        ("--role sensor", "'--role'"),
        ("--flash -1", "'--flash'"),
        ("--flash 64", "'--flash'"),
        ("--ram 32,000", "'--ram'"),
        ("--ram 32k", "did you mean kB?"),
        ("--life 5", "'--life': '5' needs a unit"),
        ("--latency 1e999", "'--latency'"),
        ("--choose dtls-dhe-rsa", "--choose: dtls-dhe-rsa is ruled out"),
        ("--choose dtls-pks", "did you mean dtls-psk?"),
    ],
)
def test_bad_input_is_named(torpor, options, message):
    assert message in torpor(f"advise {options}", status=2).stderr


def test_it_says_when_the_broker_answers_for_a_server(torpor):
    sleeps, best = "the broker answers for it", "The best that answers by itself is oscore,"
    text = torpor("advise --role server --need confidentiality").stdout
    assert sleeps in text and best in text
    text = torpor("advise --role server --need broker").stdout
    assert sleeps in text and "by itself" not in text
    assert sleeps in torpor("budget signed-ed25519 --role server").stdout
    assert sleeps not in torpor("budget oscore --role server").stdout
    assert sleeps not in torpor("budget signed-ed25519").stdout

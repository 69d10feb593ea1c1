"""`torpor budget`, and board files."""

import random
from dataclasses import replace

import pytest

from torpor.cost import measurements, ship
from torpor.cost.board import SHIPPED, load_board
from torpor.cost.quantity import YEAR
from torpor.cost.results import Results, shipped_results
from torpor.errors import Unusable

ROUND_BOARD = """
core = "cortex-m0+"
voltage = "2 V"
clock = "10 MHz"
cycles_per_instruction = 2
cpu_current = "5 mA"
transmit_current = { value = "20 mA", origin = "measured", source = "our bench meter" }
receive_current = "10 mA"
sleep_current = "2 uA"
wake_time = "10 ms"
bit_rate = "250 kbit/s"
flash = "1 MiB"
ram = "64 KiB"
battery_capacity = "100 mAh"
self_discharge_per_year = "10 %"
"""


@pytest.fixture
def board(tmp_path):
    def write(text):
        (tmp_path / "mine.toml").write_bytes(text.encode())
        return tmp_path / "mine.toml"

    return write


@pytest.fixture
def value(ask):
    return lambda key, *words: ask(*words)[0]["results"][key]["value"]


def test_a_signed_reading_by_hand(ask, board):
    measured = measurements.shipped()
    cpu = 0.010 + measured["sign.ed25519_m0_instructions"] * 2 / 10e6
    transmit = (6 + measured["reading.frame_bytes"]) * 32e-6
    receive = 1984e-6
    coulombs = cpu * 5e-3 + transmit * 20e-3 + receive * 10e-3
    awake = cpu + transmit + receive
    amperes = (coulombs + (100 - awake) * 2e-6) / 100 + 360 * 0.1 / YEAR

    options = "--interval 100 --loss 0% --confirm 1000000000 --board"
    results = ask(f"budget signed-ed25519 {options}", board(ROUND_BOARD))[0]["results"]
    assert results["energy"]["value"] == pytest.approx(2 * coulombs)
    assert results["rate"]["value"] == pytest.approx(1 / awake)
    assert results["life"]["value"] == pytest.approx(360 / amperes)


@pytest.mark.parametrize(
    "burden",
    [
        "--interval 10s",
        "--payload 500B",
        "--loss 50%",
        "--listen 1%",
        "--confirm 1",
        "--session 1h",
        "--reconnect 1h",
        "--round-trip 2s",
        "--peer internet",
        "--role server",
        "--battery 500mAh",
        "--level high",
    ],
)
def test_each_burden_shortens_life(value, burden):
    line = "budget dtls-ecdhe-ecdsa"
    assert value("life", f"{line} {burden}") < value("life", line)


def test_resuming_is_cheaper_than_a_new_session(value):
    line = "budget dtls-ecdhe-ecdsa"
    assert value("life", f"{line} --reconnect 1h") > value("life", f"{line} --session 1h")


def test_a_signing_sensor_sleeps_even_as_a_server(value):
    line = "budget signed-es256"
    assert value("life", f"{line} --role server") == value("life", line)


def test_esp_fills_a_frame_where_a_capture_shows_it(value):
    """The `ipsec` benchmark fits 58 B of UDP payload, of which CoAP takes 11 B here."""
    line = "budget esp --peer internet --payload"
    assert [value("frames", line, 58 - 11 + more) for more in (0, 1)] == [1, 2]


def test_a_batch_trades_latency_for_life(value):
    assert value("life", "budget batch-ed25519") > value("life", "budget signed-ed25519")
    assert value("latency", "budget batch-ed25519") > 15 * 60


@pytest.mark.parametrize("changing", [0, 0.02, 0.5, 1])
def test_the_share_that_is_sent_on_change_is_that_of_a_simulation(value, changing):
    chance, samples, sent, silent = random.Random(1), 200_000, 0, 0
    for _ in range(samples):
        silent += 1
        if chance.random() < changing or silent == 30:
            sent, silent = sent + 1, 0

    line = "budget signed-ed25519 --silence 30min"
    waking = 0.002 * 4.6e-3 * 3
    on_change, always = value("energy", f"{line} --changing {changing:%}"), value("energy", line)
    assert (on_change - waking) / (always - waking) == pytest.approx(sent / samples, rel=0.02)


def test_a_batch_of_rare_changes_waits_longer(value):
    assert value("latency", "budget batch-ed25519 --changing 1%") > 15 * 3600


def test_options_add_up_and_a_sum_is_not_called_measured(ask):
    plain, both = (
        ask(f"budget signed-ed25519{suffix} --stack small")[0]["results"]["flash"]
        for suffix in ("", "-fast-sealed")
    )
    shipped = measurements.shipped()
    added = shipped["sign.fast_added_flash"] + shipped["footprint.seal_adds_flash"]
    assert (plain["value"], plain["origin"]) == (
        shipped["footprint.readme_example_flash"],
        "measured",
    )
    assert (both["value"], both["origin"]) == (plain["value"] + added, "modelled")


def test_every_figure_has_its_origin(ask, torpor):
    for budget in ask("budget --board nrf52840dk"):
        assert {figure["origin"] for figure in budget["results"].values()} == {"modelled"}
        assert sum(share["value"] for share in budget["shares"].values()) == pytest.approx(1)
        for name, figure in budget["inputs"].items():
            assert figure["origin"] in ("measured", "modelled")
            assert "instructions" not in name or "emulated Cortex-M" in figure["source"]
        assert all(figure["source"] for figure in budget["board"].values())
    lines = [line for line in torpor("budget esp").stdout.splitlines() if line.startswith("  ")]
    origins = ("measured", "datasheet", "assumed", "modelled")
    assert len(lines) > 30
    assert all(any(f"  {origin}" in line for origin in origins) for line in lines)


def test_a_pcs_instructions_never_reach_a_budget(ask, tmp_path):
    shipped = shipped_results()
    rows = [replace(row, instructions=1, record_per_byte=1e9) for row in shipped.rows]
    Results(shipped.about, rows).write_json(tmp_path / "profile.json")
    assert ask("budget --profile", tmp_path / "profile.json") == ask("budget")


def test_the_plot_names_each_mechanism(torpor, tmp_path):
    torpor("budget esp signed-es256 --plot", tmp_path / "life.svg")
    drawing = (tmp_path / "life.svg").read_text()
    assert all(word in drawing for word in ("esp", "signed-es256", "modelled"))


def test_the_shipped_figures_are_those_that_the_model_reads():
    figures = measurements.shipped()
    assert ship.used_figures({**figures, "sign.unused": 1}) == figures


def test_what_was_not_measured_is_never_guessed(ask, monkeypatch):
    gone = ("tls.psk_128_client_flash", "sign.es256_m0_instructions")
    figures = {key: value for key, value in measurements.shipped().items() if key not in gone}
    monkeypatch.setattr(measurements, "shipped", lambda: figures)
    assert "flash" not in ask("budget dtls-psk")[0]["results"]
    ruled_out = ask("advise --flash 1MB")["ruled_out"]
    assert ruled_out["dtls-psk"] == ["its flash and RAM were not measured"]
    assert ruled_out["signed-es256"] == ["no benchmark has measured sign.es256_m0_instructions"]


def test_a_board_file_may_change_one_figure_of_a_shipped_one(board):
    mine = load_board(str(board('based_on = "nrf52840dk"\nsleep_current = "9 µA"')))
    assert mine["sleep_current"] == pytest.approx(9e-6)
    assert mine.figures["sleep_current"].origin == "assumed"
    assert mine.figures["receive_current"] == load_board("nrf52840dk").figures["receive_current"]


@pytest.mark.parametrize(
    "save",
    [str.upper, lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n\r\n")],
    ids=["upper case", "byte-order mark", "blank lines and CRLF"],
)
def test_a_board_file_as_people_save_it(value, board, save):
    clean = value("life", "budget esp --board", board(ROUND_BOARD))
    assert value("life", "budget esp --board", board(save(ROUND_BOARD))) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sleep_current", "sleep_curent", "did you mean sleep_current?"),
        ('"2 uA"', "2", "sleep_current: '2' needs a unit"),
        ('"2 uA"', '"2 V"', "sleep_current: '2 V' has no unit of current"),
        ('"2 uA"', '"2,5 uA"', "sleep_current: '2,5 uA' is not a current"),
        ('"2 uA"', '"-2 uA"', "sleep_current: '-2 uA' is not between"),
        ('"2 uA"', '"20 mA"', "sleep_current is above cpu_current"),
        ("= 2\n", "= nan\n", "cycles_per_instruction"),
        ('voltage = "2 V"', "", "missing: voltage"),
        ("cortex-m0+", "avr", "core: 'avr' is unknown"),
        (', source = "our bench meter"', "", "transmit_current: source is missing"),
        ('"measured"', '"mesured"', "transmit_current.origin"),
        ("our bench", r"\u001b[2J", "control character"),
        ('"2 V"', "2 V", "line 3"),
    ],
)
def test_a_bad_board_file_is_refused_by_field(torpor, board, old, new, message):
    path = board(ROUND_BOARD.replace(old, new))
    assert message in torpor("budget --board", path, status=2).stderr


def test_a_damaged_board_file_never_crashes(board):
    chance = random.Random(2)
    text = SHIPPED["samr21-xpro"].read_text()
    refused = 0
    for _ in range(300):
        at = chance.randrange(len(text))
        damage = chance.choice(["", "[", "]", '"', "=", "\n", "{}", "e9", "0", "."])
        try:
            load_board(str(board(text[:at] + damage + text[at + chance.randrange(12) :])))
        except Unusable:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("signed-ed2551", "did you mean signed-ed25519?"),
        ("dtls-rsa", "Bleichenbacher"),
        ("esp --level high", "--level"),
        ("signed-es256 --interval 10ms", "--interval is too short"),
        ("batch-ed25519 --payload 100", "--payload"),
        ("--interval 0", "'--interval'"),
        ("--interval 5mm", "'--interval'"),
        ("--loss 5", "'--loss'"),
        ("--loss 100%", "'--loss'"),
        ("--battery 225", "'--battery'"),
        ("--board samr21", "did you mean samr21-xpro?"),
        ("--profile /nonexistent.json", "is not a result of"),
        ("esp --plot life.xyz", "--plot"),
    ],
)
def test_bad_input_is_named(torpor, options, message):
    assert message in torpor(f"budget {options}", status=2).stderr

"""`torpor watch` against a broker that lies."""

import csv
import itertools
import json
import time
from decimal import Decimal
from pathlib import Path

import cbor2
import pytest

from support.mock_broker import COUNTER, TOPIC, TYPE, Key, MockBroker, Signer
from support.paths import TORPOR
from support.process import eventually, free_port

KINDS = {
    "history": {},
    "first release": {"short_rows": True},
    "board": {"history": False, "echo": b"prove it"},
    "small blocks": {"history": False, "block_exponent": 2},
}


@pytest.fixture(params=KINDS)
def any_mock(request):
    with MockBroker(**KINDS[request.param]) as broker:
        yield broker


def replay(torpor, mock, count, *flags):
    result = torpor("watch", mock.uri, "--history", "--json", "-C", count, "-W", 60, *flags)
    return [json.loads(line, parse_float=Decimal) for line in result.stdout.splitlines()], result


def outcomes(lines):
    return [line.get("cause") or line["counter"] for line in lines]


def test_nothing_false_is_shown_as_verified_and_gaps_are_reported(any_mock, spawn):
    sensor, thief = Signer(), Key("thief")
    any_mock.publish(sensor, sensor.reading(5))
    watch = spawn(TORPOR, "watch", any_mock.uri + "/ps")
    watch.expect(r"/temp  #5  temp 21.50 Cel  verified, first use, age unknown$")
    edited = sensor.reading(6, "0.17").replace(b"\x21\x11", b"\x21\x12")
    for data, cause in [
        (sensor.reading(4), "replayed: counter 4 after 5"),
        (edited, "wrong signature"),
        (sensor.reading(5, "99"), "counter 5 was used for two"),
        (sensor.reading(6, topic="door"), "signed for another topic"),
        (sensor.reading(6)[:-3], "truncated"),
    ]:
        any_mock.publish(sensor, data)
        watch.expect(f"refused: {cause}")
    any_mock.serve_keys(sensor, thief)
    any_mock.publish(sensor, sensor.reading(6, key=thief))
    watch.expect(f"WARNING: THE KEY OF SENSOR {sensor.identity} HAS CHANGED")
    watch.expect("refused: wrong signature")
    any_mock.publish(sensor, sensor.reading(5))
    any_mock.publish(sensor, sensor.reading(8, time=1_700_000_000))
    watch.expect(r"#8  temp 21.50 Cel  2023-11-14T22:13:20Z  verified, first use$")
    watch.expect("missing 2 numbers, #6 to #7")
    assert watch.stop() == 0
    assert watch.output.count("verified") == 2


@pytest.mark.parametrize("history", [True, False])
def test_later_sensors_and_a_broker_that_forgot_its_observers(history, spawn):
    with MockBroker(history) as mock:
        first, second = Signer(1), Signer(2, "es256")
        mock.publish(first, first.reading(1))
        watch = spawn(TORPOR, "watch", mock.uri, "--count", 3)
        watch.expect("#1 ")
        eventually(lambda: mock.observers)
        mock.observers.clear()
        mock.publish(first, first.reading(2))
        mock.publish(second, second.reading(7))
        assert watch.wait() == 0
        assert f"{first.identity}/temp  #2" in watch.output
        assert f"{second.identity}/temp  #7" in watch.output


def test_pins_outlast_a_run(any_mock, torpor):
    sensor = Signer()
    any_mock.publish(sensor, sensor.reading(5))
    assert "verified, first use" in torpor("watch", any_mock.uri, "-C", 1).stdout
    assert "verified, pinned" in torpor("watch", any_mock.uri, "-C", 1).stdout
    any_mock.publish(sensor, sensor.reading(3))
    other = Signer(2)
    any_mock.publish(other, other.reading(1))
    shown = torpor("watch", any_mock.uri, "-C", 1, "-W", 60).stdout
    assert "refused: replayed: counter 3 after 5" in shown


def test_one_topic(any_mock, torpor):
    sensor = Signer()
    any_mock.publish(sensor, sensor.reading(1, topic="door"), "door")
    any_mock.publish(sensor, sensor.reading(2, time=1))
    shown = torpor("watch", f"{any_mock.uri}/ps/data/{sensor.identity}/temp", "-C", 1).stdout
    assert shown.endswith("#2  temp 21.50 Cel  1970-01-01T00:00:01Z  verified\n")


def test_resume_fills_the_gap_even_from_within_a_batch(mock, torpor):
    sensor = Signer()
    mock.publish(sensor, sensor.reading(1))
    torpor("watch", mock.uri, "-C", 1)
    mock.publish(sensor, sensor.batch(4, {2: 20, 3: 30}))
    mock.publish(sensor, sensor.reading(5))
    runs = [torpor("watch", mock.uri, "--resume", "--json", "-C", 1, "-W", 60) for _ in range(3)]
    assert [json.loads(run.stdout)["counter"] for run in runs] == [2, 3, 5]


def test_values_keep_their_digits(mock, torpor):
    sensor = Signer()
    values = ["21.50", "-0.001", "9223372036854775807", "0.9223372036854775807", "1E+30"]
    for counter, value in enumerate(values, 2**63):
        mock.publish(sensor, sensor.reading(counter, value))
    lines, result = replay(torpor, mock, len(values))
    assert [line["values"][0]["value"] for line in lines] == list(map(Decimal, values))
    assert '"value": 21.50,' in result.stdout


def test_a_batch_fills_gaps_and_repeats_nothing(mock, torpor):
    sensor = Signer()
    for data in (sensor.reading(1), sensor.reading(4), sensor.reading(70)):
        mock.publish(sensor, data)
    mock.publish(sensor, sensor.batch(71, {2: 20, 4: 40}, skipped=[(5, 65)]), served=False)
    lines, result = replay(torpor, mock, 4)
    assert outcomes(lines) == [1, 4, 70, 2]
    mock.publish(sensor, sensor.reading(72))
    lines, result = replay(torpor, mock, 5)
    assert outcomes(lines) == [1, 4, 70, 2, 72]
    assert [line["late"] for line in lines] == [False, False, False, True, False]
    assert "missing 1 number, #3:" in result.stderr
    assert result.stderr.count("gap") == 1


def test_rotation_retires_the_old_key(mock, torpor):
    sensor = Signer()
    mock.publish(sensor, sensor.reading(1))
    old = sensor.rotate(2, Key(2, "es256"))
    mock.serve_keys(sensor)
    for data in (sensor.reading(3, key=old), sensor.reading(2), sensor.reading(3)):
        mock.publish(sensor, data)
    lines, result = replay(torpor, mock, 2)
    assert outcomes(lines) == [
        1,
        "signed by a key retired at counter 2",
        "counter 2 belongs to a succession",
        3,
    ]
    assert result.stderr == ""


@pytest.mark.parametrize("lie", ["fork", "rollback"])
def test_a_stolen_retired_key_cannot_undo_a_pinned_rotation(mock, torpor, lie):
    sensor, thief = Signer(), Signer()
    sensor.rotate(2, Key(2))
    mock.publish(sensor, sensor.reading(3))
    torpor("watch", mock.uri, "-C", 1)
    if lie == "fork":
        thief.rotate(2, Key("thief"))
    mock.serve_keys(thief)
    mock.publish(sensor, thief.reading(4))
    mock.publish(sensor, sensor.reading(5))
    lines, result = replay(torpor, mock, 2)
    assert [line["status"] for line in lines] == ["verified", "refused", "verified"]
    assert ("fork at succession 1" if lie == "fork" else "retired") in lines[1]["cause"]
    assert ("WARNING" in result.stderr) == (lie == "fork")


def test_a_chain_must_start_at_the_identity_and_be_signed_by_both_keys(mock, torpor):
    stranger, unsigned, honest = Signer("stranger"), Signer(2), Signer(3)
    stranger.identity = Signer(1).identity
    stranger.rotate(1, Key("next"))
    unsigned.key.private = Key("thief").private
    unsigned.rotate(1, Key("next"))
    for sensor in (stranger, unsigned, honest):
        mock.publish(sensor, sensor.reading(2))
    lines, _ = replay(torpor, mock, 1)
    assert "does not belong to this identity" in lines[0]["cause"]
    assert "not signed by both" in lines[1]["cause"]


def test_signed_nonsense_is_refused(mock, torpor):
    sensor = Signer()
    header = {TYPE: 1, COUNTER: 1, TOPIC: "temp"}
    record = {0: "temp", 2: 1, -2: sensor.identity + ":"}
    template = ["temp", "temp", ""]
    cases = [
        (header | {TYPE: 6}, [record], "a receipt, not a reading"),
        (header | {COUNTER: -1}, [record], "no valid counter"),
        (header, [record | {-2: "0" * 32 + ":"}], "another sensor"),
        (header, [record | {1: "\x1b[2J"}], "unit"),
        (header, [record | {0: "a\nverified"}], "name"),
        (header, [record | {2: 1.5}], "not an exact decimal"),
        (header, [record | {2: Decimal("1E+999999")}], "out of range"),
        (header, [record | {-5: 100}], "fields that readings do not use"),
        (header, [], "SenML records"),
        (header, "x" * 900, "more than the 896"),
        (header | {TYPE: 2, COUNTER: 9}, [template, [[1, 0, 1], [2, 0, 1]], []], "out of order"),
        (header | {TYPE: 2, COUNTER: 9}, [template, [[0, 0, 1]], []], "batch's counter"),
        (header | {TYPE: 2, COUNTER: 9}, [template, [[1, 0]], []], "do not fit"),
        (header | {TYPE: 2, COUNTER: 9}, [template, [], [1, 5]], "skipped numbers"),
    ]
    for members, payload, _ in cases:
        mock.publish(sensor, sensor.key.sign1(members, cbor2.dumps(payload)))
    mock.publish(sensor, sensor.reading(1))
    lines, _ = replay(torpor, mock, 1)
    for line, (_, _, cause) in zip(lines[:-1], cases, strict=True):
        assert cause in line["cause"]


def test_max_age(mock, torpor):
    sensor, now = Signer(), int(time.time())
    for counter, stamp in enumerate([None, now - 7300, now + 7300, now], 1):
        mock.publish(sensor, sensor.reading(counter, time=stamp))
    lines, _ = replay(torpor, mock, 1, "--max-age", 600)
    assert [str(outcome)[:8] for outcome in outcomes(lines)] == [
        "age unkn",
        "too old:",
        "from the",
        "4",
    ]


def test_trust_filters_and_csv(mock, torpor):
    stranger, ours = Signer(1), Signer(2)
    mock.publish(stranger, stranger.reading(1))
    mock.publish(ours, ours.reading(1, topic="door"), "door")
    mock.publish(ours, ours.reading(2, "-4.0", unit="=A1"))
    Path("allow").write_text(ours.identity + "\n")
    lines, _ = replay(torpor, mock, 1, "--trust", "allow")
    assert (lines[0]["cause"], lines[1]["trust"]) == ("not listed in allow", "given")
    flags = ["--sensor", ours.identity[:6].upper(), "--topic", "te*", "--csv", "-C", 1]
    (row,) = csv.DictReader(torpor("watch", mock.uri, *flags).stdout.splitlines())
    assert (row["identity"], row["value"], row["unit"]) == (ours.identity, "-4.0", "'=A1")


def test_a_running_watch_follows_its_trust_file(mock, spawn, torpor):
    sensor = Signer()
    Path("allow").touch()
    mock.publish(sensor, sensor.reading(1))
    watch = spawn(TORPOR, "watch", mock.uri, "--trust", "allow")
    watch.expect("refused: not listed")
    torpor("enroll", "-", "--allow", "allow", stdin=f"{sensor.identity},Cellar")
    mock.publish(sensor, sensor.reading(2))
    watch.expect(r"\(Cellar\)  #2 .* verified, age unknown")
    torpor("remove", "Cellar", "--allow", "allow")
    counters = itertools.count(3)

    def refused():
        mock.publish(sensor, sensor.reading(next(counters)))
        return "refused: revoked" in watch.output

    eventually(refused)


@pytest.mark.parametrize("uri", ["http://[::1]", "coap://[::1]:99999", "coap://[::1]/x", "coap://"])
def test_a_bad_uri(torpor, uri):
    assert uri in torpor("watch", uri, code=2).stderr


def test_no_broker_and_no_pins(torpor):
    uri = f"coap://[::1]:{free_port()}"
    assert uri in torpor("watch", uri, "-W", 0.3, code=3).stderr
    Path("notes").write_text("not a database, and not to be overwritten")
    assert "notes" in torpor("watch", uri, "--pins", "notes", code=2).stderr

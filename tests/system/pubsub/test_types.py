"""torpor-sensor publishes booleans, text and bytes as SenML says."""

import pytest

from support.wire import parts

NAME, TEXT, BOOLEAN, BYTES = 0, 3, 4, 8


def served(client, sensor, topic):
    (record,) = parts(client.get(f"/ps/data/{sensor.identity}/{topic}"))[1]
    return {label: value for label, value in record.items() if label > NAME}


def test_each_type_has_its_label_and_outlasts_a_restart(sensor, broker, client):
    lines = ["door true", r'version "1.2.0 \"\u00e9\" #1"', "tag h'00fF'", "none h''"]
    shown = sensor.publish(broker, *lines).stdout
    assert "door true confirmed" in shown
    assert "tag h'00ff' confirmed" in shown
    broker.crash()
    sensor.publish(broker, "door false")
    assert served(client, sensor, "door") == {BOOLEAN: False}
    assert served(client, sensor, "version") == {TEXT: '1.2.0 "é" #1'}
    assert served(client, sensor, "tag") == {BYTES: b"\x00\xff"}
    assert served(client, sensor, "none") == {BYTES: b""}
    assert "registered" not in broker.process.output


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("door true Cel", "only a number has a unit"),
        ('note "open', "is not a number"),
        ('note "a"b', "is not a number"),
        (r'note "a\nb"', "printable"),
        ("tag h'0'", "is not a number"),
        (f'note "{"x" * 65}"', "at most 64 bytes"),
        (f"tag h'{'00' * 65}'", "at most 64 bytes"),
    ],
)
def test_a_bad_value_is_named_and_the_next_line_goes_out(sensor, broker, line, cause):
    result = sensor.publish(broker, line, "door true", check=2)
    assert cause in result.stderr
    assert "door true confirmed" in result.stdout

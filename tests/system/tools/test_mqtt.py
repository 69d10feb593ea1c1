"""The bridge against MQTT servers that refuse or lack something."""

import signal
import socket
from pathlib import Path

import pytest

from support.mock_broker import Signer
from support.paths import TORPOR
from support.process import PATIENCE
from support.tools import Mosquitto

CLEAN_START = 0x02


def test_one_forbidden_sensor_waits_and_the_others_go_on(mock, spawn, tmp_path):
    barred, allowed = Signer(1), Signer(2)
    Path("acl").write_text(f"topic read #\ntopic write torpor/{allowed.identity}/#\n")
    mosquitto = Mosquitto(spawn, tmp_path, f"acl_file {tmp_path}/acl")
    for counter in (1, 2):
        mock.publish(barred, barred.reading(counter))
        mock.publish(allowed, allowed.reading(counter))

    def next_two():
        return [(item["identity"], item["counter"]) for _, item in (mosquitto.next() for _ in "12")]

    with mosquitto.subscribed():
        bridge = spawn(TORPOR, "bridge", mock.uri, "--mqtt", mosquitto.url)
        bridge.expect(f"refuses torpor/{barred.identity}/temp: Not authorized")
        assert next_two() == [(allowed.identity, 1), (allowed.identity, 2)]
        # A restart could swallow the last acknowledgement, and QoS 1 would then repeat a message.
        Path("acl").write_text("topic readwrite #\n")
        mosquitto.process.signal(signal.SIGHUP)
        assert next_two() == [(barred.identity, 1), (barred.identity, 2)]
    bridge.expect("has now taken all")


@pytest.mark.parametrize(
    ("setting", "cause"), [("retain_available false", "retains nothing"), ("max_qos 0", "QoS 0")]
)
def test_a_server_s_limits_are_named_and_kept(mock, spawn, tmp_path, setting, cause):
    mosquitto, sensor = Mosquitto(spawn, tmp_path, setting), Signer()
    mock.publish(sensor, sensor.reading(1))
    command = [TORPOR, "bridge", mock.uri, "--mqtt", mosquitto.url, "--retain"]
    with mosquitto.subscribed():
        legacy = spawn(*command, "--mqtt-311")
        legacy.expect("refuses QoS 1, the retain flag or a topic")
        assert legacy.stop() == 0
        bridge = spawn(*command)
        bridge.expect(cause)
        assert mosquitto.next()[1]["counter"] == 1
    assert "closed" not in bridge.output


def test_every_connection_has_a_client_id_and_a_clean_start(mock, spawn):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        url = f"mqtt://127.0.0.1:{server.getsockname()[1]}"
        bridge, connects = spawn(TORPOR, "bridge", mock.uri, "--mqtt", url), []
        for reason in (0x00, 0x85, 0x00):
            with server.accept()[0] as connection:
                connects.append(connection.recv(256))
                connection.sendall(bytes([0x20, 3, 0, reason, 0]))
    bridge.expect("refuses the connection: Client identifier not valid")
    assert len(set(connects)) == 1
    assert connects[0][9] & CLEAN_START and connects[0][15:].startswith(b"torpor")

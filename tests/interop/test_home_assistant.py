"""The bridge's announcements, read by Home Assistant's own MQTT integration."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import remote
from support.mock_broker import MockBroker, Signer
from support.onlooker import Onlooker
from support.paths import ROOT, TORPOR
from support.process import eventually
from support.pubsub import Broker, Sensor
from support.tools import Mosquitto
from torpor.bridge.home_assistant import UNITS

pytestmark = pytest.mark.slow

ENVIRONMENT = ROOT / "build/home-assistant"
PACKAGES = ["homeassistant==2026.2.3", "paho-mqtt==2.1.0"]
HOSTILE = "{{ 6 * 7 }}"


@pytest.fixture(scope="module")
def python():
    if not (ENVIRONMENT / "installed").exists():
        if not (base := shutil.which(os.environ.get("HOME_ASSISTANT_PYTHON", "python3.13"))):
            pytest.skip("Home Assistant needs python3.13, or HOME_ASSISTANT_PYTHON")
        subprocess.run([base, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([ENVIRONMENT / "bin/pip", "install", "--quiet", *PACKAGES], check=True)
        (ENVIRONMENT / "installed").touch()
    return ENVIRONMENT / "bin/python"


@pytest.fixture
def mosquitto(python, network, spawn, tmp_path, monkeypatch):
    """In a network with nothing but loopback, since Home Assistant looks around."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with remote.living_on(network.host()):
        yield Mosquitto(spawn, tmp_path, "persistence false")


class HomeAssistant:
    def __init__(self, python, spawn, mosquitto):
        Path("home").mkdir(exist_ok=True)
        Path("home/configuration.yaml").touch()
        program = Path(__file__).with_name("home_assistant.py")
        self.process = spawn(python, "-P", program, Path("home").resolve(), mosquitto.port)

    @property
    def entities(self):
        assert self.process.popen.poll() is None, self.process.output
        assert "Error setting up" not in self.process.output, self.process.output
        lines = [line for line in self.process.lines if line.startswith("entities ")]
        return json.loads(lines[-1].removeprefix("entities ")) if lines else {}

    def wait(self, **states):
        def shown():
            found = {name.partition(".")[2]: item["state"] for name, item in self.entities.items()}
            return {name: found.get(name) for name in states}

        try:
            eventually(lambda: shown() == states)
        finally:
            print(self.process.output[-4000:])

    @property
    def complaints(self):
        """Of payloads, templates and units; not of the connection, which the tests break."""
        pattern = r"(WARNING|ERROR) homeassistant\.(components\.(mqtt|\w*sensor)|helpers\.template)"
        lines = [line for line in self.process.lines if re.match(pattern, line)]
        return [line for line in lines if "MQTT server" not in line]


def torpor(*args):
    subprocess.run([TORPOR, *args], check=True)


def test_a_sensor_through_an_alarm_every_restart_and_its_replacement(
    python, mosquitto, spawn, tmp_path
):
    old, new = Sensor(tmp_path / "old"), Sensor(tmp_path / "new")
    Path("list").write_text(f"identity,name,room,temp max\n{old.identity},Fridge,Kitchen,8\n")
    torpor("enroll", "list", "--allow", "allow")
    broker = Broker(spawn, tmp_path / "broker", "--allow", "allow")
    old.publish(broker, "temp 4.50 Cel", "door false", "battery 80 %EL", f'note "{HOSTILE}"')
    command = [TORPOR, "bridge", broker.uri, "--trust", "allow", "--mqtt", mosquitto.url]
    bridge = spawn(*command, "--home-assistant")
    home = HomeAssistant(python, spawn, mosquitto)
    home.wait(
        fridge_temp="4.5",
        fridge_door="off",
        fridge_battery="80",
        fridge_note=HOSTILE,
        fridge_alarm="off",
    )
    entities = home.entities
    temp = entities["sensor.fridge_temp"]
    assert (temp["device_class"], temp["unit_of_measurement"]) == ("temperature", "°C")
    assert (temp["area"], temp["serial"]) == ("kitchen", old.identity)
    assert entities["binary_sensor.fridge_door"]["device_class"] == "door"
    assert entities["sensor.fridge_battery"]["device_class"] == "battery"

    old.publish(broker, "temp 9.5 Cel", "door true")
    home.wait(fridge_temp="9.5", fridge_door="on", fridge_alarm="on")
    assert home.entities["binary_sensor.fridge_alarm"]["causes"] == ["temp 9.5 Cel is above 8"]

    for stop, start in [
        (broker.process.stop, broker.start),
        (mosquitto.process.stop, mosquitto.start),
        (bridge.kill, lambda: spawn(*command, "--home-assistant")),
    ]:
        stop()
        home.wait(fridge_temp="unavailable", fridge_alarm="unavailable")
        start()
        home.wait(fridge_temp="9.5", fridge_alarm="on")

    # With nothing retained, only Home Assistant's birth message can bring the entities back.
    home.process.stop()
    assert home.complaints == []
    with Onlooker(mosquitto) as server:
        server.publish("end", "of the retained")
        for topic in server.copy():
            server.publish(topic, "", retain=True)
    home = HomeAssistant(python, spawn, mosquitto)
    home.wait(fridge_temp="9.5", fridge_alarm="on")

    torpor("replace", "Fridge", new.identity, "--allow", "allow")
    eventually(lambda: new.publish(broker, "temp 3 Cel", check=None).returncode == 0)
    home.wait(fridge_temp="3", fridge_alarm="off", fridge_door="unavailable")
    eventually(lambda: home.entities["sensor.fridge_temp"]["serial"] == new.identity)
    assert home.entities.keys() == entities.keys()

    torpor("remove", "Fridge", "--allow", "allow")
    eventually(lambda: home.entities == {})
    assert home.complaints == []


def test_home_assistant_takes_every_unit_with_its_class(python, mosquitto, spawn):
    sensor, units = Signer(), [*UNITS, "ppm", "furlong"]
    with MockBroker() as mock:
        for number, unit in enumerate(units, 1):
            topic = f"co2.{number}"
            mock.publish(sensor, sensor.reading(number, "7", topic, unit), topic)
        spawn(TORPOR, "bridge", mock.uri, "--mqtt", mosquitto.url, "--home-assistant")
        home = HomeAssistant(python, spawn, mosquitto)

        def numbers():
            found = [item for name, item in home.entities.items() if name.startswith("sensor.")]
            return [item for item in found if item["state"] not in ("unknown", "unavailable")]

        eventually(lambda: home.complaints or len(numbers()) == len(units))
        assert home.complaints == []
        assert "carbon_dioxide" in [item.get("device_class") for item in numbers()]

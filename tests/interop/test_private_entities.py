"""What the bridge announces to Home Assistant of a private topic."""

import pytest

from support.onlooker import Onlooker
from support.paths import TORPOR
from support.private_sensor import PrivateSigner
from support.tools import Mosquitto
from system.tools.conftest import own_folders, private_mock, torpor  # noqa: F401


@pytest.mark.slow
def test_home_assistant_gets_private_values_only_with_a_key(private_mock, spawn, torpor, tmp_path):  # noqa: F811
    sensor = PrivateSigner().own(torpor("reader", "owner.key").stdout.strip())
    private_mock.register(sensor, 1)
    private_mock.publish(sensor, sensor.private(2, "21.5"))
    mosquitto = Mosquitto(spawn, tmp_path)
    command = [TORPOR, "bridge", private_mock.uri, "--mqtt", mosquitto.url, "--home-assistant"]
    with Onlooker(mosquitto) as server:
        spawn(*command, "--key", "owner.key")
        spawn(*command, "--prefix", "blind", "--discovery-prefix", "blind", "--pins", "blind.db")
        server.wait(f"torpor/{sensor.identity}/temp/temp", {"value": 21.5, "available": True})
        server.wait("blind/bridge", "online")
        blind = {topic: item for topic, item in server.copy().items() if topic.startswith("blind")}
    assert blind[f"blind/{sensor.identity}"]["states"][:2] == ["verified", "private"]
    assert [item["name"] for topic, item in blind.items() if topic.endswith("config")] == ["Alarm"]

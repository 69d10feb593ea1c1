"""What the bridge keeps on an MQTT server for alarms and Home Assistant, and in its metrics.

Home Assistant itself reads the same in tests/interop/test_home_assistant.py.
"""

import time
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from support.mock_broker import MockBroker, Signer
from support.onlooker import Onlooker
from support.paths import TORPOR
from support.process import eventually
from support.tools import Mosquitto


def test_states_and_entities_through_restarts_and_a_replacement(mock, spawn, torpor, tmp_path):
    old, new, gone = map(Signer, range(3))
    Path("list").write_text(
        "identity,name,location,temp max,temp for\n,,Cold room,8,1 min\n"
        f"{old.identity},{{{{ 1 + 1 }}}},Cold room\n{gone.identity},Gone\n"
    )
    torpor("enroll", "list", "--allow", "allow")
    mock.now = int(time.time()) - 100
    mock.publish(old, old.reading(1, "9.0", time=mock.now))
    mock.now = None
    mock.publish(old, old.reading(2, "9.5"))
    mock.publish(gone, gone.reading(1, "50", "a.b", "%RH"), "a.b")
    mosquitto = Mosquitto(spawn, tmp_path, "persistence false")
    command = [TORPOR, "bridge", mock.uri, "--trust", "allow", "--mqtt", mosquitto.url, "--retain"]
    state = f"torpor/{old.identity}"
    config = f"homeassistant/sensor/torpor_{old.identity}/temp-temp/config"

    with Onlooker(mosquitto) as server:
        bridge = spawn(*command, "--home-assistant", "--metrics", 0)
        url = bridge.expect(r"http://127.0.0.1:\d+/")[0] + "metrics"
        server.wait("torpor/bridge", "online")
        assert server[state]["causes"] == ["temp 9.5 Cel is above 8"]
        entity = server[config]
        assert (entity["device_class"], entity["unit_of_measurement"]) == ("temperature", "°C")
        assert (entity["device"]["name"], entity["name"]) == ("{{ 1 + 1 }}", "temp")
        assert server[entity["state_topic"]] == {"value": 9.5, "available": True}
        families = text_string_to_metric_families(urllib.request.urlopen(url).read().decode())
        series = {family.name: family.samples for family in families}
        (alarm,), (limit,) = series["torpor_alarm"], series["torpor_limit"]
        assert [alarm.labels[key] for key in ("alarm", "field")] == ["out of range", "temp"]
        assert (limit.labels["bound"], limit.value) == ("max", 8)

        server.publish("torpor/bridge", "offline")  # the late will of an earlier connection
        server.wait("torpor/bridge", "online")
        del server[config]
        server.publish("homeassistant/status", "online")
        server.wait(config, entity)

    mosquitto.process.stop()
    mosquitto.start()
    with Onlooker(mosquitto) as server:
        server.wait(config, entity)
        server.wait("torpor/bridge", "online")
        bridge.kill()
        server.wait("torpor/bridge", "offline")

        torpor("replace", old.identity, new.identity, "--allow", "allow")
        torpor("remove", "Gone", "--allow", "allow")
        bridge = spawn(*command, "--home-assistant")
        server.wait(entity["state_topic"], {"value": None, "available": False})
        reading = f"torpor/{gone.identity}/a.b"  # the kill may have come before it was noted
        eventually(
            lambda: {topic for topic in server.copy() if gone.identity in topic} <= {reading}
        )
        mock.publish(new, new.reading(1, "4"))
        server.wait(entity["state_topic"], {"value": 4, "available": True})
        eventually(lambda: server.get(f"{state}/temp", {}).get("identity") == new.identity)
        assert (server[state]["identity"], server[state]["alarms"]) == (new.identity, [])
        assert server[config]["unique_id"] == entity["unique_id"]
        assert not any(new.identity in topic for topic in server.copy())
        server.wait("torpor/bridge", "online")
        assert bridge.stop() == 0
        server.wait("torpor/bridge", "offline")


def test_states_come_although_the_server_retains_nothing_and_a_site_is_down(mock, spawn, tmp_path):
    mosquitto, sensor = Mosquitto(spawn, tmp_path, "retain_available false"), Signer()
    mock.publish(sensor, sensor.reading(1, "1.9", "battery", "V"), "battery")
    with Onlooker(mosquitto) as server, MockBroker() as other:
        other.files["/ps/log"] = b"\xff"
        spawn(TORPOR, "bridge", mock.uri, other.uri, "--mqtt", mosquitto.url, "--states")
        state = f"torpor/{sensor.identity}"
        eventually(lambda: server.get(state, {}).get("alarms") == ["low battery"])
        server.wait("torpor/bridge", "offline")
        other.files.clear()
        server.wait("torpor/bridge", "online")
        assert not any(topic.startswith("homeassistant") for topic in server.copy())

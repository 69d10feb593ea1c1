import pytest

from support.postgres import PATIENT
from support.pubsub import Broker, Sensor
from support.wire import WireSensor


@pytest.fixture
def broker(request, spawn, tmp_path):
    """On SQLite, and for a test that is marked `on_both_databases` on PostgreSQL too."""
    if getattr(request, "param", None) == "postgresql":
        return Broker(spawn, request.getfixturevalue("database_url"), *PATIENT)
    return Broker(spawn, tmp_path / "broker")


@pytest.fixture
def client(broker):
    return broker.client()


@pytest.fixture
def sensor(tmp_path):
    return Sensor(tmp_path / "sensor")


@pytest.fixture
def wire(broker):
    """A registered sensor in Python, with the topics temp and hum."""
    return WireSensor(broker.client(), topics=["temp", "hum"]).register()

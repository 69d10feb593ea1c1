"""Decides what goes to MQTT, and what the server retains as a topic's present value."""

from torpor.bridge.mqtt import Publisher
from torpor.client.address import Topic
from torpor.site.roster import Roster
from torpor.subscriber.events import Reading, Sink
from torpor.subscriber.formats import as_object
from torpor.text import to_json


class Relay(Sink):
    def __init__(self, mqtt: Publisher, prefix: str, roster: Roster) -> None:
        self._mqtt = mqtt
        self._prefix = prefix
        self._roster = roster

    async def reading(self, reading: Reading) -> None:
        label = self._roster.label(reading.topic.identity, reading.time)
        message = to_json(as_object(reading, label) | {"current": reading.current})
        await self._mqtt.publish(f"{self._prefix}/{reading.topic}", message, retain=reading.current)

    async def withdrawn(self, topic: Topic, cause: str) -> None:
        await super().withdrawn(topic, cause)
        if self._mqtt.retains:
            await self._mqtt.publish(f"{self._prefix}/{topic}", "")

    async def reinstated(self, reading: Reading) -> None:
        if self._mqtt.retains:
            await self.reading(reading)

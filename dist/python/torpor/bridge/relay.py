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
        self._holders: dict[str, str] = {}  # whose reading each MQTT topic last got

    def _name(self, topic: Topic) -> str:
        """A sensor that replaces another goes on under the same name."""
        return f"{self._prefix}/{self._roster.first(topic.identity)}/{topic.name}"

    async def reading(self, reading: Reading) -> None:
        label = self._roster.label(reading.topic.identity, reading.time)
        message = to_json(as_object(reading, label) | {"current": reading.current})
        name = self._name(reading.topic)
        await self._mqtt.publish(name, message, retain=reading.current)
        if reading.current:
            self._holders[name] = reading.topic.identity

    async def withdrawn(self, topic: Topic, cause: str) -> None:
        await super().withdrawn(topic, cause)
        if not self._mqtt.retains:
            return
        if self._holders.get(name := self._name(topic), topic.identity) == topic.identity:
            await self._mqtt.publish(name, "")
        if successor := self._roster.successor(topic.identity):  # as a spare it had its own name
            await self._mqtt.publish(f"{self._prefix}/{successor[0]}/{topic.name}", "")

    async def reinstated(self, reading: Reading) -> None:
        if self._mqtt.retains:
            await self.reading(reading)

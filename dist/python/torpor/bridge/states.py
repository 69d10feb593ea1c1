"""Publishes each sensor's state and alarms, and for Home Assistant its entities and values."""

import asyncio

from torpor.bridge.announced import Announced
from torpor.bridge.home_assistant import ALARM, Discovery, Entity
from torpor.bridge.mirror import Mirror
from torpor.bridge.mqtt import Publisher
from torpor.bridge.mqtt_connection import OFFLINE, ONLINE
from torpor.site.roster import Roster
from torpor.subscriber.feed import until_one_ends
from torpor.subscriber.formats import describe_value
from torpor.subscriber.overview import Overview, describe_check
from torpor.subscriber.views import SensorView, Status
from torpor.text import to_json

SWEEP_SECONDS = 1
SENSORS_PER_SECOND = 200
UNAVAILABLE = to_json({"value": None, "available": False})


def availability_topic(prefix: str) -> str:
    return f"{prefix}/bridge"


class States:
    def __init__(
        self,
        overview: Overview,
        roster: Roster,
        mqtt: Publisher,
        announced: Announced,
        prefix: str,
        discovery: Discovery | None,
    ) -> None:
        self._overview = overview
        self._roster = roster
        self._announced = announced
        self._prefix = prefix
        self._discovery = discovery
        self._availability = availability_topic(prefix)
        self._mirror = mirror = Mirror(mqtt)
        mirror.put(self._availability, OFFLINE)
        mqtt.on_connect = mirror.repeat_all
        mqtt.listeners[self._availability] = self._heard_of_ourselves
        if discovery:
            mqtt.listeners[discovery.birth] = self._heard_of_home_assistant
        overview.on_reading = self._reading

    async def run(self) -> None:
        mirror = self._mirror
        await until_one_ends([self._sweep(), mirror.send_changes(), mirror.retry_refused()])

    def _heard_of_ourselves(self, payload: str) -> None:
        """The will of an earlier connection can come long after this one began."""
        if payload == OFFLINE and self._mirror.get(self._availability) == ONLINE:
            self._mirror.repeat(self._availability)

    def _heard_of_home_assistant(self, payload: str) -> None:
        if payload == ONLINE:
            self._mirror.repeat_all()

    @property
    def _informed(self) -> bool:
        """A site that is down from the start must not hold back the alarms of the others."""
        overview = self._overview
        return overview.surveyed or (bool(overview.sensors) and not overview.broker_up)

    def _reading(self, sensor: SensorView) -> None:
        if self._informed and self._overview.find(sensor.identity):
            self._show(sensor)
            self._announced.commit()

    async def _sweep(self) -> None:
        """Silence, durations and the operator's files change a state without any reading."""
        overview = self._overview
        while True:
            if self._informed:
                whole = overview.surveyed
                await self._show_all()
                up = whole and overview.broker_up
                self._mirror.put(self._availability, ONLINE if up else OFFLINE)
            await asyncio.sleep(SWEEP_SECONDS)

    async def _show_all(self) -> None:
        shown, whole = set(), self._overview.surveyed
        for count, listed in enumerate(self._overview.everyone(), 1):
            if not self._roster.is_revoked(listed.identity):
                shown.add(self._show(self._overview.find(listed.identity) or listed))
            if count % SENSORS_PER_SECOND == 0:
                self._announced.commit()
                await asyncio.sleep(SWEEP_SECONDS)
        for first in self._announced.sensors.keys() - shown if whole else ():
            just_came = self._overview.find(self._roster.last(first))
            if not just_came or self._roster.first(first) != first:
                self._take_down(first)
        self._announced.commit()

    def _show(self, sensor: SensorView) -> str:
        first, status = self._roster.first(sensor.identity), sensor.status()
        label = self._overview.label(sensor)
        alarms = {"alarms": status.alarms, "causes": status.causes}
        state = {
            "identity": sensor.identity,
            "name": label.name or None,
            "location": label.location or None,
            "states": status.states,
            **alarms,
            "limits": list(map(describe_check, status.checks)),
        }
        self._mirror.put(f"{self._prefix}/{first}", to_json(state))
        self._announced.add(first, ALARM)
        if discovery := self._discovery:
            values = self._values(discovery, first, status)
            values[ALARM.key] = to_json({"value": bool(status.alarms), "available": True} | alarms)
            for entity in self._announced.sensors[first].values():
                config = discovery.config(first, sensor.identity, label, entity)
                self._mirror.put(discovery.config_topic(first, entity), to_json(config))
                payload = values.get(entity.key, UNAVAILABLE)
                self._mirror.put(discovery.value_topic(first, entity), payload)
        return first

    def _values(
        self, discovery: Discovery, first: str, status: Status
    ) -> dict[tuple[str, str], str]:
        payloads = {}
        unique = {(current.topic, v.name): (current, v) for current, v in status.values()}
        for current, value in unique.values():
            entity = Entity.of(current.topic, value)
            if displaced := self._announced.add(first, entity):
                old, new = (discovery.config_topic(first, each) for each in (displaced, entity))
                if old != new:
                    self._mirror.put(old, "")
            if not current.silent and not status.sensor.topics[current.topic].unfit:
                datum = describe_value(value)["value"]
                payloads[entity.key] = to_json({"value": datum, "available": True})
        return payloads

    def _take_down(self, first: str) -> None:
        """Entities go only with a revocation, so that a slip in the allow file loses none."""
        roster = self._roster
        for_good = roster.is_revoked(roster.last(first)) or roster.first(first) != first
        topics = {f"{self._prefix}/{first}": ""}
        if discovery := self._discovery:
            for entity in self._announced.sensors[first].values():
                topics[discovery.value_topic(first, entity)] = "" if for_good else UNAVAILABLE
                if for_good:
                    topics[discovery.config_topic(first, entity)] = ""
        # Forgotten only once the server has cleared them, or a stop could leave them there.
        settled = self._mirror.settled and all(self._mirror.get(t) == "" for t in topics)
        for topic, payload in reversed(topics.items()):
            self._mirror.put(topic, payload)
        if for_good and settled:
            self._announced.forget(first)

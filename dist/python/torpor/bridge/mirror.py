"""Keeps an MQTT server's retained messages in step with a present state.

Unlike readings, states need no queue on disk: after any outage all of them are sent again.
"""

import asyncio
from collections import deque

from torpor.bridge.mqtt import Publisher

CHANGES_MAX = 10_000
RETRY_SECONDS = 30


class Mirror:
    def __init__(self, mqtt: Publisher) -> None:
        self._mqtt = mqtt
        self._state: dict[str, str] = {}
        self._changes: deque[tuple[str, str]] = deque()
        self._changed = asyncio.Event()
        self._refused: set[str] = set()

    @property
    def settled(self) -> bool:
        """The server has taken every change."""
        return not self._changed.is_set() and not self._refused

    def get(self, topic: str) -> str | None:
        return self._state.get(topic)

    def put(self, topic: str, payload: str) -> None:
        """Every change is sent, so that a door which opens for a moment shows. Empty clears."""
        if self._state.get(topic) != payload:
            self._state[topic] = payload
            self.repeat(topic)
            if len(self._changes) > CHANGES_MAX + len(self._state):
                self.repeat_all()

    def repeat(self, topic: str) -> None:
        self._changes.append((topic, self._state[topic]))
        self._changed.set()

    def repeat_all(self) -> None:
        """Newest topic first, so that the first, which vouches for the others, comes last."""
        self._changes = deque(reversed(self._state.items()))
        self._changed.set()

    async def send_changes(self) -> None:
        while await self._changed.wait():
            while self._changes:
                topic, payload = self._changes.popleft()
                if not await self._mqtt.retain(topic, payload):
                    self._refused.add(topic)
            self._changed.clear()

    async def retry_refused(self) -> None:
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            while self._refused:
                self.repeat(self._refused.pop())

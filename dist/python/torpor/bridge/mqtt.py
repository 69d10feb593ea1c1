"""Publishes one message at a time, and returns only when it is safe from loss."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from torpor.bridge.held import HELD_PER_TOPIC, Held, Message
from torpor.bridge.mqtt_connection import Broken, Connection, Server
from torpor.signed.parties import ReaderKey
from torpor.subscriber.pins import database
from torpor.text import counted, say

RETRY_SECONDS = (1, 5)


class Publisher:
    """Messages that the server refuses wait in the file `held`, apart for each `reader`."""

    def __init__(
        self,
        server: Server,
        held: Path,
        reader: str,
        *,
        retain: bool,
        keys: Sequence[ReaderKey] = (),
    ) -> None:
        self.name = "{}, port {}".format(*server.address)
        self.retains = retain
        self.up: bool | None = None
        self.on_connect: Callable[[], None] = lambda: None
        self.listeners: dict[str, Callable[[str], None]] = {}  # by topic
        self._server = server
        self._held_path = held
        self._reader = reader
        self._keys = keys
        self._held: Held | None = None
        self._connection: Connection | None = None
        self._connected = asyncio.Event()
        self._turn = asyncio.Lock()
        self._state = ""
        self._told: set[str] = set()
        self._delay = RETRY_SECONDS[0]

    @property
    def waiting(self) -> int:
        return self._held.counts.total() if self._held else 0

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        owner = asyncio.current_task()
        assert owner

        def end_owner(task: asyncio.Task[None]) -> None:
            if not task.cancelled():
                owner.cancel()  # its error is raised below

        with database(self._held_path) as db:
            self._held = held = Held(db, f"{self.name} {self._reader}", self._keys)
            tasks = [asyncio.create_task(job) for job in (self._connect(), self._retry(held))]
            for task in tasks:
                task.add_done_callback(end_owner)
            try:
                yield
            finally:
                for task in tasks:
                    task.cancel()
                for outcome in await asyncio.gather(*tasks, return_exceptions=True):
                    if isinstance(outcome, Exception):
                        raise outcome
                if self.waiting:
                    count = counted(self.waiting, "refused message")
                    self._say(f"{count} kept in {self._held_path} for the next run")

    async def publish(self, topic: str, payload: str, *, retain: bool = True) -> None:
        """Waits through an outage. An empty payload clears what the server retains."""
        message, held = Message(topic, payload, retain and self.retains), self._held
        assert held
        async with self._turn:
            if not held.counts[topic] and await self._send(message):
                return
            if held.counts[topic] >= HELD_PER_TOPIC and (oldest := held.oldest(topic)):
                self._say_once(f"{HELD_PER_TOPIC:,} messages wait for {topic}; dropping the oldest")
                held.remove(topic, oldest[0])
            held.add(message)

    async def retain(self, topic: str, payload: str) -> bool:
        """For a state, which is retained in any case and is not kept here. False if refused."""
        async with self._turn:
            return await self._send(Message(topic, payload, retain=True))

    async def _send(self, message: Message) -> bool:
        while True:
            await self._connected.wait()
            connection = self._connection
            assert connection
            if not message.payload and not connection.can_retain:
                return True
            try:
                refusal = await connection.send(
                    message.topic, message.payload, retain=message.retain
                )
            except Broken:
                if self._connection is connection:
                    self._connected.clear()
                continue
            self._delay = RETRY_SECONDS[0]
            if refusal:
                self._say_once(
                    f"it refuses {message.topic}: {refusal}; "
                    "this topic's messages are kept and tried again, and the others go on"
                )
            return not refusal

    async def _retry(self, held: Held) -> None:
        while True:
            for topic in list(held.counts):
                while await self._send_oldest(held, topic):
                    pass
            await asyncio.sleep(RETRY_SECONDS[-1])

    async def _send_oldest(self, held: Held, topic: str) -> bool:
        async with self._turn:
            if not (oldest := held.oldest(topic)):
                self._told = {line for line in self._told if topic not in line}
                self._say(f"it has now taken all that waited for {topic}")
            elif await self._send(oldest[1]):
                held.remove(topic, oldest[0])
                return True
        return False

    async def _connect(self) -> None:
        while True:
            self._connection = connection = Connection(self._server, self.listeners)
            try:
                await connection.open()
                self._set_up(True, "connected")
                self._tell_limits(connection)
                self.on_connect()
                self._connected.set()
                cause = await connection.until_ended()
            except Broken as error:
                cause = str(error)
            finally:
                self._connected.clear()
                connection.close()
            self._set_up(False, f"{cause}; readings wait at the broker")
            delay, self._delay = self._delay, min(2 * self._delay, RETRY_SECONDS[-1])
            await asyncio.sleep(delay)

    def _tell_limits(self, connection: Connection) -> None:
        if self.retains and not connection.can_retain:
            self._say_once("it retains nothing, so --retain has no effect")
        if self._server.will and not connection.can_retain:
            self._say_once("it retains nothing, so later subscribers see no state until it changes")
        if connection.qos == 0:
            self._say_once("it allows only QoS 0, so a reading can be lost or refused unnoticed")

    def _set_up(self, up: bool, state: str) -> None:
        if state != self._state:
            self._say(state)
        self.up, self._state = up, state

    def _say_once(self, line: str) -> None:
        if line not in self._told:
            self._told.add(line)
            self._say(line)

    def _say(self, line: str) -> None:
        say(f"MQTT server {self.name}: {line}")

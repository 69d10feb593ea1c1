"""One connection to an MQTT server, from its CONNECT to its end."""

import asyncio
import contextlib
import os
import secrets
import ssl
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from torpor.errors import Unusable

PORTS = {"mqtt": 1883, "mqtts": 8883}
PASSWORD = "TORPOR_MQTT_PASSWORD"
AT_LEAST_ONCE = 1
PUBLISH_OVERHEAD_MAX = 10  # the fixed header, two lengths and the packet's number
# Reasons for a DISCONNECT that blame the last message: not authorised, topic invalid, too large.
MESSAGE_AT_FAULT = (0x87, 0x90, 0x95)
RETAIN_NOT_SUPPORTED = 0x9A
ONLINE, OFFLINE = "online", "offline"


class Broken(Exception):
    """The connection has ended, or could not be made."""


class Server:
    def __init__(
        self, url: str, authority: Path | None, *, legacy: bool, client_id: str | None
    ) -> None:
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            host, port = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host or parts.scheme not in PORTS or parts.path.strip("/"):
            raise Unusable("--mqtt must be like mqtt://host:1883 or mqtts://user@host")
        if authority and parts.scheme != "mqtts":
            raise Unusable("--mqtt-ca needs an mqtts:// address")
        self.address = (host, port or PORTS[parts.scheme])
        self.legacy = legacy
        self.will: str | None = None  # the topic on which the server reports our end
        self.retains_will = True
        # Every server must accept up to 23 letters and digits.
        self.client_id = client_id or f"torpor{secrets.token_hex(8)}"
        self.user = unquote(parts.username or "")
        self.password = os.environ.get(PASSWORD) or unquote(parts.password or "") or None
        self.tls = ssl.create_default_context(cafile=authority) if parts.scheme == "mqtts" else None


class Connection:
    """Has a paho client of its own, since one that reconnects drops Clean Start, and sends its
    old messages again whatever the server now forbids."""

    def __init__(self, server: Server, listeners: Mapping[str, Callable[[str], None]]) -> None:
        self.qos = AT_LEAST_ONCE
        self.can_retain = True
        self._packet_max: int | None = None
        self._server = server
        self._listeners = listeners
        self._loop = asyncio.get_running_loop()
        self._answers: asyncio.Queue[ReasonCode | None] = asyncio.Queue()
        self._ended = asyncio.Event()
        self._cause = "the server closed the connection"
        self._publishing = False
        self._blames_message = False
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2,
            server.client_id,
            protocol=paho.MQTTv311 if server.legacy else paho.MQTTv5,
            reconnect_on_failure=False,
        )
        if server.user:
            client.username_pw_set(server.user, server.password)
        if server.tls:
            client.tls_set_context(server.tls)
        if server.will:
            client.will_set(server.will, OFFLINE, retain=server.retains_will)
        client.on_message = self._on_message
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_publish = lambda _client, _data, _mid, reason, _: self._answer(reason)

    async def open(self) -> None:
        # A daemon thread, so that a server which does not answer cannot delay the program's end.
        threading.Thread(target=self._run, daemon=True).start()
        reason = await self._answers.get()
        if reason is None:
            raise Broken(self._cause)
        if reason.is_failure:
            self._server.retains_will &= reason.value != RETAIN_NOT_SUPPORTED
            raise Broken(f"it refuses the connection: {reason}")
        for topic in self._listeners:
            self._client.subscribe(topic)

    async def until_ended(self) -> str:
        await self._ended.wait()
        return self._cause

    async def send(self, topic: str, payload: str, *, retain: bool) -> str | None:
        """Returns the server's reason if it refuses this message."""
        size = len(topic.encode()) + len(payload.encode()) + PUBLISH_OVERHEAD_MAX
        if self._packet_max and size > self._packet_max:
            return f"it takes no packet above {self._packet_max} bytes"
        if self._ended.is_set():
            raise Broken(self._cause)
        self._publishing = True
        self._client.publish(topic, payload, self.qos, retain and self.can_retain)
        reason = await self._answers.get()
        self._publishing = False
        if reason is not None:
            return str(reason) if reason.is_failure else None
        if self._blames_message:
            return self._cause
        raise Broken(self._cause)

    def close(self) -> None:
        if will := self._server.will:  # a server drops the will at a DISCONNECT
            self._client.publish(will, OFFLINE, retain=self.can_retain)
        self._client.disconnect()

    def _run(self) -> None:
        try:
            self._client.connect(*self._server.address)
            self._client.loop_start()
        except ssl.SSLError as error:
            self._end(f"TLS failed: {getattr(error, 'verify_message', None) or error.reason}")
        except (OSError, ValueError) as error:
            self._end(f"no connection: {getattr(error, 'strerror', None) or error}")

    def _on_connect(self, _client: Any, _data: Any, _: Any, reason: ReasonCode, terms: Any) -> None:
        self.qos = min(AT_LEAST_ONCE, getattr(terms, "MaximumQoS", AT_LEAST_ONCE))
        self.can_retain = bool(getattr(terms, "RetainAvailable", True))
        self._packet_max = getattr(terms, "MaximumPacketSize", None)
        self._answer(reason)

    def _on_message(self, _client: Any, _data: Any, message: paho.MQTTMessage) -> None:
        if listener := self._listeners.get(message.topic):
            self._soon(lambda: listener(message.payload.decode(errors="replace")))

    def _on_disconnect(
        self, _client: Any, _data: Any, flags: paho.DisconnectFlags, reason: ReasonCode, _: Any
    ) -> None:
        if flags.is_disconnect_packet_from_server:
            self._blames_message = reason.value in MESSAGE_AT_FAULT
            self._end(f"the server closed the connection: {reason}")
        elif self._publishing and self._server.legacy:
            self._end(
                "the connection broke during a publication, which in MQTT 3.1.1 is also how a "
                "server refuses QoS 1, the retain flag or a topic; MQTT 5 would adapt"
            )
        else:
            self._end("the server stopped answering" if reason == "Keep alive timeout" else None)

    def _end(self, cause: str | None) -> None:
        def note() -> None:
            if not self._ended.is_set():
                self._cause = cause or self._cause
                self._ended.set()
                self._answers.put_nowait(None)

        self._soon(note)

    def _answer(self, reason: ReasonCode) -> None:
        self._soon(lambda: self._answers.put_nowait(reason))

    def _soon(self, action: Callable[[], None]) -> None:
        with contextlib.suppress(RuntimeError):  # the program is ending
            self._loop.call_soon_threadsafe(action)

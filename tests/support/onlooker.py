"""A subscriber to everything on a Mosquitto server."""

import contextlib
import json
import threading

from paho.mqtt import client as paho

from support.process import PATIENCE, eventually


class Onlooker(dict):
    """The last message of each topic, decoded if it is JSON. An empty message removes one."""

    def __init__(self, mosquitto):
        self._log = []
        self._client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self._client.on_message = self._take
        self._client.connect("127.0.0.1", mosquitto.port)

    def __enter__(self):
        ready = threading.Event()
        self._client.on_subscribe = lambda *_: ready.set()
        self._client.subscribe("#")
        self._client.loop_start()
        assert ready.wait(PATIENCE)
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def _take(self, _client, _data, message):
        payload = message.payload.decode()
        with contextlib.suppress(ValueError):
            payload = json.loads(payload)
        if payload == "":
            self.pop(message.topic, None)
        else:
            self[message.topic] = payload
        self._log.append((message.topic, payload))

    def publish(self, topic, payload, retain=False):
        """Returns once the message has come back."""
        start = len(self._log)
        self._client.publish(topic, payload, retain=retain)
        eventually(lambda: (topic, payload) in self._log[start:])

    def wait(self, topic, payload):
        eventually(lambda: self.get(topic) == payload)

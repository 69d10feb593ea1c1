"""What tests of the `torpor` command put around it: serial ports and Mosquitto."""

import contextlib
import datetime
import json
import os
import pty
import queue
import select
import shutil
import threading
import tty
from decimal import Decimal

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from paho.mqtt import client as paho

from support.mock_broker import Key
from support.process import PATIENCE, free_port


@contextlib.contextmanager
def serial_port(answer):
    """A terminal with a shell like RIOT's behind it. `answer` takes a line's words."""
    device, port = pty.openpty()
    tty.setraw(port)
    stopped = threading.Event()

    def serve():
        pending = b""
        while not stopped.is_set():
            if select.select([device], [], [], 0.05)[0]:
                *lines, pending = (pending + os.read(device, 1024)).split(b"\n")
                for line in lines:
                    reply = f"{answer(*line.decode().split()[1:])}\r\n" if line else ""
                    os.write(device, line + f"\r\n{reply}> ".encode())

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield os.ttyname(port)
    finally:
        stopped.set()
        thread.join()
        os.close(device)
        os.close(port)


def shell_of(sensor):
    """Answers the provisioning commands from the state of a torpor-sensor, which needs no seed."""

    def answer(word, *value):
        if word == "id":
            return f"identity {sensor.identity}"
        if word != "seed":
            sensor.run("--pin" if word == "broker" else f"--{word}", *value)
        return "ok"

    return answer


class Mosquitto:
    """A server on loopback, and one subscriber whose session outlasts the server's restarts."""

    def __init__(self, spawn, folder, *settings):
        self._spawn = spawn
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / "mosquitto.conf"
        lines = [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "persistence true"]
        lines += [f"persistence_location {folder}/", "log_dest stderr", "user root", *settings]
        self.config.write_text("\n".join(lines) + "\n")
        self.messages = queue.Queue()
        self.start()

    def start(self):
        program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
        self.process = self._spawn(program, "-c", self.config)
        self.process.expect("running")

    @contextlib.contextmanager
    def subscribed(self):
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, "test", clean_session=False)
        ready = threading.Event()
        client.on_subscribe = lambda *_: ready.set()
        client.on_message = lambda _client, _data, message: self.messages.put(message)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", 1)
        client.loop_start()
        try:
            assert ready.wait(PATIENCE)
            yield
        finally:
            client.disconnect()
            client.loop_stop()

    def retained(self):
        """What a new subscriber is given, by topic."""
        found, done = {}, threading.Event()

        def take(_client, _data, message):
            if message.retain:
                found[message.topic] = json.loads(message.payload, parse_float=Decimal)
            elif message.topic == "end":
                done.set()

        client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_message = take
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.publish("end")
        while not done.is_set():
            assert client.loop() == paho.MQTT_ERR_SUCCESS
        client.disconnect()
        return found

    def next(self):
        message = self.messages.get(timeout=PATIENCE)
        return message.topic, json.loads(message.payload, parse_float=Decimal)


def certificate():
    """A self-signed certificate for localhost, and its key."""
    key, name = Key(1, "es256").private, x509.Name.from_rfc4514_string("CN=localhost")
    start, end = datetime.datetime(2020, 1, 1), datetime.datetime(2120, 1, 1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, end)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret

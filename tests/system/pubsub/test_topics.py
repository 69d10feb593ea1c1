"""The draft's topic management, over coaps with libcoap's client."""

import re
import subprocess
import time

import aiocoap
import cbor2
import pytest

from support.process import eventually, free_port
from support.pubsub import Broker
from support.wire import WireSensor, code

NAME, DATA, RESOURCE_TYPE, FORMAT, TOPIC_TYPE, EXPIRES, MAX_SUBSCRIBERS, CHECK, INITIAL = range(9)
SECRETS = {name: f"{name}-0123456789abcdef" for name in ("operator", "alice", "bob")}
ROOM = {NAME: 'room "2"', RESOURCE_TYPE: "core.ps.data"}


@pytest.fixture
def broker(spawn, tmp_path):
    """Also `secure(name, method, path, body)`, which gives the code and payload of the answer."""
    psk, cert, body_file, answer = (tmp_path / name for name in ("psk", "cert", "body", "answer"))
    psk.write_text("".join(f"{name}:{secret}\r\n" for name, secret in SECRETS.items()))
    make_certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    files = ["-subj", "/CN=localhost", "-keyout", tmp_path / "key", "-out", cert]
    subprocess.run([*make_certificate.split(), *files], check=True, capture_output=True)
    port = free_port()
    flags = ["--psk", psk, "--cert", cert, "--key", tmp_path / "key", "--coaps-port", port, "--tcp"]
    broker = Broker(spawn, tmp_path / "broker", *flags)

    def secure(name, method, path, body=None, scheme="coaps", secret=None, wait=30):
        login = ["-u", name, "-k", secret or SECRETS[name]] if name else ["-R", cert]
        if body is not None:
            body_file.write_bytes(body if isinstance(body, bytes) else cbor2.dumps(body))
            login += ["-f", body_file]
        answer.write_bytes(b"")
        uri = f"{scheme}://[::1]:{port}{path}"
        command = ["coap-client-gnutls", "-v6", "-B", str(wait), "-m", method, "-o", answer]
        log = subprocess.run([*command, *login, uri], capture_output=True).stdout
        found = re.search(rb" c:(\d\.\d\d)", log)
        return found and found[1].decode(), answer.read_bytes()

    broker.secure, broker.coaps_port = secure, port
    return broker


def create(broker, properties):
    status, body = broker.secure("alice", "post", "/ps", properties)
    assert status == "2.01"
    data = cbor2.loads(body)[DATA]
    return data.replace("/data", ""), data


def test_a_subscriber_reads_over_dtls_and_tls(broker, wire, client):
    wire.publish(1)
    wanted = ("2.05", client.get(wire.path()))
    assert broker.secure(None, "get", wire.path()) == wanted
    assert broker.secure(None, "get", wire.path(), scheme="coaps+tcp") == wanted
    assert broker.secure("bob", "get", wire.path()) == wanted
    assert broker.secure("bob", "get", wire.path(), secret="wrong" * 4, wait=1) == (None, b"")


def test_an_observer_that_closes_its_dtls_session_frees_its_place(broker, client, wire, spawn):
    wire.publish(1)
    broker.secure("operator", "ipatch", f"/ps/{wire.hex}/temp", {MAX_SUBSCRIBERS: 1})
    login = ["-psk_identity", "bob", "-psk", SECRETS["bob"].encode().hex()]
    connect = ["openssl", "s_client", "-dtls1_2", "-connect", f"[::1]:{broker.coaps_port}"]
    observer = spawn(*connect, "-cipher", "PSK", *login)

    def admitted():
        observing = client.request("GET", wire.path(), observe=0, token=b"o").opt.observe
        client.request("GET", wire.path(), observe=1, token=b"o")
        return observing is not None

    def taken():
        # It asks again each time, since `admitted` may hold the one place when it does.
        observer.popen.stdin.buffer.write(client.encode("GET", wire.path(), observe=0, token=b"o"))
        observer.popen.stdin.flush()
        return not admitted()

    eventually(taken)
    observer.popen.stdin.close()
    observer.wait()
    wire.publish(2)
    eventually(admitted)


def test_the_life_of_a_plain_topic(broker, client):
    assert code(client.request("POST", "/ps", cbor2.dumps(ROOM))) == "4.01"
    assert broker.secure(None, "post", "/ps", ROOM)[0] == "4.01"
    topic, data = create(broker, ROOM | {FORMAT: 0, TOPIC_TYPE: "temperature"})
    assert broker.secure("bob", "post", "/ps", ROOM)[0] == "4.00"
    assert code(client.request("GET", data)) == "4.04"

    assert code(client.request("PUT", data, b"21")) == "4.01"
    assert broker.secure("bob", "put", data, b"21")[0] == "4.03"
    assert broker.secure("alice", "put", data, b"21")[0] == "2.01"
    broker.crash()
    assert client.request("GET", data, observe=0, token=b"o").payload == b"21"
    assert broker.secure("operator", "put", data, b"22")[0] == "2.04"
    notification = client.notification()
    assert (notification.payload, notification.opt.content_format) == (b"22", 0)
    assert client.get("/ps?rt=core.ps.data").endswith(b";unsigned")

    assert broker.secure("alice", "delete", data)[0] == "2.02"
    assert code(client.notification()) == code(client.request("GET", data)) == "4.04"
    assert broker.secure("bob", "delete", topic)[0] == "4.03"
    assert broker.secure("alice", "delete", topic)[0] == "2.02"
    assert client.get("/ps") == b""


def test_properties_are_read_filtered_and_changed(broker, client, wire):
    topic, data = create(broker, ROOM | {FORMAT: 60, TOPIC_TYPE: "heat", INITIAL: b"\x01"})
    assert client.get(data) == b"\x01"

    def fetch(path, body):
        form = 606 if isinstance(body, dict) else 60
        return client.request("FETCH", path, cbor2.dumps(body), content_format=form).payload

    assert cbor2.loads(fetch(topic, [DATA, FORMAT, EXPIRES])) == {DATA: data, FORMAT: 60}
    assert fetch("/ps", {TOPIC_TYPE: "heat"}) == f'<{topic}>;rt="core.ps.conf"'.encode()
    assert fetch("/ps", {NAME: f"{wire.hex}:hum"}).startswith(f"</ps/{wire.hex}/hum>".encode())
    assert fetch("/ps", {TOPIC_TYPE: "heat", FORMAT: 0}) == b""

    assert broker.secure("alice", "ipatch", topic, {MAX_SUBSCRIBERS: 5})[0] == "2.04"
    kept = ROOM | {DATA: data, FORMAT: 60, TOPIC_TYPE: "heat", MAX_SUBSCRIBERS: 5}
    for refused in ({NAME: "other"}, {DATA: "/x"}, {CHECK: 0}, {99: 1}, {TOPIC_TYPE: "x" * 49}):
        assert broker.secure("alice", "ipatch", topic, refused)[0] == "4.00"
    assert cbor2.loads(client.get(topic)) == kept
    broker.secure("alice", "post", topic, ROOM | {CHECK: 7})
    assert cbor2.loads(client.get(topic)) == ROOM | {DATA: data, CHECK: 7}


def test_only_the_operator_changes_a_sensors_topic(broker, client, wire):
    topic, recorded = f"/ps/{wire.hex}/temp", wire.compact(1)
    wire.put(recorded)
    assert code(client.request("DELETE", topic)) == "4.01"
    assert broker.secure("alice", "delete", topic)[0] == "4.03"
    assert broker.secure("operator", "put", wire.path(), b"unsigned")[0] == "4.00"

    assert broker.secure("operator", "delete", wire.path())[0] == "2.02"
    assert code(wire.put(recorded)) == "4.09"
    assert broker.secure("operator", "delete", topic)[0] == "2.02"
    broker.crash()
    assert code(wire.put(wire.compact(2))) == "4.04"
    wire.publish(3, topic=1)
    wire.register().publish(4)


def test_a_topic_expires(broker, client, wire):
    soon = cbor2.CBORTag(1, int(time.time()) + 2)
    create(broker, ROOM | {EXPIRES: soon})
    broker.secure("operator", "ipatch", f"/ps/{wire.hex}/temp", {EXPIRES: soon})
    eventually(lambda: client.get("/ps") == f'</ps/{wire.hex}/hum>;rt="core.ps.conf"'.encode())


def test_an_observer_that_resets_its_check_frees_its_place(broker, client):
    sensor = WireSensor(client).register()
    sensor.publish(1)
    broker.secure("operator", "ipatch", f"/ps/{sensor.hex}/temp", {MAX_SUBSCRIBERS: 1, CHECK: 1})
    first, second = broker.client(), broker.client()

    def admitted(observer):
        return observer.request("GET", sensor.path(), observe=0, token=b"o").opt.observe is not None

    assert admitted(first)
    assert not admitted(second)
    check = first.notification()
    assert check.mtype.name == "CON"
    first.socket.send(b"\x70\x00" + check.mid.to_bytes(2, "big"))
    eventually(lambda: admitted(second))


def test_a_repeated_request_over_dtls_runs_once(broker, client):
    login = ["-cipher", "PSK", "-psk_identity", "bob", "-psk", SECRETS["bob"].encode().hex()]
    ends = ["-quiet", "-dtls1_2", "-connect", f"[::1]:{broker.coaps_port}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}

    def twice(request):
        answers = []
        for _ in range(2):
            tunnel.stdin.write(request)
            answers.append(tunnel.stdout.read(2048))
        assert answers[0] == answers[1]
        return aiocoap.Message.decode(answers[0])

    with subprocess.Popen(["openssl", "s_client", *ends, *login], **pipes) as tunnel:
        try:
            made = twice(client.encode("POST", "/ps", cbor2.dumps(ROOM)))
            assert code(made) == "2.01"
            assert code(twice(client.encode("DELETE", "/".join(made.opt.location_path)))) == "2.02"
        finally:
            tunnel.kill()

"""Where the broker must make up for what libcoap leaves to its caller."""

import contextlib
import re
import resource
import socket
import ssl
import subprocess
import sys

import aiocoap
import cbor2
import pytest

from support.paths import program
from support.process import PATIENCE, eventually, free_port
from support.pubsub import Broker, run
from support.wire import WireSensor

CSM, PING, PONG = 0xE1, 0xE2, 0xE3
UNANSWERED_MAX = 32768
OBSERVATIONS = 512
SECRET = "0123456789abcdef"
NAME, DATA, RESOURCE_TYPE, MAX_SUBSCRIBERS, OBSERVER_CHECK = 0, 1, 2, 6, 7


def frame(code, token=b"", body=b""):
    """RFC 8323, 3.2"""
    sizes = [(13, 0, 0), (269, 13, 1), (65805, 269, 2), (2**32, 65805, 4)]
    nibble, (_, base, width) = next((12 + i, s) for i, s in enumerate(sizes) if len(body) < s[0])
    extension = (len(body) - base).to_bytes(width, "big") if width else b""
    first = (nibble if width else len(body)) << 4 | len(token)
    return bytes([first]) + extension + bytes([code]) + token + body


def get(path, token=b"", **options):
    message = aiocoap.Message(uri_path=path.strip("/").split("/"), **options)
    return frame(aiocoap.GET, token, message.opt.encode())


class Stream:
    """CoAP over TCP that reads only when told to."""

    def __init__(self, port):
        self.socket = socket.create_connection(("::1", port), PATIENCE)
        self._file = self.socket.makefile("rb")
        self.send(frame(CSM))

    def send(self, data):
        with contextlib.suppress(ConnectionError):
            self.socket.sendall(data)

    def count(self, wanted, answer_pings=True):
        """Reads until that many responses have come, or the broker has hung up."""
        responses = 0
        with contextlib.suppress(ConnectionError):
            while responses < wanted and (first := self._file.read(1)):
                length, token = divmod(first[0], 16)
                if length >= 13:
                    extension = self._file.read(1 << length - 13)
                    length = int.from_bytes(extension, "big") + (13, 269, 65805)[length - 13]
                code = self._file.read(1 + token + length)[:1]
                responses += code < bytes([CSM])
                if code == bytes([PING]) and answer_pings:
                    self.send(frame(PONG))
        return responses


@pytest.fixture
def broker(spawn, tmp_path):
    return Broker(spawn, tmp_path / "broker", "--tcp")


def test_a_stalled_tcp_observer_is_dropped_and_one_that_reads_is_not(broker, wire):
    wire.publish(0)
    stalled, reading = Stream(broker.port), Stream(broker.port)
    for stream in (stalled, reading):
        stream.send(b"".join(get(wire.path(), b"%d" % n, observe=0) for n in range(OBSERVATIONS)))
        assert stream.count(OBSERVATIONS) == OBSERVATIONS
    for value in range(UNANSWERED_MAX // OBSERVATIONS + 4):
        wire.publish(value)
        assert reading.count(OBSERVATIONS) == OBSERVATIONS
    assert stalled.count(UNANSWERED_MAX + 1, answer_pings=False) <= UNANSWERED_MAX


def test_a_tcp_client_that_asks_without_reading_is_dropped(broker):
    stream = Stream(broker.port)
    stream.send(get("/nothing") * (UNANSWERED_MAX + 1000))
    assert stream.count(sys.maxsize, answer_pings=False) >= 1
    assert broker.client().get("/ps") == b""


def test_a_huge_tcp_message_is_not_gathered(broker):
    stream = Stream(broker.port)
    stream.send(frame(aiocoap.PUT, body=b"\xff" + bytes(2000)))
    assert stream.count(1) == 1
    stream.send(frame(aiocoap.PUT, body=b"\xff" + bytes(100_000)))
    assert stream.count(1) == 0


def test_connections_leave_the_broker_descriptors_for_its_own_files(spawn, tmp_path):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    allow = tmp_path / "allow"
    flags = ["--tcp", "--allow", allow]
    broker = Broker(spawn, tmp_path / "broker", *flags, preexec_fn=few_descriptors)
    streams, served = [], []
    for _ in range(70):
        streams.append(Stream(broker.port))
        streams[-1].send(get("/ps") * 2)
        served.append(streams[-1].count(2) == 2)
    assert served[0] and not served[-1]

    sensor = WireSensor(broker.client())
    allow.write_text(sensor.hex + "\n")
    broker.process.expect("read .* again")
    sensor.register().publish(1)


def certify(folder, name, issuer=None, key="ec -pkeyopt ec_paramgen_curve:P-256"):
    signer = f"-CA {issuer}.pem -CAkey {issuer}.key" if issuer else ""
    command = f"openssl req -x509 -newkey {key} -nodes -subj /CN={name} {signer}"
    files = f"-addext subjectAltName=DNS:{name} -keyout {name}.key -out {name}.pem"
    subprocess.run(f"{command} {files}".split(), cwd=folder, check=True, capture_output=True)
    return (folder / f"{name}.pem").read_text()


@pytest.mark.parametrize("key", ["rsa:2048", "ed25519"])
def test_the_whole_certificate_chain_is_served(spawn, tmp_path, key):
    root = certify(tmp_path, "root")
    middle = certify(tmp_path, "middle", "root")
    (tmp_path / "chain.pem").write_text(certify(tmp_path, "site", "middle", key) + middle)
    port = free_port()
    files = ["--cert", tmp_path / "chain.pem", "--key", tmp_path / "site.key"]
    Broker(spawn, tmp_path / "broker", "--tcp", "--coaps-port", port, *files)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=root)
    connection = socket.create_connection(("::1", port), PATIENCE)
    with context.wrap_socket(connection, server_hostname="site") as secured:
        assert secured.getpeercert()["issuer"] == ((("commonName", "middle"),),)


def test_a_key_that_does_not_fit_is_named_at_the_start(tmp_path):
    certify(tmp_path, "site")
    certify(tmp_path, "other")
    files = ["--cert", tmp_path / "site.pem", "--key", tmp_path / "other.key"]
    result = run("torpor-broker", "--state", tmp_path / "broker", *files, check=2)
    assert "other.key holds no unencrypted key that fits" in result.stderr


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_clients_file_is_read_however_it_was_saved(spawn, tmp_path, end):
    long_comment = "#" + "-" * 9000 + f"eve:{SECRET}"
    lines = ["\ufeff# north", " ", long_comment, f"alice:{SECRET} ", f" bob:{SECRET} \t# spare"]
    (tmp_path / "psk").write_text(end.join(lines))
    port = free_port()
    broker = Broker(spawn, tmp_path / "broker", "--psk", tmp_path / "psk", "--coaps-port", port)
    assert "secret of alice begins or ends with a blank" in broker.process.output
    get = [
        "coap-client-gnutls",
        "-u",
        "bob",
        "-k",
        SECRET,
        f"coaps://[::1]:{port}/.well-known/core",
    ]
    assert b"core.ps" in subprocess.check_output(get, timeout=PATIENCE)


def test_a_dtls_observer_that_closes_can_return_from_the_same_port(spawn, tmp_path):
    (tmp_path / "psk").write_text(f"bob:{SECRET}\n")
    port, own_port = free_port(), free_port()
    broker = Broker(spawn, tmp_path / "broker", "--psk", tmp_path / "psk", "--coaps-port", port)
    sensor = WireSensor(broker.client()).register()
    sensor.publish(1)
    login = ["-cipher", "PSK", "-psk_identity", "bob", "-psk", SECRET.encode().hex()]
    ends = ["-connect", f"[::1]:{port}", "-bind", f"[::1]:{own_port}"]
    for _ in range(2):
        observer = spawn("openssl", "s_client", "-dtls1_2", "-msg", *ends, *login)
        observer.popen.stdin.buffer.write(sensor.client.encode("GET", sensor.path(), observe=0))
        observer.popen.stdin.flush()
        observer.expect("^SSL-Session")
        observer.expect("^<<<")
        observer.popen.stdin.close()
        observer.wait()


def test_an_observer_to_which_no_route_leads_any_more_frees_its_place(network, spawn, tmp_path):
    host = network.host()
    host.ip("address add 2001:db8::2 dev lo")
    (tmp_path / "psk").write_text(f"bob:{SECRET}\n")
    flags = ["--state", tmp_path / "broker", "--listen", "::", "--psk", tmp_path / "psk"]
    spawn(*host.prefix, program("torpor-broker"), *flags).expect("listening")
    topic = {NAME: "room", RESOURCE_TYPE: "core.ps.data", MAX_SUBSCRIBERS: 1, OBSERVER_CHECK: 1}
    (tmp_path / "topic").write_bytes(cbor2.dumps(topic))
    bob = ["coap-client-gnutls", "-u", "bob", "-k", SECRET, "-m"]
    host.run(*bob, "post", "-f", tmp_path / "topic", "-o", tmp_path / "made", "coaps://[::1]/ps")
    path = cbor2.loads((tmp_path / "made").read_bytes())[DATA]
    host.run(*bob, "put", "-e", "21", f"coaps://[::1]{path}")

    def admitted():
        log = host.run("coap-client-gnutls", "-v6", "-s", 1, f"coap://[::1]{path}")
        return re.search(r"c:2\.05 .*Observe", log)

    observe = ["coap-client-gnutls", "-w", "-s", 600, "-a", "2001:db8::2", "-p", 7]
    spawn(*host.prefix, *observe, f"coap://[2001:db8::2]{path}").expect("21")
    assert not admitted()
    host.ip("address delete 2001:db8::2 dev lo")
    eventually(admitted)

"""The OSCORE and EDHOC cores as a program, and aiocoap as their peer."""

import asyncio
import contextlib
import json
import select
import socket
import subprocess
import threading
from dataclasses import dataclass

import aiocoap
import cbor2
from aiocoap import edhoc, oscore, resource
from aiocoap.credentials import CredentialsMap
from aiocoap.oscore_sitewrapper import OscoreSiteWrapper

from support.paths import built

DRIVER = "tests/core/oscore/filter_driver.c"
SECRET, SALT = bytes(range(16)), b"saltsalt"
LONG_TEXT = bytes(range(65, 91)) * 12
BLOCK_EXPONENT = 2
EDHOC_PATH = (".well-known", "edhoc")


@dataclass
class Outcome:
    status: int
    result: bytes
    sent: list[bytes]


class Filter:
    """One station of tests/core/oscore. Its endpoints are port numbers."""

    def __init__(self, program=None, seed=1):
        self._process = subprocess.Popen(
            [program or built(DRIVER), str(seed)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._lock = threading.Lock()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()
        assert self._process.returncode == 0

    def call(self, command, number, *values):
        with self._lock:
            words = (value.hex() or "-" for value in values)
            print(command, number, *words, file=self._process.stdin, flush=True)
            status, *words = self._process.stdout.readline().split()
        result, *sent = (bytes.fromhex(word.strip("-")) for word in words)
        return Outcome(int(status), result, sent)

    def must(self, *arguments):
        outcome = self.call(*arguments)
        assert outcome.status == 0
        return outcome

    def share(self, sender, recipient, port=0, id_context=b""):
        self.must("add", port, SECRET, SALT, sender, recipient, id_context)

    def make_key(self, suite=2, by_value=False):
        """Gives the credential."""
        return self.must("key", suite, b"v" * by_value).result

    def reboot(self, reserve=32):
        self.must("boot", reserve)


def udp(address="::1", port=0):
    made = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
    made.bind((address, port))
    return made


class Relay:
    """Puts a Filter between the network and a CoAP library that knows no OSCORE.

    That library is a server at `library`, or a client of the port that `door` gives.
    """

    def __init__(self, station, library=None, outer=None):
        self.station, self._library = station, library
        self._outer = outer or udp()
        self.port = self._outer.getsockname()[1]
        self.wire = []
        self._doors, self._remotes = {}, {}
        self._stop, self._stopper = socket.socketpair()
        self._thread = threading.Thread(target=self._carry, daemon=True)

    def door(self, remote):
        """The local port that stands for `remote`"""
        if remote not in self._doors:
            self._doors[remote] = udp()
            self._remotes[self._doors[remote]] = remote
        return self._doors[remote].getsockname()[1]

    def _carry(self):
        while True:
            for ready in select.select([self._outer, self._stop, *self._remotes], [], [])[0]:
                if ready is self._stop:
                    return
                data, sender = ready.recvfrom(2048)
                if ready is self._outer:
                    remote = sender[:2]
                    self.wire.append(data)
                    self.door(remote)
                    outcome = self.station.call("in", remote[1], data)
                else:
                    remote, self._library = self._remotes[ready], sender
                    outcome = self.station.call("out", remote[1], data)
                for datagram in outcome.sent:
                    self.wire.append(datagram)
                    self._outer.sendto(datagram, remote)
                if outcome.result:
                    self._doors[remote].sendto(outcome.result, self._library)

    @property
    def handshakes(self):
        """The different first messages of EDHOC that it has carried"""
        messages = map(aiocoap.Message.decode, list(self.wire))
        posts = {m.payload for m in messages if m.opt.uri_path == EDHOC_PATH}
        return sum(payload.startswith(cbor2.dumps(True)) for payload in posts)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopper.send(b"!")
        self._thread.join()
        for each in (self._outer, self._stop, self._stopper, *self._remotes):
            each.close()


class Value(resource.ObservableResource):
    def __init__(self, content):
        super().__init__()
        self.content, self.writes = content, 0

    async def render_get(self, request):
        return aiocoap.Message(payload=self.content)

    async def render_put(self, request):
        self.change(request.payload)
        self.writes += 1
        return aiocoap.Message(code=aiocoap.CHANGED)

    def change(self, content):
        self.content = content
        self.updated_state()


@contextlib.asynccontextmanager
async def server(value, port, credentials=None, address="::1"):
    """Serves /secret-value, under OSCORE if there are `credentials`."""
    site = resource.Site()
    site.add_resource(["secret-value"], value)
    if credentials is not None:
        site = OscoreSiteWrapper(site, CredentialsMap(credentials))
    context = await aiocoap.Context.create_server_context(
        site, bind=(address, port), transports=["udp6"]
    )
    try:
        yield
    finally:
        await context.shutdown()


class Client:
    """aiocoap's client for one server, in blocks of 64 bytes."""

    def __init__(self, origin, security=None):
        self._origin, self._security = origin, security

    async def __aenter__(self):
        self._context = await aiocoap.Context.create_client_context(transports=["oscore", "udp6"])
        if self._security is not None:
            self._context.client_credentials["*"] = self._security
        return self

    async def __aexit__(self, *_):
        await self._context.shutdown()

    def start(self, code, path="secret-value", **fields):
        message = aiocoap.Message(code=code, uri=f"{self._origin}/{path}", **fields)
        if len(message.payload) > 64:
            # The newer way to ask for small blocks would also cut up the protected messages.
            message.opt.block1 = (0, False, BLOCK_EXPONENT)
        if code == aiocoap.GET and "observe" not in fields:
            message.opt.block2 = (0, False, BLOCK_EXPONENT)
        return self._context.request(message)

    async def finish(self, request):
        response = await asyncio.wait_for(request.response, 120)
        if self._security is not None:
            # Left to itself, aiocoap makes a handshake for each request.
            self._context.client_credentials["*"] = response.remote.security_context
        return response

    async def ask(self, code, path="secret-value", **fields):
        return await self.finish(self.start(code, path, **fields))

    async def get(self, path="secret-value"):
        response = await self.ask(aiocoap.GET, path)
        assert response.code == aiocoap.CONTENT
        return response.payload


def shared_context(folder, sender, recipient, id_context=b""):
    folder.mkdir()
    values = {"secret": SECRET, "salt": SALT, "sender-id": sender, "recipient-id": recipient}
    values |= {"id-context": id_context} if id_context else {}
    settings = {f"{name}_hex": value.hex() for name, value in values.items()}
    (folder / "settings.json").write_text(json.dumps(settings))
    return oscore.FilesystemSecurityContext(str(folder))


class Party:
    """An EDHOC key for aiocoap, which leaves the protocol to lakers."""

    def __init__(self, kid=b"\x0a"):
        self._key = edhoc.CoseKeyForEdhoc.generate()
        self._claims = self._key.as_ccs(kid, "aiocoap")
        self.credential = cbor2.dumps(self._claims[14], canonical=True)

    def toward(self, credential, by_value=False, combined=True):
        return edhoc.EdhocCredentials(
            suite=2,
            method=3,
            own_cred_style="by-value" if by_value else "by-key-id",
            own_cred=self._claims,
            private_key=self._key.secret_to_map(),
            peer_cred={14: cbor2.loads(credential)},
            use_combined_edhoc=combined,
        )

    def serving(self, origin, credential, by_value=False):
        """The credentials of a server at `origin`"""
        own = self.toward(credential, by_value)
        own.authenticated_claims = ["peer"]
        return {f"{origin}/*": own}

"""The OSCORE core in both roles against Californium."""

import asyncio

import aiocoap
import pytest

from interop.test_clients import CALIFORNIUM, HERE, INSTALLED, install_jars
from support import oscore
from support.oscore import LONG_TEXT, SALT, SECRET, Client, Filter, Relay, Value
from support.process import PATIENCE, free_port

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(900),
    pytest.mark.filterwarnings("ignore:Setting a block1 option"),
]

JARS = [
    "org.eclipse.californium:cf-oscore:3.13.0",
    "org.eclipse.californium:scandium:3.13.0",
    "com.upokecenter:cbor:4.5.3",
    "com.github.peteroupc:numbers:1.8.2",
    "com.github.peteroupc:datautilities:1.1.0",
]


@pytest.fixture
def californium(spawn):
    install_jars("californium", CALIFORNIUM)
    install_jars("cf-oscore", JARS)
    command = ["java", "-cp", INSTALLED / "*", HERE / "Oscore.java"]
    return lambda role, port: spawn(*command, role, port, SECRET.hex(), SALT.hex(), "0c", "01")


def test_its_client_observes_and_moves_blocks_across_a_reboot(californium):
    async def run(station):
        value, port = Value(b"secret 0"), free_port()
        async with oscore.server(value, port):
            with Relay(station, ("::1", port)) as relay:
                client = californium("client", relay.port)
                for content in ("secret 0", "secret 1", "secret 2"):
                    value.change(content.encode())
                    await asyncio.to_thread(client.expect, f"observed {content}")
                station.reboot(reserve=0)
                client.send(LONG_TEXT.decode())
                await asyncio.to_thread(client.expect, f"got {LONG_TEXT.decode()}$")
        assert value.writes == 1 and not [each for each in relay.wire if b"secret" in each]

    with Filter() as station:
        station.reboot(reserve=0)
        station.share(b"\x01", b"\x0c")
        asyncio.run(run(station))


def test_its_server_is_observed_and_moves_blocks(californium):
    port = free_port()
    californium("server", port).expect("listening")

    async def run(door):
        async with Client(f"coap://[::1]:{door}") as client:
            request = client.start(aiocoap.GET, observe=0)
            assert (await client.finish(request)).payload == b"secret 0"
            notifications = aiter(request.observation)
            for content in (b"secret 1", b"secret 2"):
                assert (await client.ask(aiocoap.PUT, payload=content)).code == aiocoap.CHANGED
                assert (await asyncio.wait_for(anext(notifications), PATIENCE)).payload == content
            request.observation.cancel()
            assert (await client.ask(aiocoap.PUT, payload=LONG_TEXT)).code == aiocoap.CHANGED
            assert await client.get() == LONG_TEXT

    with Filter() as station:
        station.share(b"\x01", b"\x0c", port)
        relay = Relay(station)
        door = relay.door(("::1", port))
        with relay:
            asyncio.run(run(door))
    assert not [each for each in relay.wire if b"secret" in each]

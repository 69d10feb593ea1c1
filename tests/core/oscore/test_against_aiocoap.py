"""The cores in both roles against aiocoap's OSCORE, and against lakers' EDHOC within it."""

import asyncio

import aiocoap
import pytest

from support import oscore, remote
from support.oscore import LONG_TEXT, Client, Filter, Party, Relay, Value
from support.process import PATIENCE, free_port

pytestmark = pytest.mark.filterwarnings("ignore:Setting a block1 option")


@pytest.fixture
def station():
    with Filter() as made:
        yield made


async def use(client, value):
    """Reads, observes, and moves a long value both ways in blocks."""
    assert await client.get() == b"secret 0"

    request = client.start(aiocoap.GET, observe=0)
    assert (await client.finish(request)).payload == b"secret 0"
    notifications = aiter(request.observation)
    for content in (b"secret 1", b"secret 2"):
        value.change(content)
        assert (await asyncio.wait_for(anext(notifications), PATIENCE)).payload == content
    request.observation.cancel()


async def move_blocks(client, value):
    assert (await client.ask(aiocoap.PUT, payload=LONG_TEXT)).code == aiocoap.CHANGED
    assert (value.content, value.writes) == (LONG_TEXT, 1)
    assert await client.get() == LONG_TEXT


def assert_hidden(relay):
    assert relay.wire and not [d for d in relay.wire if b"secret" in d or LONG_TEXT[:8] in d]


def run_as_server(station, security):
    async def run():
        value, port = Value(b"secret 0"), free_port()
        async with oscore.server(value, port):
            with Relay(station, ("::1", port)) as relay:
                async with Client(f"coap://[::1]:{relay.port}", security) as client:
                    await use(client, value)
                    station.reboot()
                    await move_blocks(client, value)
        assert_hidden(relay)
        return relay.handshakes

    return asyncio.run(run())


def run_as_client(station, port, credentials):
    async def run():
        value = Value(b"secret 0")
        async with oscore.server(value, port, credentials):
            relay = Relay(station)
            door = relay.door(("::1", port))
            with relay:
                async with Client(f"coap://[::1]:{door}") as client:
                    await use(client, value)
                    station.reboot()
                    await move_blocks(client, value)
        assert_hidden(relay)
        return relay.handshakes

    return asyncio.run(run())


IDS = [(b"\x01", b"", b""), (b"1234567", b"abcdefg", b"a context of 16B")]


@pytest.mark.parametrize(("own", "other", "id_context"), IDS, ids=["short", "longest"])
def test_as_server_with_a_shared_secret(station, tmp_path, own, other, id_context):
    station.share(own, other, id_context=id_context)
    run_as_server(station, oscore.shared_context(tmp_path / "peer", other, own, id_context))


@pytest.mark.parametrize(("own", "other", "id_context"), IDS, ids=["short", "longest"])
def test_as_client_with_a_shared_secret(station, tmp_path, own, other, id_context):
    port = free_port()
    station.share(own, other, port, id_context)
    context = oscore.shared_context(tmp_path / "peer", other, own, id_context)
    run_as_client(station, port, {":peer": context})


def test_the_client_answers_the_echo_of_a_server_that_crashed(station, tmp_path):
    port = free_port()
    station.share(b"c", b"s", port)
    context = oscore.shared_context(tmp_path / "peer", b"s", b"c")
    context.recipient_replay_window = aiocoap.oscore.ReplayWindow(32, lambda: None)
    assert not context.recipient_replay_window.is_initialized()
    run_as_client(station, port, {":peer": context})


@pytest.mark.parametrize(("by_value", "combined"), [(False, True), (True, True), (False, False)])
def test_as_responder(station, by_value, combined):
    party = Party()
    station.must("trust", 0, party.credential)
    security = party.toward(station.make_key(by_value=by_value), by_value, combined)
    assert run_as_server(station, security) == 1


@pytest.mark.parametrize("by_value", [False, True])
def test_as_initiator(station, by_value):
    party, port = Party(), free_port()
    station.must("trust", port, party.credential)
    credential = station.make_key(by_value=by_value)
    credentials = party.serving(f"coap://[::1]:{port}", credential, by_value)
    assert run_as_client(station, port, credentials) == 1


def test_a_peer_that_knows_no_vouchers_passes_over_the_request_for_one(station):
    party, port = Party(), free_port()
    station.must("trust", port, party.credential)
    credential = station.make_key()
    station.must("vouch", 0, bytes(32))
    station.must("vouched", 0, bytes(16))
    assert run_as_client(station, port, party.serving(f"coap://[::1]:{port}", credential)) == 1
    assert run_as_server(station, party.toward(credential)) == 1


def test_from_afar_a_handshake_and_blocks_bear_loss(station, far):
    party = Party()
    station.must("trust", 0, party.credential)
    security = party.toward(station.make_key())
    outer = remote.inside(far.server, lambda: oscore.udp("::", 5683))
    far.lose_every, text = 5, LONG_TEXT[:150]

    async def run():
        value, port = Value(b""), free_port()
        async with oscore.server(value, port):
            with Relay(station, ("::1", port), outer) as relay:
                with remote.living_on(far.client):
                    client = await Client(remote.URI, security).__aenter__()
                await client.get()
                assert (await client.ask(aiocoap.PUT, payload=text)).code == aiocoap.CHANGED
                await client.__aexit__()
        assert (value.content, value.writes, relay.handshakes) == (text, 1, 1)

    asyncio.run(run())

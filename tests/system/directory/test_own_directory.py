"""torpor-broker as a resource directory."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import aiocoap
import cwt
import pytest
from aiocoap.util.linkformat import parse

from support.directory import links, names, register, resources
from support.process import PATIENCE, eventually
from support.pubsub import Broker, run
from support.wire import Client, WireSensor, code

AIOCOAP = Path(sys.executable).with_name("aiocoap-client")
SOME_SENSOR = "0123456789abcdef" * 2


@pytest.fixture
def broker(spawn, tmp_path):
    return Broker(spawn, tmp_path / "broker")


@pytest.fixture
def client(broker):
    return broker.client()


def libcoap(folder, uri, *flags):
    body = folder / "body"
    body.unlink(missing_ok=True)
    subprocess.run(["coap-client-notls", *flags, "-o", body, uri], check=True, timeout=PATIENCE)
    return body.read_bytes() if body.exists() else b""


def test_the_three_steps_find_the_sensor_then_its_key_then_a_reading(broker, tmp_path):
    sensor = WireSensor(broker.client(), topics=["temp", "hum"]).register()
    WireSensor(broker.client(), topics=["door"]).register()
    sensor.publish("21.5")

    def find(uri):
        (link,) = parse(libcoap(tmp_path, uri).decode()).links
        return link

    lookup = broker.uri + find(f"{broker.uri}/.well-known/core?rt=core.rd-lookup-res").href
    data = find(f"{lookup}?rt=core.ps.data&ep={sensor.hex}&count=1")
    key = find(f"{lookup}?rt=torpor.key&ep={sensor.hex}")
    jwk = json.loads(libcoap(tmp_path, key.href, "-A", "50"))
    verifier = cwt.COSEKey.from_jwk({**jwk, "alg": "EdDSA"})
    assert b"temp" in cwt.COSE.new(verify_kid=False).decode(libcoap(tmp_path, data.href), verifier)


def test_aiocoap_and_libcoap_register(broker, tmp_path):
    def aiocoap_client(*args):
        return subprocess.check_output([AIOCOAP, *args], text=True, timeout=PATIENCE)

    first = f"{broker.uri}/rd?ep=one&base=coap://one.example"
    aiocoap_client("-m", "POST", "--content-format", "40", "--payload", "</a>;rt=lamp", first)
    second = f"{broker.uri}/rd?ep=two&base=coap://two.example"
    libcoap(tmp_path, second, "-m", "post", "-t", "40", "-e", "</b>;rt=lamp,</c>")
    found = parse(aiocoap_client(f"{broker.uri}/rd-lookup/res?rt=lamp").strip()).links
    assert [link.href for link in found] == ["coap://one.example/a", "coap://two.example/b"]


def test_a_registration_is_updated_replaced_and_removed(client):
    location = register(client, "ep=lamp&d=hall&floor=1", '</on>;anchor="/x";rel=y,<http://h/doc>')
    source = f"coap://[::1]:{client.socket.getsockname()[1]}"
    assert resources(client) == [f"{source}/on", "http://h/doc"]

    assert code(client.request("POST", f"{location}?base=coaps://new/path&floor=2")) == "2.04"
    assert code(client.request("POST", location)) == "2.04"
    (endpoint,) = links(client, "/rd-lookup/ep")
    assert endpoint.href == location
    assert sorted(map(tuple, endpoint.attr_pairs)) == [
        ("base", "coaps://new/path"),
        ("d", "hall"),
        ("ep", "lamp"),
        ("floor", "2"),
        ("rt", "core.rd-ep"),
    ]
    assert resources(client, "anchor=coaps://new/x") == ["coaps://new/on"]
    for query in ("ep=other", "d=other", "base=nonsense", "lt=0"):
        assert code(client.request("POST", f"{location}?{query}")) == "4.00"

    assert register(client, "ep=lamp&d=hall", "</off>") == location
    assert register(client, "ep=lamp", "</other>") != location
    assert resources(client, "d=hall") == [f"{source}/off"]
    assert code(client.request("DELETE", location)) == "2.02"
    assert code(client.request("POST", location)) == "4.04"
    assert resources(client) == [f"{source}/other"]


def test_filters_apply_to_links_and_to_their_endpoints(broker, client):
    sensor = WireSensor(broker.client()).register()
    register(client, "ep=a&et=plug&base=coap://a", '</1>;rt="light power";obs,</2>;rt=heat')
    location = register(client, "ep=b&base=coap://b", "</1>;rt=light;ct=0")
    assert resources(client, "rt=power") == ["coap://a/1"]
    assert resources(client, "rt=li*") == ["coap://a/1", "coap://b/1"]
    assert resources(client, "rt=light&et=plug") == ["coap://a/1"]
    assert resources(client, "obs") == [broker.uri + sensor.path(), "coap://a/1"]
    assert resources(client, f"href={location}") == ["coap://b/1"]
    assert resources(client, "rt=core.rd-ep") == resources(client, "rt=light&rt=heat") == []
    assert names(client, "rt=light&rt=heat") == names(client, "href=coap://a/2") == ["a"]
    assert names(client, "rt=torpor.key") == names(client, "et=torpor.sensor") == [sensor.hex]
    for query in ("page=1", "count=x", "count=1&page=-1", "count", "count=99999999999"):
        assert code(client.request("GET", f"/rd-lookup/ep?{query}")) == "4.00"


def test_pages_and_blocks_add_up_to_the_whole_in_any_order(broker, client):
    for _ in range(12):
        WireSensor(broker.client(), topics=["temp", "hum"]).register()
    for number in range(20):
        register(client, f"ep=n{number}", "</a>,</b>")
    for read, total in ((resources, 100), (names, 32)):
        whole = read(client)
        assert len(set(whole)) >= 32 and len(whole) == total
        for count in (1, 7, 30):
            for page in [*range(total // count + 2), 2, 0, 1]:
                wanted = whole[page * count :][:count]
                assert read(client, f"count={count}&page={page}") == wanted
    assert client.get("/rd-lookup/res", block2=(0, False, 1)) == client.get("/rd-lookup/res")
    assert resources(client, "count=0") == []


def test_nothing_poses_as_a_sensor_before_or_after_it_arrives(broker, client):
    sensor = WireSensor(broker.client())
    name = sensor.hex
    attempts = [
        (f"ep={name}", "</x>"),
        (f"ep={name.upper()}&d=other", "</x>"),
        (f"ep=x {name}", "</x>"),
        (f"ep={name}x", "</x>"),
        ("ep=x&et=torpor.sensor", "</x>"),
        ("ep=x", f"</x>;EP={name}"),
        ("ep=x", '</x>;rt="lamp torpor.key"'),
        ("ep=x", "</x>;rt=lamp;rt=core.ps.data"),
        ("ep=x", "</x>;RT=Core.PS.conf"),
        ("ep=x", f"<{broker.uri}/ps/key/{name}>"),
        ("ep=x", f"</%70s/data/%{ord(name[0]):x}{name[1:]}/temp>"),
        ("ep=x", f'</x>;anchor="{broker.uri}/ps/{name}/temp"'),
    ]
    for arrived in (False, True):
        for query, text in attempts:
            assert code(client.request("POST", f"/rd?{query}", text.encode())) == "4.03", text
        assert code(client.request("POST", f"/.well-known/rd?ep={name}")) == "4.03"
        for method in ("POST", "DELETE"):
            assert code(client.request(method, f"/rd/{name}")) == "4.03"
        assert names(client) == [name] * arrived
        sensor.register()


def test_text_stays_text_and_bad_input_changes_nothing(client):
    name = f'a",</ps/key/{SOME_SENSOR}>;rt="é'
    register(client, f"ep={name}&base=coap://h", '</a> ;\r\n Title="x\\",<y>;z" ,\n</b>,\n')
    assert names(client) == [name]
    assert links(client, "/rd-lookup/res")[0].attr_pairs == [["title", 'x",<y>;z']]
    before = client.get("/rd-lookup/res")

    texts = [b"/a", b"</a", b"</a></b>", b'</a>;t="x', b"</a>;=1", b"</a b>", b"<a>", b"<//h/a>"]
    texts += [b'</a>;t="\xff"', b'</a>;t="\xc0\xa2"', b'</a>;t="\n"', b"</a>;anchor", b"</a>\0"]
    for text in texts:
        assert code(client.request("POST", f"/rd?ep={name}", text)) == "4.00", text
    queries = ["", "ep=", "ep", "ep=a&ep=b", f"ep={'x' * 64}", "ep=a&lt=4294967296", "ep=a&d="]
    queries += ["ep=a&base=/x", "ep=a&base=coap://h>", "ep=a&x>=1", "ep=a\x1b", "ep=a&page=1"]
    for query in queries:
        assert code(client.request("POST", f"/rd?{query}")) == "4.00", query
    for text in (b"</a>" + b";x" * 17, b"</" + b"a" * 191 + b">", b"</a>," * 210):
        assert code(client.request("POST", "/rd?ep=a", text)) == "4.13"
    assert code(client.request("POST", "/rd?ep=a", b"{}", content_format=50)) == "4.15"
    assert client.get("/rd-lookup/res") == before


def test_an_address_keeps_to_its_own_registrations_and_its_share(spawn, tmp_path):
    broker = Broker(spawn, tmp_path / "broker", "--listen", "127.0.0.1")
    owner, other = Client(broker.port, "127.0.0.1"), Client(broker.port, "127.0.0.1")
    other.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    other.socket.settimeout(PATIENCE)
    other.socket.bind(("127.0.0.2", 0))
    other.socket.connect(("127.0.0.1", broker.port))

    location = register(owner, "ep=lamp")
    for method, path in (("POST", "/rd?ep=lamp"), ("POST", location), ("DELETE", location)):
        assert code(other.request(method, path)) == "4.03"
    for number in range(64):
        register(other, f"ep=n{number}")
    assert b"too many" in other.request("POST", "/rd?ep=more").payload
    register(other, "ep=n0")
    register(owner, "ep=more")
    assert resources(owner, "ep=lamp") == [f"coap://127.0.0.1:{owner.socket.getsockname()[1]}/x"]


def test_simple_registration_fetches_links_block_by_block(broker, client):
    text = b"</sense/temp>;rt=temperature,</sense/hum>"
    assert code(client.request("POST", "/.well-known/rd?ep=simple")) == "2.04"
    for number in range(3):
        asked = client.notification()
        assert asked.opt.uri_path == (".well-known", "core")
        assert (asked.opt.block2 or [0])[0] == number
        for token, payload in ((b"guessed!", b"</forged>".ljust(16)), (asked.token, text)):
            answer = aiocoap.Message(code=aiocoap.CONTENT, payload=payload[16 * number :][:16])
            answer.opt.block2 = (number, number < 2, 0)
            answer.mtype, answer.mid, answer.token = (
                aiocoap.NON,
                2 * number + (payload == text),
                token,
            )
            client.socket.send(answer.encode())
    source = f"coap://[::1]:{client.socket.getsockname()[1]}"
    found = eventually(lambda: resources(broker.client(), "ep=simple"))
    assert found == [f"{source}/sense/temp", f"{source}/sense/hum"]


def test_the_options_name_the_broker_or_turn_the_directory_off(spawn, tmp_path):
    named = Broker(spawn, tmp_path / "named", "--base", "coaps://broker.example")
    sensor = WireSensor(named.client()).register()
    assert resources(named.client(), "obs") == ["coaps://broker.example" + sensor.path()]

    client = Broker(spawn, tmp_path / "off", "--no-directory").client()
    assert client.get("/.well-known/core?rt=core.rd*") == b""
    assert code(client.request("POST", "/rd?ep=a")) == "4.04"
    for flag, value in (("--base", "host"), ("--directory", "http://[::1]")):
        result = run("torpor-broker", "--state", tmp_path / "bad", flag, value, check=2)
        assert f"{flag} takes a URI" in result.stderr


def test_a_registration_may_come_in_blocks(broker, client, tmp_path):
    paths = [f"/sensors/number/{n}" for n in range(70)]
    (tmp_path / "links").write_text(",".join(f"<{path}>" for path in paths))
    post = ["coap-client-notls", "-m", "post", "-t", "40", "-b", "16", "-f", tmp_path / "links"]
    subprocess.run([*post, f"{broker.uri}/rd?ep=a&base=coap://a"], check=True)
    assert resources(client, "ep=a") == [f"coap://a{path}" for path in paths]

    def send(number, more, text):
        return code(client.request("POST", "/rd?ep=b", text, block1=(number, more, 0)))

    assert send(1, False, b"x") == "4.08"
    assert [send(0, True, b"</temperature/ro") for _ in range(2)] == ["2.31", "2.31"]
    assert (send(2, False, b"x"), send(1, True, b"om/1>")) == ("4.08", "4.00")
    assert send(1, False, b"om/1>") == "2.01"
    assert resources(client, "ep=b")[0].endswith("/temperature/room/1")


def test_links_come_back_as_rfc_6690_writes_them(client):
    link = "/temperature/Malmö>;title=\"42\";title*=UTF-8'sv'Malm%C3%B6;hreflang=sv;sz=7"
    register(client, "ep=a&base=coap://a", f"<{link}")
    assert client.get("/rd-lookup/res?ep=a").decode() == f"<coap://a{link}"
    assert code(client.request("POST", "/rd?ep=b", b"</Malm\xf6>")) == "4.00"


def test_a_repeated_request_gets_the_same_answer_and_runs_once(client):
    removal = client.encode("DELETE", location := register(client, "ep=a"))
    assert [code(client.exchange(removal)) for _ in range(2)] == ["2.02", "2.02"]
    assert code(client.request("DELETE", location)) == "4.04"


@pytest.mark.parametrize("option", ["block1", "block2"])
def test_the_reserved_block_size_is_refused(client, option):
    assert code(client.request("GET", "/rd-lookup/ep", **{option: (0, False, 7)})) == "4.00"

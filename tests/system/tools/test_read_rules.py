"""Tenants of one broker: each sees its own sensors, and learns nothing of the others'."""

import json
import re
from pathlib import Path

import cbor2
import pytest

from support import remote
from support.paths import TORPOR
from support.process import free_port
from support.pubsub import Broker, run
from support.tenants import SECRETS, Logins, Tenant, certify
from support.wire import Key, WireSensor, code, command

NOBODY = "5" * 32
NOT_FOUND = "4.04 not found"
LISTINGS = [
    "/ps",
    "/ps?rt=core.ps.data",
    "/ps?rt=torpor.key",
    "/ps/latest",
    "/ps/log?after=0",
    "/rd-lookup/ep",
    "/rd-lookup/res",
    "/resourcedirectory/resource-lookup?rt=core.ps.data",
]
ROUTES = [
    "/ps/{}/temp",
    "/ps/data/{}/temp",
    "/ps/log/{}/temp?after=0",
    "/ps/key/{}",
    "/ps/key/{}/1",
    "/ps/cmd/{}",
    "/ps/cmd/{}/7",
    "/ps/envelope/{}",
    f"/ps/grant/{{}}/{NOBODY}/0",
    "/ps?ep={}",
    "/rd-lookup/ep?ep={}",
    "/rd-lookup/res?ep={}",
    "/rd/{}",
]


class Site:
    """Alice and Bob have a sensor each, the operator sees both, and Carol has no rule."""

    def __init__(self, spawn, folder, *flags, rules=None):
        self.logins = Logins(folder)
        port = free_port()
        flags = [*self.logins.flags, "--coaps-port", port, "--readers", self.logins.rules, *flags]
        self.controller, self.hers, self.his = Key(), WireSensor(None), WireSensor(None)
        self.rules = f"alice {self.hers.hex}\nbob {self.his.hex}\noperator *\n"
        self.logins.rules.write_text(rules or self.rules)
        self.broker = Broker(spawn, folder / "broker", *flags)
        self.uri, self.tls = f"coaps://[::1]:{port}", f"coaps+tcp://[::1]:{port}"
        for sensor, value in ((self.hers, "1.5"), (self.his, "2.5")):
            sensor.client, sensor.extra = self.broker.client(), {8: self.controller.cose}
            sensor.register().rotate().publish(value)
        self.alice, self.bob, self.carol, self.operator = (Tenant(n, self.uri) for n in SECRETS)

    def set_rules(self, *args):
        self.logins.set_rules(self.broker, *args)


@pytest.fixture
def site(spawn, tmp_path):
    return Site(spawn, tmp_path)


def shows(body, sensor):
    return sensor.identity in body or sensor.hex.encode() in body


def listed(result):
    return {json.loads(line)["identity"] for line in result.stdout.splitlines()}


def test_listings_hold_only_a_tenant_s_own_sensors(site):
    for target in LISTINGS:
        hers, his = site.alice.ask(target), site.bob.ask(target)
        assert shows(hers, site.hers) and not shows(hers, site.his), target
        assert shows(his, site.his) and not shows(his, site.hers), target
    filtered = site.alice.ask("/ps", "-m", "fetch", "-t", 606, payload=cbor2.dumps({}))
    assert shows(filtered, site.hers) and not shows(filtered, site.his)
    everything = site.operator.ask("/ps/latest")
    assert shows(everything, site.hers) and shows(everything, site.his)
    assert site.carol.ask("/ps") == "4.03 no read rule names this client"


def test_another_s_sensor_is_answered_like_one_that_does_not_exist(site):
    order = command(site.controller, site.his.identity, 7, "interval", 60)
    queue = ["-m", "post", "-t", 18]
    assert site.alice.ask(f"/ps/cmd/{site.his.hex}", *queue, payload=order) == NOT_FOUND
    assert site.bob.ask(f"/ps/cmd/{site.his.hex}", *queue, payload=order) == b""
    for route in ROUTES:
        answer = site.alice.ask(route.format(site.his.hex))
        assert answer == site.alice.ask(route.format(NOBODY)), route
        assert isinstance(answer, str) or answer == b"", route
    for route in ROUTES[:7]:
        assert isinstance(site.bob.ask(route.format(site.his.hex)), bytes), route
    for method in ("put", "delete", "post"):
        for route in ROUTES[:2]:
            assert site.alice.ask(route.format(site.his.hex), "-m", method) == NOT_FOUND


def test_without_a_name_only_a_sensor_s_routes_are_open(site):
    stranger, sensor = site.broker.client(), site.his
    for target in [*LISTINGS, *ROUTES, "/ps/log", "/ps/some/later/route", "/some-later-service"]:
        assert code(stranger.request("GET", target.format(sensor.hex), observe=0)) == "4.01", target
    assert b"core.ps" in stranger.get("/.well-known/core")
    assert code(stranger.request("PUT", sensor.path(), sensor.signed(3))) == "2.04"
    forged = WireSensor(None).signed(4)
    refusals = [stranger.request("PUT", f"/ps/data/{i}/temp", forged) for i in (sensor.hex, NOBODY)]
    assert [(code(each), each.payload) for each in refusals] == [("4.04", b"not found")] * 2


def test_junk_does_not_tell_a_stranger_which_topics_are_private(site):
    stranger = site.broker.client()
    sensor = WireSensor(stranger, topics=["secret"])
    sensor.extra = {6: [["secret", "secret", "Cel", bytes(18)]]}
    sensor.register()
    forger = WireSensor(None, topics=["secret", "absent"])
    assert code(stranger.request("PUT", sensor.path(), forger.signed(1))) == "4.04"
    assert [code(sensor.put_object(forger.signed(1, topic))) for topic in (0, 1)] == ["4.01"] * 2
    assert code(stranger.request("PUT", sensor.path(), sensor.signed(1))) == "4.03"


def test_an_old_reading_does_not_fetch_the_waiting_command(site):
    sensor = site.his
    old, latest = sensor.compact(3), sensor.compact(4)
    assert [code(sensor.put(each)) for each in (old, latest)] == ["2.04"] * 2
    order = command(site.controller, sensor.identity, 7, "x")
    assert site.bob.ask(f"/ps/cmd/{sensor.hex}", "-m", "post", "-t", 18, payload=order) == b""
    sensor.client = site.broker.client()
    replayed, retransmitted = sensor.put(old), sensor.put(latest)
    assert code(replayed) == code(retransmitted) == "4.09"
    assert order in retransmitted.payload and order not in replayed.payload


def test_plain_topics_and_registrations_belong_to_their_maker(site):
    topic = cbor2.dumps({0: "room", 2: "core.ps.data"})
    path = cbor2.loads(site.bob.ask("/ps", "-m", "post", "-t", 606, payload=topic))[1]
    site.bob.ask(path, "-m", "put", payload=b"21")
    site.bob.ask("/rd?ep=lamp", "-m", "post", "-t", 40, payload=b"</light>")
    assert site.bob.ask(path) == b"21" and site.alice.ask(path) == NOT_FOUND
    for tenant in (site.alice, site.bob, site.operator):
        allowed = tenant is not site.alice
        assert (path.encode() in tenant.ask("/ps?rt=core.ps.data")) == allowed
        assert (b"lamp" in tenant.ask("/rd-lookup/ep")) == allowed


def test_a_change_of_the_rules_ends_running_observations(site, spawn):
    site.set_rules(site.rules + f"* {site.hers.hex} {site.his.hex}\n")
    observer = site.broker.client()
    for token, path in ((b"a", site.hers.path()), (b"b", site.his.path()), (b"l", "/ps/log")):
        assert observer.request("GET", path, token=token, observe=0).opt.observe is not None
    alice, bob = (
        spawn(*tenant.command, "-v", 6, "-w", "-s", 600, site.uri + site.his.path())
        for tenant in (site.alice, site.bob)
    )
    alice.expect(r"c:2\.05")
    bob.expect(r"c:2\.05")

    def told(value):
        site.hers.publish(value)
        site.his.publish(value)
        observer.get("/.well-known/core")
        found = {(each.token, code(each)) for each in observer.notifications}
        observer.notifications.clear()
        return found

    site.set_rules(site.rules + f"* {site.hers.hex}\n")
    assert told(3) == {(b"a", "2.05"), (b"b", "4.04"), (b"l", "2.05")}
    alice.expect(r"4\.04")
    bob.expect(r"c:2\.05")
    site.set_rules(site.rules)
    assert told(4) == {(b"a", "4.04"), (b"l", "4.04")}


def test_a_page_that_was_begun_is_not_finished_under_new_rules(site):
    site.set_rules("* *\n")
    client = site.broker.client()
    client.request("GET", "/ps/log?after=0", block2=(0, False, 0))
    site.set_rules(f"* {site.hers.hex}\n")
    blocks = [client.request("GET", "/ps/log?after=0", block2=(n, False, 0)) for n in range(1, 32)]
    assert not shows(b"".join(block.payload for block in blocks), site.his)


def test_the_history_skips_long_runs_of_others_rows(site):
    site.set_rules(f"* {site.hers.hex}\n")
    client, sent = site.broker.client(), 1
    for _ in range(2):
        for value in range(270):
            update = site.his.compact(value)
            site.his.client.socket.send(
                site.his.client.encode("PUT", site.his.alias, update, False, no_response=26)
            )
            if value % 90 == 89:
                site.his.publish(value)
        assert len(client.log()) == sent
        site.hers.publish(sent := sent + 1)
    assert [entry[1] for entry in client.log()] == [site.hers.identity] * 3


def test_faulty_rules_give_nothing(site):
    path = site.hers.path()
    site.set_rules(f"alice {site.hers.hex} Cellar\nbob {site.his.hex}\n", "only the good lines")
    assert "line 1: after the client come" in site.broker.process.output
    assert site.alice.ask(path).startswith("4.03") and shows(site.bob.ask("/ps"), site.his)
    site.set_rules(site.rules.encode("utf-16"), "nobody may read")
    site.set_rules(site.rules)
    site.logins.rules.unlink()
    site.broker.process.expect("nobody may read")
    assert site.operator.ask(path).startswith("4.03")
    site.hers.publish(3)


def test_rules_are_read_however_they_were_saved(site):
    hers, his = site.hers.hex, site.his.hex
    for text in (
        f"\ufeff# tenants\r\n\r\nalice:\t{hers.upper()}  # cellar\r\nalice {his}",
        f"alice,{hers},{his},,\r,,,\r",
        f"alice;0x{hers};{':'.join(re.findall('..', his))}\n",
    ):
        site.set_rules(text)
        seen = site.alice.ask("/ps")
        assert shows(seen, site.hers) and shows(seen, site.his)


@pytest.mark.parametrize(
    ("flags", "rules", "cause"),
    [
        (["--readers", "missing"], "", "cannot read missing"),
        (["--readers", "rules"], f"{NOBODY} alice", "line 1: a line starts with the client"),
        (["--readers", "rules"], "\nAlice Smith *", "line 2: after the client"),
        (["--readers", "rules", "--directory", "coap://[::1]"], "", "would list the sensors"),
        (["--secure-readers"], "", "needs --psk or --cert"),
        (["--client-ca", "rules"], "", "needs --cert"),
    ],
)
def test_the_broker_does_not_start_with_rules_that_it_cannot_keep(flags, rules, cause):
    Path("rules").write_text(rules)
    assert cause in run("torpor-broker", "--state", "broker", *flags, check=2).stderr


def test_the_plain_port_can_be_left_to_sensors(spawn, tmp_path, torpor):
    site = Site(spawn, tmp_path, "--secure-readers", rules="* *\n")
    for uri in (site.broker.uri, site.broker.uri.replace("coap:", "coap+tcp:")):
        assert "4.01 readers must log in; log in with" in torpor("list", uri, code=1).stderr
    for uri in (site.uri, site.tls):
        assert len(listed(torpor("list", uri, "--ca", site.logins.ca, "--json"))) == 2


def test_the_tools_log_in_by_key_and_by_certificate(site, torpor, monkeypatch):
    logins = site.logins
    for login in (
        [site.uri, *logins.psk("alice")],
        [site.uri.replace("//", "//alice@"), "--psk", "psk"],
        [site.uri, *logins.certificate("alice")],
        [site.tls, *logins.certificate("alice")],
    ):
        assert listed(torpor("list", *login, "--json")) == {site.hers.hex}
    for flags in (["list"], ["watch"]):
        assert "no read rule" in torpor(*flags, site.uri, *logins.psk("carol"), code=1).stderr
    assert f"; coaps on port {site.uri.rpartition(':')[2]}" in site.broker.process.output
    monkeypatch.setenv("TORPOR_PSK", "bob.psk")
    assert "temp 2.5 Cel  verified" in torpor("watch", site.uri, "-C", 1, "-W", 60).stdout
    assert "added 1 object" in torpor("archive", "record", site.uri, "a.db", "--once").stderr
    assert "no such command" in torpor("receipt", site.uri, site.his.hex, 9, code=1).stderr


def test_certificates_that_prove_nothing_are_refused(site, torpor):
    logins, elsewhere = site.logins, certify(Path("other.pem"), "authority")
    certify(Path("foreign.pem"), "operator", elsewhere)
    certify(Path("expired.pem"), "operator", logins.authority, until=2021)
    certify(Path("two.pem"), "operator,CN=alice", logins.authority)
    for uri in (site.uri, site.tls):
        for name in ("foreign", "expired", "two"):
            assert "answers" not in torpor("list", uri, *logins.certificate(name), code=3).stderr
        assert "4.01" in torpor("list", uri, "--ca", logins.ca, code=1).stderr
        assert "certificate" in torpor("list", uri, "--ca", "other.pem", code=3).stderr


def test_a_broker_s_certificate_must_name_its_host(spawn, tmp_path, torpor):
    logins, port = Logins(tmp_path), free_port()
    Broker(spawn, tmp_path / "broker", "--listen", "127.0.0.1", "--coaps-port", port, *logins.flags)
    for host in ("127.0.0.1", "localhost"):
        result = torpor("list", f"coaps://{host}:{port}", "--ca", logins.ca, code=3)
        assert "mismatch" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["coap://[::1]:9", "--psk", "alice.psk"], "--psk needs a URI with coaps://"),
        (["coaps+tcp://[::1]:9", "--psk", "alice.psk"], "--psk needs a URI with coaps://"),
        (["coaps://[::1]:9", "--psk", "psk"], "several keys"),
        (["coaps://eve@[::1]:9", "--psk", "psk"], "gives no key for it"),
        (["coaps://[::1]:9", "--psk", "ca.pem"], "line 1: expected name:secret"),
        (["coaps://[::1]:9", "--client-cert", "psk"], "not a certificate"),
        (["coaps://[::1]:9", "--ca", "psk"], "holds no certificate"),
        (["coaps://[::1]:9,coap://[::1]:7"], "mixes secure and plain"),
        ([f"coaps://alice:{SECRETS['alice']}@[::1]:9"], "takes no secret"),
    ],
)
def test_unusable_credentials_are_named(tmp_path, torpor, arguments, cause):
    Logins(tmp_path)
    message = torpor("list", *arguments, code=2).stderr
    assert cause in message and SECRETS["alice"] not in message


def test_a_tenant_watches_from_afar(far, spawn, tmp_path):
    logins, hers, his = Logins(tmp_path), WireSensor(None), WireSensor(None)
    logins.rules.write_text(f"alice {hers.hex}\n")
    flags = [*logins.flags, "--readers", logins.rules, "--secure-readers"]
    far.start_broker(spawn, tmp_path / "broker", *flags, admit=[hers.hex, his.hex])
    for sensor in (his, hers):
        sensor.client = far.nearby_client()
        sensor.register().publish(1)
    uri = f"coaps://[{remote.SERVER}]"
    watch = spawn(*far.client.prefix, TORPOR, "watch", uri, *logins.certificate("alice"))
    watch.expect("temp 1 Cel  verified")
    his.publish(2)
    hers.publish(2)
    watch.expect("temp 2 Cel  verified")
    assert watch.output.count("verified") == 2 and his.hex not in watch.output

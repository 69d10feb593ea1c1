"""One configuration file names the broker and the site's files for every command."""

import json
import os
from pathlib import Path

import click
import pytest

from support.mock_broker import MockBroker, Signer
from system.archive.helpers import enroll
from torpor.cli import main
from torpor.config.apply import OF_THE_SITE, Configured
from torpor.config.file import read_sections

CLEAN = """\
[site]
broker = {uri}
allow = ../../allow
archive = ../../site.db

[archive export]
timezone = Asia/Tokyo
topic = temp
topic = door
"""


@pytest.fixture(autouse=True)
def own_configuration(monkeypatch):
    monkeypatch.delenv("TORPOR_CONFIG")
    configure("")


def configure(text):
    path = Path("config/torpor/torpor.conf")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def filled_in(line, text):
    """The arguments and the defaults that a command line gets."""
    words, command, path = line.split(), main, []
    while isinstance(command, click.Group):
        path.append(words.pop(0))
        command = command.get_command(None, path[-1])
    configured = Configured(read_sections(configure(text)), " ".join(path), command, words)
    return " ".join(configured.arguments()), configured.defaults()


def test_a_site_runs_without_naming_its_broker_or_files(mock, torpor):
    sensor, stranger = Signer(1), Signer(2)
    for each in (sensor, stranger):
        mock.publish(each, each.reading(1))
    configure(CLEAN.format(uri=mock.uri) + "[archive record]\ntrust = yes\nonce = on\n")
    torpor("enroll", "-", stdin=f"identity,name\n{sensor.identity},Probe\n")
    assert "not listed" in torpor("archive", "record", code=1).stderr
    assert "Probe" in torpor("list").stdout
    assert "+09:00" in torpor("archive", "export").stdout
    assert "+09:00" not in torpor("archive", "export", "--timezone", "UTC").stdout
    torpor("archive", "bundle", "--sensor", "Probe", "probe.zip")
    assert "1 reading of 1 sensor" in torpor("archive", "verify", "probe.zip").stdout
    assert "1 reading of 1 sensor" in torpor("archive", "verify").stdout
    configure(CLEAN.format(uri=mock.uri) + "since = 1.3.2020\n[archive prune]\nkeep = 1 s\n")
    assert "torpor.conf sets --topic, --since" in torpor("archive", "export", code=2).stderr
    assert "deleted 0 " in torpor("archive", "prune", "--before", "2020-01-01").stderr
    torpor("--config", "/dev/null", "archive", "verify", code=2)


def test_several_sites_give_one_view(mock, torpor):
    with MockBroker() as north:
        for broker, sensor in ((mock, Signer(1)), (north, Signer(2))):
            broker.publish(sensor, sensor.reading(1))
        configure(f"broker = {mock.uri}\nbroker = {north.uri}\n")
        assert len(list(map(json.loads, torpor("list", "--json").stdout.splitlines()))) == 2
        assert "several sites" in torpor("receipt", "Probe", 1, code=2).stderr


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("watch --count 1", "coap://a,coap://b --count 1"),
        ("watch other", "other"),
        ("send Freezer interval 60", "coap://a,coap://b Freezer interval 60"),
        ("send B-101:2 reboot", "coap://a,coap://b B-101:2 reboot"),
        ("send other Freezer interval 60", "other Freezer interval 60"),
        ("send [::1] Freezer reboot", "[::1] Freezer reboot"),
        ("send localhost:5683 Freezer reboot", "localhost:5683 Freezer reboot"),
        ("receipt Freezer 7", "coap://a,coap://b Freezer 7"),
        ("archive record --once", "coap://a,coap://b --once postgresql:///site"),
        ("archive record mine.db", "coap://a,coap://b mine.db"),
        ("archive record coap://b", "coap://b postgresql:///site"),
        ("archive record coap://other", "coap://other"),
        ("archive record other mine.db", "other mine.db"),
        ("archive bundle --topic t out.zip", "postgresql:///site --topic t out.zip"),
        ("archive bundle mine.db out.zip", "mine.db out.zip"),
    ],
)
def test_only_what_is_left_out_is_filled_in(line, arguments):
    text = "broker = coap://a, coap://b\narchive = postgresql:///site\n"
    assert filled_in(line, text)[0] == arguments


def test_the_site_s_secrets_go_only_where_they_belong(tmp_path):
    for name in ("psk", "reader", "allow"):
        Path(name).touch()
    text = f"broker = coaps://page@a\npsk = {tmp_path}/psk\nkey = {tmp_path}/reader\n"
    text += f"allow = {tmp_path}/allow\n"
    for line, names in (
        ("watch", {"psk", "reader_keys", "allow"}),
        ("watch coaps://a:5684", {"psk", "reader_keys", "allow"}),
        ("watch coaps://other", set()),
        ("watch --trust mine", {"psk", "reader_keys"}),
        ("archive export site.db", {"allow"}),
        ("archive record site.db", {"psk", "allow"}),
        ("send Probe reboot", {"psk", "allow"}),
        ("verify object", set()),
        ("provision port", set()),
    ):
        assert filled_in(line, text)[1].keys() == names, line
    assert filled_in("watch coaps://other", text + "trust = yes")[1].keys() == {"trust"}
    assert filled_in("enroll list", text + "trust = yes")[1].keys() == {"allow"}
    assert filled_in("watch", text + "[watch]\nkey =\npsk =")[1].keys() == {"allow"}


@pytest.mark.parametrize("barred", ["allow", "allow.names"])
def test_a_whole_command_line_works_for_a_user_who_may_not_read_the_site(
    mock, torpor, monkeypatch, barred
):
    enroll(torpor, Signer(), "Probe", "Cellar")
    # Modes do not bar root, as which the tests may run.
    monkeypatch.setattr(os, "access", lambda path, *_, **__: Path(path).name != barred)
    text = f"broker = {mock.uri}\nallow = ../../allow\n"
    configure(text)
    result = torpor("list", mock.uri)
    assert "you may not read" in result.stderr and "Probe" not in result.stdout
    if barred == "allow":
        assert "not readable" in torpor("list", code=2).stderr
        configure(text + "trust = yes")
        assert "not readable" in torpor("list", mock.uri, code=2).stderr


def test_every_option_of_every_command_is_a_setting():
    def leaves(name, command):
        if not isinstance(command, click.Group):
            yield name.strip(), command
        for word in command.list_commands(None) if isinstance(command, click.Group) else ():
            yield from leaves(f"{name} {word}", command.get_command(None, word))

    offered = {"broker"}
    for name, command in leaves("", main):
        flags = [flag[2:] for p in command.params for flag in p.opts if flag.startswith("--")]
        offered |= set(flags)
        assert filled_in(name, f"[{name}]\n" + "".join(f"{flag} =\n" for flag in flags))[1] == {}
    assert offered >= set(OF_THE_SITE)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\n", "\r").replace(" = ", ":"),
        lambda text: text.replace("[site]\n", "# Warehouse 4\n").replace("\n", "   # note\n\t"),
        lambda text: text.replace("broker", "Broker").replace("archive export", "Archive.Export"),
        lambda text: text.replace("Asia/Tokyo", '"asia/tokyo"').replace("topic", "--TOPIC"),
    ],
)
def test_the_file_as_people_save_it(daily, mock, torpor, saved):
    enroll(torpor, daily, "Probe", "Cellar")
    configure(CLEAN.format(uri=mock.uri))
    clean = torpor("archive", "export").stdout
    configure(saved(CLEAN.format(uri=mock.uri)))
    assert torpor("archive", "export").stdout == clean and "Probe" in clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Warehouse 4\n[site]", "line 1: expected `name = value`"),
        ("broker;coap://a", "line 1: expected `name = value`"),
        ("\nbrokers = coap://a", "line 2: `brokers` is no setting of [site]"),
        ("[wach]\ncount = 1", "did you mean watch?"),
        ("[watch]\ncuont = 1", "did you mean count?"),
        ("[watch]\ntimeout = 1,500", "line 2: timeout:"),
        ("[watch]\njson = perhaps", "line 2: json:"),
        ("[watch]\ncount = 1\ncount = 2", "line 3: `count` takes one value"),
        ('broker = ["coap://a", "coap://b"]', "repeat the line"),
        ("broker = http://a", "line 1: 'http://a': the scheme"),
        ("allow = nowhere", "nowhere' does not exist"),
        ("trust = yes", "needs the line `allow"),
        ("broker = coap://a".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_line(torpor, text, cause):
    configure(text)
    told = torpor("watch", code=2).stderr
    assert "torpor.conf" in told and cause in told
    torpor("watch", "--help")

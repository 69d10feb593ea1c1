"""Durations, dates, patterns and oversized files."""

from pathlib import Path

import cbor2
import pytest

from support.pubsub import run
from torpor.errors import Unusable
from torpor.parameters import moment, seconds, topic_pattern
from torpor.signed.codec import from_cbor
from torpor.signed.envelope import parse_file

BIG = 7**4000


@pytest.mark.parametrize("text", ["7200", "7200s", "120m", "120 min", "2H", "2 hours", "7.2e6ms"])
def test_a_duration_is_the_same_in_every_program(text):
    assert seconds(text) == 7200
    run("torpor-sensor", "--state", "s", "--interval", text, "--print-key")
    run("torpor-broker", "--state", "b", "--max-age", text, "--print-identity")


@pytest.mark.parametrize("text", ["", "1,5h", "1h30m", "-1", "nan", "inf", "0x10", "2 parsecs"])
def test_what_is_no_duration_is_refused_by_every_program(text):
    with pytest.raises(ValueError):
        seconds(text)
    assert "10m" in run("torpor-sensor", "--state", "s", "--interval", text, check=2).stderr


def test_dates():
    same = ["2026-03-01", "2026-3-1 0:00", "2026-03-01T00:00:00Z", "2026-03-01t01:30+0130"]
    assert {moment(text) for text in same} == {1772323200}
    for text in ("01/03/2026", "2026-02-30", "2026-03-01 25:00", "yesterday"):
        with pytest.raises(ValueError, match=text):
            moment(text)


def test_a_topic_filter_that_cannot_match_is_refused():
    for text in ("temp", "*", "t?mp*", "*-in", "[th]*"):
        assert topic_pattern(text) == text
    for text in ("", "temp,hum", "a/temp", "#", "x" * 49):
        with pytest.raises(ValueError, match="no topic can match"):
            topic_pattern(text)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\xd8\x1e" + cbor2.dumps([BIG, BIG + 1]), "fraction"),
        (b"\xda\0\0\0\x1e\x82\x01\x02", "fraction"),
        (b"\xc4" + cbor2.dumps([0, BIG**9]), "number may have"),
        (b"\x82\xd8\x1c\x80\xd8\x1d\x00", "reference"),
        (cbor2.dumps([[]] * 20_000), "items"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_costly_cbor_is_refused_unread(data, cause):
    with pytest.raises(Unusable, match=cause):
        from_cbor(data)


def test_a_jws_with_too_many_items_is_refused_unread():
    with pytest.raises(Unusable, match="JSON items"):
        parse_file(b'{"a": [' + b"{}," * 20_000 + b"1]}")


def test_bytes_that_look_like_a_costly_tag_are_only_bytes():
    item = [b"\xd8\x1e" * 3000, 0xD81E, 2**70]
    assert from_cbor(cbor2.dumps(item)) == item


@pytest.mark.parametrize(
    ("text", "cause"),
    [("," * 2**17, "longer than"), ('"a\n",' * 20_000, "columns"), ("title\n" * 60, "first 50")],
    ids=["commas", "cells", "titles"],
)
def test_an_oversized_list_is_refused(torpor, text, cause):
    assert cause in torpor("enroll", "-", "--allow", "allow", stdin=text, code=2).stderr
    assert not Path("allow").exists()

"""Retransmission timers, counters, keep-alive and the heartbeat."""

import errno

import pytest

from support.tcp_engine import COCOA, ECN, FAST_OPEN, KEEPALIVE, SACK, stream

TWO_HOURS = 7_200_000


def exchange(t, rtt):
    start = t.written + 1
    t.write(10, f". {start}:{start + 10}")
    t.engine.now += rtt
    t.inject(f". 1 ack={start + 10}")


@pytest.mark.parametrize("segments", [1, 5])
def test_idle_connection_sets_no_timer(t, segments):
    t.establish(segments=segments, features=SACK | ECN | FAST_OPEN | COCOA)
    exchange(t, 100)
    assert t.asleep()
    t.wait(30 * 86_400_000)
    exchange(t, 100)
    assert t.status.state == "ESTABLISHED" and t.asleep()


def test_rfc_6298_estimate(t):
    t.establish()
    mean, deviation = 100, 50
    assert t.status.rto == 1000
    for rtt in (900, 950, 1200, 400, 1500):
        exchange(t, rtt)
        deviation += (abs(mean - rtt) - deviation) / 4
        mean += (rtt - mean) / 8
        assert t.status.rtt == pytest.approx(mean, abs=2)
        assert t.status.rto == pytest.approx(mean + 4 * deviation, abs=6)


def test_karn_keeps_the_back_off_until_a_clean_sample(t):
    t.establish()
    t.write(10, ". 1:11")
    t.timer(1000, ". 1:11")
    t.inject(". 1 ack=11")
    assert t.status.rtt == 100
    t.write(10, ". 11:21")
    assert t.engine.idle == 2000
    t.wait(100)
    t.inject(". 1 ack=21")
    t.write(10, ". 21:31")
    assert t.engine.idle == 1000


@pytest.mark.parametrize("segments", [1, 5])
def test_a_lone_segment_is_probed_once_and_then_timed_out(t, segments):
    t.establish(segments=segments, tail_probe=200)
    t.write(10, ". 1:11")
    t.timer(2 * 100 + 200, ". 1:11")
    assert (t.status.retransmissions, t.status.timeouts) == (1, 0)
    t.timer(1000, ". 1:11")
    t.timer(2000, ". 1:11")
    assert t.status.timeouts == 2


def test_a_path_that_has_become_slower_is_measured_before_the_next_probe(t):
    t.establish(tail_probe=200)
    t.write(10, ". 1:11")
    t.timer(400, ". 1:11")
    t.wait(500)
    t.inject(". 1 ack=11")
    t.write(10, ". 11:21")
    t.wait(900)
    t.inject(". 1 ack=21")
    t.write(10, ". 21:31")
    assert (t.status.rtt, t.engine.idle) == (200, 600)


def test_a_flight_of_several_segments_is_not_probed(t):
    t.establish(segments=5, tail_probe=200)
    t.write(200, ". 1:101", ". 101:201")
    t.timer(400)
    t.timer(600, ". 1:101")


def test_no_probe_comes_later_than_the_timeout_or_with_cocoa(t):
    for settings, timeout in (
        ({"tail_probe": 900}, [1000]),
        ({"features": COCOA}, range(1150, 1725)),
    ):
        t.establish(**{"tail_probe": 200, **settings})
        t.write(10, ". 1:11")
        assert t.engine.idle in timeout


def test_lost_syn_makes_the_timeout_three_seconds(t):
    t.boot()
    t.connect()
    t.expect("S 0")
    t.timer(1000, "S 0")
    t.inject("S. 0 ack=1", ". 1")
    t.write(10, ". 1:11")
    t.timer(3000, ". 1:11")


def test_silent_peer_ends_the_connection_and_counters_tell(t):
    t.establish(timeout=10_000)
    t.write(10, ". 1:11")
    for seconds in (1, 2, 4):
        t.timer(seconds * 1000, ". 1:11")
    t.timer(8000, "R 11")
    assert t.read() == -errno.ECONNABORTED
    status = t.status
    assert (status.sent, status.received, status.retransmissions, status.timeouts) == (7, 1, 3, 3)


def settled_cocoa(t):
    t.establish(features=COCOA)
    for _ in range(20):
        exchange(t, 100)
    assert t.status.rto == 150


def test_cocoa_blends_strong_and_weak_estimates(t):
    t.establish(features=COCOA)
    assert t.status.rto == (2000 + 100 + 4 * 50) / 2
    t.write(10, ". 1:11")
    waited = t.timer(range(1150, 1726), ". 1:11")
    t.wait(100)
    t.inject(". 1 ack=11")
    assert t.status.rto == pytest.approx(0.25 * 1.5 * (waited + 100) + 0.75 * 1150, abs=1)


def test_cocoa_backs_off_by_three_two_and_one_and_a_half(t):
    settled_cocoa(t)
    t.write(10, ". 201:211")
    interval = t.timer(range(150, 226), ". 201:211")
    for _ in range(11):
        factor = 3 if interval < 1000 else 1.5 if interval > 3000 else 2
        interval = t.timer(min(int(interval * factor), 32_000), ". 201:211")
    assert interval == 32_000
    t.inject(". 1 ack=211")
    assert t.status.rto == 150


def test_cocoa_dithers(t):
    settled_cocoa(t)
    intervals = set()
    for start in range(201, 301, 10):
        t.write(10, f". {start}:{start + 10}")
        intervals.add(t.engine.idle)
        t.wait(100)
        t.inject(f". 1 ack={start + 10}")
    assert len(intervals) > 5 and intervals <= set(range(150, 226))


@pytest.mark.parametrize(("idle", "rto"), [(2399, 150), (2400, 300), (7200, 600), (10**8, 1200)])
def test_cocoa_ages_a_short_estimate(t, idle, rto):
    settled_cocoa(t)
    t.wait(idle)
    t.write(10, ". 201:211")
    assert t.status.rto == rto


def test_cocoa_ages_a_long_estimate(t):
    t.establish(features=COCOA)
    exchange(t, 9000)
    rto = t.status.rto
    assert rto > 3000
    t.wait(4 * rto)
    t.write(10, ". 11:21")
    assert t.status.rto == 1000 + rto // 2


def test_keepalive_probes_after_two_hours_of_silence(t):
    t.establish(features=KEEPALIVE)
    t.wait(1000)
    t.inject(". 1 ack=1")
    t.timer(TWO_HOURS, ". 0 ack=1")
    t.inject(". 1 ack=1")
    assert t.engine.idle == TWO_HOURS
    t.call("keepalive", False)
    assert t.asleep()


def test_keepalive_releases_a_dead_client(t):
    t.boot(features=KEEPALIVE, connections=1, timeout=5000)
    t.listen()
    t.inject("S 0", "S. 0")
    t.inject(". 1 ack=1")
    t.accept()
    t.timer(TWO_HOURS, ". 0")
    t.timer(1000, ". 0")
    t.timer(2000, ". 0")
    t.timer(4000, "R 1")
    assert t.read() == -errno.ECONNABORTED
    t.call("close")
    t.inject("S 0", "S. 0", port=81)


def test_peers_keepalive_is_answered(t):
    t.establish()
    t.inject(". 0 ack=1", ". 1 ack=1")
    t.inject(". 0:1 ack=1", ". 1 ack=1")


def test_heartbeat_fills_only_silence(t):
    t.establish()
    assert t.call("heartbeat", 120_000, stream(10, 12)) == 0
    t.expect()
    t.wait(100_000)
    t.write(10, ". 1:11")
    t.inject(". 1 ack=11")
    t.timer(120_000, ". 11:13")
    t.inject(". 1 ack=13")
    assert t.engine.idle == 120_000
    assert t.call("heartbeat", 0, b"") == 0 and t.asleep()


def test_heartbeat_never_joins_waiting_data(t):
    t.establish("win=0")
    t.call("heartbeat", 600, b"ping")
    t.write(10)
    t.timer(600)
    t.inject(". 1 ack=1 win=500", ". 1:11")


@pytest.mark.parametrize(("interval", "size"), [(1000, 0), (1000, 101), (2**31, 2)])
def test_heartbeat_refuses_what_cannot_be_sent(t, interval, size):
    t.establish()
    assert t.call("heartbeat", interval, bytes(size)) == -errno.EINVAL

from collections.abc import Iterable

RECEIVE, SEND, SEND_AND_CARRY, SEAL_AND_CARRY, REBOOT = range(5)
OBSERVE = "42011000 aabb 33686f73 30 5174 ff31"
# With the alias that the second station gives its first request
NOTIFY = "55452000 e5c0000000 6105 ff3231"


def step(kind, side, text=""):
    data = bytes.fromhex(text)
    return bytes([2 * kind + side, len(data)]) + data


def seeds() -> Iterable[bytes]:
    ask = step(SEND_AND_CARRY, 0, OBSERVE)
    yield ask + 3 * step(SEND_AND_CARRY, 1, NOTIFY) + step(RECEIVE, 1, "70002000")
    yield ask + step(REBOOT, 1) + step(SEND_AND_CARRY, 0, "42021001 aabc b174 d1030e ff3132")
    yield step(SEND, 0, OBSERVE) + step(RECEIVE, 0, "62811000 aabb d001 ff78")
    yield step(SEAL_AND_CARRY, 0, "60 5174 e10100aa ff31")
    yield step(
        RECEIVE, 1, "44022f8e ef9bbf7a 9b19140837cbf3210017a2d3 ff72cd7273fd331ac45cffbe55c3"
    )

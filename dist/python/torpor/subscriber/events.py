"""What a subscriber tells the command that runs it."""

from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING

from torpor.client.address import Topic
from torpor.client.broker import State
from torpor.signed.readings import Content, Sample
from torpor.subscriber.numbers import size
from torpor.text import counted, say

if TYPE_CHECKING:
    from torpor.subscriber.lookback import Lookback


class Trust(Enum):
    GIVEN = "given"  # the operator named the identity
    PINNED = "pinned"  # the broker named it, in an earlier run
    FIRST_USE = "first use"  # the broker named it, in this run


@dataclass(frozen=True, slots=True)
class Reading:
    """A reading that passed every check."""

    topic: Topic
    sample: Sample
    trust: Trust
    received: int | None  # by the broker's word
    late: bool = False  # it came after a newer reading of its topic
    current: bool = True  # no newer one is known, or is yet to come from the history

    @property
    def time(self) -> int | None:
        """The date that it is filed under: the signed one, or else that of its arrival."""
        return self.sample.time or self.received

    @property
    def verdict(self) -> str:
        words = ["verified", *self.sample.privacy.words] + ["late"] * self.late
        if self.trust is not Trust.GIVEN:
            words.append(self.trust.value)
        if self.sample.time is None:
            words.append("age unknown")
        return ", ".join(words)


@dataclass(frozen=True, slots=True)
class Original:
    """A signed object that passed every check."""

    topic: Topic
    content: Content
    data: bytes
    trust: Trust
    received: int | None
    newest: int = 0  # the counter of the newest reading known on the topic
    late_below: int = 0  # that of the newest one that came before this object
    spent: int = 0  # by the broker's word, that of the sensor's last message that was no reading

    def reading(self, sample: Sample) -> Reading:
        late, current = sample.counter < self.late_below, sample.counter >= self.newest
        return Reading(self.topic, sample, self.trust, self.received, late, current)


@dataclass(frozen=True, slots=True)
class Expiry:
    """Objects of a topic that the broker had, and dropped from its history before we read them."""

    topic: Topic
    numbers: range  # their counters are among these
    until: int | None  # when the oldest that it kept arrived
    before_start: bool  # they were gone when we first came

    def __str__(self) -> str:
        start = f"between #{self.numbers.start - 1} and" if self.numbers.start > 1 else "before"
        return (
            f"missing: the readings of {self.topic} {start} #{self.numbers.stop} had left the "
            "broker's history " + ("at the first run" if self.before_start else "unread")
        )


def describe_numbers(numbers: range) -> str:
    span = f"#{numbers.start}" + (f" to #{numbers.stop - 1}" if size(numbers) > 1 else "")
    return f"{counted(size(numbers), 'number')}, {span}"


def describe_gap(identity: str, numbers: range) -> str:
    return f"gap: {identity} is missing {describe_numbers(numbers)}"


class Sink:
    """Commands override what they need. The subscriber waits for each reading to be taken."""

    finished = False

    async def reading(self, reading: Reading) -> None:
        """Each verified reading, once."""

    def original(self, original: Original) -> None:
        """Each verified object, before its readings; perhaps more than once."""

    async def look_back(self, present: Original, history: "Lookback") -> None:
        """Just before `present`, for a sink that needs the readings that led up to it."""

    def present(self, state: State, verdict: Original | str | None) -> None:
        """What a topic serves now, ahead of its history: the object, why it is refused, or none."""

    def listed(self, topics: set[Topic], began: float) -> None:
        """All the topics in a survey, which began at that time of the monotonic clock."""

    async def withdrawn(self, topic: Topic, cause: str) -> None:
        """A topic's last reading no longer stands, as after a revocation."""
        say(f"{topic} is withdrawn: {cause}")

    async def reinstated(self, reading: Reading) -> None:
        """The last reading of a withdrawn topic stands again."""

    def refusal(self, topic: Topic, cause: str) -> None:
        say(f"{topic} refused: {cause}")

    def locked(self, topic: Topic, cause: str) -> None:
        """Why no key that was given decrypts the topic; once, until that changes."""
        say(f"{topic} stays private: {cause}")

    def gap(self, identity: str, numbers: range) -> None:
        say(describe_gap(identity, numbers) + ": lost or withheld")

    def doubt(self, identity: str, numbers: range) -> None:
        say(
            f"unknown: {identity} has skipped {describe_numbers(numbers)}, "
            "as it does when it restarts, registers or answers a command"
        )

    def expired(self, expiry: Expiry) -> None:
        if not expiry.before_start:
            say(str(expiry))

    def alarm(self, identity: str, cause: str) -> None:
        say(f"@@@ WARNING: THE KEY OF SENSOR {identity} HAS CHANGED OR IS FALSE @@@")
        say(f"@@@ {cause}. The broker may be lying; that key is not accepted. @@@")

    def connected(self, up: bool) -> None:
        """The broker answers, or has stopped answering."""

    def chores(self) -> None:
        """About once a second and at the end, just before the pins are committed."""

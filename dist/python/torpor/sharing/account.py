"""Who may read one sensor's topics, and which keys each was given. It does no input or output."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from torpor.errors import Refused
from torpor.signed.readings import NAME
from torpor.signed.wraps import EPOCH_MAX

EXCEPT = "!"  # starts a rule that takes topics away; no topic's name does


@dataclass(slots=True)
class Era:
    """The time of one envelope. A sensor that returns to an owner starts a new one."""

    envelope: str  # signed, in hex
    counter: int
    reached: int = 0  # the highest epoch that the sensor has shown
    granted: int = 0  # the highest whose keys a reader may have


@dataclass(slots=True)
class Share:
    """One reader's access."""

    rules: list[str] = field(default_factory=list)  # patterns; the last that matches decides
    keys: dict[str, list[list[int]]] = field(default_factory=dict)  # by topic: era and epoch
    parts: int = 0  # how many grants the broker may hold
    delivered: bool = False

    def covers(self, topic: str) -> bool:
        matching = [rule for rule in self.rules if fnmatchcase(topic, rule.removeprefix(EXCEPT))]
        return bool(matching) and not matching[-1].startswith(EXCEPT)

    def add_rules(self, rules: Iterable[str]) -> None:
        for rule in rules:
            self.rules = [*(each for each in self.rules if each != rule), rule]


@dataclass(slots=True)
class Removal:
    reader: str
    topics: list[str]
    era: int
    epoch: int  # the first of which the reader has no key
    asked: int  # by this machine's clock, as is `confirmed`
    confirmed: int = 0
    counter: int = 0  # of the sensor's message that proves it


@dataclass(slots=True)
class Roll:
    """The last `roll` that was queued."""

    era: int
    epoch: int
    counter: int
    hash: str
    fault: str = ""  # why it will not run


@dataclass(slots=True)
class Account:
    eras: list[Era] = field(default_factory=list)
    shares: dict[str, Share] = field(default_factory=dict)  # by the reader's fingerprint
    removals: list[Removal] = field(default_factory=list)
    roll: Roll | None = None
    grant_counter: int = 0
    clear: list[str] = field(default_factory=list)  # topics whose last reading was not private

    @classmethod
    def of(cls, item: dict[str, Any]) -> "Account":
        return cls(
            [Era(**era) for era in item["eras"]],
            {reader: Share(**share) for reader, share in item["shares"].items()},
            [Removal(**removal) for removal in item["removals"]],
            Roll(**item["roll"]) if item["roll"] else None,
            item["grant_counter"],
            item.get("clear", []),
        )

    @property
    def era(self) -> int:
        return len(self.eras) - 1

    @property
    def pending(self) -> list[Removal]:
        return [removal for removal in self.removals if not removal.confirmed]

    @property
    def needs_roll(self) -> bool:
        roll = self.roll
        queued = roll and not roll.fault and (roll.era, roll.epoch) == self.target
        return bool(self.pending) and not queued

    @property
    def target(self) -> tuple[int, int]:
        return self.era, self.eras[-1].granted

    def reach(self, epoch: int, counter: int) -> None:
        """The sensor's message with that counter proves it to be at that epoch of the last era."""
        era = self.eras[-1]
        for share in self.shares.values():
            share.delivered &= epoch <= era.granted
        era.reached, era.granted = max(era.reached, epoch), max(era.granted, epoch)
        self.confirm([r for r in self.pending if (r.era, r.epoch) <= (self.era, epoch)], counter)

    def note_privacy(self, topic: str, *, private: bool) -> None:
        self.clear = sorted({*self.clear} - {topic} if private else {*self.clear, topic})

    def confirm(self, removals: Iterable[Removal], counter: int) -> None:
        for removal in removals:
            removal.confirmed, removal.counter = int(time.time()), counter

    def share(
        self, reader: str, patterns: Collection[str], listed: Collection[str], *, past: bool
    ) -> list[str]:
        """Returns the topics that the patterns select. Without any, nothing changes."""
        named = {pattern for pattern in patterns if NAME.fullmatch(pattern)}
        topics = sorted(named | set(_matching(listed, patterns)))
        if topics:
            share = self.shares.setdefault(reader, Share())
            share.add_rules(patterns)
            self._give(share, topics, past=past)
            self.renew(share, listed)
            for removal in self.removals:
                if removal.reader == reader:
                    removal.topics = [t for t in removal.topics if t not in share.keys]
            self.removals = [removal for removal in self.removals if removal.topics]
        return topics

    def renew(self, share: Share, listed: Iterable[str] = ()) -> None:
        """Adds the keys of new topics and epochs."""
        self._give(share, filter(share.covers, {*share.keys, *listed}))

    def unshare(self, reader: str, patterns: Collection[str]) -> None:
        share, era = self.shares[reader], self.eras[-1]
        topics = _matching(share.keys, patterns or ["*"])
        if topics and era.granted == EPOCH_MAX:
            raise Refused("it has used all its epochs; only another owner starts them again")
        share.add_rules(EXCEPT + pattern for pattern in patterns or ["*"])
        if not topics:
            return
        era.granted += 1
        self.removals.append(Removal(reader, topics, *self.target, int(time.time())))
        share.keys = {topic: keys for topic, keys in share.keys.items() if topic not in topics}
        for each in self.shares.values():
            self.renew(each)

    def _give(self, share: Share, topics: Iterable[str], *, past: bool = False) -> None:
        last = self.eras[-1]
        given = {(self.era, epoch) for epoch in range(last.reached, last.granted + 1)}
        for number, era in enumerate(self.eras if past else ()):
            given |= {(number, epoch) for epoch in range(era.granted + 1)}
        for topic in topics:
            had = {(era, epoch) for era, epoch in share.keys.get(topic, ())}
            share.keys[topic] = [list(pair) for pair in sorted(had | given)]
        share.delivered = False


def _matching(topics: Iterable[str], patterns: Collection[str]) -> list[str]:
    return sorted(topic for topic in topics if any(fnmatchcase(topic, p) for p in patterns))

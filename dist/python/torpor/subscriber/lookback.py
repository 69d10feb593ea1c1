"""Reads a topic's history backward, to learn how long a value has been outside its limit.

So a duration holds across runs of `list` and restarts of the bridge, and nothing has to be stored.
"""

import contextlib
import time
from collections.abc import AsyncGenerator

from torpor.client.broker import Broker, Entry, State
from torpor.errors import Refused, Unusable
from torpor.subscriber.alarms import Excursion, Watch, limit_of
from torpor.subscriber.events import Original
from torpor.subscriber.judge import Judge
from torpor.subscriber.views import taken_at

OBJECTS_MAX = 100_000


class Lookback:
    def __init__(self, broker: Broker, judge: Judge, state: State) -> None:
        self._broker = broker
        self._judge = judge
        self._state = state

    async def trace(self, watch: Watch, present: Original) -> None:
        """Tells `watch` of the readings before the present one, as far as a verdict needs them."""
        if not present.content.samples:
            return
        newest, now = present.content.samples[-1], time.time()
        wanted, patience = [], 0
        for value in newest.values:
            limit, number = limit_of(watch.limits, watch.topic, value), value.number
            if limit and limit.seconds and number is not None and limit.excludes(number):
                excursion = watch.excursions.setdefault(value.name, Excursion())
                if excursion.traced < newest.counter and limit.fits(value.unit):
                    wanted.append(value.name)
                    patience = max(patience, limit.seconds)
        if not wanted:
            return
        # The watch learns all at once, or a gap could show as a long excursion meanwhile.
        trial, found, ended = Watch(watch.topic, watch.limits), [], False

        def known_up_to(name: str) -> int:
            known = watch.excursions[name]
            return max(known.inside, known.traced, trial.excursions.get(name, known).inside)

        async with contextlib.aclosing(self._entries()) as entries:
            async for entry in entries:
                try:
                    content = await self._judge.recall(self._broker, entry)
                except (Refused, Unusable):
                    continue
                for sample in content.samples:
                    found.append((sample, taken_at(sample, entry.received)))
                    trial.note(*found[-1])
                # A batch may hold old readings, so only the object's own counter ends the search.
                if all(content.counter <= known_up_to(name) for name in wanted):
                    ended = True
                    break
                if entry.previous == 0 or 0 < entry.received <= now - patience:
                    ended = entry.previous == 0 or bool(content.samples)
                    if ended:
                        break
        for pair in found:
            watch.note(*pair)
        for name in wanted:
            excursion = watch.excursions[name]
            excursion.open_ended |= not (ended or excursion.inside or excursion.traced)
            excursion.traced = newest.counter

    async def _entries(self) -> AsyncGenerator[Entry, None]:
        """Newest first. Pages run forward, so each starts further back than the last."""
        before, reach, count = self._state.newest or 0, 1, 0
        while before and count < OBJECTS_MAX:
            entries = await self._between(max(0, before - reach), before)
            if not entries or entries[-1].sequence != before:
                return
            for entry in reversed(entries):
                yield entry
            previous, count = entries[0].previous or 0, count + len(entries)
            if previous >= entries[0].sequence:
                return
            before, reach = previous, 2 * (before - previous)

    async def _between(self, after: int, last: int) -> list[Entry]:
        entries: list[Entry] = []
        while after < last and (page := await self._broker.history(after, self._state.topic)):
            entries += [entry for entry in page if entry.sequence <= last]
            after = page[-1].sequence
        return entries

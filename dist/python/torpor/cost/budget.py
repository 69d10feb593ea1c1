"""A mechanism's energy, speed and battery life under a workload."""

import math
from dataclasses import dataclass, replace

from torpor.cost import energy, measurements
from torpor.cost.costs import Costs
from torpor.cost.energy import Activity, Link, Times
from torpor.cost.figure import Figure
from torpor.cost.measurements import Measurements
from torpor.cost.mechanisms import BROKER, Mechanism
from torpor.cost.quantity import COUNT, CURRENT, ENERGY, HOUR, SHARE, SIZE, TIME, Kind
from torpor.cost.workload import Workload

FOOTPRINT_BOARD = "samr21-xpro"


@dataclass(frozen=True)
class Budget:
    mechanism: Mechanism
    work: Workload
    costs: Costs
    inputs: dict[str, Figure]

    @classmethod
    def of(
        cls, mechanism: Mechanism, work: Workload, figures: dict[str, float] | None = None
    ) -> "Budget":
        measured = Measurements(figures or measurements.shipped(), work.board.core)
        return cls(mechanism, work, mechanism.costs(measured, work), measured.used)

    @property
    def _link(self) -> Link:
        return Link(self.work.board["bit_rate"], self.work.loss, self.work.round_trip)

    def _times(self, activity: Activity | None) -> Times:
        return energy.times_of(activity, self.work.board, self._link) if activity else Times()

    @property
    def _waking(self) -> Times:
        return energy.computing(self.work.board["wake_time"])

    @property
    def _message(self) -> Times:
        """The mean over plain and confirmed ones. A batch is always confirmed."""
        share = 1 if self.costs.readings_per_message > 1 else 1 / self.work.confirm
        plain, confirmed = self._times(self.costs.message), self._times(self.costs.confirmed)
        return plain * (1 - share) + confirmed * share

    def _reading(self, sent_share: float = 1) -> Times:
        return self._waking + self._message * (sent_share / self.costs.readings_per_message)

    def awake(self, interval: float) -> Times:
        """The mean wake-up. However short a session, a wake-up makes at most one handshake."""
        work, costs = self.work, self.costs
        full = min(1, interval / work.session)
        again = max(0, min(1, interval / work.reconnect) - full) if work.reconnect else 0
        return (
            self._reading(work.sent_share(interval))
            + self._times(costs.handshake) * full
            + self._times(costs.resumption or costs.handshake) * again
        )

    def busy(self, interval: float) -> float:
        """How long a wake-up takes. Any reading may be a change, so each counts as sent."""
        return replace(self, work=replace(self.work, changing=None)).awake(interval).elapsed

    def keeps_up(self, interval: float) -> bool:
        return self.busy(interval) <= interval

    @property
    def broker_stands_in(self) -> bool:
        """The broker answers for a sensor that signs, so that it sleeps even as a server."""
        return BROKER in self.mechanism.services and self.work.role == "server"

    def joules(self, interval: float) -> dict[str, float]:
        listening = 0 if self.broker_stands_in else self.work.listen
        return energy.joules_in_interval(self.awake(interval), interval, self.work.board, listening)

    def life_at(self, interval: float) -> float:
        return energy.life(sum(self.joules(interval).values()), interval, self.work.board)

    @property
    def life(self) -> float:
        return self.life_at(self.work.interval)

    @property
    def held_back(self) -> float:
        """The longest that a reading waits for its batch to fill."""
        gap = self.work.longest_gap(self.work.interval) * self.work.interval
        return (self.costs.readings_per_message - 1) * gap

    @property
    def latency(self) -> float:
        """From taking a reading to having sent it, if it waits for a whole batch and handshake."""
        sending = self._waking + self._times(self.costs.handshake) + self._times(self.costs.message)
        return self.held_back + sending.elapsed

    def _footprint(self, name: str, value: int, exact: bool) -> Figure:
        """Measured only if it is one benchmark's figure, and for this board."""
        origin_board = self.work.board.name == FOOTPRINT_BOARD
        source = f"a whole firmware for {FOOTPRINT_BOARD}"
        return Figure(
            name, value, SIZE, "measured" if exact and origin_board else "modelled", source
        )

    def results(self) -> dict[str, Figure]:
        work, board, message = self.work, self.work.board, self.costs.message
        each_interval = sum(self.joules(work.interval).values())
        current = each_interval / board["voltage"] / work.interval
        rate = energy.greatest_rate(self._reading())
        lost = 1 - self._link.delivery ** len(message.sent)
        modelled: list[tuple[str, str, float, Kind]] = [
            ("life", "battery life", self.life, TIME),
            (
                "energy",
                "energy per wake-up",
                energy.joules(self.awake(work.interval), board),
                ENERGY,
            ),
            ("current", "mean current", current, CURRENT),
            ("rate", "greatest rate, readings a second", rate, COUNT),
            ("latency", "latency, worst wake-up", self.latency, TIME),
            ("frames", "frames sent for a message", len(message.sent), COUNT),
            ("bytes", "bytes in those frames", sum(message.sent), SIZE),
            ("lost", "messages lost after link retries", lost, SHARE),
        ]
        if self.costs.handshake:
            times = self._times(self.costs.handshake)
            hourly = math.floor(energy.greatest_rate(times) * HOUR)
            modelled.append(
                ("handshake", "energy of a handshake", energy.joules(times, board), ENERGY)
            )
            modelled.append(("handshakes", "greatest rate, handshakes an hour", hourly, COUNT))
        results = {
            key: Figure(name, value, kind, "modelled") for key, name, value, kind in modelled
        }
        if footprint := self.costs.footprint:
            results["flash"] = self._footprint("flash", footprint.flash, footprint.linked)
            results["ram"] = self._footprint("RAM", footprint.ram, footprint.linked)
        return results

    def shares(self) -> list[Figure]:
        parts = self.joules(self.work.interval)
        total = sum(parts.values())
        return [Figure(name, part / total, SHARE, "modelled") for name, part in parts.items()]

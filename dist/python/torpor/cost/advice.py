"""Ranks the mechanisms, and says why each is ruled out."""

from dataclasses import dataclass, field, replace

from torpor.cost.budget import Budget
from torpor.cost.costs import TooLarge
from torpor.cost.measurements import NotMeasured
from torpor.cost.mechanisms import BROKER, SERVICES, Mechanism, catalogue
from torpor.cost.quantity import SIZE, TIME, Kind
from torpor.cost.suites import LEVELS
from torpor.cost.workload import Workload


@dataclass(frozen=True)
class Limits:
    """Flash and RAM default to the board's. To choose a mechanism by name accepts its delay."""

    flash: float | None
    ram: float | None
    latency: float | None
    life: float | None
    chosen: str | None = None


@dataclass(frozen=True)
class Objection:
    """`remedy` is the change to the command line that removes it, if there is one."""

    reason: str
    remedy: str | None = None
    costs_security: bool = False


@dataclass
class Verdict:
    mechanism: Mechanism
    budget: Budget | None = None
    objections: list[Objection] = field(default_factory=list)


def _security(mechanism: Mechanism, needs: frozenset[str], level: str) -> list[Objection]:
    objections = []
    for service in SERVICES:
        if service in needs - mechanism.services:
            lack = "not verifiable through a broker" if service == BROKER else f"no {service}"
            objections.append(Objection(lack.replace("-", " "), f"drop --need {service}", True))
    if mechanism.level.modulus_bits < LEVELS[level].modulus_bits:
        reached = mechanism.level.name
        objections.append(Objection(f"reaches only level {reached}", f"--level {reached}", True))
    return objections


def _shortest_interval(budget: Budget) -> float:
    """A longer interval holds more handshakes, so try until one fits."""
    interval = budget.work.interval
    while not budget.keeps_up(interval):
        interval = 1.01 * budget.busy(interval)
    return interval


def _resources(budget: Budget, limits: Limits) -> list[Objection]:
    ceilings: list[tuple[str, str, float, float | None, Kind]] = [
        ("latency", "takes up to {}", budget.latency, limits.latency, TIME),
    ]
    board = budget.work.board
    if footprint := budget.costs.footprint:
        ceilings[:0] = [
            ("flash", "needs {} of flash", footprint.flash, limits.flash or board["flash"], SIZE),
            ("ram", "needs {} of RAM", footprint.ram, limits.ram or board["ram"], SIZE),
        ]
    objections = [
        Objection(text.format(kind.show(value)), f"--{option} {kind.exact(value, up=True)}")
        for option, text, value, limit, kind in ceilings
        if limit is not None and value > limit
    ]
    if budget.held_back and limits.latency is None and limits.chosen != budget.mechanism.name:
        remedy = f"--latency {TIME.exact(budget.latency, up=True)}"
        reason = f"holds a reading back for up to {TIME.show(budget.held_back)}"
        objections.append(Objection(f"{reason}, unless --latency allows that", remedy))
    if not footprint and (limits.flash or limits.ram):
        objections.append(Objection("its flash and RAM were not measured"))
    if not budget.keeps_up(budget.work.interval):
        remedy = f"--interval {TIME.exact(_shortest_interval(budget), up=True)}"
        objections.append(Objection("a wake-up takes longer than the interval", remedy))
    elif limits.life is not None and budget.life < limits.life:
        remedy = f"--life {TIME.exact(budget.life, up=False)}"
        objections.append(Objection(f"lasts {TIME.show(budget.life)}", remedy))
    return objections


def _judge(mechanism: Mechanism, work: Workload, needs: frozenset[str], limits: Limits) -> Verdict:
    if mechanism.flaw:
        return Verdict(mechanism, None, [Objection(mechanism.flaw)])
    objections = _security(mechanism, needs, work.level)
    try:
        budget = Budget.of(mechanism, work)
    except (NotMeasured, TooLarge) as cause:
        return Verdict(mechanism, None, [*objections, Objection(str(cause))])
    return Verdict(mechanism, budget, objections + _resources(budget, limits))


def _verdicts(work: Workload, needs: frozenset[str], limits: Limits) -> list[Verdict]:
    """The small stack is advised only where it removes an objection, since GNRC can do more."""
    verdicts = [_judge(mechanism, work, needs, limits) for mechanism in catalogue(work)]
    if work.stack or work.peer != "router":
        return verdicts
    small = _verdicts(replace(work, stack="small"), needs, limits)
    return [
        usual if usual.objections == other.objections else other
        for usual, other in zip(verdicts, small, strict=True)
    ]


@dataclass(frozen=True)
class Advice:
    """`fitting` has the longest battery life first."""

    fitting: list[Budget]
    ruled_out: list[Verdict]

    @classmethod
    def seek(cls, work: Workload, needs: frozenset[str], limits: Limits) -> "Advice":
        verdicts = _verdicts(work, needs, limits)
        fitting = [v.budget for v in verdicts if v.budget and not v.objections]
        return cls(
            sorted(fitting, key=lambda budget: -budget.life), [v for v in verdicts if v.objections]
        )

    def relaxations(self) -> list[tuple[list[str], Mechanism]]:
        """The fewest changes that admit a mechanism. Security is given up only as a last resort."""

        def sacrifice(verdict: Verdict) -> tuple[int, int]:
            return sum(o.costs_security for o in verdict.objections), len(verdict.objections)

        curable = [v for v in self.ruled_out if all(o.remedy for o in v.objections)]
        least = min(map(sacrifice, curable), default=None)
        return [
            ([o.remedy for o in verdict.objections if o.remedy], verdict.mechanism)
            for verdict in curable
            if sacrifice(verdict) == least
        ]

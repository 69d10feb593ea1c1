"""What `torpor budget` models for its default workload. It reads the shipped measurements."""

from support.figures import report
from torpor.cost import energy, workload
from torpor.cost.board import SHIPPED
from torpor.cost.budget import Budget
from torpor.cost.mechanisms import catalogue
from torpor.cost.quantity import YEAR

WORKLOADS = {"": (), " on change": ("--changing", "10%")}


def main():
    figures = {}
    for board in SHIPPED:
        for suffix, options in WORKLOADS.items():
            work = workload.parse("--board", board, *options)
            for mechanism in catalogue(work):
                if not mechanism.flaw:
                    budget = Budget.of(mechanism, work)
                    joules = energy.joules(budget.awake(work.interval), work.board)
                    figures[f"{mechanism.name}{suffix} {board} uJ"] = round(joules * 1e6)
                    figures[f"{mechanism.name}{suffix} {board} years"] = round(
                        budget.life / YEAR, 1
                    )
    report("budget", figures)


if __name__ == "__main__":
    main()

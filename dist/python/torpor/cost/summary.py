"""The table and the JSON in which both `torpor advise` and `torpor budget` compare mechanisms."""

from typing import Any

from torpor.cost.budget import FOOTPRINT_BOARD, Budget
from torpor.cost.quantity import TIME
from torpor.cost.table import table

COLUMNS = {
    "life": "battery life",
    "energy": "wake-up",
    "rate": "readings/s",
    "latency": "latency",
    "frames": "frames",
    "flash": "flash",
    "ram": "RAM",
}


def comparison(budgets: list[Budget]) -> str:
    def cells(budget: Budget) -> list[str]:
        shown = {
            key: str(figure) + ("*" if figure.origin == "measured" else " ")
            for key, figure in budget.results().items()
        }
        return [budget.mechanism.name, *(shown.get(key, "unknown ") for key in COLUMNS)]

    heading = ["", *(f"{name} " for name in COLUMNS.values())]
    return (
        table([heading, *map(cells, budgets)], "<" + ">" * len(COLUMNS))
        + f"\n* measured, on a whole firmware for {FOOTPRINT_BOARD}. All else is modelled;"
        " `torpor budget NAME` lists the inputs."
    )


def stand_in_note(budgets: list[Budget]) -> list[str]:
    """The paragraph that explains a server which does not listen, if there is one."""
    if not any(budget.broker_stands_in for budget in budgets):
        return []
    note = "A sensor that signs answers no requests: it sleeps, and the broker answers for it."
    if answering := [budget for budget in budgets if not budget.broker_stands_in]:
        best = max(answering, key=lambda budget: budget.life)
        name, life = best.mechanism.name, TIME.show(best.life)
        note += f"\nThe best that answers by itself is {name}, which lasts {life}."
    return [note]


def as_json(budget: Budget) -> dict[str, Any]:
    return {
        "name": budget.mechanism.name,
        "summary": budget.mechanism.summary,
        "services": sorted(budget.mechanism.services),
        "results": {key: figure.as_json() for key, figure in budget.results().items()},
        "shares": {figure.name: figure.as_json() for figure in budget.shares()},
        "inputs": {figure.name: figure.as_json() for figure in budget.inputs.values()},
        "board": {key: figure.as_json() for key, figure in budget.work.board.figures.items()},
    }

"""`torpor budget`: energy per wake-up, greatest rate and battery life."""

import json
from collections.abc import Iterable
from pathlib import Path

import click

from torpor.cost import summary
from torpor.cost.budget import Budget
from torpor.cost.costs import TooLarge
from torpor.cost.figure import Figure
from torpor.cost.measurements import NotMeasured
from torpor.cost.mechanisms import Mechanism, catalogue
from torpor.cost.papers import PAPERS
from torpor.cost.quantity import TIME
from torpor.cost.spelling import suggest
from torpor.cost.suites import LEVELS
from torpor.cost.table import table
from torpor.cost.workload import Workload, options, takes_workload
from torpor.errors import Unusable


def _budget(mechanism: Mechanism, work: Workload) -> Budget:
    if mechanism.flaw:
        raise Unusable(f"{mechanism.name} has no budget: {mechanism.flaw}")
    if mechanism.level.modulus_bits < LEVELS[work.level].modulus_bits:
        raise Unusable(f"--level: {mechanism.name} reaches only level {mechanism.level.name}")
    try:
        budget = Budget.of(mechanism, work)
    except (NotMeasured, TooLarge) as cause:
        raise Unusable(f"{mechanism.name}: {cause}") from None
    if not budget.keeps_up(work.interval):
        busy = TIME.show(budget.busy(work.interval))
        raise Unusable(f"--interval is too short for {mechanism.name}: a wake-up takes {busy}")
    return budget


def _budgets(names: tuple[str, ...], work: Workload) -> list[Budget]:
    known = {mechanism.name: mechanism for mechanism in catalogue(work)}
    sound = [name for name, mechanism in known.items() if not mechanism.flaw]
    budgets = []
    for name in dict.fromkeys(name.lower() for name in names or sound):
        if name not in known:
            raise Unusable(f"MECHANISM: {name!r} is unknown; {suggest(name, sound)}")
        try:
            budgets.append(_budget(known[name], work))
        except Unusable as error:
            if names:
                raise
            click.echo(f"left out: {error.message}", err=True)
    if not budgets:
        raise Unusable("no mechanism can do this work")
    return sorted(budgets, key=lambda budget: -budget.life)


def _details(budget: Budget) -> str:
    sections: dict[str, Iterable[Figure]] = {
        "Results": budget.results().values(),
        "Where the battery goes": budget.shares(),
        "Work": budget.inputs.values(),
        "Board": budget.work.board.figures.values(),
    }
    rows: list[tuple[str, ...]] = []
    for heading, figures in sections.items():
        rows += [("", "", "", ""), (heading, "", "", "")]
        rows += [
            (f"  {figure.name}", str(figure), figure.origin, figure.source) for figure in figures
        ]
    return f"{budget.mechanism.name}: {budget.mechanism.summary}\n{table(rows, '<><<')}"


def _papers() -> str:
    rows = [("", "paper", "model")]
    for title, compare in PAPERS.items():
        rows.append((title, "", ""))
        rows += [(f"  {row.what}", f"{row.paper:g}", f"{row.model:.4g}") for row in compare()]
    return table(rows, "<>>")


@click.command(params=options())
@click.argument("names", metavar="[MECHANISM]...", nargs=-1)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw battery life against interval into this .svg, .png or .pdf file.",
)
@click.option("--papers", is_flag=True, help="Run the model on three papers' own inputs instead.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@takes_workload
def command(
    workload: Workload, names: tuple[str, ...], plot: Path | None, papers: bool, as_json: bool
) -> None:
    """Model energy per wake-up, greatest rate and battery life.

    Compares the named mechanisms, or all. For a single one it lists every figure with its origin:
    measured, datasheet, assumed or modelled.

    \b
    Example:
      torpor budget signed-ed25519 --board nrf52840dk --battery 225mAh --interval 5min
    """
    if papers:
        click.echo(_papers())
        return
    budgets = _budgets(names, workload)
    if plot:
        from torpor.cost.life_plot import plot_life  # matplotlib is slow to import

        plot_life(budgets, plot)
    if as_json:
        click.echo(json.dumps([*map(summary.as_json, budgets)], indent=2))
    else:
        shown = _details(budgets[0]) if len(names) == 1 else summary.comparison(budgets)
        click.echo("\n\n".join([str(workload), shown, *summary.stand_in_note(budgets)]))

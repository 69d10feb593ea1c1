"""Renews data/measurements.json: `python -m torpor.cost.ship build/bench`."""

import itertools
import json
from pathlib import Path

import click

from torpor.cost import measurements, workload
from torpor.cost.board import SHIPPED
from torpor.cost.budget import Budget
from torpor.cost.mechanisms import catalogue
from torpor.cost.suites import LEVELS, SIDES


def used_figures(figures: dict[str, float]) -> dict[str, float]:
    """Those that the model reads. What cannot be modelled without the rest is named."""
    used: set[str] = set()
    lacking: dict[str, None] = {}
    settings = [f"--peer {peer}" for peer in workload.PEERS] + ["--stack small --changing 10%"]
    for board, level, role, more in itertools.product(SHIPPED, LEVELS, SIDES, settings):
        work = workload.parse("--board", board, "--level", level, "--role", role, *more.split())
        for mechanism in catalogue(work):
            try:
                if not mechanism.flaw:
                    used |= Budget.of(mechanism, work, figures).inputs.keys()
            except measurements.NotMeasured as cause:
                lacking[f"{mechanism.name} at level {mechanism.level.name}: {cause}"] = None
    for line in lacking:
        click.echo(line, err=True)
    return {key: figures[key] for key in sorted(used & figures.keys())}


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    figures = {
        f"{path.stem}.{name}": value
        for path in folder.glob("*.json")
        for name, value in json.loads(path.read_bytes()).items()
    }
    # Suites that were not run again keep their figures.
    stored = {
        "format": measurements.FORMAT,
        "figures": used_figures(measurements.shipped() | figures),
    }
    measurements.SHIPPED.write_text(json.dumps(stored, indent=2) + "\n")


if __name__ == "__main__":
    main()

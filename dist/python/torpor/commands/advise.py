"""`torpor advise`: which kind of security to choose."""

import json
import sys
import textwrap
from pathlib import Path

import click

from torpor.cost import rfc7925, summary
from torpor.cost.advice import Advice, Limits
from torpor.cost.mbedtls_recipe import HEADER, MAKEFILE
from torpor.cost.mechanisms import AUTHENTICATION, BROKER, SERVICES, Mechanism
from torpor.cost.quantity import LIFETIME, SIZE, TIME, YEAR, Quantity
from torpor.cost.spelling import suggest
from torpor.cost.suites import LEVELS, NORMAL, Suite
from torpor.cost.table import table
from torpor.cost.workload import Workload, options, takes_workload
from torpor.errors import Unusable

MAX_HEADER_BYTES = 4 << 20
MEMORY = Quantity(SIZE, 1024, 2**32)
ON_CHANGE_HINT = "If most readings repeat the last, send only the changes: try --changing 10%."
SKIP_YOURSELF = "With this mechanism, your application must skip the unchanged readings itself."


def _needs(words: tuple[str, ...]) -> frozenset[str]:
    needs = [part.strip().lower() for word in words for part in word.split(",") if part.strip()]
    needs = [need.replace("_", "-").replace(" ", "-") for need in needs]
    for need in needs:
        if need not in SERVICES:
            raise Unusable(f"--need: {need!r} is no service; {suggest(need, SERVICES)}")
    return frozenset([AUTHENTICATION, *needs])


def _misses(subject: str, work: Workload) -> list[rfc7925.Miss]:
    path = Path(subject)
    if not path.exists():
        suite, known = Suite.parse(subject), [suite.name for suite in work.profile.suites()]
        if suite.name in known:
            return rfc7925.check_suite(suite)
        hint = f"; {suggest(suite.name, known)}" if "-WITH-" in suite.name else ""
        raise Unusable(f"--check: {subject} is neither a file nor a known cipher suite{hint}")
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_HEADER_BYTES + 1)
        if len(text) > MAX_HEADER_BYTES:
            raise ValueError("a header holds at most 4 MiB")
        return rfc7925.check_options(rfc7925.read_header(text))
    except (OSError, ValueError) as error:
        raise Unusable(f"--check: {subject}: {error}") from error


def _listing(misses: list[rfc7925.Miss]) -> str:
    lines = "".join(f"\n  {miss}" for miss in misses)
    return f"It misses these clauses of RFC 7925:{lines}" if misses else "It misses no clause."


def _check(subject: str, work: Workload, as_json: bool) -> bool:
    misses = _misses(subject, work)
    if as_json:
        click.echo(json.dumps([vars(miss) for miss in misses], indent=2))
    else:
        unchecked = rfc7925.UNCHECKED if Path(subject).exists() else rfc7925.UNCHECKED_BY_SUITE
        click.echo(f"{_listing(misses)}\n{textwrap.fill(unchecked, 100)}")
    return not any(miss.force == "MUST" for miss in misses)


def _choose(advice: Advice, name: str | None) -> Mechanism | None:
    fitting = {budget.mechanism.name: budget.mechanism for budget in advice.fitting}
    ruled_out = {verdict.mechanism.name: verdict for verdict in advice.ruled_out}
    if name is None:
        return next(iter(fitting.values()), None)
    name = name.lower()
    if name in ruled_out:
        reasons = "; ".join(objection.reason for objection in ruled_out[name].objections)
        raise Unusable(f"--choose: {name} is ruled out: {reasons}")
    if name not in fitting:
        raise Unusable(f"--choose: {name!r} is unknown; {suggest(name, fitting | ruled_out)}")
    return fitting[name]


def _write(choice: Mechanism, folder: Path) -> None:
    files = {folder / name: text for name, text in choice.all_files.items()}
    try:
        for path, text in files.items():
            if path.exists() and path.read_bytes() != text.encode():
                raise Unusable(f"--write: {path} exists with other contents; move it away")
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_text(text)
            click.echo(f"wrote {path}", err=True)
    except OSError as error:
        raise Unusable(f"--write: {error}") from error


def _recipe(choice: Mechanism) -> list[str]:
    blocks = {"In the Makefile, after torpor.mk": choice.makefile}
    blocks |= {f"In {name}, beside it": text for name, text in choice.files.items()}
    paragraphs = [f"Choose {choice.name}: {choice.summary}.\n{choice.caveat}".strip()]
    paragraphs += [
        f"{place}:\n\n{textwrap.indent(text.rstrip(), '    ')}" for place, text in blocks.items()
    ]
    if HEADER in choice.files:
        paragraphs.append(
            _listing(rfc7925.check_options(rfc7925.read_header(choice.files[HEADER])))
        )
    return paragraphs


def _text(advice: Advice, choice: Mechanism | None, work: Workload) -> list[str]:
    paragraphs = [summary.comparison(advice.fitting)] if advice.fitting else []
    paragraphs += summary.stand_in_note(advice.fitting)
    names_by_reason: dict[str, list[str]] = {}
    for verdict in advice.ruled_out:
        reasons = "; ".join(objection.reason for objection in verdict.objections)
        names_by_reason.setdefault(reasons, []).append(verdict.mechanism.name)
    lines = [f"  {', '.join(names)}: {reasons}" for reasons, names in names_by_reason.items()]
    paragraphs.append("\n".join(["Ruled out:", *lines]))
    if choice and work.changing is None:
        paragraphs.append(ON_CHANGE_HINT)
    elif choice and BROKER not in choice.services:
        paragraphs.append(SKIP_YOURSELF)
    if choice:
        return paragraphs + _recipe(choice)
    rows = [(f"  {', '.join(fix)}", f"admits {found.name}") for fix, found in advice.relaxations()]
    return [*paragraphs, f"Nothing fits. The least that would help:\n{table(rows, '<<')}"]


def _json(advice: Advice, choice: Mechanism | None) -> str:
    report = {
        "choice": choice
        and {"name": choice.name, "makefile": choice.makefile, "files": choice.files},
        "fitting": [*map(summary.as_json, advice.fitting)],
        "ruled_out": {
            verdict.mechanism.name: [objection.reason for objection in verdict.objections]
            for verdict in advice.ruled_out
        },
        "relax": {} if choice else {found.name: fix for fix, found in advice.relaxations()},
    }
    return json.dumps(report, indent=2)


@click.command(params=options())
@click.option(
    "--need",
    multiple=True,
    metavar="SERVICE,...",
    help="confidentiality, forward-secrecy, or broker (verifiable through one); "
    "authentication always applies.",
)
@click.option("--flash", type=MEMORY, help="For the whole firmware.  [default: the board's]")
@click.option("--ram", type=MEMORY, help="The same for RAM.")
@click.option("--latency", type=Quantity(TIME, 1e-3, YEAR), help="From a reading to its sending.")
@click.option("--life", type=Quantity(LIFETIME, 1, 100 * YEAR), help="Such as 5years.")
@click.option("--choose", metavar="NAME", help="Print the lines for this one, not for the first.")
@click.option(
    "--write",
    type=click.Path(file_okay=False, path_type=Path),
    help=f"Also write the lines into {MAKEFILE} and its companions in this folder.",
)
@click.option(
    "--check",
    metavar="FILE|SUITE",
    help="Instead check an Mbed TLS configuration header, or a cipher suite, against RFC 7925.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@takes_workload
def command(
    workload: Workload,
    need: tuple[str, ...],
    flash: float | None,
    ram: float | None,
    latency: float | None,
    life: float | None,
    choose: str | None,
    write: Path | None,
    check: str | None,
    as_json: bool,
) -> None:
    """Rank every kind of security for a device, by modelled battery life.

    Exits with 1 if nothing fits, or if --check finds a MUST that is missed.

    \b
    Example:
      torpor advise --need confidentiality,forward-secrecy --ram 24KiB --life 5years
    """
    if check is not None:
        sys.exit(0 if _check(check, workload, as_json) else 1)
    if LEVELS[workload.level].broken:
        click.echo(f"level {workload.level} is broken; advising on level {NORMAL.name}", err=True)
    limits = Limits(flash, ram, latency, life, choose and choose.lower())
    advice = Advice.seek(workload, _needs(need), limits)
    choice = _choose(advice, choose)
    if choice and write:
        _write(choice, write)
    text = (
        _json(advice, choice)
        if as_json
        else "\n\n".join([str(workload), *_text(advice, choice, workload)])
    )
    click.echo(text)
    sys.exit(0 if choice else 1)

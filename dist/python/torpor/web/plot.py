"""One value over time as a small picture, for other pages. It holds no text from a device."""

import io
import math

from torpor.signed.readings import Type
from torpor.text import diagnostic, timestamp
from torpor.web.series import Dot

INCHES = (3.6, 0.72)
LINE, FAINT = "#2b7bba", "#808892"
MARKERS_MAX = 40


def _moment(seconds: float) -> str:
    return timestamp(max(0, int(seconds))).replace("T", "\n")


def plot_svg(dots: list[Dot]) -> bytes:
    """The ticks are the first and last time, and the lowest and highest value in full."""
    from matplotlib.figure import Figure  # slow to load, and the page does without it

    low, high = (pick(dots, key=lambda dot: dot.value.number or 0) for pick in (min, max))
    base = low.value.number or 0
    times: list[float] = []
    heights: list[float] = []
    for dot in dots:
        # From the lowest, so that a float can tell long values apart.
        height = float((dot.value.number or 0) - base)
        times += [dot.time] * (1 + dot.after_gap)
        heights += [math.nan] * dot.after_gap + [height]
    is_boolean = all(dot.value.type is Type.BOOLEAN for dot in dots)
    figure = Figure(figsize=INCHES)
    axes = figure.add_subplot()
    axes.plot(
        times,
        heights,
        color=LINE,
        linewidth=1.2,
        marker=".",
        markersize=5 if len(dots) <= MARKERS_MAX else 1,
        drawstyle="steps-post" if is_boolean else "default",
    )
    ends = sorted({times[0], times[-1]})
    axes.set_xticks(ends, list(map(_moment, ends)))
    axes.get_xticklabels()[0].set_horizontalalignment("left")
    axes.get_xticklabels()[-1].set_horizontalalignment("right")
    ticks = {float((d.value.number or 0) - base): diagnostic(d.value.datum) for d in (low, high)}
    if is_boolean:
        ticks = {float(0 - base): "false", float(1 - base): "true"}
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.tick_params(labelsize=7, length=0, colors=FAINT)
    axes.spines[:].set_visible(False)
    axes.grid(axis="y", color=FAINT, alpha=0.25, linewidth=0.5)
    output = io.BytesIO()
    figure.savefig(output, format="svg", transparent=True, bbox_inches="tight", pad_inches=0.03)
    return output.getvalue()

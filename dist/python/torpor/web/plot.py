"""One value over time, small enough for a table's row. It holds no text from a device."""

import io
from datetime import datetime, timezone

from matplotlib import dates, ticker
from matplotlib.figure import Figure

INCHES = (3.6, 0.72)
AXES = (0.15, 0.27, 0.82, 0.66)
LINE, FAINT = "#2b7bba", "#808892"
MARKERS_MAX = 40
# matplotlib cannot pad an axis that ends near the year 10000.
LAST_SECOND = 2**37


def plot_svg(points: list[tuple[float, float]], is_boolean: bool = False) -> bytes:
    """`points` holds seconds since 1970 and values."""
    moments = [datetime.fromtimestamp(min(t, LAST_SECOND), timezone.utc) for t, _ in points]
    figure = Figure(figsize=INCHES)
    axes = figure.add_axes(AXES)
    marker = "." if len(points) <= MARKERS_MAX else ""
    days = dates.date2num(moments)  # type: ignore[no-untyped-call, unused-ignore]
    values, style = [value for _, value in points], "steps-post" if is_boolean else "default"
    axes.plot(days, values, color=LINE, linewidth=1.2, marker=marker, drawstyle=style)
    ends = sorted({min(moments), max(moments)})
    form = "%H:%M:%S" if (ends[-1] - ends[0]).days == 0 else "%Y-%m-%d"
    axes.set_xticks(sorted({min(days), max(days)}), [end.strftime(form) for end in ends])
    axes.get_xticklabels()[0].set_horizontalalignment("left")
    axes.get_xticklabels()[-1].set_horizontalalignment("right")
    if is_boolean:
        axes.set_yticks([0, 1], ["false", "true"])
        axes.set_ylim(-0.1, 1.1)
    else:
        axes.yaxis.set_major_locator(ticker.MaxNLocator(2))
        axes.yaxis.set_major_formatter("{x:.6g}")
    axes.tick_params(labelsize=7, length=0, colors=FAINT)
    axes.spines[:].set_visible(False)
    axes.grid(axis="y", color=FAINT, alpha=0.25, linewidth=0.5)
    output = io.BytesIO()
    figure.savefig(output, format="svg", transparent=True)
    return output.getvalue()

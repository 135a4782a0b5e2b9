"""Draws the bar chart of this provider's time and the floor's, each as a multiple of OpenTofu's."""

from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

from .results import WORK_TITLES, Results
from .tools import FLOOR, OPENTOFU, OURS

_BAR_HEIGHT = 0.4


class _Series(NamedTuple):
    tool: str
    label: str
    color: str
    offset: float


_SERIES = (
    _Series(OURS, "pulumi-amlcompute", "#1f6feb", offset=-_BAR_HEIGHT / 2),
    _Series(FLOOR, "Pulumi's floor", "#afb8c1", offset=_BAR_HEIGHT / 2),
)


def draw_chart(results: Results, file: Path) -> None:
    """Write a chart with one row for each kind of work, at the smallest and the largest number of clusters."""
    rows = [(work, clusters) for work in WORK_TITLES for clusters in results.smallest_and_largest]
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for series in _SERIES:
        positions = [index + series.offset for index in range(len(rows))]
        ratios = [results.time_ratio(series.tool, OPENTOFU, clusters, work) for work, clusters in rows]
        bars = axes.barh(positions, ratios, _BAR_HEIGHT, label=series.label, color=series.color)
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    axes.axvline(1, color="#24292f", linewidth=1, label="OpenTofu")
    axes.set_yticks(range(len(rows)), [f"{WORK_TITLES[work]}, {clusters}" for work, clusters in rows])
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.02)
    axes.set_xlabel("Time as a multiple of OpenTofu's, on the emulator. Shorter is faster.")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper right", frameon=False)
    # With a fixed salt and no metadata, the same results always give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(file, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))

"""The chart of docs/performance.md: our time and the floor's, as multiples of OpenTofu's."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .tables import TITLES, WRITES, Figures
from .tools import FLOOR, OPENTOFU, OURS, PREVIEW, REFRESH

_BARS = ((OURS, "pulumi-amlcompute", "#1f6feb", -0.2), (FLOOR, "Pulumi's floor", "#afb8c1", 0.2))


def draw(figures: Figures, file: Path) -> None:
    rows = [(work, size) for work in (*WRITES, PREVIEW, REFRESH) for size in (figures.sizes[0], figures.sizes[-1])]
    picture = Figure(figsize=(8, 5), layout="constrained")
    axes = picture.subplots()
    for tool, label, colour, offset in _BARS:
        ratios = [figures.seconds(tool, size, work) / figures.seconds(OPENTOFU, size, work) for work, size in rows]
        bars = axes.barh([row + offset for row in range(len(rows))], ratios, 0.4, label=label, color=colour)
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    axes.axvline(1, color="#24292f", linewidth=1, label="OpenTofu")
    axes.set_yticks(range(len(rows)), [f"{TITLES[work]}, {size}" for work, size in rows])
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.02)
    axes.set_xlabel("Time as a multiple of OpenTofu's, on the emulator. Shorter is faster.")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper right", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        picture.savefig(file, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))

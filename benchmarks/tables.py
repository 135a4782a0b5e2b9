"""From runs to figures, and from figures to Markdown."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from . import startup
from .tools import CREATE, DESTROY, FLOOR, OPENTOFU, OURS, PREVIEW, REFRESH, UPDATE, WORKS
from .trials import Run

TOOLS = (OURS, FLOOR, OPENTOFU)
WRITES = (CREATE, UPDATE, DESTROY)
TITLES = {PREVIEW: "No-change preview", REFRESH: "Preview with refresh"} | {work: work.title() for work in WRITES}


@dataclass(frozen=True)
class Figures:
    runs: Sequence[Run]

    @property
    def sizes(self) -> list[int]:
        return sorted({run.trial.clusters for run in self.runs})

    def of(self, tool: str, clusters: int, *works: str) -> list[Run]:
        chosen = (run for run in self.runs if (run.trial.tool, run.trial.clusters) == (tool, clusters))
        return [run for run in chosen if run.work in (works or WORKS)]

    def seconds(self, tool: str, clusters: int, work: str) -> float:
        """A write's sum over the provisioning times, or a preview's median."""
        seconds = [run.usage.seconds for run in self.of(tool, clusters, work)]
        return sum(seconds) if work in WRITES else statistics.median(seconds)

    def ratio(self, other: str, clusters: int, work: str) -> float:
        return self.seconds(OURS, clusters, work) / self.seconds(other, clusters, work)

    def requests(self, tool: str, clusters: int, work: str) -> int:
        """A write's sum over the provisioning times, or a preview's most."""
        counts = [run.requests for run in self.of(tool, clusters, work)]
        return sum(counts) if work in WRITES else max(counts)

    def most(self, tool: str, clusters: int, figure: Callable[[Run], float], *works: str) -> float:
        return max(map(figure, self.of(tool, clusters, *works)))


def times_table(figures: Figures) -> str:
    header = ["Work", "Clusters", "Ours, s", "Floor, s", "OpenTofu, s", "Ours / floor", "Ours / OpenTofu"]
    rows = (
        [
            TITLES[work],
            size,
            *(f"{figures.seconds(tool, size, work):.{1 if work in WRITES else 2}f}" for tool in TOOLS),
            *(f"{figures.ratio(other, size, work):.2f}" for other in (FLOOR, OPENTOFU)),
            ", ".join(str(figures.requests(tool, size, work)) for tool in (OURS, OPENTOFU)),
        ]
        for work in (*WRITES, PREVIEW, REFRESH)
        for size in figures.sizes
    )
    return _table([*header, "ARM requests: ours, OpenTofu"], rows)


def usage_table(figures: Figures) -> str:
    """For the smallest and the largest size: the median CPU time of one run, and the peak memory."""

    def cpu(tool: str, size: int, work: str) -> str:
        usages = [run.usage for run in figures.of(tool, size, work)]
        own = statistics.median(each.cpu_seconds - each.plugin_cpu_seconds for each in usages)
        return f"{own:.1f} + {statistics.median(each.plugin_cpu_seconds for each in usages):.1f}"

    rows = (
        [
            TITLES[work],
            size,
            *(cpu(tool, size, work) for tool in TOOLS),
            ", ".join(f"{figures.most(tool, size, lambda run: run.usage.mebibytes, work):.0f}" for tool in TOOLS),
        ]
        for work in (*WRITES, PREVIEW, REFRESH)
        for size in (figures.sizes[0], figures.sizes[-1])
    )
    header = ["Work", "Clusters", "Ours, CPU s", "Floor, CPU s", "OpenTofu, CPU s", "Peak MiB: ours, floor, OpenTofu"]
    return _table(header, rows)


def fleet_table(fleet: Figures) -> str:
    def row(run: Run) -> list[object]:
        usage = run.usage
        cpu, memory = (usage.plugin_cpu_seconds, usage.cpu_seconds), (usage.plugin_mebibytes, usage.mebibytes)
        pairs = [", ".join(f"{each:.1f}" for each in cpu), ", ".join(f"{each:.0f}" for each in memory)]
        return [TITLES[run.work], run.trial.clusters, f"{usage.seconds:.1f}", *pairs, run.requests, run.throttled]

    runs = (run for work in (*WRITES, PREVIEW, REFRESH) for size in fleet.sizes for run in fleet.of(OURS, size, work))
    header = ["Work", "Clusters", "Seconds", "CPU s: ours, all", "MiB: ours, all", "ARM requests", "429s"]
    return _table(header, map(row, runs))


def targets_table(figures: Figures, fleet: Figures, starts: Mapping[str, float]) -> str:
    rows = (
        [name, f"{figure:.2f}" if isinstance(figure, float) else figure, limit, "yes" if figure <= limit else "**no**"]
        for name, figure, limit in _targets(figures, fleet, starts)
    )
    return _table(["Target", "Figure", "At most", "Met"], rows)


def _targets(figures: Figures, fleet: Figures, starts: Mapping[str, float]) -> Iterator[tuple[str, float, float]]:
    sizes, most = figures.sizes, figures.sizes[-1]
    for other, name, limit in ((OPENTOFU, "OpenTofu", 0.9), (FLOOR, "the floor", 1.12)):
        worst = max(figures.ratio(other, size, work) for size in sizes for work in WRITES)
        yield f"Create, update and destroy: the worst time, over {name}'s", worst, limit
    for size in (sizes[0], most):
        yield f"No-change preview of {size}: time, over the floor's", figures.ratio(FLOOR, size, PREVIEW), 1.25
    calls = max(figures.most(OURS, size, lambda run: run.requests + run.other_requests, PREVIEW) for size in sizes)
    yield "No-change preview: requests, logins included", calls, 0
    yield f"Preview of {most} with refresh: ARM requests", figures.requests(OURS, most, REFRESH), 10
    ours, theirs = (figures.requests(tool, most, CREATE) for tool in (OURS, OPENTOFU))
    yield f"Create {most}: ARM requests, over OpenTofu's", ours / theirs, 0.7
    yield (
        "429s in all our runs",
        sum(run.throttled for run in (*figures.runs, *fleet.runs) if run.trial.tool == OURS),
        0,
    )
    peak, rival = (figures.most(tool, most, lambda run: run.usage.mebibytes) for tool in (OURS, OPENTOFU))
    yield f"Peak memory for {most}, over OpenTofu's", peak / rival, 1
    few, many = fleet.sizes
    cpu = {size: sum(run.usage.plugin_cpu_seconds for run in fleet.of(OURS, size)) for size in fleet.sizes}
    memory = {size: fleet.most(OURS, size, lambda run: run.usage.plugin_mebibytes) for size in fleet.sizes}
    for name, figure in (("CPU time", cpu), ("peak memory", memory)):
        yield f"Our {name} for {many}, over that for {few}", figure[many] / figure[few], 10
    for name, limit in ((startup.HELP, 1), (startup.PACKAGE, 2), (startup.CLASS, 2)):
        yield f"`{name}`, over `import pulumi`", starts[name], limit


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))

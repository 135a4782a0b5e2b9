"""Formats the benchmark's results as Markdown tables, and compares them with the performance targets."""

import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from . import startup
from .results import WORK_TITLES, WRITES, Results
from .tools import CREATE, FLOOR, OPENTOFU, OURS, PREVIEW, REFRESH, TOOLS
from .trials import Run


class _Target(NamedTuple):
    description: str
    measured: float
    maximum: float


def render_tables(comparison: Results, fleet: Results, startup_ratios: Mapping[str, float]) -> str:
    """Return all the tables. `comparison` has runs of all three tools, and `fleet` has this provider's alone."""
    targets = [
        *_time_targets(comparison),
        *_request_targets(comparison, fleet),
        _memory_target(comparison),
        *_scaling_targets(fleet),
        *_startup_targets(startup_ratios),
    ]
    tables = [_targets_table(targets), _times_table(comparison), _usage_table(comparison), _fleet_table(fleet)]
    return "\n\n".join(tables)


def _markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    separator = ["---"] * len(header)
    return "\n".join(_markdown_row(row) for row in (header, separator, *rows))


def _markdown_row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _times_table(results: Results) -> str:
    header = [
        "Work",
        "Clusters",
        "Ours, s",
        "Floor, s",
        "OpenTofu, s",
        "Ours / floor",
        "Ours / OpenTofu",
        "ARM requests: ours, OpenTofu",
    ]
    rows = []
    for work, title in WORK_TITLES.items():
        decimals = 1 if work in WRITES else 2
        for clusters in results.cluster_counts:
            times = [f"{results.seconds(tool, clusters, work):.{decimals}f}" for tool in TOOLS]
            ratios = [f"{results.time_ratio(OURS, baseline, clusters, work):.2f}" for baseline in (FLOOR, OPENTOFU)]
            requests = [str(results.arm_requests(tool, clusters, work)) for tool in (OURS, OPENTOFU)]
            rows.append([title, clusters, *times, *ratios, ", ".join(requests)])
    return _markdown_table(header, rows)


def _usage_table(results: Results) -> str:
    """Show CPU time and peak memory, for the smallest and the largest number of clusters."""
    header = ["Work", "Clusters", "Ours, CPU s", "Floor, CPU s", "OpenTofu, CPU s", "Peak MiB: ours, floor, OpenTofu"]
    rows = []
    for work, title in WORK_TITLES.items():
        for clusters in results.smallest_and_largest:
            cpu_times = [_format_cpu_time(results.select(tool, clusters, work)) for tool in TOOLS]
            peak_memory = [f"{results.peak_mebibytes(tool, clusters, work):.0f}" for tool in TOOLS]
            rows.append([title, clusters, *cpu_times, ", ".join(peak_memory)])
    return _markdown_table(header, rows)


def _format_cpu_time(runs: Sequence[Run]) -> str:
    """Return the median CPU seconds of one run, as "the tool's own process + its child processes"."""
    own = statistics.median(run.usage.cpu_seconds - run.usage.plugin_cpu_seconds for run in runs)
    children = statistics.median(run.usage.plugin_cpu_seconds for run in runs)
    return f"{own:.1f} + {children:.1f}"


def _fleet_table(fleet: Results) -> str:
    header = ["Work", "Clusters", "Seconds", "CPU s: ours, all", "MiB: ours, all", "ARM requests", "429s"]
    rows = []
    for work in WORK_TITLES:
        for clusters in fleet.cluster_counts:
            rows += [_fleet_row(run) for run in fleet.select(OURS, clusters, work)]
    return _markdown_table(header, rows)


def _fleet_row(run: Run) -> list[object]:
    usage = run.usage
    return [
        WORK_TITLES[run.work],
        run.trial.clusters,
        f"{usage.seconds:.1f}",
        f"{usage.plugin_cpu_seconds:.1f}, {usage.cpu_seconds:.1f}",
        f"{usage.plugin_mebibytes:.0f}, {usage.mebibytes:.0f}",
        run.requests,
        run.throttled,
    ]


def _targets_table(targets: Iterable[_Target]) -> str:
    rows = []
    for target in targets:
        measured = f"{target.measured:.2f}" if isinstance(target.measured, float) else target.measured
        met = "yes" if target.measured <= target.maximum else "**no**"
        rows.append([target.description, measured, target.maximum, met])
    return _markdown_table(["Target", "Figure", "At most", "Met"], rows)


def _time_targets(results: Results) -> Iterator[_Target]:
    def worst_write_ratio(baseline: str) -> float:
        counts = results.cluster_counts
        return max(results.time_ratio(OURS, baseline, clusters, work) for clusters in counts for work in WRITES)

    yield _Target("Create, update and destroy: the worst time, over OpenTofu's", worst_write_ratio(OPENTOFU), 0.9)
    yield _Target("Create, update and destroy: the worst time, over the floor's", worst_write_ratio(FLOOR), 1.12)
    for clusters in results.smallest_and_largest:
        ratio = results.time_ratio(OURS, FLOOR, clusters, PREVIEW)
        yield _Target(f"No-change preview of {clusters}: time, over the floor's", ratio, 1.25)


def _request_targets(results: Results, fleet: Results) -> Iterator[_Target]:
    our_runs = [run for run in results.runs if run.trial.tool == OURS]
    largest = max(results.cluster_counts)

    preview_requests = max(run.requests + run.other_requests for run in our_runs if run.work == PREVIEW)
    yield _Target("No-change preview: requests, logins included", preview_requests, 0)

    refresh_requests = results.arm_requests(OURS, largest, REFRESH)
    yield _Target(f"Preview of {largest} with refresh: ARM requests", refresh_requests, 10)

    create_ratio = results.arm_requests(OURS, largest, CREATE) / results.arm_requests(OPENTOFU, largest, CREATE)
    yield _Target(f"Create {largest}: ARM requests, over OpenTofu's", create_ratio, 0.7)

    throttled = sum(run.throttled for run in (*our_runs, *fleet.runs))
    yield _Target("429s in all our runs", throttled, 0)


def _memory_target(results: Results) -> _Target:
    largest = max(results.cluster_counts)
    ratio = results.peak_mebibytes(OURS, largest) / results.peak_mebibytes(OPENTOFU, largest)
    return _Target(f"Peak memory for {largest}, over OpenTofu's", ratio, 1)


def _scaling_targets(fleet: Results) -> Iterator[_Target]:
    """Compare the large fleet with the small one, leaving out the Pulumi engine's own process."""

    def cpu_seconds(clusters: int) -> float:
        return sum(run.usage.plugin_cpu_seconds for run in fleet.select(OURS, clusters))

    def peak_mebibytes(clusters: int) -> float:
        return max(run.usage.plugin_mebibytes for run in fleet.select(OURS, clusters))

    small, large = fleet.smallest_and_largest
    cpu_ratio = cpu_seconds(large) / cpu_seconds(small)
    memory_ratio = peak_mebibytes(large) / peak_mebibytes(small)
    yield _Target(f"Our CPU time for {large}, over that for {small}", cpu_ratio, 10)
    yield _Target(f"Our peak memory for {large}, over that for {small}", memory_ratio, 10)


def _startup_targets(startup_ratios: Mapping[str, float]) -> Iterator[_Target]:
    maximums = {startup.SHOW_HELP: 1, startup.IMPORT_PACKAGE: 2, startup.IMPORT_CLASS: 2}
    for command, maximum in maximums.items():
        yield _Target(f"`{command}`, over `import pulumi`", startup_ratios[command], maximum)

"""Aggregates the benchmark's individual runs into the numbers that the tables and the chart show."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from .tools import CREATE, DESTROY, PREVIEW, REFRESH, UPDATE
from .trials import Run

WRITES = (CREATE, UPDATE, DESTROY)
WORK_TITLES = {
    CREATE: "Create",
    UPDATE: "Update",
    DESTROY: "Destroy",
    PREVIEW: "No-change preview",
    REFRESH: "Preview with refresh",
}
"""The title of each kind of work, in the order in which the tables and the chart list them."""


@dataclass(frozen=True)
class Results:
    """The runs of a set of trials."""

    runs: Sequence[Run]

    @property
    def cluster_counts(self) -> list[int]:
        """The numbers of clusters that were measured, in ascending order."""
        return sorted({run.trial.clusters for run in self.runs})

    @property
    def smallest_and_largest(self) -> tuple[int, int]:
        return min(self.cluster_counts), max(self.cluster_counts)

    def select(self, tool: str, clusters: int, work: str | None = None) -> list[Run]:
        """Return a tool's runs with this many clusters: those of one kind of work, or all of them."""
        runs = [run for run in self.runs if run.trial.tool == tool and run.trial.clusters == clusters]
        if work is None:
            return runs
        return [run for run in runs if run.work == work]

    def seconds(self, tool: str, clusters: int, work: str) -> float:
        """Return the sum over all provisioning times for a write, or the median for a preview."""
        seconds = [run.usage.seconds for run in self.select(tool, clusters, work)]
        return sum(seconds) if work in WRITES else statistics.median(seconds)

    def time_ratio(self, tool: str, baseline: str, clusters: int, work: str) -> float:
        """Return a tool's time as a multiple of the baseline tool's."""
        return self.seconds(tool, clusters, work) / self.seconds(baseline, clusters, work)

    def arm_requests(self, tool: str, clusters: int, work: str) -> int:
        """Return the sum over all provisioning times for a write, or the maximum for a preview."""
        counts = [run.requests for run in self.select(tool, clusters, work)]
        return sum(counts) if work in WRITES else max(counts)

    def peak_mebibytes(self, tool: str, clusters: int, work: str | None = None) -> float:
        return max(run.usage.mebibytes for run in self.select(tool, clusters, work))

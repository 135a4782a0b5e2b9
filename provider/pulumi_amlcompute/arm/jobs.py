"""Finds the jobs that are running or queued on a compute, from its nodes and from the run history."""

from contextlib import suppress
from dataclasses import dataclass

from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError, plural
from ..model.ids import ArmId
from .client import ArmClient
from .deadline import Deadline
from .errors import ArmError
from .history import RunHistory
from .workspaces import WorkspaceCache

_MOST_NAMED = 10
_NODES_TIMEOUT_SECONDS = 20
_HISTORY_TIMEOUT_SECONDS = 10
"""A private workspace's run history may not answer at all from where Pulumi runs."""


@dataclass(frozen=True)
class ActiveJobs:
    names: tuple[str, ...] = ()
    busy_nodes: int = 0
    queue_error: str = ""
    """Why queued jobs could not be looked for."""

    def __bool__(self) -> bool:
        return bool(self.names or self.busy_nodes)

    def __str__(self) -> str:
        if not self.names:
            return f"jobs on {plural(self.busy_nodes, 'node')}"
        rest = len(self.names) - _MOST_NAMED
        listed = ", ".join(self.names[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")
        return f"{plural(len(self.names), 'job')} ({listed})"


class JobReader:
    def __init__(self, arm: ArmClient, workspaces: WorkspaceCache) -> None:
        self._arm = arm
        self._workspaces = workspaces
        self._history = RunHistory(arm)
        self._history_errors: dict[str, str] = {}
        """By workspace, why its run history has never answered. Such a history is not asked again."""
        self._last_runs: dict[str, dict[str, list[str]]] = {}
        """By workspace and compute, the active runs that the history last returned."""

    def jobs_on(self, compute: ArmId, live: LiveCompute, deadline: Deadline) -> ActiveJobs:
        """Return the jobs on a compute. If the login may not list nodes, the compute's node counts are used."""
        names: list[str] = []
        busy = live.nodes("running") + (live.instance_state == "JobRunning")
        counted = live.node_counts is not None
        if live.compute_type == "AmlCompute" and (live.nodes("running", "preparing") or not counted):
            # With no counts the list is all there is, so only a plain refusal is passed over.
            with suppress(AmlComputeError if counted else ArmError):
                limit = deadline.within(_NODES_TIMEOUT_SECONDS) if counted else deadline
                nodes = list(self._arm.items(f"{compute}/listNodes", limit, method="POST", key="nodes"))
                names += [str(node["runId"]) for node in nodes if node.get("runId")]
                busy = max(busy, sum(node.get("nodeState") == "running" for node in nodes))
        runs, queue_error = self._active_runs(compute, deadline.within(_HISTORY_TIMEOUT_SECONDS))
        return ActiveJobs(tuple(dict.fromkeys([*names, *runs])), busy, queue_error)

    def _active_runs(self, compute: ArmId, deadline: Deadline) -> tuple[list[str], str]:
        """Return the names of the runs that have not ended, and the reason if they could not be read."""
        key = compute.parent.canonical
        if key in self._history_errors and key not in self._last_runs:
            return [], self._history_errors[key]
        try:
            runs = self._history.active_runs(self._workspaces.get(compute.parent, deadline), compute, deadline)
        except AmlComputeError as error:
            if isinstance(error, ArmError) and error.status == 404:
                return [], ""
            reason = f"{error.status} {error.arm_code}" if isinstance(error, ArmError) else error.diagnostic.text
            if key not in self._last_runs:
                return [], self._history_errors.setdefault(key, reason)
            # A history that has answered before is asked again. Until it answers, the jobs that it named still count.
            return self._last_runs[key].get(compute.canonical, []), reason
        names = [run.id for run in runs]
        self._last_runs.setdefault(key, {})[compute.canonical] = names
        return names, ""

"""Finds the jobs that are running or queued on a compute, from its nodes and from the run history.

The run history is a service of the workspace, and not part of ARM. If it cannot be read, `job_search` is used.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import quote

from ..model.azure.computes import LiveCompute, LiveWorkspace
from ..model.azure.responses import AzureModel, UnexpectedResponse, parse_response
from ..model.azure.runs import Run
from ..model.diagnostics import AmlComputeError, plural
from ..model.ids import ArmId
from .cache import Cache
from .client import ArmClient, Page, follow_pages
from .deadline import Deadline, TimedOut
from .errors import ArmError, LoginError
from .job_search import JobSearch, ListedJobs
from .partial_lists import FRESH_SECONDS, RETRY_SECONDS, Shortfall
from .workspaces import WorkspaceCache

_BUSY_NODE_STATES = ("running", "preparing")
_MAX_NAMES_SHOWN = 10
_FIRST_CONTACT_SECONDS = 10
"""A private workspace's run history may not answer at all from where Pulumi runs."""


class _ServiceUrls(AzureModel):
    history: str = ""
    api: str = ""


class _NodeActivity(AzureModel):
    """Unlike `Node`, this requires no field, so that one incomplete node cannot hide a running job."""

    run_id: object = None
    node_state: object = None


@dataclass(frozen=True)
class ActiveJobs:
    """The jobs on a compute. False if there are none. `str()` gives a phrase such as "2 jobs (a, b)"."""

    names: tuple[str, ...] = ()
    busy_nodes: int = 0
    """The nodes that run a job or are preparing for one."""
    preparing_nodes: int = 0
    awaited_nodes: int = 0
    """The nodes that Azure is adding for jobs."""
    queue_error: str = ""
    """Why the run history could not be read, and what was searched instead."""
    shortfall: Shortfall | None = None
    """Set if jobs may be missing that another login, another network or a later attempt would find."""

    @property
    def needed_nodes(self) -> int:
        return self.busy_nodes + self.awaited_nodes

    def __bool__(self) -> bool:
        return bool(self.names or self.needed_nodes)

    def __str__(self) -> str:
        if not self.names:
            not_ready = self.preparing_nodes + self.awaited_nodes
            starting = f" ({not_ready} still starting)" if not_ready else ""
            return f"jobs on {plural(self.needed_nodes, 'node')}{starting}"
        shown = ", ".join(self.names[:_MAX_NAMES_SHOWN])
        if len(self.names) > _MAX_NAMES_SHOWN:
            shown += f" and {len(self.names) - _MAX_NAMES_SHOWN} more"
        return f"{plural(len(self.names), 'job')} ({shown})"


@dataclass(frozen=True)
class _HistoryFailure:
    reason: str
    is_closed: bool
    """Whether the history is closed to this login or this network, as opposed to having an outage."""


class JobReader:
    """Safe to share between threads. Remembers, for each workspace, whether its run history can be reached."""

    def __init__(self, arm: ArmClient, workspaces: WorkspaceCache) -> None:
        self._arm = arm
        self._workspaces = workspaces
        self._search = JobSearch(arm)
        self._history_urls = Cache()
        self._history_failures: dict[tuple[str, float], _HistoryFailure] = {}
        """By workspace and `retry_seconds`. A history that failed is asked again only by a caller with more time."""
        self._reached_histories: set[str] = set()
        """The workspaces whose history has returned a page, or has said that it has an outage."""
        self._last_runs: dict[str, list[str]] = {}
        """By compute, the active runs that the history last returned."""

    def jobs_on(
        self,
        compute: ArmId,
        live: LiveCompute,
        deadline: Deadline,
        max_age: float = FRESH_SECONDS,
        retry_seconds: float = RETRY_SECONDS,
    ) -> ActiveJobs:
        """Return the running and queued jobs that could be found. `max_age` is for a search of ARM's job list."""
        jobs = self.jobs_on_nodes(compute, live, deadline, retry_seconds)
        failure = self._read_history(compute, deadline, retry_seconds)
        runs = self._last_runs.get(compute.canonical, [])
        if failure:
            listed = self._search.jobs_in(compute.parent, deadline, max_age, retry_seconds)
            runs = [run for run in runs if run not in listed.ended] + listed.active_on(compute)
            jobs = _add_history_failure(jobs, failure, listed, self._workspaces.already_read(compute.parent))
        return replace(jobs, names=tuple(dict.fromkeys([*jobs.names, *runs])))

    def jobs_on_nodes(
        self, compute: ArmId, live: LiveCompute, deadline: Deadline, retry_seconds: float = RETRY_SECONDS
    ) -> ActiveJobs:
        """Return the jobs that have nodes. If the login may not list nodes, the compute's node counts are used."""
        nodes: dict[str, _NodeActivity] = {}
        shortfall = None
        has_counts = live.node_counts is not None
        if live.compute_type == "AmlCompute" and (live.nodes(*_BUSY_NODE_STATES) or not has_counts):
            try:
                for item in self._arm.items(f"{compute}/listNodes", deadline.within(retry_seconds), method="POST"):
                    nodes[str(item.get("nodeId") or len(nodes))] = parse_response(_NodeActivity, item, "a node")
            except AmlComputeError as error:
                # Without counts to fall back on, only a refusal is ignored. An outage must not read as "no jobs".
                if not has_counts and not isinstance(error, ArmError):
                    cause = Shortfall.from_error(error)
                    shortfall = replace(cause, reason=f"the nodes could not be listed ({cause.reason})")
        states = [str(node.node_state).lower() for node in nodes.values()]
        counted = 1 if live.instance_state == "JobRunning" else live.nodes(*_BUSY_NODE_STATES)
        return ActiveJobs(
            names=tuple(dict.fromkeys(str(node.run_id) for node in nodes.values() if node.run_id)),
            busy_nodes=max(counted, sum(state in _BUSY_NODE_STATES for state in states)),
            preparing_nodes=max(live.nodes("preparing"), states.count("preparing")),
            awaited_nodes=live.nodes_awaited_by_jobs,
            shortfall=shortfall,
        )

    def list_active_runs(self, compute: ArmId, deadline: Deadline) -> list[Run]:
        """Return the runs on a compute that have not ended, including queued runs. Raise if they cannot be read."""
        return list(self._iterate_active_runs(compute, deadline))

    def _iterate_active_runs(self, compute: ArmId, deadline: Deadline) -> Iterator[Run]:
        discovery_url = self._workspaces.get(compute.parent, deadline).discovery_url
        history_url = self._history_urls.get(discovery_url, lambda: self._find_history_url(discovery_url, deadline))
        first_page = f"{history_url}/history/v1.0{quote(str(compute))}/runs?$top=500"

        def link_after(page: Page) -> str:
            token = quote(page.continuation_token, safe="")
            return f"{first_page}&$continuationToken={token}" if token else ""

        for page in follow_pages(first_page, lambda url: self._arm.fetch(url, deadline), link_after):
            self._reached_histories.add(compute.parent.canonical)
            runs = (parse_response(Run, item, "a run") for item in page.items)
            yield from (run for run in runs if run.active)

    def _find_history_url(self, discovery_url: str, deadline: Deadline) -> str:
        if not discovery_url.startswith("https://"):
            raise UnexpectedResponse("Azure returned no address for the workspace's run history.", "Try again later.")
        try:
            response = self._arm.fetch(discovery_url, deadline)
        except ArmError as error:
            # Not an ArmError, because a 404 here is about the whole workspace, and not about one compute.
            cause = f"The address of the run history could not be looked up. {error.diagnostic.cause}"
            raise AmlComputeError(cause, error.diagnostic.remedy, code=error.code) from None
        services = parse_response(_ServiceUrls, response.body, "the workspace's service addresses")
        return (services.history or services.api).rstrip("/")

    def _read_history(self, compute: ArmId, deadline: Deadline, retry_seconds: float) -> _HistoryFailure | None:
        """Update `_last_runs` for a compute. After a failure, it holds both the earlier runs and those just read."""
        workspace = compute.parent.canonical
        if failure := self._history_failures.get((workspace, retry_seconds)):
            return failure
        seconds = retry_seconds if workspace in self._reached_histories else _FIRST_CONTACT_SECONDS
        names: list[str] = []
        try:
            for run in self._iterate_active_runs(compute, deadline.within(seconds)):
                names.append(run.id)
        except LoginError:
            raise
        except AmlComputeError as error:
            names += self._last_runs.get(compute.canonical, [])
            failure = _HistoryFailure(Shortfall.from_error(error).reason, self._is_closed(compute.parent, error))
            is_404 = isinstance(error, ArmError) and error.status == 404
            may_concern_one_compute = is_404 or (failure.is_closed and workspace in self._reached_histories)
            if not may_concern_one_compute:
                failure = self._history_failures.setdefault((workspace, retry_seconds), failure)
            if not failure.is_closed:
                self._reached_histories.add(workspace)
        self._last_runs[compute.canonical] = names
        return failure

    def _is_closed(self, workspace: ArmId, error: AmlComputeError) -> bool:
        """Return whether this failure of a workspace's run history would last, however long it was retried."""
        if not isinstance(error, TimedOut):
            return True
        if workspace.canonical in self._reached_histories:
            return False
        live = self._workspaces.already_read(workspace)
        is_silent = error.last_failure is not None and not error.last_failure.is_outage
        return is_silent or bool(live and live.is_private)


def _add_history_failure(
    jobs: ActiveJobs, failure: _HistoryFailure, listed: ListedJobs, workspace: LiveWorkspace | None
) -> ActiveJobs:
    """Say why the run history was not read, and set `shortfall` unless ARM's job list can stand in for it."""
    is_enough = False
    is_permanent = failure.is_closed
    if listed.shortfall:
        is_permanent &= listed.shortfall.is_permanent
        instead = f"ARM's job list could not be read to its end ({listed.shortfall.reason})"
        if is_permanent and workspace and workspace.is_private and workspace.v1_legacy_mode:
            # No list of such a workspace's jobs can be read from outside. A queued job shows as a cluster that grows.
            is_enough = True
            instead = "v1LegacyMode turns ARM's job list off, so only the nodes were checked"
    elif listed.with_hidden_steps:
        instead = f"ARM's job list hides the steps of the active pipeline {listed.with_hidden_steps[0]!r}"
    else:
        is_enough = failure.is_closed
        instead = "ARM's job list, which was searched instead, may lack SDK v1 runs and batch jobs"
    reason = f"the run history could not be read ({failure.reason}), and {instead}"
    shortfall = jobs.shortfall if is_enough else Shortfall(reason, is_permanent)
    return replace(jobs, queue_error=reason, shortfall=shortfall)

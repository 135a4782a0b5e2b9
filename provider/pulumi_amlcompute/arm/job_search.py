"""Looks for the jobs on a compute in ARM's job list, for when the run history cannot be read.

ARM answers for a private workspace too, but cannot filter jobs by compute or by status. So the whole list is read.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from ..model.azure.job_definitions import JobComputes, find_computes
from ..model.azure.runs import is_active
from ..model.ids import ArmId
from ..model.values import get_path
from .cache import Cache
from .client import ArmClient
from .deadline import Deadline
from .partial_lists import Shortfall, read_list


@dataclass(frozen=True)
class ListedJobs:
    """The result of one search."""

    active: Mapping[str, JobComputes]
    """By name, the jobs that have not ended."""
    ended: frozenset[str]
    shortfall: Shortfall | None

    def active_on(self, compute: ArmId) -> list[str]:
        return [job for job, computes in self.active.items() if compute.name.lower() in computes.names]

    @property
    def with_hidden_steps(self) -> list[str]:
        """The active jobs that may have a step on any compute."""
        return [job for job, computes in self.active.items() if computes.has_hidden_steps]


class JobSearch:
    """Safe to share between threads. A failure is described in `ListedJobs.shortfall`, and is not raised."""

    def __init__(self, arm: ArmClient) -> None:
        self._arm = arm
        self._cache = Cache(arm.clock)
        self._last_active: dict[str, Mapping[str, JobComputes]] = {}

    def jobs_in(self, workspace: ArmId, deadline: Deadline, max_age: float, retry_seconds: float) -> ListedJobs:
        """Return a workspace's jobs. Its computes share one search for `max_age` seconds."""
        key = (workspace.canonical, retry_seconds)
        return self._cache.get(key, lambda: self._search(workspace, deadline, retry_seconds), max_age)

    def _search(self, workspace: ArmId, deadline: Deadline, retry_seconds: float) -> ListedJobs:
        # A queued job can be archived, and the default view would leave it out.
        path = f"{workspace}/jobs?listViewType=All"
        listed = read_list(self._arm, path, deadline.within(2 * retry_seconds), retry_seconds)
        jobs = listed.items
        shortfall = listed.shortfall
        if listed.page_count > 1 and not shortfall:
            # A long list takes minutes, and a job that was submitted meanwhile is on its first page.
            newest = read_list(self._arm, path, deadline, retry_seconds, max_pages=1)
            jobs = jobs + newest.items
            shortfall = newest.shortfall
        # A job that an earlier search found still counts if this search did not get as far as that job.
        active = dict(self._last_active.get(workspace.canonical, {})) if shortfall else {}
        ended = set()
        for job in jobs:
            name = str(job.get("name"))
            if is_active(str(get_path(job, "properties.status"))):
                active[name] = find_computes(job.get("properties"), workspace)
            else:
                ended.add(name)
                active.pop(name, None)
        self._last_active[workspace.canonical] = active
        return ListedJobs(active, frozenset(ended), shortfall)

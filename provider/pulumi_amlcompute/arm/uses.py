"""Reads what in a workspace names a compute. ARM cannot filter by compute, so each list is read whole, and once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..model.azure import uses
from ..model.azure.uses import ComputeUses, Use
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from ..model.values import Json
from .cache import Cache
from .client import ArmClient
from .deadline import Deadline
from .partial_lists import OUT_OF_TIME, RETRY_SECONDS, PartialList, Shortfall, read_list
from .workspaces import WorkspaceCache

_RETRIES_PER_LIST = 8
"""A list and the further requests that its items need may take as long as this many requests that are retried."""


class UsesReader:
    """Safe to share between threads. Whatever cannot be read is named in `ComputeUses.unread`, and is not raised."""

    def __init__(self, arm: ArmClient, workspaces: WorkspaceCache) -> None:
        self._arm = arm
        self._workspaces = workspaces
        self._cache = Cache(arm.clock)
        self._last_found: dict[str, tuple[Use, ...]] = {}

    def uses_of(
        self, compute: ArmId, deadline: Deadline, max_age: float = math.inf, retry_seconds: float = RETRY_SECONDS
    ) -> ComputeUses:
        """Return what names a compute, whether or not that compute exists.

        The workspace's lists are read once, even if that fails, unless the copy is `max_age` seconds old or was read
        with another `retry_seconds`.
        """
        everything = self.uses_in(compute.parent, deadline, max_age, retry_seconds)
        found = tuple(use for use in everything.found if use.compute_name == compute.name.lower())
        return replace(everything, found=found)

    def uses_in(
        self, workspace: ArmId, deadline: Deadline, max_age: float = math.inf, retry_seconds: float = RETRY_SECONDS
    ) -> ComputeUses:
        """Return the uses of every compute that something in a workspace names."""
        key = (workspace.canonical, retry_seconds)
        return self._cache.get(key, lambda: self._read(workspace, deadline, retry_seconds), max_age)

    def _read(self, workspace: ArmId, deadline: Deadline, retry_seconds: float) -> ComputeUses:
        live = None
        try:
            live = self._workspaces.find(workspace, deadline.within(retry_seconds))
        except AmlComputeError as error:
            setting = _unread("the workspace's settings could not be read", Shortfall.from_error(error))
        else:
            if live is None:
                return ComputeUses()
            setting = uses.image_build_uses(live.image_build_compute, workspace)
        lists = _Lists(self._arm, workspace, retry_seconds, v1_legacy_mode=bool(live and live.v1_legacy_mode))
        result = uses.combine([*lists.read(deadline), setting])
        if result.unread:
            # A use that an earlier read found still counts until a whole read no longer finds it.
            result = uses.combine([result, ComputeUses(self._last_found.get(workspace.canonical, ()))])
        self._last_found[workspace.canonical] = result.found
        return result


@dataclass(frozen=True)
class _Lists:
    """One reading of a workspace's lists."""

    arm: ArmClient
    workspace: ArmId
    retry_seconds: float
    v1_legacy_mode: bool

    def read(self, deadline: Deadline) -> Iterator[ComputeUses]:
        for read_one in (self._read_schedules, self._read_batch_deployments, self._read_online_endpoints):
            yield from read_one(deadline.within(_RETRIES_PER_LIST * self.retry_seconds))

    def _read_schedules(self, deadline: Deadline) -> Iterator[ComputeUses]:
        schedules = self._list("schedules?listViewType=All", deadline)
        yield self._describe_shortfall("the schedules", schedules)
        source_jobs: dict[ArmId | None, Json | None] = {}
        for job in dict.fromkeys(filter(None, map(uses.source_job_id, schedules.items))):
            if deadline.remaining <= 0:
                yield _unread("not all jobs that schedules repeat were read", OUT_OF_TIME)
                break
            try:
                source_jobs[job] = self.arm.find(str(job), deadline.within(self.retry_seconds))
            except AmlComputeError as error:
                clause = f"the job {job.name!r}, which a schedule repeats, could not be read"
                yield _unread(clause, Shortfall.from_error(error))
        for schedule in schedules.items:
            yield uses.schedule_uses(schedule, source_jobs.get(uses.source_job_id(schedule)), self.workspace)

    def _read_batch_deployments(self, deadline: Deadline) -> Iterator[ComputeUses]:
        endpoints = self._list("batchEndpoints", deadline)
        yield self._describe_shortfall("the batch endpoints", endpoints)
        for endpoint in endpoints.items:
            if deadline.remaining <= 0:
                yield _unread("not all batch deployments were listed", OUT_OF_TIME)
                return
            name = str(endpoint.get("name"))
            deployments = self._list(f"batchEndpoints/{name}/deployments", deadline)
            if deployments.is_not_found:
                # The endpoint has been deleted since it was listed, perhaps by this same run.
                continue
            yield self._describe_shortfall(f"the deployments of the batch endpoint {name!r}", deployments)
            for deployment in deployments.items:
                yield uses.batch_deployment_uses(deployment, name, self.workspace)

    def _read_online_endpoints(self, deadline: Deadline) -> Iterator[ComputeUses]:
        endpoints = self._list("onlineEndpoints", deadline)
        yield self._describe_shortfall("the online endpoints", endpoints)
        for endpoint in endpoints.items:
            yield uses.online_endpoint_uses(endpoint, self.workspace)

    def _list(self, path: str, deadline: Deadline) -> PartialList:
        return read_list(self.arm, f"{self.workspace}/{path}", deadline, self.retry_seconds)

    def _describe_shortfall(self, what: str, listed: PartialList) -> ComputeUses:
        if listed.shortfall is None:
            return ComputeUses()
        if self.v1_legacy_mode and listed.shortfall.is_permanent and not listed.items:
            return ComputeUses(hidden=("any schedule or endpoint of a workspace with v1LegacyMode",))
        extent = "not all" if listed.items else "not"
        return _unread(f"{what} could {extent} be listed", listed.shortfall)


def _unread(clause: str, shortfall: Shortfall) -> ComputeUses:
    return ComputeUses(unread=(f"{clause} ({shortfall.reason})",), is_refused=shortfall.is_permanent)

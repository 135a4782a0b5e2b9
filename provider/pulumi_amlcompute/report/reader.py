"""All that the report asks of Azure. It only reads, and what it cannot read comes back as `Unavailable`."""

import os
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from ..arm.client import ArmClient, retry
from ..arm.computes import ComputeClient
from ..arm.deadline import Deadline
from ..arm.jobs import ActiveJobs, JobReader
from ..arm.login_settings import LoginSettings
from ..arm.workspaces import WorkspaceCache
from ..model.azure.computes import IN_PROGRESS, LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.planning.plan import plan
from ..model.planning.state import Inputs, State
from ..model.planning.wire import from_wire
from ..model.values import UNKNOWN, Values, drop_none, is_known
from ..preflight.facts import ComputeDemand, Facts, Unavailable
from ..preflight.reader import PreflightReader
from .previews import Resource

T = TypeVar("T")
_LOGIN_PATIENCE = 15
_AT_ONCE = 8


@dataclass(frozen=True)
class Placed:
    footprint: ComputeDemand
    facts: Facts


@dataclass(frozen=True)
class Sighting:
    """A resource, with what Azure says of it."""

    resource: Resource
    existing: Values | None = None
    """For a create, the arguments of the compute that already has the name."""
    jobs: ActiveJobs | Unavailable | None = None
    """None if the change endangers none."""
    why_not_ours: str | None = None
    """Why the compute that a delete would find is not this resource's."""
    before: Placed | None = None
    after: Placed | None = None


@dataclass(frozen=True)
class Seen:
    at: datetime
    logged_in: bool
    sightings: list[Sighting]


class _Clients:
    def __init__(self, arm: ArmClient) -> None:
        self.arm = arm
        self.computes = ComputeClient(arm)
        self.jobs = JobReader(arm, WorkspaceCache(arm))
        self.survey = PreflightReader(self.computes)


class _NoLogin(PreflightReader):
    def read(self, title: str, key: Hashable, fetch: Callable[[Deadline], T]) -> Unavailable:
        return Unavailable("the report could not log in to Azure")


def look(resources: Sequence[Resource], warn: Callable[[str], None]) -> Seen:
    """Log in from the environment, and only if there is a compute to look at."""
    session = _Clients(ArmClient.logged_in())
    at = session.arm.clock.now().replace(microsecond=0)
    logged_in = any(each.compute for each in resources) and _log_in(session.arm, warn)
    if not logged_in:
        session.survey = _NoLogin(session.computes)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return Seen(at, logged_in, list(pool.map(lambda each: _sighting(session, each), resources)))


def _log_in(arm: ArmClient, warn: Callable[[str], None]) -> bool:
    try:
        retry(arm.credentials.token, Deadline(arm.clock, _LOGIN_PATIENCE))
    except AmlComputeError as error:
        # The cause names tenants and accounts, so it goes to the log and not into the comment.
        cause = str(error)
        for secret in LoginSettings(lambda key: None, os.environ).secrets:
            cause = cause.replace(secret, "[secret]")
        warn(f"Azure is not checked: {cause}")
        return False
    return True


def _sighting(session: _Clients, resource: Resource) -> Sighting:
    old, new = resource.old, resource.new
    if resource.compute is None:
        return Sighting(resource)
    existing = _existing(session, resource, new) if new and not old else None
    jobs, disowned = _jobs(session, resource, old) if old and _endangers_jobs(resource) else (None, None)
    before = old.values if old else None
    if new and existing is not None:
        before = {**new.values, **drop_none(existing)}
        if any(existing.get(name) != new.values.get(name) for name in ("identity_type", "identity_ids")):
            jobs, _ = _jobs(session, resource, new)
    after = _placed(session.survey, resource, new.values if new else None)
    return Sighting(resource, existing, jobs, disowned, _placed(session.survey, resource, before), after)


def _endangers_jobs(resource: Resource) -> bool:
    if resource.op == "update" and resource.old and resource.new:
        return any(each.name.startswith("identity_") for each in plan(resource.spec, resource.old, resource.new))
    return resource.op in ("delete", "replace") and not resource.retained


def _read(session: _Clients, holder: Inputs | State, what: str, fetch: Callable[[Deadline], T]) -> T | Unavailable:
    """The title names the workspace, so that one refusal is not reported for each of its computes."""
    if not is_known(holder.values["workspace_id"], holder.values.get("compute_name")):
        return Unavailable("the compute's id is secret or not known yet", shared=False)
    title = f"the computes of the workspace {holder.workspace_id.name}"
    return session.survey.read(title, (what, holder.compute_id.canonical, holder.meta.urn), fetch)


def _existing(session: _Clients, resource: Resource, new: Inputs) -> Values | None:
    def fetch(deadline: Deadline) -> Values | None:
        spec, live = resource.compute, session.computes.get_cached(new.compute_id, deadline)
        if (
            spec is None
            or live is None
            or live.compute_type not in spec.compute_types
            or live.provisioning_state != "Succeeded"
        ):
            return None
        held = from_wire(spec, live)
        return {
            name: UNKNOWN if name in resource.secrets and value is not None else value for name, value in held.items()
        }

    found = _read(session, new, "holder", fetch)
    return None if isinstance(found, Unavailable) else found


def _jobs(
    session: _Clients, resource: Resource, holder: Inputs | State
) -> tuple[ActiveJobs | Unavailable | None, str | None]:
    def fetch(deadline: Deadline) -> tuple[ActiveJobs | Unavailable | None, str | None]:
        compute, computes = holder.compute_id, session.computes
        live = computes.get_cached(compute, deadline) or computes.get(compute, deadline)
        if live is None:
            return ActiveJobs(), None
        if isinstance(holder, State) and resource.op == "delete" and (reason := holder.why_not_ours(live)):
            return None, reason
        jobs = session.jobs.jobs_on(compute, live, deadline)
        return (
            Unavailable(f"it is {live.provisioning_state}", shared=False) if not jobs and _hides_nodes(live) else jobs
        ), None

    found = _read(session, holder, "jobs", fetch)
    return (found, None) if isinstance(found, Unavailable) else found


def _hides_nodes(live: LiveCompute) -> bool:
    return live.provisioning_state in IN_PROGRESS and live.node_counts is None


def _placed(survey: PreflightReader, resource: Resource, values: Values | None) -> Placed | None:
    if values is None or resource.machines is None:
        return None
    footprint = ComputeDemand.from_inputs(resource.machines, values, resource.urn)
    if "location" not in values:
        workspace = survey.workspace(footprint.workspace_id)
        if isinstance(workspace, Unavailable):
            footprint = replace(footprint, location=workspace)
        else:
            footprint = ComputeDemand.from_inputs(
                resource.machines, {**values, "location": workspace.location}, resource.urn
            )
    return Placed(footprint, survey.facts(footprint))

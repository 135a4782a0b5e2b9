"""What someone does to the emulated Azure outside Pulumi. The shell and the test fixture both call these actions."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pulumi_amlcompute.model.azure.roles import role_key, role_name

from . import policy_files
from .emulator import capacity, clusters, history, instances, policy, seed, workloads
from .emulator.azure import Azure
from .emulator.cloud import Cloud
from .emulator.ids import name_of
from .emulator.messages import ML, ApiError, Json
from .emulator.world import World
from .errors import SandboxError

_SUBSCRIPTION = f"/subscriptions/{seed.SUBSCRIPTION}"
_CLUSTER = "AmlCompute"
_INSTANCE = "ComputeInstance"


class Outside:
    """Changes the emulated Azure as a job, a colleague or an administrator would.

    A compute, a schedule or an identity is given by its name in Azure, or by its ARM id. An action that raises
    SandboxError has changed nothing.
    """

    def __init__(self, find_azure: Callable[[], Azure]) -> None:
        self._find_azure = find_azure

    def start_job(self, compute: str, job: str | None = None) -> str:
        """Start a job on one node, and return the job's name. On a cluster that is full, the job is queued."""
        with self._cloud() as cloud:
            record = _find_machines(cloud.world, compute)
            if record.get("power", "Running") != "Running":
                raise SandboxError(f"{compute!r} is {record['power']}. Start the instance, or wait until it runs.")
            taken = [run["runId"] for run in history.all_runs(record)]
            if job is None:
                job = next(name for number in itertools.count(1) if (name := f"job-{number}") not in taken)
            _check_name("job", job)
            if job in taken:
                raise SandboxError(f"{compute!r} already has the job {job!r}. Choose another name.")
            record["runs"].append({"runId": job, "status": "Queued"})
            _give_nodes_to_queued_jobs(record)
            return job

    def end_job(self, compute: str, job: str | None = None) -> None:
        """End a job, or all of a compute's jobs if none is named. A queued job takes the node that becomes free."""
        with self._cloud() as cloud:
            record = _find_machines(cloud.world, compute)
            jobs = [run["runId"] for run in history.all_runs(record)]
            if job is not None and job not in jobs:
                raise SandboxError(f"{compute!r} has no job {job!r}; it has {_join(jobs)}. Check the name.")
            ended = jobs if job is None else [job]
            record["runs"] = [run for run in record["runs"] if run["runId"] not in ended]
            record["nodes"] = [
                {"nodeState": "idle"} if node.get("runId") in ended else node for node in record["nodes"]
            ]
            _give_nodes_to_queued_jobs(record)

    def add_schedule(self, compute: str, name: str, *, enabled: bool = True) -> None:
        """Create or replace the schedule of a pipeline that runs on a compute."""
        _check_name("schedule", name)
        with self._cloud() as cloud:
            record = _find_compute(cloud.world, compute)
            pipeline = {"jobType": "Pipeline", "settings": {"default_compute": record["id"]}}
            body = {"properties": schedule_properties(pipeline, enabled)}
            workloads.store(cloud, f"{record['workspace']}/schedules/{name}", body)

    def disable_schedule(self, name: str) -> None:
        """Disable the schedule of a pipeline."""
        with self._cloud() as cloud:
            schedule = _find_one("schedule", name, cloud.world.of_type(f"{ML}/workspaces/schedules"))
            workloads.store(cloud, schedule["id"], {"properties": {**schedule["properties"], "isEnabled": False}})

    def edit(
        self,
        compute: str,
        *,
        min_nodes: int | None = None,
        max_nodes: int | None = None,
        tags: Mapping[str, str] | None = None,
        vm_size: str | None = None,
        idle_minutes: int | None = None,
    ) -> None:
        """Cause drift, as an edit in the studio does. Settings and tags that are not given stay as they are.

        A cluster takes `min_nodes`, `max_nodes` and `tags`. An instance takes `vm_size`, and the `idle_minutes` after
        which it shuts down, with 0 for never.
        """
        is_for_cluster = min_nodes is not None or max_nodes is not None or bool(tags)
        is_for_instance = vm_size is not None or idle_minutes is not None
        with self._cloud() as cloud:
            record = _find_machines(cloud.world, compute)
            if record["type"] == _CLUSTER:
                if is_for_instance:
                    raise SandboxError(f"{compute!r} is a cluster. Edit only its node counts and its tags.")
                _edit_cluster(record, min_nodes, max_nodes, tags)
            else:
                if is_for_cluster:
                    raise SandboxError(f"{compute!r} is an instance. Edit only its VM size and its idle minutes.")
                _edit_instance(cloud.world, record, vm_size, idle_minutes)

    def remove_grant(self, holder: str, role: str | None = None, *, scope: str | None = None) -> None:
        """Delete one role assignment of a compute's identities, of a user-assigned identity, or of a principal id.

        If the holder has several, choose one by `role` (a name or a GUID) and `scope` (an id or its last segment).
        """
        with self._cloud() as cloud:
            held = _find_grants(cloud.world, holder)
            chosen = [grant for grant in held if _is_grant(grant["properties"], role, scope)]
            if len(chosen) != 1:
                problem = "several such grants" if chosen else "no such grant"
                choices = "".join(sorted(f"\n  {_describe_grant(grant['properties'])}" for grant in chosen or held))
                raise SandboxError(f"{holder!r} has {problem}. Give the role and the scope of one of these:{choices}")
            del cloud.world.resources[chosen[0]["id"].lower()]

    def assign_policy(
        self,
        name: str,
        definition: str | os.PathLike[str] | Mapping[str, Any],
        *,
        parameters: Mapping[str, Any] | None = None,
        scope: str | None = None,
        message: str | None = None,
    ) -> str:
        """Assign an Azure Policy definition or rule, given as a JSON file or its content. Return the assignment's id.

        The assignment replaces any of the same name and scope. The scope is a resource group's or a subscription's id,
        by default the sandbox's subscription. `message` is the non-compliance message.
        """
        _check_name("policy assignment", name)
        content = definition if isinstance(definition, Mapping) else policy_files.read_definition(definition)
        condition, effect = policy_files.resolve_rule(content, parameters or {})
        with self._cloud() as cloud:
            try:
                return str(policy.assign(cloud.world, scope or _SUBSCRIPTION, name, condition, effect, message)["id"])
            except ApiError as error:
                raise SandboxError(f"{error} Give the id of a subscription or a resource group as the scope.") from None

    def set_quota(self, vm_size: str, *, cores: int) -> None:
        """Set the subscription's quota of dedicated cores for the family of a VM size, and raise the total to it."""
        if type(cores) is not int or cores < 0:
            raise SandboxError(f"{cores!r} is not a number of cores. Use a whole number, zero or more.")
        with self._cloud() as cloud:
            family = _find_size(cloud.world, vm_size)["family"]
            for row in cloud.world.usages:
                is_in_family = row["name"]["value"].lower() == family.lower()
                if is_in_family and row["type"] == capacity.DEDICATED_FAMILY_TYPE:
                    row["limit"] = cores
                elif row["type"] == capacity.TOTAL_DEDICATED_TYPE:
                    row["limit"] = max(row["limit"], cores)

    def set_running_jobs(self, cluster: str, *jobs: str) -> None:
        """Give a compute one busy node for each job, whatever its maximum, and no other nodes."""
        with self._cloud() as cloud:
            _find_compute(cloud.world, cluster)["nodes"] = [_busy_node(job) for job in jobs]

    @contextmanager
    def _cloud(self) -> Iterator[Cloud]:
        azure = self._find_azure()
        with azure.lock:
            azure.advance()
            yield azure.cloud


def schedule_properties(job_definition: Json, enabled: bool) -> Json:
    """Return the ARM properties of a schedule that starts a job every night."""
    return {
        "isEnabled": enabled,
        "action": {"actionType": "CreateJob", "jobDefinition": job_definition},
        "trigger": {"triggerType": "Cron", "expression": "0 2 * * *", "timeZone": "UTC"},
    }


def _join(names: Iterable[str]) -> str:
    return ", ".join(sorted(names)) or "none"


def _check_name(noun: str, name: str) -> None:
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise SandboxError(f"{name!r} cannot name a {noun}. Use letters, digits, hyphens and underscores.")


def _find_one(noun: str, name_or_id: str, candidates: list[Json]) -> Json:
    """Raise SandboxError unless exactly one of the candidates has this name or ARM id."""
    found = [each for each in candidates if name_or_id.lower() in (each["id"].lower(), each["name"].lower())]
    if not found:
        names = _join(each["name"] for each in candidates)
        raise SandboxError(
            f"the sandbox has no {noun} {name_or_id!r}; it has {names}. Create it first, and use its name in Azure."
        )
    if len(found) > 1:
        ids = _join(each["id"] for each in found)
        raise SandboxError(f"more than one {noun} has the name {name_or_id!r}. Give one of these ids: {ids}.")
    return found[0]


def _find_compute(world: World, name_or_id: str) -> Json:
    return _find_one("compute", name_or_id, list(world.computes.values()))


def _find_machines(world: World, name_or_id: str) -> Json:
    compute = _find_compute(world, name_or_id)
    if compute["type"] not in (_CLUSTER, _INSTANCE):
        raise SandboxError(f"{name_or_id!r} is of the type {compute['type']}. Name a cluster or an instance instead.")
    return compute


def _find_size(world: World, vm_size: str) -> Json:
    for size in world.sizes:
        if size["name"].lower() == vm_size.lower():
            return size
    names = _join(size["name"] for size in world.sizes)
    raise SandboxError(f"the sandbox has no VM size {vm_size!r}. Use one of {names}.")


def _busy_node(job: str) -> Json:
    return {"nodeState": "running", "runId": job}


def _give_nodes_to_queued_jobs(compute: Json) -> None:
    """Start the oldest queued jobs for which there is room. A cluster keeps only the idle nodes of its minimum."""
    is_cluster = compute["type"] == _CLUSTER
    max_nodes = compute["settings"]["scaleSettings"]["maxNodeCount"] if is_cluster else 1
    busy_nodes = [node for node in compute["nodes"] if node["nodeState"] != "idle"]
    queued = [run for run in compute["runs"] if run.get("status") == "Queued"]
    starting = queued[: max(0, max_nodes - len(busy_nodes))]
    if starting:
        compute["runs"] = [run for run in compute["runs"] if run not in starting]
        compute["nodes"] = busy_nodes + [_busy_node(run["runId"]) for run in starting]
    if is_cluster:
        clusters.scale_to_minimum(compute)


def _edit_cluster(cluster: Json, min_nodes: int | None, max_nodes: int | None, tags: Mapping[str, str] | None) -> None:
    counts = {"minNodeCount": min_nodes, "maxNodeCount": max_nodes}
    scale = cluster["settings"]["scaleSettings"] | {key: count for key, count in counts.items() if count is not None}
    try:
        cluster["settings"]["scaleSettings"] = clusters.parse_scale_settings({"scaleSettings": scale})
    except ApiError:
        raise SandboxError(
            f"a cluster cannot scale from {scale['minNodeCount']!r} to {scale['maxNodeCount']!r} nodes. "
            "Use whole numbers, with min_nodes from zero to max_nodes."
        ) from None
    _give_nodes_to_queued_jobs(cluster)
    if tags:
        cluster["tags"] = {**(cluster["tags"] or {}), **tags}


def _edit_instance(world: World, instance: Json, vm_size: str | None, idle_minutes: int | None) -> None:
    changes: Json = {}
    if vm_size is not None:
        changes["vmSize"] = _find_size(world, vm_size)["name"].upper()
    if idle_minutes is not None:
        try:
            changes["idleTimeBeforeShutdown"] = instances.parse_idle_time(idle_minutes and f"PT{idle_minutes}M")
        except ApiError:
            raise SandboxError(
                f"an instance cannot shut down after {idle_minutes!r} idle minutes. Use 15 to 4320, or 0 for never."
            ) from None
    instance["settings"] |= changes


def _find_grants(world: World, holder: str) -> list[Json]:
    """Return the role assignments of a principal id, a compute or an identity. Raise SandboxError if there are none."""
    grants = world.of_type("Microsoft.Authorization/roleAssignments")
    principals = {holder.lower()}
    if not re.fullmatch(r"[0-9a-f-]{36}", holder.lower()):
        candidates = [*world.computes.values(), *world.of_type("Microsoft.ManagedIdentity/userAssignedIdentities")]
        resource = _find_one("compute or identity", holder, candidates)
        identity = resource.get("identity") or resource.get("properties") or {}
        identities = [identity, *identity.get("userAssignedIdentities", {}).values()]
        principals = {each["principalId"].lower() for each in identities if "principalId" in each}
    held = [grant for grant in grants if grant["properties"]["principalId"].lower() in principals]
    if not held:
        raise SandboxError(f"{holder!r} has no role assignment. Name a compute, an identity or a principal with one.")
    return held


def _is_grant(grant: Json, role: str | None, scope: str | None) -> bool:
    has_role = role is None or role_key(role) == role_key(grant["roleDefinitionId"])
    has_scope = scope is None or scope.lower() in (grant["scope"].lower(), name_of(grant["scope"]).lower())
    return has_role and has_scope


def _describe_grant(grant: Json) -> str:
    return f"{role_name(grant['roleDefinitionId'])!r} on {grant['scope']}, held by {grant['principalId']}"

"""The schedules, deployments, endpoints and settings of a workspace that name a compute."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ..az_commands import az_ml
from ..ids import WORKSPACE, ArmId, try_parse
from ..values import Json, get_path
from .job_definitions import compute_name, find_computes

NEVER_SHOWN = (
    "Azure does not show whether SDK v1 pipelines and their schedules, Data Factory or Synapse pipelines, or job files "
    "and scripts outside the workspace use a compute."
)

UseKind = Literal["schedule", "disabled schedule", "batch deployment", "Kubernetes endpoint", "workspace setting"]

_JOB_DEFINITION = "properties.action.jobDefinition"
_SERVERLESS_ACTIONS = ("CreateMonitor", "ImportData")


@dataclass(frozen=True)
class Use:
    """Something in a workspace that names a compute. `str()` gives a phrase such as "the schedule 'nightly'"."""

    kind: UseKind
    name: str
    """For a batch deployment, `endpoint/deployment`."""
    compute_name: str
    """In lower case."""
    blocks_deletion: bool
    """True for an enabled schedule, a batch deployment and a Kubernetes endpoint."""
    remedy: str = ""
    """How to point it at another compute."""

    def __str__(self) -> str:
        return _describe(self.kind, self.name)


@dataclass(frozen=True)
class ComputeUses:
    """What names a compute, and what could not be checked. An empty `found` does not prove that it is unused."""

    found: tuple[Use, ...] = ()
    unread: tuple[str, ...] = ()
    """A clause for each list that could not be read, such as "the schedules could not be listed (403 Forbidden)"."""
    hidden: tuple[str, ...] = ()
    """A phrase for each thing in the workspace whose compute Azure does not return."""
    is_refused: bool = False
    """Whether something in `unread` would fail again, as a list does that the login may not read."""


def combine(parts: Iterable[ComputeUses]) -> ComputeUses:
    """Return everything that the parts hold, in order and without repeats."""
    parts = list(parts)
    return ComputeUses(
        tuple(dict.fromkeys(use for part in parts for use in part.found)),
        tuple(dict.fromkeys(clause for part in parts for clause in part.unread)),
        tuple(dict.fromkeys(phrase for part in parts for phrase in part.hidden)),
        any(part.is_refused for part in parts),
    )


def source_job_id(schedule: Json) -> ArmId | None:
    """Return the id of the earlier job that a schedule repeats, if it was made from one."""
    return try_parse(get_path(schedule, f"{_JOB_DEFINITION}.sourceJobId"), f"{WORKSPACE}/jobs")


def schedule_uses(schedule: Json, source_job: Json | None, workspace: ArmId) -> ComputeUses:
    """Return the computes that a schedule names. `source_job` is the job at `source_job_id`, if that was found."""
    name = str(schedule.get("name"))
    enabled = get_path(schedule, "properties.isEnabled") is not False
    kind: UseKind = "schedule" if enabled else "disabled schedule"
    if get_path(schedule, "properties.action.actionType") in _SERVERLESS_ACTIONS:
        return ComputeUses()

    definitions = [get_path(schedule, _JOB_DEFINITION)]
    if get_path(schedule, f"{_JOB_DEFINITION}.sourceJobId"):
        # It is not known whether the schedule or its source job wins where both name a compute, so both count.
        definitions.append(get_path(source_job, "properties"))
    jobs = [find_computes(definition, workspace) for definition in definitions]

    hidden = []
    if not all(isinstance(definition, dict) for definition in definitions):
        hidden.append(f"the job of {_describe(kind, name)}")
    elif any(job.has_hidden_steps for job in jobs):
        hidden.append(f"the nested steps of {_describe(kind, name)}")

    remedy = "Recreate the schedule with another compute before you enable it."
    if enabled:
        disable = az_ml("schedule disable", workspace, "--name", name)
        remedy = f"Create the schedule again with another compute in its job, or disable it with `{disable}`."
    computes = sorted({compute for job in jobs for compute in job.names})
    return ComputeUses(tuple(Use(kind, name, compute, enabled, remedy) for compute in computes), (), tuple(hidden))


def batch_deployment_uses(deployment: Json, endpoint_name: str, workspace: ArmId) -> ComputeUses:
    """Return the compute that a batch deployment names."""
    deployment_name = str(deployment.get("name"))
    name = f"{endpoint_name}/{deployment_name}"
    reference = get_path(deployment, "properties.compute")
    hidden: tuple[str, ...] = ()
    if not reference:
        # This deploys a pipeline component. Azure hides its steps, and in every recording its default compute too.
        reference = get_path(deployment, "properties.deploymentConfiguration.settings.default_compute")
        hidden = (f"the pipeline of {_describe('batch deployment', name)}",)
    compute = compute_name(reference, workspace)
    if compute is None:
        return ComputeUses(hidden=hidden)
    options = ("--file", "FILE", "--name", deployment_name, "--endpoint-name", endpoint_name)
    update = az_ml("batch-deployment update", workspace, *options)
    remedy = f"Name another compute in the deployment's YAML file, and run `{update}`."
    return ComputeUses((Use("batch deployment", name, compute, True, remedy),), hidden=hidden)


def online_endpoint_uses(endpoint: Json, workspace: ArmId) -> ComputeUses:
    """Return the attached Kubernetes cluster that an online endpoint runs on. A managed endpoint names no compute."""
    name = str(endpoint.get("name"))
    compute = compute_name(get_path(endpoint, "properties.compute"), workspace)
    if compute is None and endpoint.get("kind") == "K8S":
        return ComputeUses(hidden=(_describe("Kubernetes endpoint", name),))
    if compute is None:
        return ComputeUses()
    delete = az_ml("online-endpoint delete", workspace, "--name", name)
    remedy = f"Create an endpoint on another compute, move the callers to it, and then run `{delete}`."
    return ComputeUses((Use("Kubernetes endpoint", name, compute, True, remedy),))


def image_build_uses(image_build_compute: str | None, workspace: ArmId) -> ComputeUses:
    """Return the compute on which a workspace builds the images of its environments."""
    compute = compute_name(image_build_compute, workspace)
    if compute is None:
        return ComputeUses()
    options = ("--image-build-compute", "CLUSTER")
    update = az_ml("workspace update", workspace, *options, workspace_option="--name")
    remedy = f"Build images on another cluster with `{update}`."
    return ComputeUses((Use("workspace setting", "imageBuildCompute", compute, False, remedy),))


def _describe(kind: UseKind, name: str) -> str:
    return f"the {kind} {name!r}"

"""Runs one trial: a tool creates a set of clusters and then works on them, and each command is measured."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.azure import Azure
from amlcompute_sandbox.emulator.cloud import Cloud
from amlcompute_sandbox.emulator.server import Emulator
from amlcompute_sandbox.emulator.world import World
from amlcompute_sandbox.engine.install import Engine
from amlcompute_sandbox.isolation import sandbox_environment

from .measuring import InvalidRunError, Usage, measure
from .tools import (
    BARE_CLUSTER,
    CREATE,
    DESTROY,
    FLOOR,
    OURS,
    OURS_FROM_YAML,
    PREVIEW,
    REFRESH,
    UPDATE,
    Clusters,
    FloorTool,
    OpenTofuTool,
    PulumiTool,
    Tool,
    YamlTool,
)

_LATENCY_SECONDS = 0.03
_AMPLE_QUOTA = 100_000
_DECLARED_MAX_NODES = {CREATE: 2, PREVIEW: 2, REFRESH: 2, UPDATE: 3, DESTROY: 3}


@dataclass(frozen=True)
class Trial:
    """The conditions of a trial. The clusters are spread evenly over the workspaces."""

    tool: str
    clusters: int
    provisioning_seconds: float
    works: tuple[str, ...]
    """The commands to run, in order. The first is the create."""
    resource: str = BARE_CLUSTER
    workspaces: int = 1


@dataclass(frozen=True)
class Run:
    """The measurements of one command in a trial."""

    trial: Trial
    work: str
    """What the command did: create, preview, refresh, update or destroy."""
    usage: Usage
    requests: int
    """The number of requests to ARM."""
    other_requests: int
    """The number of requests for logins, cloud metadata and the run history."""
    throttled: int
    """The number of requests that got a 429."""


def run_trial(trial: Trial, engine: Engine, tofu_prefix: Path) -> Iterator[Run]:
    """Yield each run as it ends. Raise InvalidRunError if a command fails or leaves the wrong clusters."""
    added_workspaces = [f"{seed.WORKSPACE}-{number}" for number in range(1, trial.workspaces)]
    workspaces = [seed.WORKSPACE, *added_workspaces]
    workspace_by_cluster = {
        f"cluster-{number}": workspaces[number % trial.workspaces] for number in range(trial.clusters)
    }
    world = _create_world(added_workspaces)
    cloud = Cloud(world, provisioning_seconds=trial.provisioning_seconds, latency_seconds=_LATENCY_SECONDS)
    with tempfile.TemporaryDirectory() as folder, Emulator(Azure(cloud)) as emulator:
        environment = sandbox_environment(Path(folder) / "home", emulator, engine)
        tool = _create_tool(trial, Path(folder), environment, engine, tofu_prefix)
        for work in trial.works:
            tool.write_program(workspace_by_cluster, _DECLARED_MAX_NODES[work])
            # A new Azure has an empty request log and full rate limits, as if some minutes had passed.
            azure = Azure(cloud)
            emulator.azure = azure
            usage = measure(tool.commands[work], tool.folder, tool.environment)
            _check_clusters(trial, work, tool.existing_clusters(world), workspace_by_cluster)
            if work == REFRESH and trial.tool != FLOOR:
                _check_computes_were_read(trial, azure)
            yield Run(
                trial,
                work,
                usage,
                requests=len(azure.arm_requests),
                other_requests=len(azure.requests) - len(azure.arm_requests),
                throttled=sum(request.status == 429 for request in azure.requests),
            )


def _check_clusters(trial: Trial, work: str, actual: Clusters, workspace_by_cluster: dict[str, str]) -> None:
    expected: Clusters = {}
    if work != DESTROY:
        max_nodes = _DECLARED_MAX_NODES[work]
        expected = {name: (workspace, max_nodes) for name, workspace in workspace_by_cluster.items()}
    if differences := actual.items() ^ expected.items():
        examples = sorted(differences)[:4]
        raise InvalidRunError(f"{trial}: after the {work}, some clusters are missing or wrong, such as {examples}")


def _check_computes_were_read(trial: Trial, azure: Azure) -> None:
    if not any("/computes" in request.path for request in azure.arm_requests):
        raise InvalidRunError(f"{trial}: the refresh did not read any compute")


def _create_world(added_workspaces: list[str]) -> World:
    world = seed.seeded_world()
    for workspace in added_workspaces:
        seed.add_workspace(world, workspace)
    for row in world.usages:
        if row["limit"] > 0:
            row["limit"] = _AMPLE_QUOTA
    return world


def _create_tool(trial: Trial, folder: Path, environment: dict[str, str], engine: Engine, tofu_prefix: Path) -> Tool:
    if trial.tool == OURS:
        return PulumiTool(folder, environment, trial.resource)
    if trial.tool == OURS_FROM_YAML:
        return YamlTool(folder, environment, engine)
    if trial.tool == FLOOR:
        return FloorTool(folder, environment, trial.resource, trial.provisioning_seconds)
    return OpenTofuTool(folder, environment, tofu_prefix)

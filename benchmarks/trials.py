"""One tool, one fleet and one provisioning time, from create to destroy."""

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

from .measuring import Usage, WrongResult, measure
from .tools import CREATE, DESTROY, FLOOR, OURS, PREVIEW, REFRESH, UPDATE, Contender, Floor, OpenTofu, Ours

_LATENCY = 0.03
_MAX_NODES_AFTER = {CREATE: 2, PREVIEW: 2, REFRESH: 2, UPDATE: 3, DESTROY: 3}


@dataclass(frozen=True)
class Trial:
    tool: str
    clusters: int
    provisioning_seconds: float
    workspaces: int = 1


@dataclass(frozen=True)
class Run:
    trial: Trial
    work: str
    usage: Usage
    requests: int
    """To ARM."""
    other_requests: int
    """Logins, cloud metadata and the run history."""
    throttled: int


def runs_of(trial: Trial, previews: int, engine: Engine, peers: Path) -> Iterator[Run]:
    """Yield each run as it ends. Raise WrongResult for one that fails or leaves the wrong clusters."""
    workspaces = [f"{seed.WORKSPACE}-{number}" for number in range(trial.workspaces)]
    clusters = {f"cluster-{number}": workspaces[number % trial.workspaces] for number in range(trial.clusters)}
    cloud = Cloud(_world(workspaces), provisioning_seconds=trial.provisioning_seconds, latency_seconds=_LATENCY)
    with tempfile.TemporaryDirectory() as folder, Emulator(Azure(cloud)) as emulator:
        tool = _contender(trial, Path(folder), sandbox_environment(Path(folder) / "home", emulator, engine), peers)
        for work in (CREATE, *[PREVIEW, REFRESH] * previews, UPDATE, DESTROY):
            tool.declare(clusters, _MAX_NODES_AFTER[work])
            # Each run starts with full rate limits, as it would some minutes after the last.
            azure = emulator.azure = Azure(cloud)
            usage = measure(tool.commands[work], tool.folder, tool.environment)
            wanted = {name: (place, _MAX_NODES_AFTER[work]) for name, place in clusters.items() if work != DESTROY}
            if wrong := tool.made(cloud.world).items() ^ wanted.items():
                raise WrongResult(f"{trial}: after {work}, clusters are missing or wrong: {sorted(wrong)[:4]}")
            to_arm, throttled = len(azure.arm_requests), sum(each.status == 429 for each in azure.requests)
            if work == REFRESH and trial.tool != FLOOR and not any("/computes" in r.path for r in azure.arm_requests):
                raise WrongResult(f"{trial}: the refresh read no compute")
            yield Run(trial, work, usage, to_arm, len(azure.requests) - to_arm, throttled)


def _world(workspaces: list[str]) -> World:
    world = seed.seeded_world()
    for workspace in workspaces:
        seed.add_workspace(world, workspace)
    for row in world.usages:
        if row["limit"] > 0:
            row["limit"] = 100_000
    return world


def _contender(trial: Trial, folder: Path, environment: dict[str, str], peers: Path) -> Contender:
    if trial.tool == OURS:
        return Ours(folder, environment)
    if trial.tool == FLOOR:
        return Floor(folder, environment, trial.provisioning_seconds)
    return OpenTofu(folder, environment, peers)

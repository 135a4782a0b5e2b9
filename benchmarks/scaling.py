"""Compares how long an `amlcompute` command takes on a small and on a large emulated cloud."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from amlcompute_sandbox.emulator import compute_records
from amlcompute_sandbox.emulator.azure import Azure
from amlcompute_sandbox.emulator.cloud import Cloud
from amlcompute_sandbox.emulator.server import Emulator
from amlcompute_sandbox.emulator.world import World
from amlcompute_sandbox.engine.install import find_engine
from amlcompute_sandbox.isolation import sandbox_environment

_REPEATS = 5


class Measurement(NamedTuple):
    seconds: float
    arm_requests: int


def add_clusters(world: World, workspace_id: str, count: int) -> None:
    """Add provisioned clusters directly, because creating 500 through ARM would take longer than the benchmark."""
    workspace = world.require(workspace_id)
    for number in range(count):
        settings = {"vmSize": "Standard_DS3_v2", "scaleSettings": {"maxNodeCount": 1 + number % 8}}
        body = {
            "tags": {"team": f"team-{number % 7}"},
            "properties": {"computeType": "AmlCompute", "properties": settings},
        }
        record, _ = compute_records.new_record(world, workspace, f"cluster-{number}", body, now=0)
        world.computes[record["id"].lower()] = record | {"state": "Succeeded", "modified": 0}


def run_command(world: World, latency_seconds: float, arguments: Sequence[str]) -> tuple[str, Measurement]:
    """Run `amlcompute` in a new process, and return its output and what it took."""
    azure = Azure(Cloud(world, latency_seconds=latency_seconds))
    with Emulator(azure) as emulator, tempfile.TemporaryDirectory() as home:
        environment = sandbox_environment(Path(home), emulator, find_engine(print))
        started = time.perf_counter()
        output = subprocess.check_output(["amlcompute", *arguments], env=environment, text=True)
        seconds = time.perf_counter() - started
    return output, Measurement(seconds, len(azure.arm_requests))


def compare(measure: Callable[[int], Measurement], noun: str, small: int, large: int, max_ratio: float) -> None:
    """Print the median times for the two counts and their ratio. Exit with 1 if the ratio is above `max_ratio`."""
    measurements: dict[int, list[Measurement]] = {small: [], large: []}
    # Alternate between the counts, so that a period in which the machine is slow affects both.
    for _ in range(_REPEATS):
        for count, runs in measurements.items():
            runs.append(measure(count))
    median_seconds = {}
    for count, runs in measurements.items():
        median_seconds[count] = statistics.median(run.seconds for run in runs)
        print(f"{count} {noun}: {median_seconds[count]:.2f} s, {runs[0].arm_requests} requests")
    ratio = median_seconds[large] / median_seconds[small]
    print(f"ratio: {ratio:.1f} (the target is at most {max_ratio}), at a load average of {os.getloadavg()[0]:.1f}")
    if ratio > max_ratio:
        sys.exit(1)

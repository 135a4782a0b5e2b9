"""Measures how much longer `amlcompute list --subscription` takes for 50 workspaces than for one.

Run it with `python -m benchmarks.listing`. It exits with 1 if the ratio misses its target.
"""

import json
import sys

from amlcompute_sandbox.emulator import seed

from .scaling import Measurement, add_clusters, compare, run_command

_WORKSPACES = 50
_CLUSTERS_PER_WORKSPACE = 10
_REGIONS = ("eastus", "westeurope", "westus3")
_MAX_RATIO = 3
_LATENCY_SECONDS = 0.3


def _measure_list(count: int) -> Measurement:
    """Run the whole command once, on a subscription with `count` workspaces."""
    world = seed.seeded_world()
    for seeded in (seed.WORKSPACE, seed.MANAGED_WORKSPACE):
        del world.resources[seeded.lower()]
    for number in range(count):
        workspace_id = f"{seed.WORKSPACE}-{number}"
        seed.add_workspace(world, workspace_id, _REGIONS[number % len(_REGIONS)])
        add_clusters(world, workspace_id, _CLUSTERS_PER_WORKSPACE)
    arguments = ["list", "--subscription", seed.SUBSCRIPTION, "--output", "json"]
    output, measurement = run_command(world, _LATENCY_SECONDS, arguments)
    fleet = json.loads(output)
    if len(fleet["computes"]) != count * _CLUSTERS_PER_WORKSPACE or not fleet["total"]["is_complete"]:
        sys.exit(f"error: the list of {count} workspaces lacks a compute or a price.")
    return measurement


if __name__ == "__main__":
    compare(_measure_list, "workspaces", 1, _WORKSPACES, _MAX_RATIO)

"""Each example comes up, converges and goes without a trace."""

import copy
import shutil
import subprocess
import sys

import pytest
import yaml

from support.capacity import use_recorded_capacity
from support.outside import settings
from support.shared import REPOSITORY, needs_shared
from support.stack import Stack

EXAMPLES = REPOSITORY / "examples"
# Clusters, role assignments, and whether the nodes have public addresses.
EXPECTED = {
    "quickstart": ({"cpu-cluster"}, 1, True),
    "private-gpu": ({"train"}, 2, False),
    "three-teams": ({"vision-cpu", "vision-gpu", "speech-gpu", "ranking-cpu"}, 6, False),
    "managed-network": ({"train"}, 4, False),
    "other-teams": ({"train"}, 0, False),
}


def test_every_example_is_tested():
    # The platform has tests of its own, in test_platform.py.
    assert {path.parent.name for path in EXAMPLES.glob("*/__main__.py")} == {*EXPECTED, "platform"}


def default_machines():
    """Yield the size and the priority of each cluster that an example declares by default."""
    for path in (REPOSITORY / "Pulumi.yaml", *EXAMPLES.rglob("Pulumi.yaml")):
        if config := yaml.safe_load(path.read_text()).get("config"):
            teams = config["vmSizes"]["value"].values() if "vmSizes" in config else [config["vmSize"]]
            yield from ((size, config["vmPriority"]["default"]) for team in teams for size in team.values())
    dev = yaml.safe_load((EXAMPLES / "platform" / "Pulumi.dev.yaml").read_text())
    clusters = [cluster for team in dev["config"]["platform:teams"].values() for cluster in team["clusters"].values()]
    yield from ((each["vm_size"], each["vm_priority"]) for each in [*clusters, dev["config"]["platform:imageBuilds"]])


@needs_shared
@pytest.mark.parametrize(("size", "priority"), sorted(set(default_machines()), key=str))
def test_a_recorded_subscription_deploys_each_default_with_no_warning(bench, size, priority):
    use_recorded_capacity(bench.world)

    assert bench.gpu.up(vm_size=size, vm_priority=priority, max_nodes=4) == "create"

    assert not bench.gpu.codes


@pytest.mark.parametrize("name", EXPECTED)
def test_an_example_comes_up_converges_and_is_destroyed(name, tmp_path, environment, azure, outside):
    folder = shutil.copytree(EXAMPLES / name, tmp_path / "examples" / name)
    if not (folder / "Pulumi.yaml").exists():
        folder = tmp_path
        shutil.copy(REPOSITORY / "Pulumi.yaml", folder)
    world = azure.cloud.world
    before = copy.deepcopy(world.resources)
    stack = Stack(folder, environment)
    clusters, grants, public = EXPECTED[name]

    stack.up()

    assert {compute["name"] for compute in world.computes.values()} == clusters
    assert len(world.of_type("Microsoft.Authorization/roleAssignments")) == grants
    for compute in list(world.computes.values()):
        outside.workspace = compute["workspace"]
        body = outside.get(compute["name"])
        assert settings(body)["enableNodePublicIp"] is public
        assert settings(body)["remoteLoginPortPublicAccess"] == "Disabled"
        assert body["properties"]["disableLocalAuth"] is True
        assert (settings(body)["scaleSettings"]["minNodeCount"], body["identity"]["type"]) == (0, "UserAssigned")
    stack.destroy()
    assert (world.computes, world.resources) == ({}, before)


@pytest.mark.slow
def test_the_example_of_a_unit_test_passes_with_no_network(tmp_path):
    folder = shutil.copytree(EXAMPLES / "private-gpu", tmp_path / "project")
    (folder / "conftest.py").write_text("import socket\nsocket.socket.connect = None\n")

    result = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=folder, capture_output=True, text=True)

    assert "1 passed" in result.stdout, result.stdout

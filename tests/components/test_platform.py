"""examples/platform, from an empty subscription, through the real engine."""

import copy
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pulumi
import pytest
import yaml

from amlcompute_sandbox.emulator.server import Emulator
from amlcompute_sandbox.isolation import sandbox_environment
from amlcompute_sandbox.testing import Mocks
from support import checkpoints
from support.outside import writes
from support.reporting import changes, json_report, run_report
from support.shared import REPOSITORY
from support.stack import Stack, assert_mentions

TEAMS = ["vision", "speech", "search", "ranking", "fraud", "forecast"]


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(REPOSITORY / "examples" / "platform", tmp_path / "platform")


def assert_endpoints_wait_for_each_other(stack):
    """Each private endpoint waits for the DNS zone group of the one before it, and the first for the workspace."""
    resources = checkpoints.read_resources(stack.checkpoint)
    workspaces, endpoints, zone_groups = (
        [each for each in resources if each["type"].endswith(name)]
        for name in ("machinelearningservices:Workspace", ":PrivateEndpoint", ":PrivateDnsZoneGroup")
    )
    assert len(endpoints) == 10
    for endpoint, earlier in zip(endpoints, workspaces + zone_groups[:-1], strict=True):
        assert earlier["urn"] in endpoint["dependencies"]


def give_six_teams(config_file):
    """Give each of six teams two clusters, data, a secret, a group and a person, with a second storage account."""
    config = yaml.safe_load(config_file.read_text())["config"]
    machines = {"subnet": "nodes", "vm_size": "Standard_D8ds_v5"}
    clusters = {"cpu": machines, "gpu": {**machines, "vm_size": "Standard_NC4as_T4_v3"}}
    config["platform:storageAccounts"] = {
        "lake": {"dataLake": True, "containers": ["datasets"]},
        "models": {"containers": TEAMS},
    }
    config["platform:teams"] = {
        team: {
            "group": f"{number:08}-aaaa-aaaa-aaaa-111111111111",
            "data": {"lake_datasets": "read", f"models_{team}": "write"},
            "secrets": [f"{team}-token", "shared-token"],
            "clusters": {
                f"{team}-{kind}": {**each, "vm_priority": "lowpriority", "max_nodes": 1}
                for kind, each in clusters.items()
            },
            "people": {f"{team}-desk": {**machines, "user_object_id": f"{number:08}-bbbb-bbbb-bbbb-111111111111"}},
        }
        for number, team in enumerate(TEAMS, 1)
    }
    config |= {f"platform:{team}-token": f"value-for-{team}" for team in [*TEAMS, "shared"]}
    config_file.write_text(yaml.safe_dump({"config": config}))


def test_the_teams_take_under_forty_lines(project):
    assert len((project / "__main__.py").read_text().splitlines()) < 40


def test_six_teams_preview_come_up_can_train_and_are_destroyed(project, environment, azure, engine, tmp_path):
    world = azure.cloud.world
    before = copy.deepcopy(world.resources)
    give_six_teams(project / "Pulumi.dev.yaml")
    computes = {"images", *(f"{team}-{kind}" for team in TEAMS for kind in ("cpu", "gpu", "desk"))}
    stack = Stack(project, environment, name="dev")

    preview = stack.preview()
    report = json_report(environment, preview.stdout, "--fail-on", "busy,data-loss,risky,warning")
    assert report["failures"] == []
    assert changes(report).keys() == computes
    comment = run_report(environment, preview.stdout).stdout
    assert_mentions(comment, "AcrPull", "Key Vault Secrets User", "AzureML Data Scientist")

    assert stack.deploy().codes == set()
    assert "value-for" not in json.dumps(stack.resources)
    (project / "config.json").write_text(stack.run("stack", "output", "--json").stdout)
    doctor = [Path(sys.executable).with_name("amlcompute"), "doctor", "-o", "json"]
    result = subprocess.run(doctor, cwd=project, env=environment, capture_output=True, text=True)
    assert {each["name"]: each["findings"] for each in json.loads(result.stdout)} == {name: [] for name in computes}
    assert_endpoints_wait_for_each_other(stack)

    # A second server for the same Azure has another port, as in a later call of `amlcompute-sandbox`.
    with Emulator(azure) as later:
        stack = Stack(project, sandbox_environment(tmp_path / "home", later, engine), name="dev")
        stack.run("preview", "--diff", "--refresh", "--expect-no-changes")
        stack.destroy()
    assert (world.computes, world.resources) == ({}, before)


def test_the_first_preview_names_a_misspelt_size_and_a_size_with_no_quota(project, environment, azure):
    config = project / "Pulumi.prod.yaml"
    sizes = config.read_text().replace("D8ds_v5", "D8sd_v5").replace("NC24ads_A100_v4", "NC40ads_H100_v5")
    config.write_text(sizes)

    output = Stack(project, environment, name="prod").run("up", "--yes", fails=True)

    assert {"size-not-offered", "no-quota"} <= output.codes
    assert_mentions(output.output, "Standard_D8sd_v5", "Standard_NC40ads_H100_v5", "eastus")
    assert writes(azure) == []


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("secrets:", "secret:", "teams.vision.secret"),
        ("dataLake:", "datalake:", "storageAccounts.lake.datalake"),
        ("lake_vision: write", "lake_vison: write", "lake_vision"),
    ],
)
@pytest.mark.slow
def test_a_misspelt_key_is_an_error_and_not_a_removal(project, right, wrong, named):
    config = project / "Pulumi.dev.yaml"
    config.write_text(config.read_text().replace(right, wrong))

    with pytest.raises(pulumi.RunError, match=named):
        Mocks().run(project, stack="dev")

"""`amlcompute doctor` as users call it, over HTTPS."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import yaml
from typer.testing import CliRunner

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from amlcompute_sandbox.emulator.world import World
from pulumi_amlcompute.cli.doctor import format_diagnoses
from pulumi_amlcompute.cli.main import app
from support.healthy_cluster import SIZE, user_assigned
from support.shared import REPOSITORY


@pytest.fixture
def doctor(environment):
    def run(*arguments):
        with mock.patch.dict(os.environ, {**environment, "COLUMNS": ""}, clear=True):
            call = ["doctor", "--workspace-id", seed.WORKSPACE, *arguments]
            return CliRunner().invoke(app, call, catch_exceptions=False)

    return run


def test_training_clusters_from_the_real_engine_are_healthy_until_a_grant_is_revoked(stack, azure, environment):
    stack.write(f"""
        subnet = ComputeSubnet("nodes", virtual_network_id=VNET, address_prefix="10.0.1.0/26", egress="nat")
        storage = {{"datasets": StorageAccess(LAKE, container="datasets")}}
        TrainingCluster("train", workspace_id=WORKSPACE, vm_size="{SIZE}", subnet=subnet, storage=storage)
        jobs = ComputeIdentity("jobs", workspace_id=MANAGED_WORKSPACE, workspace_storage=True)
        TrainingCluster("keyless", workspace_id=MANAGED_WORKSPACE, vm_size="{SIZE}", identity=jobs)
    """).up()

    def doctor(workspace, *arguments):
        call = [Path(sys.executable).with_name("amlcompute"), "doctor", "-g", "sandbox", "-w", workspace]
        result = subprocess.run([*call, *arguments], env=environment, capture_output=True, text=True)
        return result.returncode, result.stdout + result.stderr

    for status, output in map(doctor, ("workspace", "managed")):
        assert (status, output.splitlines()[-1]) == (0, "Found no problems in 1 compute.")
        assert "DNS" in output

    (grant,) = azure.cloud.world.of_type("Microsoft.Authorization/roleAssignments", seed.LAKE)
    del azure.cloud.world.resources[grant["id"].lower()]
    status, output = doctor("workspace")
    assert (status, "(datasets)" in output, "az role" in output) == (0, True, False)
    status, output = doctor("workspace", "train", "--datastore", "datasets")
    assert (status, output.partition("\n")[0]) == (1, "train: warning [blob-role]")
    stack.destroy()


def test_the_formats_agree_and_a_shared_finding_is_printed_once(doctor, outside):
    assert (doctor().output, doctor("-o", "json").output) == ("The workspace has no computes.\n", "[]\n")
    for name in ("one", "two"):
        outside.make(name, SIZE, identity=user_assigned(seed.IDENTITY))

    table, as_json, as_yaml = (
        doctor("--output", each, "--datastore", "datasets") for each in ("table", "json", "yaml")
    )

    assert table.exit_code == as_json.exit_code == as_yaml.exit_code == 1
    first, second = json.loads(as_json.stdout)
    assert yaml.safe_load(as_yaml.stdout) == [first, second]
    (finding,) = first["findings"]
    assert (first["id"], list(finding)) == (outside.id("one"), ["level", "rule", "evidence", "fix", "command"])
    lines = table.stdout.splitlines()
    assert [*lines[:5], lines[-1]] == [
        "one, two: warning [blob-role]",
        f"    {finding['evidence']}",
        f"    Fix: {finding['fix']}",
        f"        {finding['command']}",
        "",
        "Found problems in 2 of 2 computes.",
    ]


def test_what_was_not_checked_is_reported_and_exits_0(doctor, outside, azure):
    outside.make("one", SIZE)
    azure.faults.append(Fault("403", path="datastores", times=None))

    result = doctor("one")

    assert result.exit_code == 0
    (finding,) = json.loads(doctor("one", "-o", "json").stdout)[0]["findings"]
    lines = result.stdout.splitlines()
    assert [*lines[:3], lines[-1]] == [
        "one: not checked [not-checked]",
        f"    {finding['evidence']}",
        "",
        "Found no problems in 1 compute. Some checks could not run.",
    ]


def test_no_secret_is_asked_for_or_printed(doctor, outside, azure):
    outside.make("one", SIZE)
    world = azure.cloud.world
    world.find(seed.STORAGE)["properties"]["allowSharedKeyAccess"] = False
    world.find(f"{seed.WORKSPACE}/datastores/workspaceblobstore")["properties"]["credentials"]["secrets"] = {
        "key": "k3y"
    }

    for output in ("table", "json", "yaml"):
        printed = doctor("-o", output).output
        assert "key-refused" in printed
        assert "k3y" not in printed
    assert {each.path.rpartition("/")[2] for each in azure.arm_requests if each.method != "GET"} == {
        "checkPolicyRestrictions"
    }


@pytest.mark.parametrize("arguments", [["../other"], [""], ["a?b"], ["-o", "xml"], ["-g", "group"]])
def test_a_wrong_call_exits_2_and_sends_nothing(doctor, azure, arguments):
    assert doctor(*arguments).exit_code == 2
    assert azure.requests == []


def test_text_from_azure_stays_text_in_a_narrow_terminal_and_in_a_command(cluster):
    container = "x'; touch $(id) [bold]"
    cluster.datastore("datasets")["containerName"] = container
    cluster.world.add(f"{seed.LAKE}/blobServices/default/containers/{container}")
    cluster.outside.fail("gpu", "\x1b[2J\u202e\nFound no problems")

    text = format_diagnoses(cluster.diagnoses(datastores=["datasets"]), 60)

    assert all(line.isprintable() for line in text.split("\n"))
    assert "\nFound no problems" not in text
    (command,) = (line for line in text.splitlines() if len(line) > 60)
    assert f"{seed.LAKE}/blobServices/default/containers/{container}" in shlex.split(command)


def test_a_world_from_the_first_release_can_be_diagnosed(cluster):
    cluster.azure.cloud.world = World.load(REPOSITORY / "tests" / "sandbox" / "world-v1.json")

    (diagnosis,) = cluster.diagnoses()

    assert diagnosis.name == "cpu-cluster"
    assert "not checked" not in {each.level for each in diagnosis.findings}

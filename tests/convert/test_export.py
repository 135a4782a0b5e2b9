"""An exported program takes a workspace over as it is."""

import copy
import re
import subprocess

import pytest
from hypothesis import given, settings

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.convert.program import Program
from pulumi_amlcompute.model.owner_tag import OWNER_TAG_NAME
from support import specs
from support.attachable import ATTACHABLE, add_attachable
from support.driver import Bench, Driver
from support.outside import writes
from support.programs import AWKWARD, assert_clean, declared, deploy, exported, only
from support.shared import REPOSITORY
from support.stack import Stack

CLUSTERS = {
    "class": {"description": AWKWARD, "tags": {"a\"'{b}\n": AWKWARD, "empty": "", "no": "1.10"}},
    "Full": {
        "vm_size": "Standard_NC4as_T4_v3",
        "vm_priority": "lowpriority",
        "min_nodes": 1,
        "max_nodes": 2,
        "idle_seconds_before_scaledown": 0,
        "identity_ids": [seed.IDENTITY],
        "subnet_id": seed.SUBNET,
        "enable_node_public_ip": False,
        "disable_local_auth": False,
    },
    "far": {"location": "westus", "identity_type": "SystemAssigned", "remote_login_port_public_access": "Enabled"},
    "ssh": {"admin_username": "operator", "admin_user_password": "hunter2", "disable_local_auth": True},
    "keyed": {"admin_username": "operator", "admin_user_ssh_key": "ssh-rsa " + "A/b+" * 100 + " me@example"},
}
INSTANCES = {
    "box": {
        "idle_minutes_before_shutdown": 60,
        "schedules": [
            {"action": "stop", "cron": "0 18 * * *"},
            {"action": "start", "frequency": "week", "hours": 8, "minutes": 0, "week_days": ["monday"]},
        ],
        "setup_scripts": {"startup": {"inline": "#!/bin/sh\necho 'hello'\n", "timeout_minutes": 5}},
        "remote_login_port_public_access": "Enabled",
        "admin_user_ssh_key": "ssh-rsa AAAA",
        "tags": {"owner": "vision"},
    },
    "stopped": {"subnet_id": seed.SUBNET, "enable_node_public_ip": False},
}


def make_unowned(azure, clock, name, kind="AmlCompute", **arguments):
    """Leave a compute as another tool would: with no stamp."""
    Driver(azure, clock, name, kind, stack="other").up(**arguments)
    for record in azure.cloud.world.computes.values():
        record["tags"] = {key: value for key, value in (record["tags"] or {}).items() if key != OWNER_TAG_NAME} or None


def settings_of(world):
    """Return all that Azure keeps of each compute, passwords too, but for the stamp and the time of the last write."""
    kept = ("created", "settings", "identity", "description", "disableLocalAuth", "region", "resourceId")
    return {
        record["name"]: {
            **copy.deepcopy({key: record[key] for key in kept}),
            "tags": {key: value for key, value in (record["tags"] or {}).items() if key != OWNER_TAG_NAME},
        }
        for record in world.computes.values()
    }


def amlcompute(environment, *arguments, **options):
    return subprocess.run(["amlcompute", *arguments], env=environment, capture_output=True, text=True, **options)


@settings(max_examples=60)
@given(specs.clusters)
def test_any_valid_cluster_exported_and_adopted_plans_no_change(arguments):
    bench = Bench()
    name = arguments["compute_name"]
    make_unowned(bench.azure, bench.clock, name, **arguments)
    before = settings_of(bench.world)

    program = exported(bench.gpu.arm, arguments.get("workspace_id") or seed.WORKSPACE)

    config = {f"{name}-adminUserPassword": arguments.get("admin_user_password")}
    deploy(bench, name, only(program, config))
    after = settings_of(bench.world)
    for each in (before, after):  # Azure keeps an id in the letter case of the last write.
        each[name]["settings"]["subnet"] = str(each[name]["settings"]["subnet"]).lower()
    assert after == before


def test_a_workspace_is_imported_with_no_change_but_the_stamp(tmp_path, environment, azure, outside):
    world, clock = azure.cloud.world, outside.arm.clock
    add_attachable(world)
    for kind, computes in {"AmlCompute": CLUSTERS, "ComputeInstance": INSTANCES, "AttachedCompute": ATTACHABLE}.items():
        for name, arguments in computes.items():
            make_unowned(azure, clock, name, kind, **arguments)
    outside.write("POST", "stopped", to="/stop")
    scale = {"maxNodeCount": 1, "nodeIdleTimeBeforeScaleDown": "PT30M"}
    outside.make("portal", tags={"hidden-link:/a/b": "x", "__team": "y"}, isolatedNetwork=True, scaleSettings=scale)
    Driver(azure, clock, "owned", stack="other").up()
    before, requests = settings_of(world), len(azure.arm_requests)

    result = amlcompute(environment, "export", "--workspace-id", seed.WORKSPACE, check=True)

    assert result.stderr == "warning: Left out 'owned': a stack owns it.\n"
    assert "hunter2" not in result.stdout
    assert_clean([Program(result.stdout.rstrip(), [])], tmp_path)
    stack = Stack(tmp_path / "project", environment)
    (stack.folder / "__main__.py").write_text(result.stdout, encoding="utf-8")
    stack.run("config", "set", "--secret", "ssh-adminUserPassword", "hunter2")
    stack.up()
    assert settings_of(world) == before
    assert sorted(writes(azure, requests)) == sorted(("PUT", name) for name in [*CLUSTERS, "portal"])
    assert stack.resources.keys() == before.keys() - {"owned"}
    assert all(resource["protect"] for resource in stack.resources.values())


def test_a_plain_cluster_spells_out_only_what_differs_from_the_defaults(bench):
    bench.outside.make("gpu", max_nodes=8)

    assert only(exported(bench.gpu.arm)) == {
        "kind": "AmlCompute",
        "workspace_id": seed.WORKSPACE,
        "vm_size": "STANDARD_DS3_V2",
        "max_nodes": 8,
        "opts": {"import_": bench.outside.id("gpu"), "protect": True},
    }


def test_what_azure_does_not_return_is_config_and_is_noted(bench):
    add_attachable(bench.world)
    for name, kind, arguments in [
        ("ssh", "AmlCompute", CLUSTERS["ssh"]),
        ("keyed", "AmlCompute", CLUSTERS["keyed"]),
        ("stopped", "ComputeInstance", INSTANCES["stopped"]),
        ("bricks", "AttachedCompute", ATTACHABLE["bricks"]),
    ]:
        make_unowned(bench.azure, bench.clock, name, kind, **arguments)
    bench.outside.write("POST", "stopped", to="/stop")

    program = exported(bench.gpu.arm)

    found = declared(program)
    assert found["ssh"]["admin_user_password"] == "<require_secret ssh-adminUserPassword>"
    assert found["keyed"]["admin_user_password"] == "<get_secret keyed-adminUserPassword>"
    assert found["bricks"]["databricks_access_token"] == "<get_secret bricks-databricksAccessToken>"
    assert "# Azure does not return databricks_access_token." in program.text
    assert "# Azure does not report enable_node_public_ip" in program.text


def test_what_cannot_be_imported_is_listed_and_left_out(bench):
    outside = bench.outside
    both = {"type": "SystemAssigned,UserAssigned", "userAssignedIdentities": {seed.IDENTITY: {}}}
    outside.make("both", identity=both)
    outside.make("broken")
    outside.fail("broken")
    outside.make("crowded", tags={f"tag{n}": "" for n in range(50)})
    outside.make("odd")
    outside.record("odd")["name"] = "x"
    bench.gpu.up()

    with pytest.raises(AmlComputeError, match="nothing to export") as refusal:
        exported(bench.gpu.arm)
    outside.make("fine")
    program = exported(bench.gpu.arm)

    assert list(declared(program)) == ["fine"]
    reasons = ["both kinds", "'Failed'", "50 tags", "a stack owns it", "compute_name"]
    for warning, reason in zip(program.warnings, reasons, strict=True):
        assert reason in warning
        assert warning in str(refusal.value)
        assert f"# {warning[:30]}" in program.text


def test_500_computes_take_one_request_for_each_page_and_one_for_the_workspace(bench):
    bench.outside.make("gpu")
    first = bench.outside.record("gpu")
    for number in range(499):
        twin = {**first, "id": f"{first['id']}{number}", "name": f"gpu{number}"}
        bench.world.computes[twin["id"].lower()] = twin

    assert len(declared(exported(bench.gpu.arm))) == 500
    assert len(bench.azure.arm_requests) == 500 // bench.azure.cloud.page_size + 1


def test_names_choose_the_computes(environment, outside):
    for name in ("gpu-a", "gpu-b"):
        outside.make(name)

    chosen = amlcompute(environment, "export", "GPU-B", "gpu-b", "-g", "sandbox", "-w", "workspace", check=True)
    missing = amlcompute(environment, "export", "gpu-a", "gpu-c", "--workspace-id", seed.WORKSPACE)

    assert list(declared(Program(chosen.stdout, []))) == ["gpu-b"]
    assert (missing.returncode, missing.stdout) == (1, "")
    assert "has no compute 'gpu-c'" in missing.stderr


def test_the_way_out_hands_a_cluster_to_azure_native_without_deleting_it(tmp_path, environment, azure, outside):
    page = (REPOSITORY / "docs" / "bring.md").read_text().partition("## The way out")[2]
    retained, native = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    stack = Stack(tmp_path / "project", environment).write("WORKSPACE_ID = WORKSPACE", retained)
    stack.run("up", "--yes", "--skip-preview")
    outside.run_jobs("gpu", "a-long-job")
    before, requests = settings_of(azure.cloud.world), len(azure.arm_requests)

    stack.write("WORKSPACE_ID = WORKSPACE", native).up()

    assert [resource["type"] for resource in stack.resources.values()] == [
        "azure-native:machinelearningservices:Compute"
    ]
    assert settings_of(azure.cloud.world) == before
    assert writes(azure, requests) == [("PUT", "gpu")]
    assert outside.get("gpu")["tags"] == {"team": "vision"}
    assert outside.record("gpu")["nodes"] == [{"nodeState": "running", "runId": "a-long-job"}]

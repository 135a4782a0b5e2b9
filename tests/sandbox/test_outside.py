"""The outside actions: what ARM shows after each, their refusals, and the shell's way to them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from amlcompute_sandbox.emulator import history, seed
from amlcompute_sandbox.emulator.policy_conditions import COMPUTE_TYPE
from amlcompute_sandbox.emulator.world import World
from amlcompute_sandbox.errors import SandboxError
from amlcompute_sandbox.outside_command import parse_action
from support.grants import CONTRIBUTOR, DATASETS, READER, granted
from support.outside import scale, settings
from support.shared import REPOSITORY

SMALL = "Standard_DS2_v2"
SIZES_RULE = {
    "if": {"not": {"field": f"{COMPUTE_TYPE}/vmSize", "in": "[parameters('sizes')]"}},
    "then": {"effect": "[parameters('effect')]"},
}
SIZES = {
    "mode": "All",
    "parameters": {"sizes": {"type": "Array"}, "effect": {"type": "String", "defaultValue": "deny"}},
    "policyRule": SIZES_RULE,
}


def deny(condition):
    return {"if": condition, "then": {"effect": "Deny"}}


@pytest.fixture
def actions(bench):
    bench.outside.make("cpu", max_nodes=2, tags={"team": "vision"})
    properties = {"computeType": "ComputeInstance", "properties": {"vmSize": "Standard_DS3_v2"}}
    bench.outside.write("PUT", "box", {"location": seed.REGION, "properties": properties})
    return bench.outside.actions


def shell(actions, *words):
    method, arguments = parse_action(words)
    return getattr(actions, method)(**json.loads(json.dumps(arguments)))


def jobs(bench, name):
    return {run["runId"]: run["status"] for run in history.all_runs(bench.outside.record(name))}


def test_a_job_waits_for_a_node_and_the_cluster_returns_to_its_minimum(bench, actions):
    actions.edit("cpu", min_nodes=1)
    assert [shell(actions, "start-job", "cpu") for _ in range(3)] == ["job-1", "job-2", "job-3"]
    assert jobs(bench, "cpu") == {"job-1": "Running", "job-2": "Running", "job-3": "Queued"}

    shell(actions, "end-job", "cpu", "job-1")
    assert jobs(bench, "cpu") == {"job-2": "Running", "job-3": "Running"}

    shell(actions, "end-job", "cpu")
    assert jobs(bench, "cpu") == {}
    assert settings(bench.outside.get("cpu"))["currentNodeCount"] == 1


def test_an_instance_runs_a_job_unless_it_is_stopped(bench, actions):
    actions.start_job("box")
    assert settings(bench.outside.get("box"))["state"] == "JobRunning"
    actions.end_job("box")
    assert settings(bench.outside.write("POST", "box", to="/stop"))["state"] == "Stopped"

    with pytest.raises(SandboxError, match="Stopped"):
        actions.start_job("box")


def test_an_edit_changes_only_what_it_is_given(bench, actions):
    shell(actions, "edit", "cpu", "--min-nodes", "1", "--tag", "cost=a=b")
    shell(actions, "edit", "box", "--vm-size", SMALL, "--idle-minutes", "45")

    cluster = bench.outside.get("cpu")
    assert (scale(cluster)["minNodeCount"], scale(cluster)["maxNodeCount"]) == (1, 2)
    assert cluster["tags"] == {"team": "vision", "cost": "a=b"}
    instance = settings(bench.outside.get("box"))
    assert (instance["vmSize"], instance["idleTimeBeforeShutdown"]) == (SMALL.upper(), "PT45M")

    actions.edit("box", idle_minutes=0)
    assert "idleTimeBeforeShutdown" not in settings(bench.outside.get("box"))


def test_a_quota_above_the_total_can_be_used(bench):
    bench.outside.actions.set_quota("standard_nc40ads_h100_v5", cores=2000)

    body = bench.outside.make("big", "Standard_NC40ads_H100_v5", scaleSettings={"minNodeCount": 50, "maxNodeCount": 50})

    assert body["properties"]["provisioningState"] == "Succeeded"


@pytest.mark.parametrize("holder", ["gpu", "identity", "principal"])
def test_exactly_one_grant_is_removed(bench, holder):
    world = bench.azure.cloud.world
    principal = world.find(seed.IDENTITY)["properties"]["principalId"]
    bench.outside.make("gpu", identity={"type": "UserAssigned", "userAssignedIdentities": {seed.IDENTITY: {}}})
    for number, (scope, role) in enumerate([(DATASETS, READER), (DATASETS, CONTRIBUTOR), (seed.LAKE, READER)]):
        path = f"{scope}/providers/Microsoft.Authorization/roleAssignments/{number}"
        definition = f"/subscriptions/{seed.SUBSCRIPTION}/providers/Microsoft.Authorization/roleDefinitions/{role}"
        world.add(path, scope=scope, principalId=principal, roleDefinitionId=definition)
    before = granted(bench.azure)
    words = ["remove-grant", principal if holder == "principal" else holder, "storage blob data reader"]

    with pytest.raises(SandboxError, match=DATASETS):
        shell(bench.outside.actions, *words)
    shell(bench.outside.actions, *words, "--scope", "datasets")

    assert before - granted(bench.azure) == {(DATASETS, READER)}


@pytest.mark.parametrize("definition", [{"name": "sizes", "properties": SIZES}, SIZES, SIZES_RULE])
def test_each_form_of_a_policy_file_denies_what_its_parameters_say(bench, tmp_path, definition):
    file = tmp_path / "policy.json"
    file.write_text(f"// Saved by PowerShell\n{json.dumps(definition).replace('not', 'Not')}", "utf-16")
    effect = ["--parameter", "effect=Deny"] if definition is SIZES_RULE else []

    shell(bench.outside.actions, "assign-policy", "a", str(file), "--parameter", f'sizes=["{SMALL}"]', *effect)

    assert bench.outside.check_policy("new", bench.outside.cluster_body(SMALL)) == []
    (violation,) = bench.outside.check_policy("new", bench.outside.cluster_body("Standard_DS3_v2"))
    assert violation["effectDetails"] == {"policyEffect": "Deny"}


def test_a_policy_can_take_a_tag_name_as_a_parameter(bench):
    rule = deny({"field": "[concat('tags[', parameters('tagName'), ']')]", "exists": "false"})

    bench.outside.actions.assign_policy("tagged", rule, parameters={"tagName": "team"})

    assert len(bench.outside.check_policy("new", bench.outside.cluster_body())) == 1
    assert bench.outside.check_policy("new", bench.outside.cluster_body(tags={"team": "a"})) == []


@pytest.mark.parametrize(
    ("mistake", "mentioned"),
    [
        (lambda do: do.start_job("gpu"), "box, cpu"),
        (lambda do: do.start_job("cpu", "a/b"), "a/b"),
        (lambda do: do.end_job("cpu", "unknown"), "unknown"),
        (lambda do: do.disable_schedule("nightly"), "nightly"),
        (lambda do: do.set_quota("A100", cores=8), "Standard_NC24ads_A100_v4"),
        (lambda do: do.set_quota(SMALL, cores=-1), "-1"),
        (lambda do: do.edit("cpu", min_nodes=9, tags={"a": "b"}), "min_nodes"),
        (lambda do: do.edit("cpu", vm_size=SMALL), "cluster"),
        (lambda do: do.edit("box", max_nodes=1), "instance"),
        (lambda do: do.edit("box", vm_size=SMALL, idle_minutes=-5), "4320"),
        (lambda do: do.remove_grant("cpu"), "cpu"),
        (lambda do: do.assign_policy("a", "missing.json"), "unreadable-file"),
        (lambda do: do.assign_policy("a", SIZES), "sizes=VALUE"),
        (lambda do: do.assign_policy("a", SIZES, parameters={"size": [SMALL]}), "effect, sizes"),
        (lambda do: do.assign_policy("a", {**SIZES, "mode": "Microsoft.KeyVault.Data"}), "KeyVault"),
        (lambda do: do.assign_policy("a", {"properties": {"policyDefinitions": []}}), "initiative"),
        (lambda do: do.assign_policy("a", deny({"allOf": 5})), "`field`"),
        (lambda do: do.assign_policy("a", deny({"count": {}, "greater": 0})), "count"),
        (lambda do: do.assign_policy("a", deny({"field": "type", "like": "Microsoft.Storage/*"})), COMPUTE_TYPE),
    ],
)
def test_a_mistake_gets_an_error_with_the_remedy_and_changes_nothing(bench, actions, mistake, mentioned):
    bench.azure.advance()
    before = bench.azure.cloud.world.dumps()

    with pytest.raises(SandboxError, match=mentioned):
        mistake(actions)

    assert bench.azure.cloud.world.dumps() == before


def test_a_name_in_two_workspaces_needs_an_id(bench, actions):
    bench.outside.workspace = seed.MANAGED_WORKSPACE
    bench.outside.make("cpu")

    with pytest.raises(SandboxError, match=bench.outside.id("cpu")):
        actions.start_job("cpu")
    actions.start_job(bench.outside.id("cpu"))

    assert jobs(bench, "cpu") == {"job-1": "Running"}


def run_script(folder, script, *first_on_path):
    path = os.pathsep.join(map(str, [*first_on_path, Path(sys.executable).parent, os.environ["PATH"]]))
    environment = {name: value for name, value in os.environ.items() if name != "AMLCOMPUTE_ENGINE"} | {"PATH": path}
    result = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_no_change_to_a_released_world_is_lost_in_a_shell_or_between_commands(tmp_path):
    home = tmp_path / ".amlcompute-sandbox"
    home.mkdir()
    (home / "world.json").write_bytes((REPOSITORY / "tests/fixtures/state-1-every-kind/world.json").read_bytes())
    (tmp_path / "pulumi").write_text("#!/bin/sh\n")
    (tmp_path / "pulumi").chmod(0o755)
    script = f"""
        for job in a b c; do amlcompute-sandbox outside start-job plain $job & done; wait
        amlcompute-sandbox bash -ec '
            cd /
            amlcompute-sandbox outside end-job plain b &
            amlcompute-sandbox outside start-job plain d >/dev/null; wait
            amlcompute-sandbox outside end-job plain b || echo refused
            amlcompute runs plain --workspace-id {seed.WORKSPACE} --output json >{tmp_path}/runs.json'
        amlcompute-sandbox outside add-schedule plain nightly
        amlcompute-sandbox outside disable-schedule nightly
    """

    assert sorted(run_script(tmp_path, script, tmp_path).split()) == ["a", "b", "c", "refused"]

    assert set(re.findall(r'"([a-d])"', (tmp_path / "runs.json").read_text())) == {"a", "c", "d"}
    world = World.load(home / "world.json")
    runs = history.all_runs(world.computes[f"{seed.WORKSPACE}/computes/plain".lower()])
    assert {run["runId"] for run in runs} == {"a", "c", "d"}
    assert world.find(f"{seed.WORKSPACE}/schedules/nightly")["properties"]["isEnabled"] is False
    assert not [*home.glob("*.request"), *home.glob("*.answer")]


def test_the_documented_commands_have_the_documented_effect(tmp_path, engine):
    page = (REPOSITORY / "docs" / "sandbox.md").read_text()
    section = page.partition("## Rehearse")[2].partition("\n## ")[0]
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```$", section, re.MULTILINE | re.DOTALL))
    (tmp_path / "team-tag.json").write_text(blocks["json"])
    (tmp_path / "Pulumi.yaml").write_text("name: mine\nruntime: python\n")
    (tmp_path / "__main__.py").write_text(
        "from pulumi_amlcompute import AmlCompute\n"
        f"AmlCompute('gpu', workspace_id={seed.WORKSPACE!r}, vm_size={SMALL!r}, max_nodes=4)"
    )
    # A command whose comment names a code must fail with that code.
    script = re.sub(
        r"(?m)^(.*?) +# fails: (\S+)$", r"if \1 >log 2>&1; then exit 1; fi; grep -F '[\2]' log", blocks["sh"]
    )

    output = run_script(tmp_path, script, engine.binary.parent)

    assert output.count("[jobs-running]") >= 1
    assert output.count("[policy-denied]") >= 1

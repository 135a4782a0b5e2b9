"""What the report shows of other providers' resources: lost data, old and new values, and who gets which role."""

import json

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.azure import roles
from pulumi_amlcompute.model.diagnostics import JOBS_RUNNING, Diagnostic
from pulumi_amlcompute.report.markdown import render_comment
from pulumi_amlcompute.report.model import Finding, Report
from support.reporting import (
    HOSTILE,
    NO_LOGIN,
    failure_codes,
    findings,
    foreign_html,
    in_view,
    json_report,
    only_steps,
    other_step,
    preview_of,
    rendered,
    run_report,
)

ACCOUNT = "azure-native:storage:StorageAccount"
CONTAINER = "azure-native:storage:BlobContainer"
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
SECRET = "[secret]"


def failing_gates(preview):
    gates = ("delete", "replace", "data-loss")
    return {gate for gate in gates if json_report(NO_LOGIN, preview, "--fail-on", gate)["failures"]}


def list_fields(old, new, resource_type=ACCOUNT, **old_state):
    preview = preview_of(other_step("update", resource_type, old, new, **old_state))
    (change,) = json_report(NO_LOGIN, preview)["other_changes"]
    return {each["name"]: (each["old"], each["new"]) for each in change["fields"]}


@pytest.mark.parametrize(
    "resource_type",
    [
        CONTAINER,
        "azure-native:storage/v20230501:FileShare",
        "azure-native:keyvault:Vault",
        "azure-native:keyvault:Secret",
        "azure-native:containerregistry:Registry",
        "azure-native:machinelearningservices:Workspace",
        "azure-native:resources:ResourceGroup",
        "azure:storage/dataLakeGen2Filesystem:DataLakeGen2Filesystem",
        "azure:core/resourceGroup:ResourceGroup",
    ],
)
@pytest.mark.parametrize(("op", "new"), [("delete", None), ("replace", {})])
def test_losing_what_holds_data_fails_the_gates_unless_it_is_retained(resource_type, op, new):
    assert failing_gates(preview_of(other_step(op, resource_type, {}, new))) == {op, "data-loss"}
    assert failing_gates(preview_of(other_step(op, resource_type, {}, new, retainOnDelete=True))) == set()


def test_what_holds_no_data_fails_no_gate():
    assert failing_gates(preview_of(other_step("delete", "azure-native:network:Subnet", {}))) == set()


def test_an_erased_disk_is_lost_data_and_a_replaced_cluster_is_not(kinds):
    assert failing_gates(only_steps(kinds.warned, "old-box")) == {"delete", "data-loss"}
    assert failing_gates(only_steps(kinds.warned, "forced")) == {"replace"}


def test_lost_data_comes_first_and_is_never_folded():
    subnets = [other_step("delete", "azure-native:network:Subnet", {}, name=f"net-{n}") for n in range(20)]
    containers = [other_step("delete", CONTAINER, {}, name=f"data-{n}") for n in range(20)]
    first_section = in_view(run_report(NO_LOGIN, preview_of(*subnets, *containers)).stdout).split("### ")[1]
    assert first_section.count("`data-") == 20


def test_a_lake_that_turns_public_is_named_at_the_top_with_its_values_in_view():
    old = {"networkRuleSet": {"defaultAction": "Deny"}, "allowBlobPublicAccess": False, "tags": {}}
    tags = {f"{HOSTILE}{n}": HOSTILE * 100 for n in range(100)}
    new = {"tags": tags, "networkRuleSet": {"defaultAction": "Allow"}, "allowBlobPublicAccess": True}
    others = [other_step("update", ACCOUNT, {"kind": "a"}, {"kind": "b"}, name=f"a-{n}") for n in range(20)]
    comment = run_report(NO_LOGIN, preview_of(*others, other_step("update", ACCOUNT, old, new, name="lake"))).stdout

    assert "`lake`" in comment.partition("### ")[0]
    assert "`networkRuleSet.defaultAction`: `Deny` → `Allow`" in in_view(comment)
    assert "`allowBlobPublicAccess`: `false` → `true`" in in_view(comment)
    assert "`kind`" not in in_view(comment)
    assert len(comment) < 12_000
    assert foreign_html(rendered(comment.partition("\n")[2])) == []


def test_values_have_their_paths_and_spelling():
    old = {"ipRules": [{"value": "a"}], "sku": {"name": "x"}, "allowSharedKeyAccess": False, "__provider": "1"}
    new = {"ipRules": [{"value": "a"}, {"value": "b"}], "sku": UNKNOWN, "allowSharedKeyAccess": True, "__provider": "2"}
    assert list_fields(old, new) == {
        "ipRules[1].value": (None, "b"),
        "sku.name": ("x", "[unknown]"),
        "allowSharedKeyAccess": (False, True),
    }


@pytest.mark.parametrize(
    ("old", "new", "more"),
    [
        ({"note": "hunter2"}, {"note": SECRET}, {}),
        ({"note": SECRET}, {"note": {"hunter2": "hunter2"}}, {}),
        ({"notes": ["a", "hunter2"]}, {"notes": [SECRET]}, {}),
        ({"note": "hunter2"}, {"note": "hunter3"}, {"outputs": {"note": SECRET}}),
        ({"profile": {"adminPassword": "hunter2"}}, {}, {}),
        ({}, {"credentials": {"user": "hunter2"}}, {}),
        ({}, {"primaryKey": "hunter2", "key1": "hunter2", "sasToken": "hunter2", "connectionString": "hunter2"}, {}),
        ({}, {"env": [{"name": "API_KEY", "value": "hunter2"}]}, {}),
        ({"url": "https://a/b?sig=hunter2"}, {"url": "https://me:hunter2@a", "db": "Server=a;Password=hunter2"}, {}),
        ({"properties": {"value": "hunter2"}}, {}, {"resource_type": "azure-native:keyvault:Secret"}),
    ],
)
def test_secrets_are_hidden(old, new, more):
    fields = json.dumps(list_fields(old, new, **more))
    assert SECRET in fields
    assert "hunter" not in fields


def test_an_ssh_key_is_shown_by_its_fingerprint():
    # The fingerprint is the one that `ssh-keygen -l` prints for this key.
    key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBSC7ZaXSe5cMM2xgRsbXOl1M9svs8Vt27nT6ljFzOY/ op@laptop"
    comment = run_report(NO_LOGIN, preview_of(other_step("update", ACCOUNT, {}, {"login": f"{key}\n"}))).stdout
    assert "`SHA256:elIfE9Kfo95gLabhYMG83x/b0u9zPjvgToUULUdTcjs`" in comment


def assignment(name, principal, role, parent=""):
    inputs = {"principalId": principal, "roleDefinitionId": roles.ROLE_GUIDS[role], "scope": str(seed.LAKE)}
    step = other_step("create", "azure-native:authorization:RoleAssignment", new=inputs, name=name)
    step["newState"]["parent"] = parent
    return step


def test_a_group_has_one_row_under_the_name_of_its_role_assignments():
    group = "11111111-aaaa-bbbb-cccc-dddddddddddd"
    steps = [assignment("vision-team-read", group, "Reader"), assignment("vision-team-run", group, roles.BLOB_READER)]
    comment = run_report(NO_LOGIN, preview_of(*steps)).stdout
    (row,) = (line for line in comment.splitlines() if "Reader" in line)
    assert row.startswith("| `vision-team` (id `11111111-aaaa-bbbb-cccc-dddddddddddd`) |")


@pytest.mark.parametrize(
    ("grants", "warnings"),
    [
        ({"blobs": roles.BLOB_CONTRIBUTOR, "queues": roles.QUEUE_CONTRIBUTOR, "tables": roles.TABLE_CONTRIBUTOR}, 0),
        ({"files": roles.FILE_CONTRIBUTOR}, 0),
        ({"blobs": roles.BLOB_CONTRIBUTOR}, 1),
        ({"files": roles.BLOB_CONTRIBUTOR}, 1),
    ],
)
def test_only_the_grants_on_the_workspaces_storage_draw_no_warning(grants, warnings):
    parent = "urn:pulumi:dev::test::amlcompute:components:ComputeIdentity::jobs"
    steps = [assignment(f"jobs-grant-workspace-{key}", UNKNOWN, role, parent) for key, role in grants.items()]
    report = json_report(NO_LOGIN, preview_of(*steps))
    assert findings(report, "warning") == [("jobs", "account-wide-write")] * warnings
    assert len(report["access"]) == len(grants)


@pytest.mark.parametrize(("messages", "advised"), [(["preview failed"], True), (["boom", "preview failed"], False)])
def test_a_failure_with_no_cause_gets_the_advice_for_a_policy_pack(messages, advised):
    preview = json.dumps({"diagnostics": [{"severity": "error", "message": f"error: {each}\n"} for each in messages]})
    report = json_report(NO_LOGIN, preview)
    assert failure_codes(report) == ["preview-failed"]
    assert any("--json" in each["text"] for each in report["findings"]) == advised


def test_running_jobs_are_shown_once_and_a_limit_can_have_a_finding(story):
    stored = json_report(NO_LOGIN, only_steps(story.changed, "gone"))
    stored["changes"][0]["risk"] = "epoch-1 runs."
    stack = stored["stacks"][0]
    found = [
        Finding(Diagnostic("warning", JOBS_RUNNING, "epoch-1 runs."), stack, "gone"),
        Finding(Diagnostic("warning", JOBS_RUNNING, "epoch-2 runs."), stack, "other"),
        Finding(Diagnostic("warning", "quota-overcommitted", "Too many cores."), None, "standardDDSv5Family"),
    ]
    comment = render_comment(Report.model_validate({**stored, "findings": found}))
    assert [comment.count(each) for each in ("epoch-1", "epoch-2", "`standardDDSv5Family`")] == [1, 1, 1]


@pytest.mark.parametrize(("container", "is_affected"), [("speech", True), ("speech-2", False)])
def test_deleting_the_scope_of_a_grant_that_stays_is_a_warning(container, is_affected):
    containers = f"{seed.LAKE}/blobServices/default/containers"
    grant = {"principalId": "p", "roleDefinitionId": roles.BLOB_READER, "scope": f"{containers}/{container}"}
    preview = preview_of(
        other_step("same", "azure-native:authorization:RoleAssignment", grant, grant, name="reader"),
        other_step("delete", CONTAINER, {}, id=f"{containers}/speech"),
    )

    codes = [each["code"] for each in json_report(NO_LOGIN, preview)["findings"]]

    assert ("scope-deleted" in codes) is is_affected


@pytest.mark.parametrize(("old", "new", "is_risky"), [("Blob", "Container", True), ("Container", "Blob", False)])
def test_a_public_container_that_can_now_be_listed_is_risky(old, new, is_risky):
    preview = preview_of(other_step("update", CONTAINER, {"publicAccess": old}, {"publicAccess": new}))

    assert bool(json_report(NO_LOGIN, preview, "--fail-on", "risky")["failures"]) is is_risky

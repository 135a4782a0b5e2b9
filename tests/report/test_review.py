"""What a reviewer must not miss: wide roles, risky values, drift, and what is wrong with existing computes."""

import json
import re

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.azure.roles import ROLE_GUIDS
from support.capacity import set_limit
from support.outside import EmulatedOutside
from support.reporting import (
    NO_LOGIN,
    changes,
    failure_codes,
    findings,
    in_view,
    json_report,
    only_steps,
    run_report,
)

ALL_GATES = ("--fail-on", "delete,replace,busy,drift,warning")
SUBSCRIPTION = seed.GROUP.rsplit("/", 2)[0]
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
OWNER = ROLE_GUIDS["Owner"]
USER_ACCESS_ADMINISTRATOR = "18d7d88d-d35e-4fb5-a5c3-7773c20a72d9"
RBAC_ADMINISTRATOR = "f58310d9-a9f6-439a-9e8d-f62e7b41a168"


@pytest.fixture(scope="module")
def report(review):
    return json_report(review.environment, review.changed)


def grant(review, role, scope, scope_type=None, **state):
    """Return a preview that only grants this role. The scope may come from a resource of `scope_type`."""
    preview = json.loads(only_steps(review.changed, "admin-grant-all"))
    new = preview["steps"][0]["newState"]
    new["inputs"] |= {"scope": scope, "roleDefinitionId" if "roleDefinitionId" in new["inputs"] else "role": role}
    new["propertyDependencies"]["scope"] = [f"urn:pulumi:dev::test::{scope_type}::new"] if scope_type else []
    new |= state
    return json.dumps(preview)


def test_a_role_has_its_name_while_its_scope_is_unknown(report):
    (access,) = (each for each in report["access"] if each["principal"] == "train")
    assert (access["role"], access["scope"]) == ("Storage Blob Data Reader", "[unknown]")
    assert access["scope_from"] == ["new-lake"]


@pytest.mark.parametrize("scope", [UNKNOWN, "[secret]"])
def test_a_role_has_its_name_while_its_scope_is_hidden_and_no_compute_uses_it(review, scope):
    report = json_report(NO_LOGIN, grant(review, OWNER, scope))
    assert [each["role"] for each in report["access"]] == ["Owner"]
    assert findings(report, "not checked") == [("admin", "not-checked")]


def test_the_role_of_an_identity_that_no_compute_uses_has_its_name(report):
    (access,) = (each for each in report["access"] if each["principal"] == "spare")
    assert (access["role"], access["scope"]) == ("Storage Blob Data Contributor", "[unknown]")


def test_an_identity_is_named_by_its_component(review, report):
    assert {each["principal"] for each in report["access"]} == {"admin", "reader", "spare", "train"}
    assert "-identity`" not in run_report(review.environment, review.changed).stdout


@pytest.mark.parametrize("role", [OWNER, ROLE_GUIDS["Contributor"], USER_ACCESS_ADMINISTRATOR, RBAC_ADMINISTRATOR])
@pytest.mark.parametrize(
    ("scope", "scope_type"),
    [
        ("/", None),
        ("/providers/Microsoft.Management/managementGroups/all", None),
        (SUBSCRIPTION, None),
        (SUBSCRIPTION.lstrip("/"), None),
        (seed.GROUP, None),
        (UNKNOWN, "azure-native:resources:ResourceGroup"),
    ],
)
def test_a_privileged_role_on_a_group_or_more_is_a_warning(review, role, scope, scope_type):
    report = json_report(NO_LOGIN, grant(review, role, scope, scope_type), "--fail-on", "warning")
    assert findings(report, "warning") == [("admin", "privileged-role")]
    assert failure_codes(report) == ["gate-failed"]
    assert role not in report["access"][0]["role"]


@pytest.mark.parametrize(
    ("role", "scope", "scope_type"),
    [
        (ROLE_GUIDS["Reader"], SUBSCRIPTION, None),
        (OWNER, str(seed.WORKSPACE), None),
        (USER_ACCESS_ADMINISTRATOR, str(seed.LAKE), None),
        (OWNER, UNKNOWN, "azure-native:machinelearningservices:Workspace"),
    ],
)
def test_a_modest_role_or_a_narrow_scope_passes(review, role, scope, scope_type):
    assert json_report(NO_LOGIN, grant(review, role, scope, scope_type), *ALL_GATES)["failures"] == []


def test_a_role_that_writes_data_on_a_new_group_is_account_wide(review):
    role = ROLE_GUIDS["Storage Blob Data Contributor"]
    report = json_report(NO_LOGIN, grant(review, role, UNKNOWN, "azure-native:resources:ResourceGroup"))
    assert findings(report, "warning") == [("admin", "account-wide-write")]


def test_contributor_on_a_group_is_privileged_and_account_wide(review):
    report = json_report(NO_LOGIN, grant(review, ROLE_GUIDS["Contributor"], seed.GROUP))
    assert findings(report, "warning") == [("admin", "privileged-role")]
    assert report["access"][0]["account_wide_write"]


def test_a_public_address_is_shown_and_its_absence_is_not(review, report):
    risky = {
        (name, field["name"]) for name, each in changes(report).items() for field in each["fields"] if field["risky"]
    }
    assert risky == {("public", "enable_node_public_ip"), ("train", "enable_node_public_ip")}
    comment = run_report(review.environment, review.changed).stdout
    assert re.findall(r"enable_node_public_ip=(\w+)`", comment.partition("### Notices")[0]) == ["true", "true"]


@pytest.mark.parametrize("logged_in", [True, False])
def test_existing_computes_get_notices_that_fail_no_gate(review, logged_in):
    report = json_report(review.environment if logged_in else NO_LOGIN, review.unchanged, *ALL_GATES)
    notices = dict(findings(report, "info"))
    assert notices.pop("ageing") in ("size-retiring", "size-retired")
    assert notices == {"open": "ssh-open"}
    assert (report["changes"], report["failures"]) == ([], [])


def test_a_retired_size_that_the_region_no_longer_offers_gets_a_notice(review, monkeypatch):
    monkeypatch.setitem(EmulatedOutside(review.azure).record("ageing")["settings"], "vmSize", "STANDARD_NC6")
    report = json_report(review.environment, review.unchanged, *ALL_GATES)
    assert ("ageing", "size-not-offered") in findings(report, "info")
    assert report["failures"] == []


@pytest.mark.parametrize(
    ("name", "failures"), [("drifted", ["gate-failed"]), ("vanished", ["gate-failed"]), ("ignored", []), ("tagged", [])]
)
def test_the_drift_gate_fails_only_on_what_up_would_undo(story, name, failures):
    report = json_report(story.environment, only_steps(story.changed, name), "--fail-on", "drift")
    assert failure_codes(report) == failures


def test_drift_that_ignore_changes_covers_is_a_notice(story):
    report = json_report(story.environment, only_steps(story.changed, "ignored"), *ALL_GATES)
    assert (findings(report, "info"), report["failures"]) == ([("ignored", "drift")], [])


def test_a_grant_that_was_deleted_outside_is_drift(review):
    report = json_report(review.environment, review.changed, "--fail-on", "drift")
    assert [each["principal"] for each in report["access"] if each["drift"]] == ["reader"]
    assert failure_codes(report) == ["gate-failed"]


def test_the_drift_gate_needs_a_refresh_unless_the_stack_is_new(story, review):
    assert failure_codes(json_report(NO_LOGIN, story.unchanged, "--fail-on", "drift")) == ["gate-not-checked"]
    assert json_report(NO_LOGIN, only_steps(review.changed, "public"), "--fail-on", "drift")["failures"] == []


def test_a_long_list_is_folded_and_its_risky_items_stay_in_view(review):
    preview = json.loads(only_steps(review.changed, "closed", "public"))
    closed = json.dumps(preview["steps"][0] if "::closed" in preview["steps"][0]["urn"] else preview["steps"][1])
    preview["steps"] += [json.loads(closed.replace("closed", f"closed-{number}")) for number in range(30)]

    comment = run_report(NO_LOGIN, json.dumps(preview)).stdout

    assert len(re.findall(r"\*\* `closed", comment)) == 31
    assert re.findall(r"cluster\*\* `(.*?)`", in_view(comment)) == ["public"]
    assert re.search(r"<summary>\D*31\b", comment)


def test_a_resize_in_the_studio_is_no_saving_when_the_program_follows_it(review, monkeypatch):
    monkeypatch.setitem(EmulatedOutside(review.azure).record("open")["settings"], "vmSize", "STANDARD_DS3_V2")
    preview = json.loads(only_steps(review.unchanged, "open"))
    (step,) = preview["steps"] = [each for each in preview["steps"] if each["op"] == "same"]
    step["op"] = "update"
    step["newState"]["inputs"]["vm_size"] = "Standard_DS3_v2"

    (change,) = json_report(review.environment, json.dumps({**preview, "changeSummary": {"update": 1}}))["changes"]

    assert change["cost"]["before"] == change["cost"]["after"] is not None


def test_a_shared_limit_is_reported_once_and_on_the_limit(review):
    set_limit(review.azure.cloud.world, "standardDDSv5Family", 64)
    try:
        report = json_report(review.environment, review.changed)
    finally:
        set_limit(review.azure.cloud.world, "standardDDSv5Family", 1000)

    assert [name for name, code in findings(report, "warning") if code == "quota-shared"] == [
        "standardDDSv5Family in eastus"
    ]

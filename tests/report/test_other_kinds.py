"""The report on instances, workspace quotas, components and `.get`, and on a program that preflight refuses."""

import json

import pytest

from support.reporting import NO_LOGIN, changes, failure_codes, findings, json_report, run_report

RULE_ERRORS = [
    ("h100", "no-quota"),
    ("k80", "size-not-offered"),
    ("too-high", "limit-too-high"),
    ("typo", "subnet-missing"),
]


@pytest.fixture(scope="module")
def report(kinds):
    return json_report(kinds.environment, kinds.warned)


def test_switching_to_and_from_get_shows_what_happens_to_the_managed_compute(report):
    found = changes(report)
    assert [found[name]["action"] for name in ("released", "swapped", "theirs")] == ["forget", "delete", "adopt"]
    assert found["swapped"]["jobs"]["names"] == ["running"]


def test_a_requested_replacement_says_so_and_names_the_queued_job(report):
    forced = changes(report)["forced"]
    assert (forced["action"], forced["jobs"]["names"]) == ("replace", ["queued"])
    (note,) = forced["notes"]
    assert "--replace" in note


@pytest.mark.parametrize(("name", "word"), [("old-box", "disk"), ("lifted", "subscription")])
def test_a_deletion_has_a_note_on_what_else_it_changes(report, name, word):
    (note,) = changes(report)[name]["notes"]
    assert word in note


def test_everything_that_would_fail_the_preview_is_an_error(report):
    errors = {each["name"]: each["code"] for each in report["findings"] if each["level"] == "error"}
    assert errors == dict(RULE_ERRORS)
    assert len(findings(report, "error")) == 4
    assert failure_codes(report) == ["preflight-failed"]


def test_a_relayed_warning_keeps_the_providers_code(kinds, report):
    (code,) = (code for name, code in findings(report, "error") if name == "too-high")
    assert f"[{code}] [would-fail]" in kinds.warned


def test_the_comment_shows_the_code_of_each_finding(kinds, report):
    comment = run_report(kinds.environment, kinds.warned).stdout
    assert "\n- `[no-quota]` `h100`: " in comment
    assert all(f"\n- `[{each['code']}]`" in comment for each in report["findings"] if each["code"] != "jobs-running")


def test_the_report_runs_the_rules_itself(kinds):
    without_warnings = json.dumps({**json.loads(kinds.warned), "diagnostics": []})
    assert sorted(findings(json_report(kinds.environment, without_warnings), "error")) == RULE_ERRORS


def test_with_no_login_the_errors_come_from_the_preview(kinds, report):
    offline = json_report(NO_LOGIN, kinds.warned)
    assert sorted(findings(offline, "error")) == sorted(findings(report, "error"))


@pytest.mark.parametrize("logged_in", [True, False])
def test_a_refused_preview_shows_every_change_beside_every_refusal(kinds, report, logged_in):
    refused = json_report(kinds.environment if logged_in else NO_LOGIN, kinds.failed)

    assert sorted(findings(refused, "error")) == RULE_ERRORS
    assert failure_codes(refused) == ["preflight-failed"]
    actions = {name: each["action"] for name, each in changes(report).items() if name != "forced"}
    assert {name: each["action"] for name, each in changes(refused).items()} == actions


def test_a_warning_without_a_code_is_relayed(kinds):
    preview = json.loads(kinds.warned)
    (urn,) = {each["urn"] for each in preview["steps"] if each["urn"].endswith("::steady")}
    preview["diagnostics"].append({"urn": urn, "severity": "warning", "message": "warning: From Pulumi.\n"})
    assert ("steady", "pulumi-warning") in findings(json_report(NO_LOGIN, json.dumps(preview)), "warning")


def test_headroom_is_measured_against_the_workspaces_new_limits(report):
    (row,) = (row for row in report["headroom"] if "workspace" in row["name"])
    assert row["name"].startswith("standardEASv4Family")
    assert (row["region"], row["limit"], row["left"]) == ("eastus", 32, 32 - 3 * 16)

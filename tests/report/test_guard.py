"""What the report says of the guard: jobs, uses and lost access, on previews that the real engine made."""

import json
import re

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.report.markdown import MARKER
from support.outside import EmulatedOutside
from support.reporting import (
    HOSTILE,
    NO_LOGIN,
    changes,
    failure_codes,
    findings,
    foreign_html,
    json_report,
    only_steps,
    rendered,
    run_report,
    texts,
)
from support.stack import assert_mentions

GUARD_CODES = ("jobs-running", "in-use", "old-compute-stays", "still-named", "deleting-in-use")


@pytest.fixture(scope="module")
def report(guarded):
    return json_report(guarded.environment, guarded.changed)


@pytest.fixture
def faults(guarded):
    yield guarded.azure.faults
    guarded.azure.faults.clear()


def busy_gate(guarded, preview, *names, **variables):
    preview = only_steps(preview, *names) if names else preview
    return json_report({**guarded.environment, **variables}, preview, "--fail-on", "busy")


def guard_warnings(report):
    return sorted(each for each in findings(report, "warning") if each[1] in GUARD_CODES)


def test_uses_are_listed_only_where_the_name_goes_away(report):
    uses = {name: each["uses"] for name, each in changes(report).items() if each["uses"] is not None}
    assert {name: [(use["name"], use["blocks_deletion"]) for use in found] for name, found in uses.items()} == {
        "nightly": [("nightly-run", True)],
        "scoring": [("score/blue", True)],
        "large": [("on-small", True)],
        "new-name": [("paused", False), ("imageBuildCompute", False)],
        "unused": [],
    }
    assert report["failures"] == []


def test_each_thing_is_said_once_with_its_remedy(guarded, report):
    assert guard_warnings(report) == [
        ("found", "jobs-running"),
        ("large", "jobs-running"),
        ("large", "old-compute-stays"),
        ("narrowed", "jobs-running"),
        ("new-name", "still-named"),
        ("new-name", "still-named"),
        ("nightly", "in-use"),
        ("scoring", "in-use"),
        ("secret", "jobs-running"),
        ("secret-identity-grant-data", "jobs-running"),
    ]
    comment = run_report(guarded.environment, guarded.changed).stdout
    once = ["'on-small'", "paused", "score/pipeline", "job-on-small", "job-on-narrowed"]
    once += ["az ml schedule disable --name nightly-run", "az ml batch-deployment update"]
    assert {text: comment.count(text) for text in once} == dict.fromkeys(once, 1)
    assert findings(report, "info") == [(None, "uses-hidden")]


def test_each_list_is_read_once_for_all_removals(guarded):
    since = len(guarded.azure.arm_requests)
    run_report(guarded.environment, guarded.changed)
    lists = [each.path.rpartition("/")[2] for each in guarded.azure.arm_requests[since:]]
    assert [lists.count(name) for name in ("schedules", "batchEndpoints", "deployments", "onlineEndpoints")] == [1] * 4


@pytest.mark.parametrize(
    ("resource", "failures"),
    [
        ("nightly", 1),
        ("scoring", 1),
        ("moved", 2),
        ("narrowed-cluster", 1),
        ("secret-cluster", 1),
        ("found", 1),
        *((name, 0) for name in ("unused", "kept", "resized", "renamed", "widened-cluster", "gains")),
    ],
)
def test_the_gate_fails_on_jobs_and_blocking_uses_alone(guarded, resource, failures):
    assert failure_codes(busy_gate(guarded, guarded.changed, resource)) == ["gate-failed"] * failures


@pytest.mark.parametrize("path", ["/schedules", "/batchEndpoints$", "/deployments", "/onlineEndpoints"])
def test_a_list_that_cannot_be_read_fails_the_gate_for_a_removal_only(guarded, faults, path):
    faults.append(Fault("403", path=path, times=None))
    removal = busy_gate(guarded, guarded.changed, "unused", "renamed")
    assert failure_codes(removal) == ["gate-not-checked"]
    (text,) = texts(removal, "uses-not-checked")
    assert "403" in text
    assert len(texts(removal, "still-named")) == 2
    assert busy_gate(guarded, guarded.changed, "resized", "kept")["failures"] == []
    assert json_report(guarded.environment, guarded.changed)["failures"] == []


def test_like_pulumi_up_the_gate_needs_one_whole_list_of_jobs(guarded, faults):
    faults.append(Fault("403", path="/history/", times=None))
    report = busy_gate(guarded, guarded.changed, "unused", "resized")
    assert failure_codes(report) == []
    assert [each["level"] for each in report["findings"] if each["code"] == "queue-not-checked"] == ["not checked"]

    faults.append(Fault("403", path="/jobs$", times=None))
    report = busy_gate(guarded, guarded.changed, "unused", "resized")
    assert failure_codes(report) == ["gate-not-checked"]
    (text,) = texts(report, "jobs-not-checked")
    assert_mentions(text, "403", "`pulumi up`", "Reader")


@pytest.mark.parametrize(("max_nodes", "failures"), [(0, ["gate-failed"]), (1, [])])
def test_the_gate_fails_on_fewer_nodes_than_jobs_need(guarded, max_nodes, failures):
    preview = json.loads(only_steps(guarded.changed, "widened-cluster"))
    preview["changeSummary"] = {"update": 1}
    preview["steps"] = [each for each in preview["steps"] if each["op"] != "refresh"]
    (step,) = preview["steps"]
    step["op"] = "update"
    step["newState"]["inputs"]["max_nodes"] = max_nodes

    report = busy_gate(guarded, json.dumps(preview))

    (change,) = report["changes"]
    assert failure_codes(report) == failures
    assert ("job-on-widened" in change["risk"]) == bool(failures)


def test_with_no_login_the_previews_warnings_are_relayed_and_the_gate_fails(guarded):
    report = json_report(NO_LOGIN, only_steps(guarded.changed, "moved", "nightly"), "--fail-on", "busy")
    assert guard_warnings(report) == [("large", "jobs-running"), ("large", "old-compute-stays")]
    assert failure_codes(report) == ["gate-failed", "gate-failed", "gate-not-checked"]


def test_a_rename_that_the_preview_refused_is_reported_once(guarded):
    result = run_report(guarded.environment, guarded.refused)
    assert result.exit_code == 1
    assert (result.stdout.count("`[in-use]` `new-name`"), result.stdout.count("'paused'")) == (1, 1)


def test_the_variable_that_forces_a_delete_changes_the_warning_and_not_the_gate(guarded):
    report = busy_gate(guarded, guarded.changed, "nightly", "scoring", AMLCOMPUTE_FORCE="nightly")
    assert guard_warnings(report) == [("nightly", "deleting-in-use"), ("scoring", "in-use")]
    assert_mentions(*report["failures"], "2")


def test_force_in_the_stacks_config_is_taken_from_the_preview(guarded):
    assert guard_warnings(json_report(guarded.environment, guarded.pending_forced)) == [
        ("small", "deleting-in-use"),
        ("small", "jobs-running"),
    ]


def test_a_create_first_replacement_is_one_change_in_any_order_of_steps(guarded, report):
    moved = changes(report)["large"]
    assert (moved["action"], moved["jobs"]["names"], len(moved["notes"])) == ("replace", ["job-on-small"], 1)
    assert "small" not in changes(report)
    detailed = json_report(guarded.environment, guarded.detailed)
    assert {**detailed, "looked_at": ""} == {**report, "looked_at": ""}


@pytest.mark.parametrize("preview", ["pending", "pending_in_steps"])
def test_a_pending_delete_is_a_delete_of_the_old_compute(guarded, preview):
    report = busy_gate(guarded, getattr(guarded, preview))
    (change,) = report["changes"]
    assert (change["name"], change["action"], change["jobs"]["names"]) == ("small", "delete", ["job-on-small"])
    assert findings(report, "warning") == [("small", "jobs-running"), ("small", "old-compute-stays")]
    assert failure_codes(report) == ["gate-failed", "gate-failed"]
    # The guard keeps the old cluster, so it saves nothing yet.
    assert report["cost"]["before"] == report["cost"]["after"]
    assert change["cost"]["before"] == change["cost"]["after"]


def test_a_preview_that_cannot_list_a_pending_delete_does_not_pass_the_gate(guarded):
    assert "computes/small" not in guarded.pending_unlisted
    report = busy_gate(guarded, guarded.pending_unlisted)
    assert (report["changes"], failure_codes(report)) == ([], ["gate-not-checked"])


def test_the_report_finds_a_lost_role_itself_on_a_cluster_that_does_not_change(guarded):
    without_warnings = json.dumps({**json.loads(guarded.changed), "diagnostics": []})
    report = busy_gate(guarded, without_warnings, "narrowed-cluster", "widened-cluster")
    assert (report["changes"], failure_codes(report)) == ([], ["gate-failed"])
    (text,) = texts(report, "jobs-running")
    assert_mentions(text, "job-on-narrowed", "Storage Blob Data Reader")


def test_a_secret_grant_is_covered_by_the_previews_warning(guarded, report):
    without_warnings = json_report(guarded.environment, json.dumps({**json.loads(guarded.changed), "diagnostics": []}))

    assert ("secret", "jobs-running") in guard_warnings(report)
    assert ("secret", "jobs-running") not in guard_warnings(without_warnings)


def test_without_unchanged_steps_the_previews_warning_of_a_lost_role_fails_the_gate(guarded):
    report = busy_gate(guarded, guarded.no_sames, "narrowed-cluster", "unused")
    assert guard_warnings(report) == [("narrowed-cluster", "jobs-running")]
    assert failure_codes(report) == ["gate-failed"]


def test_an_adoption_that_takes_an_identity_away_names_it(report):
    found = changes(report)["found"]
    assert found["action"] == "adopt"
    assert_mentions(found["risk"], "job-on-found", seed.IDENTITY.rpartition("/")[2])


def test_damaged_grants_are_an_invalid_preview(guarded):
    report = json_report(NO_LOGIN, guarded.changed.replace('"principal"', '"lost"'))
    assert findings(report, "error") == [(None, "invalid-preview")]


@pytest.mark.parametrize("enabled", [True, False])
def test_names_from_azure_stay_text(guarded, enabled):
    outside = EmulatedOutside(guarded.azure)
    outside.add_schedule("odd", "unused", enabled=enabled)
    guarded.azure.cloud.world.require(f"{outside.workspace}/schedules/odd")["name"] = HOSTILE
    try:
        comment = run_report(guarded.environment, only_steps(guarded.changed, "unused")).stdout
    finally:
        outside.remove("schedules/odd")
    tokens = rendered(comment.removeprefix(MARKER))
    assert "@team" in comment
    assert "\u202e" not in comment
    assert not {each.type for each in tokens} & {"link_open", "image", "em_open"}
    assert foreign_html(tokens) == []
    assert not re.search(r"[@#<`|\\]|://|:tada:", " ".join(each.content for each in tokens if each.type == "text"))


def test_a_long_list_of_uses_is_named_in_full(guarded):
    outside = EmulatedOutside(guarded.azure)
    names = [f"many-{number:02}" for number in range(12)]
    for name in names:
        outside.add_schedule(name, "unused")
    try:
        comment = run_report(guarded.environment, only_steps(guarded.changed, "unused")).stdout
    finally:
        for name in names:
            outside.remove(f"schedules/{name}")
    assert_mentions(comment, *names)

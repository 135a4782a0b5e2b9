"""`amlcompute report` on previews that the real engine made."""

import copy
import json
import re
import subprocess
import sys
from datetime import datetime, timezone
from unittest import mock

import pytest

from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.model.planning.state import State
from pulumi_amlcompute.model.planning.upgrades import FIRST_RELEASE_ARGUMENTS
from pulumi_amlcompute.report.markdown import MARKER
from support.capacity import set_limit, use_recorded_capacity
from support.outside import writes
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
)
from support.shared import REPOSITORY, needs_shared

D8, T4, A100 = "Standard_D8ds_v5", "Standard_NC4as_T4_v3", "Standard_NC24ads_A100_v4"
ACTIONS = {
    "train": "replace",
    "badge": "update",
    "gone": "delete",
    "locked": "replace",
    "aks": "detach",
    "kept": "forget",
    "legacy": "adopt",
    "drifted": "update",
    "tagged": "update",
    **dict.fromkeys(["cap", "dev-box", "spot", "vanished"], "create"),
}
# Size, tier, minimum and maximum nodes. Of D8: steady, drifted, kept, tagged, badge, locked, ignored, legacy, and then
# gone (before), or vanished and dev-box (after).
FLEET_BEFORE = [(T4, "Standard", 0, 4), (D8, "Standard", 1, 2 + 2 + 1 + 1 + 1 + 1 + 3 + 2 + 3)]
FLEET_AFTER = [
    (A100, "Standard", 1, 8),
    (D8, "Standard", 2, 2 + 4 + 1 + 1 + 1 + 1 + 3 + 6 + 1 + 1),
    (D8, "LowPriority", 0, 5),
]


@pytest.fixture(scope="module")
def report(story):
    return json_report(story.environment, story.changed)


@pytest.fixture(scope="module")
def comment(story):
    return run_report(story.environment, story.changed).stdout


@pytest.fixture
def world(story):
    """The emulator's world. Its capacity and the faults are put back after the test."""
    world = story.azure.cloud.world
    saved = copy.deepcopy((world.sizes, world.usages))
    yield world
    world.sizes, world.usages = saved
    story.azure.faults.clear()


def fields(report, name):
    return {each["name"]: (each["old"], each["new"]) for each in changes(report)[name]["fields"]}


def flagged(report, flag):
    return {(each["name"], field["name"]) for each in report["changes"] for field in each["fields"] if field[flag]}


def not_checked_text(report):
    return " ".join(each["text"] for each in report["findings"] if each["level"] == "not checked")


def test_each_change_has_its_action_and_the_riskiest_come_first(report, comment):
    assert [(each["name"], each["action"]) for each in report["changes"]] == list(ACTIONS.items())
    assert report["failures"] == []
    marker, verdict = comment.splitlines()[:2]
    assert marker == MARKER
    total = sum(len(report[key]) for key in ("changes", "access", "other_changes"))
    assert re.findall(r"\d+", verdict) == [str(total), "4"]
    assert len(verdict) < 60
    destructive = comment.split("### ")[1]
    assert re.findall(r"^\| \*\*.*?\*\* `(.*?)`", destructive, re.MULTILINE) == ["train", "gone", "locked", "aks"]


def test_fields_show_old_and_new_and_what_forces_a_replacement(report, comment):
    assert fields(report, "train") == {"vm_size": (T4, A100), "min_nodes": (0, 1), "max_nodes": (4, 8)}
    assert flagged(report, "replaces") == {("train", "vm_size"), ("locked", "admin_user_password")}
    assert fields(report, "tagged") == {
        "tags.team": ("vision", HOSTILE),
        "tags.a|`@b": (None, "c"),
        "description": (None, HOSTILE),
    }
    assert fields(report, "cap")["limits.standardEASv4Family"] == (None, 32)
    assert f"`vm_size`: `{T4}` → `{A100}` (**forces the replacement**)" in comment


def test_adoption_and_drift_are_labelled(report):
    assert fields(report, "legacy") == {"max_nodes": (2, 6)}
    assert fields(report, "drifted") == {"max_nodes": (2, 4)}
    assert flagged(report, "drift") == {("drifted", "max_nodes")}
    assert changes(report)["vanished"]["notes"][0].startswith("Drift")
    assert ("ignored", "drift") in findings(report, "info")


@pytest.mark.parametrize("known_before", [True, False])
def test_an_argument_that_the_refresh_reads_for_the_first_time_is_not_drift(story, monkeypatch, known_before):
    # Pretend that max_nodes is a new argument, which the state before the refresh may not know.
    monkeypatch.setitem(FIRST_RELEASE_ARGUMENTS, "AmlCompute", FIRST_RELEASE_ARGUMENTS["AmlCompute"] - {"max_nodes"})
    preview = json.loads(story.changed)
    for step in preview["steps"]:
        if step["op"] != "refresh" or known_before:
            step.get("oldState", {}).get("outputs", {})["__added_arguments"] = "max_nodes"
            step.get("newState", {}).get("inputs", {})["__added_arguments"] = "max_nodes"

    report = json_report(NO_LOGIN, json.dumps(preview))

    assert fields(report, "drifted") == {"max_nodes": (2, 4)}
    assert (("drifted", "max_nodes") in flagged(report, "drift")) == known_before
    assert (("ignored", "drift") in findings(report, "info")) == known_before


def test_jobs_are_named_only_where_the_change_endangers_them(report, comment):
    jobs = {name: each["jobs"]["names"] for name, each in changes(report).items() if each["jobs"]}
    assert jobs == {"train": ["epoch-1", "epoch-2"], "badge": ["@everyone"], "gone": [], "locked": [], "aks": []}
    assert comment.count("epoch-1") == 1
    assert "unaffected" not in comment
    looked_at = datetime.fromisoformat(report["looked_at"].replace("Z", "+00:00"))
    assert abs(datetime.now(timezone.utc) - looked_at).total_seconds() < 600
    assert re.search(r"Azure was read at \d{4}-\d\d-\d\d [\d:]{8} UTC", comment)


def test_a_login_that_may_not_list_jobs_counts_the_nodes(story, world):
    story.azure.faults += [Fault("403", "POST", times=None), Fault("403", path="/history/|/jobs$", times=None)]
    report = json_report(story.environment, story.changed)
    assert changes(report)["train"]["jobs"] == {"names": [], "busy_nodes": 2}
    assert "queued jobs" in not_checked_text(report)


def test_the_report_writes_nothing_and_reads_each_fact_once(story):
    since = len(story.azure.arm_requests)
    run_report(story.environment, story.changed)
    assert writes(story.azure, since) == []
    lists = [each.path.rpartition("/")[2] for each in story.azure.arm_requests[since:]]
    assert [lists.count(name) for name in ("vmSizes", "usages", "quotas")] == [1, 1, 1]


def monthly_cost(world, fleet, column, pick):
    def hourly(name, tier):
        (size,) = (each for each in world.sizes if each["name"] == name)
        prices = size["estimatedVMPrices"]["values"]
        return pick(each["retailPrice"] for each in prices if (each["osType"], each["vmTier"]) == ("Linux", tier))

    return pytest.approx(sum(730 * hourly(*each[:2]) * each[column] for each in fleet), abs=0.05)


@needs_shared
def test_costs_are_the_sums_of_the_recorded_prices(story, world):
    use_recorded_capacity(world)
    linux = [[p["vmTier"] for p in s["estimatedVMPrices"]["values"] if p["osType"] == "Linux"] for s in world.sizes]
    twice = next(size["name"] for size, tiers in zip(world.sizes, linux, strict=True) if tiers.count("Standard") == 2)
    preview = story.changed.replace(A100, twice)
    after = [(twice, *FLEET_AFTER[0][1:]), *FLEET_AFTER[1:]]

    cost = json_report(story.environment, preview)["cost"]

    for side, fleet in (("before", FLEET_BEFORE), ("after", after)):
        for key, column in (("at_min", 2), ("at_max", 3)):
            assert cost[side][key]["low"] == monthly_cost(world, fleet, column, min)
            assert cost[side][key]["high"] == monthly_cost(world, fleet, column, max)
    low, high = cost["after"]["at_max"]["low"], cost["after"]["at_max"]["high"]
    assert low < high
    assert f" {low:,.2f} to {high:,.2f} USD" in run_report(story.environment, preview).stdout


def test_a_missing_price_gives_no_total(story, world):
    world.sizes = [each for each in world.sizes if each["name"] != T4]
    report = json_report(story.environment, story.changed)
    assert report["cost"]["before"] is None
    assert report["cost"]["after"]["at_max"]["high"] == monthly_cost(world, FLEET_AFTER, 3, max)
    assert T4 in not_checked_text(report)


def test_headroom_counts_the_whole_fleet_and_what_others_use(story, world):
    set_limit(world, "standardNCADSA100v4Family", 200, used=48)
    rows = {each["name"].lower(): each for each in json_report(story.environment, story.changed)["headroom"]}
    promised = {name: each["promised"] for name, each in rows.items()}
    assert promised == {
        "standardncadsa100v4family in eastus": 8 * 24,
        "standard ncasv3_t4 family in eastus": 0,
        "standardddsv5family in eastus": 21 * 8,
        "all dedicated cores in eastus": 8 * 24 + 21 * 8,
        "low-priority cores in eastus": 5 * 8,
        "subnet vnet/default": 8 + 2,
    }
    assert next(iter(rows.values()))["left"] == 200 - 8 * 24 - 48
    assert rows["subnet vnet/default"]["left"] == 251 - 10


@pytest.mark.parametrize(("limit", "is_shown"), [(100, True), (240, True), (241, False)])
def test_only_a_limit_that_is_near_or_passed_is_shown_with_its_region(story, world, limit, is_shown):
    set_limit(world, "standardNCADSA100v4Family", limit, used=0)
    comment = run_report(story.environment, story.changed).stdout
    assert (f"Family | eastus | {limit} cores | 0 | 192 |" in comment) == is_shown
    assert "addresses |" not in comment


def test_the_change_in_cost_comes_before_every_section(report, comment):
    before, after = (report["cost"][side] for side in ("before", "after"))
    for nodes in ("at_min", "at_max"):
        assert f"{after[nodes]['high'] - before[nodes]['high']:+,.2f}" in comment.partition("### ")[0]


def test_access_is_named_by_role_and_container(report, comment):
    rows = {
        (each["action"], each["role"], each["scope"].rpartition("/")[2], each["account_wide_write"])
        for each in report["access"]
    }
    assert rows == {
        ("lose", "Storage Blob Data Reader", "datasets", False),
        ("gain", "Storage Blob Data Reader", "models", False),
        ("gain", "Storage Blob Data Reader", "lake", False),
        ("gain", "Storage Blob Data Contributor", "models", False),
        ("gain", "Storage Blob Data Contributor", "lake", True),
    }
    assert "| `train` | loses Storage Blob Data Reader on `lake/datasets`<br>gains " in comment
    assert comment.count("`lake` **(account-wide write)**") == 1


def test_users_text_stays_text(comment):
    tokens = rendered(comment.removeprefix(MARKER))
    assert not {each.type for each in tokens} & {"link_open", "image", "em_open"}
    assert [each.content for each in tokens if each.type == "fence" and "@" in each.content] == []
    assert foreign_html(tokens) == []
    assert {each.tag for each in tokens if each.type == "heading_open"} == {"h2", "h3"}
    outside_code = " ".join(each.content for each in tokens if each.type == "text")
    assert not re.search(r"[@#<`|\\]|://|:tada:", outside_code)
    spelled = HOSTILE.replace("\n", "\\n").replace("\u202e", "\\u202e")
    # A tag and a description, and an identity in its warning, its access and its own change.
    assert [each.content for each in tokens if each.type == "code_inline"].count(spelled) == 5
    assert "\u202e" not in comment


def test_pulumis_display_options_change_nothing(story, report):
    assert {**json_report(story.environment, story.detailed), "looked_at": ""} == {**report, "looked_at": ""}


def test_secrets_stay_hidden_even_where_pulumi_has_not_masked_them(story, report, comment):
    unmasked = story.changed.replace('"[secret]"', '"hunter2"')
    assert "hunter2" in unmasked
    outputs = [run_report(story.environment, unmasked, "--output", each).stdout for each in ("markdown", "json")]
    assert all("admin_user_password" in each and "hunter2" not in each for each in [comment, *outputs])
    assert fields(report, "locked") == {"admin_user_password": ("[secret]", "[secret]")}
    assert ("locked", "not-checked") in findings(report, "not checked")
    assert "description" in not_checked_text(report)


def test_with_no_login_it_reports_the_changes_and_what_the_preview_found(story):
    since = len(story.azure.requests)
    report = json_report(NO_LOGIN, story.changed)
    assert {name: each["action"] for name, each in changes(report).items()} == ACTIONS
    assert (report["failures"], report["looked_at"], report["cost"]["after"]) == ([], None, None)
    assert all(subject in not_checked_text(report) for subject in ("running jobs", "cost"))
    assert "max_nodes: 2 -> 6" in next(each["text"] for each in report["findings"] if each["code"] == "adopting")
    assert len(story.azure.requests) == since


def test_checks_that_one_cause_prevented_share_a_line(story):
    lines = run_report(NO_LOGIN, story.changed).stdout.partition("### Not checked")[2].splitlines()
    (line,) = (each for each in lines if "quota headroom" in each)
    assert line.startswith("- `[not-checked]` ")
    assert all(subject in line for subject in ("cost", "the VM size"))


def test_a_refused_login_is_explained_in_the_log_only(story):
    result = run_report({**story.environment, "ARM_CLIENT_SECRET": "hunter2-wrong"}, story.changed)
    (code,) = re.findall(r"^warning: (\[[a-z-]+\]) ", result.stderr)
    assert code not in result.stdout
    assert "`[not-checked]`" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


def test_a_refused_read_is_not_checked_and_fails_nothing(story, world):
    story.azure.faults.append(Fault("403", path="/locations/", times=None))
    result = run_report(story.environment, story.changed)
    assert result.exit_code == 0
    assert len(re.findall(r"\[not-checked\].* sizes .*403 AuthorizationFailed", result.stdout)) == 1


def test_no_changes_passes_every_gate_and_names_what_the_preview_lacks(story):
    report = json_report(story.environment, story.unchanged, "--fail-on", "delete,replace,busy,warning")
    assert (report["verdict"], report["failures"]) == ("No changes, not everything checked.", [])
    assert "--show-sames" in not_checked_text(report)
    assert failure_codes(json_report(story.environment, story.unchanged, "--cost-limit", 1e9)) == ["gate-not-checked"]


@pytest.mark.parametrize("gate", ["delete", "REPLACE", "busy", "warning"])
def test_a_gate_fails_on_what_it_names(story, gate):
    report = json_report(story.environment, story.changed, "--fail-on", gate)
    (failure,) = report["failures"]
    count = len(findings(report, "warning")) if gate == "warning" else 2
    assert re.match(rf"\[gate-failed\] .*--fail-on {gate.lower()}\b.*\b{count}\b", failure)
    assert report["verdict"].startswith("Blocked: ")


def remove_prices(world, tier):
    for size in world.sizes:
        prices = size["estimatedVMPrices"]
        prices["values"] = [each for each in prices["values"] if each["vmTier"] != tier]


def test_only_a_cost_with_low_priority_nodes_is_an_estimate(story, report):
    estimated = {name for name, each in changes(report).items() if (each["cost"]["after"] or {}).get("estimated")}
    assert estimated == {"spot"}
    assert (report["cost"]["before"]["estimated"], report["cost"]["after"]["estimated"]) == (False, True)
    assert changes(report)["spot"]["cost"]["ceiling"]["high"] == 5 * 0.45 * 730

    lines = run_report(story.environment, story.changed).stdout.splitlines()
    summary, row = (line for line in lines if "Spot" in line)
    assert f"{report['cost']['ceiling']['high']:,.2f}" in summary
    assert "`spot`" in row


def test_the_cost_limit_needs_no_spot_price(story, world):
    remove_prices(world, "LowPriority")
    report = json_report(story.environment, story.changed, "--cost-limit", 1e9)
    assert (report["cost"]["after"], report["failures"]) == (None, [])


def test_the_cost_limit_is_not_checked_without_a_dedicated_price(story, world):
    remove_prices(world, "Standard")
    report = json_report(story.environment, only_steps(story.changed, "spot"), "--cost-limit", 1e9)
    assert changes(report)["spot"]["cost"]["after"]["at_max"]["high"] == round(5 * 0.09 * 730, 2)
    assert failure_codes(report) == ["gate-not-checked"]
    assert D8 in not_checked_text(report)


def test_the_cost_limit_is_on_the_month_at_maximum_nodes_and_dedicated_prices(story, world, report):
    most = report["cost"]["ceiling"]["high"]
    all_dedicated = [(size, "Standard", *nodes) for size, _, *nodes in FLEET_AFTER]
    assert most == monthly_cost(world, all_dedicated, 3, max)
    assert most > report["cost"]["after"]["at_max"]["high"]
    assert run_report(story.environment, story.changed, "--cost-limit", most).exit_code == 0
    assert run_report(story.environment, story.changed, "--cost-limit", most - 0.01).exit_code == 1


def test_a_gate_that_cannot_be_checked_fails(story):
    # The first failure is for the jobs that the preview itself warned of.
    report = json_report(NO_LOGIN, story.changed, "--fail-on", "busy", "--cost-limit", 1e9)
    assert failure_codes(report) == ["gate-failed", "gate-not-checked", "gate-not-checked"]


def without(text, key):
    return json.dumps({name: value for name, value in json.loads(text).items() if name != key})


def assert_reports_a_failed_preview(result, code):
    assert result.exit_code == 1
    outcome = "failed" if code == "preview-failed" else "could not be read"
    assert result.stdout.startswith(f"{MARKER}\n## The preview {outcome}")
    assert f"### Errors\n\n- `[{code}]`" in result.stdout


def test_a_failed_preview_never_reads_as_no_changes(kinds):
    crashed = json.loads(kinds.failed)
    crashed["diagnostics"] = [{"severity": "error", "message": "error: KeyError: 'team'"}]
    assert_reports_a_failed_preview(run_report(NO_LOGIN, json.dumps(crashed)), "preview-failed")


@pytest.mark.parametrize(
    ("damage", "code", "named"),
    [
        (lambda text: "", "empty-file", ""),
        (lambda text: "error: no stack selected\n", "empty-file", ""),
        (lambda text: text[: len(text) // 2], "truncated-json", "line"),
        (lambda text: text + text, "invalid-json", "line"),
        (lambda text: "{}", "invalid-preview", "steps"),
        (lambda text: "[1]", "invalid-preview", ""),
        (lambda text: without(text, "steps"), "invalid-preview", "steps"),
        (lambda text: without(text, "changeSummary"), "invalid-preview", "changeSummary"),
        (lambda text: text.replace('"op": "delete"', '"op": "erase"'), "invalid-preview", "delete"),
        (lambda text: text.replace('"newState"', '"lost"'), "invalid-preview", "newState"),
        (lambda text: text.replace('"max_nodes": 8', '"max_nodes": []'), "invalid-preview", "max_nodes"),
        (lambda text: text.replace('"max_nodes": 8', '"max_nodes": "hunter2"'), "invalid-preview", "max_nodes"),
        (lambda text: text.replace('"workspace_id": "/', '"workspace_id": "'), "invalid-preview", "workspace_id"),
        (lambda text: text.replace('"subnet_id": "/', '"subnet_id": "'), "invalid-preview", "subnet_id"),
        (lambda text: text.replace('"compute_name"', '"lost"'), "invalid-preview", "compute_name"),
        (lambda text: text.replace('"limits"', '"lost"'), "invalid-preview", "limits"),
        (lambda text: text.replace('"__kind"', '"lost"'), "invalid-preview", "__kind"),
    ],
)
def test_a_damaged_preview_gives_an_error_that_names_the_file(story, tmp_path, damage, code, named):
    file = tmp_path / "dev.json"
    file.write_text(damage(story.changed))

    result = run_report(NO_LOGIN, "", file)

    assert_reports_a_failed_preview(result, code)
    message = result.stderr.splitlines()[0]
    assert message.startswith(f"error: [{code}] {file}")
    assert named in message
    assert "hunter2" not in result.stdout + result.stderr


def test_a_preview_from_a_newer_release_is_refused(story):
    report = json_report(NO_LOGIN, re.sub(r'"__version": \d+', '"__version": 99', story.changed))
    (finding,) = report["findings"]
    assert (finding["code"], failure_codes(report)) == ("state-too-new", ["preview-failed"])
    assert "99" in finding["text"]


@pytest.mark.parametrize("bug", [KeyError, TypeError, ValueError, AttributeError])
def test_a_bug_is_not_reported_as_a_damaged_preview(story, bug):
    with mock.patch.object(State, "from_properties", side_effect=bug), pytest.raises(bug):
        run_report(NO_LOGIN, story.changed)


def test_an_error_of_several_lines_keeps_them(kinds):
    preview = json.loads(kinds.failed)
    preview["diagnostics"].append({"severity": "error", "message": f"error: Traceback:\n  ```\n{HOSTILE}"})
    tokens = rendered(run_report(NO_LOGIN, json.dumps(preview)).stdout.removeprefix(MARKER))
    last = [each.content for each in tokens if each.type == "fence"][-1]
    assert last == f"Traceback:\n  ```\n{HOSTILE}\n".replace("\u202e", "\\u202e")


def test_declaring_a_compute_in_another_stack_does_not_hide_its_deletion(story, kinds, tmp_path):
    (tmp_path / "a.json").write_text(story.changed)
    (tmp_path / "b.json").write_text(kinds.warned.replace('"compute_name": "k80"', '"compute_name": "gone"'))
    report = json_report(NO_LOGIN, "", tmp_path / "a.json", tmp_path / "b.json")
    assert [each["action"] for each in report["changes"] if each["name"] == "gone"] == ["delete", "create"]


def test_files_of_several_stacks_give_one_comment(story, kinds, tmp_path):
    (tmp_path / "a.json").write_bytes(f"warning: old\n{story.changed}".replace("\n", "\r\n").encode("utf-16"))
    (tmp_path / "b.json").write_text(re.sub(r'("max_nodes": )(\d+)', r'\1"\2"', kinds.warned.replace('"op"', '"Op"')))
    result = run_report(story.environment, "", *(tmp_path / name for name in ("a.json", "b.json", "c.json")))
    assert result.exit_code == 1
    assert re.match(r"## The preview could not be read.*\d+ destructive", result.stdout.splitlines()[1])
    assert "`train` in `test/sandbox`" in result.stdout
    assert "`[no-quota]` `h100` in `test/other`: " in result.stdout
    assert "[unreadable-file]" in result.stdout
    assert "[unreadable-file]" in result.stderr


@pytest.mark.parametrize(("model", "all_named"), [("gone", True), ("tagged", False), ("train-cluster", False)])
def test_500_clusters_fit_in_one_comment(story, model, all_named):
    preview = json.loads(story.changed)
    (step,) = (each for each in preview["steps"] if each["urn"].endswith(f"::{model}") and each["op"] != "refresh")
    name = model.removesuffix("-cluster")
    text = re.sub(rf'(::|"compute_name": "){name}', r"\1NAME", json.dumps(step))
    preview["steps"] += [json.loads(text.replace("NAME", f"cluster-{n:03}")) for n in range(500)]

    # Only the changes are at stake here, and 500 look-ups of clusters that do not exist would wait for ARM's limit.
    comment = run_report(NO_LOGIN, json.dumps(preview, indent=4)).stdout

    assert len(comment.encode()) < 65_536
    named = set(re.findall(r"\*\* `(cluster-\d+)`", comment))
    left_out = sum(map(int, re.findall(r"\.\.\. and (\d+) more", comment)))
    assert len(named) + left_out >= 500
    assert len(named) == 500 if all_named else len(named) > 100
    assert all(f"### {title}" in comment for title in ("Destructive changes", "Access", "Not checked"))


def test_the_command_succeeds_if_its_output_pipe_is_closed(story):
    command = [f"{sys.prefix}/bin/amlcompute", "report"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=story.environment, **pipes) as process:
        process.stdout.close()
        process.stdin.write(story.changed.encode())
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_documented_json_keys_are_the_real_ones(report):
    def keys(value):
        if isinstance(value, dict):
            return {*value, *(key for name, item in value.items() if name not in ("old", "new") for key in keys(item))}
        return {key for item in value for key in keys(item)} if isinstance(value, list) else set()

    section = (REPOSITORY / "docs" / "report.md").read_text().partition("## JSON")[2].partition("\n## ")[0]
    assert keys(report) <= set(re.findall(r"`(\w+)`", section))

"""The cost of each compute, its split by a tag, and the gate on what a change newly opens."""

import json

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.diagnostics import CannotCheck
from pulumi_amlcompute.model.planning.idle_hours import count_billed_hours_when_unused
from pulumi_amlcompute.model.planning.machines import Machines
from pulumi_amlcompute.model.schema.kinds import SPECS
from support.outside import EmulatedOutside
from support.reporting import (
    HOSTILE,
    NO_LOGIN,
    changes,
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

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
SECRET = "[secret]"
CLUSTER, INSTANCE = "AmlCompute", "ComputeInstance"
IP, SSH, AUTH = "enable_node_public_ip", "remote_login_port_public_access", "disable_local_auth"
PRIVATE = {IP: False, "subnet_id": str(seed.SUBNET)}
WITH_KEY = {SSH: "Enabled", "admin_user_ssh_key": "ssh-rsa AAAA"}
START = {"action": "start", "cron": "0 8 * * 1-5"}
STOP = {"action": "stop", "cron": "0 18 * * *"}
IDLE = "idle_minutes_before_shutdown"


def compute_step(op, old=None, new=None, name="it", kind=CLUSTER):
    """Return a step for one of our computes. `old` and `new` are the program's arguments."""

    def complete(arguments):
        if arguments is None:
            return None
        given = {"workspace_id": str(seed.WORKSPACE), "compute_name": name, "vm_size": "Standard_D8ds_v5", **arguments}
        return {**SPECS[kind].complete(given), "__kind": kind}

    resource_type = f"pulumi-python:dynamic/amlcompute:{kind}"
    return other_step(op, resource_type, complete(old), complete(new), name, outputs=complete(old))


def tagged(op, name, old=None, new=None):
    return compute_step(op, *(None if tags is None else {"tags": tags} for tags in (old, new)), name=name)


def amount(cost, side, nodes="at_max"):
    return cost[side][nodes]["high"] if cost[side] else 0


def split(report):
    """Return the parts by value, once they are seen to add up to the total, as the computes must too."""
    parts = {each["value"]: each for each in report["cost_by"]["values"]}
    for items in (parts.values(), report["computes"]):
        for side in ("before", "after"):
            for nodes in ("at_min", "at_max"):
                total = sum(amount(each["cost"], side, nodes) for each in items)
                assert total == pytest.approx(report["cost"][side][nodes]["high"])
    return parts


def names(parts):
    return {value: [each["name"] for each in part["computes"]] for value, part in parts.items()}


def test_a_real_preview_is_split_and_a_changed_tag_moves_its_cost(story):
    report = json_report(story.environment, story.changed, "--cost-by", "TEAM")
    parts = split(report)
    assert set(parts) == {"vision", HOSTILE, None}
    assert amount(parts["vision"]["cost"], "before") == amount(parts[HOSTILE]["cost"], "after") > 0
    assert amount(parts["vision"]["cost"], "after") == amount(parts[HOSTILE]["cost"], "before") == 0
    assert {"steady", "gone", "dev-box"} <= {each["name"] for each in report["computes"]}
    tokens = rendered(run_report(story.environment, story.changed, "--cost-by", "team").stdout)
    assert not foreign_html(tokens[1:])
    assert not [each for each in tokens if each.type == "link_open"]


def test_every_compute_of_several_stacks_has_exactly_one_value(story, tmp_path):
    first = preview_of(
        tagged("create", "upper", new={"Team": "a"}),
        tagged("create", "other-case", new={"team": "A"}),
        tagged("create", "empty", new={"team": ""}),
        tagged("create", "later", new={"team": UNKNOWN}),
        tagged("create", "all-later", new=UNKNOWN),
        tagged("update", "hidden", {"team": "hunter2"}, {"team": SECRET}),
    )
    second = preview_of(tagged("create", "lower", new={"team": "a", "x": UNKNOWN}), tagged("create", "none", new={}))
    (tmp_path / "prod.json").write_text(second.replace(":dev::", ":prod::"))
    report = json_report(story.environment, first, "-", tmp_path / "prod.json", "--cost-by", "team")
    assert names(split(report)) == {
        "a": ["upper", "lower"],
        "A": ["other-case"],
        "": ["empty"],
        "[unknown]": ["all-later", "later"],
        SECRET: ["hidden"],
        None: ["none"],
    }
    assert "hunter2" not in json.dumps(report)


def test_a_tag_that_only_azure_has_counts_unless_it_may_be_a_secret(story):
    outside = EmulatedOutside(story.azure)
    outside.make("inherits", size="Standard_D8ds_v5", tags={"Team": "hunter2"})
    try:
        adopts = compute_step("create", new={"adopt": True, "compute_name": "inherits"})
        report = json_report(story.environment, preview_of(adopts), "--cost-by", "team")
        assert list(split(report)) == ["hunter2"]
        both = preview_of(adopts, tagged("delete", "inherits", SECRET))
        assert list(split(json_report(story.environment, both, "--cost-by", "team"))) == [SECRET]
    finally:
        outside.delete("inherits")


def test_many_values_are_folded_below_the_total(story):
    steps = [tagged("same", f"c{n}", *[{"team": f"{n:03}" * 80}] * 2) for n in range(300)]
    comment = run_report(story.environment, preview_of(*steps), "--cost-by", "team").stdout
    assert len(comment.encode()) < 65_536
    assert in_view(comment).count(" USD |") == 2 * 11


def test_a_split_needs_a_name_and_every_compute(story):
    assert run_report(NO_LOGIN, story.changed, "--cost-by", " ").exit_code == 2
    assert json_report(story.environment, story.unchanged, "--cost-by", "team")["cost_by"] is None
    assert list(split(json_report(story.environment, story.changed, "--cost-by", "absent"))) == [None]


@pytest.mark.parametrize(
    ("values", "hours_a_year"),
    [
        ({}, 8760),
        ({IDLE: 30}, 0),
        ({"schedules": [STOP]}, 0),
        ({"schedules": [START]}, 8760),
        ({"schedules": [START, {**STOP, "enabled": False}]}, 8760),
        ({"schedules": [START, STOP]}, 261 * 10),
        ({"schedules": [START, STOP], IDLE: 30}, 261 / 2),
        ({"schedules": [{**START, "cron": "0 0 * * *"}, STOP]}, 365 * 18),
        ({"schedules": [{**START, "cron": "0 22 * * Sunday"}, STOP]}, 52 * 20),
        ({"schedules": [{"action": "start", "frequency": "day", "hours": [20], "minutes": [30]}, STOP]}, 365 * 21.5),
    ],
)
def test_idle_hours(values, hours_a_year):
    assert count_billed_hours_when_unused(Machines(INSTANCE, values)) == pytest.approx(hours_a_year / 12)


@pytest.mark.parametrize(
    "start",
    [{**START, "time_zone": "Tokyo Standard Time"}, {"action": "start", "frequency": "hour"}, {**START, "cron": 1}],
)
def test_irregular_schedules_are_not_guessed(start):
    with pytest.raises(CannotCheck):
        count_billed_hours_when_unused(Machines(INSTANCE, {"schedules": [start, STOP]}))


def test_an_idle_instance_costs_only_the_hours_that_it_runs(story):
    instances = {
        "always": {},
        "office": {"schedules": [START, STOP]},
        "stops": {IDLE: 30},
        "blocked": {IDLE: 30, "identity_ids": [str(seed.IDENTITY)]},
        "hidden": {"schedules": SECRET},
    }
    steps = [compute_step("create", new=new, name=name, kind=INSTANCE) for name, new in instances.items()]
    report = json_report(story.environment, preview_of(*steps))
    costs = {each["name"]: each["cost"] for each in report["computes"]}
    (full,) = {amount(each, "after") for each in costs.values()}
    shares = {name: round(amount(each, "after", "at_min") / full, 2) for name, each in costs.items()}
    assert shares == {"always": 1, "office": 0.3, "stops": 0, "blocked": 1, "hidden": 1}
    assert ("hidden", "not-checked") in findings(report, "not checked")


@pytest.mark.parametrize(
    ("kind", "op", "old", "new", "opened"),
    [
        (CLUSTER, "create", None, {}, {IP}),
        (CLUSTER, "create", None, PRIVATE, set()),
        (CLUSTER, "create", None, {SSH: "NotSpecified"}, {IP, SSH}),
        (CLUSTER, "create", None, {SSH: "NotSpecified", "subnet_id": str(seed.SUBNET)}, {IP}),
        (CLUSTER, "create", None, {SSH: "NotSpecified", IP: False}, set()),
        (CLUSTER, "create", None, {**PRIVATE, SSH: SECRET}, set()),
        (CLUSTER, "create", None, {**PRIVATE, "admin_username": "op"}, {AUTH}),
        (CLUSTER, "replace", PRIVATE, {}, {IP}),
        (CLUSTER, "replace", {**PRIVATE, SSH: "Enabled"}, {SSH: "Enabled"}, {IP, SSH}),
        (CLUSTER, "replace", {SSH: "Enabled", AUTH: False}, {SSH: "Enabled", AUTH: False, "os_type": "Windows"}, set()),
        (CLUSTER, "replace", {}, {IP: UNKNOWN}, set()),
        (CLUSTER, "update", {IP: SECRET}, {IP: SECRET, "max_nodes": 1}, set()),
        (CLUSTER, "delete", {}, None, set()),
        (INSTANCE, "create", None, PRIVATE, set()),
        (INSTANCE, "create", None, WITH_KEY, {IP, SSH, AUTH}),
        (INSTANCE, "create", None, {**PRIVATE, **WITH_KEY}, {AUTH}),
        (INSTANCE, "create", None, {**PRIVATE, **WITH_KEY, AUTH: True}, set()),
        (INSTANCE, "replace", {}, WITH_KEY, {SSH, AUTH}),
        (INSTANCE, "replace", {**WITH_KEY, AUTH: True}, WITH_KEY, set()),
    ],
)
def test_the_gate_fails_only_on_what_is_newly_open(kind, op, old, new, opened):
    preview = preview_of(compute_step(op, old, new, kind=kind))
    report = json_report(NO_LOGIN, preview, "--fail-on", "risky")
    assert {each["name"] for each in changes(report)["it"]["fields"] if each["risky"]} == opened
    assert [code for code in failure_codes(report) if code.startswith("gate")] == ["gate-failed"] * bool(opened)
    assert ("SSH" in report["verdict"]) == (SSH in opened)
    assert ("risky" in run_report(NO_LOGIN, preview).stdout) == bool(opened)


def test_adopting_what_is_already_public_passes_and_creating_it_fails(story):
    for name, codes in (("legacy", []), ("train", []), ("spot", ["gate-failed"]), ("dev-box", ["gate-failed"])):
        report = json_report(story.environment, only_steps(story.changed, name), "--fail-on", "risky")
        assert [code for code in failure_codes(report) if code.startswith("gate")] == codes, name


ACCOUNT = "azure-native:storage:StorageAccount"
ACCESS = "publicNetworkAccess"


@pytest.mark.parametrize(
    ("step", "codes"),
    [
        (compute_step("create", new={IP: SECRET}), ["gate-not-checked"]),
        (compute_step("create", new={**PRIVATE, AUTH: UNKNOWN}), ["gate-not-checked"]),
        (compute_step("replace", {}, {SSH: UNKNOWN}), ["gate-not-checked"]),
        (other_step("create", ACCOUNT, new={ACCESS: "Enabled"}), ["gate-failed"]),
        (other_step("update", ACCOUNT, {ACCESS: "Disabled"}, {}), ["gate-failed"]),
        (other_step("update", ACCOUNT, {ACCESS: "disabled"}, {ACCESS: "enabled"}), ["gate-failed"]),
        (other_step("update", ACCOUNT, {}, {ACCESS: "Enabled"}), []),
        (other_step("update", ACCOUNT, {ACCESS: "Enabled"}, {ACCESS: UNKNOWN}), []),
        (other_step("create", ACCOUNT, new={"networkRuleSet": UNKNOWN}), ["gate-not-checked"]),
        (other_step("update", ACCOUNT, {ACCESS: SECRET}, {ACCESS: SECRET}), ["gate-not-checked"]),
    ],
)
def test_other_resources_and_hidden_values(step, codes):
    assert failure_codes(json_report(NO_LOGIN, preview_of(step), "--fail-on", "risky")) == codes
    assert failure_codes(json_report(NO_LOGIN, preview_of(step))) == []


def test_two_names_of_one_time_zone_are_one_zone():
    mixed = [{**START, "time_zone": "Europe/Berlin"}, {**STOP, "time_zone": "W. Europe Standard Time"}]
    same = [{**each, "time_zone": "UTC"} for each in mixed]

    first, second = (count_billed_hours_when_unused(Machines(INSTANCE, {"schedules": each})) for each in (mixed, same))

    assert first == second < 730


def test_a_stop_schedule_saves_nothing_before_it_takes_effect():
    assert (
        count_billed_hours_when_unused(
            Machines(INSTANCE, {"schedules": [{**STOP, "start_time": "2999-01-01T00:00:00"}]})
        )
        == 730
    )

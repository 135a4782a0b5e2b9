"""Validating a program's arguments."""

import subprocess
import sys

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.diagnostics import AmlComputeError
from pulumi_amlcompute.model.schema.attached import AttachedSpec
from pulumi_amlcompute.model.schema.cluster import ClusterSpec
from pulumi_amlcompute.model.schema.instance import InstanceSpec
from pulumi_amlcompute.model.schema.quota import QuotaSpec
from pulumi_amlcompute.model.settings import Settings
from pulumi_amlcompute.model.spelling import closest_name
from pulumi_amlcompute.model.values import UNKNOWN

VALID = {"workspace_id": seed.WORKSPACE, "compute_name": "gpu", "vm_size": "Standard_DS3_v2"}
STOP = {"action": "stop", "cron": "0 18 * * *"}
VIRTUAL_MACHINE = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/vm"
INVALID = "invalid-argument"
MISSING = "missing-argument"
CONFLICTING = "conflicting-arguments"


def find_problems(spec=ClusterSpec, **arguments):
    valid = {name: value for name, value in VALID.items() if name in spec.arguments()}
    return spec.parse({**valid, **arguments})[1]


def assert_one_problem(problems, code, subjects, data):
    """`data` is a name, number or value that the message must show."""
    (problem,) = problems
    assert (problem.code, problem.subjects) == (code, tuple(subjects.split()))
    assert data in f"{problem.cause} {problem.remedy}"
    for sentence in (problem.cause, problem.remedy):
        assert sentence[0].isupper()
        assert sentence.endswith(".")


@pytest.mark.parametrize(
    ("arguments", "code", "subjects", "data"),
    [
        ({"min_nodes": 5}, CONFLICTING, "min_nodes max_nodes", "5"),
        ({"max_nodes": 2.5}, INVALID, "max_nodes", "2.5"),
        ({"max_nodes": True}, INVALID, "max_nodes", "True"),
        ({"max_nodes": float("nan")}, INVALID, "max_nodes", "nan"),
        ({"max_nodes": 2**31}, INVALID, "max_nodes", "2147483647"),
        ({"min_nodes": -1}, INVALID, "min_nodes", "-1"),
        ({"compute_name": "ab"}, INVALID, "compute_name", "3 to 32"),
        ({"compute_name": "a" * 33}, INVALID, "compute_name", "'aaa"),
        ({"compute_name": "gpu\n"}, INVALID, "compute_name", "'gpu\\n'"),
        ({"vm_size": None}, MISSING, "vm_size", "Standard_D8ds_v5"),
        ({"vm_priority": "cheap"}, INVALID, "vm_priority", "'lowpriority'"),
        ({"subnet_name": "default"}, MISSING, "vnet_name", "subnet_name"),
        ({"subnet_id": "default"}, INVALID, "subnet_id", "/subscriptions/<subscription>/"),
        ({"subnet_id": seed.SUBNET, "vnet_name": "v"}, CONFLICTING, "subnet_id vnet_name", "subnet_name"),
        ({"workspace_name": "w"}, CONFLICTING, "workspace_id workspace_name", "resource_group_name"),
        ({"workspace_id": None}, MISSING, "workspace_id", "workspace_name"),
        ({"workspace_id": seed.STORAGE}, INVALID, "workspace_id", seed.STORAGE),
        ({"workspace_id": f"{seed.WORKSPACE}?x=1"}, INVALID, "workspace_id", "?x=1"),
        ({"tags": {str(n): "" for n in range(50)}}, INVALID, "tags", "49"),
        ({"tags": {"a/b": ""}}, INVALID, "tags", "'a/b'"),
        ({"tags": {"a": "", "A": ""}}, INVALID, "tags", "'A'"),
        ({"tags": {"a": "x" * 257}}, INVALID, "tags", "257"),
        ({"tags": {"a/b": "", "c": "x" * 257}}, INVALID, "tags", "'c'"),
        ({"tags": {"a": 1}}, INVALID, "tags", "['a']"),
        ({"tags": {"a": 1}}, INVALID, "tags", "quotes"),
        ({"tags": {"AmlCompute-Owner": "me"}}, INVALID, "tags", "'AmlCompute-Owner'"),
        ({"identity_type": "UserAssigned"}, MISSING, "identity_type identity_ids", "UserAssigned"),
        (
            {"identity_type": "SystemAssigned", "identity_ids": [seed.IDENTITY]},
            CONFLICTING,
            "identity_type identity_ids",
            "",
        ),
        ({"identity_ids": seed.IDENTITY}, INVALID, "identity_ids", seed.IDENTITY),
        ({"identity_ids": {seed.IDENTITY}}, INVALID, "identity_ids", "{'/subscriptions/"),
        ({"admin_user_password": "x"}, MISSING, "admin_username", "admin_user_password"),
        ({"adopt": "no"}, INVALID, "adopt", "'no'"),
        ({"adopt": 1}, INVALID, "adopt", "1"),
        ({"zzz": 2}, "unknown-argument", "zzz", "wait_for_min_nodes"),
    ],
)
def test_a_bad_cluster_argument_gives_one_problem_with_a_remedy(arguments, code, subjects, data):
    assert_one_problem(find_problems(**arguments), code, subjects, data)


@pytest.mark.parametrize(
    ("spec", "arguments", "code", "subjects", "data"),
    [
        (InstanceSpec, {"schedules": [STOP] * 5}, INVALID, "schedules", "4"),
        (InstanceSpec, {"schedules": [STOP, {**STOP, "hours": [1]}]}, INVALID, "schedules", "[1]"),
        (InstanceSpec, {"schedules": [{"cron": "0 1 * * *"}]}, INVALID, "schedules", "[0]['action']"),
        (InstanceSpec, {"schedules": [{**STOP, "timezone": "UTC"}]}, INVALID, "schedules", "[0]['timezone']"),
        (InstanceSpec, {"schedules": [{**STOP, "start_time": "2030-13-45"}]}, INVALID, "schedules", "2030-13-45"),
        (InstanceSpec, {"setup_scripts": {"startup": {"arguments": "x"}}}, INVALID, "setup_scripts", "['startup']"),
        (InstanceSpec, {"assigned_user_object_id": seed.CALLER}, MISSING, "assigned_user_tenant_id", "object_id"),
        (AttachedSpec, {"resource_id": seed.LAKE}, INVALID, "resource_id", "Microsoft.Compute/virtualMachines"),
        (AttachedSpec, {"resource_id": VIRTUAL_MACHINE, "namespace": "x"}, CONFLICTING, "namespace", "VirtualMachine"),
        (QuotaSpec, {}, MISSING, "limits", ""),
        (QuotaSpec, {"limits": {}}, INVALID, "limits", "standardNCADSA100v4Family"),
        (QuotaSpec, {"limits": {"a b": 1, "AB": 2}}, INVALID, "limits", ""),
        (QuotaSpec, {"limits": {"a/b": 1}}, INVALID, "limits", "['a/b'],"),
    ],
)
def test_a_bad_argument_of_another_kind_gives_one_problem_with_a_remedy(spec, arguments, code, subjects, data):
    assert_one_problem(find_problems(spec, **arguments), code, subjects, data)


@pytest.mark.parametrize(
    ("given", "intended"),
    [
        ("name", "compute_name"),
        ("size", "vm_size"),
        ("max_instances", "max_nodes"),
        ("tier", "vm_priority"),
        ("identity_id", "identity_ids"),
        ("max_node", "max_nodes"),
    ],
)
def test_an_unknown_argument_is_answered_with_the_intended_one_which_is_not_reported_as_missing(given, intended):
    (problem,) = find_problems(**{intended: None, given: "x"})

    assert (problem.code, problem.subjects) == ("unknown-argument", (given,))
    assert problem.remedy.split()[1] == intended


def test_a_problem_never_shows_a_password():
    problems = find_problems(admin_username="a", admin_user_password=1234)

    assert_one_problem(problems, INVALID, "admin_user_password", "")
    assert "1234" not in str(problems[0])


@pytest.mark.parametrize(
    "arguments",
    [
        {"compute_name": "gpu-1"},
        {"compute_name": "a" * 32},
        {"min_nodes": 4.0, "max_nodes": "4"},
        {"tags": {str(n): "" for n in range(49)}},
        {"min_nodes": 9, "max_nodes": UNKNOWN},
        {"identity_type": "UserAssigned", "identity_ids": [UNKNOWN]},
        dict.fromkeys(ClusterSpec.arguments(), UNKNOWN),
    ],
)
def test_a_valid_value_at_the_edge_of_a_rule_is_accepted(arguments):
    assert find_problems(**arguments) == []


@pytest.mark.parametrize(
    "cron",
    [
        "0 18 * * 1-5",
        " 00  08 * * 1,2 ",
        "*/15 8-18/2 * * *",
        "*/90 * * * *",
        "5/15 * * jan-MAR *",
        "0 18 * * MON-FRI",
        "0 18 * * sat-sun",
        "0 18 * January Monday,Friday",
        "0 18 * * 7",
        "0 18 * * 5-7",
        "0 22-2 * * *",
    ],
)
def test_a_valid_cron_expression_is_accepted_unchanged(cron):
    values, problems = InstanceSpec.parse({**VALID, "schedules": [{**STOP, "cron": cron}]})

    assert problems == []
    assert values["schedules"][0]["cron"] == cron


@pytest.mark.parametrize(
    "cron",
    [
        "a b c d e",
        "",
        "0 18",
        "0 0 18 * * *",
        "@daily",
        "60 * * * *",
        "* 8-24 * * *",
        "0 0 0 * *",
        "0 0 * * 8",
        "*/0 * * * *",
    ],
)
def test_an_invalid_cron_expression_is_refused(cron):
    problems = find_problems(InstanceSpec, schedules=[{**STOP, "cron": cron}])

    assert_one_problem(problems, INVALID, "schedules", repr(cron))


def test_the_cron_library_is_not_loaded_without_a_schedule():
    program = f"""
import sys
from pulumi_amlcompute.model.schema.instance import InstanceSpec
InstanceSpec.parse({VALID!r})
print("croniter" in sys.modules)
"""

    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_a_variable_overrides_stack_config_and_a_bad_value_is_named():
    config = {"amlcompute:whenBusy": "wait", "amlcompute:preflight": "warn"}.get

    variables = {"AMLCOMPUTE_WHEN_BUSY": "Force", "AMLCOMPUTE_TAKE": "GPU, cpu"}
    assert Settings.read(config, variables) == Settings("force", "warn", frozenset({"gpu", "cpu"}))
    with pytest.raises(AmlComputeError, match=r"AMLCOMPUTE_WHEN_BUSY .*'yes'.*refuse, wait, force"):
        Settings.read(config, {"AMLCOMPUTE_WHEN_BUSY": "yes"})


@pytest.mark.parametrize(("wanted", "meant"), [("Descripton", "description"), ("ip", None)])
def test_a_part_of_a_name_is_no_typo(wanted, meant):
    assert closest_name(wanted, ["description", "tags"], typos_only=True) == meant

import inspect

import pytest
from tools.generate import with_current_tables

import pulumi_amlcompute
from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.diagnostics import AmlComputeError
from pulumi_amlcompute.model.schema.cluster import ClusterSpec
from pulumi_amlcompute.model.schema.kinds import SPECS
from pulumi_amlcompute.model.settings import Settings
from pulumi_amlcompute.model.values import UNKNOWN
from support.shared import REPOSITORY

VALID = {"workspace_id": seed.WORKSPACE, "compute_name": "gpu", "vm_size": "Standard_DS3_v2"}


def problems(**arguments):
    return [str(problem) for problem in ClusterSpec.parse({**VALID, **arguments})[1]]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"min_nodes": 5}, "min_nodes, max_nodes: min_nodes (5) is above max_nodes (4); lower it, or raise max_nodes"),
        ({"max_nodes": 2.5}, "max_nodes: 2.5 is not a whole number"),
        ({"max_nodes": True}, "max_nodes: True is not a whole number"),
        ({"max_nodes": float("nan")}, "max_nodes: nan is not a whole number"),
        ({"min_nodes": -1}, "min_nodes: -1 is out of range; use at least 0"),
        ({"compute_name": "ab"}, "compute_name: 'ab' is not valid; use 3 to 32 letters"),
        ({"compute_name": "a" * 33}, "compute_name: 'aaa"),
        ({"compute_name": "gpu\n"}, "compute_name: 'gpu\\n' is not valid"),
        ({"vm_size": None}, "vm_size: is required"),
        ({"vm_priority": "spot"}, "vm_priority: 'spot' is not allowed; use 'dedicated' or 'lowpriority'"),
        ({"subnet_name": "default"}, "vnet_name: is missing beside subnet_name"),
        ({"subnet_id": "default"}, "subnet_id: 'default' is not an id of the right type; use the form /subscriptions/"),
        ({"subnet_id": seed.SUBNET, "vnet_name": "v"}, "subnet_id, vnet_name: the subnet is named in two ways"),
        ({"workspace_name": "w"}, "workspace_id, workspace_name: the workspace is named in two ways"),
        ({"workspace_id": None}, "workspace_id: the workspace is required"),
        ({"workspace_id": seed.STORAGE}, "workspace_id: '/subscriptions/"),
        ({"workspace_id": f"{seed.WORKSPACE}?x=1"}, "workspace_id: '/subscriptions/"),
        ({"tags": {str(n): "" for n in range(50)}}, "tags: there are 50; keep at most 49"),
        ({"tags": {"a/b": ""}}, "tags: 'a/b' is not a valid name"),
        ({"tags": {"a": "", "A": ""}}, "tags: 'A' is there twice"),
        ({"tags": {"a": "x" * 257}}, "tags: the value of 'a' has 257 characters"),
        ({"tags": {"a": 1}}, "tags: ['a'] 1 should be a valid string"),
        ({"tags": {"AmlCompute-Owner": "me"}}, "tags: 'AmlCompute-Owner' is reserved"),
        ({"identity_type": "UserAssigned"}, "identity_type, identity_ids: UserAssigned needs an identity"),
        (
            {"identity_type": "SystemAssigned", "identity_ids": [seed.IDENTITY]},
            "identity_type, identity_ids: a compute",
        ),
        ({"identity_ids": seed.IDENTITY}, "identity_ids: '/subscriptions/"),
        ({"admin_user_password": "x"}, "admin_username: is missing beside admin_user_password"),
        (
            {"admin_username": "a", "admin_user_password": 1234},
            "admin_user_password: the value should be a valid string",
        ),
        ({"identity_ids": {seed.IDENTITY}}, "identity_ids: {'/subscriptions/"),
        ({"name": "gpu"}, "name: is not an argument of AmlCompute; use compute_name"),
        ({"adopt": "no"}, "adopt: 'no' should be a valid boolean"),
        ({"vm_size": None, "size": "Standard_DS3_v2"}, "size: is not an argument of AmlCompute; use vm_size"),
        ({"max_instances": 2}, "max_instances: is not an argument of AmlCompute; use max_nodes"),
        ({"tier": "dedicated"}, "tier: is not an argument of AmlCompute; use vm_priority"),
        ({"identity_id": []}, "identity_id: is not an argument of AmlCompute; use identity_ids"),
        ({"max_node": 2}, "max_node: is not an argument of AmlCompute; use max_nodes"),
        ({"zzz": 2}, "zzz: is not an argument of AmlCompute; remove it"),
    ],
)
def test_a_bad_argument_gives_one_problem_with_its_remedy(arguments, expected):
    (problem,) = problems(**arguments)
    assert problem.startswith(expected)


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
def test_a_near_miss_passes(arguments):
    assert problems(**arguments) == []


@pytest.mark.parametrize("kind", SPECS)
def test_a_resource_takes_and_reports_exactly_the_declared_arguments(kind):
    resource, arguments = getattr(pulumi_amlcompute, kind), SPECS[kind].arguments()

    assert set(inspect.signature(resource).parameters) == {*arguments, "resource_name", "opts", "unknown"}
    assert set(arguments) <= {name for each in resource.__mro__ for name in inspect.get_annotations(each)}


def test_the_reference_is_current():
    page = (REPOSITORY / "docs" / "reference.md").read_text()

    assert all(f"<!-- arguments: {kind} -->" in page for kind in SPECS)
    assert page == with_current_tables(page), "run `make docs`"


def test_a_variable_overrides_stack_config_and_a_bad_value_is_named():
    config = {"amlcompute:whenBusy": "wait", "amlcompute:preflight": "warn"}.get

    variables = {"AMLCOMPUTE_WHEN_BUSY": "Force", "AMLCOMPUTE_TAKE": "GPU, cpu"}
    assert Settings.read(config, variables) == Settings("force", "warn", frozenset({"gpu", "cpu"}))
    with pytest.raises(AmlComputeError, match="AMLCOMPUTE_WHEN_BUSY is 'yes'; set it to one of refuse, wait, force"):
        Settings.read(config, {"AMLCOMPUTE_WHEN_BUSY": "yes"})

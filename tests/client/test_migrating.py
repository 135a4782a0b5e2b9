"""Every row of docs/migrating.md, and the lists in docs/client.md, held to the code."""

import inspect
import re
import warnings

import pytest

import pulumi_amlcompute
from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import Workspace
from pulumi_amlcompute import workspace as public
from pulumi_amlcompute.cli.main import app
from pulumi_amlcompute.model.schema.cluster import ClusterSpec
from pulumi_amlcompute.model.schema.kinds import SPECS
from pulumi_amlcompute.model.values import get_path
from support.shared import REPOSITORY

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # Importing it raises hundreds of marshmallow's deprecation warnings.
    from azure.ai.ml import entities
    from azure.ai.ml.operations import ComputeOperations

_ATTACH = "engine/test_other_kinds::test_r30_every_kind_attaches_and_only_ever_detaches"
_IDENTITY = "client/test_migrating::test_identities_are_added_and_removed_in_place"
_SWITCH = "client/test_operating::test_an_instance_is_switched_only_when_it_needs_it"
_STATUS = "client/test_reading::test_a_status_is_fresh_and_holds_failures_and_notices"
_WAIT = "client/test_operating::test_wait_ends_with_provisioning_or_with_the_nodes_and_shows_progress"
_LIST = "client/test_reading::test_computes_of_every_kind_come_from_every_page"
_QUOTA = "client/test_reading::test_usages_and_quotas_of_this_region_or_another"
_JSON = "client/test_reading::test_every_result_loads_again_from_its_json"
TEST_OF = {
    "provisioning_configuration": "client/test_migrating::test_azureml_cores_arguments_make_the_cluster",
    "create": "engine/test_lifecycle::test_create_with_the_defaults",
    "get-or-create": "engine/test_ownership::test_r35_adoption_changes_only_what_the_program_spells_out",
    "attach": _ATTACH,
    "update": "engine/test_lifecycle::test_r01_r07_drift_shows_as_the_one_field_and_is_put_back_in_place",
    "add_identity": _IDENTITY,
    "remove_identity": _IDENTITY,
    "delete": "engine/test_recovery::test_killed_during_create_then_update_then_delete",
    "detach": _ATTACH,
    "update_quotas": "engine/test_other_kinds::test_a_quota_drifts_is_put_back_survives_a_rename_and_is_restored",
    "Workspace.from_config": "client/test_config::test_the_search_goes_upwards_in_azureml_cores_order",
    "list": _LIST,
    "get": _LIST,
    "get_status": _STATUS,
    "refresh_state": _STATUS,
    "wait_for_completion": _WAIT,
    "list_nodes": "client/test_reading::test_nodes_come_from_every_page_and_only_from_a_cluster",
    "get_active_runs": "client/test_reading::test_runs_are_filtered_across_pages",
    "supported_vmsizes": "client/test_reading::test_the_nodes_of_a_size_follow_the_tightest_free_quota",
    "list_usages": _QUOTA,
    "list_quotas": _QUOTA,
    "start": _SWITCH,
    "stop": _SWITCH,
    "restart": _SWITCH,
    "serialize": _JSON,
    "deserialize": _JSON,
    "The name exists": "engine/test_ownership::test_someone_elses_cluster_has_the_name",
    "Removing attached compute": _ATTACH,
    "Deleting with jobs running": (
        "engine/test_jobs::test_a_busy_cluster_refuses_replace_and_destroy_before_any_dependant_goes"
    ),
    "Waiting with no node count": _WAIT,
    "A wait runs out of time": (
        "client/test_operating::test_wait_counts_only_usable_nodes_and_times_out_with_azures_notices"
    ),
}


def rows(heading, page="migrating"):
    section = (REPOSITORY / "docs" / f"{page}.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines[2:]]


def code(cell):
    return re.findall(r"`([^`]+)`", cell)


def test_every_operation_and_difference_has_a_test_that_exists():
    assert [row[0].strip("`") for row in rows("Operations") + rows("Behaviour that differs")] == list(TEST_OF)
    for file, name in (test.split("::") for test in TEST_OF.values()):
        assert f"\ndef {name}(" in (REPOSITORY / "tests" / f"{file}.py").read_text(), name


def test_the_calls_and_verbs_of_the_operations_exist():
    verbs = {command.name or command.callback.__name__ for command in app.registered_commands}
    for _, theirs, here, verb in rows("Operations"):
        assert all(hasattr(ComputeOperations, name) or hasattr(entities, name) for name in code(theirs))
        assert set(code(verb)) <= verbs
        for method, arguments in re.findall(r"ws\.(\w+)\((.*?)\)", here):
            assert set(re.findall(r"(\w+)=", arguments)) <= set(
                inspect.signature(getattr(Workspace, method)).parameters
            )


@pytest.mark.parametrize("row", rows("Argument names"), ids=lambda row: row[0].strip("`"))
def test_a_name_of_azure_ai_ml_is_answered_with_ours(row):
    (theirs,), (entity,), ours = map(code, row[:3])
    spec = SPECS.get(entity, SPECS["AttachedCompute"])

    assert theirs in inspect.signature(getattr(entities, entity)).parameters
    assert set(ours) <= set(inspect.signature(getattr(pulumi_amlcompute, spec.kind)).parameters)
    assert f"{theirs}: is not an argument of {spec.kind}; use {ours[0]}" in str([*map(str, spec.parse({theirs: 1})[1])])


@pytest.mark.parametrize("row", rows("Defaults that differ"), ids=lambda row: row[0].strip("`"))
def test_the_defaults_are_azure_ai_mls_and_ours(bench, row):
    setting, _, theirs, ours = (cell.strip("`") for cell in row)
    argument = ClusterSpec.arguments()[setting]
    sent = entities.AmlCompute(name="gpu")._to_rest_object().as_dict()
    raw = get_path(sent, argument.path)
    assert theirs in (raw, str(argument.decode(raw)))

    if ours == "required":
        assert ClusterSpec.model_fields[setting].is_required()
    else:
        bench.gpu.up()
        assert str(argument.decode(get_path(bench.outside.get("gpu"), argument.path))) == ours


def test_azureml_cores_arguments_make_the_cluster(bench, workspace):
    reported = {
        "vm_size": "STANDARD_DS2_V2",
        "vm_priority": "lowpriority",
        "min_nodes": 1,
        "max_nodes": 2,
        "idle_seconds_before_scaledown": 1800,
        "description": "For training.",
        "remote_login_port_public_access": "Enabled",
        "identity_type": "SystemAssigned",
        "location": "eastus",
        "enable_node_public_ip": False,
    }
    network = {"vnet_resourcegroup_name": "network", "vnet_name": "vnet", "subnet_name": "default"}
    admin = {"admin_username": "admin", "admin_user_password": "hunter2", "admin_user_ssh_key": "ssh-rsa AAAA"}

    bench.gpu.converge(**reported, **network, **admin, tags={"team": "vision"})

    made = workspace.compute("gpu")
    assert made.model_dump(include=set(reported)) == reported
    assert (made.subnet_id, made.tags["team"]) == (seed.SUBNET, "vision")
    assert bench.outside.record("gpu")["settings"]["userAccountCredentials"]["adminUserPassword"] == "hunter2"


def test_identities_are_added_and_removed_in_place(bench, workspace):
    second = bench.world.add(f"{seed.IDENTITY}-2", seed.REGION, principalId="p", clientId="c")["id"]
    bench.gpu.up()
    for kind, ids in [
        ("SystemAssigned", []),
        (None, []),
        ("UserAssigned", [seed.IDENTITY, second]),
        ("UserAssigned", [second]),
        (None, []),
    ]:
        assert bench.gpu.converge(identity_type=kind, identity_ids=ids or None) == "update"
        live = workspace.compute("gpu")
        assert (live.identity_type, sorted(live.identity_ids or ())) == (kind, ids)


def test_the_clients_page_lists_every_call_and_field():
    calls = {name for row in rows("Calls and verbs", "client") for name in re.findall(r"`(\w+)\(", row[0])}
    assert calls == {name for name in vars(Workspace) if name[0] != "_"} - {"from_config", "id"}

    listed = {code(name)[0]: set(code(re.sub(r"\(.*?\)", "", fields))) for name, fields in rows("Results", "client")}
    models = {name: getattr(public, name) for name in public.__all__}
    assert listed == {name: set(model.model_fields) for name, model in models.items() if hasattr(model, "model_fields")}

"""Every row of docs/migrating.md, and the lists in docs/client.md, held to the code."""

import inspect
import re
import warnings

import pytest

import pulumi_amlcompute
from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import Workspace
from pulumi_amlcompute import workspace as public
from pulumi_amlcompute.model.schema.cluster import ClusterSpec
from pulumi_amlcompute.model.schema.kinds import SPECS
from pulumi_amlcompute.model.values import get_path
from support.shared import REPOSITORY

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # Importing it raises hundreds of marshmallow's deprecation warnings.
    from azure.ai.ml import entities
    from azure.ai.ml.operations import ComputeOperations


def rows(heading, page="migrating"):
    section = (REPOSITORY / "docs" / f"{page}.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines[2:]]


def code(cell):
    return re.findall(r"`([^`]+)`", cell)


def test_the_calls_of_the_operations_exist():
    for _, theirs, here in rows("Operations"):
        assert all(hasattr(ComputeOperations, name) or hasattr(entities, name) for name in code(theirs))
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
    _, problems = spec.parse({theirs: 1})
    (problem,) = [each for each in problems if theirs in each.subjects]
    assert ours[0] in f"{problem.cause} {problem.remedy}"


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
    calls = {name for row in rows("Calls", "client") for name in re.findall(r"`(\w+)\(", row[0])}
    assert calls == {name for name in vars(Workspace) if name[0] != "_"} - {"from_config", "id"}

    listed = {code(name)[0]: set(code(re.sub(r"\(.*?\)", "", fields))) for name, fields in rows("Results", "client")}
    models = {name: getattr(public, name) for name in public.__all__}
    assert listed == {name: set(model.model_fields) for name, model in models.items() if hasattr(model, "model_fields")}

"""The provider's parsing of responses that were recorded from Azure."""

from datetime import datetime, timezone

import pytest

from pulumi_amlcompute.arm.client import Page
from pulumi_amlcompute.model.azure.capacity import Quota, Usage, VmSize
from pulumi_amlcompute.model.azure.computes import (
    NO_REASON,
    LiveCompute,
    LiveWorkspace,
    describe_errors,
    parse_timestamp,
)
from pulumi_amlcompute.model.azure.responses import parse_response
from pulumi_amlcompute.model.azure.runs import Node
from pulumi_amlcompute.model.planning.wire import from_wire
from pulumi_amlcompute.model.schema.cluster import ClusterSpec
from support.shared import SHARED, exchanges, needs_shared

pytestmark = needs_shared

LIFE = "cluster-create-reput-identity-list-delete"
SSH = "cluster-ssh-other-region-reput"
WITH_CLUSTERS = sorted(
    file.stem for pattern in ("cluster-*.json", "list-*.json") for file in (SHARED / "azure/recorded").glob(pattern)
)


def answer(name, index=0):
    return LiveCompute(exchanges(name)[index]["response"]["body"])


def read(name, index=0):
    return from_wire(ClusterSpec, answer(name, index))


def clusters_in(name):
    bodies = [each["response"]["body"] or {} for each in exchanges(name)]
    computes = [LiveCompute(item) for body in bodies for item in body.get("value", [body])]
    return [each for each in computes if each.compute_type == "AmlCompute"]


@pytest.mark.parametrize("name", WITH_CLUSTERS)
def test_every_recorded_cluster_reads_as_valid_arguments(name):
    assert clusters_in(name)
    for live in clusters_in(name):
        values = {key: value for key, value in from_wire(ClusterSpec, live).items() if value is not None}
        spec = ClusterSpec.model_validate({"compute_name": live.name, **values})
        assert {key: getattr(spec, key) for key in values} == values
        assert {"vm_size", "min_nodes", "max_nodes", "location"} <= values.keys()
        assert live.provisioning_state in ("Creating", "Updating", "Succeeded", "Failed")
        assert parse_timestamp(live.created_on)
        assert live.owner_tag is None
        assert (live.node_counts is not None) == (live.provisioning_state == "Succeeded")


def test_a_cluster_with_azures_defaults():
    assert read(LIFE, 2) == {
        "vm_size": "STANDARD_DS3_V2",
        "vm_priority": "dedicated",
        "min_nodes": 0,
        "max_nodes": 1,
        "idle_seconds_before_scaledown": 120,
        "remote_login_port_public_access": "Enabled",
        "disable_local_auth": False,
        "enable_node_public_ip": True,
        "location": "eastus",
        "os_type": "Linux",
        **dict.fromkeys(["identity_type", "identity_ids", "tags", "description", "subnet_id"]),
        **dict.fromkeys(["admin_username", "admin_user_ssh_key"]),
    }


def test_the_answer_to_a_first_put_says_nothing_of_what_is_undecided():
    values = read(LIFE)
    assert not values.keys() & {"vm_priority", "idle_seconds_before_scaledown", "remote_login_port_public_access"}
    assert values["location"] == "eastus"


def test_durations_are_read_by_value():
    cases = [(SSH, 3), (SSH, 7), ("cluster-user-assigned-identity", 0)]
    assert [read(*case)["idle_seconds_before_scaledown"] for case in cases] == [100, 200, 600]


def test_a_system_identity():
    live = answer(LIFE, 5)
    assert from_wire(ClusterSpec, live)["identity_type"] == "SystemAssigned"
    assert live.principal_id == live.body["identity"]["principalId"]


def test_a_user_assigned_identity_gets_its_usual_spelling_back():
    live = answer("cluster-user-assigned-identity")
    (recorded,) = live.body["identity"]["userAssignedIdentities"]
    values = from_wire(ClusterSpec, live)
    assert "/resourcegroups/" in recorded
    assert values["identity_ids"] == [recorded.replace("/resourcegroups/", "/resourceGroups/")]
    assert (values["identity_type"], live.principal_id) == ("UserAssigned", None)


def test_the_admin_comes_back_without_the_password():
    values = read(SSH, 3)
    assert values["admin_username"] == "azureuser"
    assert values["admin_user_ssh_key"].startswith("ssh-rsa ")
    assert "admin_user_password" not in values


def test_a_cluster_outside_its_workspaces_region():
    assert "/locations/westus/" in exchanges(SSH)[0]["response"]["headers"]["azure-asyncoperation"]
    assert read(SSH, 3)["location"] == "eastus"
    assert {from_wire(ClusterSpec, live)["location"] for live in clusters_in(LIFE)} == {"eastus", "centralus"}


def test_a_low_priority_cluster_that_does_not_mention_public_addresses():
    values = read("cluster-low-priority")
    assert (values["vm_priority"], values["min_nodes"], values["max_nodes"]) == ("lowpriority", 1, 6)
    assert "enable_node_public_ip" not in values


def test_a_failed_cluster_lacks_fields_and_has_a_reason():
    live = answer("cluster-failed-quota")
    values = from_wire(ClusterSpec, live)
    assert (live.provisioning_state, live.node_counts, live.nodes("running"), live.notices) == ("Failed", None, 0, "")
    assert live.failure.startswith("ClusterMinNodesExceedCoreQuota: ")
    assert (values["vm_size"], values["max_nodes"]) == ("STANDARD_ND6S", 4)
    missing = {"os_type", "enable_node_public_ip", "idle_seconds_before_scaledown", "remote_login_port_public_access"}
    assert not values.keys() & missing


@pytest.mark.parametrize(
    ("name", "code"),
    [("cluster-errors-disk-full", "DiskFull"), ("cluster-errors-quota-reached", "ClusterCoreQuotaReached")],
)
def test_errors_on_nodes_are_not_a_failure(name, code):
    live = answer(name)
    assert (live.provisioning_state, live.failure) == ("Succeeded", NO_REASON)
    assert live.notices.startswith(f"{code}: ")


def test_repeated_details_appear_once():
    assert answer("cluster-errors-disk-full").notices.count(" > Message: ") == 1


def test_nodes_are_counted_by_state():
    live = answer("cluster-errors-quota-reached")
    assert (live.nodes("running"), live.nodes("idle", "running"), live.nodes("unusable")) == (1, 2, 0)


def test_created_on_survives_a_second_put_and_has_seven_digits():
    assert len({live.created_on for live in clusters_in(SSH)}) == 1
    assert parse_timestamp(answer(SSH).created_on) == datetime(2022, 12, 28, 19, 41, 9, 218852, timezone.utc)


def test_an_error_envelope_full_of_nulls_gives_one_reason():
    body = answer("error-400-no-public-ip").body
    assert describe_errors(body) == f"UserError: {body['error']['message']}"


def test_a_workspace():
    facts = LiveWorkspace(answer("workspace-get").body)
    assert (facts.location, facts.managed_network) == ("westus3", False)


@pytest.mark.parametrize(
    ("model", "name", "path"),
    [
        (VmSize, "vm-sizes", "/vmsizes"),
        (Usage, "usages", "/usages"),
        (Quota, "quotas", "/quotas"),
        (Node, "cluster-reput-listnodes", "/listnodes"),
    ],
)
def test_every_recorded_list_item_parses_and_loads_again_from_its_json(model, name, path):
    bodies = [each["response"]["body"] for each in exchanges(name) if path in each["request"]["url"].lower()]
    items = [item for body in bodies for item in parse_response(Page, body, "a page").items]
    results = [parse_response(model, item, "an item") for item in items]
    assert results
    assert [model.model_validate_json(each.model_dump_json()) for each in results] == results

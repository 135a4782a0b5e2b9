"""How the stand-in for azure-native names resources, converts and compares their inputs, and sends its requests."""

import re
import time
import uuid

import pytest
from pulumi.runtime import proto

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from amlcompute_sandbox.engine.azure_native.arm import Arm
from amlcompute_sandbox.engine.azure_native.client import AzureError
from amlcompute_sandbox.engine.azure_native.diff import diff
from amlcompute_sandbox.engine.azure_native.naming import CREATE_BEFORE_DELETE, default_name
from amlcompute_sandbox.engine.azure_native.refresh import refreshed_inputs
from amlcompute_sandbox.engine.azure_native.resource_types import resource_type_of, type_read_by
from amlcompute_sandbox.engine.azure_native.sdk import read_schema
from amlcompute_sandbox.engine.azure_native.shapes import (
    UNKNOWN,
    body_from_inputs,
    outputs_for_state,
    outputs_from_body,
    preview_outputs,
    unmodelled_outputs,
)
from amlcompute_sandbox.errors import SandboxError

PROVIDERS = "/subscriptions/s/resourceGroups/g/providers"


def type_of(name):
    return resource_type_of(f"azure-native:{name}")


@pytest.mark.parametrize("name", ["resources:ResourceGroup", "storage:StorageAccount", "privatedns:PrivateZone"])
def test_a_top_level_resource_gets_a_suffix_that_it_keeps(name):
    inputs = default_name(type_of(name), "data", {}, b"one")
    assert re.fullmatch("data[0-9a-f]{8}", inputs[type_of(name).name_input])
    assert inputs[CREATE_BEFORE_DELETE]
    assert default_name(type_of(name), "data", {}, b"two") != inputs
    assert default_name(type_of(name), "data", inputs, b"two") == inputs


def test_a_child_gets_its_logical_name_and_a_role_assignment_gets_a_uuid():
    assert default_name(type_of("storage:BlobContainer"), "data", {}, b"") == {"containerName": "data"}
    name = default_name(type_of("authorization:RoleAssignment"), "data", {}, b"")["roleAssignmentName"]
    assert str(uuid.UUID(name)) == name


@pytest.mark.parametrize(
    ("name", "inputs", "expected"),
    [
        ("keyvault:Key", {"vaultName": "v", "keyName": "x"}, "Microsoft.Keyvault/vaults/v/keys/x"),
        ("storage:FileShare", {"accountName": "a", "shareName": "x"}, "Microsoft.Storage/accounts/a/fileShares/x"),
        ("network:FirewallPolicy", {"firewallPolicyName": "x"}, "Microsoft.Network/firewallPolicies/x"),
    ],
)
def test_a_type_that_is_not_modelled_gets_an_id_from_its_names(name, inputs, expected):
    assert not type_of(name).is_modelled
    assert type_of(name).format_id("s", {"resourceGroupName": "g", **inputs}) == f"{PROVIDERS}/{expected}"


def test_a_type_or_a_function_that_cannot_be_served_is_named():
    with pytest.raises(SandboxError, match="storage:Teapot"):
        type_of("storage:Teapot")
    with pytest.raises(SandboxError, match="listStorageAccountKeys"):
        type_read_by("azure-native:storage:listStorageAccountKeys")


def test_a_firewall_is_sent_with_arms_names_and_comes_back_with_azure_natives():
    account = type_of("storage:StorageAccount")
    firewall = {"virtualNetworkRules": [{"virtualNetworkResourceId": "s"}], "ipRules": [{"iPAddressOrRange": "i"}]}
    inputs = {"kind": "StorageV2", "networkRuleSet": firewall}

    body = body_from_inputs(account, {**inputs, "accountName": "a", CREATE_BEFORE_DELETE: True})

    rules = {"virtualNetworkRules": [{"id": "s"}], "ipRules": [{"value": "i"}]}
    assert body == {"kind": "StorageV2", "properties": {"networkAcls": rules}}
    assert outputs_from_body(account, {**body, "id": "a"}) == {**inputs, "id": "a"}


@pytest.mark.parametrize(("select", "missing"), [(preview_outputs, UNKNOWN), (unmodelled_outputs, None)])
def test_outputs_repeat_the_inputs_and_invent_nothing(select, missing):
    identity = {"type": "UserAssigned", "userAssignedIdentities": ["i"]}
    inputs = {"workspaceName": "w", "location": "eastus", "identity": identity}

    outputs = select(read_schema("azure-native:machinelearningservices:Workspace"), inputs)

    assert "workspaceName" not in outputs
    assert (outputs["location"], outputs["name"]) == ("eastus", missing)
    unknowns = dict.fromkeys(["principalId", "tenantId", "userAssignedIdentities"], missing)
    assert outputs["identity"] == {"type": "UserAssigned", **unknowns}


@pytest.mark.parametrize(
    ("name", "inputs", "old", "new", "expected"),
    [
        ("network:PublicIPAddress", {}, {}, {"natGateway": {"id": "n"}}, {"natGateway": {"id": "n"}}),
        ("network:PublicIPAddress", {}, {"ipAddress": "a"}, {"ipAddress": "a", "etag": "2"}, {}),
        ("network:RouteTable", {"tags": {"a": "1"}}, {"tags": {"a": "1"}}, {"tags": None}, {}),
        (
            "network:RouteTable",
            {"location": "East US"},
            {"location": "eastus"},
            {"location": "eastus"},
            {"location": "East US"},
        ),
        ("network:VirtualNetwork", {}, {"subnets": []}, {"subnets": [{"name": "b"}]}, {}),
        (
            "network:VirtualNetwork",
            {"subnets": [{"name": "a"}]},
            {"subnets": [{"name": "a", "id": "1"}]},
            {"subnets": [{"name": "a", "id": "1"}, {"name": "b", "purpose": "PrivateEndpoints"}]},
            {"subnets": [{"name": "a"}, {"name": "b"}]},
        ),
        (
            "keyvault:Vault",
            {"properties": {"tenantId": "t"}},
            {"properties": {"tenantId": "t"}},
            {"properties": {"tenantId": "t", "privateEndpointConnections": [{}], "enableSoftDelete": False}},
            {"properties": {"tenantId": "t", "enableSoftDelete": False}},
        ),
    ],
)
def test_a_refresh_copies_changed_outputs_into_the_inputs_of_the_same_name(name, inputs, old, new, expected):
    assert refreshed_inputs(type_of(name), read_schema(f"azure-native:{name}"), inputs, old, new) == expected


def test_outputs_have_no_nulls_and_only_what_the_schema_declares():
    outputs = {"id": "i", "description": None, "other": 1, "identity": {"type": "None", "other": 1}, "tags": {"a": "b"}}
    kept = outputs_for_state(read_schema("azure-native:machinelearningservices:Workspace"), outputs)
    assert kept == {"id": "i", "identity": {"type": "None"}, "tags": {"a": "b"}}


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("network:NatGateway", {"location": "eastus"}, {"location": "westus"}, {"location": "UPDATE"}),
        ("network:VirtualNetwork", {"location": "eastus"}, {"location": "westus"}, {"location": "UPDATE_REPLACE"}),
        ("network:VirtualNetwork", {"location": "eastus"}, {"location": "East US"}, {}),
        ("network:VirtualNetwork", {}, {"location": "eastus"}, {"location": "ADD"}),
        ("network:VirtualNetwork", {"resourceGroupName": "ML"}, {"resourceGroupName": "ml"}, {}),
        ("network:PrivateEndpoint", {"subnet": {"id": "a"}}, {"subnet": {"id": "b"}}, {"subnet.id": "UPDATE_REPLACE"}),
        ("network:PrivateEndpoint", {"customDnsConfigs": []}, {"tags": None}, {"customDnsConfigs": "DELETE"}),
        ("network:NatGateway", {"zones": ["1"]}, {"zones": ["1", "2"]}, {"zones[1]": "ADD"}),
    ],
)
def test_a_diff_names_each_change_and_deletes_first_only_for_its_own_replacement(name, old, new, expected):
    response = diff(type_of(name), old, new, old_outputs={"location": "eastus"})

    assert {path: proto.PropertyDiff.Kind.Name(each.kind) for path, each in response.detailedDiff.items()} == expected
    assert (response.changes == proto.DiffResponse.DIFF_SOME) == bool(expected)
    assert list(response.replaces) == [path for path, kind in expected.items() if kind.endswith("REPLACE")]
    assert response.deleteBeforeReplace == bool(response.replaces)


@pytest.fixture
def read_network(emulator, monkeypatch):
    """A function that reads the seeded virtual network, each time with the same login."""
    monkeypatch.setenv("ARM_METADATA_HOSTNAME", emulator.host)
    monkeypatch.setenv("SSL_CERT_FILE", str(emulator.authority))
    monkeypatch.setenv("ARM_TENANT_ID", seed.TENANT)
    monkeypatch.setenv("ARM_CLIENT_SECRET", emulator.azure.cloud.client_secret)
    arm = Arm()
    return lambda: arm.find("azure-native:network:VirtualNetwork", seed.VNET)


@pytest.mark.parametrize("kind", ["503", "drop"])
def test_a_request_is_retried_three_times(read_network, azure, kind):
    azure.faults.append(Fault(kind, times=3))
    assert read_network()["name"] == "vnet"


@pytest.mark.parametrize(("kind", "times", "status"), [("503", 4, 503), ("403", 1, 403), ("expired-token", 1, 401)])
def test_an_error_fails_only_its_own_request(read_network, azure, kind, times, status):
    azure.faults.append(Fault(kind, times=times))
    with pytest.raises(AzureError, match=f"^Status={status} Code="):
        read_network()
    assert read_network()["name"] == "vnet"


def test_any_404_means_that_the_resource_is_gone(read_network, azure):
    azure.faults.append(Fault("404-proxy"))
    assert read_network() is None


def test_a_token_is_renewed_before_it_expires(read_network, azure, monkeypatch):
    read_network()
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    azure.cloud.clock = time.time
    assert read_network()["name"] == "vnet"

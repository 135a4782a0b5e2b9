"""What the emulator does with a workspace that is built from nothing, and what the doctor then finds in it."""

import json
import uuid

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.login import issue_token
from amlcompute_sandbox.emulator.messages import ML, Request
from amlcompute_sandbox.testing.mock_azure_native import MockAzureNative, ProviderSettings
from pulumi_amlcompute.doctor import run_doctor
from pulumi_amlcompute.model import ids
from pulumi_amlcompute.workspace.connection import Connection
from support.driver import Bench
from support.loopback import client_for

SUBSCRIPTION = "/subscriptions/aaaaaaaa-0000-0000-0000-000000000000"
GROUP = f"{SUBSCRIPTION}/resourceGroups/ml"
ACCOUNT = f"{GROUP}/providers/Microsoft.Storage/storageAccounts/store"
VAULT = f"{GROUP}/providers/Microsoft.KeyVault/vaults/vault"
VNET = f"{GROUP}/providers/Microsoft.Network/virtualNetworks/vnet"
SUBNET = f"{VNET}/subnets/nodes"
IDENTITY = f"{GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/nodes"
WORKSPACE = f"{GROUP}/providers/{ML}/workspaces/team"
ENDPOINTS = f"{GROUP}/providers/Microsoft.Network/privateEndpoints"
BLOB_CONTRIBUTOR = "ba92f5b4-2d11-453d-a403-e96b0029c9fe"
SPACE = {"addressPrefixes": ["10.1.0.0/16"]}


class NewGroup(Bench):
    """A resource group in a new subscription, with everything that a workspace and a cluster need."""

    def __init__(self):
        super().__init__()
        self.token = issue_token(self.azure.cloud)
        for resource_id in (GROUP, ACCOUNT, VAULT, IDENTITY):
            self.put(resource_id)
        self.put(VNET, addressSpace=SPACE, subnets=[{"name": "nodes", "properties": {"addressPrefix": "10.1.0.0/24"}}])

    def send(self, method, path, body=None):
        """Return the response's body, or its error code."""
        headers = {"authorization": f"Bearer {self.token}"}
        request = Request(method, f"https://127.0.0.1{path}?api-version=2025-06-01", headers, json.dumps(body).encode())
        status, _, content = self.azure.handle(request)
        answer = json.loads(content or "null")
        return answer["error"]["code"] if status >= 400 else answer

    def put(self, path, **properties):
        return self.send("PUT", path, {"location": "West Europe", "properties": properties})

    def properties(self, path):
        return self.send("GET", path)["properties"]

    def workspace(self, **properties):
        return self.put(WORKSPACE, **{"storageAccount": ACCOUNT, "keyVault": VAULT, **properties})

    def endpoint(self, target, service, kind="privateLinkServiceConnections", seconds_later=100):
        self.clock.sleep(seconds_later)
        link = {"name": service, "properties": {"privateLinkServiceId": target, "groupIds": [service]}}
        return self.put(f"{ENDPOINTS}/{service}", subnet={"id": SUBNET}, **{kind: [link]})

    def grant(self, principal, principal_type, scope=ACCOUNT):
        return self.put(
            f"{scope}/providers/Microsoft.Authorization/roleAssignments/{uuid.uuid4()}",
            principalId=principal,
            principalType=principal_type,
            roleDefinitionId=f"/providers/Microsoft.Authorization/roleDefinitions/{BLOB_CONTRIBUTOR}",
        )

    def grant_to_cluster(self):
        self.grant(self.properties(IDENTITY)["principalId"], "ServicePrincipal")

    def cluster(self, **settings):
        settings = {"vmSize": "Standard_DS3_v2", "scaleSettings": {"maxNodeCount": 1}, **settings}
        body = {
            "location": "westeurope",
            "identity": {"type": "UserAssigned", "userAssignedIdentities": {IDENTITY: {}}},
            "properties": {"computeType": "AmlCompute", "properties": settings},
        }
        answer = self.send("PUT", f"{WORKSPACE}/computes/cpu", body)
        self.clock.sleep(100)
        return answer

    def findings(self):
        connection = Connection(client_for(self.azure, self.clock), ids.parse(WORKSPACE, ids.WORKSPACE))
        (diagnosis,) = run_doctor(connection, "cpu", ())
        return {finding.rule for finding in diagnosis.findings if finding.level != "info"}


@pytest.fixture
def new():
    return NewGroup()


@pytest.mark.parametrize("list_name", ["vmSizes", "usages", "quotas"])
def test_a_subscription_with_no_resources_has_sizes_and_quota(new, list_name):
    rows = new.send("GET", f"/subscriptions/empty/providers/{ML}/locations/japaneast/{list_name}")["value"]
    assert rows
    assert seed.SUBSCRIPTION not in json.dumps(rows)


def test_each_datastore_of_a_new_workspace_has_its_container(new):
    new.workspace()
    datastores = {each["name"]: each["properties"] for each in new.send("GET", f"{WORKSPACE}/datastores")["value"]}
    assert len(datastores) == 4
    assert [name for name, each in datastores.items() if each["isDefault"]] == ["workspaceblobstore"]
    for name in ("workspaceblobstore", "workspaceartifactstore"):
        container = datastores[name]["containerName"]
        assert new.send("GET", f"{ACCOUNT}/blobServices/default/containers/{container}")["name"] == container


def test_the_doctor_follows_a_workspace_from_refused_keys_to_a_working_identity(new):
    new.put(ACCOUNT, allowSharedKeyAccess=False)
    new.workspace()
    new.cluster(subnet={"id": SUBNET})
    assert "key-refused" in new.findings()

    new.workspace(systemDatastoresAuthMode="Identity")
    assert new.findings() == {"blob-role"}

    new.grant_to_cluster()
    assert new.findings() == set()


def test_a_firewall_needs_an_approved_private_endpoint(new):
    new.put(ACCOUNT, publicNetworkAccess="Disabled")
    new.workspace(systemDatastoresAuthMode="Identity")
    new.grant_to_cluster()
    new.cluster(subnet={"id": SUBNET})
    blocked = {"storage-firewall"}
    assert new.findings() == blocked

    new.endpoint(ACCOUNT, "file")
    new.endpoint(ACCOUNT, "blob", "manualPrivateLinkServiceConnections")
    assert new.findings() == blocked

    new.endpoint(ACCOUNT, "blob")
    new.put(ACCOUNT, publicNetworkAccess="Disabled", minimumTlsVersion="TLS1_2")
    assert new.findings() == set()

    new.send("DELETE", f"{ENDPOINTS}/blob")
    assert new.findings() == blocked


def test_a_managed_network_reaches_private_storage_from_its_first_compute_on(new):
    settings = {"systemDatastoresAuthMode": "Identity", "managedNetwork": {"isolationMode": "AllowInternetOutbound"}}
    new.put(ACCOUNT, publicNetworkAccess="Disabled")
    rules = new.workspace(**settings)["properties"]["managedNetwork"]["outboundRules"]
    assert [rule["status"] for rule in rules.values()] == ["Inactive", "Inactive"]

    new.grant_to_cluster()
    new.cluster()
    new.workspace(**settings, description="updated")
    assert new.findings() == set()


def test_nodes_without_public_addresses_need_the_workspaces_private_endpoint(new):
    private = {"subnet": {"id": SUBNET}, "enableNodePublicIp": False}
    principal = new.workspace()["identity"]["principalId"]
    assert new.cluster(**private) == "UserError"

    new.endpoint(WORKSPACE, "amlworkspace")
    updated = new.workspace(description="updated")
    assert (updated["identity"]["principalId"], updated["properties"]["privateLinkCount"]) == (principal, 1)
    assert new.cluster(**private)["name"] == "cpu"

    new.send("DELETE", f"{ENDPOINTS}/amlworkspace")
    assert new.properties(WORKSPACE)["privateLinkCount"] == 0


@pytest.mark.parametrize(
    ("target", "service", "code"),
    [(ACCOUNT, "file", "StorageAccountOperationInProgress"), (VAULT, "vault", "RetryableError")],
)
def test_an_endpoint_fails_while_another_is_being_created(new, target, service, code):
    new.endpoint(ACCOUNT, "blob")
    assert new.endpoint(target, service, seconds_later=0)["properties"]["provisioningState"] == "Updating"
    new.clock.sleep(100)

    operations = f"{SUBSCRIPTION}/providers/Microsoft.Network/locations/westeurope/operations"
    first, second = (new.send("GET", f"{operations}/{name}") for name in new.azure.cloud.endpoint_operations)
    assert (first["status"], second["status"], second["error"]["code"]) == ("Succeeded", "Failed", code)
    assert new.properties(f"{ENDPOINTS}/{service}")["provisioningState"] == "Failed"
    assert service not in [each["name"] for each in new.properties(target).get("privateEndpointConnections", ())]


def test_an_endpoint_lists_its_dns_records_until_it_has_a_zone_group(new):
    (record,) = new.endpoint(ACCOUNT, "blob")["properties"]["customDnsConfigs"]
    assert record["ipAddresses"] == ["10.1.0.4"]

    new.put(f"/unmodelled{ENDPOINTS}/blob/privateDnsZoneGroups/default")
    assert new.properties(f"{ENDPOINTS}/blob")["customDnsConfigs"] == []


def test_a_project_follows_its_hub(new):
    project = f"{WORKSPACE}-project"
    project_body = {"location": "westeurope", "kind": "Project", "properties": {"hubResourceId": WORKSPACE}}
    hub_properties = {"storageAccount": ACCOUNT, "keyVault": VAULT}
    hub_body = {"location": "westeurope", "kind": "Hub", "properties": hub_properties}
    assert new.send("PUT", project, project_body) == "ValidationError"

    new.send("PUT", WORKSPACE, hub_body)
    assert new.send("PUT", project, project_body)["properties"].items() >= hub_properties.items()

    hub_properties["managedNetwork"] = {"isolationMode": "AllowInternetOutbound"}
    new.send("PUT", WORKSPACE, hub_body)
    assert new.properties(project)["managedNetwork"]["isolationMode"] == "AllowInternetOutbound"


def test_a_mocked_project_has_its_hubs_storage_too():
    mock = MockAzureNative()

    def declare(name, **inputs):
        token = "azure-native:machinelearningservices:Workspace"
        return mock.register(token, name, inputs, None, ProviderSettings(seed.SUBSCRIPTION, "eastus"))

    hub_id, _ = declare("hub", kind="Hub", storageAccount=ACCOUNT)
    _, project = declare("team", kind="Project", hubResourceId=hub_id)
    assert project["storageAccount"] == ACCOUNT


def test_a_discovery_url_that_is_sent_back_is_not_saved(new):
    url = new.workspace()["properties"]["discoveryUrl"]
    assert new.workspace(discoveryUrl=url)["properties"]["discoveryUrl"] == url
    assert url not in new.world.dumps()


def test_a_principal_must_have_the_stated_type(new):
    group = str(uuid.uuid4())
    assert new.grant(group, "Group")["properties"]["principalType"] == "Group"
    assert new.grant("data-scientists", "Group") == "PrincipalNotFound"
    new.world.group_members[group] = []
    assert new.grant(group, "User", GROUP) == "UnmatchedPrincipalType"
    new.clock.sleep(100)
    assert new.grant(new.properties(IDENTITY)["principalId"], "User") == "UnmatchedPrincipalType"


def test_the_workspaces_identity_already_has_its_role_on_the_storage_account(new):
    principal = new.workspace()["identity"]["principalId"]
    assert new.grant(principal, "ServicePrincipal") == "RoleAssignmentExists"


def test_deleting_a_workspace_or_a_group_takes_its_contents_and_nothing_else(new):
    new.workspace()
    new.cluster(subnet={"id": SUBNET})
    new.put(f"/unmodelled{GROUP}/providers/Microsoft.Network/privateDnsZones/zone")
    new.put(f"{GROUP}2")
    assert new.send("DELETE", VNET) == "InUseSubnetCannotBeDeleted"

    new.send("DELETE", WORKSPACE)
    assert not new.world.computes
    assert not [key for key in new.world.resources if key.startswith(WORKSPACE.lower())]
    assert new.world.find(f"{ACCOUNT}/blobServices/default/containers/azureml")

    new.send("DELETE", GROUP)
    assert new.world.resources.keys() - seed.seeded_world().resources.keys() == {f"{GROUP}2".lower()}


def test_a_list_of_subnets_replaces_them_and_no_list_keeps_them(new):
    new.put(f"{VNET}/subnets/more", addressPrefixes=["10.1.1.0/24"])
    assert [each["name"] for each in new.put(VNET, addressSpace=SPACE)["properties"]["subnets"]] == ["nodes", "more"]
    assert new.put(VNET, addressSpace=SPACE, subnets=[])["properties"]["subnets"] == []


@pytest.mark.parametrize(
    ("write", "code"),
    [
        (lambda new: new.put(f"{ACCOUNT}-1"), "AccountNameInvalid"),
        (lambda new: new.put(ACCOUNT.replace("/store", "/lake")), "StorageAccountAlreadyTaken"),
        (lambda new: new.put(VAULT + "x" * 20), "VaultNameNotValid"),
        (lambda new: new.put(VAULT.replace("/ml/", "/other/") + "2"), "ResourceGroupNotFound"),
        (lambda new: new.send("PUT", f"{GROUP}2", {}), "LocationRequired"),
        (lambda new: new.send("PUT", VAULT, {"location": "eastus"}), "InvalidResourceLocation"),
        (lambda new: new.workspace(keyVault=None), "ValidationError"),
        (lambda new: new.workspace(storageAccount=f"{ACCOUNT}2"), "ValidationError"),
        (lambda new: new.put(ACCOUNT, isHnsEnabled=True) and new.workspace(), "ValidationError"),
        (lambda new: new.endpoint(ACCOUNT, "vault"), "IncorrectPrivateLinkServiceConnectionGroupId"),
        (lambda new: new.put(f"{SUBNET}2", addressPrefix="10.1.0.0/25"), "NetcfgSubnetRangesOverlap"),
        (lambda new: new.put(f"{SUBNET}2", addressPrefix="10.2.0.0/24"), "NetcfgSubnetRangeOutsideVnet"),
        (lambda new: new.put(f"{SUBNET}2", addressPrefix="10.1.1.1/24"), "InvalidCIDRNotation"),
    ],
)
def test_what_azure_rejects_is_rejected(new, write, code):
    assert write(new) == code

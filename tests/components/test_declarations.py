"""What the components declare, under Pulumi's mocks."""

import asyncio
import inspect
import time

import pulumi
import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.azure.roles import ROLE_GUIDS
from pulumi_amlcompute.model.schema.cluster import ClusterSpec
from pulumi_amlcompute_components import ComputeIdentity, ComputeSubnet, Grant, StorageAccess, TrainingCluster
from pulumi_amlcompute_components.training import ClusterArguments
from support.shared import exchanges, needs_shared

NETWORK = f"{seed.NETWORK_GROUP}/providers/Microsoft.Network"


class Recorder(pulumi.runtime.Mocks):
    def __init__(self):
        self.inputs = {}

    def new_resource(self, args):
        if args.custom:
            self.inputs[args.name] = args.inputs
        return f"{args.name}-id", {**args.inputs, "principalId": "principal"}

    def call(self, args):
        return {"location": "westus2", "storageAccount": seed.STORAGE, "principalId": "principal"}


def declared(program, mocks=None, preview=False):
    """Return the inputs of each resource that the program declares, by name."""
    mocks = mocks or Recorder()

    async def run():
        pulumi.runtime.set_mocks(mocks, preview=preview)
        await pulumi.runtime.stack.run_pulumi_func(lambda: program() and None)

    try:
        asyncio.run(run())
    finally:
        # Pulumi keeps a failed program's unfinished work in a global.
        pulumi.runtime.settings.SETTINGS.outputs.clear()
        pulumi.runtime.settings.SETTINGS.rpc_manager.clear()
    return mocks.inputs


def identity(**arguments):
    return ComputeIdentity("jobs", **{"workspace_id": seed.WORKSPACE, **arguments})


def subnet(**arguments):
    defaults = {"virtual_network_id": seed.VNET, "address_prefix": "10.0.1.0/24", "egress": "existing"}
    return ComputeSubnet("nodes", **{**defaults, **arguments})


def training(**arguments):
    return TrainingCluster("train", workspace_id=seed.WORKSPACE, vm_size="Standard_DS3_v2", **arguments)


def later(value):
    return pulumi.Output.from_input(value)


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize(
    ("program", "message"),
    [
        (lambda: identity(workspace_id=seed.LAKE), "workspace_id: '/subscriptions/.* is not an id of the right type"),
        (lambda: identity(storage={"a": StorageAccess(seed.VNET)}), r"storage\['a'\].account_id: .* not an id"),
        (lambda: identity(storage={"a": StorageAccess(later(seed.VNET))}), r"storage\['a'\].account_id: .* not an id"),
        (lambda: identity(storage={"a": StorageAccess(pulumi.Output.secret("x"))}), r"account_id: \[secret\] is not"),
        (
            lambda: identity(storage={"a": StorageAccess(seed.LAKE, container="My_Data")}),
            r"\['a'\].container: 'My_Data'",
        ),
        (lambda: identity(storage=[StorageAccess(seed.LAKE)]), "storage: must map a key"),
        (
            lambda: identity(roles={"a": Grant(seed.LAKE, "Blob Data Reader")}),
            "role: .* use 'Storage Blob Data Reader'",
        ),
        (lambda: identity(roles={"a": Grant("lake", "Reader")}), r"roles\['a'\].scope: 'lake' is not a scope"),
        (lambda: identity(registry_id=seed.LAKE, grants="none"), "(?s)grants: 'none'.*registry_id: "),
        (lambda: identity(identity_id=seed.IDENTITY, location="eastus"), "identity_id: names an existing identity"),
        (
            lambda: identity(storage={"a": StorageAccess(seed.LAKE)}, roles={"a": Grant(seed.LAKE, "Reader")}),
            "the key 'a' is used twice",
        ),
        (
            lambda: identity(
                storage={"a": StorageAccess(seed.LAKE)},
                roles={"b": Grant(seed.LAKE.upper(), "storage blob data reader")},
            ),
            r"roles\['b'\]: grants the same role on the same scope as storage\['a'\]",
        ),
        (lambda: subnet(address_prefix="10.0.1.0/30"), "address_prefix: .* too small"),
        (lambda: subnet(address_prefix="172.16.0.0/12"), "address_prefix: .* which Docker uses"),
        (lambda: subnet(address_prefix="10.0.1.5/24"), "address_prefix: .* not the start of an IPv4 range"),
        (lambda: subnet(egress="internet"), "egress: 'internet' is not allowed"),
        (lambda: subnet(egress="route_table"), "route_table_id: is missing"),
        (lambda: subnet(extra_rules=[{"priority": 200}]), "extra_rules: priority 200"),
        (lambda: training(identity=identity(), storage={}), "storage, roles: cannot go with a shared identity"),
        (lambda: training(identity=seed.IDENTITY), "identity: must be a ComputeIdentity"),
        (lambda: training(storage={}, identity_type="SystemAssigned"), "identity_type, identity_ids: cannot go"),
        (lambda: training(subnet=subnet(), subnet_id=seed.SUBNET), "subnet, subnet_id: "),
        (lambda: training(subnet=subnet(), enable_node_public_ip=True), "pass node_public_ip=True"),
        (lambda: training(subnet=subnet(), enable_node_public_ip=later(True)), "pass node_public_ip=True"),
        (lambda: identity(workspace_storage=later(False)), "workspace_storage: must be a plain True or False"),
        (lambda: identity(workspace_storage="false"), "workspace_storage: must be a plain True or False"),
        (lambda: subnet(extra_rules={"priority": 300}), "extra_rules: must be a plain list"),
        (lambda: subnet(extra_rules=later([])), "extra_rules: must be a plain list"),
        (lambda: subnet(service_endpoints=later([])), "service_endpoints: must be a plain list"),
        (lambda: subnet(service_endpoints="Microsoft.Storage"), "service_endpoints: must be a plain list"),
        (lambda: training(max_instances=2), "max_instances: .* use max_nodes"),
    ],
)
def test_bad_input_names_the_argument(program, message):
    with pytest.raises(pulumi.RunError, match=message):
        declared(program)


@pytest.mark.parametrize("public", [False, True])
def test_the_security_group_has_exactly_the_rules_for_its_ip_mode(public):
    rules = declared(lambda: subnet(node_public_ip=public))["nodes-nsg"]["securityRules"]

    def far_end(rule):
        return rule["sourceAddressPrefix" if rule["direction"] == "Inbound" else "destinationAddressPrefix"]

    assert {(rule["direction"], far_end(rule), rule["protocol"], *rule["destinationPortRanges"]) for rule in rules} == {
        ("Outbound", "AzureMachineLearning", "Tcp", "443", "8787", "18881"),
        ("Outbound", "AzureMachineLearning", "Udp", "5831"),
        ("Outbound", "BatchNodeManagement.westus2", "*", "443"),
        ("Outbound", "Storage.westus2", "Tcp", "443", "445"),
        ("Outbound", "AzureActiveDirectory", "Tcp", "80", "443"),
        ("Outbound", "AzureResourceManager", "Tcp", "443"),
        ("Outbound", "MicrosoftContainerRegistry", "Tcp", "443"),
        ("Outbound", "AzureFrontDoor.FirstParty", "Tcp", "443"),
        ("Outbound", "AzureMonitor", "Tcp", "443"),
        ("Outbound", "VirtualNetwork", "Tcp", "443"),
        *([("Inbound", "AzureMachineLearning", "Tcp", "44224")] if public else []),
    }


def test_supplied_network_parts_are_attached_and_not_made():
    table, group = f"{NETWORK}/routeTables/firewall", f"{NETWORK}/networkSecurityGroups/theirs"

    made = declared(lambda: subnet(egress="route_table", route_table_id=table, network_security_group_id=group))

    assert list(made) == ["nodes-subnet"]
    assert (made["nodes-subnet"]["routeTable"], made["nodes-subnet"]["networkSecurityGroup"]) == (
        {"id": table},
        {"id": group},
    )


def test_grants_are_the_narrowest_and_in_the_scopes_own_subscription():
    elsewhere = seed.LAKE.replace(seed.SUBSCRIPTION, "other")
    made = declared(
        lambda: identity(storage={"a": StorageAccess(elsewhere)}, workspace_storage=True, registry_id=seed.REGISTRY)
    )

    assert (made.pop("jobs-identity")["location"], {each["principalType"] for each in made.values()}) == (
        "westus2",
        {"ServicePrincipal"},
    )
    assert made["jobs-grant-a"]["roleDefinitionId"].startswith("/subscriptions/other/providers/")
    names = {guid: name for name, guid in ROLE_GUIDS.items()}
    assert {name: (each["scope"], names[each["roleDefinitionId"][-36:]]) for name, each in made.items()} == {
        "jobs-grant-a": (elsewhere.lower(), "Storage Blob Data Reader"),
        "jobs-grant-registry": (seed.REGISTRY.lower(), "AcrPull"),
        "jobs-grant-workspace-blobs": (seed.STORAGE.lower(), "Storage Blob Data Contributor"),
        "jobs-grant-workspace-queues": (seed.STORAGE.lower(), "Storage Queue Data Contributor"),
        "jobs-grant-workspace-tables": (seed.STORAGE.lower(), "Storage Table Data Contributor"),
    }


def test_with_nothing_to_grant_a_training_cluster_is_a_bare_cluster():
    made = declared(training)

    assert list(made) == ["train-cluster"]
    assert (made["train-cluster"]["compute_name"], made["train-cluster"]["enable_node_public_ip"]) == ("train", True)


def test_a_training_cluster_takes_every_argument_of_a_cluster():
    by_names = {"resource_group_name", "workspace_name", "subscription_id"}

    assert {*ClusterArguments.__annotations__, *inspect.signature(TrainingCluster).parameters} >= set(
        ClusterSpec.arguments()
    ) - by_names
    assert set(ClusterArguments.__annotations__) <= set(ClusterSpec.arguments())


def test_a_repeated_registry_grant_is_found_while_the_registry_is_unknown():
    def program():
        registry = later(pulumi.UNKNOWN)
        return identity(registry_id=registry, roles={"pull": Grant(registry, "AcrPull")})

    with pytest.raises(pulumi.RunError, match=r"registry_id: grants the same role .* as roles\['pull'\]"):
        declared(program, preview=True)


def test_a_container_named_none_is_not_the_whole_account():
    storage = {"a": StorageAccess(seed.LAKE), "b": StorageAccess(seed.LAKE, container="none")}

    assert {"jobs-grant-a", "jobs-grant-b"} <= set(declared(lambda: identity(storage=storage)))


def test_another_spelling_of_an_id_changes_no_input():
    def program(spell):
        return lambda: (identity(workspace_id=spell(seed.WORKSPACE)), subnet(virtual_network_id=spell(seed.VNET)))

    assert declared(program(str.upper)) == declared(program(str))


def test_a_workspace_without_a_storage_account_is_named():
    class NoStorage(Recorder):
        def call(self, args):
            return {"location": "westus2"}

    with pytest.raises(pulumi.RunError, match="workspace_storage: the workspace names no storage account"):
        declared(lambda: identity(workspace_storage=True), NoStorage())


@pytest.mark.parametrize("preview", [True, False])
def test_a_workspace_named_by_text_is_looked_up_after_depends_on(preview):
    class NewWorkspace(Recorder):
        def new_resource(self, args):
            if args.name == "workspace":
                time.sleep(0.3)
            made, outputs = super().new_resource(args)
            return "" if preview else made, outputs

        def call(self, args):
            return super().call(args) if "workspace" in self.inputs and not preview else ({}, [("", "not found")])

    def program():
        workspace = pulumi.CustomResource("test:index:Workspace", "workspace")
        return training(storage={}, opts=pulumi.ResourceOptions(depends_on=[workspace]))

    assert "train-cluster" in declared(program, NewWorkspace(), preview)


@needs_shared
def test_the_role_table_agrees_with_azures():
    (exchange,) = exchanges("role-definitions")

    assert {
        role["properties"]["roleName"]: role["name"] for role in exchange["response"]["body"]["value"]
    } == ROLE_GUIDS

"""A program under the ready-made mocks, and under mocks that a user writes."""

import socket

import pulumi
import pytest
from pulumi import Output, ResourceOptions
from pulumi.runtime import config

import pulumi_amlcompute
from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.testing import Mocks
from pulumi_amlcompute import AmlCompute, AttachedCompute
from pulumi_amlcompute.model.planning.omitted_defaults import restore_defaults
from pulumi_amlcompute.model.schema.kinds import SPECS
from pulumi_amlcompute_components import ComputeIdentity, ComputeSubnet, StorageAccess, TrainingCluster
from support.mocked import evaluate

SIZE = "Standard_DS3_v2"
OTHER_SUBSCRIPTION = "99999999-9999-9999-9999-999999999999"
OTHER_WORKSPACE = seed.WORKSPACE.replace(seed.SUBSCRIPTION, OTHER_SUBSCRIPTION)


class Echo(pulumi.runtime.Mocks):
    def new_resource(self, args):
        return f"{args.name}-id", args.inputs

    def call(self, args):
        raise AssertionError(args.token)


@pytest.mark.parametrize("mocks", [Echo, Mocks])
@pytest.mark.parametrize("preview", [False, True])
def test_under_mocks_nothing_touches_the_network(monkeypatch, mocks, preview):
    def program():
        monkeypatch.setattr(socket.socket, "connect", None)
        cluster = AmlCompute("gpu", workspace_id=seed.WORKSPACE, vm_size=SIZE, max_nodes=8)
        other = AmlCompute.get("other", f"{seed.WORKSPACE}/computes/other")
        return [cluster.compute_name, cluster.max_nodes, other.urn.apply(bool)]

    assert evaluate(program, mocks(), preview) == ["gpu", 8, True]


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("AmlCompute", {"vm_size": SIZE}),
        ("AmlCompute", {"vm_size": SIZE, "vm_priority": "LowPriority", "identity_ids": [seed.IDENTITY]}),
        ("AmlCompute", {"vm_size": SIZE, "remote_login_port_public_access": "NotSpecified"}),
        ("AmlCompute", {"vm_size": SIZE, "admin_username": "ops", "admin_user_password": "Correct-horse-1"}),
        ("AmlCompute", {"vm_size": SIZE, "subnet_id": seed.SUBNET, "identity_type": "SystemAssigned"}),
        ("ComputeInstance", {"vm_size": SIZE}),
        (
            "RoleAssignment",
            {"scope": seed.LAKE, "role": "Reader", "principal_id": seed.CALLER, "principal_type": "User"},
        ),
        ("WorkspaceQuota", {"limits": {"standardDSv2Family": 8}}),
    ],
)
def test_the_outputs_are_those_of_a_deployment(stack, kind, arguments):
    arguments = {"resource_group_name": "sandbox", "workspace_name": "workspace", **arguments}
    stack.write(f"{kind}('subject', **{arguments!r})").up()
    deployed = stack.resources["subject"]
    expected = {
        name: pulumi.runtime.rpc.unwrap_rpc_secret(value) for name, value in restore_defaults(deployed.outputs).items()
    }

    def program():
        resource = getattr(pulumi_amlcompute, kind)("subject", **arguments)
        return {name: value for name, value in vars(resource).items() if isinstance(value, Output)}

    mocked = evaluate(program)

    assert mocked["id"] == deployed.id
    for name in SPECS[kind].arguments():
        assert mocked[name] == expected.get(name), name
    for name in ("principal_id", "provisioning_state", "created_on"):
        assert (mocked.get(name) is None) == (expected.get(name) is None), name


@pytest.mark.parametrize("preview", [False, True])
def test_a_program_can_create_its_own_workspace(preview):
    from pulumi_azure_native import authorization, machinelearningservices, network, resources, storage

    def program():
        group = resources.ResourceGroup("ml", location="westeurope")
        place = {"resource_group_name": group.name, "location": group.location}
        account = storage.StorageAccount("data", kind="StorageV2", sku={"name": "Standard_LRS"}, **place)
        container = storage.BlobContainer("sets", account_name=account.name, resource_group_name=group.name)
        vnet = network.VirtualNetwork("net", subnets=[{"name": "links", "address_prefix": "10.0.0.0/24"}], **place)
        identity = {"type": "SystemAssigned,UserAssigned", "user_assigned_identities": [seed.IDENTITY]}
        workspace = machinelearningservices.Workspace("Own", storage_account=account.id, identity=identity, **place)
        subnet = ComputeSubnet("nodes", virtual_network_id=vnet.id, address_prefix="10.0.1.0/24", egress="nat")
        access = {"sets": StorageAccess(account.id, container=container.name)}
        jobs = ComputeIdentity("jobs", workspace_id=workspace.id, storage=access, workspace_storage=True)
        train = TrainingCluster("train", workspace_id=workspace.id, vm_size=SIZE, subnet=subnet, identity=jobs)
        return {
            "ids": [workspace.id, container.id, vnet.subnets[0].id, train.cluster.subnet_id],
            "principals": [workspace.identity.principal_id, jobs.principal_id, jobs.client_id],
            "scopes": [each.scope for each in jobs.assignments.values()],
            "cluster": [train.cluster.location, train.cluster.enable_node_public_ip, train.cluster.max_nodes],
            "egress": subnet.egress_ip,
            "tenant": authorization.get_client_config_output().tenant_id,
        }

    found = evaluate(program, preview=preview)

    providers = f"/subscriptions/{seed.SUBSCRIPTION}/resourceGroups/ml/providers"
    account = f"{providers}/Microsoft.Storage/storageAccounts/data"
    container = f"{account}/blobServices/default/containers/sets"
    assert found["ids"] == [
        f"{providers}/Microsoft.MachineLearningServices/workspaces/Own",
        container,
        f"{providers}/Microsoft.Network/virtualNetworks/net/subnets/links",
        f"{providers}/Microsoft.Network/virtualNetworks/net/subnets/nodes",
    ]
    assert {scope.lower() for scope in found["scopes"]} == {account.lower(), container.lower()}
    assert len(set(filter(None, found["principals"]))) == 3
    assert found["cluster"] == ["westeurope", False, 4]
    assert (found["egress"], found["tenant"]) == ("203.0.113.1", seed.TENANT)


@pytest.mark.parametrize(
    ("workspace", "public"),
    [(seed.WORKSPACE, True), (seed.MANAGED_WORKSPACE, False), (f"{seed.WORKSPACE}-not-seeded", True)],
)
def test_a_lookup_finds_an_existing_workspace(workspace, public):
    def program():
        return TrainingCluster("train", workspace_id=workspace, vm_size=SIZE).cluster.enable_node_public_ip

    assert evaluate(program) is public


@pytest.mark.parametrize("source", ["config", "provider"])
def test_another_subscription_is_used_once_it_is_given(source):
    import pulumi_azure_native

    def program():
        providers = []
        if source == "config":
            config.set_all_config({"azure-native:subscriptionId": OTHER_SUBSCRIPTION})
        else:
            providers.append(pulumi_azure_native.Provider("other", subscription_id=OTHER_SUBSCRIPTION))
        options = ResourceOptions(providers=providers)
        return ComputeIdentity("jobs", workspace_id=OTHER_WORKSPACE, opts=options).identity_id

    assert evaluate(program).startswith(f"/subscriptions/{OTHER_SUBSCRIPTION}/")


def test_a_type_that_the_emulator_does_not_model_can_be_looked_up_and_attached():
    from pulumi_azure_native import containerservice

    def program():
        aks = containerservice.ManagedCluster("aks", resource_group_name="ml", dns_prefix="train")
        found = containerservice.get_managed_cluster_output(resource_group_name="ml", resource_name=aks.name)
        attached = AttachedCompute("k8s", workspace_id=seed.WORKSPACE, resource_id=found.id)
        return [found.dns_prefix, attached.namespace]

    assert evaluate(program) == ["train", "default"]


def test_a_bad_value_in_an_output_is_refused_and_a_secret_is_not_shown():
    with pytest.raises(Exception, match=r"invalid-argument.*vm_size") as raised:
        evaluate(lambda: AmlCompute("gpu", workspace_id=seed.WORKSPACE, vm_size=Output.secret("not a size")).id)

    assert "not a size" not in str(raised.value)


def test_a_secret_stays_secret():
    def program():
        cluster = AmlCompute("gpu", workspace_id=Output.secret(seed.WORKSPACE), vm_size=SIZE)
        return [each.is_secret() for each in (cluster.workspace_id, cluster.workspace_name, cluster.max_nodes)]

    assert evaluate(program) == [True, True, False]


def test_a_preview_with_an_unknown_workspace_still_has_the_defaults():
    def program():
        cluster = AmlCompute("gpu", workspace_id=Output.from_input(pulumi.UNKNOWN), vm_size=SIZE)
        return [cluster.id.is_known(), cluster.location.is_known(), cluster.enable_node_public_ip]

    assert evaluate(program, preview=True) == [False, False, True]


def test_get_returns_a_declared_compute_and_invents_no_setting_of_another():
    def program():
        declared = AmlCompute("gpu", workspace_id=seed.WORKSPACE, vm_size=SIZE, max_nodes=7)
        other = AmlCompute.get("other", f"{seed.WORKSPACE}/computes/cpu")
        return [AmlCompute.get("same", declared.id).max_nodes, other.compute_name, other.max_nodes]

    assert evaluate(program) == [7, "cpu", None]


def test_a_function_with_no_answer_is_named_and_a_subclass_can_answer_it():
    from pulumi_azure_native import storage

    class WithKeys(Mocks):
        def call(self, args):
            if args.token.endswith(":listStorageAccountKeys"):
                return {"keys": [{"value": "key"}]}
            return super().call(args)

    def program():
        return storage.list_storage_account_keys_output("lake", resource_group_name="sandbox").keys[0].value

    with pytest.raises(Exception, match="listStorageAccountKeys"):
        evaluate(program)
    assert evaluate(program, WithKeys()) == "key"


def test_a_workspace_with_no_location_is_in_the_region_of_its_resource_group():
    from pulumi_azure_native import machinelearningservices, resources

    def program():
        group = resources.ResourceGroup("ml", location="westeurope")
        workspace = machinelearningservices.Workspace("new", resource_group_name=group.name)
        return AmlCompute("gpu", workspace_id=workspace.id, vm_size=SIZE).location

    assert evaluate(program) == "westeurope"


def test_a_seeded_resource_has_the_outputs_that_the_sdk_reads():
    from pulumi_azure_native import storage

    def program():
        account = storage.get_storage_account_output(resource_group_name="sandbox", account_name="lake")
        return account.network_rule_set.default_action

    assert evaluate(program) == "Allow"

"""A unit test with Pulumi's mocks: no engine, no login and no network. Run `pytest` in this folder."""

import asyncio

import pulumi
from cluster import private_gpu_cluster

PROVIDERS = "/subscriptions/s/resourceGroups/g/providers"


class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        if args.typ.endswith(":UserAssignedIdentity"):
            identity_id = f"{PROVIDERS}/Microsoft.ManagedIdentity/userAssignedIdentities/{args.name}"
            return identity_id, {**args.inputs, "principalId": "principal", "clientId": "client"}
        return f"{args.name}-id", args.inputs

    def call(self, args):
        """Answer the lookups of the workspace and the virtual network."""
        return {"location": "eastus"}


asyncio.set_event_loop(asyncio.new_event_loop())
pulumi.runtime.set_mocks(Mocks())


@pulumi.runtime.test
def test_the_cluster_is_private_and_cannot_change_the_datasets():
    train = private_gpu_cluster(
        f"{PROVIDERS}/Microsoft.MachineLearningServices/workspaces/w",
        f"{PROVIDERS}/Microsoft.Network/virtualNetworks/v",
        f"{PROVIDERS}/Microsoft.Storage/storageAccounts/lake",
    )

    def check(values):
        public_ip, grants = values
        assert public_ip is False
        assert {grant["key"]: grant["role"] for grant in grants}["datasets"] == "Storage Blob Data Reader"

    return pulumi.Output.all(train.cluster.enable_node_public_ip, train.identity.required_grants).apply(check)

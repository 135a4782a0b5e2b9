"""A cluster in the emulator in which the doctor finds nothing, and ways to break its surroundings."""

import uuid

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.doctor import run_doctor
from pulumi_amlcompute.model import ids
from pulumi_amlcompute.model.azure.roles import BLOB_READER, ROLE_GUIDS
from pulumi_amlcompute.workspace.connection import Connection
from support.driver import Bench
from support.loopback import client_for

SIZE = "Standard_D8ds_v5"
FAMILY = "standardDDSv5Family"
DATASETS = f"{seed.LAKE}/blobServices/default/containers/datasets"
SUBSCRIPTION = f"/subscriptions/{seed.SUBSCRIPTION}"
DEFINITIONS = f"{SUBSCRIPTION}/providers/Microsoft.Authorization/roleDefinitions"


def user_assigned(*identity_ids):
    return {"type": "UserAssigned", "userAssignedIdentities": {each: {} for each in identity_ids}}


class HealthyCluster(Bench):
    """The cluster `gpu` is in the seeded subnet, and its identity may read the datastore `datasets`."""

    def __init__(self):
        super().__init__()
        self.principal = self.properties(seed.IDENTITY)["principalId"]
        self.reader = self.grant(BLOB_READER, DATASETS)
        self.make("gpu")

    def make(self, name, **changes):
        usual = {"size": SIZE, "identity": user_assigned(seed.IDENTITY), "subnet": {"id": seed.SUBNET}}
        return self.outside.make(name, **usual | changes)

    def remake(self, **changes):
        self.outside.delete("gpu")
        return self.make("gpu", **changes)

    def properties(self, resource_id):
        return self.world.find(resource_id)["properties"]

    def datastore(self, name):
        return self.properties(f"{self.outside.workspace}/datastores/{name}")

    def grant(self, role, scope, principal=None, **more):
        return self.world.add(
            f"{scope}/providers/Microsoft.Authorization/roleAssignments/{uuid.uuid4()}",
            scope=scope,
            principalId=principal or self.principal,
            roleDefinitionId=f"{DEFINITIONS}/{ROLE_GUIDS.get(role, role)}",
            **more,
        )["id"]

    def remove(self, resource_id):
        del self.world.resources[resource_id.lower()]

    def firewall(self, account=seed.LAKE, subnets=(), **more):
        rules = [{"id": each} for each in subnets]
        self.properties(account)["networkAcls"] = {"defaultAction": "Deny", "virtualNetworkRules": rules, **more}

    def private_endpoint(
        self, account=seed.LAKE, service="blob", subnet=f"{seed.VNET}/subnets/links", state="Approved"
    ):
        endpoint = f"{seed.NETWORK_GROUP}/providers/Microsoft.Network/privateEndpoints/{service}"
        link = {"properties": {"privateLinkServiceId": account, "groupIds": [service]}}
        self.world.add(endpoint, seed.REGION, subnet={"id": subnet}, privateLinkServiceConnections=[link])
        connection = {"privateEndpoint": {"id": endpoint}, "privateLinkServiceConnectionState": {"status": state}}
        self.properties(account).update(
            publicNetworkAccess="Disabled", privateEndpointConnections=[{"properties": connection}]
        )

    def diagnoses(self, name=None, datastores=()):
        workspace = ids.parse(self.outside.workspace, ids.WORKSPACE)
        return run_doctor(Connection(client_for(self.azure, self.clock), workspace), name, datastores)

    def findings(self, name="gpu", datastores=()):
        (diagnosis,) = self.diagnoses(name, datastores)
        return diagnosis.findings

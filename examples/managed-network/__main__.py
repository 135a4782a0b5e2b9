"""A cluster in a workspace with a managed network and account keys turned off."""

import pulumi

from pulumi_amlcompute_components import ComputeIdentity, TrainingCluster

config = pulumi.Config()
workspace_id = config.require("workspaceId")

identity = ComputeIdentity(
    "jobs", workspace_id=workspace_id, workspace_storage=True, registry_id=config.require("registryId")
)

# The managed network provides the subnet, so the program gives none. The nodes get no public IP address.
TrainingCluster("train", workspace_id=workspace_id, vm_size="Standard_NC4as_T4_v3", identity=identity)

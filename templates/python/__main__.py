"""A cluster with no public address, its identity, and that identity's roles."""

import pulumi

from pulumi_amlcompute_components import StorageAccess, TrainingCluster

config = pulumi.Config()
storage_id = config.require("storageId")

train = TrainingCluster(
    "train",
    workspace_id=config.require("workspaceId"),
    vm_size="Standard_NC24ads_A100_v4",
    max_nodes=8,
    subnet_id=config.require("subnetId"),
    storage={
        "datasets": StorageAccess(storage_id, container="datasets"),
        "models": StorageAccess(storage_id, container="models", write=True),
    },
)

pulumi.export("computeName", train.compute_name)

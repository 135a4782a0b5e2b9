# The README's program. Run it with `amlcompute-sandbox pulumi up`: the sandbox supplies the plugin and its Python.
# For Azure, start from templates/yaml, which has its own.
name: train
description: A cluster with no public address, its identity, and that identity's roles
runtime: yaml
variables:
  groups: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups
  lake: ${groups}/sandbox/providers/Microsoft.Storage/storageAccounts/lake
resources:
  train:
    type: amlcompute:components:TrainingCluster
    properties:
      workspaceId: ${groups}/sandbox/providers/Microsoft.MachineLearningServices/workspaces/workspace
      vmSize: Standard_NC24ads_A100_v4
      maxNodes: 8
      subnetId: ${groups}/network/providers/Microsoft.Network/virtualNetworks/vnet/subnets/default
      storage:
        datasets:
          accountId: ${lake}
          container: datasets
        models:
          accountId: ${lake}
          container: models
          write: true

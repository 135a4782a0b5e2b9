name: ${PROJECT}
description: ${DESCRIPTION}
template:
  description: An Azure Machine Learning cluster that can train, in YAML
runtime:
  name: yaml
  options:
    # The resources' provider is written in Python. Pulumi starts it in this environment, also for a destroy.
    virtualenv: amlcompute/venv
# `pulumi install` creates that environment, and generates the package's SDK in sdks/.
packages:
  amlcompute: ./amlcompute
# The default IDs are the sandbox's. For Azure, set each with `pulumi config set`.
config:
  workspaceId:
    type: string
    default: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/sandbox/providers/Microsoft.MachineLearningServices/workspaces/workspace
  storageId:
    type: string
    default: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/sandbox/providers/Microsoft.Storage/storageAccounts/lake
  subnetId:
    type: string
    default: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/network/providers/Microsoft.Network/virtualNetworks/vnet/subnets/default
resources:
  train:
    type: amlcompute:components:TrainingCluster
    properties:
      workspaceId: ${workspaceId}
      vmSize: Standard_NC24ads_A100_v4
      maxNodes: 8
      subnetId: ${subnetId}
      storage:
        datasets:
          accountId: ${storageId}
          container: datasets
        models:
          accountId: ${storageId}
          container: models
          write: true
outputs:
  computeName: ${train.computeName}

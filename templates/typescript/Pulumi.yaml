name: ${PROJECT}
description: ${DESCRIPTION}
template:
  description: An Azure Machine Learning cluster that can train, in TypeScript
runtime:
  name: nodejs
  options:
    packagemanager: npm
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

"""YAML programs in the sandbox, on Pulumi's own YAML host."""

from amlcompute_sandbox.emulator import seed

AZURE_NATIVE = """
    variables:
      login:
        fn::invoke: {function: "azure-native:authorization:getClientConfig"}
    resources:
      other:
        type: pulumi:providers:azure-native
        properties: {location: westeurope, clientSecret: never-in-plain-text}
      group:
        type: azure-native:resources:ResourceGroup
        properties: {resourceGroupName: team}
        options: {provider: "${other}"}
      network:
        type: azure-native:network:VirtualNetwork
        properties:
          resourceGroupName: ${group.name}
          addressSpace: {addressPrefixes: [10.8.0.0/16]}
      account:
        type: azure-native:storage:StorageAccount
        properties: {resourceGroupName: "${group.name}", kind: StorageV2, sku: {name: Standard_LRS}}
      vault:
        type: azure-native:keyvault:Vault
        properties:
          resourceGroupName: ${group.name}
          properties: {tenantId: "${login.tenantId}", sku: {family: A, name: standard}, enableRbacAuthorization: true}
      workspace:
        type: azure-native:machinelearningservices:Workspace
        properties:
          resourceGroupName: ${group.name}
          workspaceName: research
          storageAccount: ${account.id}
          keyVault: ${vault.id}
          identity: {type: SystemAssigned}
    outputs:
      workspace: ${workspace.id}
      location: ${network.location}
      subscription: ${login.subscriptionId}
"""


def test_a_yaml_program_declares_azure_native_resources_and_the_stack_can_then_run_python(stack):
    output = stack.write_yaml(AZURE_NATIVE).deploy().output

    assert "warning" not in output
    assert stack.exports() == {
        "workspace": f"/subscriptions/{seed.SUBSCRIPTION}/resourceGroups/team/providers"
        "/Microsoft.MachineLearningServices/workspaces/research",
        "location": "westeurope",
        "subscription": seed.SUBSCRIPTION,
    }
    assert "never-in-plain-text" not in stack.checkpoint.read_text()

    operations = stack.write("").preview().operations
    assert operations == dict.fromkeys(["group", "network", "account", "vault", "workspace"], "delete")

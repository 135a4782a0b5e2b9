"""The stand-in, the emulator and the mocks serve a team's container, its secret and the roles on them."""

from pulumi import Output

from amlcompute_sandbox.emulator import seed
from support.mocked import evaluate

PROGRAM = """
    from pulumi_azure_native import keyvault, storage
    here = dict(resource_group_name="sandbox")
    lake = storage.StorageAccount("teams", kind="StorageV2", sku=dict(name="Standard_LRS"), is_hns_enabled=True, **here)
    container = storage.BlobContainer("vision", account_name=lake.name, **here)
    settings = dict(tenant_id="t", sku=dict(family="A", name="standard"), enable_rbac_authorization=True)
    vault = keyvault.Vault("vault", properties=settings, **here)
    if {has_secret}:
        value = pulumi.Output.secret("hunter2")
        secret = keyvault.Secret("token", vault_name=vault.name, properties=dict(value=value), **here)
        ComputeIdentity(
            "jobs",
            workspace_id=WORKSPACE,
            storage=dict(data=StorageAccess(lake.id, container=container.name)),
            roles=dict(token=Grant(secret.id, "Key Vault Secrets User")),
        )
"""
SECRETS = "Microsoft.KeyVault/vaults/secrets"


def test_a_secret_is_a_scope_and_its_value_is_not_stored(stack, azure):
    world = azure.cloud.world
    stack.write(PROGRAM.format(has_secret=True)).up()

    (secret,) = world.of_type(SECRETS)
    scopes = {each["properties"]["scope"].lower() for each in world.of_type("Microsoft.Authorization/roleAssignments")}
    assert scopes == {secret["id"].lower(), stack.resources["vision"]["id"].lower()}
    assert "hunter2" not in world.dumps() + stack.checkpoint.read_text()

    stack.write(PROGRAM.format(has_secret=False)).deploy()
    assert world.of_type(SECRETS) == []


def test_the_mocks_give_a_secret_its_arm_id():
    def program():
        from pulumi_azure_native import keyvault

        properties = {"value": Output.secret("hunter2")}
        return keyvault.Secret("token", resource_group_name="sandbox", vault_name="keys", properties=properties).id

    assert evaluate(program) == f"{seed.GROUP}/providers/Microsoft.KeyVault/vaults/keys/secrets/token"

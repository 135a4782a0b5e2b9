"""Says in a few words what a role on a scope lets an identity read or write."""

from typing import NamedTuple

from . import roles

_STORAGE = "Microsoft.Storage/storageAccounts"
_SECRETS = "Microsoft.KeyVault/vaults/secrets"
_REGISTRY = "Microsoft.ContainerRegistry/registries"
_ASSIGN_ROLES = "Microsoft.Authorization/roleAssignments/write"


class _Ability(NamedTuple):
    words: str
    action: str
    narrowest_role: str
    """Stands for the action among the roles in `ROLE_GUIDS`, whose definitions are not read from Azure."""
    is_data_action: bool = True


_ABILITIES = (
    _Ability("read blobs", roles.READ_BLOBS, roles.BLOB_READER),
    _Ability("write blobs", roles.WRITE_BLOBS, roles.BLOB_CONTRIBUTOR),
    _Ability("read files", f"{_STORAGE}/fileServices/fileshares/files/read", roles.FILE_CONTRIBUTOR),
    _Ability("write files", f"{_STORAGE}/fileServices/fileshares/files/write", roles.FILE_CONTRIBUTOR),
    _Ability("read queues", f"{_STORAGE}/queueServices/queues/messages/read", roles.QUEUE_CONTRIBUTOR),
    _Ability("write queues", f"{_STORAGE}/queueServices/queues/messages/write", roles.QUEUE_CONTRIBUTOR),
    _Ability("read tables", f"{_STORAGE}/tableServices/tables/entities/read", roles.TABLE_CONTRIBUTOR),
    _Ability("write tables", f"{_STORAGE}/tableServices/tables/entities/write", roles.TABLE_CONTRIBUTOR),
    _Ability("read secrets", f"{_SECRETS}/getSecret/action", "Key Vault Secrets User"),
    _Ability("write secrets", f"{_SECRETS}/setSecret/action", "Key Vault Secrets Officer"),
    _Ability("pull images", f"{_REGISTRY}/repositories/content/read", roles.REPOSITORY_READER),
    _Ability("push images", f"{_REGISTRY}/repositories/content/write", roles.REPOSITORY_WRITER),
    _Ability("pull images", f"{_REGISTRY}/pull/read", roles.ACR_PULL, False),
    _Ability("push images", f"{_REGISTRY}/push/write", roles.ACR_PUSH, False),
    _Ability("list storage keys", f"{_STORAGE}/listKeys/action", "Contributor", False),
    _Ability("submit jobs", "Microsoft.MachineLearningServices/workspaces/jobs/write", "AzureML Data Scientist", False),
    _Ability("assign roles", _ASSIGN_ROLES, "Owner", False),
)


def list_abilities(role: roles.Role, scope: str) -> tuple[str, ...]:
    """Return what the role allows on the scope, as far as it concerns data or leads to data."""
    found = (each.words for each in _ABILITIES if _allows(role, each) and _applies_on(scope, each.action))
    return tuple(dict.fromkeys(found))


def _allows(role: roles.Role, ability: _Ability) -> bool:
    if role.name in roles.ROLE_GUIDS:
        return roles.includes(role.name, ability.narrowest_role)
    if ability.is_data_action:
        return role.allows_data_action(ability.action)
    return any(each.allows(ability.action) for each in role.permissions)


def _applies_on(scope: str, action: str) -> bool:
    """On a single resource, only the actions of its type and of its children mean anything."""
    segments = scope.lower().strip("/").split("/")
    if len(segments) <= 4 or action == _ASSIGN_ROLES:
        return True
    resource_type = "/".join(segments[5:6] + segments[6::2])
    return action.lower().startswith(f"{resource_type}/")

"""The built-in Azure roles that matter for compute, and what a role on a scope allows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ..ids import GUID
from .responses import AzureModel, at

READ_BLOBS = "Microsoft.Storage/storageAccounts/blobServices/containers/blobs/read"
WRITE_BLOBS = "Microsoft.Storage/storageAccounts/blobServices/containers/blobs/write"
MOUNT_FILES = "Microsoft.Storage/storageAccounts/fileServices/writeFileBackupSemantics/action"

BLOB_READER = "Storage Blob Data Reader"
BLOB_CONTRIBUTOR = "Storage Blob Data Contributor"
BLOB_OWNER = "Storage Blob Data Owner"
FILE_CONTRIBUTOR = "Storage File Data Privileged Contributor"
QUEUE_CONTRIBUTOR = "Storage Queue Data Contributor"
TABLE_CONTRIBUTOR = "Storage Table Data Contributor"
ACR_PULL = "AcrPull"
ACR_PUSH = "AcrPush"
REPOSITORY_READER = "Container Registry Repository Reader"
REPOSITORY_WRITER = "Container Registry Repository Writer"
DATA_SCIENTIST = "AzureML Data Scientist"

ROLE_GUIDS = {
    BLOB_READER: "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1",
    BLOB_CONTRIBUTOR: "ba92f5b4-2d11-453d-a403-e96b0029c9fe",
    BLOB_OWNER: "b7e6dc6d-f1e8-4753-8033-0f276bb0955b",
    FILE_CONTRIBUTOR: "69566ab7-960f-475b-8e7c-b3118f30c6bd",
    QUEUE_CONTRIBUTOR: "974c5e8b-45b9-4653-ba55-5f855dd0fb88",
    TABLE_CONTRIBUTOR: "0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3",
    ACR_PULL: "7f951dda-4ed3-4680-a7ca-43fe172d538d",
    ACR_PUSH: "8311e382-0749-4cb8-b61a-304f252e45ec",
    REPOSITORY_READER: "b93aa761-3e63-49ed-ac28-beffa264f7ac",
    REPOSITORY_WRITER: "2a1e307c-b015-4ebd-883e-5b7698a07328",
    "Key Vault Secrets User": "4633458b-17de-408a-b874-0445c86b69e6",
    "Key Vault Secrets Officer": "b86a8fe4-44ce-4948-aee5-eccb2c155cd7",
    DATA_SCIENTIST: "f6c7c914-8db3-469d-8ca1-694a8f32e121",
    "AzureML Compute Operator": "e503ece1-11d0-4e8e-8e2c-7a6c3bf38815",
    "Managed Identity Operator": "f1a07417-d97a-45cb-824c-7a7467783830",
    "Network Contributor": "4d97b98b-1d4f-4787-a291-c67834d212e7",
    "Owner": "8e3af657-a8ff-443c-a75c-2fe8c4bcb635",
    "Contributor": "b24988ac-6180-42a0-ab88-20f7382dd24c",
    "Reader": "acdd72a7-3385-48ef-bd42-f606fba81ae7",
}

_ADMINISTRATOR_GUIDS = {
    "User Access Administrator": "18d7d88d-d35e-4fb5-a5c3-7773c20a72d9",
    "Role Based Access Control Administrator": "f58310d9-a9f6-439a-9e8d-f62e7b41a168",
    "Access Review Operator Service Role": "76cc9ee4-d5d3-4a45-a930-26add3d73475",
}
_NAMES = {guid: name for name, guid in (ROLE_GUIDS | _ADMINISTRATOR_GUIDS).items()}

PRIVILEGED_ROLES = ("Owner", "Contributor", *_ADMINISTRATOR_GUIDS)
"""The roles that can change every resource in their scope, or who has access to it."""

_GUID_OR_ID = re.compile(rf"(?:.*/roleDefinitions/)?({GUID})/?", re.IGNORECASE)
_GUIDS = {name.lower(): guid for guid, name in _NAMES.items()}


def find_guid(role: str) -> str | None:
    """Return the GUID for a role's GUID, definition id or name. Return None for a name that is not listed here."""
    match = _GUID_OR_ID.fullmatch(role)
    return match[1].lower() if match else _GUIDS.get(role.lower())


def role_key(role: str) -> str:
    """Return one spelling of a role: its GUID, or else its name in lower case."""
    return find_guid(role) or role.lower()


def role_name(role: str) -> str:
    """Return the name for a role's GUID, definition id or name, or the GUID if the role is not listed here."""
    key = find_guid(role) or role.rpartition("/roleDefinitions/")[2]
    return _NAMES.get(key, key)


# Contributor has no data actions, so it includes none of the roles for blobs, files or secrets.
_WITHIN_CONTRIBUTOR = (
    ACR_PULL,
    ACR_PUSH,
    "AzureML Compute Operator",
    DATA_SCIENTIST,
    "Managed Identity Operator",
    "Network Contributor",
    "Reader",
)
_INCLUDED_ROLES = {
    BLOB_CONTRIBUTOR: (BLOB_READER,),
    BLOB_OWNER: (BLOB_READER, BLOB_CONTRIBUTOR),
    ACR_PUSH: (ACR_PULL,),
    REPOSITORY_WRITER: (REPOSITORY_READER,),
    "Reader": (ACR_PULL,),
    "Key Vault Secrets Officer": ("Key Vault Secrets User",),
    "Contributor": _WITHIN_CONTRIBUTOR,
    "Owner": ("Contributor", *_WITHIN_CONTRIBUTOR),
}


def includes(role: str, other: str) -> bool:
    """Return whether a role allows all that the other does. A role that is not listed here includes only itself.

    Both are GUIDs or definition ids.
    """
    name = role_name(role)
    return role_name(other) in (name, *_INCLUDED_ROLES.get(name, ()))


def scope_contains(outer: str, inner: str) -> bool:
    """Return whether a role on the scope `outer` also applies to `inner`."""
    return f"{inner.lower()}/".startswith(f"{outer.lower().rstrip('/')}/")


@dataclass(frozen=True)
class PlannedRole:
    """A role that the program grants to an instance's user, or to a group. A value that is not known is empty."""

    role: str
    """The role's GUID."""
    workspace_id: str
    scope: str
    group_id: str
    """Empty if the role goes to the user."""


class Permission(AzureModel):
    """One permission block of a role definition. Another block or role can still allow what this one excepts."""

    actions: tuple[str, ...] = ()
    not_actions: tuple[str, ...] = ()
    data_actions: tuple[str, ...] = ()
    not_data_actions: tuple[str, ...] = ()

    def allows(self, action: str) -> bool:
        return _matches(self.actions, action) and not _matches(self.not_actions, action)


class Role(AzureModel):
    """A role definition."""

    name: str = at("properties.roleName")
    permissions: tuple[Permission, ...] = at("properties.permissions")

    def allows_data_action(self, action: str) -> bool:
        blocks = (each for each in self.permissions if _matches(each.data_actions, action))
        return any(not _matches(each.not_data_actions, action) for each in blocks)


def _matches(patterns: Iterable[str], action: str) -> bool:
    """Patterns may contain `*`, and letter case is ignored."""
    return any(re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), action, re.I) for pattern in patterns)


_DATA_ACTIONS = {
    BLOB_READER: (READ_BLOBS,),
    BLOB_CONTRIBUTOR: (READ_BLOBS, WRITE_BLOBS),
    BLOB_OWNER: (READ_BLOBS, WRITE_BLOBS),
    FILE_CONTRIBUTOR: (MOUNT_FILES,),
}


def find_built_in_role(role: str) -> Role | None:
    """Return the role with this GUID or definition id, or None if it is not listed here.

    The role has only the data actions that this module names.
    """
    name = role_name(role)
    permission = Permission(data_actions=_DATA_ACTIONS.get(name, ()))
    return Role(name=name, permissions=(permission,)) if name in ROLE_GUIDS else None

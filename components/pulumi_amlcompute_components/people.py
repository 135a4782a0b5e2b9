"""The WorkspaceAccess component, and the role assignments for people that it shares with PersonalInstance."""

import re
from collections.abc import Mapping
from functools import cached_property

import pulumi
from pulumi import Input, Output

from pulumi_amlcompute import RoleAssignment
from pulumi_amlcompute._component_support import (
    InvalidValue,
    allow_missing_keywords,
    built_in_roles,
    check_program,
    ids,
    invalid_argument,
    is_deferred,
    is_plugin,
    once_per_run,
    with_azure_provider,
)

from .lookups import Lookups, get_workspace_storage
from .validation import Validator

_JOB_ROLES = {"jobs": built_in_roles.DATA_SCIENTIST}
STORAGE_ROLES = {"blobs": built_in_roles.BLOB_CONTRIBUTOR, "files": built_in_roles.FILE_CONTRIBUTOR}
"""With account keys off, people upload a job's code and open their notebooks under their own names."""

_Key = tuple[object, object, str]


@once_per_run
def _get_declared() -> dict[_Key, RoleAssignment]:
    """Return the role assignments for people that this program has declared, by workspace, principal and role."""
    return {}


def check_object_id(validator: Validator, argument: str, value: Input[str]) -> Input[str]:
    """Return the checked object id. A plain one stays plain, so that two mentions of one person can be told."""
    checked = validator.check(argument, value, _require_guid)
    return checked if is_deferred(value) else value


def _require_guid(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(ids.GUID, value):
        remedy = "Use the Microsoft Entra object id, which is a GUID."
        raise InvalidValue(f"The value {value!r} is not an object id.", remedy)
    return value


class PeopleRoles:
    """Declares one component's role assignments for users and groups.

    Azure allows one role assignment for a scope, a principal and a role. So if two components ask for the same one, the
    first declares it. When that one stops asking, the second takes it over, and the provider does not revoke it.
    """

    def __init__(
        self,
        component: pulumi.Resource,
        validator: Validator,
        opts: pulumi.ResourceOptions | None,
        given_workspace_id: Input[str],
        workspace_id: Output[str],
        storage_argument: str,
    ) -> None:
        self._component = component
        self._validator = validator
        self._opts = opts
        self._given_workspace_id = given_workspace_id
        self._workspace_id = workspace_id
        self._storage_argument = storage_argument

    @cached_property
    def _storage_account(self) -> Output[str]:
        workspace = Lookups(self._component, self._validator, self._opts).get_workspace(self._workspace_id)
        return get_workspace_storage(self._validator, self._storage_argument, workspace, "Remove this argument.")

    def grant(
        self, prefix: str, principal_type: str, given_id: Input[str], checked_id: Input[str], roles: Mapping[str, str]
    ) -> list[RoleAssignment]:
        """Return a role assignment for each role. Its name is the prefix and the role's key.

        `given_id` is the object id as the program gave it, which serves only to recognise a second mention.
        """
        # In other languages components arrive in any order, so the owner of a shared role would vary from run to run.
        # The provider refuses the second mention there.
        declared = {} if is_plugin() else _get_declared()
        is_plain = isinstance(self._given_workspace_id, str)
        assignments = []
        for suffix, role in roles.items():
            key = (_comparable(self._given_workspace_id), _comparable(given_id), role)
            name = f"{prefix}-{suffix}"
            # Unit tests can share one run, in which each of them declares the same component.
            if key not in declared or declared[key].pulumi_resource_name == name:
                declared[key] = RoleAssignment(
                    name,
                    workspace_id=self._given_workspace_id if is_plain else self._workspace_id,
                    scope=self._storage_account if suffix in STORAGE_ROLES else self._workspace_id,
                    role=role,
                    principal_id=checked_id,
                    principal_type=principal_type,
                    opts=pulumi.ResourceOptions(parent=self._component),
                )
            assignments.append(declared[key])
        return assignments


def _comparable(value: Input[str]) -> object:
    """An Output equals only itself. The provider refuses a duplicate that this hides, with `duplicate-grant`."""
    return value.lower().rstrip("/") if isinstance(value, str) else value


class WorkspaceAccess(pulumi.ComponentResource):
    """The roles with which groups and users submit jobs to a workspace. They do not allow changing a compute.

    Anyone who may submit jobs can run them on any cluster of the workspace, and so can use any cluster's identity.
    """

    assignments: list[RoleAssignment]
    """The role assignments, including those that an earlier component declared for the same people."""

    @allow_missing_keywords
    def __init__(
        self,
        name: str,
        *,
        workspace_id: Input[str],
        groups: Mapping[str, Input[str]] | None = None,
        users: Mapping[str, Input[str]] | None = None,
        workspace_storage: bool | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """Grant AzureML Data Scientist on the workspace to each group and user.

        Args:
            name: The name of the component in the Pulumi stack. Required.
            workspace_id: The workspace's ARM id. Required. A change replaces the role assignments.
            groups: The Microsoft Entra object ids of groups, under keys of your choice. Default: none. A change creates
                or deletes role assignments.
            users: The Microsoft Entra object ids of users, under keys of your choice. Default: none. A change creates
                or deletes role assignments.
            workspace_storage: Whether to also grant Storage Blob Data Contributor and Storage File Data Privileged
                Contributor on the workspace's storage account. People need these when account keys are turned off.
                Default: `False`. A change creates or deletes role assignments.
            opts: Pulumi's resource options.

        Raises:
            pulumi.RunError: An argument is invalid. The error lists every problem.
        """
        check_program()
        validator = Validator("WorkspaceAccess", name)
        workspace = validator.check_id("workspace_id", workspace_id, ids.WORKSPACE)
        principals = [
            (kind, key, given, check_object_id(validator, f"{argument}[{key!r}]", given))
            for kind, argument, mapping in (("Group", "groups", groups), ("User", "users", users))
            for key, given in _check_mapping(validator, argument, mapping).items()
        ]
        has_storage = workspace_storage is not None and validator.check_bool("workspace_storage", workspace_storage)
        validator.raise_problems()

        super().__init__("amlcompute:components:WorkspaceAccess", name, None, with_azure_provider(opts))
        people = PeopleRoles(self, validator, opts, workspace_id, workspace, "workspace_storage")
        roles = _JOB_ROLES | STORAGE_ROLES if has_storage else _JOB_ROLES
        self.assignments = []
        for kind, key, given, checked in principals:
            self.assignments += people.grant(f"{name}-{kind.lower()}-{key}", kind, given, checked, roles)
        self.register_outputs({})


def _check_mapping(validator: Validator, argument: str, given: object) -> Mapping[str, Input[str]]:
    if given is None:
        return {}
    if isinstance(given, Mapping) and all(isinstance(key, str) and key for key in given):
        return given
    cause = "The value is not a plain mapping from keys of your choice to object ids."
    validator.add(invalid_argument(argument, cause, "Pass one such as {'vision': '<object id>'}."))
    return {}

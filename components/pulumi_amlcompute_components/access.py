"""Turns the access that a program asks for, as `StorageAccess` and `Grant`, into validated role assignments."""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypedDict

import pulumi

from pulumi_amlcompute._component_support import (
    SYSTEM_DATASTORES,
    Diagnostic,
    InvalidValue,
    az_grant,
    built_in_roles,
    check_role,
    check_scope,
    conflicting_arguments,
    ids,
    invalid_argument,
    is_deferred,
    role_definition_id,
)

from .validation import Validator


@dataclass(frozen=True)
class StorageAccess:
    """Access to the blobs in a storage account, or in one of its containers.

    Args:
        account_id: The storage account's ARM id. Required. A change replaces the role assignment.
        container: The name of one container. Default: the whole account. A change replaces the role assignment.
        write: Whether to assign Storage Blob Data Contributor instead of Storage Blob Data Reader. Default: `False`.
            A change replaces the role assignment.
        datastore: The name under which to register the container in the workspace, as a datastore with no stored
            credential: lower-case letters, digits and underscores. It needs `container`. A datastore that already
            points to the container is used as it is. Default: none. A change registers the new name, and leaves the
            old datastore in Azure.
        external: Whether the role assignment exists already, or someone else will create it. Default: `False`. A
            change to `True` leaves the role assignment in Azure, and this stack no longer manages it.
    """

    account_id: pulumi.Input[str]
    _: KW_ONLY
    container: pulumi.Input[str] | None = None
    write: bool = False
    datastore: str | None = None
    external: bool = False


@dataclass(frozen=True)
class Grant:
    """Any Azure role on any scope.

    Args:
        scope: The ARM id of a subscription, a resource group or a resource. Required. A change replaces the role
            assignment.
        role: The name, the GUID or the full id of a built-in or custom role. Required. A change replaces the role
            assignment.
        external: Whether the role assignment exists already, or someone else will create it. Default: `False`. A
            change to `True` leaves the role assignment in Azure, and this stack no longer manages it.
    """

    scope: pulumi.Input[str]
    role: pulumi.Input[str]
    _: KW_ONLY
    external: bool = False


@dataclass(frozen=True)
class Assignment:
    """One validated role on one scope. `label` names the argument that asks for it."""

    label: str
    scope: pulumi.Output[str]
    role: pulumi.Output[str]
    external: bool


@dataclass(frozen=True)
class WantedDatastore:
    """One validated datastore. `label` names the argument that asks for it."""

    label: str
    name: str
    account_id: pulumi.Output[str]
    container: pulumi.Output[str]


def datastores_disagree(name: str, label: str, other_place: str) -> Diagnostic:
    cause = f"The datastore {name} is also declared by {other_place}, for another container."
    return Diagnostic(
        "error", "datastore-conflict", cause, "Give each container a datastore name of its own.", (label,)
    )


class RequiredGrant(TypedDict):
    """One role that an identity needs."""

    key: str
    """The key of the grant in the program."""
    scope: str
    """The ARM id of the scope."""
    role: str
    """The role's name."""
    role_definition_id: str | None
    """The role's full id, or None for a role name that only Azure knows."""
    principal_id: str
    """The identity's principal id."""
    external: bool
    """Whether someone else must create the role assignment."""
    command: str
    """The `az` command that creates the role assignment."""


def describe_grant(key: str, principal_id: str, scope: str, role: str, external: bool) -> RequiredGrant:
    guid = built_in_roles.find_guid(role)
    return {
        "key": key,
        "scope": scope,
        "role": built_in_roles.role_name(role),
        "role_definition_id": role_definition_id(scope, guid) if guid else None,
        "principal_id": principal_id,
        "external": external,
        "command": az_grant(guid or role, scope, principal_id, "ServicePrincipal"),
    }


class Assignments(dict[str, Assignment]):
    """An identity's role assignments, by key. Rejects a key, or a role on a scope, that is given twice."""

    def __init__(self, validator: Validator, all_external: bool) -> None:
        super().__init__()
        self._validator = validator
        self._all_external = all_external
        self._first_labels: dict[tuple[object, ...], str] = {}
        self._first_targets: dict[str, tuple[str, str]] = {}
        self.datastores: dict[str, WantedDatastore] = {}
        """The datastores that the assignments ask for, by the same keys."""

    def add_storage(self, storage: Mapping[str, StorageAccess] | None) -> None:
        for key, access in self._check_mapping("storage", storage, StorageAccess).items():
            label = f"storage[{key!r}]"
            scope = self._validator.check_id(f"{label}.account_id", access.account_id, ids.STORAGE_ACCOUNT)
            if access.container is not None:
                container = self._validator.check(f"{label}.container", access.container, _check_container)
                if access.datastore is not None:
                    self._add_datastore(key, access, WantedDatastore(label, access.datastore, scope, container))
                scope = pulumi.Output.format("{0}/blobServices/default/containers/{1}", scope, container)
            elif access.datastore is not None:
                cause = "A datastore points to one container, and none is given."
                self._validator.add(invalid_argument(f"{label}.datastore", cause, "Add the argument container."))
            write = self._validator.check_bool(f"{label}.write", access.write)
            role = built_in_roles.BLOB_CONTRIBUTOR if write else built_in_roles.BLOB_READER
            external = self._validator.check_bool(f"{label}.external", access.external)
            self.add(key, label, scope, role, external, scope_inputs=(access.account_id, access.container))

    def _add_datastore(self, key: str, access: StorageAccess, wanted: WantedDatastore) -> None:
        try:
            _check_datastore(wanted.name)
        except InvalidValue as error:
            self._validator.add(invalid_argument(f"{wanted.label}.datastore", error.cause, error.remedy))
            return
        self.datastores[key] = wanted
        # Outputs, and the declarations of other components, are compared once they are known.
        if isinstance(access.account_id, str) and isinstance(access.container, str):
            target = f"{access.account_id.rstrip('/')}/{access.container}".lower()
            first_label, first_target = self._first_targets.setdefault(wanted.name, (wanted.label, target))
            if first_target != target:
                self._validator.add(datastores_disagree(wanted.name, wanted.label, first_label))

    def add_roles(self, roles: Mapping[str, Grant] | None) -> None:
        for key, grant in self._check_mapping("roles", roles, Grant).items():
            label = f"roles[{key!r}]"
            scope = self._validator.check(f"{label}.scope", grant.scope, check_scope)
            external = self._validator.check_bool(f"{label}.external", grant.external)
            self.add(key, label, scope, grant.role, external, scope_inputs=(grant.scope, None))

    def add(
        self,
        key: str,
        label: str,
        scope: pulumi.Output[str],
        role: pulumi.Input[str],
        external: bool = False,
        scope_inputs: tuple[object, ...] = (),
    ) -> None:
        """Add one assignment.

        `label` names it in errors. `scope_inputs` are the program's values for the resource and the container. They
        reveal a duplicate even in a preview that does not know the scope yet.
        """
        checked_role = self._validator.check(f"{label}.role", role, check_role)
        role_key = built_in_roles.role_key(role) if isinstance(role, str) else id(role)
        if key in self:
            cause = f"The key {key!r} is used for two grants."
            self._validator.add(conflicting_arguments([label], cause, "Rename one of them."))
        comparable_inputs = [id(each) if is_deferred(each) else repr(each).lower() for each in scope_inputs]
        if scope_inputs and (duplicate := self._find_duplicate((role_key, *comparable_inputs), label)):
            self._validator.add(duplicate)

        def check_known_scope(known: str) -> str:
            if duplicate := self._find_duplicate((role_key, known.lower()), label):
                raise self._validator.to_error(duplicate)
            return known.lower()

        self[key] = Assignment(label, scope.apply(check_known_scope), checked_role, external or self._all_external)

    def _find_duplicate(self, role_and_scope: tuple[object, ...], label: str) -> Diagnostic | None:
        """Remember this role and scope. Return a problem if another grant had them first."""
        first_label = self._first_labels.setdefault(role_and_scope, label)
        if first_label == label:
            return None
        cause = f"This grants the same role on the same scope as {first_label}."
        return Diagnostic("error", "duplicate-grant", cause, "Keep one of the two.", (label,))

    def _check_mapping(self, argument: str, given: object, value_type: type) -> Mapping[str, Any]:
        def is_valid(key: object, value: object) -> bool:
            return isinstance(key, str) and key != "" and isinstance(value, value_type)

        if given is None:
            return {}
        if isinstance(given, Mapping) and all(is_valid(key, value) for key, value in given.items()):
            return given
        cause = f"The value is not a mapping from keys of your choice to {value_type.__name__} objects."
        self._validator.add(
            invalid_argument(argument, cause, f"Pass one such as {{'data': {value_type.__name__}(...)}}.")
        )
        return {}


def _check_container(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"(?=.{3,63}$)[a-z0-9]+(-[a-z0-9]+)*|\$(root|web|logs)", name):
        remedy = "Use 3 to 63 lower-case letters, digits and single hyphens."
        raise InvalidValue(f"The value {name!r} is not a valid container name.", remedy)
    return name


def _check_datastore(name: object) -> None:
    if not isinstance(name, str):
        cause = "The value must be a plain string, because it decides which resources are declared."
        raise InvalidValue(cause, "Pass a name such as 'raw_data', not an Output.")
    if not re.fullmatch(r"[a-z0-9_]{1,255}", name):
        remedy = "Use 1 to 255 lower-case letters, digits and underscores. Azure allows no hyphens."
        raise InvalidValue(f"The value {name!r} is not a valid datastore name.", remedy)
    if name in SYSTEM_DATASTORES:
        remedy = "Choose another name. For access to the workspace's own storage, set workspace_storage=True."
        raise InvalidValue(f"The name {name!r} belongs to one of the workspace's own datastores.", remedy)

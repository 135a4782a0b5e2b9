"""What an identity may do: the user's words, and the role assignments that they come to."""

import difflib
import re
import shlex
import uuid
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import pulumi

from pulumi_amlcompute.host.options import is_deferred
from pulumi_amlcompute.model import ids
from pulumi_amlcompute.model.azure.roles import BLOB_CONTRIBUTOR, BLOB_READER, ROLE_GUIDS, role_name

from .validation import Arguments


@dataclass(frozen=True)
class StorageAccess:
    """Read the blobs of a storage account, or of one container in it; with `write`, change them too.

    `external` says that the assignment exists already, or that someone else makes it.
    """

    account_id: pulumi.Input[str]
    _: KW_ONLY
    container: pulumi.Input[str] | None = None
    write: bool = False
    external: bool = False


@dataclass(frozen=True)
class Grant:
    """A role on a scope. `role` is a built-in role's name, or any role's GUID."""

    scope: pulumi.Input[str]
    role: str
    _: KW_ONLY
    external: bool = False


@dataclass(frozen=True)
class Assignment:
    """A checked grant."""

    scope: pulumi.Output[str]
    role_guid: str
    external: bool


def assignment_name(scope: str, principal_id: str, role_guid: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{scope}|{principal_id}|{role_guid}".lower()))


def role_definition_id(scope: str, role_guid: str) -> str:
    return f"/subscriptions/{scope.split('/')[2]}/providers/Microsoft.Authorization/roleDefinitions/{role_guid}"


def described(key: str, scope: str, principal_id: str, assignment: Assignment) -> dict[str, Any]:
    """Return one item of `required_grants`."""
    options = {
        "--assignee-object-id": principal_id,
        "--assignee-principal-type": "ServicePrincipal",
        "--role": assignment.role_guid,
        "--scope": scope,
    }
    return {
        "key": key,
        "scope": scope,
        "role": role_name(assignment.role_guid),
        "role_definition_id": role_definition_id(scope, assignment.role_guid),
        "principal_id": principal_id,
        "external": assignment.external,
        "command": shlex.join(
            ["az", "role", "assignment", "create", *(word for pair in options.items() for word in pair)]
        ),
    }


class Assignments(dict[str, Assignment]):
    """Collects an identity's grants by key, and refuses one that is there twice."""

    def __init__(self, arguments: Arguments, all_external: bool) -> None:
        super().__init__()
        self._arguments, self._all_external = arguments, all_external
        self._first: dict[tuple[object, ...], str] = {}

    def add_storage(self, storage: Mapping[str, StorageAccess] | None) -> None:
        for key, label, access in self._entries("storage", storage, StorageAccess):
            scope = self._arguments.id(f"{label}.account_id", access.account_id, ids.STORAGE_ACCOUNT)
            if access.container is not None:
                container = self._arguments.checked(f"{label}.container", access.container, _container)
                scope = pulumi.Output.format("{0}/blobServices/default/containers/{1}", scope, container)
            role = BLOB_CONTRIBUTOR if self._arguments.switch(f"{label}.write", access.write) else BLOB_READER
            external = self._arguments.switch(f"{label}.external", access.external)
            self.add(key, label, scope, role, external, sources=(access.account_id, access.container))

    def add_roles(self, roles: Mapping[str, Grant] | None) -> None:
        for key, label, grant in self._entries("roles", roles, Grant):
            scope = self._arguments.checked(f"{label}.scope", grant.scope, _scope)
            external = self._arguments.switch(f"{label}.external", grant.external)
            self.add(key, label, scope, grant.role, external, sources=(grant.scope, None))

    def add(
        self,
        key: str,
        label: str,
        scope: pulumi.Output[str],
        role: str,
        external: bool = False,
        sources: tuple[object, ...] = (),
    ) -> None:
        """`sources` are the inputs behind the scope. They show a repeat even where a preview does not know them."""
        try:
            guid = _role_guid(role)
        except ValueError as error:
            self._arguments.reject(f"{label}.role", str(error))
            return
        if key in self:
            self._arguments.reject(label, f"the key {key!r} is used twice among the grants; rename one")
        written = tuple(id(each) if is_deferred(each) else repr(each).lower() for each in sources)
        if sources and (repeat := self._repeat((guid, *written), label)):
            self._arguments.reject(label, repeat)

        def distinct(known: str) -> str:
            if repeat := self._repeat((guid, known.lower()), label):
                raise self._arguments.error(label, repeat)
            # Another spelling would replace the assignment under its own name, which revokes it.
            return known.lower()

        self[key] = Assignment(scope.apply(distinct), guid, external or self._all_external)

    def _repeat(self, identity: tuple[object, ...], label: str) -> str | None:
        first = self._first.setdefault(identity, label)
        return None if first == label else f"grants the same role on the same scope as {first}; keep one of them"

    def _entries(self, argument: str, given: object, kind: type) -> list[tuple[str, str, Any]]:
        if given is None:
            return []
        if isinstance(given, Mapping) and all(
            isinstance(k, str) and k and isinstance(v, kind) for k, v in given.items()
        ):
            return [(key, f"{argument}[{key!r}]", value) for key, value in given.items()]
        self._arguments.reject(argument, f"must map a key of your choice to a {kind.__name__}, as in {{'data': ...}}")
        return []


def _container(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"(?=.{3,63}$)[a-z0-9]+(-[a-z0-9]+)*|\$(root|web|logs)", name):
        raise ValueError(
            f"{name!r} is not a container's name; use 3 to 63 lower-case letters, digits and single hyphens"
        )
    return name


def _scope(scope: object) -> str:
    if not isinstance(scope, str) or not re.fullmatch(r"/subscriptions/[^/\s?#]+(/[^/?#]+/[^/?#]+)*/?", scope, re.I):
        raise ValueError(f"{scope!r} is not a scope; use the ARM id of a subscription, a group or a resource")
    return scope.rstrip("/")


def _role_guid(role: object) -> str:
    by_name = {name.lower(): guid for name, guid in ROLE_GUIDS.items()}
    text = role.lower() if isinstance(role, str) else ""
    if text in by_name or re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text):
        return by_name.get(text, text)
    closest = "".join(f"{role_name(by_name[name])!r}, or " for name in difflib.get_close_matches(text, by_name, n=1))
    shown = repr(role) if text else "this"
    raise ValueError(f"{shown} is not a known role; use {closest}the GUID that `az role definition list` shows")

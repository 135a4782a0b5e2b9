"""Which compute may read or write what, according to Azure's role assignments."""

import re
from functools import partial

from ..arm.parallel import Progress, read_all
from ..model import ids
from ..model.azure import roles
from ..model.azure.abilities import list_abilities
from ..model.azure.computes import LiveCompute
from ..model.azure.responses import Record
from ..model.azure.storage import RoleAssignment
from ..model.diagnostics import AmlComputeError, CannotCheck
from ..model.planning.assignments import is_made_by_a_stack, role_definition_id
from ..model.values import get_path
from ..review.data import Grant, Identity, find_principal_id, list_recorded_identities
from ..review.facts import Facts
from ..review.role_lists import list_in_subscription_or_groups
from .connection import Connection

_NOT_COVERED = (
    "keys and tokens that datastores or connections store",
    "the rights of a job that runs as its submitter",
    "Data Lake access control lists and Key Vault access policies",
    "deny assignments and firewalls",
    "subscriptions that the login cannot see",
)


class HeldRole(Record):
    """A role assignment that applies to an identity."""

    role: str
    """The role's name, or its GUID if its definition could not be read."""
    scope: str
    allows: tuple[str, ...] | None
    """None if the role's definition could not be read."""
    condition: str | None
    group_id: str | None
    """The object id of the group through which the identity has the role."""
    made_by_stack: bool
    assignment_name: str


class IdentityAccess(Record):
    identity_id: str | None
    """None for the system-assigned identity."""
    principal_id: str | None
    roles: tuple[HeldRole, ...]
    is_complete: bool
    """False if some of the identity's role assignments could not be listed."""


class ComputeAccess(Record):
    name: str
    id: str
    identities: tuple[IdentityAccess, ...] | None
    """None if they could not be read."""


class Access(Record):
    computes: tuple[ComputeAccess, ...]
    subscriptions: tuple[str, ...]
    """Where role assignments were looked for."""
    unread: tuple[str, ...]
    not_covered: tuple[str, ...] = _NOT_COVERED


def read_access(connection: Connection, name: str | None, progress: Progress) -> Access:
    """Describe one compute or all. Raise AmlComputeError if they cannot be read. Other failures are in `unread`."""
    computes = connection.list_computes() if name is None else [connection.get_compute(name)]
    return _AccessReader(Facts(connection), connection.id).read(computes, progress)


class _AccessReader:
    def __init__(self, facts: Facts, workspace: ids.ArmId) -> None:
        self._facts = facts
        self._workspace = workspace
        self._unread: set[str] = set()
        self._incomplete_principals: set[str] = set()

    def read(self, computes: list[LiveCompute], progress: Progress) -> Access:
        identities = read_all(self._list_identities, computes)
        principals = sorted({each.principal_id for found in identities for each in found or ()} - {""})
        subscriptions = self._list_subscriptions() if principals else []
        questions = [(principal, subscription) for principal in principals for subscription in subscriptions]
        answers = read_all(lambda question: self._list_roles(*question), questions, progress)
        # A role on a management group is listed in each of its subscriptions.
        held: dict[str, set[HeldRole]] = {}
        for (principal, _), found_roles in zip(questions, answers, strict=True):
            held.setdefault(principal, set()).update(found_roles)
        describe = partial(self._describe_identity, held)
        described = (
            ComputeAccess(name=live.name, id=live.id, identities=None if found is None else tuple(map(describe, found)))
            for live, found in zip(computes, identities, strict=True)
        )
        return Access(computes=tuple(described), subscriptions=tuple(subscriptions), unread=tuple(sorted(self._unread)))

    def _list_identities(self, live: LiveCompute) -> list[Identity] | None:
        try:
            assigned = list_recorded_identities(live)
        except AmlComputeError:
            self._unread.add(f"Azure returned the identities of {live.name} in an unexpected form")
            return None
        if live.principal_id or "systemassigned" in str(get_path(live.body, "identity.type")).lower():
            assigned.insert(0, Identity(live.principal_id or ""))
        return [self._with_principal(each) for each in assigned]

    def _with_principal(self, identity: Identity) -> Identity:
        try:
            if principal_id := find_principal_id(self._facts, identity):
                return Identity(principal_id.lower(), identity.resource_id)
            self._unread.add(f"Azure reports no principal id for the {identity}")
        except CannotCheck as error:
            self._unread.add(error.reason)
        return identity

    def _list_subscriptions(self) -> list[str]:
        """Return the subscriptions that the login can see, and those of the workspace and its datastores."""
        found = {self._workspace.subscription}
        for find in (self._facts.subscriptions, self._list_datastore_subscriptions):
            try:
                found.update(find())
            except CannotCheck as error:
                self._unread.add(error.reason)
        return sorted({each.lower() for each in found})

    def _list_datastore_subscriptions(self) -> list[str]:
        stated = (each.subscription for each in self._facts.datastores(str(self._workspace)))
        return [each for each in stated if each and re.fullmatch(ids.GUID, each)]

    def _list_roles(self, principal_id: str, subscription: str) -> list[HeldRole]:
        scope = f"/subscriptions/{subscription}"
        groups = [self._workspace.group_id] if subscription == self._workspace.subscription.lower() else []
        found, failures = list_in_subscription_or_groups(
            partial(self._facts.role_assignments, principal_id), scope, groups
        )
        if failures:
            self._unread.update(each.reason for each in failures)
            self._incomplete_principals.add(principal_id)
        return [self._describe_role(principal_id, scope, each) for each in found]

    def _describe_role(self, principal_id: str, subscription_scope: str, assignment: RoleAssignment) -> HeldRole:
        guid = Grant.from_azure(assignment).role
        try:
            role = self._facts.role(role_definition_id(subscription_scope, guid))
        except CannotCheck as error:
            self._unread.add(error.reason)
            role = None
        return HeldRole(
            role=role.name if role else roles.role_name(guid),
            scope=assignment.scope,
            allows=list_abilities(role, assignment.scope) if role else None,
            condition=assignment.condition or None,
            group_id=assignment.principal_id if assignment.principal_id not in ("", principal_id) else None,
            made_by_stack=is_made_by_a_stack(assignment),
            assignment_name=assignment.name,
        )

    def _describe_identity(self, held: dict[str, set[HeldRole]], identity: Identity) -> IdentityAccess:
        principal_id = identity.principal_id
        found = sorted(
            held.get(principal_id, ()),
            key=lambda each: (each.made_by_stack, each.scope.lower(), each.role, each.assignment_name),
        )
        return IdentityAccess(
            identity_id=identity.resource_id,
            principal_id=principal_id or None,
            roles=tuple(found),
            is_complete=bool(principal_id) and principal_id not in self._incomplete_principals,
        )

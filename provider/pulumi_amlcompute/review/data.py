"""The data that a compute is meant to use, the identities that its jobs run as, and the roles that those will have.

A compute is meant to use the workspace's own storage, its default datastore, and the data on which the program or
Azure gives it a role. It may be kept from every other datastore on purpose, so nothing is advised about those.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..model import ids
from ..model.azure import roles
from ..model.azure.computes import LiveCompute
from ..model.azure.responses import parse_response
from ..model.azure.storage import ComputeIdentities, Datastore, RoleAssignment, StorageAccount
from ..model.diagnostics import CannotCheck, Diagnostic, Severity, if_known
from ..model.ids import name_of
from ..model.planning.assignments import role_definition_id
from ..model.planning.step import Step
from ..model.schema.compute import has_system_identity
from ..model.values import UNKNOWN, Json, is_known, leaves
from .facts import Facts
from .registry import Findings, Outcomes, each_of

_CONTAINERS = "/blobservices/default/containers/"


@dataclass(frozen=True)
class Identity:
    """A managed identity that the compute's jobs may run as."""

    principal_id: str
    """Empty if this run creates the identity, or if its principal is not known for another reason."""
    resource_id: str | None = None
    """None for the system-assigned identity, and empty for an identity that this run creates."""

    def __str__(self) -> str:
        if self.resource_id is None:
            return "system-assigned identity"
        return f"identity {name_of(self.resource_id)}" if self.resource_id else "new identity"


@dataclass(frozen=True)
class Grant:
    """A role assignment that Azure has or a component declares. A value that is not known yet is empty."""

    principal_id: str
    role: str
    """The role's GUID."""
    scope: str
    has_condition: bool = False
    argument: str = ""
    """The component's argument that asks for the grant, such as `storage['data']`."""
    scope_is_pending: bool = False
    """Whether this preview creates something that the scope depends on."""
    datastore_type: str = ""
    """In a preview, the type of the datastore that the component declares for the scope."""

    @staticmethod
    def from_azure(found: RoleAssignment) -> "Grant":
        return Grant(found.principal_id, name_of(found.role_definition_id).lower(), found.scope, bool(found.condition))

    @property
    def key(self) -> tuple[str, str, str]:
        """Azure allows only one role assignment that has these."""
        return self.principal_id.lower(), self.role.lower(), self.scope.lower()

    @property
    def container(self) -> str:
        """The blob container that is the scope, or else an empty string."""
        return self.scope.lower().partition(_CONTAINERS)[2]

    @property
    def account_id(self) -> ids.ArmId | None:
        """The storage account that is the scope, or that holds it."""
        return ids.try_parse("/".join(self.scope.split("/")[:9]), ids.STORAGE_ACCOUNT)


def parse_grants(grants: Json | None, external: bool = False) -> list[Grant]:
    """Parse the grants of `host/grants.py`: those that the stack manages, or else those that it leaves to others."""

    def text(value: Any) -> str:
        return value if isinstance(value, str) else ""

    return [
        Grant(
            principal_id=text(each["principal"]),
            role=text(each["role"]),
            # If the role is not known, nothing can be said about the scope.
            scope=text(each["scope"]) if is_known(each["role"]) else "",
            argument=each.get("argument", ""),
            scope_is_pending=each.get("scope_is_pending", False),
            datastore_type=text(each.get("datastore_type")),
        )
        for each in (grants or {}).values()
        if bool(each.get("external")) == external
    ]


@dataclass(frozen=True)
class Data:
    """A datastore, or a container that the program grants access to."""

    store: Datastore
    workspace: ids.ArmId
    grant: Grant | None = None

    @property
    def title(self) -> str:
        """The name in messages. The workspace's own datastores share one, so their problems are reported once."""
        if self.grant:
            return f"the data in {self.grant.argument}"
        return "the workspace's storage" if self.store.is_system else f"the datastore {self.store.name}"

    def scope_in(self, account: StorageAccount) -> str:
        path = "fileServices/default/fileshares" if self.store.service == "file" else "blobServices/default/containers"
        return f"{account.id}/{path}/{self.store.container}"

    def problem(self, step: Step, code: str, cause: str, remedy: str, command: str = "") -> Diagnostic:
        """Return a finding that jobs cannot use this data. Every job uses the workspace's own storage."""
        severity: Severity = "error" if self.store.is_system and step.exists else "warning"
        if self.store.is_system and not step.exists:
            # The deployment succeeds in spite of this, and another stack may still provide what is missing.
            cause = f"Jobs would fail. {cause}"
        return Diagnostic(severity, code, cause, remedy, command=command)

    def find_account(self, facts: Facts) -> StorageAccount | None:
        """Return None if the account is known not to exist. The group that a datastore names can be out of date."""
        store = self.store
        if self.grant:
            return facts.storage_account(str(self.grant.account_id))
        if store.container is None:
            raise CannotCheck(f"the datastore {store.name} is not in a storage account's container or file share")
        own_id = if_known(lambda: facts.workspace_storage(str(self.workspace)).account_id)
        if own_id and name_of(own_id).lower() == store.account_name and ids.try_parse(own_id, ids.STORAGE_ACCOUNT):
            return facts.storage_account(own_id)
        subscription = store.subscription or self.workspace.subscription
        group = store.resource_group or self.workspace.group
        stated_id = str(ids.ArmId(subscription, group, ids.STORAGE_ACCOUNT, (store.account_name,)))
        if not ids.try_parse(stated_id, ids.STORAGE_ACCOUNT):
            raise CannotCheck(f"the datastore {store.name} names no valid storage account")
        if store.resource_group and (stated := if_known(lambda: facts.storage_account(stated_id))):
            return stated
        for account in facts.storage_accounts(subscription):
            if account.id.name.lower() == store.account_name:
                return account
        raise CannotCheck(f"the login cannot see a storage account {store.account_name} in subscription {subscription}")


def list_datastores(step: Step, facts: Facts) -> list[Data]:
    """Return the datastores that the compute may be meant to use. `is_meant` settles that."""
    stores = facts.datastores(step.machines.workspace_id)
    if step.datastores:
        stores = [each for each in stores if each.is_system or each.name.lower() in step.datastores]
    elif not step.exists:
        stores = [each for each in stores if each.is_system or each.is_default]
    return [Data(each, step.resource.workspace_id) for each in stores]


def is_meant(step: Step, facts: Facts, data: Data) -> bool:
    if data.store.is_system or data.store.is_default or data.store.name.lower() in step.datastores:
        return True
    identities = list_identities(step, facts)
    if not identities or data.store.container is None or not (account := data.find_account(facts)):
        return False
    grants = (grant for each in identities for grant in list_grants(step, facts, each, data.scope_in(account)))
    return find_role(facts, grants, roles.READ_BLOBS, step) is not None


def for_all_data(step: Step, facts: Facts, check: Callable[[Step, Facts, Data], Findings]) -> Outcomes:
    """Run the check on each datastore that the compute is meant to use."""

    def check_if_meant(data: Data) -> Findings:
        if is_meant(step, facts, data):
            yield from check(step, facts, data)

    def check_all() -> Outcomes:
        yield from each_of(map(check_if_meant, list_datastores(step, facts)))

    return each_of([check_all()])


def list_granted_data(step: Step, facts: Facts) -> Iterator[Data]:
    """Yield the blobs that the program grants access to, whether or not the workspace has a datastore for them."""
    for grant in parse_grants(step.grants):
        is_for_blobs = roles.includes(grant.role, roles.ROLE_GUIDS[roles.BLOB_READER])
        if (account := grant.account_id) and is_for_blobs and not grant.argument.startswith("workspace_"):
            workspace = ids.parse(step.machines.workspace_id, ids.WORKSPACE)
            registered = if_known(lambda: facts.datastores(step.machines.workspace_id)) or []
            in_account = [each for each in registered if each.account_name == account.name.lower()]
            # Jobs reach a Data Lake datastore through another endpoint than blobs.
            is_lake = any(each.service == "dfs" and grant.container in ("", each.container) for each in in_account)
            kind = grant.datastore_type or ("AzureDataLakeGen2" if is_lake else "AzureBlob")
            yield Data(Datastore(name="", datastore_type=kind, account_name=account.name), workspace, grant)


def kept_compute(step: Step) -> LiveCompute | None:
    """Return the compute that exists now and is still there after the step."""
    return step.adopted if step.awaits_create else step.live


def list_recorded_identities(live: LiveCompute) -> list[Identity]:
    """Return the user-assigned identities, each with the principal that the compute has on record."""
    principals = parse_response(ComputeIdentities, live.body, "its identities").principals
    return [Identity(principal_id, resource_id) for resource_id, principal_id in principals.items()]


def list_identities(step: Step, facts: Facts) -> list[Identity]:
    """Return the identities that jobs may run as: the system-assigned one, or else any user-assigned one."""
    values = step.resource.values
    kept = kept_compute(step)
    if has_system_identity(values):
        principal_id = kept.principal_id if kept else None
        return [Identity(principal_id or "")]
    if step.exists and kept:
        return list_recorded_identities(kept)
    identity_ids = values.get("identity_ids") or ([UNKNOWN] if values.get("identity_type") is UNKNOWN else [])
    return [Identity("", each if is_known(each) else "") for each in leaves(identity_ids)]


def is_deleted(facts: Facts, identity: Identity) -> bool:
    """Return whether the identity does not exist, or was created again and so has another principal."""
    if not identity.resource_id:
        return False
    found = facts.identity(identity.resource_id)
    return found is None or identity.principal_id not in ("", found.principal_id.lower())


def find_principal_id(facts: Facts, identity: Identity) -> str:
    found = facts.identity(identity.resource_id) if identity.resource_id and not identity.principal_id else None
    return found.principal_id if found else identity.principal_id


def list_grants(step: Step, facts: Facts, identity: Identity, scope: str) -> Iterator[Grant]:
    """Yield the identity's grants that will apply to the scope. Azure is asked only after the program's own."""
    known_principal = (if_known(lambda: find_principal_id(facts, identity)) or "").lower()
    for grant in parse_grants(step.grants):
        is_anothers = known_principal and grant.principal_id and known_principal != grant.principal_id.lower()
        if not is_anothers and (not grant.scope or roles.scope_contains(grant.scope, scope)):
            yield grant
    if principal_id := find_principal_id(facts, identity):
        # The stack's own grants stay only if the program still declares them, or now leaves them to someone else.
        revoked = {each.key for each in parse_grants(step.old_inputs.meta.grants if step.old_inputs else None)}
        revoked -= {each.key for each in parse_grants(step.grants, external=True)}
        yield from (each for each in list_live_grants(facts, principal_id, scope) if each.key not in revoked)
    elif step.exists:
        raise CannotCheck(f"Azure reports no principal id for the {identity}")


def list_live_grants(facts: Facts, principal_id: str, scope: str) -> Iterator[Grant]:
    """Yield what Azure grants on the scope. One request covers a whole storage account or workspace."""
    for each in facts.role_assignments(principal_id, "/".join(scope.split("/")[:9])):
        # Azure lists a grant on a management group only if that group contains the resource.
        if roles.scope_contains(each.scope, scope) or not each.scope.lower().startswith("/subscriptions/"):
            yield Grant.from_azure(each)


def read_role(facts: Facts, grant: Grant, step: Step) -> roles.Role:
    return facts.role(role_definition_id(step.machines.workspace_id, grant.role))


def find_role(facts: Facts, grants: Iterable[Grant], action: str, step: Step) -> roles.Role | None:
    """Return a granted role that allows the data action. Raise CannotCheck if none certainly does, but one might."""
    uncertain = None
    for grant in grants:
        if not grant.scope:
            role = roles.find_built_in_role(grant.role)
            if role is None or role.allows_data_action(action):
                uncertain = CannotCheck("the scope of a grant is not known yet", is_pending=True)
            continue
        try:
            role = read_role(facts, grant, step)
        except CannotCheck as error:
            uncertain = error
            continue
        if role.allows_data_action(action):
            if not grant.has_condition:
                return role
            uncertain = CannotCheck(f"the role {role.name} is assigned on {grant.scope} under a condition")
    if uncertain:
        raise uncertain
    return None

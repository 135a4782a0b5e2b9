"""Checks that a compute's jobs and an instance's user may use their data, by a role or by a stored key."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...model import ids
from ...model.az_commands import az_grant, az_ml
from ...model.azure import roles
from ...model.azure.responses import parse_response
from ...model.azure.storage import Datastore, InstanceUser, StorageAccount
from ...model.diagnostics import CannotCheck, Diagnostic, if_known
from ...model.ids import name_of
from ...model.planning.access import changes_access
from ...model.planning.step import Operation, Step
from ..data import (
    Data,
    Grant,
    Identity,
    find_role,
    for_all_data,
    is_deleted,
    is_meant,
    kept_compute,
    list_datastores,
    list_granted_data,
    list_grants,
    list_identities,
    list_live_grants,
    parse_grants,
    read_role,
)
from ..facts import Facts
from ..registry import WRITE_OR_EXISTS, Check, Findings, Outcomes, each_of, rule

ACCESS_TOPIC = "whether jobs can use their data"
_REGISTRY = "Microsoft.ContainerRegistry/registries"
_REPOSITORY_ROLES = {roles.ACR_PULL: roles.REPOSITORY_READER, roles.ACR_PUSH: roles.REPOSITORY_WRITER}


@dataclass(frozen=True)
class _Access:
    """What a compute does with a datastore, and the narrowest built-in role that allows it."""

    verb: str
    action: str
    role: str
    code: str


_READ = _Access("read", roles.READ_BLOBS, roles.BLOB_READER, code="blob-role")
_WRITE = _Access("write to", roles.WRITE_BLOBS, roles.BLOB_CONTRIBUTOR, code="blob-role")
_MOUNT = _Access("mount the file share of", roles.MOUNT_FILES, roles.FILE_CONTRIBUTOR, code="file-role")


def access_rule(*codes: str) -> Callable[[Check], Check]:
    """Register a rule that judges every compute, except in an update that leaves its access as it is."""
    return rule(ACCESS_TOPIC, *codes, on=WRITE_OR_EXISTS, only_if=_judges_access)


def _judges_access(step: Step) -> bool:
    if step.grants is None or step.inputs is None:
        return False
    is_update = step.operation is Operation.UPDATE
    return not is_update or (step.old_inputs is not None and changes_access(step.old_inputs, step.inputs, step.grants))


def _needed_access(step: Step, store: Datastore) -> _Access | None:
    if store.service in ("blob", "dfs"):
        return _WRITE if store.is_system or store.is_default else _READ
    return _MOUNT if store.is_system and not step.machines.is_cluster else None


def _list_current_identities(step: Step, facts: Facts) -> list[Identity]:
    """Return the identities that jobs may run as, except those that are known to have been deleted."""
    return [each for each in list_identities(step, facts) if not if_known(partial(is_deleted, facts, each))]


@access_rule("no-identity")
def check_has_identity(step: Step, facts: Facts) -> Findings:
    """A cluster needs an identity for datastores with no stored credentials. An instance acts as its user."""
    if not step.machines.is_cluster or list_identities(step, facts):
        return
    used = [each for each in list_datastores(step, facts) if is_meant(step, facts, each)]
    if keyless := [each for each in used if _needed_access(step, each.store) and not each.store.has_credentials]:
        titles = " or ".join(dict.fromkeys(each.title for each in keyless))
        cause = (
            f"The cluster has no managed identity, and the workspace stores no credentials for {titles}. "
            "Only jobs that run as the user who submitted them have access."
        )
        gravest = max(keyless, key=lambda each: each.store.is_system)
        change = "set workspace_storage=True" if gravest.store.is_system else "add a StorageAccess to storage"
        remedy = (
            f"On a TrainingCluster, {change}. For an AmlCompute, do that on a ComputeIdentity, "
            "and pass identity_ids=[identity.identity_id]."
        )
        yield gravest.problem(step, "no-identity", cause, remedy)


@access_rule("blob-role", "file-role", "container-missing")
def check_roles(step: Step, facts: Facts) -> Outcomes:
    """If a datastore has no stored credentials, each identity that jobs may run as needs a role on it."""
    return for_all_data(step, facts, _check_role)


def _check_role(step: Step, facts: Facts, data: Data) -> Findings:
    store = data.store
    access = _needed_access(step, store)
    if store.has_credentials or not access:
        return
    identities = _list_current_identities(step, facts)
    if not identities or not (account := data.find_account(facts)):
        return
    scope = data.scope_in(account)
    lacking = [
        each for each in identities if not find_role(facts, list_grants(step, facts, each, scope), access.action, step)
    ]
    place = store.account_name if store.is_system else f"{store.account_name}/{store.container}"
    # Azure deletes a container's role assignments with it, and a new role would not bring the data back.
    if lacking and not store.is_system and if_known(lambda: facts.container_exists(scope)) is False:
        cause = f"The container of {data.title} ({place}) does not exist."
        yield data.problem(
            step, "container-missing", cause, "Create or restore the container, or remove the datastore."
        )
        return
    for identity in lacking:
        cause = f"The compute's {identity} has no role that lets it {access.verb} {data.title} ({place})."
        grants = [each for each in list_grants(step, facts, identity, scope) if each.scope]
        if role_names := sorted({read_role(facts, each, step).name for each in grants}):
            cause += f" Its only roles at that scope are {', '.join(role_names)}."
        if store.service == "dfs":
            cause += " Access control lists can also allow this, and were not read."
        remedy, command = _advise_grant(step, identity, data, account, access)
        if lacking == identities:
            yield data.problem(step, access.code, cause, remedy, command)
        else:
            cause += " Another of the compute's identities has such a role, but jobs may run as this one."
            yield Diagnostic("warning", access.code, cause, remedy, command=command)


def _advise_grant(
    step: Step, identity: Identity, data: Data, account: StorageAccount, access: _Access
) -> tuple[str, str]:
    """Return the remedy for a missing role, and the command for it if the compute exists."""
    store = data.store
    if not store.is_system:
        write = ", write=True" if access is _WRITE else ""
        change = f"Add StorageAccess(..., container={store.container!r}{write}) to the component's storage"
    elif store.service == "file":
        change = "Set workspace_files=True on the ComputeIdentity, or on a PersonalInstance that is given no identity"
    else:
        component = "TrainingCluster" if step.machines.is_cluster else "PersonalInstance"
        change = f"Set workspace_storage=True on the ComputeIdentity, or on a {component} that is given no identity"
    if not step.exists:
        if identity.resource_id is None:
            change += ". Then remove identity_type, and use that component's identity"
        return f"{change}. Ignore this if the role is granted in another way before the first job.", ""
    remedy = f"{change}, or run this command." if identity.resource_id else "Grant the role with this command."
    scope = str(account.id) if store.is_system else data.scope_in(account)
    command = az_grant(access.role, scope, identity.principal_id, "ServicePrincipal")
    return f"{remedy} A grant can take 10 minutes to work.", command


@access_rule("user-role")
def check_user_roles(step: Step, facts: Facts) -> Outcomes:
    """If the workspace stores no key, an instance's notebooks and files are accessed with its user's own roles."""
    if not step.machines.is_cluster and step.operation is not Operation.UPDATE:
        yield from each_of(_check_user_role(step, facts, access) for access in (_WRITE, _MOUNT))


def _check_user_role(step: Step, facts: Facts, access: _Access) -> Findings:
    keyless = [each for each in list_datastores(step, facts) if each.store.is_system and not each.store.has_credentials]
    # All of the workspace's own datastores are in one account.
    if not keyless or not (user_id := _find_user_id(step, facts)) or not (account := keyless[0].find_account(facts)):
        return
    # Microsoft asks for both roles on the account. A role on each container or share is enough, if those are listed.
    used = [each for each in keyless if _needed_access(step, each.store) is access]
    scopes = [each.scope_in(account) for each in used] or [str(account.id)]
    if all(find_role(facts, list_live_grants(facts, user_id, scope), access.action, step) for scope in scopes):
        return
    if any(_may_give_access(step, facts, each, scopes, str(account.id), access) for each in step.user_roles):
        return
    failure = "open their notebooks and files" if access is _MOUNT else "upload data or a job's code"
    cause = (
        f"The instance's user {user_id} will not be able to {failure}. "
        f"The workspace stores no key for its storage ({account.id.name}), so the user needs a role to {access.verb} "
        "that storage. Azure lists no such role for the user or their groups."
    )
    # This is only a warning, because an eligible role is not listed, and another stack may grant one.
    remedy = (
        "Set user_storage=True on the PersonalInstance, or workspace_storage=True on a WorkspaceAccess that has the "
        f"user or one of their groups. Or grant {access.role} with this command. "
        "Ignore this warning if the user activates the role when needed, or will get it before the first login."
    )
    yield Diagnostic("warning", "user-role", cause, remedy, command=az_grant(access.role, str(account.id), user_id))


def _may_give_access(
    step: Step, facts: Facts, planned: roles.PlannedRole, scopes: list[str], account_id: str, access: _Access
) -> bool:
    """Return whether a role that the program grants may give the user the access which Azure does not list yet."""
    if planned.scope and not all(roles.scope_contains(planned.scope, scope) for scope in scopes):
        return False
    if not planned.scope and planned.workspace_id.rstrip("/") not in ("", step.machines.workspace_id.lower()):
        return False
    if not find_role(facts, [Grant("", planned.role, account_id)], access.action, step):
        return False
    if not planned.group_id:
        return True
    # Azure shows a group's members only through the group's roles. If it has the role already, the user is no member.
    return not find_role(facts, list_live_grants(facts, planned.group_id, scopes[0]), access.action, step)


def _find_user_id(step: Step, facts: Facts) -> str | None:
    """Return the object id of the instance's user: the assigned one, or else the login that creates it."""
    if kept := kept_compute(step):
        user = parse_response(InstanceUser, kept.body, "its user")
        if not (user.assigned_id or user.creator_id):
            raise CannotCheck("Azure names no user for the instance")
        return user.assigned_id or user.creator_id
    if assigned := step.machines.value("assigned_user_object_id"):
        return str(assigned)
    # An application is reported as `no-assigned-user`.
    return None if facts.login_is_application() else facts.login_object_id()


@access_rule("key-refused", "stored-key")
def check_stored_keys(step: Step, facts: Facts) -> Outcomes:
    """Jobs prefer a datastore's stored credentials to a role, even if the account refuses keys."""
    return for_all_data(step, facts, _check_stored_key)


def _check_stored_key(step: Step, facts: Facts, data: Data) -> Findings:
    store = data.store
    access = _needed_access(step, store)
    if not access or not store.has_credentials or not (account := data.find_account(facts)):
        return
    cause = f"The workspace stores credentials ({store.credentials_type}) for {data.title}"
    remedy = "Register the datastore again with no credentials, so that jobs use the compute's identity."
    command = ""
    if store.is_system:
        remedy = "Switch the workspace to identity-based access. Every compute and user then needs a storage role."
        options = "--system-datastores-auth-mode", "identity"
        command = az_ml("workspace update", data.workspace, *options, workspace_option="--name")
    if store.credentials_type == "AccountKey" and not account.allows_keys:
        cause += f", but the storage account {account.id.name} does not allow shared key access."
        yield data.problem(step, "key-refused", cause, remedy, command)
    elif step.exists:
        for identity in _list_current_identities(step, facts):
            if role := find_role(
                facts, list_grants(step, facts, identity, data.scope_in(account)), access.action, step
            ):
                unused = f"Jobs use those, and not the role {role.name} of the compute's {identity}."
                yield Diagnostic("warning", "stored-key", f"{cause}. {unused}", remedy, command=command)


@access_rule("container-missing")
def check_containers(step: Step, facts: Facts) -> Outcomes:
    """A container must exist. A resource that the grant does not depend on may still create it."""
    return each_of(_check_container(facts, data) for data in list_granted_data(step, facts))


def _check_container(facts: Facts, data: Data) -> Findings:
    grant = data.grant
    if not grant or not grant.container or grant.scope_is_pending or not if_known(lambda: data.find_account(facts)):
        return
    if not facts.container_exists(grant.scope):
        cause = (
            f"The storage account {data.store.account_name} has no container {grant.container!r}. "
            "`pulumi up` will fail at this grant unless the container exists by then."
        )
        remedy = (
            "Correct the container's name, or create the container. If this program creates it, pass that resource's "
            "name output as container, so that the grant waits for it."
        )
        yield Diagnostic("warning", "container-missing", cause, remedy, (grant.argument,))


@access_rule("registry-role")
def check_registries(step: Step, facts: Facts) -> Outcomes:
    """A registry in attribute-based mode ignores AcrPull and AcrPush."""
    grants = parse_grants(step.grants)
    return each_of(_check_registry(facts, grant, grants) for grant in grants if ids.try_parse(grant.scope, _REGISTRY))


def _check_registry(facts: Facts, grant: Grant, grants: list[Grant]) -> Findings:
    if not (role := _REPOSITORY_ROLES.get(roles.role_name(grant.role))):
        return
    for other in grants:
        covers_registry = other.scope and roles.scope_contains(other.scope, grant.scope)
        if covers_registry and other.principal_id == grant.principal_id and roles.includes(other.role, role):
            return
    if (registry := facts.registry(grant.scope)) and registry.uses_repository_roles:
        cause = (
            f"The container registry {name_of(grant.scope)} uses attribute-based repository permissions, "
            f"so it ignores the role {roles.role_name(grant.role)}."
        )
        remedy = f"Replace this grant with Grant(<the registry's id>, {role!r}) in roles."
        if grant.argument == "registry_id":
            remedy = f"Remove registry_id, and add Grant(<the registry's id>, {role!r}) to roles."
        yield Diagnostic("warning", "registry-role", cause, remedy, (grant.argument,))

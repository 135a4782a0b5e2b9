"""Rules about who a job is to its data: the identity, its roles, and the keys that stand in for them."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...model.azure import roles
from ...model.diagnostics import Diagnostic
from ...preflight.evaluation import CannotCheck, require
from ...preflight.facts import Unavailable
from ..commands import az_target, command, level_for, title_of
from ..facts import Assignment, Examination, Identity
from ..storage import Datastore, StorageAccount, Store


@dataclass(frozen=True)
class _Use:
    """What a compute does with a datastore, and the narrowest built-in role for it."""

    verb: str
    action: str
    role: str
    rule: str = "blob-role"


def _use_of(seen: Examination, datastore: Datastore) -> _Use | None:
    if datastore.service in ("blob", "dfs"):
        if datastore.is_system or datastore.is_default:
            return _Use("write to", roles.WRITE_BLOBS, roles.BLOB_CONTRIBUTOR)
        return _Use("read", roles.READ_BLOBS, roles.BLOB_READER)
    if datastore.is_system and seen.live.compute_type == "ComputeInstance":
        return _Use("mount the file share of", roles.MOUNT_FILES, roles.FILE_CONTRIBUTOR, "file-role")
    return None


def _scope_of(datastore: Datastore, account: StorageAccount) -> str:
    inside = "fileServices/default/fileshares" if datastore.service == "file" else "blobServices/default/containers"
    return f"{account.id}/{inside}/{datastore.container}"


def _living(seen: Examination) -> list[Identity]:
    """Leave out those that `identity_exists` reports."""
    return [each for each, now in seen.principals.items() if isinstance(now, Unavailable) or now == each.principal_id]


def has_identity(seen: Examination) -> Iterator[Diagnostic]:
    """An instance needs none, since it acts as its user."""
    if seen.principals or seen.live.compute_type != "AmlCompute":
        return
    datastores = (store.datastore for store in require(seen.stores))
    if keyless := [each for each in datastores if each.credential is None and _use_of(seen, each)]:
        yield Diagnostic(
            "error" if any(each.is_system for each in keyless) else "warning",
            "no-identity",
            "It has no identity, and the workspace holds no key for "
            f"{' or '.join(dict.fromkeys(map(title_of, keyless)))}. Only a job that runs as its submitter has access.",
            "Set identity_ids or identity_type='SystemAssigned', or give a TrainingCluster storage.",
        )


def identity_exists(seen: Examination, identity: Identity) -> Iterator[Diagnostic]:
    now = require(seen.principals[identity])
    if now is None or (identity.principal_id and now != identity.principal_id):
        yield Diagnostic(
            "error",
            "identity-gone",
            f"Its {identity} was deleted" + (" and made again, as another principal." if now else "."),
            "Take it out of identity_ids and run `pulumi up`, then put one in that exists, and grant its roles.",
        )


def _granting(held: list[Assignment], use: _Use, scope: str) -> Assignment | None:
    """Return an assignment that allows the use. Raise CannotCheck if there is none, but one might."""
    doubt = None
    for each in held:
        if not each.reaches(scope):
            continue
        if isinstance(each.role, Unavailable):
            doubt = each.role
        elif roles.allows(each.role.data_permissions, use.action):
            if not each.conditional:
                return each
            doubt = Unavailable(f"{each.role.name} is assigned on {each.scope} under a condition")
    if doubt:
        raise CannotCheck(doubt)
    return None


def data_role(seen: Examination, store: Store) -> Iterator[Diagnostic]:
    datastore, use, identities = store.datastore, _use_of(seen, store.datastore), _living(seen)
    if datastore.credential or not use or not identities or not (account := require(store.account)):
        return
    scope = _scope_of(datastore, account)
    held = {each: require(seen.assignments[each, account.id]) for each in identities}
    lacking = [each for each in identities if not _granting(held[each], use, scope)]
    for identity in lacking:
        names = sorted(
            {each.role.name for each in held[identity] if each.reaches(scope) and isinstance(each.role, roles.Role)}
        )
        evidence = [f"Its {identity} has no role to {use.verb} {title_of(datastore)} ({_place(datastore)})."]
        evidence += [f"There it has only {', '.join(names)}."] * bool(names)
        evidence += ["Access control lists, which can also allow it, were not read."] * (datastore.service == "dfs")
        evidence += ["Another of its identities has, but jobs may get this one."] * (lacking != identities)
        who = "--assignee-object-id", identity.principal_id, "--assignee-principal-type", "ServicePrincipal"
        what = "--role", use.role, "--scope", str(account.id) if datastore.is_system else scope
        yield Diagnostic(
            level_for(datastore) if lacking == identities else "warning",
            use.rule,
            " ".join(evidence),
            _grant_advice(identity, datastore, use),
            command=command("az role assignment create", *who, *what),
        )


def _place(datastore: Datastore) -> str:
    return datastore.account_name if datastore.is_system else f"{datastore.account_name}/{datastore.container}"


def _grant_advice(identity: Identity, datastore: Datastore, use: _Use) -> str:
    if identity.resource_id is None:
        return "Grant it, which can take 10 minutes to work:"
    if datastore.is_system:
        argument = f"Set workspace_{'files' if datastore.service == 'file' else 'storage'}=True on its ComputeIdentity"
    else:
        write = ", write=True" if use.action == roles.WRITE_BLOBS else ""
        argument = f"Add StorageAccess(..., container={datastore.container!r}{write}) to the component's storage"
    return f"{argument}, or run this. A grant can take 10 minutes to work."


def stored_key(seen: Examination, store: Store) -> Iterator[Diagnostic]:
    datastore, use = store.datastore, _use_of(seen, store.datastore)
    if not datastore.credential or not use or not (account := require(store.account)):
        return
    fix, line = "Register the datastore again with no credentials, so that jobs use the compute's identity.", ""
    if datastore.is_system:
        fix = "Make the workspace use identities. Every compute and user then needs a role on its storage."
        line = command("az ml workspace update --system-datastores-auth-mode identity", *az_target(seen.id.parent))
    holds = f"The workspace holds a credential ({datastore.credential}) for {title_of(datastore)}"
    if datastore.credential == "AccountKey" and not account.takes_keys:
        evidence = f"{holds}, and the account {account.id.name} refuses keys."
        yield Diagnostic(level_for(datastore), "key-refused", evidence, fix, command=line)
        return
    for identity in _living(seen):
        grant = _granting(require(seen.assignments[identity, account.id]), use, _scope_of(datastore, account))
        if grant:
            evidence = f"{holds}. Jobs use that, and not the role {require(grant.role).name} of its {identity}."
            yield Diagnostic("warning", "stored-key", evidence, fix, command=line)

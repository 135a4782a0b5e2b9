"""Works out what access a compute's running jobs lose when its identities or their grants change."""

from collections.abc import Iterator
from typing import Any

from ..azure import roles
from ..schema.compute import has_system_identity
from ..values import UNKNOWN, Json, is_known
from .plan import IDENTITY_ARGUMENTS
from .state import Inputs


def changes_access(old: Inputs, new: Inputs, declared_grants: Json) -> bool:
    """Return whether the identities or their grants change. Only the declared grants say which of them are new."""
    if any(new.values.get(name) != old.values.get(name) for name in IDENTITY_ARGUMENTS):
        return True
    return old.meta.grants != new.meta.grants or any(grant.get("is_new") for grant in declared_grants.values())


def lost_access(old: Inputs, new: Inputs) -> tuple[str, ...]:
    """Return a phrase for each identity and role that the old inputs give and the new ones do not.

    A phrase can follow "takes away". It starts with "possibly" if the answer depends on a value that is `UNKNOWN`.
    No phrase holds a grant's scope or principal, because those may be secret.
    """
    lost_grants = _lost_grants(old.meta.grants, new.meta.grants)
    if old.has_known_id and new.has_known_id and not old.is_same_compute(new):
        # The old compute is never updated, so it keeps its identities for as long as it exists.
        return tuple(lost_grants)
    return (*_lost_identities(old, new), *lost_grants)


def principals_losing_roles(old: Inputs, new: Inputs) -> list[str]:
    """Return the known principals whose roles the run revokes. Every compute with such an identity loses them too."""
    kept = [each["principal"] for each in new.meta.grants.values()]
    # If no grant of a principal is left, the compute may only have dropped an identity that keeps its roles.
    keeps_identities = not any(_lost_identities(old, new))
    return [
        grant["principal"]
        for name, grant in old.meta.grants.items()
        if is_known(grant["principal"])
        and (keeps_identities or grant["principal"] in kept)
        and any(_lost_grants({name: grant}, new.meta.grants))
    ]


def _lost_identities(old: Inputs, new: Inputs) -> Iterator[str]:
    new_type = new.values.get("identity_type")
    if has_system_identity(old.values) and not has_system_identity(new.values):
        yield _phrase("the system-assigned identity", is_certain=is_known(new_type))
    new_ids = _identity_ids(new)
    for old_id in _identity_ids(old):
        candidates = [new_id for new_id in new_ids if _may_be_equal(old_id, new_id)]
        if not any(is_known(old_id, new_id) for new_id in candidates):
            identity = f"the identity {old_id.rpartition('/')[2]!r}" if is_known(old_id) else "an identity"
            yield _phrase(identity, is_certain=not candidates)


def _identity_ids(inputs: Inputs) -> list[Any]:
    identity_ids = inputs.values.get("identity_ids", [])
    return [UNKNOWN] if identity_ids is UNKNOWN else identity_ids


def _lost_grants(old_grants: Json, new_grants: Json) -> Iterator[str]:
    for name, old in sorted(old_grants.items()):
        if old.get("external"):
            continue
        # A grant without this key is still azure-native's, which revokes it when it is marked external.
        kept = [new for new in new_grants.values() if "external" in old or not new.get("external")]
        candidates = [new for new in kept if _may_include(new, old)]
        if not any(is_known(old, new) for new in candidates):
            yield _phrase(f"the role {roles.role_name(old['role'])} ({name})", is_certain=not candidates)


def _may_include(new: Json, old: Json) -> bool:
    """Return whether the new grant allows all that the old one does, or would for some value of what is unknown."""
    # An external grant's role may be a name that nobody has looked up. The role assignment's `delete` decides then.
    if is_known(new["role"]) and roles.find_guid(new["role"]) and not roles.includes(new["role"], old["role"]):
        return False
    if not _may_be_equal(new["principal"], old["principal"]):
        return False
    return not is_known(new["scope"], old["scope"]) or roles.scope_contains(new["scope"], old["scope"])


def _may_be_equal(first: Any, second: Any) -> bool:
    return not is_known(first, second) or first.lower() == second.lower()


def _phrase(access: str, is_certain: bool) -> str:
    return access if is_certain else f"possibly {access}"

"""Finds the roles that the identity of a ComputeIdentity has in Azure, and that the program does not declare.

Azure is asked for one list in each subscription, however many identities the stack has. Only the subscriptions that
the stack names are searched, and a role that an identity has through a group is not found.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..arm.parallel import read_all
from ..model import ids
from ..model.azure import roles
from ..model.azure.storage import RoleAssignment
from ..model.diagnostics import CannotCheck, Diagnostic, if_known, not_checked
from ..model.planning.assignments import is_made_by_a_stack
from ..model.planning.state import type_in_urn
from ..review.data import Grant
from ..review.facts import Facts
from ..review.role_lists import list_in_subscription_or_groups
from .access import is_role_assignment, shorten_scope
from .model import Finding
from .names import COMPUTE_IDENTITY, find_grant_key, name_resource
from .previews import Preview
from .steps import SECRET, StepState

_TOPIC = "whether an identity has undeclared roles"


@dataclass
class _Identity:
    name: str
    places: set[str] = field(default_factory=set)
    """The ids of the identity, its workspace and its grants' scopes. Roles are looked for in their subscriptions."""


def list_identities_to_check(preview: Preview) -> dict[str, _Identity]:
    """Return the identities that exist and that the program keeps, by principal id, which may be secret."""
    identities: dict[str, _Identity] = {}
    if not preview.refreshed or preview.omits_unchanged:
        return identities

    def add(state: StepState, principal_id: object, *places: object) -> None:
        if type_in_urn(state.parent) == COMPUTE_IDENTITY and isinstance(principal_id, str):
            identity = identities.setdefault(principal_id.lower(), _Identity(name_resource(state.parent)))
            identity.places.update(each.lower() for each in places if isinstance(each, str))

    grants = list(preview.external_grants)
    for step in preview.other_steps:
        old, new = step.old_state, step.new_state
        if new is None or step.op == "delete":
            continue
        if find_grant_key(step.urn, new):
            grants.append(new)
        elif old and step.op in ("same", "update") and new.type.endswith(":UserAssignedIdentity"):
            add(new, old.outputs.get("principalid"), old.id)
    for each in grants:
        add(each, each.inputs.get("principal_id"), each.inputs.get("scope"), each.inputs.get("workspace_id"))
    return identities


def check_undeclared_roles(preview: Preview, facts: Facts) -> Iterator[Finding]:
    if preview.refreshed and preview.omits_unchanged:
        yield Finding(not_checked(_TOPIC, "the preview was made without --show-sames"), preview.stack)
    identities = list_identities_to_check(preview)
    if identities.pop(SECRET, None):
        yield Finding(not_checked(_TOPIC, "the identity's principal id is secret"), preview.stack)
    assignments, failures = _read_assignments(facts, {place for each in identities.values() for place in each.places})
    yield from (Finding(each.describe([_TOPIC])) for each in failures)
    declared = list(_list_declared(preview))
    # An undeclared role may be on the very scope that the program keeps secret.
    hides_scopes = any(each.inputs.get("scope") == SECRET for each in declared)
    declared_names = {ids.name_of(each.id).lower() for each in declared} - {""}
    for live in assignments:
        identity = identities.get(live.principal_id)
        if identity and live.name not in declared_names and not any(_declares(facts, each, live) for each in declared):
            yield Finding(_describe(facts, live, hides_scopes), preview.stack, identity.name)


def _read_assignments(facts: Facts, places: set[str]) -> tuple[list[RoleAssignment], list[CannotCheck]]:
    """List each place's subscription. If that is refused, list the places' resource groups in it."""
    paths = [each.split("/") for each in places if each.startswith("/subscriptions/")]

    def read(subscription: str) -> tuple[list[RoleAssignment], list[CannotCheck]]:
        groups = {"/".join(each[:5]) for each in paths if each[2] == subscription and len(each) > 3}
        return list_in_subscription_or_groups(
            facts.all_role_assignments, f"/subscriptions/{subscription}", sorted(groups)
        )

    results = read_all(read, sorted({each[2] for each in paths}))
    distinct = {Grant.from_azure(each).key: each for found, _ in results for each in found}
    # The notice about a subscription covers its resource groups.
    return [distinct[key] for key in sorted(distinct)], [failures[0] for _, failures in results if failures]


def _list_declared(preview: Preview) -> Iterator[StepState]:
    """Yield the grants that the program has, leaves to someone else, or revokes in this run."""
    yield from preview.external_grants
    for step in filter(is_role_assignment, preview.other_steps):
        if step.new_state and step.op != "delete":
            yield step.new_state
        if step.old_state and (step.op in ("same", "update") or not step.old_state.retain_on_delete):
            yield step.old_state


def _declares(facts: Facts, state: StepState, live: RoleAssignment) -> bool:
    def is_among(names: tuple[str, ...], *spellings: str) -> bool:
        value = next((state.inputs[name] for name in names if name in state.inputs), None)
        if value == SECRET:
            # An external grant has no id to be known by.
            return state.type.endswith(":ExternalGrant")
        if not isinstance(value, str):
            return False
        # A role can be given by its id. azure-native also accepts a scope without its first slash.
        return (roles.find_guid(value) or value).lower().strip("/") in [each.lower().strip("/") for each in spellings]

    return (
        is_among(("principal_id", "principalid"), live.principal_id)
        and is_among(("scope",), live.scope)
        and is_among(("role", "roledefinitionid"), Grant.from_azure(live).role, _name_role(facts, live))
    )


def _name_role(facts: Facts, live: RoleAssignment) -> str:
    """Return the role's name, or its GUID if Azure does not give the name."""
    role = if_known(lambda: facts.role(live.role_definition_id))
    return role.name if role else roles.role_name(live.role_definition_id)


def _describe(facts: Facts, live: RoleAssignment, hides_scope: bool) -> Diagnostic:
    scope = f"the scope of role assignment {live.name}" if hides_scope else shorten_scope(live.scope)
    condition = " under a condition" if live.condition else ""
    cause = f"This identity has {_name_role(facts, live)} on {scope}{condition}, which the program does not declare."
    if is_made_by_a_stack(live):
        cause += " A stack made that role assignment."
    remedy = "Remove the role assignment, or declare it with external=True. `amlcompute access` shows every role."
    return Diagnostic("info", "undeclared-role", cause, remedy)

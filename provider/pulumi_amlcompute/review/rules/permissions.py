"""Checks that the login may create the compute that takes the place of one which it is about to delete."""

from collections.abc import Iterator
from typing import NamedTuple

from ...model import ids
from ...model.az_commands import az_grant
from ...model.azure.responses import AzureModel
from ...model.diagnostics import CannotCheck, Diagnostic, join_with_and
from ...model.planning.step import Operation, Step
from ...model.planning.wire import from_wire
from ...model.values import Values, leaves
from ..facts import IDENTITY_API, NETWORK_API, Facts
from ..registry import COMPUTES, CREATE, Findings, Outcomes, grade_missing, rule
from .network import own_subnet

_TOPIC = "the login's permissions"
_WRITE_COMPUTES = f"{ids.COMPUTE}/write"
_NEEDED_BY_ARGUMENT = {
    "workspace_id": (ids.WORKSPACE, _WRITE_COMPUTES, "AzureML Compute Operator"),
    "subnet_id": (ids.SUBNET, f"{ids.SUBNET}/join/action", "Network Contributor"),
    "identity_ids": (ids.IDENTITY, f"{ids.IDENTITY}/assign/action", "Managed Identity Operator"),
}


class _NeededAction(NamedTuple):
    scope: ids.ArmId
    action: str
    role: str
    """A built-in role that allows the action."""


def _list_needed_actions(values: Values) -> Iterator[_NeededAction]:
    """Yield what a login must be allowed in order to create this compute. An id that is not known yet is left out."""
    for name, (resource_type, action, role) in _NEEDED_BY_ARGUMENT.items():
        for scope in filter(None, (ids.try_parse(each, resource_type) for each in leaves(values.get(name)))):
            yield _NeededAction(scope, action, role)
            if resource_type == ids.SUBNET:
                yield _NeededAction(scope.parent, f"{ids.VIRTUAL_NETWORK}/join/action", role)


@rule(
    _TOPIC,
    "login-cannot-write",
    "permission-missing",
    on=CREATE,
    kinds=COMPUTES,
    only_if=lambda step: step.deletes_first,
)
def check_permissions(step: Step, facts: Facts) -> Outcomes:
    """The login must be allowed to create the new compute. Without a delete, Azure's own refusal is as good.

    If a preview's login may not write computes, the check is left to `pulumi up`.
    """
    denied = []
    for needed in _list_needed_actions(step.resource.values):
        try:
            if not _is_allowed(facts, needed.scope, needed.action):
                denied.append(needed)
        except CannotCheck as error:
            if _has_no_role(step, facts, needed.scope, error):
                denied.append(needed)
            elif not error.is_not_found:  # Other rules report a resource that is missing.
                yield error
    if step.is_preview and any(each.action == _WRITE_COMPUTES for each in denied):
        # A pipeline often previews with one login and deploys with another.
        cause = "This login may not write computes, so the permissions for a replacement were not checked."
        remedy = "Run `pulumi up` with a login that may write computes. That run checks the permissions."
        yield Diagnostic("info", "login-cannot-write", cause, remedy, group=cause)
        return
    for needed in denied:
        cause = f"The login needs {needed.action} on {needed.scope}, and has no role there that allows it."
        remedy = f"Give it a role such as {needed.role}. A new role can take 10 minutes to apply."
        yield grade_missing(step, "RoleAssignment", Diagnostic("warning", "permission-missing", cause, remedy))


def _is_allowed(facts: Facts, scope: ids.ArmId, action: str) -> bool:
    return any(each.allows(action) for each in facts.permissions(scope))


def _has_no_role(step: Step, facts: Facts, scope: ids.ArmId, error: CannotCheck) -> bool:
    """A login that may read neither a subnet or an identity, nor its own permissions there, is taken to have none.

    If the old compute uses that resource already, the login more likely has a narrow role that only lacks the reads.
    """
    if scope.type == ids.WORKSPACE or error.arm_code != "AuthorizationFailed":
        return False
    old = step.other_compute or step.own_compute
    in_use = _list_needed_actions(from_wire(step.spec, old) if old else {})
    if any(each.scope.canonical == scope.canonical for each in in_use):
        return False
    try:
        facts.find(AzureModel, "resource", str(scope), IDENTITY_API if scope.type == ids.IDENTITY else NETWORK_API)
    except CannotCheck as refusal:
        return refusal.arm_code == "AuthorizationFailed"
    return False


@rule(_TOPIC, "subnet-rights", on={Operation.EXISTS})
def check_subnet_rights(step: Step, facts: Facts) -> Findings:
    """To deploy a compute, a login must read and join both its subnet and the virtual network. This stops no job."""
    if not own_subnet(step.machines, facts):
        return
    subnet = ids.parse(step.machines.value("subnet_id"), ids.SUBNET)
    denied = [
        (scope, f"{scope.type}/{action}")
        for scope in (subnet, subnet.parent)
        for action in ("read", "join/action")
        if not _is_allowed(facts, scope, f"{scope.type}/{action}")
    ]
    if denied:
        cause = (
            f"This login cannot create or replace a compute in the subnet {subnet.name}. "
            f"It lacks {join_with_and([action for _, action in denied])}."
        )
        remedy = "If this login is used to deploy, ask the network's owner to run this with the login's object id:"
        # A role on the virtual network covers its subnets too.
        widest_scope = denied[-1][0]
        command = az_grant("Network Contributor", str(widest_scope), "OBJECT_ID")
        yield Diagnostic("info", "subnet-rights", cause, remedy, command=command)

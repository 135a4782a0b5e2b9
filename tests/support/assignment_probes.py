"""Probes for what the emulator assumes about role assignments. Importing this module adds them to `PROBES`.

The probe grants Reader on the workspace to the identity of its own empty cluster, and revokes that again.
"""

from pulumi_amlcompute.arm.assignments import AssignmentClient
from pulumi_amlcompute.arm.deadline import Deadline
from pulumi_amlcompute.arm.errors import ArmError
from pulumi_amlcompute.model import ids
from pulumi_amlcompute.model.azure.roles import ROLE_GUIDS
from pulumi_amlcompute.model.planning.assignments import find_mark, with_derived_values
from support.probes import _SYSTEM_IDENTITY, NAME, _create, _expect, _probe, _refute_unless_forbidden

_SECONDS = 10 * 60
_READ_LAG_SECONDS = 60


@_probe
def assignment_keeps_its_mark(guest):
    """A second PUT changes a role assignment's description, and the list of computes shows who holds its principal."""
    principal_id = _create(guest, guest.cluster_body(identity=_SYSTEM_IDENTITY))["identity"]["principalId"]
    grant = {"scope": guest.workspace, "principal_id": principal_id, "principal_type": "ServicePrincipal"}
    values = with_derived_values(grant, ROLE_GUIDS["Reader"])
    client = AssignmentClient(guest.arm, values, Deadline(guest.arm.clock, _SECONDS))
    try:
        client.put("first", None)
        try:
            client.put("second", None)
        except ArmError as error:
            _refute_unless_forbidden(error)
        guest.arm.clock.sleep(_READ_LAG_SECONDS)
        listed = [find_mark(each.description) for each in client.list_for_principal() if each.name == values["name"]]
        _expect("the mark in the list of role assignments", listed, ["second"])
        holders = [each.name for each in client.list_holders(ids.parse(guest.workspace, ids.WORKSPACE))]
        _expect("the computes that hold the principal", holders, [guest.prefix + NAME])
    finally:
        client.delete()

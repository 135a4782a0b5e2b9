"""Reads and writes one role assignment in Azure, and finds the computes that hold its principal."""

from contextlib import suppress
from urllib.parse import quote

from ..model.azure.computes import LiveCompute
from ..model.azure.responses import AzureModel, parse_response
from ..model.azure.storage import ComputeIdentities, RoleAssignment
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from ..model.planning.assignments import AUTHORIZATION, assignment_id, describe_owner
from ..model.values import Values, drop_none
from .client import ArmClient
from .deadline import Deadline, retry
from .errors import ArmError

AUTHORIZATION_API = "2022-04-01"

_REPLICATION_SECONDS = 5 * 60
"""How long to wait for a new principal. An object id that is simply wrong fails after this time."""
_READ_LAG_SECONDS = 60


class _Definition(AzureModel):
    name: str
    """The role's GUID."""


class AssignmentClient:
    """`values` are those of a RoleAssignment resource."""

    def __init__(self, arm: ArmClient, values: Values, deadline: Deadline) -> None:
        self._arm = arm
        self._values = values
        self._deadline = deadline

    def find_role_guid(self) -> str | None:
        """Return the GUID of the role that has this name and can be assigned on the scope, or None."""
        name = quote(self._values["role"].replace("'", "''"), safe="")
        path = f"{self._values['scope']}/{AUTHORIZATION}/roleDefinitions?$filter=roleName%20eq%20'{name}'"
        found = next(self._arm.items(path, self._deadline, AUTHORIZATION_API), None)
        return None if found is None else parse_response(_Definition, found, "a role").name.lower()

    def find(self) -> RoleAssignment | None:
        try:
            body = self._arm.find(assignment_id(self._values), self._deadline, AUTHORIZATION_API)
        except ArmError as error:
            if error.arm_code != "RoleAssignmentNotFound":
                raise
            return None
        return None if body is None else parse_response(RoleAssignment, body, "the role assignment")

    def list_for_principal(self) -> list[RoleAssignment]:
        """Return the principal's role assignments on, above and inside the scope, with those of its groups."""
        query = f"$filter=assignedTo('{self._values['principal_id']}')"
        path = f"{self._values['scope']}/{AUTHORIZATION}/roleAssignments?{query}"
        items = self._arm.items(path, self._deadline, AUTHORIZATION_API)
        return [parse_response(RoleAssignment, each, "a role assignment") for each in items]

    def put(self, mark: str, existing: RoleAssignment | None) -> None:
        """Write the role assignment, and wait until Azure shows it. The condition of an existing one is kept."""
        properties = {
            "roleDefinitionId": self._values["role_definition_id"],
            "principalId": self._values["principal_id"],
            "principalType": self._values.get("principal_type"),
            "description": describe_owner(mark),
        }
        if existing and existing.condition:
            properties |= {"condition": existing.condition, "conditionVersion": existing.condition_version}
        body = {"properties": drop_none(properties)}
        while True:
            try:
                self._arm.fetch(assignment_id(self._values), self._deadline, AUTHORIZATION_API, "PUT", body)
                break
            except ArmError as error:
                if error.arm_code != "PrincipalNotFound":
                    raise
                if self._deadline.elapsed > _REPLICATION_SECONDS:
                    remedy = "Check that principal_id is an object id in this tenant, and not a client id."
                    raise AmlComputeError(error.diagnostic.cause, remedy, code="principal-not-found") from None
            activity = "waiting for Microsoft Entra ID to know the principal"
            self._deadline.pause_before_read(self._deadline.poll_interval(), activity)
        self._wait_until_readable()

    def _wait_until_readable(self) -> None:
        """Reads can lag behind the write. The write has succeeded, so a failure here must not keep it out of state."""
        deadline = self._deadline.within(_READ_LAG_SECONDS)
        with suppress(AmlComputeError):
            while AssignmentClient(self._arm, self._values, deadline).find() is None:
                deadline.pause_before_read(deadline.poll_interval(), "waiting for Azure to show the role assignment")

    def delete(self) -> None:
        path = assignment_id(self._values)
        try:
            retry(lambda: self._arm.send("DELETE", path, self._deadline, api=AUTHORIZATION_API), self._deadline)
        except ArmError as error:
            if not error.is_not_found:
                raise

    def list_holders(self, workspace: ArmId) -> list[LiveCompute]:
        """Return the workspace's computes that have the principal as an identity now."""
        try:
            computes = [LiveCompute(each) for each in self._arm.items(f"{workspace}/computes", self._deadline)]
        except ArmError as error:
            if error.is_not_found and self._arm.find(str(workspace), self._deadline) is None:
                return []
            raise
        return [each for each in computes if may_hold_principal(each, self._values["principal_id"])]


def may_hold_principal(live: LiveCompute, principal_id: str) -> bool:
    """A user-assigned identity whose principal Azure leaves out may be the one."""
    principals = list(parse_response(ComputeIdentities, live.body, "a compute's identities").principals.values())
    if live.principal_id:
        principals.append(live.principal_id.lower())
    return any(each in ("", principal_id.lower()) for each in principals)

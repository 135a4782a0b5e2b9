"""Reads and writes a workspace's limits on cores. Azure applies each limit by itself, so a partial write is undone."""

from collections.abc import Mapping

from ..arm.capacity import RegionClient
from ..arm.deadline import Deadline
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from ..model.schema.quota import by_family
from ..model.spelling import family_key
from ..model.values import drop_none
from ..preflight.rules.workspace_limits import FamilyLimits, check_limits_allowed, limits_by_family
from .session import Session


class WorkspaceLimits:
    def __init__(self, session: Session, workspace: ArmId, deadline: Deadline) -> None:
        location = session.workspaces.get(workspace, deadline).location
        self._region = RegionClient(session.arm, workspace.subscription, location)
        self._workspace_id = str(workspace)
        self._deadline = deadline

    def read(self) -> dict[str, FamilyLimits]:
        """Return the limits by `family_key`."""
        return limits_by_family(self._region.quotas(self._deadline), self._workspace_id)

    def write(self, wanted: Mapping[str, int | None]) -> None:
        """Set all of these limits, or none of them. None restores the subscription's limit."""
        before = self.read()
        if problems := list(check_limits_allowed(drop_none(wanted), before)):
            cause = "Nothing was changed, because Azure would refuse these limits:"
            raise AmlComputeError(cause, code="limits-refused", details=problems)
        changes = _needed_changes(wanted, before)
        if not changes:
            return
        refusals = by_family(self._region.set_quotas(self._workspace_id, changes, self._deadline))
        after = self.read()
        failures = {
            family: refusals.get(family_key(family), "accepted, but not applied")
            for family, cores in changes.items()
            if family_key(family) in refusals or after[family_key(family)].workspace != cores
        }
        if failures:
            outcome = self._undo({family: before[family_key(family)].workspace for family in changes.keys() - failures})
            raise AmlComputeError(
                "Azure did not accept these limits:",
                f"{outcome} A limit must be between the cores of the clusters' min_nodes and the subscription's limit.",
                code="limits-refused",
                details=(f"{family} = {changes[family]}: {status}" for family, status in failures.items()),
            )

    def _undo(self, previous: Mapping[str, int | None]) -> str:
        """Put the previous limits back. Return a sentence that says whether that worked."""
        limits = drop_none(previous)
        if limits and (refused := self._region.set_quotas(self._workspace_id, limits, self._deadline)):
            return f"The limits for {', '.join(refused)} were changed, and could not be put back."
        return "The other limits are as they were."


def _needed_changes(wanted: Mapping[str, int | None], live: Mapping[str, FamilyLimits]) -> dict[str, int]:
    """Return the limits that differ from the live ones, under Azure's spelling of each family."""
    changes = {}
    for family, cores in wanted.items():
        if limits := live.get(family_key(family)):
            target = limits.subscription if cores is None else cores
            if target is not None and target != limits.workspace:
                changes[limits.family] = target
    return changes

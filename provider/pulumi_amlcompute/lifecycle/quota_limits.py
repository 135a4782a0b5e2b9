"""Reads and writes a workspace's limits on cores. Azure applies each limit by itself, so a partial write is undone."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from ..arm.capacity import RegionClient
from ..arm.deadline import Deadline
from ..arm.errors import ArmError
from ..model.azure.responses import UnexpectedResponse
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from ..model.schema.quota import QuotaSpec, by_family
from ..model.spelling import family_key
from ..model.values import drop_none
from ..review.rules.workspace_limits import FamilyLimits, check_limits_allowed, limits_by_family
from .session import Call

LimitsByFamily = Mapping[str, FamilyLimits]


class WorkspaceLimits:
    def __init__(self, call: Call[QuotaSpec], workspace: ArmId, deadline: Deadline) -> None:
        session = call.session
        location = session.workspaces.get(workspace, deadline).location
        self._region = RegionClient(session.arm, workspace.subscription, location)
        self._workspace_id = str(workspace)
        self._deadline = deadline
        self._write_note = call.write_note

    def read(self) -> dict[str, FamilyLimits]:
        """Return the limits by `family_key`."""
        return limits_by_family(self._region.quotas(self._deadline), self._workspace_id)

    def write(self, wanted: Mapping[str, int | None], before: LimitsByFamily) -> None:
        """Set all of these limits, or none of them. None restores the subscription's limit. `before` is from `read`."""
        if problems := list(check_limits_allowed(drop_none(wanted), before)):
            cause = "Nothing was changed, because Azure would refuse these limits:"
            raise AmlComputeError(cause, code="limits-refused", details=problems)
        changes = _needed_changes(wanted, before)
        if not changes:
            return
        self._write_note.text = _describe_changes(changes, before)
        try:
            refusals = by_family(self._region.set_quotas(self._workspace_id, changes, self._deadline))
        except ArmError:
            # The request is retried, so an earlier attempt may have gone through before this refusal.
            with suppress(AmlComputeError):
                self._note_changes(changes, before)
            raise
        after = self._read_back(changes)
        failures = {
            family: refusals.get(family_key(family), "accepted, but not applied")
            for family, cores in changes.items()
            if family_key(family) in refusals or after[family_key(family)].workspace != cores
        }
        if failures:
            self._undo(changes, before, after)
            raise AmlComputeError(
                "Azure did not accept these limits:",
                "A limit must be between the cores of the clusters' min_nodes and the subscription's limit.",
                code="limits-refused",
                details=(f"{family} = {changes[family]}: {status}" for family, status in failures.items()),
            )

    def _read_back(self, families: Collection[str]) -> LimitsByFamily:
        """Read the limits after a write. Raise if Azure leaves out one of these families."""
        limits = self.read()
        if missing := [family for family in families if family_key(family) not in limits]:
            raise UnexpectedResponse(f"Azure no longer lists a quota for {', '.join(missing)}.", "Try again later.")
        return limits

    def _undo(self, families: Collection[str], before: LimitsByFamily, after: LimitsByFamily) -> None:
        """Try to put the earlier limits back. Put the outcome in the write note."""
        changed = _changed_limits(families, before, after)
        self._write_note.text = _describe_changes(changed, before)
        if earlier := _needed_changes({family: before[family_key(family)].workspace for family in changed}, after):
            # The refusal is the error to show. If this fails too, the write note names the limits that stay changed.
            with suppress(AmlComputeError):
                self._region.set_quotas(self._workspace_id, earlier, self._deadline)
                self._note_changes(changed, before)

    def _note_changes(self, families: Collection[str], before: LimitsByFamily) -> None:
        """Read the limits, and name in the write note only those that have changed."""
        changed = _changed_limits(families, before, self._read_back(families))
        self._write_note.text = _describe_changes(changed, before)


def _changed_limits(families: Collection[str], before: LimitsByFamily, after: LimitsByFamily) -> dict[str, int | None]:
    """Return the new limit of each of these families whose limit has changed."""
    new = {family: after[family_key(family)].workspace for family in families}
    return {family: cores for family, cores in new.items() if cores != before[family_key(family)].workspace}


def _describe_changes(changes: Mapping[str, int | None], before: LimitsByFamily) -> str:
    if not changes:
        return "The limits are as they were."
    listed = [f"{family}: {before[family_key(family)].workspace} -> {cores}" for family, cores in changes.items()]
    return (
        f"These limits may have changed in Azure, and this stack's state does not show that: {'; '.join(listed)}. "
        "Repeat the command once this error is resolved, or put them back in Azure ML studio, under Quota."
    )


def _needed_changes(wanted: Mapping[str, int | None], live: LimitsByFamily) -> dict[str, int]:
    """Return the limits that differ from the live ones, under Azure's spelling of each family."""
    changes = {}
    for family, cores in wanted.items():
        if limits := live.get(family_key(family)):
            target = limits.subscription if cores is None else cores
            if target is not None and target != limits.workspace:
                changes[limits.family] = target
    return changes

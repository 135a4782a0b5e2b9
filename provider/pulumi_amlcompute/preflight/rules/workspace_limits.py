"""Rules about the limits on cores that a WorkspaceQuota sets for a workspace."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ...model.azure.capacity import Quota
from ...model.diagnostics import Diagnostic
from ...model.planning.state import SavedLimit
from ...model.schema.quota import by_family
from ...model.spelling import family_key
from ...model.values import drop_none
from .quota import advise_on_quota


@dataclass(frozen=True)
class FamilyLimits:
    family: str
    """As Azure spells it."""
    subscription: int | None
    workspace: int | None


def limits_by_family(quotas: list[Quota], workspace_id: str) -> dict[str, FamilyLimits]:
    """Return the limits by `family_key`. A workspace with no limit of its own has the subscription's."""
    own = {family_key(row.family): row.limit for row in quotas if row.is_of(workspace_id)}
    shared = {family_key(row.family): row for row in quotas if row.workspace_id is None}
    return {key: FamilyLimits(row.family, row.limit, own.get(key, row.limit)) for key, row in shared.items()}


def check_limits_allowed(wanted: Mapping[str, int], live: Mapping[str, FamilyLimits]) -> Iterator[Diagnostic]:
    for family, cores in wanted.items():
        limits = live.get(family_key(family))
        if limits is None:
            closest = difflib.get_close_matches(family_key(family), live, n=1)
            remedy = f"Did you mean {live[closest[0]].family!r}?" if closest else "`amlcompute quota` lists them."
            yield Diagnostic("error", "unknown-family", f"The region has no VM family {family!r}.", remedy)
        elif limits.subscription is not None and cores > limits.subscription:
            cause = f"The limit of {cores} cores for {family} is above the subscription's {limits.subscription}."
            remedy = advise_on_quota(family, "lower the limit")
            yield Diagnostic("error", "limit-too-high", cause, remedy)


def find_earlier_limits(
    families: Iterable[str], saved: Mapping[str, SavedLimit], live: Mapping[str, FamilyLimits]
) -> dict[str, int]:
    """Return the limits that someone else set and a removal must restore. The mappings are by `family_key`."""
    earlier = {}
    for key in map(family_key, families):
        if key in saved:
            earlier[key] = saved[key].earlier
        elif key in live and live[key].workspace != live[key].subscription:
            earlier[key] = live[key].workspace
    return drop_none(earlier)


def check_limits_overwritten(
    wanted: Mapping[str, int], saved: Mapping[str, SavedLimit], live: Mapping[str, FamilyLimits], adopt: bool
) -> Iterator[Diagnostic]:
    """Find the limits that someone else set and that the stack would overwrite for the first time."""
    earlier = find_earlier_limits(wanted, saved, live)
    for key, cores in by_family(wanted).items():
        was_overwritten = key in saved and saved[key].cores != saved[key].earlier
        if key not in earlier or key not in live or was_overwritten or cores in (earlier[key], live[key].workspace):
            continue
        limit = f"the workspace's limit of {earlier[key]} cores for {live[key].family}"
        if adopt:
            yield Diagnostic("warning", "limit-overwritten", f"This overwrites {limit}. A removal restores it.")
        else:
            cause = f"This stack did not set {limit}."
            yield Diagnostic(
                "error", "limit-taken", cause, "To overwrite it until this one is removed, set adopt=True."
            )

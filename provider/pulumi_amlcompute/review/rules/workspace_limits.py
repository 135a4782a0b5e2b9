"""Rules about the limits on cores that a WorkspaceQuota sets for a workspace."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ...model.azure.capacity import Quota
from ...model.diagnostics import CannotCheck, Diagnostic
from ...model.planning.machines import Region
from ...model.planning.state import Inputs, SavedLimit, State
from ...model.planning.step import Step
from ...model.schema.quota import by_family
from ...model.spelling import did_you_mean, family_key, normalize_region
from ...model.values import drop_none, is_known
from ..facts import Facts
from ..quotas import advise_on_quota
from ..registry import WRITE, Findings, rule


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


def read_limits(facts: Facts, inputs: Inputs) -> dict[str, FamilyLimits]:
    if not inputs.has_known_id or not is_known(inputs.values["limits"]):
        raise CannotCheck("they or the workspace are not known yet", is_shared=False, is_pending=True)
    workspace = inputs.workspace_id
    region = Region(workspace.subscription.lower(), normalize_region(facts.workspace(str(workspace)).location))
    return limits_by_family(facts.quotas(region), str(workspace))


def changed_limits(state: State | None, inputs: Inputs) -> dict[str, int]:
    old = by_family(state.values["limits"]) if state else {}
    return {family: cores for family, cores in inputs.values["limits"].items() if old.get(family_key(family)) != cores}


@rule(
    "the limits",
    "unknown-family",
    "limit-too-high",
    on=WRITE,
    kinds=["WorkspaceQuota"],
    only_if=lambda step: step.creates or step.changes,
)
def check_new_limits(step: Step, facts: Facts) -> Findings:
    if inputs := step.inputs:
        live = read_limits(facts, inputs)
        yield from check_limits_allowed(changed_limits(None if step.creates else step.old_state, inputs), live)


def check_limits_allowed(wanted: Mapping[str, int], live: Mapping[str, FamilyLimits]) -> Iterator[Diagnostic]:
    for family, cores in wanted.items():
        limits = live.get(family_key(family))
        if limits is None:
            remedy = did_you_mean(family, (each.family for each in live.values())) or "`amlcompute quota` lists them."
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
            yield Diagnostic(
                "warning",
                "limit-overwritten",
                f"This overwrites {limit}. Removing this WorkspaceQuota restores that limit.",
            )
        else:
            cause = f"This stack did not set {limit}."
            yield Diagnostic(
                "error", "limit-taken", cause, "To overwrite it until this WorkspaceQuota is removed, set adopt=True."
            )

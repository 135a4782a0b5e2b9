"""The lifecycle of a WorkspaceQuota. Azure has a limit for every VM family, so it is only ever set or restored."""

from collections.abc import Iterable
from dataclasses import replace

from ..model.diagnostics import AmlComputeError, Diagnostic, if_known
from ..model.planning.plan import plan, with_change
from ..model.planning.state import Inputs, SavedLimit, State, limit_id, list_saved_limits, name_in_urn
from ..model.planning.step import Operation
from ..model.schema.arguments import Change
from ..model.schema.quota import QuotaSpec, by_family
from ..model.spelling import family_key
from ..model.values import Json, Values, drop_none, is_known
from ..review.rules.workspace_limits import changed_limits, check_limits_overwritten, find_earlier_limits, read_limits
from .diff import DiffResult
from .inputs import complete_inputs, find_workspace
from .quota_limits import LimitsByFamily, WorkspaceLimits
from .reviewing import review_step
from .session import Call


def check(call: Call[QuotaSpec], given: Values, old_inputs: Inputs | None) -> tuple[Inputs, Json]:
    inputs = complete_inputs(call, given, old_inputs)
    call.advance(inputs=inputs)
    if inputs.meta.import_id:
        cause = "A workspace quota cannot be imported, because every family always has a limit."
        raise AmlComputeError(cause, "Remove the import_ option.", code="import-not-supported")
    if inputs.has_known_id and is_known(inputs.values["limits"]):
        for family in inputs.values["limits"]:
            if other := call.session.managed_ids.reserve(limit_id(inputs.workspace_id, family), call.meta.urn):
                cause = f"The resource {name_in_urn(other)!r} also limits {family} in this workspace."
                raise AmlComputeError(cause, "Keep the family in only one of them.", code="duplicate-name")
    if old_inputs is None:
        _review(call, inputs, None)
    return inputs, {}


def diff(call: Call[QuotaSpec], state: State, inputs: Inputs) -> DiffResult:
    changes = plan(QuotaSpec, state, inputs)
    if fixed := with_change(Change.FIXED, changes):
        return DiffResult(True, tuple(each.name for each in fixed))
    if changes and call.step.operation is Operation.UPDATE:
        call.advance(changes=changes)
        _review(call, inputs, state)
    return DiffResult(bool(changes) or state.needs_saving(inputs))


def create(call: Call[QuotaSpec], inputs: Inputs) -> State:
    limits = WorkspaceLimits(call, inputs.workspace_id, call.deadline("create"))
    live = limits.read()
    earlier = _take_limits(call, inputs, None, live)
    limits.write(inputs.values["limits"], live)
    return State(inputs.values, inputs.meta, earlier_limits=earlier)


def read(call: Call[QuotaSpec], resource_id: str, state: State) -> State | None:
    deadline = call.deadline("read")
    if call.session.workspaces.find(state.workspace_id, deadline) is None:
        call.report(Diagnostic("info", "workspace-missing", "The quota's workspace no longer exists."))
        return None
    live = WorkspaceLimits(call, state.workspace_id, deadline).read()
    live_cores = drop_none({key: limits.workspace for key, limits in live.items()})
    limits = {family: live_cores.get(family_key(family), cores) for family, cores in state.values["limits"].items()}
    return replace(state, values={**state.values, "limits": limits})


def update(call: Call[QuotaSpec], state: State, inputs: Inputs) -> State:
    new = by_family(inputs.values["limits"])
    removed = _released(call, state, [family for family in state.values["limits"] if family_key(family) not in new])
    changed = changed_limits(state, inputs)
    earlier = {key: cores for key, cores in state.earlier_limits.items() if key in new}
    if removed or changed:
        limits = WorkspaceLimits(call, inputs.workspace_id, call.deadline("update"))
        live = limits.read()
        earlier = _take_limits(call, inputs, state, live)
        limits.write({**_limits_to_restore(call, state, removed, live), **changed}, live)
    return State(inputs.values, inputs.meta, earlier_limits=earlier)


def delete(call: Call[QuotaSpec], state: State) -> None:
    deadline = call.deadline("delete")
    removed = _released(call, state, state.values["limits"])
    if removed and call.session.workspaces.find(state.workspace_id, deadline):
        limits = WorkspaceLimits(call, state.workspace_id, deadline)
        live = limits.read()
        limits.write(_limits_to_restore(call, state, removed, live), live)


def id_of(state: State) -> str:
    return f"{state.workspace_id.canonical}/quotas"


def _find_saved_limits(
    call: Call[QuotaSpec], inputs: Inputs, state: State | None, live: LimitsByFamily
) -> dict[str, SavedLimit]:
    """Return, by `family_key`, what this resource or, before a rename or a move, another of the stack has saved."""
    own = list_saved_limits(state) if state else {}
    saved = {}
    for key in by_family(inputs.values["limits"]):
        name = limit_id(inputs.workspace_id, key)
        if name in own:
            saved[key] = own[name]
        elif name in call.session.saved_limits and key in live:
            other = SavedLimit(**call.session.saved_limits[name])
            if live[key].workspace in (other.cores, other.earlier):
                saved[key] = other
    return saved


def _take_limits(call: Call[QuotaSpec], inputs: Inputs, state: State | None, live: LimitsByFamily) -> dict[str, int]:
    """Return the earlier limits to save. Raise if one of them would be overwritten without `adopt`."""
    saved = _find_saved_limits(call, inputs, state, live)
    adopt = inputs.values.get("adopt") is not False
    findings = check_limits_overwritten(changed_limits(state, inputs), saved, live, adopt)
    if adopt:
        call.report(*findings)
    elif problems := list(findings):
        raise AmlComputeError("Nothing was changed, because of these limits:", code="limits-refused", details=problems)
    return find_earlier_limits(inputs.values["limits"], saved, live)


def _released(call: Call[QuotaSpec], state: State, families: Iterable[str]) -> list[str]:
    """Return the families that no other resource of this program has taken over."""
    other_owner = call.session.managed_ids.other_owner
    return [name for name in families if not other_owner(limit_id(state.workspace_id, name), call.meta.urn)]


def _limits_to_restore(
    call: Call[QuotaSpec], state: State, families: Iterable[str], live: LimitsByFamily
) -> dict[str, int | None]:
    """Return each family's earlier limit, or None for the subscription's. Leave out one that has been set since."""
    wanted = {}
    for family in families:
        if limits := live.get(family_key(family)):
            earlier = state.earlier_limits.get(family_key(family))
            if limits.workspace == state.values["limits"][family]:
                is_too_high = earlier is not None and limits.subscription is not None and earlier > limits.subscription
                wanted[family] = None if is_too_high else earlier
            elif limits.workspace not in (earlier, limits.subscription):
                cause = f"The limit for {family} stays at {limits.workspace} cores, because it was changed in Azure."
                call.warn("limit-kept", cause)
    return wanted


def _review(call: Call[QuotaSpec], inputs: Inputs, state: State | None) -> None:
    find_workspace(call, inputs.values)  # Raises if the workspace is missing and will stay so.
    review_step(call)
    if call.session.settings.preflight != "off" and (live := if_known(lambda: read_limits(call.session.facts, inputs))):
        _take_limits(call, inputs, state, live)

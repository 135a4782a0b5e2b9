"""The lifecycle of a workspace's quota. Azure holds a limit for every family, so nothing is created or deleted."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from ..arm.capacity import RegionClient
from ..arm.deadline import Deadline
from ..model.azure.capacity import Quota
from ..model.diagnostics import AmlComputeError, bulleted
from ..model.ids import ArmId
from ..model.planning.plan import plan, with_change
from ..model.planning.state import Inputs, State
from ..model.schema.arguments import Change
from ..model.schema.quota import QuotaSpec, by_family
from ..model.spelling import family_key
from ..model.values import Json, Values, is_known
from . import inputs
from .check import Verdict
from .session import Call

_RESTORE = None


@dataclass(frozen=True)
class _Limit:
    family: str
    """As Azure spells it."""
    subscription: int | None
    workspace: int | None


class _Limits:
    """The limits of one workspace, by `family_key`."""

    def __init__(self, call: Call[QuotaSpec], workspace: ArmId, deadline: Deadline) -> None:
        location = call.session.workspaces.get(workspace, deadline).location
        self._region = RegionClient(call.session.arm, workspace.subscription, location)
        self._workspace, self._deadline = str(workspace), deadline

    def read(self) -> dict[str, _Limit]:
        return _limits_among(self._region.quotas(self._deadline), self._workspace)

    def write(self, wanted: Mapping[str, int | None]) -> None:
        """Set these limits, or none of them. None restores the subscription's."""
        before = self.read()
        if problems := _problems({family: cores for family, cores in wanted.items() if cores is not None}, before):
            raise AmlComputeError(bulleted("nothing was changed, because Azure would refuse:", problems))
        rows = ((before[family_key(name)], cores) for name, cores in wanted.items() if family_key(name) in before)
        target = {row.family: row.subscription if cores is _RESTORE else cores for row, cores in rows}
        changes = {
            family: cores
            for family, cores in target.items()
            if cores is not None and cores != before[family_key(family)].workspace
        }
        if not changes:
            return
        refused = by_family(self._region.set_quotas(self._workspace, changes, self._deadline))
        after = self.read()
        failures = {
            family: refused.get(family_key(family), "accepted, and it did not take")
            for family, cores in changes.items()
            if family_key(family) in refused or after[family_key(family)].workspace != cores
        }
        if failures:
            undo = {family: before[family_key(family)].workspace for family in changes.keys() - failures.keys()}
            undone = {family: cores for family, cores in undo.items() if cores is not None}
            kept = undone and self._region.set_quotas(self._workspace, undone, self._deadline)
            outcome = f"{', '.join(kept)} could not be put back." if kept else "The other limits are as they were."
            listed = (f"{family} = {changes[family]}: {status}" for family, status in failures.items())
            raise AmlComputeError(
                f"{bulleted('Azure did not accept these limits:', listed)}\n{outcome} A limit must lie between "
                "the cores of the clusters' min_nodes and the subscription's limit."
            )


def _limits_among(rows: list[Quota], workspace_id: str) -> dict[str, _Limit]:
    own = {family_key(row.family): row.limit for row in rows if row.is_of(workspace_id)}
    return {
        family_key(row.family): _Limit(row.family, row.limit, own.get(family_key(row.family), row.limit))
        for row in rows
        if row.workspace_id is None
    }


def _problems(wanted: Mapping[str, int], limits: Mapping[str, _Limit]) -> list[str]:
    problems = []
    for family, cores in wanted.items():
        row = limits.get(family_key(family))
        if row is None:
            closest = difflib.get_close_matches(family_key(family), limits, n=1)
            remedy = f"use {limits[closest[0]].family!r}" if closest else "`amlcompute quota` lists them"
            problems.append(f"limits: the region has no family {family!r}; {remedy}")
        elif row.subscription is not None and cores > row.subscription:
            problems.append(
                f"limits: {cores} cores of {family} are above the subscription's {row.subscription}; "
                "lower it, or request more in Azure ML studio, under Quota"
            )
    return problems


def _claim_key(workspace: ArmId, family: str) -> str:
    return f"{workspace.canonical}/quotas/{family_key(family)}"


def _changed(old: Mapping[str, int], new: Mapping[str, int]) -> dict[str, int]:
    held = by_family(old)
    return {family: cores for family, cores in new.items() if held.get(family_key(family)) != cores}


class QuotaLifecycle:
    spec = QuotaSpec

    def check(self, call: Call[QuotaSpec], given: Values, earlier: Inputs | None) -> tuple[Inputs, Json]:
        declared = inputs.completed(call, given, earlier)
        if declared.meta.import_id:
            raise AmlComputeError("there is nothing to import, since every family has a limit. Remove import_.")
        if declared.has_known_id and is_known(limits := declared.values["limits"]):
            for family in limits:
                first = call.session.claims.setdefault(_claim_key(declared.workspace_id, family), call.meta.urn)
                if first != call.meta.urn:
                    raise AmlComputeError(f"{first.rpartition('::')[2]!r} limits {family} too. Keep it in one of them.")
        if earlier is None:
            self._review(call, declared, {})
        return declared, {}

    def diff(self, call: Call[QuotaSpec], stored: State, declared: Inputs, checked: bool) -> Verdict:
        call.session.previous[declared.meta.urn] = stored
        differences = plan(QuotaSpec, stored, declared)
        if fixed := with_change(Change.FIXED, differences):
            return Verdict(True, tuple(each.name for each in fixed))
        if differences and checked:
            self._review(call, declared, stored.values["limits"])
        return Verdict(bool(differences) or stored.meta.needs_saving(declared.meta))

    def create(self, call: Call[QuotaSpec], declared: Inputs) -> State:
        _Limits(call, declared.workspace_id, call.deadline("create")).write(declared.values["limits"])
        return State(declared.values, declared.meta)

    def read(self, call: Call[QuotaSpec], resource_id: str, stored: State) -> State | None:
        deadline = call.deadline("read")
        if call.session.workspaces.find(stored.workspace_id, deadline) is None:
            call.reporter.inform("Its workspace no longer exists.")
            return None
        live = _Limits(call, stored.workspace_id, deadline).read()
        found = ((family, cores, live.get(family_key(family))) for family, cores in stored.values["limits"].items())
        limits = {family: row.workspace if row and row.workspace is not None else cores for family, cores, row in found}
        return replace(stored, values={**stored.values, "limits": limits})

    def update(self, call: Call[QuotaSpec], stored: State, declared: Inputs) -> State:
        old, new = stored.values["limits"], declared.values["limits"]
        dropped = (family for family in old if family_key(family) not in by_family(new))
        if wanted := {**self._restored(call, stored, dropped), **_changed(old, new)}:
            _Limits(call, declared.workspace_id, call.deadline("update")).write(wanted)
        return State(declared.values, declared.meta)

    def delete(self, call: Call[QuotaSpec], stored: State) -> None:
        deadline, wanted = call.deadline("delete"), self._restored(call, stored, stored.values["limits"])
        if wanted and call.session.workspaces.find(stored.workspace_id, deadline):
            _Limits(call, stored.workspace_id, deadline).write(wanted)

    def id_of(self, stored: State) -> str:
        return f"{stored.workspace_id.canonical}/quotas"

    def _restored(self, call: Call[QuotaSpec], stored: State, families: Iterable[str]) -> dict[str, int | None]:
        """Leave out the families that another resource of this run has taken on."""
        claims, urn = call.session.claims, call.meta.urn
        return {name: _RESTORE for name in families if claims.get(_claim_key(stored.workspace_id, name), urn) == urn}

    def _review(self, call: Call[QuotaSpec], declared: Inputs, old: Mapping[str, int]) -> None:
        session, workspace = call.session, inputs.workspace_of(call, declared.values)
        if session.settings.preflight == "off":
            return
        if workspace is None or not is_known(declared.values["limits"]):
            call.reporter.warn(
                "[not-checked] Could not check the limits, because they or the workspace are not known yet."
            )
            return
        rows = session.survey.quotas(str(declared.workspace_id), workspace.location)
        if not isinstance(rows, list):
            call.reporter.warn(f"[not-checked] Could not check the limits, because {rows.reason}.")
            return
        live = _limits_among(rows, str(declared.workspace_id))
        wanted = _changed(old, declared.values["limits"])
        problems = _problems(wanted, live)
        if problems and session.settings.preflight == "error":
            raise AmlComputeError(bulleted("preflight found that Azure would refuse it:", problems))
        for problem in problems:
            call.reporter.warn(f"[quota-limit-refused] [would-fail] {problem}")
        for family, cores in wanted.items():
            row = live.get(family_key(family))
            if row and family_key(family) not in by_family(old) and row.workspace not in (row.subscription, cores):
                call.reporter.warn(f"It overwrites the limit of {row.workspace} cores that is set for {row.family}.")

"""Puts the report together. Nothing here reads a file or makes a request."""

from collections.abc import Collection, Iterator, Sequence
from typing import get_args

from ..model.diagnostics import Severity
from ..preflight.facts import ComputeDemand, Unavailable
from .access import access_in, is_assignment, remarks_on_access
from .changes import action_of, change_of, claimed_by, remarks_on
from .costs import costs_of, remaining, total, unpriced
from .findings import findings
from .headroom import headroom
from .model import Action, Change, Costs, OtherChange, Remark, Report, not_checked
from .previews import Preview
from .reader import Seen
from .steps import name_in
from .verdict import PREVIEW_FAILED, judged


def build(previews: Sequence[Preview], seen: Seen, gates: Collection[str], cost_limit: float | None) -> Report:
    sightings, today = seen.sightings, seen.at.date()
    claimed = claimed_by(sightings)
    actions = [(each, action_of(each, claimed)) for each in sightings]
    changed = [(each, action) for each, action in actions if action]

    before = {each.before.footprint.key: each.before for each in sightings if each.before}
    # Where one resource lets go of a compute and another takes it over, the taker has the last word.
    in_order = sorted(actions, key=lambda pair: pair[1] != "forget")
    after = {placed.footprint.key: placed for pair in in_order for placed in remaining(*pair)}
    planned: dict[str, ComputeDemand | None] = {**dict.fromkeys(before), **{k: v.footprint for k, v in after.items()}}
    limits, unmeasured = headroom([each for each, _ in changed], after, planned, today)
    access = [each for preview in previews for each in access_in(preview)]
    remarks = [
        *(remark for preview in previews for remark in _remarks_on_preview(preview)),
        *findings(sightings, planned, today),
        *(remark for pair in actions for remark in remarks_on(*pair)),
        *(remark for each in access for remark in remarks_on_access(each)),
        *unpriced(sightings),
        *unmeasured,
    ]
    whole = not any(each.errors or each.lacks_sames for each in previews)
    report = Report(
        verdict="",
        failures=[],
        stacks=[each.stack for each in previews],
        looked_at=seen.at if seen.logged_in else None,
        changes=sorted((change_of(each, action, costs_of(each, action)) for each, action in changed), key=_gravity),
        other_changes=sorted(_other_changes(previews), key=lambda each: each.action not in ("delete", "replace")),
        access=sorted(access, key=lambda each: (each.action != "lose", not each.account_wide_write, each.principal)),
        cost=Costs(before=total(before) if whole else None, after=total(after) if whole else None),
        headroom=limits,
        findings=sorted(dict.fromkeys(remarks), key=lambda each: get_args(Severity).index(each.level)),
    )
    jobs_unseen = any(isinstance(each.jobs, Unavailable) and action != "forget" for each, action in changed)
    return judged(report, gates, cost_limit, jobs_unseen)


def _gravity(change: Change) -> tuple[object, ...]:
    busy = bool(change.jobs and (change.jobs.names or change.jobs.busy_nodes))
    return not busy, get_args(Action).index(change.action), change.stack, change.name


def _remarks_on_preview(preview: Preview) -> Iterator[Remark]:
    for error in preview.errors:
        yield Remark(level="error", rule=PREVIEW_FAILED, stack=preview.stack, text=error)
    if preview.lacks_sames:
        yield not_checked("the total cost", "the preview was made without --show-sames", preview.stack)
    if not preview.refreshed and any(each.old for each in preview.resources):
        yield not_checked("drift", "the preview was made without --refresh", preview.stack)


def _other_changes(previews: Sequence[Preview]) -> Iterator[OtherChange]:
    for preview in previews:
        for step in preview.others:
            state = step.new_state or step.old_state
            action = "forget" if state and step.op == "delete" and state.retain_on_delete else step.op
            shown_as_access = is_assignment(step) and action in ("create", "replace", "delete")
            if state and action != "same" and not shown_as_access:
                yield OtherChange(stack=preview.stack, type=state.type, name=name_in(step.urn), action=action)

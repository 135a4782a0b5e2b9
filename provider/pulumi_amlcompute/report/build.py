"""Builds the report from the previews and their review."""

from collections.abc import Collection, Iterator, Sequence
from typing import get_args

from ..model.diagnostics import NOT_CHECKED, Severity, not_checked
from ..model.planning.machines import Machines
from .access import check_access, check_deleted_scopes, list_access_changes
from .changes import check_change, choose_action, describe_change, list_machines
from .compute_costs import BilledCompute, bill, list_compute_costs, split_cost
from .costs import check_prices, price
from .headroom import measure_headroom
from .model import Access, Action, Change, Costs, Finding, Report
from .names import name_resource
from .openings import OPENINGS, find_openings
from .other_resources import check_other_providers, list_hidden_openings, list_other_changes
from .previews import Preview
from .reviewing import Review
from .undeclared_roles import check_undeclared_roles
from .verdict import add_verdict


def build_report(
    previews: Sequence[Preview],
    review: Review,
    gates: Collection[str],
    cost_limit: float | None,
    cost_by: str | None = None,
) -> Report:
    """`gates` are the words that were passed to `--fail-on`, and `cost_by` is the name of a tag."""
    facts = review.facts
    access = [each for preview in previews for each in list_access_changes(preview)]
    hidden_openings = list(_check_hidden_openings(previews, review))
    findings = [
        *hidden_openings,
        *(finding for preview in previews for finding in _check_preview(preview)),
        *check_other_providers(previews),
        *review.findings,
        *filter(None, map(check_access, access)),
        *(finding for preview in previews for finding in check_undeclared_roles(preview, facts)),
    ]
    changes = []
    changed_steps = []
    before: dict[str, BilledCompute] = {}
    after: dict[str, BilledCompute] = {}
    machines_after: dict[str, Machines] = {}
    # Removals come first, so that a resource that takes one of those computes over overrides it.
    for reviewed in sorted(review.resources, key=lambda each: each.resource.op != "delete"):
        resource = reviewed.resource
        old, new = list_machines(reviewed)
        machines_after |= {each.key: each for each in new}
        billed_old, billed_new = ({each.key: bill(facts, reviewed, each) for each in side} for side in (old, new))
        before |= billed_old
        after |= billed_new
        old, new = _unwrap(billed_old), _unwrap(billed_new)
        diagnostics = [*check_change(resource), *check_prices(facts, old + new)]
        findings += [Finding.about(each, resource.stack, resource.name) for each in diagnostics]
        if action := choose_action(reviewed):
            changes.append(describe_change(reviewed, action, price(facts, old or None, new or None)))
            changed_steps.append(reviewed.step)
    for machines in machines_after.values():
        facts.run.add_unchanged(machines)
    headroom, headroom_findings = measure_headroom(changed_steps, list(machines_after.values()), facts)
    findings += headroom_findings

    is_complete = not any(each.errors or each.omits_unchanged for each in previews)
    report = Report(
        stacks=[each.stack for each in previews],
        looked_at=review.read_at,
        changes=sorted(changes, key=_rank_by_risk),
        other_changes=list_other_changes(previews),
        access=sorted(access, key=_rank_access),
        cost=price(facts, _unwrap(before), _unwrap(after)) if is_complete else Costs(),
        computes=list_compute_costs(facts, before, after),
        cost_by=split_cost(review, before, after, cost_by) if cost_by and is_complete else None,
        headroom=headroom,
        findings=_sort_findings(findings),
    )
    unknowns = {
        "busy": ["pending deletes"] if any(map(_may_hide_pending_deletes, previews)) else [],
        "drift": ["a preview that was made without --refresh"] if any(map(_may_hide_drift, previews)) else [],
        "risky": ["a value that is secret or not known yet"] if hidden_openings else [],
    }
    return add_verdict(report, {each.stack for each in previews if each.errors}, gates, cost_limit, unknowns)


def _unwrap(computes: dict[str, BilledCompute]) -> list[Machines]:
    return [each.machines for each in computes.values()]


def _check_hidden_openings(previews: Sequence[Preview], review: Review) -> Iterator[Finding]:
    reason = "a value is secret or not known yet"
    for each in review.resources:
        for name, is_certain in find_openings(each.step).items():
            if not is_certain:
                what = f"whether the change adds {OPENINGS[name].noun}"
                yield Finding(not_checked(what, reason), each.resource.stack, each.resource.name)
    for preview in previews:
        for step in preview.other_steps:
            for path in list_hidden_openings(step):
                what = f"whether {path} opens the resource"
                yield Finding(not_checked(what, reason), preview.stack, name_resource(step.urn))


def _sort_findings(findings: list[Finding]) -> list[Finding]:
    """Return each finding once, the gravest first."""
    distinct = {(each.stack, each.name, str(each.diagnostic)): each for each in findings}
    return sorted(
        _without_repeated_notices(list(distinct.values())),
        key=lambda each: get_args(Severity).index(each.diagnostic.severity),
    )


def _without_repeated_notices(findings: list[Finding]) -> Iterator[Finding]:
    """Where the preview and the report could not check the same things for one shared reason, keep one notice.

    The preview's is kept, because it also names the checks of access to data. It is about no compute in particular.
    """
    shared = [each for each in findings if each.name is None and each.diagnostic.severity == "not checked"]
    repeated = []
    for each in findings:
        text = each.diagnostic.cause
        if (
            each.name
            and each.diagnostic.code == NOT_CHECKED
            and (same := [it for it in shared if it.diagnostic.cause in text])
        ):
            repeated += [it for it in same if all(subject in text for subject in it.diagnostic.subjects)]
            yield Finding(each.diagnostic)
        elif each not in shared:
            yield each
    yield from (each for each in shared if each not in repeated)


def _rank_by_risk(change: Change) -> tuple[object, ...]:
    """Sort changes that put jobs at risk first, and then the most destructive."""
    return not change.jobs, get_args(Action).index(change.action), change.stack, change.name


def _rank_access(access: Access) -> tuple[object, ...]:
    gains = access.action == "gain"
    return not (gains and access.privileged), gains, not access.account_wide_write, access.principal


def _may_hide_drift(preview: Preview) -> bool:
    has_state = preview.omits_unchanged or any(each.old for each in preview.resources)
    return not preview.refreshed and (has_state or any(step.old_state for step in preview.other_steps))


def _may_hide_pending_deletes(preview: Preview) -> bool:
    """Pulumi lists a delete that an earlier run left pending only in a refresh, or among the replacement steps."""
    creates_first = any(each.old and each.old.meta.create_first for each in preview.resources)
    return creates_first and not preview.refreshed and not preview.shows_replacement_steps


def _check_preview(preview: Preview) -> Iterator[Finding]:
    yield from preview.errors
    yield from check_deleted_scopes(preview)
    if preview.omits_unchanged:
        yield Finding(not_checked("the total cost", "the preview was made without --show-sames"), preview.stack)
    if _may_hide_drift(preview):
        yield Finding(not_checked("drift", "the preview was made without --refresh"), preview.stack)
    if _may_hide_pending_deletes(preview):
        what = "whether a replaced compute still waits to be deleted"
        yield Finding(not_checked(what, "the preview was made without --refresh"), preview.stack)
    yield from preview.other_messages

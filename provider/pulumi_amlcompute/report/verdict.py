"""Decides whether the report fails, and sums it up in one line."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import get_args

from ..model.diagnostics import Diagnostic, plural
from .model import PREVIEW_FAILED, Action, Report


def add_verdict(report: Report, gates: Collection[str], cost_limit: float | None, jobs_unknown: bool) -> Report:
    """Return the report with `verdict` and `failures` filled in."""
    failed_stacks = {each.stack for each in report.findings if each.rule == PREVIEW_FAILED}
    levels = Counter(each.diagnostic.severity for each in report.findings if each.rule != PREVIEW_FAILED)
    failures = []
    if failed_stacks:
        cause = f"{plural(len(failed_stacks), 'preview')} failed or could not be read."
        failures.append(Diagnostic("error", PREVIEW_FAILED, cause))
    if levels["error"]:
        failures.append(Diagnostic("error", "preflight-failed", f"Preflight found {plural(levels['error'], 'error')}."))
    failures += _check_gates(report, gates, jobs_unknown)
    if cost_limit is not None:
        failures += _check_cost_limit(report, cost_limit)

    counts = list(_count_changes(report))
    if not counts and not failed_stacks:
        counts.append("no changes")
    if levels["warning"]:
        counts.append(plural(levels["warning"], "warning"))
    if levels["not checked"]:
        counts.append("not everything checked")
    summary = ", ".join(counts)

    if failed_stacks:
        verdict = "The preview failed, so the changes are not known."
        if summary and failed_stacks != set(report.stacks):
            verdict += f" The other stacks: {summary}."
    elif levels["error"]:
        verdict = f"Azure would refuse this: {summary}."
    elif failures:
        verdict = f"Blocked: {summary}."
    else:
        verdict = f"{summary.capitalize()}."
    return report.model_copy(update={"verdict": verdict, "failures": tuple(failures)})


def _count_changes(report: Report) -> Iterator[str]:
    actions = Counter(each.action for each in report.changes)
    yield from (f"{actions[action]} to {action}" for action in get_args(Action) if actions[action])
    if busy := sum(bool(each.jobs) for each in report.changes):
        yield f"jobs at risk on {plural(busy, 'compute')}"
    if report.access:
        yield f"{plural(len(report.access), 'change')} of access"
    if report.other_changes:
        total = plural(len(report.other_changes), "other change")
        destructive = sum(each.action in ("delete", "replace") for each in report.other_changes)
        yield f"{total} ({destructive} destructive)" if destructive else total


def _check_gates(report: Report, gates: Collection[str], jobs_unknown: bool) -> Iterator[Diagnostic]:
    """Check `--fail-on`. A gate that cannot be checked fails, because the user relies on it."""
    matches = {
        "delete": ("deletion", sum(each.action in ("delete", "detach") for each in report.changes)),
        "replace": ("replacement", sum(each.action == "replace" for each in report.changes)),
        "busy": ("busy compute", sum(bool(each.jobs) for each in report.changes)),
        "warning": ("warning", sum(each.diagnostic.severity == "warning" for each in report.findings)),
    }
    for gate, (noun, count) in matches.items():
        if gate in gates and count:
            yield Diagnostic("error", "gate-failed", f"The option --fail-on {gate} found {plural(count, noun)}.")
    if "busy" in gates and jobs_unknown:
        yield Diagnostic("error", "gate-not-checked", "The option --fail-on busy is set, but the jobs are not known.")


def _check_cost_limit(report: Report, limit: float) -> Iterator[Diagnostic]:
    if report.cost.after is None:
        yield Diagnostic("error", "gate-not-checked", "The option --cost-limit is set, but the total is not known.")
    elif report.cost.after.at_max.high > limit:
        cause = f"A month at maximum nodes costs {report.cost.after.at_max}, and --cost-limit is {limit:,.2f}."
        yield Diagnostic("error", "gate-failed", cause)

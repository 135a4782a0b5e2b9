"""The report in one line, and the reasons to exit 1."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import get_args

from ..model.diagnostics import plural
from .model import Action, Report

PREVIEW_FAILED = "preview-failed"


def judged(report: Report, gates: Collection[str], cost_limit: float | None, jobs_unseen: bool) -> Report:
    """Fill in the verdict and the failures. A gate that cannot be checked fails: it was asked for as a guard."""
    broken = {each.stack for each in report.findings if each.rule == PREVIEW_FAILED}
    errors = sum(each.level == "error" and each.rule != PREVIEW_FAILED for each in report.findings)
    failures = [
        *([f"{plural(len(broken), 'preview')} failed or could not be read."] if broken else []),
        *([f"Preflight found {plural(errors, 'error')}."] if errors else []),
        *_closed_gates(report, gates, jobs_unseen),
        *(() if cost_limit is None else _over_limit(report, cost_limit)),
    ]
    summary = ", ".join(_counts(report))
    if broken:
        rest = f" The rest: {summary}." if len(broken) < len(set(report.stacks)) and summary else ""
        verdict = f"The preview failed, so the changes are not known.{rest}"
    else:
        lead = "Azure would refuse this: " if errors else "Blocked: " if failures else ""
        verdict = f"{lead}{summary}."
    return report.model_copy(update={"verdict": verdict[0].upper() + verdict[1:], "failures": failures})


def _busy(report: Report) -> int:
    return sum(bool(each.jobs and (each.jobs.names or each.jobs.busy_nodes)) for each in report.changes)


def _counts(report: Report) -> Iterator[str]:
    actions = Counter(each.action for each in report.changes)
    yield from (f"{actions[action]} to {action}" for action in get_args(Action) if actions[action])
    if busy := _busy(report):
        yield f"jobs at risk on {plural(busy, 'compute')}"
    if report.access:
        yield f"{plural(len(report.access), 'change')} of access"
    if report.other_changes:
        destroyed = sum(each.action in ("delete", "replace") for each in report.other_changes)
        yield plural(len(report.other_changes), "other change") + (f" ({destroyed} destructive)" if destroyed else "")
    unread = any(each.rule == PREVIEW_FAILED for each in report.findings)
    if not (report.changes or report.access or report.other_changes or unread):
        yield "no changes"
    levels = Counter(each.level for each in report.findings)
    if levels["warning"]:
        yield plural(levels["warning"], "warning")
    if levels["not checked"]:
        yield "not everything checked"


def _closed_gates(report: Report, gates: Collection[str], jobs_unseen: bool) -> Iterator[str]:
    actions = Counter(each.action for each in report.changes)
    found = {
        "delete": (actions["delete"] + actions["detach"], "deletion"),
        "replace": (actions["replace"], "replacement"),
        "busy": (_busy(report), "busy compute"),
        "warning": (sum(each.level == "warning" for each in report.findings), "warning"),
    }
    for gate, (count, noun) in found.items():
        if gate in gates and count:
            yield f"--fail-on {gate} found {plural(count, noun)}."
    if "busy" in gates and jobs_unseen:
        yield "--fail-on busy could not check the running jobs."


def _over_limit(report: Report, limit: float) -> Iterator[str]:
    if report.cost.after is None:
        yield "--cost-limit could not be checked, as the total cost is not known."
    elif (most := report.cost.after.at_max).high > limit:
        yield f"--cost-limit is {limit:,.2f}, and a month at maximum nodes costs {most}."

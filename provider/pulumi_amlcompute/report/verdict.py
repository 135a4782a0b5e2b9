"""Decides whether the report fails, and sums it up in one line."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from ..model.diagnostics import JOBS_RUNNING, PREFLIGHT_FAILED, Diagnostic, Severity, join_with_and, plural
from ..review.guard import JOBS_NOT_CHECKED, USES_NOT_CHECKED
from ..review.registry import codes_about
from ..review.rules.guard import IN_USE_CODES
from ..review.rules.policy import POLICY_DENIED
from ..review.rules.roles import ACCESS_TOPIC
from .model import DELETED_BY_OTHER_PROVIDER, DESTRUCTIVE, PREVIEW_FAILED, Report
from .openings import OPENINGS

_ACCESS_OPENED = "access is opened"
_Unknowns = Mapping[str, Sequence[str]]
"""For each gate, what it needs and the report could not check."""


def add_verdict(
    report: Report, failed_stacks: set[str], gates: Collection[str], cost_limit: float | None, unknowns: _Unknowns
) -> Report:
    """Return the report with `verdict` and `failures` filled in."""
    levels = Counter(each.diagnostic.severity for each in report.findings if each.stack not in failed_stacks)
    failures = []
    if failed_stacks:
        cause = f"{plural(len(failed_stacks), 'preview')} failed or could not be read."
        failures.append(Diagnostic("error", PREVIEW_FAILED, cause))
    conflicts = sum(each.diagnostic.code == DELETED_BY_OTHER_PROVIDER for each in report.findings)
    if conflicts:
        cause = f"Another provider would delete {plural(conflicts, 'compute')} that the program uses."
        failures.append(Diagnostic("error", DELETED_BY_OTHER_PROVIDER, cause))
    refusals = levels["error"] - conflicts
    if refusals:
        failures.append(Diagnostic("error", PREFLIGHT_FAILED, f"The checks found {plural(refusals, 'error')}."))
    failures += _check_gates(report, gates, unknowns)
    if cost_limit is not None:
        failures += _check_cost_limit(report, cost_limit)

    openings = _name_openings(report, unknowns) if "risky" in gates else None
    concern = _name_main_concern(report, levels)
    concerns = [openings] if openings and concern == _ACCESS_OPENED else [concern, openings]
    summary = ", ".join(filter(None, [_count_changes(report), *concerns]))
    if failed_stacks:
        has_failed = any(each.diagnostic.code == PREVIEW_FAILED for each in report.findings)
        verdict = f"The preview {'failed' if has_failed else 'could not be read'}, so the changes are not known."
        if failed_stacks != set(report.stacks):
            verdict += f" The other stacks: {summary}."
    elif refusals:
        verdict = f"This cannot be deployed: {summary}."
    elif failures:
        verdict = f"Blocked: {summary}."
    else:
        verdict = f"{summary[0].upper()}{summary[1:]}."
    return report.model_copy(update={"verdict": verdict, "failures": tuple(failures)})


def _count_changes(report: Report) -> str:
    actions = [each.action for each in report.changes] + [each.action for each in report.other_changes]
    total = len(actions) + len(report.access)
    if total == 0:
        return "no changes"
    if destructive := sum(action in DESTRUCTIVE for action in actions):
        return f"{plural(total, 'change')} ({destructive} destructive)"
    return plural(total, "change")


def _name_main_concern(report: Report, levels: Mapping[Severity, int]) -> str | None:
    """Return only the most serious concern, to keep the verdict short."""
    concerns = {
        "data would be lost": _count_data_losses(report),
        "jobs at risk": _count_with_codes(report, [JOBS_RUNNING]),
        f"{plural(_count_with_codes(report, IN_USE_CODES), 'compute')} still in use": _count_with_codes(
            report, IN_USE_CODES
        ),
        "jobs could not use their data": _count_with_codes(report, codes_about(ACCESS_TOPIC)),
        "Azure Policy is likely to deny it": _count_with_codes(report, [POLICY_DENIED]),
        _ACCESS_OPENED: sum(any(it.risky for it in each.fields) for each in report.other_changes),
        plural(levels["warning"], "warning"): levels["warning"],
        "not everything checked": levels["not checked"],
    }
    return next((concern for concern, count in concerns.items() if count), None)


def _name_openings(report: Report, unknowns: _Unknowns) -> str | None:
    """Say why `--fail-on risky` fails, or return None if it does not."""
    names = {field.name for each in report.changes for field in each.fields if field.risky}
    nouns = [opening.noun for name, opening in OPENINGS.items() if name in names]
    if any(field.risky for each in report.other_changes for field in each.fields):
        nouns.append("public access or account keys")
    if nouns:
        return f"adds {join_with_and(nouns)}"
    return "risky values not checked" if unknowns["risky"] else None


def _count_opened(report: Report) -> int:
    changes = (each for changes in (report.changes, report.other_changes) for each in changes)
    return sum(any(field.risky for field in each.fields) for each in changes)


def count_drifted(report: Report) -> int:
    """Count the resources in which `pulumi up` undoes something that was done outside the stack."""
    grants = [each for each in report.access if each.action == "gain"]
    return sum(each.drift for changes in (report.changes, report.other_changes, grants) for each in changes)


def _count_with_codes(report: Report, codes: Collection[str]) -> int:
    """Count the resources that have a finding with one of these codes."""
    return len({(each.stack, each.name) for each in report.findings if each.diagnostic.code in codes})


def _count_data_losses(report: Report) -> int:
    return sum(each.loses_data for changes in (report.changes, report.other_changes) for each in changes)


def _check_gates(report: Report, gates: Collection[str], unknowns: _Unknowns) -> Iterator[Diagnostic]:
    """Check `--fail-on`. A gate that cannot be checked fails, because the user relies on it."""
    actions = [each.action for each in report.changes] + [it.action for it in report.other_changes if it.loses_data]
    matches = [
        ("delete", "deletion", actions.count("delete") + actions.count("detach")),
        ("replace", "replacement", actions.count("replace")),
        ("data-loss", "data deletion", _count_data_losses(report)),
        ("busy", "busy compute", _count_with_codes(report, [JOBS_RUNNING])),
        ("busy", "in-use compute", _count_with_codes(report, IN_USE_CODES)),
        ("policy", "denied compute", _count_with_codes(report, [POLICY_DENIED])),
        ("drift", "drifted resource", count_drifted(report)),
        ("risky", "newly open resource", _count_opened(report)),
        ("warning", "warning", sum(each.diagnostic.severity == "warning" for each in report.findings)),
    ]
    for gate, noun, count in matches:
        if gate in gates and count:
            yield Diagnostic("error", "gate-failed", f"The gate `--fail-on {gate}` found {plural(count, noun)}.")
    unread = {"the running and queued jobs": JOBS_NOT_CHECKED, "what uses a compute": USES_NOT_CHECKED}
    unknown_to_guard = [what for what, code in unread.items() if _count_with_codes(report, [code])]
    for gate, unknown in {**unknowns, "busy": [*unknown_to_guard, *unknowns["busy"]]}.items():
        if gate in gates and unknown:
            cause = f"The gate `--fail-on {gate}` is set, but the report could not check {join_with_and(unknown)}."
            yield Diagnostic("error", "gate-not-checked", cause)


def _check_cost_limit(report: Report, limit: float) -> Iterator[Diagnostic]:
    """The limit holds against dedicated prices, because the Spot price of a low-priority node can rise that far."""
    ceiling = report.cost.ceiling
    if ceiling is None:
        yield Diagnostic("error", "gate-not-checked", "The option --cost-limit is set, but the total is not known.")
    elif ceiling.high > limit:
        cause = f"A month at maximum nodes costs {ceiling} at dedicated prices, and --cost-limit is {limit:,.2f}."
        yield Diagnostic("error", "gate-failed", cause)

"""Writes the few lines under the verdict, with what a reviewer must not miss."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from ..model.azure.capacity import SPOT_ESTIMATE, Cost
from ..model.diagnostics import plural
from .access import describe_scope, name_identity
from .escaping import code, code_list, prose
from .model import Access, Action, Costs, Report
from .verdict import count_drifted


def summarize(report: Report) -> Iterator[str]:
    """Yield the items of a Markdown list."""
    for failure in report.failures:
        yield f"- **Fails:** {prose(str(failure))}"
    if len(report.changes) > 1:
        counts = Counter(each.action for each in report.changes)
        actions = ", ".join(f"{counts[action]} to {action}" for action in get_args(Action) if counts[action])
        yield f"- **Azure ML:** {actions}."
    if cost := _describe_total_cost(report.cost):
        yield f"- **Monthly VM cost:** {cost}"
        if report.cost.is_estimated:
            yield f"- **Spot:** {_describe_estimate(report.cost)}"
    if opened := [each.name for each in report.changes if any(field.risky for field in each.fields)]:
        yield f"- **Gets a public address, open SSH or local authentication:** {code_list(opened)}."
    if opened := [each.name for each in report.other_changes if any(field.risky for field in each.fields)]:
        yield f"- **Now allows public access or account keys:** {code_list(opened)}. See the values marked risky."
    privileged = [each for each in report.access if each.privileged and each.action == "gain"]
    if privileged:
        yield f"- **Privileged access:** {_describe_privileged(privileged)}"
    if drifted := count_drifted(report):
        yield f"- **Drift:** `pulumi up` undoes outside changes to {plural(drifted, 'resource')}."


def format_difference(before: Cost | None, after: Cost | None) -> str:
    """Return a signed amount, such as `+120.00 USD`, or "no change". None counts as no cost."""
    signed = [(sign, cost) for sign, cost in ((-1, before), (1, after)) if cost]
    low = round(sum(sign * cost.low for sign, cost in signed), 2)
    high = round(sum(sign * cost.high for sign, cost in signed), 2)
    if low == high == 0:
        return "no change"
    amounts = " to ".join(f"{amount:+,.2f}" for amount in sorted({low, high}))
    return f"{amounts} {prose(signed[-1][1].currency)}"


def _describe_privileged(grants: list[Access]) -> str:
    """Name the widest grant, and count the others."""
    widest = min(grants, key=lambda each: (bool(each.scope_from), len(each.scope)))
    text = f"{code(name_identity(widest))} gains {widest.role} on {code(describe_scope(widest))}."
    return text if len(grants) == 1 else f"{text} Access lists {len(grants) - 1} more."


def _describe_estimate(costs: Costs) -> str:
    if costs.ceiling and costs.after and costs.after.estimated:
        return f"{SPOT_ESTIMATE} A month at maximum nodes would then cost {prose(str(costs.ceiling))}."
    return SPOT_ESTIMATE


def _describe_total_cost(costs: Costs) -> str | None:
    before, after = costs.before, costs.after
    if after is None:
        return None
    at_max = prose(str(after.at_max))
    at_min = prose(str(after.at_min))
    if before is None:
        return f"{at_max} at maximum nodes, and {at_min} when idle. The cost before the change is not known."
    if before == after:
        return f"no change from {at_max} at maximum nodes." if after.at_max.high else None
    text = f"**{format_difference(before.at_max, after.at_max)}** at maximum nodes (new total {at_max})"
    if before.at_min == after.at_min:
        return f"{text}."
    return f"{text}, and **{format_difference(before.at_min, after.at_min)}** when idle (new total {at_min})."

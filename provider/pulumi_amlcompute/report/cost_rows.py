"""Formats the split of the cost by a tag as a section of the comment."""

from .escaping import code, format_header, prose, row
from .fitting import Section
from .model import Costs, CostSplit
from .summary import format_difference

_MAX_IN_VIEW = 10


def write_cost_split(split: CostSplit | None, total: Costs) -> Section:
    """The total is the first row, so that it stays when rows are folded or dropped."""
    if split is None:
        return Section("", [])
    heading = f"### Monthly VM cost by {code(split.tag)}"
    if all(each.value is None for each in split.values):
        return Section(heading, [f"No cluster or instance has the tag {code(split.tag)}."])
    rows = [_format_row("**Total**", total)]
    rows += [_format_row("No tag" if each.value is None else code(each.value), each.cost) for each in split.values]
    header = format_header("Value", "At maximum nodes", "Change", "When idle", "Change")
    fold_label = f"More: {len(split.values) - _MAX_IN_VIEW} of the values"
    return Section(heading, rows, table_header=header, fold_after=_MAX_IN_VIEW + 1, fold_label=fold_label)


def _format_row(title: str, costs: Costs) -> str:
    before, after = costs.before, costs.after
    if after is None:
        return row(title, "not known", "", "not known", "")
    rise = f" (up to {costs.ceiling} if Spot prices rise)" if after.estimated and costs.ceiling else ""
    return row(
        f"{title} (Spot estimate)" if costs.is_estimated else title,
        prose(f"{after.at_max}{rise}"),
        format_difference(before.at_max, after.at_max) if before else "not known",
        prose(str(after.at_min)),
        format_difference(before.at_min, after.at_min) if before else "not known",
    )

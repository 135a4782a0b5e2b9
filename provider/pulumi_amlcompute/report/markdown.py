"""The report as one comment in GitHub's Markdown."""

import json
from collections.abc import Iterator
from typing import Any

from ..arm.jobs import ActiveJobs
from ..model import ids
from ..model.schema.kinds import SPECS
from ..model.values import leaves, map_leaves
from ..preflight.rules.cost import HOURS_PER_MONTH
from .access import place
from .escaping import block, code, prose, row
from .fitting import Section, fitted, size_of
from .model import DESTRUCTIVE, Access, Change, Field, Monthly, Remark, Report

MARKER = "<!-- amlcompute-report -->"
_ROOM = 65_000
_MOST_STACKS = 10
_NOT_CHECKED = "Could not check "


def comment(report: Report) -> str:
    """Return Markdown that starts with MARKER and is shorter than GitHub's 65,536 characters."""
    page = _Page(report)
    top = "\n".join([MARKER, f"## {prose(report.verdict)}", "", page.scope()])
    return f"{top}\n\n{fitted(list(page.sections()), _ROOM - size_of(top))}".rstrip()


class _Page:
    def __init__(self, report: Report) -> None:
        self.report = report

    def scope(self) -> str:
        stacks, at = self.report.stacks, self.report.looked_at
        named = ", ".join(map(code, stacks[:_MOST_STACKS]))
        more = f" and {len(stacks) - _MOST_STACKS} more" if len(stacks) > _MOST_STACKS else ""
        return f"Preview of {named}{more}." + (f" Azure was read at {at:%Y-%m-%d %H:%M:%S} UTC." if at else "")

    def sections(self) -> Iterator[Section]:
        report = self.report
        yield Section("", [f"- **Fails:** {prose(each)}" for each in report.failures])
        for title, destructive in (("Destructive changes", True), ("Changes", False)):
            changes = [each for each in report.changes if (each.action in DESTRUCTIVE) == destructive]
            yield Section(_head(title), list(map(self._change, changes)), list(map(self._brief, changes)))
            if destructive:
                yield self._remarks("Errors", "error")
        yield self._remarks("Warnings", "warning")
        yield Section(_head("Access", "Identity", "Change", "Role", "On"), list(map(self._access, report.access)))
        before, after = report.cost.before, report.cost.after
        priced = any(each and each.at_max.high for each in (before, after))
        yield Section(
            _head(
                f"Cost of all computes, for {HOURS_PER_MONTH} hours", "Month", "At minimum nodes", "At maximum nodes"
            ),
            [_cost_row("Before", before), _cost_row("After", after)] if priced else [],
        )
        yield Section(
            _head("Headroom after the change", "Limit on", "Limit", "In use now", "At maximum nodes", "Left"),
            [
                row(prose(each.name), f"{each.limit} {each.unit}", str(each.used), str(each.promised), left)
                for each in report.headroom
                for left in [f"**{each.left}**" if each.left < 0 else str(each.left)]
            ],
        )
        yield Section(
            _head("Other resources"),
            [
                f"- {_verb(each.action)} {self._named(each.stack, each.name)} ({code(each.type)})"
                for each in report.other_changes
            ],
        )
        yield Section(_head("Not checked"), list(self._gaps()))

    def _named(self, stack: str | None, name: str | None) -> str:
        where = stack if len(self.report.stacks) > 1 else None
        return " in ".join(code(each) for each in (name, where) if each)

    def _title(self, change: Change) -> str:
        return f"**{change.action.capitalize()} {SPECS[change.kind].noun}** {self._named(change.stack, change.name)}"

    def _change(self, change: Change) -> str:
        lines = [*(f"- Note: {prose(note)}" for note in change.notes), *_jobs(change), *_cost(change)]
        one_sided = change.action in ("create", "delete", "detach", "forget")
        table = []
        if one_sided and change.fields:
            values = (
                code(f"{each.name}={side}") for each in change.fields for side in _sides(each) if side is not None
            )
            lines.insert(0, f"- With {', '.join(values)}")
        elif change.fields:
            table = _field_table(change.fields)
        return "\n\n".join("\n".join(part) for part in ([self._title(change)], table, lines) if part) + "\n"

    def _brief(self, change: Change) -> str:
        decisive = [each for each in change.fields if each.replaces or change.action in ("update", "adopt")]
        fields = ", ".join(code(each.name) for each in decisive[:3]) + (", ..." if decisive[3:] else "")
        busy = change.jobs and ActiveJobs(change.jobs.names, change.jobs.busy_nodes)
        risk = f"; **at risk:** {prose(str(busy))}" if busy else ""
        return f"- {self._title(change)}{': ' if fields else ''}{fields}{risk}"

    def _remarks(self, title: str, level: str) -> Section:
        return Section(_head(title), [self._remark(each) for each in self.report.findings if each.level == level])

    def _remark(self, remark: Remark) -> str:
        text = f"\n{block(remark.text)}" if "\n" in remark.text else f" {prose(remark.text)}"
        return f"- {self._named(remark.stack, remark.name) or 'The preview'}:{text}"

    def _gaps(self) -> Iterator[str]:
        """Yield one line for each cause, with all that it kept from being checked."""
        causes: dict[tuple[str, str], list[str]] = {}
        for each in self.report.findings:
            if each.level == "not checked":
                what, _, why = each.text.removeprefix(_NOT_CHECKED).partition(", because ")
                causes.setdefault((self._named(each.stack, each.name), why), []).append(what)
        for (subject, why), things in causes.items():
            lead = f"For {subject}, because" if subject else "Because"
            yield f"- {lead} {prose(why.removesuffix('.'))}: {prose(', '.join(things))}."

    def _access(self, access: Access) -> str:
        flag = " **(account-wide write)**" if access.account_wide_write else ""
        who = self._named(access.stack, access.principal)
        return row(who, f"{access.action}s", prose(access.role), code(place(access.scope)) + flag)


def _head(title: str, *columns: str) -> str:
    return "\n".join([f"### {title}", "", *(_columns(*columns) if columns else ())])


def _columns(*titles: str) -> list[str]:
    return [row(*titles), row(*("---" for _ in titles))]


def _verb(action: str) -> str:
    return f"**{action.capitalize()}**" if action in DESTRUCTIVE else action.capitalize()


def _sides(field: Field) -> list[str | None]:
    """Show ids by their names, unless the two sides would then look alike."""

    def named(value: Any) -> Any:
        found = ids.try_parse(value)
        return "/".join(found.names) if found else value

    sides = [map_leaves(named, side) for side in (field.old, field.new)]
    if sorted(str(leaf).lower() for leaf in leaves(sides[0])) == sorted(str(leaf).lower() for leaf in leaves(sides[1])):
        sides = [field.old, field.new]
    return [side if side is None or isinstance(side, str) else json.dumps(side, ensure_ascii=False) for side in sides]


def _field_table(fields: list[Field]) -> list[str]:
    rows = list(map(_field_cells, fields))
    width = 4 if any(effect for *_, effect in rows) else 3
    return [*_columns(*("Field", "Before", "After", "Effect")[:width]), *(row(*cells[:width]) for cells in rows)]


def _field_cells(field: Field) -> list[str]:
    sides = ("not set" if side is None else code(side) for side in _sides(field))
    effects = ["**forces the replacement**"] * field.replaces + ["undoes **drift**"] * field.drift
    return [code(field.name), *sides, ", ".join(effects)]


def _jobs(change: Change) -> Iterator[str]:
    if change.jobs is None:
        return
    if jobs := ActiveJobs(change.jobs.names, change.jobs.busy_nodes):
        yield f"- **At risk:** {prose(str(jobs))}"
    elif "max_nodes" in SPECS[change.kind].arguments():
        yield "- No job was running."


def _cost(change: Change) -> Iterator[str]:
    before, after = change.cost.before, change.cost.after
    for when, cost in ({"": after} if before == after else {" before": before, " after": after}).items():
        if cost:
            span = f"{cost.at_min} at minimum nodes, {cost.at_max} at maximum"
            yield f"- Monthly cost{when}: {prose(str(cost.at_max) if cost.at_min == cost.at_max else span)}"


def _cost_row(label: str, cost: Monthly | None) -> str:
    return row(label, *((prose(str(cost.at_min)), prose(str(cost.at_max))) if cost else ("not known",) * 2))

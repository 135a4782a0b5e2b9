"""Formats the report as one comment in GitHub's Markdown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..model.diagnostics import JOBS_RUNNING, Severity
from ..model.schema.kinds import SPECS
from .access_rows import format_grants, group_by_identity, is_urgent, name_group
from .change_rows import format_cost, format_details, format_other_details, format_short_details, needs_attention
from .cost_rows import write_cost_split
from .escaping import code, code_block, code_list, format_header, join_some, prose, row
from .fitting import Section, count_bytes, fit_sections
from .model import DESTRUCTIVE, Change, Finding, Headroom, OtherChange, Report
from .summary import summarize

MARKER = "<!-- amlcompute-report -->"
"""The first line of the comment, by which `amlcompute comment` recognises a report."""
_MAX_BYTES = 65_000
_MAX_KINDS = 10
_MAX_IN_VIEW = 5
"""A longer list is folded, except for this many of the items that need attention."""
_SENTENCES_AND_SHORT_LIST = re.compile(r"(?P<sentences>.*(\n.*:(?=\n))?)(?P<items>(\n  - [A-Za-z].*){0,5})")
"""Any other text goes in a code block. An item that starts with a letter cannot open another kind of block."""


def render_comment(report: Report) -> str:
    """Return Markdown that starts with MARKER and is shorter than GitHub's limit of 65,536 characters."""
    top = f"{MARKER}\n## {prose(report.verdict)}"
    bottom = f"Preview of {code_list(report.stacks)}."
    if report.looked_at:
        bottom += f" Azure was read at {report.looked_at:%Y-%m-%d %H:%M:%S} UTC."
    sections = fit_sections(_SectionWriter(report).write_all(), _MAX_BYTES - count_bytes(top + bottom))
    return "\n\n".join(filter(None, [top, sections, bottom]))


class _SectionWriter:
    def __init__(self, report: Report) -> None:
        self._report = report

    def write_all(self) -> list[Section]:
        changes = self._report.changes
        return [
            Section("", list(summarize(self._report))),
            self._write_data_losses(),
            self._write_findings("Errors", "error"),
            self._write_changes("Destructive changes", [each for each in changes if each.action in DESTRUCTIVE]),
            self._write_findings("Warnings", "warning"),
            self._write_changes("Changes", [each for each in changes if each.action not in DESTRUCTIVE]),
            write_cost_split(self._report.cost_by, self._report.cost),
            self._write_access(),
            _write_limits(self._report.headroom),
            self._write_other_changes(),
            self._write_findings("Not checked", "not checked"),
            self._write_findings("Notices", "info"),
        ]

    def _write_data_losses(self) -> Section:
        """This section is never folded."""
        others = [each for each in self._report.other_changes if each.loses_data]
        disks = [each for each in self._report.changes if each.loses_data]
        rows = [row(self._format_title(each), format_other_details(each)) for each in others]
        rows += [row(self._format_title(each), "Its disk is erased.") for each in disks]
        short_rows = [row(self._format_title(each), "") for changes in (others, disks) for each in changes]
        return Section("### Data that would be lost", rows, short_rows, format_header("Change", "Details"))

    def _write_changes(self, title: str, changes: list[Change]) -> Section:
        urgent = [needs_attention(each) for each in changes]
        rows = [row(self._format_title(each), format_details(each), format_cost(each)) for each in changes]
        short_rows = [row(self._format_title(each), format_short_details(each), "") for each in changes]
        kinds = [f"to {each.action}" for each in changes]
        return _make_section(title, rows, kinds, urgent, ("Change", "Details", "Monthly maximum"), short_rows)

    def _write_access(self) -> Section:
        groups = group_by_identity(self._report.access)
        rows = [row(name_group(each) + self._format_stack(each[0].stack), format_grants(each)) for each in groups]
        kinds = ["to lose roles" if any(it.action == "lose" for it in each) else "to gain roles" for each in groups]
        urgent = [any(map(is_urgent, each)) for each in groups]
        return _make_section("Access", rows, kinds, urgent, ("Identity", "Roles"))

    def _write_other_changes(self) -> Section:
        changes = [each for each in self._report.other_changes if not each.loses_data]
        urgent = [needs_attention(each) for each in changes]
        rows = [row(self._format_title(each), format_other_details(each)) for each in changes]
        short_rows = [row(self._format_title(each), "") for each in changes]
        kinds = [f"to {each.action}" for each in changes]
        return _make_section("Other resources", rows, kinds, urgent, ("Change", "Details"), short_rows)

    def _write_findings(self, title: str, severity: Severity) -> Section:
        """Findings with the same words share an item, which names all their resources."""
        names: dict[tuple[str, str, int], list[str]] = {}
        findings = [each for each in self._report.findings if each.diagnostic.severity == severity]
        for finding in _merge_by_cause([each for each in findings if not self._is_in_a_row(each)]):
            key = (finding.diagnostic.code, finding.diagnostic.text, len(finding.diagnostic.details))
            names.setdefault(key, []).append(self._format_name(finding.stack, finding.name))
        items = [_format_finding(*key, list(filter(None, each))) for key, each in names.items()]
        codes = [finding_code for finding_code, _, _ in names]
        # Every kind of error and warning comes into view before a second one of any kind.
        urgent = [severity in ("error", "warning") and codes.index(each) == at for at, each in enumerate(codes)]
        return _make_section(title, items, codes, urgent)

    def _is_in_a_row(self, finding: Finding) -> bool:
        """Whether the row of a change already shows these running jobs."""
        risks = (each.risk for each in self._report.changes if (each.stack, each.name) == (finding.stack, finding.name))
        return finding.diagnostic.code == JOBS_RUNNING and any(finding.diagnostic.text in risk for risk in risks)

    def _format_name(self, stack: str | None, name: str | None) -> str:
        return code(name) + self._format_stack(stack) if name else self._format_stack(stack).removeprefix(" in ")

    def _format_stack(self, stack: str | None) -> str:
        """Name the stack only if the report covers several."""
        return f" in {code(stack)}" if stack and len(self._report.stacks) > 1 else ""

    def _format_title(self, change: Change | OtherChange) -> str:
        name = self._format_name(change.stack, change.name)
        if isinstance(change, Change):
            return f"**{change.action.capitalize()} {SPECS[change.kind].noun}** {name}"
        return f"**{change.action.capitalize()}** {name} ({code(change.type.removeprefix('azure-native:'))})"


def _make_section(
    title: str,
    items: list[str],
    kinds: list[str],
    urgent: list[bool],
    columns: Sequence[str] = (),
    short_items: list[str] | None = None,
) -> Section:
    """`kinds` and `urgent` have a value for each item. With columns, the items are the rows of a table."""
    short_items = _put_urgent_first(short_items or items, urgent)
    section = Section(f"### {title}", _put_urgent_first(items, urgent), short_items, format_header(*columns))
    # A fold around one item would save no space.
    if len(items) <= _MAX_IN_VIEW + 1:
        return section
    in_view = min(sum(urgent), _MAX_IN_VIEW)
    folded = Counter(_put_urgent_first(kinds, urgent)[in_view:])
    label = ", ".join(f"{count} {kind}" for kind, count in folded.most_common(_MAX_KINDS))
    return replace(section, fold_after=in_view, fold_label=f"More: {label}" if in_view else label)


def _put_urgent_first(items: Iterable[str], urgent: list[bool]) -> list[str]:
    return [item for item, _ in sorted(zip(items, urgent, strict=True), key=lambda pair: not pair[1])]


def _write_limits(headroom: list[Headroom]) -> Section:
    limits = [each for each in headroom if each.is_near_or_passed]
    kinds = ["passed" if each.left < 0 else "near" for each in limits]
    columns = ("Quota or subnet", "Region", "Limit", "In use", "At maximum", "Left")
    rows = [_format_limit(each) for each in limits]
    return _make_section("Limits nearly reached or exceeded", rows, kinds, [True] * len(rows), columns)


def _format_limit(limit: Headroom) -> str:
    name = prose(limit.name.removesuffix(f" in {limit.region}"))
    left = f"**{limit.left}**" if limit.left < 0 else str(limit.left)
    region = prose(limit.region or "not known")
    return row(name, region, f"{limit.limit} {limit.unit}", str(limit.used), str(limit.promised), left)


def _merge_by_cause(findings: list[Finding]) -> Iterator[Finding]:
    """Merge findings that differ only in their subjects, such as all the checks that one missing login prevented."""
    subjects: dict[Finding, list[str]] = {}
    for each in findings:
        key = replace(each, diagnostic=replace(each.diagnostic, subjects=(), group=""))
        subjects.setdefault(key, []).extend(each.diagnostic.subjects)
    for key, merged in subjects.items():
        yield replace(key, diagnostic=replace(key.diagnostic, subjects=tuple(dict.fromkeys(merged))))


def _format_finding(finding_code: str, text: str, list_items: int, names: list[str]) -> str:
    label = code(f"[{finding_code}]")
    if names:
        label += f" {join_some(names)}:"
    if match := _SENTENCES_AND_SHORT_LIST.fullmatch(text):
        items = match["items"].split("\n  - ")[1:]
        return "\n".join([f"- {label} {prose(match['sentences'])}", *(f"  - {prose(item)}" for item in items)])
    return f"- {label}\n{code_block(text, list_items)}"

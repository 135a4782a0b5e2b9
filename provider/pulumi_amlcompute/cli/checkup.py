"""Prints the results of `amlcompute doctor`. It is apart from the options, so that `--help` need not load it."""

import textwrap
from collections.abc import Sequence

from ..doctor.checkup import run_doctor
from ..doctor.diagnosis import Diagnosis, Finding
from ..model.diagnostics import plural
from ..workspace.client import Workspace, connection_of
from .options import Output
from .printing import print_result, printable, terminal_width

_INDENT = "    "
_MIN_WIDTH = 30


def run(workspace: Workspace, name: str | None, datastores: Sequence[str], output: Output) -> int:
    """Run the doctor, print its findings, and return the exit status."""
    diagnoses = run_doctor(connection_of(workspace), name, datastores)
    print_result(diagnoses, output, lambda: format_diagnoses(diagnoses, terminal_width()))
    return 1 if any(each.has_problems for each in diagnoses) else 0


def format_diagnoses(diagnoses: Sequence[Diagnosis], width: int | None) -> str:
    """Show each finding once, under the names of the computes that have it. A width of None turns off wrapping."""
    if not diagnoses:
        return "The workspace has no computes."
    names_by_finding: dict[Finding, list[str]] = {}
    for diagnosis in diagnoses:
        for finding in diagnosis.findings:
            names_by_finding.setdefault(finding, []).append(diagnosis.name)

    lines = []
    for finding in sorted(names_by_finding, key=lambda finding: finding.level == "not checked"):
        lines.append(_wrap(f"{', '.join(names_by_finding[finding])}: {finding.level} [{finding.rule}]", width))
        lines.append(_wrap(finding.evidence, width, _INDENT))
        if finding.fix:
            lines.append(_wrap(f"Fix: {finding.fix}", width, _INDENT))
        if finding.command:
            # A command stays on one line, so that it can be copied.
            lines.append(f"{_INDENT}{_INDENT}{printable(finding.command)}")
        lines.append("")

    affected = sum(each.has_problems for each in diagnoses)
    total = plural(len(diagnoses), "compute")
    summary = f"Found problems in {affected} of {total}." if affected else f"Found no problems in {total}."
    if any(finding.level == "not checked" for finding in names_by_finding):
        summary += " Some checks could not run."
    return "\n".join([*lines, _wrap(summary, width)])


def _wrap(text: str, width: int | None, indent: str = "") -> str:
    line = printable(" ".join(text.split()))
    if width:
        line = textwrap.fill(line, max(width, _MIN_WIDTH) - len(indent), break_long_words=False, break_on_hyphens=False)
    return textwrap.indent(line, indent)

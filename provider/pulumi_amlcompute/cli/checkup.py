"""Prints the results of `amlcompute doctor`."""

import textwrap
from collections.abc import Sequence

from ..doctor.checkup import check_up
from ..doctor.diagnosis import Diagnosis, Entry
from ..model.diagnostics import plural
from ..workspace.client import Workspace, connection_of
from .options import Output
from .printing import print_result, printable, terminal_width

_INDENT = "    "
_NARROWEST = 30


def run(workspace: Workspace, name: str | None, datastores: Sequence[str], output: Output) -> int:
    diagnoses = check_up(connection_of(workspace), name, datastores)
    print_result(diagnoses, output, lambda: as_text(diagnoses, terminal_width()))
    return int(any(each.faulty for each in diagnoses))


def as_text(diagnoses: Sequence[Diagnosis], width: int | None) -> str:
    """Give each finding once, under the computes that have it. A command stays on one line, to be copied."""
    if not diagnoses:
        return "The workspace has no computes."
    sufferers: dict[Entry, list[str]] = {}
    for diagnosis in diagnoses:
        for entry in diagnosis.findings:
            sufferers.setdefault(entry, []).append(diagnosis.name)

    def folded(text: str, indent: str = _INDENT) -> str:
        line = printable(" ".join(text.split()))
        room = max(width, _NARROWEST) if width else len(indent + line)
        return textwrap.fill(
            line, room, initial_indent=indent, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        )

    blocks = []
    for entry, names in sorted(sufferers.items(), key=lambda item: item[0].level == "not checked"):
        label = entry.level if entry.level == "not checked" else f"{entry.level}: {entry.rule}"
        lines = [folded(f"{', '.join(names)}: {label}", ""), folded(entry.evidence.removeprefix("Could not check "))]
        lines += [folded(f"Fix: {entry.fix}")] if entry.fix else []
        lines += [f"{_INDENT * 2}{printable(entry.command)}"] if entry.command else []
        blocks.append("\n".join(lines))
    faulty = sum(each.faulty for each in diagnoses)
    gaps = " Some checks could not be made." * any(each.level == "not checked" for each in sufferers)
    total = plural(len(diagnoses), "compute")
    summary = f"Found faults in {faulty} of {total}." if faulty else f"Found no fault in {total}."
    return "\n\n".join([*blocks, folded(summary + gaps, "")])

"""The verb `amlcompute doctor`, which prints the findings about a workspace's computes."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from ..model import ids
from ..model.diagnostics import Severity, plural
from .options import OptionalName, Output, OutputFormat, with_workspace
from .printing import print_result, printable, terminal_width

if TYPE_CHECKING:
    from ..doctor import Diagnosis, Finding
    from ..workspace import Workspace

_INDENT = "    "
_MIN_WIDTH = 30
_SKIPPED_DATASTORES = (
    "Some datastores ({}) were skipped for at least one compute, because nothing shows that the compute should read "
    "them. To check one, run `amlcompute doctor COMPUTE --datastore DATASTORE`."
)
_NEVER_EXAMINED = (
    "Not examined: DNS, firewalls on the route, deny assignments, Data Lake access control lists, the container "
    "registry, and the rights of a job that runs as its submitter."
)


@with_workspace
def doctor(
    workspace: "Workspace",
    name: OptionalName = None,
    datastore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Check that the compute can read this datastore. Other datastores are then skipped, except the "
            "workspace's own. Can be repeated.",
        ),
    ] = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Find out why a job does not start or cannot read its data.

    If the workspace has no compute called NAME, the doctor looks for one in other workspaces. Each finding has a cause
    and a fix. This command changes nothing in Azure. The exit status is 1 if there is an error or a warning, but not
    for a notice or for a check that could not run.
    """
    from ..doctor import run_doctor
    from ..workspace.client import connection_of

    diagnoses = run_doctor(connection_of(workspace), name, datastore or [])
    print_result(diagnoses, output, lambda: format_diagnoses(diagnoses, terminal_width()))
    raise typer.Exit(1 if any(each.has_problems for each in diagnoses) else 0)


def format_diagnoses(diagnoses: Sequence["Diagnosis"], width: int | None) -> str:
    """Show each finding once, under the names of the computes that have it. A width of None turns off wrapping."""
    if not diagnoses:
        return "The workspace has no computes."
    names_by_finding: dict[Finding, list[str]] = {}
    for diagnosis in diagnoses:
        for finding in diagnosis.findings:
            names_by_finding.setdefault(finding, []).append(diagnosis.name)

    lines = []
    for finding in sorted(names_by_finding, key=lambda finding: get_args(Severity).index(finding.level)):
        lines.append(_wrap(f"{', '.join(names_by_finding[finding])}: {finding.level} [{finding.rule}]", width))
        lines.append(_wrap(finding.evidence, width, _INDENT))
        if finding.fix:
            lines += [_wrap(each, width, _INDENT) for each in f"Fix: {finding.fix}".splitlines()]
        if finding.command:
            # A command stays on one line, so that it can be copied.
            lines.append(f"{_INDENT}{_INDENT}{printable(finding.command)}")
        lines.append("")

    affected = sum(each.has_problems for each in diagnoses)
    # A read that failed for all computes is reported under the workspace, which is not counted.
    computes = [each for each in diagnoses if ids.try_parse(each.id, ids.WORKSPACE) is None]
    total = plural(len(computes), "compute")
    summary = f"Found problems in {affected} of {total}." if affected else f"Found no problems in {total}."
    if any(finding.level == "not checked" for finding in names_by_finding):
        summary += " Some checks could not run."
    if skipped := sorted({name for each in diagnoses for name in each.skipped_datastores}):
        lines.append(_wrap(_SKIPPED_DATASTORES.format(", ".join(skipped)), width))
    return "\n".join([*lines, _wrap(_NEVER_EXAMINED, width), "", _wrap(summary, width)])


def _wrap(text: str, width: int | None, indent: str = "") -> str:
    line = printable(" ".join(text.split()))
    if width:
        line = textwrap.fill(line, max(width, _MIN_WIDTH) - len(indent), break_long_words=False, break_on_hyphens=False)
    return textwrap.indent(line, indent)

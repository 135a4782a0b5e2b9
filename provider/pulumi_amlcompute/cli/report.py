"""The verb `amlcompute report`, which prints one pull-request comment for Pulumi previews."""

import math
import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from .printing import print_note, print_result

GATES = ("delete", "replace", "data-loss", "busy", "policy", "drift", "risky", "warning")
_FILE_HELP = "The output of `pulumi preview --json`, one file for each stack. Default: standard input."


class Format(str, Enum):
    MARKDOWN = "markdown"
    JSON = "json"


OutputFormat = Annotated[Format, typer.Option("--output", "-o", case_sensitive=False, help="The output format.")]


def report(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", help=_FILE_HELP, readable=False),
    ] = None,
    output: OutputFormat = Format.MARKDOWN,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT",
            help=f"Also exit with status 1 if the report has one of these, separated by commas: {', '.join(GATES)}. "
            "`busy` means that a job or a schedule is at risk. "
            "`risky` means that a compute gets a public address, open SSH or local authentication, or that the program "
            "allows public access or account keys on another resource.",
        ),
    ] = None,
    cost_limit: Annotated[
        float | None,
        typer.Option(
            metavar="AMOUNT",
            help="Exit with status 1 if a month at maximum nodes and dedicated prices costs more than this. "
            "The amount is in the currency of Azure's price list.",
        ),
    ] = None,
    cost_by: Annotated[
        str | None,
        typer.Option(metavar="TAG", help="Split the monthly cost, and its change, by the values of this tag."),
    ] = None,
) -> None:
    """Turn Pulumi previews into one pull-request comment.

    The comment shows the changes, the jobs and schedules at risk, cost, quota and access. The exit status is 1 if a
    preview failed, if a change cannot be deployed, or if another provider would delete a compute that the program uses.

    \b
    pulumi preview --json --show-sames --refresh | amlcompute report
    """
    gates = set(" ".join(fail_on or ()).lower().replace(",", " ").split())
    if unknown := gates.difference(GATES):
        raise typer.BadParameter(f"{min(unknown)!r} is not one of {', '.join(GATES)}.", param_hint="--fail-on")
    if cost_limit is not None and not 0 <= cost_limit < math.inf:
        raise typer.BadParameter("Pass an amount of 0 or more, such as 20000.", param_hint="--cost-limit")
    if cost_by is not None and not cost_by.strip():
        raise typer.BadParameter("Pass the name of a tag, such as team.", param_hint="--cost-by")
    if not files and (sys.stdin is None or sys.stdin.isatty()):
        raise typer.BadParameter("Pass a file, or pipe in `pulumi preview --json --show-sames`.", param_hint="FILE")

    from ..report.build import build_report
    from ..report.markdown import render_comment
    from ..report.previews import load_preview
    from ..report.reviewing import review_previews

    previews = [load_preview(file, print_note) for file in files or [Path("-")]]
    result = build_report(previews, review_previews(previews, print_note), gates, cost_limit, cost_by)
    print_result(result, output, lambda: render_comment(result))
    for failure in result.failures:
        print_note(f"error: {failure}")
    raise typer.Exit(1 if result.failures else 0)

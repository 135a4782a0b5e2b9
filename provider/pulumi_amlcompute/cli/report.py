"""The options of `amlcompute report`."""

import math
import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

GATES = ("delete", "replace", "busy", "warning")


class Output(str, Enum):
    MARKDOWN = "markdown"
    JSON = "json"


def report(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", help="One preview for each stack. Default: standard input.", readable=False),
    ] = None,
    output: Annotated[Output, typer.Option("--output", "-o", case_sensitive=False, help="The format.")] = (
        Output.MARKDOWN
    ),
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="WHAT", help=f"Also exit 1 on these, with commas between: {', '.join(GATES)}."),
    ] = None,
    cost_limit: Annotated[
        float | None,
        typer.Option(metavar="AMOUNT", help="Exit 1 if a month at maximum nodes can cost more after the change."),
    ] = None,
) -> None:
    """Turn previews into one pull-request comment.

    It shows the changes, the jobs at risk, cost, quota and access. It exits 1 if a preview failed, or if Azure would
    refuse a change.

    \b
    AMLCOMPUTE_PREFLIGHT=warn pulumi preview --json --show-sames | amlcompute report
    """
    gates = {word for given in fail_on or () for word in given.lower().replace(",", " ").split()}
    if unknown := sorted(gates - set(GATES)):
        raise typer.BadParameter(f"{unknown[0]!r} is not one of {', '.join(GATES)}.", param_hint="--fail-on")
    if cost_limit is not None and not 0 <= cost_limit < math.inf:
        raise typer.BadParameter("give an amount of 0 or more, such as 20000.", param_hint="--cost-limit")
    if not files and (sys.stdin is None or sys.stdin.isatty()):
        raise typer.BadParameter("name a file, or pipe `pulumi preview --json --show-sames` in.", param_hint="FILE")

    from .report_output import run

    raise typer.Exit(run(files or [Path("-")], output is Output.JSON, gates, cost_limit))

"""The verb `amlcompute comment`, which posts a report on a pull request."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from .printing import print_note

_LABEL = re.compile(r"[\w./-]{0,100}")


def comment(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="What `amlcompute report` printed. `-` is standard input.", readable=False),
    ],
    label: Annotated[
        str, typer.Option(metavar="NAME", help="Keep a separate comment for each label, such as a stack's name.")
    ] = "",
    pull_request: Annotated[
        int | None,
        typer.Option(metavar="NUMBER", min=1, help="The pull request. Default: the one that started this run."),
    ] = None,
) -> None:
    """Post a report on the pull request, or update the earlier one.

    In GitHub Actions, set GITHUB_TOKEN. In Azure Pipelines, set SYSTEM_ACCESSTOKEN. If the file is missing or holds no
    report, the comment says so, and the exit status is 1.
    """
    if not _LABEL.fullmatch(label):
        raise typer.BadParameter("Use up to 100 letters, digits and the characters . _ - /", param_hint="--label")

    from ..comment.posting import post_report

    print_note(post_report(file, label, pull_request, os.environ))

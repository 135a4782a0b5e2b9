"""The options of `amlcompute doctor`."""

import re
from typing import Annotated

import typer

from ..model import ids
from .options import (
    Output,
    OutputFormat,
    ResourceGroup,
    Subscription,
    WorkspaceId,
    WorkspaceName,
    compute_names,
    open_workspace,
)


def doctor(
    name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", help="The compute to check. Default: all.", autocompletion=compute_names),
    ] = None,
    datastore: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Check only this datastore and the workspace's own. Can be repeated."),
    ] = None,
    workspace_id: WorkspaceId = None,
    resource_group: ResourceGroup = None,
    workspace_name: WorkspaceName = None,
    subscription: Subscription = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Find out why a job cannot find its compute, start, or read its data.

    The doctor changes nothing. Each finding has a cause and a fix. The exit status is 1 if there is an error or a
    warning. A check that could not run does not change the exit status.
    """
    if name is not None and not re.fullmatch(ids.SEGMENT, name):
        raise typer.BadParameter(
            f"{name!r} is not a compute's name. Give the name alone, not an id.", param_hint="NAME"
        )
    workspace = open_workspace(workspace_id, resource_group, workspace_name, subscription)

    from .checkup import run

    raise typer.Exit(run(workspace, name, datastore or [], output))

"""`amlcompute export`."""

from typing import Annotated

import typer

from .convert import print_program
from .options import ResourceGroup, Subscription, WorkspaceId, WorkspaceName, compute_names, open_workspace


def export(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help="The computes. Default: all.", autocompletion=compute_names),
    ] = None,
    workspace_id: WorkspaceId = None,
    resource_group: ResourceGroup = None,
    workspace_name: WorkspaceName = None,
    subscription: Subscription = None,
) -> None:
    """Print a Pulumi program for a workspace's computes.

    It imports each as it is. This only reads. Computes that a stack owns are listed and left out.

    \b
    amlcompute export -g my-group -w my-workspace > __main__.py
    """
    from ..convert.export import export_computes
    from ..workspace.client import connection_of

    connection = connection_of(open_workspace(workspace_id, resource_group, workspace_name, subscription))
    distinct = {name.lower(): name for name in names or ()}.values()
    computes = [connection.one(name) for name in distinct] or connection.all()
    print_program(export_computes(computes, connection.id, connection.facts()))

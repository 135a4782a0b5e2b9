"""The verbs that wait for a compute, or switch an instance."""

from typing import Annotated

import typer

from ..model.settings import WAIT_SECONDS
from .options import Name, Output, OutputFormat, ResourceGroup, Subscription, WorkspaceId, WorkspaceName, open_workspace

Timeout = Annotated[float, typer.Option("--timeout", metavar="SECONDS", help="Exit 1 after this long.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Return once Azure has accepted the request.")]
Force = Annotated[bool, typer.Option("--force", help="Do it even if that kills jobs.")]


def wait(
    name: Name,
    nodes: Annotated[int | None, typer.Option(metavar="N", help="Also wait until a cluster has N nodes ready.")] = None,
    timeout: Timeout = WAIT_SECONDS,
    workspace_id: WorkspaceId = None,
    resource_group: ResourceGroup = None,
    workspace_name: WorkspaceName = None,
    subscription: Subscription = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Wait until a compute is provisioned, or has nodes."""
    from . import printing, tables

    workspace = open_workspace(workspace_id, resource_group, workspace_name, subscription)
    tables.print_status(workspace.wait(name, nodes=nodes, timeout=timeout, progress=printing.note), output)


def start(
    name: Name,
    no_wait: NoWait = False,
    timeout: Timeout = WAIT_SECONDS,
    workspace_id: WorkspaceId = None,
    resource_group: ResourceGroup = None,
    workspace_name: WorkspaceName = None,
    subscription: Subscription = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Start an instance."""
    from . import printing, tables

    workspace = open_workspace(workspace_id, resource_group, workspace_name, subscription)
    status = workspace.start(name, wait=not no_wait, timeout=timeout, progress=printing.note)
    tables.print_status(status, output)


def stop(
    name: Name,
    force: Force = False,
    no_wait: NoWait = False,
    timeout: Timeout = WAIT_SECONDS,
    workspace_id: WorkspaceId = None,
    resource_group: ResourceGroup = None,
    workspace_name: WorkspaceName = None,
    subscription: Subscription = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Stop an instance."""
    from . import printing, tables

    workspace = open_workspace(workspace_id, resource_group, workspace_name, subscription)
    status = workspace.stop(name, force=force, wait=not no_wait, timeout=timeout, progress=printing.note)
    tables.print_status(status, output)


def restart(
    name: Name,
    force: Force = False,
    no_wait: NoWait = False,
    timeout: Timeout = WAIT_SECONDS,
    workspace_id: WorkspaceId = None,
    resource_group: ResourceGroup = None,
    workspace_name: WorkspaceName = None,
    subscription: Subscription = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Restart an instance."""
    from . import printing, tables

    workspace = open_workspace(workspace_id, resource_group, workspace_name, subscription)
    status = workspace.restart(name, force=force, wait=not no_wait, timeout=timeout, progress=printing.note)
    tables.print_status(status, output)

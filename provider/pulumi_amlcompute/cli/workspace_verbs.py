"""The verbs that call one method of the `Workspace` client and print its result."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..model.settings import WAIT_SECONDS
from . import tables
from .options import Name, Output, OutputFormat, with_workspace
from .printing import print_note

if TYPE_CHECKING:
    from ..workspace import Workspace

Timeout = Annotated[float, typer.Option("--timeout", metavar="SECONDS", help="Exit with status 1 after this long.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Return as soon as Azure has accepted the request.")]
Force = Annotated[bool, typer.Option("--force", help="Continue even if that ends running jobs.")]
Location = Annotated[
    str | None, typer.Option("--location", "-l", metavar="REGION", help="Default: the workspace's region.")
]


def _check_filters(filters: list[str] | None) -> list[str] | None:
    keys = [each.partition("=")[0] for each in filters or ()]
    if "" in keys or len(set(keys)) < len(keys):
        raise typer.BadParameter("Pass each key only once, as KEY or KEY=VALUE.")
    return filters


def _parse_filters(filters: list[str] | None) -> dict[str, str | None]:
    parts = (each.partition("=") for each in filters or ())
    return {key: value if equals else None for key, equals, value in parts}


def _filter_option(noun: str) -> Any:
    description = f"Only jobs that have this {noun}. Can be repeated."
    return typer.Option(f"--{noun}", metavar="KEY[=VALUE]", callback=_check_filters, help=description)


@with_workspace
def list_computes(workspace: "Workspace", output: OutputFormat = Output.TABLE) -> None:
    """List the workspace's computes."""
    tables.print_computes(workspace.computes(), output)


@with_workspace
def show(workspace: "Workspace", name: Name, output: OutputFormat = Output.TABLE) -> None:
    """Show a compute's settings, state and errors."""
    tables.print_compute(workspace.compute(name), output)


@with_workspace
def nodes(workspace: "Workspace", name: Name, output: OutputFormat = Output.TABLE) -> None:
    """List a cluster's nodes."""
    tables.print_nodes(workspace.nodes(name), output)


@with_workspace
def runs(
    workspace: "Workspace",
    name: Name,
    status: Annotated[str | None, typer.Option("--status", metavar="STATUS", help="For example, Queued.")] = None,
    kind: Annotated[str | None, typer.Option("--type", metavar="TYPE", help="For example, azureml.scriptrun.")] = None,
    tags: Annotated[list[str] | None, _filter_option("tag")] = None,
    properties: Annotated[list[str] | None, _filter_option("property")] = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """List a compute's running and queued jobs."""
    found = workspace.runs(
        name, status=status, type=kind, tags=_parse_filters(tags), properties=_parse_filters(properties)
    )
    tables.print_runs(found, output)


@with_workspace
def wait(
    workspace: "Workspace",
    name: Name,
    nodes: Annotated[int | None, typer.Option(metavar="N", help="Also wait until a cluster has N nodes ready.")] = None,
    timeout: Timeout = WAIT_SECONDS,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Wait until a compute is provisioned, or has nodes."""
    status = workspace.wait(name, nodes=nodes, timeout=timeout, progress=print_note)
    tables.print_status(status, output)


@with_workspace
def start(
    workspace: "Workspace",
    name: Name,
    no_wait: NoWait = False,
    timeout: Timeout = WAIT_SECONDS,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Start a compute instance."""
    status = workspace.start(name, wait=not no_wait, timeout=timeout, progress=print_note)
    tables.print_status(status, output)


@with_workspace
def stop(
    workspace: "Workspace",
    name: Name,
    force: Force = False,
    no_wait: NoWait = False,
    timeout: Timeout = WAIT_SECONDS,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Stop a compute instance."""
    status = workspace.stop(name, force=force, wait=not no_wait, timeout=timeout, progress=print_note)
    tables.print_status(status, output)


@with_workspace
def restart(
    workspace: "Workspace",
    name: Name,
    force: Force = False,
    no_wait: NoWait = False,
    timeout: Timeout = WAIT_SECONDS,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Restart a compute instance."""
    status = workspace.restart(name, force=force, wait=not no_wait, timeout=timeout, progress=print_note)
    tables.print_status(status, output)


@with_workspace
def sizes(
    workspace: "Workspace",
    gpu: Annotated[bool, typer.Option("--gpu", help="List only sizes that have a GPU.")] = False,
    low_priority: Annotated[bool, typer.Option("--low-priority", help="Show low-priority prices and quota.")] = False,
    location: Location = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """List VM sizes with their prices and free quota.

    The price is Azure's list price for one Linux node. NODES is how many more nodes the free quota allows.
    """
    found = workspace.sizes(location)
    if gpu:
        found = [size for size in found if size.gpus]
    if low_priority:
        found = [size for size in found if size.low_priority_capable]
    tables.print_sizes(found, "lowpriority" if low_priority else "dedicated", output)


@with_workspace
def usage(
    workspace: "Workspace",
    show_all: Annotated[bool, typer.Option("--all", help="Include unused quotas whose limit is 0 or not set.")] = False,
    location: Location = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Show how much of the subscription's quota is in use."""
    tables.print_usages([row for row in workspace.usages(location) if show_all or row.used or row.limit], output)


@with_workspace
def quota(workspace: "Workspace", location: Location = None, output: OutputFormat = Output.TABLE) -> None:
    """List the limits on cores for each VM family."""
    rows = workspace.quotas(location)
    tables.print_quotas([row for row in rows if row.workspace_id is None or row.is_of(workspace.id)], output)

"""The verbs that inspect computes, wait for them, and start or stop them. Each calls one method of `Workspace`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..model.diagnostics import join_with_and, not_checked
from ..model.settings import WAIT_SECONDS
from .fleet import list_fleet
from .options import (
    Name,
    Output,
    OutputFormat,
    ResourceGroup,
    Subscription,
    WorkspaceId,
    WorkspaceName,
    open_workspace,
    with_workspace,
)
from .printing import format_nodes, format_table, name_type, print_list, print_note, print_result

if TYPE_CHECKING:
    from ..workspace import Node, Status, Workspace

_NODE_ID_LENGTH = 12
"""Azure's node ids have 72 characters, and the first few are enough to tell them apart."""

Timeout = Annotated[float, typer.Option("--timeout", metavar="SECONDS", help="Stop waiting and fail after this long.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Return as soon as Azure has accepted the request.")]
Force = Annotated[bool, typer.Option("--force", help="Do not check for jobs. A job that is running is killed.")]
RunStatus = Annotated[
    str | None, typer.Option("--status", metavar="STATUS", help="Only jobs with this status, such as Queued.")
]
RunType = Annotated[
    str | None, typer.Option("--type", metavar="TYPE", help="Only jobs of this type, such as azureml.scriptrun.")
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


def list_computes(
    workspace_id: WorkspaceId = None,
    resource_group: ResourceGroup = None,
    workspace_name: WorkspaceName = None,
    subscription: Subscription = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """List the computes of a workspace, or of many.

    To list every workspace in a subscription or a resource group, pass --subscription or -g without -w. That list also
    shows each compute's age, its monthly cost and whether a stack owns it. The exit status is then 1 if anything could
    not be read.
    """
    if (subscription or resource_group) and workspace_name is None and workspace_id is None:
        list_fleet(subscription, resource_group, output)
        return
    computes = open_workspace(workspace_id, resource_group, workspace_name, subscription).computes()
    rows = [
        (
            each.name,
            name_type(each.type),
            each.status.state,
            each.vm_size,
            format_nodes(each.status.current_nodes, each.max_nodes),
        )
        for each in computes
    ]
    print_list(computes, output, "computes", ("NAME", "TYPE", "STATE", "SIZE", "NODES"), rows)
    with_errors = ", ".join(each.name for each in computes if each.status.errors)
    if output is Output.TABLE and with_errors:
        print_note(f"Azure reports errors or notices for {with_errors}. Run `amlcompute show NAME` to see them.")


@with_workspace
def show(workspace: "Workspace", name: Name, output: OutputFormat = Output.TABLE) -> None:
    """Show a compute's settings, state and errors."""
    compute = workspace.compute(name)
    settings = compute.model_dump(exclude={"name", "type", "status"})
    fields = {"name": compute.name, "type": compute.type, **_list_status_fields(compute.status), **settings}
    _print_fields(compute, fields, output)


@with_workspace
def nodes(workspace: "Workspace", name: Name, output: OutputFormat = Output.TABLE) -> None:
    """List a cluster's nodes."""
    found = workspace.nodes(name)
    rows = [(node.id[:_NODE_ID_LENGTH], node.state, _format_address(node), node.run_id) for node in found]
    print_list(found, output, "nodes", ("NODE", "STATE", "ADDRESS", "RUN"), rows)


@with_workspace
def runs(
    workspace: "Workspace",
    name: Name,
    status: RunStatus = None,
    kind: RunType = None,
    tags: Annotated[list[str] | None, _filter_option("tag")] = None,
    properties: Annotated[list[str] | None, _filter_option("property")] = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """List a compute's running and queued jobs."""
    found = workspace.runs(
        name, status=status, type=kind, tags=_parse_filters(tags), properties=_parse_filters(properties)
    )
    rows = [(run.id, run.status, _format_time(run.created_on), run.display_name) for run in found]
    print_list(found, output, "matching jobs", ("RUN", "STATUS", "CREATED", "NAME"), rows)


@with_workspace
def uses(workspace: "Workspace", name: Name, output: OutputFormat = Output.TABLE) -> None:
    """List what still uses a compute.

    A use is a schedule, a deployment, an endpoint or a setting that names the compute. The exit status is 1 if one of
    Azure's lists could not be read, because the answer is then incomplete.
    """
    from ..model.azure.uses import NEVER_SHOWN

    result = workspace.uses(name)
    rows = [(use.kind, use.name, "yes" if use.blocks_deletion else "no") for use in result.found]
    print_list(result, output, f"known uses of {name}", ("KIND", "NAME", "BLOCKS DELETION"), rows)
    if output is Output.TABLE:
        for use in result.found:
            print_note(f"{use.name}: {use.remedy}")
    for reason in result.unread:
        print_note(str(not_checked("every use", reason)))
    if result.hidden:
        print_note(f"Azure does not return the compute of {join_with_and(result.hidden)}.")
    print_note(NEVER_SHOWN)
    raise typer.Exit(1 if result.unread else 0)


@with_workspace
def wait(
    workspace: "Workspace",
    name: Name,
    nodes: Annotated[int | None, typer.Option(metavar="N", help="Also wait until a cluster has N nodes ready.")] = None,
    timeout: Timeout = WAIT_SECONDS,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Wait until a compute has no operation under way."""
    status = workspace.wait(name, nodes=nodes, timeout=timeout, progress=print_note)
    _print_status(status, output)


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
    _print_status(status, output)


@with_workspace
def stop(
    workspace: "Workspace",
    name: Name,
    force: Force = False,
    no_wait: NoWait = False,
    timeout: Timeout = WAIT_SECONDS,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Stop a compute instance, unless it has jobs."""
    status = workspace.stop(name, force=force, wait=not no_wait, timeout=timeout, progress=print_note)
    _print_status(status, output)


@with_workspace
def restart(
    workspace: "Workspace",
    name: Name,
    force: Force = False,
    no_wait: NoWait = False,
    timeout: Timeout = WAIT_SECONDS,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Restart a compute instance, unless it has jobs."""
    status = workspace.restart(name, force=force, wait=not no_wait, timeout=timeout, progress=print_note)
    _print_status(status, output)


def _print_status(status: "Status", output: Output) -> None:
    _print_fields(status, _list_status_fields(status), output)


def _print_fields(result: object, fields: dict[str, object], output: Output) -> None:
    rows = [(name, line) for name, value in fields.items() for line in _split_into_lines(value)]
    print_result(result, output, lambda: format_table(("", ""), rows))


def _split_into_lines(value: object) -> Iterator[object]:
    """Yield one line for each item of a list, and no line for a value that is not set."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _split_into_lines(item)
    elif isinstance(value, dict) and value:
        yield ", ".join(f"{key}={item}" for key, item in value.items())
    elif value not in (None, {}):
        yield value


def _list_status_fields(status: "Status") -> dict[str, object]:
    fields = status.model_dump(exclude={"provisioning_state"})
    return fields | {"node_counts": {state: count for state, count in (status.node_counts or {}).items() if count}}


def _format_address(node: "Node") -> str | None:
    if node.public_ip and node.port:
        return f"{node.public_ip}:{node.port}"
    return node.public_ip or node.private_ip


def _format_time(timestamp: str | None) -> str | None:
    from ..model.azure.computes import parse_timestamp

    time = parse_timestamp(timestamp)
    return f"{time:%Y-%m-%dT%H:%MZ}" if time else None
